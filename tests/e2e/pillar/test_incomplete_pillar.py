"""A pillar, grains or a top file that lack a part are errors, and what steers a minion is the last that was whole."""

import json
import os
import signal

import pytest
from damage import BOUND_BY_MODES, leave_a_link, leave_empty, move_away
from lab import BRINE, Bus, output_of, put, until

TOP = "base: {'*': [app]}"
BROKEN = "{{ mistyped }}"


def write(daemon, files):
    for name, text in files.items():
        put(daemon.root / name, text)
    return daemon


def applied(minion, *args):
    results = minion.call("state.apply", *args)
    assert isinstance(results, dict), results
    return sorted(result["__id__"] for result in results.values())


def nops(*names):
    return {f"files/{name}.sls": f"{name}: test.nop" for name in names}


def replace(name, text):
    return lambda minion: put(minion.root / name, text)


def option(**options):
    return lambda minion: minion.configure(**options)


@pytest.mark.parametrize("harm", [
    lambda minion: move_away(minion.root / "pillar"),
    lambda minion: leave_empty(minion.root / "pillar"),
    lambda minion: leave_a_link(minion.root / "pillar/top.sls"),
    lambda minion: (minion.root / "pillar/top.sls").unlink(),
    lambda minion: (minion.root / "pillar/top.sls").chmod(0),
    lambda minion: (minion.root / "pillar/parts/deep").chmod(0),
    lambda minion: move_away(minion.root / "second"),
    lambda minion: leave_empty(minion.root / "tree"),
    lambda minion: (minion.root / "tree/hosts/solo").chmod(0),
    lambda minion: move_away(minion.root / "stack"),
    lambda minion: (minion.root / "never").symlink_to("unmounted/pillar"),
    replace("command", "echo 'half: 1'; exit 7"),
    replace("command", "kill -KILL $$"),
    replace("pillar/top.sls", "base: {'solo adn *': [app]}"),
    replace("pillar/top.sls", "base: {'N@absent or solo': [app]}"),
    replace("pillar/top.sls", "base: {'(': [{match: pcre}, app]}"),
    replace("pillar/top.sls", "base: {solo: [{match: glbo}, app]}"),
    replace("pillar/top.sls", "base: {'id:solo': [mach: grain, app]}"),
    replace("pillar/top.sls", "base: {'id:solo': [tgt_type: grain, app]}"),
    replace("pillar/top.sls", "base: {solo: [base: app]}"),
    replace("pillar/top.sls", "base: {solo: [[app]]}"),
    replace("pillar/top.sls", "include: other"),
    lambda minion: write(minion, {"pillar/top.sls": "include: [other]", "pillar/other.sls": "include: [third]"}),
    replace("pillar/app.sls", "include: [{optional: , key: a}]"),
    replace("pillar/app.sls", "include: [optional: {kye: a}]"),
    lambda minion: leave_a_link(minion.root / "tree/hosts"),
    lambda minion: leave_a_link(minion.root / "tree/hosts/solo"),
    lambda minion: (minion.root / "stack/never").symlink_to("nowhere"),
    lambda minion: (write(minion, {"stack/config": "roles/*.yml"}).root / "stack/roles").symlink_to("nowhere"),
    lambda minion: (option(pillar_roots={"base": [str(minion.root / "nfs/pillar")]})(minion).root / "nfs")
    .symlink_to("nowhere"),
    option(nodegroups={"web": "G@a:b adn c"}),
    option(pillarenv="bsae"),
])
def test_a_pillar_that_lacks_a_part_is_an_error(lab, harm):
    minion = lab.minion("solo")
    minion.prefix, root = BOUND_BY_MODES, minion.root
    minion.configure(pillar_roots={"base": [str(root / name) for name in ("pillar", "never", "second")]}, ext_pillar=[
        {"cmd_yaml": f"sh {root}/command"}, {"file_tree": {"root_dir": f"{root}/tree"}},
        {"stack": [f"{root}/stack/config", f"{root}/stack/never"]}])
    write(minion, {"pillar/top.sls": "base: {'*': [app, 'parts.*', optional, {ignore_missing: true}]}",
                   "pillar/app.sls": "a: 1", "pillar/parts/deep/b.sls": "b: 1", "second/optional.sls": "c: 1",
                   "command": "echo 'd: 1'", "tree/hosts/solo/e": "1", "stack/config": "f.yml", "stack/f.yml": "f: 1",
                   **nops("one")})
    assert sorted(minion.call("pillar.items")) == list("abcdef")
    harm(minion)
    assert minion.run("call", "--retcode-passthrough", "state.apply", "one").returncode == 5
    assert minion.run("call", "pillar.items").returncode == 1


