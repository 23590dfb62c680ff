"""Root follows no link that another user could have planted, to what that user does not own."""

import ctypes
import json
import os
import pwd
import shutil
import subprocess
import tarfile
import threading
import zipfile

import pytest
from lab import put
from sls import outcome
from solo import Solo

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acts for other users")
NOBODY, DAEMON = (pwd.getpwnam(name) for name in ("nobody", "daemon"))
CANARY = "a: the-private-text\n"
KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"

# In the arguments, FILE is the way to the canary, DIR the way to its directory, and SAFE a directory of root's.
OF_THE_FILE = {
    "managed": ("file.managed", "FILE", {"contents": "new"}),
    "owner": ("file.managed", "FILE", {"user": "daemon", "replace": False}),
    "mode": ("file.managed", "FILE", {"mode": "0666", "replace": False}),
    "source": ("file.managed", "SAFE/copy", {"source": "FILE"}),
    "template": ("file.managed", "SAFE/copy", {"source": "FILE", "template": "jinja"}),
    "append": ("file.append", "FILE", {"text": "new"}),
    "prepend": ("file.prepend", "FILE", {"text": "new"}),
    "replace": ("file.replace", "FILE", {"pattern": "a:", "repl": "b:"}),
    "line": ("file.line", "FILE", {"content": "new", "mode": "insert", "location": "end"}),
    "blockreplace": ("file.blockreplace", "FILE", {"content": "new", "append_if_not_found": True}),
    "comment": ("file.comment", "FILE", {"regex": "^a"}),
    "keyvalue": ("file.keyvalue", "FILE", {"key": "a", "value": "new", "separator": ": "}),
    "serialize": ("file.serialize", "FILE", {"dataset": {"b": 1}, "merge_if_exists": True}),
    "decode": ("file.decode", "FILE", {"encoded_data": "aGkK"}),
    "patch": ("file.patch", "FILE", {"source": "salt://patch"}),
    "touch": ("file.touch", "FILE", {"mtime": 5}),
    "copy": ("file.copy", "SAFE/copy", {"source": "FILE"}),
    "hardlink-to": ("file.hardlink", "SAFE/hard", {"target": "FILE"}),
    "ini": ("ini.options_present", "FILE", {"sections": {"a": "new"}, "separator": ":"}),
    "ssh_auth": ("ssh_auth.present", KEY, {"user": "root", "config": "FILE"}),
    "known_hosts": ("ssh_known_hosts.present", "host", {"key": KEY, "enc": "ssh-ed25519", "config": "FILE"}),
}
FUNCTIONS = {
    "file.write": ["FILE", "new"], "file.append": ["FILE", "new"], "file.truncate": ["FILE", 0],
    "file.touch": ["FILE"], "file.chown": ["FILE", "daemon", "daemon"], "file.set_mode": ["FILE", "0666"],
    "file.copy": ["SAFE/plain", "FILE"], "file.get_diff": ["FILE", "SAFE/plain"],
    "cp.get_file": ["salt://tree/canary", "FILE"], "cp.get_template": ["salt://tree/canary", "FILE"],
    "cp.cache_local_file": ["FILE"], "hashutil.base64_decodefile": ["aGkK", "FILE"],
    "archive.zip": ["SAFE/out.zip", "FILE"], "archive.cmd_zip": ["SAFE/out.zip", "FILE"],
    "mount.set_fstab": ["/mnt", "/dev/x", "ext4", "defaults", 0, 0, "FILE"],
}
OF_THE_DIRECTORY = {
    "new": ("file.managed", "DIR/new", {"contents": "new"}),
    "makedirs": ("file.managed", "DIR/a/b/new", {"contents": "new", "makedirs": True}),
    "directory": ("file.directory", "DIR/new", {}),
    "recursive": ("file.directory", "DIR", {"user": "daemon", "recurse": ["user"]}),
    "followed": ("file.directory", "DIR", {"mode": "0777", "follow_symlinks": True}),
    "clean": ("file.directory", "DIR", {"clean": True}),
    "recurse": ("file.recurse", "DIR", {"source": "salt://tree", "clean": True}),
    "absent": ("file.absent", "DIR/canary", {}),
    "tidied": ("file.tidied", "DIR", {}),
    "pruned": ("file.pruned", "DIR", {"recurse": True}),
    "symlink": ("file.symlink", "DIR/canary", {"target": "x", "force": True}),
    "hardlink": ("file.hardlink", "DIR/new", {"target": "SAFE/plain"}),
    "mknod": ("file.mknod", "DIR/new", {"ntype": "p"}),
    "rename-from": ("file.rename", "SAFE/moved", {"source": "DIR/canary"}),
    "rename-to": ("file.rename", "DIR/canary", {"source": "SAFE/plain", "force": True}),
    "copy-from": ("file.copy", "SAFE/copies", {"source": "DIR"}),
    "copy-to": ("file.copy", "DIR/canary", {"source": "SAFE/plain", "force": True}),
    "tar": ("archive.extracted", "DIR", {"source": "salt://flat.tar", "enforce_toplevel": False, "clean": True}),
    "member": ("archive.extracted", "HOME", {"source": "salt://deep.tar"}),
    "real-tar": ("archive.extracted", "HOME", {"source": "salt://deep.tar", "options": "--xattrs"}),
    "real-unzip": ("archive.extracted", "HOME", {"source": "salt://deep.zip", "use_cmd_unzip": True}),
    "git": ("git.latest", "SAFE/none.git", {"target": "DIR", "force_clone": True}),
    "virtualenv": ("virtualenv.managed", "DIR", {"clear": True}),
}
FUNCTIONS_OF_THE_DIRECTORY = {
    "cp.get_dir": ["salt://tree", "DIR"], "file.remove": ["DIR/canary"], "file.mkdir": ["DIR/new"],
    "file.move": ["SAFE/plain", "DIR"], "file.find": ["DIR", "delete"],
    "archive.tar": ["xf", "FILES/deep.tar", None, "HOME"], "archive.cmd_unzip": ["FILES/deep.zip", "HOME"],
    "archive.unzip": ["FILES/deep.zip", "HOME"], "archive.gzip": ["DIR/canary"],
}
# The owner and mode of the link's directory, and the link's owner.
PLANTINGS = {
    "home": (NOBODY, 0o755, NOBODY), "roots-link-in-a-home": (NOBODY, 0o755, None), "sticky": (None, 0o1777, NOBODY),
    "roots-link-in-a-groups-directory": (None, 0o775, None), "roots-link-in-an-open-directory": (None, 0o777, None),
    "users-link-in-a-groups-directory": (None, 0o775, NOBODY),
}


