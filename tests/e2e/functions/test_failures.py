"""What failed is not reported as a success, and test=True runs no package's code."""

import json
import os
import sys

import pytest
from lab import put, unused_port
from sls import outcome
from solo import Solo


@pytest.mark.parametrize("call", [
    ["cp.get_file", "salt://mistyped", "{root}/got"],
    ["cp.get_file", "salt://there", "{root}/no/such/directory/got"],
    ["cp.get_file", "salt://there?saltenv=mistyped", "{root}/got"],
    ["cp.get_url", "salt://mistyped", "{root}/got"],
    ["cp.get_url", "file://{root}/mistyped", "{root}/got"],
    ["file.rmdir", "{root}/files"],
    ["grains.append", "os", "a"],
    ["grains.remove", "os", "a"],
    ["cp.get_template", "salt://mistyped", "{root}/got"],
    ["cp.get_dir", "salt://mistyped", "{root}/got"],
    ["cp.get_file_str", "salt://mistyped"],
    ["cp.cache_file", "salt://mistyped"],
    ["cp.cache_files", "salt://there,salt://mistyped"],
    ["cp.cache_dir", "salt://mistyped"],
    ["cp.cache_local_file", "{root}/mistyped"],
    ["cmd.run", "false"],
    ["file.grep", "{root}/mistyped", "a"],
    ["sdb.get", "sdb://mistyped/password"],
    ["http.query", "http://127.0.0.1:{port}/"],
    ["match.compound", "solo adn *"],
    ["match.ifelse", "N@mistyped", "1", "2"],
], ids=" ".join)
def test_a_function_that_fails_fails_its_job_and_module_run(lab, call):
    solo = Solo(lab)
    put(solo.root / "files/there", "")
    function, *arguments = (word.format(root=solo.root, port=unused_port()) for word in call)
    assert solo.minion.run("call", function, *arguments).returncode != 0
    solo.expect("failed", "module.run", "any", **{function: arguments})


@pytest.mark.parametrize(("body", "job_fails", "state"), [
    ("__salt__['cmd.retcode']('false'); return 'done'", True, "changed"),
    ("return __salt__['cp.cache_file']('salt://no') or 'default'", False, "changed"),
    ("return __salt__['cp.cache_file']('salt://no')", True, "failed"),
    ("return __salt__['cmd.run']('false')", True, "failed"),
    ("return __salt__['test.cross_test']('cmd.run', ['false'])", True, "failed"),
    ("__context__['retcode'] = 1; return 'done'", True, "failed"),
])
def test_a_custom_function_may_deal_with_a_failure(lab, body, job_fails, state):
    solo = Solo(lab)
    put(solo.root / "files/_modules/own.py", f"def work():\n    {body}\n")
    solo.call("saltutil.sync_modules")
    assert (solo.minion.run("call", "own.work").returncode != 0) == job_fails
    solo.expect(state, "module.run", "any", **{"own.work": []})


def test_a_function_that_changed_nothing_of_what_it_was_asked_fails(machine):
    machine.sh("useradd ann")
    for call in (["shadow.unlock_password", "ann"], ["service.disable", "no-such-service"],
                 ["environ.setval", "A", "1"], ["environ.setenv", "{A: 1}"],
                 ["hosts.set_comment", "192.0.2.77", "a"]):
        assert machine.minion.run("call", *call).returncode != 0, call
    machine.sh("usermod --password '!hash' ann")
    assert machine.call("shadow.unlock_password", "ann") is True


def test_a_setting_gets_no_default_from_a_broken_pillar(lab):
    minion = lab.minion("solo")
    put(minion.root / "pillar/top.sls", "base: {'*': [app]}")
    put(minion.root / "pillar/app.sls", "word: real\nport: {{ mistyped }}")
    for function in "config.get", "config.option", "config.merge":
        done = minion.run("call", function, "word", "changeme")
        assert (done.returncode, done.stdout) == (1, ""), function
    assert minion.call("config.get", "id") == "solo"
    assert minion.call("config.get", "word", "changeme", "omit_pillar=True") == "changeme"


def test_an_update_of_the_mine_fails_with_one_of_its_functions_and_stores_the_rest(lab):
    minion = lab.minion("web", lab.master().start(), mine_functions={"test.exception": [], "test.ping": []})
    assert minion.run("call", "mine.update").returncode != 0
    assert minion.call("mine.get", "web", "test.ping") == {"web": True}


def test_no_answer_matches_no_pattern(lab):
    Solo(lab).expect("failed", "http.query", f"http://127.0.0.1:{unused_port()}/", match=".*", match_type="pcre")


def test_a_template_may_ask_for_a_file_that_is_not_there(lab):
    solo = Solo(lab)
    put(solo.root / "files/case.sls", "{% if not salt['cp.cache_file']('salt://no') %}one: test.nop{% endif %}")
    assert solo.minion.run("call", "--retcode-passthrough", "state.apply", "case").returncode == 0
    solo.expect("changed", "module.run", "any", **{"cmd.run": ["false", {"ignore_retcode": True}]})


