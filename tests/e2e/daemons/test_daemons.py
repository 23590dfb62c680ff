"""The supervisor: starting, stopping, replacing workers, reloading, and the control socket."""

import os
import pwd
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest
from lab import BUILD, accepts_connections, is_alive, put, until

WORKERS = [
    ("master", name) for name in ("publisher", "router", "request-1", "request-2", "store", "events", "scheduler")
]
WORKERS += [("minion", name) for name in ("link", "jobs", "events", "scheduler")]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture
def pair(lab):
    master = lab.master().start()
    return {"master": master, "minion": master.connect(lab.minion("web", master))}


def successor(daemon, old):
    def look():
        new = daemon.workers()[old["name"]]
        return new["state"] == "running" and new["pid"] != old["pid"] and new
    return until(look, f"a new {old['name']}")


def test_each_killed_worker_is_replaced_and_jobs_go_on(pair):
    for role, name in WORKERS:
        old = pair[role].workers()[name]
        os.kill(old["pid"], signal.SIGKILL)
        new = successor(pair[role], old)
        assert (new["restarts"], new["last_end"]) == (1, "was killed by SIGKILL")
        assert name in " ".join(psutil.Process(new["pid"]).cmdline())
        pair["master"].await_answer(pair["minion"])
        assert pair["master"].ask(pair["minion"], "test.echo", name) == name


def sleeps_for_good(pid):
    """Whether it waits in epoll, whose fourth argument is the timeout, for more than an hour."""
    call = Path(f"/proc/{pid}/syscall").read_text().split()
    return len(call) > 4 and 3_600_000 < int(call[4], 16) < 2**31


@pytest.mark.parametrize("when", ["as it starts", "in its sleep"])
def test_a_stopped_worker_is_killed_and_status_answers_meanwhile(lab, when):
    master = lab.master(worker_hang_timeout=3).start()
    old = until(lambda: master.workers()["store"]["state"] == "running" and master.workers()["store"], "the store")
    if when == "in its sleep":
        until(lambda: sleeps_for_good(old["pid"]), "the store to sleep")
    os.kill(old["pid"], signal.SIGSTOP)
    assert successor(master, old)["last_end"] == "hung, and was killed"


def test_an_idle_minion_wakes_only_for_its_heartbeat(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master, heartbeat_interval=0.5, worker_hang_timeout=3))
    link = psutil.Process(minion.workers()["link"]["pid"])
    others = [process for process in minion.processes() if process != link]
    until(lambda: all(sleeps_for_good(process.pid) for process in others), "the minion to fall idle")
    before = [process.num_ctx_switches() for process in others]
    goal = link.num_ctx_switches().voluntary + 20
    until(lambda: link.num_ctx_switches().voluntary > goal, "some heartbeats")
    assert [process.num_ctx_switches() for process in others] == before


def test_a_worker_that_cannot_run_is_tried_ever_more_slowly(pair):
    minion = pair["minion"]
    key = minion.root / "pki/minion.pem"
    good = key.read_bytes()
    key.unlink()
    put(key, "no key")
    done = minion.run("ctl", "--minion", "restart", "link")
    assert done.returncode == 1 and str(key) in done.stderr
    until(lambda: "starting another in 0.4 s" in minion.logged(), "the wait to double twice")
    assert minion.workers()["link"]["restarts"] <= 6
    put(key, good)
    pair["master"].await_answer(minion)


def test_a_worker_that_cannot_start_stops_the_daemon_with_the_reason(lab):
    master = lab.master()
    database = put(master.root / "cache/brine.sqlite", "not a database, and long enough to be read as one" * 20)
    assert master.spawn().process.wait(60) == 1
    assert str(database) in master.logged()


@pytest.mark.parametrize("role", ["master", "minion"])
def test_stopping_leaves_nothing_and_sigkill_leaves_no_worker(pair, role):
    daemon = pair[role]
    processes = daemon.processes()
    assert daemon.stop() == 0
    assert not list((daemon.root / "run").glob("*.ipc")) and not (daemon.root / "pid").exists()
    until(lambda: not any(map(is_alive, processes)), "the workers to end")

    daemon.start()
    pair["master"].await_answer(pair["minion"])
    processes = daemon.processes()
    daemon.process.kill()
    until(lambda: not any(map(is_alive, processes)), "the workers to end")
    daemon.kill().start()
    pair["master"].await_answer(pair["minion"])


