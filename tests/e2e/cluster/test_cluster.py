"""A healthy cluster, as minions and an operator see it."""

import collections
import json
import os

import pytest
from keys import private_key, public_pem
from lab import Bus, put, until
from members import Cluster, connected_peer, fails, keys_of, name_of, shared_dir, sign_in, succeeds

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(module_lab):
    made = Cluster(module_lab, auto_accept=False)
    for member in made.members.values():
        member.configure(autosign_file=str(put(member.root / "autosign", "web*\n")), event_return="rawfile_json",
                         event_return_whitelist=["returned/*"], **{"rawfile_json.filename": str(member.root / "out")})
    made.start().await_leader()
    made.minions = [made[n].connect(module_lab.minion(f"web{n}", made[n], grains={"room": n})) for n in (1, 3)]
    return made


def test_a_job_from_any_member_runs_once_on_every_minion_and_is_stored_by_all(cluster):
    tally = cluster.lab.root / "tally"
    for member in cluster:
        assert member.publish("web[13]", "cmd.run", f"echo {name_of(member)} >> {tally}") == {"web1": "", "web3": ""}
    assert collections.Counter(tally.read_text().split()) == dict.fromkeys(cluster.names(1, 2, 3), 2)
    jid = cluster[2].launch("web3", "test.echo", "kept")
    cluster.everywhere(lambda member: member.runner("jobs.lookup_jid", jid) == {"web3": "kept"}, "the result")


def test_a_salt_minion_is_served_and_pins_the_cluster_s_key(cluster, salt_release):
    minion = cluster[2].connect(cluster.lab.minion("websalt", cluster[2], salt_release()))
    try:
        assert [member.ask(minion, "test.ping") for member in cluster] == [True] * 3
        pinned = (minion.root / "pki/minion_master.pub").read_text().strip()
        assert {(shared_dir(member) / "cluster.pub").read_text().strip() for member in cluster} == {pinned}
    finally:
        minion.kill()
        succeeds(cluster[1], "key", "-y", "-d", minion.id)


def test_a_minion_that_no_member_has_is_not_waited_for_until_the_time_out(cluster):
    with connected_peer(cluster[1], "webaway") as peer:
        assert peer.sign_in(brine=True) is True
    assert "Not connected" in cluster[2].run("", "-t", 600, "webaway", "test.ping").stdout


def test_a_job_is_kept_for_a_minion_that_signs_in_at_one_member_and_subscribes_at_another(cluster):
    with connected_peer(cluster[1], "webslow") as peer:
        assert peer.sign_in(brine=True) is True
        jid = cluster[1].launch("webslow", "test.ping")
        peer.master = cluster[2]
        peer.subscribe()
        assert peer.next_job()["jid"] == jid


def test_presence_grains_and_mine_are_the_cluster_s(cluster):
    assert {"web1", "web3"} <= set(cluster[2].runner("manage.present"))
    assert cluster[2].publish("-G", "room:3", "test.ping", "--hide-timeout")["web3"] is True
    cluster[1].ask(cluster.minions[0], "mine.send", "greeting", "mine_function=test.echo", "text=hello")
    cluster.everywhere(lambda member: member.runner("mine.get", "web1", "greeting") == {"web1": "hello"}, "the mine")
    cluster.everywhere(lambda member: member.runner("cache.grains", "web3")["web3"]["room"] == 3, "the grains")


def test_events_reach_every_bus_once_in_order_and_are_returned_once(cluster):
    with Bus(cluster[1]) as own, Bus(cluster[2]) as other:
        own.fire(*[("burst", {"n": n}) for n in range(3000)], ("returned/one", {"_stamp": "then"}))
        assert other.wait("returned/one") == {"_stamp": "then", "__peer_id": name_of(cluster[1])}
        assert [event["n"] for event in other.so_far("burst")] == list(range(3000))
        assert own.so_far("returned/one") == [{"_stamp": "then"}]
        other.fire(("returned/two", {}))
    for number, tag in ((1, "returned/one"), (2, "returned/two")):
        out = cluster[number].root / "out"
        until(lambda out=out: out.exists() and out.read_text().endswith("\n"), "the returner")
        assert [json.loads(line)["tag"] for line in out.read_text().splitlines()] == [tag]


