"""state.check and --check-config, neither of which may give a false all-clear."""

import json

import pytest
from lab import put
from sls import write_sls


def check(minion, *words):
    done = minion.run("call", "--out=json", "state.check", *words)
    report = json.loads(done.stdout)["local"]
    assert done.returncode == bool(report["lacking"] or report["errors"]), done.stdout
    return {name: entries for name, entries in report.items() if entries}


@pytest.fixture
def site(lab):
    minion = write_sls(lab.minion("solo"), top="base: {'*': [web], db: [db]}", db="db: mysql_database.present", web="""
{% from 'macros.jinja' import container %}
{{ container('app') }}
{% if grains.id != 'solo' %}
registry: reg.present
{% endif %}
""")
    put(minion.root / "files/macros.jinja",
        "{% macro container(name) %}{{ name }}: {{ 'docker' ~ '_container' }}.running{% endmacro %}")
    return minion


def test_the_highstate_is_judged_as_rendered_and_the_rest_is_listed_apart(site):
    assert check(site) == {
        "lacking": ["web.sls: the state function docker_container.running"],
        "elsewhere": ["db.sls:1: the state function mysql_database.present",
                      "web.sls:5: the state function reg.present"]}


def test_named_files_alone_are_judged(site):
    assert check(site, "db") == {"lacking": ["db.sls:1: the state function mysql_database.present"]}
    assert check(write_sls(site, fine="a: test.nop"), "fine") == {}


@pytest.mark.parametrize("words, cause", [(["gone"], "No matching sls"),
                                          (["saltenv=gone"], "no environment 'gone'")])
def test_what_is_not_there_is_no_all_clear(site, words, cause):
    assert cause in check(site, *words)["errors"][0]


@pytest.mark.parametrize("text, finding", [
    ("a: {file.serialize: [serializer: no_such, dataset: {}]}", "the serializer no_such"),
    ("a: {file.managed: [template: cheetah, source: 'salt://t']}", "the template engine cheetah"),
    ("a: {file.managed: [source: ['s3://bucket/key']]}", "the source s3://"),
    ("a: {module.run: [mysql.query: [db]]}", "the function mysql.query"),
    ("mysql.query: module.wait", "the function mysql.query"),
    ("a: {test.nop: [unless: [{fun: mysql.ping}]]}", "the function mysql.ping"),
    ("a: {test.nop: [name: '__slot__:salt:vault.read(a)']}", "the function vault.read"),
    ("a: {service.running: [provider: runit]}", "the provider runit of service"),
    ("a: {beacon.present: [beacon_module: no_such]}", "the beacon no_such"),
    ("a: {schedule.present: [function: test.ping, returner: 'syslog,no_such']}", "the returner no_such"),
    ("no_such.run: salt.runner", "the runner no_such.run"),
    ("a: {{ 'x' | no_such }}", "the filter no_such"),
])
def test_what_a_state_names(lab, text, finding):
    assert check(write_sls(lab.minion("solo"), case=text), "case")["lacking"] == [f"case.sls:1: {finding}"]


def test_a_template_of_any_name_is_rendered_with_its_context(lab):
    minion = write_sls(lab.minion("solo"),
                   case="/a: {file.managed: [source: 'salt://conf', template: jinja, context: {x: 0}]}")
    put(minion.root / "files/conf", "{% if x %}\n{{ salt['reg.read']() }}{% endif %}")
    assert check(minion, "case") == {"elsewhere": ["conf:2: the function reg.read"]}
    write_sls(minion, case="/a: {file.managed: [source: 'salt://conf', template: jinja, context: {x: 1}]}")
    assert check(minion, "case")["lacking"] == ["conf:2: the function reg.read"]


@pytest.mark.parametrize("state, place", [
    ("file.append: [sources: ['salt://part']]", "part"),
    ("file.blockreplace: [source: 'salt://part']", "part"),
    ("""file.managed: [template: jinja, contents: "{{ '{{' }} salt.reg.read() }}"]""", "the contents of /a"),
    ("file.append: [source: 'salt://part', template: null]", None),
    ("file.managed: [source: 'salt://part', beacon: true]", None),
])
def test_what_counts_as_a_template(lab, state, place):
    minion = write_sls(lab.minion("solo"), case=f"/a: {{{state}}}")
    put(minion.root / "files/part", "{{ salt['reg.read']() }}")
    report = check(minion, "case")
    assert report["lacking"] == [f"{place}:1: the function reg.read"] if place else report == {}


