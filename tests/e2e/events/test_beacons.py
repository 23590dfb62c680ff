"""Beacons: each kind, and the functions that manage them."""

import json
import os
from pathlib import Path

import psutil
import pytest
from lab import Bus, put, until


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master().start()


@pytest.fixture(scope="module")
def minion(module_lab, master):
    """Its systemctl reads a service's state from a file."""
    made = module_lab.minion("watch", master)
    put(made.root / "bin/systemctl", f'#!/bin/sh\ncat "{made.root}/$3"; grep -qx active "{made.root}/$3"\n')
    (made.root / "bin/systemctl").chmod(0o755)
    with Bus(master) as bus:
        made.spawn(env={"PATH": f"{made.root}/bin:{os.environ['PATH']}"})
        bus.wait("salt/minion/watch/start")
    return made


@pytest.fixture
def bus(master, minion):
    with Bus(master) as listening:
        yield listening
    assert minion.call("beacons.reset")["result"]


def add(minion, name, *settings):
    return minion.call("beacons.add", name, json.dumps(settings))


OWN_NAME = psutil.Process().name()


@pytest.mark.parametrize(("name", "settings", "holds"), [
    ("load", {"averages": {"1m": [9000, 9001]}}, lambda data: 0 <= data["15m"] < 9000),
    ("diskusage", {"/": "0%"}, lambda data: abs(data["diskusage"] - psutil.disk_usage("/").percent) < 3),
    ("memusage", {"percent": "0%"}, lambda data: abs(data["memusage"] - psutil.virtual_memory().percent) < 10),
    ("ps", {"processes": {"no-such": "running", OWN_NAME: "running"}}, lambda data: data[OWN_NAME] == "Running"),
    ("network_info", {"interfaces": {"lo": {"type": "greater", "bytes_sent": 1}}},
     lambda data: 1 < data["network_info"]["bytes_sent"] <= psutil.net_io_counters(pernic=True)["lo"].bytes_sent),
    ("status", {}, lambda data: data["data"]["cpustats"]["btime"] == int(psutil.boot_time())
     and int(data["data"]["meminfo"]["MemTotal"]["value"]) * 1024 == psutil.virtual_memory().total),
])
def test_a_beacon_reports_what_psutil_sees(minion, bus, name, settings, holds):
    assert add(minion, "quiet", {"beacon_module": "memusage"}, {"percent": 101})["result"]
    assert add(minion, name, settings)["result"]
    data = bus.wait(f"salt/beacon/watch/{name}/*")
    assert data["id"] == "watch"
    assert holds(data), data
    assert not bus.matching("salt/beacon/watch/quiet/*")


def test_service_reports_changes(minion, bus):
    put(minion.root / "web", "active\n")
    add(minion, "service", {"services": {"web": {"onchangeonly": True, "uncleanshutdown": str(minion.root)}}})
    assert bus.wait("salt/beacon/watch/service/web")["web"] == {"running": True}
    put(minion.root / "next", "failed\n").replace(minion.root / "web")
    assert bus.wait("salt/beacon/watch/service/web", 2)["web"] == {"running": False, "uncleanshutdown": True}


def test_log_reports_new_lines_and_follows_a_rotation(minion, bus):
    path = put(minion.root / "app.log", "ERROR old\n")
    add(minion, "log", {"file": str(path)}, {"tags": {"trouble": {"regex": "ERROR"}}})

    def append():
        with path.open("a") as log:
            log.write("INFO no ERROR\nERROR new\r\n")
        bus.read(0.5)
        return bus.matching("salt/beacon/watch/log/trouble")

    assert {data["raw"] for data in until(append, "a line to be reported")} == {"ERROR new"}
    put(minion.root / "next.log", "ERROR rotated\n" + "INFO\n" * 999).replace(path)
    bus.wait("salt/beacon/watch/log/trouble", where=lambda data: data["raw"] == "ERROR rotated")


def test_inotify_watches_trees_and_replaced_files(minion, bus):
    def change(path):
        return bus.wait("salt/beacon/watch/inotify/*", where=lambda data: data["path"] == str(path))["change"]

    tree, single = put(minion.root / "tree/old/.keep", "").parents[1], put(minion.root / "single", "")
    add(minion, "inotify", {"files": {
        str(tree): {"mask": ["create"], "recurse": True, "auto_add": True, "exclude": ["*.swp"]},
        str(single): {"mask": ["modify"]}}})
    put(tree / "a.swp", "")
    (tree / "new").mkdir()
    assert change(tree / "new") == "IN_CREATE|IN_ISDIR"
    assert [change(put(tree / directory / "file", "")) for directory in ("old", "new")] == ["IN_CREATE"] * 2
    put(minion.root / "other", "").replace(single)
    assert change(single) == "IN_IGNORED"
    single.write_text("changed")
    bus.wait(f"salt/beacon/watch/inotify/{single}", where=lambda data: data["change"] == "IN_MODIFY")
    assert "a.swp" not in {Path(data["path"]).name for data in bus.matching("salt/beacon/watch/inotify/*")}


def test_faulty_settings_are_refused_by_name(minion):
    for name, settings, cause in (("wtmp", {}, "no beacon wtmp"), ("memusage", {"percnt": 1}, "no setting 'percnt'"),
                                  ("inotify", {"files": {"/": {"mask": ["touch"]}}}, "no mask touch")):
        refusal = add(minion, name, settings)
        assert not refusal["result"]
        assert cause in refusal["comment"]


def test_saved_beacons_run_before_connecting_and_their_events_wait(lab):
    master = lab.master()
    minion = lab.minion("early", master, beacons_before_connect=True).start()
    until(lambda: minion.run("call", "--local", "beacons.list").returncode == 0, "the minion")
    settings = [{"files": {str(put(lab.root / "watched/.keep", "").parent): {"mask": ["create"]}}}]
    minion.call("--local", "beacons.add", "inotify", json.dumps(settings))
    minion.call("--local", "beacons.save")
    minion.stop()
    minion.start()
    until(lambda: minion.run("call", "--local", "beacons.list").returncode == 0, "the minion")
    assert minion.call("--local", "beacons.list", "return_yaml=False") == {"inotify": settings}
    path = put(lab.root / "watched/news", "")
    master.configure(auto_accept=False).start()
    with Bus(master) as bus:
        until(lambda: (master.root / "pki/minions_pre/early").exists(), "the key")
        master.run("key", "-y", "-a", "early")
        assert bus.wait("salt/beacon/early/inotify/*")["path"] == str(path)
