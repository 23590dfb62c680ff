"""Secrets stay out of errors, results, events, the log and core dumps."""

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


def said_by(minion, *call):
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
    said = said_by(minion, "state.apply", "case")
    assert shown in said
    assert SECRET not in said


@pytest.mark.parametrize(("text", "shown"), [
    (f"db:\n  password: {SECRET}\n port: 1\n", "password: <redacted>"),
    (f"password: {SECRET}\nport: {{{{ mistyped }}}}\n", "port: {{ mistyped }}"),
    (f"{{% set p = '{SECRET}' %}}\n{{% if %}}\n", "{% set p = <redacted>"),
    (f"key: |\n  {SECRET}\n- a\n", "key: <redacted>"),
])
def test_an_error_in_a_pillar_shows_none_of_its_values(lab, text, shown):
    minion = lab.minion("solo", pillar_safe_render_error=False)
    with_pillar(minion, text)
    said = said_by(minion, "pillar.items")
    assert shown in said
    assert SECRET not in said


URLS = [
    "http://ann:{secret}@127.0.0.1:{port}/f",
    "http://ann:{secret}/x@127.0.0.1:{port}/f",
    "http://ann:x@{secret}#y@127.0.0.1:{port}/f",
    "http://{secret}@127.0.0.1:{port}/f",
    "http://127.0.0.1:{port}/f?a=1&X-Amz-Signature={secret}",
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
    said = json.dumps(results) + said_by(minion, "state.apply", "case") + said_by(minion, "cp.get_url", url, "None")
    assert SECRET not in said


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
""")
    with Bus(master) as bus:
        master.ask(minion, "state.apply", "case")
        bus.wait("salt/state_result/*")
        bus.wait("salt/job/*/prog/*", 2)
        bus.so_far("*")
        assert SECRET not in repr(bus.events) + minion.logged() + master.logged()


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
