"""What a master refuses, and what a minion refuses of a master. Each test shows the honest form working too."""

import base64
import contextlib
import os
import socket
import struct
import time

import msgpack
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from keys import private_key, private_pem, public_pem
from lab import TIMEOUT, Bus, put, until
from peer import OAEP, Connection, Refused, seal, unseal, x931

pytestmark = pytest.mark.xdist_group("guards")


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master().start()


def subscribed(master, peer):
    peer.subscribe()
    until(lambda: peer.id in [row["id"] for row in master.control("minions")], "the subscription")
    return peer


def test_a_request_needs_its_own_session_token_and_id(master, join):
    peer, other = join(master), join(master, key=1)
    assert peer.send_return("1", "honest") is None
    for forged in ({"tok": other.token}, {"tok": None}, {"id": other.id}, {"jid": "../1"}):
        with pytest.raises(Refused):
            peer.send_return(**{"jid": "2", "result": "forged", **forged})
    assert peer.send_return("2", "forged", resource_id=other.id) is False
    peer.id = other.id
    with pytest.raises(Refused):
        peer.send_return("2", "forged")
    assert master.runner("jobs.lookup_jid", "2") == {}


def test_the_session_is_the_same_at_each_sign_in_and_from_a_new_handler(master, join):
    peer = join(master)
    session = peer.session
    master.control("restart", "request-1")
    assert peer.sign_in() is True and peer.session == session


def test_a_return_that_comes_twice_counts_once(master, join):
    peer = join(master)
    with Bus(master) as bus:
        peer.send_return("3", "first")
        peer.send_return("3", "second")
        peer.request("_minion_event", tag="after", data={})
        bus.wait("after")
        assert [event["return"] for event in bus.matching("salt/job/3/ret/*")] == ["first"]
        assert not {"tok", "nonce"} & set(bus.matching("salt/job/3/ret/*")[0])
    assert master.runner("jobs.lookup_jid", "3") == {peer.id: "first"}


def test_a_minion_fires_only_its_own_tags_under_its_own_id(master, join):
    peer = join(master)
    forged = ["salt/job/4/ret/other", f"salt/job/4/ret/{peer.id}", "salt/job/4/new", "salt/auth", "salt/key",
              "salt/minion/other/start", f"salt/minion/{peer.id}x/start", "salt/beacon/other/load/", "a\n\nb"]
    own = [f"salt/job/4/prog/{peer.id}/0", f"salt/beacon/{peer.id}/load/", "deploy/done"]
    with Bus(master) as bus:
        peer.request("_minion_event", events=[{"tag": tag, "data": {"id": "other", "n": 1}} for tag in forged + own])
        bus.wait("deploy/done")
        assert [(tag, data["id"]) for tag, data in bus.events if "n" in data] == [(tag, peer.id) for tag in own]


def test_publishing_needs_the_local_key(master, join):
    peer = subscribed(master, join(master))
    key = master.local_key()
    job = {"tgt": peer.id, "fun": "test.echo", "arg": ["forged"]}
    for wrong in ({}, {"key": ""}, {"key": True}, {"key": key[:38]}):
        assert peer.clear(cmd="publish", **job, **wrong)["error"]["name"] == "AuthenticationError"
    with pytest.raises(Refused):
        peer.request("publish", **job, key=key)
    assert peer.clear(cmd="stored_returns", jid="1", minions=[], key="")["error"]["name"] == "AuthenticationError"
    assert peer.clear(cmd="_return", jid="5", id=peer.id, **{"return": 1}) == "bad load"
    assert peer.clear(cmd="publish", **job | {"arg": ["honest"]}, key=key)["load"]["minions"] == [peer.id]
    assert peer.next_job()["arg"] == ["honest"]


def test_a_named_subscriber_gets_only_its_own_jobs_and_a_nameless_one_all(master, join):
    named, nameless = subscribed(master, join(master)), join(master)
    before = master.metric("request-2", "refused") + master.metric("request-3", "refused")
    nameless.subscribe(sealed_with=base64.b64encode(os.urandom(56)))
    until(lambda: sum(master.metric(f"request-{n}", "refused") for n in (2, 3)) > before, "the hello")
    jids = [master.launch(peer.id, "test.ping") for peer in (nameless, named)]
    first, second = nameless.next_job(), nameless.next_job()
    assert [first["jid"], second["jid"]] == jids and first["serial"] < second["serial"]
    assert named.next_job()["jid"] == jids[1]


