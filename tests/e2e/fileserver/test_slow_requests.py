"""Checkouts, hashes and lists of large trees: each is done once, and holds up only those who need it."""

import hashlib
import os
import shutil
import signal

import pytest
from lab import put, until
from peer import Refused
from repository import Repository


class SlowGit:
    """A git whose checkouts write a file and then wait to be let on."""

    def __init__(self, lab, monkeypatch):
        self.pids, self.release_file = put(lab.root / "checkouts", ""), lab.root / "release"
        put(lab.root / "bin/git", f"""#!/bin/sh
            if [ "$3" = read-tree ] && [ ! -e {self.release_file} ]; then
                echo half >"$2/motd"
                echo $$ >>{self.pids}
                while [ -e {self.pids} ] && [ ! -e {self.release_file} ]; do sleep 0.05; done
            fi
            exec {shutil.which("git")} "$@"
            """).chmod(0o755)
        monkeypatch.setenv("PATH", f"{lab.root}/bin:{os.environ['PATH']}")

    def begun(self):
        return [int(pid) for pid in self.pids.read_text().split()]


@pytest.fixture
def git(lab, monkeypatch):
    return SlowGit(lab, monkeypatch)


@pytest.fixture
def repo(lab):
    made = Repository(lab.root / "repo")
    made.commit("master", {"motd": "hello", "top.sls": "'{{ saltenv }}': {'*': [data]}", "data.sls": "a: 1"})
    return made


def running_and_waiting(master):
    return master.metric_total("slow_running"), master.metric_total("slow_waiting")


def with_gitfs(lab, repo, **options):
    master = lab.master(fileserver_backend=["roots", "gitfs"], gitfs_remotes=[repo.url], **options).start()
    master.runner("fileserver.update")
    return master


def test_one_checkout_serves_every_handler_and_delays_nothing_else(lab, repo, git, join):
    master = with_gitfs(lab, repo, worker_threads=4)
    minion = master.connect(lab.minion("web1", master))
    put(master.root / "files/large", bytes(3 << 20))
    answers = [join(master).request_async("_serve_file", path="motd", saltenv="base", loc=0) for _ in range(12)]
    until(lambda: git.begun() and sum(running_and_waiting(master)) >= 12, "all to wait")
    assert master.ask(minion, "pillar.items") == {}
    assert join(master).request("_file_hash", path="large")["hsum"] == hashlib.sha256(bytes(3 << 20)).hexdigest()
    git.release_file.touch()
    assert {answer()["data"] for answer in answers} == {b"hello"}
    assert len(git.begun()) == 1


def test_a_checkout_that_is_killed_is_not_served(lab, repo, git, join):
    master = with_gitfs(lab, repo)
    answer = join(master).request_async("_file_list", saltenv="base")
    os.kill(until(git.begun, "the checkout")[0], signal.SIGKILL)
    with pytest.raises(Refused):
        answer()
    git.release_file.touch()
    assert join(master).request("_serve_file", path="motd", loc=0)["data"] == b"hello"


def test_a_pillar_s_checkout_delays_no_other_pillar(lab, repo, git, join):
    repo.commit("dev", {"data.sls": "a: 2"})
    master = lab.master(worker_threads=2, ext_pillar=[{"git": [f"__env__ {repo.url}"]}]).start()
    master.runner("git_pillar.update")
    minion = lab.minion("web1", master)
    git.release_file.touch()
    assert minion.call("pillar.items", "unmask=True") == {"a": 1}
    git.release_file.unlink()
    peers = [join(master) for _ in range(6)]
    for peer in peers:
        peer.send_request("_pillar", grains={}, pillarenv="dev")
    until(lambda: sum(running_and_waiting(master)) == 6, "all to wait")
    assert minion.call("pillar.items", "unmask=True") == {"a": 1}
    git.release_file.touch()
    assert all("pillar" in peer.requests.receive()["body"] for peer in peers)
    assert minion.call("pillar.items", "pillarenv=dev", "unmask=True") == {"a": 2}
    assert len(git.begun()) == 1


def test_those_who_ask_for_one_hash_take_one_child(lab, join):
    master = lab.master(worker_threads=2).start()
    os.truncate(put(master.root / "files/huge", ""), 1 << 40)
    put(master.root / "files/large", bytes(3 << 20))
    for _ in range(6):
        join(master).send_request("_file_hash", path="huge")
    until(lambda: running_and_waiting(master) == (1, 5), "one child")
    assert join(master).request("_file_hash", path="large")["hsum"] == hashlib.sha256(bytes(3 << 20)).hexdigest()


def test_a_large_tree_is_listed_whole(lab, join):
    master = lab.master().start()
    names = sorted(f"{number % 10}/{number}" for number in range(6000))
    for name in names:
        put(master.root / "files" / name, "")
    answers = [join(master).request_async("_file_list", prefix=prefix) for prefix in ("", "", "7")]
    assert [answer() for answer in answers] == [names, names, [name for name in names if name[0] == "7"]]


def test_a_commit_that_is_named_is_fetched_whatever_the_depth(lab, repo):
    named = repo.git("rev-parse", "HEAD")
    repo.commit("master", {"motd": "later"})
    solo = lab.minion("solo", fileserver_backend=["gitfs"], gitfs_depth=1,
                      gitfs_remotes=[{repo.url: [{"saltenv": [{"old": [{"ref": named}]}]}]}])
    assert [solo.call("cp.get_file_str", f"salt://motd?saltenv={env}") for env in ("base", "old")] == ["later", "hello"]
    solo.configure(gitfs_remotes=[{repo.url: [{"base": named[:10]}]}])
    assert "give the commit's full id" in str(solo.run("call", "cp.get_file_str", "salt://motd"))
    solo.configure(gitfs_remotes=[{repo.url: [{"base": named[:10]}, {"depth": 0}]}])
    assert solo.call("cp.get_file_str", "salt://motd") == "hello"


def test_hashes_whose_askers_have_gone_make_room(lab, join):
    master = lab.master(worker_threads=2).start()
    peers = [join(master) for _ in range(6)]
    for number, peer in enumerate(peers):
        os.truncate(put(master.root / f"files/huge{number}", ""), 1 << 40)
        peer.send_request("_file_hash", path=f"huge{number}")
    until(lambda: running_and_waiting(master) == (4, 2), "the queue to fill")
    for peer in peers:
        peer.close()
    until(lambda: running_and_waiting(master) == (1, 0), "all but one to go")
