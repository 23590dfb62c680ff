"""What minions share through the master: the mine, jobs and runners under peer, and events."""

import json
import subprocess

import pytest
from lab import Bus, put, until

pytestmark = pytest.mark.xdist_group("peers")


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = module_lab.master(peer={"web": ["test.echo", {"db": ["test.sleep", "grains.get"]}]},
                               peer_run={"w.b": ["test.arg", "test.sleep"]},
                               mine_get={"web": ["role", "private", "sent"], "db": [".*"]})
    put(master.root / "pillar/top.sls", "base: {db: [secret]}")
    put(master.root / "pillar/secret.sls", "password: hunter2")
    web = module_lab.minion("web", master)
    db = module_lab.minion("db", master, grains={"role": "data"}, mine_functions={
        "test.ping": [], "role": {"mine_function": "grains.get", "key": "role"}, "broken": {"mine_function": "no.such"},
        "private": [{"mine_function": "test.echo"}, "for db", {"allow_tgt": "role:data", "allow_tgt_type": "grain"}]})
    master.start().connect(web, db)
    assert master.ask(db, "mine.update") is True
    return master, web, db


@pytest.mark.parametrize("args, found", [
    (["*", "role"], {"db": "data"}),
    (["role:data", "role,private,absent", "tgt_type=grain"], {"role": {"db": "data"}}),
    (["*", "private"], {}),
    (["*", "test.ping"], {}),
    (["password:hunter2", "role", "tgt_type=pillar"], {"db": "data"}),
    (["password:h*", "role", "tgt_type=pillar"], {}),
    (["I@password:h*", "role", "tgt_type=compound"], {}),
], ids=str)
def test_what_a_minion_reads_in_the_mine(fleet, args, found):
    assert fleet[1].call("mine.get", *args) == found


def test_a_minion_may_not_guess_at_a_pillar_through_the_mine(fleet):
    done = fleet[1].run("call", "mine.get", "password:h.*", "role", "tgt_type=pillar_pcre")
    assert (done.returncode, done.stdout) == (1, "")


def test_those_who_may_read_more(fleet):
    master, _, db = fleet
    assert db.call("mine.get", "*", "[private, test.ping]") == {"private": {"db": "for db"}, "test.ping": {"db": True}}
    assert db.call("mine.get", "*", "role", "exclude_minion=True") == {}
    assert master.runner("mine.get", "*", "private") == {"db": "for db"}
    assert db.call("--local", "mine.get", "db", "role") == {"db": "data"}


def test_sending_deleting_and_flushing(fleet):
    _, web, db = fleet
    for remove in (["mine.delete", "sent"], ["mine.flush"]):
        web.call("mine.send", "sent", "hello", "mine_function=test.echo")
        assert db.call("mine.get", "*", "sent") == {"web": "hello"}
        web.call(*remove)
        assert db.call("mine.get", "*", "sent") == {}


@pytest.mark.parametrize("args, results", [
    (["*", "test.echo", "hi"], {"web": "hi", "db": "hi"}),
    (["db", "grains.get", "[absent, default=7]"], {"db": 7}),
    (["*", "grains.get", "id"], {}),
    (["db", "test.ping"], {}),
    (["nobody", "test.echo", "hi"], {}),
], ids=str)
def test_a_peer_job_runs_only_as_the_rules_allow(fleet, args, results):
    assert fleet[1].call("publish.publish", *args, "timeout=60") == results


def test_a_minion_without_rules_publishes_nothing(fleet):
    master, _, db = fleet
    with Bus(master) as bus:
        assert db.call("publish.publish", "web", "test.echo", "hi") == {}
        assert db.call("publish.runner", "test.arg") == {}
        assert bus.so_far("salt/job/*/new") == []


@pytest.mark.parametrize("call, code", [
    (["publish.publish", "db", "test.echo", "hi"], 0), (["publish.publish", "db", "test.echo"], 1),
    (["publish.full_data", "db", "test.echo"], 1), (["publish.runner", "test.arg"], 0),
    (["publish.runner", "test.sleep", "soon"], 1), (["publish.runner", "jobs.list_jobs"], 1)], ids=str)
def test_a_peers_job_or_runner_that_fails_or_is_refused_has_a_failing_code(fleet, call, code):
    assert fleet[1].run("call", *call, "timeout=60").returncode == code


def test_the_callers_time_out_holds(fleet):
    web = fleet[1]
    assert web.call("publish.publish", "db", "test.sleep", 30, "timeout=0.2") == {}
    assert web.call("publish.runner", "test.arg", "[a, b=2]", "timeout=60") == {"args": ["a"], "kwargs": {"b": 2}}
    done = web.run("call", "publish.runner", "test.sleep", 30, "timeout=0.2")
    assert done.returncode == 1 and "did not answer in time" in done.stderr


def test_an_event_from_a_minion_reaches_state_event(fleet):
    master, _, db = fleet
    listeners = master.metric("events", "listeners")
    with subprocess.Popen(master.argv("run", "state.event", "deploy/*", "count=1"), stdout=subprocess.PIPE) as watching:
        until(lambda: master.metric("events", "listeners") > listeners, "state.event to listen")
        assert master.runner("event.send", "other") is True
        assert db.call("event.send", "deploy/done", "{step: 2}", "with_grains=[role]", "extra=1") is True
        tag, data = watching.stdout.readline().split(b"\t")
    assert (tag, json.loads(data)["data"]) == (b"deploy/done", {"grains": {"role": "data"}, "extra": 1, "step": 2})


def test_state_event_on_a_minion_shows_its_own_bus(fleet):
    db = fleet[2]
    argv = db.argv("call", "state.event", "local/*", "count=1")
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as watching:
        until(lambda: db.call("event.fire", "{step: 3}", "local/done") and watching.poll() is not None, "the event")
        tag, data = watching.stdout.readline().split(b"\t")
    assert (tag, json.loads(data)["step"]) == (b"local/done", 3)


def test_who_is_there(fleet):
    master = fleet[0]
    put(master.root / "pki/minions/gone", (master.root / "pki/minions/db").read_text())
    assert master.runner("manage.present", "show_ip=True") == {"db": "127.0.0.1", "web": "127.0.0.1"}
    assert master.runner("manage.not_present") == ["gone"]
    assert master.runner("manage.up", "tgt=[wd]*") == ["db", "web"]
    assert master.runner("manage.down", "tgt=gone", "timeout=0.1", "gather_job_timeout=0") == ["gone"]
    (master.root / "pki/minions/gone").unlink()


@pytest.mark.salt
@pytest.mark.once
def test_a_salt_minion_uses_the_mine_and_peers(fleet, salt_release):
    _, web, _ = fleet
    salt = salt_release()
    assert web.json("call", "mine.get", "*", "role", software=salt) == {"local": {"db": "data"}}
    assert web.json("call", "publish.publish", "db", "test.echo", "hi", software=salt) == {"local": {"db": "hi"}}
