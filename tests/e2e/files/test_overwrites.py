"""What a state that overwrites keeps, shows and spares."""

import json
import subprocess
import tarfile

import pytest
from lab import put
from sls import outcome
from solo import Solo

OLD, SECRET = "a: by-hand\n", "the-private-text"
KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
# @ is the case's own directory, which holds the file f.
OVERWRITES = {
    "managed": ("file.managed", "@/f", {"contents": "new"}),
    "recurse": ("file.recurse", "@", {"source": "salt://tree"}),
    "recurse-kind": ("file.recurse", "@", {"source": "salt://deep", "clean": True}),
    "serialize": ("file.serialize", "@/f", {"dataset": {"b": 1}}),
    "decode": ("file.decode", "@/f", {"encoded_data": "aGkK"}),
    "copy": ("file.copy", "@/f", {"source": "@.new", "force": True}),
    "rename": ("file.rename", "@/f", {"source": "@.new", "force": True}),
    "symlink": ("file.symlink", "@/f", {"target": "x", "force": True}),
    "symlink-directory": ("file.symlink", "@", {"target": "x", "force": True}),
    "hardlink": ("file.hardlink", "@/f", {"target": "@.new", "force": True}),
    "directory": ("file.directory", "@/f", {"force": True}),
    "replace": ("file.replace", "@/f", {"pattern": "a", "repl": "b", "backup": False}),
    "line": ("file.line", "@/f", {"match": "a", "mode": "delete"}),
    "blockreplace": ("file.blockreplace", "@/f", {"content": "b", "append_if_not_found": True}),
    "append": ("file.append", "@/f", {"text": "b"}),
    "keyvalue": ("file.keyvalue", "@/f", {"key": "a", "value": "b", "separator": ": "}),
    "patch": ("file.patch", "@/f", {"source": "salt://patch"}),
    "patch-directory": ("file.patch", "@", {"source": "salt://patch"}),
    "ini": ("ini.options_present", "@/f", {"sections": {"b": {"c": 1}}}),
    "known_hosts": ("ssh_known_hosts.present", "host", {"key": KEY, "enc": "ssh-ed25519", "config": "@/f"}),
    "archive": ("archive.extracted", "@", {"source": "salt://a.tar", "overwrite": True, "enforce_toplevel": False}),
    "archive-clean": ("archive.extracted", "@", {"source": "salt://a.tar", "overwrite": True, "clean": True,
                                                 "enforce_toplevel": False}),
}


def make_solo(lab, **options):
    solo = Solo(lab, **options)
    put(solo.root / "files/deep/f/g", "new\n")
    put(solo.root / "files/patch", f"--- f\n+++ f\n@@ -1 +1 @@\n-{OLD}+new\n")
    with tarfile.open(solo.root / "files/a.tar", "w") as tar:
        tar.add(put(solo.root / "files/tree/f", "new\n"), "f")
    return solo


def run(solo, states, *flags):
    """{id: (function, name, arguments)}, in which @ is a directory named after the id's first word."""
    tree = {case: json.loads(json.dumps({function: [{key: item} for key, item in {"name": name, **arguments}.items()]})
                             .replace('"@', f'"{solo.root}/places/{case.split()[0]}'))
            for case, (function, name, arguments) in states.items()}
    put(solo.root / "files/case.sls", "#!json\n" + json.dumps(tree))
    return {result["__id__"]: result for result in solo.call("state.apply", "case", *flags).values()}


def test_backup_mode_holds_for_all_that_overwrites(lab):
    solo = make_solo(lab, backup_mode="minion")
    (backups := solo.root / "cache/file_backup").mkdir(mode=0o755, parents=True)
    for case in OVERWRITES:
        put(solo.root / "places" / case / "f", OLD).chmod(0o640)
        put(solo.root / "places" / f"{case}.new", "new\n")
    run(solo, OVERWRITES, "test=True")
    assert not list(backups.iterdir())
    assert {case: result for case, result in run(solo, OVERWRITES).items() if outcome(result) != "changed"} == {}
    kept = sorted((path.parent.name, path.read_text(), path.stat().st_mode & 0o777) for path in backups.rglob("f_*"))
    assert kept == sorted((case, OLD, 0o640) for case in OVERWRITES)
    assert backups.stat().st_mode & 0o077 == 0