def test_a_deleted_key_loses_its_requests_and_the_next_job(master, join):
    gone, kept = join(master), subscribed(master, join(master, key=1))
    master.run("key", "-y", "-d", gone.id)
    master.launch(kept.id, "test.echo", "secret")
    with pytest.raises(Refused):
        gone.send_return("6", True)
    sealed = msgpack.unpackb(kept.publications.receive()["body"])["load"]
    with pytest.raises(Refused):
        unseal(gone.aes, sealed)
    assert kept.sign_in() is True and unseal(kept.aes, sealed)["arg"] == ["secret"]


def test_another_key_under_a_known_id_is_denied(master, join):
    first = join(master)
    join(master, key=1, name=first.id, outcome=False)
    assert first.id in master.keys("minions_denied") and first.sign_in() is True


@pytest.mark.parametrize("name", ["../stray", "a/stray", ".stray", "stray\0", "stray\n", "s" * 256])
def test_an_id_is_never_a_path(master, join, name):
    join(master, name=name, outcome=False)
    assert not list(master.root.parent.rglob("*stray*"))


def test_protocol_2_only_when_asked_for(lab, join):
    master = lab.master().start()
    peer = join(master)
    load = {"cmd": "_return", "id": peer.id, "jid": "7", "return": "old", "nonce": "n" * 32}
    old = {"enc": "aes", "version": 2, "load": seal(peer.aes, load)}
    assert peer.exchange(old) == peer.clear(version=2, cmd="ping") == "bad load"
    master.configure(minimum_auth_version=2).control("reload")
    assert peer.sign_in(version=2) is True
    assert unseal(peer.aes, peer.exchange(old), "n" * 32) is None
    assert peer.exchange({"enc": "aes", "load": old["load"]}) == "bad load"
    assert master.runner("jobs.lookup_jid", "7") == {peer.id: "old"}


def test_options_that_restrict(lab, join):
    master = lab.master(request_server_ttl=60, max_minions=1, require_minion_sign_messages=True).start()
    peer = subscribed(master, join(master))
    with pytest.raises(Refused):
        peer.request("_minion_event", tag="late", ts=int(time.time()) - 120)
    assert peer.request("_minion_event", tag="in time") is None
    assert peer.send_return("8", "unsigned") is False
    assert peer.send_return("8", "wrongly signed", sig=bytes(256)) is False
    join(master, outcome="full")
    assert peer.sign_in() is True
    master.configure(max_minions=0).control("reload")
    assert master.ask(master.connect(lab.minion("signer", master, minion_sign_messages=True)), "test.ping") is True


def test_standing_orders_for_new_keys(lab, join):
    master = lab.master(
        auto_accept=False, autosign_file="/sign", autoreject_file="/reject", autosign_grains_dir="/grains"
    )
    for name, text in {
        "sign": "\ufeff# hosts\r\nci-*\r\nnode\\d+",
        "reject": "ci-old\n",
        "grains/token": "s3cret\n",
    }.items():
        put(master.root / name, text).chmod(0o600)
    put(master.root / "pki/minions_autosign/once", "")
    master.start()
    for name, outcome in {"ci-1": True, "node7": True, "node7x": "pending", "ci-old": False, "once": True}.items():
        join(master, name=name, outcome=outcome)
    join(master, autosign_grains={"token": "s3cret"})
    join(master, outcome="pending", autosign_grains={"token": "guess", "../sign": "ci-*"})
    assert not master.keys("minions_autosign")


ZMTP_HELLO = b"\xff" + bytes(8) + b"\x7f\x03\x01NULL" + bytes(48) + b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ"


@pytest.mark.parametrize("port", ["ret_port", "publish_port"])
@pytest.mark.parametrize("sent", [
    b"GET / HTTP/1.1\r\n\r\n", b"\x82\xa4head\x80\xa4body\xc6\xff\xff\xff\xff", b"\x82\xc1", b"\x82\x01\x02\x03\x04",
    ZMTP_HELLO + b"\x02" + struct.pack(">Q", 2**63), ZMTP_HELLO + b"\x01\x00" * 600, ZMTP_HELLO[:64] + b"\x00\x00",
], ids=["http", "4 GB", "no msgpack", "no head", "endless frame", "endless parts", "no READY"])
def test_a_bad_frame_ends_its_connection_and_nothing_else(master, join, port, sent):
    with Connection.to(master, port).socket as sock, contextlib.suppress(ConnectionResetError):
        sock.sendall(sent)
        while sock.recv(4096):
            pass
    join(master)


def test_bad_messages_each_get_a_reply(master, join):
    peer = join(master)
    for message in (None, [], {"version": 3}, {"enc": "aes", "version": 3, "id": peer.id, "load": b"x" * 64},
                    {"enc": "clear", "version": 3, "load": {"cmd": "_auth"}}):
        assert peer.exchange(message) == "bad load"
    peer.requests.socket.sendall(b"\x82\xa4head\x80\xa4body" + b"\x91" * 100000 + b"\xc0")
    assert peer.requests.receive()["body"] == "bad load"
    assert peer.clear(cmd="ping", pad="x" * 1000)["pad"] and peer.clear(cmd="ping", pad="x" * 2**20) == "bad load"
    assert peer.request("no_such_request") == {}


