"""A rule allows what it says, and no more: its patterns, functions that call others, accounts, and whose a job is."""

import json
import os
import shutil
import subprocess

import pytest
from lab import BUILD, TIMEOUT, Bus, put
from peer import Peer
from web import EVERYTHING, Api, credentials, file_auth, login_flags

PATTERNS = [
    ("sys.*", "sys.doc", "system.poweroff"),
    ("sys", "sys.doc", "sysctl.assign"),
    ("sys.", "sys.doc", "system.halt"),
    ("^sys.*$", "sys.doc", "system.halt"),
    ("sys.e.*", "sys.example", "system.halt"),
    ("test.*|sys.*", "sys.doc", "system.halt"),
    ("(test|sys).*", "sys.doc", "system.halt"),
    ("(?i)sys.*", "sys.doc", "system.halt"),
    ("(sys.*|test.ping)", "sys.doc", "test.ping_all"),
    (r"sys\..*", "sys.doc", "system.halt"),
    ("cmd.run", "cmd.run", "cmd.run_all"),
    ("state.(apply|sls)", "state.sls", "state.sls_id"),
    ("pkg.list.*", "pkg.list_pkgs", "pkg.install"),
    ("pkg.list*", "pkg.list_pkgs", "pkg.latest_version"),
    ("win_.*", "win_path.get", "winrepo.update"),
    (r".*\.get", "grains.get", "cp.get_file"),
    ("(?!cmd).*", "test.ping", "cmd.run"),
    ("^((?!cmd).)*$", "test.ping", "cmd.run"),
    ("(?!sys.*).*", "test.ping", "system.halt"),
]
WRAPPERS = ["test.*", "mine.*", "schedule.*", "state.*", "slsutil.*", "publish.*", "saltutil.*", "cp.*", "http.*",
            "beacons.*", "archive.*", "module.*", "loop.*", "jinja.*", "grains.get", "host.present"]
RULES = {
    "admin": EVERYTHING,
    "wrapped": [{"web": WRAPPERS}, {"@runner": ["salt.*", "state.*", "mine.*", "test.arg"]}],
    "shell": [{"web": [*WRAPPERS, "cmd.run"]}],
    "pinned": [{"web": [{"state.single": {"args": ["pkg.installed", "nginx"]}},
                        {"test.cross_test": {"args": [".*"]}}]}],
    "deploy": [{"web": [{"state.apply": {"args": ["release"], "kwargs": {"saltenv": "base|dev"}}}]},
               {"@runner": [{"test.arg": {"args": ["safe"]}}]}],
    "clerk": [{"@runner": ["test.*", "cache.clear_mine"]}, {"@key": ["list"]}],
    "pinger": [{"web": ["test.ping", "test.sleep"]}],
    "builder": [{"@hook": ["build/.*"]}, "test.ping"],
    "watcher": ["test.ping", {"@runner": ["manage.up", "cache.grains", "mine.get", "salt.execute"]}],
    "idle": [],
    "j.doe": ["test.ping"],
    **{f"pattern{number}": [pattern] for number, (pattern, *_) in enumerate(PATTERNS)},
}


@pytest.fixture(scope="module")
def api(module_lab):
    auth = file_auth(module_lab.root, RULES | {"jxdoe": []})
    del auth["file"]["jxdoe"]
    master = module_lab.master(external_auth=auth, transport="tcp", peer={"web": ["test.*"]},
                               peer_run={"web": ["salt.cmd"]})
    put(master.root / "pillar/top.sls", "base: {'*': [all]}")
    put(master.root / "pillar/all.sls", "secret: word")
    made = Api(module_lab, master)
    made.web = module_lab.minion("web", master)
    master.start().connect(made.web, module_lab.minion("db", master))
    made.master = master
    return made.start()


def allows(master, user, fun, args=(), kwargs=None, target="web", login=None):
    """Asks the master for the decision alone, so that nothing runs."""
    peer = Peer(master, "client")
    arguments = [*args, *([kwargs | {"__kwarg__": True}] if kwargs else [])]
    reply = peer.clear(cmd="resolve_target", tgt=target, fun=fun, arg=arguments, **(login or credentials(user)))
    peer.close()
    assert isinstance(reply, list) or reply["error"]["name"] == "AuthorizationError", reply
    return isinstance(reply, list)


