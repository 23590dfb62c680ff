"""The file states, on a scratch machine."""

import hashlib
import io
import tarfile
import zipfile

import pytest
from lab import put
from sls import outcome


@pytest.mark.parametrize("function, arguments, before, after", [
    ("replace", {"pattern": "^port=.*", "repl": "port=2"}, "caf\xe9\nport=1\n", "caf\xe9\nport=2\n"),
    ("replace", {"pattern": "^b=.*", "repl": "b=2", "append_if_not_found": True}, "a=1", "a=1\nb=2\n"),
    ("line", {"content": "b", "mode": "ensure", "after": "^a"}, "a\r\nc\r\n", "a\r\nb\r\nc\r\n"),
    ("line", {"match": "b", "mode": "delete"}, "a\nb\nc\n", "a\nc\n"),
    ("blockreplace", {"marker_start": "# <", "marker_end": "# >", "content": "new"},
     "a\n# <\nold\n# >\n", "a\n# <\nnew\n# >\n"),
    ("append", {"text": ["a", "b"]}, "a", "a\nb\n"),
    ("prepend", {"text": "first"}, "a\n", "first\na\n"),
    ("comment", {"regex": "^b"}, "a\nb\n", "a\n#b\n"),
    ("uncomment", {"regex": "^b"}, "a\n#b\n", "a\nb\n"),
    ("keyvalue", {"key": "Port", "value": "2", "separator": " "}, "Port 1\nUser a\n", "Port 2\nUser a\n"),
    ("serialize", {"dataset": {"b": 2}, "serializer": "yaml", "merge_if_exists": True}, "a: 1\n", "a: 1\nb: 2\n"),
    ("managed", {"contents": ["a", "b"]}, "old", "a\nb\n"),
    ("decode", {"encoded_data": "aGk="}, "old", "hi"),
])
def test_edits(machine, function, arguments, before, after):
    machine.write("/srv/file", before, 0o640)
    machine.ensure(f"file.{function}", "/srv/file", **arguments)
    assert machine.read("/srv/file") == after
    assert machine.sh("stat -c %a /srv/file") == "640\n"


def test_ini_keeps_what_it_was_not_asked_about(machine):
    machine.write("/srv/a.ini", "; caf\xe9\n[main]\n  kept = 1\n  port = 1\n[old]\nx = 1\n")
    machine.ensure("ini.options_present", "/srv/a.ini", sections={"main": {"port": 2}})
    machine.ensure("ini.sections_absent", "/srv/a.ini", sections=["old"])
    assert machine.read("/srv/a.ini") == "; caf\xe9\n[main]\n  kept = 1\n  port = 2\n"
    machine.ensure("ini.options_absent", "/srv/a.ini", sections={"main": ["port"]})
    assert machine.call("ini.get_section", "/srv/a.ini", "main") == {"kept": "1"}


def test_managed_from_a_template(machine):
    put(machine.minion.root / "files/motd", "{{ greeting }} {{ grains.id }}\n")
    machine.ensure("file.managed", "/srv/a/motd", source=["salt://gone", "salt://motd"], template="jinja",
                   context={"greeting": "hi"}, makedirs=True, user="daemon", group="bin", mode="0640")
    assert machine.sh("cat /srv/a/motd; stat -c '%U %G %a' /srv/a/motd") == "hi machine\ndaemon bin 640\n"
    assert "check_cmd" in machine.refusal("file.managed", "/srv/a/motd", contents="bad", check_cmd="grep good")
    assert outcome(machine.once("file.managed", "/srv/a/motd", contents="good", check_cmd="grep good")) == "changed"


def test_a_full_disk_leaves_the_old_file(machine):
    machine.sh("mkdir /srv/small; mount -t tmpfs -o size=8k scratch /srv/small; echo old >/srv/small/file")
    assert "No space left" in machine.refusal("file.managed", "/srv/small/file", contents="x" * 20000)
    assert machine.sh("ls -A /srv/small; cat /srv/small/file") == "file\nold\n"


