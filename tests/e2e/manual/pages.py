"""Reads the examples in a page of the manual, and runs them in a shell. CONTRIBUTING.md has the convention."""

import os
import re
import select
import shlex
import subprocess
from dataclasses import dataclass

from lab import TIMEOUT, until

BLOCK = re.compile(r"(?P<not_run><!-- not run: .+ -->\n)?^```(?P<language>\w*)\n(?P<text>(?s:.*?))^```\n", re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|/\*) (~?[\w.-]*/[^\s:]+)[:\n]")
# A command goes on after a backslash, and through a here-document that ends in END.
COMMAND = re.compile(r"^\$ (.*<<END(?s:.*?)\nEND|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SHOW_STATUS = "echo $?"
AFTER_A_MOMENT = "# after a moment"


@dataclass
class File:
    line: int
    path: str
    text: str


@dataclass
class Command:
    line: int
    text: str
    output: str
    fails: bool


def line_at(text, offset):
    return text.count("\n", 0, offset) + 1


def read_examples(page):
    """The page's files and commands, in order."""
    text, steps = page.read_text(), []
    blocks = list(BLOCK.finditer(text))
    assert text.count("```") == 2 * len(blocks), f"{page.name} has a block that is indented or not closed"
    for block in blocks:
        line = line_at(text, block.start("text"))
        if block["not_run"]:
            continue
        if block["language"] == "console" and block["text"].startswith("$ "):
            commands = list(COMMAND.finditer(block["text"]))
            for command, following in zip(commands, [*commands[1:], None], strict=True):
                steps.append(Command(line + block["text"].count("\n", 0, command.start()), command[1], command[2],
                                     fails=bool(following) and following[1] == SHOW_STATUS))
        else:
            name = FILE_NAME.match(block["text"])
            assert name, f"{page.name}:{line}: this block is no file, no console session, and not marked 'not run'"
            steps.append(File(line, name[1], block["text"]))
    return steps


def matches(shown, printed):
    """`...` stands for any text within a line or, on a line of its own, for any number of lines."""
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
                      for line in shown.splitlines())
    return bool(re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in printed.splitlines())))


class Shell:
    """One bash on a scratch machine. It is the first process of a PID namespace, so its daemons end with it."""

    def __init__(self, machine, environment):
        self.output, self.status = machine.minion.root / "output", 0
        self.process = subprocess.Popen(
            [*machine.minion.prefix, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "bash"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, bufsize=0)

    def __enter__(self):
        return self

    def __exit__(self, kind, *exception):
        if kind:  # A command may still be running.
            self.process.kill()
        self.process.communicate(timeout=TIMEOUT)

    def run(self, script):
        """Returns what the script printed, and keeps its exit status for `$?`."""
        self.output.unlink(missing_ok=True)  # A daemon may still have the last file open.
        self.output.touch()
        self.output.chmod(0o666)
        self.process.stdin.write(os.fsencode(
            f"(exit {self.status}); eval {shlex.quote(script)} </dev/null >{self.output} 2>&1; echo $?\n"))
        assert select.select([self.process.stdout], [], [], TIMEOUT)[0], f"gave up waiting for: {script}"
        self.status = int(self.process.stdout.readline())
        return self.output.read_text()

    def check(self, script):
        printed = self.run(script)
        assert self.status == 0, printed

    def become(self, user):
        """Goes on as that user, in their home."""
        line = f"cd ~{user}; HOME=$PWD exec setpriv --reuid={user} --regid={user} --init-groups bash\n"
        self.process.stdin.write(line.encode())

    def write(self, path, text):
        self.check(f"mkdir -p $(dirname {path}) && printf %s {shlex.quote(text)} >{path}")

    def mismatch(self, command):
        """Runs the command, and says how it differs from the page, if it does."""
        printed = self.run(command.text)
        if matches(command.output, printed) and command.fails == (self.status != 0):
            return None
        return f"$ {command.text}\nexited with {self.status}, and printed:\n{printed}The page shows:\n{command.output}"

    def perform(self, page, step):
        if isinstance(step, File):
            self.write(step.path, step.text)
            return
        if step.text.endswith(AFTER_A_MOMENT):
            try:
                until(lambda: not self.mismatch(step), step.text)
                return
            except AssertionError:
                pass  # One more try gives the details.
        problem = self.mismatch(step)
        assert not problem, f"{page.name}:{step.line}: {problem}"
