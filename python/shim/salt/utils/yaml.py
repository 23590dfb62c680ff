"""YAML, read and written by Brine itself."""

from __future__ import annotations

from typing import IO, Any

from brinehost.dunders import call_built_in

from salt.exceptions import CommandExecutionError


class YAMLError(Exception): ...


def safe_load(stream: str | bytes | IO[Any]) -> Any:
    text = stream if isinstance(stream, (str, bytes)) else stream.read()
    try:
        return call_built_in("modules", "slsutil.deserialize", "yaml", text)
    except CommandExecutionError as error:
        raise YAMLError(error) from None


def safe_dump(data: object, stream: IO[str] | None = None, **options: object) -> str | None:
    text = call_built_in("modules", "slsutil.serialize", "yaml", data, **{"allow_unicode": True, **options}) + "\n"
    if stream is None:
        return str(text)
    stream.write(text)
    return None


load = safe_load
dump = safe_dump
