"""Fails if no test names a built-in execution function, state, runner or wheel function; or if a case is marked as a
difference from Salt that docs/differences.md does not list.

usage: check_tested.py BUILD_DIR

A function is named by a case under tests/cases that calls it, or by a string in the code of tests/e2e. Comments and
docstrings do not count. Where several kinds have a function of one name, as with `cmd.run`, a string counts only as an
argument of a helper that runs one kind.
"""

import ast
import collections
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Function = tuple[str, str]  # its kind, and module.function

# The headings of tests/tools/list_functions.c, and the directories of tests/cases.
KINDS = {"Execution functions": "exec", "States": "states", "Runners": "runners", "Wheel functions": "wheel"}
HELPERS = {
    "call": "exec", "ask": "exec", "launch": "exec", "publish": "exec",
    "ensure": "states", "once": "states", "expect": "states", "refusal": "states",
    "runner": "runners",
}
# For the helpers whose first argument is a command's suffix, as in master.run("run", "test.arg").
COMMANDS = {"call": "exec", "run": "runners"}
NAME = re.compile(r"(?<![\w./-])\w+\.\w+(?![\w*]|\.\w)")


def built_in(build: Path) -> set[Function]:
    listing = subprocess.check_output([build / "tools/list_functions"], text=True)
    rows = (line.split("\t") for line in listing.splitlines())
    return {(KINDS[row[0]], row[1].partition("(")[0]) for row in rows}


def read_cases(tests: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in sorted(tests.glob("cases/*/*.yaml")):
        for case in yaml.load(path.read_text(), yaml.CBaseLoader):
            yield path, case


def named_by_cases(tests: Path) -> Iterator[Function]:
    for path, case in read_cases(tests):
        for step in [case, *case.get("then", [])]:
            for key, kind in ("call", path.parent.name), ("exec", "exec"):
                if key in step:
                    yield kind, (step[key].split() if isinstance(step[key], str) else step[key])[0]


def text_of(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def kind_run_by(call: ast.Call) -> str | None:
    method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    if method in ("run", "json", "argv") and call.args:
        return COMMANDS.get(text_of(call.args[0]))
    return HELPERS.get(method)


def named_by_code(source: str, only_kind: dict[str, str]) -> Iterator[Function]:
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if node not in docstrings:
            yield from ((only_kind[name], name) for name in NAME.findall(text_of(node)) if name in only_kind)
        if isinstance(node, ast.Call) and (kind := kind_run_by(node)):
            # A later name is an argument of the first, as in call("state.single", "file.touch").
            names = [text for text in map(text_of, node.args) if NAME.fullmatch(text)]
            yield from ((kind, name) for name in names[:1])


def unnamed(functions: set[Function], tests: Path) -> list[Function]:
    counts = collections.Counter(name for _, name in functions)
    only_kind = {name: kind for kind, name in functions if counts[name] == 1}
    named = set(named_by_cases(tests))
    for path in tests.glob("e2e/**/*.py"):
        named.update(named_by_code(path.read_text(), only_kind))
    return sorted(functions - named)


def faults(build: Path) -> Iterator[str]:
    tests, differences = Path("tests"), Path("docs/differences.md").read_text()
    for kind, name in unnamed(built_in(build), tests):
        yield f"No test names {name}: add a case to tests/cases/{kind}/{name.split('.')[0]}.yaml"
    for path, case in read_cases(tests):
        if (quoted := case.get("differs")) is not None and not (quoted and quoted in differences):
            yield f"{path}: docs/differences.md does not have the words {quoted!r}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
