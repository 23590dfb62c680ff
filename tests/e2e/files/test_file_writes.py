"""What a file keeps when it is edited or replaced."""

import os
import struct

import pytest
from lab import put
from sls import outcome

CAPABILITY = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)
PATCH = "--- a\n+++ b\n@@ -1 +1 @@\n-a: 1\n+a: 2\n"
EDITS = {
    "replace": ("file.replace", {"pattern": "1", "repl": "2", "backup": False}),
    "line": ("file.line", {"content": "a: 2", "match": "a", "mode": "replace"}),
    "blockreplace": ("file.blockreplace", {"content": "b", "prepend_if_not_found": True, "backup": False}),
    "comment": ("file.comment", {"regex": "^a", "backup": False}),
    "append": ("file.append", {"text": "b"}),
    "prepend": ("file.prepend", {"text": "b"}),
    "keyvalue": ("file.keyvalue", {"key": "a", "value": 2, "separator": ": "}),
    "merge": ("file.serialize", {"dataset": {"b": 2}, "merge_if_exists": True}),
    "patch": ("file.patch", {"source": "salt://patch"}),
    "ini": ("ini.options_present", {"sections": {"a": 2}, "separator": ":"}),
}
FUNCTIONS = [["file.write", "/srv/file", "b"], ["file.append", "/srv/file", "b"], ["file.prepend", "/srv/file", "b"],
             ["hashutil.base64_decodefile", "aGkK", "/srv/file"], ["cp.get_file", "salt://patch", "/srv/file"]]


