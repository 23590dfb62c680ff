"""Who may do what: logins, rules, tokens, and this machine's other users."""

import base64
import hashlib
import os
import shutil
import subprocess

import pytest
from lab import BUILD, TIMEOUT, Bus, put, until
from members import Cluster
from peer import Peer
from web import EVERYTHING, Api, credentials, file_auth, login_flags

RULES = {
    "admin": EVERYTHING,
    "pinger": ["test.ping"],
    "webops": [{"web*": ["test.*", "grains.get"]}],
    "by_grain": [{"G@role:web": "test.ping"}],
    "careful": [{"*": [{"test.arg": {"args": ["safe$"], "kwargs": {"mode": "dry$"}}}]}],
    "clerk": ["@jobs", {"@runner": [{"test.arg": {"args": ["safe$"]}}]},
              {"@key": ["list_all", "glob_match", "accept"]}],
    "barred": EVERYTHING,
    "nobody_in_particular": [],
}


@pytest.fixture(scope="module")
def master(module_lab):
    made = module_lab.master(external_auth=file_auth(module_lab.root, RULES), transport="tcp", nodegroups={"all": "*"},
                             publisher_acl_blacklist={"users": ["barr.*"], "modules": ["test.version"]},
                             token_file=str(module_lab.root / "token"))
    put(made.root / "pillar/top.sls", "base: {db: [db]}")
    put(made.root / "pillar/db.sls", "secret: word")
    made.start().connect(*(module_lab.minion(name, made, grains={"role": name}) for name in ("web", "db")))
    return made


def is_refused(done):
    return done.returncode == 1 and "Authorization failed" in done.stderr


@pytest.mark.parametrize(("user", "call", "allowed"), [
    ("pinger", ["*", "test.ping"], True),
    ("pinger", ["web", "test.echo", "x"], False),
    ("pinger", ["web", "test.ping,test.echo", ",", "x"], False),
    ("pinger", ["web", "test.echo,test.ping", "x", ","], False),
    ("pinger", ["web", "saltutil.find_job", "20260101000000000000"], False),
    ("pinger", ["--return", "rawfile_json", "--return_kwargs", "{filename: /none}", "web", "test.ping"], False),
    ("webops", ["web", "test.ping,grains.get", ",", "role"], True),
    ("webops", ["-G", "role:web", "test.ping"], True),
    ("webops", ["-b", "1", "web*", "test.ping"], True),
    ("webops", ["nothing", "test.ping"], False),
    ("webops", ["--preview-target", "-I", "secret:w*", "test.ping"], False),
    ("by_grain", ["web", "test.ping"], True),
    ("by_grain", ["db", "test.ping"], False),
    ("careful", ["db", "test.arg", "safe", "mode=dry"], True),
    ("careful", ["db", "test.arg", "safe"], False),
    ("careful", ["db", "test.arg", "unsafe", "mode=dry"], False),
    ("careful", ["db", "test.arg", "safe", "mode=dry", "mode=wet"], False),
    ("clerk", ["web", "test.ping"], False),
    ("barred", ["web", "test.ping"], False),
    ("admin", ["web", "test.version"], False),
    ("nobody_in_particular", ["web", "test.ping"], False),
])
def test_rules_for_jobs(master, user, call, allowed):
    with Bus(master) as bus:
        done = master.run("", *login_flags(user), *call)
        assert (done.returncode == 0, is_refused(done)) == (allowed, not allowed), done.stderr
        assert {job["user"] for job in bus.so_far("salt/job/*/new")} == ({user} if allowed else set())


@pytest.mark.parametrize("target", [
    ["*"], ["db"], ["-L", "web,db"], ["-E", ".*"], ["-G", "role:*"], ["-P", "role:.*"], ["-I", "secret:word"],
    ["-J", "secret:.*"], ["-S", "0.0.0.0/0"], ["-N", "all"], ["-C", "web or db"], ["-C", "not web"],
], ids=" ".join)
def test_no_type_of_target_reaches_past_a_rule(master, target):
    assert "db" in master.publish(*login_flags("admin"), *target, "test.ping")
    assert is_refused(master.run("", *login_flags("webops"), *target, "test.ping"))


