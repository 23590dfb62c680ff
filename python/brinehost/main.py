"""What Brine may ask of this process."""

from __future__ import annotations

import logging
import os
import sys
import threading
from typing import Any

from brinehost import beacons, calls, dunders
from brinehost.channel import brine
from brinehost.loader import failure_text

log = logging.getLogger(__name__)


def run_engine(module: str, settings: dict[str, Any]) -> str:
    """Returns how it ended."""
    start = (dunders.find_module("engines", module, dunders.BUILT_IN_NOTHING) or {}).get("start")
    if not start:
        cause = dunders.why_absent("engines", module) or f"no file gives {module}.start"
        return f"it cannot run: {cause.splitlines()[-1]}"
    try:
        start(**settings)
    except (Exception, SystemExit) as error:
        log.error("The engine %s failed: %s", module, failure_text(error))
        return f"it raised {type(error).__name__}: {error}"
    return "it returned"


def start_engine(module: str, settings: dict[str, Any]) -> None:
    """The engine keeps the main thread, where alone it can handle signals. Another takes Brine's news."""
    threading.Thread(target=brine.serve, daemon=True).start()
    brine.ask("ended", how=run_engine(module, settings))
    sys.stdout.flush()
    os._exit(1)


def main() -> None:
    brine.operations = {
        "configure": dunders.configure,
        "grains": lambda values: dunders.replace(dunders.grains, values),
        "pillar": lambda values: dunders.replace(dunders.pillar, values),
        "low": lambda values: dunders.replace(dunders.low, values),
        "resource": lambda values: dunders.replace(dunders.resource, values),
        "forget": dunders.forget,
        "names": lambda kind: dunders.own_loader(kind).names(),
        "describe": calls.describe,
        "call": calls.call,
        "start_engine": start_engine,
        "probe": lambda: None,
        "look": beacons.look,
    }
    brine.serve()
