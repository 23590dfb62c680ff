"""The functions that look at the machine, and those for hashes, random values and stored data."""

import base64
import concurrent.futures
import hashlib
import hmac
import json
import os
import random
import shlex
import signal
import socket
import subprocess
import time

import psutil
import pytest
from lab import put


@pytest.fixture(scope="module")
def solo(module_lab):
    return module_lab.minion("solo")


def failure(minion, *call):
    done = minion.run("call", *call)
    assert done.returncode != 0
    return done.stdout + done.stderr


@pytest.mark.parametrize(("call", "expected"), [
    ("network.calc_net 192.0.2.77 255.255.255.192", "192.0.2.64/26"),
    ("network.calc_net 2001:db8::1/32", "2001:db8::/32"),
    ("network.convert_cidr 10.1.2.3/15", {"network": "10.0.0.0", "netmask": "255.254.0.0",
                                          "broadcast": "10.1.255.255"}),
    ("network.ip_in_subnet [10.0.0.1,192.0.2.7] 192.0.2.0/29", True),
    ("network.is_private 8.8.8.8", False),
    ("network.reverse_ip 2001:db8::a", "a." + "0." * 23 + "8.b.d.0.1.0.0.2.ip6.arpa"),
    ("network.iphexval 10.0.0.255", "0A0000FF"),
    ("hashutil.digest grüß sha1", hashlib.sha1("grüß".encode()).hexdigest()),
    ("hashutil.base64_encodestring " + "a" * 58, base64.encodebytes(b"a" * 58).decode()),
    ("hashutil.base64_b64decode Z3LDvMOf", "grüß"),
    ("hashutil.github_signature text key challenge_hmac=sha1=" + hmac.new(b"key", b"text", "sha1").hexdigest(), True),
    ("hashutil.hmac_signature text key AAAA", False),
    ("random.seed 60", random.Random("solo").randrange(60)),
    ("random.seed 1000 " + "x" * 3000, random.Random("x" * 3000).randrange(1000)),
    ("random.rand_int start=-5 end=9000000000000 seed=42", random.Random(42).randint(-5, 9000000000000)),
    ("random.rand_int seed=0", random.Random(0).randint(1, 10)),
    ("random.get_str 3 chars=z", "zzz"),
    ("random.shadow_hash salt secret md5",
     subprocess.getoutput("perl -e 'print crypt(q(secret), q($1$salt))'")),
    ("dnsutil.parse_hosts hosts='10.0.0.1 a b # c'", {"10.0.0.1": ["a", "b"]}),
    ("dnsutil.A localhost", ["127.0.0.1"]),
    ("status.nproc", len(os.sched_getaffinity(0))),
    ("ps.total_physical_memory", psutil.virtual_memory().total),
], ids=lambda case: case[:30] if isinstance(case, str) else "")
def test_a_value(solo, call, expected):
    assert solo.call(*shlex.split(call)) == expected


@pytest.mark.parametrize(("call", "words"), [
    ("network.calc_net 300.0.0.1", "300.0.0.1"), ("network.interface_ip nosuch0", "nosuch0"),
    ("ps.kill_pid pid=-1 signal=0", "not the id"), ("ps.proc_info 1 attrs=[ionice]", "ionice"),
    ("disk.usage h", "not h"), ("disk.percent /no/such", "/no/such"), ("random.rand_int 2 1", "empty"),
    ("system.get_system_time utc_offset=+0100", "utc_offset"), ("hashutil.base64_b64decode !", "base64"),
])
def test_a_refusal(solo, call, words):
    assert words in failure(solo, *shlex.split(call))


def test_metrics_agree_with_psutil(solo):
    everything = solo.call("status.all_status")
    assert abs(everything["uptime"]["since_t"] - psutil.boot_time()) <= 1
    assert 0 < everything["netdev"]["lo"]["rx_bytes"] <= psutil.net_io_counters(pernic=True)["lo"].bytes_recv
    assert everything["diskusage"]["/"]["total"] == psutil.disk_usage("/").total
    assert int(solo.call("disk.usage")["/"]["1K-blocks"]) == psutil.disk_usage("/").total // 1024
    assert abs(solo.call("ps.disk_usage", "/")["percent"] - psutil.disk_usage("/").percent) < 3
    assert len(solo.call("ps.cpu_percent", 0.01, True)) == psutil.cpu_count()
    assert [one["mountpoint"] for one in solo.call("ps.disk_partitions")] == [
        one.mountpoint for one in psutil.disk_partitions()]
    assert solo.call("system.get_system_date", "utc_offset='-0130'") in {
        time.strftime("%a %m/%d/%Y", time.gmtime(time.time() - 5400 - lag)) for lag in (0, 60)}