def metadata(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode, {name: os.getxattr(path, name) for name in os.listxattr(path)}


@pytest.fixture
def decorated(machine):
    """/srv/file, with all that a careless writer loses. /srv/other is the same file."""
    put(machine.minion.root / "files/patch", PATCH)
    machine.write("/srv/file", "a: 1\n")
    machine.sh("cd /srv; chown daemon:bin file; chmod 6750 file; setfacl -m u:nobody:r file; ln file other")
    path = machine.path("/srv/file")
    os.setxattr(path, "trusted.note", b"kept")
    os.setxattr(path, "security.capability", CAPABILITY)
    return path


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_keeps_the_file_itself(machine, decorated, edit):
    function, arguments = EDITS[edit]
    before = metadata(decorated)
    machine.sh("rm /srv/other")
    with decorated.open("a") as writer:
        machine.ensure(function, "/srv/file", **arguments)
        assert metadata(decorated) == before
        edited = machine.read("/srv/file")
        writer.write("later\n")
    assert machine.read("/srv/file") == edited + "later\n"
    assert machine.sh("ls -A /srv") == "file\n"


@pytest.mark.parametrize("words", FUNCTIONS, ids=lambda words: words[0])
def test_a_function_keeps_hard_links_and_attributes(machine, decorated, words):
    before = metadata(decorated)
    machine.call(*words)
    assert machine.read("/srv/other") == machine.read("/srv/file") != "a: 1\n"
    assert metadata(decorated) == before


def test_new_content_replaces_one_name_and_keeps_its_attributes(machine, decorated):
    before = metadata(decorated)
    machine.ensure("file.managed", "/srv/file", contents="new")
    assert (machine.read("/srv/file"), machine.read("/srv/other")) == ("new\n", "a: 1\n")
    assert metadata(decorated) == before
    machine.ensure("file.managed", "/srv/file", contents="newer", mode="640")
    assert machine.sh("getfacl -cE /srv/file").split() == [
        "user::rw-", "user:nobody:r--", "group::r-x", "mask::r--", "other::---"]


def test_a_backup_and_a_move_to_another_disk_keep_attributes_and_times(machine, decorated):
    os.utime(decorated, (1000, 1000))
    before = metadata(decorated)
    machine.ensure("file.replace", "/srv/file", pattern="1", repl="2")
    machine.sh("mkdir /srv/d; mv /srv/file.bak /srv/d; setfacl -m u:bin:rx /srv/d; touch -d @2000 /srv/d")
    of_directory = metadata(machine.path("/srv/d"))
    machine.ensure("file.rename", "/run/d", source="/srv/d")
    assert (metadata(machine.path("/run/d/file.bak")), metadata(machine.path("/run/d"))) == (before, of_directory)
    assert machine.sh("stat -c %Y /run/d/file.bak /run/d") == "1000\n2000\n"


def test_a_default_acl_applies_to_new_files_only(machine):
    machine.sh("cd /srv; echo old >old; setfacl -dm u:daemon:rwx,o::- .; touch by-hand")
    before = metadata(machine.path("/srv/old"))
    machine.ensure("file.managed", "/srv/old", contents="new")
    machine.ensure("file.managed", "/srv/new", contents="new")
    assert metadata(machine.path("/srv/old")) == before
    assert metadata(machine.path("/srv/new")) == metadata(machine.path("/srv/by-hand"))


@pytest.mark.parametrize("root", ["rw", "ro"])
@pytest.mark.parametrize("function, arguments", [
    ("file.managed", {"contents": "a=2"}),
    ("file.replace", {"pattern": "1+", "repl": "2"}),
    ("ini.options_present", {"sections": {"a": 2}}),
])
def test_a_mounted_file_is_written_through(machine, root, function, arguments):
    machine.sh(f"echo a=111 >/run/file; touch /srv/file; mount -o remount,{root} /srv")
    machine.sh("mount --bind /run/file /srv/file")
    machine.ensure(function, "/srv/file", **arguments)
    assert machine.read("/run/file") == "a=2\n"


def test_files_of_the_kernel(machine):
    """Both belong to the machine's own network namespace."""
    machine.sh("mkdir /srv/proc /srv/sys; mount -t proc proc /srv/proc; mount -t sysfs sysfs /srv/sys")
    for path in ("/srv/proc/sys/net/ipv4/ip_default_ttl", "/srv/sys/class/net/lo/tx_queue_len"):
        machine.call("file.write", path, "99")
        assert machine.sh(f"cat {path}") == "99\n"
        machine.ensure("file.replace", path, pattern="99", repl="98")
        machine.ensure("file.managed", path, contents="7")
        machine.call("file.append", path, "8")
        assert machine.sh(f"cat {path}") == "8\n"


def test_pipes_and_devices_are_written_to_and_never_replaced(machine):
    machine.sh("mkfifo /srv/pipe; mknod /srv/null c 1 3; ln -s null /srv/masked")
    reader = os.open(machine.path("/srv/pipe"), os.O_RDONLY | os.O_NONBLOCK)
    for function in ("file.write", "file.append"):
        machine.call(function, "/srv/pipe", "word")
        machine.call(function, "/srv/masked", "word")
    assert os.read(reader, 100) == b"word\nword\n"
    os.close(reader)
    assert "not a regular file" in machine.refusal("file.managed", "/srv/masked", contents="x")
    assert machine.sh("stat -c %F /srv/*") == "symbolic link\ncharacter special file\nfifo\n"


@pytest.mark.parametrize("function", ["file.append", "file.prepend"])
def test_an_edit_that_does_not_fit_changes_nothing(machine, function):
    machine.sh("mkdir /srv/small; mount -t tmpfs -o size=32k scratch /srv/small; echo old >/srv/small/file")
    for size in {"file.append": [80000], "file.prepend": [20000, 80000]}[function]:
        assert "No space left" in machine.refusal(function, "/srv/small/file", text="x" * size)
        assert machine.sh("ls -A /srv/small; cat /srv/small/file") == "file\nold\n"


def test_an_append_only_log_with_holes_is_appended_to(machine):
    machine.write("/srv/log", "x" * 600 + "\0\0\xff\n")
    machine.sh("chattr +a /srv/log")
    machine.call("file.append", "/srv/log", "one")
    machine.ensure("file.append", "/srv/log", text="two")
    assert machine.read("/srv/log") == "x" * 600 + "\0\0\xff\none\ntwo\n"


@pytest.mark.parametrize("function, arguments, before, after", [
    ("file.replace", {"pattern": "^a=.*", "repl": "a=2"}, "a=1\r\nb\r\n", "a=2\r\nb\r\n"),
    ("file.replace", {"pattern": "\\r", "repl": ""}, "a\r\nb\r\n", "a\nb\n"),
    ("file.replace", {"pattern": "a", "repl": "b", "encoding": "utf-16"}, "\xfe\xff\0a", "\xfe\xff\0b"),
    ("file.replace", {"pattern": "a", "repl": "b", "encoding": "utf-8-sig"}, "a", "b"),
    ("file.line", {"content": "c", "match": "b", "mode": "replace"}, "a\nb", "a\nc"),
    ("file.keyvalue", {"key": "b", "value": 2}, "\xe9\r\nb = 1", "\xe9\r\nb = 2"),
    ("file.blockreplace", {"marker_start": "<", "marker_end": ">", "content": "n"},
     "\xff\xfe<\0\n\0>\0\n\0", "\xff\xfe<\0\n\0n\0\n\0>\0\n\0"),
    ("file.serialize", {"dataset": {"b": 2}, "merge_if_exists": True},
     "\xef\xbb\xbfa: 1\r\n", "\xef\xbb\xbfa: 1\r\nb: 2\r\n"),
    ("file.serialize", {"dataset": {"b": {}}, "merge_if_exists": True, "serializer": "configparser"},
     "[a]\rx=1\r", "[a]\nx = 1\n\n[b]\n\n\n"),
    ("ini.options_present", {"sections": {"a": 2}}, "a=1\r\nb=1", "a=2\r\nb=1"),
    ("ini.options_present", {"sections": {"a": "\xe9"}, "encoding": "latin_1"}, "a=1\nb=\xfc\n", "a=\xe9\nb=\xfc\n"),
])
def test_an_edit_keeps_line_ends_and_encoding(machine, function, arguments, before, after):
    machine.write("/srv/file", before)
    machine.ensure(function, "/srv/file", **arguments)
    assert machine.read("/srv/file") == after


def test_attrs_unlock_a_file_only_for_the_state_that_names_them(machine):
    assert machine.ensure("file.managed", "/srv/file", contents="1", attrs="id")["changes"]["attrs"] == {
        "old": "", "new": "id"}
    assert "not permitted" in machine.refusal("file.managed", "/srv/file", contents="2")
    assert list(machine.ensure("file.managed", "/srv/file", contents="2", attrs="id")["changes"]) == ["diff"]
    machine.ensure("file.managed", "/srv/file", mode="600", attrs="A")
    assert machine.sh("lsattr /srv/file").split()[0].replace("-", "") == "A"
    assert "chattr" in machine.refusal("file.managed", "/srv/file", attrs="?")


def test_selinux_changes_only_the_parts_that_it_names(machine):
    if os.path.exists("/sys/fs/selinux/enforce"):
        pytest.skip("it would change this machine's policy")
    machine.write("/srv/file", "")
    assert outcome(machine.once("file.managed", "/srv/file", selinux={"setype": "etc_t"})) == "failed"
    os.setxattr(machine.path("/srv/file"), "security.selinux", b"system_u:object_r:var_t:s0:c1\0")
    result = machine.ensure("file.managed", "/srv/file", contents="new", selinux={"setype": "etc_t"})
    assert result["changes"]["selinux"] == {"Old": "Type: var_t", "New": "Type: etc_t"}
    assert os.getxattr(machine.path("/srv/file"), "security.selinux") == b"system_u:object_r:etc_t:s0:c1\0"
