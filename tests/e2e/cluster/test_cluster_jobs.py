"""Where a cluster keeps jobs and minions' data."""

import hashlib

import msgpack
import pytest
from cluster_jobs import copies, send_return, shard, stored
from lab import put, until
from members import Cluster, connected_peer, succeeds


@pytest.fixture
def cluster(lab):
    return Cluster(lab).start()


def test_a_member_that_was_away_fetches_the_jobs_grains_and_mine_that_it_missed(cluster):
    send_return(cluster[1], ["jobshared"], "first")
    until(lambda: stored(cluster[3]), "the first return")
    cluster[3].kill()
    send_return(cluster[1], ["jobshared", "jobmissed"], "second")
    for number in range(3):
        send_return(cluster[2], ["joblarge"], f"large{number}", "x" * (3 << 20))
    with connected_peer(cluster[2], "second") as peer:
        peer.sign_in()
        peer.request("_mine", data={"greeting": "hello"})
    minion = cluster[1].connect(cluster.lab.minion("web", cluster[1], grains={"room": 7}))
    minion.kill()
    cluster.start(3)
    until(lambda: stored(cluster[3]) == {"jobshared": 2, "jobmissed": 1, "joblarge": 3}, "the jobs")
    assert cluster[3].runner("mine.get", "second", "greeting") == {"second": "hello"}
    assert cluster[3].runner("cache.grains", "web")["web"]["room"] == 7


def test_a_route_keeps_that_many_copies_and_any_member_finds_them(cluster):
    old = send_return(cluster[1], [f"jobold{n}" for n in range(20)])
    until(lambda: copies(cluster, old) == {3}, "three copies")
    shard(cluster, replicas=2)
    new = send_return(cluster[2], [f"jobnew{n}" for n in range(20)])
    assert copies(cluster, new) == {2}
    preview = cluster[1].runner("cluster.shed_unowned", "ring", "dry_run=True")
    assert copies(cluster, old) == {3}
    shed = cluster[1].runner("cluster.shed_unowned_all", "ring")
    assert 0 < preview["dropped"] <= shed["local"]["dropped"]
    assert copies(cluster, old) == {2}
    assert cluster[2].runner("cluster.shed_status")["source"] == "peer_request"
    cluster[1].kill()
    assert set(old + new) <= set(cluster[2].runner("jobs.list_jobs"))
    assert all(cluster[3].runner("jobs.lookup_jid", jid) == {"web": "done"} for jid in old[:5] + new[:5])


def test_a_job_whose_owner_is_down_is_kept_until_the_owner_has_it(cluster):
    shard(cluster, replicas=1)
    cluster[3].kill()
    jids = send_return(cluster[1], [f"job{n}" for n in range(20)])
    before = stored(cluster[1])
    assert list(cluster[1].runner("cluster.shed_unowned", "ring")["unconfirmed"]) == cluster.names(3)
    assert stored(cluster[1]) == before
    cluster.start(3)
    succeeds(cluster[1], "run", "cluster.shed_unowned", "ring")
    assert stored(cluster[3])
    assert copies(cluster, jids) == {1}
    peers = cluster[2].runner("cluster.collect_from_peers")["peers"]
    assert all(peer["ok"] and peer["jobs"] for peer in peers.values())
    assert sorted(stored(cluster[2])) == sorted(jids)


def test_a_master_that_becomes_a_member_keeps_its_jobs_and_keys(lab):
    cluster = Cluster(lab, [1], cluster_pki_dir=str(lab.root / "member1/pki"))
    cluster[1].configure(cluster_id=None).start()
    send_return(cluster[1], ["jobearlier"])
    cluster[1].kill().configure(cluster_id="fleet", auto_accept=False)
    cluster.add(2, [1], cluster_pki_dir=str(lab.root / "member2/pki"), auto_accept=False)
    cluster.start()
    until(lambda: stored(cluster[2]) == {"jobearlier": 1}, "the job")
    assert cluster[2].keys("minions") == ["web"]


def test_salt_s_job_cache_is_imported_and_left_alone(lab):
    master = lab.master(master_job_cache="salt_cache").start()

    def dir_of(jid):
        digest = hashlib.sha256(jid.encode()).hexdigest()
        return master.root / "cache/jobs" / digest[:2] / digest[2:]
    jid = "20260101000000000001"
    put(dir_of(jid) / ".load.p", msgpack.packb({"jid": jid, "fun": "test.echo", "arg": ["old"], "tgt": "*"}))
    put(dir_of(jid) / ".minions.p", msgpack.packb(["one", "two"]))
    kept = put(dir_of(jid) / "one/return.p", msgpack.packb({"return": "old", "retcode": 0, "success": True}))
    put(dir_of("torn") / ".load.p", b"\x85")
    counts = {"scanned": 2, "migrated": 1, "skipped": 1, "returns_migrated": 1}
    assert master.runner("cluster.migrate_jobs_to_cache", "dry_run=True").items() >= counts.items()
    assert master.runner("jobs.lookup_jid", jid) == {}
    for _ in range(2):
        assert master.runner("cluster.migrate_jobs_to_cache").items() >= counts.items()
    assert master.runner("jobs.lookup_jid", jid, "missing=True") == {"one": "old", "two": "Minion did not return"}
    assert kept.exists()
    assert "master_job_cache" not in master.logged()
