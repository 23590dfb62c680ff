"""Things without an agent, for which a minion answers."""

import json
import subprocess

import pytest
from lab import BRINE, PROJECT, Bus, put, until
from members import Cluster
from peer import Peer
from web import file_auth, login_flags

THINGS = {"dummy": {"resource_ids": ["thing-1", "thing-2"]}}

LAMP = """
import salt.utils.resources

def init(opts):
    __context__["lamps"] = salt.utils.resources.pillar_resources_tree(opts)["lamp"]

def discover(opts):
    return list(salt.utils.resources.pillar_resources_tree(opts)["lamp"])

def grains():
    return {"colour": __context__["lamps"][__resource__["id"]]}

def switch(state):
    return f"{__resource__['id']} is {state}"
"""

LIGHT = """
def on():
    return __resource_funcs__["lamp.switch"](f"on and {__grains__['colour']}")

def again():
    return __salt__["light.on"](), __minion__["test.echo"]("from the minion")
"""


def declare(master, resources):
    put(master.root / "pillar/top.sls", "base: {keeper: [things]}")
    put(master.root / "pillar/things.sls", json.dumps({"resources": resources}))


def await_resources(master, *ids):
    until(lambda: sorted(master.runner("resource.list")) == sorted(ids), f"the resources {ids}")


@pytest.fixture(scope="module")
def master(module_lab):
    made = module_lab.master(transport="tcp", external_auth=file_auth(module_lab.root, {
        "one": [{"thing-1": ["test.ping"]}], "minions_only": [{"keeper": ["test.ping"]}]}))
    declare(made, THINGS)
    made.start().connect(module_lab.minion("keeper", made))
    await_resources(made, "thing-1", "thing-2")
    return made


@pytest.mark.parametrize(("target", "answering"), [
    (["*"], ["keeper", "thing-1", "thing-2"]),
    (["keep*"], ["keeper"]),
    (["-E", ".*-2"], ["thing-2"]),
    (["-L", "keeper,thing-1"], ["keeper", "thing-1"]),
    (["-G", "resource_id:thing-1"], ["thing-1"]),
    (["-C", "T@dummy:thing-2"], ["thing-2"]),
    (["-C", "M@keeper and T@dummy"], ["thing-1", "thing-2"]),
    (["-C", "not T@dummy"], ["keeper"]),
])
def test_each_is_targeted_and_answers_for_itself(master, target, answering):
    assert master.publish(*target, "test.ping") == dict.fromkeys(answering, True)


def test_nothing_meant_for_a_resource_is_done_to_its_minion(master, tmp_path):
    for call in ["cmd.run", f"touch {tmp_path}/x"], ["state.single", "file.managed", tmp_path / "x"]:
        done = master.run("", "thing-1", *call)
        assert done.returncode == 1 and "resource" in done.stdout and not (tmp_path / "x").exists()
    assert master.publish("thing-2", "grains.get,test.ping", "resource_id", ",") == {
        "thing-2": {"grains.get": "thing-2", "test.ping": True}}
    assert list(master.publish("*", "state.single", "test.nop", "x")) == ["keeper"]
    assert master.runner("resource.show_grains", "dummy", "thing-1")["dummy_grain_1"] == "one"


def test_rules_name_resources_as_they_do_minions(master):
    assert master.publish(*login_flags("one"), "thing-1", "test.ping") == {"thing-1": True}
    for user, target in ("one", "T@dummy"), ("one", "keeper"), ("minions_only", "*"):
        assert "Authorization failed" in master.run("", *login_flags(user), "-C", target, "test.ping").stderr


def test_a_minion_cannot_take_anothers_resource_or_a_minions_id(master):
    peer = Peer(master, "rival")
    assert peer.sign_in() is True
    assert peer.request("_register_resources", resources={"dummy": ["thing-1", "keeper", "own"]}) is False
    assert [peer.send_return("1", "forged", resource_id=name) for name in ("thing-1", "keeper", "own")] == [
        False, False, None]
    assert master.runner("jobs.lookup_jid", "'1'") == {"own": "forged"}
    peer.close()
    (master.root / "pki/minions/rival").unlink()
    await_resources(master, "thing-1", "thing-2")


def test_a_type_in_python_and_resources_that_come_and_go(lab):
    master = lab.master()
    put(master.root / "files/_resources/lamp/__init__.py", LAMP)
    put(master.root / "files/_resources/lamp/modules/light.py", LIGHT)
    declare(master, {"lamp": {"desk": "green", "hall": "red"}})
    keeper = master.start().connect(lab.minion("keeper", master))
    master.ask(keeper, "saltutil.sync_resources")
    await_resources(master, "desk", "hall")
    assert master.publish("-G", "colour:red", "light.again") == {"hall": ["hall is on and red", "from the minion"]}
    keeper.stop()
    assert "Not connected" in master.run("", "desk", "light.on").stdout
    declare(master, {})
    master.connect(keeper)
    await_resources(master)


