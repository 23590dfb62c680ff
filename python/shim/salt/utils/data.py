from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def compare_dicts(old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
    before, after = old or {}, new or {}
    return {key: {"old": before.get(key, ""), "new": after.get(key, "")}
            for key in {**before, **after} if key not in before or key not in after or before[key] != after[key]}


def repack_dictlist(data: list[Any]) -> dict[Any, Any]:
    return {key: value for item in data for key, value in (item if isinstance(item, dict) else {item: None}).items()}


def traverse_dict_and_list(data: Any, key: str, default: object = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter):
        holders = [item for item in (data if isinstance(data, list) else [data])
                   if isinstance(item, Mapping) and step in item]
        try:
            data = holders[0][step] if holders else data[int(step)]
        except (LookupError, TypeError, ValueError):
            return default
    return data
