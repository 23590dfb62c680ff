"""The parts of Salt's package that custom modules commonly import, for a Python that has no Salt."""

from __future__ import annotations

import importlib
from types import ModuleType


def submodule(package: str, name: str) -> ModuleType:
    """Modules count on names that Salt itself has imported already, as in `import salt.utils` alone."""
    try:
        return importlib.import_module(f"{package}.{name}")
    except ModuleNotFoundError:
        raise AttributeError(f"Brine's salt package has no {package}.{name}; see use_installed_salt") from None


def __getattr__(name: str) -> ModuleType:
    return submodule(__name__, name)