def test_a_process_is_found_and_signalled(solo, lab):
    program = lab.root / f"a long) name {lab.root.name}"
    program.symlink_to("/bin/cat")
    with subprocess.Popen([program], stdin=subprocess.PIPE) as process:
        info = solo.call("ps.proc_info", process.pid)
        assert (info["name"], info["ppid"], info["cmdline"]) == (program.name, os.getpid(), [str(program)])
        assert solo.call("ps.pgrep", lab.root.name, "full=True") == [process.pid]
        assert solo.call("status.pid", f"name {lab.root.name}$") == str(process.pid)
        assert process.pid in [one["pid"] for one in solo.call("ps.top", 100000, 0)]
        assert solo.call("ps.kill_pid", process.pid, signal.SIGUSR1.value) is True
        assert process.wait() == -signal.SIGUSR1


def test_sockets(solo):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(type=socket.SOCK_DGRAM) as sleeper:
        port = listener.getsockname()[1]
        [row] = [one for one in solo.call("network.netstat") if one["local-address"] == f"127.0.0.1:{port}"]
        assert (row["state"], row["program"].split("/")[0]) == ("LISTEN", str(os.getpid()))
        assert solo.call("network.connect", "localhost", port)["result"] is True
        sleeper.bind(("127.0.0.1", port))
        solo.call("network.wol", "00:11:22:aa:bb:cc", "127.0.0.1", port)
        assert sleeper.recv(200) == b"\xff" * 6 + bytes.fromhex("001122aabbcc") * 16
    assert solo.call("network.connect", "127.0.0.1", port)["result"] is False


def test_interfaces_and_routes(machine):
    machine.sh("""ip link add name a type veth peer name b; ip link set dev b up; ip link set dev a up
                  ip addr add 10.9.0.10/24 brd + dev a; ip addr add 10.9.0.9/24 label a:1 dev a
                  ip route add default via 10.9.0.1""")
    interface = machine.call("network.interfaces")["a"]
    assert interface["inet"] == [
        {"address": "10.9.0.10", "netmask": "255.255.255.0", "broadcast": "10.9.0.255", "label": "a"}]
    assert [(one["label"], one["broadcast"]) for one in interface["secondary"]] == [("a:1", None)]
    assert machine.call("network.ip_addrs") == ["10.9.0.9", "10.9.0.10"]
    assert machine.call("network.ip_addrs", "type=public") == []
    assert machine.call("network.subnets") == ["10.9.0.0/24"]
    assert [one["gateway"] for one in machine.call("network.default_route")] == ["10.9.0.1"]
    assert machine.call("network.get_route", "192.0.2.1") == {
        "destination": "192.0.2.1", "gateway": "10.9.0.1", "interface": "a", "source": "10.9.0.10"}


def test_the_machine_is_renamed_and_described(machine):
    machine.sh("hostname before")
    machine.write("/etc/hosts", "# kept\n127.0.1.1 before other # note\n")
    assert machine.call("system.set_computer_name", "after") is True
    assert (machine.sh("hostname"), machine.read("/etc/hostname")) == ("after\n", "after\n")
    assert machine.read("/etc/hosts") == "# kept\n127.0.1.1\tafter\tother\t# note\n"
    machine.call("system.set_computer_desc", "it's $mine")
    assert machine.call("system.get_computer_desc") == "it's $mine"


def test_updates_at_once_lose_nothing(lab):
    minion = lab.minion("keeper")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda n: minion.call("data.update", f"k{n}", json.dumps([n])), range(8)))
    assert minion.call("data.items") == {f"k{n}": [n] for n in range(8)}
    assert [minion.call("data.cas", "k1", 5, old) for old in ("[2]", "[1]")] == [False, True]
    put(minion.root / "cache/datastore", b"\xc1")
    assert "damaged" in failure(minion, "data.update", "a", 1)
    assert minion.call("data.clear") and minion.call("data.keys") == []