@pytest.mark.parametrize("number", range(len(PATTERNS)), ids=[pattern for pattern, *_ in PATTERNS])
def test_a_pattern_means_no_more_than_it_says(api, number):
    assert [allows(api.master, f"pattern{number}", fun) for fun in PATTERNS[number][1:]] == [True, False]


def test_a_dot_in_a_users_name_means_no_more_than_it_says(api):
    assert [allows(api.master, user, "test.ping") for user in ("j.doe", "jxdoe")] == [True, False]


SHELL = "{{ salt['cmd.run']('id') }}"
# The call, and then arguments with which it stays within the rules, and arguments with which it does not.
CALLS = [
    ("test.try", (["grains.get"], {"key": "id"}), (["cmd.run"], {"cmd": "id"})),
    ("test.try", ([], {"module": "test.ping"}), (["module=cmd.run"], {})),
    ("test.cross_test", (["test.cross_test", ["test.ping"]], {}), (["test.cross_test", ["cmd.run", ["id"]]], {})),
    ("test.cross_test", (["test.try", ["test.ping"]], {}), (["test.try", {"cmd.run": 1}], {})),
    ("mine.send", (["grains.get", "id"], {}), (["cmd.run", "id"], {})),
    ("mine.send", (["word"], {"mine_function": "test.ping"}), (["test.ping"], {"mine_function": "cmd.run"})),
    ("mine.send", (["alias"], {}), (["alias", "id"], {})),
    ("mine.update", ([], {}), ([False, ["cmd.run"]], {})),
    ("mine.update", ([], {"mine_functions": {"a": {"mine_function": "test.ping"}}}),
     ([], {"mine_functions": {"a": [{"mine_function": "cmd.run"}, "id"]}})),
    ("schedule.add", (["a"], {"function": "test.ping"}), (["a"], {"function": "cmd.run"})),
    ("schedule.add", (["a"], {"function": "test.try", "job_args": ["test.ping"]}),
     (["a"], {"function": "test.try", "args": ["cmd.run"]})),
    ("schedule.modify", (["a"], {"seconds": 5}), (["a"], {"job_args": ["id"]})),
    ("beacons.add", (["load", [{"interval": 1}]], {}), (["load", [{"salt_fun": "cmd.run"}]], {})),
    ("state.single", (["test.nop", "a"], {}), (["cmd.run", "id"], {})),
    ("state.single", (["test.nop", "a"], {"unless": {"fun": "test.true"}}), (["test.nop", "a"], {"unless": "id"})),
    ("state.single", (["test.nop", "a"], {"check_cmd": None}), (["test.nop", "__slot__:salt:cmd.run(id)"], {})),
    ("state.single", (["module.run", "test.ping"], {}), (["module.run", "cmd.run"], {"cmd": "id"})),
    ("state.single", (["module.run", "a"], {"test.ping": []}), (["module.run", "a"], {"test.try": ["cmd.run"]})),
    ("state.single", (["loop.until_no_eval", "test.ping"], {}), (["loop.until_no_eval", "cmd.run"], {})),
    ("state.single", (["schedule.present", "a"], {"function": "test.ping"}),
     (["schedule.present", "a"], {"function": "cmd.run"})),
    ("state.high", ([{"a": "test.nop"}], {}), ([{"a": {"cmd": ["run"]}}], {})),
    ("state.high", ([{"a": {"test": ["nop"]}}], {}), ([{"a": {"test.nop": [{"state": "cmd"}]}}], {})),
    ("state.high", ([{"a": {"host.present": [{"ip": "::1"}]}}], {}),
     ([{"a": {"test.nop": [{"onlyif": "id"}, {"onlyif": True}]}}], {})),
    ("state.template_str", None, (["a: cmd.run"], {})),
    ("state.template", None, (["/tmp/a"], {})),
    ("state.low", None, ([{"state": "cmd", "fun": "run", "name": "id"}], {})),
    ("jinja.load_map", None, (["a", "b"], {})),
    ("slsutil.renderer", ([], {"string": "{{ salt['grains.get']('id') | upper }}"}), ([], {"string": SHELL})),
    ("slsutil.renderer", ([], {"string": "a: {{ 2 * 3 }}"}), ([], {"string": "{{ salt['cm' ~ 'd.run']('id') }}"})),
    ("slsutil.renderer", ([], {"string": "{{ grains.get('id') }}"}), ([], {"string": "{{ pillar.secret }}"})),
    ("slsutil.renderer", (["salt://a"], {}), (["/tmp/a"], {})),
    ("slsutil.renderer", ([], {"string": "a"}), ([], {"string": "#!py\ndef run(): pass"})),
    ("slsutil.renderer", ([], {"string": "a", "default_renderer": "yaml"}), ([None, "a", "py"], {})),
    ("cp.get_file", (["salt://{{ grains.os }}", "/a"], {"template": "jinja"}),
     ([SHELL, "/a", None, False, "jinja"], {})),
    ("cp.get_template", (["salt://a", "/a"], {}), (["/tmp/a", "/a"], {})),
    ("archive.tar", (["t", "/a"], {}), (["t", "{% set a = salt %}"], {"template": "jinja"})),
    ("http.query", (["http://127.0.0.1"], {}), (["http://127.0.0.1"], {"data": SHELL, "data_render": True})),
    ("publish.publish", (["web", "test.ping"], {}), (["db", "test.ping"], {})),
    ("publish.full_data", (["web", "test.ping"], {}), (["web", "cmd.run"], {})),
    ("publish.runner", (["test.arg"], {}), (["manage.down"], {})),
    ("saltutil.cmd", (["web", "test.ping"], {}), (["id:web", "test.ping"], {"tgt_type": "grain"})),
    ("saltutil.runner", (["test.arg"], {}), (["salt.cmd"], {"arg": ["test.ping"]})),
    ("saltutil.wheel", None, (["key.delete", "*"], {})),
]


