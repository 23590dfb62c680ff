"""The finer arguments of the file states and functions."""

import pytest
from lab import put
from sls import outcome

TREE = "cd /srv; mkdir -p d/s/t o/p; touch d/f d/s/g d/s/t/h o/x o/p/y; ln -s ../o d/to-o; ln -s d link"


def found(machine, tests, root="/srv"):
    return sorted(machine.sh(f"find {root} -mindepth 1 {tests} -printf '%P\n'").split())


def serve(machine, files):
    for name, content in files.items():
        put(machine.minion.root / "files" / name, content)
    return machine.minion.root / "files"


@pytest.mark.parametrize("name, arguments, owned", [
    ("d", {"max_depth": 0}, "d"),
    ("d", {"max_depth": 1}, "d d/f d/s d/to-o"),
    ("d", {"max_depth": 2, "follow_symlinks": True}, "d d/f d/s d/s/g d/s/t o"),
    ("d", {"recurse": ["user", "group", "ignore_dirs"]}, "d d/f d/s/g d/s/t/h"),
    ("link", {"max_depth": 1}, "d/f d/s d/to-o"),
    ("link", {"recurse": [], "follow_symlinks": True}, "d"),
])
def test_how_far_a_directorys_owner_reaches(machine, name, arguments, owned):
    machine.sh(TREE)
    machine.ensure("file.directory", f"/srv/{name}", **{"user": "daemon", "recurse": ["user"], **arguments})
    assert found(machine, "-user daemon") == owned.split()


@pytest.mark.parametrize("owner, mode", [("root", "6755"), ("nobody", "755")])
def test_a_users_program_gains_no_rights_from_a_new_owner(machine, owner, mode):
    machine.sh(f"{TREE}; chown {owner} d/f; chmod 6755 d/f")
    machine.ensure("file.directory", "/srv/d", user="daemon", recurse=["user"])
    assert found(machine, f"-type f -user daemon -perm {mode}", "/srv/d") == ["f"]


@pytest.mark.parametrize("pattern, left", [
    ("s", "s s/g s/t s/t/h"), ("*/g", "s s/g"), ("s*", "s s/g s/t s/t/h"), ("E@^s(|/g)$", "s s/g"),
])
def test_clean_spares_what_the_pattern_matches(machine, pattern, left):
    machine.sh(TREE)
    machine.ensure("file.directory", "/srv/d", clean=True, exclude_pat=pattern)
    assert found(machine, "", "/srv/d") == left.split()


@pytest.mark.parametrize("arguments, left", [
    ({"rmdirs": True}, "s s/t s/t/h"),
    ({"followlinks": True, "rmlinks": False, "exclude": ["g"]}, "s s/g s/t s/t/h to-o"),
    ({"rmdirs": True, "matches": ["old", "s"]}, "f s s/g s/t s/t/h to-o"),
])
def test_tidied_takes_a_directory_only_if_all_in_it_is_old(machine, arguments, left):
    machine.sh(TREE + "; mkdir d/old; touch d/old/x; find . -exec touch -hd '9 days ago' {} +; touch d/s/t/h")
    machine.ensure("file.tidied", "/srv/d", age=5, time_comparison="mtime", **arguments)
    assert [name for name in found(machine, "", "/srv/d") if name != "old"] == left.split()


def test_pruned_and_rmdir(machine):
    machine.sh("mkdir -p /srv/d/a/b /srv/d/full; touch /srv/d/full/file")
    assert machine.call("file.rmdir", "/srv/d/a") is False
    assert machine.call("file.rmdir", "/srv/d/a", "recurse=True", "verbose=True", "older_than=1")["deleted"] == []
    assert machine.ensure("file.pruned", "/srv/d", ignore_errors=True)["changes"] == {
        "deleted": ["/srv/d/a", "/srv/d/a/b"]}
    assert outcome(machine.once("file.pruned", "/srv/d")) == "failed"


