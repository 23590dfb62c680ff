"""Sends `logging` to Brine's log."""

from __future__ import annotations

import functools
import logging
import sys

from brinehost.channel import brine

# Salt's own levels, which its modules call as log.trace() and so on.
EXTRA_LEVELS = {"garbage": 1, "trace": 5, "profile": 15}
BRINE_LEVELS = {"critical": 50, "error": 40, "warning": 30, "info": 20, "debug": 0}


class Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = next(name for name, least in BRINE_LEVELS.items() if record.levelno >= least)
        try:
            if brine.is_ours():
                brine.tell("log", level=level, text=self.format(record), logger=record.name,
                           file=record.pathname, line=record.lineno, function=record.funcName)
            else:
                print(self.format(record), file=sys.stderr)
        except Exception:
            self.handleError(record)


def start() -> None:
    for name, number in EXTRA_LEVELS.items():
        setattr(logging.Logger, name, functools.partialmethod(logging.Logger.log, number))
    forwarder = Forwarder()
    forwarder.setFormatter(logging.Formatter("%(name)s: %(message)s"))
    logging.root.handlers = [forwarder]


def set_level(name: str) -> None:
    logging.root.setLevel(BRINE_LEVELS[name] or logging.DEBUG)
