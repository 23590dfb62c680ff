"""Making a daemon's workers fall behind, and jobs that end when the test says so."""

import contextlib
import itertools
import os
import signal

import psutil
from lab import is_alive, put, until

NUMBERS = itertools.count()


def worker(daemon, name):
    """By its title, since brinectl waits for one that is stopped."""
    def find():
        with contextlib.suppress(psutil.NoSuchProcess):
            return next((child for child in psutil.Process(daemon.process.pid).children()
                         if name in " ".join(child.cmdline()).split()), None)
    return until(find, name)


@contextlib.contextmanager
def suspended(process):
    process.suspend()
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()


def paused(daemon, name):
    return suspended(worker(daemon, name))


def kill(daemon, name):
    process = worker(daemon, name)
    os.kill(process.pid, signal.SIGKILL)
    until(lambda: not is_alive(process), f"{name} to end")


class Blocker:
    """A shell command that counts its runs, and waits until it is released."""

    def __init__(self, lab_root):
        directory = lab_root / f"blocker{next(NUMBERS)}"
        self.log, self.release_file = put(directory / "runs", ""), directory / "open"
        self.command = f"echo >> {self.log}; until [ -e {self.release_file} -o ! -d {directory} ]; do sleep 0.05; done"

    def runs(self):
        return len(self.log.read_text())

    def await_run(self):
        until(self.runs, "the command to start")

    def release(self):
        put(self.release_file, "")

    def reset(self):
        self.release_file.unlink()
        put(self.log, "")


class BlockedJob:
    """Its result is that many x's."""

    def __init__(self, master, minion_id, size):
        self.master, self.id, self.blocker = master, minion_id, Blocker(master.root.parent)
        self.jid = master.launch(minion_id, "cmd.run", f"{self.blocker.command}; head -c {size} /dev/zero | tr -c x x")

    def await_start(self):
        self.blocker.await_run()
        return self

    def release(self):
        self.blocker.release()

    def await_result(self):
        return until(lambda: self.master.runner("jobs.lookup_jid", self.jid), "the result")[self.id]
