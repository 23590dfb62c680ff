"""A listing that would be incomplete is an error, so nothing is deleted, or served in place of what is missing."""

import os
import re
import shutil
import subprocess

import pytest
from damage import BOUND_BY_MODES, leave_a_file, leave_a_link, leave_empty, move_away
from lab import output_of, put

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def mirror(minion, source="salt://www"):
    return minion.run("call", "state.single", "file.recurse", minion.root / "www", f"source={source}", "clean=True")


def mirrored(minion):
    top = minion.root / "www"
    return sorted(str(path.relative_to(top)) for path in top.rglob("*") if path.is_file())


def two_roots(lab):
    put(lab.root / "disk/www/robots.txt", "")
    put(lab.root / "nfs/site/www/sub/index.html", "hello")
    return {"base": [str(lab.root / "never"), str(lab.root / "nfs/site"), str(lab.root / "disk")]}


BOTH = ["robots.txt", "sub/index.html"]


def nest_too_deeply(root):
    (root / "www/sub").joinpath(*"d" * 260).mkdir(parents=True)


@pytest.mark.parametrize("harm, cause", [
    (move_away, "has gone"),
    (leave_empty, "an empty directory is in its place"),
    (leave_a_file, "a file is in its place"),
    (leave_a_link, "has gone"),
    (lambda root: leave_a_link(root / "www"), "leads nowhere"),
    (lambda root: leave_a_link(root / "www/sub"), "leads nowhere"),
    (lambda root: root.chmod(0), "Permission denied"),
    (lambda root: root.parent.chmod(0), "Permission denied"),
    (lambda root: (root / "www/sub").chmod(0), "Permission denied"),
    (lambda root: (root / "www").chmod(0o400), "Permission denied"),
    (nest_too_deeply, "256 levels"),
])
def test_clean_deletes_nothing_after_an_incomplete_listing(lab, harm, cause):
    minion = lab.minion("solo", file_roots=two_roots(lab))
    minion.prefix = BOUND_BY_MODES
    assert mirror(minion).returncode == 0
    harm(lab.root / "nfs/site")
    done = mirror(minion)
    assert (done.returncode != 0, mirrored(minion)) == (True, BOTH)
    assert cause in output_of(done)


def test_what_a_listing_does_not_need_may_be_unreadable(lab):
    minion = lab.minion("solo", file_roots=two_roots(lab), file_ignore_glob=["*/.git"])
    minion.prefix = BOUND_BY_MODES
    for name in ("w", "other", "www/.git", "www/lost+found"):
        (lab.root / "disk" / name).mkdir(mode=0)
    assert (mirror(minion).returncode, mirrored(minion)) == (0, BOTH)


@needs_root
@pytest.mark.parametrize("point", ["nfs/site", "nfs/site/www/sub"])
def test_what_is_unmounted_has_gone(lab, point):
    minion = lab.minion("solo", file_roots=two_roots(lab))
    root = lab.root / point
    root.rename(lab.root / "away")
    root.mkdir()
    minion.prefix = ["unshare", "--mount", "sh", "-c", f'mount --bind {lab.root}/away {root} && exec "$@"', "sh"]
    assert mirror(minion).returncode == 0
    minion.prefix = []
    assert (mirror(minion).returncode != 0, mirrored(minion)) == (True, BOTH)
    put(lab.root / "disk/www/sub/index.html", "of a later root")
    assert "has gone" in minion.run("call", "cp.get_file_str", "salt://www/sub/index.html").stderr


@pytest.mark.parametrize("harm", [move_away, leave_empty])
def test_a_directory_that_is_linked_into_a_root_is_missed(lab, harm):
    two_roots(lab)
    minion = lab.minion("solo", file_roots={"base": [str(lab.root / "disk")]})
    (lab.root / "disk/www/sub").symlink_to(lab.root / "nfs/site/www/sub")
    assert mirror(minion).returncode == 0
    harm(lab.root / "nfs/site/www/sub")
    assert "www/sub has gone" in output_of(mirror(minion))
    assert mirrored(minion) == BOTH


