"""One look by a custom beacon."""

from __future__ import annotations

import copy
from typing import Any

from brinehost import dunders
from brinehost.loader import failure_text

# Brine acts on these itself.
COMMON_SETTINGS = {"interval", "enabled", "disable_during_state_run", "beacon_module"}


class BeaconError(Exception):
    pass


def look(module: str, name: str, entry: list[dict[str, Any]]) -> list[dict[str, Any]]:
    functions = dunders.find_module("beacons", module, dunders.BUILT_IN_NOTHING) or {}
    if "beacon" not in functions:
        raise BeaconError(dunders.why_absent("beacons", module) or f"no file gives {module}.beacon")
    own = [item for item in copy.deepcopy(entry) if item.keys() - COMMON_SETTINGS]
    try:
        valid, comment = functions["validate"](own) if "validate" in functions else (True, "")
        found = [dict(event) for event in functions["beacon"]([*own, {"_beacon_name": name}]) or ()] if valid else []
    except (Exception, SystemExit) as error:
        raise BeaconError(failure_text(error)) from None
    if not valid:
        raise BeaconError(comment)
    return [{"tag": str(data.pop("tag", "")), "data": data} for data in found]
