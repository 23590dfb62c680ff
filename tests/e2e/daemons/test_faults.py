"""A master and a minion at work while things break. What was acknowledged stays, and service resumes by itself."""

import contextlib
import itertools
import os
import re
import resource
import signal
import socket
import subprocess
import threading
from pathlib import Path

import psutil
import pytest
from busy import BlockedJob, kill, paused
from lab import SALT_MINION, TIMEOUT, Bus, put, until
from peer import Peer, Refused

ALL_WORKERS = ["events", "publisher", "router", "store", "request-1", "request-2", "request-3", "gate", "scheduler"]
LARGE = 500_000


class Traffic:
    """New minions keep signing in and sending results. It remembers what the master has acknowledged."""

    def __init__(self, master):
        self.master, self.keys, self.results, self.failures = master, [], {}, 0
        self.large_ones_due = 0  # a few at each fault, since all would fill a small disk
        self.stopping, self.thread = threading.Event(), threading.Thread(target=self.run)

    def run(self):
        for number in itertools.count():
            try:
                self.visit(f"visitor{number}")
            except (OSError, Refused, TypeError):  # the last is for a failure in words
                self.failures += 1
            if self.stopping.wait(0.02):
                return

    def visit(self, name):
        with contextlib.closing(Peer(self.master, name)) as peer:
            peer.requests.socket.settimeout(2)
            assert peer.sign_in() is True
            self.keys.append(name)
            result = name.ljust(LARGE if self.large_ones_due > 0 else 500, "x")
            if peer.send_return("1", result) is None:
                self.results[name] = result
                self.large_ones_due -= 1

    def await_progress(self):
        enough, self.large_ones_due = len(self.results) + 3, 5
        until(lambda: len(self.results) >= enough, "results to be taken again")

    def await_failure(self):
        before, self.large_ones_due = self.failures, 3
        until(lambda: self.failures > before, "the fault to be felt")


@contextlib.contextmanager
def traffic_on(master):
    traffic = Traffic(master)
    traffic.thread.start()
    try:
        traffic.await_progress()
        yield traffic
        traffic.await_progress()
    finally:
        traffic.stopping.set()
        traffic.thread.join()
    assert traffic.results.items() <= master.runner("jobs.lookup_jid", "1").items()
    assert set(traffic.keys) <= set(master.keys("minions"))
    assert len({(master.root / "pki/minions" / name).read_text() for name in master.keys("minions")
                if name.startswith("visitor")}) == 1


@contextlib.contextmanager
def traced(pids, log, *flags):
    tracer = subprocess.Popen(["strace", "-f", "-y", "-ttt", "-s", "200", "-o", log, *flags,
                               *(f"--attach={pid}" for pid in pids)], stderr=subprocess.DEVNULL)
    try:
        for pid in pids:
            until(lambda pid=pid: f"TracerPid:\t{tracer.pid}\n" in Path(f"/proc/{pid}/status").read_text(), "strace")
        yield
    finally:
        tracer.terminate()
        tracer.wait(TIMEOUT)


def pids_of(daemon, pattern):
    return [worker["pid"] for name, worker in daemon.workers().items() if re.match(pattern, name)]


@pytest.mark.parametrize("blow", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.once)], ids=str)
def test_every_worker_in_turn(lab, blow):
    master = lab.master(worker_hang_timeout=2).start()
    minion = master.connect(lab.minion("one", master, worker_hang_timeout=2))
    with traffic_on(master) as traffic:
        for daemon in (master, minion):
            for name, worker in daemon.workers().items():
                victim = psutil.Process(daemon.workers()[name]["pid"] if worker["restarts"] else worker["pid"])
                with contextlib.suppress(psutil.NoSuchProcess):
                    victim.send_signal(blow)
                until(lambda victim=victim: not victim.is_running(), f"{name} to be replaced")
                traffic.await_progress()
        master.await_answer(minion)
    assert all(master.workers()[name]["restarts"] for name in ALL_WORKERS)


@pytest.mark.once
@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_a_salt_minion_s_large_results_outlast_each_worker_that_holds_them(lab, salt_release, transport):
    master = lab.master(transport=transport, worker_threads=2).start()
    minion = master.connect(lab.minion("salty", master, salt_release(), **SALT_MINION))
    master.await_answer(minion)
    for name in ("store", "request-2", "router"):
        job = BlockedJob(master, minion.id, LARGE).await_start()
        with paused(master, "store"):
            job.release()
            until(lambda: master.metric("router", "queued_bytes") > LARGE, "the result to arrive")
            kill(master, name)
        assert job.await_result() == "x" * LARGE


@pytest.fixture
def small_disk(lab):
    directory = lab.root / "disk"
    directory.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "brine-test", directory], check=False).returncode != 0:
        pytest.skip("mounting needs root")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


def test_a_full_disk(lab, small_disk):
    master = lab.master("disk/master", root_dir=str(lab.root), log_file=str(lab.root / "log")).start()
    minion = master.connect(lab.minion("one", master, return_retry_timer=1))
    with traffic_on(master) as traffic:
        job = BlockedJob(master, "one", 16 * LARGE)  # more than fits in the database's log as it is
        with pytest.raises(OSError, match="No space"), open(small_disk / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        traffic.await_failure()
        job.release()
        until(lambda: "the minion one" in (lab.root / "log").read_text(), "the minion's result to be turned away")
        (small_disk / "filler").unlink()
        assert job.await_result() == "x" * 16 * LARGE
    assert master.ask(minion, "test.ping") is True


@pytest.mark.once
def test_no_descriptors(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("one", master))
    with traffic_on(master) as traffic:
        for pid in pids_of(master, "router|request-1"):
            usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))
            traffic.await_failure()
            resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
            traffic.await_progress()
    master.await_answer(minion)


