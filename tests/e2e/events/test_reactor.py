"""The reactor."""

import json

import pytest
from lab import Bus, put, until

FILES = {
    "demo/job": "a: {local.test.arg: [tgt: one, args: [n: {{ data.n }}], metadata: {from: reactor}]}",
    "demo/old": "a: {cmd.test.arg: [tgt: 'id:one', tgt_type: grain, arg: [1], kwarg: {b: {{ tag }}}]}",
    "demo/relay": "a: {runner.event.send: [args: [tag: demo/relayed, data: {{ data | json }}]]}",
    "demo/bare": "a: {runner: [event.send, tag: demo/relayed]}",
    "demo/wheel": "a: {wheel.key.delete: [match: {{ data.id }}]}",
    "demo/ordered": "b: {local.test.echo: [tgt: one, arg: [late], order: last]}\n"
                    "a: {local.test.echo: [tgt: one, arg: [early]]}",
    "demo/faults": "a: {remote.test.ping: []}\nb: {local.test.ping: []}\nc: {runner.no.such: []}\n"
                   "d: {runner.event.send: [tag: demo/relayed]}",
    "demo/guards": "a: {local.test.echo: [tgt: one, arg: [a], test: true]}\n"
                   "b: {local.test.echo: [tgt: one, arg: [b], tgt_typ: grain]}\n"
                   "c: {local.test.echo: [tgt: one, arg: [c], kwargs: {test: true}]}\n"
                   "d: {local.test.echo: [tgt: 'id:one', arg: [d], expr_form: grain, comment: harmless]}",
    "demo/slow": "{% if data.slow %}{% do salt['test.sleep'](600) %}{% endif %}\n"
                 "a: {runner.event.send: [tag: demo/relayed]}",
    "salt/run/*": "a: {runner.event.send: [tag: demo/echo]}",
}


@pytest.fixture(scope="module")
def master(module_lab):
    made = module_lab.master()
    for number, text in enumerate(FILES.values()):
        put(made.root / f"files/{number}.sls", text)
    made.configure(reactor=[{tag: f"salt://{number}.sls"} for number, tag in enumerate(FILES)]).start()
    made.connect(module_lab.minion("one", made))
    until(lambda: made.workers()["engine:reactor"]["state"] == "running", "the reactor")
    return made


@pytest.fixture
def bus(master):
    with Bus(master) as listening:
        yield listening


def test_jobs_go_out_in_the_order_of_their_events(bus):
    bus.fire(*[("demo/job", {"n": n}) for n in range(20)])
    assert bus.wait("salt/job/*/ret/one", count=20)["metadata"] == {"from": "reactor"}
    assert [job["arg"][0]["n"] for job in bus.matching("salt/job/*/new")] == list(range(20))


def test_a_job_whose_guard_would_be_dropped_is_not_published(bus):
    bus.fire(("demo/guards", {}))
    bus.wait("salt/job/*/ret/one", where=lambda result: result["return"] == "d")
    assert [job["arg"][0] for job in bus.matching("salt/job/*/new")] == ["d"]


def test_the_older_arguments(bus):
    bus.fire(("demo/old", {}))
    result = bus.wait("salt/job/*/ret/one")["return"]
    assert (result["args"], result["kwargs"]["b"]) == ([1], "demo/old")


def test_order_within_a_file(bus):
    bus.fire(("demo/ordered", {}))
    bus.wait("salt/job/*/new", count=2)
    bus.wait("salt/job/*/ret/one", count=2)
    assert [job["arg"] for job in bus.matching("salt/job/*/new")] == [["early"], ["late"]]


def test_event_data_stays_data(bus):
    text = "{{ 6 * 7 }} {% raw %} a=b\nkey: [ # é"
    bus.fire(("demo/relay", {"text": text}))
    assert bus.wait("demo/relayed")["text"] == text


def test_the_events_of_its_own_runners_get_no_reaction(bus):
    for count in (1, 2):
        bus.fire(("demo/bare", {}))
        assert bus.wait("salt/run/*/ret", count=count)["user"] == "Reactor"
    assert bus.so_far("demo/echo") == []


def test_a_wheel_function(master, bus):
    pending = put(master.root / "pki/minions_pre/gone", (master.root / "pki/minions/one").read_text())
    bus.fire(("demo/wheel", {"id": "gone"}))
    until(lambda: not pending.exists(), "the key to go")


def test_each_fault_is_named_and_the_rest_runs(master, bus):
    bus.fire(("demo/faults", {}))
    bus.wait("demo/relayed")
    for words in ("remote.test.ping must be local", "(local.test.ping) failed: it has no tgt", "(runner.no.such)"):
        until(lambda words=words: words in master.logged(), words)


def test_a_slow_rendering_blocks_no_later_event(bus):
    bus.fire(("demo/slow", {"slow": True}), ("demo/slow", {"slow": False}))
    assert "_stamp" in bus.wait("demo/relayed")


def test_a_minion_follows_a_file_of_rules_and_counts_what_it_drops(lab):
    minion = lab.minion("alone", reactor=str(put(lab.root / "rules", "[]")), reactor_worker_threads=1,
                        engines=[{"reactor": {"worker_hwm": 1}}]).start()
    put(lab.root / "sls/touch.sls", "a: {caller.cmd.run: [args: ['touch {{ data.path }}']]}")
    put(lab.root / "stuck.sls", "{% do salt['test.sleep'](600) %}")
    until(lambda: minion.run("ctl", "--minion", "status").stdout.count("dropped=0") > 1, "the reactor")
    put(lab.root / "rules", f"\ufeff- touch: {lab.root}/sls/*.sls\r\n- stuck: [{lab.root}/stuck.sls]")
    minion.call("event.fire", json.dumps({"path": str(lab.root / "touched")}), "touch")
    until((lab.root / "touched").exists, "the reaction")
    for _ in range(3):
        minion.call("event.fire", "{}", "stuck")
    until(lambda: minion.metric("engine:reactor", "dropped") == 1, "the count")
    assert "Dropping events" in minion.logged()
