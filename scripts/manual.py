"""Writes the parts of the manual pages that come from the code: flags, options, functions and the engine header.

usage: manual.py BUILD_DIR [--check]
"""

import itertools
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

GENERATED = re.compile(r'(?<=^\.\\" generated: begin\n).*?(?=^\.\\" generated: end\n)', re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"^  (-.*)\n((?:      .*\n)+)", re.MULTILINE)


def output_of(*command: Path | str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def escaped(text: str) -> str:
    return text.replace("\\", "\\e").replace("--", "\\-\\-")


def paragraph(text: str) -> str:
    sentences = re.split(r"(?<=\.) (?=[A-Z])", " ".join(escaped(text).split()))
    lines = [line for each in sentences for line in textwrap.wrap(each, 76, break_on_hyphens=False)]
    return "".join(f"\\&{line}\n" if line[0] in ".'" else f"{line}\n" for line in lines)


def flag_entry(spelling: str, text: str) -> str:
    names = ", ".join(f"\\fB{word}\\fR".replace("-", "\\-") for word in spelling.split() if word[0] == "-")
    argument = "".join(f" \\fI{word}\\fR" for word in spelling.split() if word[0] != "-")
    return f".TP\n{names}{argument}\n{paragraph(text)}"


def option_entry(option: dict[str, str]) -> str:
    default = f" (default: {escaped(option['default'])})" if option["default"] else ""
    choices = f" One of {option['choices'].replace('|', ', ')}." if option["choices"] else ""
    restart = " A change needs a restart." if option["at_start"] else ""
    return f".TP\n\\fB{option['name']}\\fR{default}\n{paragraph(option['help'] + choices + restart)}"


def function_entry(signature: str, text: str, *lacking: str) -> str:
    name, bracket, parameters = signature.partition("(")
    missing = f" Not implemented: {', '.join(lacking)}." if lacking else ""
    return f".TP\n\\fB{name}\\fR{bracket}{escaped(parameters)}\n{paragraph(text + missing)}"


def functions(build: Path) -> str:
    rows = [line.split("\t") for line in output_of(build / "tools/list_functions").splitlines()]
    return "".join(f".SH {kind.upper()}\n" + "".join(function_entry(*row[1:]) for row in sorted(group))
                   for kind, group in itertools.groupby(rows, key=lambda row: row[0]))


def engine_header() -> str:
    declarations = Path("include/brine/engine.h").read_text().split("#endif\n\n", 1)[1].split("\n#ifdef")[0]
    return ".nf\n" + "".join(f"\\&{escaped(line)}\n" for line in declarations.splitlines()) + ".fi\n"


def generated_part(build: Path, page: Path) -> str:
    if page.stem == "brine-functions":
        return functions(build)
    if page.stem == "brine-engine":
        return engine_header()
    if role := re.fullmatch(r"brine-(\w+)\.conf", page.stem):
        return "".join(map(option_entry, json.loads(output_of(build / "tools/list_options", role[1]))))
    return "".join(flag_entry(*found) for found in FLAG.findall(output_of(build / "bin" / page.stem, "--help")))


def main(build: Path, only_check: bool) -> str | None:
    pages = sorted(Path("man").iterdir())
    problems = [f"{program.name} has no manual page" for program in (build / "bin").iterdir()
                if program.name not in {page.stem for page in pages}]
    for page in pages:
        text = page.read_text()
        if not (marked := GENERATED.search(text)):
            continue
        fresh = text[: marked.start()] + generated_part(build, page) + text[marked.end() :]
        if only_check and fresh != text:
            problems.append(f"{page} is out of date: run make manual")
        elif fresh != text:
            page.write_text(fresh)
    return "\n".join(problems) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), "--check" in sys.argv))
