"""A guard is never dropped, an empty list means none, and real trees' undeclared arguments still run."""

import json
import os
import tarfile

import pytest
from lab import put
from sls import outcome
from solo import Solo

CUSTOM = """
def made(name, **kwargs):
    open(name, 'w').close()
    return {'name': name, 'result': True, 'changes': {'new': name}, 'comment': ''}
"""


@pytest.fixture(scope="module")
def solo(module_lab):
    made = Solo(module_lab)
    put(made.root / "files/_states/own.py", CUSTOM)
    put(made.root / "files/dir/a", "a")
    made.call("saltutil.sync_all")
    return made


def apply(solo, text, *flags):
    put(solo.root / "files/case.sls", text)
    return {result["__id__"]: result for result in solo.call("state.apply", "case", *flags).values()}


def make(solo, path, function, **arguments):
    """Has the state make `path`."""
    name, own = {"cmd.run": (f"touch {path}", {}), "module.run": ("file.touch", {"m_name": path}),
                 "file.managed": (path, {"contents": "a"})}.get(function, (path, {}))
    return solo.once(function, name, **own | arguments)


OTHER = [{"test": "other"}]
JINJA = {"template": "jinja"}


@pytest.mark.parametrize(("function", "arguments"), [
    *[("cmd.run", {key: "true"}) for key in ("unles", "nuless", "Unless", "unless_any", "only_if", "only-if", "onlyIf",
                                             "onlif", "not_if", "when", "checkcmd", "run_as")],
    *[("cmd.run", {key: OTHER}) for key in ("on_changes", "onchange", "on_fail", "onchanges-in", "reqiure", "requre",
                                            "requires_in", "wacth", "watchin", "pre_req", "listens")],
    ("cmd.run", {"create": "/"}), ("cmd.run", {"creats": ["/"]}), ("cmd.run", {"umsk": "077"}),
    ("cmd.run", {"nolog": True}), ("cmd.run", {"fail_hard": True}), ("cmd.run", {"test": True}),
    *[("file.managed", {key: "0600"}) for key in ("file_mode", "filemode", "mdoe", "mod", "Mode", "chmod", "perms")],
    ("file.managed", {"mode": "0644", "file_mode": "0600"}),
    ("file.managed", {"sourcehash": "sha256=00"}), ("file.managed", {"checksum": "00"}),
    ("file.managed", JINJA | {"file_mode": 600}), ("file.managed", JINJA | {"only_if": "false"}),
    ("file.managed", JINJA | {"requre": OTHER}), ("file.managed", {"show_change": False}),
    ("file.managed", {"repalce": False}), ("file.directory", {"dirmode": 700}), ("file.directory", {"chmod": 700}),
    ("own.made", {"unles": "true"}), ("own.made", {"on_changes": OTHER}), ("own.made", {"creats": "/"}),
    ("module.run", {"only_if": "false"}), ("module.run", {"onchange": OTHER}), ("module.run", {"mtim": 5}),
    ("module.run", {"test": True}), ("file.managed", {"tset": True}),
    ("cmd.run", {"chdir": "/"}), ("cmd.run", {"cdw": "/"}), ("cmd.run", {"usr": "nobody"}),
    ("cmd.run", {"hide_ouput": True}), ("cmd.run", {"output_log_level": "quiet"}),
    ("file.managed", {"craete": False}), ("file.managed", {"bakup": "minion"}), ("file.managed", {"signatur": "/a"}),
    ("file.managed", {"source_hash_sign": "/a"}), ("file.managed", {"signed_by": ["A"]}),
    ("file.directory", {"maxdepth": 0}), ("file.recurse", {"source": "salt://dir", "max_depth": 0}),
    ("file.recurse", {"source": "salt://dir", "exclude_pats": ["a"]}),
    ("archive.extracted", {"source": "salt://dir/a", "if_mising": "/"}),
], ids=str)
def test_a_near_miss_of_a_guard_is_refused_by_name(solo, tmp_path, function, arguments):
    result = make(solo, tmp_path / "made", function, onlyif=f"touch {tmp_path}/asked", **arguments)
    named = f"'{list(arguments)[-1]}'"
    assert (outcome(result), named in result["comment"], (tmp_path / "made").exists()) == ("failed", True, False)
    if function != "module.run" or "onlyif" in result["comment"]:
        assert not (tmp_path / "asked").exists()
        assert [error for error in solo.call("state.check", "case")["errors"] if named in error]


