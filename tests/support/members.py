"""A cluster of masters in a lab. Member N is 127.0.0.N, and all have the same ports."""

import contextlib
import os

from lab import BRINE, until, unused_port
from peer import Peer

SECRET = "a secret that only these members know"


def name_of(member):
    return member.options["id"]


def shared_dir(member):
    return member.root / member.options["cluster_pki_dir"]


def is_ready(member):
    return (member.root / member.options["cachedir"] / "health/ready").exists()


def keys_of(member, directory="minions"):
    path = shared_dir(member) / directory
    return sorted(name for name in os.listdir(path) if name[0] != ".")


def succeeds(member, suffix, *args):
    done = member.run(suffix, *args)
    assert done.returncode == 0, f"{args}: {done.stdout}{done.stderr}"


def fails(member, suffix, *args):
    """What it printed."""
    done = member.run(suffix, *args)
    assert done.returncode != 0, f"{args}: {done.stdout}{done.stderr}"
    return done.stdout + done.stderr


@contextlib.contextmanager
def connected_peer(member, minion_id, key=0):
    peer = Peer(member, minion_id, key)
    try:
        yield peer
    finally:
        peer.close()


def sign_in(member, minion_id, key=0):
    """(aes, session) if it is let in, "pending", False, or None if the member will not say."""
    with connected_peer(member, minion_id, key) as peer, contextlib.suppress(TypeError):
        decision = peer.sign_in()
        return (peer.aes, peer.session) if decision is True else decision
    return None


class Cluster:
    """`numbers` are the founders. Nothing runs before start()."""

    def __init__(self, lab, numbers=(1, 2, 3), network="127.0.0", software=BRINE, **options):
        self.lab, self.network, self.software, self.members = lab, network, software, {}
        self.options = {"cluster_id": "fleet", "cluster_isolated_filesystem": True, "cluster_secret": SECRET,
                        "publish_port": unused_port(), "ret_port": unused_port(), "cluster_pool_port": unused_port(),
                        "transport": "tcp", "worker_threads": 2, **options}
        for number in numbers:
            self.add(number, [other for other in numbers if other != number])

    def __getitem__(self, number):
        return self.members[number]

    def __iter__(self):
        """Those that run."""
        return iter([member for member in self.members.values() if member.process])

    def names(self, *numbers):
        return sorted(f"{self.network}.{number}" for number in numbers)

    def add(self, number, peers, directory=None, **options):
        directory, (name,) = directory or f"member{number}", self.names(number)
        usual = {"id": name, "interface": name, "cluster_peers": self.names(*peers),
                 "cluster_pki_dir": str(self.lab.root / directory / "cluster")}
        self.members[number] = self.lab.master(directory, self.software, **usual | self.options | options)
        return self.members[number]

    def spawn(self, *numbers):
        chosen = [self[number] for number in numbers or self.members]
        for member in chosen:
            (member.root / member.options["cachedir"] / "health/ready").unlink(missing_ok=True)
            member.spawn()
        return chosen

    def start(self, *numbers):
        for member in self.spawn(*numbers):
            until(lambda member=member: is_ready(member) or member.process.poll(), f"{name_of(member)} to be ready")
            assert is_ready(member), member.logged()
        return self

    def number_of(self, member):
        return next(number for number, known in self.members.items() if known is member)

    def await_leader(self, voters=None, learners=()):
        """Waits until all that run agree on these members and on a leader among them, and returns that."""
        expected = self.names(*(voters or self.members)), self.names(*learners)

        def leader():
            views = [member.runner("cluster.members") for member in self]
            if any((view["voters"], view["learners"]) != expected for view in views):
                return None
            return next((member for member in self if {name_of(member)} == {view["leader_id"] for view in views}), None)
        return until(leader, f"the members {expected} and one leader")

    def everywhere(self, check, what):
        until(lambda: all(map(check, self)), f"{what} on every member")
