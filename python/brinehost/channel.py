"""The socket to Brine. Either end may call the other, in the middle of a call too, and from any thread."""

from __future__ import annotations

import itertools
import os
import socket
import threading
import traceback
from collections.abc import Callable
from typing import Any

from brinehost.msgpack import pack, unpack

DESCRIPTOR = 3
HEADER = 4


class Refusal(Exception):
    """Brine could not do what was asked."""


class Channel:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=DESCRIPTOR)
        self.socket.setblocking(True)
        self.socket.set_inheritable(False)
        self.operations: dict[str, Callable[..., object]] = {}
        self._owner = os.getpid()
        self._input = self.socket.makefile("rb")
        self._numbers = itertools.count(1)
        self._writing = threading.Lock()
        self._turn = threading.Condition()
        self._is_being_read = False
        self._replies: dict[int, dict[str, Any]] = {}

    def is_ours(self) -> bool:
        """False in a child that the user's code has forked."""
        return os.getpid() == self._owner

    def tell(self, operation: str, **body: object) -> None:
        self._send({"op": operation, "body": body})

    def ask(self, operation: str, **body: object) -> Any:
        number = next(self._numbers)
        self._send({"op": operation, "body": body, "call": number})
        reply = self._await(number)
        if "error" in reply:
            raise Refusal(reply["error"])
        return reply["result"]

    def serve(self) -> None:
        """Until Brine goes, which ends the process."""
        self._await(0)

    def _send(self, message: dict[str, Any]) -> None:
        if not self.is_ours():
            raise Refusal("a forked child cannot call Brine; use a thread")
        packed = pack(message)
        with self._writing:
            self.socket.sendall(len(packed).to_bytes(HEADER, "big") + packed)

    def _await(self, number: int) -> dict[str, Any]:
        """Whichever thread finds the socket free reads for all, and serves the calls that it meets."""
        while True:
            with self._turn:
                self._turn.wait_for(lambda: number in self._replies or not self._is_being_read)
                if number in self._replies:
                    return self._replies.pop(number)
                self._is_being_read = True
            message = self._read()
            if "op" in message:
                self._answer(message)

    def _read(self) -> dict[str, Any]:
        try:
            header = self._input.read(HEADER)
            if len(header) < HEADER:
                os._exit(0)
            message: dict[str, Any] = unpack(self._input.read(int.from_bytes(header, "big")))
            if "op" not in message:
                self._replies[message["call"]] = message
            return message
        finally:
            with self._turn:
                self._is_being_read = False
                self._turn.notify_all()

    def _answer(self, message: dict[str, Any]) -> None:
        try:
            result = self.operations[message["op"]](**message.get("body") or {})
            if "call" in message:
                self._send({"call": message["call"], "result": result})
        except Exception as error:
            cause = "".join(traceback.format_exception_only(type(error), error)).strip()
            if "call" not in message:
                raise
            self._send({"call": message["call"], "error": cause})


brine = Channel()