def test_resources_reach_every_member_of_a_cluster(lab):
    cluster = Cluster(lab)
    declare(cluster[1], THINGS)
    cluster.start(1, 2)
    cluster[1].connect(lab.minion("keeper", cluster[1]))
    cluster.start(3)
    for member in cluster:
        await_resources(member, "thing-1", "thing-2")
        assert member.publish("thing-2", "test.ping") == {"thing-2": True}


@pytest.mark.salt
@pytest.mark.once
@pytest.mark.parametrize("salt_is", ["master", "minion"])
def test_with_salt_at_one_end(lab, salt_release, salt_is):
    software = {"master": BRINE, "minion": BRINE, salt_is: salt_release()}
    master = lab.master(software=software["master"])
    declare(master, THINGS)
    master.start().connect(lab.minion("keeper", master, software["minion"]))
    until(lambda: "true" in master.run("", "--out=json", "thing-1", "test.ping").stdout, "a resource to answer")
    assert master.publish("-C", "T@dummy", "test.ping") == {"thing-1": True, "thing-2": True}


SSHD = """
set -e
cp -a {unpacked}/usr/sbin /usr/ && cp -a {unpacked}/usr/lib /usr/
id sshd || useradd --system sshd
useradd --create-home --shell /bin/sh visitor
echo 'visitor:a "b" $c' | chpasswd
mkdir /run/sshd
ssh-keygen -q -N '' -f {root}/host_key
ssh-keygen -q -N 'key phrase' -f {root}/user_key
echo "[127.0.0.1]:2222 $(cat {root}/host_key.pub)" >{root}/known
echo "[127.0.0.1]:2222 $(cat {root}/user_key.pub)" >{root}/changed
printf '#!/bin/sh\\nprintf "[%%s]" "$@"' >/usr/local/bin/apt-get
chmod +x /usr/local/bin/apt-get
"""


def test_ssh_against_a_real_server(lab, machine):
    unpacked, prefix, root = PROJECT / "build/sshd", machine.minion.prefix, lab.root
    if not (unpacked / "usr/sbin/sshd").exists():
        pytest.skip("OpenSSH's server is not unpacked: make e2e")
    subprocess.run([*prefix, "sh", "-c", SSHD.format(unpacked=unpacked, root=root)], check=True)
    config = put(root / "sshd_config", f"ListenAddress 127.0.0.1:2222\nHostKey {root}/host_key\nStrictModes no\n"
                                       f"AuthorizedKeysFile {root}/user_key.pub\nPidFile none\nMaxStartups 50\n")
    usual = {"host": "127.0.0.1", "port": 2222, "user": "visitor", "known_hosts_file": str(root / "known")}
    by_key = usual | {"priv": str(root / "user_key"), "priv_passwd": "key phrase"}
    hosts = {"by-key": by_key, "by-word": usual | {"passwd": 'a "b" $c'},
             "changed": by_key | {"known_hosts_file": str(root / "changed")},
             "unknown": by_key | {"known_hosts_file": str(root / "none")},
             "sly": by_key | {"host": f"-oProxyCommand=touch {root}/ran"}}
    master = lab.master(log_level="debug")
    keeper = lab.minion("keeper", master, log_level="debug")
    master.prefix = keeper.prefix = prefix
    declare(master, {"ssh": {"hosts": hosts}})
    with subprocess.Popen([*prefix, "/usr/sbin/sshd", "-D", "-e", "-f", config], stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in server.stderr.readline()
            with Bus(master.spawn()):
                keeper.start()
            await_resources(master, *hosts)
            answers = master.publish("-C", "T@ssh", "test.ping")
            assert {name for name, answer in answers.items() if answer is True} == {"by-key", "by-word"}
            assert "Host key verification failed" in answers["changed"] and not (root / "ran").exists()
            assert master.publish("-C", "T@ssh and G@os_family:Debian", "cmd.run", "echo \"$(id -un)'s\"") == {
                "by-key": "visitor's", "by-word": "visitor's"}
            assert master.publish("-t", 0.1, "by-key", "cmd.run_all", "sleep 1; echo e >&2; exit 3") == {
                "by-key": {"stdout": "", "stderr": "e", "retcode": 3}}
            assert master.publish("by-key", "pkg.version", "dpkg", "absent")["by-key"].keys() == {"dpkg", "absent"}
            assert master.publish("by-key", "pkg.install", "a;b")["by-key"]["comment"] == "[install][-y][--][a;b]"
            assert "key phrase" not in keeper.logged() + master.logged()
        finally:
            server.terminate()
