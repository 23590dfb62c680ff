"""Jobs that wait on a minion: for process_count_max, for slow grains, and for a pillar that fails."""

import json
import os
import signal

import msgpack
import pytest
from busy import Blocker
from lab import Bus, put, until


def await_queued(minion, count):
    until(lambda: minion.metrics("jobs").get("queued") == count, f"{count} jobs to wait")


def result_of(master, jid):
    return until(lambda: master.runner("jobs.lookup_jid", jid), f"the result of {jid}")["web"]


def busy_minion(lab, **options):
    """One whose only place for a job is taken."""
    master, blocker = lab.master().start(), Blocker(lab.root)
    minion = master.connect(lab.minion("web", master, process_count_max=1, **options))
    master.launch("web", "cmd.run", f"{blocker.command}; echo first >> {lab.root}/order")
    blocker.await_run()
    return master, minion, blocker


def test_a_job_that_waits_counts_as_running_and_can_be_killed(lab):
    master, minion, blocker = busy_minion(lab)
    doomed = master.launch("web", "file.touch", lab.root / "doomed")
    kept = master.launch("web", "test.echo", "kept")
    await_queued(minion, 2)
    found = master.ask(minion, "saltutil.find_job", kept)
    assert (found["fun"], found["queued"], found["pid"]) == ("test.echo", True, 0)
    assert [job["fun"] for job in minion.call("saltutil.running")] == ["cmd.run", "file.touch", "test.echo"]
    assert [job["jid"] for job in minion.call("saltutil.is_running", "test.*")] == [kept]

    assert "does nothing" in master.ask(minion, "saltutil.signal_job", kept, int(signal.SIGCONT))
    assert "will not begin" in master.ask(minion, "saltutil.term_job", doomed)
    assert "killed by SIGTERM before it began" in result_of(master, doomed)
    blocker.release()
    assert result_of(master, kept) == "kept"
    assert not (lab.root / "doomed").exists()
    assert (minion.metrics("jobs")["waits"], minion.metrics("jobs")["dropped"]) == (2, 1)
    assert minion.logged().count("process_count_max") == 1


def test_killing_all_jobs_lets_none_begin(lab):
    master, minion, _ = busy_minion(lab)
    jids = [master.launch("web", "file.touch", lab.root / "doomed") for _ in range(2)]
    await_queued(minion, 2)
    assert len(minion.call("saltutil.kill_all_jobs")) == 3
    assert all("before it began" in result_of(master, jid) for jid in jids)


def kill_worker(master, minion):
    os.kill(minion.workers()["jobs"]["pid"], signal.SIGKILL)


def restart(master, minion):
    minion.stop()
    master.connect(minion)


@pytest.mark.parametrize("interrupt", [kill_worker, restart])
def test_jobs_that_wait_outlast_their_worker_and_run_once_in_order(lab, interrupt):
    master, minion, blocker = busy_minion(lab)
    jids = [master.launch("web", "cmd.run", f"echo {n} >> {lab.root}/order") for n in range(3)]
    await_queued(minion, 3)
    interrupt(master, minion)
    until(lambda: minion.metrics("jobs").get("waits") == 0, "the next worker")
    jids.append(master.launch("web", "cmd.run", f"echo 3 >> {lab.root}/order"))
    await_queued(minion, 4)
    assert master.ask(minion, "saltutil.find_job", jids[0])["queued"]
    blocker.release()
    assert [result_of(master, jid) for jid in jids] == [""] * 4
    assert (lab.root / "order").read_text().split() == ["first", "0", "1", "2", "3"]
    assert not os.listdir(minion.root / "cache/queue")


def test_jobs_that_can_no_longer_run_are_reported(lab):
    master, minion, blocker = busy_minion(lab)
    changes = {"machine went down": {"boot": "another"}, "over an hour": {"arrived": -4000.0}, "damaged": {"order": 1}}
    jids = [master.launch("web", "file.touch", lab.root / "doomed") for _ in changes]
    await_queued(minion, 3)
    minion.stop()
    blocker.release()
    for jid, change in zip(jids, changes.values(), strict=True):
        path = minion.root / "cache/queue" / jid
        put(path, msgpack.packb(msgpack.unpackb(path.read_bytes()) | change))
    minion.start()
    for jid, why in zip(jids, changes, strict=True):
        assert why in result_of(master, jid)
    assert not (lab.root / "doomed").exists()


