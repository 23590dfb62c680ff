"""Real masters and minions, Brine's or Salt's, in a scratch directory and on loopback."""

import contextlib
import fnmatch
import getpass
import itertools
import json
import os
import random
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import msgpack
import psutil
from keys import private_key, private_pem, public_pem

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BRINE_BUILD", PROJECT / "build")).resolve()
SALT_HOME = Path(os.environ.get("BRINE_SALT_HOME", PROJECT / "build/salt"))
TIMEOUT = int(os.environ.get("BRINE_TIMEOUT", 90))
MB = 1 << 20
FIRST_PORT, PORTS_PER_SHARE = 12000, 2500
# Salt's own waits, shortened.
SALT_MINION = {"random_reauth_delay": 1, "enable_fqdns_grains": False, "mine_enabled": False, "auth_timeout": 30}


class Software:
    """Where one implementation's programs are."""

    def __init__(self, name, bin_dir):
        self.name, self.bin_dir = name, Path(bin_dir)

    def program(self, suffix=""):
        """The suffix is "" for the main command, "ctl" for brinectl, and otherwise a word such as "key"."""
        return self.bin_dir / (self.name + (suffix if suffix in ("", "ctl") else f"-{suffix}"))


BRINE = Software("brine", BUILD / "bin")


def until(check, what, timeout=TIMEOUT):
    """The first true result of check(). Looks often at first, and less often as the wait grows."""
    began = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - began
        assert waited < timeout, f"gave up waiting for {what}"
        time.sleep(min(0.25, 0.005 + waited / 10))
    return result


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def output_of(done):
    return done.stdout + done.stderr


def accepts_connections(host, port):
    with contextlib.suppress(OSError), socket.create_connection((host, port)):
        return True
    return False


def own_ports():
    """From below the range that the kernel hands out, and from a share of it that no parallel test uses.

    They come in turn, because a port that was handed out looks free until its daemon starts.
    """
    share = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 8
    start = random.SystemRandom().randrange(PORTS_PER_SHARE)  # so that two runs at once seldom meet
    for turn in itertools.count(start):
        yield FIRST_PORT + PORTS_PER_SHARE * share + turn % PORTS_PER_SHARE


def is_free(port):
    with contextlib.suppress(OSError), socket.create_server(("", port)):
        return True
    return False


FREE_PORTS = filter(is_free, own_ports())


def unused_port():
    return next(FREE_PORTS)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        # A zombie's other threads may still hold its sockets.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    return False


def is_in_group(process, group):
    with contextlib.suppress(ProcessLookupError):
        return os.getpgid(process.pid) == group
    return False


