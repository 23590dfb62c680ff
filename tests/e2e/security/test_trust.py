"""Guards that hold for a whole kind of request, file or process. docs/security.md names the others' tests."""

import contextlib
import os
import re
import stat
import subprocess
from pathlib import Path

import msgpack
import pytest
from cryptography.hazmat.primitives import serialization
from keys import public_pem
from lab import BRINE, BUILD, PROJECT, Bus, put, until
from peer import Refused, seal

pytestmark = pytest.mark.xdist_group("trust")
CONFINED = ["events", "publisher", "router"]
SAMPLES = {"any": "x", "text": "x", "int": 0, "list": ["x"], "map": {}, "jid": "1"}
CANARY = "the canary's own words"


@pytest.fixture(scope="module")
def master(module_lab):
    made = module_lab.master(file_recv=True, log_level_logfile="debug", peer_run={".*": ["test.arg"]})
    put(made.root / "files/honest", "honest")
    put(made.root / "pillar/top.sls", "base: {}")
    return made.start()


@pytest.fixture(scope="module")
def table():
    """(cmd, sender, {field: type}) for each request that the master serves."""
    rows = subprocess.check_output([BUILD / "tools/list_requests"], text=True).splitlines()
    assert len(rows) > 30
    return [(cmd, sender, dict(field.split(":") for field in fields)) for cmd, sender, *fields in map(str.split, rows)]


def sample(fields):
    return {name: SAMPLES[kind] for name, kind in fields.items()}


def refusals(master):
    return sum(worker["figures"].get("refused", 0) for name, worker in master.workers().items() if "request" in name)


def test_each_request_is_refused_to_every_sender_that_its_row_does_not_name(master, table, join):
    peer = join(master)
    key = master.local_key()
    for cmd, sender, fields in table:
        load, before, expected = sample(fields) | {"id": peer.id}, refusals(master), 0
        if sender in ("minion", "local"):
            assert peer.clear(cmd=cmd, **load) == peer.clear(cmd=cmd, **load, key=key) == "bad load", cmd
            expected += 2
        if sender == "caller":
            assert peer.clear(cmd=cmd, **load)["error"]["name"] == "AuthenticationError", cmd
            expected += 1
        if sender != "minion":
            with pytest.raises(Refused):
                peer.request(cmd, **load, key=key)
            expected += 1
        assert refusals(master) - before == expected, cmd
    assert "does not serve" in peer.clear(cmd="_prep_auth_info")["error"]["message"]
    assert peer.request("_file_list", saltenv="base") == ["honest"]


def test_no_request_is_served_under_an_older_protocol(master, table, join):
    peer = join(master)
    for cmd, _, fields in table:
        load = sample(fields) | {"cmd": cmd, "id": peer.id, "tok": peer.token}
        for version in ({}, {"version": 1}, {"version": 2}, {"version": "3"}, {"version": float("nan")}):
            assert peer.exchange({"enc": "clear", "load": load} | version) == "bad load"
            for key in (peer.aes, peer.session):
                assert peer.exchange({"enc": "aes", "id": peer.id, "load": seal(key, load)} | version) == "bad load"
    assert peer.request("_file_envs") == ["base"]


def outside_of(master):
    """All that lies beside the directories in which the master may write."""
    own = [master.root / name for name in ("cache", "run", "log", "stderr")] + [master.root / "pki/minions"]
    return {path: path.is_file() and path.read_bytes() for path in master.root.parent.rglob("*")
            if not any(path.is_relative_to(directory) for directory in own)}


def test_no_field_of_any_request_leads_out_of_its_directory(master, table, join):
    peer = join(master)
    for directory in (master.root, master.root.parent):
        put(directory / "canary", CANARY)
        put(directory / "top.sls", "base: {'*': [canary]}")
        put(directory / "canary.sls", f"secret: {CANARY}")
    names = [str(master.root / "canary"), str(master.root), "..", "../", "honest/../../canary", "..\\canary",
             "honest\0/../../canary", "|../canary", "%2e%2e/canary", "base/../..", "../canary?saltenv=base",
             *("../" * depth + "canary" for depth in range(1, 7))]
    honest = {"path": "honest", "saltenv": "base"}
    before, replies = outside_of(master), []
    for cmd, sender, fields in table:
        usual = sample(fields) | {name: honest[name] for name in honest if fields.get(name) == "text"}
        for field, kind in fields.items() if sender == "minion" else []:
            for name in names:
                forms = {"list": [[name], name.split("/")], "map": [{name: name}], "int": []}.get(kind, [name])
                for form in forms:
                    with contextlib.suppress(Refused):
                        replies.append(peer.request(cmd, **usual | {field: form}))
    for name in names:
        answer = peer.clear(cmd="_auth", id=name, pub=public_pem(peer.key), nonce="0")
        assert "/" not in name or msgpack.unpackb(answer["load"])["ret"] is False
    assert len(replies) > 500 and "own words" not in str(replies)
    assert outside_of(master) == before
    assert peer.request("_serve_file", **honest, loc=0)["data"] in ("honest", b"honest")


