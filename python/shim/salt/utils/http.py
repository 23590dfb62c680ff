from __future__ import annotations

from typing import Any

from brinehost.dunders import call_built_in


def query(url: str, method: str = "GET", opts: object = None, **kwargs: object) -> Any:
    return call_built_in("modules", "http.query", url, method=method, **kwargs)
