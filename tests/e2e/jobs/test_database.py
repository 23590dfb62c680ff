"""The master opens the databases that its releases wrote."""

import contextlib
import sqlite3

import msgpack
import pytest
from keys import private_key, public_pem
from lab import put

SCHEMA_2 = """
    CREATE TABLE jobs (jid TEXT PRIMARY KEY, created INTEGER NOT NULL, job BLOB NOT NULL, minions BLOB NOT NULL);
    CREATE INDEX jobs_by_age ON jobs (created);
    CREATE TABLE returns (jid TEXT NOT NULL, minion TEXT NOT NULL, result BLOB NOT NULL, UNIQUE (jid, minion));
    CREATE TABLE minions (id TEXT PRIMARY KEY, grains BLOB NOT NULL, pillar BLOB NOT NULL,
                          revision INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX minions_by_revision ON minions (revision);
    CREATE TABLE mine (minion TEXT NOT NULL, name TEXT NOT NULL, entry BLOB NOT NULL, UNIQUE (name, minion));
    CREATE TABLE minions_clock (revision INTEGER NOT NULL, removals INTEGER NOT NULL);
    INSERT INTO minions_clock VALUES (1, 0);
"""
SCHEMAS = {2: SCHEMA_2, 4: SCHEMA_2 + """
    CREATE TABLE stamps (minion TEXT NOT NULL, part TEXT NOT NULL, at INTEGER NOT NULL, UNIQUE (minion, part));
    CREATE TABLE resources (id TEXT PRIMARY KEY, minion TEXT NOT NULL, type TEXT NOT NULL, grains BLOB NOT NULL);
    CREATE INDEX resources_by_minion ON resources (minion);
"""}


def write_database(master, version):
    with contextlib.closing(sqlite3.connect(put(master.root / "cache/brine.sqlite", ""))) as database, database:
        def insert(into, *values):
            database.execute(f"INSERT INTO {into}", [msgpack.packb(value) for value in values])

        database.executescript(f"{SCHEMAS[version]} PRAGMA user_version = {version}")
        insert("jobs VALUES ('old', strftime('%s'), ?, ?)", {"jid": "old", "fun": "test.ping"}, ["web"])
        insert("returns VALUES ('old', 'web', ?)", {"return": True})
        insert("minions VALUES ('web', ?, ?, 1)", {"room": 7}, {"role": "db"})
        insert("mine VALUES ('web', 'address', ?)", "192.0.2.1")
        if version >= 4:
            insert("resources VALUES ('lamp-1', 'web', 'lamp', ?)", {"colour": "red"})


@pytest.mark.parametrize("version", SCHEMAS)
def test_a_released_database_opens_whole(lab, join, version):
    master = lab.master()
    put(master.root / "pki/minions/web", public_pem(private_key(0)))
    write_database(master, version)
    assert "an earlier Brine" in master.run("run", "jobs.list_jobs").stderr
    master.start()
    assert join(master).send_return("new", "done") is None
    assert master.runner("jobs.lookup_jid", "old") == {"web": True}
    assert list(master.runner("jobs.lookup_jid", "new").values()) == ["done"]
    assert master.runner("cache.grains", "web") == {"web": {"room": 7}}
    assert master.runner("mine.get", "web", "address") == {"web": "192.0.2.1"}
    assert master.json("", "--preview-target", "-I", "role:db") == ["web"]
    assert list(master.runner("resource.list")) == (["lamp-1"] if version >= 4 else [])


def test_a_database_that_is_still_being_made_reads_as_empty(lab):
    master = lab.master()
    with contextlib.closing(sqlite3.connect(put(master.root / "cache/brine.sqlite", ""))) as database:
        database.executescript("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; CREATE TABLE jobs (jid)")
        assert master.runner("jobs.list_jobs") == {}
