"""Steering and following a run that is under way, and each way in which a frozen minion can be asked for one."""

import json

import pytest
from lab import Bus, put, until
from sls import CHANGES, FAILS, PASSES, outcomes, write_sls


def blocker(lab):
    """A state that runs until the file `go` exists."""
    return f"gate: {{cmd.run: [name: 'touch {lab.root}/begun; until [ -e {lab.root}/go ]; do sleep 0.01; done']}}\n"


def result_of(bus, jid):
    return bus.wait(f"salt/job/{jid}/ret/web")["return"]


@pytest.mark.parametrize("orders, expected", [
    (["soft_kill"], "gate:changed"),
    (["soft_kill b"], "gate:changed a:same"),
    (["pause a", "soft_kill b", "resume a"], "gate:changed a:same"),
    (["pause a", "soft_kill"], "gate:changed"),
    (["soft_kill", "resume"], "gate:changed a:same b:same"),
    (["pause duration=0.1"], "gate:changed a:same b:same"),
])
def test_orders_to_a_run(lab, orders, expected):
    master = write_sls(lab.master().start(), case=f"{blocker(lab)}a: {PASSES}\nb: {PASSES}")
    minion = master.connect(lab.minion("web", master))
    with Bus(master) as bus:
        jid = master.launch("web", "state.apply", "case")
        until((lab.root / "begun").exists, "the first state")
        for function, *words in map(str.split, orders):
            assert master.ask(minion, f"state.{function}", jid, *words) is None
        put(lab.root / "go", "")
        assert outcomes(result_of(bus, jid)) == expected
    assert not list((minion.root / "cache/state_pause").iterdir())


def test_a_paused_run_waits_until_it_is_resumed(lab):
    master = write_sls(lab.master().start(), case=f"{blocker(lab)}mark: {{file.touch: [name: {lab.root}/marker]}}")
    minion = master.connect(lab.minion("web", master))
    with Bus(master) as bus:
        jid = master.launch("web", "state.apply", "case")
        master.ask(minion, "state.pause", jid, "mark")
        put(lab.root / "go", "")
        until(lambda: "paused before the state mark" in minion.logged(), "the pause")
        assert (master.ask(minion, "state.get_pauses"), (lab.root / "marker").exists()) == ({jid: {"mark": {}}}, False)
        master.ask(minion, "state.resume", jid)
        assert outcomes(result_of(bus, jid)) == "gate:changed mark:changed"
    assert "no job id" in master.ask(minion, "state.pause", "../elsewhere")


def test_an_orchestration_fires_events_and_can_be_ended(lab):
    master = write_sls(lab.master(), case=f"a: {{{PASSES}: [fire_event: true]}}\n{blocker(lab)}b: {PASSES}").start()
    with Bus(master) as bus:
        master.run("run", "--async", "state.orchestrate", "case")
        assert bus.wait("salt/state_result/*/a")["ret"]["result"] is True
        [jid] = [tag.split("/")[2] for tag, _ in bus.events if tag.startswith("salt/state_result/")]
        master.run("run", "state.soft_kill", jid, "b")
        put(lab.root / "go", "")
        [results] = bus.wait(f"salt/run/{jid}/ret")["return"]["data"].values()
    assert outcomes(results) == "a:same gate:changed"


def test_a_paused_orchestration_waits_until_it_is_resumed(lab):
    marks = "".join(f"{name}: {{file.touch: [name: {lab.root}/{name}]}}\n" for name in "abc")
    master, jid = write_sls(lab.master(), case=marks).start(), "20310101000000000000"
    for name in "bc":
        master.run("run", "state.pause", jid, name)
    master.run("run", "--async", f"--jid={jid}", "state.orchestrate", "case")
    until((lab.root / "a").exists, "the first state")
    assert not (lab.root / "b").exists()
    master.run("run", "state.resume", jid, "b")
    until((lab.root / "b").exists, "the second state")
    assert not (lab.root / "c").exists()
    with Bus(master) as bus:
        master.run("run", "state.rm_pause", jid, "c")
        [results] = bus.wait(f"salt/run/{jid}/ret")["return"]["data"].values()
    assert outcomes(results) == "a:changed b:changed c:changed"


