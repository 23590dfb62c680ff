import contextlib
import itertools
import os
import subprocess

import pytest
from lab import Lab
from machine import Machine
from network import Network
from peer import Peer
from reference import find_salt

NUMBERS = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--under", choices=["brine", "salt"], default="brine", help="what runs the cases in tests/cases")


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
    """A function from a release of Salt to its Software."""
    return find_salt


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that run Salt are by far the longest. They go first, so that none is left to run alone at the end."""
    for item in items:
        if "salt_release" in item.fixturenames:
            item.add_marker(pytest.mark.salt)
    items.sort(key=lambda item: "salt_release" not in item.fixturenames)


def fail_if_skipped_in_ci(report):
    """CI has root and every program, so a skip there means that a test has stopped running."""
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI. {report.longrepr[2]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped_in_ci((yield).get_result())
