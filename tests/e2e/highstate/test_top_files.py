"""Which SLS files a minion gets, from top files and master_tops."""

import json

import pytest
from lab import BRINE, put
from sls import outcomes, write_sls

ALL = {"top_file_merging_strategy": "merge_all"}
SAME = {"top_file_merging_strategy": "same"}
BOTH = {"base": {"base": {"*": ["a"]}, "dev": {"*": ["b"]}}, "dev": {"base": {"*": ["c"]}, "dev": {"*": ["d"]}}}
CASES = [
    ({"base": {"base": {"*": ["a", {"dev": "b"}]}}, "dev": None}, {}, {"base": ["a"], "dev": ["b"]}),
    ({"base": {"base": {"*": ["a", {"subfilter": {"so*": ["b"], "db*": ["c"]}}]}}}, {}, {"base": ["a", "b"]}),
    ({"base": {"base": {"*": ["a", {"order": 2}], "s*": ["b", {"order": 1}]}}}, {}, {"base": ["a", "b"]}),
    (BOTH, {}, {"base": ["a"], "dev": ["b"]}),
    (BOTH, SAME, {"base": ["a"], "dev": ["d"]}),
    (BOTH, ALL, {"base": ["a", "c"], "dev": ["b", "d"]}),
    (BOTH, ALL | {"env_order": ["dev", "base"]}, {"base": ["c", "a"], "dev": ["d", "b"]}),
    (BOTH, {"env_order": ["dev"]}, {"dev": ["d"]}),
    (BOTH, {"state_top_saltenv": "dev"}, {"dev": ["d"]}),
    (BOTH, ALL | {"state_top_saltenv": "dev"}, {"base": ["c"], "dev": ["d"]}),
    (BOTH, {"saltenv": "dev"}, {"dev": ["d"]}),
    (BOTH | {"dev": None}, SAME, {"base": ["a"], "dev": ["b"]}),
    ({env: {env: {"*": ["a"]}} for env in ("zoo", "base", "apps")}, {}, {"base": ["a"], "zoo": ["a"], "apps": ["a"]}),
]


def with_tops(lab, tops):
    for env, top in tops.items():
        put(lab.root / env / ("top.sls" if top else "other"), json.dumps(top))
    return {env: [str(lab.root / env)] for env in tops}


@pytest.mark.parametrize("tops, options, expected", CASES)
def test_top_files(lab, tops, options, expected):
    minion = lab.minion("solo", file_roots=with_tops(lab, tops), **options)
    assert list(minion.call("state.show_top").items()) == list(expected.items())


def test_environments_keep_the_masters_order(lab):
    tops, _, expected = CASES[-1]
    master = lab.master(file_roots=with_tops(lab, tops)).start()
    assert list(master.ask(master.connect(lab.minion("web", master)), "state.show_top")) == list(expected)


def test_a_highstate_with_no_match_has_one_failed_state(lab):
    done = write_sls(lab.minion("solo"), top="base: {other: [a]}").run("call", "--out=json", "--retcode-passthrough",
                                                                    "state.apply")
    [(key, result)] = json.loads(done.stdout)["local"].items()
    assert (key, result["result"], done.returncode) == ("no_|-states_|-states_|-None", False, 2)


def test_one_file_under_several_names_is_read_once(lab):
    minion = write_sls(lab.minion("solo"), web__init="include: [.base, web/site]\nmain: test.nop",
                   web__base="base: test.nop",
                   web__site="include: [.init, web/base]\nsite: {test.nop: [require: [sls: web.init]]}")
    assert "Recursive" in minion.call("state.apply", "web")[0]  # web holds all that it includes, and so `site`
    write_sls(minion, web__site="include: [.init, web/base]\nsite: {test.nop: [require: [sls: web/base]]}")
    assert outcomes(minion.call("state.apply", "web,web.site,web/init")) == "base:same site:same main:same"


def classifying(lab, script, software=BRINE, **options):
    put(lab.root / "classify", f"#!/bin/sh\n{script}\n").chmod(0o755)
    put(lab.root / "tops/by_grain.py",
        "def top(**kwargs): return {'base': [kwargs['grains']['role'], kwargs['opts']['id']]}")
    master = lab.master(software=software, top_dirs=[str(lab.root / "tops")], **options)
    return write_sls(master, top="base: {'*': [common]}").start()


@pytest.mark.parametrize("script, first, expected", [
    ('echo "classes: [$1, $2, common]"', False, {"base": ["common", "-v", "web"]}),
    ('echo "classes: {one: {port: 1}}"', True, {"base": ["one", "common"]}),
    ('echo "{environment: dev, classes: [one]}"', False, {"base": ["common"], "dev": ["one"]}),
    ("true", False, {"base": ["common"]}),
])
def test_ext_nodes(lab, script, first, expected):
    master = classifying(lab, script, master_tops={"ext_nodes": f"{lab.root}/classify -v"})
    assert master.ask(master.connect(lab.minion("web", master, master_tops_first=first)), "state.show_top") == expected


@pytest.mark.parametrize("tops, cause", [({"ext_nodes": "CLASSIFY"}, "no such node"), ({"absent": True}, "absent")])
def test_a_highstate_does_not_go_on_without_a_source_that_failed(lab, tops, cause):
    tops = json.loads(json.dumps(tops).replace("CLASSIFY", f"{lab.root}/classify"))
    master = classifying(lab, "echo no such node >&2; exit 1", master_tops=tops)
    [error] = master.ask(master.connect(lab.minion("web", master)), "state.show_top")
    assert "master_tops" in error and cause in master.logged()


@pytest.mark.parametrize("salts", ["neither", "master", "minion"])
def test_a_custom_source_sees_the_minions_grains_and_id(lab, salt_release, salts):
    software = {role: salt_release() if salts == role else BRINE for role in ("master", "minion")}
    master = classifying(lab, "", software["master"], master_tops={"by_grain": True})
    minion = lab.minion("web", master, software["minion"], grains={"role": "front"})
    assert minion.call("state.show_top") == {"base": ["common", "front", "web"]}


def test_a_masterless_minion_can_fetch_the_source_that_it_names(lab):
    minion = lab.minion("solo", master_tops={"mine": True})
    put(minion.root / "files/_tops/mine.py", "def top(**kwargs): return {'base': ['found']}")
    assert minion.call("saltutil.sync_tops") == ["tops.mine"]
    assert minion.call("state.show_top") == {"base": ["found"]}


@pytest.mark.parametrize(("include", "fails"), [("mistyped", True), ("tops.*", False)])
def test_a_top_file_that_includes_a_missing_one(lab, include, fails):
    minion = write_sls(lab.minion("solo"), top=f"include: ['{include}']\nbase: {{'*': [a]}}", a="a: test.nop")
    done = minion.run("call", "--retcode-passthrough", "state.apply")
    assert (done.returncode != 0, include in done.stdout) == (fails, fails)
