"""What a module finds around it: __salt__, __opts__ and the rest."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from brinehost import installed, logs
from brinehost.channel import Refusal, brine
from brinehost.loader import Function, Loader

# As `enum built_in` in common/registry/custom.h.
BUILT_IN_NOTHING, BUILT_IN_MODULE, BUILT_IN_FUNCTION = range(3)
HOME = Path(__file__).parent

opts: dict[str, Any] = {}
grains: dict[str, Any] = {}
pillar: dict[str, Any] = {}
low: dict[str, Any] = {}
resource: dict[str, Any] = {}
context: dict[str, Any] = {}
dirs: dict[str, list[str]] = {}


def replace(old: dict[str, Any], new: Mapping[str, Any]) -> None:
    """In place, since modules hold it, and never empty on the way, since threads read it."""
    old.update(new)
    for key in old.keys() - new.keys():
        del old[key]


@functools.cache
def real_salt() -> Path | None:
    """Decides, once, which `salt` package the modules import."""
    found = installed.salt_dir() if opts["use_installed_salt"] else None
    if not found:
        sys.path.insert(0, str(HOME.parent / "shim"))
    return found


def configure(values: dict[str, Any], new_dirs: dict[str, list[str]], log_level: str) -> None:
    replace(opts, {**values, "grains": grains, "pillar": pillar})
    if real_salt():
        replace(opts, {**installed.default_options(values["__role"]), **opts})
    logs.start()
    logs.set_level(log_level)
    if new_dirs != dirs:
        replace(dirs, new_dirs)
        sys.path += [directory for directory in dirs["utils"] if directory not in sys.path]
        forget()


def forget() -> None:
    """Files have changed."""
    own_loader.cache_clear()
    installed_loader.cache_clear()
    resource_type.cache_clear()
    importlib.invalidate_caches()
    for name, module in list(sys.modules.items()):
        if (getattr(module, "__dict__", {}).get("__file__") or "").startswith(tuple(dirs["utils"])):
            del sys.modules[name]


def for_kind(kind: str) -> dict[str, Any]:
    is_master = opts["__role"] == "master"
    return {
        "__salt__": Table("runners" if kind == "runners" else "modules"),
        "__runners__": Table("runners") if is_master else {},
        "__states__": Table("states"),
        "__utils__": Table("utils"),
        "__opts__": opts,
        "__grains__": grains,
        "__pillar__": pillar,
        "__context__": context,
        "__low__": low,
        "__proxy__": {},
        "__minion__": Table("modules"),
        "__resource__": resource,
        "__resource_funcs__": Loaded(lambda: own_loader("resources")),
    }


@functools.cache
def own_loader(kind: str) -> Loader:
    loader = Loader(kind, [*dirs.get(kind, ()), str(HOME / kind)], functools.partial(for_kind, kind))
    disabled = opts.get(f"disable_{kind}") or []
    for name in [disabled] if isinstance(disabled, str) else disabled:
        loader.unread.pop(name, None)
    return loader


@functools.cache
def installed_loader(kind: str) -> Loader:
    """What stands in for the modules that Brine lacks. __utils__ also has those of Brine's `salt` package."""
    salt = real_salt()
    roots = installed.extension_dirs() if opts["use_installed_salt"] else []
    if salt or kind == "utils":
        roots.append(salt or HOME.parent / "shim/salt")
    return Loader(kind, [str(root / kind) for root in roots], functools.partial(for_kind, kind))


class Loaded(Mapping[str, Function]):
    """The functions of one loader alone."""

    def __init__(self, loader: Callable[[], Loader]) -> None:
        self._loader = loader

    def __getitem__(self, name: str) -> Function:
        module, _, function = name.partition(".")
        return (self._loader().find(module, lambda path: True) or {})[function]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loader().names())

    def __len__(self) -> int:
        return len(self._loader().names())