def test_a_master_waits_for_a_local_socket_whose_holder_is_ending(lab):
    master = lab.master()
    (master.root / "run").mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as held:
        held.bind(str(master.root / "run/publish_pull.ipc"))
        held.listen()
        held.settimeout(30)
        master.spawn()
        for _ in ("it looks", "and looks again"):
            held.accept()[0].close()
    until(lambda: master.run("ctl", "--master", "status").returncode == 0, "the master")


@pytest.mark.parametrize("role", ["master", "minion"])
def test_a_second_daemon_names_the_first(pair, role):
    daemon = pair[role]
    done = daemon.run(role)
    assert done.returncode == 1
    assert f"already running with the sock_dir {daemon.root}/run, as process {daemon.process.pid}" in done.stderr
    assert (daemon.root / "pid").read_text() == str(daemon.process.pid)
    assert pair["master"].ask(pair["minion"], "test.ping") is True


def test_a_stopping_master_refuses_the_minions_that_it_drops(lab, join):
    master = lab.master(transport="tcp")
    for _ in range(5):
        peer = join(master.start())
        master.process.terminate()
        assert peer.requests.socket.recv(1) == b""
        assert not any(accepts_connections("127.0.0.1", master.options[port]) for port in ("ret_port", "publish_port"))
        assert master.stop() == 0


def test_a_master_on_a_taken_port_names_it(lab):
    first = lab.master().start()
    done = lab.master("second", publish_port=first.options["publish_port"]).run("master")
    assert done.returncode == 1 and f"port {first.options['publish_port']}" in done.stderr


def test_a_master_with_one_port_for_both_uses_says_so(lab):
    master = lab.master()
    port = master.options["ret_port"]
    done = master.configure(publish_port=port).run("master")
    assert done.returncode == 1 and f"ret_port and publish_port are both {port}" in done.stderr


def test_after_a_crash_a_master_waits_for_its_port(lab):
    master = lab.master().start()
    processes = master.processes()
    master.kill()
    until(lambda: not any(map(is_alive, processes)), "the workers to end")
    with socket.create_server(("127.0.0.1", master.options["ret_port"])):
        master.spawn()
        until(lambda: any(file.path.endswith("master.lock") for file in master.processes()[0].open_files()), "the lock")
    master.connect(lab.minion("web", master))


def test_in_the_background_the_command_returns_when_it_is_ready_or_has_failed(lab):
    master = lab.master()
    assert master.run("master", "-d", "--disable-keepalive", f"--pid-file={lab.root}/pid").returncode == 0
    supervisor = psutil.Process(int((lab.root / "pid").read_text()))
    try:
        assert {worker["state"] for worker in master.workers().values()} == {"running"}
        assert master.run("master", "-d").returncode == 1
    finally:
        supervisor.terminate()
    until(lambda: not is_alive(supervisor), "the master to end")


def test_reload_keeps_the_processes_and_applies_what_it_can(pair):
    master, minion = pair["master"], pair["minion"]
    pids = {name: worker["pid"] for name, worker in master.workers().items()}
    port = master.options["ret_port"]
    master.configure(ret_port=port + 1)
    assert "the change to ret_port needs a restart" in master.control("reload")["remarks"]
    master.configure(ret_port=port)
    minion.configure(grains={"rack": 7})
    minion.process.send_signal(signal.SIGHUP)
    until(lambda: master.ask(minion, "grains.get", "rack") == 7, "the new grain")
    assert {name: worker["pid"] for name, worker in master.workers().items()} == pids

    put(master.conf / "master.d/bad.conf", "timeout: 5\nauto_accept: [\n")
    master.process.send_signal(signal.SIGHUP)
    until(lambda: "Not reloading" in master.logged(), "the refusal")
    (master.conf / "master.d/bad.conf").unlink()
    assert master.ask(minion, "test.ping") is True


