"""Secrets stay out of errors, results, events, the log and core dumps."""

import hashlib
import json
import os
import resource
import signal
from pathlib import Path

import psutil
import pytest
from lab import Bus, is_alive, put, until, unused_port
from solo import Solo

SECRET = "hunter2hunter2"


def with_pillar(daemon, text):
    put(daemon.root / "pillar/top.sls", "base: {'*': [app]}")
    put(daemon.root / "pillar/app.sls", text)


def output_of(minion, *call):
    done = minion.run("call", "--log-level=debug", *call)
    return done.stdout + done.stderr


@pytest.mark.parametrize(("password", "sls", "shown"), [
    (SECRET, "one:\n  cmd.run:\n    - name: login -p {{ pillar.p }} now\n   - cwd: /\n", "- name: login -p <redacted>"),
    (f"*{SECRET}", "one:\n  test.nop:\n    - password: {{ pillar.p }}\n", "- password: <redacted>"),
    (f"!{SECRET}", "one:\n  test.nop:\n    - password: {{ pillar.p }}\n", "- password: <redacted>"),
    (f"a\n{SECRET}\nb", "one:\n  test.nop:\n    - key: |\n        {{ pillar.p }}\n", "5 | <redacted>"),
    (SECRET, '#!jinja|json\n{"one": {"test.nop": [{"a": {{ pillar.p }}}]}}', '{"one": {"test.nop": [{"a": <redacted>'),
    (SECRET, "{% load_yaml as data %}\na: {{ pillar.p }}\n b: 1\n{% endload %}", "a: <redacted>"),
    (SECRET, "{% import_yaml 'other.yml' as data %}", "wrong: indent"),
    (f"a: {SECRET}: b", "{{ pillar.p | load_yaml }}", "a: <redacted>"),
])
def test_an_error_shows_no_value_that_a_template_filled_in(lab, password, sls, shown):
    minion = lab.minion("solo")
    with_pillar(minion, json.dumps({"p": password}))
    put(minion.root / "files/case.sls", sls)
    put(minion.root / "files/other.yml", "a: {{ salt['pillar.get']('p') }}\n  wrong: indent\n")
    output = output_of(minion, "state.apply", "case")
    assert shown in output
    assert SECRET not in output


@pytest.mark.parametrize(("text", "shown"), [
    (f"db:\n  password: {SECRET}\n port: 1\n", "password: <redacted>"),
    (f"password: {SECRET}\nport: {{{{ mistyped }}}}\n", "port: {{ mistyped }}"),
    (f"{{% set p = '{SECRET}' %}}\n{{% if %}}\n", "{% set p = <redacted>"),
    (f"db_password: {{{{ '{SECRET}' + 1 }}}}\n", "db_password: {{ <redacted>"),
    (f"a: {{{{ '{SECRET}' }}}}\nb: {{{{ 'port' + 1 }}}}\n", "b: {{ 'port' + 1 }}"),
    (f"key: |\n  {SECRET}\n- a\n", "key: <redacted>"),
])
def test_an_error_in_a_pillar_shows_none_of_its_values(lab, text, shown):
    minion = lab.minion("solo", pillar_safe_render_error=False)
    with_pillar(minion, text)
    output = output_of(minion, "pillar.items")
    assert shown in output
    assert SECRET not in output


@pytest.mark.parametrize(("key", "secret"), [("db_password", "swordfish"), ("p", SECRET), ("token", "it's\\swordfish")])
@pytest.mark.parametrize("sls", [
    "include: [other]\nlogin @: test.nop", "login @: test.nop\nlogin @: test.nop",
    "one:\n  cmd.run:\n    - name login @", "one:\n  test.nop:\n    - listen: [cmd: login @]",
    "{{ {}[pillar.KEY] }}", "{{ salt['file.read'](pillar.KEY) }}",
    "#!py\ndef run():\n    return int(__pillar__['KEY'])",
    "one:\n  file.managed:\n    - name: ROOT/f\n    - template: jinja\n    - contents: a @ {{ '{{' }} nope }}",
])
def test_no_error_quotes_a_secret_of_the_pillar(lab, key, secret, sls):
    minion = lab.minion("solo")
    with_pillar(minion, "#!json\n" + json.dumps({key: secret}))
    for name, text in ("case", sls), ("other", "login @: test.nop"):
        text = text.replace("@", "{{ pillar.KEY }}").replace("KEY", key).replace("ROOT", str(minion.root))
        put(minion.root / f"files/{name}.sls", text)
    output = output_of(minion, "state.apply", "case")
    assert "<redacted>" in output
    assert secret[-9:] not in output


