"""Engines in C and in Python, and the built-in script and webhook."""

import http.client
import json
import os
import shutil
import signal
import subprocess

import pytest
from lab import BUILD, PROJECT, Bus, accepts_connections, put, until, unused_port

PUPPET = """
import os, re, salt.utils.event

def start():
    bus = salt.utils.event.get_event(__opts__["__role"], opts=__opts__, listen=True)
    open(__opts__["root_dir"] + "/listening", "w").write(str(os.getpid()))
    for order in bus.iter_events(tag="python/do"):
        try:
            answer = {"result": eval(order["code"])}
        except Exception as error:
            answer = {"failure": f"{type(error).__name__}: {error}"}
        __salt__["event.send"]("python/did", answer)
"""


@pytest.fixture(scope="module")
def engines(module_lab):
    """A directory of engines, of which those in C are built from an installation."""
    prefix, directory = module_lab.root / "usr", module_lab.root / "engines"
    subprocess.run(["make", "-s", "-C", PROJECT, "install", f"BUILD={os.path.relpath(BUILD, PROJECT)}",
                    f"PREFIX={prefix}"], check=True)
    flags = subprocess.check_output(["pkg-config", "--cflags", "brine-engine"], text=True,
                                    env={**os.environ, "PKG_CONFIG_PATH": prefix / "share/pkgconfig"}).split()
    shutil.copytree(prefix / "share/doc/brine/examples/engines", directory)
    shutil.copy(PROJECT / "tests/e2e/engines/puppet.c", directory)
    put(directory / "future.c", "void brine_new_thing(void); void use(void); void use(void) { brine_new_thing(); }\n"
                             "const unsigned brine_engine_entry[4] = {99};\n")
    put(directory / "plain.c", "int unrelated;\n")
    for source in directory.glob("*.c"):
        subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *flags, "-o",
                        source.with_suffix(".so"), source], check=True)
    put(directory / "snake.py", PUPPET)
    put(directory / "brief.py", "def start():\n    pass\n")
    return [str(directory)]


def last_end(daemon, engine):
    return until(lambda: daemon.workers()[f"engine:{engine}"].get("last_end"), f"{engine} to end")


@pytest.fixture(scope="module")
def fleet(module_lab, engines):
    master = module_lab.master(engines_dirs=engines, engines=["puppet"]).start()
    put(master.root / "pillar/top.sls", "base: {'*': [secret]}")
    put(master.root / "pillar/secret.sls", "word: first")
    minion = master.connect(module_lab.minion("one", master, engines_dirs=engines, engines=["puppet", "snake"]))
    until(lambda: all("puppet on a " + one.role in one.logged() for one in (master, minion)), "the engines")
    until((minion.root / "listening").exists, "the engine in Python")
    return master, minion


def on_master(master, what, **data):
    with Bus(master) as bus:
        bus.fire((f"puppet/do/{what}", data))
        return bus.wait("puppet/did")


def on_minion(fleet, tag, **data):
    master, minion = fleet
    with Bus(master) as bus:
        master.ask(minion, "event.fire", json.dumps(data), tag)
        answer = bus.wait(tag.split("/")[0] + "/did")
    return answer["data"]


def test_values_survive_the_header(fleet):
    value = {"a": [1, -2.5, True, False, None, "thé\0x", {}], "b": {"c": []}, "d": -(2**63)}
    assert on_master(fleet[0], "copy", value=value)["result"] == value


def test_an_engine_in_c_watches_descriptors(fleet):
    assert on_master(fleet[0], "pipe")["result"] == "ping"


def test_an_engine_in_c_calls_functions_and_runners(fleet):
    result = on_master(fleet[0], "runner", fun="test.arg", args=[1], kwargs={"b": 2})["result"]
    assert (result["args"], result["kwargs"]["b"]) == ([1], 2)
    assert "test.pong" in on_master(fleet[0], "call", fun="test.pong")["failure"]
    assert "must be a list" in on_master(fleet[0], "call", fun="test.echo", args="x")["failure"]
    assert on_minion(fleet, "puppet/do/call", fun="pillar.items")["result"].keys() == {"word"}
    assert on_minion(fleet, "puppet/do/runner", fun="test.arg")["failure"] == "only a master has runners"


def test_an_engine_in_python_sees_the_real_pillar_and_follows_it(fleet):
    master, minion = fleet
    code = "[__pillar__['word'], __salt__['pillar.get']('word'), __salt__['pillar.data']()['word']]"
    assert on_minion(fleet, "python/do", code=code) == {"result": ["first"] * 3}
    put(master.root / "pillar/secret.sls", "word: second")
    master.ask(minion, "saltutil.refresh_pillar", "wait=True")
    until(lambda: on_minion(fleet, "python/do", code=code) == {"result": ["second"] * 3}, "the new pillar")


