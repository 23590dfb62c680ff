"""This daemon's event bus."""

from __future__ import annotations

import fnmatch
import re
import select
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any

from brinehost import dunders
from brinehost.channel import brine
from brinehost.msgpack import Reader, unpack

MATCHERS: dict[str, Callable[[str, str], object]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "find": str.__contains__,
    "regex": lambda tag, pattern: re.match(pattern, tag),
    "fnmatch": fnmatch.fnmatch,
}
READ_SIZE = 1 << 20


def tagify(suffix: object = "", prefix: str = "", base: str = "salt") -> str:
    parts = suffix if isinstance(suffix, (list, tuple)) else [suffix]
    return "/".join(str(part) for part in (base, prefix, *parts) if part)


class SaltEvent:
    def __init__(self, node: str, sock_dir: str | None = None, opts: dict[str, Any] | None = None,
                 listen: bool = True, raise_errors: bool = False, keep_loop: bool = False) -> None:
        if node != dunders.opts["__role"] or sock_dir not in (None, dunders.opts["sock_dir"]):
            raise ValueError(f"only this {dunders.opts['__role']}'s own event bus can be reached")
        self.opts = opts or dunders.opts
        self._socket: socket.socket | None = None
        self._input = b""
        self._subscriptions: list[tuple[str, str]] = []
        self._kept: list[tuple[str, bytes]] = []
        if listen:
            self.connect_pub()

    def connect_pub(self, timeout: float | None = None) -> bool:
        if not self._socket:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.settimeout(timeout)
            self._socket.connect(brine.ask("bus_path"))
        return True

    def destroy(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
        self._input = b""

    close_pub = destroy

    def subscribe(self, tag: str, match_type: str | None = None) -> None:
        """Keeps the events that match while get_event() waits for others."""
        self._subscriptions.append((tag, match_type or "startswith"))

    def unsubscribe(self, tag: str, match_type: str | None = None) -> None:
        self._subscriptions.remove((tag, match_type or "startswith"))
        self._kept = [event for event in self._kept if self._is_subscribed(event[0])]

    def get_event(self, wait: float = 5, tag: str = "", full: bool = False, match_type: str | None = None,
                  no_block: bool = False, auto_reconnect: bool = False) -> Any:
        """With a wait of 0, it waits for ever. It always reconnects."""
        matches = MATCHERS[match_type or "startswith"]
        deadline = time.monotonic() + (0 if no_block else wait) if wait or no_block else None
        event = next((event for event in self._kept if matches(event[0], tag)), None)
        if event:
            self._kept.remove(event)
        else:
            while (event := self._next(deadline)) and not matches(event[0], tag):
                if self._is_subscribed(event[0]):
                    self._kept.append(event)
        if not event:
            return None
        return {"tag": event[0], "data": unpack(event[1])} if full else unpack(event[1])

    def get_event_block(self) -> Any:
        return self.get_event(wait=0, full=True)

    def get_event_noblock(self) -> Any:
        return self.get_event(full=True, no_block=True)

    def iter_events(self, tag: str = "", full: bool = False, match_type: str | None = None,
                    auto_reconnect: bool = False) -> Iterator[Any]:
        while True:
            yield self.get_event(0, tag, full, match_type)

    def fire_event(self, data: dict[str, Any], tag: str, timeout: float = 1000) -> bool:
        if not tag or not isinstance(data, dict):
            raise ValueError("an event needs a tag, and a dictionary as its data")
        brine.ask("fire", tag=tag, data=data)
        return True

    def fire_master(self, data: dict[str, Any], tag: str, timeout: float = 1000) -> Any:
        return dunders.call_built_in("modules", "event.fire_master", data, tag)

    def __enter__(self) -> SaltEvent:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def _is_subscribed(self, tag: str) -> bool:
        return any(MATCHERS[match_type](tag, wanted) for wanted, match_type in self._subscriptions)

    def _next(self, deadline: float | None) -> tuple[str, bytes] | None:
        """A tag, and its data still packed."""
        while not (body := self._take_frame()):
            self.connect_pub()
            assert self._socket
            timeout = None if deadline is None else max(deadline - time.monotonic(), 0)
            if not select.select([self._socket], [], [], timeout)[0]:
                return None
            chunk = self._socket.recv(READ_SIZE)
            self._input += chunk
            if not chunk:
                self.destroy()
        tag, _, data = body.partition(b"\n\n")
        return tag.decode(errors="replace"), data

    def _take_frame(self) -> bytes | None:
        reader = Reader(self._input)
        try:
            body: bytes | str = reader.value()["body"]
        except EOFError:
            return None
        self._input = self._input[reader.offset :]
        return body.encode(errors="surrogateescape") if isinstance(body, str) else body


def get_event(node: str, sock_dir: str | None = None, transport: str | None = None, **options: Any) -> SaltEvent:
    return SaltEvent(node, sock_dir, **options)


def get_master_event(opts: dict[str, Any], sock_dir: str, listen: bool = True, **options: Any) -> SaltEvent:
    return SaltEvent("master", sock_dir, opts, listen, **options)


def MasterEvent(sock_dir: str, **options: Any) -> SaltEvent:
    return SaltEvent("master", sock_dir, **options)


def MinionEvent(opts: dict[str, Any], **options: Any) -> SaltEvent:
    return SaltEvent("minion", opts.get("sock_dir"), opts, **options)
