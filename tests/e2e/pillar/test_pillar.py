"""Pillar, compiled by masters and masterless minions."""

import json
import shutil
import subprocess
import tempfile

import pytest
from lab import put

MASK = "**********"
TOP = "base: {'*': [a, b]}"


def write_pillar(daemon, files):
    for name, text in files.items():
        put(daemon.root / "pillar" / name, text)
    return daemon


def pillar_of(minion, *arguments):
    return minion.call("pillar.items", "unmask=True", *arguments)


def errors_of(minion):
    return "\n".join(pillar_of(minion)["_errors"])


@pytest.mark.parametrize("files, options, expected", [
    pytest.param({"a.sls": "m: {x: 1, l: [1]}", "b.sls": "m: {l: [2]}"}, {}, {"m": {"x": 1, "l": [2]}}, id="recurse"),
    pytest.param({"a.sls": "l: [1, 2]", "b.sls": "l: [2, 3]"}, {"pillar_merge_lists": True}, {"l": [1, 2, 3]},
                 id="lists"),
    pytest.param({"a.sls": "m: {x: 1}", "b.sls": "m: {y: 2}"}, {"pillar_source_merging_strategy": "overwrite"},
                 {"m": {"y": 2}}, id="overwrite"),
    pytest.param({"a.sls": "\ufeffv: 1\r\n", "b/init.sls": "# nothing"}, {}, {"v": 1}, id="as saved"),
    pytest.param({"a.sls": "include: [b]\nv: a\nx: 1", "b.sls": "include: [a]\nv: b"}, {}, {"v": "b", "x": 1},
                 id="a cycle"),
    pytest.param({"a.sls": "", "b.sls": "include: [c]\nv: b", "c.sls": "v: c"}, {"pillar_includes_override_sls": True},
                 {"v": "c"}, id="includes win"),
    pytest.param({"a/init.sls": "include: [.x.y]", "a/x/y.sls": "include: [..z, '.w*']", "a/z.sls": "z: 1",
                  "a/x/w1.sls": "w: 1", "b.sls": ""}, {}, {"z": 1, "w": 1}, id="relative"),
    pytest.param({"a.sls": "include: [{c: {key: 'p:q', defaults: {n: 1}}}]", "c.sls": "v: {{ n }}",
                  "b.sls": "include: [{c: {key: r, defaults: {n: 2}}}]"}, {}, {"p": {"q": {"v": 1}}, "r": {"v": 2}},
                 id="key and defaults"),
    pytest.param({"top.sls": "include: [more]\nbase: {one: [{order: 1}, a], '*': [b, gone, {ignore_missing: true}]}",
                  "more.sls": "base: {'o.e': [{match: pcre}, c], two: [absent]}",
                  "a.sls": "v: a", "b.sls": "v: b", "c.sls": "c: {{ opts.id }}"}, {}, {"v": "a", "c": "one"}, id="top"),
    pytest.param({"top.sls": "base: {'I@kind:db': [a]}", "a.sls": "seen: {{ pillar.kind }}"},
                 {"ext_pillar": [{"cmd_json": """echo '{"kind": "db"}'"""}], "ext_pillar_first": True},
                 {"kind": "db", "seen": "db"}, id="external first"),
    pytest.param({"a.sls": "v: {{ salt['pillar.items']() }}", "b.sls": ""},
                 {"ext_pillar": [{"cmd_yaml": "echo 'id: %s'"}, {"cmd_yaml": "true"}, {"nodegroups": None}],
                  "nodegroups": {"in": "o*", "out": "t*"}},
                 {"v": {}, "id": "one", "nodegroups": ["in"]}, id="external"),
])
def test_what_a_tree_gives(lab, files, options, expected):
    assert pillar_of(write_pillar(lab.minion("one", **options), {"top.sls": TOP} | files)) == expected