@pytest.mark.parametrize("retain, left", [
    ({"most_recent": 2}, "20250106-01 20250106-02"),
    ({"first_of_day": 2}, "20250101-01 20250106-01"),
    ({"first_of_week": 1}, "20241230-01 20250106-01"),
    ({"first_of_year": "all", "most_recent": 1}, "20241105-01 20250101-01 20250106-02"),
    ({"first_of_month": 2}, "20241230-01 20250101-01"),
])
def test_retention_schedule(machine, retain, left):
    machine.sh("cd /srv; touch 20241105-01 20241230-01 20250101-01 20250106-01 20250106-02 20250231-01")
    machine.ensure("file.retention_schedule", "/srv", retain=retain, strptime_format="%Y%m%d-%H")
    assert found(machine, "") == [*left.split(), "20250231-01"]


def test_retention_by_time_of_change(machine):
    machine.sh("cd /srv; for hour in 14 16 17; do touch -d 2025-01-01T$hour:00Z $hour; done")
    for retain in ({}, {"most_recnt": 1}, {"most_recent": "many"}):
        machine.refusal("file.retention_schedule", "/srv", retain=retain)
    machine.ensure("file.retention_schedule", "/srv", retain={"first_of_day": 2}, timezone="Asia/Tokyo")
    assert found(machine, "") == ["14", "16"]


def test_recurse_with_binaries_links_and_no_cache(machine):
    files = serve(machine, {"site/logo": b"\x89\0{{ \xff\r\n", "site/page": "{{ 1 + 1 }}\n"})
    (files / "site/link").symlink_to("page")
    machine.ensure("file.recurse", "/srv/site", source="salt://site", template="jinja", keep_symlinks=True,
                   user="daemon", keep_source=False)
    assert (machine.read("/srv/site/logo"), machine.read("/srv/site/link")) == ("\x89\0{{ \xff\r\n", "2\n")
    assert found(machine, "-type l -user daemon") == ["site/link"]
    assert not machine.call("cp.is_cached", "salt://site/page")


def test_recurse_merges_sources_and_goes_on_past_a_failure(machine):
    serve(machine, {"one/a/in": "1", "one/b": "1", "two/a": "2", "two/b/in": "2", "two/c": "2", "two/d": "2"})
    machine.sh("mkdir -p /srv/c; touch /srv/stray")
    result = machine.once("file.recurse", "/srv", source=["salt://one", "salt://two"], merge=True)
    assert (outcome(result), "/srv/c" in result["comment"]) == ("failed", True)
    assert machine.sh("cd /srv; cat a/in b d") == "112"


@pytest.mark.parametrize("arguments, after", [
    ({"contents": "{{ x }}", "template": "jinja", "defaults": {"x": {"a": 1}}, "context": {"x": {"b": 2}}},
     "{'b': 2}\n"),
    ({"contents": "{{ mode }}", "template": "jinja", "mode": 640}, "0640\n"),
    ({"contents": {"a": 1}}, "{'a': 1}\n"),
    ({"contents": "\xe9\u20ac", "encoding": "latin-1", "encoding_errors": "replace"}, "\xe9?\n"),
    ({"contents_pillar": ["a", "b"]}, "A\n\nB\n"),
    ({"contents_pillar": "unset", "mode": 600}, "old"),
])
def test_contents(machine, arguments, after):
    put(machine.minion.root / "pillar/top.sls", "base: {'*': [data]}")
    put(machine.minion.root / "pillar/data.sls", '{a: "A\\n", b: B, unset: null}')
    machine.write("/srv/file", "old")
    machine.ensure("file.managed", "/srv/file", **arguments)
    assert machine.read("/srv/file") == after


def test_a_link_that_is_not_followed_stays_unless_there_is_content(machine):
    machine.sh("cd /srv; echo old >file; ln -s file link")
    machine.ensure("file.managed", "/srv/link", follow_symlinks=False, user="daemon")
    assert found(machine, "-type l -user daemon") == ["link"]
    machine.ensure("file.managed", "/srv/link", follow_symlinks=False, contents="new")
    assert machine.sh("cat /srv/file /srv/link") == "old\nnew\n"


