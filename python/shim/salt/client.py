"""Jobs from a master, and functions on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from brinehost import dunders
from brinehost.channel import Refusal, brine

from salt.exceptions import SaltClientError


class LocalClient:
    def __init__(self, c_path: str = "", mopts: object = None) -> None:
        self.opts = dunders.opts

    def cmd(self, tgt: object, fun: str, arg: Sequence[object] = (), timeout: float | None = None,
            tgt_type: str = "glob", ret: str = "", kwarg: dict[str, object] | None = None) -> Any:
        return dunders.call_built_in("runners", "salt.execute", tgt, fun, arg, timeout, tgt_type, ret, kwarg=kwarg)

    def cmd_async(self, tgt: object, fun: str, arg: Sequence[object] = (), tgt_type: str = "glob", ret: str = "",
                  kwarg: dict[str, object] | None = None) -> Any:
        """The job's id, or 0 if no minion matches."""
        try:
            return brine.ask("publish", tgt=tgt, fun=fun, arg=arg, tgt_type=tgt_type, ret=ret, kwarg=kwarg) or 0
        except Refusal as refusal:
            raise SaltClientError(refusal) from None

    def __enter__(self) -> LocalClient:
        return self

    def __exit__(self, *_: object) -> None:
        pass


get_local_client = LocalClient


class Caller:
    def __init__(self, c_path: str = "", mopts: object = None) -> None:
        self.opts = dunders.opts

    def cmd(self, fun: str, *args: object, **kwargs: object) -> Any:
        return dunders.Table("modules")[fun](*args, **kwargs)
