"""A minion's link: idle proxies, silent networks, restarts, several masters, and the start event."""

import contextlib
import os
import shutil
import socket
import subprocess

import pytest
from lab import BRINE, Bus, accepts_connections, put, until

PORTS = ("publish_port", "ret_port")
PROXY = "127.0.0.9"
TRANSPORTS = ["zeromq", "tcp"]


def state_of(minion):
    return [row["state"] for row in minion.control("masters")]


def connected(master):
    return [row["id"] for row in master.control("minions")]


@contextlib.contextmanager
def haproxy(lab, master, idle_ms):
    """The master's ports on PROXY. Yields a function that lists the ports on which an idle connection was cut."""
    lines = ["global", "log stdout format raw local0", "defaults", "mode tcp", "log global", 'log-format "%f %ts"',
             "timeout connect 5s"]
    for port in PORTS:
        lines += [
            f"listen {port}",
            f"bind {PROXY}:{master.options[port]}",
            f"server m 127.0.0.1:{master.options[port]}",
            f"timeout client {idle_ms[port]}",
            f"timeout server {idle_ms[port]}",
        ]
    log = lab.root / "haproxy.log"
    command = [shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin"), "-db", "-f",
               put(lab.root / "haproxy.cfg", "\n".join(lines) + "\n")]
    with open(log, "w") as output, subprocess.Popen(command, stdout=output) as process:
        try:
            until(lambda: accepts_connections(PROXY, master.options["ret_port"]), "HAProxy")
            yield lambda: [line.split()[0] for line in log.read_text().splitlines() if line.endswith(("cD", "sD"))]
        finally:
            process.kill()


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("salt_end", [
    None, *(pytest.param(end, marks=[pytest.mark.salt, pytest.mark.once]) for end in ("minion", "master"))])
def test_idle_connections_outlast_haproxys_time_out(lab, salt_release, transport, salt_end):
    options = {"transport": transport, "heartbeat_interval": 1}
    master = lab.master(software=salt_release() if salt_end == "master" else BRINE, **options).start()
    minion = lab.minion("web", master, salt_release() if salt_end == "minion" else BRINE, master=PROXY,
                        mine_enabled=False, **options)
    # Salt's minion tolerates nothing unasked on its request connections.
    with haproxy(lab, master, {"publish_port": 3000, "ret_port": 600_000 if salt_end == "minion" else 3000}) as cuts:
        master.await_answer(master.connect(minion))
        before = cuts()
        # A connection that says nothing is the clock: it is cut after the timeout, twice over.
        for _ in range(2):
            with socket.create_connection((PROXY, master.options["publish_port"])) as idle:
                idle.sendall(b"\xff")
                while idle.recv(4096):
                    pass
        assert master.ask(minion, "test.ping") is True
        assert "ret_port" not in cuts()[len(before):] and len(cuts()) - len(before) <= 2
        assert minion.software is not BRINE or "Lost the master" not in minion.logged()


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_partition_is_noticed_at_both_ends_and_loses_nothing(network, lab, transport):
    master = lab.master(interface="192.0.2.1", heartbeat_interval=0.5)
    minion = lab.minion("web", master, transport=transport, heartbeat_interval=0.5, auth_timeout=1)
    master.prefix, minion.prefix = network.prefix(0), network.prefix(1)
    master.spawn()
    runs, fifo = lab.root / "runs", lab.root / "fifo"
    os.mkfifo(fifo)
    with Bus(master) as bus:
        master.connect(minion)
        begun_before = master.launch("web", "cmd.run", f"cat {fifo}; echo early")
        with open(fifo, "w"):
            network.cut()
        sent_into_it = master.launch("-t", 600, "web", "cmd.run", f"echo first >> {runs}")
        until(lambda: connected(master) == [] and state_of(minion) != ["connected"], "both ends to notice")
        held_for_it = master.launch("-t", 600, "web", "cmd.run", f"echo second >> {runs}")
        assert master.publish("-t", 0.1, "web", "cmd.run", f"echo given up >> {runs}")["web"].endswith(
            "[Not connected]"
        )

        network.heal()
        for jid in (begun_before, sent_into_it, held_for_it):
            bus.wait(f"salt/job/{jid}/ret/web")
        master.control("restart", "publisher")
        master.await_answer(minion)
        assert sorted(runs.read_text().splitlines()) == ["first", "second"]
        assert len(bus.so_far("salt/minion/web/start")) == len(bus.matching(f"salt/job/{begun_before}/ret/web")) == 1


def test_a_job_is_kept_for_a_minion_that_has_signed_in_and_not_yet_subscribed(lab, join):
    master = lab.master(transport="tcp").start()
    peer = join(master, brine=True)
    jid = master.launch(peer.id, "test.ping")
    peer.subscribe()
    assert peer.next_job()["jid"] == jid


@pytest.mark.parametrize("minion_restarts", [False, True])
def test_a_result_waits_in_the_spool_for_its_master(lab, minion_restarts):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master))
    fifo = lab.root / "fifo"
    os.mkfifo(fifo)
    jid = master.launch("web", "cmd.run", f"cat {fifo}; echo done")
    with open(fifo, "w"):
        master.kill()
        if minion_restarts:
            minion.stop()
    spool = minion.root / "cache/spool"
    until(lambda: list(spool.glob("2*")), "the result to be spooled")
    put(spool / "1-damaged", "not msgpack")
    if minion_restarts:
        minion.start()
    master.start()
    assert until(lambda: master.runner("jobs.lookup_jid", jid), "the result") == {"web": "done"}
    until(lambda: os.listdir(spool) == ["unreadable-1-damaged"], "the spool to empty")


