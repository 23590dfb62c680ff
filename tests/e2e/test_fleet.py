"""Running a fleet: the wheel, runners, returners and the limits on a minion."""

import shutil

import pytest
from lab import put


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = module_lab.master().start()
    return master, master.connect(module_lab.minion("web1", master, grains={"role": "web"}))


def wheel(master, *call):
    return master.runner("salt.cmd", "saltutil.wheel", *call)["return"]


def test_the_wheel_changes_keys(lab, fleet):
    master = lab.master()
    shutil.copytree(fleet[0].root / "pki", master.root / "pki")
    for name in ("a", "b", "42"):
        shutil.copy(master.root / "pki/master.pub", master.root / "pki/minions_pre" / name)
    put(master.root / "pki/minions_pre/broken", "not a key")
    assert wheel(master, "key.accept", "a,42") == {"minions": ["42", "a"]}
    assert wheel(master, "key.reject_dict", "{minions_pre: [b], minions: [a]}") == {
        "minions": ["a"], "minions_rejected": ["b"]}
    assert wheel(master, "key.delete", "42") == {}
    assert wheel(master, "key.list", "acc") == {"minions": ["a", "web1"]}
    assert wheel(master, "key.finger", "a")["minions"]["a"] == wheel(master, "key.finger_master")["local"]["master.pub"]
    assert wheel(master, "key.gen_accept", "a") == {}
    assert wheel(master, "key.gen_accept", "new")["pub"] == wheel(master, "key.print", "new")["minions"]["new"]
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