def as_states(functions):
    return {name: ("module.run", name, {name: arguments}) for name, arguments in functions.items()}


def give(path, user):
    if user:
        os.lchown(path, user.pw_uid, user.pw_gid)
    return path


def snapshot(top):
    """All that lies outside home/."""
    return {path: (status.st_mode, status.st_uid, status.st_mtime_ns, path.is_file() and path.read_text())
            for path in [top / "private", *top.glob("private/**/*"), *top.glob("safe/**/*")]
            for status in [path.lstat()]}


class Site(Solo):
    def __init__(self, lab):
        super().__init__(lab)
        lab.root.chmod(0o755)
        files = self.root / "files"
        put(files / "tree/canary", "new\n")
        put(files / "patch", f"--- a\n+++ b\n@@ -1 +1 @@\n-{CANARY}+new\n")
        for name, member in ("flat", "new"), ("deep", "link/new"):
            with tarfile.open(files / f"{name}.tar", "w") as tar, zipfile.ZipFile(files / f"{name}.zip", "w") as zipped:
                tar.add(files / "tree/canary", member)
                zipped.writestr(member, "new\n")

    def place(self, name, owner=NOBODY, mode=0o755):
        """A directory with home/, in which links are planted; private/canary; and safe/."""
        top = self.root / "places" / name
        put(top / "private/canary", CANARY).chmod(0o600)
        (top / "private/empty").mkdir()
        put(top / "safe/plain", "plain\n")
        (top / "home").mkdir()
        os.chown(top / "home", owner.pw_uid if owner else 0, NOBODY.pw_gid)
        (top / "home").chmod(mode)
        return top

    def run(self, cases, tops, file, *flags):
        """Each case in its own place, all in one run."""
        tree = {}
        for case, (function, name, arguments) in cases.items():
            text = json.dumps({function: [{key: value} for key, value in {"name": name, **arguments}.items()]})
            for word, path in {"FILES": self.root / "files", "FILE": tops[case] / file, "DIR": tops[case] / "home/link",
                               "HOME": tops[case] / "home", "SAFE": tops[case] / "safe"}.items():
                text = text.replace(f'"{word}', f'"{path}')
            tree[case] = json.loads(text)
        put(self.root / "files/case.sls", "#!json\n" + json.dumps(tree))
        return {result["__id__"]: result for result in self.call("state.apply", "case", *flags).values()}

    def assert_refused(self, cases, tops, file):
        before = {case: snapshot(top) for case, top in tops.items()}
        predicted, real = self.run(cases, tops, file, "test=True"), self.run(cases, tops, file)
        assert "the-private-text" not in json.dumps([predicted, real])
        assert {case: result for case, result in real.items()
                if result["result"] is not False or "planted" not in json.dumps(result)} == {}
        assert [case for case, top in tops.items() if snapshot(top) != before[case]] == []