def test_a_service_that_does_not_exist_is_not_running_without_systemd_either(machine):
    assert "no service named" in machine.refusal("service.running", "no-such-service")
    assert outcome(machine.run([("service.running", "no-such-service", {})], "test=True")[0]) == "pending"
    assert outcome(machine.once("service.dead", "no-such-service")) == "same"


@pytest.mark.parametrize(("before", "wanted", "shown"), [
    ("size=1m", "size=2m", "size=2048k"),
    ("defaults", "size=2m", "size=2048k"),
    ("size=1m", "size=10%", "size="),
    ("nr_inodes=100", "nr_inodes=200", "nr_inodes=200"),
])
def test_a_mount_option_takes_effect_without_fstab(machine, before, wanted, shown):
    machine.sh(f"mkdir /srv/x; mount -t tmpfs -o {before} tmpfs /srv/x")
    machine.ensure("mount.mounted", "/srv/x", device="tmpfs", fstype="tmpfs", opts=wanted, persist=False)
    assert shown in machine.sh("findmnt --noheadings --output OPTIONS /srv/x")


@pytest.mark.parametrize("option", ["mode=0700", "uid=1234"])
def test_a_mount_option_that_does_not_take_effect_fails_at_every_run(machine, option):
    machine.write("/etc/fstab", "")
    machine.sh("mkdir /srv/x; mount -t tmpfs tmpfs /srv/x")
    arguments = {"device": "tmpfs", "fstype": "tmpfs", "opts": option}
    for _ in range(2):
        result = machine.once("mount.mounted", "/srv/x", **arguments)
        assert (outcome(result), f"{option} did not take effect" in result["comment"]) == ("failed", True)
    assert option in machine.read("/etc/fstab")
    machine.sh("umount /srv/x")
    machine.ensure("mount.mounted", "/srv/x", **arguments)


@pytest.mark.parametrize("arguments", [
    {"name": "{root}/app"},
    {"name": "app @ file://{root}/app"},
    {"name": "app-1.0.tar.gz", "cwd": "{root}"},
    {"name": "app", "find_links": "{root}"},
    {"name": "app", "find_links": "{root}", "no_binary": ":all:"},
    {"editable": "{root}/app"},
    {"requirements": "{root}/path.txt"},
    {"requirements": "{root}/nested.txt"},
    {"requirements": "{root}/source.txt", "find_links": "{root}"},
    {"name": "pip>1", "extra_args": [{"-e": "{root}/app"}]},
    {"name": "app", "env_vars": {"PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_EDITABLE": "{root}/app"}},
    {"name": "app", "env_vars": {"PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_CONSTRAINT": "{root}/constraint.txt"}},
], ids=str)
def test_pip_in_test_mode_runs_no_code_of_a_package(lab, arguments):
    solo = Solo(lab)
    root = solo.root
    put(root / "app/pyproject.toml", "[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']\n")
    put(root / "app/own.py", f"open('{root}/ran', 'w').close()\n")
    solo.call("cmd.run", "tar -czf app-1.0.tar.gz app", f"cwd={root}")
    put(root / "path.txt", f"pip\n{root}/app\n")
    put(root / "constraint.txt", f"app @ file://{root}/app\n")
    put(root / "nested.txt", "-r path.txt\n")
    put(root / "source.txt", "--no-binary app\napp\n")
    given = {"name": "any", "bin_env": sys.executable, "no_index": True, "env_vars": {"PIP_BREAK_SYSTEM_PACKAGES": "1"}}
    given |= json.loads(json.dumps(arguments).replace("{root}", str(root)))
    solo.expect("pending", "pip.installed", given.pop("name"), "test=True", **given)
    assert not (root / "ran").exists()


@pytest.mark.parametrize("arguments", ["", "batch: 1", "subset: 2"])
@pytest.mark.parametrize("other", ["down", "unknown"])
def test_an_orchestrated_function_fails_for_a_minion_that_does_not_answer(lab, arguments, other):
    master = lab.master().start()
    master.connect(lab.minion("up", master))
    master.connect(lab.minion("down", master)).stop()
    for name, more in (("strict", ""), ("lenient", "expect_minions: false")):
        listed = ", ".join(filter(None, [f"tgt: [up, {other}]", "tgt_type: list", "timeout: 1", arguments, more]))
        put(master.root / f"files/{name}.sls", f"test.ping:\n  salt.function: [{listed}]\n")
    done = master.run("run", "state.orchestrate", "strict")
    assert (done.returncode, f"failed on minions: {other}" in done.stdout) == (1, True)
    assert master.run("run", "state.orchestrate", "lenient").returncode == 0
    assert master.run("", "-t", 1, "-b", 1, "-L", f"up,{other}", "test.ping").returncode == 1