def test_a_states_event_names_its_job(lab):
    master = write_sls(lab.master().start(), case=f"""
a: {{{PASSES}: [fire_event: true]}}
b: {{{FAILS}: [fire_event: own/tag]}}
c: {{cmd.run: [name: "true\\ntrue", fire_event: true]}}""")
    master.connect(lab.minion("web", master))
    with Bus(master) as bus:
        jid = master.launch("web", "state.apply", "case")
        events = [bus.wait(f"salt/state_result/{jid}/web/{tail}") for tail in ("a", "own/tag", "true")]
    assert [(event["jid"], event["data"]["ret"]["__id__"]) for event in events] == [(jid, name) for name in "abc"]


def test_a_queue_of_some_length(lab):
    master = write_sls(lab.master().start(), slow=blocker(lab), case=f"a: {PASSES}")
    minion = master.connect(lab.minion("web", master, state_queue=2))
    with Bus(master) as bus:
        master.launch("web", "state.apply", "slow")
        until((lab.root / "begun").exists, "the first run")
        queued = master.launch("web", "state.apply", "case")
        until(lambda: len(minion.call("saltutil.running")) == 2, "the second run")
        assert "is running as PID" in master.ask(minion, "state.apply", "case")[0]
        put(lab.root / "go", "")
        assert outcomes(result_of(bus, queued)) == "a:same"


def test_a_state_brings_its_beacon(lab):
    master = write_sls(lab.master().start(), case=f"""
conf: {{file.managed: [name: {lab.root}/conf, check_cmd: test -e, beacon: true, beacon_data: {{interval: 1}}]}}
plain: {{file.managed: [name: {lab.root}/plain, beacon: false]}}
after: {{{CHANGES}: [onchanges: [conf]]}}""")
    minion = master.connect(lab.minion("web", master))
    assert outcomes(master.ask(minion, "state.apply", "case")).endswith("after:changed beacon_conf:changed")
    assert outcomes(master.ask(minion, "state.apply", "case")).endswith("after:same beacon_conf:same")
    settings = master.ask(minion, "beacons.list", "return_yaml=False")[f"beacon_inotify_{lab.root}/conf"]
    assert {"files": {f"{lab.root}/conf": {"mask": ["create", "delete", "modify"]}}} in settings
    assert {"interval": 1} in settings


FREEZES = {"disabled": {"state_runs_disabled": ["highstate"]}, "test": {"test": True}, "none": {}}


@pytest.mark.parametrize("freeze", FREEZES)
def test_a_freeze_holds_however_a_run_is_asked_for(lab, freeze):
    marker = lab.root / "marker"
    master = write_sls(lab.master(reactor=[{"go/on": ["salt://react.sls"]}]), top="base: {'*': [mark]}",
                   mark=f"mark: {{cmd.run: [name: 'echo >>{marker}']}}",
                   react="run: {local.state.apply: [tgt: web]}", nested="run: {module.run: [name: state.highstate]}",
                   orch="run: {salt.state: [tgt: web, highstate: true]}").start()
    minion = lab.minion("web", master, startup_states="highstate")
    put(minion.conf / "grains", json.dumps(FREEZES[freeze]))
    with Bus(master) as bus:
        def returned(count):
            return bus.wait("salt/job/*/ret/web", count, lambda data: data["fun"].startswith("state."))

        minion.start()
        returned(1)
        bus.fire(("go/on", {}))
        returned(2)
        master.ask(minion, "schedule.add", "nightly", "function=state.apply", "hours=24", "run_on_start=False")
        master.ask(minion, "schedule.run_job", "nightly")
        returned(3)
    master.run("", "-b", "1", "web", "state.apply")
    minion.run("call", "state.apply")
    master.ask(minion, "state.apply", "nested")
    [steps] = master.runner("state.orchestrate", "orch")["data"].values()
    assert (marker.read_text() if marker.exists() else "") == ("\n" * 7 if freeze == "none" else "")
    assert outcomes(steps) == {"disabled": "run:failed", "test": "run:changed", "none": "run:changed"}[freeze]


def test_failhard_on_the_master_ends_a_minions_run(lab):
    master = write_sls(lab.master(failhard=True).start(), case=f"a: {FAILS}\nb: {PASSES}")
    assert outcomes(master.ask(master.connect(lab.minion("web", master)), "state.apply", "case")) == "a:failed"