@pytest.fixture
def site(lab):
    return Site(lab)


@pytest.mark.parametrize("planting", [*PLANTINGS, "hard", "hard-in-sticky"])
def test_a_planted_link_to_a_file_is_refused(site, planting):
    owner, mode, planter = PLANTINGS.get(planting, PLANTINGS["sticky" if "sticky" in planting else "home"])
    cases = OF_THE_FILE | as_states(FUNCTIONS)
    tops = {case: site.place(case, owner, mode) for case in cases}
    for top in tops.values():
        if planting in PLANTINGS:
            (top / "home/link").symlink_to(top / "private/canary")
            give(top / "home/link", planter)
        else:
            os.link(top / "private/canary", top / "home/link")
    site.assert_refused(cases, tops, "home/link")


@pytest.mark.parametrize("planting", sorted(PLANTINGS.keys() - {"roots-link-in-a-groups-directory"}))
def test_a_planted_link_to_a_directory_is_refused(site, planting):
    owner, mode, planter = PLANTINGS[planting]
    cases = OF_THE_FILE | OF_THE_DIRECTORY | as_states(FUNCTIONS | FUNCTIONS_OF_THE_DIRECTORY)
    tops = {case: site.place(case, owner, mode) for case in cases}
    for top in tops.values():
        (top / "home/link").symlink_to("../private")
        give(top / "home/link", planter)
    site.assert_refused(cases, tops, "home/link/canary")


@pytest.mark.parametrize("target", ["private/new", "private/a/b/new", "home/missing/../../private/new"])
def test_a_planted_link_that_leads_nowhere_makes_nothing(site, target):
    top = site.place("one")
    (link := top / "home/link").symlink_to(top / target)
    give(link, NOBODY)
    before = snapshot(top)
    site.refusal("file.managed", link, contents="new", makedirs=True)
    for function, arguments in ("file.append", {"text": "new"}), ("file.touch", {}), ("file.directory", {}):
        site.refusal(function, link, **arguments)
    assert snapshot(top) == before


def test_a_planted_link_with_the_ending_that_zip_adds_is_refused(site):
    top = site.place("one")
    (link := top / "home/out.zip").symlink_to(top / "private/new")
    give(link, NOBODY)
    assert "planted" in site.minion.run("call", "archive.cmd_zip", top / "home/out", top / "safe/plain").stderr
    assert not (top / "private/new").exists()


def test_a_planted_link_is_not_hidden_by_an_honest_one(site):
    top = site.place("one")
    give(put(top / "safe/daemons", CANARY), DAEMON)
    (top / "home/roots").mkdir()
    for name, target, owner in [("home/out", "../private/canary", NOBODY), ("safe/in", "../home/out", None),
                                ("safe/own", "daemons", DAEMON), ("home/on", "../safe/own", NOBODY),
                                ("home/moved", "../safe/daemons", DAEMON),
                                ("home/roots/out", "../../safe/plain", None)]:
        (top / name).symlink_to(target)
        give(top / name, owner)
    for name in "safe/in", "home/on", "home/moved", "home/roots/out":
        assert "planted" in site.refusal("file.append", top / name, text="new")


