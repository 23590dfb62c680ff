"""Founding a cluster, joining it and leaving it."""

import contextlib
import hashlib
import shutil
import socket

import pytest
from keys import private_key, private_pem, public_pem
from lab import TIMEOUT, put, until, unused_port
from members import (
    SECRET,
    Cluster,
    connected_peer,
    fails,
    is_ready,
    keys_of,
    name_of,
    shared_dir,
    sign_in,
    succeeds,
)


def peers_of(member):
    return [name.removesuffix(".pub") for name in keys_of(member, "peers")]


def test_a_majority_founds_and_the_roots_are_the_lowest_founder_s(lab):
    cluster = Cluster(lab)
    for number, member in cluster.members.items():
        put(member.root / "files/origin", str(number))
        put(shared_dir(member) / f"minions/from{number}", public_pem(private_key(0)))
    alone = cluster[3].start()
    assert sign_in(alone, "early") is None
    assert "no quorum" in fails(alone, "key", "-y", "-d", "from3")
    cluster.start(2).await_leader()
    cluster.start(1).await_leader()
    cluster.everywhere(lambda member: keys_of(member) == ["from1", "from2", "from3"], "each founder's keys")
    assert [(member.root / "files/origin").read_text() for member in cluster] == ["2"] * 3


def test_a_founder_that_comes_late_makes_up_a_majority(lab):
    cluster = Cluster(lab).start(1, 2)
    cluster[2].kill()
    cluster.start(3)
    assert sign_in(cluster[3], "web")


def test_a_founder_s_own_cluster_key_is_kept_under_its_passphrase(lab):
    cluster = Cluster(lab, [1, 2], cluster_key_pass="open sesame")
    put(shared_dir(cluster[2]) / "cluster.pem", private_pem(private_key("cluster")))
    cluster.start()
    assert (shared_dir(cluster[1]) / "cluster.pub").read_text() == public_pem(private_key("cluster"))
    assert "ENCRYPTED" in (shared_dir(cluster[1]) / "cluster.pem").read_text()
    assert sign_in(cluster[1], "web")
    cluster[1].kill().configure(cluster_key_pass="wrong").spawn()
    assert cluster[1].process.wait(TIMEOUT) == 1
    assert "cluster_key_pass" in cluster[1].logged()


def test_founders_with_different_cluster_keys_stop_and_name_each_other(lab):
    cluster = Cluster(lab, [1, 2])
    for number, member in cluster.members.items():
        put(shared_dir(member) / "cluster.pem", private_pem(private_key(number)))
    cluster.spawn()
    for number, member in cluster.members.items():
        assert member.process.wait(TIMEOUT) == 1
        assert f"and {name_of(cluster[3 - number])} have a cluster.pem each" in member.logged()


def test_a_joiner_needs_one_address_and_has_everything_when_it_is_ready(lab):
    cluster = Cluster(lab, [1, 2], cluster_max_log_size=3).start()
    granted = [sign_in(cluster[1], f"web{n}") for n in range(8)]
    put(cluster[1].root / "pillar/top.sls", "base: {}")
    fingerprint = hashlib.sha256((shared_dir(cluster[2]) / "cluster.pub").read_bytes()).hexdigest()
    joiner = cluster.add(3, [2], cluster_pub_fingerprint=fingerprint, cluster_pool_port=unused_port())
    joiner.configure(cluster_peers=[f"{name_of(cluster[2])}:{cluster[2].options['cluster_pool_port']}"])
    cluster.start(3)
    assert (len(keys_of(joiner)), (joiner.root / "pillar/top.sls").exists()) == (8, True)
    assert sign_in(joiner, "web0") == granted[0]
    cluster.await_leader()
    cluster.everywhere(lambda member: peers_of(member) == cluster.names(1, 2, 3), "all the members' keys")


def test_members_may_share_their_disk_and_go_by_host_names(lab):
    shared = {"root_dir": str(lab.root), "cluster_pki_dir": str(lab.root / "pki"), "cachedir": str(lab.root / "cache")}
    cluster = Cluster(lab, [1, 2], cluster_isolated_filesystem=False, cluster_secret=None, **shared)
    cluster[1].configure(id="localhost_master", ipv6=False)
    cluster[2].configure(cluster_peers=["localhost"], ipv6=False)
    cluster.start()
    cluster.everywhere(lambda member: sign_in(member, "web"), "a sign-in")
    assert cluster[2].runner("cluster.members")["voters"] == ["127.0.0.2", "localhost"]
    assert sorted(path.name for path in lab.root.glob("cache/*.sqlite")) == [
        "brine-127.0.0.2.sqlite", "brine-localhost.sqlite"]


@pytest.mark.parametrize(("of_member", "of_stranger", "logged"), [
    ({}, {"cluster_secret": SECRET + "!"}, "cluster_secret differs"),
    ({"cluster_secret": ""}, {"cluster_secret": ""}, "empty cluster_secret"),
    ({}, {"cluster_id": "another"}, "cluster_id another"),
    ({}, {"cluster_pub_fingerprint": "ab" * 32}, "fingerprint"),
    ({}, {"id": "127.0.0.1"}, "two masters are named"),
])
def test_a_stranger_gets_nothing(lab, of_member, of_stranger, logged):
    cluster = Cluster(lab, [1], **of_member).start()
    stranger = cluster.add(2, [], cluster_peers=["localhost:" + str(cluster.options["cluster_pool_port"])],
                           ipv6=False, **of_stranger).start()
    until(lambda: logged in stranger.logged(), "the reason")
    assert not is_ready(stranger)
    assert not (shared_dir(stranger) / "cluster.pem").exists()
    assert peers_of(cluster[1]) == cluster[1].runner("cluster.members")["voters"] == cluster.names(1)