def test_a_failing_call_raises_in_python(fleet):
    assert on_minion(fleet, "python/do", code="__salt__['no.such']()")["failure"] == "KeyError: 'no.such'"
    assert on_minion(fleet, "python/do", code="__salt__['test.echo']()")["failure"].startswith("CommandExecutionError")


def test_the_examples(lab, engines):
    master = lab.master(engines_dirs=engines, log_level="info",
                        engines=[{"tally": {"match": "salt/minion/*", "seconds": 0.1}}, "greeter"]).start()
    until(lambda: "Waiting for minions" in master.logged(), "the greeter")
    with Bus(master) as bus:
        bus.wait("example/tally")
        lab.minion("new", master).start()
        assert bus.wait("example/greeted")["kernel"] == os.uname().release
        assert bus.wait("example/tally", where=lambda data: data["count"] == 1)["kernel"] == os.uname().release


def test_why_an_engine_cannot_run_shows_in_the_status(lab, engines):
    causes = {"future": "future.so was built for version 99", "plain": "plain.so is no engine",
              "tally": "it needs the setting match", "brief": "it returned", "absent": "absent",
              "webhook": "prot"}
    master = lab.master(engines_dirs=engines, engines=[*list(causes)[:-1], {"webhook": {"prot": 1}}]).start()
    for engine, cause in causes.items():
        assert cause in last_end(master, engine)
    master.await_answer(lab.minion("one", master).start())


@pytest.mark.parametrize(("what", "cause"), [("crash", "SIGABRT"), ("hang", "hung")])
def test_a_crash_or_hang_in_c_costs_only_a_restart(lab, engines, what, cause):
    master = lab.master(engines_dirs=engines, engines=["puppet"], worker_hang_timeout=2).start()
    until(lambda: "puppet on" in master.logged(), "the engine")
    with Bus(master) as bus:
        bus.fire((f"puppet/do/{what}", {}))
    assert cause in last_end(master, "puppet")
    until(lambda: master.logged().count("puppet on") == 2, "its second start")
    assert on_master(master, "copy", value=1)["result"] == 1


def test_python_may_block_but_not_be_stopped(lab, engines):
    minion = lab.minion("alone", engines_dirs=engines, engines=["snake"], worker_hang_timeout=2).start()
    pid = until(lambda: (minion.root / "listening").exists() and (minion.root / "listening").read_text(), "its start")
    until(lambda: minion.workers()["engine:snake"]["uptime"] > 2, "it to outlast the timeout")
    assert minion.workers()["engine:snake"]["restarts"] == 0
    os.kill(int(pid), signal.SIGSTOP)
    assert "hung" in last_end(minion, "snake")


def test_a_reload_matches_the_engines_to_the_configuration(lab, engines):
    master = lab.master(engines_dirs=engines, engines=["puppet", "test"]).start()
    until(lambda: "puppet on" in master.logged(), "the engine")
    kept = master.workers()["engine:test"]["pid"]
    master.configure(engines=["test", {"twin": {"engine_module": "test"}}]).control("reload")
    until(lambda: {name for name in master.workers() if ":" in name} == {"engine:test", "engine:twin"}, "the change")
    until(lambda: "puppet stops" in master.logged(), "its stop")
    assert master.workers()["engine:test"]["pid"] == kept


def test_script_skips_a_bad_line_and_repeats(lab):
    feed = put(lab.root / "feed", 'nonsense\r\n{"tag": "demo/a", "data": {"n": 1}}\r\n{"tag": "demo/b"}')
    master = lab.master(engines=[{"script": {"cmd": f"cat {feed}", "interval": 0.05}}]).start()
    with Bus(master) as bus:
        assert bus.wait("demo/a", count=2)["n"] == 1
        bus.wait("demo/b")
    assert "Left out a line from cat (nonsense)" in master.logged()


def test_webhook(lab):
    port = unused_port()
    master = lab.master(engines=[{"webhook": {"address": "127.0.0.1", "port": port}}]).start()
    until(lambda: accepts_connections("127.0.0.1", port), "the webhook")

    def status(method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path, body, headers)
        return connection.getresponse().status

    with Bus(master) as bus:
        assert status("GET", "/a") == 405
        assert status("POST", "/a%0A%0Ab", "x") == 400
        assert status("POST", "/a", **{"Content-Length": str(1 << 30)}) == 413
        assert status("POST", "/a/b", "thé".encode(), **{"x-build": "12"}) == 200
        event = bus.wait("salt/engines/hook/a/b")
        assert (event["body"], event["headers"]["X-Build"]) == ("thé", "12")
        assert len(bus.so_far("salt/engines/hook/*")) == 1
