"""Mounts in a namespace of their own, and fstab as findmnt reads it."""

import json

import pytest
from sls import outcome

ROW = {"device": "/dev/one", "fstype": "ext4", "mount": False}


def rows(machine):
    table = json.loads(machine.sh("findmnt --fstab --json --output SOURCE,TARGET,OPTIONS"))
    return [tuple(row.values()) for row in table["filesystems"]]


def options(machine, point):
    return set(machine.sh(f"findmnt --noheadings --output OPTIONS {point}").strip().split(","))


@pytest.mark.parametrize(("before", "arguments", "after"), [
    ("", {"device": r"//nas/a\040b", "fstype": "cifs"}, [("//nas/a b", "/srv/x", "defaults")]),
    ("", {"device": "#a\tb\\ c", "opts": "user=a b"}, [("#a\tb c", "/srv/x", "user=a b")]),
    ("/dev/old /srv/x/ ext4\n", {}, [("/dev/one", "/srv/x", "defaults")]),
    ("/dev/one /srv/old ext4 ro\n", {}, [("/dev/one", "/srv/x", "defaults")]),
    ("/dev/one /srv/old btrfs ro\n", {"fstype": "btrfs"},
     [("/dev/one", "/srv/old", "ro"), ("/dev/one", "/srv/x", "defaults")]),
    ("/dev/one /srv/old ext4 ro\n", {"match_on": "name"},
     [("/dev/one", "/srv/old", "ro"), ("/dev/one", "/srv/x", "defaults")]),
    ("a /srv/old tmpfs ro\n", {"device": "a", "fstype": "tmpfs", "match_on": ["device"]},
     [("a", "/srv/x", "defaults")]),
])
def test_a_row(machine, before, arguments, after):
    machine.write("/etc/fstab", before)
    machine.ensure("mount.mounted", "/srv/x", **ROW | arguments)
    assert rows(machine) == after


def test_comments_and_rows_that_mount_could_not_read(machine):
    comment = "  # /dev/one /srv/x ext4 ro 0 0\n"
    machine.write("/etc/fstab", comment + "/dev/one /srv/x ext4 ro 0 0 # why\n")
    machine.ensure("mount.mounted", "/srv/x", **ROW)
    assert machine.read("/etc/fstab") == comment + "/dev/one\t/srv/x\text4\tdefaults\t0\t0\t# why\n"
    for arguments, word in (({"fstype": ""}, "column 3"), ({"pass_num": "last"}, "column 6"),
                            ({"match_on": "x"}, "match_on")):
        assert word in machine.refusal("mount.mounted", "/srv/x", **ROW | arguments)
    kept = machine.once("mount.fstab_present", "/dev/two", fs_file="/srv/x", fs_vfstype="xfs", not_change=True)
    assert outcome(kept) == "same"


def test_a_bind_mount_follows_its_source(machine):
    machine.sh("mkdir /srv/a /srv/b; mount -t tmpfs -o nosuid b /srv/b; mkdir /srv/b/in; touch /srv/b/in/mark")
    bind = {"fstype": "none", "opts": "bind", "mkmnt": True}
    machine.ensure("mount.mounted", "/srv/x", device="/srv/a", **bind)
    machine.ensure("mount.mounted", "/srv/x", device="/srv/b/in", **bind)
    assert "stays mounted" in machine.refusal("mount.mounted", "/srv/x", device="/srv/gone", **bind)
    machine.ensure("mount.mounted", "/srv/x", device="/srv/b/in", **bind | {"opts": "bind,ro"})
    assert machine.sh("ls /srv/x; grep -c /srv/x /proc/mounts") == "mark\n1\n"
    assert {"ro", "nosuid"} <= options(machine, "/srv/x") and "rw" in options(machine, "/srv/b")
    assert machine.call("mount.active", "extended=True")["/srv/x"]["root"] == "/in"


