"""How Brine's costs grow with a fleet, and with time."""

import contextlib
import re
import resource
import time
from pathlib import Path

import psutil
from lab import Lab, until
from load import ping_all, publish_many, relay_events
from measuring import (
    LONG,
    SETTINGS,
    clock_time,
    median_of,
    megabytes,
    print_table,
    processor_seconds,
    processor_time,
    rounded,
    settle,
)
from members import Cluster
from swarm import Swarm

# The last is as many as this machine's descriptors allow, or else its ports.
FLEETS = [100, 1000, 10_000, min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 100, 25_000)]
CLUSTERED_FLEET, HEARTBEAT_SECONDS = 5000, 15
SOAK_EVENTS, SOAK_JOBS = 1_000_000, 100_000


def kernel_kilobytes():
    return int(re.search(r"SUnreclaim: *(\d+)", Path("/proc/meminfo").read_text())[1])


def latest_returns(master):
    return master.runner("jobs.lookup_jid", max(master.runner("jobs.list_jobs")))


def grow(count):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(**SETTINGS).start()
        with Swarm(lab, master, count).accept() as swarm:
            settle(master)
            alone, kernel_alone = megabytes(master), kernel_kilobytes()
            joining = clock_time(lambda: swarm.start().wait(patience=LONG))
            ping = median_of(lambda: ping_all(master, swarm))
            assert len(latest_returns(master)) == count
            per_return = processor_time(master, lambda: ping_all(master, swarm)) / count
            idling = processor_time(master, lambda: time.sleep(HEARTBEAT_SECONDS)) / HEARTBEAT_SECONDS
            memory = 1000 * (megabytes(master) - alone) / count
            sockets = (kernel_kilobytes() - kernel_alone) / count / 2  # the other half is the swarm's
            assert not swarm.has_news()
            master.stop()
            swarm.wait("lost")
            back = clock_time(lambda: master.start() and swarm.wait(patience=LONG))
            ping_all(master, swarm)
    return (f"{count:,}", f"{joining:.1f} s", f"{back:.1f} s", f"{1000 * ping:,.0f} ms", f"{1e6 * per_return:.0f} µs",
            f"{idling:.1%}", f"{memory:.1f} kB", f"{sockets:.1f} kB")


def share_in_a_cluster():
    """All the minions are the first member's."""
    with contextlib.closing(Lab()) as lab:
        cluster = Cluster(lab, **SETTINGS).start()
        members = {"has the minion": cluster[1], "is another": cluster[2]}
        settle(cluster[2])
        alone = {role: megabytes(member) for role, member in members.items()}
        with Swarm(lab, cluster[1], CLUSTERED_FLEET).start() as swarm:
            ping_all(cluster[1], swarm.wait(patience=LONG))
            settle(cluster[2])
            before = {role: processor_seconds(member) for role, member in members.items()}
            ping_all(cluster[1], swarm)
            settle(cluster[2])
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
                until(lambda: master.workers()["publisher"]["figures"]["backlog_bytes"] == 0, "the jobs to expire")
                settle(master)
                yield (f"{tenth * SOAK_EVENTS // 10:,}", f"{tenth * SOAK_JOBS // 10:,}",
                       f"{rounded(megabytes(master))} MB", str(sum(map(psutil.Process.num_fds, master.family()))))


if __name__ == "__main__":
    print_table(["Minions", "All sign in", "All are back after a restart", "All answer a ping", "Processor, a return",
                 "Processor, idle", "Memory, each", "Kernel's memory, each"], map(grow, FLEETS))
    print_table(["A member that", "Processor, a return", "Memory, each minion"], share_in_a_cluster())
    print_table(["Events", "Jobs", "The master's memory", "Its descriptors"], soak())
