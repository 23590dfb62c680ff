"""Times a cluster of five masters, Brine's beside Salt's. usage: cluster.py [SALT_BIN_DIR]"""

import itertools
import os
import signal
import statistics
import sys
import threading
import time

from keys import private_key, private_pem, public_pem
from lab import BRINE, Bus, Lab, Software, put
from members import Cluster, is_ready, name_of, shared_dir, succeeds

FIVE = [1, 2, 3, 4, 5]
LOAD_SECONDS = 60
NAMES = (f"name{number}" for number in itertools.count())


def seconds_until(check, began):
    while not check():
        assert time.perf_counter() < began + 120, "it did not happen in two minutes"
        time.sleep(0.002)
    return time.perf_counter() - began


def make_cluster(lab, software):
    cluster = Cluster(lab, FIVE, software=software, transport="zeromq")
    for member in cluster.members.values():
        put(member.root / "files/top.sls", "base: {}")
        put(member.root / "pillar/top.sls", "base: {}")
        # Salt reads the peers' port from this name, and its founders may each keep a cluster key of their own.
        member.configure(cluster_port=member.options["cluster_pool_port"])
        put(shared_dir(member) / "cluster.pem", private_pem(private_key("cluster")))
        put(shared_dir(member) / "cluster.pub", public_pem(private_key("cluster")))
    cluster.start().await_leader()
    return cluster


def sync(cluster):
    """From starting the command until it has ended and a new file is on every member."""
    name = f"files/{next(NAMES)}.sls"
    put(cluster[1].root / name, "a small state\n")
    began = time.perf_counter()
    succeeds(cluster[1], "run", "cluster.sync_roots")
    return seconds_until(lambda: all((member.root / name).exists() for member in cluster), began)


def join(cluster):
    """From starting a sixth master, which has no key pair yet, until it is ready."""
    number = max(cluster.members) + 1
    joiner = cluster.add(number, FIVE, makes_keys=True, cluster_port=cluster.options["cluster_pool_port"])
    began = time.perf_counter()
    joiner.spawn()
    took = seconds_until(lambda: is_ready(joiner), began)
    if cluster.software is BRINE:
        succeeds(cluster[1], "run", "cluster.remove_peer", name_of(joiner))
        joiner.kill()
    return took


def write_is_accepted(member):
    name = next(NAMES)
    done = member.run("run", "cluster.ring_create", name, f"[{name_of(member)}]")
    # Salt's runner answers before anything is committed, and its change may be dropped.
    return done.returncode == 0 and (member.software is BRINE or name in member.runner("cluster.rings")["rings"])


def fail_over(cluster):
    """From freezing the leader, which closes no connection, until another member has had a change committed."""
    leader = cluster.await_leader(FIVE)
    others = [member for member in cluster if member is not leader]
    began = time.perf_counter()
    os.killpg(leader.process.pid, signal.SIGSTOP)
    took = seconds_until(lambda: any(map(write_is_accepted, others)), began)
    leader.kill()
    if cluster.software is BRINE:
        cluster.start(cluster.number_of(leader))
    return took


def elections_under_load(cluster):
    """Jobs, key changes, syncs of 5 MB and a flood of events, all as fast as they go."""
    for number in FIVE:
        for each in range(4):
            cluster[number].connect(cluster.lab.minion(f"minion{number}-{each}", cluster[number]))
    pem, counts, end = public_pem(private_key(0)), {}, time.monotonic() + LOAD_SECONDS

    def jobs(member):
        assert len(member.publish("minion*", "test.ping")) == 20

    def keys(member):
        name = f"key{time.monotonic_ns()}"
        put(shared_dir(member) / "minions_pre" / name, pem)
        succeeds(member, "key", "-y", "-a", name)

    def syncs(member):
        put(member.root / "files/large", os.urandom(5 << 20))
        succeeds(member, "run", "cluster.sync_roots")

    def thousands_of_events(member):
        with Bus(member) as bus:
            bus.fire(*[("flood", {"n": n}) for n in range(1000)])
            bus.wait("flood", 1000)

    def repeat(work, member):
        while time.monotonic() < end:
            work(member)
            counts[work.__name__] = counts.get(work.__name__, 0) + 1

    term = cluster.await_leader(FIVE).runner("cluster.members")["term"]
    loads = [(jobs, n) for n in FIVE] + [(keys, 2), (keys, 3), (syncs, 4), (thousands_of_events, 5)]
    threads = [threading.Thread(target=repeat, args=(work, cluster[number])) for work, number in loads]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return cluster.await_leader(FIVE).runner("cluster.members")["term"] - term, counts


MEASURES = {"a small sync": sync, "a join": join, "writes after the leader's death": fail_over}


def measure_brine():
    lab = Lab()
    try:
        cluster = make_cluster(lab, BRINE)
        return {name: [measure(cluster) for _ in range(21)] for name, measure in MEASURES.items()}, \
            elections_under_load(cluster)
    finally:
        lab.close()


def measure_salt(software, measure):
    """Once, in a cluster of its own: Salt cannot remove a member, nor be relied on to restart one."""
    lab = Lab()
    try:
        return f"{1000 * measure(make_cluster(lab, software)):,.0f} ms"
    except AssertionError as failure:
        print(str(failure)[:300], file=sys.stderr)
        return "did not finish"
    finally:
        lab.close()


def main(salt_dir=None):
    measurements, (elections, counts) = measure_brine()
    print("| Measure | Salt | Brine, median | Brine, worst of 21 |\n|---|--:|--:|--:|")
    for name, times in measurements.items():
        salt = measure_salt(Software("salt", salt_dir), MEASURES[name]) if salt_dir else ""
        median, worst = 1000 * statistics.median(times), 1000 * max(times)
        print(f"| {name} | {salt} | {median:.0f} ms | {worst:.0f} ms |", flush=True)
    print(f"\n{elections} elections in {LOAD_SECONDS} s of full load: {counts}")


if __name__ == "__main__":
    main(*sys.argv[1:])
