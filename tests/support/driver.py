"""Many masterless calls in one process: Brine's tests/tools/call.c, or Salt's tests/cases/salt_call.py."""

import json
import select
import subprocess
import tempfile

from lab import BRINE, BUILD, PROJECT, TIMEOUT


class Driver:
    def __init__(self, software, prefix):
        salt = [software.bin_dir / "python", "-B", PROJECT / "tests/cases/salt_call.py"]
        self.argv, self.process = [*prefix, *([BUILD / "tools/call"] if software is BRINE else salt)], None

    def start(self):
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115, since close() ends it
        self.process = subprocess.Popen(self.argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log,
                                        text=True, errors="replace")

    def call(self, minion, cwd, fun, *words):
        """{return, retcode}, or {error}. After a crash, the next call has a new process."""
        if not self.process:
            self.start()
        request = {"config_dir": str(minion.conf), "cwd": str(cwd), "fun": fun, "words": words}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], TIMEOUT)[0]:
            self.process.kill()
        elif line := self.process.stdout.readline():
            return json.loads(line)
        self.close()
        raise RuntimeError(f"{fun} gave no answer")

    def close(self):
        """Fails unless the process ends well, which under the sanitizers includes their check for leaks."""
        if process := self.process:
            self.process = None
            process.communicate(timeout=TIMEOUT)
            with self.log:
                self.log.seek(0)
                if process.returncode != 0:
                    raise RuntimeError(f"{self.argv[-1]} exited {process.returncode}:\n{self.log.read()[-8000:]}")
