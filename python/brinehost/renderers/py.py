"""The renderer for files that start with #!py, and for `template: py`: whatever their run() returns."""

from __future__ import annotations

import linecache
from typing import Any, TextIO

from brinehost import dunders


def render(_file: TextIO, saltenv: str, sls: str, *, tmplpath: str, **context: Any) -> Any:
    source = _file.read()
    names = dunders.for_kind("renderers")
    names.update({name: names[f"__{name}__"] for name in ("salt", "opts", "grains", "pillar")})
    names.update(context, __name__=sls or "template", __file__=tmplpath, __env__=saltenv, saltenv=saltenv,
                 __sls__=sls, sls=sls)
    # The file may not be on this disk, and a traceback should still show its lines.
    linecache.cache[tmplpath] = (len(source), None, source.splitlines(keepends=True), tmplpath)
    exec(compile(source, tmplpath, "exec", dont_inherit=True), names)
    if "run" not in names:
        raise NameError(f"{tmplpath} defines no function run()")
    return names["run"]()