def test_a_minion_cannot_give_its_event_another_origin(cluster):
    with Bus(cluster[2]) as bus, connected_peer(cluster[1], "webforger") as peer:
        peer.sign_in()
        peer.request("_minion_event", events=[{"tag": "forged", "data": {"__peer_id": "elsewhere"}}])
        assert bus.wait("forged")["__peer_id"] == name_of(cluster[1])


def test_a_session_from_one_member_holds_on_another(cluster):
    with connected_peer(cluster[1], "webspread") as first, connected_peer(cluster[2], "webspread") as second:
        first.sign_in()
        until(lambda: "webspread" in keys_of(cluster[2]), "the key")
        second.session = first.session
        assert second.send_return("20260101000000000000", "from elsewhere") is None


@pytest.mark.parametrize("flag, directory, decision", [("-a", "minions", True), ("-r", "minions_rejected", False)])
def test_a_key_waits_everywhere_and_is_decided_anywhere(cluster, flag, directory, decision):
    assert sign_in(cluster[1], directory) == "pending"
    cluster.everywhere(lambda member: directory in keys_of(member, "minions_pre"), "the pending key")
    succeeds(cluster[3], "key", "-y", flag, directory)
    assert directory in keys_of(cluster[3], directory)
    cluster.everywhere(lambda member: directory not in keys_of(member, "minions_pre"), "the decision")
    assert [bool(sign_in(member, directory)) for member in cluster] == [decision] * 3


def test_of_two_keys_for_one_id_the_first_wins(cluster):
    assert sign_in(cluster[1], "webtwin", key=0)
    assert sign_in(cluster[2], "webtwin", key=1) is False
    cluster.everywhere(lambda member: "webtwin" in keys_of(member, "minions_denied"), "the denied key")


def test_deleting_a_key_changes_the_aes_key_everywhere_and_no_session(cluster):
    aes, session = sign_in(cluster[1], "webstays")
    assert sign_in(cluster[2], "webgoes")
    succeeds(cluster[2], "key", "-y", "-d", "webgoes")
    after = sign_in(cluster[2], "webstays")
    assert after[0] != aes
    assert after[1] == session
    cluster.everywhere(lambda member: sign_in(member, "webstays") == after, "the new key")
    assert cluster[2].publish("web[13]", "test.ping") == {"web1": True, "web3": True}


def test_a_key_copied_in_by_hand_spreads_and_one_removed_by_hand_comes_back(cluster):
    path = put(shared_dir(cluster[2]) / "minions/seeded", public_pem(private_key(0)).replace("\n", "\r\n"))
    assert sign_in(cluster[2], "seeded")
    cluster.everywhere(lambda member: "seeded" in keys_of(member), "the key")
    path.unlink()
    assert sign_in(cluster[2], "seeded", key=1) is False
    assert path.exists()
    assert "Put back minions/seeded" in cluster[2].logged()


def test_the_fingerprint_for_master_finger_is_shown(cluster):
    assert len({member.json("key", "-F")["local"]["cluster.pub"] for member in cluster}) == 1


def sync(member, *args):
    peers = member.runner("cluster.sync_roots", *args)["peers"]
    return [(peer["ok"], peer["files"], peer["bytes"]) for peer in peers.values()]


