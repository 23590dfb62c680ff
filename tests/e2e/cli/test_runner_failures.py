"""A runner or a command on the master that has not done what it was asked does not exit 0."""

import pytest
from lab import Bus, put


@pytest.fixture(scope="module")
def master(module_lab):
    made = module_lab.master()
    gone = module_lab.minion("gone", made)
    made.start().connect(module_lab.minion("web", made), gone)
    gone.stop()
    return made


@pytest.mark.parametrize(("good", "bad"), [
    (["salt.execute", "web", "test.retcode", "[0]"], ["salt.execute", "web", "test.retcode", "[3]"]),
    (["salt.execute", "web", "test.ping"], ["salt.execute", "*", "test.ping"]),
    (["salt.execute", "w*", "test.ping"], ["salt.execute", "x*", "test.ping"]),
    (["mine.update", "web"], ["mine.update", "gone"]),
    (["resource.refresh", "web"], ["resource.refresh", "gone"]),
    (["fileserver.update"], ["fileserver.update", "remotes=mistyped"]),
    (["fileserver.clear_cache"], ["fileserver.clear_cache", "backend=[]"]),
    (["cache.clear_mine_func", "web", "clear_mine_func_flag=a"], ["cache.clear_mine_func", "web"]),
    (["salt.cmd", "saltutil.wheel", "key.list", "accepted"], ["salt.cmd", "saltutil.wheel", "key.list", "acepted"]),
    (["salt.cmd", "saltutil.wheel", "key.delete_dict", "match={minions_pre: [a]}"],
     ["salt.cmd", "saltutil.wheel", "key.delete_dict", "match={pending: [a]}"]),
], ids=lambda call: " ".join(call))
def test_a_runner_fails_with_what_it_was_asked_to_do(master, good, bad):
    assert [master.run("run", "-t", 60, *call).returncode for call in (good, bad)] == [0, 1]


def test_a_copy_fails_for_a_listed_id_that_has_no_key(master):
    paths = put(master.root / "source", "text"), master.root / "copy"
    assert [master.run("cp", "-L", ids, *paths).returncode for ids in ("web", "web,mistyped")] == [0, 1]


def test_the_list_of_active_jobs_fails_if_a_connected_minion_withholds_its_own(module_lab, master):
    assert master.run("run", "-t", 60, "jobs.active").returncode == 0
    dark = master.connect(module_lab.minion("dark", master, grains={"minion_blackout": True}))
    done = master.run("run", "-t", 60, "jobs.active")
    dark.stop()
    assert (done.returncode, "['dark'] did not list" in done.stderr) == (1, True)


def test_the_master_redacts_the_arguments_that_a_minion_repeats(master, join):
    peer, jid = join(master), "20300101000000000001"
    with Bus(master) as bus:
        peer.request(cmd="_return", jid=jid, fun="cp.get_url", fun_args=["http://ann:hunter2@127.0.0.1/a"],
                     **{"return": True})
        assert bus.wait(f"salt/job/{jid}/ret/*")["fun_args"] == ["http://<redacted>@127.0.0.1/a"]
    shown = master.run("run", "jobs.list_job", jid).stdout
    assert ("127.0.0.1/a" in shown, "hunter2" in shown) == (True, False)
