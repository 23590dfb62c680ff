"""A master of masters."""

import json
import shutil

import psutil
import pytest
from lab import BRINE, AuxiliaryDaemon, Bus, put, until
from members import Cluster
from peer import Peer
from web import file_auth, login_flags


def join(lab, above, below, name, software=BRINE, masters="127.0.0.1"):
    """Starts a syndic beside `below`."""
    below.configure(syndic_master=masters, syndic_master_port=above.options["ret_port"])
    own = {key: below.options[key] for key in ("root_dir", "user", "cachedir", "sock_dir")}
    put(below.conf / "minion", json.dumps(own | {
        "id": name, "pki_dir": str(below.root / "syndic-pki"), "enable_fqdns_grains": False, "recon_default": 100,
        "recon_max": 500, "publish_port": above.options["publish_port"]}))
    with Bus(above) as bus:
        syndic = AuxiliaryDaemon(lab, below, "syndic", software).start()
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


def outcome(master, *args):
    done = master.run("", "--out=json", "--static", *args)
    return done.returncode, json.loads(done.stdout or "{}")


def orchestrate(master, **arguments):
    step = [{"name": "test.ping"}, *({key: value} for key, value in arguments.items())]
    put(master.root / "files/steps.sls", json.dumps({"ping": {"salt.function": step}}))
    [states] = master.runner("state.orchestrate", "steps")["data"].values()
    [result] = states.values()
    return result["result"], sorted(result["changes"].get("ret", {}))


def test_a_job_that_is_refused_below_fails(tree):
    top, middle, _ = tree
    status, results = outcome(top, *login_flags("southerner"), "far*", "test.ping")
    assert status == 1 and "southerner may not run test.ping" in results["syndic/relay"]
    middle.configure(publisher_acl_blacklist={"modules": ["test.echo"]}).control("reload")
    until(lambda: outcome(top, "*", "test.echo", "a")[0] == 1, "the blacklist to hold")
    assert outcome(top, "ne*", "test.echo", "a") == (0, {"near": "a"})


def test_a_target_that_means_no_minion_above_or_below_fails(tree):
    top, *_ = tree
    assert outcome(top, "nowhere", "test.ping") == (2, {})
    assert outcome(top, "-L", "near,far", "test.ping") == (0, {"near": True, "far": True})
    assert outcome(top, "-L", "near,far,nowhere", "test.ping") == (1, {
        "near": True, "far": True, "nowhere": "Minion did not return. [Not connected]"})


def test_a_syndic_that_is_down_fails_the_jobs_that_may_be_for_its_minions(tree):
    top, _, syndic = tree
    syndic.stop()
    top.configure(syndic_wait=0, timeout=1)
    for flags in [], ["-b", 1]:
        done = top.run("", *flags, "*", "test.ping")
        assert (done.returncode, "syndic/relay:" in done.stdout) == (1, True)
    assert orchestrate(top, tgt="*")[0] is False
    assert orchestrate(top, tgt="*", batch=1)[0] is False
    assert top.runner("manage.down", "removekeys=True") == ["syndic/relay"]
    assert top.keys("minions") == ["near", "relay"]
    for target in ["near"], ["-L", "near"]:
        assert outcome(top, *target, "test.ping") == (0, {"near": True})


def test_batches_and_lists_of_minions_count_those_below(lab, tree):
    top, *_ = tree
    assert orchestrate(top, tgt="*", batch=1) == (True, ["far", "farther", "near"])
    assert orchestrate(top, tgt="site:far*", tgt_type="grain", batch=1) == (True, ["far", "farther"])
    assert orchestrate(top, tgt="far", subset=1) == (True, ["far"])
    next(daemon for daemon in lab.daemons if daemon.root.name == "farther").stop()
    top.configure(timeout=2, gather_job_timeout=1)
    done = top.run("", "-b", 1, "*", "test.ping")
    assert (done.returncode, "farther:" in done.stdout) == (1, True)
    assert top.runner("manage.status") == {"up": ["far", "near"], "down": ["farther"]}
    assert top.run("cp", "*", put(lab.root / "source", "a"), lab.root / "copy").returncode == 1


def test_a_job_belongs_to_a_user_of_one_backend_below_too(lab):
    put(lab.root / "pam/fleet", "auth required pam_permit.so\naccount required pam_permit.so\n")
    users = file_auth(lab.root, {"nobody": [{"far": ["test.ping"]}]}) | {"pam": {"nobody": [{"other": [".*"]}]}}
    top = lab.master("top", order_masters=True, external_auth=users, pam_dir=str(lab.root / "pam"),
                     **{"auth.pam.service": "fleet"}).start()
    middle = lab.master("middle").start()
    middle.connect(lab.minion("far", middle))
    join(lab, top, middle, "relay")
    with Bus(top) as bus:
        ask = ["far", "saltutil.find_job", top.launch(*login_flags("nobody"), "far", "test.ping")]
        bus.wait("salt/job/*/ret/far")
    assert outcome(top, *login_flags("nobody"), *ask)[1].keys() == {"far"}
    assert outcome(top, "-a", "pam", *login_flags("nobody")[2:], *ask)[1].keys() == {"syndic/relay"}


def test_no_event_from_below_shows_the_credentials_of_a_url(tree):
    top, *_ = tree
    url = "http://ann:the-password@127.0.0.1/f"
    relay = Peer(top, "salts")
    relay.sign_in()
    with Bus(top) as bus:
        top.publish("far", "hashutil.digest", url)
        relay.request("_minion_event", pretag="syndic/salts",
                      events=[{"tag": "salt/job/1/new", "data": {"arg": [url]}}])
        for name in "relay", "salts":
            assert bus.wait(f"syndic/{name}/*/new")["arg"] == ["http://<redacted>@127.0.0.1/f"]
    relay.close()