@pytest.mark.parametrize("files, options, message", [
    ({"a.sls": ""}, {}, "no pillar SLS 'b' in the environment 'base'"),
    ({"a.sls": "", "b.sls": "[1]"}, {}, "SLS 'b' must render to a dictionary, not a list"),
    ({"a.sls": "", "b.sls": "include: a"}, {}, "must be a list"),
    ({"a.sls": "", "b.sls": "\nv: {{ nope }}"}, {"pillar_safe_render_error": False}, "b.sls, line 2"),
    ({"top.sls": "base: [a]"}, {"pillar_safe_render_error": False}, "top.sls: the environment 'base' must hold"),
    *(({"top.sls": f"base:\n  'os:*':\n    - match:{gap}grain\n    - a"}, {"pillar_safe_render_error": False},
       "under the target 'os:*' needs a plain space") for gap in ("", "\N{NO-BREAK SPACE}")),
    ({"top.sls": "other: {'*': [a]}"}, {}, "environment 'other'"),
    ({"b.sls": "", "a.sls": "include: [n0]"} | {f"n{n}.sls": f"include: [n{n + 1}]" for n in range(99)}, {}, "64 deep"),
    ({"top.sls": ""}, {"ext_pillar": [{"no_such": 1}]}, "no ext_pillar named no_such"),
    ({"top.sls": ""}, {"ext_pillar": [{"cmd_json": "echo {"}]}, "ext_pillar cmd_json failed"),
])
def test_a_fault_is_listed(lab, files, options, message):
    assert message in errors_of(write_pillar(lab.minion("one", **options), {"top.sls": TOP} | files))


def test_environments(lab):
    roots = {name: [str(lab.root / "envs" / name)] for name in ("base", "dev", "__env__")}
    for name in ("base", "dev", "topic"):
        put(lab.root / "envs" / name / "top.sls", "{{ saltenv }}: {'*': [data]}")
        put(lab.root / "envs" / name / "data.sls", f"last: {name}\n{name}: 1")
    minion = lab.minion("one", pillar_roots=roots)
    assert pillar_of(minion) == {"last": "dev", "base": 1, "dev": 1}
    assert pillar_of(minion, "pillarenv=topic") == {"last": "topic", "topic": 1}
    assert list(pillar_of(minion, "pillarenv=../envs/topic")) == ["_errors"]
    assert pillar_of(minion.configure(env_order=["dev", "base"]))["last"] == "base"


def test_file_tree(lab):
    for name in ("nodegroups/all/motd", "nodegroups/all/v", "hosts/one/v", "hosts/one/tls/a.pem", "hosts/two/other"):
        put(lab.root / "tree" / name, f"{name}\n")
    source = {"file_tree": {"root_dir": str(lab.root / "tree"), "keep_newline": ["tls/*"]}}
    assert pillar_of(lab.minion("one", nodegroups={"all": "*"}, ext_pillar=[source])) == {
        "motd": "nodegroups/all/motd", "v": "hosts/one/v", "tls": {"a.pem": "hosts/one/tls/a.pem\n"}}


def test_an_id_does_not_become_a_command(lab):
    source = [{"cmd_yaml": f"cd {lab.root}; echo id: %s"}]
    assert "cmd_yaml" in errors_of(lab.minion("a;touch ran", ext_pillar=source))
    assert not (lab.root / "ran").exists()


def test_masks_are_for_people_only(lab):
    minion = write_pillar(lab.minion("one"), {"top.sls": TOP, "a.sls": "s: [text, 7, 0, '']", "b.sls": ""})
    assert minion.call("pillar.items") == minion.call("pillar.item", "s") == {"s": [MASK, MASK, 0, ""]}
    assert minion.call("pillar.obfuscate") == {"s": ["<str>", "<int>", "<int>", "<str>"]}
    assert minion.call("cmd.run", "echo {{ salt.pillar.get('s:0', unmask=False) }}", "template=jinja") == "text"
    assert minion.configure(pillar_mask_output=False).call("pillar.items") == {"s": ["text", 7, 0, ""]}


def test_a_missing_key_can_be_an_error(lab):
    minion = lab.minion("one", pillar_raise_on_missing=True)
    assert minion.call("pillar.get", "nope", "default=") == ""
    assert "Pillar key not found: nope" in minion.run("call", "pillar.get", "nope").stderr


@pytest.fixture
def keyring():
    """A GnuPG home, short enough for its agent's socket, and a function that encrypts for its key."""
    if not shutil.which("gpg"):
        pytest.skip("gpg is not installed")
    with tempfile.TemporaryDirectory() as home:
        def gpg(*args, text=""):
            return subprocess.run(["gpg", "--homedir", home, "--batch", *args], input=text, text=True,
                                  capture_output=True, check=True).stdout
        gpg("--passphrase", "", "--quick-generate-key", "test", "future-default")
        yield home, lambda text: gpg("--armor", "--encrypt", "--recipient", "test", text=text)
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