def test_a_stray_item_in_a_top_file_spoils_only_the_pillars_that_it_is_for(lab):
    files = {"pillar/top.sls": "base: {'*': [app, null], other: [app: ]}", "pillar/app.sls": "a: 1"}
    minions = [write(lab.minion(name), files) for name in ("solo", "other")]
    assert [list(minion.call("pillar.items")) for minion in minions] == [["a"], ["_errors"]]


@pytest.mark.parametrize("options, args, is_whole", [
    ({}, [], True),
    ({}, ["pillarenv=base"], True),
    ({}, ["pillarenv=dev"], False),
    ({"pillarenv_from_saltenv": True}, ["saltenv=dev"], True),
    ({"pillar_roots": {"dev": []}}, ["pillarenv=dev"], True),
    ({"ext_pillar": [{"cmd_yaml": "echo a: 1"}]}, ["pillarenv=dev"], True),
    ({"ext_pillar": [{"stack": {"opts:pillarenv": {"dev": "/absent"}}}]}, ["pillarenv=dev"], True),
    ({"ext_pillar": [{"stack": {"opts:pillarenv": {"dev": "/absent"}}}]}, ["pillarenv=dve"], False),
], ids=str)
@pytest.mark.parametrize("files", [{}, {"pillar/README": ""}], ids=["no root", "no top file"])
def test_a_pillarenv_on_a_site_without_pillar_files(lab, options, args, is_whole, files):
    minion = write(lab.minion("solo", **options), nops("one") | files)
    minion.configure(file_roots={"__env__": [str(minion.root / "files")]})
    assert (minion.run("call", "state.apply", "one", *args).returncode == 0) == is_whole


@pytest.mark.parametrize("expression", [
    "salt['pillar.items'](pillarenv='bsae').get('password', 'changeme')",
    "salt['pillar.get']('password', 'changeme', pillarenv='bsae')",
    "salt['pillar.item']('password', pillarenv='bsae')",
])
def test_a_template_gets_no_default_from_a_broken_pillar(lab, expression):
    minion = write(lab.minion("solo"), {"pillar/top.sls": TOP, "pillar/app.sls": "password: secret",
                                        "files/one.sls": "{% set password = " + expression + " %}\none: test.nop"})
    assert "pillarenv 'bsae'" in minion.call("state.apply", "one")[0]


def test_outside_a_state_run_a_broken_pillar_gives_no_default_either(lab):
    minion = write(lab.minion("solo"), {"pillar/top.sls": TOP, "pillar/app.sls": BROKEN, "conf": "secret",
                                        "files/conf": "{{ pillar.get('password', 'changeme') }}",
                                        "files/one.sls": "{{ salt['pillar.get']('name', 'forced') }}: test.nop"})
    assert minion.run("call", "cp.get_template", "salt://conf", minion.root / "conf").returncode != 0
    assert (minion.root / "conf").read_text() == "secret"
    assert minion.run("call", "pillar.get", "password", "changeme").stdout == ""
    assert minion.run("call", "match.compound", "not I@role:db").stdout == ""
    assert minion.call("match.compound", "solo") is True
    assert applied(minion, "one", "force=True") == ["forced"]


