"""The files of one kind, such as execution modules, loaded as they are needed."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import logging
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

log = logging.getLogger(__name__)

Function = Callable[..., Any]


def files_in(dirs: Iterable[str]) -> dict[str, Path]:
    """By name. The first directory that has a name wins."""
    files: dict[str, Path] = {}
    for directory in map(Path, dirs):
        for path in sorted(directory.glob("*.py")):
            files.setdefault(path.stem, path)
        for path in sorted(directory.glob("*/__init__.py")):
            files.setdefault(path.parent.name, path)
    return {name: path for name, path in files.items() if not name.startswith(("_", "."))}


def offered_names(module: ModuleType, file_name: str) -> tuple[list[str], str]:
    """The names that a module goes by; or none, and why."""
    answer, reason = getattr(module, "__virtual__", lambda: True)(), None
    if isinstance(answer, tuple):
        answer, reason = (*answer, None)[:2]
    if not answer:
        return [], f"'{file_name}' __virtual__ returned False" + (f": {reason}" if reason else "")
    name = answer if isinstance(answer, str) else getattr(module, "__virtualname__", file_name)
    return [name, *getattr(module, "__virtual_aliases__", ())], ""


def public_functions(module: ModuleType) -> dict[str, Function]:
    aliases = getattr(module, "__func_alias__", {})
    members = {name: getattr(module, name) for name in getattr(module, "__load__", dir(module))}
    return {
        aliases.get(name, name): member
        for name, member in members.items()
        if not name.startswith("_")
        and (isinstance(member, functools.partial)
             or inspect.isfunction(member) and member.__module__.startswith(module.__name__))
    }


def failure_text(error: BaseException) -> str:
    """A traceback without the host's own frames."""
    summary = traceback.TracebackException.from_exception(error)
    own = (str(Path(__file__).parent), "<frozen importlib")
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(own)]
    return "".join(summary.format()).rstrip()


class Loader:
    def __init__(self, kind: str, dirs: Iterable[str], dunders: Callable[[], dict[str, Any]]) -> None:
        self.kind = kind
        self.dunders = dunders
        self.unread = files_in(dirs)
        self.modules: dict[str, dict[str, Function]] = {}
        self.files: dict[str, dict[str, Function]] = {}
        self.absences: dict[str, str] = {}
        self._loading = threading.RLock()

    def find(self, name: str, may_hold: Callable[[Path], bool]) -> dict[str, Function] | None:
        """A file may go by another name than its own. Those named like `name` are tried first."""
        with self._loading:
            for file_name in sorted(self.unread, key=lambda file_name: (file_name != name, name not in file_name)):
                if name in self.modules:
                    break
                if file_name in self.unread and (name in file_name or may_hold(self.unread[file_name])):
                    self._load(file_name)
            return self.modules.get(name)

    def file(self, file_name: str) -> dict[str, Function] | None:
        """Whatever its __virtual__ says."""
        with self._loading:
            if file_name in self.unread:
                self._load(file_name)
            return self.files.get(file_name)

    def names(self) -> list[str]:
        with self._loading:
            while self.unread:
                self._load(next(iter(self.unread)))
        return [f"{module}.{function}" for module, functions in self.modules.items() for function in functions]

    def _load(self, file_name: str) -> None:
        path = self.unread.pop(file_name)
        try:
            module = self._execute(file_name, path)
            names, reason = offered_names(module, file_name)
        except (Exception, SystemExit) as error:
            log.error("Cannot load %s: %s", path, failure_text(error))
            self.absences[file_name] = f"{path} could not be loaded: {failure_text(error)}"
            return
        self.files[file_name] = public_functions(module)
        for name in names:
            self.modules[name] = {**self.files[file_name], **self.modules.get(name, {})}
        if reason:
            self.absences.update(dict.fromkeys([file_name, getattr(module, "__virtualname__", file_name)], reason))

    def _execute(self, file_name: str, path: Path) -> ModuleType:
        spec = importlib.util.spec_from_file_location(f"salt.loaded.ext.{self.kind}.{file_name}", path)
        assert spec
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        given = self.dunders()
        vars(module).update(given)
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
        # A module's own __opts__ holds its defaults.
        if module.__opts__ is not given["__opts__"]:
            module.__opts__ = {**module.__opts__, **given["__opts__"]}  # type: ignore[attr-defined]
        if "__init__" in vars(module):
            vars(module)["__init__"](given["__opts__"])
        return module