@pytest.mark.parametrize(("fun", "within", "beyond"), CALLS, ids=[call[0] for call in CALLS])
def test_a_function_gets_no_further_than_its_caller(api, fun, within, beyond):
    assert not within or allows(api.master, "wrapped", fun, *within)
    assert not allows(api.master, "wrapped", fun, *beyond)
    assert allows(api.master, "admin", fun, *beyond)


def test_code_needs_the_right_to_a_shell_on_those_minions(api):
    assert allows(api.master, "shell", "state.template_str", ["a:\n  test.nop"])
    assert not allows(api.master, "shell", "state.template_str", ["a:\n  file.absent"])
    assert not allows(api.master, "shell", "state.template_str", ["a: test.nop"], target="db")
    assert not allows(api.master, "wrapped", ["test.ping", "test.try"], [[], ["cmd.run"]])


def test_a_rule_that_spells_out_the_inner_function_allows_it(api):
    assert allows(api.master, "pinned", "state.single", ["pkg.installed", "nginx"])
    assert not allows(api.master, "pinned", "pkg.installed", ["nginx"])
    assert not allows(api.master, "pinned", "test.cross_test", ["cmd.run"])


@pytest.mark.parametrize(("fun", "args", "status"), [
    ("salt.execute", ["web", "test.ping"], 200), ("salt.execute", ["db", "test.ping"], 401),
    ("salt.execute", ["web", "cmd.run", ["true"]], 401), ("salt.cmd", ["test.ping"], 401),
    ("state.orchestrate_single", ["test.nop", "a"], 401), ("mine.update", ["web"], 200),
    ("mine.update", ["web", "mine_functions=[cmd.run]"], 401),
], ids=str)
def test_a_runner_gets_no_further_than_its_caller(api, fun, args, status):
    assert api.ask("wrapped", client="runner", fun=fun, arg=args).status == status


def test_a_peer_gets_no_further_than_its_rules(api):
    assert api.web.call("publish.publish", "db", "test.try", "test.ping", "timeout=60") == {"db": True}
    assert api.web.call("publish.publish", "db", "test.try", "[grains.get, key=id]") == {}
    assert api.web.call("publish.runner", "salt.cmd", "test.ping", "timeout=60") is True
    assert api.web.call("publish.runner", "salt.cmd", "[grains.get, id]") == {}