@pytest.mark.parametrize("change", ["git branch -m main", "git mv site other && git commit -m Move"])
def test_a_remote_s_branch_and_root_are_missed(lab, change):
    def git(script):
        subprocess.run(script.replace("git ", "git -c user.name=a -c user.email=a@example.com "), shell=True,
                       cwd=lab.root / "nfs", check=True)
    two_roots(lab)
    put(lab.root / "nfs/site/top.sls", "base: {'*': []}")
    git("git init -b master && git add . && git commit -m Start")
    settings = [{"root": "site"}]
    minion = lab.minion("solo", file_roots={"base": [str(lab.root / "disk")]}, fileserver_backend=["roots", "gitfs"],
                        gitfs_remotes=[{f"file://{lab.root}/nfs": settings}])
    other = lab.minion("other", ext_pillar=[{"git": [{f"__env__ file://{lab.root}/nfs": settings}]}])
    assert (mirror(minion).returncode, other.call("pillar.items")) == (0, {})
    git(change)
    assert "has gone" in output_of(mirror(minion))
    assert (mirrored(minion), list(other.call("pillar.items"))) == (BOTH, ["_errors"])


@pytest.mark.parametrize("way_on", ["delete the note", "configure", "put it back", "fill a new one"])
def test_the_message_names_the_ways_on_from_a_root_that_has_gone(lab, way_on):
    minion = lab.minion("solo", file_roots=two_roots(lab))
    mirror(minion)
    move_away(lab.root / "nfs/site")
    note = re.search(r"take it out of the configuration, or delete (\S+)", output_of(mirror(minion)))[1]
    {"delete the note": lambda: os.unlink(note),
     "configure": lambda: minion.configure(file_roots={"base": [str(lab.root / "disk")]}),
     "put it back": lambda: (lab.root / "away").rename(lab.root / "nfs/site"),
     "fill a new one": lambda: put(lab.root / "nfs/site/other", "")}[way_on]()
    assert (mirror(minion).returncode, mirrored(minion)) == (0, BOTH if way_on == "put it back" else ["robots.txt"])


def test_a_root_that_is_emptied_in_place_has_not_gone(lab):
    minion = lab.minion("solo", file_roots=two_roots(lab))
    mirror(minion)
    shutil.rmtree(lab.root / "nfs/site/www")
    assert (mirror(minion).returncode, mirrored(minion)) == (0, ["robots.txt"])


@pytest.mark.parametrize("pattern, removed, is_fault", [
    ("nfs/*", "nfs", True), ("n*/site", "nfs/site", True), ("nfs/*", "nfs/site", False)])
def test_the_named_parts_of_a_glob_of_roots_are_missed(lab, pattern, removed, is_fault):
    two_roots(lab)
    minion = lab.minion("solo", file_roots={"base": [str(lab.root / pattern), str(lab.root / "disk")]})
    mirror(minion)
    (lab.root / removed).rename(lab.root / "away")
    assert (mirror(minion).returncode != 0, mirrored(minion) == BOTH) == (is_fault, is_fault)


def test_no_later_root_stands_in_for_one_that_has_gone(lab):
    minion = lab.minion("solo", file_roots={"base": [str(lab.root / name) for name in ("first", "nfs/site", "last")]})
    put(lab.root / "first/own", "first")
    put(lab.root / "nfs/site/top.sls", "base: {'*': [site]}")
    put(lab.root / "nfs/site/apps/one.sls", "one: test.nop")
    put(lab.root / "last/top.sls", "base: {'*': ['apps.*']}")
    put(lab.root / "last/apps/two.sls", "two: test.nop")
    minion.call("cp.list_master")
    move_away(lab.root / "nfs/site")
    assert minion.call("cp.get_file_str", "salt://own") == "first"
    for call in (["cp.get_file_str", "salt://top.sls"], ["state.apply"], ["state.apply", "apps.*"], ["cp.list_states"],
                 ["cp.cache_dir", "salt://apps"], ["cp.get_dir", "salt://apps", lab.root / "got"],
                 ["slsutil.file_exists", "apps/one.sls"], ["cp.hash_file", "salt://apps/one.sls"], ["state.check"]):
        done = minion.run("call", *call)
        assert (done.returncode != 0, "has gone" in output_of(done)) == (True, True), call


@pytest.mark.parametrize("harm, args", [
    (move_away, []), (lambda root: leave_a_link(root / "_modules"), []), (lambda root: None, ["saltenv=bsae"])])
