"""A member that is slow or stopped holds up no other for long, makes none grow, and ends with every result."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from busy import paused
from cluster_jobs import copies, send_return, shard, stored
from lab import MB, Bus, until
from members import Cluster, connected_peer, keys_of, sign_in

LARGE = "x" * 500_000


def send_large_returns(member, count, senders=8):
    """Returns the jobs' ids once each has a large result."""
    jids = [f"job{number}" for number in range(count)]
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(lambda n: send_return(member, jids[n::senders], f"web{n}", LARGE), range(senders)))
    return jids


@pytest.mark.parametrize("replicas", [3, 2])
def test_a_member_whose_store_is_stopped_is_passed_over_and_catches_up(lab, replicas):
    cluster = Cluster(lab, worker_hang_timeout=600).start()
    if replicas < 3:
        shard(cluster, replicas)
    with paused(cluster[3], "store"):
        jids = send_large_returns(cluster[1], 40)
        assert 0 < cluster[3].metric("cluster", "unstored_bytes") < 10 * MB
        assert cluster[1].metric("cluster", "copies_deferred") > 0
    until(lambda: copies(cluster, jids) == {replicas}, "every copy")
    assert cluster[1].logged().count("has stopped storing") == 1
    cluster.everywhere(lambda member: member.metric("cluster", "unstored_bytes") == 0, "nothing to wait")


def test_results_wait_for_a_member_to_take_their_events(lab, join):
    cluster = Cluster(lab, [1, 2], event_queue_bytes=3 * MB).start()
    peer, jids = join(cluster[1]), [f"job{number}" for number in range(5)]
    with Bus(cluster[2]) as bus, ThreadPoolExecutor() as pool:
        with paused(cluster[2], "cluster"):
            answers = pool.submit(lambda: [peer.send_return(jid, LARGE) for jid in jids])
            until(lambda: cluster[1].metric("cluster", "results_waited"), "results to wait")
        bus.wait("salt/job/job*/ret/*", len(jids))
    assert answers.result() == [None] * len(jids)
    until(lambda: copies(cluster, jids) == {2}, "every copy")


def test_a_result_is_not_acknowledged_while_its_own_member_s_store_is_stopped(lab):
    cluster = Cluster(lab, [1, 2]).start()
    with connected_peer(cluster[1], "web") as peer:
        peer.sign_in()
        with paused(cluster[1], "store"):
            peer.send_request("_return", **{"jid": "job1", "fun": "test.echo", "return": LARGE})
            until(lambda: cluster[1].metric("cluster", "unstored_bytes") > len(LARGE), "the result to wait")
            send_return(cluster[2], ["job2"], "other")
        peer.requests.receive()
    cluster.everywhere(lambda member: stored(member) == {"job1": 1, "job2": 1}, "both results")


def test_jobs_wait_for_a_publisher_that_is_far_behind(lab, join):
    cluster = Cluster(lab, [1, 2], job_cache=False).start()
    far = join(cluster[2], name="far")
    far.subscribe()
    until(lambda: cluster[2].metric("publisher", "subscribers"), "the subscription")

    def publish(size):
        with connected_peer(cluster[1], "") as client:
            return client.clear(cmd="publish", key=cluster[1].local_key(), user="root", tgt="far", fun="test.echo",
                                arg=["x" * size])["load"]["jid"]

    with ThreadPoolExecutor() as pool:
        with paused(cluster[2], "publisher"):
            first, second = publish(17 * MB), pool.submit(publish, 1)
            until(lambda: cluster[1].metric("cluster", "jobs_waited"), "the job to wait")
            assert not second.done()
        assert [far.next_job()["jid"] for _ in range(2)] == [first, second.result()]


def test_a_look_up_waits_for_another_member_in_a_child(lab, join):
    cluster = Cluster(lab, [1, 2], peer={".*": ["test.ping"]}).start()
    shard(cluster, replicas=1, numbers=[2])
    minion, asker = join(cluster[1], name="web"), cluster[1]

    def call(cmd, user, **fields):
        with connected_peer(asker, "") as client:
            return client.clear(cmd=cmd, key=asker.local_key(), user=user, kwargs={"auth_list": ["test.ping"]},
                                **fields)

    def publish(user, fun="test.ping", **fields):
        return call("publish", user, tgt="web", fun=fun, **fields)

    def looked_up(ask):
        with ThreadPoolExecutor() as pool:
            with paused(cluster[2], "cluster"):
                answer = pool.submit(ask)
                until(lambda: asker.metric("request-2", "slow_running"), "the look-up")
            return answer.result()

    assert publish("ann", jid="job1")["load"]["jid"] == "job1"
    peer_jid = minion.request("minion_pub", tgt="web", fun="test.ping")["jid"]
    for jid in "job1", peer_jid:
        minion.send_return(jid, "done")
    assert not stored(asker)
    assert "another user's" in looked_up(lambda: publish("bob", jid="job1"))["error"]["message"]
    assert looked_up(lambda: publish("ann", "saltutil.find_job", arg=["job1"]))["load"]["minions"] == ["web"]
    assert looked_up(lambda: call("stored_returns", "ann", jid="job1", minions=["web"]))["web"]["return"] == "done"
    assert looked_up(lambda: call("unfinished_job", "ann", jid="job1"))["minions"] == []
    assert "error" in looked_up(lambda: call("unfinished_job", "bob", jid="job1"))
    assert looked_up(lambda: minion.request("pub_ret", jid=peer_jid))["web"]["ret"] == "done"


def test_a_member_goes_on_with_its_old_journal_while_it_cannot_write_a_snapshot(lab):
    cluster = Cluster(lab, [1, 2], cluster_max_log_size=4).start()
    obstacle, names = cluster[1].root / "pki/raft/journal.new", (f"web{number}" for number in range(1000))

    def after_a_change(metric):
        assert sign_in(cluster[1], next(names))
        return cluster[1].metric("cluster", metric)

    def obstruct():
        with contextlib.suppress(FileExistsError):
            obstacle.mkdir()
        return obstacle.is_dir()

    until(obstruct, "the file's place to be taken")
    until(lambda: after_a_change("raft_snapshots_failed"), "a snapshot to fail")
    assert "Cannot store a snapshot" in cluster[1].logged()
    before = cluster[1].metric("cluster", "raft_snapshots")
    os.rmdir(obstacle)
    until(lambda: after_a_change("raft_snapshots") > before, "a snapshot")
    accepted = keys_of(cluster[1])
    cluster[1].kill()
    assert keys_of(cluster.start(1)[1]) == accepted
    assert "cannot be trusted" not in cluster[1].logged()
