"""What a master does with thousands of minions. usage: fleet.py SALT_BIN_FOLDER"""

import contextlib
import json
import resource
import sys
import time

import msgpack
import psutil
from commands import SETTINGS, median_of, megabytes, print_comparison, timed
from lab import BRINE, Bus, Lab, Software, put, until
from peer import Peer
from swarm import Swarm

COMPARED_FLEET, KNOWN_MINIONS, EVENTS = 1000, 10_000, 50_000
# The last is as many as this machine's descriptors allow, or else its ports.
FLEETS = [100, 1000, 10_000, min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 100, 25_000)]
SOAK_EVENTS, SOAK_JOBS = 1_000_000, 100_000
LONG = 600


def processor_seconds(daemon):
    """The clock of clock_getcpuclockid(3), since /proc counts only hundredths."""
    seconds = 0
    for process in daemon.family():
        with contextlib.suppress(OSError):
            seconds += time.clock_gettime(~process.pid << 3 | 2)
    return seconds


def settle(daemon):
    before = -1
    while (now := processor_seconds(daemon)) - before > 0.2:  # the heartbeats of a large fleet never stop
        before = now
        time.sleep(1.2)  # a worker gives its spare memory back after a second


def processor_time(daemon, work):
    settle(daemon)
    before = processor_seconds(daemon)
    work()
    return processor_seconds(daemon) - before


def clock_time(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def ping_all(master, swarm):
    """Returns the command's seconds, once every answer has been seen on its output."""
    began = time.perf_counter()
    printed = master.run("", "--out=json", "--out-indent=-1", "-t", LONG, "sim-*", "test.ping").stdout
    took = time.perf_counter() - began
    assert {name for line in printed.splitlines() for name in json.loads(line)} == set(swarm.ids)
    assert printed.count("true") == swarm.count
    return took


def relay_events(master, count):
    with Bus(master) as bus:
        for _ in range(count // 500):
            bus.fire(*[("load/event", {"text": "x" * 200})] * 500)
            bus.wait("load/event", count=500)
            bus.events.clear()


def grains_of(number):
    return {"role": "canary" if number < 5 else "web", "kernel": "Linux", "cpu_flags": [f"flag{n}" for n in range(100)],
            **{f"fact{n}": f"value {n} of {number % 97}" for n in range(50)}}


def report_grains(master, ids):
    for number, minion_id in enumerate(ids):
        if master.software is not BRINE:  # over the wire, it would take Salt many minutes
            put(master.root / f"cache/grains/{minion_id}.p", msgpack.packb(grains_of(number)))
            continue
        with contextlib.closing(Peer(master, minion_id)) as peer:
            assert peer.sign_in() is True
            peer.send_request("_pillar", grains=grains_of(number))
            peer.requests.receive()


def time_target(lab, master):
    report_grains(master, Swarm(lab, master, KNOWN_MINIONS, "host").accept().ids)

    def once():
        took, found = timed(master, "", "--preview-target", "-G", "role:canary")
        assert len(found) == 5
        return took
    return median_of(once)


def compare(software):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(software=software, **SETTINGS).start()
        yield "an event", "µs", 1e6 * processor_time(master, lambda: relay_events(master, EVENTS)) / EVENTS
        with Swarm(lab, master, COMPARED_FLEET).accept() as swarm:
            joining = processor_time(master, lambda: swarm.start().wait(patience=LONG))
            yield "a sign-in", "µs", 1e6 * joining / swarm.count
            ping_all(master, swarm)
            yield "a return", "µs", 1e6 * processor_time(master, lambda: ping_all(master, swarm)) / swarm.count
        yield f"a grain among {KNOWN_MINIONS:,} minions", "ms", 1000 * time_target(lab, master)


def grow(count):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(**SETTINGS).start()
        with Swarm(lab, master, count).accept() as swarm:
            settle(master)
            alone = megabytes(master)
            joining = clock_time(lambda: swarm.start().wait(patience=LONG))
            ping = median_of(lambda: ping_all(master, swarm))
            assert len(master.runner("jobs.lookup_jid", max(master.runner("jobs.list_jobs")))) == count
            settle(master)
            each = 1000 * (megabytes(master) - alone) / count
            assert not swarm.has_news()
            master.stop()
            swarm.wait("lost")
            back = clock_time(lambda: master.start() and swarm.wait(patience=LONG))
            ping_all(master, swarm)
    print(f"| {count:,} | {joining:.2f} s | {1000 * ping:,.0f} ms | {each:.1f} kB | {back:.1f} s |", flush=True)


def publish_many(master, count, at_once=50):
    key = (master.root / f"cache/.{master.options['user']}_key").read_text()
    job = {"cmd": "publish", "key": key, "tgt": "sim-*", "fun": "test.ping"}
    with contextlib.closing(Peer(master, "operator")) as client, Bus(master) as bus:
        for _ in range(count // at_once):
            for number in range(at_once):
                client.requests.send({"enc": "clear", "version": 3, "load": job}, {"mid": str(number)})
            assert all(client.requests.receive()["body"]["load"]["jid"] for _ in range(at_once))
            bus.wait("salt/job/*/ret/*", count=at_once)
            bus.events.clear()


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
                print(f"| {tenth * SOAK_EVENTS // 10:,} | {tenth * SOAK_JOBS // 10:,} | {megabytes(master):.1f} MB "
                      f"| {sum(map(psutil.Process.num_fds, master.family()))} |", flush=True)


def main(salt_folder):
    print_comparison(compare(Software("salt", salt_folder)), compare(BRINE))
    print("\n| Minions | All sign in | All answer a ping | Memory for each | All are back after a restart |")
    print("|--:|--:|--:|--:|--:|")
    for count in FLEETS:
        grow(count)
    print("\n| Events | Jobs | The master's memory | Its descriptors |\n|--:|--:|--:|--:|")
    soak()


if __name__ == "__main__":
    main(sys.argv[1])
