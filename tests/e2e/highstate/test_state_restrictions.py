"""All with which a site holds states back, or decides as whom and from where they run."""

import json
import os

import pytest
from lab import Bus, put, until
from sls import CHANGES, FAILS, PASSES, outcomes, write_sls

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes user")


def marking(lab, **options):
    """A minion whose highstate is the SLS app.mark, and the file that this makes."""
    marker = lab.root / "marker"
    minion = write_sls(lab.minion("solo", **options), top="base: {'*': [app.mark]}", app__mark=f"{marker}: file.touch",
                   other="other: test.nop")
    return minion, marker


@pytest.mark.parametrize("disabled, call", [
    ("highstate", ["state.apply"]),
    ("highstate", ["state.highstate"]),
    ("highstate", ["state.top", "top.sls"]),
    ("app.mark", ["state.apply", "app.mark"]),
    ("app.mark", ["state.sls", "other,app.mark"]),
    ("app.mark", ["state.sls", "app/mark"]),
    ("app.mark", ["state.sls", "app.*"]),
    ("app.*", ["state.sls", "app.mark"]),
    ("file.touch", ["state.apply"]),
    ("file.*", ["state.single", "file.touch", "MARKER"]),
])
def test_what_is_disabled_does_not_run_until_it_is_enabled(lab, disabled, call):
    minion, marker = marking(lab)
    call = [word.replace("MARKER", str(marker)) for word in call]
    assert minion.call("state.disable", f"{disabled},spare") == {
        "res": True, "msg": f"Info: {disabled} state disabled.\nInfo: spare state disabled."}
    assert minion.call("state.list_disabled") == minion.call("grains.get", "state_runs_disabled") == [disabled, "spare"]
    refused = minion.run("call", *call)
    assert (refused.returncode, marker.exists(), "isabled" in refused.stdout) == (1, False, True), refused.stdout
    assert minion.call("state.enable", disabled)["msg"] == f"Info: {disabled} state enabled."
    assert (minion.run("call", *call).returncode, marker.exists()) == (0, True)


def test_a_running_minion_is_frozen_at_once_and_stays_so(lab):
    master = write_sls(lab.master().start(), top="base: {'*': [mark]}", mark=f"{lab.root}/marker: file.touch")
    minion = master.connect(lab.minion("web", master))
    master.ask(minion, "state.disable", "highstate")
    assert master.ask(minion, "state.apply")["comment"] == "Disabled"
    minion.stop()
    assert master.ask(master.connect(minion), "state.apply")["comment"] == "Disabled"
    assert not (lab.root / "marker").exists()


def test_a_disabled_function_does_not_react_either(lab):
    minion = write_sls(lab.minion("solo", grains={"state_runs_disabled": ["cmd.run"]}), case=f"""
        a: {CHANGES}
        b: {{cmd.run: [name: touch {lab.root}/ran, listen: [test: a], watch: [a]]}}
        c: {{{PASSES}: [require: [b]]}}""".replace("\n        ", "\n"))
    assert outcomes(minion.call("state.apply", "case")) == "a:changed b:failed c:failed listener_b:failed"
    assert not (lab.root / "ran").exists()


@pytest.mark.parametrize("options, pillar, words, runs", [
    ({"test": True}, "", [], False),
    ({"grains": {"test": True}}, "", [], False),
    ({}, "test: true", [], False),
    ({}, "master: {test: true}", [], False),
    ({}, "", ["Test=True"], False),
    ({}, "", ["TEST=true"], False),
    ({}, "", ["test=no-such-word"], False),
    ({"test": True}, "", ["Test=False"], False),
    ({}, "test: true", ["test=False"], True),
    ({}, "test: {some: data}", [], True),
    ({}, "", ['pillar={"test": true}'], True),
    ({}, "", ["mock=True"], False),
    ({}, "", ["whitelist=other"], False),
    ({}, "", ["whitelist=other,app.mark"], True),
    ({"disable_states": ["file"]}, "", [], False),
    ({"global_state_conditions": {"*": ["G@role:db"]}}, "", [], False),
    ({"global_state_conditions": {"file.touch": "not solo"}}, "", [], False),
    ({"global_state_conditions": {"*": ["G@role:db"], "file": ["I@role:web"]}}, "role: web", [], True),
    ({"global_state_conditions": {"service": ["G@role:db"]}}, "", [], True),
    ({"global_state_conditions": {"file": ["solo and and"]}}, "", [], False),
])
def test_whether_a_highstate_changes_the_machine(lab, options, pillar, words, runs):
    minion, marker = marking(lab, **options)
    put(minion.root / "pillar/top.sls", "base: {'*': [own]}")
    put(minion.root / "pillar/own.sls", pillar)
    assert isinstance(minion.call("state.apply", *words), dict)
    assert marker.exists() == runs


