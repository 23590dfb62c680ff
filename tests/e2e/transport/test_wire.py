"""Between two Brines a job is signed and private, and nothing that was recorded works a second time."""

import contextlib
import socket
import threading

import msgpack
import pytest
from lab import Bus, put, until, unused_port
from peer import Connection, Refused, unseal


class Tap:
    """Stands between a minion on the tcp transport and one port of its master, and records the frames."""

    def __init__(self, master, port):
        self.master, self.master_port, self.port = master, port, unused_port()
        self.server = socket.create_server(("127.0.0.1", self.port))
        self.sent, self.received, self.minions, self.sockets = [], [], [], [self.server]
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                minion, master = Connection(self.server.accept()[0]), Connection.to(self.master, self.master_port)
                self.minions.append(minion)
                self.sockets += [minion.socket, master.socket]
                self.sent.append([])
                for route in ((minion, master, self.sent[-1]), (master, minion, self.received)):
                    threading.Thread(target=self.pass_on, args=route, daemon=True).start()

    @staticmethod
    def pass_on(source, sink, record):
        source.unpacker = msgpack.Unpacker(strict_map_key=False, unicode_errors="surrogateescape")
        with contextlib.suppress(OSError):
            while frame := source.receive_any():
                record.append(frame)
                send(sink, frame)
        with contextlib.suppress(OSError):
            sink.socket.shutdown(socket.SHUT_RDWR)

    def publications(self):
        return [frame for frame in self.received if not frame["head"]]

    def close(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def send(connection, *frames):
    connection.socket.sendall(b"".join(msgpack.packb(frame, unicode_errors="surrogateescape") for frame in frames))


@pytest.fixture
def tapped(lab):
    master = lab.master(transport="tcp").start()
    with contextlib.closing(Tap(master, "ret_port")) as requests, \
            contextlib.closing(Tap(master, "publish_port")) as jobs:
        minion = lab.minion("web", master, master_port=requests.port, publish_port=jobs.port, grains={"role": "web"})
        yield master, master.connect(minion), requests, jobs


def test_a_recorded_request_is_refused_on_any_connection(tapped):
    master, minion, requests, _ = tapped
    with Bus(master) as bus:
        master.ask(minion, "event.send", "deploy/now")
        recorded = [list(frames) for frames in requests.sent]
        sealed = sum(frame["body"]["enc"] == "aes" for frames in recorded for frame in frames)
        for frames in recorded:
            again = Connection.to(master, "ret_port")
            again.unpacker = msgpack.Unpacker(unicode_errors="surrogateescape")
            with contextlib.closing(again.socket):
                for frame in frames:
                    send(again, frame)
                    assert (again.receive()["body"] == "bad load") == (frame["body"]["enc"] == "aes")
        assert sealed >= 3
        assert master.logged().count("it is a copy of a request") == sealed
        assert len(bus.so_far("deploy/now")) == 1
    assert master.ask(minion, "test.ping") is True


def test_a_recorded_subscription_does_not_pass_for_the_minion(tapped):
    master, minion, _, jobs = tapped
    minion.stop()
    until(lambda: not master.control("minions"), "the minion to be gone")
    again = Connection.to(master, "publish_port")
    again.unpacker = msgpack.Unpacker(unicode_errors="surrogateescape")
    with contextlib.closing(again.socket):
        hello, proof = jobs.sent[0][:2]
        send(again, hello)
        assert "grant" in again.receive_any()["body"]
        send(again, proof)
        with pytest.raises(ConnectionResetError):
            again.receive_any()
    assert not master.control("minions")


def test_a_recorded_request_is_no_subscription(tapped):
    master, _, requests, jobs = tapped
    request = next(frame["body"] for frames in requests.sent for frame in frames if frame["body"]["enc"] == "aes")
    hello = jobs.sent[0][0]
    packed = msgpack.packb(request, unicode_errors="surrogateescape")
    again = Connection.to(master, "publish_port")
    with contextlib.closing(again.socket):
        send(again, hello | {"body": hello["body"] | {"hello": packed}})
        with pytest.raises(ConnectionResetError):
            again.receive_any()


def test_a_recorded_job_does_not_run_again_after_the_minion_restarts(tapped):
    master, minion, _, jobs = tapped
    before = len(jobs.received)
    master.ask(minion, "cmd.run", f"echo ran >> {minion.root}/runs")
    recorded = jobs.received[before:]
    minion.stop()
    master.connect(minion)
    send(jobs.minions[-1], *recorded)
    until(lambda: "changed or repeated on its way" in minion.logged(), "the refusal")
    master.await_answer(minion)
    assert (minion.root / "runs").read_text() == "ran\n"


def test_another_minion_can_neither_get_nor_read_a_job(tapped, join):
    master, minion, _, jobs = tapped
    other = join(master)
    other.publications = Connection.to(master, "publish_port")
    other.publications.send({"enc": "clear", "load": {}, "version": 3})
    until(lambda: master.metric("publisher", "subscribers") == 2, "the nameless subscriber")
    for target in (["web"], ["-G", "role:web"], ["-L", "web"]):
        assert master.publish(*target, "test.echo", "private") == {"web": "private"}
    master.launch(other.id, "test.echo", "its own")
    assert other.next_job()["arg"] == ["its own"]
    assert len(jobs.publications()) == 3
    for frame in jobs.publications():
        assert b"load" not in frame["body"]
        with pytest.raises(Refused):
            unseal(other.aes, frame["body"])


@pytest.mark.parametrize("order_masters", [False, True])
def test_a_minion_receives_only_the_jobs_that_the_master_matched(lab, order_masters):
    master = lab.master(order_masters=order_masters, syndic_wait=0).start()
    web, db = (lab.minion(name, master, grains={"role": name}) for name in ("web", "db"))
    master.connect(web, db)
    for target in (["-G", "role:web"], ["-C", "not G@role:db"], ["w*"]):
        assert master.publish(*target, "test.ping") == {"web": True}
    master.ask(db, "test.ping")
    assert db.metric("link", "publications") == 1


def test_a_minion_follows_a_master_that_stops_signing(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master))
    master.configure(sign_pub_messages=False).control("reload")
    assert master.ask(minion, "test.ping") is True


