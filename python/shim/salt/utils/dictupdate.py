from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from brinehost.dunders import call_built_in


def update(dest: dict[Any, Any], upd: Mapping[Any, Any], recursive_update: bool = True,
           merge_lists: bool = False) -> dict[Any, Any]:
    for key, new in upd.items():
        old = dest.get(key)
        if recursive_update and isinstance(old, dict) and isinstance(new, Mapping):
            update(old, new, merge_lists=merge_lists)
        elif recursive_update and merge_lists and isinstance(old, list) and isinstance(new, list):
            dest[key] = copy.deepcopy(old) + [item for item in new if item not in old]
        else:
            dest[key] = new
    return dest


def merge(*args: object, **kwargs: object) -> Any:
    return call_built_in("modules", "slsutil.merge", *args, **kwargs)
