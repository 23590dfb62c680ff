"""A master that is behind has its senders wait, and its clients wait out that, a replaced worker and a restart."""

import contextlib
import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from busy import BlockedJob, Blocker, kill, paused, worker
from lab import SALT_MINION, TIMEOUT, Bus, put, until
from peer import Flood, unseal
from swarm import Swarm
from web import file_auth, login_flags

LARGE, QUEUE = 500_000, 4_000_000
RESULT = "x" * LARGE


def small_master(lab, **options):
    return lab.master(**{"request_queue_bytes": QUEUE, "worker_hang_timeout": 10 * TIMEOUT} | options).start()


def await_metric(master, which, least=1):
    until(lambda: master.metric("router", which) >= least, which)


def outlast(seconds):
    """For a test that a timeout does not run."""
    began = time.monotonic()
    until(lambda: time.monotonic() - began > seconds, "the timeout to pass")


@contextlib.contextmanager
def busy(master, join):
    """The disk is stuck, and other minions' results fill the queue."""
    peers = [join(master) for _ in range(12)]
    for peer in peers[:6]:
        peer.send_return("2", "no longer a stranger")
    with paused(master, "store"):
        flood = Flood.of_results(peers, "1", RESULT)
        await_metric(master, "senders_waiting")
        yield
    assert flood.answers() == [None] * len(peers)


@contextlib.contextmanager
def running(argv):
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as command:
        try:
            yield command
        finally:
            command.kill()


def output_of(command, status=0):
    shown = command.communicate(timeout=TIMEOUT)[0]
    assert command.returncode == status, shown[-2000:]
    return shown


# The router


def test_results_wait_within_the_bound_while_small_requests_and_sign_ins_pass(lab, join):
    master = small_master(lab, request_server_ttl=3)
    put(master.root / "files/motd", "hello")
    peers, other = [join(master) for _ in range(40)], join(master)
    other.send_return("2", "known")
    with paused(master, "store"):
        flood = Flood.of_results(peers, "1", RESULT)
        await_metric(master, "senders_waiting", 30)
        assert master.metric("router", "queued_bytes") < QUEUE
        assert other.request("_serve_file", path="motd", saltenv="base", loc=0)["data"] in ("hello", b"hello")
        assert other.sign_in() is True
        outlast(4)
    assert flood.answers() == [None] * len(peers)
    assert master.runner("jobs.lookup_jid", "1") == {peer.id: RESULT for peer in peers}
    assert master.metric("router", "sender_waits") >= 30 and master.logged().count("their senders wait") == 1


@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_a_fleet_s_large_results_are_all_shown_by_a_command_that_is_slow_to_read(lab, transport):
    master = small_master(lab, transport=transport, event_queue_bytes=LARGE)
    with Swarm(lab, master, 60).accept().start().wait() as swarm:
        with running(master.argv("", "--out=json", "--out-indent=-1", "*", "swarm.text", LARGE)) as command:
            until(lambda: master.metric("events", "slow_listeners_dropped"), "the command to fall behind")
            shown = [json.loads(line) for line in output_of(command).splitlines()]
        assert sorted(shown, key=list) == [{name: RESULT} for name in swarm.ids]


def test_a_result_larger_than_the_queue_goes_alone(lab, join):
    master = small_master(lab)
    peers = [join(master) for _ in range(3)]
    assert Flood.of_results(peers, "1", "x" * 2 * QUEUE).answers() == [None] * 3


def test_senders_that_stall_keep_no_room(lab, join):
    master = small_master(lab)
    stalled = [join(master) for _ in range(4)]
    frames = [peer.pack_request("_return", **{"jid": "1", "return": RESULT}) for peer in stalled]
    for peer, (frame, _) in zip(stalled, frames, strict=True):
        peer.requests.socket.sendall(frame[:10_000])
    await_metric(master, "senders_waiting")
    assert join(master).send_return("2", RESULT) is None
    stalled.pop().close()
    await_metric(master, "unfinished_dropped")
    for peer, (frame, nonce) in zip(stalled, frames, strict=False):
        peer.requests.socket.sendall(frame[10_000:])
        assert unseal(peer.session, peer.requests.receive()["body"], nonce) is None


