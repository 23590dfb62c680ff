"""Compiling and running a tree: order, requisites, conditions, locks, progress, checks and orchestration."""

import json
import os
import pty
import random
import subprocess

import pytest
from lab import TIMEOUT, Bus, put, until
from sls import CHANGES, FAILS, PASSES, outcomes, write_sls


@pytest.mark.parametrize("tree, expected", [
    (f"a: {{{PASSES}: [require: [b]]}}\nb: {FAILS}", "b:failed a:failed"),
    (f"a: {{{PASSES}: [require_any: [b, c]]}}\nb: {FAILS}\nc: {PASSES}", "b:failed c:same a:same"),
    (f"a: {{{CHANGES}: [onchanges: [b]]}}\nb: {PASSES}", "b:same a:same"),
    (f"a: {CHANGES}\nb: {{{FAILS}: [onfail_in: [a]]}}", "b:failed a:changed"),
    (f"a: {{{CHANGES}: [onfail_all: [b, c]]}}\nb: {FAILS}\nc: {PASSES}", "b:failed c:same a:same"),
    (f"a: {{{PASSES}: [watch: [test: 'b*']]}}\nbb: {CHANGES}", "bb:changed a:changed"),
    (f"b: {CHANGES}\na: {{{CHANGES}: [prereq: [b]]}}", "a:changed b:changed"),
    (f"b: {PASSES}\na: {{{CHANGES}: [prereq: [b]]}}", "a:same b:same"),
    (f"a: {{{PASSES}: [listen: [b]]}}\nb: {CHANGES}\nc: {PASSES}", "a:same b:changed c:same listener_a:changed"),
    (f"a: {{{PASSES}: [order: last]}}\nb: {PASSES}\nc: {{{PASSES}: [order: 1]}}", "c:same b:same a:same"),
    (f"a: {{{FAILS}: [failhard: true]}}\nb: {PASSES}", "a:failed"),
    (f"a: {{{FAILS}: [onlyif: 'false']}}\nb: {{{FAILS}: [unless: [{{fun: test.true}}]]}}", "a:same b:same"),
    (f"a: {{{FAILS}: [creates: /]}}\nb: {{{PASSES}: [check_cmd: ['false']]}}", "a:same b:failed"),
    (f"a: {{{PASSES}: [unless: 'true']}}\nb: {{{FAILS}: [use: [a]]}}", "a:same b:same"),
    (f"a: {PASSES}\nb: {FAILS}\nexclude: [id: b]\nextend: {{a: {{test: [succeed_with_changes]}}}}", "a:changed"),
    (f"a: {PASSES}\nb: {{{FAILS}: [require_in: {{test: a}}]}}", "b:failed a:failed"),
    (f"a: {PASSES}\nb: {{{CHANGES}: [watch_in: {{test: a}}, require_in: null]}}", "b:changed a:changed"),
    (f"a: {{{PASSES}: [require: [test: null], require_in: [gone, sls: gone]]}}", "a:same"),
    (f"a: {{{FAILS}: [use: [test: b], require_in: [test: b]]}}\nb: {{{PASSES}: [unless: 'true']}}\nexclude: [id: b]",
     "a:same"),
    (f"a: {CHANGES}\nb: {{{FAILS}: [prereq: [a]]}}\nc: {{{PASSES}: [require: [a]]}}", "b:failed a:pending c:failed"),
    (f"a: {{{CHANGES}: [onlyif: [{{fun: cmd.shell, cmd: 'echo no; exit 1'}}]]}}", "a:same"),
    (f"a: {{{CHANGES}: [unless: [{{fun: cmd.shell, cmd: 'echo no; exit 1'}}]]}}", "a:changed"),
    (f"a: {{{CHANGES}: [onlyif: [{{fun: cmd.shell, cmd: 'echo no; exit 1', ignore_retcode: true}}]]}}", "a:changed"),
    (f"a: {{{CHANGES}: [onlyif: false]}}\nb: {{{CHANGES}: [unless: true]}}\nc: {{{CHANGES}: [onlyif: [{{}}]]}}",
     "a:same b:same c:changed"),
    (f"a: {{{CHANGES}: [creates: []]}}", "a:same"),
    (f"a: {{{PASSES}: [require: [test: 'a*', sls: 'gone.*']]}}", "a:same"),
    (f"a: {PASSES}\nb: {{{FAILS}: [require_in: [{{test: a, cmd: gone}}]]}}", "b:failed a:failed"),
    ("a: {cmd.run: [name: 'true', cwd: /nowhere, onlyif: 'true']}", "a:same"),
    (f"a: {{{CHANGES}: [comment: '__slot__:salt:file.read(/nowhere)', onlyif: 'false']}}", "a:same"),
    ("a: {loop.until_no_eval: [name: test.echo, args: [hello], expected: ell, compare_operator: contains]}\n"
     "b: {loop.until_no_eval: [name: test.ping, expected: false, timeout: 0.05, period: 0.01]}", "a:same b:failed"),
])
def test_requisites_and_conditions(lab, tree, expected):
    assert outcomes(write_sls(lab.minion("solo"), case=tree).call("state.apply", "case")) == expected