def test_no_function_gets_further_than_the_blacklist(lab):
    master = lab.master(publisher_acl_blacklist={"modules": ["cmd", "sys.*", "test.versions_report"]})
    master.start().connect(lab.minion("web", master))
    put(master.root / "files/tree.sls", "'true': cmd.run")
    for call in (["cmd.run", "true"], ["system.get_system_date"], ["test.versions"], ["test.try", "cmd.run"],
                 ["state.single", "cmd.run", "true"], ["slsutil.renderer", f"string=a{SHELL}"]):
        assert "Authorization failed" in master.run("", "web", *call).stderr, call
    for call in ["test.try", "test.ping"], ["state.single", "test.nop", "a"], ["state.apply", "tree"]:
        assert master.run("", "web", *call).returncode == 0, call
    mistyped = lab.master("other", publisher_acl_blacklist={"module": ["cmd"]}).run("master", "--check-config")
    assert mistyped.returncode != 0 and "users and modules" in mistyped.stdout + mistyped.stderr


@pytest.mark.parametrize("options", [
    {"whitelist_modules": ["test", "mine", "state", "slsutil", "module", "cp"]},
    {"cmd_whitelist_glob": ["uptime"]}, {"cmd_whitelist_glob": []}, {"cmd_blacklist_glob": ["touch *"]},
    {"disable_modules": ["cmd"]},
], ids=str)
def test_no_function_gets_further_than_a_minions_lists(lab, options):
    minion, touch = lab.minion("solo", **options), f"touch {lab.root}/made"
    template = "a{{ salt['cmd.' ~ 'run']('@') }}".replace("@", touch)
    for call in (["test.try", "cmd.run", f"cmd={touch}"], ["test.cross_test", "cmd.shell", f"[{touch}]"],
                 ["mine.send", "cmd.run", touch], ["state.single", "cmd.run", touch],
                 ["state.single", "test.nop", "a", f"unless={touch}"],
                 ["state.single", "module.run", "cmd.run", f"cmd={touch}"],
                 ["state.template_str", f"{touch}: cmd.run"], ["slsutil.renderer", f"string={template}"],
                 ["state.template_str", f"#!py\nimport os\nos.system('{touch}')"],
                 ["cp.get_file", template, "/none", "template=jinja"]):
        minion.run("call", *call)
        assert not (lab.root / "made").exists(), call
    assert minion.call("test.try", "test.ping") is True
    put(minion.root / "files/tree.sls", f"{touch}: cmd.run")
    minion.run("call", "state.apply", "tree")
    assert (lab.root / "made").exists() == ("disable_modules" not in options)


@pytest.mark.parametrize(("arguments", "allowed"), [
    (["echo a b"], True), (["echo 'a;b' \"c|d\" \\& $HOME"], True), (["ls /|wc -l"], True),
    (["echo a; id", "python_shell=False"], True), (["echo a", "env={LC_ALL: C}", "shell=/bin/sh"], True),
    *[([f"echo {rest}"], False) for rest in ("a; id", "a && id", "a|id", "`id`", '"$(id)"', "a >/dev/null", "a\nid",
                                            "#'\nid\n#'", "\\'; id #'", "$'\\''; id #'", "<(id)")],
    (["ls /;id|wc -l"], False), (["echo a", "env={BASH_ENV: /x}"], False), (["echo a", "env=[{PATH: /x}]"], False),
    (["echo a", "shell=/usr/bin/env"], False), (["echo a", "prepend_path=/x"], False),
], ids=str)
def test_a_wildcard_in_the_whitelist_of_commands_stands_for_arguments_only(lab, arguments, allowed):
    listed = lab.minion("solo", cmd_whitelist_glob=["echo *", "ls *|wc -l"]).run("call", "cmd.run", *arguments)
    assert ("not permitted" not in listed.stderr, listed.returncode == 0) == (allowed, allowed)
    assert "not permitted" not in lab.minion("any", cmd_whitelist_glob=["*"]).run("call", "cmd.run", *arguments).stderr


def test_a_callers_state_passes_by_either_whitelist(lab):
    minion = lab.minion("solo", whitelist_modules=["state"], whitelist_state_modules=["test"])
    assert minion.run("call", "--retcode-passthrough", "state.template_str", "a:\n  test.nop").returncode == 0


def test_no_function_gets_further_than_a_list_in_the_pillar(lab):
    minion = lab.minion("solo")
    put(minion.root / "pillar/top.sls", "base: {'*': [all]}")
    put(minion.root / "pillar/all.sls", "cmd_whitelist_glob: ['true']")
    assert minion.run("call", "--retcode-passthrough", "state.single", "cmd.run", "'true'").returncode == 0
    assert "not permitted" in minion.run("call", "state.single", "cmd.run", "id",
                                         "pillar={cmd_whitelist_glob: [id]}").stdout