def test_strangers_that_fill_their_room_and_read_nothing_delay_no_minion(lab, join):
    master = small_master(lab)
    put(master.root / "files/big", RESULT)
    minion, deaf = join(master), join(master)
    minion.send_return("1", "no longer a stranger")
    deaf.requests.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for number in range(200):
            deaf.send_clear(number, cmd="ping", text=RESULT)
    for _ in range(50):
        join(master).requests.socket.sendall(minion.pack_request("_return", text=RESULT)[0][:50_000])
    await_metric(master, "senders_waiting", 20)
    waits = master.metric("router", "sender_waits")
    assert minion.send_return("2", RESULT) is None and master.metric("router", "sender_waits") == waits
    assert len(minion.request("_serve_file", path="big", saltenv="base", loc=0)["data"]) == LARGE


def test_requests_sent_without_waiting_for_answers_are_all_served(lab, join):
    master = small_master(lab)
    peer = join(master)
    with paused(master, "store"):
        for number in range(100):
            peer.send_request("_return", **{"jid": str(number), "return": number})
        await_metric(master, "queued_bytes", 100_000)
    assert all(isinstance(peer.requests.receive()["body"], bytes) for _ in range(100))
    assert master.runner("jobs.lookup_jid", "99") == {peer.id: 99}


def test_replies_that_are_not_taken_are_bounded(lab, join):
    master = small_master(lab, file_buffer_size=8_000_000)
    content = put(master.root / "files/big", bytes(8_000_000)).read_bytes()
    peers = [join(master) for _ in range(6)]
    nonces = [peer.send_request("_serve_file", path="big", saltenv="base", loc=0) for peer in peers]
    await_metric(master, "replies_deferred")
    assert master.metric("router", "unsent_bytes") < QUEUE + len(content)
    assert join(master).send_return("1", "small") is None
    with ThreadPoolExecutor(len(peers)) as pool:
        replies = pool.map(lambda peer: peer.requests.receive()["body"], peers)
        for peer, nonce, reply in zip(peers, nonces, replies, strict=True):
            assert unseal(peer.session, reply, nonce)["data"] == content


@pytest.mark.parametrize("victim", ["request-2", "store"])
def test_results_outlast_the_worker_that_has_them(lab, join, victim):
    master = lab.master(worker_threads=2).start()
    peers = [join(master) for _ in range(4)]
    peers[0].send_return("2", "so that the store has accepted the handler's connection")
    with Bus(master) as bus:
        with paused(master, "store"):
            flood = Flood.of_results(peers, "1", RESULT)
            await_metric(master, "queued_bytes", 4 * LARGE)
            master.workers()  # the handler has passed them on
            kill(master, victim)
        assert flood.answers() == [None] * 4
        assert all(bus.wait(f"salt/job/1/ret/{peer.id}")["return"] == RESULT for peer in peers)
    assert master.metric("router", "requests_repeated") >= 4


def test_a_slow_bus_loses_no_result_s_event(lab, join):
    master = lab.master(event_queue_bytes=16_000_000, worker_threads=2, worker_hang_timeout=10 * TIMEOUT).start()
    peers = [join(master) for _ in range(60)]
    with paused(master, "events"):
        flood = Flood.of_results(peers, "1", RESULT)
        until(lambda: len(master.runner("jobs.exit_success", "1")) > 10, "the first results")
        before = master.metric("router", "requests")
        outlast(1)
        assert master.metric("router", "requests") - before < 20 and master.metric("router", "waiting")
    assert flood.answers() == [None] * 60 and master.metric("request-2", "events_dropped") == 0