def test_no_error_quotes_a_password_of_digits(lab):
    minion = lab.minion("solo")
    with_pillar(minion, "db: {password: 91827364, port: 5432}")
    put(minion.root / "files/case.sls", "{{ salt['file.read']('/no/' ~ pillar.db.port ~ '/' ~ pillar.db.password) }}")
    assert "/no/5432/<redacted>" in output_of(minion, "state.apply", "case")


@pytest.mark.parametrize("name", ["webserver", "postgresql.server.tuning", "/srv/app2/releases/current"])
def test_an_error_quotes_a_name_of_the_pillar(lab, name):
    minion = lab.minion("solo")
    with_pillar(minion, f"role: {name}")
    put(minion.root / "files/case.sls", "{{ {}[pillar.role] }}")
    assert name in output_of(minion, "state.apply", "case")


@pytest.mark.parametrize("content", ["contents_pillar: word", "contents: 'key {{ pillar.word }}', show_changes: false"])
def test_a_check_that_quotes_the_file_shows_no_secret_of_the_pillar(lab, content):
    minion = lab.minion("solo")
    with_pillar(minion, f"word: {SECRET}")
    put(minion.root / "files/case.sls", f"{minion.root}/f:\n  file.managed: [check_cmd: '! cat', {content}]")
    output = output_of(minion, "state.apply", "case")
    assert ("check_cmd execution failed" in output, SECRET in output) == (True, False)


URLS = [
    "http://ann:{secret}@127.0.0.1:{port}/f",
    "http://ann:{secret}/x@127.0.0.1:{port}/f",
    "http://ann:x@{secret}#y@127.0.0.1:{port}/f",
    "http://{secret}@127.0.0.1:{port}/f",
    "HTTP://{secret}@127.0.0.1:{port}/f",
    "http://127.0.0.1:{port}/f?a=1&X-Amz-Signature={secret}",
    "http://127.0.0.1:{port}/f?t=0123{secret}",
    "http://127.0.0.1:{port}/f?token=a){secret}",
    "ftp://ann:{secret}@127.0.0.1:{port}/f",
]


@pytest.mark.parametrize("url", URLS)
def test_no_result_or_log_shows_the_credentials_of_a_url(lab, url):
    minion = lab.minion("solo")
    url = url.format(secret=SECRET, port=unused_port())
    states = {
        "managed": {"file.managed": [{"name": f"{minion.root}/f"}, {"source": url}, {"skip_verify": True}]},
        "hash": {"file.managed": [{"name": f"{minion.root}/g"}, {"source": url}, {"source_hash": url}]},
        "archive": {"archive.extracted": [{"name": f"{minion.root}/a"}, {"source": url}, {"skip_verify": True},
                                          {"archive_format": "tar"}]},
        url: {"git.latest": [{"target": f"{minion.root}/r"}]},
        "cached": {"file.cached": [{"name": url}, {"skip_verify": True}]},
        "query": {"http.query": [{"name": url}, {"status": 200}]},
        "command": {"cmd.run": [{"name": f"echo '{url}'; false"}]},
        "after": {"test.nop": [{"require": [{"git": url}]}]},
    }
    put(minion.root / "files/case.sls", "#!json\n" + json.dumps(states))
    results = minion.call("state.apply", "case")
    assert [result["result"] for result in results.values()] == [False] * len(states)
    output = json.dumps(results) + output_of(minion, "state.apply", "case")
    output += output_of(minion, "cp.get_url", url, "None")
    assert SECRET not in output


def test_a_failed_download_shows_no_value_of_its_query(lab):
    solo = Solo(lab)
    source = f"http://127.0.0.1:{unused_port()}/f?t={SECRET}"
    assert "/f?t=<redacted>" in solo.refusal("file.managed", solo.root / "f", source=source, skip_verify=True)


@pytest.mark.parametrize("text", [
    "ssh://git@example.org/r.git", "https://example.org:8443/@scope/name", "http://[::1]:80/a?page=2&author=ann",
    "salt://a?saltenv=dev", "file:///srv/a@b",
])
def test_a_url_without_secrets_is_shown_as_it_is(lab, text):
    assert Solo(lab).once("test.succeed_without_changes", text)["name"] == text


def test_states_that_differ_only_in_their_secrets_keep_their_results(lab):
    minion = lab.minion("solo")
    put(minion.root / "files/case.sls", "one:\n  test.nop:\n    - names: ['http://a:1@h', 'http://a:2@h']\n")
    assert len(minion.call("state.apply", "case")) == 2


