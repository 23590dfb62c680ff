"""Whoever falls behind on the event bus has a bounded queue, and counts and logs what it drops."""

import subprocess

import psutil
import pytest
from busy import paused, suspended
from cache import started
from lab import Bus, put, until
from web import EVERYTHING, Api, file_auth, login_flags

SMALL = {"event_queue_bytes": 100_000, "max_event_size": 100_000}


def flood(master, count, tag="flood"):
    with Bus(master) as bus:
        for _ in range(count):
            bus.fire((tag, {"fill": "x" * 50_000}))
            bus.so_far(tag)


def flood_until(master, check, tag="flood"):
    """The check asks the listening worker, which so keeps up with the bus."""
    until(lambda: flood(master, 2, tag) or check(), "a drop")


@pytest.mark.parametrize(("worker", "options"), [
    ("event_return", {"event_return": "rawfile_json", "event_return_whitelist": ["other"]}),
    ("engine:reactor", {"reactor": [{"other": ["/none.sls"]}]})])
def test_a_worker_that_the_bus_disconnects_counts_it_and_listens_again(lab, worker, options):
    master = started(lab.master(**options, **SMALL))
    name = next(name for name in master.workers() if name.startswith(worker))
    for times in 1, 2:
        until(lambda: master.metric("events", "listeners") == 1, "the listener")
        with paused(master, name):
            flood(master, 30)
        until(lambda times=times: master.metric(name, "bus_connections_dropped") == times, "the count")
    assert master.workers()[name]["restarts"] == 0
    assert master.logged().count("Lost the event bus") == master.logged().count("Disconnected a listener") == 1


def test_events_that_a_hung_bus_does_not_take_are_counted(lab):
    script = put(lab.root / "flood.sh", f"""
        until [ -e {lab.root}/go ]; do sleep 0.02; done
        for n in $(seq 60); do printf '{{"tag": "flood", "data": {{"fill": "%050000d"}}}}\\n' 0; done
        exec sleep 600""")
    master = started(lab.master(engines=[{"script": {"cmd": f"sh {script}"}}], **SMALL))
    with paused(master, "events"):
        put(lab.root / "go", "")
        until(lambda: "Losing events" in master.logged(), "a drop")
    assert master.metric("engine:script", "events_dropped") and master.logged().count("Losing events") == 1


def test_a_slow_returner_loses_only_what_is_counted(lab):
    master = lab.master(event_return="slow", event_return_whitelist=["flood"], **SMALL,
                        returner_dirs=[str(lab.root / "returners")])
    put(lab.root / "returners/slow.py", f"""
import os, time
def event_return(events):
    while not os.path.exists("{lab.root}/go"):
        time.sleep(0.02)
    with open("{lab.root}/taken", "a") as taken:
        taken.write("." * len(events))
""")
    name = next(name for name in started(master).workers() if name.startswith("event_return"))
    flood_until(master, lambda: master.metric(name, "dropped") >= 3)
    assert master.logged().count("events are dropped") == 1 and master.metric(name, "waiting") <= 3
    put(lab.root / "taken", ""), put(lab.root / "go", "")
    until(lambda: len((lab.root / "taken").read_text()) == master.metric(name, "taken"), "the queued events")


def test_a_stream_that_is_not_read_is_ended(lab):
    master = lab.master(external_auth=file_auth(lab.root, {"admin": EVERYTHING}), **SMALL)
    api = Api(lab, master)
    started(master)
    with api.start().open("GET", "/events", "admin"):
        flood_until(master, lambda: api.metric("http", "slow_streams_dropped"))
    assert api.logged().count("Ended the stream of events to 127.0.0.1") == 1


def test_a_command_that_the_gate_disconnects_still_gets_its_result(lab, join):
    master = started(lab.master(external_auth=file_auth(lab.root, {"admin": EVERYTHING}), **SMALL))
    peer = join(master)
    peer.subscribe()
    until(lambda: master.control("minions"), "the subscription")
    with subprocess.Popen(master.argv("", *login_flags("admin"), "-t", 600, peer.id, "test.echo"),
                          stdout=subprocess.PIPE, text=True) as command:
        jid = peer.next_job()["jid"]
        with suspended(psutil.Process(command.pid)):
            flood_until(master, lambda: master.metric("gate", "slow_followers_dropped"), f"salt/job/{jid}/prog/x/1")
            peer.send_return(jid, "the result")
        assert "the result" in command.communicate()[0]
    assert master.logged().count("Disconnected a command of admin") == 1