def test_a_runner_for_a_minion_is_not_run_again_when_its_handler_dies(lab):
    master = lab.master(worker_threads=2, peer_run={".*": ["test.sleep"]}).start()
    minion = master.connect(lab.minion("one", master))
    with running(minion.argv("call", "publish.runner", "test.sleep", "arg=600", "timeout=600")) as call:
        until(lambda: any(time.time() - child.create_time() > 2 for child in worker(master, "request-2").children()),
              "a child that outlasts a pillar")
        kill(master, "request-2")
        assert "the handler that had the request has ended" in output_of(call, status=1)
    assert master.metric("router", "requests_repeated") == 0


def test_pillars_are_not_compiled_for_minions_that_have_gone(lab, join):
    blocker = Blocker(lab.root)
    script = put(lab.root / "script", f"{blocker.command}; echo '{{}}'")
    master = lab.master(worker_threads=2, ext_pillar=[{"cmd_json": f"sh {script}"}]).start()
    staying, peers = join(master), [join(master) for _ in range(40)]
    for peer in peers:
        peer.send_request("_pillar", grains={})
    until(lambda: blocker.runs() == 4 and master.metric("router", "waiting") == 16, "the pillars to wait")
    assert master.metric("request-2", "slow_waiting") == 20 and staying.send_return("1", "x" * 20_000) is None
    staying.send_request("_pillar", grains={})
    for peer in peers:
        peer.close()
    until(lambda: sum(master.metric(name, "abandoned_dropped") for name in ("router", "request-2")) == 40,
          "them to be dropped")
    blocker.release()
    assert "pillar" in staying.requests.receive()["body"] and blocker.runs() < 10


# Minions


@pytest.mark.once
@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_a_salt_minion_s_result_is_kept_after_it_has_stopped_waiting(lab, join, salt_release, transport):
    master = small_master(lab, transport=transport)
    minion = master.connect(lab.minion("salty", master, salt_release(), return_retry_timer=1, return_retry_timer_max=1,
                                       return_retry_tries=1, **SALT_MINION))
    master.await_answer(minion)
    job = BlockedJob(master, minion.id, LARGE).await_start()
    with busy(master, join):
        job.release()
        until(lambda: "failed to return the job information" in minion.logged(), "the minion to give up")
    assert job.await_result() == RESULT


@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_a_minion_s_time_out_does_not_run_while_its_request_waits_its_turn(lab, transport):
    master = small_master(lab, transport=transport, heartbeat_interval=0.5)
    minion = master.connect(lab.minion("one", master, request_channel_timeout=2, heartbeat_interval=0.5))
    argvs = [minion.argv("call", "--skip-grains", "mine.send", f"part{n}", "mine_function=test.echo", "x" * size)
             for n, size in enumerate([10, 20_000, *[120_000] * 8])]
    with contextlib.ExitStack() as stack:
        with paused(master, "request-2"), paused(master, "request-3"):
            calls = [stack.enter_context(running(argv)) for argv in argvs]
            await_metric(master, "queued_bytes")
            outlast(3)
        assert all("True" in output_of(call) for call in calls)


def test_a_result_past_the_master_s_limit_is_refused_at_once(lab):
    master = lab.master(max_message_size=100_000).start()
    minion = master.connect(lab.minion("one", master, request_channel_timeout=10 * TIMEOUT))
    done = minion.run("call", "event.send", "big", "text=" + "x" * 120_000)
    assert done.returncode == 1 and "larger than the master's max_message_size" in done.stdout + done.stderr


def test_jobs_that_their_worker_has_not_read_go_to_the_next(lab):
    master = lab.master().start()
    minion, blocker = master.connect(lab.minion("one", master)), Blocker(lab.root)
    jids = [master.launch("one", "cmd.run", blocker.command)]
    blocker.await_run()
    with paused(minion, "jobs"):
        jids.append(master.launch("one", "cmd.run", blocker.command))
        until(lambda: minion.metric("link", "publications") == 2, "the job to arrive")
        kill(minion, "jobs")
    blocker.release()
    until(lambda: all(master.runner("jobs.lookup_jid", jid) for jid in jids), "both results")
    assert blocker.runs() == 2