def test_options_that_come_and_go(machine):
    tmpfs = {"device": "scratch", "fstype": "tmpfs", "mkmnt": True}
    machine.ensure("mount.mounted", "/srv/x", opts="noexec,size=1M", **tmpfs)
    machine.write("/srv/x/kept", "")
    machine.ensure("mount.mounted", "/srv/x", opts="noexec,size=2m", persist=False, **tmpfs)
    assert {"noexec", "size=2048k"} <= options(machine, "/srv/x")
    machine.ensure("mount.mounted", "/srv/x", opts="size=2m", **tmpfs)
    assert "noexec" not in options(machine, "/srv/x")
    renamed = machine.ensure("mount.mounted", "/srv/x", opts="size=2m,nofail,x-a=b", **tmpfs | {"device": "tmpfs"})
    assert renamed["changes"] == {"persist": "update"}
    assert machine.path("/srv/x/kept").exists()


def test_mod_watch_remounts(machine):
    machine.sh("mkdir /srv/x; mount -t tmpfs small /srv/x")
    result = machine.once("mount.mod_watch", "/srv/x", sfun="mounted", device="small", fstype="tmpfs", opts="ro")
    assert outcome(result) == "changed" and machine.sh("findmnt -no OPTIONS /srv/x").startswith("ro,")


def test_disks_by_their_images(machine):
    if not machine.path("/dev/loop-control").exists():
        pytest.skip("needs loop devices")
    machine.sh("cd /srv; for disk in a b; do truncate -s 2M $disk; mkfs.ext4 -q -L $disk $disk; done")
    disk = {"fstype": "ext4", "opts": "loop", "mkmnt": True}
    machine.ensure("mount.mounted", "/srv/x", device="/srv/a", **disk)
    assert outcome(machine.once("mount.mounted", "/srv/x", device="/srv/b", device_name_regex=["/dev/loop"],
                                persist=False, **disk)) == "same"
    machine.ensure("mount.mounted", "/srv/x", device="/srv/b", **disk)
    assert machine.call("mount.active", "extended=True")["/srv/x"]["device_label"] == "b"
    machine.ensure("mount.fstab_present", "/srv/a", fs_file="/srv/y", fs_vfstype="ext4", mount_by="label", mount=False)
    assert rows(machine)[-1] == ("LABEL=a", "/srv/y", "defaults")
    assert "stays mounted" in machine.refusal("mount.unmounted", "/srv/x", device="/srv/a")
    machine.ensure("mount.unmounted", "/srv/x/", device="/srv/b", persist=True)
    missing = machine.refusal("mount.mounted", "/srv/x", device="/dev/gone", fstype="ext4", opts="nofail")
    assert "nothing is mounted" in missing


# Swap has no namespace. The real programs run, and strace answers their system calls in the kernel's place.
TRACED = """strace -qq -o /srv/trace -s 999 -e trace={0} -e inject={0}:retval=0 /srv/{0} "$@" || exit
"""
SWAPON = r"""sed -nE 's/^swapon\("(.*)", (SWAP_FLAG_PREFER.)?([0-9]+)\).*/\1 file 1020 0 \3/p' /srv/trace >>/proc/swaps
"""
SWAPOFF = r"""left=$(grep -vF "$(cut -d'"' -f2 /srv/trace) " /proc/swaps); echo "$left" >/proc/swaps
"""


def test_a_swap_keeps_its_row(machine):
    before = "/srv/link swap swap sw,pri=5 0 0\n"
    machine.write("/etc/fstab", before)
    machine.sh("cd /srv; umask 077; ln -s a link; for f in a b; do head -c 1M /dev/zero >$f; mkswap $f; done;"
               "head -1 /proc/swaps >swaps; mount --bind swaps /proc/swaps; cp /sbin/swapon /sbin/swapoff .")
    machine.fake("swapon", TRACED.format("swapon") + SWAPON)
    machine.fake("swapoff", TRACED.format("swapoff") + SWAPOFF)
    changes = machine.ensure("mount.swap", "/srv/a")["changes"]
    assert (changes["priority"], "persist" in changes) == ("5", False)
    machine.ensure("mount.swap", "/srv/b")
    assert machine.read("/etc/fstab") == before + "/srv/b\tnone\tswap\tdefaults\t0\t0\n"
    assert [machine.call("mount.swapoff", "/srv/b") for _ in range(2)] == [True, None]
    assert machine.call("mount.swapon", "/srv/b", "7")["stats"]["priority"] == "7"
