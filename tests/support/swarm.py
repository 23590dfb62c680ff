"""Thousands of simulated minions: tests/tools/swarm.c, in as many processes as the descriptors demand."""

import select
import subprocess

from keys import private_key, private_pem, public_pem
from lab import BUILD, TIMEOUT, put

PER_PROCESS = 5000


class Swarm:
    def __init__(self, lab, master, count, name="sim", **options):
        self.master, self.count, self.processes = master, count, []
        self.minion = lab.minion(name, master, **{"acceptance_wait_time": 1, "auth_timeout": 120} | options)
        self.ids = [f"{name}-{number:05}" for number in range(count)]
        put(self.minion.root / "pki/minion.pem", private_pem(private_key(0))).chmod(0o400)
        put(self.minion.root / "pki/minion.pub", public_pem(private_key(0)))

    def accept(self):
        """Puts their keys in place, as an operator would have done long before."""
        pem = public_pem(private_key(0))
        for minion_id in self.ids:
            put(self.master.root / "pki/minions" / minion_id, pem)
        return self

    def start(self):
        for first in range(0, self.count, PER_PROCESS):
            argv = [BUILD / "tools/swarm", self.minion.conf, str(first), str(min(PER_PROCESS, self.count - first))]
            self.processes.append(subprocess.Popen(argv, stdout=subprocess.PIPE, bufsize=0))
        return self

    def wait(self, word="connected", timeout=TIMEOUT):
        for process in self.processes:
            line = None
            while line != word:
                assert select.select([process.stdout], [], [], timeout)[0], f"gave up waiting for '{word}'"
                line = process.stdout.readline().decode().strip()
                assert line, "the swarm has exited"
        return self

    def has_output(self):
        return bool(select.select([process.stdout for process in self.processes], [], [], 0)[0])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.communicate()