def test_a_job_under_a_narrow_rule_names_its_minions_beside_its_target(lab):
    master = lab.master(external_auth=file_auth(lab.root, RULES), transport="tcp").start()
    peer = Peer(master, "web")
    assert peer.sign_in() is True
    peer.send_request("_pillar", grains={"role": "web"})
    peer.requests.receive()
    peer.subscribe()
    until(lambda: master.control("minions"), "the subscription")
    master.launch(*login_flags("webops"), "-G", "role:web", "test.ping")
    job = peer.next_job()
    assert (job["tgt_type"], job["tgt"]) == ("compound", ["(", "L@,web,", ")", "and", "(", "G:@role:web", ")"])
    peer.close()


def test_the_blacklist_binds_the_operator_too(master):
    assert is_refused(master.run("", "web", "test.version"))


def test_a_long_job_is_waited_for_and_stays_its_users(master):
    done = master.run("", *login_flags("webops"), "-t", 0.1, "--show-jid", "web", "test.sleep", 0.5)
    assert done.returncode == 0 and "True" in done.stdout, done.stderr
    jid = done.stdout.split()[1]
    assert "nothing to retry" in master.run("", *login_flags("webops"), "--retry", jid).stderr
    assert is_refused(master.run("", *login_flags("pinger"), "--retry", jid))


@pytest.mark.parametrize(("user", "call", "allowed"), [
    ("clerk", ["jobs.list_jobs"], True),
    ("clerk", ["test.arg", "safe"], True),
    ("clerk", ["test.arg", "other"], False),
    ("clerk", ["manage.up"], False),
    ("pinger", ["test.arg"], False),
    ("barred", ["test.arg"], False),
])
def test_rules_for_runners(master, user, call, allowed):
    done = master.run("run", *login_flags(user), *call)
    assert (done.returncode == 0, is_refused(done)) == (allowed, not allowed), done.stderr


def test_no_answer_about_a_running_job_shows_the_credentials_of_a_url(lab, join):
    master = lab.master().start()
    web, salts = master.connect(lab.minion("web", master)), join(master)
    command, shown = (f"sleep 60; echo http://{who}@127.0.0.1/f" for who in ("ann:the-password", "<redacted>"))
    jid = master.launch("web", "cmd.run", command)
    assert until(lambda: web.call("saltutil.find_job", jid), "the job to run")["arg"] == [shown]
    master.ask(web, "saltutil.kill_job", jid)
    with Bus(master) as bus:
        salts.request("_return", jid="1", fun="saltutil.running", **{"return": [{"arg": [command]}]})
        assert bus.wait("salt/job/1/ret/*")["return"] == [{"arg": [shown]}]


def test_a_runners_jobs_bear_its_callers_name(master):
    with Bus(master) as bus:
        assert master.runner(*login_flags("admin"), "manage.up") == ["db", "web"]
        assert bus.wait("salt/run/*/ret")["user"] == bus.wait("salt/job/*/new")["user"] == "admin"


def test_keys_by_login(master):
    flags = ["--auth", *login_flags("clerk")[1:]]
    shutil.copy(master.root / "pki/minions/web", master.root / "pki/minions_pre/newcomer")
    assert master.json("key", *flags, "-l", "unaccepted") == {"minions_pre": ["newcomer"]}
    assert master.run("key", *flags, "-y", "-a", "newcomer").returncode == 0
    assert is_refused(master.run("key", *flags, "-y", "-d", "newcomer"))
    assert "newcomer" in master.keys("minions")
    (master.root / "pki/minions/newcomer").unlink()


