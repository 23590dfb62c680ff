"""Runs one case of tests/cases, under Brine or Salt. tests/cases/README.md describes the format."""

import contextlib
import json
import os
import re
import shlex
import stat
import subprocess
from pathlib import Path

import yaml
from driver import Driver
from lab import BRINE, TIMEOUT, Bus, Lab, put, until
from machine import BootedMachine, Machine
from matching import Loader, Matcher, Tagged
from sites import Site
from sls import CHANGES, outcome

SETUP_KEYS = {"needs", "minion", "master", "grains", "pillar", "files", "fakes", "shell", "before"}
FACT_KEYS = {"after", "prints", "ran", "events"}
CALL_KEYS = {"call", "exec", "args", "returns", "retcode", "error", "eventually"} | FACT_KEYS
STATE_KEYS = {"call", "args", "outcome", "watch", "changes", "comment", "error"} | FACT_KEYS
NEEDS = {"machine", "systemd", "minion", "master"}
# Whatever a case calls, it cannot set this machine's clock, restart it, or load code into its kernel.
DROPPED = "-sys_time,-sys_boot,-sys_module"
CONFINED = ["setpriv", f"--bounding-set={DROPPED}", f"--inh-caps={DROPPED}"] if os.geteuid() == 0 else []
ONE_LINE = "--out=json", "--out-indent=-1"
# What test=True, the real run and the next run give, for each `outcome`.
CYCLES = {
    "changed": ["pending", "changed", "same"],
    "always": ["pending", "changed", "changed"],
    "same": ["same", "same", "same"],
    "checked": ["pending", "same", "same"],
}


class Mismatch(Exception):
    """The software did not do what the case expects."""


def check_keys(case, kind):
    """Raises ValueError for a case that would check less than its writer meant."""
    if set(as_list(case.get("needs", []))) - NEEDS:
        raise ValueError(f"`needs` takes {', '.join(sorted(NEEDS))}")
    if case.get("outcome", "changed") not in CYCLES:
        raise ValueError(f"`outcome` takes {', '.join(CYCLES)}")
    if "fakes" in case and not {"machine", "systemd"} & set(as_list(case.get("needs", []))):
        raise ValueError("`fakes` needs a machine")
    first = {key: value for key, value in case.items() if key not in SETUP_KEYS | {"name", "differs", "then"}}
    for step in [first, *case.get("then", [])]:
        is_state = kind == "states" and "call" in step
        if unknown := step.keys() - (STATE_KEYS if is_state else CALL_KEYS):
            raise ValueError(f"unknown keys: {', '.join(sorted(unknown))}")
        if ("call" in step) == ("exec" in step):
            raise ValueError("a step needs either `call` or `exec`")
        if not is_state and ("returns" in step) == ("error" in step):
            raise ValueError("a step needs either `returns` or `error`")


def as_list(value):
    return value if isinstance(value, list) else [value]


def with_setup(setup, case):
    """Maps are merged, and the case's own needs, scripts and calls follow the shared ones."""
    merged = setup | case
    for key in setup.keys() & case.keys():
        shared, own = setup[key], case[key]
        merged[key] = shared | own if isinstance(own, dict) else as_list(shared) + as_list(own)
    return merged


def substitute(value, variables):
    if isinstance(value, str):
        return re.sub(r"\$([A-Z]+)\b", lambda found: str(variables.get(found[1], found[0])), value)
    if isinstance(value, dict):
        return {substitute(key, variables): substitute(item, variables) for key, item in value.items()}
    if isinstance(value, Tagged):
        return Tagged(value.tag, substitute(value.value, variables))
    return [substitute(item, variables) for item in value] if isinstance(value, list) else value


def words_of(call):
    """The function and its arguments, as a shell would give them to brine-call."""
    if isinstance(call, str):
        return shlex.split(call)
    return [word if isinstance(word, str) else json.dumps(word) for word in call]


def snapshot(directories):
    def describe(path):
        info = path.lstat()
        return info.st_mode, info.st_uid, info.st_gid, stat.S_ISDIR(info.st_mode) or (info.st_mtime_ns, info.st_size)
    return {path: describe(path) for directory in directories for path in directory.rglob("*")}


