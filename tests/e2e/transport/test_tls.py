"""The option ssl: TLS between master and minion."""

import os

import pytest
from certificates import Authority
from lab import BRINE, put, until


@pytest.fixture
def authority(lab):
    return Authority(lab.root / "authority")


def secure_master(lab, authority, software=BRINE, host="127.0.0.1"):
    # Salt 3008.6's worker pools cannot talk to each other once ssl is set.
    own = {} if software is BRINE else {"worker_pools_enabled": False}
    return lab.master(software=software, transport="tcp", ssl=authority.issue("master", host), **own).start()


def test_jobs_and_large_files_go_through(lab, authority):
    master = secure_master(lab, authority, host="localhost")
    content = os.urandom(5 << 20)
    put(master.root / "files/blob", content)
    minion = master.connect(lab.minion("web", master, master="localhost", ssl=authority.issue("web")))
    assert master.ask(minion, "cp.get_file", "salt://blob", lab.root / "copy")
    assert (lab.root / "copy").read_bytes() == content
    assert master.ask(minion, "cmd.run", "printf %03000000d 0") == "0" * 3_000_000
    minion.stop()
    assert minion.call("test.ping") is True


def test_who_is_kept_out(lab, authority):
    master = secure_master(lab, authority)
    stranger = Authority(lab.root / "stranger")
    outsiders = {
        "plain": ({}, "wrong version number"),
        "bare": ({"ssl": {"ca_certs": authority.file}}, "did not return a certificate"),
        "foreign": ({"ssl": stranger.issue("foreign") | {"ca_certs": authority.file}}, "not trusted"),
    }
    for name, (options, cause) in outsiders.items():
        lab.minion(name, master, **options).start()
        until(lambda cause=cause: cause in master.logged(), f"the master to say why {name} is refused")
    doubter = lab.minion("doubter", master, ssl=authority.issue("doubter") | {"ca_certs": stranger.file}).start()
    until(lambda: "not trusted" in doubter.logged(), "the minion to distrust the master")
    master.connect(lab.minion("good", master, ssl=authority.issue("good")))
    assert master.keys("minions") == ["good"]


def test_a_certificate_for_another_host_is_refused_until_it_is_replaced(lab, authority):
    master = secure_master(lab, authority, host="elsewhere.example")
    minion = lab.minion("web", master, ssl=authority.issue("web")).start()
    until(lambda: "is for neither" in minion.logged(), "the refusal")
    assert not master.keys("minions")
    authority.issue("master")
    master.control("reload")
    master.await_answer(minion)


@pytest.mark.parametrize(("options", "cause"), [
    ({"transport": "zeromq", "ssl": True}, "transport: tcp"),
    ({"ssl": {"certfile": "/absent.crt"}}, "/absent.crt"),
    ({"ssl": {"cert_reqs": "CERT_SOMETIMES"}}, "CERT_SOMETIMES"),
    ({"ssl": {"ca_cert": "x"}}, "ca_cert"),
])
def test_a_bad_setting_stops_the_daemon(lab, options, cause):
    done = lab.master(**{"transport": "tcp"} | options).run("master")
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.salt
@pytest.mark.parametrize("salt_is", ["master", "minion"])
def test_with_salt_at_one_end(lab, authority, salt_release, salt_is):
    software = {"master": BRINE, "minion": BRINE, salt_is: salt_release()}
    master = secure_master(lab, authority, software["master"])
    minion = master.connect(lab.minion("web", master, software["minion"], ssl=authority.issue("web")))
    master.await_answer(minion)
    assert master.ask(minion, "test.echo", "sealed twice") == "sealed twice"