def test_silent_connections_that_take_every_descriptor_lock_out_no_worker_or_command(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("one", master))
    with contextlib.ExitStack() as connections:
        for worker, port in ("publisher", "publish_port"), ("router", "ret_port"):
            process = psutil.Process(*pids_of(master, worker))
            process.rlimit(resource.RLIMIT_NOFILE, (64, 64))
            for _ in range(100):
                connections.enter_context(socket.create_connection((master.options["interface"], master.options[port])))
            until(lambda process=process: process.num_fds() == 64, f"the {worker} to run out of descriptors")
        # Each opens a connection of its own to the router, and the second to the publisher too.
        assert master.ask(minion, "test.ping") is True
        assert "one" in master.run("ctl", "minions").stdout
    assert "Cannot accept a connection" not in master.logged()


@pytest.mark.parametrize("calls", ["fsync,fdatasync", "pwrite64", "link,linkat,rename,renameat,renameat2"])
def test_errors_of_the_disk(lab, calls):
    master = lab.master().start()
    with traffic_on(master) as traffic:
        with traced(pids_of(master, "store|request"), lab.root / "trace", f"--trace={calls}",
                    f"--inject={calls}:error=EIO:when=2+3"):
            for _ in range(3):
                traffic.await_failure()
        traffic.await_progress()
        master.kill().start()


def test_connections_that_are_cut_at_every_point_of_a_message(lab, join):
    master = lab.master().start()
    peer = join(master)
    near, far = socket.socketpair()
    with near, far, traffic_on(master):
        whole, peer.requests.socket = peer.requests.socket, near
        far.shutdown(socket.SHUT_WR)
        with whole, pytest.raises(ConnectionError):
            peer.send_return("2", "whole")
        message = far.recv(1 << 16)
        for length in [*range(0, len(message), 7), len(message)]:
            assert length < len(message) or master.runner("jobs.lookup_jid", "2") == {}
            with socket.create_connection(("127.0.0.1", master.options["ret_port"])) as cut:
                cut.sendall(message[:length])
        until(lambda: master.runner("jobs.lookup_jid", "2") == {peer.id: "whole"}, "the whole one to be stored")
    assert all(worker["restarts"] == 0 for worker in master.workers().values())


@pytest.mark.once
def test_steps_of_the_clock(lab):
    offset = put(lab.root / "offset", "+0")
    master = lab.master(keep_jobs_seconds=0, confine_workers=False)  # the stand-in clock reads a file
    master.prefix = ["env", f"LD_PRELOAD={next(Path('/usr/lib').glob('*/faketime/libfaketime.so.1'))}",
                     f"FAKETIME_TIMESTAMP_FILE={offset}", "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1"]
    minion = master.start().connect(lab.minion("one", master))
    with traffic_on(master) as traffic, Bus(master) as bus:
        for turn, step in enumerate(["+5h", "-5h", "+0"]):
            put(lab.root / "next", step).replace(offset)
            traffic.await_progress()
            assert master.ask(minion, "test.echo", step[1:] + "!") == step[1:] + "!"
            bus.wait("salt/job/*/ret/one", count=turn + 1)
        stamps = [event["_stamp"][:13] for event in bus.matching("salt/job/*/ret/one")]
    assert stamps[1] < stamps[2] < stamps[0]
    assert all(worker["restarts"] == 0 for worker in master.workers().values())


def assert_in_order(log, *patterns):
    """Each pattern matches a system call that began after the last one's."""
    calls = iter(sorted(log.read_text().splitlines(), key=lambda line: float(line.split()[1])))
    for pattern in patterns:
        assert any(re.search(pattern, call) for call in calls), f"{pattern} is missing or early in\n{log.read_text()}"


WRITES = "--trace=write,pwrite64,fsync,fdatasync,sendmsg,link,linkat,rename,renameat,renameat2"


def test_a_key_and_a_result_are_synced_before_they_are_acknowledged(lab, join):
    master = lab.master().start()
    join(master).send_return("1", "warm")
    with traced(pids_of(master, "store|request"), lab.root / "key", WRITES):
        peer = join(master, name="newcomer")
    assert_in_order(lab.root / "key", r"write\(\d+<.*/pki/minions/.*BEGIN PUBLIC", r"sync\(\d+<.*/pki/minions/",
                    r"(link|rename).*newcomer", r"sync\(\d+<.*/pki/minions>", r"sendmsg.*reply")
    with traced(pids_of(master, "store|request"), lab.root / "result", WRITES):
        peer.send_return("2", "kept")
    assert_in_order(lab.root / "result", r"pwrite64\(\d+<.*-wal>", r"sync\(\d+<.*-wal>", r"sendmsg.*from_minion")


def test_a_managed_file_is_synced_before_it_takes_its_name_and_survives_an_error(lab):
    minion = lab.minion("one")
    managed = put(lab.root / "app/conf", "old\n")
    state = ["state.single", "file.managed", managed, "contents=new"]
    # The leak checker cannot work under strace.
    tracer = ["strace", "-f", "-y", "-ttt", "-E", "ASAN_OPTIONS=detect_leaks=0", "-o", lab.root / "trace", WRITES]
    minion.prefix = [*tracer, "--inject=fsync,fdatasync:error=EIO"]
    assert minion.run("call", *state).returncode != 0
    assert os.listdir(managed.parent) == ["conf"] and managed.read_text() == "old\n"
    minion.prefix = tracer
    assert minion.run("call", *state).returncode == 0 and managed.read_text() == "new\n"
    assert_in_order(lab.root / "trace", r'write\(\d+<.*/app/.*"new', r"sync\(\d+<.*/app/", r"rename.*conf",
                    r"sync\(\d+<.*/app>", r"write\(1<")
