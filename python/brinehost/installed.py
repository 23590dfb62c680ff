"""Salt and its extensions, where they are installed for this Python."""

from __future__ import annotations

import importlib.util
import logging
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)


def salt_dir() -> Path | None:
    """Ask before Brine's own `salt` package is on the path."""
    spec = importlib.util.find_spec("salt")
    return Path(spec.origin).parent if spec and spec.origin else None


def extension_dirs() -> list[Path]:
    from importlib import metadata  # slow to import, and seldom needed

    dirs = []
    for distribution in metadata.distributions():
        for entry in (entry for entry in distribution.entry_points if entry.group == "salt.loader"):
            try:
                package = importlib.import_module(entry.value.partition(":")[0].strip())
                dirs.append(Path(str(package.__file__)).parent)
            except Exception as error:
                log.error("Cannot load the Salt extension %s: %s", entry.name, error)
    return dirs


def default_options(role: str) -> dict[str, Any]:
    """Salt's modules read options that Brine has no use for."""
    return dict(getattr(importlib.import_module("salt.config"), f"DEFAULT_{role.upper()}_OPTS"))