def test_no_function_gets_further_than_a_blackout(lab):
    master = lab.master().start()
    grains = {"minion_blackout": True, "minion_blackout_whitelist": ["test.try", "test.ping"]}
    web = master.connect(lab.minion("web", master, grains=grains))
    assert master.ask(web, "test.try", "test.ping") is True
    assert "blackout" in master.ask(web, "test.try", "test.true")


@pytest.mark.parametrize(("args", "kwargs", "allowed"), [
    (["release"], {"saltenv": "dev"}, True), (["release"], {"saltenv": "dev", "test": True}, True),
    (["release", "saltenv=dev"], {}, True), (["release"], {"saltenv": "dev", "pillar": {}}, False),
    (["release", "queue=True"], {"saltenv": "dev"}, False), (["release", True], {"saltenv": "dev"}, False),
    (["release,wipe"], {"saltenv": "dev"}, False), (["release\n"], {"saltenv": "dev"}, False),
    (["release"], {"saltenv": "basement"}, False),
], ids=str)
def test_a_rule_allows_no_unlisted_argument(api, args, kwargs, allowed):
    assert allows(api.master, "deploy", "state.apply", args, kwargs) == allowed


@pytest.mark.parametrize(("user", "chunk", "status"), [
    ("deploy", {"fun": "test.arg", "arg": ["safe"]}, 200),
    ("deploy", {"fun": "test.arg", "arg": ["safe"], "a": 1}, 401),
    ("clerk", {"fun": "test.arg"}, 200), ("clerk", {"fun": "tests.arg"}, 401),
    ("clerk", {"fun": "cache.clear_mine_func"}, 401), ("clerk", {"client": "wheel", "fun": "key.list_all"}, 401),
], ids=str)
def test_a_rule_on_the_master_means_no_more_than_it_says(api, user, chunk, status):
    assert api.ask(user, **{"client": "runner"} | chunk).status == status


@pytest.mark.parametrize(("target", "allowed"), [
    (["-C", "web and I@secret:word"], True), (["-C", "web and I@secret:*"], True), (["-C", "web and G@id:w*"], True),
    (["-C", "web and I@secret:w*"], False), (["-C", "web or I;@secret;x?"], False),
    (["-C", "web or J@secret:x"], False),
], ids=str)
def test_a_target_tells_no_more_of_the_pillar_than_a_rule(api, target, allowed):
    assert (api.master.run("", *login_flags("pinger"), *target, "test.ping").returncode == 0) == allowed
    assert api.master.run("", *login_flags("admin"), *target, "test.ping").returncode == 0


@pytest.mark.parametrize(("fun", "rest"), [
    ("manage.up", ["pillar"]), ("cache.grains", ["tgt_type=pillar"]), ("mine.get", ["a", "pillar"]),
    ("salt.execute", ["test.ping", "tgt_type=pillar"]),
], ids=str)
def test_a_runners_target_tells_no_more_of_the_pillar_than_a_rule(api, fun, rest):
    cases = ("watcher", "secret:word"), ("watcher", "secret:w*"), ("admin", "secret:w*")
    statuses = [api.ask(user, client="runner", fun=fun, arg=[target, *rest]).status for user, target in cases]
    assert statuses == [200, 401, 200]


def test_a_hook_needs_a_rule(api):
    with Bus(api.master) as bus:
        for user, path in ("idle", "a"), ("builder", "deploy"), ("builder", "build/1"), ("pinger", "b"):
            api.send("POST", f"/hook/{path}", user, {"by": f"{user} {path}"})
        assert [event["post"]["by"] for event in bus.so_far("salt/netapi/*")] == ["builder build/1", "pinger b"]