@pytest.mark.parametrize("new, ran", [("a: 2", ["after", "edit"]), (BROKEN, ["edit"])])
def test_a_run_stops_when_reload_pillar_gives_a_broken_one(lab, new, ran):
    minion = lab.minion("solo")
    states = {"edit": {"file.managed": [{"name": str(minion.root / "pillar/app.sls")}, {"contents": new},
                                        {"reload_pillar": True}]}, "after": "test.nop"}
    write(minion, {"pillar/top.sls": TOP, "pillar/app.sls": "a: 1", "files/one.sls": "#!json\n" + json.dumps(states)})
    results = minion.call("state.apply", "one").values()
    assert sorted(result["__id__"] for result in results) == ran
    assert all(result["result"] for result in results) == (new != BROKEN)


@pytest.mark.parametrize("target", ["'solo adn *': [two]", "'*l*': [{subfilter: {'N@absent': [two]}}]",
                                    "solo: [{bsae: two}]"])
def test_a_bad_target_fails_a_highstate(lab, target):
    minion = write(lab.minion("solo"), {"files/top.sls": f"base: {{'*': [one], {target}}}", **nops("one", "two")})
    assert "Cannot match the top file of 'base'" in minion.call("state.apply")[0]


# One job's pillar= and pillarenv=

ECHO = "def ext_pillar(minion_id, pillar, *_):\n    return pillar\n"


@pytest.mark.parametrize("sources, files", [
    ([], {"pillar/top.sls": "base: {'I@role:db': [app]}"}),
    ([{"echo": None}, {"gpg": None}], {"pillar/top.sls": "base: {'I@role:db': [app]}"}),
    ([{"file_tree": {"root_dir": "ROOT/tree"}}], {"tree/nodegroups/dbs/password": "secret"}),
    ([{"stack": {"pillar:role": {"db": "ROOT/pillar/stack"}}}], {"pillar/stack": "app.sls"}),
    ([{"stack": "ROOT/pillar/stack"}], {"pillar/stack": "{{ 'app.sls' if pillar.role == 'db' }}"}),
], ids=["top", "passed on", "node group", "selector", "stack"])
def test_a_one_off_pillar_selects_no_pillar_files(lab, sources, files):
    minion = lab.minion("solo", ext_pillar_first=True, nodegroups={"dbs": "I@role:db"})
    sources = json.loads(json.dumps([{"cmd_yaml": "cat ROOT/role"}, *sources]).replace("ROOT", str(minion.root)))
    minion.configure(ext_pillar=sources, pillar_dirs=[str(minion.root / "own")])
    write(minion, {"role": "site: shop", "pillar/app.sls": "password: secret", "own/echo.py": ECHO, **files})
    assert sorted(minion.call("pillar.items", "pillar={role: db}")) == ["role", "site"]
    write(minion, {"role": "role: db"})
    assert sorted(minion.call("pillar.items", "pillar={role: web}")) == ["password", "role"]


def two_pillarenvs(daemon):
    daemon.configure(pillar_roots={name: [str(daemon.root / name)] for name in ("prod", "dev")})
    return write(daemon, {f"{name}/{file}": text for name in ("prod", "dev") for file, text in {
        "top.sls": f"{name}: {{'*': [app]}}", "app.sls": f"role: {name}"}.items()})


@pytest.mark.parametrize("top", ["base: {'I@role:prod': [prod], 'I@role:dev': [dev]}",
                                 "base: {'*': [{{ pillar.role }}]}"])
