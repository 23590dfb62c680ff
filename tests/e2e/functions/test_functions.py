"""Execution functions, through real programs. The expected values are Salt's, but for docs/differences.md."""

import concurrent.futures
import http.server
import json
import os
import shlex
import threading

import psutil
import pytest
from lab import is_alive, put, until

GRAINS = {"role": "web", "site": {"rack": "a1"}, "tags": ["edge", "eu"]}


@pytest.fixture(scope="module")
def solo(module_lab):
    minion = module_lab.minion("solo", grains=GRAINS, limits={"files": 9})
    put(minion.root / "pillar/top.sls", "base: {'*': [data]}")
    put(minion.root / "pillar/data.sls", "limits: {files: 1, procs: 5}")
    put(minion.root / "files/app/defaults.yaml", "db: {port: 5432}")
    put(minion.root / "files/app/conf/args.sh", 'printf "%s|" "$@" {{ word }}; exit 2')
    return minion


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = module_lab.master().start()
    return master, master.connect(module_lab.minion("web1", master))


def failure(minion, *call):
    done = minion.run("call", *call)
    assert done.returncode != 0
    return done.stdout + done.stderr


@pytest.mark.parametrize("call, expected", [
    ("test.arg_repr 1 [a]", {"args": "(1, ['a'])"}),
    ("test.cross_test cmd.run '[echo a | b]'", "a | b"),
    ("test.try no.such", None),
    ("cmd.run 'echo a | tr a b; echo c >&2'", "b\nc"),
    ("cmd.run_stderr 'echo a; echo c >&2'", "c"),
    ("cmd.run 'echo $A $LC_TIME ${HOME:-none} $PWD' 'env=[{A: 1}]' clean_env=True cwd=/usr", "1 C none /usr"),
    ("cmd.run 'echo $HOME \"a  b\"' python_shell=False", "$HOME a  b"),
    ("cmd.run 'cat; umask' umask=027 'stdin=a\\nb' rstrip=False", "a\nb0027\n"),
    ("cmd.run \"printf 'a\\377'\"", "a\ufffd"),
    ("cmd.run 'echo {{ grains.role }}' template=jinja", "web"),
    ("cmd.retcode 'exit 3' success_retcodes=2,3", 0),
    ("cmd.retcode 'echo fine; exit 3' success_stdout=[fine]", 0),
    ("cmd.retcode 'kill -9 $$'", -9),
    ("cmd.exec_code sh 'echo $1' args=[given]", "given"),
    ("cmd.script salt://app/conf/args.sh \"args=a 'b c'\" template=jinja word=d", {"stdout": "a|b c|d|", "retcode": 2}),
    ("cmd.script salt://absent.sh", {"retcode": 1, "cache_error": True}),
    ("cmd.which_bin [no-such-program,/bin/sh]", "/bin/sh"),
    ("grains.item id site:rack nope sanitize=True", {"id": "MINION.DOMAINNAME", "site:rack": "a1", "nope": ""}),
    ("grains.filter_by '{e?: {a: 1}, all: {a: 0, b: 2}}' tags base=all 'merge={c: 3}'", {"a": 1, "b": 2, "c": 3}),
    ("config.get limits merge=recurse", {"files": 9, "procs": 5}),
    ("config.get limits:procs omit_pillar=True default=unset", "unset"),
    ("config.get grains:role", "web"),
    ("config.merge limits", {"files": 9, "procs": 5}),
    ("config.option 'rol?' wildcard=True", {"role": "web"}),
    ("defaults.get app:db:port", 5432),
    ("defaults.update '{n: {l: [2]}, o: ~}' '{l: [1]}'", {"n": {"l": [1, 2]}, "o": {"l": [1]}}),
    ("slsutil.merge '{a: 1, b: 2}' '{a: 3, c: 4}' strategy=list", {"a": [1, 3], "b": 2}),
    ("slsutil.serialize yaml '{b: [1], a: é}'", 'a: "\\xE9"\nb: [1]'),
    ("slsutil.findup app/conf defaults.yaml", "app/defaults.yaml"),
    ("match.compound 'G@tags:eu and I@limits:procs:5 and not db*'", True),
    ("match.glob 'db*' minion_id=db1", True),
    ("match.ifelse 'db*' 1 'so*' 2 3", 2),
    ("file.dirname a//b/", "a//b"),
    ("file.join /x /a b", "/a/b"),
    ("user.info root", {"uid": 0, "name": "root"}),
    ("sys.list_modules 'sl*'", ["slsutil"]),
    ("sys.argspec grains.equals", {"grains.equals": {"args": ["key", "value"], "defaults": None, "varargs": None,
                                                     "kwargs": None}}),
])
def test_result(solo, call, expected):
    got = solo.call(*shlex.split(call))
    if isinstance(expected, dict):
        got = {key: got[key] for key in expected}
    assert got == expected


@pytest.mark.parametrize("argument, message", [
    ("runas=no-such-user", "no-such-user"), ("cwd=relative", "relative"), ("umask=9", "umask"),
    ("cdw=/", "did you mean 'cwd'"), ("output_encoding=klingon", "klingon"), ("shell=/no/shell", "/no/shell"),
])
def test_a_command_that_cannot_run_as_asked_does_not_run(solo, tmp_path, argument, message):
    assert message in failure(solo, "cmd.run", f"touch {tmp_path}/ran", argument)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_runas_gives_the_users_own_environment(solo):
    assert solo.call("cmd.exec_code", "sh", "echo $(id -un) $USER", "runas=nobody", "shell=/bin/sh") == "nobody nobody"