@pytest.mark.parametrize("tree, words", [
    (f"a: {{{PASSES}: [require: [b]]}}\nb: {{{PASSES}: [watch: [a]]}}",
     "({'SLS': 'case', 'ID': 'b'}, 'watch', {'SLS': 'case', 'ID': 'a'})"),
    (f"a: {{{PASSES}: [require: [pkg: gone]]}}", "[require: (pkg: gone)] in state [a] in SLS [case]"),
    (f"a: {{{CHANGES}: [onchanges: [file: '/gone/*']]}}", "[onchanges: (file: /gone/*)] in state [a]"),
    (f"a: {{{PASSES}: [require: [cmd: [first, second]]]}}", "Illegal requisite"),
    (f"a: {{{PASSES}: [require_in: [[first]]]}}", "Illegal requisite"),
    ("include: [gone]", "no SLS 'gone' in the environment 'base'"),
])
def test_a_faulty_tree_is_named_and_nothing_runs(lab, tree, words):
    minion = write_sls(lab.minion("solo"), case=f"first: {{cmd.run: [name: touch {lab.root}/ran]}}\n{tree}")
    done = minion.run("call", "--out=json", "state.apply", "case")
    assert (done.returncode, words in done.stdout, (lab.root / "ran").exists()) == (1, True, False), done.stdout


def test_an_in_form_reaches_a_files_own_states_and_not_what_it_includes(lab):
    minion = write_sls(lab.minion("solo"), service=f"include: [config]\nservice: {PASSES}",
                   config=f"config: {{{CHANGES}: [watch_in: [sls: service]]}}\nother: {PASSES}")
    assert outcomes(minion.call("state.apply", "service")) == "config:changed other:same service:changed"


def test_an_excluded_file_extends_nothing(lab):
    minion = write_sls(lab.minion("solo"), case=f"include: [more]\nexclude: [sls: more]\na: {PASSES}",
                   more="extend: {a: {test: [fail_without_changes]}}")
    assert outcomes(minion.call("state.apply", "case")) == "a:same"


def test_a_listen_that_names_no_state_fails_by_itself(lab):
    minion = write_sls(lab.minion("solo"), case=f"a: {{{CHANGES}: [listen: [file: gone]]}}")
    results = minion.call("state.apply", "case")
    assert {key.split("_|-")[0]: result["result"] for key, result in results.items()} == {
        "test": True, "Listen_Error": False}


@pytest.mark.parametrize("handler, status", [(f"{PASSES}: [onfail_stop: false,", 0), (f"{PASSES}: [", 2),
                                             (f"{FAILS}: [onfail_stop: false,", 2)])
def test_onfail_stop(lab, handler, status):
    minion = write_sls(lab.minion("solo"), case=f"a: {FAILS}\nb: {{{handler} onfail: [test: a]]}}")
    assert minion.run("call", "--retcode-passthrough", "state.apply", "case").returncode == status


