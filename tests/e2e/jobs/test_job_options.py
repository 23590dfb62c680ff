"""Options and arguments that decide which modules a job has, and how its words and results are read."""

import pytest
from lab import Bus, put
from sls import CHANGES, PASSES, outcomes, write_sls


def with_pillar(minion, text):
    put(minion.root / "pillar/top.sls", "base: {'*': [own]}")
    put(minion.root / "pillar/own.sls", text)
    return minion


def test_state_data_from_the_pillar(lab):
    minion = with_pillar(write_sls(lab.minion("solo"), case=f"a: {PASSES}\nb: {CHANGES}"), "state_data: terse")
    assert outcomes(minion.call("state.apply", "case")) == "b:changed"


def test_named_sls_files_come_with_the_pillar_of_base(lab):
    roots = {env: [str(lab.root / env)] for env in ("base", "dev")}
    master = write_sls(lab.master(pillar_roots=roots, pillarenv_from_saltenv=True).start(),
                   case="'{{ opts.saltenv }} {{ pillar.source }}': test.nop")
    for env in roots:
        put(lab.root / env / "top.sls", f"{env}: {{'*': [own]}}")
        put(lab.root / env / "own.sls", f"source: {env}")
    assert outcomes(master.ask(master.connect(lab.minion("web", master)), "state.apply", "case")) == "base base:same"


def test_a_custom_module_judges_its_own_conditions(lab):
    minion = write_sls(lab.minion("solo"), case="a: {box.run: [onlyif: 'false']}")
    put(minion.root / "files/_states/box.py", """
def mod_run_check(): return True
def run(name, onlyif=None): return dict(name=name, result=True, comment=onlyif, changes={})""")
    [result] = minion.call("state.apply", "case", "sync_mods=states").values()
    assert result["comment"] == "false"


def test_a_custom_function_sets_and_reads_exit_codes(lab):
    minion = write_sls(lab.minion("solo"), case=f"a: {{{CHANGES}: [onlyif: [fun: own.fail]]}}")
    put(minion.root / "files/_modules/own.py", """
def fail():
    __context__['retcode'] = 7
    return 'words'
def read():
    __salt__['cmd.run_all']('sh -c "exit 3"')
    return __context__['retcode']""")
    minion.call("saltutil.sync_modules")
    assert minion.run("call", "--retcode-passthrough", "own.fail").returncode == 7
    assert (minion.call("own.read"), outcomes(minion.call("state.apply", "case"))) == (3, "a:same")


def test_a_custom_function_sees_the_runas_of_its_own_state(lab):
    minion = write_sls(lab.minion("solo"),
                   case="a: {module.run: [own.who: [], runas: nobody]}\nb: {module.run: [own.who: []]}")
    put(minion.root / "files/_modules/own.py", "def who(): return __context__.get('runas') or 'unset'")
    results = minion.call("state.apply", "case", "sync_mods=modules").values()
    assert [result["changes"]["own.who"] for result in results] == ["nobody", "unset"]


def test_what_the_disable_options_name_is_not_used(lab):
    minion = lab.minion("solo", disable_grains=["own"], disable_pillars=["cmd_yaml"], disable_renders=["json"],
                        ext_pillar=[{"cmd_yaml": "echo 'a: 1'"}, {"cmd_json": """echo '{"b": 2}'"""}])
    write_sls(minion, case='#!json\n{"a": "test.nop"}')
    for name in ("own", "other"):
        put(minion.root / f"files/_grains/{name}.py", f"def find(): return {{'{name}': 1}}")
    minion.call("saltutil.sync_grains")
    assert minion.call("grains.item", "own", "other") == {"own": "", "other": 1}
    assert minion.call("pillar.ls") == ["b"]
    assert "rules out" in minion.call("state.apply", "case")[0]
    assert "disable_runners" in lab.master(disable_runners=["test"]).run("run", "test.arg").stderr


@pytest.mark.parametrize("options", [{"snapper_states": True}, {"sudo_user": "root"},
                                     {"id_function": "own.name", "id": None}])
def test_a_minion_refuses_what_it_could_only_ignore(lab, options):
    refused = lab.minion("solo", **options).run("minion", "--check-config")
    assert refused.returncode and next(iter(options)) in refused.stdout + refused.stderr


def test_append_minionid_config_dirs(lab):
    minion = lab.minion("solo", append_minionid_config_dirs=["cachedir"])
    assert minion.call("config.get", "cachedir") == f"{minion.root}/cache/solo"
    assert minion.call("config.get", "pki_dir") == f"{minion.root}/pki"


def test_compound_commands_and_aliases_in_the_mine(lab):
    master = lab.master().start()
    web, ordered = lab.minion("web", master), lab.minion("ordered", master, multifunc_ordered=True)
    master.connect(web, ordered)
    assert master.ask(web, "test.echo,test.ping", "one,") == {"test.echo": "one", "test.ping": True}
    assert master.ask(web, "test.ping,test.echo", ",two") == {"test.echo": "two", "test.ping": True}
    with Bus(master) as bus:
        assert master.ask(ordered, "test.echo,test.echo", "one,two") == ["one", "two"]
        assert bus.wait("salt/job/*/ret/ordered")["retcode"] == [0, 0]
    assert master.run("", "ordered", "test.ping,test.retcode", ",3").returncode == 1
    assert master.ask(web, "mine.send", "greeting", "mine_function=test.echo", "hello") is True
    assert master.ask(ordered, "mine.get", "web", "greeting") == {"web": "hello"}


def test_the_schedule_of_a_minion_that_is_not_running(lab):
    minion = write_sls(lab.minion("solo"),
                   case="nightly: {schedule.present: [function: test.ping, hours: 24, offline: true]}",
                   gone="nightly: {schedule.absent: [offline: true]}")
    assert [outcomes(minion.call("state.apply", "case")) for _ in range(2)] == ["nightly:changed", "nightly:same"]
    assert minion.call("schedule.list", "offline=True", "return_yaml=False")["nightly"]["hours"] == 24
    assert outcomes(minion.call("state.apply", "gone")) == "nightly:changed"
    assert "nightly" not in minion.call("config.get", "schedule")
