"""Describing and calling the modules' functions for Brine."""

from __future__ import annotations

import inspect
import io
import sys
from typing import Any

from brinehost import dunders
from brinehost.loader import Function, failure_text

ERROR_ROOM = 3500  # of Brine's `struct error`
# By name, since they may be the real Salt's classes or those of Brine's package.
PLAIN_FAILURES = {"CommandExecutionError", "CommandNotFoundError", "SaltRunnerError", "SaltRenderError"}
MISUSES = {"SaltInvocationError"}


def describe_function(function: Function, name: str) -> dict[str, Any]:
    params = [
        {"name": param.name, "kind": param.kind.name,
         "default": None if param.default is param.empty else repr(param.default)}
        for param in inspect.signature(function).parameters.values()
    ]
    outputters = getattr(function, "__globals__", {}).get("__outputter__")
    return {"params": params, "help": (inspect.getdoc(function) or "").replace("\n", "\n    "),
            "outputter": outputters.get(name) if isinstance(outputters, dict) else None}


def describe(kind: str, module: str, built_in: int) -> dict[str, Any]:
    functions = dunders.find_module(kind, module, built_in)
    if functions is None:
        return {"absence": dunders.why_absent(kind, module)}
    return {"functions": {name: describe_function(function, name) for name, function in functions.items()}}


def as_state_result(result: object) -> dict[str, Any]:
    if not isinstance(result, dict) or not {"result", "comment", "changes"} <= result.keys():
        raise TypeError(f"a state must return a dictionary with result, comment and changes, not {result!r}")
    if not isinstance(result["changes"], dict):
        raise TypeError(f"a state's changes must be a dictionary, not {result['changes']!r}")
    if isinstance(result["comment"], list):
        result["comment"] = "\n".join(map(str, result["comment"]))
    return result


def describe_failure(error: BaseException) -> dict[str, Any]:
    lineage = {ancestor.__name__ for ancestor in type(error).__mro__}
    if lineage & (PLAIN_FAILURES | MISUSES):
        return {"failure": str(error), "misused": bool(lineage & MISUSES)}
    text = failure_text(error)
    return {"failure": "The function raised an exception: " + ("..." * (len(text) > ERROR_ROOM)) + text[-ERROR_ROOM:]}


def call(kind: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    module, _, function_name = name.partition(".")
    function = (dunders.find_module(kind, module, dunders.BUILT_IN_NOTHING) or {})[function_name]
    if dunders.low:
        dunders.context["runas"] = dunders.low.get("runas")
    else:
        dunders.context.pop("runas", None)
    if kind == "states":
        vars(sys.modules[function.__module__])["__env__"] = dunders.low.get("__env__", "base")
        if function_name == "mod_watch" and inspect.getfullargspec(function).varkw and len(args) < 2:
            kwargs.setdefault("sfun", dunders.low.get("sfun"))
    if kind == "resources" and function_name == "discover" and "/" not in module:
        args = [dunders.opts]
    if kind == "renderers" and isinstance(args[0], str):
        args[0] = io.StringIO(args[0])
    try:
        result = function(*args, **kwargs)
        if kind == "states" and (function_name == "mod_watch" or not function_name.startswith("mod_")):
            result = as_state_result(result)
        if isinstance(result, io.StringIO):
            result = result.getvalue()
    except (Exception, SystemExit) as error:
        return describe_failure(error)
    finally:
        sys.stdout.flush()
    return {"value": result, "retcode": dunders.take_retcode(result)}