def test_a_custom_state_gets_its_hooks_and_may_report_further_states(lab):
    minion = write_sls(lab.minion("solo"), case="sync: saltutil.sync_states\na: {own.run: [watch: [sync]]}\nb: own.run")
    put(minion.root / "files/_states/own.py", """
def mod_init(low):
    __context__["inits"] = __context__.get("inits", 0) + 1
    return True
def run(name):
    inner = dict(low=dict(state="inner", __id__=name, name=name, fun="run"), result=True, comment="", changes={})
    return dict(name=name, result=True, comment=str(__context__["inits"]), changes={}, sub_state_run=[inner])
def mod_watch(name, **kwargs):
    return dict(name=name, result=True, comment=kwargs["sfun"], changes={})
""")
    comments = {key: result["comment"] for key, result in minion.call("state.apply", "case").items()}
    assert comments == {"saltutil_|-sync_|-sync_|-sync_states": "Updated states.", "own_|-a_|-a_|-run": "run",
                        "own_|-b_|-b_|-run": "1", "inner_|-b_|-b_|-run": ""}


def test_parallel_runners_run_at_once_and_one_failure_fails_the_state(lab):
    def meeting(own, other):
        return [{"name": "salt.cmd"}, {"arg": ["cmd.shell", f"touch {lab.root}/{own}; "
                                               f"until [ -e {lab.root}/{other} ]; do sleep 0.01; done; echo {own}"]}]

    runners = {"east": meeting("east", "west"), "west": meeting("west", "east"), "no.such": None}
    tree = {"a": {"salt.parallel_runners": [{"runners": runners}]}}
    master = write_sls(lab.master(), case="#!json\n" + json.dumps(tree))
    [results] = master.start().runner("state.orchestrate", "case")["data"].values()
    [result] = results.values()
    assert (result["result"], result["comment"]) == (False, "Runner no.such failed.")
    assert [result["changes"]["ret"][name] for name in ("east", "west")] == ["east", "west"]


def generated_state(dice, earlier):
    function = dice.choice([PASSES, "cmd.run", "file.exists", "pkg.installed"])
    arguments = [{dice.choice(["require", "watch", "onchanges", "onfail", "require_any", "watch_in", "require_in"]):
                  [dice.choice(earlier)]} for _ in range(dice.randrange(3) if earlier else 0)]
    arguments = list({next(iter(argument)): argument for argument in arguments}.values())
    if dice.random() < 0.3:
        arguments.append({"order": dice.choice([1, 5, 20000, -1, "last", "first"])})
    if dice.random() < 0.2:
        arguments.append({"names": [f"name{dice.randrange(10**6)}" for _ in range(2)]})
    return {function: arguments}


@pytest.mark.once
def test_generated_trees_have_salts_low_state(lab, salt_release):
    dice, files = random.Random(9), {}
    for tree in range(25):
        states, ids = {}, [f"t{tree}s{number}" for number in range(10)]
        for number, state in enumerate(ids):
            states[state] = generated_state(dice, ids[:number])
        dice.shuffle(ids)
        files[f"t{tree}__init"] = {state: states[state] for state in ids[:3]}
        files[f"t{tree}__a"] = {"include": [".b", "."]} | {state: states[state] for state in ids[3:7]}
        files[f"t{tree}__b"] = {state: states[state] for state in ids[7:]}
    files["early"] = {"stop": {PASSES: [{"prereq": ["deploy"]}]}, "deploy": {PASSES: [{"require": ["fetch"]}]},
                      "fetch": {PASSES: []}}
    files = {name: "#!json\n" + json.dumps(states) for name, states in files.items()}
    names = ",".join(["early", *(f"t{tree}.a" for tree in range(25))])
    ours = write_sls(lab.minion("brine"), **files).call("state.show_low_sls", names)
    assert len(ours) > 250
    assert ours == write_sls(lab.minion("salt", software=salt_release()), **files).call("state.show_low_sls", names)


def test_top_file_and_slots(lab):
    minion = write_sls(lab.minion("web1"), top="base: {'web*': [web], 'db*': [db]}", db=f"db: {FAILS}",
                   web="web: {cmd.run: [name: '__slot__:salt:test.echo(echo) ~ \" hello\"']}")
    [result] = minion.call("state.apply").values()
    assert result["changes"]["stdout"] == "hello"


def test_retry_ends_at_the_first_success(lab):
    minion = write_sls(lab.minion("solo"), case=f"""
a: {{cmd.run: [name: 'echo >>{lab.root}/tries; test $(wc -l <{lab.root}/tries) = 3',
               retry: {{attempts: 5, interval: 0}}]}}""")
    assert outcomes(minion.call("state.apply", "case")) == "a:changed"
    assert (lab.root / "tries").read_text() == "\n" * 3


