"""brine, brine-call, brine-key and brine-run, against a small fleet."""

import hashlib
import itertools
import json
import os
import signal
import subprocess

import msgpack
import psutil
import pytest
from keys import private_key, public_pem
from lab import Bus, is_alive, put, until

pytestmark = pytest.mark.xdist_group("commands")


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = module_lab.master(nodegroups={"fronts": "G@role:web"}, gather_job_timeout=30).start()
    minions = [module_lab.minion("web1", master, grains={"role": "web"}),
               module_lab.minion("db1", master, grains={"role": "db"}, transport="tcp")]
    master.connect(*minions)
    return master, *minions


@pytest.fixture
def master(fleet):
    return fleet[0]


@pytest.mark.parametrize("target, reached", [
    (["*"], "db1 web1"), (["w?b*"], "web1"), (["-L", "db1,web1"], "db1 web1"), (["-E", "d"], "db1"),
    (["-G", "role:db"], "db1"), (["-N", "fronts"], "web1"), (["-C", "* and not G@role:db"], "web1"),
], ids=str)
def test_a_job_reaches_its_target_alone(master, target, reached):
    assert master.publish(*target, "grains.get", "id") == {name: name for name in reached.split()}
    assert master.json("", "--preview-target", *target) == reached.split()


@pytest.mark.parametrize("is_cached, target, reached", [
    (True, "G@role:web", "web"), (True, "I@a:b", ""), (True, "not G@role:web", "ghost"),
    (True, "gh* or G@role:db", "ghost"), (False, "G@role:db", "ghost web"),
])
def test_a_minion_that_has_sent_no_data_has_none(lab, is_cached, target, reached):
    master = lab.master(minion_data_cache=is_cached).start()
    master.connect(lab.minion("web", master, grains={"role": "web"}))
    put(master.root / "pki/minions/ghost", public_pem(private_key(0)))
    assert master.json("", "--preview-target", "-C", target) == reached.split()


def test_what_salt_cached_is_taken_over_once(lab):
    master = lab.master()
    cached = {
        "grains/new.p": {"role": "web"}, "pillar/new.p": {"data": {"tier": "gold"}, "_expires": 1},
        "mine/new.p": {"ip": "192.0.2.1"}, "grains/stranger.p": {"role": "web"},
        "minions/old/data.p": {"grains": {"role": "web"}, "pillar": {"tier": "tin"}},
        "minions/old/mine.p": {"ip": "192.0.2.2"},
    }
    for name, content in cached.items():
        put(master.root / "cache" / name, msgpack.packb(content))
    put(master.root / "cache/grains/torn.p", b"\x81")
    for name in ("new", "old", "torn"):
        put(master.root / "pki/minions" / name, public_pem(private_key(0)))
    master.start()
    until(lambda: master.workers()["store"]["state"] == "running", "the store")
    assert master.json("", "--preview-target", "-G", "role:web") == ["new", "old"]
    assert master.json("", "--preview-target", "-I", "tier:gold") == ["new"]
    assert master.runner("mine.get", "I@tier:*", "ip", "compound") == {"new": "192.0.2.1", "old": "192.0.2.2"}
    assert "grains/torn.p" in master.logged()
    master.runner("cache.clear_grains", "tgt=old")
    master.stop()
    assert master.start().json("", "--preview-target", "-G", "role:web") == ["new"]


@pytest.mark.parametrize("flags, printed", [
    ([], "web1:\n    True\n"), (["--out=yaml"], "web1: true\n"), (["-s", "--out=json"], '{\n    "web1": true\n}\n'),
], ids=str)
def test_what_is_printed(master, flags, printed):
    assert master.run("", *flags, "web1", "test.ping").stdout == printed


@pytest.mark.parametrize("args, status, message", [
    (["web1", "test.false"], 0, "False"),
    (["web1", "cmd.run", "echo said; exit 3"], 1, "said"),
    (["--static", "web1", "test.retcode", 3], 1, "non-zero"),
    (["web1", "no.such"], 1, "'no.such' is not available"),
    (["-L", "web1,unknown", "test.ping"], 1, "[Not connected]"),
    (["nobody", "test.ping"], 2, "No minions matched"),
    (["-C", "web* and", "test.ping"], 1, "compound target"),
    (["web1"], 64, "a target and a function"),
    (["-t", "soon", "web1", "test.ping"], 1, "timeout must be a number"),
    (["--make-token", "web1", "test.ping"], 64, "need --auth"),
], ids=str)
def test_exit_status(master, args, status, message):
    done = master.run("", *args)
    assert done.returncode == status and message in done.stdout + done.stderr


