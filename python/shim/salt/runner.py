from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from brinehost.dunders import Table


class RunnerClient:
    kind = "runners"

    def __init__(self, opts: dict[str, Any]) -> None:
        self.opts = opts
        self.functions = Table(self.kind)

    def cmd(self, fun: str, arg: Sequence[object] | None = None, kwarg: dict[str, object] | None = None,
            print_event: bool = True) -> Any:
        return self.functions[fun](*arg or (), **kwarg or {})