def test_a_kept_token_is_used_until_it_is_no_longer_good(lab):
    master = lab.master(external_auth=file_auth(lab.root, RULES), token_file=str(lab.root / "token"))
    master.start().connect(lab.minion("web", master))
    assert master.publish(*login_flags("pinger"), "-T", "web", "test.ping") == {"web": True}
    token = (lab.root / "token").read_bytes()
    assert (lab.root / "token").stat().st_mode & 0o077 == 0
    master.stop()
    master.start()
    assert is_refused(master.run("", "web", "test.echo", "x"))
    assert not [path for path in master.root.rglob("*") if path.is_file() and token in path.read_bytes()]
    shutil.rmtree(master.root / "cache/tokens")
    assert master.publish("web", "test.echo", "x") == {"web": "x"}


def test_the_first_format_of_tokens_opens(lab):
    master = lab.master(external_auth=file_auth(lab.root, RULES), token_file=str(put(lab.root / "token", "ab\n")))
    digest = hashlib.sha256(b"ab").hexdigest().encode()
    put(master.root / "cache/tokens" / digest[:3].decode(),
        b"\x82\xa7version\x01\xa6tokens\x81\xd9\x40" + digest +
        b"\x85\xa4name\xa5clerk\xa5eauth\xa4file\xa6groups\x90\xa5start\x00\xa6expire\xce\xff\xff\xff\xff")
    assert master.start().runner("-a", "file", "test.arg", "safe")["args"] == ["safe"]


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def openssl_hash(kind):
    return subprocess.run(["openssl", "passwd", kind, "right"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("settings", "line"), [
    ({}, "\ufeffann:right\r\nbob:other"),
    ({"^hashtype": "md5", "^field_separator": "|", "^username_field": 2, "^password_field": 3},
     f"1|ann|{md5('right')}"),
    ({"^filetype": "htpasswd"}, "ann:" + openssl_hash("-apr1")),
    ({"^filetype": "htpasswd"}, "ann:" + openssl_hash("-6")),
    ({"^filetype": "htpasswd"}, "ann:{SHA}" + base64.b64encode(hashlib.sha1(b"right").digest()).decode()),
    ({"^filetype": "htdigest", "^realm": "here"}, f"ann:there:0\nann:here:{md5('ann:here:right')}\n"),
], ids=["text", "hashed", "apr1", "sha512", "sha1", "htdigest"])
@pytest.mark.once
def test_files_of_passwords(lab, settings, line):
    master = lab.master(external_auth={"file": {"^filename": str(put(lab.root / "users", line)), **settings,
                                                "*": ["@runner"]}}).start()
    def attempt(password):
        return master.run("run", "-a", "file", "--username", "ann", "--password", password, "test.arg")
    assert attempt("right").returncode == 0
    assert "Authentication failed" in attempt("wrong").stderr
    assert "wrong" not in master.logged().replace("is wrong", "")


def test_pam_with_its_account_check_and_groups(lab):
    group = subprocess.run(["id", "-gn"], capture_output=True, text=True, check=True).stdout.strip()
    user = lab.master("unused").options["user"]
    check = put(lab.root / "check", '#!/bin/sh\n[ "$(tr -d "\\0")" = right ]\n')
    check.chmod(0o755)
    service = f"auth required pam_exec.so quiet expose_authtok {check}\naccount required pam_%s.so\n"
    put(lab.root / "pam/fleet", service % "permit")
    master = lab.master(external_auth={"pam": {f"{group}%": ["@test"], "other%": ["@jobs"]}},
                        pam_dir=str(lab.root / "pam"), **{"auth.pam.service": "fleet"}).start()

    def attempt(password, function="test.arg"):
        return master.run("run", "-a", "pam", function, stdin=f"{user}\n{password}\n")
    master.prefix = ["setsid", "--wait"]  # so that it asks on standard input, not on the tests' terminal
    assert attempt("right").returncode == 0
    assert is_refused(attempt("right", "jobs.list_jobs"))
    assert "Authentication failed" in attempt("wrong").stderr
    put(lab.root / "pam/fleet", service % "deny")
    assert "Authentication failed" in attempt("right").stderr


@pytest.mark.parametrize(("permissive", "allowed"), [(False, False), (True, True)])
def test_the_rules_of_everyone_hold_for_those_without_their_own(lab, permissive, allowed):
    auth = file_auth(lab.root, {"named": ["@jobs"], "unnamed": []})
    del auth["file"]["unnamed"]
    auth["file"]["*"] = ["@test"]
    master = lab.master(external_auth=auth, permissive_acl=permissive).start()
    assert master.run("run", *login_flags("unnamed"), "test.arg").returncode == 0
    assert (master.run("run", *login_flags("named"), "test.arg").returncode == 0) == allowed


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user needs root")
def test_another_user_of_the_machine_has_their_rules_and_nothing_else(lab):
    master = lab.master()
    master.start().connect(lab.minion("web", master))
    lab.root.chmod(0o755)
    program = shutil.copy(BUILD / "bin/brine", lab.root)

    def as_user(user, *args):
        return subprocess.run([program, "-c", master.conf, *args], user=user, capture_output=True, text=True,
                              timeout=TIMEOUT, check=False, cwd="/", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "only root" in as_user("nobody", "web", "test.ping").stderr
    master.configure(publisher_acl={"nobo.*": ["test.ping"]}).control("reload")
    with Bus(master) as bus:
        assert "True" in as_user("nobody", "web", "test.ping").stdout
        assert bus.wait("salt/job/*/new")["user"] == "nobody"
    assert is_refused(as_user("nobody", "web", "test.echo", "x"))
    assert is_refused(as_user("daemon", "web", "test.ping"))
    assert [path.name for path in (master.root / "run").iterdir() if path.stat().st_mode & 0o077] == ["master_gate.ipc"]


def test_sudo_acl(lab):
    master = lab.master(publisher_acl={"ann": ["test.ping"]}, sudo_acl=True)
    master.start().connect(lab.minion("web", master))
    master.prefix = ["env", "SUDO_USER=ann"]
    assert master.publish("web", "test.ping") == {"web": True}
    assert is_refused(master.run("", "web", "test.echo", "x"))


@pytest.mark.parametrize("load", [
    {"cmd": "publish", "tgt": "web", "fun": "test.ping"},
    {"cmd": "resolve_target", "tgt": "*"},
    {"cmd": "runner", "fun": "test.arg"},
    {"cmd": "wheel", "fun": "key.list_all"},
], ids=lambda load: load["cmd"])
def test_the_request_port_takes_only_good_credentials(master, load):
    def error_of(given):
        peer = Peer(master, "client")
        reply = peer.clear(**load | ({"kwargs": given} if load["cmd"] == "publish" else given))
        peer.close()
        return reply["error"]["name"] if "error" in reply else None
    assert error_of(credentials("admin")) is None
    assert error_of(credentials("nobody_in_particular")) == "AuthorizationError"
    for forged in {}, {"token": ""}, {"token": None}, {"caller": {"name": "root"}}, {"auth_list": [".*"]}:
        assert error_of(forged) == "AuthenticationError"


def test_a_login_and_a_logout_hold_on_every_member(lab):
    cluster = Cluster(lab, (1, 2), external_auth=file_auth(lab.root, RULES))
    first, second = (Api(lab, member) for member in cluster.members.values())
    cluster.start()
    token = {"X-Auth-Token": first.start().token("admin")}
    assert second.start().send("GET", "/keys", headers=token).status == 200
    assert b'brine_cluster_raft_voters{worker="cluster"} 2' in second.send("GET", "/metrics", headers=token).body
    assert second.send("POST", "/logout", headers=token).status == 200
    until(lambda: first.send("GET", "/keys", headers=token).status == 401, "the logout to reach the first")
    first.tokens.clear()
    token = {"X-Auth-Token": first.token("admin")}
    assert second.send("GET", "/keys", headers=token).status == 200
    put(lab.root / "users", "admin:another password\n")
    assert first.send("GET", "/keys", headers=token).status == 401
    until(lambda: second.send("GET", "/keys", headers=token).status == 401, "the token's end to reach the second")