@pytest.mark.once
def test_reloads_do_not_grow_any_process(pair):
    def after_reloads(daemon, numbers):
        for number in numbers:
            daemon.configure(notes=f"{number:100000}").control("reload")
        return {process.pid: process.memory_info().data for process in daemon.processes()}

    for daemon in pair["master"], pair["minion"]:
        warm = after_reloads(daemon, range(5))
        later = after_reloads(daemon, range(5, 35))
        assert max(later[pid] - warm[pid] for pid in warm.keys() & later.keys()) < 1_000_000


def test_a_reloaded_minion_moves_to_its_new_master(pair, lab):
    other = lab.master("other")
    put(other.root / "pki/master.pem", (pair["master"].root / "pki/master.pem").read_bytes())
    pair["minion"].configure(master_port=other.start().options["ret_port"]).control("reload")
    other.await_answer(pair["minion"])
    assert pair["master"].control("minions") == []


def test_an_ignored_option_is_named_once_and_a_restricting_one_stops_the_daemon(lab):
    master = lab.master(pub_hwm=5).start()
    master.control("reload")
    assert (master.root / "log").read_text().count("pub_hwm") == 1
    done = lab.master("strict", fips_mode=True).run("master")
    assert done.returncode == 1 and "fips_mode restricts access" in done.stderr


def test_the_log_follows_its_rotation(lab):
    master = lab.master(log_level_logfile="info").start()
    log = master.root / "log"
    log.rename(master.root / "log.1")
    master.connect(lab.minion("later", master))
    assert "later" in log.read_text()


@pytest.mark.parametrize("role", ["master", "minion"])
def test_systemd_hears_of_readiness_life_and_the_end(lab, role):
    master = lab.master()
    daemon = master if role == "master" else lab.minion("web", master)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(lab.root / "notify"))
        systemd.settimeout(60)
        daemon.spawn(env={"NOTIFY_SOCKET": str(lab.root / "notify"), "WATCHDOG_USEC": "200000"})
        for awaited in (b"READY=1", b"WATCHDOG=1"):
            until(lambda awaited=awaited: systemd.recv(256) == awaited, awaited)
        daemon.stop()
        until(lambda: systemd.recv(256) == b"STOPPING=1", "STOPPING=1")


@as_root
@pytest.mark.once  # the leak checker cannot inspect a process that has changed its user
def test_both_daemons_become_their_user_and_others_are_kept_out(lab):
    lab.root.chmod(0o755)
    nobody = pwd.getpwnam("nobody")
    master = lab.master(user="nobody", makes_keys=True).start()
    minion = master.connect(lab.minion("web", master, user="nobody", makes_keys=True))
    for process in master.processes() + minion.processes():
        assert set(process.uids()) == {nobody.pw_uid} and set(process.gids()) == {nobody.pw_gid}
    assert master.ask(minion, "cmd.run", "id -un", "cwd=/", "shell=/bin/sh") == "nobody"

    # Even where the modes would let another user in.
    control = master.root / "run/master_control.ipc"
    control.parent.chmod(0o755)
    control.chmod(0o666)
    with open(BUILD / "bin/brinectl", "rb") as program:  # the build directory may be closed to that user
        done = subprocess.run([f"/proc/self/fd/{program.fileno()}", "-c", master.conf, "status"], user="daemon",
                              pass_fds=[program.fileno()], cwd="/", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "another user" in master.logged()


def test_control_tables_and_mistakes(pair, lab):
    master, minion = pair["master"], pair["minion"]
    [row] = master.control("minions")
    assert row.items() >= {"id": "web", "address": "127.0.0.1", "software": "brine", "proved": True}.items()
    assert master.run("ctl", "minions").stdout.splitlines()[1].split()[:2] == ["web", "127.0.0.1"]
    assert minion.control("masters")[0]["state"] == "connected"
    assert minion.run("ctl", "status").stdout.startswith("brine-minion")
    assert master.control("restart", "router")["last_end"] == "was stopped"
    assert "the workers are" in master.run("ctl", "restart", "rooter").stderr
    assert "no master is running" in lab.master("down").run("ctl", "--master", "status").stderr


@pytest.mark.once
def test_lines_for_the_journal_have_its_levels(lab):
    master = lab.master(pub_hwm=5)
    stream = put(master.root / "stderr", "").stat()
    master.spawn(env={"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
    until(lambda: master.logged().startswith("<4>supervisor: "), "the warning")
