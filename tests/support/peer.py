"""A minion's side of the tcp transport, step by step, for tests that must send what no real minion would."""

import base64
import functools
import hashlib
import hmac
import os
import selectors
import socket
import threading
import time

import msgpack
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from keys import private_key, public_pem
from lab import TIMEOUT

OAEP = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)


class Refused(Exception):
    """The reply was not sealed with the right key."""


def unpack(packed):
    """Salt packs some bytes as text, which as_bytes undoes."""
    return msgpack.unpackb(as_bytes(packed), strict_map_key=False, unicode_errors="surrogateescape")


def as_bytes(string):
    return string.encode(errors="surrogateescape") if isinstance(string, str) else string


@functools.cache
def x931(key, content):
    numbers = key.private_numbers()
    modulus = numbers.public_numbers.n
    block = (b"\xba" + content + b"\xcc").rjust(255, b"\xbb")
    signed = pow(int.from_bytes(b"\x6b" + block, "big"), numbers.d, modulus)
    return min(signed, modulus - signed).to_bytes(256, "big")


def seal(key, value, nonce=""):
    raw, iv = base64.b64decode(key), os.urandom(16)
    plain = f"pickle::{nonce}".encode() + msgpack.packb(value)
    fill = -len(plain) % 16 or 16
    encrypted = iv + Cipher(algorithms.AES(raw[:24]), modes.CBC(iv)).encryptor().update(plain + bytes([fill] * fill))
    return encrypted + hmac.digest(raw[24:], encrypted, hashlib.sha256)


def unseal(key, sealed, nonce=""):
    raw = base64.b64decode(key)
    if not isinstance(sealed, bytes) or hmac.digest(raw[24:], sealed[:-32], hashlib.sha256) != sealed[-32:]:
        raise Refused(sealed)
    plain = Cipher(algorithms.AES(raw[:24]), modes.CBC(sealed[:16])).decryptor().update(sealed[16:-32])
    start = f"pickle::{nonce}".encode()
    assert plain.startswith(start)
    return unpack(plain[len(start):-plain[-1]])


class Connection:
    def __init__(self, sock):
        self.socket, self.unpacker = sock, msgpack.Unpacker(strict_map_key=False)
        sock.settimeout(TIMEOUT)

    @classmethod
    def to(cls, master, port):
        return cls(socket.create_connection((master.options["interface"], master.options[port])))

    def send(self, body, head=None):
        self.socket.sendall(msgpack.packb({"head": head or {}, "body": body}))

    def receive(self):
        """The next frame that is no note from one Brine to another."""
        while (frame := self.receive_any())["head"].get("brine") is not None:
            pass
        return frame

    def receive_any(self):
        while (frame := next(self.unpacker, None)) is None:
            if not (chunk := self.socket.recv(1 << 16)):
                raise ConnectionResetError
            self.unpacker.feed(chunk)
        return frame


class Peer:
    def __init__(self, master, minion_id, key=0):
        self.master, self.id, self.key = master, minion_id, private_key(key)
        self.token = x931(self.key, b"salt")
        self.requests, self.publications = Connection.to(master, "ret_port"), None
        self.aes = self.session = None

    def exchange(self, message):
        self.requests.send(message, {"mid": "1"})
        return self.requests.receive()["body"]

    def send_clear(self, mid, /, version=3, **load):
        self.requests.send({"enc": "clear", "version": version, "load": load}, {"mid": str(mid)})

    def clear(self, **load):
        self.send_clear(1, **load)
        return self.requests.receive()["body"]

    def sign_in(self, **fields):
        """True once it is accepted; otherwise "pending", "full" or False."""
        reply = self.clear(cmd="_auth", id=self.id, pub=public_pem(self.key), nonce="0" * 32, **fields)
        answer = unpack(reply["load"])
        if "ret" in answer:
            return "pending" if answer["ret"] is True else answer["ret"]
        self.aes, self.session = (self.key.decrypt(as_bytes(answer[name]), OAEP) for name in ("aes", "session"))
        return True

    def pack_request(self, cmd, **fields):
        """The frame, and the nonce that the reply will hold."""
        nonce = os.urandom(16).hex()
        load = {"cmd": cmd, "id": self.id, "nonce": nonce, "ts": int(time.time()), "tok": self.token, **fields}
        body = {"enc": "aes", "version": 3, "id": self.id, "load": seal(self.session, load)}
        return msgpack.packb({"head": {"mid": "1"}, "body": body}), nonce

    def send_request(self, cmd, **fields):
        """Returns the nonce."""
        frame, nonce = self.pack_request(cmd, **fields)
        self.requests.socket.sendall(frame)
        return nonce

    def request(self, cmd, **fields):
        nonce = self.send_request(cmd, **fields)
        return unseal(self.session, self.requests.receive()["body"], nonce)

    def request_async(self, cmd, **fields):
        """Returns a function that waits for the answer."""
        nonce = self.send_request(cmd, **fields)
        return lambda: unseal(self.session, self.requests.receive()["body"], nonce)

    def subscribe(self, sealed_with=None):
        self.publications = Connection.to(self.master, "publish_port")
        hello = seal(sealed_with or self.aes, {"id": self.id, "tok": self.token})
        self.publications.send({"enc": "aes", "version": 3, "load": hello})

    def next_job(self):
        while (outer := msgpack.unpackb(self.publications.receive()["body"]))["enc"] != "aes":
            pass
        return unseal(self.aes, outer["load"])

    def send_return(self, jid, result, **fields):
        return self.request("_return", **{"jid": jid, "fun": "test.echo", "return": result, "retcode": 0, **fields})

    def close(self):
        for connection in filter(None, (self.requests, self.publications)):
            connection.socket.close()


class Flood:
    """Many peers that each send one request at the same moment, as fast as the master reads."""

    def __init__(self, peers, cmd, **fields):
        self.selector, self.nonces = selectors.DefaultSelector(), {}
        for peer in peers:
            frame, self.nonces[peer] = peer.pack_request(cmd, **fields)
            self.selector.register(peer.requests.socket, selectors.EVENT_WRITE, memoryview(frame))
        self.sender = threading.Thread(target=self.send, daemon=True)
        self.sender.start()

    @classmethod
    def of_results(cls, peers, jid, result):
        return cls(peers, "_return", **{"jid": jid, "fun": "test.echo", "return": result, "retcode": 0})

    def send(self):
        with self.selector:
            while self.selector.get_map():
                for key, _ in self.selector.select():
                    if rest := key.data[key.fileobj.send(key.data):]:
                        self.selector.modify(key.fileobj, selectors.EVENT_WRITE, rest)
                    else:
                        self.selector.unregister(key.fileobj)

    def answers(self):
        """Raises Refused for one that is not sealed."""
        self.sender.join(10 * TIMEOUT)
        return [unseal(peer.session, peer.requests.receive()["body"], nonce) for peer, nonce in self.nonces.items()]