def test_a_key_in_peers_is_never_replaced(lab):
    cluster = Cluster(lab, [1]).start()
    known = put(shared_dir(cluster[1]) / "peers/127.0.0.2.pub", public_pem(private_key(0)))
    cluster.add(2, [1]).spawn()
    until(lambda: "127.0.0.2 does not match" in cluster[1].logged(), "the warning")
    assert known.read_text() == public_pem(private_key(0))
    assert not is_ready(cluster[2])


def test_a_replayed_introduction_is_logged_and_rubbish_harms_nothing(lab):
    cluster = Cluster(lab, [1]).start()
    with socket.create_server(("127.0.0.1", 0)) as recorder:
        cluster.add(2, [], cluster_peers=[f"127.0.0.1:{recorder.getsockname()[1]}"]).spawn()
        with recorder.accept()[0] as connection:
            length = connection.recv(4, socket.MSG_WAITALL)
            hello = length + connection.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL)
        cluster[2].kill()
    assert SECRET.encode() not in hello
    for sent in (hello + b"\0\0\0\x20" + bytes(32), hello, hello[:-40] + bytes(40), b"\xff" * 64, b"\0\0\0\1\xc0"):
        with socket.create_connection(("127.0.0.1", cluster.options["cluster_pool_port"]), TIMEOUT) as sock:
            sock.sendall(sent)
            with contextlib.suppress(ConnectionResetError):
                while sock.recv(1 << 16):
                    pass
    assert "Refused the master 127.0.0.2 at 127.0.0.1: its token has been used" in cluster[1].logged()
    assert peers_of(cluster[1]) == cluster.names(1)
    assert cluster[1].workers()["cluster"]["restarts"] == 0


def test_the_leader_can_be_removed_and_rejoins_only_without_its_state(lab):
    cluster = Cluster(lab).start()
    leader = cluster.await_leader()
    number = cluster.number_of(leader)
    others = [n for n in cluster.members if n != number]
    before = sign_in(leader, "web")
    with connected_peer(leader, "web") as peer:
        peer.sign_in()
        peer.subscribe()
        assert cluster[others[0]].runner("cluster.remove_peer", name_of(leader)) == {"status": "ok"}
        with pytest.raises(ConnectionResetError):
            peer.next_job()
    after = sign_in(cluster[others[0]], "web")
    assert not set(before) & set(after)
    until(lambda: not is_ready(leader), "it to stop serving")
    assert sign_in(leader, "web") is None
    assert after[0] not in (leader.root / "pki/raft/journal").read_bytes()
    until((leader.root / "pki/raft/removed").exists, "it to hear of its removal")
    leader.kill()
    cluster.await_leader(others)
    cluster.everywhere(lambda member: peers_of(member) == cluster.names(*others), "its key to go")
    shutil.rmtree(leader.root / "pki/raft")
    cluster.start(number).await_leader()


def test_a_member_that_was_removed_while_down_learns_of_it(lab):
    cluster = Cluster(lab).start()
    cluster[3].kill()
    until(lambda: cluster[1].run("run", "cluster.remove_peer", name_of(cluster[3])).returncode == 0, "the removal")
    cluster.spawn(3)
    until(lambda: "has been removed" in cluster[3].logged(), "it to hear")
    assert not is_ready(cluster[3])
    cluster[3].kill()
    succeeds(cluster[2], "run", "cluster.remove_peer", name_of(cluster[2]))
    until(lambda: cluster[1].runner("cluster.members")["voters"] == cluster.names(1), "one member to be left")
    assert "last member" in fails(cluster[1], "run", "cluster.remove_peer", name_of(cluster[1]))


def test_a_learner_takes_a_silent_voter_s_place_even_at_the_floor(lab):
    cluster = Cluster(lab, cluster_max_voters=3, cluster_auto_replace_voters=True, cluster_voter_timeout=3,
                      cluster_voter_health_check_interval=0.1).start()
    cluster.add(4, [1])
    leader = cluster.start(4).await_leader([1, 2, 3], learners=[4])
    assert sign_in(cluster[4], "web")
    dead = next(number for number in (1, 2, 3) if cluster[number] is not leader)
    cluster[dead].kill()
    cluster.await_leader({1, 2, 3, 4} - {dead}, learners=[dead])
    cluster.everywhere(lambda member: member.runner("cluster.members")["recently_demoted"] == cluster.names(dead),
                       "the demotion")


def test_publish_session_changes_both_keys_on_all(lab):
    cluster = Cluster(lab, [1, 2], publish_session=2).start()
    before = sign_in(cluster[1], "web")
    until(lambda: not set(before) & set(sign_in(cluster[2], "web")), "new keys")
    until(lambda: sign_in(cluster[1], "web") == sign_in(cluster[2], "web"), "the same on both")


def test_under_open_mode_a_new_key_replaces_the_old_on_every_member(lab):
    cluster = Cluster(lab, auto_accept=False, open_mode=True)
    cluster.start().await_leader()
    for key, member in enumerate(cluster):
        until(lambda key=key, member=member: isinstance(sign_in(member, "web", key), tuple), "the sign-in")
    last = public_pem(private_key(key)).strip()
    cluster.everywhere(lambda member: (shared_dir(member) / "minions/web").read_text().strip() == last, "the last key")
    assert not any(keys_of(member, "minions_denied") for member in cluster)