def test_the_queue_is_bounded(lab):
    master, minion, blocker = busy_minion(lab, job_queue_bytes=8192)
    jids = [master.launch("web", "test.echo", "ran") for _ in range(4)]
    assert all("job_queue_bytes" in result_of(master, jid) for jid in jids[2:])
    blocker.release()
    assert [result_of(master, jid) for jid in jids[:2]] == ["ran"] * 2
    assert (minion.metrics("jobs")["dropped"], minion.logged().count("job_queue_bytes")) == (2, 1)


def with_slow_grain(lab, master):
    """A minion whose grain `rack` waits to be released, and then reads the file of that name."""
    blocker = Blocker(lab.root)
    put(lab.root / "rack", "r1")
    put(lab.root / "grains/rack.py", f"import os\ndef rack():\n    os.system({blocker.command!r})\n"
                                     f"    return {{'rack': open('{lab.root}/rack').read()}}\n")
    return lab.minion("web", master, grains_dirs=[str(lab.root / "grains")]), blocker


def test_a_slow_grain_holds_up_only_the_job_that_asks_for_it(lab):
    master = lab.master().start()
    minion, blocker = with_slow_grain(lab, master)
    blocker.release()
    master.connect(minion)
    blocker.reset()
    put(lab.root / "rack", "r2")
    jid = master.launch("web", "saltutil.refresh_grains")
    blocker.await_run()
    minion.configure(grains={"row": 7}).control("reload")
    master.ask(minion, "grains.setval", "shelf", 3)
    assert master.ask(minion, "grains.item", "rack", "row", "shelf") == {"rack": "r1", "row": 7, "shelf": 3}
    assert master.ask(minion, "saltutil.find_job", jid)
    blocker.release()
    assert result_of(master, jid) is True
    assert master.ask(minion, "grains.item", "rack", "shelf", "pid") == {
        "rack": "r2", "shelf": 3, "pid": minion.workers()["jobs"]["pid"]}


def test_at_a_start_jobs_get_a_slow_grain_s_last_value_and_never_go_without(lab):
    master = lab.master().start()
    minion, blocker = with_slow_grain(lab, master)
    minion.start()
    until(lambda: master.control("minions"), "the minion to connect")
    jid = master.launch("web", "grains.get", "rack")
    assert master.ask(minion, "saltutil.find_job", jid)["queued"]
    blocker.release()
    assert result_of(master, jid) == "r1"

    minion.stop()
    blocker.reset()
    put(lab.root / "rack", "r2")
    with Bus(master) as bus:
        minion.configure(start_event_grains=["rack"]).start()
        until(lambda: "last good values" in minion.logged() and master.control("minions"), "the minion to go on")
        assert master.ask(minion, "grains.get", "rack") == "r1"
        blocker.release()
        assert bus.wait("salt/minion/web/start")["grains"] == {"rack": "r2"}


def plan(lab, name):
    return json.dumps({"schedule": {name: {"function": "file.touch", "args": [str(lab.root / name)], "hours": 1,
                                           "run_on_start": True}}})


def test_a_pillar_with_errors_is_fetched_again(lab):
    master = lab.master().start()
    put(master.root / "pillar/top.sls", "base: {'*': [plan]}")
    minion = master.connect(lab.minion("web", master))
    until(lambda: minion.metrics("jobs")["pillar_failures"] >= 2, "a second try")
    assert minion.logged().count("The pillar has errors") == 1
    put(master.root / "pillar/plan.sls", plan(lab, "first"))
    until((lab.root / "first").exists, "the pillar's schedule")

    put(master.root / "pillar/plan.sls", "{{ undefined }}")
    assert minion.run("call", "saltutil.refresh_pillar", "wait=True").returncode != 0
    put(master.root / "pillar/plan.sls", plan(lab, "second"))
    until((lab.root / "second").exists, "the refresh to be repeated")


def test_a_first_pillar_that_times_out_is_fetched_again(lab):
    blocker = Blocker(lab.root)
    script = put(lab.root / "pillar.sh", f"{blocker.command}; echo '{plan(lab, 'tick')}'")
    master = lab.master(ext_pillar=[{"cmd_json": f"sh {script}"}]).start()
    minion = lab.minion("web", master, request_channel_timeout=1).start()
    until(lambda: "Cannot fetch the pillar" in minion.logged(), "the first pillar to time out")
    assert "could not be fetched" in master.ask(minion, "pillar.get", "key", "default")
    blocker.release()
    until((lab.root / "tick").exists, "the pillar's schedule")
