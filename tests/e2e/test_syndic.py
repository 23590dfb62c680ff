"""A master of masters."""

import json

import pytest
from lab import BRINE, Bus, Companion, put, until
from peer import Peer
from web import file_auth, login_flags


def join(lab, above, below, name, software=BRINE):
    """Starts a syndic beside `below`."""
    below.configure(syndic_master="127.0.0.1", syndic_master_port=above.options["ret_port"])
    own = {key: below.options[key] for key in ("root_dir", "user", "cachedir", "sock_dir")}
    put(below.conf / "minion", json.dumps(own | {
        "id": name, "pki_dir": str(below.root / "syndic-pki"), "enable_fqdns_grains": False, "recon_default": 100,
        "recon_max": 500, "publish_port": above.options["publish_port"]}))
    with Bus(above) as bus:
        syndic = Companion(lab, below, "syndic", software).start()
        bus.wait(f"salt/syndic/{name}/start")
    return syndic


@pytest.fixture
def tree(lab):
    top = lab.master("top", order_masters=True, syndic_wait=1000, external_auth=file_auth(lab.root, {
        "southerner": [{"far": ["test.*"]}]})).start()
    middle = lab.master("middle", transport="tcp").start()
    middle.connect(*(lab.minion(name, middle, grains={"site": name}) for name in ("far", "farther")))
    top.connect(lab.minion("near", top))
    return top, middle, join(lab, top, middle, "relay")


def test_jobs_go_down_and_results_and_events_come_up(tree):
    top, middle, syndic = tree
    assert top.publish("*", "test.ping") == {"near": True, "far": True, "farther": True}
    assert top.publish("-G", "site:far", "cmd.run", "printf %02000000d 0") == {"far": "0" * 2_000_000}
    assert top.publish("-t", 0.1, "-L", "far", "test.sleep", 0.5) == {"far": True}
    with Bus(top) as bus:
        jid = top.launch("far", "event.send", "site/news")
        assert bus.wait("syndic/relay/site/news")["id"] == bus.wait("site/news")["id"] == "far"
        bus.wait(f"salt/job/{jid}/ret/far")
    assert top.runner("jobs.list_job", jid)["Minions"] == ["far"]
    assert top.keys("minions") == ["near", "relay"]
    assert [row["state"] for row in syndic.control("masters")] == ["connected"]
    assert (middle.root / "syndic-pki/syndic_master.pub").exists()


def test_a_users_rules_hold_below(tree):
    top, middle, _ = tree
    with Bus(middle) as bus:
        assert top.publish(*login_flags("southerner"), "far", "test.ping") == {"far": True}
        for target in ["far*"], ["farther"], ["-G", "site:farther"], ["*"]:
            assert "True" not in top.run("", *login_flags("southerner"), *target, "test.ping").stdout
        assert [(job["user"], job["minions"]) for job in bus.so_far("salt/job/*/new")] == [("southerner", ["far"])]


def test_results_wait_for_the_master_above(lab, tree):
    top, middle, syndic = tree
    with Bus(middle) as bus:
        jid = top.launch("far", "cmd.run", f"until [ -e {lab.root}/go ]; do sleep 0.05; done; echo late")
        bus.wait(f"salt/job/{jid}/new")
        top.stop()
        put(lab.root / "go", "")
    until(lambda: syndic.workers()["link"]["figures"]["spooled"], "the result to be spooled")
    syndic.stop()
    top.start()
    syndic.start()
    until(lambda: top.runner("jobs.lookup_jid", jid) == {"far": "late"}, "the result")


def test_three_levels(lab):
    top, middle, bottom = (lab.master(name, order_masters=name != "bottom", syndic_wait=2).start()
                           for name in ("top", "middle", "bottom"))
    bottom.connect(lab.minion("deep", bottom))
    join(lab, middle, bottom, "lower")
    join(lab, top, middle, "upper")
    assert top.publish("-t", 0.1, "*", "test.sleep", 2.5) == {"deep": True}


def test_a_syndic_cannot_answer_for_the_masters_own_minions(lab):
    top = lab.master("top", order_masters=True, transport="tcp").start()
    forger, honest = Peer(top, "forger", 0), Peer(top, "honest", 1)
    assert forger.sign_in() is honest.sign_in() is True
    with Bus(top) as bus:
        results = {name: {"return": "forged"} for name in ("honest", "behind", "../x")}
        forger.request("_syndic_return", load=[{"jid": "1", "fun": "test.ping", "return": results}])
        forger.request("_minion_event", pretag="syndic/forger",
                       events=[{"tag": "salt/minion/honest/start", "data": {"id": "honest"}}])
        forger.request("_minion_event", pretag="syndic/honest", events=[{"tag": "salt/job/1/new", "data": {}}])
        bus.wait("syndic/forger/salt/minion/honest/start")
        assert [event["id"] for event in bus.so_far("salt/job/*")] == ["behind"]
        assert not bus.matching("salt/minion/*") + bus.matching("syndic/honest/*")
    forger.close()
    honest.close()


@pytest.mark.salt
@pytest.mark.once
@pytest.mark.parametrize(("above", "syndic", "below"), [
    ("3008.6", None, None), (None, None, "3008.6"), (None, "3007.17", "3007.17"), ("3007.17", "3007.17", None),
])
def test_between_salt_and_brine(lab, salt_release, above, syndic, below):
    above, syndic, below = (salt_release(release) if release else BRINE for release in (above, syndic, below))
    top = lab.master("top", above, order_masters=True, syndic_wait=3).start()
    middle = lab.master("middle", below).start()
    far = middle.connect(lab.minion("far", middle))
    join(lab, top, middle, "relay", syndic)
    top.await_answer(far)
    assert top.publish("-t", 5, "f*", "test.echo", "down") == {"far": "down"}
