from __future__ import annotations

import os
from collections.abc import Iterable

from brinehost.dunders import call_built_in

join = os.path.join
islink = os.path.islink
readlink = os.readlink
os_walk = os.walk


def which(exe: str) -> str | None:
    return str(path) if (path := call_built_in("modules", "cmd.which", exe)) else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)
