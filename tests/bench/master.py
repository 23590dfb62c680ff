"""What one piece of work costs a master, Brine's beside Salt's. usage: master.py SALT_BIN_DIR"""

import base64
import contextlib
import os
import time

import msgpack
from cryptography.hazmat.primitives import serialization
from lab import BRINE, Lab, put
from load import ping_all, relay_events
from measuring import LONG, SETTINGS, compare, median_of, processor_time, timed
from peer import OAEP, Peer, unpack, unseal
from swarm import Swarm

FLEET, KNOWN_MINIONS, EVENTS, PILLAR_FILES = 1000, 10_000, 50_000, 50
PILLAR = """team_NUMBER:
  home: /srv/{{ grains.site | lower }}/NUMBER
  quota: {files: {{ 1000 * (NUMBER + 1) }}, space: 10g}
  members:
{%- for seat in range(5) %}
    {{ grains.id }}-{{ seat }}: {uid: {{ 10 * NUMBER + seat }}, admin: {{ seat == 0 }}}
{%- endfor %}
"""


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


def for_a_swarm(software):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(software=software, **SETTINGS).start()
        yield "an event", "µs", 1e6 * processor_time(master, lambda: relay_events(master, EVENTS)) / EVENTS
        with Swarm(lab, master, FLEET).accept() as swarm:
            joining = processor_time(master, lambda: swarm.start().wait(timeout=LONG))
            yield "a sign-in by Brine's minion", "µs", 1e6 * joining / FLEET
            ping_all(master, swarm)
            yield "a return", "µs", 1e6 * processor_time(master, lambda: ping_all(master, swarm)) / FLEET
        yield f"a grain among {KNOWN_MINIONS:,} minions", "ms", 1000 * time_target(lab, master)


def sign_in_as_salt_does(master, ids):
    """With a token for the master to decrypt."""
    key = serialization.load_pem_public_key((master.root / "pki/master.pub").read_bytes())
    for minion_id in ids:
        with contextlib.closing(Peer(master, minion_id)) as peer:
            assert peer.sign_in(token=key.encrypt(base64.b64encode(os.urandom(56)), OAEP)) is True


def time_pillar(peer):
    began = time.perf_counter()
    peer.send_request("_pillar", grains={"id": peer.id, "site": "Oslo"}, saltenv=None, ver="2")
    reply = peer.requests.receive()["body"]
    took = time.perf_counter() - began
    pillar = unpack(unseal(peer.key.decrypt(reply["key"], OAEP), reply["pillar"])["data"])["pillar"]
    assert all(pillar[f"team_{n}"]["home"] == f"/srv/oslo/{n}" for n in range(PILLAR_FILES))
    return took


def for_single_requests(software):
    """Over tcp, the transport that Peer speaks."""
    with contextlib.closing(Lab()) as lab:
        master = lab.master(software=software, transport="tcp", **SETTINGS)
        put(master.root / "pillar/top.sls", f"base: {{'*': {[f'team{n}' for n in range(PILLAR_FILES)]}}}")
        for number in range(PILLAR_FILES):
            put(master.root / f"pillar/team{number}.sls", PILLAR.replace("NUMBER", str(number)))
        ids = Swarm(lab, master.start(), FLEET).accept().ids
        sign_in_as_salt_does(master, ids[:20])
        signing_in = processor_time(master, lambda: sign_in_as_salt_does(master, ids))
        yield "a sign-in by Salt's minion", "µs", 1e6 * signing_in / FLEET
        with contextlib.closing(Peer(master, ids[0])) as peer:
            assert peer.sign_in() is True
            yield f"a pillar of {PILLAR_FILES} files", "ms", 1000 * median_of(lambda: time_pillar(peer))


if __name__ == "__main__":
    compare(for_a_swarm, for_single_requests)
