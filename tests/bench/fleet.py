"""How Brine's costs grow with a fleet, and with time."""

import contextlib
import json
import re
import resource
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from lab import Bus, Lab, until
from load import ping_all, publish_many, relay_events
from measuring import (
    LONG,
    SETTINGS,
    await_idle,
    clock_time,
    median_of,
    megabytes,
    print_table,
    processor_seconds,
    processor_time,
    rounded,
)
from members import Cluster
from peer import Flood, Peer
from swarm import Swarm

# The last is as many as this machine's descriptors allow, or else its ports.
FLEETS = [100, 1000, 10_000, min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 100, 25_000)]
CLUSTERED_FLEET, HEARTBEAT_SECONDS = 5000, 15
LARGE_FLEET, LARGE_RESULT, MOST_MEGABYTES = 5000, 500_000, 400
SOAK_EVENTS, SOAK_JOBS = 1_000_000, 100_000


def kernel_kilobytes():
    return int(re.search(r"SUnreclaim: *(\d+)", Path("/proc/meminfo").read_text())[1])


def latest_returns(master):
    return master.runner("jobs.lookup_jid", max(master.runner("jobs.list_jobs")))


def grow(count):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(**SETTINGS).start()
        with Swarm(lab, master, count).accept() as swarm:
            await_idle(master)
            alone, kernel_alone = megabytes(master), kernel_kilobytes()
            joining = clock_time(lambda: swarm.start().wait(timeout=LONG))
            ping = median_of(lambda: ping_all(master, swarm))
            assert len(latest_returns(master)) == count
            per_return = processor_time(master, lambda: ping_all(master, swarm)) / count
            idling = processor_time(master, lambda: time.sleep(HEARTBEAT_SECONDS)) / HEARTBEAT_SECONDS
            memory = 1000 * (megabytes(master) - alone) / count
            sockets = (kernel_kilobytes() - kernel_alone) / count / 2  # the other half is the swarm's
            assert not swarm.has_output()
            master.stop()
            swarm.wait("lost")
            back = clock_time(lambda: master.start() and swarm.wait(timeout=LONG))
            ping_all(master, swarm)
    return (f"{count:,}", f"{joining:.1f} s", f"{back:.1f} s", f"{1000 * ping:,.0f} ms", f"{1e6 * per_return:.0f} µs",
            f"{idling:.1%}", f"{memory:.1f} kB", f"{sockets:.1f} kB")


@contextlib.contextmanager
def peak_megabytes(daemon):
    """Yields a list, whose highest measurement is the peak."""
    measurements, done = [], threading.Event()

    def watch():
        while not done.wait(0.1):
            with contextlib.suppress(psutil.NoSuchProcess):
                measurements.append(megabytes(daemon))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield measurements
    finally:
        done.set()
        watcher.join()


@contextlib.contextmanager
def senders_as_brine(master, swarm):
    with swarm.start().wait(timeout=LONG):
        yield lambda jid: None


@contextlib.contextmanager
def senders_as_salt(master, swarm):
    """They write at once, where Brine's first ask for room."""
    with contextlib.ExitStack() as stack:
        peers = [stack.enter_context(contextlib.closing(Peer(master, name))) for name in swarm.ids]
        for peer in peers:
            assert peer.sign_in() is True
            peer.subscribe()

        def answer(jid):
            assert Flood.of_results(peers, jid, "x" * LARGE_RESULT).answers() == [None] * len(peers)
        yield answer


def count_shown(command):
    return sum(len(result) == LARGE_RESULT for line in command.stdout for result in json.loads(line).values())


def large_results(senders):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(**SETTINGS).start()
        argv = master.argv("", "--out=json", "--out-indent=-1", "-t", LONG, "sim-*", "swarm.text", LARGE_RESULT)
        with (Bus(master) as bus, senders(master, Swarm(lab, master, LARGE_FLEET).accept()) as answer,
              peak_megabytes(master) as memory, ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack):
            command = stack.enter_context(subprocess.Popen(argv, stdout=subprocess.PIPE))
            stack.callback(command.kill)
            began, processor = time.perf_counter(), processor_seconds(master)
            shown = pool.submit(count_shown, command)
            jid = bus.wait("salt/job/*/new")["jid"]
            bus.socket.close()
            answer(jid)
            assert shown.result() == LARGE_FLEET and command.wait() == 0
            took, processor = time.perf_counter() - began, processor_seconds(master) - processor
        with contextlib.closing(sqlite3.connect(master.root / "cache/brine.sqlite")) as database:
            stored, = database.execute("SELECT count(*) FROM returns WHERE jid = ?", [jid]).fetchone()
        refused = master.metric_total("refused")
        assert (stored, refused) == (LARGE_FLEET, 0) and max(memory) < MOST_MEGABYTES, (stored, refused, max(memory))
    return (senders.__name__.split("_")[-1].title(), f"{stored:,}", f"{shown.result():,}", str(refused),
            f"{took:.0f} s", f"{processor:.0f} s", f"{max(memory):.0f} MB")


def share_in_a_cluster():
    """All the minions are the first member's."""
    with contextlib.closing(Lab()) as lab:
        cluster = Cluster(lab, **SETTINGS).start()
        members = {"has the minion": cluster[1], "is another": cluster[2]}
        await_idle(cluster[2])
        alone = {role: megabytes(member) for role, member in members.items()}
        with Swarm(lab, cluster[1], CLUSTERED_FLEET).start() as swarm:
            ping_all(cluster[1], swarm.wait(timeout=LONG))
            await_idle(cluster[2])
            before = {role: processor_seconds(member) for role, member in members.items()}
            ping_all(cluster[1], swarm)
            await_idle(cluster[2])
            for role, member in members.items():
                yield (role, f"{1e6 * (processor_seconds(member) - before[role]) / swarm.count:.0f} µs",
                       f"{1000 * (megabytes(member) - alone[role]) / swarm.count:.1f} kB")
            assert len(latest_returns(cluster[2])) == swarm.count


def soak():
    with contextlib.closing(Lab()) as lab:
        master = lab.master(**SETTINGS).start()
        with Swarm(lab, master, 1).accept().start().wait():
            for tenth in range(1, 11):
                relay_events(master, SOAK_EVENTS // 10)
                publish_many(master, SOAK_JOBS // 10)
                if tenth not in (1, 5, 10):
                    continue
                until(lambda: master.metric("publisher", "backlog_bytes") == 0, "the jobs to expire")
                await_idle(master)
                yield (f"{tenth * SOAK_EVENTS // 10:,}", f"{tenth * SOAK_JOBS // 10:,}",
                       f"{rounded(megabytes(master))} MB", str(sum(map(psutil.Process.num_fds, master.processes()))))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    print_table(["Minions", "All sign in", "All are back after a restart", "All answer a ping", "Processor, a return",
                 "Processor, idle", "Memory, each", "Kernel's memory, each"], map(grow, FLEETS))
    print_table(["Sent as by", "Stored", "Shown", "Refused", "Time", "The master's processor time",
                 "Its memory at most"], map(large_results, [senders_as_brine, senders_as_salt]))
    print_table(["A member that", "Processor, a return", "Memory, each minion"], share_in_a_cluster())
    print_table(["Events", "Jobs", "The master's memory", "Its descriptors"], soak())