def test_the_names_of_a_machine_outlast_a_failure_of_dns(machine):
    machine.sh("hostname web1; echo 'hosts: files dns' > /etc/nsswitch.conf")
    machine.sh("echo '127.0.0.5 web1.a.test web1' > /etc/hosts")
    names = {"fqdn": "web1.a.test", "domain": "a.test", "fqdn_ip4": ["127.0.0.5"]}
    assert machine.call("grains.item", *names) == names
    machine.sh("echo > /etc/hosts; echo 'nameserver 127.0.0.1' > /etc/resolv.conf")
    assert machine.call("grains.item", *names) == names
    machine.sh("echo 'hosts: files' > /etc/nsswitch.conf")
    assert machine.call("grains.item", *names) == {"fqdn": "web1", "domain": "", "fqdn_ip4": []}


def test_a_named_pipe_is_not_copied_as_an_empty_file(lab):
    solo = Solo(lab)
    kept, pipe = put(solo.root / "kept", "rows"), solo.root / "pipe"
    os.mkfifo(pipe)
    for call in ["file.copy", pipe, kept], ["cp.cache_local_file", pipe]:
        done = solo.minion.run("call", *call)
        assert done.returncode != 0 and "named pipe" in done.stdout + done.stderr
    assert kept.read_text() == "rows"


@pytest.mark.parametrize(("function", "name", "arguments"), [
    ("file.copy", "/run/small/d", {"source": "/srv/d"}), ("file.rename", "/run/small/d", {"source": "/srv/d"}),
    ("archive.extracted", "/run/small", {"source": "/srv/d.tar", "if_missing": "/run/small/d"})], ids=str)
def test_half_a_copy_does_not_pass_for_done_at_the_next_run(machine, function, name, arguments):
    machine.sh("cd /srv; mkdir d /run/small; echo a >d/a; head -c 2M /dev/urandom >d/b; tar -cf d.tar d")
    machine.sh("mount -t tmpfs -o size=1m tmpfs /run/small")
    assert [outcome(result) for result in machine.run([(function, name, arguments)] * 2)] == ["failed"] * 2
    assert machine.sh("ls -A /run/small /srv/d").split() == ["/run/small:", "/srv/d:", "a", "b"]


def test_a_copy_that_fails_leaves_the_old_one(lab):
    solo = Solo(lab)
    old = put(solo.root / "copy/old", "")
    os.mkfifo(put(solo.root / "source/new", "").parent / "pipe")
    assert "pipe" in solo.refusal("file.copy", old.parent, source=solo.root / "source", force=True)
    assert list(old.parent.iterdir()) == [old]


def test_what_cannot_be_looked_at_is_not_absent(lab):
    solo = Solo(lab)
    solo.minion.prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    (hidden := put(solo.root / "closed/f", "")).parent.chmod(0)
    output = [solo.once("file.absent", hidden), solo.once("file.missing", hidden),
            solo.once("file.rename", solo.root / "new", source=hidden)]
    hidden.parent.chmod(0o700)
    assert [(outcome(result), "Permission denied" in result["comment"]) for result in output] == [("failed", True)] * 3


def test_a_local_url_reaches_its_destination(lab):
    solo = Solo(lab)
    got = solo.root / "got"
    assert solo.call("cp.get_url", f"file://{put(solo.root / 'local', 'rows')}", got) == str(got)
    assert got.read_text() == "rows"


def test_a_program_that_succeeds_without_doing_its_work_fails_the_state(machine):
    machine.write("/srv/pip", """#!/bin/sh\necho '[{"name": "app", "version": "1"}]'""", 0o755)
    assert "still installed" in machine.refusal("pip.removed", "app", bin_env="/srv/pip")
    assert "strng" in machine.refusal("debconf.set", "one", data={"one/a": {"type": "strng", "value": "b"}})


def test_a_missing_job_is_not_enabled(lab):
    solo = Solo(lab)
    solo.expect("pending", "schedule.enabled", "mistyped", "test=True", offline=True)
    solo.expect("failed", "schedule.enabled", "mistyped", offline=True)
    solo.expect("same", "schedule.disabled", "mistyped", offline=True)


def test_a_command_that_speaks_of_a_timeout_has_still_failed(lab):
    Solo(lab).expect("failed", "cmd.run", "echo curl: Timed out after 5 s; false", timeout=60, ignore_timeout=True)


def test_a_hosts_file_that_cannot_be_written_fails_a_state_that_warns(machine):
    machine.sh("echo 192.0.2.1 one >/srv/hosts; mount -o remount,ro /srv")
    machine.minion.configure(**{"hosts.file": "/srv/hosts"})
    assert "Read-only" in machine.refusal("host.present", "one", ip="192.0.2.2")