@pytest.mark.parametrize("honest", ["roots", "users-own", "roots-to-the-users", "roots-within-a-home",
                                    "roots-in-sticky", "roots-in-a-groups"])
def test_an_honest_link_is_not_taken_for_planted(site, honest):
    cases = OF_THE_FILE | OF_THE_DIRECTORY | as_states(FUNCTIONS | FUNCTIONS_OF_THE_DIRECTORY)
    del cases["git"], cases["virtualenv"]
    roots_mode = {"roots": 0o755, "roots-in-sticky": 0o1777, "roots-in-a-groups": 0o775}.get(honest)
    tops = {case: site.place(case, None, roots_mode) if roots_mode else site.place(case) for case in cases}
    for top in tops.values():
        if honest == "roots-within-a-home":
            (top / "private").rename(top / "home/private")
        if "users" in honest:
            give(top / "private", NOBODY)  # what is in it stays root's
        (top / "home/link").symlink_to("private" if honest == "roots-within-a-home" else top / "private")
        give(top / "home/link", NOBODY if honest == "users-own" else None)
    results = site.run(cases, tops, "home/link/canary")
    assert {case: result for case, result in results.items() if outcome(result) != "changed"}.keys() <= {"pruned"}


def test_a_users_own_links_are_not_taken_for_planted(site):
    top = site.place("one")
    own = give(put(top / "home/own", "a\n"), NOBODY)
    os.link(own, top / "home/hard")
    for name, target in ("soft", "own"), ("dangling", "later"):
        (top / "home" / name).symlink_to(target)
        give(top / "home" / name, NOBODY)
    for name in "hard", "soft":
        site.ensure("file.append", top / "home" / name, text=name)
    site.ensure("file.managed", top / "home/dangling", contents="b", user="nobody")
    assert (own.read_text(), (top / "home/later").read_text()) == ("a\nhard\nsoft\n", "b\n")


def test_a_recursive_owner_passes_over_what_is_planted(site):
    top = site.place("one")
    os.link(top / "private/canary", top / "home/a")
    (top / "home/b").symlink_to(top / "safe/plain")
    give(top / "home/b", NOBODY)
    last = put(top / "home/c", "")
    comment = site.refusal("file.directory", top / "home", user="nobody", recurse=["user"], follow_symlinks=True)
    assert comment.count("planted") == 2
    assert [path.owner() for path in (top / "private/canary", top / "safe/plain", last)] == ["root", "root", "nobody"]
    os.link(put(top / "safe/deep/one", ""), top / "safe/deep/two")
    site.ensure("file.directory", top / "safe", user="nobody", recurse=["user"])


def test_a_planted_hard_link_is_refused_at_the_second_run_too(site):
    top = site.place("one")
    os.link(top / "private/canary", top / "home/hard")
    before = snapshot(top)
    for _ in range(2):
        assert "planted" in site.refusal("file.directory", top / "home", user="root", file_mode="0644",
                                         recurse=["user", "mode"])
    assert snapshot(top) == before


def test_a_planted_link_is_not_made_roots(site):
    top = site.place("one")
    put(top / "home/own", "")
    for name, target in ("out", top / "private/canary"), ("in", "own"):
        (top / "home" / name).symlink_to(target)
        give(top / "home" / name, NOBODY)
    site.expect("changed", "file.copy", top / "copy", source=top / "home")
    site.ensure("file.directory", top / "home", user="root", recurse=["user"])
    for tree in "home", "copy":
        assert "planted" in site.refusal("file.append", top / tree / "out", text="new")
        site.ensure("file.append", top / tree / "in", text="new")


def test_a_link_that_is_planted_meanwhile_is_refused(site):
    top = site.place("one")
    put(top / "home/dir/canary", "")
    (top / "home/link").symlink_to(top / "private")
    give(top / "home/link", NOBODY)
    before, ended, library = snapshot(top), threading.Event(), ctypes.CDLL(None)

    def exchange():
        while not ended.is_set():
            library.renameat2(-100, bytes(top / "home/dir"), -100, bytes(top / "home/link"), 2)  # RENAME_EXCHANGE

    states = [("file.managed", "DIR/canary", {"contents": "x"}), ("file.append", "DIR/canary", {"text": "y"}),
              ("file.managed", "DIR/canary", {"mode": "0666"}), ("file.absent", "DIR/canary", {})]
    cases = {f"s{number}": states[number % len(states)] for number in range(300)}
    (swapper := threading.Thread(target=exchange)).start()
    try:
        results = site.run(cases, dict.fromkeys(cases, top), "")
    finally:
        ended.set()
        swapper.join()
    assert snapshot(top) == before and "the-private-text" not in json.dumps(results)