class Case:
    """`shared_driver` serves the cases that need no machine of their own."""

    def __init__(self, kind, fields, software, shared_driver):
        self.kind, self.fields, self.software, self.driver = kind, fields, software, shared_driver
        self.needs = set(as_list(fields.get("needs", [])))
        self.machine = self.master = self.bus = None
        self.matcher = Matcher(self.sh)

    def run(self):
        with contextlib.ExitStack() as stack:
            self.create(stack)
            self.set_up(stack)
            for step in [self.fields, *self.fields.get("then", [])]:
                try:
                    self.run_step(step)
                except Mismatch as mismatch:
                    raise Mismatch(f"{step.get('call') or step['exec']}\n{mismatch}") from None

    def create(self, stack):
        lab = stack.enter_context(contextlib.closing(Lab()))
        on_master = self.kind in ("runners", "wheel")
        if on_master or "master" in self.needs:
            self.master = lab.master(software=self.software)
            self.master.prefix = CONFINED
            if self.software is not BRINE:  # salt-run needs it, and only a master's start makes it
                (self.master.root / "cache/proc").mkdir(parents=True)
        options = {"software": self.software, "of": self.master} | ({} if self.master else {"master_type": "disable"})
        if self.needs & {"machine", "systemd"}:
            self.machine = stack.enter_context((BootedMachine if "systemd" in self.needs else Machine)(
                lab, "web1", **options))
        self.minion = self.machine.minion if self.machine else lab.minion("web1", **options)
        self.minion.prefix = self.minion.prefix + CONFINED
        if self.machine:
            self.driver = stack.enter_context(contextlib.closing(Driver(self.software, self.minion.prefix)))
        self.dir, self.record = self.minion.root / "dir", self.minion.root / "ran"
        self.dir.mkdir()
        variables = {"DIR": self.dir, "ROOT": (self.master if on_master else self.minion).root}
        if "$URL" in repr(self.fields):
            variables["URL"] = stack.enter_context(Site(self.dir, "127.0.0.1")).url
        self.fields = substitute(self.fields, variables)

    def set_up(self, stack):
        fields = self.fields
        self.minion.configure(grains=fields.get("grains", {}), **fields.get("minion", {}))
        if self.master:
            self.master.configure(**fields.get("master", {}))
        if "pillar" in fields:
            put(self.path("pillar://top.sls"), "base: {'*': [data]}")
            put(self.path("pillar://data.sls"), "#!json\n" + json.dumps(fields["pillar"]))
        for name, content in fields.get("files", {}).items():
            put(self.path(name), content)
        for program, script in fields.get("fakes", {}).items():
            self.machine.fake(program, f'echo {program} "$@" >>{self.record}\n{script or ""}')
        for script in as_list(fields.get("shell", [])):
            self.sh(script)
        if "master" in self.needs:
            self.master.start().connect(self.minion)
            self.bus = stack.enter_context(Bus(self.master))
        elif "minion" in self.needs:
            self.minion.start()
            until(lambda: self.call("exec", "schedule.is_enabled").get("return") is True, "the minion to start")
        for step in as_list(fields.get("before", [])):
            kind, call = ("exec", step["exec"]) if isinstance(step, dict) else (self.kind, step)
            answer = self.apply({"call": call}) if kind == "states" else self.call(kind, *words_of(call))
            if "error" in answer or answer.get("retcode") or answer.get("result") is False:
                raise Mismatch(f"{call}\nfailed in `before`: {answer}")
        put(self.record, "")

    def path(self, name):
        scheme, found, rest = name.partition("://")
        if found:
            return (self.master or self.minion).root / {"salt": "files", "pillar": "pillar"}[scheme] / rest
        path = self.dir / name
        if path.is_relative_to(self.minion.root.parent):
            return path
        assert self.machine, f"{name} is outside the case's directory, so the case needs a machine"
        return self.machine.path(path)

    def sh(self, script):
        done = subprocess.run([*self.minion.prefix, "sh", "-ec", f"cd {self.dir}\n{script}"], capture_output=True,
                              text=True, stdin=subprocess.DEVNULL, timeout=TIMEOUT, check=False)
        if done.returncode != 0:
            raise Mismatch(f"`{script}` exited {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout.rstrip("\n")

    def call(self, kind, fun, *words):
        """{return, retcode}, or {error}."""
        if kind == "wheel":
            return self.call_wheel(fun, *words)
        if kind == "exec" and not self.master and not any(word.startswith("--") for word in words):
            return self.driver.call(self.minion, self.dir, fun, *words)
        if kind == "exec":
            done = self.minion.run("call", *ONE_LINE, "--retcode-passthrough", fun, *words)
        else:
            done = self.master.run("run", *ONE_LINE, fun, *words)
        try:
            printed = json.loads(done.stdout.rstrip().rpartition("\n")[2])  # some of Salt's runners print more first
        except ValueError:
            return {"error": done.stdout + done.stderr}
        return {"return": printed["local"] if kind == "exec" else printed, "retcode": done.returncode}

    def call_wheel(self, fun, *words):
        answer = self.call("runners", "salt.cmd", "saltutil.wheel", fun, *words)
        job = answer.get("return")
        if not isinstance(job, dict) or "success" not in job:
            return {"error": str(answer)}
        return {"return": job["return"], "retcode": 0} if job["success"] else {"error": str(job["return"])}

    def expect(self, wanted, actual, what):
        if lines := list(self.matcher.mismatches(wanted, actual, what)):
            raise Mismatch("\n".join(lines))

    def expect_message(self, part, message):
        """Brine words its errors in its own way, so Salt need only fail."""
        if self.software is BRINE:
            self.expect(Tagged("has", part), message, "the error")

    def run_step(self, step):
        if self.kind == "states" and "call" in step:
            self.check_state(step)
        else:
            if step.get("eventually"):
                with contextlib.suppress(AssertionError):  # the last try says what is wrong
                    until(lambda: self.passes(step), "the result")
            self.check_call(step)
        for name, content in step.get("after", {}).items():
            self.expect(content, self.path(name).read_text() if os.path.lexists(self.path(name)) else None, name)
        for script, output in step.get("prints", {}).items():
            self.expect(output, self.sh(script), f"the output of `{script}`")
        if "ran" in step:
            self.expect(step["ran"], self.record.read_text().splitlines(), "what ran")
        for tag, data in step.get("events", {}).items():
            self.expect(data, self.bus.wait(tag), f"the event {tag}")

    def passes(self, step):
        with contextlib.suppress(Mismatch):
            self.check_call(step)
            return True
        return False

    def check_call(self, step):
        keywords = [f"{key}={json.dumps(value)}" for key, value in step.get("args", {}).items()]
        answer = self.call("exec" if "exec" in step else self.kind, *words_of(step.get("call") or step["exec"]),
                           *keywords)
        if "error" in step:
            if "error" not in answer and not answer["retcode"]:
                raise Mismatch(f"it did not fail, and returned {answer['return']!r}")
            self.expect_message(step["error"], str(answer.get("error") or answer["return"]))
        elif "error" in answer:
            raise Mismatch(f"it failed: {answer['error']}")
        else:
            self.expect(step["returns"], answer["return"], "the result")
            self.expect(step.get("retcode", 0), answer["retcode"], "the exit code")

    def write_state(self, step):
        function, name, *words = words_of(step["call"])
        arguments = {key: yaml.load(text, Loader) for key, text in (word.split("=", 1) for word in words)}
        arguments |= {"name": name} | step.get("args", {}) | ({"watch": ["watched"]} if step.get("watch") else {})
        tree = {"watched": {CHANGES: []}, "case": {function: [{key: value} for key, value in arguments.items()]}}
        put(self.path("salt://case.sls"), "#!json\n" + json.dumps(tree))

    def apply(self, step, *flags):
        self.write_state(step)
        answer = self.call("exec", "state.apply", "case", *flags)
        if not isinstance(answer.get("return"), dict):
            raise Mismatch(f"the state did not run: {answer}")
        return next(result for key, result in answer["return"].items() if "_|-case_|-" in key)

    def check_run(self, step, expected, run_name, *flags):
        """Brine must also have touched no file unless it reports a change. Salt often rewrites one as it was."""
        is_strict = self.software is BRINE and expected in ("pending", "same")
        watched = [self.dir, self.minion.conf, *(self.machine.written_dirs() if self.machine else [])] * is_strict
        before, result, after = snapshot(watched), self.apply(step, *flags), snapshot(watched)
        self.expect(expected, outcome(result), f"{run_name} ({result['comment']})")
        if touched := sorted(str(path) for path in before | after if before.get(path) != after.get(path)):
            raise Mismatch(f"{run_name} changed {', '.join(touched)}")
        return result

    def check_state(self, step):
        if "error" in step:
            real = self.check_run(step, "failed", "the run")
            self.expect_message(step["error"], real["comment"])
        else:
            predicted, first, second = CYCLES[step.get("outcome", "changed")]
            if self.software is BRINE:  # several of Salt's states act under test=True, or predict nothing
                self.check_run(step, predicted, "test=True", "test=True")
            real = self.check_run(step, first, "the run")
            self.check_run(step, second, "the next run")
        for key in "changes", "comment":
            if key in step:
                self.expect(step[key], real[key], f"the {key}")


def read_cases(path):
    """(line number, fields) of each case in a file, with the `setup` above it merged in."""
    text, setup = Path(path).read_text(), {}
    for node, fields in zip(yaml.compose(text, Loader).value, yaml.load(text, Loader), strict=True):
        if fields.keys() == {"setup"}:
            setup = fields["setup"]
            if unknown := setup.keys() - SETUP_KEYS:
                raise ValueError(f"{path}:{node.start_mark.line + 1}: `setup` cannot have {', '.join(sorted(unknown))}")
        else:
            yield node.start_mark.line + 1, with_setup(setup, fields)
