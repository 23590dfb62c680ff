"""Salt's configuration files, as people write and save them."""

import json

import pytest
from lab import put


@pytest.fixture
def solo(lab):
    """A masterless minion whose own settings are in a drop-in, so that a test can write the main file."""
    minion = lab.minion("solo")
    put(minion.conf / "minion.d/00-lab.conf", json.dumps(minion.options))
    return minion


@pytest.mark.parametrize("saved, note", [
    (b"note: kept\r\n", "kept"), (b"\xef\xbb\xbfnote: kept\n", "kept"), (b"note: kept", "kept"),
    ("note: Zürich\n".encode("utf-16"), "Zürich"), (b"note: [on, 0644, '1.10']\n", [True, 644, "1.10"]),
    (b"#note: kept\n", ""), (b"", ""),
], ids=["CRLF", "BOM", "no last newline", "UTF-16", "scalars", "comments only", "empty"])
def test_a_file_as_it_was_saved(solo, saved, note):
    put(solo.conf / "minion", saved)
    assert solo.call("config.get", "note") == note


def test_includes_merge_with_each_other_and_replace_the_main_file(solo):
    put(solo.conf / "minion", "site: {main: 1}\nlast: main\ninclude: [extra/*.yml, absent]\n")
    put(solo.conf / "minion.d/20.conf", "site: {late: 1, winner: late, list: [b]}\nlast: drop-in\n")
    put(solo.conf / "minion.d/10.conf", "site: {early: 1, winner: early, list: [a]}\n")
    put(solo.conf / "minion.d/30.conf.bak", "site: {winner: backup}\n")
    put(solo.conf / "extra/a.yml", "include: deeper\n")
    put(solo.conf / "extra/deeper", "last: included\n")
    assert solo.call("config.get", "site") == {"early": 1, "winner": "late", "list": ["a", "b"], "late": 1}
    assert solo.call("config.get", "last") == "included"


@pytest.mark.parametrize("text, message", [
    ("a: 1\nlog_level: info: oops\n", "line 2"),
    ("a: 1\n\nmaster_port: high\n", "line 3: master_port must be a port"),
    ("transport: ws\n", "line 1: transport must be one of zeromq|tcp, not 'ws'"),
    ("a: 1\nlog_level: loud\n", "line 2: log_level must be a log level"),
    ("heartbeat_interval: -1\n", "heartbeat_interval must be a number from 0 up"),
    ("a: 1\nenvironment: {driver: env}\n", "line 2, under its older name environment: saltenv must be"),
    ("grains: [a]\n", "grains must be a map"),
    ("a: 1\na: 2\n", "line 2"),
    ("- a list\n", "holds a list"),
    ("a: 1\nsudo_user: root\n", "line 2: sudo_user restricts access"),
    ("include: bad.conf\n", "does a file include itself?"),
])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(solo, text, message):
    bad = put(solo.conf / "minion.d/bad.conf", text)
    for program, args in (("call", ["test.ping"]), ("minion", [])):
        done = solo.run(program, *args)
        assert done.returncode == 1 and str(bad) in done.stderr and message in done.stderr


def test_settings_that_restrict_nothing_are_no_obstacle(solo):
    put(solo.conf / "minion", "sudo_user: ''\nssl: null\nmodule_executors: [direct_call]\nmaster_port: '4506'\n")
    assert solo.call("test.ping") is True


def test_root_dir_goes_before_each_path_once(lab):
    minion = lab.minion("solo", pki_dir="/keys", cachedir="relative/cache/that/is/long/enough/for/the/sockets")
    assert minion.call("config.get", "pki_dir") == f"{minion.root}/keys"
    assert minion.call("config.get", "cachedir").startswith(f"{minion.root}/relative/cache")
    assert minion.call("config.get", "sock_dir") == f"{minion.root}/run"


def test_the_id_is_generated_once_and_then_kept(lab):
    minion = lab.minion("solo", id=None)
    generated = minion.call("grains.get", "id")
    assert (minion.root / "etc/salt/minion_id").read_text() == generated
    put(minion.root / "etc/salt/minion_id", "\ufeffkept\r\n")
    assert minion.call("grains.get", "id") == "kept"
    assert minion.configure(id=42, append_domain="example.org").call("grains.get", "id") == "42.example.org"


@pytest.mark.parametrize("role", ["master", "minion"])
def test_check_config_tells_the_kinds_of_unused_option_apart_and_changes_nothing(lab, role):
    daemon = lab.master() if role == "master" else lab.minion("one", id="")
    other = "master_port" if role == "master" else "auto_accept"
    put(daemon.conf / f"{role}.d/more.conf", f"log_levle: info\npub_hwm: 5\n{other}: 1\nour_own_setting: 1\n")
    before = sorted(daemon.root.rglob("*"))
    done = daemon.run(role, "--check-config")
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and sorted(daemon.root.rglob("*")) == before
    assert lines[0].endswith("more.conf, line 1: there is no option log_levle; did you mean log_level?")
    assert "ignores Salt's option pub_hwm" in lines[1] and f"ignores {other} here" in lines[2]
    assert "our_own_setting is none of" in lines[3] and lines[4].endswith("has no errors.")


@pytest.mark.parametrize(("options", "cause"), [
    ({"ret_port": "many"}, "ret_port must be a port"),
    ({"fips_mode": True}, "fips_mode restricts access"),
    ({"user": "nobody-at-all"}, "does not exist"),
    ({"ssl": {"certfile": "/nonexistent"}, "transport": "tcp"}, "/nonexistent"),
    ({"engines": [5]}, "engines"),
])
def test_check_config_fails_for_what_would_stop_the_daemon(lab, options, cause):
    done = lab.master(**options).run("master", "--check-config")
    assert done.returncode == 1 and cause in done.stderr