def with_roles(master, **roles):
    put(master.root / "pillar/top.sls", "base: {'*': [role]}")
    put(master.root / "pillar/role.sls", "role: {{ " + repr(roles) + "[grains.id] }}")
    put(master.root / "files/nothing.sls", "nothing: test.nop")


def ran(master, minions, *target):
    """The minions that run a job. A second job shows that the first has been dealt with."""
    with Bus(master) as bus:
        jid = master.launch(*target, "test.ping")
        for minion in minions:
            master.ask(minion, "test.sleep", 0.3)
        return sorted(result["id"] for result in bus.so_far(f"salt/job/{jid}/ret/*"))


def test_a_job_runs_only_where_master_and_minion_both_match_it(lab):
    master = lab.master()
    with_roles(master, a="scratch", b="scratch", c="production")
    minions = [lab.minion(name, master.start() if name == "a" else master) for name in "abc"]
    master.connect(*minions)
    with_roles(master, a="scratch", b="production", c="scratch")
    master.publish("*", "state.apply", "nothing")  # the master now knows; the minions keep their own
    assert ran(master, minions, "-I", "role:scratch") == ["a"]


def test_a_negated_target_spares_a_minion_that_never_had_a_whole_pillar(lab):
    master = lab.master()
    with_roles(master, web="web")
    minions = [lab.minion("web", master.start()), lab.minion("db", master)]
    master.connect(*minions)
    assert ran(master, minions, "-C", "not I@role:db") == ["web"]
    assert ran(master, minions, "-C", "db or I@role:db") == ["db"]


def test_a_salt_minion_that_gets_every_job_runs_only_what_the_master_matched(lab, salt_release):
    master = lab.master()
    with_roles(master, web="my scratch", db="my scratch")
    web, db = lab.minion("web", master.start(), salt_release()), lab.minion("db", master, salt_release())
    master.connect(web, db)
    master.await_answer(web, db)
    with_roles(master, web="my scratch", db="production")
    master.publish("db", "state.apply", "nothing")
    assert ran(master, [web, db], "-I", "role:my scratch") == ["web"]
    assert ran(master, [web, db], "-C", "I@role:my* or nothing") == ["web"]
    assert ran(master, [web, db], "-J", "--delimiter=|", "role|my") == ["web"]


