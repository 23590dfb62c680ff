from __future__ import annotations

from typing import IO, Any

from salt.serializers import DeserializationError
from salt.utils import yaml

available = True


def deserialize(stream_or_string: str | bytes | IO[Any]) -> Any:
    try:
        return yaml.safe_load(stream_or_string)
    except yaml.YAMLError as error:
        raise DeserializationError(error) from None


def serialize(obj: object, **options: Any) -> str:
    return str(yaml.safe_dump(obj, **options)).removesuffix("\n")