def test_recurse_and_clean(machine):
    put(machine.minion.root / "files/site/deep/page", "page\n")
    machine.write("/srv/site/stray", "")
    machine.ensure("file.recurse", "/srv/site", source="salt://site", clean=True, file_mode="600", dir_mode="700")
    assert machine.sh("find /srv/site -mindepth 1 -printf '%P %m\n'") == "deep 700\ndeep/page 600\n"


def test_directories_links_and_moves(machine):
    machine.ensure("file.directory", "/srv/a/b", makedirs=True, mode="750")
    machine.write("/srv/a/b/file", "text")
    machine.ensure("file.directory", "/srv/a", user="daemon", recurse=["user"])
    machine.ensure("file.symlink", "/srv/link", target="/srv/a")
    machine.ensure("file.copy", "/srv/copy", source="/srv/a/b/file", preserve=True)
    machine.ensure("file.rename", "/srv/moved", source="/srv/copy")
    machine.ensure("file.absent", "/srv/link")
    assert machine.sh("ls /srv; stat -c %U /srv/moved /srv/a/b/file") == "a\nmoved\ndaemon\ndaemon\n"


def test_tidied_spares_fresh_files(machine):
    machine.sh("touch /srv/fresh; touch -d '10 days ago' /srv/old")
    machine.ensure("file.tidied", "/srv", age=5)
    assert machine.sh("ls /srv") == "fresh\n"


def test_accumulated_text_reaches_a_block(machine):
    machine.write("/srv/file", "")
    text = {"filename": "/srv/file", "text": "one", "require_in": [{"file": "s1"}]}
    block = {"append_if_not_found": True}
    machine.run([("file.accumulated", "hosts", text), ("file.blockreplace", "/srv/file", block)])
    assert machine.read("/srv/file").splitlines()[1] == "one"


def test_patch(machine):
    machine.write("/srv/file", "a\n")
    put(machine.minion.root / "files/fix", "--- file\n+++ file\n@@ -1 +1 @@\n-a\n+b\n")
    machine.ensure("file.patch", "/srv/file", source="salt://fix")
    assert machine.read("/srv/file") == "b\n"


@pytest.mark.parametrize("name", ["app.tar.gz", "app.zip"])
def test_archive(machine, name):
    path = put(machine.minion.root / "files" / name, "")
    if name.endswith("zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("app/readme", "")
    else:
        with tarfile.open(path, "w:gz") as archive:
            archive.addfile(tarfile.TarInfo("app/readme"), io.BytesIO())
    assert "sha256" in machine.refusal("archive.extracted", "/srv/out", source=str(path), source_hash="0" * 64)
    machine.ensure("archive.extracted", "/srv/out", source=f"salt://{name}", user="daemon",
                   source_hash=hashlib.sha256(path.read_bytes()).hexdigest())
    assert machine.sh("stat -c %U /srv/out/app/readme") == "daemon\n"


def test_git(machine):
    commit = "git -C /srv/origin -c user.name=test -c user.email=test@example.com commit -qam"
    machine.sh(f"git init -qb main /srv/origin; echo 1 >/srv/origin/v; git -C /srv/origin add v; {commit} one")
    machine.sh("git -C /srv/origin tag first")
    machine.ensure("git.latest", "/srv/origin", target="/srv/clone", rev="main")
    machine.sh(f"echo 2 >/srv/origin/v; {commit} two")
    machine.write("/srv/clone/v", "edited")
    assert "force_reset" in machine.refusal("git.latest", "/srv/origin", target="/srv/clone", rev="main")
    machine.ensure("git.latest", "/srv/origin", target="/srv/clone", rev="main", force_reset=True)
    machine.ensure("git.detached", "/srv/origin", target="/srv/pinned", rev="first")
    machine.ensure("git.config_set", "core.editor", value="vi", repo="/srv/clone")
    assert machine.sh("cat /srv/clone/v /srv/pinned/v; git -C /srv/clone config core.editor") == "2\n1\nvi\n"