def test_a_freeze_in_the_pillar_needs_no_refresh(lab):
    master = write_sls(lab.master().start(), case=f"a: {CHANGES}")
    minion = master.connect(lab.minion("web", master))
    put(master.root / "pillar/top.sls", "base: {'*': [own]}")
    put(master.root / "pillar/own.sls", "test: true")
    assert outcomes(master.ask(minion, "state.apply", "case")) == "a:pending"


def test_a_masters_own_test_option_holds_orchestration(lab):
    master = write_sls(lab.master(test=True), case=f"a: {CHANGES}")
    [results] = master.start().runner("state.orchestrate", "case")["data"].values()
    assert outcomes(results) == "a:pending"


@pytest.mark.parametrize("options, words, own, content", [
    ({"environment": "prod"}, [], "", "prod"),
    ({"environment": "dev", "saltenv": "prod"}, [], "", "prod"),
    ({"saltenv": "prod"}, ["saltenv=dev"], "", "dev"),
    ({"saltenv": "prod"}, [], ", saltenv: dev", "dev"),
    ({"saltenv": "prod"}, [], ", env: dev", "dev"),
    ({"saltenv": "prod", "lock_saltenv": True}, ["saltenv=prod"], ", saltenv: dev", "prod"),
    ({"environment": "prod", "lock_saltenv": True}, ["saltenv=dev"], "", None),
])
def test_the_environment_that_a_file_comes_from(lab, options, words, own, content):
    minion = lab.minion("solo", file_roots={env: [str(lab.root / env)] for env in ("dev", "prod")}, **options)
    for env in ("dev", "prod"):
        put(lab.root / env / "source", env)
        put(lab.root / env / "case.sls", f"{lab.root}/made: {{file.managed: [source: 'salt://source'{own}]}}")
    minion.run("call", "state.apply", "case", *words)
    assert ((lab.root / "made").read_text() if (lab.root / "made").exists() else None) == content


@pytest.mark.parametrize("disabled, tree, expected", [
    (["require"], f"a: {{{PASSES}: [require: [b, test: gone]]}}\nb: {FAILS}", "a:same b:failed"),
    ("require", f"a: {PASSES}\nb: {{{FAILS}: [require_in: [a]]}}", "a:same b:failed"),
    (["require_in"], f"a: {PASSES}\nb: {{{FAILS}: [require_in: [a]]}}\nc: {{{PASSES}: [require: [b]]}}",
     "a:same b:failed c:failed"),
    (["onchanges"], f"a: {PASSES}\nb: {{{CHANGES}: [onchanges: [a]]}}", "a:same b:changed"),
    (["watch"], f"a: {CHANGES}\nb: {{{PASSES}: [watch: [a]]}}", "a:changed b:same"),
    (["prereq"], f"a: {PASSES}\nb: {{{CHANGES}: [prereq: [a]]}}", "a:same b:changed"),
])
def test_disabled_requisites(lab, disabled, tree, expected):
    minion = write_sls(lab.minion("solo", disabled_requisites=disabled), case=tree)
    assert outcomes(minion.call("state.apply", "case")) == expected


def test_state_max_parallel_is_never_exceeded(lab):
    command = (f"echo 1 >>{lab.root}/log; until [ $(grep -c ^1 {lab.root}/log) -ge $PARTNER ]; do sleep 0.01; done; "
               f"echo -1 >>{lab.root}/log")
    tree = {f"s{number}": {"cmd.run": [{"name": command}, {"parallel": True}, {"env": {"PARTNER": str(partner)}}]}
            for number, partner in enumerate([2, 2, 4, 4, 6, 6])}
    minion = write_sls(lab.minion("solo", state_max_parallel=2), case="#!json\n" + json.dumps(tree))
    assert all(result["result"] and result["__parallel__"] for result in minion.call("state.apply", "case").values())
    steps = [int(line) for line in (lab.root / "log").read_text().split()]
    assert max(sum(steps[:end]) for end in range(len(steps))) == 2


def test_a_parallel_state_that_waits_holds_up_no_other(lab):
    minion = write_sls(lab.minion("solo"), case=f"""
slow: {{cmd.run: [name: 'until [ -e {lab.root}/go ]; do sleep 0.01; done', parallel: true, timeout: 60]}}
after: {{{PASSES}: [require: [slow], parallel: true]}}
{lab.root}/go: file.touch
last: {{{PASSES}: [require: [after]]}}""")
    assert outcomes(minion.call("state.apply", "case")) == f"slow:changed {lab.root}/go:changed after:same last:same"


