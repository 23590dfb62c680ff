"""The job cache on a full disk, when it is damaged or replaced, and when it is large."""

import contextlib
import json
import os
import select
import shutil
import socket
import sqlite3
import subprocess
from pathlib import Path

import msgpack
import psutil
import pytest
from cache import DAY, fill, is_healthy, names, path_of, sql, started, text_of
from lab import MB, put, until
from members import Cluster, is_ready

KEPT_POSITIONS = "SELECT rowid FROM returns WHERE jid = 'kept'"  # by which a syndic keeps its place


@pytest.fixture(scope="module")
def empty_database(module_lab):
    master = started(module_lab.master(runner_returns=False))
    master.stop()
    return path_of(master)


def new_database(path, empty_database, of_earlier_release=False):
    shutil.copy(empty_database, path)
    if of_earlier_release:
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    return path


class Disk:
    """A small file system as a master's cachedir, in a mount namespace of its own."""

    def __init__(self, master, size):
        cachedir = master.root / "cache"
        cachedir.mkdir()
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", f"mount -t tmpfs -o size={size} small {cachedir} && echo && cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self.holder.stdout.readline():
            pytest.skip("mount namespaces need root")
        self.directory = Path(f"/proc/{self.holder.pid}/root{cachedir}")
        master.prefix = ["nsenter", "--mount", "--target", str(self.holder.pid)]

    def free(self):
        return shutil.disk_usage(self.directory).free

    def leave(self, free):
        with open(self.directory / "filler", "ab") as filler:
            filler.write(bytes(max(self.free() - free, 0)))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.holder.communicate()


def is_stored(peer, jid, result):
    return peer.send_return(jid, result) is None


def send_result(peer, jid, result):
    """Returns a function that waits for its acknowledgement."""
    answer = peer.request_async("_return", **{"jid": jid, "fun": "test.echo", "return": result})
    return lambda: answer() is None


def fill_up(master, peer):
    """Sends results until one has to wait for room. Returns how many did not, and that one's function."""
    for count in range(99):
        is_acknowledged = send_result(peer, f"new{count}", "x" * 200_000)
        until(lambda: select.select([peer.requests.socket], [], [], 0)[0] or master.metric("store", "failed"), "an end")
        if master.metric("store", "failed"):
            return count, is_acknowledged
        assert is_acknowledged()
    raise AssertionError("the disk never filled up")


@pytest.mark.parametrize("of_earlier_release", [False, True])
@pytest.mark.parametrize("free", [0, 2 * MB])
def test_expiry_gives_space_back_on_a_full_disk(lab, join, empty_database, of_earlier_release, free):
    """The kept job is at the end of the file, and is larger than the room that there is."""
    master = lab.master(runner_returns=False, loop_interval=0.2, keep_jobs_seconds=0)
    path, minions = new_database(lab.root / "made", empty_database, of_earlier_release), names("m", 60)[::-1]
    fill(path, names("old", 4), minions, 100_000, age=2 * DAY)
    fill(path, names("small", 3000), minions[:1], age=2 * DAY)
    fill(path, ["kept"], minions, 100_000)
    positions = sql(path, KEPT_POSITIONS)
    with Disk(master, 40 * MB) as disk:
        shutil.copy(path, disk.directory / "brine.sqlite")
        if of_earlier_release:
            disk.leave(2 * MB)
        peer = join(started(master))
        disk.leave(free)
        master.configure(keep_jobs_seconds=DAY).control("reload")
        until(lambda: disk.free() > 22 * MB and (disk.directory / "brine.sqlite").stat().st_size < 7 * MB, "the space")
        assert master.metric("store", "expired") == 3004
        assert list(master.runner("jobs.list_job", "kept")["Result"].items()) == [
            (minion, {"return": text_of(minion, 100_000), "retcode": 0}) for minion in minions]
        assert is_stored(peer, "new", "x" * MB)
        master.stop()
        shutil.copy(disk.directory / "brine.sqlite", path)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
    assert sql(path, KEPT_POSITIONS) == positions
    assert sql(path, "SELECT DISTINCT jid FROM returns") == [("kept",), ("new",)]


