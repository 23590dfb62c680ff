"""A member's copy of the roots is whole, and no more open than its source."""

import os
import shutil
import stat

import pytest
from lab import put, until
from members import Cluster, fails, is_ready, succeeds


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_joiner_is_ready_only_with_the_roots_of_the_member_that_it_names(lab):
    cluster = Cluster(lab, [1, 2]).start()
    put(cluster[1].root / "files/app.sls", "stale")
    put(cluster[2].root / "files/app.sls", "only here")
    put(cluster[2].root / "pillar/app.sls", "only here")
    succeeds(cluster[2], "run", "pillar.show_top")
    (cluster[2].root / "pillar").rename(lab.root / "away")
    joiner = cluster.add(3, [2])
    cluster.spawn(3)
    until(lambda: "pillar has gone" in joiner.logged(), "the complaint")
    assert not is_ready(joiner)
    (lab.root / "away").rename(cluster[2].root / "pillar")
    until(lambda: is_ready(joiner), "the joiner")
    assert [(joiner.root / root / "app.sls").read_text() for root in ("files", "pillar")] == ["only here"] * 2


def test_directories_keep_their_modes_and_are_closed_before_their_files_come(lab):
    cluster = Cluster(lab, [1, 2]).start()
    source, copy = (member.root / "pillar" for member in cluster)
    modes = {"": 0o750, "new": 0o700, "new/deep": 0o2770, "old": 0o710, "fixed": 0o555}
    put(copy / "old/file", "stale")
    for name in modes:
        put(source / name / "file", "secret")
    for name, mode in modes.items():
        (source / name).chmod(mode)
    succeeds(cluster[1], "run", "cluster.sync_roots")
    assert {name: mode_of(copy / name) for name in modes} == modes

    # A transfer that breaks off shows what holds in the middle of one.
    (source / "old").chmod(0o705)
    put(source / "later/a", "secret")
    put(source / "later/blocked", "secret")
    put(copy / "later/blocked/in the way", "")
    (source / "later").chmod(0o700)
    fails(cluster[1], "run", "cluster.sync_roots")
    assert [mode_of(copy / name) for name in ("old", "later")] == [0o700, 0o700]
    succeeds(cluster[1], "run", "cluster.sync_roots", "prune=True")
    assert [mode_of(copy / name) for name in ("old", "later", "fixed")] == [0o705, 0o700, 0o555]


@pytest.mark.skipif(os.geteuid() != 0, reason="gives files to other groups")
def test_a_copy_is_open_to_no_other_group_than_its_source(lab):
    cluster = Cluster(lab, [1, 2]).start()
    source, copy = (member.root / "pillar" for member in cluster)
    copy.mkdir(exist_ok=True)
    shutil.chown(copy, group="users")
    copy.chmod(0o2775)
    groups = {"roots": "root", "dir/file": "daemon", "dir": "daemon", "nameless": 54321}
    for name in "roots", "dir/file", "nameless":
        put(source / name, "secret")
    for change in {}, {"roots": "daemon", "dir": "root"}:
        groups |= change
        for name, group in groups.items():
            shutil.chown(source / name, group=group)
            (source / name).chmod(0o750)
        succeeds(cluster[1], "run", "cluster.sync_roots")
        assert {name: (copy / name).group() for name in groups} == groups | {"nameless": "root"}
    before = (copy / "nameless").stat().st_ino
    succeeds(cluster[1], "run", "cluster.sync_roots")
    assert (copy / "nameless").stat().st_ino == before


def test_a_sync_from_an_incomplete_listing_changes_nothing(lab):
    cluster = Cluster(lab, [1, 2])
    for member in cluster.members.values():
        member.configure(file_roots={"base": [str(member.root / name) for name in ("nfs", "disk")]})
    cluster.start()
    for name in ("nfs/both", "nfs/only", "disk/both"):
        put(cluster[1].root / name, name)
    succeeds(cluster[1], "run", "cluster.sync_roots")
    (cluster[1].root / "nfs").rename(lab.root / "away")
    (cluster[1].root / "nfs").mkdir()
    for prune in (True, False):
        assert "nfs has gone" in fails(cluster[1], "run", "cluster.sync_roots", f"prune={prune}")
    assert sorted(os.listdir(cluster[2].root / "nfs")) == ["both", "only"]
    assert (cluster[2].root / "nfs/both").read_text() == "nfs/both"


@pytest.mark.skipif(os.geteuid() != 0, reason="mounts a directory")
def test_a_sync_prunes_nothing_for_want_of_what_was_mounted_in_a_root(lab):
    cluster = Cluster(lab, [1, 2]).start()
    volume, point = put(lab.root / "volume/app.sls", "").parent, cluster[1].root / "files/sub"
    point.mkdir(parents=True)
    cluster[1].prefix = ["unshare", "--mount", "sh", "-c", f'mount --bind {volume} {point} && exec "$@"', "sh"]
    succeeds(cluster[1], "run", "cluster.sync_roots")
    cluster[1].prefix = []
    assert "sub has gone" in fails(cluster[1], "run", "cluster.sync_roots", "prune=True")
    assert (cluster[2].root / "files/sub/app.sls").exists()


def test_a_list_of_sharded_jobs_fails_if_it_may_be_incomplete(lab):
    cluster = Cluster(lab).start()
    cluster.await_leader()
    for args in (["ring_create", "jobs", str(cluster.names(1, 2, 3))],
                 ["ring_set", "jobs", "members=voters", "replicas=2"], ["route_set", "jobs", "jobs"]):
        succeeds(cluster[1], "run", f"cluster.{args[0]}", *args[1:])
    cluster[3].kill()
    succeeds(cluster[1], "run", "jobs.list_jobs")
    cluster[2].kill()
    for call in (["jobs.list_jobs"], ["jobs.lookup_jid", "20260101000000000000"]):
        assert "cannot be asked" in fails(cluster[1], "run", *call)