class Daemon:
    role = ""

    def __init__(self, root, software, options):
        self.root, self.software, self.process = root, software, None
        self.conf = root / "etc"
        self.prefix = []  # a command to start it under
        self.options = {
            "root_dir": str(root),
            "user": getpass.getuser(),
            "pki_dir": str(root / "pki"),
            "cachedir": str(root / "cache"),
            "sock_dir": str(root / "run"),
            "pidfile": str(root / "pid"),
            "log_file": str(root / "log"),
            "file_roots": {"base": [str(root / "files")]},
            "pillar_roots": {"base": [str(root / "pillar")]},
        }
        self.configure(**options)

    def configure(self, **options):
        self.options.update(options)
        put(self.conf / self.role, json.dumps(self.options, indent=1))
        return self

    def give_keys(self, name):
        directory = self.root / self.options["pki_dir"]
        if not directory.exists():
            put(directory / f"{self.role}.pem", private_pem(private_key(name))).chmod(0o600)
            put(directory / f"{self.role}.pub", public_pem(private_key(name)))
            directory.chmod(0o700)

    def argv(self, suffix, *args, software=None):
        return [*self.prefix, (software or self.software).program(suffix), "-c", self.conf, *map(str, args)]

    def spawn(self, *flags, env=None):
        # Salt will not start while the process named there exists, even as a zombie.
        (self.root / "process_responsibility_pid").unlink(missing_ok=True)
        with open(self.root / "stderr", "ab") as output:
            self.process = subprocess.Popen(self.argv(self.role, *flags), stdin=subprocess.DEVNULL, stdout=output,
                                            stderr=output, start_new_session=True, env={**os.environ, **(env or {})})
        return self

    def start(self):
        return self.spawn()

    def processes(self):
        top = psutil.Process(self.process.pid)
        return [top, *top.children(recursive=True)]

    def stop(self):
        """Asks it to stop, and returns its exit status."""
        self.process.terminate()
        status = self.process.wait(TIMEOUT)
        self.kill()
        return status

    def kill(self):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            group = [process for process in psutil.process_iter() if is_in_group(process, self.process.pid)]
            self.process.wait()
            until(lambda: not any(map(is_alive, group)), "the daemon's processes to end")
        self.process = None
        return self

    def run(self, suffix, *args, software=None, stdin=""):
        """One of the commands, with this daemon's configuration."""
        return subprocess.run(self.argv(suffix, *args, software=software), input=stdin, capture_output=True,
                              text=True, timeout=2 * TIMEOUT, check=False)

    def json(self, suffix, *args, software=None):
        done = self.run(suffix, "--out=json", *args, software=software)
        with contextlib.suppress(ValueError):
            return json.loads(done.stdout)
        raise AssertionError(f"{done.args} exited {done.returncode}: {done.stdout}{done.stderr}")

    def control(self, *args):
        return self.json("ctl", f"--{self.role}", *args)

    def workers(self):
        return {worker["name"]: worker for worker in self.control("status")["workers"]}

    def metrics(self, worker):
        return self.workers()[worker].get("figures", {})

    def metric(self, worker, name):
        return self.metrics(worker)[name]

    def metric_total(self, name):
        return sum(worker.get("figures", {}).get(name, 0) for worker in self.workers().values())

    def logged(self):
        """What it has written to standard error."""
        path = self.root / "stderr"
        return path.read_text(errors="replace") if path.exists() else ""


class Master(Daemon):
    role = "master"

    def start(self):
        self.spawn()
        for port in ("ret_port", "publish_port"):
            until(lambda port=port: self.is_listening(port), f"the master's {port}")
        return self

    def is_listening(self, port):
        assert self.process.poll() is None, f"the master has exited: {self.logged()}"
        return accepts_connections(self.options["interface"], self.options[port])

    def local_key(self):
        return (self.root / f"cache/.{self.options['user']}_key").read_text()

    def publish(self, *args, software=None):
        """`brine ARGS`, as {minion: result}."""
        # Salt's command can miss a result's event, and then finds the result only after its timeout.
        timeout = TIMEOUT if self.software is BRINE else 20
        done = self.run("", "--out=json", "--out-indent=-1", "-t", timeout, *args, software=software)
        assert done.stdout, done.stderr
        return {minion: result for line in done.stdout.splitlines() for minion, result in json.loads(line).items()}

    def ask(self, minion, *call):
        return self.publish(minion.id, *call)[minion.id]

    def launch(self, *args):
        """Publishes a job without waiting, and returns its id."""
        return self.run("", "--async", *args).stdout.split()[-1]

    def runner(self, *args):
        return self.json("run", *args)

    def keys(self, state):
        directory = self.root / "pki" / state
        return sorted(name for name in os.listdir(directory) if name[0] != ".") if directory.exists() else []

    def reaches(self, minion):
        return "true" in self.run("", "--out=json", "-t", 2, minion.id, "test.ping").stdout

    def await_answer(self, *minions):
        for minion in minions:
            until(lambda minion=minion: self.reaches(minion), f"{minion.id} to answer", 2 * TIMEOUT)

    def connect(self, *minions):
        """Starts minions, waits for their start events, and returns the first."""
        with Bus(self) as bus:
            for minion in minions:
                minion.start()
            for minion in minions:
                bus.wait(f"salt/minion/{minion.id}/start")
        return minions[0]


class Minion(Daemon):
    role = "minion"

    @property
    def id(self):
        return self.options["id"]

    def call(self, *args):
        """`brine-call ARGS`, as the function's result."""
        return self.json("call", *args)["local"]


class AuxiliaryDaemon(Daemon):
    """A daemon that runs beside a master, and reads its files: "api" or "syndic"."""

    def __init__(self, lab, master, role, software=BRINE):
        self.role, self.software, self.process, self.prefix = role, software, None, []
        self.root, self.conf, self.options = master.root / role, master.conf, master.options
        self.root.mkdir()
        lab.daemons.append(self)


