"""Running a fleet: the wheel, runners, returners and the limits on a minion."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from lab import BRINE, Bus, put, until


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = module_lab.master().start()
    return master, master.connect(module_lab.minion("web1", master, grains={"role": "web"}))


def wheel(master, *call):
    return master.runner("salt.cmd", "saltutil.wheel", *call)["return"]


def test_the_wheel_changes_keys(lab, fleet):
    master = lab.master(makes_keys=True)
    shutil.copytree(fleet[0].root / "pki", master.root / "pki")
    for name in ("a", "b", "42"):
        shutil.copy(master.root / "pki/master.pub", master.root / "pki/minions_pre" / name)
    public = (master.root / "pki/master.pub").read_text().strip()
    put(master.root / "pki/minions_pre/broken", "not a key")
    assert wheel(master, "key.accept", "a,42") == {"minions": ["42", "a"]}
    assert wheel(master, "key.reject_dict", "{minions_pre: [b], minions: [a]}") == {
        "minions": ["a"], "minions_rejected": ["b"]}
    assert wheel(master, "key.delete", "42") == {}
    assert wheel(master, "key.list", "acc") == {"minions": ["a", "web1"]}
    assert wheel(master, "key.finger", "a")["minions"]["a"] == wheel(master, "key.finger_master")["local"]["master.pub"]
    assert wheel(master, "key.gen_accept", "a") == {}
    assert wheel(master, "key.gen_accept", "new")["pub"] == wheel(master, "key.print", "new")["minions"]["new"]
    assert wheel(master, "key.key_str", "a")["minions"]["a"].strip() == public
    assert wheel(master, "key.master_key_str")["local"]["master.pub"].strip() == public
    for call, cause in [(["key.accept", "broken"], "cannot be accepted"), (["key.gen_accept", "../x"], "cannot be"),
                        (["key.gen_keys", f"{master.root}/pki/../out"], "outside"), (["key.lst"], "key.list")]:
        done = master.run("run", "salt.cmd", "saltutil.wheel", *call)
        assert done.returncode == 1 and cause in done.stderr


def test_a_minion_beside_the_master_calls_runners(lab, fleet):
    beside = lab.minion("beside")
    shutil.copy(fleet[0].conf / "master", beside.conf)
    assert beside.call("saltutil.runner", "test.arg", "arg=[1]", "word=a") == {"args": [1], "kwargs": {"word": "a"}}
    assert beside.call("saltutil.cmd", "web1", "test.echo", "[hi]") == {"web1": {"ret": "hi", "retcode": 0}}
    put(beside.conf / "master", f"root_dir: {beside.root}")
    assert "only on a master" in beside.run("call", "saltutil.wheel", "key.list_all").stderr


def targeted(master, *target):
    return master.json("", "--preview-target", *target)


def test_the_index_follows_the_minions_data(lab):
    master = lab.master().start()
    put(master.root / "pillar/top.sls", "base: {a: [tier]}")
    put(master.root / "pillar/tier.sls", "tier: gold")
    a, b = (lab.minion(name, master, grains={"role": role}) for name, role in [("a", "web"), ("b", "db")])
    put(a.conf / "grains", "7: seven\nspare: null")
    a.call("test.ping"), b.call("test.ping")
    for target, expected in [("G@role:web", ["a"]), ("G@*:db", ["b"]), ("G@7:seven", ["a"]), ("G@spare:None", ["a"]),
                             ("not I@tier:gold and S@127.0.0.0/8", ["b"])]:
        assert targeted(master, "-C", target) == expected
    a.configure(grains={}).call("test.ping")
    b.configure(grains={"role": "web"}).call("test.ping")
    assert targeted(master, "-G", "role:web") == ["b"]
    assert master.runner("cache.pillar") == {"a": {"tier": "gold"}, "b": {}}

    assert master.runner("cache.clear_grains", "a") is True
    assert master.runner("cache.grains", "a") == {"a": {}}
    assert targeted(master, "-C", "G@role:web or G@7:seven") == ["b"]
    assert targeted(master, "-I", "tier:gold") == ["a"]
    assert master.runner("manage.versions")["Minion offline"] == {"a": False, "b": False}

    assert b.call("--no-return-event", "saltutil.revoke_auth") is True
    assert targeted(master, "-C", "G@role:web or I@tier:gold") == ["a"]
    assert master.runner("manage.down", "removekeys=True") == ["a"]
    assert master.keys("minions") == []


def test_explain_names_the_lines(lab):
    master = lab.master(ext_pillar=[{"cmd_yaml": "echo 'db: {port: 4}'"}])
    files = {"top": "base: {'*': [main, late]}",
             "main": "include:\n  - inner: {key: db}\nother:\n  port: 0\ndb:\n  # port: 9\n  {% set n = 2 %}\n"
                     "  host: a\n  port: {{ n }}\n",
             "inner": "\ufeffhost: b\r\n'port': 1\r\n", "late": "x: 1\ndb: {port: 3}"}
    for name, text in files.items():
        put(master.root / f"pillar/{name}.sls", text)
    account = master.runner("pillar.explain", "web1", "db:port")
    assert account["value"] == 4
    sources = account["sources"]
    assert [(each.get("sls") or each["ext_pillar"], each.get("lines"), each["value"]) for each in sources] == [
        ("inner", [2], 1), ("main", [9], 2), ("late", [2], 3), ("cmd_yaml", None, 4)]
    assert account["sources"][0]["file"] == f"{master.root}/pillar/inner.sls"
    assert "nothing sets 'db:user'" in master.run("run", "pillar.explain", "web1", "db:user").stderr


def test_a_runner_in_the_background(fleet):
    master, _ = fleet
    with Bus(master) as bus:
        jid = master.run("run", "--async", "config.get", "worker_threads").stdout.split()[-1]
        assert bus.wait(f"salt/run/{jid}/ret")["return"] == 3
    assert list(master.runner("jobs.lookup_jid", jid).values()) == [3]


def records(path, count):
    until(lambda: path.exists() and path.read_text().count("\n") >= count, f"{count} lines in {path}")
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_results_and_events_reach_returners_whole(lab):
    events, results, other = (lab.root / name for name in ("events", "results", "other"))
    master = lab.master(event_return="rawfile_json", ext_job_cache="rawfile_json", max_event_size=2000,
                        event_return_whitelist=["salt/job/*", "mine/*"], event_return_blacklist=["*/new"],
                        rawfile_json={"filename": str(events)}).start()
    minion = master.connect(lab.minion("web1", master, **{"rawfile_json.filename": str(results),
                                                          "alt.rawfile_json.filename": str(other)}))
    until(lambda: master.workers()["event_return-1"]["state"] == "running", "the worker")
    large = "x" * 5000
    assert master.ask(minion, "test.echo", large) == large
    assert records(results, 1)[0].items() >= {"id": "web1", "return": large, "retcode": 0}.items()
    assert [event["data"]["return"] for event in records(events, 1)] == [large]

    done = master.run("", "--return=nosuch,rawfile_json", "--return_config=alt", "web1", "test.ping")
    assert done.returncode == 0 and [each["fun"] for each in records(other, 1)] == ["test.ping"]
    assert "The returner nosuch did not take" in minion.logged()

    master.stop()
    master.configure(event_return_queue=100).start()
    until(lambda: master.workers()["event_return-1"]["state"] == "running", "the worker")
    master.runner("event.send", "mine/last")
    until(lambda: master.metric("event_return-1", "taken"), "the event to be queued")
    master.stop()
    assert records(events, 3)[-1]["tag"] == "mine/last"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a command a /dev of its own")
def test_syslog_gets_a_result_or_its_place(lab):
    minion = lab.minion("solo", syslog={"facility": "LOG_LOCAL0", "level": "LOG_ERR", "tag": "fleet"})
    minion.prefix = ["unshare", "--mount", "sh", "-c",
                     f'mount -t tmpfs none /dev && ln -s {lab.root}/log /dev/log && exec "$@"', "sh"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        log.bind(f"{lab.root}/log")
        log.setblocking(False)
        minion.call("--return=syslog", "test.echo", "100%s")
        head, _, message = log.recv(1 << 16).partition(b" fleet: ")
        assert head.startswith(b"<131>") and json.loads(message)["return"] == "100%s"
        minion.call("--return=syslog", "test.echo", "x" * 9000)
        place = json.loads(log.recv(1 << 16).partition(b" fleet: ")[2])["return"].split()[-1]
    assert json.loads(Path(place).read_text())["return"] == "x" * 9000


@pytest.mark.parametrize("options, call, cause", [
    ({"disable_modules": ["cmdmod"]}, ["cmd.run", "true"], "disable_modules"),
    ({"disable_modules": ["cmd"]}, ["test.cross_test", "cmd.run", "[true]"], "disable_modules"),
    ({"whitelist_modules": ["test"]}, ["cmd.run", "true"], "whitelist_modules"),
    ({"whitelist_modules": ["test"]}, ["test.cross_test", "cmd.run", "[echo]"], "whitelist_modules"),
    ({"whitelist_modules": ["test"]}, ["test.cross_test", "test.echo", "[echo]"], None),
    ({"whitelist_modules": ["slsutil"]}, ["slsutil.renderer", "string={{ salt.cmd.run('id') }}"], "whitelist_modules"),
], ids=str)
def test_limits_on_modules(lab, options, call, cause):
    done = lab.minion("solo", **options).run("call", "--no-parse=string", *call)
    assert (done.returncode != 0 and cause in done.stderr) if cause else done.returncode == 0


def test_sys_knows_every_kind_of_function(lab):
    minion = lab.minion("solo", disable_modules=["cmd"])
    assert "cmd" not in minion.call("sys.list_modules")
    assert "test.nop" in minion.call("sys.list_state_functions", "test")
    assert minion.call("sys.runner_argspec", "config.get")["config.get"]["args"] == ["key", "default", "delimiter"]
    assert "syslog" in minion.call("sys.list_returners")


@pytest.mark.parametrize("line, expected", [
    ("brine --prev", "--preview-target"), ("brine -t 5 we", "web1"), ("brine --out = json web1 test.pi", "test.ping"),
    ("brine-run manage.vers", "manage.versions"), ("brine-call --local grains.setvals", "grains.setvals"),
])
def test_bash_completes(fleet, line, expected):
    words = line.split()
    script = (f'eval "$({words[0]} --shell-completion bash)"; COMP_WORDS=("$@"); COMP_CWORD={len(words) - 1}; '
              f'_{words[0]}; echo "${{COMPREPLY[@]}}"')
    put(fleet[0].conf / "minion", f"root_dir: {fleet[0].root}")
    env = os.environ | {"PATH": f"{BRINE.bin_dir}:{os.environ['PATH']}", "SALT_CONFIG_DIR": str(fleet[0].conf)}
    assert subprocess.check_output(["bash", "-c", script, "bash", *words], env=env, text=True).split() == [expected]


def test_a_mistyped_flag_gets_the_nearest(fleet):
    assert "Did you mean --summary?" in fleet[0].run("", "--sumary", "*", "test.ping").stderr