def test_backup_mode_holds_for_a_crontab_and_hosts(machine):
    machine.minion.configure(backup_mode="minion")
    machine.fake_crontab("@daily by-hand\n")
    machine.run([("cron.present", "true", {}), ("host.present", "one", {"ip": "192.0.2.1"})])
    copies = machine.call("file.list_backups", "/var/spool/cron/crontabs/root")
    assert "by-hand" in machine.read(copies["0"]["Location"])
    assert len(machine.call("file.list_backups", "/etc/hosts")) == 1


@pytest.mark.parametrize("flags", [["test=True"], []], ids=["test", "real"])
def test_no_diff_shows_the_pillar(lab, flags):
    solo = Solo(lab)
    from_pillar = ("file.managed", "@/f", {"contents_pillar": "word"})
    states = {
        "managed": from_pillar,
        "asked": ("file.managed", "@/f", {"contents_pillar": ["word"], "show_changes": True}),
        "new": ("file.managed", "@/new", {"contents_pillar": "word", "new_file_diff": True}),
        "checked": ("file.managed", "@/f", {"contents_pillar": "word", "check_cmd": "! cat"}),
        "template": ("file.managed", "@/f", {"contents_pillar": "template", "template": "jinja"}),
        "dataset": ("file.serialize", "@/f", {"dataset_pillar": "data"}),
        "merged": ("file.serialize", "@/f", {"dataset_pillar": "data", "merge_if_exists": True}),
        "decode": ("file.decode", "@/f", {"contents_pillar": "encoded"}),
        "edited first": from_pillar,
        "edited": ("file.append", "@/f", {"text": "more"}),
        "ini first": ("file.serialize", "@/f", {"dataset_pillar": "data"}),
        "ini": ("ini.options_present", "@/f", {"sections": {"c": 1}, "separator": ":", "strict": True}),
    }
    for case in states:
        put(solo.root / "places" / case / "f", f"a: {SECRET}-of-old\n")
    put(solo.root / "places/plain/f", "old\n")
    put(solo.root / "pillar/top.sls", "base: {'*': [data]}")
    put(solo.root / "pillar/data.sls", "#!json\n" + json.dumps(
        {"word": SECRET, "template": SECRET + "\n{{ missing }}", "data": {"b": SECRET}, "encoded": "aGkK"}))
    results = run(solo, states | {"plain": ("file.managed", "@/f", {"contents": "new"})}, *flags)
    assert [case for case, result in results.items() if SECRET in json.dumps(result)] == []
    assert "-old\n+new" in results["plain"]["changes"]["diff"]
    assert all(results[case]["changes"] for case in states.keys() - {"checked", "template"})