def test_without_a_master_the_command_fails(lab):
    done = lab.master().run("", "*", "test.ping")
    assert done.returncode == 1 and "the master is not running" in done.stderr


def test_arguments_keep_their_types(fleet):
    master, web, _ = fleet
    expected = {"args": [-129, 1.5, None, "010x", [1, "a"]], "kwargs": {"deep": {"a": True}, "raw": "[1]"}}
    words = ["--no-parse=raw", "--", "-129", "1.5", "None", "010x", "[1, a]", "deep={a: yes}", "raw=[1]"]
    assert master.ask(web, "test.arg_clean", *words) == expected
    assert web.call("test.arg_clean", *words) == expected


def test_several_functions_in_one_job(master):
    assert master.publish("web1", "test.echo,test.ping", "hi", ",") == {"web1": {"test.echo": "hi", "test.ping": True}}


def test_a_result_too_large_for_an_event_arrives_whole(fleet):
    master, web, _ = fleet
    with Bus(master) as bus:
        assert master.ask(web, "cmd.run", "seq 300000").split() == [str(n) for n in range(1, 300001)]
        assert bus.wait("salt/job/*/ret/web1")["return"] == "VALUE_TRIMMED"


def held_command(lab):
    """A shell command that runs until the returned file is opened for writing, and a file that it makes first."""
    fifo, began = lab.root / "fifo", lab.root / "began"
    os.mkfifo(fifo)
    return f"echo $$ > {began}; cat {fifo}; echo done", fifo, began


def test_the_command_waits_for_as_long_as_the_job_runs(master, lab):
    command, fifo, _ = held_command(lab)
    with Bus(master) as bus, subprocess.Popen(master.argv("", "-t", 0.1, "db1", "cmd.run", command),
                                              stdout=subprocess.PIPE, text=True) as waiting:
        bus.wait("salt/job/*/ret/db1", count=2, where=lambda event: event["fun"] == "saltutil.find_job")
        fifo.write_text("")
        assert (waiting.stdout.read(), waiting.wait()) == ("db1:\n    done\n", 0)


def test_a_return_is_found_although_the_bus_was_down(master, lab):
    command, fifo, began = held_command(lab)
    with subprocess.Popen(master.argv("", "-t", 600, "db1", "cmd.run", command), stdout=subprocess.PIPE,
                          text=True) as waiting:
        until(began.exists, "the job")
        jid = max(master.runner("jobs.list_jobs"))
        waiting.send_signal(signal.SIGSTOP)
        master.control("restart", "events")
        fifo.write_text("")
        until(lambda: master.runner("jobs.lookup_jid", jid), "the result")
        waiting.send_signal(signal.SIGCONT)
        assert waiting.stdout.read() == "db1:\n    done\n"


def test_an_interrupted_command_says_how_to_find_its_job(master, lab):
    command, fifo, began = held_command(lab)
    with subprocess.Popen(master.argv("", "web1", "cmd.run", command), stderr=subprocess.PIPE, text=True) as waiting:
        until(began.exists, "the job")
        waiting.send_signal(signal.SIGINT)
        *_, runner, jid = waiting.stderr.read().split()
        assert waiting.wait() == 130
    fifo.write_text("")
    assert until(lambda: master.runner(runner, jid), "the result") == {"web1": "done"}


def test_a_killed_job_takes_its_command_along_and_says_so(fleet, lab):
    master, web, _ = fleet
    command, _, began = held_command(lab)
    jid = master.launch("web1", "cmd.run", command)
    shell = psutil.Process(int(until(lambda: began.exists() and began.read_text(), "the job")))
    assert master.ask(web, "saltutil.find_job", jid)["fun"] == "cmd.run"
    assert list(master.runner("jobs.active")[jid]["Running"][0]) == ["web1"]
    master.ask(web, "saltutil.kill_job", jid)
    until(lambda: not is_alive(shell), "the command to end")
    assert "SIGKILL" in until(lambda: master.runner("jobs.lookup_jid", jid), "the result")["web1"]