def restart_master(master, minion, go_on):
    master.stop()
    go_on()
    outlast(1)
    master.start()


def restart_minion(master, minion, go_on):
    minion.process.terminate()  # the daemon alone, as with KillMode=process
    minion.process.wait()
    go_on()
    outlast(1)
    minion.start()


def with_request_open(then):
    def interrupt(master, minion, go_on):
        with paused(master, "request-2"):
            go_on()
            await_metric(master, "queued_bytes")
            then(master, minion)
    return interrupt


INTERRUPTIONS = {
    "master stopped": restart_master,
    "minion stopped": restart_minion,
    "master killed": with_request_open(lambda master, minion: master.kill().start()),
    "handler killed": with_request_open(lambda master, minion: kill(master, "request-2")),
    "router killed": with_request_open(lambda master, minion: kill(master, "router")),
    "link killed": with_request_open(lambda master, minion: kill(minion, "link")),
}


def blocked_states(lab, master):
    blocker = Blocker(lab.root)
    put(master.root / "files/big", RESULT * 8)
    put(master.root / "files/app.sls", json.dumps({
        "first": {"cmd.run": [{"name": blocker.command}]},
        "second": {"file.managed": [{"name": str(lab.root / "big")}, {"source": "salt://big"}]}}))
    return blocker


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_state_run_and_its_command_outlast(lab, interruption):
    master = lab.master(worker_threads=2, gather_job_timeout=TIMEOUT).start()
    minion, blocker = master.connect(lab.minion("one", master)), blocked_states(lab, master)
    with running(master.argv("", "-t", 1, "one", "state.apply", "app")) as command:
        blocker.await_run()
        INTERRUPTIONS[interruption](master, minion, blocker.release)
        assert "Succeeded: 2" in output_of(command)
    assert (lab.root / "big").read_text() == RESULT * 8 and blocker.runs() == 1


def test_brine_call_without_a_minion_outlasts_a_restart_of_the_master(lab):
    master = lab.master().start()
    minion, blocker = lab.minion("one", master), blocked_states(lab, master)
    with running(minion.argv("call", "state.apply", "app")) as call:
        blocker.await_run()
        restart_master(master, minion, blocker.release)
        assert "Succeeded: 2" in output_of(call)


def test_a_state_run_gives_up_on_a_minion_that_stays_away(lab):
    master = lab.master().start()
    minion, blocker = master.connect(lab.minion("one", master, request_channel_timeout=1)), blocked_states(lab, master)
    with running(minion.argv("call", "state.apply", "app")) as call:
        blocker.await_run()
        minion.stop()
        blocker.release()
        assert "the minion is not running" in output_of(call, status=1)


# Commands


@pytest.mark.parametrize("login", [(), login_flags("admin")], ids=["root", "user"])
@pytest.mark.parametrize("interruption", ["busy", "restart", "handler"])
def test_a_batch_runs_once_on_each_minion_whatever_befalls_the_master(lab, join, interruption, login):
    master = small_master(lab, publish_timeout=2 if interruption == "busy" else TIMEOUT, gather_job_timeout=TIMEOUT,
                          external_auth=file_auth(lab.root, {"admin": [".*"]}), worker_threads=2)
    master.connect(*(lab.minion(name, master) for name in ("web1", "web2")))
    blocker = Blocker(lab.root)
    with running(master.argv("", *login, "-t", 1, "-b", 1, "web*", "cmd.run", blocker.command)) as command:
        blocker.await_run()
        if interruption == "restart":
            restart_master(master, None, blocker.release)
        elif interruption == "handler":
            with_request_open(lambda *_: kill(master, "request-2"))(master, None, blocker.release)
        else:
            with busy(master, join):
                outlast(4)
            blocker.release()
        output_of(command)
    assert blocker.runs() == 2