@pytest.mark.parametrize("arguments, watcher", [
    ({"contents": "b\na # x", "ignore_ordering": True}, "same"),
    ({"contents": "b\n a # x", "ignore_ordering": True}, "changed"),
    ({"contents": " b\n\na # x", "ignore_whitespace": True}, "same"),
    ({"contents": "# new\na # y\nb", "ignore_comment_characters": "#"}, "same"),
    ({"contents": "b\na # x", "ignore_ordering": True, "mode": 600}, "changed"),
])
def test_ignored_changes_are_made_and_set_nothing_off(machine, arguments, watcher):
    machine.write("/srv/file", "a # x\nb\n")
    results = machine.run([("file.managed", "/srv/file", arguments),
                           ("test.succeed_with_changes", "watcher", {"onchanges": ["s0"]})])
    assert [outcome(result) for result in results] == ["changed", watcher]


SSHD = "#Port 1\n# Port is prose\nPort 2\nPort 3\nMatch x\n  Port 4\n"


@pytest.mark.parametrize("arguments, before, after", [
    ({}, SSHD, "#Port 1\n# Port is prose\nPort 5\nMatch x\n  Port 4\n"),
    ({"count": -1}, SSHD, "#Port 1\n# Port is prose\nPort 5\nPort 5\nMatch x\n  Port 4\n"),
    ({"count": 0, "append_if_not_found": True}, "Port 2\nUser a\n", "User a\n"),
    ({"uncomment": "#"}, "# Port is prose\n#Port 1\n", "# Port is prose\nPort 5\n"),
    ({"prune": True}, "# note\nPort 2\nUser a\n", "Port 5\n"),
    ({"key": "port", "key_ignore_case": True}, "PORT\t2\n", "PORT\t5\n"),
    ({"key": "a b", "separator": "\t"}, "a b\t2\n", "a b\t5\n"),
    ({"separator": "="}, "Port = 1\n[b]\nPort = 2\n", "Port = 5\n[b]\nPort = 2\n"),
    ({"create_if_missing": True}, None, "Port 5\n"),
])
def test_keyvalue(machine, arguments, before, after):
    if before:
        machine.write("/srv/file", before)
    machine.ensure("file.keyvalue", "/srv/file", **{"key": "Port", "value": 5, "separator": " ", **arguments})
    assert machine.read("/srv/file") == after


SCALARS = 'b: 0660\nd: 2030-06-30\ne:\nf: 1.10\ng: "1e3"\nh: 0x1F\nk: |\n  text\nt: !!str 5\nu: \xc3\xa9\nv: yes\n'


@pytest.mark.parametrize("serializer, options, before, after", [
    ("yaml", [], SCALARS, "a:\n  n: 1\n" + SCALARS),
    ("yaml", [], "on: push\n", "on: push\na:\n  n: 1\n"),
    ("yaml", [], "b: &x {q: 1}\na: *x\nc: *x\n", "a:\n  n: 1\n  q: 1\nb: &x\n  q: 1\nc: *x\n"),
    ("json", [{"strict": False}], '{"b": 1.10, "c": "\t"}',
     '{\n  "a": {\n    "n": 1\n  },\n  "b": 1.10,\n  "c": "\\t"\n}\n'),
    ("configparser", [], "[DEFAULT]\nx=1\n[a]\nKey: %(x)s\n  more\n",
     "[DEFAULT]\nx = 1\n\n[a]\nKey = %(x)s\n\tmore\nn = 1\n\n\n"),
])
def test_a_merge_keeps_the_other_values_as_they_were_spelled(machine, serializer, options, before, after):
    machine.write("/srv/file", before)
    machine.ensure("file.serialize", "/srv/file", dataset={"a": {"n": 1}}, serializer=serializer,
                   deserializer_opts=options, merge_if_exists=True)
    assert machine.read("/srv/file") == after


@pytest.mark.parametrize("serializer, before, complaint", [
    ("yaml", "a: 1\na: 2\n", "line 2"), ("yaml", "a: !vault x\n", "the tag"), ("yaml", "[1]", "needs a map"),
    ("json", '{"a": "\t"}', "line 1"), ("configparser", "[a]\nbare\n", "line 2"),
])
def test_a_file_that_cannot_be_merged_stays(machine, serializer, before, complaint):
    machine.write("/srv/file", before)
    assert complaint in machine.refusal("file.serialize", "/srv/file", dataset={"b": {}}, serializer=serializer,
                                        merge_if_exists=True)
    assert machine.read("/srv/file") == before


