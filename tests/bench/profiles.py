"""Where perf finds Brine's processes, during the work in which it gains least on Salt."""

import collections
import contextlib
import os
import signal
import subprocess

from commands import FORMULA, FORMULAS, milliseconds_of, render, write_states
from lab import Lab, until
from master import FLEET, sign_in_as_salt_does
from measuring import SETTINGS, print_table
from swarm import Swarm

# Each heading, and how the names of its files begin.
PLACES = {"Kernel": "[kernel", "Loader": "ld-", "libcrypto": "libcrypto", "libyaml": "libyaml", "libc": "libc.",
          "Brine": "brine", "Other": ""}


def place_of(sample):
    name = os.path.basename(sample.split()[-1].strip("()"))
    return next(place for place, start in PLACES.items() if name.startswith(start))


def shares(lab, daemons, work):
    """Of the daemons, and of the commands that `work` runs."""
    samples = lab.root / "samples"
    pids = ",".join(map(str, [os.getpid(), *(process.pid for daemon in daemons for process in daemon.processes())]))
    with subprocess.Popen(["perf", "record", "--quiet", "-e", "cpu-clock", "-o", samples, "-p", pids]) as perf:
        until(samples.exists, "perf to start")
        work()
        perf.send_signal(signal.SIGINT)
    printed = subprocess.check_output(["perf", "script", "-i", samples, "-F", "comm,ip,dso"], text=True)
    samples.unlink()
    found = collections.Counter(place_of(line) for line in printed.splitlines() if line.lstrip().startswith("brine"))
    return [f"{found[place] / found.total():.0%}" for place in PLACES]


def profiles():
    with contextlib.closing(Lab()) as lab:
        master = lab.master(**SETTINGS).start()
        minion = lab.minion("one", master)
        master.connect(minion)
        yield "call through the master", *shares(
            lab, [master, minion], lambda: milliseconds_of(minion, "call", ["test.echo", "hi"], "hi".__eq__))
        ids = Swarm(lab, master, FLEET).accept().ids
        yield "a sign-in by Salt's minion", *shares(lab, [master], lambda: sign_in_as_salt_does(master, ids))
        alone = lab.minion("alone")
        write_states(alone, FORMULA, "formula", FORMULAS)
        yield f"render {FORMULAS} formulas", *shares(lab, [], lambda: render(alone, FORMULAS))


if __name__ == "__main__":
    print_table(["Measure", *PLACES], profiles())