def test_after_more_bad_requests_than_handlers_a_minion_still_signs_in(master, table, join):
    peer = join(master)
    for cmd, sender, fields in table:
        for field in fields if sender == "minion" else []:
            for wrong in (None, -1, 2**63, 1.5, b"\xff", [[None]], {None: {}}, True):
                with contextlib.suppress(Refused):
                    peer.request(cmd, **sample(fields) | {field: wrong})
    join(master)
    assert all(worker["restarts"] == 0 for worker in master.workers().values())


def memory_of(pid):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
            yield os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))


@pytest.mark.once
def test_the_workers_that_hold_connections_hold_no_key(master, join):
    peer = join(master)
    pem = (master.root / "pki/master.pem").read_bytes()
    prime = serialization.load_pem_private_key(pem, None).private_numbers().p
    secrets = [prime.to_bytes(128, "big")[40:72], prime.to_bytes(128, "little")[40:72], pem.splitlines()[12],
               (master.root / "run/master_secrets").read_bytes()[8:40], peer.aes]

    def holds_a_secret(name):
        return any(secret in part for part in memory_of(master.workers()[name]["pid"]) for secret in secrets)

    assert holds_a_secret("request-1")
    assert not list(filter(holds_a_secret, CONFINED))


@pytest.mark.once
def test_those_workers_are_confined_and_still_log(master, join):
    for name, worker in master.workers().items():
        status = Path(f"/proc/{worker['pid']}/status").read_text()
        own_filters = re.search(r"Seccomp_filters:.*", status)[0] not in Path("/proc/self/status").read_text()
        assert own_filters == (name in CONFINED)
        assert name not in CONFINED or "NoNewPrivs:\t1" in status
    peer = join(master)
    peer.subscribe()
    line = rf"\[publisher *\]\[INFO *\]\[{master.workers()['publisher']['pid']}\] The minion {peer.id} has subscribed"
    until(lambda: re.search(line, (master.root / "log").read_text()), "the publisher's line in the log")


@pytest.mark.once
@pytest.mark.parametrize("program", sorted(path.stem for path in PROJECT.glob("cli/brine*.c")))
def test_the_programs_are_hardened(program):
    shown = subprocess.check_output(["readelf", "--wide", "--segments", "--dynamic", "--dyn-syms",
                                     BRINE.bin_dir / program], text=True)
    assert re.search(r"Flags: NOW PIE", shown) and "GNU_RELRO" in shown and re.search(r"GNU_STACK.* RW +0x", shown)
    assert "__stack_chk_fail" in shown and "printf_chk" in shown
    assert not re.search(r"UND (system|popen|gets|mktemp|tmpnam)@", shown)