@pytest.mark.parametrize("job_cache", [True, False])
def test_results_wait_for_the_master_above(lab, job_cache):
    top, middle = lab.master("top", order_masters=True).start(), lab.master("middle", job_cache=job_cache).start()
    middle.connect(lab.minion("far", middle))
    syndic = join(lab, top, middle, "relay")
    with Bus(middle) as bus:
        jid = top.launch("far", "cmd.run", f"until [ -e {lab.root}/go ]; do sleep 0.05; done; echo late")
        bus.wait(f"salt/job/{jid}/new")
        top.stop()
        put(lab.root / "go", "")
        bus.wait(f"salt/job/{jid}/ret/far")
    if not job_cache:
        until(lambda: syndic.metric("link", "spooled"), "the result to be spooled")
    syndic.stop()
    top.start()
    syndic.start()
    until(lambda: top.runner("jobs.lookup_jid", jid) == {"far": "late"}, "the result")


@pytest.mark.parametrize("trouble", ["relay", "link", "stopped", "killed"])
def test_a_syndic_catches_up_from_the_job_cache(lab, trouble):
    """The results are more than the bus keeps for a listener."""
    top = lab.master("top", order_masters=True).start()
    middle = lab.master("middle", syndic_mode="cluster", event_queue_bytes=100_000).start()
    peers = [Peer(middle, f"far{number}") for number in range(12)]
    assert all(peer.sign_in() is True for peer in peers)
    syndic = join(lab, top, middle, "relay")
    with Bus(middle) as bus:
        jid = top.launch("far*", "test.echo")
        bus.wait(f"salt/job/{jid}/new")
    peers[0].send_return(jid, "early")
    until(lambda: syndic.metric("relay", "returns"), "the first result")
    hung = trouble in ("relay", "link") and psutil.Process(syndic.workers()[trouble]["pid"])
    hung.suspend() if hung else syndic.stop() if trouble == "stopped" else syndic.kill()
    peers[0].send_return("local", "not from above")
    for peer in peers[1:]:
        peer.send_return(jid, peer.id * 200_000)
        peer.close()
    hung.resume() if hung else syndic.start()
    until(lambda: syndic.run("ctl", "--syndic", "health").returncode == 0, "the syndic")
    until(lambda: syndic.metric("relay", "returns") == 11 + bool(hung), "the rest, each once")
    assert top.runner("jobs.lookup_jid", jid) == {"far0": "early"} | {peer.id: peer.id * 200_000 for peer in peers[1:]}
    assert top.runner("jobs.lookup_jid", "local") == {}
    assert not list(lab.root.glob("middle/cache-syndic/spool/[0-9]*"))
    peers[0].close()


def test_a_master_above_that_is_down_holds_up_only_its_own_results(lab):
    first = lab.master("first", order_masters=True).start()
    ports = {name: first.options[name] for name in ("ret_port", "publish_port")}
    second = lab.master("second", order_masters=True, interface="127.0.0.2", makes_keys=True, **ports)
    shutil.copytree(first.root / "pki", second.root / "pki")
    middle = lab.master("middle").start()
    far = Peer(middle, "far")
    assert far.sign_in() is True
    with Bus(second.start()) as bus:
        join(lab, first, middle, "relay", masters=["127.0.0.1", "127.0.0.2"])
        bus.wait("salt/syndic/relay/start")
    with Bus(middle) as bus:
        jids = [top.launch("far", "test.ping") for top in (first, second)]
        bus.wait("salt/job/*/new", 2)
    first.stop()
    for jid in jids:
        far.send_return(jid, jid)
    until(lambda: second.runner("jobs.lookup_jid", jids[1]) == {"far": jids[1]}, "the second's result")
    first.start()
    until(lambda: first.runner("jobs.lookup_jid", jids[0]) == {"far": jids[0]}, "the first's result")
    assert first.runner("jobs.lookup_jid", jids[1]) == second.runner("jobs.lookup_jid", jids[0]) == {}
    far.close()


def test_three_levels(lab):
    top, middle, bottom = (lab.master(name, order_masters=name != "bottom", syndic_wait=2).start()
                           for name in ("top", "middle", "bottom"))
    bottom.connect(lab.minion("deep", bottom))
    lower = join(lab, middle, bottom, "lower")
    join(lab, top, middle, "upper")
    assert top.publish("-t", 0.1, "*", "test.sleep", 2.5) == {"deep": True}
    lower.stop()
    status, results = outcome(top, "*", "test.ping")
    assert (status, results.keys()) == (1, {"syndic/upper/syndic/lower"})


def test_every_member_of_a_cluster_knows_a_syndic(lab):
    cluster = Cluster(lab, (1, 2), order_masters=True, syndic_wait=2)
    cluster.start()
    middle = lab.master("middle").start()
    middle.connect(lab.minion("far", middle))
    with Bus(cluster[2]) as bus:
        syndic = join(lab, cluster[1], middle, "relay")
        bus.wait("salt/syndic/relay/start")
    assert outcome(cluster[2], "*", "test.ping") == (0, {"far": True})
    syndic.stop()
    assert outcome(cluster[2], "f*", "test.ping")[1].keys() == {"syndic/relay"}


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
    if above is BRINE:
        assert outcome(top, "-L", "far", "test.ping") == (0, {"far": True})
        assert outcome(top, "nowhere*", "test.ping") == (2, {})