def test_a_one_off_pillar_reaches_the_states_but_does_not_choose_them(lab, top):
    minion = write(two_pillarenvs(lab.minion("solo", pillarenv="prod")), {
        "files/top.sls": top, "files/prod.sls": "prod-as-{{ pillar.role }}: test.nop", **nops("dev"),
        "files/nested.sls": "{{ salt['state.show_top']().base[0] }}: test.nop"})
    for once in ("pillarenv=dev", "pillar={role: dev}"):
        assert applied(minion, once) == ["prod-as-dev"]
        assert applied(minion, "nested", once) == ["prod"]
    write(minion, {"prod/app.sls": BROKEN})
    assert "the pillar failed to render" in minion.call("state.apply", "pillarenv=dev")[0]
    assert applied(write(minion, {"files/top.sls": "base:\n  '*': [dev]"}), "pillarenv=dev") == ["dev"]


def targeted(master, role):
    return "web" in master.run("", "--preview-target", "-I", f"role:{role}").stdout


def check_the_masters_cache(lab, software):
    master = two_pillarenvs(lab.master()).start()
    minion = master.connect(lab.minion("web", master, software, pillarenv="prod"))
    assert targeted(master, "prod")
    for call in (["pillar.items", "pillarenv=dev"], ["pillar.items", "pillar={role: dev}"],
                 ["state.single", "test.nop", "one", "pillarenv=dev"]):
        master.ask(minion, *call)
        assert (targeted(master, "prod"), targeted(master, "dev")) == (True, False), call
    write(master, {"prod/app.sls": "role: live"})
    master.ask(minion, "pillar.items")
    assert targeted(master, "live")
    minion.stop()
    master.connect(minion.configure(pillarenv="dev"))
    assert (targeted(master, "live"), targeted(master, "dev")) == (False, True)
    return master, minion


def test_a_one_off_pillar_does_not_change_the_master_s_targets(lab):
    master, minion = check_the_masters_cache(lab, BRINE)
    write(master, {"dev/app.sls": "role: {{ 'dev' if 'os' in grains else 'none' }}"})
    minion.call("--skip-grains", "test.ping")
    assert targeted(master, "dev")


def test_nor_does_a_one_off_pillar_of_salt_s_minion(lab, salt_release):
    master, minion = check_the_masters_cache(lab, salt_release())
    write(master, {"dev/app.sls": BROKEN}).ask(minion, "saltutil.refresh_pillar", "wait=True")
    assert master.ask(minion, "match.pillar", "role:dev") is True  # the last good one
    assert "Pillar failed to render" in master.ask(minion, "state.apply")[0]


def test_a_one_off_pillar_does_not_become_the_usual_one_when_salt_s_minion_reconnects(lab, salt_release):
    master = two_pillarenvs(lab.master()).start()
    minion = master.connect(lab.minion("web", master, salt_release(), pillarenv="prod"))
    master.ask(minion, "pillar.items", "pillarenv=dev")
    os.killpg(minion.process.pid, signal.SIGSTOP)  # or its event might come before anyone listens
    master.stop()
    with Bus(master.start()) as bus:
        os.killpg(minion.process.pid, signal.SIGCONT)
        bus.wait("salt/minion/web/start")
    assert (targeted(master, "prod"), targeted(master, "dev")) == (True, False)


# The last good one


def test_a_minion_keeps_its_last_good_pillar(lab):
    good = "role: db\nmine_functions: {role: {mine_function: pillar.get, key: role}}"
    master = write(lab.master(), {"pillar/top.sls": TOP, "pillar/app.sls": good, **nops("one")}).start()
    minion = master.connect(lab.minion("web", master))
    write(master, {"pillar/app.sls": BROKEN})
    assert "Rendering SLS 'app' failed" in master.ask(minion, "saltutil.refresh_pillar", "wait=True")
    for _ in ("as it is", "after a restart"):
        assert master.publish("-I", "role:db", "pillar.get", "role", "unmask=True") == {"web": "db"}
        assert "Pillar failed to render" in master.ask(minion, "state.apply", "one")[0]
        assert master.ask(minion, "mine.update", "clear=True") is True
        assert master.ask(minion, "mine.get", "web", "role") == {"web": "db"}
        minion.stop()
        master.connect(minion)
    write(master, {"pillar/app.sls": "role: web"})
    assert master.ask(minion, "saltutil.refresh_pillar", "wait=True") is True
    assert master.publish("-I", "role:web", "test.ping") == {"web": True}


