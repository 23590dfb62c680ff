"""The schedule, on the minion and the master."""

import datetime
import json
import os
import signal

import pytest
from lab import Bus, put, until


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master().start()


def note(path, **when):
    return {"function": "cmd.run", "args": [f"echo ran >> {path}"], "return_job": False, **when}


def runs(path):
    return len(path.read_text().split()) if path.exists() else 0


def result_of(bus, minion, name, count=1):
    return bus.wait(f"salt/job/*/ret/{minion.id}", count, lambda data: data.get("schedule") == name)


def jobs(minion):
    return minion.call("schedule.list", "return_yaml=False")


def kill_worker(minion, name):
    old = minion.workers()[name]["pid"]
    os.kill(old, signal.SIGKILL)
    until(lambda: (new := minion.workers()[name])["state"] == "running" and new["pid"] != old, f"a new {name}")


def test_configured_jobs_run_when_they_should_and_report(lab, master):
    often = {"seconds": 1, "run_on_start": False}
    quiet = {"disabled": {"seconds": 1, "enabled": False}, "expired": {**often, "until": "2001-01-01"},
             "later": {"hours": 1, "run_on_start": False}, "faulty": {"seconds": 1, "dry_run": True}}
    schedule = {name: note(lab.root / name, **when) for name, when in quiet.items()}
    schedule["slow"] = {**note(lab.root, seconds=1), "args": [f"echo ran >> {lab.root}/slow; sleep 4"]}
    schedule["report"] = {"function": "test.arg", "args": [1], "kwargs": {"two": 2}, "metadata": {"a": "b"}, **often}
    minion = lab.minion("clock", master, schedule=schedule, ping_interval=0.02, mine_functions={"test.ping": []})
    with Bus(master) as bus:
        minion.start()
        event = result_of(bus, minion, "report", 2)
        assert bus.wait("minion_ping")["id"] == "clock"
        assert {data["schedule"] for data in bus.so_far("salt/job/*/ret/clock")} == {"report"}
    assert (event["return"]["args"], event["return"]["kwargs"]["two"], event["metadata"]) == ([1], 2, {"a": "b"})
    assert {name: runs(lab.root / name) for name in [*quiet, "slow"]} == dict.fromkeys(quiet, 0) | {"slow": 1}
    assert "faulty is left out: Brine's schedule does not implement dry_run" in minion.logged()
    assert master.runner("jobs.lookup_jid", event["jid"])["clock"] == event["return"]
    assert minion.call("mine.get", "clock", "test.ping") == {"clock": True}


def test_the_pillars_jobs_follow_a_refresh_and_outlive_the_workers(lab, master):
    def offer(name):
        job = {"function": "pillar.get", "args": ["word"], "kwargs": {"unmask": True}, "seconds": 1}
        put(master.root / "pillar/jobs.sls", json.dumps({"word": name, "schedule": {name: job}}))

    put(master.root / "pillar/top.sls", "base: {steered: [jobs]}")
    offer("old")
    minion = master.connect(lab.minion("steered", master))
    assert "pillar" in minion.call("schedule.delete", "old")["comment"]
    offer("new")
    assert minion.call("schedule.reload")["result"]
    assert list(jobs(minion)) == ["new"]
    for worker in ("scheduler", "jobs"):
        kill_worker(minion, worker)
        with Bus(master) as bus:
            bus.wait("salt/job/*/ret/steered", where=lambda data: data["return"] == "new")


def test_changes_last_as_long_as_they_were_asked_to(lab):
    idle = {"function": "test.ping", "days": 1}
    minion = lab.minion("alone", schedule={"configured": idle}).start()
    until(lambda: minion.run("call", "schedule.list").returncode == 0, "the minion")
    for name, *more in (["kept"], ["passing", "persist=False"], ["tried", "test=True"]):
        assert minion.call("schedule.add", name, "function=test.ping", "hours=1", *more)["result"]
    for fault, cause in (("cron=nonsense", "is no minute"), ("second=1", "no setting second")):
        assert cause in minion.call("schedule.add", "odd", "function=test.ping", fault)["comment"]
    assert minion.call("schedule.modify", "kept", "when=2097-03-04 5:15pm")["changes"]["kept"]["old"]["hours"] == 1
    assert minion.call("schedule.disable_job", "configured")["result"]
    kill_worker(minion, "scheduler")
    minion.control("reload")
    assert set(jobs(minion)) == {"configured", "kept", "passing"}
    minion.stop()
    minion.start()
    until(lambda: minion.run("call", "schedule.list").returncode == 0, "the minion")
    assert {name: job["enabled"] for name, job in jobs(minion).items()} == {"configured": False, "kept": True}
    until(lambda: minion.call("schedule.show_next_fire_time", "kept")["next_fire_time"] == "2097-03-04T17:15:00", "it")
    assert minion.call("schedule.purge")["changes"] == {"configured": "removed", "kept": "removed"}
    assert jobs(minion) == {}


def test_once_and_run_job(lab, master):
    minion = master.connect(lab.minion("prompt", master))
    due = datetime.datetime.now().astimezone().replace(microsecond=0) + datetime.timedelta(seconds=3)
    with Bus(master) as bus:
        minion.call("schedule.add", "single", "function=test.ping", f"once={due:%Y-%m-%dT%H:%M:%S}")
        result_of(bus, minion, "single")
        assert datetime.datetime.now().astimezone() >= due
        assert minion.call("schedule.show_next_fire_time", "single")["next_fire_time"] is None
        minion.call("schedule.run_job", "single")
        assert result_of(bus, minion, "single", 2)["return"] is True


def test_only_scheduler_before_connect_runs_it_without_a_master(lab):
    absent = lab.master()
    for name, early in (("patient", False), ("eager", True)):
        lab.minion(name, absent, scheduler_before_connect=early,
                   schedule={"tick": note(lab.root / f"{name}.runs", seconds=1)}).start()
    until(lambda: runs(lab.root / "eager.runs") >= 2, "two runs")
    assert runs(lab.root / "patient.runs") == 0
    absent.start()
    until(lambda: runs(lab.root / "patient.runs"), "a run after connecting")


def test_the_master_runs_runners_and_takes_up_a_reload(lab):
    master = lab.master().start()
    master.configure(schedule={"bell": {"function": "event.send", "args": ["demo/bell", {"n": 1}], "seconds": 1}})
    with Bus(master) as bus:
        master.control("reload")
        assert bus.wait("demo/bell", 2)["n"] == 1


@pytest.mark.parametrize("role", ["master", "minion"])
def test_results_go_to_returners(lab, role):
    own, shared = lab.root / "own.json", lab.root / "shared.json"
    job = {"function": "test.arg", "args": [7], "hours": 1}
    options = {"schedule_returner": "rawfile_json", "rawfile_json.filename": str(shared), "schedule": {
        "own": {**job, "returner": ["rawfile_json"], "return_kwargs": {"filename": str(own)}}, "shared": job}}
    (lab.master(**options) if role == "master" else lab.minion("alone", **options)).start()
    for path in (own, shared):
        (line,) = until(lambda path=path: path.exists() and path.read_text().splitlines(), path.name)
        assert (json.loads(line)["schedule"], json.loads(line)["return"]["args"]) == (path.stem, [7])