def test_a_listener_that_does_not_read_is_dropped_and_costs_no_other(lab):
    master = lab.master(event_queue_bytes=1_000_000).start()
    with Bus(master), Bus(master) as reader:
        for n in range(12):
            reader.fire((f"bulk/{n}", {"text": "x" * 400_000}))
            reader.wait(f"bulk/{n}")
        assert master.metrics("events").items() >= {"slow_listeners_dropped": 1, "listeners": 1}.items()


class MockMaster:
    """Signs one minion in, over tcp, and then publishes whatever it is told to."""

    def __init__(self, lab):
        self.options = lab.master(transport="tcp").options
        self.key, self.aes, self.serial = private_key(2), base64.b64encode(os.urandom(56)), 0
        self.servers = {port: socket.create_server(("127.0.0.1", self.options[port]))
                        for port in ("ret_port", "publish_port")}

    def accept(self, port):
        self.servers[port].settimeout(TIMEOUT)
        return Connection(self.servers[port].accept()[0])

    def sign(self, content, key=None):
        return (key or self.key).sign(content, padding.PKCS1v15(), hashes.SHA1())

    def answer_sign_in(self, minion_key, signer=None, nonce=None, on=None, **fields):
        connection = on or self.accept("ret_port")
        frame = connection.receive()
        wrapped = minion_key.public_key().encrypt(self.aes, OAEP)
        digest = hashes.Hash(hashes.SHA256())
        digest.update(self.aes)
        answer = msgpack.packb({
            "enc": "pub", "pub_key": public_pem(self.key), "publish_port": self.options["publish_port"], "aes": wrapped,
            "session": wrapped, "sig": x931(self.key, digest.finalize().hex().encode()),
            "nonce": nonce or frame["body"]["load"]["nonce"], **fields})
        connection.send({"enc": "clear", "load": answer, "sig": self.sign(answer, signer)}, frame["head"])
        return connection

    def publication(self, jid, signer=None):
        self.serial += 1
        sealed = seal(self.aes, {"jid": jid, "tgt": "*", "fun": "test.ping", "arg": [], "serial": self.serial})
        return {"enc": "aes", "load": sealed, "sig": self.sign(sealed, signer)}


def test_a_minion_believes_only_signed_jobs_of_a_master_that_says_it_signs(lab):
    mock = MockMaster(lab)
    minion = lab.minion("web", mock)
    put(minion.root / "pki/minion.pem", private_pem(private_key(0)))
    minion.start()
    requests = mock.answer_sign_in(private_key(0), signs_jobs=True)
    subscription = mock.accept("publish_port")
    subscription.send(msgpack.packb({key: value for key, value in mock.publication("1").items() if key != "sig"}))
    subscription.send(msgpack.packb(mock.publication("2")))
    mock.answer_sign_in(private_key(0), signs_jobs=True, on=requests)
    until(lambda: minion.metric("link", "publications"), "the signed job")
    assert "it is not signed" in minion.logged()
    assert minion.metric("link", "publications") == 1
    for sock in [requests.socket, subscription.socket, *mock.servers.values()]:
        sock.close()


def test_a_minion_believes_only_what_its_master_has_signed_and_only_once(lab):
    mock = MockMaster(lab)
    minion = lab.minion("web", mock, sign_pub_messages=True)
    put(minion.root / "pki/minion.pem", private_key(0).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    minion.start()
    kept = [
        mock.answer_sign_in(private_key(0), signer=private_key(1)),
        mock.answer_sign_in(private_key(0), nonce="old"),
    ]
    assert "the signature of its answer is wrong" in minion.logged()
    assert not (minion.root / "pki/minion_master.pub").exists()

    kept.append(mock.answer_sign_in(private_key(0)))
    subscription = mock.accept("publish_port")
    unsigned = {key: value for key, value in mock.publication("1").items() if key != "sig"}
    clear = {"enc": "clear", "load": {"jid": "2", "tgt": "*", "fun": "test.ping"}}
    honest = mock.publication("4")
    for outer in (unsigned, clear, mock.publication("3", signer=private_key(1)), honest, honest, mock.publication("5")):
        subscription.send(msgpack.packb(outer))
    subscription.send(msgpack.packb(mock.publication("6", signer=private_key(1))))
    until(lambda: minion.logged().count("Ignored a publication") == 3, "the last publication")
    assert minion.metric("link", "publications") == 2
    for sock in [each.socket for each in (*kept, subscription)] + list(mock.servers.values()):
        sock.close()