def test_a_job_runs_once_when_its_handler_dies_while_publishing(lab):
    master = small_master(lab)
    minion, blocker = master.connect(lab.minion("one", master)), Blocker(lab.root)
    blocker.release()
    with contextlib.ExitStack() as stack, Bus(master) as bus:
        with paused(master, "publisher"):
            command = stack.enter_context(running(master.argv("", "one", "cmd.run", blocker.command)))
            bus.wait("salt/job/*/new")
            kill(master, "request-2")
            assert bus.wait("salt/job/*/new", count=2)["jid"] == bus.wait("salt/job/*/new")["jid"]
        output_of(command)
    assert master.ask(minion, "test.ping") is True and blocker.runs() == 1


def test_a_command_waits_for_a_result_that_has_reached_the_master(lab, join):
    """Salt's minion says that it no longer runs a job whose result it is sending."""
    master = small_master(lab, gather_job_timeout=1, transport="tcp")
    peer, others = join(master), [join(master) for _ in range(4)]
    peer.subscribe()
    until(lambda: master.metric("publisher", "connected_minions"), "the subscription")
    with running(master.argv("", "-t", 1, peer.id, "test.echo")) as command:
        jid = peer.next_job()["jid"]
        assert peer.next_job()["fun"] == "saltutil.find_job"
        with paused(master, "store"):
            flood = Flood.of_results([*others, peer], jid, RESULT)
            outlast(3)
            assert command.poll() is None
        assert flood.answers() == [None] * 5 and "did not return" not in output_of(command)


def test_a_minion_that_restarts_with_the_question_unanswered_is_asked_again(lab, join):
    master = lab.master(gather_job_timeout=3, transport="tcp").start()
    peer = join(master)
    peer.subscribe()
    until(lambda: master.metric("publisher", "connected_minions"), "the subscription")
    with running(master.argv("", "-t", 1, peer.id, "test.echo")) as command:
        jid = peer.next_job()["jid"]
        assert peer.next_job()["fun"] == "saltutil.find_job"
        peer.request("_minion_event", tag=f"salt/minion/{peer.id}/start", data="started")
        assert peer.next_job()["fun"] == "saltutil.find_job"
        peer.send_return(jid, "late")
        assert "late" in output_of(command)


def test_a_job_that_its_command_has_given_up_is_not_published_later(lab):
    master = small_master(lab, publish_timeout=1)
    minion, blocker = master.connect(lab.minion("one", master)), Blocker(lab.root)
    blocker.release()
    with paused(master, "store"):
        assert "the master is not responding" in master.run("", "one", "cmd.run", blocker.command).stderr
        master.workers()  # the handler has heard of it
    until(lambda: "was not published" in master.logged(), "the job to be dropped")
    master.configure(publish_timeout=TIMEOUT)
    assert master.ask(minion, "test.ping") is True and blocker.runs() == 0


def test_a_command_that_waits_for_a_busy_master_can_be_interrupted(lab):
    master = small_master(lab)
    master.connect(lab.minion("one", master))
    blocker = Blocker(lab.root)
    with running(master.argv("", "-t", 1, "one", "cmd.run", blocker.command)) as command:
        blocker.await_run()
        with paused(master, "request-2"):
            await_metric(master, "queued_bytes")
            command.send_signal(signal.SIGINT)
            assert "No longer waiting: interrupted" in output_of(command, status=130)
    blocker.release()


def test_a_command_gives_up_on_a_master_that_stays_away(lab):
    master = lab.master(publish_timeout=2).start()
    master.connect(lab.minion("one", master))
    blocker = Blocker(lab.root)
    with running(master.argv("", "-t", 1, "one", "cmd.run", blocker.command)) as command:
        blocker.await_run()
        master.stop()
        assert "No longer waiting: the master is not running" in output_of(command, status=1)
    blocker.release()