def test_only_a_custom_module_of_that_name_fills_a_gap(lab):
    minion = write_sls(lab.minion("solo"), case="a: {module.run: [mysql.query: [], own.gone: [], other.run: []]}")
    put(minion.root / "files/_modules/mysql_helper.py", "__virtualname__ = 'other'\n"
        "def __virtual__(): return __virtualname__\ndef run(): pass")
    put(minion.root / "files/_modules/own.py", "def run(): pass")
    assert check(minion, "case") == {"lacking": ["case.sls:1: the function mysql.query"]}
    minion.call("saltutil.sync_modules")
    assert check(minion, "case") == {
        "lacking": [f"case.sls:1: the function {name}" for name in ("mysql.query", "own.gone")]}


def test_a_program_is_lacking_unless_the_run_installs_it(machine):
    machine.sh("rm -f /usr/bin/git /usr/local/bin/git")
    minion = write_sls(machine.minion, case="https://example.org/a: {git.latest: [target: /srv/a]}",
                   tools="tools: {pkg.installed: [pkgs: [git]]}")
    assert check(minion, "case") == {"lacking": ["case.sls:1: the program git, for git.latest"]}
    assert check(minion, "tools,case") == {}


def test_check_config_names_every_problem_in_one_go(lab):
    master = lab.master(
        ret_port="many", keysize=-1, fips_mode=True, user="nobody-at-all", fileserver_backend=["svn"],
        ext_pillar=[{"cmd_yaml": "true"}, {"consul": "x"}], event_return=["rawfile_json", "splunk"],
        external_auth={"pam": {}, "ldap": {}}, engines=["test", "slack"], renderer="genshi|yaml", ext_job_cache="redis",
        master_tops={"reclass": {}}, master_job_cache="pgjsonb", vault={"driver": "etcd"},
        schedule={"nightly": {"function": "cloud.query", "days": 1, "returner": "smtp"}})
    put(master.conf / "master.d/a.conf", "one: [")
    put(master.conf / "master.d/b.conf", "- two")
    done = master.run("master", "--check-config")
    causes = ["a.conf", "b.conf", "fips_mode", "ret_port", "keysize", "nobody-at-all", "svn", "consul", "splunk",
              "ldap", "slack", "genshi", "redis", "reclass", "pgjsonb", "etcd", "cloud.query", "smtp"]
    lines = done.stderr.splitlines()
    assert sorted(cause for line in lines for cause in causes if cause in line) == sorted(causes), done.stderr
    assert (done.returncode, len(lines), "no errors" in done.stdout) == (1, len(causes), False)


@pytest.mark.parametrize("options, causes", [
    ({"log_file": "udp://127.0.0.1:514"}, ["udp://"]),
    ({"log_file": "file:///dev/log/LOG_NONE"}, ["LOG_NONE"]),
    ({"fileserver_backend": ["s3fs", "roots", "minionfs"]}, ["s3fs", "minionfs"]),
    ({"mine_functions": {"test.ping": [], "a.b": [], "alias": [{"mine_function": "c.d"}]}}, ["a.b", "c.d"]),
    ({"nodegroups": {"fine": ["a", "b"], "faulty": "G@a:b and and"}}, ["faulty"]),
    ({"global_state_conditions": {"pkg": "N@masters", "service": ["web and and"]}}, ["service"]),
])
def test_check_config_finds_what_would_fail_later(lab, options, causes):
    lines = lab.minion("solo", **options).run("minion", "--check-config").stderr.splitlines()
    assert len(lines) == len(causes) and all(cause in line for cause, line in zip(causes, lines, strict=True)), lines


def test_check_config_knows_a_minions_custom_modules(lab):
    options = {"beacons": {"mine": [], "load": [{"averages": {"1m": [0, 2]}}]}, "engines": ["mine"], "return": "mine"}
    minion = lab.minion("solo", module_dirs=[str(lab.root / "own")], **options)
    assert len(minion.run("minion", "--check-config").stderr.splitlines()) == 3
    for kind, function in (("beacons", "beacon"), ("engines", "start"), ("returners", "returner")):
        put(lab.root / f"own/{kind}/other.py", f"def {function}(given=None): pass")
    assert len(minion.run("minion", "--check-config").stderr.splitlines()) == 3
    for path in (lab.root / "own").glob("*/other.py"):
        path.rename(path.with_name("mine.py"))
    assert minion.run("minion", "--check-config").returncode == 0


def test_an_option_that_something_reads_is_not_called_ignored(lab):
    minion = lab.minion("solo", module_dirs=[str(lab.root / "own")], interface="eth1", masters=["a"], password="b",
                        **{"mysql.host": "db"})
    write_sls(minion, case="{{ salt['config.get']('interface') }} {{ opts.masters }}")
    put(lab.root / "own/mine.py", "def get(): return __opts__.get('password')")
    advice = minion.run("minion", "--check-config").stdout
    assert "ignore" not in advice and "did you mean" not in advice
    assert advice.count(" is read by ") == 3 and "mysql.host" in advice