def test_parallel_states_meet(lab):
    os.mkfifo(lab.root / "pipe")
    minion = write_sls(lab.minion("solo"), case=f"""
reader: {{cmd.run: [name: cat {lab.root}/pipe, parallel: true]}}
writer: {{cmd.run: [name: echo met >{lab.root}/pipe, parallel: true]}}
after: {{{CHANGES}: [onchanges: [reader]]}}""")
    results = minion.call("state.apply", "case")
    assert outcomes(results) == "reader:changed writer:changed after:changed"
    assert [result["changes"].get("stdout") for result in results.values()].count("met") == 1


def test_a_second_run_is_refused_or_queued(lab):
    os.mkfifo(lab.root / "pipe")
    minion = write_sls(lab.minion("solo"), quick=f"quick: {{file.exists: [name: {lab.root}/done]}}", slow=f"""
slow: {{cmd.run: [name: 'touch {lab.root}/began; cat {lab.root}/pipe; touch {lab.root}/done']}}""")
    with subprocess.Popen(minion.argv("call", "state.apply", "slow"), stdout=subprocess.DEVNULL):
        until((lab.root / "began").exists, "the first run")
        refusal = minion.call("state.apply", "quick")
        with subprocess.Popen(minion.argv("call", "--out=json", "state.apply", "quick", "queue=True"),
                              stdout=subprocess.PIPE) as queued:
            (lab.root / "pipe").write_text("go")
            assert outcomes(json.load(queued.stdout)["local"]) == "quick:same"
    assert "is running as PID" in refusal[0]


def test_secrets_stay_out_of_results_and_logs(lab):
    minion = write_sls(lab.minion("solo", log_level_logfile="debug"), case=f"""
command: {{cmd.run: [name: 'echo hunter2; false', no_log: true]}}
file: {{file.managed: [name: {put(lab.root / 'secret', 'old')}, contents: hunter2, show_changes: false]}}""")
    done = minion.run("call", "-l", "debug", "--out=json", "state.apply", "case")
    assert outcomes(json.loads(done.stdout)["local"]) == "command:failed file:changed"
    assert "hunter2" not in done.stdout + done.stderr + (minion.root / "log").read_text()


def test_an_argument_that_brine_lacks_fails_its_state_alone(lab):
    minion = write_sls(lab.minion("solo"), case=f"a: {{cmd.run: [name: 'true', root: /srv]}}\nb: {PASSES}")
    results = minion.call("state.apply", "case")
    assert outcomes(results) == "a:failed b:same"
    assert "root" in next(iter(results.values()))["comment"]


def test_scripts_and_modules(lab):
    minion = write_sls(lab.minion("solo"), case="""
script: {cmd.script: [source: salt://run.sh, template: jinja, context: {cwd: here}, args: "'one two'"]}
stateful: {cmd.run: [name: 'echo changed=no comment=fine', stateful: true]}
idle: {cmd.wait: [name: 'false']}
module: {module.run: [test.echo: [hello]]}""")
    put(minion.root / "files/run.sh", '#!/bin/sh\necho {{ cwd }} "$1"\n')
    results = minion.call("state.apply", "case")
    script, stateful, _, module = results.values()
    assert outcomes(results) == "script:changed stateful:same idle:same module:changed"
    assert (script["changes"]["stdout"], stateful["comment"]) == ("here one two", "fine")
    assert module["changes"] == {"test.echo": "hello"}


def test_check_lists_what_a_tree_lacks(lab):
    minion = write_sls(lab.minion("solo"), other="#!mako\n", case=f"""
{{% if false %}}
container:
  docker_container.running: []
{{% endif %}}
command:
  cmd.run:
    - name: touch {lab.root}/ran {{{{ salt['mysql.query']() | b64encode('a') }}}}
    - root: /srv
package:
  pkg.installed:
    - colour: red
""")
    done = minion.run("call", "--out=json", "state.check")
    report = json.loads(done.stdout)["local"]
    assert sorted(report["lacking"]) == [
        "case.sls:4: the state function docker_container.running", "case.sls:8: the filter b64encode",
        "case.sls:8: the function mysql.query", "case.sls:9: the argument root of cmd.run",
        "other.sls:1: the renderer mako"]
    assert report["unread"] == ["case.sls:12: the argument colour of pkg.installed"]
    assert (done.returncode, (lab.root / "ran").exists()) == (1, False)