def test_salts_minion_starts_with_its_last_good_pillar(lab, salt_release):
    master = write(lab.master(), {"pillar/top.sls": TOP, "pillar/app.sls": "role: db", **nops("one")}).start()
    minion = master.connect(lab.minion("web", master, software=salt_release()))
    minion.kill()
    write(master, {"pillar/app.sls": BROKEN}).connect(minion)
    assert master.publish("-I", "role:db", "test.ping") == {"web": True}
    assert "Pillar failed to render" in master.ask(minion, "state.apply", "one")[0]
    assert "role" not in master.ask(minion, "pillar.items", "pillarenv=dev")


def test_blackout_and_schedule_of_the_last_good_pillar_outlast_a_restart_without_the_master_s_copy(lab):
    good = {"password": "not-on-the-disk", "minion_blackout": True, "minion_blackout_whitelist": ["schedule.list"],
            "schedule": {"nightly": {"function": "test.ping", "days": 1}}}
    master = write(lab.master(minion_data_cache=False), {"pillar/top.sls": TOP, "pillar/app.sls": json.dumps(good)})
    minion = master.start().connect(lab.minion("web", master))
    minion.stop()
    write(master, {"pillar/app.sls": BROKEN}).connect(minion)
    assert "blackout" in master.ask(minion, "test.ping")
    until(lambda: "nightly" in master.ask(minion, "schedule.list"), "the schedule")
    assert not [path for path in minion.root.rglob("*") if path.is_file() and b"not-on-the-disk" in path.read_bytes()]


def test_resources_outlast_a_discovery_that_fails(lab):
    lamp = ("def discover(opts):\n    return open('{0}').read().split()\n"
            "def grains():\n    return dict(lit=bool(open('{0}')))\n")
    inventory = put(lab.root / "inventory", "desk")
    master = write(lab.master(), {"files/_resources/lamp/__init__.py": lamp.format(inventory), "pillar/top.sls": TOP,
                                  "pillar/app.sls": "resources: {lamp: {}}"}).start()
    minion = master.connect(lab.minion("web", master))
    master.ask(minion, "saltutil.sync_resources")
    until(lambda: "desk" in master.runner("resource.list"), "the resource")
    inventory.unlink()
    write(master, {"pillar/app.sls": "resources: {lamp: {}, dummy: {resource_ids: [new]}}"})
    master.ask(minion, "saltutil.refresh_pillar")
    until(lambda: "new" in master.runner("resource.list"), "the next survey")
    assert "desk" in master.run("", "--preview-target", "-G", "lit:True").stdout


def test_the_mine_fails_rather_than_lose_or_hide_entries(lab):
    master = lab.master().start()
    word = put(lab.root / "word", "kept")
    minion = lab.minion("web", master, mine_functions={"word": {"mine_function": "file.read", "path": str(word)}})
    assert minion.call("mine.update") is True
    word.unlink()
    assert minion.run("call", "mine.update", "clear=True").returncode != 0
    assert minion.call("mine.get", "web", "word") == {"web": "kept"}
    for target in (["web adn db", "word", "compound"], ["N@absent", "word", "compound"], ["(", "word", "pcre"],
                   ["web", "word", "glbo"]):
        done = minion.run("call", "mine.get", *target)
        assert (done.returncode, done.stdout) == (1, ""), output_of(done)


ROLE = "def role():\n    return {'role': 'db'}\n"