def test_a_minion_that_has_stopped_is_reported_at_once_and_never_runs_the_job(master, lab):
    gone = master.connect(lab.minion("gone", master))
    gone.stop()
    until(lambda: "gone" not in [row["id"] for row in master.control("minions")], "the master to notice")
    assert master.ask(gone, "cmd.run", f"touch {lab.root}/ran") == "Minion did not return. [Not connected]"
    master.connect(gone)
    assert master.ask(gone, "test.ping") is True and not (lab.root / "ran").exists()
    gone.stop()
    assert master.run("key", "-y", "-d", "gone").returncode == 0


def most_at_once(master, lab, *flags, then="true"):
    """Runs a job that notes its start and end. Returns the command, how many ran, and how many overlapped."""
    log = put(lab.root / "marks", "")
    done = master.run("", *flags, "*", "cmd.run", f"echo 1 >> {log}; sync {log}; echo -1 >> {log}; {then}")
    marks = [int(mark) for mark in log.read_text().split()]
    return done, len(marks) // 2, max(itertools.accumulate(marks))


@pytest.mark.parametrize("flags", [["-b", 1], ["-b", "50%", "--batch-wait=0.05"],
                                   ["--batch-safe-limit=2", "--batch-safe-size=1"]], ids=str)
def test_a_batch_runs_everywhere_one_at_a_time(master, lab, flags):
    done, ran, overlap = most_at_once(master, lab, *flags)
    assert (done.returncode, ran, overlap) == (0, 2, 1)
    assert done.stdout.count("Executing run on") == 2


def test_failhard_and_subset(master, lab):
    done, ran, _ = most_at_once(master, lab, "-b", 1, "--failhard", then="exit 3")
    assert (done.returncode, ran) == (3, 1)
    assert most_at_once(master, lab, "--subset", 1)[1] == 1
    assert master.json("", "-b", 1, "--static", "*", "test.ping") == {"db1": True, "web1": True}


def test_retry_runs_again_only_where_the_job_failed(fleet, lab):
    master = fleet[0]
    put(lab.root / "web1", "fine")
    first = master.run("", "--show-jid", "*", "cmd.run", f"cat {lab.root}/{{{{ grains.id }}}}", "template=jinja")
    assert first.returncode == 1
    put(lab.root / "db1", "mended")
    again = master.run("", "--show-jid", f"--retry={first.stdout.split()[1]}")
    assert (again.returncode, again.stdout.split()[2:]) == (0, ["db1:", "mended"])
    assert "nothing to retry" in master.run("", f"--retry={again.stdout.split()[1]}").stderr


def test_the_job_cache(master):
    jid = master.run("", "--show-jid", "--metadata={ticket: 7}", "*", "test.echo", "kept").stdout.split()[1]
    assert master.runner("jobs.lookup_jid", jid) == {"web1": "kept", "db1": "kept"}
    job = master.runner("jobs.list_job", jid)
    assert job.items() >= {"jid": jid, "Function": "test.echo", "Arguments": ["kept"], "Target": "*",
                           "Minions": ["db1", "web1"], "Metadata": {"ticket": 7}}.items()
    assert job["Result"]["db1"] == {"return": "kept", "retcode": 0, "success": True}
    assert list(master.runner("jobs.list_jobs", "search_metadata={ticket: 7}", "search_function=test.e*")) == [jid]
    assert jid not in master.runner("jobs.list_jobs", "end_time=2001-01-01")
    assert master.run("run", "jobs.no_such").returncode == 1


def test_results_outlive_sigkill_and_then_expire(lab):
    master = lab.master().start()
    master.connect(lab.minion("web", master))
    jid = master.run("", "--show-jid", "web", "test.echo", "kept").stdout.split()[1]
    assert master.kill().runner("jobs.lookup_jid", jid) == {"web": "kept"}
    assert master.start().runner("jobs.lookup_jid", jid) == {"web": "kept"}
    master.configure(keep_jobs_seconds=1, loop_interval=0.1).control("reload")
    until(lambda: not master.runner("jobs.list_jobs", "search_function=test.*"), "the job to expire")


