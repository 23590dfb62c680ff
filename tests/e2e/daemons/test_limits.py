"""Each limit that can be set: honest work passes below it, and past it the refusal names it."""

import contextlib
import socket

import msgpack
import pytest
from keys import public_pem
from lab import put, until
from peer import Connection, Peer, Refused


def is_closed(connection):
    connection.socket.setblocking(False)
    try:
        return connection.socket.recv(1, socket.MSG_PEEK) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def test_the_size_and_nesting_of_a_message(lab, join):
    master = lab.master(max_message_size=100_000, max_nesting=40).start()
    peer = join(master)
    assert peer.send_return("1", "x" * 90_000) is None and peer.send_return("2", nested(30)) is None
    with pytest.raises(Refused):
        peer.send_return("3", nested(41))
    with pytest.raises(ConnectionError):
        peer.send_return("4", "x" * 110_000)
    until(lambda: "max_nesting" in master.logged() and "max_message_size" in master.logged(), "both in the log")


def test_connections_that_have_proved_nothing(lab, join):
    master = lab.master(max_unproved_connections=5).start()
    proved = join(master)
    proved.request("_file_envs")
    with contextlib.ExitStack() as stack:
        strangers = [Connection.to(master, "ret_port") for _ in range(8)]
        for stranger in strangers:
            stack.enter_context(stranger.socket)
        until(lambda: list(map(is_closed, strangers)) == [True] * 3 + [False] * 5, "the oldest three to be closed")
        assert proved.request("_file_envs") == ["base"] and join(master)
    assert "max_unproved_connections" in master.logged()


def test_what_such_connections_leave_unfinished(lab, join):
    master = lab.master(max_unproved_bytes=250_000).start()
    proved = join(master)
    proved.request("_file_envs")
    with contextlib.ExitStack() as stack:
        strangers = [Connection.to(master, "ret_port") for _ in range(3)]
        for stranger in strangers:
            stack.enter_context(stranger.socket).sendall(msgpack.packb({"head": {}, "body": bytes(100_000)})[:-1])
        until(lambda: sum(map(is_closed, strangers)) == 1, "one of them to be closed")
        assert proved.send_return("1", "x" * 500_000) is None and join(master)
    assert "max_unproved_bytes" in master.logged()


def test_pending_keys(lab, join):
    master = lab.master(auto_accept=False, max_pending_keys=3, autosign_file=str(put(lab.root / "master/auto", "web*")))
    waiting = [join(master.start() if number == 0 else master, outcome="pending") for number in range(3)]
    late = join(master, outcome="full")
    assert len(master.keys("minions_pre")) == 3 and "max_pending_keys" in master.logged()
    assert waiting[0].sign_in() == "pending" and join(master, name="web1")
    master.run("key", "-y", "-a", waiting[0].id)
    until(lambda: late.sign_in() == "pending", "room for the next")


def test_the_rate_of_sign_ins(lab):
    master = lab.master(max_sign_in_rate=1).start()
    with contextlib.closing(Peer(master, "eager")) as peer:
        assert peer.sign_in() is True
        replies = [peer.clear(cmd="_auth", id=peer.id, pub=public_pem(peer.key), nonce="0") for _ in range(60)]
        assert all(isinstance(reply, dict) for reply in replies[:8]) and "max_sign_in_rate" in str(replies)
        assert peer.request("_file_envs") == ["base"]
    assert master.metric("router", "sign_ins_throttled") > 0


@pytest.mark.parametrize(("option", "setting", "text"), [
    ("max_nesting", 32, "a: " + "[" * 40 + "]" * 40),
    ("max_nesting", 32, "#!json\n" + '{"a": ' + "[" * 40 + "]" * 40 + "}"),
    ("max_yaml_alias_bytes", 10_000, "a: &a " + "x" * 1000 + "\nb: [" + "*a, " * 20 + "]"),
    ("max_template_depth", 50, "{% macro m(n) %}{{ m(n - 1) if n }}{% endmacro %}a: {{ m(30) }}"),
    ("max_template_bytes", 1_000_000, "a: {{ ('x' * 2000000) | length }}"),
    ("max_template_steps", 100, "{% for n in range(200) %}a{{ n }}: 1\n{% endfor %}"),
], ids=lambda value: str(value)[:20])
def test_the_limits_of_rendering(lab, option, setting, text):
    minion = lab.minion("one")
    call = ["slsutil.renderer", put(lab.root / "case.sls", text)]
    assert minion.run("call", *call).returncode == 0
    done = minion.configure(**{option: setting}).run("call", *call)
    assert done.returncode != 0 and option in done.stdout + done.stderr


def test_a_limit_cannot_be_set_past_what_is_safe(lab):
    done = lab.master(max_nesting=100_000).run("master")
    assert done.returncode != 0 and "max_nesting must be from 32 to 256" in done.stderr