def test_deserialize(machine):
    machine.write("/srv/ini", "[DEFAULT]\nx = 1\n[a]\nKey = %(x)s%%\n")
    text = "{{ [salt.slsutil.deserialize('configparser', salt.file.read('/srv/ini'))," \
           "    salt.slsutil.deserialize('yaml', 'm: 0660')] }}"
    machine.ensure("file.managed", "/srv/out", contents=text, template="jinja")
    assert machine.read("/srv/out") == "[{'a': {'x': '1', 'key': '1%'}}, {'m': 432}]\n"


def test_copies_and_links_get_their_users_group(machine):
    machine.sh("cd /srv; touch original; ln -s original link; chown -h bin link")
    machine.ensure("file.copy", "/srv/copy", source="/srv/original", user="daemon")
    machine.ensure("file.symlink", "/srv/link", target="copy", inherit_user_and_group=True)
    assert machine.sh("stat -c %U:%G /srv/copy /srv/link") == "daemon:daemon\nbin:root\n"


@pytest.mark.parametrize("function, name, source", [
    ("file.copy", "/srv/d", "/srv/link/f"), ("file.copy", "/srv/d/s", "/srv/link"),
    ("file.rename", "/srv/d/s", "/srv/d"),
])
def test_force_never_removes_the_source(machine, function, name, source):
    machine.sh(TREE)
    before = found(machine, "")
    assert "source" in machine.refusal(function, name, source=source, force=True)
    assert found(machine, "") == before


def test_a_backup_stays_on_its_disk_if_it_must(machine):
    machine.write("/srv/file", "old")
    assert "cross-device" in machine.refusal("file.symlink", "/srv/file", target="x", backupname="/run/old",
                                             disallow_copy_and_unlink=True)


def test_a_patch_that_fails_saves_its_rejects(machine):
    serve(machine, {"patch": "--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n"})
    machine.write("/srv/file", "z\n")
    assert "cleanly" in machine.refusal("file.patch", "/srv/file", source="salt://patch", reject_file="/srv/rejects")
    assert (machine.read("/srv/file"), "+b" in machine.read("/srv/rejects")) == ("z\n", True)


@pytest.mark.parametrize("words, result", [
    (["iname=*.log"], ["/srv/A.LOG", "/srv/d/b; c.log"]),
    (["size=+1k", "type=f", "print=name,size,mode,user"], [["A.LOG", 2048, 0o644, "root"]]),
    (["mtime=1w2d"], ["/srv/A.LOG"]),
    (["mtime=-1h", "type=f", "owner=daemon,0"], ["/srv/d/b; c.log"]),
    (["grep=ne+dle", "exec=wc -l {}"], ["wc -l /srv/d/b; c.log:\n1 /srv/d/b; c.log\n\n"]),
    (["name=d", "delete=d", "test=True"], ["/srv/d"]),
])
def test_find(machine, words, result):
    machine.sh("cd /srv; mkdir d; truncate -s 2k A.LOG; touch -d '10 days ago' A.LOG; echo needle >'d/b; c.log'")
    assert machine.call("file.find", "/srv", *words) == result
    assert machine.call("file.find", "/srv", "delete") == ["/srv/A.LOG", "/srv/d/b; c.log"]
    assert found(machine, "") == ["d"]


def test_get_diff_and_search(machine):
    machine.sh("cd /srv; printf 'a\nb\n' >one; printf 'b\na\n' >two; ln one link")
    assert machine.call("file.get_diff", "/srv/one", "/srv/two", "ignore_ordering=True", "show_changes=False") == [
        False, "<show_changes=False>"]
    assert machine.call("file.replace", "/srv/one", "^b", "c", "search_only=True") is True
    machine.call("file.replace", "/srv/one", "^b", "c", "preserve_inode=False")
    assert machine.sh("cat /srv/one /srv/link") == "a\nc\na\nb\n"
