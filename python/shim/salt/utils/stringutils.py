from __future__ import annotations


def to_bytes(s: str | bytes, encoding: str | None = None, errors: str = "strict") -> bytes:
    return s.encode(encoding or "utf-8", errors) if isinstance(s, str) else bytes(memoryview(s))


def to_str(s: str | bytes, encoding: str | None = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else str(s, encoding or "utf-8", errors)


to_unicode = to_str