@pytest.fixture
def disagreeing(lab):
    """A master that takes a and b for scratch machines, though b does not."""
    master = lab.master(peer={"a": ["test.ping"]}, nodegroups={"scratch": "I@role:scratch"}, timeout=1,
                        gather_job_timeout=1)
    with_roles(master, a="scratch", b="production")
    minions = [lab.minion(name, master) for name in "ab"]
    master.start().connect(*minions)
    with_roles(master, a="scratch", b="scratch")
    master.publish("b", "pillar.items")
    return master, minions


def test_a_retry_runs_only_where_both_match_it(disagreeing):
    master, minions = disagreeing
    for target in ["-I", "role:scratch"], ["-N", "scratch"], ["--delimiter", "=", "-I", "role=scratch"]:
        with Bus(master) as bus:
            jid = master.launch(*target, "test.retcode", 3)
            bus.wait(f"salt/job/{jid}/ret/a")
            again = master.launch("--retry", jid)
            for minion in minions:
                master.ask(minion, "test.sleep", 0.3)
            assert [result["id"] for result in bus.so_far(f"salt/job/{again}/ret/*")] == ["a"]


@pytest.mark.parametrize("target", [["role:scratch", "tgt_type=pillar"], ["scratch", "tgt_type=nodegroup"]], ids=str)
def test_a_peers_job_runs_only_where_both_match_it(disagreeing, target):
    _, minions = disagreeing
    assert minions[0].call("publish.publish", target[0], "test.ping", target[1], "timeout=3") == {"a": True}


def test_a_batch_ends_though_a_connected_minion_does_not_answer_its_ping(disagreeing):
    master, _ = disagreeing
    done = master.run("", "--out=txt", "-t", 3, "-b", 1, "-I", "role:scratch", "test.echo", "ran")
    assert (done.returncode, "a: ran" in done.stdout, "b: ran" in done.stdout) == (1, True, False)


@pytest.mark.parametrize("slicing", ["batch: 1", "subset: 2"])
def test_an_orchestration_in_slices_runs_only_where_both_match_it(disagreeing, slicing):
    master, minions = disagreeing
    put(master.root / "pillar/top.sls", "base: {'L@a,b': [role]}")  # the master has no role
    put(master.root / "files/orch.sls",
        f"test.echo: {{salt.function: [tgt: 'role:scratch', tgt_type: pillar, arg: [ran], {slicing}]}}")
    with Bus(master) as bus:
        assert master.run("run", "state.orchestrate", "orch").returncode == 1
        for minion in minions:
            master.ask(minion, "test.sleep", 0.3)
        assert [result["id"] for result in bus.so_far("salt/job/*/ret/*") if result["fun"] == "test.echo"] == ["a"]


def test_a_minion_that_does_not_match_itself_is_not_down(disagreeing):
    master, _ = disagreeing
    assert master.runner("manage.down", "removekeys=True", "tgt=role:scratch", "tgt_type=pillar", "timeout=3") == []
    assert master.keys("minions") == ["a", "b"]


def test_a_grain_can_be_targeted_once_it_is_set(lab):
    master = lab.master(ext_pillar=[{"cmd_yaml": "sleep 0.3"}]).start()
    master.ask(master.connect(lab.minion("web", master)), "grains.setval", "role", "db")
    assert master.publish("-G", "role:db", "test.ping") == {"web": True}


@pytest.mark.parametrize("space", ["\r", "\u00a0"], ids=ascii)
def test_no_minion_finds_other_words_in_a_target_than_the_master_has_judged(lab, join, space):
    master = lab.master().start()
    peer, words = join(master, name="web"), ["web", "or", f"none{space}or{space}*"]
    with Bus(master) as bus:
        peer.clear(cmd="publish", key=master.local_key(), tgt=words, tgt_type="compound", fun="test.ping")
        assert bus.wait("salt/job/*/new")["tgt"] == words


def test_a_word_in_a_peers_target_stays_one_word(lab):
    master = lab.master(peer={"a": [{"a": ["test.ping"]}]}).start()
    caller = master.connect(lab.minion("a", master), lab.minion("b", master))
    target = r'["G@id:a", "or", "none\r)\ror\r(\r*"]'
    assert caller.call("publish.publish", target, "test.ping", "tgt_type=compound", "timeout=60") == {"a": True}