def shown_on_a_terminal(argv, marker, then):
    """All that a command writes to its terminal. `then` is called once `marker` has shown."""
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(argv, stdout=theirs, stderr=theirs), open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        while marker not in shown:
            shown += terminal.read(4096)
        then()
        while b"Total run time" not in shown:
            shown += terminal.read(4096)
    return shown.decode()


@pytest.mark.parametrize("command", ["brine", "brine-call"])
def test_a_terminal_shows_each_state_as_it_runs(lab, command):
    os.mkfifo(lab.root / "pipe")
    master = write_sls(lab.master(), case=f"quick: {PASSES}\nslow: {{cmd.run: [name: cat {lab.root}/pipe]}}").start()
    minion = master.connect(lab.minion("web1", of=master))
    argv = master.argv("", "-t", TIMEOUT, "web1") if command == "brine" else minion.argv("call")
    shown = shown_on_a_terminal([*argv, "state.apply", "case"], b"[2/2] running cmd.run slow",
                                lambda: (lab.root / "pipe").write_text("go"))
    assert shown.index("[1/2] ok") < shown.index("[2/2] changed cmd.run slow") < shown.index("Summary for")
    assert "[1/1]" not in master.run("", "web1", "state.sls_id", "quick", "case").stderr


def test_states_fire_events_and_keep_the_schedule_and_beacons(lab):
    master = write_sls(lab.master(), case="""
deploy/done: {event.send: [data: {version: 2}]}
nightly: {schedule.present: [function: test.ping, hours: 24]}
load: {beacon.present: [averages: {1m: [0, 900]}]}""").start()
    minion = master.connect(lab.minion("web1", of=master, state_events=True))
    with Bus(master) as bus:
        assert outcomes(master.ask(minion, "state.apply", "case")) == "deploy/done:changed nightly:changed load:changed"
        assert bus.wait("deploy/done")["data"]["version"] == 2
        assert bus.wait("salt/job/*/prog/web1/2")["data"]["ret"]["__id__"] == "load"
    assert outcomes(master.ask(minion, "state.apply", "case")) == "deploy/done:changed nightly:same load:same"
    assert outcomes(master.ask(minion, "state.single", "schedule.absent", "nightly")) == "nightly:changed"


def test_orchestration(lab):
    log = lab.root / "steps"
    master = write_sls(lab.master(), note=f"note: {{cmd.run: [name: 'echo {{{{ grains.id ~ pillar.n }}}} >>{log}']}}",
                   check="check: test.{{ 'fail' if grains.id == 'db' else 'succeed' }}_without_changes", deploy="""
front: {salt.state: [tgt: web, sls: note, pillar: {n: {{ pillar.n }} }, require: [back]]}
back: {salt.state: [tgt: db, sls: note, pillar: {n: 1}]}
tolerated: {salt.state: [tgt: '*', sls: check, allow_fail: 1, batch: 1]}
strict: {salt.state: [tgt: '*', sls: check]}
never: {salt.function: [name: test.ping, tgt: '*', require: [strict]]}
undo: {salt.function: [name: test.ping, tgt: db, onfail: [strict]]}
runner: {salt.runner: [name: test.arg, word: hello]}
wheel: {salt.wheel: [name: key.list_all]}
late: {salt.wait_for_event: [name: 'never/*', id_list: [db], timeout: 0]}""").start()
    master.connect(lab.minion("db", of=master), lab.minion("web", of=master))
    done = master.run("run", "--out=json", "state.orchestrate", "deploy", "pillar={n: 2}")
    [results] = json.loads(done.stdout)["data"].values()
    assert outcomes(results) == ("back:changed front:changed tolerated:changed strict:failed never:failed undo:changed "
                              "runner:changed wheel:changed late:failed")
    assert (done.returncode, log.read_text()) == (1, "db1\nweb2\n")