def test_under_umask_0_no_secret_is_open_to_others(lab):
    master = lab.master(makes_keys=True)
    minion = lab.minion("one", master, makes_keys=True, minion_pillar_cache=True, cache_jobs=True)
    for daemon in (master, minion):
        daemon.prefix = ["sh", "-c", 'umask 0; exec "$@"', "sh"]
    put(master.root / "pillar/top.sls", "base: {'*': [secret]}")
    put(master.root / "pillar/secret.sls", "word: {{ 'sesame' | upper }}")
    put(master.root / "files/secret.sls", f"""
{minion.root}/conf: {{file.managed: [source: salt://conf, template: jinja, mode: '0600', backup: minion]}}
echo {{{{ pillar.word }}}}: cmd.run""")
    master.start().connect(minion)
    for text in ("{{ pillar.word }}", "{{ pillar.word }} again"):
        put(master.root / "files/conf", text)
        assert all(state["result"] for state in master.ask(minion, "state.apply", "secret").values())
    holders = [path for path in lab.root.rglob("*")
               if path.is_file() and re.search(rb"SESAME|PRIVATE KEY", path.read_bytes())]
    holders += [master.root / "run/master_secrets", *master.root.glob("cache/.*_key")]
    assert len(holders) >= 6
    assert [path for path in holders if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []
    own = [daemon.root / name for daemon in (master, minion) for name in ("pki", "cache", "run")]
    assert [path for directory in own for path in [directory, *directory.rglob("*")]
            if not path.is_socket() and path.stat().st_mode & stat.S_IWOTH] == []


def test_data_is_never_run_as_code(lab):
    text = "{{ 6 * 7 }} {% include 'x' %}"
    master = lab.master().start()
    minion = master.connect(lab.minion("one", master, grains={"motto": text}))
    put(master.root / "pillar/top.sls", "base: {'*': [echo]}")
    put(master.root / "pillar/echo.sls", "motto: {{ grains.motto | json }}")
    put(master.root / "files/tagged.sls", f"a: !!python/object/apply:os.system ['touch {lab.root}/ran']")
    assert minion.call("pillar.item", "motto", "unmask=True") == {"motto": text}
    assert "python/object" in str(master.ask(minion, "state.apply", "tagged")) and not (lab.root / "ran").exists()


def test_a_broken_pillar_changes_nothing_and_fails(lab):
    master = lab.master().start()
    put(master.root / "pillar/top.sls", "base: {'*': [users]}")
    put(master.root / "pillar/users.sls", "users: [ann]")
    put(master.root / "files/users.sls",
        f"{lab.root}/users: {{file.managed: [contents: \"{{{{ pillar.get('users') }}}}\"]}}")
    minion = master.connect(lab.minion("one", master))
    assert master.run("", "one", "state.apply", "users").returncode == 0
    put(master.root / "pillar/users.sls", "users: [ann")
    assert master.run("", "one", "state.apply", "users").returncode != 0
    assert minion.run("call", "state.apply", "users").returncode != 0
    assert "ann" in (lab.root / "users").read_text()


def test_two_environments_share_no_cached_file(lab):
    roots = {name: [str(put(lab.root / name / "same", name * 100_000).parent)] for name in ("base", "dev")}
    master = lab.master(file_roots=roots).start()
    minion = master.connect(lab.minion("one", master))
    with Bus(master) as bus:
        for turn in range(6):
            for name in roots:
                master.launch("one", "cp.get_file", "salt://same", minion.root / f"{name}.{turn}", f"saltenv={name}")
        bus.wait("salt/job/*/ret/one", count=12)
    assert all((minion.root / f"{name}.{turn}").read_text() == name * 100_000 for name in roots for turn in range(6))


@pytest.mark.parametrize("call", [["pkg.version"], ["service.status"], ["pkg.install"], ["user.delete"]])
def test_a_name_reaches_a_program_as_one_operand(lab, call):
    programs = ["apt-get", "apt-cache", "dpkg", "dpkg-query", "systemctl", "service", "userdel"]
    for program in programs:
        put(lab.root / "bin" / program, f'#!/bin/sh\nprintf "%s\\n" "$@" >> {lab.root}/words\n').chmod(0o755)
    minion = lab.minion("one")
    minion.prefix = ["env", f"PATH={lab.root}/bin:{os.environ['PATH']}"]
    for name in (f"a;touch {lab.root}/ran", f"$(touch {lab.root}/ran)", "--root=/nonexistent"):
        put(lab.root / "words", "")
        minion.run("call", "--", *call, name)
        words = (lab.root / "words").read_text().splitlines()
        assert not (lab.root / "ran").exists() and "touch" not in words
        assert not name.startswith("-") or name not in words or "--" in words[:words.index(name)]


def test_what_was_planted_in_the_temporary_directory_is_not_used(lab):
    canary = put(lab.root / "canary", CANARY)
    minion = lab.minion("one")
    put(minion.root / "files/script", "#!/bin/sh\nstat -c '%n %a' $0")
    shared = lab.root / "tmp"
    shared.mkdir(mode=0o1777)
    minion.prefix = ["env", f"TMPDIR={shared}"]
    first, mode = minion.call("cmd.script", "salt://script")["stdout"].split()
    Path(first).parent.mkdir(exist_ok=True)
    Path(first).symlink_to(canary)
    second, _ = minion.call("cmd.script", "salt://script")["stdout"].split()
    assert second != first and mode.endswith("00") and canary.read_text() == CANARY
