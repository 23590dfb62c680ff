"""Brine beside real Salt: each one's minion under the other's master, on both transports."""

import json
import subprocess

import pytest
from lab import BRINE, SALT_MINION, Bus, put

pytestmark = pytest.mark.salt
# Without signing_algorithm, which has no default there, a Salt master fails on every signed result.
SALT_MASTER = {"loop_interval": 1, "fileserver_backend": ["roots"], "signing_algorithm": "PKCS1v15-SHA1"}
PAIRINGS = [("3008.6", "zeromq"), ("3008.6", "tcp")]
PAIRINGS += [pytest.param(release, transport, marks=pytest.mark.once)
             for release in ("3007.17", "3006.30") for transport in ("zeromq", "tcp")]
AWKWARD = {"text": "żółć 塩", "numbers": [-129, -32769, 2**63 - 1, -2**63, 0.1], "empty": ["", [], {}, None],
           "lengths": ["x" * n for n in (31, 32, 256, 65536)]}


def check_jobs(master, minion):
    assert master.ask(minion, "test.echo", json.dumps([AWKWARD])) == [AWKWARD]
    assert master.ask(minion, "cmd.run_all", "echo out; exit 3")["retcode"] == 3


@pytest.mark.parametrize("release, transport", PAIRINGS)
def test_a_salt_minion_serves_a_brine_master(lab, salt_release, release, transport):
    master = lab.master(auto_accept=False, makes_keys=True).start()
    minion = lab.minion("web", master, salt_release(release), transport=transport, sign_pub_messages=True,
                        grains={"site": "Zürich"}, **SALT_MINION)
    with Bus(master) as bus:
        minion.start()
        assert bus.wait("salt/auth")["act"] == "pend"
        master.run("key", "-y", "-A")
        assert bus.wait("salt/minion/web/start")["id"] == "web"
    master.await_answer(minion)
    check_jobs(master, minion)
    assert master.json("", "--preview-target", "-G", "site:Zürich") == ["web"]
    assert [(row["id"], row["proved"]) for row in master.control("minions")] == [("web", transport == "tcp")]

    put(master.root / "pillar/top.sls", "base: {web: [motd]}")
    put(master.root / "pillar/motd.sls", "motd: hello from {{ grains.site }}")
    put(master.root / "files/top.sls", "base: {'*': [motd]}")
    put(master.root / "files/motd.sls", f"{lab.root}/motd: {{file.managed: [source: 'salt://motd', template: jinja]}}")
    put(master.root / "files/motd", "{{ pillar.motd }}")
    assert [state["result"] for state in master.ask(minion, "state.apply").values()] == [True]
    assert (lab.root / "motd").read_text() == "hello from Zürich"

    put(master.root / "pki/minions/other", (minion.root / "pki/minion.pub").read_text())
    master.run("key", "-y", "-d", "other")
    assert master.ask(minion, "test.echo", "after a new AES key") == "after a new AES key"
    master.stop()
    master.start().await_answer(minion)


@pytest.mark.parametrize("release, transport", PAIRINGS)
def test_a_brine_minion_serves_a_salt_master(lab, salt_release, release, transport):
    master = lab.master(software=salt_release(release), transport=transport, **SALT_MASTER).start()
    minion = lab.minion("web", master, makes_keys=True, sign_pub_messages=True, minion_sign_messages=True)
    master.await_answer(master.connect(minion))
    check_jobs(master, minion)
    assert minion.call("test.echo", "through the link") == "through the link"
    assert "Failed to verify" not in master.logged()


@pytest.mark.parametrize("release", ["3008.6", pytest.param("3007.17", marks=pytest.mark.once)])
def test_salts_own_clients_drive_a_brine_master(lab, salt_release, release):
    salt = salt_release(release)
    master = lab.master().start()
    master.connect(lab.minion("web", master))
    assert master.publish("w*", "test.echo", "hello", software=salt) == {"web": "hello"}
    script = """if True:
        import json, sys, salt.client, salt.config, salt.utils.event
        opts = salt.config.client_config(sys.argv[1])
        bus = salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=True)
        jid = salt.client.LocalClient(mopts=opts).cmd_async("web", "test.echo", ["żółć"])
        print(json.dumps([bus.get_event(wait=60, tag=f"salt/job/{jid}/{end}") for end in ("new", "ret/web")]))"""
    new, returned = json.loads(subprocess.check_output([salt.bin_dir / "python", "-c", script, master.conf / "master"]))
    assert (new["minions"], returned["return"], returned["success"]) == (["web"], "żółć", True)


@pytest.mark.once
def test_the_way_over_from_salt_and_back(lab, salt_release):
    """The steps of docs/migrating.md, with keys, caches and configuration left in place."""
    salt = salt_release()
    master = lab.master(software=salt, pub_hwm=500, **SALT_MASTER)
    put(master.root / "pillar/top.sls", "base: {'*': [site]}")
    put(master.root / "pillar/site.sls", "motto: salted")
    put(master.root / "files/top.sls", "base: {'*': [motd]}")
    put(master.root / "files/motd.sls", "{{ opts.cachedir }}/motd: {file.managed: [contents_pillar: motto]}")
    web, stays = (lab.minion(name, master, salt, **SALT_MINION) for name in ("web", "stays"))
    master.start().connect(web, stays)
    assert master.run("", "-t", 120, "*", "state.apply").returncode == 0
    old_jid = max(jid for jid, job in master.runner("jobs.list_jobs").items() if job["Function"] == "state.apply")
    master.configure(auto_accept=False)

    def swap(daemon, software):
        daemon.kill().software = software
        daemon.start()
        master.await_answer(web)
        [state] = master.ask(web, "state.apply").values()
        assert state["result"] and not state["changes"]

    assert web.run("minion", "--check-config", software=BRINE).returncode == 0
    assert web.run("call", "state.check", software=BRINE).returncode == 0
    swap(web, BRINE)
    assert "pub_hwm" in master.run("master", "--check-config", software=BRINE).stdout
    swap(master, BRINE)
    master.await_answer(stays)
    assert master.json("", "--preview-target", "-C", "G@id:stays and I@motto:salted") == ["stays"]
    master.runner("cluster.migrate_jobs_to_cache")
    assert set(master.runner("jobs.lookup_jid", old_jid)) == {"web", "stays"}
    stays.kill()
    swap(web, salt)
    swap(master, salt)
    assert (master.keys("minions"), master.keys("minions_denied")) == (["stays", "web"], [])


@pytest.mark.once
@pytest.mark.parametrize("brine_is", ["master", "minion"])
def test_the_less_usual_settings(lab, salt_release, brine_is):
    """SHA-224, a signed master key, and labelled publications."""
    salt = salt_release()
    master = lab.master(software=BRINE if brine_is == "master" else salt, zmq_filtering=True, master_sign_pubkey=True,
                        publish_signing_algorithm="PKCS1v15-SHA224").start()
    minion = lab.minion("web", master, salt if brine_is == "master" else BRINE, zmq_filtering=True,
                        verify_master_pubkey_sign=True, sign_pub_messages=True, encryption_algorithm="OAEP-SHA224",
                        signing_algorithm="PKCS1v15-SHA224", **SALT_MINION)
    put(minion.root / "pki/master_sign.pub", (master.root / "pki/master_sign.pub").read_text())
    master.await_answer(minion.start())