def test_nothing_is_mounted_or_homed_behind_a_planted_link(machine):
    machine.sh("cd /srv; mkdir home private; ln -s ../private home/link; chown -h nobody home home/link")
    for point in "/srv/home/link", "/srv/home/link/new":
        assert "planted" in machine.refusal("mount.mounted", point, device="tmpfs", fstype="tmpfs", mkmnt=True,
                                            persist=False)
    assert "planted" in machine.refusal("user.present", "guest", home="/srv/home/link/guest")
    for function, name, arguments in [
        ("mount.fstab_present", "tmpfs", {"fs_file": "/srv/home/link", "fs_vfstype": "tmpfs"}),
        ("mount.mounted", "/srv/home/link", {"device": "tmpfs", "fstype": "tmpfs", "mount": False}),
        ("mount.mounted", "/mnt", {"device": "/srv/home/link", "fstype": "none", "opts": "bind", "mount": False}),
        ("alternatives.install", "scratch", {"link": "/srv/home/link/new", "path": "/bin/true", "priority": 1}),
        ("git.present", "/srv/repo", {"bare": False, "separate_git_dir": "/srv/home/link/new"}),
    ]:
        assert "planted" in machine.refusal(function, name, **arguments)
    assert machine.sh("ls -A /srv/private; grep -s /srv/ /proc/mounts /etc/fstab || true") == ""
    machine.sh("mount -t tmpfs tmpfs /srv/private")
    assert "planted" in machine.refusal("mount.unmounted", "/srv/home/link")
    machine.ensure("mount.unmounted", "/srv/private")


def test_a_minion_without_root_minds_no_planted_link(lab):
    solo = Solo(lab)
    lab.root.chmod(0o755)
    own = put(solo.root / "own", "")
    (solo.root / "link").symlink_to(own)
    program = shutil.copy(solo.minion.argv("call")[0], solo.root)
    subprocess.run(["chown", "-hR", "nobody", solo.root], check=True)
    give(solo.root / "link", DAEMON)
    subprocess.run([program, "-c", solo.minion.conf, "file.append", solo.root / "link", "new"],
                   user="nobody", check=True)
    assert own.read_text() == "new\n"


def test_a_link_within_a_patched_directory_or_in_tars_options_is_refused(site):
    top = site.place("one")
    (link := top / "home/link").symlink_to("../private")
    give(link, NOBODY)
    before = snapshot(top)
    changed = f"--- a/home/link/canary\n+++ b/home/link/canary\n@@ -1 +1 @@\n-{CANARY}+new\n"
    renamed = "diff --git a/home/link/canary b/out\nrename from home/link/canary\nrename to out\n"
    renamed += changed.replace("b/home/link/canary", "b/out")
    for text in changed, renamed:
        put(site.root / "files/deep.patch", text)
        assert "planted" in site.refusal("file.patch", top, source="salt://deep.patch", options="-p1 --silent")
    for options in f"-C {link} -xf", f"--directory={top} -Chome/link -xf":
        unpacking = {"archive.tar": [options, site.root / "files/flat.tar"]}
        assert "planted" in site.refusal("module.run", "any", **unpacking)
    assert snapshot(top) == before


def test_no_home_is_moved_or_removed_behind_a_planted_link(machine):
    machine.sh("cd /srv; mkdir -p home private/guest; ln -s ../private home/link; chown -h nobody home home/link")
    machine.sh("useradd --no-create-home --home /srv/home/link/guest guest")
    assert "planted" in machine.refusal("user.present", "guest", home="/srv/new", persist_home=True)
    assert "planted" in machine.refusal("user.absent", "guest", purge=True)
    assert machine.sh("ls /srv/private") == "guest\n"
