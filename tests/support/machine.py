"""A scratch copy of this machine, in namespaces, for states that change packages, users and /etc."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from lab import BUILD, TIMEOUT, put, until
from sls import outcome

SETUP = """
set -e
mount -t tmpfs scratch "$1"
for directory in etc usr var home root; do
    mkdir "$1/$directory" "$1/$directory.work"
    mount -t overlay scratch -o "lowerdir=/$directory,upperdir=$1/$directory,workdir=$1/$directory.work" "/$directory"
done
mount -t tmpfs scratch /run
mount -t tmpfs -o mode=755 scratch /srv
ip link set lo up
echo ready
exec cat
"""


class Machine:
    """Its minion sees the usual files, but what it writes outside /tmp ends with the test."""

    upper_dir = ""

    def __init__(self, lab, name="machine", **options):
        if os.geteuid() != 0:
            pytest.skip("a scratch machine needs root")
        self.minion = lab.minion(name, **options)
        layers = self.minion.root / "layers"
        layers.mkdir()
        lab.root.chmod(0o755)
        self.start(layers)

    def start(self, layers):
        self.holder = subprocess.Popen(["unshare", "--mount", "--net", "--uts", "sh", "-c", SETUP, "sh", layers],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n"
        self.pid = self.holder.pid
        self.minion.prefix = ["nsenter", f"--target={self.pid}", "--mount", "--net", "--uts"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.holder.communicate(timeout=TIMEOUT)

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def written_dirs(self):
        """Where its changes are kept, but for those in /var and /run."""
        layers = Path(f"/proc/{self.holder.pid}/root{self.minion.root}/layers", self.upper_dir)
        return [self.path("/srv"), *(layers / name for name in ("etc", "usr", "home", "root"))]

    def read(self, inside):
        return self.path(inside).read_bytes().decode("latin-1")

    def write(self, inside, text, mode=0o644):
        put(self.path(inside), text.encode("latin-1")).chmod(mode)

    def fake(self, program, script):
        """Puts a shell script in the place of a program."""
        path = self.sh(f"command -v {program} || echo /usr/bin/{program}").strip()
        self.path(path).unlink(missing_ok=True)
        self.write(path, "#!/bin/sh\n" + script, 0o755)

    def fake_crontab(self, text=""):
        """Every user's is /srv/crontab."""
        self.fake("crontab", 'if [ "$3" = -l ]; then cat /srv/crontab; else cat >/srv/crontab; fi')
        self.write("/srv/crontab", text)

    def sh(self, script):
        done = subprocess.run([*self.minion.prefix, "sh", "-ec", script], capture_output=True, text=True,
                              timeout=TIMEOUT, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def call(self, *args):
        return self.minion.call(*args)

    def run(self, states, *flags):
        """The results of [(function, name, arguments)], in order."""
        tree = {f"s{number}": {function: [{key: value} for key, value in {"name": name, **arguments}.items()]}
                for number, (function, name, arguments) in enumerate(states)}
        put(self.minion.root / "files/case.sls", "#!json\n" + json.dumps(tree))
        results = self.call("state.apply", "case", *flags)
        assert isinstance(results, dict), results
        return sorted(results.values(), key=lambda result: int(result["__id__"][1:]))

    def once(self, function, name, /, **arguments):
        return self.run([(function, name, arguments)])[0]

    def ensure(self, function, name, /, **arguments):
        """A state whose change test=True predicts, that then makes it, and that has nothing to do after that."""
        state = (function, name, arguments)
        [predicted] = self.run([state], "test=True")
        real, again = self.run([state, state])
        results = predicted, real, again
        assert list(map(outcome, results)) == ["pending", "changed", "same"], results
        return real

    def refusal(self, function, name, /, **arguments):
        result = self.once(function, name, **arguments)
        assert (outcome(result), result["changes"]) == ("failed", {}), result
        return result["comment"]


# systemd makes its control groups beneath the one that it starts in. It boots to a target that starts nothing.
BOOT = """
for group in $groups; do mkdir "$group"; echo $$ >"$group/cgroup.procs"; done
mount -t tmpfs scratch /run; mount -t tmpfs scratch "$1"; cd "$1"; mkdir upper work root; shift
mount -t overlay scratch -o lowerdir=/,upperdir=upper,workdir=work root
printf '[Unit]\\nDefaultDependencies=no\\n' >root/etc/systemd/system/scratch.target
exec systemd-nspawn --quiet --directory=root --machine=scratch --private-network --register=no --keep-unit \\
    --link-journal=no --console=passive "$@" --boot -- --unit=scratch.target
"""


class BootedMachine(Machine):
    """The same, with a real systemd as its first process."""

    upper_dir = "upper"

    def start(self, layers):
        if not shutil.which("systemd-nspawn"):
            pytest.skip("needs systemd-container")
        parents = [Path("/sys/fs/cgroup", name) for name in ("", "unified", "systemd")]
        self.groups = [str(parent / f"brine-test.{os.getpid()}") for parent in parents
                       if (parent / "cgroup.procs").exists()]
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", BOOT, "sh", layers, f"--bind-ro={BUILD}",
             *(f"--bind={path}" for path in (self.minion.root, *BUILD.glob("counters")))],  # those of `make coverage`
            env=os.environ | {"groups": " ".join(self.groups)}, stdin=subprocess.DEVNULL)
        # process_iter passes over a child that ends meanwhile, as the script's commands do.
        [first] = until(lambda: [each for each in psutil.process_iter(["ppid", "name"])
                                 if each.info == {"ppid": self.holder.pid, "name": "systemd"}], "the machine to boot")
        self.pid = first.pid
        self.minion.prefix = ["nsenter", f"--target={self.pid}", "--all"]
        until(lambda: self.sh("systemctl is-active scratch.target || true") == "active\n", "systemd to answer")

    def __exit__(self, *exception):
        os.kill(self.pid, signal.SIGKILL)
        self.holder.wait(TIMEOUT)
        subprocess.run(["find", *self.groups, "-depth", "-type", "d", "-delete"], check=True)