def test_an_earlier_database_that_cannot_be_rebuilt_is_used_until_the_disk_is_full_and_again(lab, join, empty_database):
    master = lab.master(runner_returns=False, loop_interval=0.2)
    path = new_database(lab.root / "made", empty_database, of_earlier_release=True)
    fill(path, ["old"], names("m", 60), 100_000, age=2 * DAY)
    fill(path, ["kept"], names("m", 100), 100_000)
    with Disk(master, 20 * MB) as disk:
        shutil.copy(path, disk.directory / "brine.sqlite")
        disk.leave(MB)
        peer = join(started(master))
        until(lambda: disk.free() > 6 * MB, "the space")
        disk.leave(3 * MB)
        stored, last_is_acknowledged = fill_up(master, peer)
        assert stored >= 10
        assert all(master.runner("jobs.exit_success", "kept").values())
        master.configure(keep_jobs_seconds=1).control("reload")
        until(lambda: disk.free() > 12 * MB, "the space")
        assert last_is_acknowledged()


def test_health_fails_while_the_disk_is_full(lab, join):
    master = lab.master(runner_returns=False)
    with Disk(master, 8 * MB) as disk:
        peer = join(started(master))
        disk.leave(0)
        assert "No space left" in until(lambda: master.run("ctl", "health").stderr, "health to fail")
        is_acknowledged = send_result(peer, "big", "x" * MB)
        until(lambda: master.metric("store", "failed") >= 2, "a second try")
        assert master.logged().count("Cannot store") == 1
        os.truncate(disk.directory / "filler", (disk.directory / "filler").stat().st_size - MB // 2)
        assert not is_healthy(master)
        (disk.directory / "filler").unlink()
        assert is_healthy(master)
        assert is_acknowledged()
        assert list(master.runner("jobs.list_jobs")) == ["big"]


def test_a_lost_page_fails_health_until_the_database_is_replaced(lab, empty_database):
    master = lab.master()
    path = new_database(put(master.root / "cache/brine.sqlite", ""), empty_database)
    [(page,)] = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'returns'")
    with open(path, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    master.start()
    until(lambda: "malformed" in master.run("ctl", "health").stderr, "health to fail")
    path.unlink()
    assert is_healthy(master)


def test_a_job_on_a_lost_page_keeps_no_other_from_expiring(lab, empty_database):
    master = lab.master(loop_interval=0.2, runner_returns=False)
    path = new_database(put(master.root / "cache/brine.sqlite", ""), empty_database)
    fill(path, ["a-lost"], [f"lost-{number}" for number in range(9)], 3000, age=3 * DAY)
    fill(path, names("old", 50), ["web"], 3000, age=2 * DAY)
    with open(path, "r+b") as file:
        file.seek(path.read_bytes().index(b"lost-4....") // 4096 * 4096)
        file.write(bytes(4096))
    master.start()
    until(lambda: list(master.runner("jobs.list_jobs", "search_function=test.*")) in ([], ["a-lost"]), "expiry")
    until(lambda: master.metric("store", "failed_expiries") > 3, "further rounds")
    assert master.logged().count("Cannot delete old jobs") == 1


def test_a_member_that_cannot_store_is_not_ready(lab):
    member = Cluster(lab, (1,)).start()[1]
    sql(path_of(member), "DROP TABLE returns")
    until(lambda: not is_ready(member), "the member to say so")
    assert not is_healthy(member)


def test_a_long_reader_stops_no_result_and_the_log_is_emptied_after_it(lab, join):
    master = started(lab.master())
    peer, log = join(master), Path(f"{path_of(master)}-wal")
    with contextlib.closing(sqlite3.connect(path_of(master))) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM jobs")
        assert all(is_stored(peer, f"held{number}", "x" * 2 * MB) for number in range(10))
        assert master.metric("store", "long_reads") == master.logged().count("keeps a transaction open") == 1
    assert is_stored(peer, "free", 1)
    until(lambda: log.stat().st_size < MB, "the log to be emptied")


def test_a_member_lists_the_last_jobs_of_all_and_reads_past_its_own_damage(lab):
    cluster = Cluster(lab, (1, 2), runner_returns=False).start()
    jids = names("job", 20_000)
    fill(path_of(cluster[1]), jids[::2], ["web"])
    fill(path_of(cluster[2]), jids[1::2] + jids[:1], ["web"])
    jobs, read = bytes_read(cluster[1], "jobs.list_jobs_filter", 5)
    assert [job["JID"] for job in jobs] == jids[-5:] and read < MB
    sql(path_of(cluster[1]), "UPDATE jobs SET job = x'00' WHERE jid = ?", jids[0])
    sql(path_of(cluster[1]), "UPDATE returns SET result = x'00' WHERE jid = ?", jids[0])
    assert cluster[1].runner("jobs.lookup_jid", jids[0]) == {"web": "web"}
    sql(path_of(cluster[2]), "UPDATE returns SET result = x'00' WHERE jid = ?", jids[1])
    done = cluster[1].run("run", "jobs.lookup_jid", jids[1])
    assert done.returncode == 1 and f"damaged in a row for {jids[1]}, web" in done.stderr


def test_one_bad_change_fails_no_other_in_its_batch(lab):
    """It asks the store itself, since the router would try again."""
    master = started(lab.master(runner_returns=False))
    loads = [{"jid": "job", "id": minion, "return": True} for minion in ("a", "b", None, "c", "a")]
    frames = [msgpack.packb({"op": "save_return", "body": load, "call": call}) for call, load in enumerate(loads, 1)]
    with socket.socket(socket.AF_UNIX) as store, store.makefile("rb") as replies:
        store.connect(str(master.root / "run/master_store.ipc"))
        store.sendall(b"".join(len(frame).to_bytes(4, "big") + frame for frame in frames))
        answers = [msgpack.unpackb(replies.read(int.from_bytes(replies.read(4), "big"))) for _ in frames]
    assert [answer.get("result") for answer in answers] == [True, True, None, True, False]
    assert "a minion's id" in answers[2]["error"]
    assert master.runner("jobs.lookup_jid", "job") == dict.fromkeys("abc", True)
    assert is_healthy(master)


@pytest.fixture(scope="module")
def damaged(module_lab):
    return started(module_lab.master("damaged", runner_returns=False))


DAMAGE = ["x'00'", "x''", "x'81a1'", "x'9101'", "'text'", "7"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_job_or_result_is_named(damaged, damage):
    path = path_of(damaged)
    sql(path, "DELETE FROM jobs"), sql(path, "DELETE FROM returns")
    fill(path, ["job1", "job2", "job3"], ["db", "web"])
    sql(path, f"UPDATE returns SET result = {damage} WHERE jid = 'job1' AND minion = 'db'")
    sql(path, f"UPDATE jobs SET minions = {damage} WHERE jid = 'job2'")
    sql(path, f"UPDATE jobs SET job = {damage} WHERE jid = 'job3'")
    for call, row in [("lookup_jid job1", "job1, db"), ("exit_success job1", "job1, db"), ("list_job job2", "job2"),
                      ("print_job job3", "job3"), ("last_run", "job3"), ("list_jobs", "job3")]:
        done = damaged.run("run", *f"jobs.{call}".split())
        assert done.returncode == 1 and f"is damaged in a row for {row}" in done.stderr, call
    assert damaged.runner("jobs.exit_success", "job1") == {"db": False, "web": True}
    assert damaged.runner("jobs.lookup_jid", "job1")["web"] == "web"
    assert list(damaged.runner("jobs.list_jobs")) == ["job1", "job2", "job3"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_data_of_a_minion_is_named_and_replaced(damaged, join, damage):
    def report():
        peer.send_request("_pillar", grains={"room": 7})
        peer.requests.receive()

    peer = join(damaged, name="web")
    report()
    assert damaged.runner("cache.grains", "web")["web"]["room"] == 7
    path = path_of(damaged)
    sql(path, f"UPDATE minions SET grains = {damage}, revision = (SELECT revision + 1 FROM minions_clock)")
    sql(path, "UPDATE minions_clock SET revision = revision + 1")
    sql(path, f"INSERT OR REPLACE INTO usual_environments VALUES ('web', {damage})")
    sql(path, f"INSERT OR REPLACE INTO resources VALUES ('lamp', 'web', 'lamp', {damage})")
    sql(path, "INSERT OR REPLACE INTO mine VALUES ('web', 'address', x'81')")
    for command, row in [(("run", "cache.grains", "web"), "web"), (("", "--async", "-G", "room:7", "test.ping"), "web"),
                         (("run", "mine.get", "web", "address"), "web"), (("run", "resource.list"), "lamp")]:
        done = damaged.run(*command)
        assert done.returncode > 0 and "is damaged in a row" in done.stderr and row in done.stderr, command
    sql(path, "DELETE FROM resources")
    report()
    until(lambda: damaged.run("run", "cache.grains", "web").returncode == 0, "the grains to be replaced")
    assert damaged.json("", "--preview-target", "-G", "room:7") == ["web"]


@pytest.mark.parametrize("loss", ["brine.sqlite*", "brine.sqlite", "brine.sqlite-*", "renamed over", "written over"])
def test_results_are_kept_after_the_database_is_deleted_or_replaced(lab, join, empty_database, loss):
    master = started(lab.master(runner_returns=False))
    peer, path, other = join(master, name="web"), path_of(master), new_database(lab.root / "other", empty_database)
    fill(other, ["restored"], ["web"])
    until(lambda: loss != "written over" or not Path(f"{path}-wal").stat().st_size, "the first log to be emptied")
    assert is_stored(peer, "before", 1)
    if loss == "renamed over":
        other.rename(path)
    elif loss == "written over":
        shutil.copy(other, path)
    for file in list(path.parent.glob(loss)):
        file.unlink()
    assert is_stored(peer, "after", 2)
    assert master.runner("jobs.lookup_jid", "after") == {"web": 2}
    assert set(master.runner("jobs.list_jobs")) - {"after"} == (
        {"restored"} if "over" in loss else {"before"} if loss == "brine.sqlite-*" else set())
    assert master.metric("store", "reopened") >= 1 and str(path) in master.logged()
    master.stop()
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("action", ["PRAGMA wal_checkpoint", "VACUUM", "touch"])
def test_another_program_s_use_of_the_database_loses_nothing(lab, join, action):
    master = started(lab.master(runner_returns=False))
    peer = join(master)
    for jid in "first", "second":
        assert is_stored(peer, jid, 1)
        path_of(master).touch() if action == "touch" else sql(path_of(master), action)
    assert is_stored(peer, "third", 1)
    assert list(master.runner("jobs.list_jobs")) == ["first", "second", "third"]
    assert "replaced" not in master.logged()


def test_handlers_forget_the_grains_of_a_replaced_database(lab, join, empty_database):
    def is_targeted():
        return master.run("", "--async", "-G", "room:7", "test.ping").returncode == 0

    master = started(lab.master(runner_returns=False))
    join(master, name="web")
    for room, path in (7, path_of(master)), (8, new_database(lab.root / "other", empty_database)):
        sql(path, "INSERT INTO minions VALUES ('web', ?, x'80', 1)", b"\x81\xa4room" + bytes([room]))
        sql(path, "UPDATE minions_clock SET revision = 1, removals = 0")
    assert is_targeted()
    path.rename(path_of(master))
    until(lambda: master.metric("store", "reopened"), "the store to notice")
    until(lambda: not is_targeted(), "the handler to forget")
    assert master.run("", "--async", "-G", "room:8", "test.ping").returncode == 0


def bytes_read(master, *args):
    """A runner's output, and how much it has read."""
    with subprocess.Popen(master.argv("run", "--out=json", *args), stdout=subprocess.PIPE) as runner:
        output = runner.stdout.read()
        os.waitid(os.P_PID, runner.pid, os.WEXITED | os.WNOWAIT)
        return json.loads(output), psutil.Process(runner.pid).io_counters().read_chars


def test_the_last_jobs_are_found_without_reading_the_others(lab):
    master = started(lab.master(runner_returns=False))
    fill(path_of(master), names("job", 50_000))
    fill(path_of(master), names("kin", 200), fun="saltutil.find_job")
    jobs, read = bytes_read(master, "jobs.list_jobs_filter", 5)
    assert [job["JID"] for job in jobs] == names("job", 50_000)[-5:] and read < MB
    jobs, read = bytes_read(master, "jobs.last_run", "function=test.*")
    assert list(jobs) == ["job049999"] and read < MB
    assert len(master.runner("jobs.list_jobs", "search_function=saltutil.*")) == 200