@as_root
def test_runas_reaches_every_command_of_its_state_and_no_other(lab):
    lab.root.chmod(0o755)
    minion = write_sls(lab.minion("solo"), case="""
listed: {module.run: [cmd.run: [id -un], runas: nobody]}
named: {module.run: [name: cmd.run, cmd: id -un, runas: nobody]}
custom: {who.am_i: [runas: nobody]}
asked: {test.succeed_with_changes: [runas: nobody, onlyif: [{fun: cmd.shell, cmd: 'id -un | grep nobody'}]]}
after: {cmd.run: [name: id -un, onlyif: 'test $(id -un) = root']}""")
    put(minion.root / "files/_states/who.py",
        "def am_i(name):\n"
        "    return dict(name=name, result=True, comment='', changes={'ran': __salt__['cmd.run']('id -un')})")
    minion.call("saltutil.sync_states")
    changes = {result["__id__"]: result["changes"] for result in minion.call("state.apply", "case").values()}
    assert changes.pop("asked") and changes.pop("after")["stdout"] == "root"
    assert changes == {"listed": {"cmd.run": "nobody"}, "named": {"ret": "nobody"}, "custom": {"ran": "nobody"}}


def test_a_provider_stands_in_for_a_module_or_nothing_does(lab):
    minion = write_sls(lab.minion("solo", providers={"service": "runit", "pkg": "zypperpkg"}),
                   case="a: service.running\nb: {group.present: [provider: other]}")
    put(minion.root / "files/_modules/runit.py",
        "def __virtual__(): return False\ndef status(name): return 'runit has ' + name\n")
    put(minion.root / "files/_modules/user.py", "def probe(): return __salt__['service.status']('b')\n")
    minion.call("saltutil.sync_modules")
    assert (minion.call("service.status", "a"), minion.call("user.probe")) == ("runit has a", "runit has b")
    assert "zypperpkg" in minion.run("call", "pkg.version", "dpkg").stderr
    assert all("provider" in result["comment"] for result in minion.call("state.apply", "case", "test=True").values())


def test_open_mode_takes_a_new_key_and_a_rejected_one(lab, join):
    master = lab.master(auto_accept=False, open_mode=True).start()
    join(master, key=0, name="web")
    first = (master.root / "pki/minions/web").read_text()
    join(master, key=1, name="web")
    assert (master.root / "pki/minions/web").read_text() != first
    master.run("key", "--include-all", "-y", "-r", "web")
    join(master, key=1, name="web")
    assert (master.keys("minions"), master.keys("minions_rejected"), master.keys("minions_denied")) == (["web"], [], [])


def test_open_mode_on_a_minion_takes_another_masters_key(lab):
    master = lab.master().start()
    minion = lab.minion("web", master, open_mode=True)
    put(minion.root / "pki/minion_master.pub", (minion.root / "pki/minion.pub").read_text())
    assert master.ask(master.connect(minion), "test.ping") is True


def test_options_that_refresh_grains(lab):
    master = lab.master().start()
    each_job = lab.minion("job", master, grains_refresh_pre_exec=True)
    timed = lab.minion("timed", master, grains_refresh_every=0.002)
    master.connect(each_job, timed)
    with Bus(master) as bus:
        for minion in (each_job, timed):
            put(minion.conf / "grains", "rack: 7")
        assert master.ask(each_job, "grains.get", "rack") == 7
        bus.wait("minion/refresh/timed")
    until(lambda: master.json("", "--preview-target", "-G", "rack:7") == ["timed"], "the master to know the grain")


@pytest.mark.parametrize(("options", "runs"), [
    ({"cmd_whitelist_glob": ["uptime"]}, False), ({"cmd_blacklist_glob": ["touch *"]}, False),
    ({"cmd_whitelist_glob": ["touch *"]}, True)], ids=str)
def test_no_command_in_an_argument_gets_further_than_a_minions_lists(lab, options, runs):
    minion, junk, made = lab.minion("solo", **options), put(lab.root / "junk.tar", "junk"), lab.root / "made"
    for *call, key in (["file.find", junk, "exec"], ["test.try", "file.find", f"path={junk}", "exec"],
                       ["archive.list", junk, "options"],
                       ["state.single", "archive.extracted", lab.root / "out", f"source={junk}", "list_options"]):
        minion.run("call", *call, f"{key}=touch {made}")
        assert made.exists() == runs, call
        made.unlink(missing_ok=True)