def test_gpg_values(lab, keyring):
    home, encrypt = keyring
    sealed = encrypt("s3cret\n")
    minion = write_pillar(lab.minion("one", gpg_keydir=home, decrypt_pillar=["vault:open"]), {
        "top.sls": TOP, "a.sls": "#!yaml|gpg\n" + json.dumps({"a": [f"pw={sealed}", 1]}),
        "b.sls": json.dumps({"vault": {"open": sealed, "shut": sealed}})})
    assert pillar_of(minion, "pillar=" + json.dumps({"given": sealed}), "pillar_enc=gpg") == {
        "a": ["pw=s3cret", 1], "vault": {"open": "s3cret", "shut": sealed}, "given": "s3cret"}
    write_pillar(minion, {"a.sls": "#!yaml|gpg\n" + json.dumps({"a": sealed.replace("\n\n", "\n\nAAAA")})})
    assert "Rendering SLS 'a' failed" in errors_of(minion)


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = module_lab.master(ext_pillar=[{"extra_minion_data_in_pillar": {"include": ["sent:b"]}}]).start()
    write_pillar(master, {"top.sls": "base: {'*': [common], vault: [vault]}", "vault.sls": "secret: hunter2",
                   "common.sls": "who: {{ grains.id }} {{ grains.role }}"})
    minion = module_lab.minion("web1", master, grains={"role": "web", "id": "vault"}, sent={"a": 1, "b": 2},
                               pass_to_ext_pillars=["sent"])
    return master, master.connect(minion)


def test_a_minion_gets_its_own_pillar_whatever_its_grains_say(fleet):
    master, minion = fleet
    assert master.ask(minion, "pillar.raw") == {"who": "web1 web", "sent": {"b": 2}}
    assert pillar_of(minion, "pillar={who: other}")["who"] == "other"


def test_a_minion_cannot_demand_a_command(fleet, tmp_path):
    master, minion = fleet
    done = master.run("", minion.id, "pillar.ext", f"{{cmd_yaml: touch {tmp_path}/ran}}", "unmask=True")
    assert done.returncode == 1 and "on_demand_ext_pillar does not allow" in done.stdout
    assert not (tmp_path / "ran").exists() and "on_demand_ext_pillar" in master.logged()


def test_the_runners(fleet):
    master, _ = fleet
    assert master.runner("pillar.show_pillar", "web1") == {"who": "web1 web"}
    assert master.runner("pillar.show_pillar", "vault", "role=safe") == {"who": "vault safe", "secret": "hunter2"}
    assert master.runner("pillar.show_top", "web1") == {"base": {"*": ["common"], "vault": ["vault"]}}


def test_a_refresh_and_an_error_that_shows_nothing(lab):
    master = write_pillar(lab.master().start(), {"top.sls": "base: {'*': [a]}", "a.sls": "v: 1"})
    minion = master.connect(lab.minion("web1", master))
    write_pillar(master, {"a.sls": "v: 2"})
    assert master.ask(minion, "pillar.raw") == {"v": 1}
    assert master.ask(minion, "saltutil.refresh_pillar", "wait=True") is True
    assert master.ask(minion, "pillar.raw") == {"v": 2}
    for name in ("a.sls", "top.sls"):
        write_pillar(master, {name: "token: hunter2: oops"})
        assert name.removesuffix(".sls") in errors_of(minion) and "hunter2" not in errors_of(minion)
        assert f"{name}, line 1" in master.logged()


def test_a_gpg_value_that_was_changed_is_an_error_but_an_unknown_signer_is_none(lab, keyring):
    home, _ = keyring

    def gpg(*args, data=b""):
        return subprocess.run(["gpg", "--homedir", home, "--batch", *args], input=data, capture_output=True,
                              check=True).stdout

    def pillar_with(raw):
        text = gpg("--enarmor", data=raw).decode().replace("ARMORED FILE", "MESSAGE")
        sls = "#!yaml|gpg\n" + json.dumps({"a": text})
        return pillar_of(write_pillar(minion, {"top.sls": "base: {'*': [a]}", "a.sls": sls}))

    minion = lab.minion("one", gpg_keydir=home)
    raw = bytearray(gpg("--encrypt", "--compress-level", "0", "--recipient", "test", data=b"x" * 70000))
    assert pillar_with(raw) == {"a": "x" * 70000}
    raw[-30] ^= 1
    assert "_errors" in pillar_with(raw)

    gpg("--passphrase", "", "--quick-generate-key", "signer", "future-default")
    signed = gpg("--encrypt", "--sign", "--local-user", "signer", "--recipient", "test", data=b"word")
    listed = gpg("--with-colons", "--fingerprint", "signer").decode()
    gpg("--yes", "--delete-secret-and-public-key", listed.partition("\nfpr:")[2].split(":")[8])
    assert pillar_with(signed) == {"a": "word"}