def test_a_sync_keeps_the_modules_after_an_incomplete_listing(lab, harm, args):
    minion = lab.minion("solo", file_roots=two_roots(lab))
    put(lab.root / "nfs/site/_modules/own.py", "def word():\n    return 'kept'\n")
    assert minion.call("saltutil.sync_modules") == ["modules.own"]
    harm(lab.root / "nfs/site")
    for function in ("saltutil.sync_all", "saltutil.sync_modules"):
        assert minion.run("call", function, *args).returncode != 0
    assert minion.call("own.word") == "kept"


def test_a_root_that_was_never_there_is_no_fault_and_no_source(lab):
    minion = lab.minion("solo")
    put(minion.root / "www/index.html", "")
    assert minion.call("cp.list_master") == []
    assert minion.run("call", "saltutil.sync_all").returncode == 0
    for source in ("salt://", "salt://?saltenv=bsae"):
        assert (mirror(minion, source).returncode != 0, mirrored(minion)) == (True, ["index.html"])


def test_a_remote_that_was_never_fetched_spoils_only_what_it_may_hold(lab):
    remote = f"file://{lab.root}/site.git"
    minion = lab.minion("solo", fileserver_backend=["roots", "gitfs"], gitfs_remotes=[remote])
    put(minion.root / "files/www/robots.txt", "")
    put(minion.root / "files/top.sls", "base: {'*': [one]}")
    put(minion.root / "files/one.sls", "one: test.nop")
    put(minion.root / "www/from-git", "")
    assert "has not been fetched" in output_of(mirror(minion))
    assert mirrored(minion) == ["from-git"]
    minion.configure(gitfs_remotes=[{remote: [{"mountpoint": "other"}]}])
    assert (mirror(minion).returncode, mirrored(minion)) == (0, ["robots.txt"])
    assert minion.run("call", "state.apply", "one").returncode == 0
    assert "has not been fetched" in output_of(minion.run("call", "state.apply"))  # it may have environments of its own
    subprocess.run(["git", "init", "-q", "--bare", lab.root / "site.git"], check=True)
    assert minion.run("call", "state.apply").returncode == 0


def test_a_master_misses_a_root_that_went_unused_while_it_was_down(lab):
    master = lab.master(file_roots=two_roots(lab)).start()
    minion = lab.minion("web", master)
    put(minion.root / "www/sub/index.html", "hello")
    assert minion.call("test.ping")
    master.stop()
    move_away(lab.root / "nfs/site")
    master.start()
    assert "nfs/site has gone" in output_of(mirror(minion))
    assert mirrored(minion) == ["sub/index.html"]
    assert "no environment 'bsae'" in output_of(minion.run("call", "cp.list_master", "saltenv=bsae"))
    assert master.run("run", "fileserver.file_list").returncode != 0


def test_salt_s_minion_deletes_nothing_after_an_incomplete_listing(lab, salt_release):
    master = lab.master(file_roots=two_roots(lab)).start()
    put(lab.root / "nfs/site/_modules/own.py", "def word():\n    return 'kept'\n")
    minion = master.connect(lab.minion("web", master, salt_release(), request_channel_tries=1))
    state = ["state.single", "file.recurse", minion.root / "www", "source=salt://www", "clean=True"]
    master.ask(minion, *state)
    master.ask(minion, "saltutil.sync_modules")
    assert not isinstance(master.ask(minion, "mine.get", "db* adn web*", "x", "compound"), dict)
    move_away(lab.root / "nfs/site")
    master.ask(minion, *state)
    master.ask(minion, "saltutil.sync_modules", "saltenv=base")
    assert (mirrored(minion), master.ask(minion, "own.word")) == (BOTH, "kept")


def test_salt_s_master_s_empty_answers_do_not_pass_for_whole(lab, salt_release):
    roots = {"base": [str(put(lab.root / "base/file", "").parent)], "dev": [str(put(lab.root / "dev/file", "").parent)]}
    minion = lab.minion("web", lab.master(software=salt_release(), file_roots=roots).start())
    put(minion.root / "www/index.html", "")
    assert minion.call("cp.list_master", "dev", "absent") == []
    assert "no environment 'bsae'" in output_of(mirror(minion, "salt://?saltenv=bsae"))
    assert mirrored(minion) == ["index.html"]
    assert minion.call("mine.get", "db* and web*", "x", "compound") == {}
    assert minion.run("call", "mine.get", "db* adn web*", "x", "compound").returncode != 0
