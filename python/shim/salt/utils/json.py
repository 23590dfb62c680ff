from __future__ import annotations

import json
from typing import IO, Any

__all__ = ["dump", "dumps", "find_json", "load", "loads"]

load = json.load
loads = json.loads


def dumps(obj: object, **options: Any) -> str:
    return json.dumps(obj, **{"ensure_ascii": False, **options})


def dump(obj: object, fp: IO[str], **options: Any) -> None:
    fp.write(dumps(obj, **options))


def find_json(raw: str) -> Any:
    """The first object or list that starts a line."""
    lines = raw.splitlines(keepends=True)
    for number, line in enumerate(lines):
        if line.lstrip().startswith(("{", "[")):
            try:
                return json.JSONDecoder().raw_decode("".join(lines[number:]).lstrip())[0]
            except ValueError:
                continue
    raise ValueError("the text holds no JSON")
