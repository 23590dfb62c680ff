"""The HTTP API, and the metrics and health that it serves."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import tarfile

import pytest
import yaml
from certificates import Authority
from lab import PROJECT, TIMEOUT, Bus, put, until
from web import CLIENTS, EVERYTHING, Api, credentials, file_auth, login_flags

RULES = {"admin": EVERYTHING, "pinger": ["test.ping"], "idle": []}
PING = {"client": "local", "tgt": "*", "fun": "test.ping"}
BOTH = {"web": True, "db": True}
ROUTES = re.findall(r'\{"(GET|POST)", "(/\w*|webhook_url)", \w+, NEEDS_(TOKEN|CREDENTIALS)',
                    (PROJECT / "workers/api/routes.c").read_text())


@pytest.fixture(scope="module")
def api(module_lab):
    master = module_lab.master(external_auth=file_auth(module_lab.root, RULES), token_expire_user_override=True)
    put(module_lab.root / "www/main.js", "let x")
    made = Api(module_lab, master, max_request_body_size=50_000, cors_origin="https://friend.example",
               static=str(module_lab.root / "www"), app=str(put(module_lab.root / "index.html", "<p>")))
    master.start().connect(*(module_lab.minion(name, master) for name in BOTH))
    made.master = master
    return made.start()


def started(lab, rules=RULES, **settings):
    master = lab.master(external_auth=file_auth(lab.root, rules))
    api = Api(lab, master, **settings)
    return master.start(), api


@pytest.mark.parametrize(("method", "path", "need"), ROUTES)
def test_no_route_is_open_by_accident(api, method, path, need):
    assert len(ROUTES) >= 12
    path = path.replace("webhook_url", "/hook/x")
    with Bus(api.master) as bus:
        for given in {}, {"token": "0" * 64}, {"ticket": ""}, {"caller": {"name": "root"}}:
            headers = {"X-Auth-Token": given.get("token", "")}
            assert api.send(method, path, data=[PING | given], headers=headers).status == 401
        assert not bus.so_far("salt/*")


@pytest.mark.parametrize("client", CLIENTS)
def test_every_client_needs_credentials_and_a_rule(api, client):
    function = {"l": "test.ping", "r": "test.arg", "w": "key.list_all"}[client[0]]
    chunk = {"client": client, "fun": function} | ({"tgt": "*"} if client[0] == "l" else {})
    statuses = [api.send("POST", "/run", data=[chunk | given]).status
                for given in ({}, credentials("idle"), {"token": api.token("admin")}, credentials("admin"))]
    assert statuses == [401, 401, 200, 200]


def test_what_each_client_returns(api):
    assert api.ask("pinger", **PING).result == [BOTH]
    assert api.ask("pinger", tgt="none", fun="test.ping").result == [{}]
    assert api.ask("admin", tgt=["web", "gone"], tgt_type="list", fun="test.echo", kwarg={"text": "é"}).result == [
        {"web": "é", "gone": False}]
    assert api.ask("admin", tgt="web", fun="test.retcode", arg=3, full_return=True).result[0]["web"]["retcode"] == 3
    assert api.ask("admin", **PING | {"client": "local_batch", "batch": "50%"}).result == [{"db": True}, {"web": True}]
    assert len(api.ask("admin", **PING | {"client": "local_subset", "subset": 1}).result[0]) == 1
    assert api.ask("admin", client="runner", fun="test.arg", arg=["1", "a=b"], c="d").result == [
        {"args": [1], "kwargs": {"a": "b", "c": "d"}}]
    assert api.ask("admin", client="wheel", fun="key.finger", match="web").result[0]["data"]["success"]
    assert not api.ask("admin", client="wheel", fun="key.absent").result[0]["data"]["success"]
    assert api.ask("admin", client="runner", fun="test.sleep", arg=[1], timeout=0.05).status == 504
    with Bus(api.master) as bus:
        [job] = api.ask("admin", client="wheel_async", fun="key.list_all").result
        assert bus.wait(f"{job['tag']}/ret")["return"]["minions"] == ["db", "web"]


def test_minions_and_jobs(api):
    assert list(api.send("GET", "/minions/db", "admin").result[0]) == ["db"]
    answer = api.send("POST", "/minions", "pinger", {"tgt": "web", "fun": "test.ping"})
    path = json.loads(answer.body)["_links"]["jobs"][0]["href"]
    assert (answer.status, api.send("GET", path, "pinger").status) == (202, 401)
    until(lambda: api.send("GET", path, "admin").result == [{"web": True}], "the result")
    assert api.send("GET", "/jobs", "admin").result[0][answer.result[0]["jid"]]["User"] == "pinger"


def test_a_new_private_key_goes_to_its_caller_alone(api):
    with Bus(api.master) as bus:
        archive = api.send("POST", "/keys", data={"mid": "fresh", **credentials("admin")}).body
        assert list(bus.wait("salt/wheel/*/ret")["return"]) == ["pub"]
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        assert tar.getmember("minion.pem").mode == 0o600 and b"PRIVATE" in tar.extractfile("minion.pem").read()
    assert api.send("POST", "/keys", data={"mid": "fresh", **credentials("admin")}).status == 409
    (api.master.root / "pki/minions/fresh").unlink()


@pytest.mark.parametrize(("kind", "body"), [
    ("application/json; charset=utf-8", b"\xef\xbb\xbf" + json.dumps(
        {"client": "runner", "fun": "test.arg", "arg": ["a b&", 2]}).encode()),
    ("application/x-yaml", "- client: runner\r\n  fun: test.arg\r\n  arg: [a b&, 2]"),
    ("application/x-www-form-urlencoded", "client=runner&fun=test.arg&arg=a+b%26&arg=2"),
])
def test_bodies(api, kind, body):
    answer = api.send("POST", "/", "admin", body, {"Content-Type": kind, "Accept": "application/x-yaml"})
    assert answer.body.startswith(b"return:") and yaml.safe_load(answer.body)["return"][0]["args"] == ["a b&", 2]


def test_bad_requests_are_named(api):
    for data, status, cause in [("[{", 400, b"line 1"), ("[1]", 400, b"list of maps"), ([{}], 400, b"no client"),
                                ([{"client": "local"}], 400, b"tgt"), ("x" * 60_000, 413, b"max_request_body_size"),
                                ([PING | {"tgt_type": "range"}], 400, b"range"),
                                (iter([b"x" * 40_000] * 2), 413, b"max_request_body_size")]:
        answer = api.send("POST", "/", "admin", data)
        assert (answer.status, cause in answer.body) == (status, True), answer.body
    assert api.send("POST", "/", "admin", "x", {"Content-Type": "image/png"}).status == 415
    assert [api.send("GET", path).status for path in ("/absent", "/run", "/keysmith")] == [404, 405, 404]
    assert api.send("GET", "/", headers={"X-Long": "x" * 40_000}).status == 431


def test_only_a_listed_origin_may_use_the_cookie(api):
    cookie = api.send("POST", "/login", data=credentials("admin")).headers["Set-Cookie"]

    def use(**headers):
        answer = api.send("POST", "/", data=[PING], headers={"Cookie": f"a=b; {cookie.split(';')[0]}", **headers})
        return answer.status, answer.headers["Access-Control-Allow-Credentials"]
    assert "HttpOnly" in cookie
    assert use() == use(Origin=f"http://127.0.0.1:{api.settings['port']}") == (200, None)
    assert use(Origin="https://friend.example") == (200, "true")
    assert use(Origin="https://other.example") == use(**{"Sec-Fetch-Site": "cross-site"}) == (401, None)
    assert "Set-Cookie" not in api.send("OPTIONS", "/", headers={"Origin": "https://friend.example"}).headers


def test_a_hook_does_not_show_its_callers_token(api):
    with Bus(api.master) as bus:
        assert api.send("POST", "/hook/a/b", "pinger", {"n": 1}, {"x-build": "7"}).status == 200
        event = bus.wait("salt/netapi/hook/a/b")
    assert (event["post"], event["headers"]["X-Build"]) == ({"n": 1}, "7") and api.token("pinger") not in str(event)
    assert api.send("POST", "/hook/a%0A%0Ab", "pinger", {}).status == 400


def test_pages(api):
    assert api.send("GET", "/static/main.js").headers["Content-Type"] == "text/javascript"
    assert api.send("GET", "/static/%2e%2e/users").status == 404
    assert api.send("GET", "/minions", headers={"Accept": "text/html,*/*"}).body == b"<p>"


def events_of(stream):
    return (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))


def test_a_stream_has_every_event_in_order_and_ends_with_its_token(api):
    token = {"X-Auth-Token": api.send("POST", "/token", data=credentials("admin")).body.split(b'"token": "')[1][:64]}
    assert api.send("GET", "/events", "pinger").status == 401
    with api.open("GET", "/events", headers=token) as stream, Bus(api.master) as bus:
        bus.fire(*((f"many/{number}", {"pad": "x" * 500}) for number in range(3000)))
        tags = (event["tag"] for event in events_of(stream) if event["tag"].startswith("many/"))
        assert [next(tags) for _ in range(3000)] == [f"many/{number}" for number in range(3000)]
        assert api.send("POST", "/logout", headers=token).status == 200
        assert not list(tags)


def test_a_token_expires(api):
    [session] = api.send("POST", "/login", data=credentials("admin") | {"token_expire": 1}).result
    assert session["expire"] - session["start"] == pytest.approx(1)
    until(lambda: api.send("GET", "/keys", headers={"X-Auth-Token": session["token"]}).status == 401, "the expiry")


def test_metrics(api):
    text = api.send("GET", "/metrics", "idle").body.decode()
    names = [line.split()[2] for line in text.splitlines() if line.startswith("# TYPE")]
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    assert len(names) == len(set(names))
    assert samples['brine_publisher_connected_minions{worker="publisher"}'] == "2"
    assert samples['brine_router_sign_in_seconds_bucket{worker="router",le="+Inf"}'] == "2"
    assert samples['brine_worker_restarts_total{worker="store"}'] == "0"
    assert api.master.run("ctl", "metrics").stdout.startswith("# TYPE brine_uptime_seconds gauge\n")
    assert "brine_http_requests_total" in api.run("ctl", "--api", "metrics").stdout


def test_health_follows_the_master_and_its_workers(lab):
    master, api = started(lab)
    api.start()
    until(lambda: api.send("GET", "/health").status == 200, "health")
    store = master.workers()["store"]["pid"]
    os.kill(store, signal.SIGSTOP)
    answer = api.send("GET", "/health")
    os.kill(store, signal.SIGCONT)
    assert answer.status == 503 and b"store" in answer.body
    master.stop()
    assert api.send("GET", "/health").status == api.send("POST", "/login", data=credentials("admin")).status == 503
    master.start()
    until(lambda: api.send("GET", "/health").status == 200, "health")


def test_sessions_and_the_port_outlast_the_worker(lab):
    _, api = started(lab)
    token = api.start().token("admin")
    with socket.create_connection(("127.0.0.1", api.settings["port"])), api.open("GET", "/events", "admin") as stream:
        api.control("restart", "http")
        stream.close()
    assert api.send("GET", "/keys", headers={"X-Auth-Token": token}).status == 200
    assert api.stop() == 0


def test_settings_that_restrict(lab):
    _, api = started(lab, root_prefix="/salt", webhook_url="/in", webhook_disable_auth=True, debug=True,
                     api_acl={"users": {"admin": ["192.0.2.1"], "*": "*"}})
    api.start()
    assert api.send("POST", "/salt/in/x", data={}).status == 200
    assert api.send("POST", "/salt/login", data=credentials("pinger")).status == 200
    assert api.send("POST", "/salt/login", data=credentials("admin")).status == 401
    assert api.send("POST", "/salt/run", data=[PING | credentials("admin")]).status == 401
    assert "does not act on rest_cherrypy's debug" in api.logged()


def test_authorized_ips_and_bad_settings(lab):
    master, api = started(lab, authorized_ips=["192.0.2.1"])
    assert api.start().send("GET", "/", headers={"Remote-Addr": "192.0.2.1"}).status == 403
    for settings, cause in [({}, "port"), ({"port": 1}, "ssl_crt"), ({"port": 0, "disable_ssl": True}, "port")]:
        done = master.configure(rest_cherrypy=settings).run("api")
        assert done.returncode == 1 and cause in done.stderr


@pytest.mark.salt
def test_pepper_over_tls(lab, salt_release):
    authority = Authority(lab.root / "authority")
    files = authority.issue("api")
    master, api = started(lab, disable_ssl=False, ssl_crt=files["certfile"], ssl_key=files["keyfile"])
    master.connect(lab.minion("web", master))
    api.authority = authority.file
    api.start()

    def pepper(*args):
        done = subprocess.run([salt_release().bin_dir / "pepper", "-u", f"https://127.0.0.1:{api.settings['port']}",
                               "-a", "file", *login_flags("admin")[2:], "--out=json", *args],
                              env={"HOME": lab.root, "SSL_CERT_FILE": authority.file}, capture_output=True, text=True,
                              timeout=TIMEOUT, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)
    assert pepper("-T", "*", "test.echo", "hello") == {"web": "hello"}
    assert pepper("--run-uri", "-L", "web", "test.arg", "a=1")["web"]["kwargs"]["a"] == 1
    assert pepper("--client=runner", "manage.up") == ["web"]
    assert "web" in str(pepper("--client=wheel", "key.finger", "match=web"))


@pytest.mark.salt
@pytest.mark.once
def test_salts_own_api_and_commands_log_in_to_a_brine_master(lab, salt_release):
    deployer = {"deployer": [{"@runner": [{"state.orchestrate": {"args": ["deploy"]}}]}]}
    master = lab.master(external_auth=file_auth(lab.root, RULES | deployer))
    api = Api(lab, master, salt_release())
    master.start().connect(lab.minion("web", master))
    api.start()
    assert api.ask("pinger", **PING).result == [{"web": True}]
    assert api.ask("pinger", tgt="web", fun="test.echo", arg="x").status == 401
    assert api.ask("admin", client="runner", fun="test.arg", arg=[1], a="b").result == [
        {"args": [1], "kwargs": {"a": "b"}}]
    assert api.send("GET", "/keys", "admin").result["minions"] == ["web"]
    assert master.publish(*login_flags("pinger"), "web", "test.ping", software=salt_release()) == {"web": True}
    put(master.root / "files/deploy.sls", f"{lab.root}/deployed: file.touch")
    master.run("run", *login_flags("deployer"), "state.orchestrate", "deploy", software=salt_release())
    assert (lab.root / "deployed").exists()