@pytest.mark.parametrize("cleans_first", [False, True])
def test_clean_spares_what_any_state_manages(lab, cleans_first):
    solo = make_solo(lab)
    origin = put(solo.root / "origin/f", "tracked\n").parent
    subprocess.run("git init -q; git add f; git -c user.name=a -c user.email=a@b commit -qm a", shell=True, cwd=origin,
                   check=True)
    (solo.root / "places").mkdir()
    (solo.root / "places/alias.link").symlink_to("alias")
    states = {
        "ini": ("ini.options_present", "@/f", {"sections": {"b": {"c": 1}}}),
        "hosts": ("ssh_known_hosts.present", "host", {"key": KEY, "enc": "ssh-ed25519", "config": "@/f"}),
        "creates": ("cmd.run", f"mkdir -p {solo.root}/places/creates; touch {solo.root}/places/creates/f",
                    {"creates": "@/f"}),
        "alias": ("file.append", "@.link/f", {"text": "b"}),
        "recurse": ("file.recurse", "@", {"source": "salt://tree", "replace": False}),
        "archive": ("archive.extracted", "@", {"source": "salt://a.tar", "enforce_toplevel": False,
                                               "if_missing": "@/f"}),
        "git": ("git.latest", str(origin), {"target": "@"}),
    }
    (solo.root / "places/alias").mkdir()
    assert {outcome(result) for result in run(solo, states).values()} == {"changed"}
    for case in states:
        put(solo.root / "places" / case / "stray", "")
    cleanings = {f"{case} clean": ("file.directory", "@", {"clean": True}) for case in states}
    results = run(solo, cleanings | states if cleans_first else states | cleanings)
    assert {case: outcome(results[case]) for case in states} == dict.fromkeys(states, "same")
    assert {case: results[f"{case} clean"]["changes"].get("removed") for case in states} == {
        case: [f"{solo.root}/places/{case}/stray"] for case in states}


@pytest.mark.parametrize("how", [["state.sls_id", "clean", "inner,outer"], ["state.apply", "outer,nested"]],
                         ids=["one ID", "a run within a run"])
def test_clean_spares_what_the_states_around_it_manage(lab, how):
    minion, etc = lab.minion("solo"), lab.root / "etc"
    minion.configure(**{f"{name}.file": str(put(etc / name, "")) for name in ("hosts", "aliases")})
    put(etc / "stray", "")
    put(minion.root / "files/outer.sls", f"{put(etc / 'f', '')}: file.managed\n"
        "web: {host.present: [ip: 10.0.0.1]}\nann: {alias.present: [target: bob]}")
    put(minion.root / "files/inner.sls", f"clean: {{file.directory: [name: {etc}, clean: true]}}")
    put(minion.root / "files/nested.sls", "nested: {module.run: [state.apply: [inner]]}")
    minion.call(*how)
    assert sorted(path.name for path in etc.iterdir()) == ["aliases", "f", "hosts"]


def test_clean_spares_all_if_a_source_is_unknown(lab):
    solo = Solo(lab)
    page = put(solo.root / "places/www/index.html", "")
    results = run(solo, {"www": ("file.recurse", "@", {"source": "salt://gone"}),
                         "www clean": ("file.directory", "@", {"clean": True})})
    assert outcome(results["www clean"]) == "failed" and page.exists()


def test_recurse_copies_more_files_than_can_be_open(lab):
    solo = Solo(lab)
    solo.minion.prefix = ["prlimit", "--nofile=64"]
    for number in range(100):
        put(solo.root / f"files/many/{number}", "")
    solo.ensure("file.recurse", solo.root / "many", source="salt://many")


def test_clean_spares_a_whole_path_in_exclude_pat_and_any_states_marker(lab):
    solo = Solo(lab)
    for name in "excluded", "created", "marker", "stray":
        put(solo.root / "places/d" / name, "")
    results = run(solo, {"d": ("file.directory", "@", {"clean": True, "exclude_pat": "@/excl*"}),
                         "d module": ("module.run", "test.ping", {"creates": "@/created"}),
                         "d archive": ("archive.extracted", "@.x", {"source": "/a.tar", "if_missing": "@/marker"})})
    assert results["d"]["changes"]["removed"] == [f"{solo.root}/places/d/stray"]


def test_nothing_is_removed_for_an_empty_archive_or_under_a_dot(lab):
    solo = Solo(lab)
    data = put(solo.root / "d/sub/data", "")
    tarfile.open(solo.root / "empty.tar", "w").close()
    assert "empty" in solo.refusal("archive.extracted", data.parent, source=solo.root / "empty.tar", overwrite=True,
                                   clean_parent=True)
    for name in ".", "..":
        solo.refusal("file.absent", f"{data.parent}/{name}")
    assert data.exists()