def test_a_timeout_keeps_the_output_so_far(solo):
    result = solo.call("cmd.run_all", "echo early; sleep 100", "timeout=0.5")
    assert (result["retcode"], result["stdout"]) == (1, "echo early; sleep 100 : Timed out after 0.5 seconds\nearly")


def test_a_background_script_runs_and_is_removed(solo, tmp_path):
    put(solo.root / "files/late.sh", "touch done")
    assert solo.call("cmd.script", "salt://late.sh", f"cwd={tmp_path}", "bg=True")["retcode"] is None
    until(lambda: os.listdir(tmp_path) == ["done"], "the script to end")


def test_globs_limit_the_commands_of_jobs(lab):
    minion = lab.minion("strict", cmd_whitelist_glob=["echo *"], cmd_blacklist_glob=["*secret*"])
    assert minion.call("cmd.run", "echo fine") == "fine"
    for call in (["cmd.run", "echo secret"], ["cmd.shell", "id"], ["cmd.exec_code", "sh", "id"]):
        assert "not permitted" in failure(minion, *call)


def test_a_commands_secrets_stay_out_of_the_log(solo):
    message = failure(solo, "-l", "all", "cmd.run", "cmd=T=marker false marker", "env={A: marker}", "stdin=marker")
    assert "failed with return code: 1" in message and "marker" not in message


def test_the_layers_of_grains(lab):
    minion = lab.minion("layers", grains={"site": {"row": 2}, "kept": 1}, grains_deep_merge=True,
                        grains_blacklist=["cpu_*", "ke(rnel|pt)"])
    put(minion.conf / "grains", "\ufeffsite: {rack: a1, row: 1}\r\nos: Mine")
    grains = minion.call("grains.items")
    assert (grains["site"], grains["os"], grains["kept"]) == ({"rack": "a1", "row": 2}, "Mine", 1)
    assert "127.0.0.1" in grains["ipv4"] and not {"cpu_model", "kernel"} & set(grains)
    put(minion.conf / "grains", "a: 1\nb: c: d\n")
    assert f"{minion.conf}/grains, line 2" in failure(minion, "test.ping")


def test_editing_grains(lab):
    minion = lab.minion("edited")
    saved = put(minion.conf / "grains", "{site: {rack: a1}, old: 1}")
    saved.chmod(0o600)
    for call in ["grains.append site:roles [a,b]", "grains.remove site:roles a", "grains.delkey old"]:
        minion.call(*shlex.split(call))
    assert "force=True" in failure(minion, "grains.set", "site", "plain")
    assert saved.read_text() == "site:\n  rack: a1\n  roles:\n  - b\n"
    assert saved.stat().st_mode & 0o777 == 0o600


def test_grains_that_are_set_at_once_are_all_kept(fleet):
    master, minion = fleet
    names = [f"g{n}" for n in range(8)]
    with concurrent.futures.ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: master.ask(minion, "grains.setval", name, 1), names))
    assert master.ask(minion, "grains.item", *names) == dict.fromkeys(names, 1)


@pytest.mark.parametrize("function, timeout", [("kill_job", []), ("term_job", ["timeout=100"])])
def test_ending_a_job_ends_its_commands(fleet, tmp_path, function, timeout):
    master, minion = fleet
    pidfile = put(tmp_path / "pid", "")
    jid = master.launch(minion.id, "cmd.run", f"sleep 100 & echo $! > {pidfile}; wait", *timeout)
    sleeper = psutil.Process(int(until(pidfile.read_text, "the command to start")))
    assert [job["jid"] for job in master.ask(minion, "saltutil.is_running", "cmd.*")] == [jid]
    assert jid in master.ask(minion, f"saltutil.{function}", jid)
    until(lambda: not is_alive(sleeper), "the command to end")
    until(lambda: master.ask(minion, "saltutil.find_job", jid) == {}, "the job to end")


class PathEcho(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path}).encode())

    def log_message(self, *args):
        pass


def test_sdb(lab, monkeypatch):
    monkeypatch.setenv("BRINE_TEST_ROLE", "cache")
    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), PathEcho) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        minion = lab.minion(
            "keeper", grains={"role": "sdb://own/BRINE_TEST_ROLE"}, own={"driver": "env"},
            vault={"driver": "yaml", "files": [str(put(lab.root / "vault", "db: {pass: s3}"))]},
            web={"driver": "rest", "keys": {"url": f"http://127.0.0.1:{server.server_port}/{{{{ user }}}}"}},
            remote="sdb://web/keys?user=ann")
        assert minion.call("config.get", "remote") == {"path": "/ann"}
    assert minion.call("grains.get", "role") == "cache"
    assert minion.call("sdb.get", "sdb://vault/db:pass") == "s3"
    assert minion.call("sdb.get", "plain") == "plain"
    assert "profile" in failure(minion, "sdb.get", "plain", "strict=True")
    assert "profile" in failure(minion, "sdb.get", "sdb://unknown/key")
