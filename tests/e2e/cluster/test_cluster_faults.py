"""A cluster loses nothing that it has acknowledged, whatever happens to its members."""

import itertools
import os
import shutil
import signal
import threading

import pytest
from keys import private_key, public_pem
from lab import Bus, put, until
from members import Cluster, fails, is_ready, keys_of, name_of, shared_dir, sign_in


class Stream:
    """Accepts and deletes keys and runs jobs on the members in turn, and notes what they acknowledge."""

    def __init__(self, cluster):
        self.cluster, self.pem = cluster, public_pem(private_key(0))
        self.accepted, self.deleted, self.unsure, self.results = set(), set(), set(), {}
        self.is_over = threading.Event()
        self.threads = [threading.Thread(target=self.repeat, args=(work, member))
                        for work in (self.change_keys, self.run_job) for member in cluster.members.values()]

    def repeat(self, work, member):
        for turn in itertools.count():
            if self.is_over.wait(0.02):
                return
            work(member, f"key-{name_of(member)}-{turn}", turn)

    def change_keys(self, member, name, turn):
        put(shared_dir(member) / "minions_pre" / name, self.pem)
        done = member.run("key", "-y", "-a", name)
        if done.returncode != 0:
            if "nothing was changed" not in done.stderr:
                self.unsure.add(name)
        elif turn % 3:
            self.accepted.add(name)
        else:
            (self.unsure if member.run("key", "-y", "-d", name).returncode else self.deleted).add(name)

    def run_job(self, member, text, _):
        done = member.run("", "-t", 1, "--show-jid", "--out=txt", "web*", "test.echo", text)
        if returned := [line.split(":")[0] for line in done.stdout.splitlines() if line.endswith(text)]:
            jid = next(word for word in (done.stdout + done.stderr).split() if word.isdigit())
            self.results[jid] = dict.fromkeys(returned, text)

    def flows(self):
        keys, jobs = len(self.accepted), len(self.results)
        until(lambda: len(self.accepted) > keys + 5 and len(self.results) > jobs + 5, "keys and jobs to get through")

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.is_over.set()
        for thread in self.threads:
            thread.join()

    def assert_nothing_is_lost(self):
        cluster = self.cluster
        cluster.await_leader()
        until(lambda: len({tuple(keys_of(member)) for member in cluster}) == 1, "the members to agree on the keys")
        assert self.deleted
        assert {name for name in keys_of(cluster[1]) if name.startswith("key-")} - self.unsure == self.accepted
        for member, (jid, results) in zip(itertools.cycle(cluster), self.results.items()):
            assert member.runner("jobs.lookup_jid", jid).items() >= results.items()


def test_the_leader_dies_then_its_worker_then_all_at_once(lab):
    cluster = Cluster(lab, cluster_max_log_size=16, gather_job_timeout=1).start()
    for number in (1, 2):
        cluster[number].connect(lab.minion(f"web{number}", cluster[number]))
    with Stream(cluster) as stream:
        stream.flows()
        leader = cluster.await_leader().kill()
        stream.flows()
        cluster.start(cluster.number_of(leader))
        os.kill(cluster.await_leader().workers()["cluster"]["pid"], signal.SIGKILL)
        stream.flows()
        for member in cluster:
            os.killpg(member.process.pid, signal.SIGKILL)
        for member in cluster:
            member.kill()
        cluster.start()
        stream.flows()
    stream.assert_nothing_is_lost()


def test_a_partition_leaves_both_sides_serving_and_one_changing_keys(network, lab):
    cluster = Cluster(lab, network="192.0.2", gather_job_timeout=1)
    network.add_address(0, name_of(cluster[3]))
    minions = {number: lab.minion(f"web{number}", cluster[number]) for number in (1, 2)}
    for number, daemon in [*cluster.members.items(), *minions.items()]:
        daemon.prefix = network.prefix(number == 2)
    cluster.start()
    for number, minion in minions.items():
        cluster[number].connect(minion)
    with Stream(cluster) as stream:
        stream.flows()
        network.cut()
        until(lambda: cluster[2].runner("cluster.members")["leader_id"] is None, "the minority to have no leader")
        stream.flows()
        assert "nothing was changed" in fails(cluster[2], "key", "-y", "-d", "web2")
        assert cluster[2].ask(minions[2], "test.ping") is True
        with Bus(cluster[1]) as near, Bus(cluster[2]) as far:
            far.fire(("held/back", {}))
            network.heal()
            near.wait("held/back")
        stream.flows()
    stream.assert_nothing_is_lost()
    assert "web2" in keys_of(cluster[1])
    assert cluster[3].publish("web*", "test.ping") == {"web1": True, "web2": True}


def test_a_member_alone_serves_from_its_own_copy_and_turns_new_minions_away(lab):
    cluster = Cluster(lab, [1, 2], cluster_join_timeout=0.5).start()
    granted = sign_in(cluster[1], "web")
    for member in cluster:
        member.kill()
    cluster.start(1)
    assert sign_in(cluster[1], "web") == granted
    assert sign_in(cluster[1], "newcomer") is None
    cluster.start(2).await_leader()
    assert keys_of(cluster[1]) == ["web"]


def test_a_minion_whose_member_dies_gets_the_job_once_from_the_next(lab):
    cluster = Cluster(lab).start()
    minion = cluster[1].connect(lab.minion("web", cluster[1], master=cluster.names(1, 2), master_type="failover"))
    tally = lab.root / "tally"
    assert cluster[3].ask(minion, "cmd.run", f"echo before >> {tally}") == ""
    cluster[1].kill()
    assert cluster[3].ask(minion, "cmd.run", f"echo during >> {tally}") == ""
    assert cluster[2].ask(minion, "test.ping") is True
    assert tally.read_text().split() == ["before", "during"]


def flip_a_byte(journal, _):
    content = bytearray(journal.read_bytes())
    content[len(content) // 2] ^= 1
    journal.write_bytes(content)


@pytest.mark.parametrize("harm", [
    flip_a_byte,
    lambda journal, _: shutil.rmtree(journal.parent),
    lambda journal, earlier: journal.write_bytes(earlier),
], ids=["damaged", "deleted", "restored"])
def test_a_member_whose_log_cannot_be_trusted_joins_afresh(lab, harm):
    cluster = Cluster(lab).start()
    leader = cluster.await_leader()
    victim = next(member for member in cluster if member is not leader)
    journal = victim.root / "pki/raft/journal"
    assert sign_in(victim, "revoked")
    earlier = journal.read_bytes()
    assert sign_in(victim, "seen")
    victim.kill()
    harm(journal, earlier)
    assert leader.run("key", "-y", "-d", "revoked").returncode == 0
    cluster.start(cluster.number_of(victim))
    assert keys_of(victim) == ["seen"]
    cluster.await_leader().kill()
    until(lambda: sign_in(victim, "afterwards"), "it to make up the majority")


def test_a_cluster_that_was_founded_again_is_not_taken_for_the_old_one(lab):
    cluster = Cluster(lab).start()
    assert sign_in(cluster[1], "web")
    for member in cluster:
        member.kill()
    for number in (1, 2):
        shutil.rmtree(cluster[number].root / "pki/raft")
    cluster.start(1, 2).spawn(3)
    until(lambda: "founded separately" in cluster[3].logged(), "the refusal")
    assert keys_of(cluster[2]) == ["web"]
    cluster[3].kill()
    shutil.rmtree(cluster[3].root / "pki/raft")
    assert is_ready(cluster.start(3).await_leader())
