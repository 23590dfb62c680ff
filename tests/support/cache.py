"""A master's database, filled, read and damaged from outside."""

import contextlib
import sqlite3
import time

import msgpack
from lab import until

DAY = 86400


def path_of(master):
    return next((master.root / "cache").glob("brine*.sqlite"))


def sql(path, statement, *parameters):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as database, database:
        return database.execute(statement, parameters).fetchall()


def is_healthy(master):
    return master.run("ctl", "health").returncode == 0


def started(master):
    master.start()
    until(lambda: is_healthy(master), "the master to be healthy")
    return master


def text_of(minion, size):
    return minion.ljust(size, ".")


def fill(path, jids, minions=(), size=1, age=0, fun="test.echo"):
    """Finished jobs, whose results are text_of(minion, size)."""
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as database, database:
        database.executemany("INSERT INTO jobs VALUES (?, ?, ?, ?)", (
            (jid, int(time.time()) - age, msgpack.packb({"jid": jid, "fun": fun, "arg": [], "tgt": "*", "ret": ""}),
             msgpack.packb(list(minions))) for jid in jids))
        database.executemany("INSERT INTO returns VALUES (?, ?, ?)", (
            (jid, minion, msgpack.packb({"return": text_of(minion, size), "retcode": 0}))
            for jid in jids for minion in minions))


def names(prefix, count):
    return [f"{prefix}{number:06}" for number in range(count)]