@functools.cache
def resource_type(name: str) -> Loader:
    """Starts a type of resource, and returns the execution modules in its directory."""
    def around() -> dict[str, Any]:
        return {**for_kind("resources"), "__salt__": Loaded(lambda: resource_type(name))}

    if init := (own_loader("resources").find(name, lambda path: True) or {}).get("init"):
        init(opts)
    return Loader(f"resources.{name}", [f"{directory}/{name}/modules" for directory in dirs["resources"]], around)


def providers() -> dict[str, Any]:
    """As common/registry/provider.c finds them."""
    own = low.get("provider") or []
    listed = [{low["state"]: own}] if isinstance(own, str) else [item for item in own if isinstance(item, dict)]
    return {module: name for named in [opts.get("providers") or {}, *listed] for module, name in named.items()}


def find_module(kind: str, name: str, built_in: int) -> dict[str, Function] | None:
    """As in Salt, only a file that is named like a built-in module overrides it."""
    if kind == "resources":  # TYPE for the type's own file, and TYPE/MODULE for one of its modules
        type_name, _, module = name.partition("/")
        modules = resource_type(type_name)
        return (modules if module else own_loader(kind)).find(module or type_name, lambda path: True)
    if kind == "modules" and name in providers().values() and (provider := own_loader(kind).file(name)):
        return provider
    own = own_loader(kind).find(name, lambda path: built_in != BUILT_IN_FUNCTION)
    if own or built_in == BUILT_IN_FUNCTION:
        return own
    claim = f'__virtualname__ = "{name}"'.encode()
    return installed_loader(kind).find(name, lambda path: claim in path.read_bytes())


def why_absent(kind: str, name: str) -> str | None:
    return own_loader(kind).absences.get(name) or installed_loader(kind).absences.get(name)


class InnerCode(int):
    """The retcode that a built-in function has left in the context, as against one that a module has set."""

    function: str
    result: object


def take_retcode(result: object) -> Any:
    """A module that returns something else than the call that failed has dealt with that failure."""
    code = context.pop("retcode", 0)
    if not isinstance(code, InnerCode):
        return code
    # Salt ends a job with the code of these all the same, but not a module.run.
    ends_the_job = not low and code.function.startswith(("cmd.", "state."))
    return int(code) if code.result is result or ends_the_job else 0


def call_built_in(kind: str, function: str, /, *args: object, **kwargs: object) -> Any:
    try:
        end = brine.ask("call", kind=kind, name=function, args=args, kwargs=kwargs)
    except Refusal as refusal:
        raise importlib.import_module("salt.exceptions").CommandExecutionError(str(refusal)) from None
    result = end["value"]
    if end["retcode"] or function.startswith("cmd."):
        context["retcode"] = code = InnerCode(end["retcode"])
        code.function, code.result = function, result
    if kind == "states":
        result.setdefault("name", kwargs.get("name", args[0] if args else None))
    return result


@functools.cache
def how_built_in(kind: str, name: str) -> int:
    return int(brine.ask("built_in", kind=kind, name=name))


class Table(Mapping[str, Function]):
    """Functions by name, as table["mod.fn"] or table.mod.fn."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __getitem__(self, name: str) -> Function:
        module, _, function = name.partition(".")
        provider = providers().get(module) if self._kind == "modules" else None
        if isinstance(provider, str) and (provided := (own_loader(self._kind).file(provider) or {}).get(function)):
            return provided
        built_in = how_built_in(self._kind, name)
        custom = (find_module(self._kind, module, built_in) or {}).get(function)
        if custom:
            return custom
        if built_in != BUILT_IN_FUNCTION:
            raise KeyError(name)
        return functools.partial(call_built_in, self._kind, name)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*brine.ask("names", kind=self._kind), *own_loader(self._kind).names()}))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> SimpleNamespace:
        names = [] if module.startswith("_") else [name for name in self if name.startswith(f"{module}.")]
        if not names:
            raise AttributeError(module)
        return SimpleNamespace(**{name.partition(".")[2]: self[name] for name in names})