def test_sync_sends_what_differs_with_its_mode(cluster):
    sync(cluster[1])
    files = {"files/large": (os.urandom(2 << 20), 0o644), "files/a/b/café": (b"", 0o755), "pillar/p": (b"pw", 0o600)}
    for name, (content, mode) in files.items():
        put(cluster[1].root / name, content).chmod(mode)
    put(cluster[1].root / "files/a/.git/config", "private")
    (cluster[1].root / "files/link").symlink_to("large")
    assert sync(cluster[1], "roots=file") == [(True, 2, 2 << 20)] * 2
    assert sync(cluster[1]) == [(True, 1, 2)] * 2
    for name, (content, mode) in files.items():
        path = cluster[3].root / name
        assert (path.read_bytes(), path.stat().st_mode & 0o777) == (content, mode)
    assert sorted(os.listdir(cluster[3].root / "files")) == ["a", "large"]
    assert os.listdir(cluster[3].root / "files/a") == ["b"]
    (cluster[1].root / "pillar/p").chmod(0o640)
    assert sync(cluster[1]) == [(True, 1, 2)] * 2
    assert sync(cluster[1]) == [(True, 0, 0)] * 2


def test_sync_replaces_links_and_follows_none(cluster):
    outside = put(cluster.lab.root / "outside/file", "untouched")
    for name in ("linked", "through/file"):
        put(cluster[1].root / "files" / name, "new")
    (cluster[2].root / "files").mkdir(exist_ok=True)
    (cluster[2].root / "files/linked").symlink_to(outside)
    (cluster[2].root / "files/through").symlink_to(outside.parent)
    succeeds(cluster[1], "run", "cluster.sync_roots")
    assert outside.read_text() == "untouched"
    assert [(cluster[2].root / "files" / name).read_text() for name in ("linked", "through/file")] == ["new"] * 2


def test_prune_spares_what_the_sender_has_behind_a_link(cluster):
    outside = put(cluster.lab.root / "elsewhere/deep/init.sls", "served")
    put(cluster[1].root / "files/top.sls", "")
    (cluster[1].root / "files/formula").symlink_to(outside.parent.parent)
    (cluster[1].root / "files/one.sls").symlink_to(outside)
    names = ("formula/deep/init.sls", "one.sls", "formula2/a")
    held = [put(cluster[2].root / "files" / name, "served") for name in names]
    sync(cluster[1], "prune=True")
    assert [path.exists() for path in held] == [True, True, False]


def test_a_file_and_a_directory_change_places_only_with_prune(cluster):
    for name in ("now_file", "now_dir/inner"):
        put(cluster[1].root / "files" / name, "new")
    stale = [put(cluster[2].root / "files" / name, "old") for name in ("now_file/inner", "now_dir", "gone/too")]
    kept = put(cluster[2].root / "files/.git/HEAD", "own")
    peers = json.loads(fails(cluster[1], "run", "--out=json", "cluster.sync_roots"))["peers"]
    assert [peer["ok"] for peer in peers.values()] == [False, True]
    assert "files/now_" in peers[name_of(cluster[2])]["error"]
    assert all(path.read_text() == "old" for path in stale)
    succeeds(cluster[1], "run", "cluster.sync_roots", "roots=file", "prune=True")
    assert [(cluster[2].root / "files" / name).read_text() for name in ("now_file", "now_dir/inner")] == ["new"] * 2
    assert kept.exists()
    assert not (cluster[2].root / "files/gone").exists()


def test_sync_takes_the_first_root_that_has_a_path_in_every_environment(lab):
    cluster = Cluster(lab, [1, 2])
    for member in cluster.members.values():
        member.configure(file_roots={"base": [str(member.root / name) for name in ("top", "under")],
                                     "__env__": [str(member.root / "envs/__env__")]})
    cluster.start()
    for name in ("top/both", "under/both", "under/only", "envs/dev/file"):
        put(cluster[1].root / name, name)
    assert [done[:2] for done in sync(cluster[1])] == [(True, 3)]
    assert [(cluster[2].root / name).read_text() for name in ("top/both", "top/only", "envs/dev/file")] == [
        "top/both", "under/only", "envs/dev/file"]
    cluster[1].configure(pillar_roots={"extra": [str(put(cluster[1].root / "extra/file", "x").parent)]})
    assert "environment extra" in fails(cluster[1], "run", "cluster.sync_roots")


