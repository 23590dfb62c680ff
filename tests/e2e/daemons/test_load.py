"""A fleet of simulated minions. The benchmark does the same with ten thousand, and times it."""

import contextlib
import os
import signal

import pytest
from lab import Bus, put, until
from peer import Peer
from swarm import Swarm

FLEET = 300


def answers(master, swarm):
    return master.publish("sim-*", "test.ping") == dict.fromkeys(swarm.ids, True)


@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_a_fleet_answers_and_comes_back_after_a_restart(lab, transport):
    master = lab.master(transport=transport).start()
    with Swarm(lab, master, FLEET).accept().start() as swarm:
        assert answers(master, swarm.wait()) and not swarm.has_output()
        master.kill()
        swarm.wait("lost")
        assert answers(master.start(), swarm.wait())


def test_deleting_many_keys_makes_few_rotations_and_loses_no_job(lab):
    master = lab.master(auto_accept=False, log_level="info").start()
    Swarm(lab, master, 100, "gone").accept()
    with Swarm(lab, master, 30).accept().start() as swarm, Bus(master) as bus:
        swarm.wait()
        jids = []
        for number in range(100):
            master.run("key", "-y", "-d", f"gone-{number:05}")
            if number % 20 == 10:
                jids.append(master.launch("sim-*", "test.ping"))
        for jid in jids:
            bus.wait(f"salt/job/{jid}/ret/*", count=swarm.count)
    assert 1 <= master.logged().count("Changing the AES key") <= 20


def test_jobs_that_wait_for_the_store_go_out_in_order_under_the_newest_key(lab):
    master = lab.master(transport="tcp").start()
    store = master.workers()["store"]["pid"]
    with contextlib.closing(Peer(master, "web")) as web, contextlib.closing(Peer(master, "operator")) as operator:
        assert web.sign_in() is True
        web.subscribe()
        until(lambda: master.control("minions"), "the subscription")
        old_key = web.aes
        os.kill(store, signal.SIGSTOP)
        for number, target in enumerate(["web", "web", "nobody"]):
            operator.send_clear(number, cmd="publish", key=master.local_key(), tgt=target, fun="test.echo",
                                arg=[number])
        assert operator.requests.receive()["body"]["load"]["minions"] == []  # so the other two are sealed by now
        put(master.root / "cache/.dfn", "")
        until(lambda: web.sign_in() is True and web.aes != old_key, "a new key")
        os.kill(store, signal.SIGCONT)
        first, second = web.next_job(), web.next_job()
    assert (first["arg"], second["arg"]) == ([0], [1]) and first["serial"] < second["serial"]


def test_a_job_is_run_although_its_key_was_replaced_before_the_minion_could_ask_for_it(lab):
    master = lab.master(auto_accept=False).start()
    gone = Swarm(lab, master, 3, "gone").accept()
    with Swarm(lab, master, 1).accept().start() as swarm, Bus(master) as bus:
        swarm.wait().processes[0].send_signal(signal.SIGSTOP)
        for minion_id in gone.ids:
            master.run("key", "-y", "-d", minion_id)
            master.launch("sim-*", "test.ping")
        swarm.processes[0].send_signal(signal.SIGCONT)
        bus.wait("salt/job/*/ret/*", count=3)


def test_sign_in_goes_on_while_every_handler_is_busy(lab, join):
    master = lab.master()
    put(master.root / "pillar/top.sls", "base: {'*': [slow]}")
    put(master.root / "pillar/slow.sls",
        f"a: {{{{ salt['cmd.shell']('echo >> {lab.root}/busy; until [ -e {lab.root}/go ]; do sleep 0.1; done') }}}}")
    master.start()
    with contextlib.ExitStack() as stack:
        stack.callback(put, lab.root / "go", "")
        for _ in range(20):
            join(master).send_request("_pillar", grains={})
        until(lambda: (lab.root / "busy").exists() and len((lab.root / "busy").read_text()) >= 8, "busy handlers")
        stack.enter_context(Swarm(lab, master, 50).start()).wait()