@pytest.mark.parametrize(("fields", "named"), [
    ({"test": True}, "test"), ({"tgt_form": "list"}, "tgt_form"), ({"batch": 1}, "batch"), ({"subset": 1}, "subset"),
    ({"tgt_type": ["list"]}, "tgt_type"), ({"timeout": "soon"}, "timeout"),
    ({"client": "local_batch", "kwargs": {}}, "kwargs"), ({"delimiter": ["|"]}, "delimiter"),
    ({"client": "runner", "kwarg": "test=True"}, "kwarg"),
], ids=str)
def test_an_unknown_field_stops_the_whole_request(api, fields, named):
    ping = {"client": "local", "tgt": "web", "fun": "test.ping", "batch": None}
    with Bus(api.master) as bus:
        answer = api.send("POST", "/", "admin", [ping, ping | fields])
        assert (answer.status, named in answer.body.decode(), bus.so_far("salt/job/*/new")) == (400, True, [])
    assert api.send("POST", "/", "admin", [ping]).result == [{"web": True}]


@pytest.mark.parametrize("fields", [
    {"expr_form": "glob"}, {"tgt": ["web"], "expr_form": "list"}, {"client": "local_batch", "gather_job_timeout": 5},
], ids=str)
def test_the_fields_that_salts_clients_send_are_taken(api, fields):
    assert api.ask("admin", **{"client": "local", "tgt": "web", "fun": "test.ping"} | fields).result == [{"web": True}]


@pytest.mark.parametrize(("client", "status"), [
    (None, 202), ("local", 202), ("local_async", 202), ("local_batch", 400), ("local_subset", 400),
])
def test_a_batch_or_a_subset_is_not_started_on_all_minions_at_once(api, client, status):
    assert api.send("POST", "/minions", "admin", {"client": client, "tgt": "*", "fun": "test.ping"}).status == status


def test_a_peers_job_that_is_refused_fails(api):
    assert api.web.run("call", "publish.publish", "db", "test.ping").returncode == 0
    assert api.web.run("call", "publish.publish", "db", "grains.items").returncode == 1


def test_no_field_for_a_runner_is_dropped(api):
    [result] = api.ask("admin", client="runner", fun="test.arg", key="a", test=True).result
    assert result["kwargs"] == {"key": "a", "test": True}


def test_an_unknown_field_of_a_login_or_in_a_query(api):
    assert api.send("POST", "/login", data=credentials("admin") | {"expire": 5}).status == 400
    assert api.send("POST", "/?test=True", "admin", {"client": "local", "tgt": "web", "fun": "test.ping"}).status == 400


def test_no_second_request_for_keys_is_dropped(api):
    assert api.send("POST", "/keys", data=[credentials("admin") | {"mid": name} for name in "ab"]).status == 400
    assert api.master.keys("minions") == ["db", "web"]


def test_asking_after_a_job_reaches_only_its_minions(api):
    jid = api.master.launch(*login_flags("pinger"), "web", "test.ping")
    assert api.master.publish(*login_flags("pinger"), "-L", "web", "saltutil.find_job", jid).keys() == {"web"}
    for target in ["db"], ["*"], ["-C", "web and I@secret:w*"], ["-C", "web and I@secret:x*"]:
        assert "Authorization failed" in api.master.run("", *login_flags("pinger"), *target, "saltutil.find_job",
                                                        jid).stderr


def test_asking_after_a_job_without_a_job_cache(lab):
    master = lab.master(external_auth=file_auth(lab.root, RULES), job_cache=False)
    master.start().connect(lab.minion("web", master))
    assert master.run("", *login_flags("pinger"), "-t", 0.1, "web", "test.sleep", 0.5).returncode == 0
    others = master.launch("web", "test.ping")
    assert "Authorization failed" in master.run("", *login_flags("pinger"), "web", "saltutil.find_job", others).stderr


