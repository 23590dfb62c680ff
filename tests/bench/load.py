"""Work for a master, from simulated minions and operators. Each function checks what it gets back."""

import contextlib
import json
import time

from lab import Bus
from measuring import LONG
from peer import Peer


def ping_all(master, swarm):
    """Returns the command's seconds."""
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


def publish_many(master, count, at_once=50):
    job = {"cmd": "publish", "key": master.local_key(), "tgt": "sim-*", "fun": "test.ping"}
    with contextlib.closing(Peer(master, "operator")) as client, Bus(master) as bus:
        for _ in range(count // at_once):
            for number in range(at_once):
                client.send_clear(number, **job)
            assert all(client.requests.receive()["body"]["load"]["jid"] for _ in range(at_once))
            bus.wait("salt/job/*/ret/*", count=at_once)
            bus.events.clear()