@pytest.mark.parametrize(("function", "arguments"), [
    ("file.managed", {"owner": "root", "content": "b", "force": True, "clean": True, "recurse": ["mode"],
                      "test": False}),
    ("file.managed", {"requires": [{"pkg": "elsewhere"}], "show_diff": False}),
    ("file.managed", JINJA | {"model": "x200", "node": 700, "code": 404, "ssl_mode": 600, "modes": ["a"], "when": "now",
                              "listen_on": ["::1"], "listens": [{"port": 80}], "required": True, "created": "today",
                              "patch": OTHER, "users": ["ann"], "run_as": "www", "test": True, "permissions": "rw"}),
    ("file.managed", {"required": [{"pkg": "elsewhere"}]}),
    ("file.directory", {"make_dirs": True, "create": True}),
    ("file.symlink", {"target": "/", "force": True, "owner": "root"}),
    ("file.recurse", {"source": "salt://dir", "clean": True, "force": True, "recurse": ["user"]}),
    ("file.recurse", JINJA | {"source": "salt://dir", "clean": True, "users": ["ann"], "groups": {"ops": 1}}),
    ("file.managed", {"mode": "0640", "file_mode": "0640"}),
    ("cmd.run", JINJA | {"cmd": "/bin/a", "users": "ann"}),
    ("cmd.run", {"user": "root", "environment": "a"}),
    ("own.made", {"create": True, "when": "now", "if": "eth0", "run_as": "www", "file_mode": 600, "test": True}),
    ("module.run", {"unrelated": 1}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_undeclared_arguments_still_run(solo, tmp_path, function, arguments):
    assert outcome(make(solo, tmp_path / "made", function, **arguments)) == "changed"
    assert solo.call("state.check", "case")["errors"] == []


@pytest.mark.parametrize(("function", "known", "unknown"), [
    ("file.absent", {"force": True, "onlyif": "true", "cwd": "/"}, "exclude"),
    ("file.tidied", {}, "max_age"),
    ("file.directory", {"clean": True}, "keep"),
    ("file.recurse", {"source": "salt://dir", "clean": True, "makedirs": True}, "keep"),
    ("file.recurse", {"source": "salt://dir", "clean": True, "template": "jinja", "port": 80}, "exclude"),
    ("file.symlink", {"target": "/", "force": True}, "backup"),
])
def test_an_unknown_argument_of_a_state_that_deletes(solo, tmp_path, function, known, unknown):
    data = put(tmp_path / "dir/data", "rows")
    assert f"'{unknown}'" in solo.refusal(function, data.parent, **known, **{unknown: "data"})
    assert data.exists() and solo.minion.run("call", "--retcode-passthrough", "state.check", "case").returncode == 1
    solo.expect("changed", function, data.parent, **known)
    assert not data.exists()


@pytest.mark.parametrize("function", ["pkg.removed", "pkg.purged", "pkgrepo.absent", "cron.absent", "mount.unmounted",
                                      "ssh_auth.manage", "schedule.absent", "beacon.absent"])
def test_an_unknown_argument_of_the_other_states_that_delete(solo, function):
    result = solo.expect("failed", function, "no-such-thing", "test=True", keep="a")
    assert "'keep' is unknown" in result["comment"]


@pytest.mark.parametrize(("first", "order", "wanted"), [
    ("nop", 2, "same"), ("fail_without_changes", 2, "failed"), ("nop", 0, "failed")])
def test_requires_is_refused_where_dropping_it_matters(solo, first, order, wanted):
    results = apply(solo, f"a: {{test.{first}: [order: 1]}}\nb: {{test.nop: [requires: [test: a], order: {order}]}}")
    assert outcome(results["b"]) == wanted


@pytest.mark.parametrize(("conditions", "wanted"), [
    ("unless: 'true', unless: 'false'", "same"), ("onlyif: 'false', onlyif: 'true'", "same"),
    ("onlyif: [['true', 'false']]", "same"), ("unless: [['true', 'false']]", "changed"), ("creates: [[/]]", "same"),
    ("creates: /, creates: /no/such", "same"), ("onlyif: 'true', onlyif: 'true'", "changed")])
def test_a_second_condition_does_not_drop_the_first(solo, conditions, wanted):
    assert outcome(apply(solo, f"a: {{test.succeed_with_changes: [{conditions}]}}")["a"]) == wanted


@pytest.mark.parametrize("blank", ["", " \n", ["true", ""]], ids=repr)
def test_a_blank_command_is_not_a_true_condition(solo, tmp_path, blank):
    data = put(tmp_path / "data", "rows")
    for condition in "onlyif", "unless":
        assert f"{condition}: the command is blank" in solo.refusal("file.absent", data, **{condition: blank})
    assert data.exists()
    solo.refusal("test.fail_without_changes", "a", check_cmd=blank)


@pytest.mark.parametrize(("condition", "pattern", "wanted"), [
    ("onlyif", "there", "changed"), ("onlyif", "absent", "same"), ("unless", "there", "same"),
    ("unless", "absent", "changed")])
def test_a_condition_by_grep_is_true_only_for_a_match(solo, tmp_path, condition, pattern, wanted):
    grep = {"fun": "file.grep", "path": put(tmp_path / "file", "there\n"), "pattern": pattern}
    solo.expect(wanted, "test.succeed_with_changes", "a", **{condition: [grep]})


def test_a_condition_behind_two_dashes_is_not_dropped(solo):
    put(solo.root / "files/case.sls", "a:\n  test.nop:\n    - - unless: 'true'\n")
    assert "dash too many" in solo.call("state.apply", "case")[0]


@pytest.mark.parametrize(("state", "made"), [
    ("module.run: [cmd.run: ['touch @', unless: 'true']]", False),
    ("module.run: [cmd.run: ['touch @', runsa: a]]", False),
    ("module.run: [cmd.run: ['touch @', colour: red]]", True), ("file.touch: [names: ['@': {unless: 'true'}]]", False),
    ("file.touch: [names: [{'@': , unless: 'true'}]]", False), ("file.touch: [names: ['@': [unless: 'false']]]", True)])
def test_a_condition_at_the_wrong_depth_is_not_dropped(solo, tmp_path, state, made):
    put(solo.root / "files/case.sls", f"a: {{{state}}}".replace("@", f"{tmp_path}/made"))
    solo.call("state.apply", "case")
    assert (tmp_path / "made").exists() == made


def test_saltenv_is_not_dropped_by_module_run(lab):
    roots = {env: [str(put(lab.root / env / "word", env).parent)] for env in ("base", "prod")}
    Solo(lab, file_roots=roots).call("state.high", json.dumps({"cp.get_file": {"module.run": [
        {"path": "salt://word"}, {"dest": f"{lab.root}/got"}, {"saltenv": "prod"}]}}))
    assert (lab.root / "got").read_text() == "prod"


def test_show_diff_is_not_dropped(solo, tmp_path):
    key = put(tmp_path / "key", "old\n")
    assert "private" not in json.dumps(solo.expect("changed", "file.managed", key, contents="private", show_diff=False))


@pytest.mark.parametrize(("argument", "wanted"), [("names: []", "same"), ("name: []", "same"), ("name: ", "failed")])
def test_an_empty_list_of_names_is_not_the_id(solo, tmp_path, argument, wanted):
    data = put(tmp_path / "data", "rows")
    results = apply(solo, f"{data}:\n  file.absent:\n    - {argument}\nafter: {{test.nop: [require: [file: {data}]]}}")
    assert (data.exists(), outcome(results[str(data)]), outcome(results["after"])) == (True, wanted, wanted)


@pytest.mark.parametrize("requisite", ["onchanges: []", "onfail: []", "onchanges: [null]", "onfail: [test: null]"])
def test_an_empty_list_of_triggers_triggers_nothing(solo, requisite):
    results = apply(solo, f"a: {{test.succeed_with_changes: [{requisite}]}}\n"
                          f"b: {{test.succeed_with_changes: [{requisite}]}}\n"
                          "c: {test.succeed_with_changes: [onchanges_in: [test: b]]}")
    assert (outcome(results["a"]), outcome(results["b"])) == ("same", "changed")


def test_an_empty_list_of_names_reacts_to_nothing(solo, tmp_path):
    apply(solo, "a: test.succeed_with_changes\n" + "".join(
        f"touch {tmp_path}/{kind}: {{cmd.wait: [names: [], {kind}: [a]]}}\n" for kind in ("watch", "listen")))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("state", [
    "pkg.removed: [pkgs: []]", "pkg.purged: [pkgs: ]", "pkg.uptodate: [pkgs: []]", "pkg.held: [pkgs: []]",
    "pkg.latest: [pkgs: []]", "kmod.present: [mods: []]", "pip.installed: [pkgs: []]"])
def test_an_empty_list_of_packages_is_not_the_id(solo, state):
    assert outcome(apply(solo, f"bash: {{{state}}}", "test=True")["bash"]) == "same"


def test_an_empty_list_of_sources_is_not_the_id(solo):
    solo.expect("same", "pkg.installed", "no-such-package", "test=True", sources=[])


def test_an_empty_list_of_patterns_matches_nothing(solo, tmp_path):
    data = put(tmp_path / "data", "rows")
    solo.expect("same", "file.tidied", tmp_path, matches=[])
    solo.expect("same", "file.tidied", tmp_path, matches=None)
    solo.expect("same", "file.recurse", tmp_path, source="salt://dir", include_pat=[])
    solo.expect("failed", "file.recurse", tmp_path, source="salt://dir", include_pat=[], clean=True)
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize("call", [["state.apply", "[]"], ["state.highstate", "whitelist=[]"]], ids=" ".join)
def test_an_empty_list_of_files_is_no_highstate(solo, tmp_path, call):
    put(solo.root / "files/top.sls", "base: {'*': [all]}")
    put(solo.root / "files/all.sls", f"{tmp_path}/made: file.touch")
    solo.minion.run("call", *call)
    assert not list(tmp_path.iterdir())
    assert solo.call("state.apply") and list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["whitelist_modules", "whitelist_state_modules", "renderer_whitelist"])
def test_a_whitelist_that_is_left_at_salts_default_is_no_limit(lab, option):
    assert outcome(Solo(lab, **{option: []}).once("test.nop", "a")) == "same"


@pytest.mark.parametrize("first", ["require", "watch"])
@pytest.mark.parametrize("named", ["test.fail_without_changes", "test.nop"])
def test_a_requisite_that_is_written_twice_still_stops_at_a_failure(solo, first, named):
    results = apply(solo, f"a: {named}\nb: test.nop\nc:\n  test.nop: [{first}: [a, missing], {first}: [b]]\n")
    assert results["c"]["result"] == results["a"]["result"]


@pytest.mark.skipif(os.geteuid() != 0, reason="acts as the user nobody")
def test_the_user_of_a_command_is_not_dropped(solo):
    assert solo.once("cmd.run", "id -un", user="nobody", cwd="/")["changes"]["stdout"] == "nobody"
    put(solo.root / "files/script", "echo {{ user }} $(id -un)")
    ran = solo.once("cmd.script", "salt://script", user="nobody", template="jinja")
    assert ran["changes"]["stdout"] == "nobody root"


def test_a_template_may_choose_between_managed_and_absent(solo, tmp_path):
    arguments = {"source": "salt://dir/a", "template": "jinja", "user": "root", "mode": "0600", "makedirs": True}
    for function in ("file.managed", "file.absent"):
        solo.expect("changed", function, tmp_path / "made", **arguments)


@pytest.mark.parametrize(("function", "known", "slip", "meant"), [
    ("ssh_auth.present", {"user": "root", "config": "/no/such"}, {"option": ["no-pty"]}, "options"),
    ("mount.mounted", {"device": "a", "fstype": "tmpfs"}, {"options": "noexec"}, "opts"),
    ("pkg.uptodate", {}, {"pkg": ["bash"]}, "pkgs")])
def test_a_near_miss_of_what_narrows_a_state_is_refused(solo, function, known, slip, meant):
    assert f"mean '{meant}'" in solo.expect("failed", function, "AAAA", "test=True", **known, **slip)["comment"]


@pytest.mark.parametrize(("function", "arguments"), [
    ("mount.unmounted", {"device": "a", "fstype": "tmpfs", "opts": "ro", "mkmnt": True}),
    ("schedule.absent", {"function": "test.ping", "seconds": 5, "offline": True}),
    ("pkg.removed", {"allow_updates": True, "hold": False}), ("pkg.latest", {"pkgs": [], "pkg": "unindented"})])
def test_what_describes_a_thing_does_not_stop_its_removal(solo, function, arguments):
    solo.expect("same", function, "no-such-thing", "test=True", **arguments)


@pytest.mark.parametrize("word", ["False", "false", "no", "off", "0", "None"])
def test_a_switch_that_is_text_means_what_it_says(solo, tmp_path, word):
    data = put(tmp_path / "data", "rows\n")
    solo.expect("same", "file.directory", tmp_path, clean=word)
    solo.once("file.managed", data, contents="new", replace=word)
    assert data.read_text() == ("new\n" if word == "None" else "rows\n")
    solo.expect("changed", "file.directory", tmp_path, clean="True")


def test_a_functions_switch_that_is_text_means_what_it_says(solo, tmp_path):
    put(tmp_path / "source/new", "new")
    kept = put(tmp_path / "copy/kept", "rows")
    solo.call("file.copy", tmp_path / "source", kept.parent, "recurse=True", "remove_existing='false'")
    assert sorted(path.name for path in kept.parent.iterdir()) == ["kept", "new"]


@pytest.mark.parametrize(("function", "arguments", "named"), [
    ("file.tidied", {"age": None}, "age"), ("file.tidied", {"size": None}, "size"), ("file.tidied", {"age": -7}, "age"),
    ("file.tidied", {"size": "-1k"}, "size"), ("file.tidied", {"age": 7, "age_size_only": "size"}, "age_size_only"),
    ("file.tidied", {"time_comparison": "mtim"}, "time_comparison"), ("file.tidied", {"matches": ["a", ""]}, "matches"),
    ("file.tidied", {"matches": ""}, "matches"),
    ("file.tidied", {"age": 7, "size": 1, "age_size_logical_operator": "ADN"}, "age_size_logical_operator"),
    ("file.retention_schedule", {"retain": {"most_recent": None}}, "most_recent")], ids=str)
def test_a_blank_or_mistyped_limit_deletes_nothing(solo, tmp_path, function, arguments, named):
    data = put(tmp_path / "data", "rows")
    assert named in solo.refusal(function, tmp_path, **arguments) and data.exists()


@pytest.mark.parametrize("state", [
    "ssh_auth.manage: [user: root, config: /no/such, ssh_keys: ]", "host.only: [name: 127.0.0.1, hostnames: ]",
    "host.present: [name: localhost, clean: true, ip: ]", "user.absent: [name: ]", "group.absent: [name: 1001]",
    "pkg.removed: [name: [a, b]]"])
def test_a_blank_is_not_taken_for_what_to_delete(solo, state):
    result = apply(solo, f"root: {{{state}}}", "test=True")["root"]
    assert outcome(result) == "failed" and "and this state deletes" in result["comment"]


@pytest.mark.parametrize("blank", [None, ""])
@pytest.mark.parametrize("test", ["name", "iname", "regex", "iregex", "type", "owner", "group", "size", "mtime",
                                  "grep"])
def test_a_blank_test_of_find_deletes_nothing(solo, tmp_path, test, blank):
    data = put(tmp_path / "data", "rows")
    assert f"'{test}'" in solo.refusal("module.run", "a", **{"file.find": [tmp_path, {"delete": "f", test: blank}]})
    assert data.exists()


@pytest.mark.parametrize(("command", "stays"), [("false", True), ("true", False)])
def test_find_deletes_no_file_whose_command_failed(solo, tmp_path, command, stays):
    data = put(tmp_path / "data", "rows")
    solo.once("module.run", "a", **{"file.find": [tmp_path, {"delete": "f", "exec": command + " {}"}]})
    assert data.exists() == stays


@pytest.mark.parametrize(("function", "arguments"), [
    ("file.decode", {"encoded_data": ""}), ("file.managed", {"contents_pillar": []}),
    ("file.managed", {"contents_grains": []}),
    ("file.blockreplace", {"marker_start": "START", "marker_end": "END", "content": None})], ids=str)
def test_a_blank_source_of_content_empties_nothing(solo, tmp_path, function, arguments):
    data = put(tmp_path / "data", "START\nrows\nEND\n")
    assert f"'{list(arguments)[-1]}'" in solo.refusal(function, data, **arguments)
    assert "rows" in data.read_text()


@pytest.mark.parametrize(("function", "backup"), [
    *[("file.symlink", backup) for backup in ("", ".", "..", "data", "@/in", "@/in/")],
    *[("file.directory", backup) for backup in ("@/in", "@/in/", "@/in/data", "@/alias/data", "@/alias/", "@")]])
def test_a_blank_backupname_does_not_remove_the_directory(solo, tmp_path, function, backup):
    data = put(tmp_path / "in/data", "rows")
    (tmp_path / "alias").symlink_to("in")
    own = {"target": "/"} if function == "file.symlink" else {}
    comment = solo.refusal(function, data, force=True, backupname=backup.replace("@", str(tmp_path)), **own)
    assert ("would remove" in comment, data.read_text()) == (True, "rows")


def test_dir_mode_is_not_dropped_by_serialize(solo, tmp_path):
    solo.ensure("file.serialize", tmp_path / "new/f", dataset={"a": 1}, makedirs=True, dir_mode="0710")
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o710


def test_the_older_form_of_module_run_drops_nothing_of_a_deletion(solo, tmp_path):
    data, stale = put(tmp_path / "data", "rows"), put(tmp_path / "stale", "")
    assert "'older'" in solo.refusal("module.run", "file.find", path=tmp_path, older=7, delete="f")
    solo.expect("changed", "module.run", "file.find", path=tmp_path, kwargs={"name": stale.name, "delete": "f"})
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(("function", "key"), [("file.rename", "mode"), ("archive.extracted", "file_mode")])
def test_a_private_mode_is_not_dropped_by_a_state_that_sets_none(solo, tmp_path, function, key):
    with tarfile.open(source := tmp_path / "a.tar", "w") as tar:
        tar.add(solo.root / "files/dir", "dir")
    assert f"'{key}'" in solo.refusal(function, tmp_path / "made", source=source, **{key: "0640"})
    solo.ensure(function, tmp_path / "made", source=source, **{key: 755})