def permissive_pam(lab, account="pam_permit.so"):
    put(lab.root / "pam/fleet", f"auth required pam_permit.so\naccount required {account}\n")
    return {"pam_dir": str(lab.root / "pam"), "auth.pam.service": "fleet"}


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user needs root")
def test_a_job_belongs_to_a_user_of_one_backend(lab):
    rules = {"nobody": ["test.ping"], "root": ["test.ping"]}
    master = lab.master(external_auth=file_auth(lab.root, rules) | {"pam": rules}, publisher_acl=rules,
                        **permissive_pam(lab))
    master.start().connect(lab.minion("web", master))
    lab.root.chmod(0o755)
    jid = master.launch(*login_flags("nobody"), "web", "test.ping")
    ask = ["web", "saltutil.find_job", jid]
    assert master.run("", *login_flags("nobody"), *ask).returncode == 0
    for call in ask, ["--retry", jid]:
        assert "Authorization failed" in master.run("", "-a", "pam", *login_flags("nobody")[2:], *call).stderr
    local = subprocess.run([shutil.copy(BUILD / "bin/brine", lab.root), "-c", master.conf, *ask], user="nobody",
                           text=True, capture_output=True, timeout=TIMEOUT, check=False, cwd="/",
                           env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "Authorization failed" in local.stderr
    operators = master.launch("web", "test.ping")
    assert "Authorization failed" in master.run("", *login_flags("root"), "--retry", operators).stderr


def status_of(api, token):
    return api.send("GET", "/keys", headers={"X-Auth-Token": token}).status


def test_a_token_ends_with_its_account(lab):
    names = ["stays", "leaves", "changes", "listens"]
    master = lab.master(external_auth=file_auth(lab.root, dict.fromkeys(names, EVERYTHING)))
    api = Api(lab, master)
    master.start()
    tokens, users = [api.start().token("stays"), *map(api.token, names[1:])], lab.root / "users"
    whole = users.read_text()
    users.rename(lab.root / "away")
    assert status_of(api, tokens[0]) == 401
    put(users, whole)
    with api.open("GET", "/events", "listens") as stream:
        assert stream.status == 200
        put(users, whole.splitlines()[0] + "\nchanges:another\n")
        assert [status_of(api, token) for token in tokens[:3]] == [200, 401, 401]
        stream.read()
    put(users, whole)
    assert [status_of(api, token) for token in tokens] == [200, 401, 401, 401]


def test_a_token_ends_with_its_account_for_a_command_under_way(lab):
    master = lab.master(external_auth=file_auth(lab.root, RULES))
    master.start().connect(lab.minion("a", master), lab.minion("b", master))
    with Bus(master) as bus, subprocess.Popen(master.argv("", *login_flags("admin"), "-b", 1, "*", "test.sleep", 1.5),
                                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as batch:
        bus.wait("salt/job/*/new", where=lambda job: job["fun"] == "test.sleep")
        put(lab.root / "users", "")
        assert "account has ended" in batch.stderr.read()


@pytest.mark.parametrize("change", ["gpasswd -d ann ops", "usermod -L ann", "usermod -e 1 ann", "userdel ann",
                                    "userdel ann; useradd -u 4322 -G ops -p x1 ann"])
def test_a_token_ends_with_its_account_under_pam(lab, machine, change):
    machine.sh("groupadd ops; useradd -u 4321 -G ops -p x1 ann")
    master = lab.master(external_auth={"pam": {"ops%": ["@wheel"]}}, **permissive_pam(lab, "pam_unix.so"))
    api = Api(lab, master)
    master.prefix = ["nsenter", f"--target={machine.pid}", "--mount"]
    master.start()
    [login] = api.start().send("POST", "/login", data={"eauth": "pam", "username": "ann", "password": "a"}).result
    assert status_of(api, login["token"]) == 200
    machine.sh(change)
    assert status_of(api, login["token"]) == 401


@pytest.mark.parametrize("nobody", ["[]", "None", "''"])
def test_an_empty_list_lets_no_one_into_the_mine(api, nobody):
    for name, allowed in ("open", "web"), ("closed", nobody):
        api.master.publish("db", "mine.send", name, "word", "mine_function=test.echo", f"allow_tgt={allowed}")
    assert json.dumps(api.web.call("mine.get", "db", "open,closed")) == '{"open": {"db": "word"}}'


def test_a_negated_target_lets_no_minion_with_an_unknown_pillar_into_the_mine(api):
    api.master.publish("db", "mine.send", "guarded", "word", "mine_function=test.echo", "allow_tgt=not I@secret:word",
                       "allow_tgt_type=compound")
    api.master.runner("cache.clear_pillar", "web")
    found = api.master.ask(api.web, "mine.get", "db", "guarded")
    api.master.ask(api.web, "saltutil.refresh_pillar", "wait=True")
    assert found == {}


def test_an_empty_list_is_no_target(api):
    assert api.ask("admin", tgt=[], tgt_type="list", fun="test.ping").result == [{}]


def test_an_empty_list_lets_no_address_in(lab):
    master = lab.master()
    assert Api(lab, master, authorized_ips=[]).start().send("GET", "/").status == 403