def test_no_event_of_a_state_under_no_log_shows_its_secret(lab):
    master = lab.master(state_events=True).start()
    minion = master.connect(lab.minion("web", master))
    put(master.root / "files/case.sls", f"""
one:
  cmd.run:
    - name: echo {SECRET}; false
    - no_log: true
    - fire_event: true
two:
  cmd.run:
    - names: [echo {SECRET}]
    - no_log: true
    - parallel: true
three:
  test.nop:
    - require: [one]
false {SECRET}:
  cmd.run:
    - no_log: true
    - fire_event: true
four:
  test.nop:
    - require: [false {SECRET}]
misspelt:
  test.nop:
    - requires: [cmd: false {SECRET}]
replaced:
  test.nop:
    - require: [cmd: false {SECRET}]
    - require: [one]
""")
    with Bus(master) as bus:
        master.ask(minion, "state.apply", "case")
        bus.wait("salt/state_result/*")
        bus.wait("salt/job/*/prog/*", 2)
        bus.so_far("*")
        assert SECRET not in repr(bus.events) + minion.logged() + master.logged()


@pytest.mark.parametrize("requisite", ["require: [absent]", "require: one", "require: [[one]]", "use: [absent]"])
def test_an_error_about_a_requisite_does_not_show_a_command_under_no_log(lab, requisite):
    minion = lab.minion("solo")
    put(minion.root / "files/case.sls", f"true {SECRET}:\n  cmd.run:\n    - no_log: true\n    - {requisite}\n")
    output = output_of(minion, "state.apply", "case")
    assert "hidden ID" in output and SECRET not in output


def test_neither_the_job_cache_nor_an_event_shows_the_credentials_of_a_url(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master))
    url = f"http://ann:{SECRET}@127.0.0.1/f"
    with Bus(master) as bus:
        assert master.ask(minion, "hashutil.digest", url) == hashlib.md5(url.encode()).hexdigest()
        minion.call("hashutil.digest", url)
        listed = master.run("run", "jobs.list_jobs").stdout
        assert listed.count("http://<redacted>@127.0.0.1/f") == 2
        bus.so_far("*")
        assert SECRET not in repr(bus.events) + listed
    first = master.run("", "--show-jid", "web", "cmd.run", f"echo {url} >> {minion.root}/urls; false")
    master.run("", f"--retry={first.stdout.split()[1]}")
    assert (minion.root / "urls").read_text().split() == [url, url]


@pytest.mark.once
@pytest.mark.skipif(Path("/proc/sys/kernel/core_pattern").read_text()[0] in "|/@", reason="dumps go elsewhere")
@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_CORE)[1] == 0, reason="no process may dump its core")
def test_only_the_programs_that_a_job_starts_dump_their_core(lab):
    master = lab.master().start()
    minion = lab.minion("web", master)
    put(master.root / "files/_modules/own.py", "import os\ndef crash(path):\n    os.chdir(path)\n    os.abort()\n")
    dumps = minion.root / "dumps"
    dumps.mkdir()
    minion.prefix = ["sh", "-c", f'cd {dumps}; ulimit -c "$(ulimit -Hc)"; exec "$@"', "sh"]
    master.connect(minion)
    master.ask(minion, "saltutil.sync_modules")
    master.ask(minion, "own.crash", dumps)
    worker = psutil.Process(minion.workers()["jobs"]["pid"])
    where = Path(worker.cwd())
    before = set(os.listdir(where))
    worker.send_signal(signal.SIGABRT)
    until(lambda: not is_alive(worker), "the worker's end")
    assert set(os.listdir(where)) == before
    assert not os.listdir(dumps)
    master.await_answer(minion)
    master.ask(minion, "cmd.run", "kill -ABRT $$", f"cwd={dumps}")
    assert os.listdir(dumps)


def test_no_log_hides_all_parts_of_a_result(lab):
    solo = Solo(lab, **{"hosts.file": str(put(lab.root / "hosts", f"192.0.2.1 {SECRET}\n"))})
    url = f"http://127.0.0.1:{unused_port()}/{SECRET}"
    results = [solo.expect("failed", "http.query", url, status=200, no_log=True),
               solo.expect("changed", "host.present", SECRET, ip="192.0.2.2", no_log=True),
               solo.expect("changed", "file.directory", solo.root / SECRET, no_log=True)]
    assert SECRET not in json.dumps(results) and len(results[1]["warnings"]) == 1


def test_no_change_shows_the_password_of_a_share(machine):
    machine.sh(f"mkdir /srv/x; mount -t tmpfs a /srv/x; echo a /srv/x tmpfs password=old-{SECRET} >/etc/fstab")
    arguments = {"device": "a", "fstype": "tmpfs", "opts": f"ro,pass={SECRET}"}
    [result] = machine.run([("mount.mounted", "/srv/x", arguments)], "test=True")
    assert "(pass=<redacted>,ro)" in result["changes"]["umount"] and SECRET not in json.dumps(result)