def test_the_spool_is_bounded(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master, spool_bytes=150_000))
    fifos = [lab.root / f"fifo{n}" for n in range(3)]
    jids, writers = [], []
    for fifo in fifos:
        os.mkfifo(fifo)
        jids.append(master.launch("web", "cmd.run", f"cat {fifo}; head -c 60000 /dev/zero"))
        writers.append(os.open(fifo, os.O_WRONLY))
    master.kill()
    for jid, writer in zip(jids, writers, strict=True):
        os.close(writer)
        until(lambda jid=jid: not (minion.root / "cache/proc" / jid).exists(), "the job to end")
    assert "spool_bytes" in minion.logged()
    master.start()
    until(lambda: master.runner("jobs.lookup_jid", jids[2]), "the newest result")
    assert [bool(master.runner("jobs.lookup_jid", jid)) for jid in jids] == [False, True, True]
    assert minion.metric("link", "spool_dropped") == 1


def test_the_start_event_comes_once_for_each_start(lab):
    master = lab.master().start()
    minion = lab.minion("web", master, grains={"rack": 12}, start_event_grains=["rack"])
    with Bus(master) as bus:
        master.connect(minion)
        until(lambda: (minion.root / "run/minion_announced").exists(), "the minion to learn that it arrived")
        for daemon, worker in ((minion, "link"), (minion, "jobs"), (master, "publisher")):
            daemon.control("restart", worker)
            master.await_answer(minion)
        assert [event["grains"] for event in bus.so_far("salt/minion/web/start")] == [{"rack": 12}]
        minion.stop()
        minion.start()
        bus.wait("salt/minion/web/start", count=2)


@pytest.fixture
def masters(lab):
    """Two with one key, and their addresses."""
    first, second = lab.master("first").start(), lab.master("second")
    put(second.root / "pki/master.pem", (first.root / "pki/master.pem").read_bytes())
    return first, second.start(), [f"localhost:{master.options['ret_port']}" for master in (first, second)]


def test_all_masters_at_once_and_each_gets_its_own_results(lab, masters):
    first, second, addresses = masters
    first.kill()
    minion = second.connect(lab.minion("web", first, master=addresses))
    with Bus(first.start()) as bus, Bus(second) as bystander:
        first.await_answer(minion)
        assert first.ask(minion, "test.echo", "mine") == "mine"
        assert bus.so_far("salt/job/*/ret/web") and not bystander.so_far("salt/job/*")
    assert second.ask(minion, "test.ping") is True


def test_failover_and_failback(lab, masters):
    first, second, addresses = masters
    minion = first.connect(lab.minion("web", first, master=addresses, master_type="failover", master_failback=True,
                                      master_failback_interval=0.5))
    assert state_of(minion) == ["connected", "standby"]
    with Bus(second) as bus:
        first.kill()
        bus.wait("salt/minion/web/start")
    assert second.ask(minion, "test.ping") is True
    first.start().await_answer(minion)
    until(lambda: connected(second) == [], "the minion to leave the second master")


def test_masters_with_different_keys_need_a_signature(lab):
    signed = [lab.master(name, master_sign_pubkey=True) for name in ("first", "second")]
    signer = signed[0].start().root / "pki"
    put(signed[1].root / "pki/master_sign.pem", (signer / "master_sign.pem").read_bytes())
    signed[1].start()
    assert signed[1].run("key", "--gen-signature").returncode == 0
    signed[1].stop()
    (signed[1].root / "pki/master_sign.pem").unlink()
    signed[1].configure(master_use_pubkey_signature=True).start()
    masters = [*signed, lab.master("impostor").start()]
    minion = lab.minion("web", signed[0], master=[f"127.0.0.1:{each.options['ret_port']}" for each in masters],
                        verify_master_pubkey_sign=True)
    put(minion.root / "pki/master_sign.pub", (signer / "master_sign.pub").read_text())
    minion.start()
    for master in signed:
        master.await_answer(minion)
    until(lambda: "is not signed by" in minion.logged(), "the impostor to be refused")
    assert connected(masters[2]) == []


def test_the_source_address_and_ipv6(lab):
    if not socket.has_ipv6 or not os.path.exists("/proc/net/if_inet6"):
        pytest.skip("this machine has no IPv6")
    master = lab.master(interface="::1").start()
    master.connect(lab.minion("six", master, master=f"[::1]:{master.options['ret_port']}"))
    other = lab.master("other").start()
    other.connect(lab.minion("four", other, source_address="127.0.0.7"))
    assert [each.control("minions")[0]["address"] for each in (master, other)] == ["::1", "127.0.0.7"]


def test_presence_events(lab):
    master = lab.master(presence_events=True, loop_interval=0.2).start()
    with Bus(master) as bus:
        minion = master.connect(lab.minion("web", master))
        assert bus.wait("salt/presence/change")["new"] == ["web"]
        minion.kill()
        assert bus.wait("salt/presence/change", count=2)["lost"] == ["web"]


def test_blackout_refuses_jobs(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master))
    minion.configure(grains={"minion_blackout": True, "minion_blackout_whitelist": ["test.echo"]}).control("reload")
    assert "blackout" in master.ask(minion, "test.ping")
    assert master.ask(minion, "test.echo", "allowed") == "allowed"