class Bus:
    """The events on a master's bus from now on."""

    def __init__(self, master):
        self.directory = master.options["sock_dir"]
        self.socket, self.unpacker, self.events = self.connect("pub"), msgpack.Unpacker(raw=True), []
        self.has_lengths, self.expects_length, self.received = None, False, 0

    def connect(self, end):
        sock = socket.socket(socket.AF_UNIX)
        until(lambda: sock.connect_ex(f"{self.directory}/master_event_{end}.ipc") == 0, "the event bus")
        return sock

    def fire(self, *events):
        """Each is (tag, data)."""
        with self.connect("pull") as sock:
            for tag, data in events:
                frame = msgpack.packb({"head": {}, "body": f"{tag}\n\n".encode() + msgpack.packb(data)})
                sock.sendall(len(frame).to_bytes(4, "big") + frame)

    def read(self, timeout):
        if select.select([self.socket], [], [], timeout)[0]:
            chunk = self.socket.recv(1 << 20)
            assert chunk, "the bus has closed the connection"
            self.unpacker.feed(chunk)
            if self.has_lengths is None:  # Salt 3006 puts one before each frame
                self.has_lengths = self.expects_length = chunk[0] == 0
            self.received += len(chunk)
        while frame := self.next_frame():
            tag, _, data = frame[b"body"].partition(b"\n\n")
            self.events.append((tag.decode(), msgpack.unpackb(data, strict_map_key=False)))

    def next_frame(self):
        if self.expects_length and self.received - self.unpacker.tell() >= 4:
            self.expects_length = not self.unpacker.read_bytes(4)
        frame = None if self.expects_length else next(self.unpacker, None)
        self.expects_length = self.expects_length or (self.has_lengths and frame is not None)
        return frame

    def matching(self, glob):
        return [data for tag, data in self.events if fnmatch.fnmatchcase(tag, glob)]

    def wait(self, glob, count=1, where=lambda data: True):
        """The data of the count-th event that matches."""
        deadline = time.monotonic() + TIMEOUT
        while len(found := [data for data in self.matching(glob) if where(data)]) < count:
            assert time.monotonic() < deadline, f"gave up waiting for the event {glob}"
            self.read(1)
        return found[count - 1]

    def so_far(self, glob):
        """The data of every event that matches, up to a marker that is fired now."""
        marker = f"marker/{len(self.events)}/{id(self)}"
        self.fire((marker, {}))
        self.wait(marker)
        return self.matching(glob)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()


class Lab:
    """Owns a scratch directory and the daemons made in it."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="brine"))
        self.daemons = []

    def add(self, daemon, makes_keys):
        self.daemons.append(daemon)
        if not makes_keys:
            daemon.give_keys(f"daemon {len(self.daemons)}")
        return daemon

    def master(self, name="master", software=BRINE, makes_keys=False, **options):
        usual = {"interface": "127.0.0.1", "publish_port": unused_port(), "ret_port": unused_port(),
                 "auto_accept": True, "worker_threads": 3 if software is BRINE else 1}  # each of Salt's takes seconds
        return self.add(Master(self.root / name, software, usual | options), makes_keys)

    def minion(self, minion_id, of=None, software=BRINE, makes_keys=False, **options):
        """A minion of the master `of`; without one, a masterless minion."""
        usual = {"id": minion_id, "acceptance_wait_time": 0.1 if software is BRINE else 1,
                 "recon_default": 100, "recon_max": 500, "enable_fqdns_grains": False}
        if of:
            usual |= {"master": of.options["interface"], "master_port": of.options["ret_port"],
                      "transport": of.options.get("transport", "zeromq")}
        else:
            usual["file_client"] = "local"
        return self.add(Minion(self.root / minion_id, software, usual | options), makes_keys)

    def close(self):
        """Brine's daemons are stopped politely, so that the leak checker has its say."""
        for daemon in reversed(self.daemons):
            if daemon.process and daemon.process.poll() is None:
                processes = daemon.processes()
                if daemon.software is BRINE:
                    daemon.stop()
                for process in filter(is_alive, processes):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
            daemon.kill()
        reports = [daemon.logged() for daemon in self.daemons
                   if "Sanitizer" in daemon.logged() or "runtime error:" in daemon.logged()]
        shutil.rmtree(self.root, ignore_errors=True)
        assert not reports, reports[0]