def test_the_watcher_sends_changes_and_does_not_echo_what_it_was_sent(lab):
    cluster = Cluster(lab, [1, 2], cluster_sync_watch=True).start()

    def arrives(source, name, text):
        put(cluster[source].root / name, text)
        copy = cluster[3 - source].root / name
        until(lambda: copy.exists() and copy.read_text() == text, f"{name} to arrive")
    for turn in range(4):
        arrives(1, "files/deep/er/init.sls", f"version {turn}")
    arrives(2, "files/deep/er/init.sls", "from the other side")
    cluster[2].stop()
    put(cluster[1].root / "pillar/missed.sls", "x")
    until(lambda: "cannot send the roots to" in cluster[1].logged(), "the failure")
    cluster.start(2)
    until((cluster[2].root / "pillar/missed.sls").exists, "the change that it missed")


@pytest.mark.parametrize(("args", "named"), [
    (["ring_create", "odd", "[stranger]"], "stranger is not a member"),
    (["ring_create", "odd", "[]"], "voters"),
    (["ring_set", "nowhere", "replicas=1"], "nowhere"),
    (["ring_set", "odd", "members=all"], "not all"),
    (["ring_destroy", "nowhere"], "nowhere"),
    (["ring_info", "name=nowhere"], "nowhere"),
    (["route_set", "jobs", "nowhere"], "nowhere"),
    (["remove_peer", "stranger"], "stranger"),
    (["sync_roots", "roots=all"], "not all"),
    (["shed_unowned", "odd", "banks=[grains]"], "grains"),
    (["shed_unowned", "odd", "driver=redis"], "driver"),
    (["collect_from_peers", "channels=[mine]"], "mine"),
])
def test_a_mistake_is_named(cluster, args, named):
    assert named in fails(cluster[2], "run", f"cluster.{args[0]}", *args[1:])


def test_a_ring_s_life_seen_from_one_member_after_another(cluster):
    voters = cluster.names(1, 2)
    for _ in range(2):
        assert cluster[1].runner("cluster.ring_create", "east", str(voters[::-1])) == {
            "status": "ok", "tag": "cluster/runner/ring_create", "data": {"ring_id": "east", "founding_voters": voters}}
    assert "exists" in fails(cluster[2], "run", "cluster.ring_create", "east", voters[0])
    assert "from 1 to 2" in fails(cluster[3], "run", "cluster.ring_set", "east", "replicas=3")
    succeeds(cluster[2], "run", "cluster.ring_set", "east", "replicas=2")
    succeeds(cluster[3], "run", "cluster.ring_set", "east", "members=voters")
    assert cluster[3].runner("cluster.ring_info", "east") == {
        "is_clustered": True, "node_count": 2, "nodes": voters, "vnodes": 150, "members": "voters", "replicas": 2}
    succeeds(cluster[1], "run", "cluster.route_set", "other", "east")
    assert "clear that route" in fails(cluster[2], "run", "cluster.ring_destroy", "east")
    succeeds(cluster[3], "run", "cluster.route_clear", "other")
    succeeds(cluster[1], "run", "cluster.ring_destroy", "east")
    assert cluster[1].runner("cluster.routes")["routes"] == {"other": None}
    assert cluster[1].runner("cluster.rings")["rings"] == {"east": {"founding_voters": voters, "status": "destroyed"}}


def test_without_cluster_id_there_is_no_cluster(lab):
    master = lab.master(cluster_secret="unused", cluster_pki_dir=str(lab.root / "master/elsewhere")).start()
    assert "cluster" not in master.workers()
    assert "cluster_secret is ignored without cluster_id" in master.logged()
    assert not (master.root / "elsewhere").exists()
    assert master.runner("cluster.sync_roots")["status"] == "skipped"
    assert master.runner("cluster.members")["voters"] == []