@pytest.mark.parametrize("first, then, role", [
    (ROLE, "def role():\n    raise OSError('no inventory')\n", "db"),
    (ROLE, "def role():\n    return 'ERROR: no inventory'\n", "db"),
    (ROLE, "import absent\n" + ROLE, "db"),
    (ROLE, "def role(:\n", "db"),
    (ROLE, "import os\ndef role():\n    os._exit(1)\n", "db"),
    ("__virtualname__ = 'other'\n" + ROLE, "import absent\n", "db"),
    (ROLE, "def role():\n    return {}\n", ""),
    (ROLE, "def __virtual__():\n    return False\n" + ROLE, ""),
    (ROLE, "", ""),
    (ROLE, None, ""),
], ids=["raises", "no map", "import", "syntax", "dies", "other name", "drops it", "declines", "emptied", "deleted"])
def test_a_custom_grain_that_fails_keeps_its_last_good_value(lab, first, then, role):
    minion = lab.minion("solo", grains_dirs=[str(lab.root / "grains")])
    put(lab.root / "grains/cloud.py", "import absent\n")
    path = put(lab.root / "grains/role.py", first)
    assert minion.call("grains.get", "role") == "db"
    path.unlink() if then is None else put(path, then)
    assert [minion.call("grains.get", "role") for _ in range(2)] == [role] * 2


@pytest.mark.parametrize("files", [
    {"files/top.sls": "base: {'not G@role:db': [wipe], 'G@role:db': [keep]}"},
    {"files/top.sls": "base: {'G@role:db': [keep]}"},
    {"files/top.sls": "base: {'*': [{{ {'db': 'keep'}[grains.role] }}]}"},
    {"files/top.sls": "dev: {'not G@role:db': [wipe], 'G@role:db': [keep]}"},
    {"files/top.sls": "base: {'not I@kind:db': [wipe], 'I@kind:db': [keep]}", "pillar/top.sls": TOP,
     "pillar/app.sls": "kind: {{ grains.role }}"},
], ids=["negated", "only", "template", "other environment", "through the pillar"])
def test_a_first_highstate_matches_after_its_custom_grains_are_synced(lab, files):
    minion = lab.minion("solo")
    minion.configure(file_roots={"base": [str(minion.root / name) for name in ("code", "files")],
                                 "dev": [str(minion.root / "files")]})
    write(minion, {"code/_grains/role.py": ROLE, **nops("wipe", "keep"), **files})
    assert [applied(minion) for _ in range(2)] == [["keep"]] * 2


def test_a_custom_grain_outlasts_another_file_that_ends_python(lab):
    minion = lab.minion("solo", grains_dirs=[str(put(lab.root / "grains/role.py", ROLE).parent)])
    assert minion.call("grains.get", "role") == "db"
    put(lab.root / "grains/cloud.py", "import os\nos._exit(1)\n")
    assert [minion.call("grains.get", "role") for _ in range(2)] == ["db"] * 2


def test_custom_grains_outlast_their_directory(lab):
    minion = lab.minion("solo", grains_dirs=[str(put(lab.root / "nfs/grains/role.py", ROLE).parent)])
    assert minion.call("grains.get", "role") == "db"
    move_away(lab.root / "nfs/grains")
    assert minion.call("grains.get", "role") == "db"
    assert minion.configure(grains_dirs=[]).call("grains.get", "role") == ""


def test_a_first_run_of_one_file_has_its_custom_grains_too(lab):
    minion = write(lab.minion("solo"), {"files/_grains/role.py": ROLE,
                                        "files/one.sls": "{{ grains.get('role', 'none') }}: test.nop"})
    assert applied(minion, "one") == ["db"]


def test_a_pillar_that_needs_a_custom_grain_does_not_keep_it_from_being_synced(lab):
    minion = write(lab.minion("solo"), {"files/_grains/role.py": ROLE, "pillar/top.sls": TOP,
                                        "pillar/app.sls": "kind: {{ grains.role }}"})
    assert minion.call("saltutil.sync_grains") == ["grains.role"]
    assert minion.call("pillar.get", "kind", "unmask=True") == "db"