@pytest.mark.parametrize("minion_runs", [True, False])
def test_a_call_is_stored_by_the_master(fleet, lab, minion_runs):
    master, web, _ = fleet
    minion = web if minion_runs else lab.minion("caller", master)
    with Bus(master) as bus:
        assert minion.call("test.echo", "called") == "called"
        event = bus.wait(f"salt/job/*/ret/{minion.id}")
        assert bool(bus.so_far("salt/auth")) != minion_runs
    assert master.runner("jobs.lookup_jid", event["jid"]) == {minion.id: "called"}
    (master.root / "pki/minions/caller").unlink(missing_ok=True)


@pytest.mark.parametrize("args, status", [
    (["test.ping"], 0), (["cmd.run", "exit 3"], 1), (["--retcode-passthrough", "cmd.run", "exit 3"], 3),
    (["--retcode-passthrough", "test.retcode", 256], 1), (["no.such"], 255), (["test.echo"], 1),
], ids=str)
def test_exit_status_of_a_local_call(lab, args, status):
    assert lab.minion("solo", lab.master()).run("call", "--local", *args).returncode == status


def test_a_saltfile_gives_defaults_that_flags_override(master, lab):
    saltfile = put(lab.root / "Saltfile", "salt:\r\n  output: yaml\r\n  show_jid: false\r\n")
    assert master.run("", f"--saltfile={saltfile}", "web1", "test.ping").stdout == "web1: true\n"
    assert master.json("", f"--saltfile={saltfile}", "web1", "test.ping") == {"web1": True}


def test_the_life_of_a_key(lab):
    master = lab.master(auto_accept=False).start()
    with Bus(master) as bus:
        minion = lab.minion("new", master).start()
        assert bus.wait("salt/auth")["act"] == "pend"
        assert master.run("key").stdout == "Accepted Keys:\nDenied Keys:\nUnaccepted Keys:\nnew\nRejected Keys:\n"
        for answer in ("n\n", ""):
            master.run("key", "-a", "new", stdin=answer)
            assert master.keys("minions_pre") == ["new"]
        assert master.run("key", "-A", stdin="\n").returncode == 0
        assert bus.wait("salt/key")["act"] == "accept"
        bus.wait("salt/minion/new/start")

    master.run("key", "-y", "-d", "n*")
    until(lambda: master.keys("minions_pre") == ["new"], "the minion to notice, and to ask again")
    master.run("key", "-y", "-r", "new")
    assert minion.process.wait(60) == 77


def test_fingerprints_are_those_that_a_minion_checks(lab):
    master = lab.master().start()
    lines = (master.root / "pki/master.pub").read_bytes().splitlines(keepends=True)
    finger = master.json("key", "-F")["local"]["master.pub"]
    assert finger == hashlib.sha256(b"".join(lines[1:-1])).digest().hex(":")
    assert lab.minion("right", master, master_finger=finger).call("test.ping") is True
    done = lab.minion("wrong", master, master_finger=finger[::-1]).run("call", "test.ping")
    assert done.returncode == 1 and finger in done.stderr


def test_generated_keys_are_private_and_never_replaced(lab):
    master = lab.master()
    flags = ["--gen-keys=made", f"--gen-keys-dir={lab.root}"]
    assert master.run("key", *flags).returncode == 0
    made = (lab.root / "made.pem").read_bytes()
    assert (lab.root / "made.pem").stat().st_mode & 0o777 == 0o400
    assert master.run("key", *flags).returncode == 1
    assert (lab.root / "made.pem").read_bytes() == made


def test_a_file_that_is_no_key_is_not_accepted(lab):
    master = lab.master()
    put(master.root / "pki/minions_pre/bad", "nonsense")
    put(master.root / "pki/minions_pre/good", public_pem(private_key(0)).replace("\n", "\r\n"))
    assert master.run("key", "-y", "-A").returncode == 1
    assert (
        json.loads(master.run("key", "--out=json").stdout).items()
        >= {"minions": ["good"], "minions_pre": ["bad"]}.items()
    )
