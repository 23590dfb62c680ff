import contextlib
import itertools
import os
import subprocess

import pytest
from lab import SALT_HOME, Lab, Software
from machine import Machine
from network import Network
from peer import Peer

NUMBERS = itertools.count()


@pytest.fixture
def lab():
    made = Lab()
    yield made
    for daemon in made.daemons:  # pytest shows this if the test failed
        print(f"The end of {daemon.root.name}'s log:\n{daemon.logged()[-3000:]}")
    made.close()


@pytest.fixture(scope="module")
def module_lab():
    made = Lab()
    yield made
    made.close()


@pytest.fixture
def join():
    """A function that gives a signed-in Peer with a fresh id."""
    with contextlib.ExitStack() as peers:
        def make(master, key=0, name=None, outcome=True, **fields):
            peer = peers.enter_context(contextlib.closing(Peer(master, name or f"peer{next(NUMBERS)}", key)))
            assert peer.sign_in(**fields) == outcome
            return peer
        yield make


@pytest.fixture
def machine(lab):
    with Machine(lab) as made:
        yield made


@pytest.fixture
def network():
    made = Network()
    with contextlib.ExitStack() as stack:
        for name in made.names:
            if os.geteuid() != 0 or subprocess.run(["ip", "netns", "add", name], check=False).returncode != 0:
                pytest.skip("network namespaces need root")
            stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
        made.build()
        yield made


@pytest.fixture(scope="session")
def salt_release():
    """A function from a release of Salt to its Software. Outside CI, one that is not installed skips the test."""
    def find(release="3008.6"):
        software = Software("salt", SALT_HOME / release / "bin")
        if not software.program().exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Salt {release} is not installed: make salt")
        return software
    return find


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that run Salt are by far the longest. They go first, so that none is left to run alone at the end."""
    for item in items:
        if "salt_release" in item.fixturenames:
            item.add_marker(pytest.mark.salt)
    items.sort(key=lambda item: "salt_release" not in item.fixturenames)
