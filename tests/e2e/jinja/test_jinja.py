"""Templates give what Jinja2 gives under Salt, and the renderers around it behave."""

import copy
import os
import random
import re
import socket
import subprocess
from pathlib import Path

import jinja_samples
import msgpack
import pytest
from lab import BUILD, PROJECT, put
from reference import import_salt

salt = import_salt("exceptions", "utils.templates")
DRIVER = BUILD / "tools/render"
SEED = int(os.environ.get("SEED", "1"))
SAMPLES = int(os.environ.get("SAMPLES", "500"))
FIXED = [line.replace("⏎", "\n") for line in (Path(__file__).parent / "templates.txt").read_text().splitlines()
         if not line.startswith("# ")]
REFUSED = "refused"
CONTEXT = {
    "n": 7, "s": "<s>", "l": [2, 1], "d": {"b": 1, "a": 2},
    "people": [{"name": "ops", "uid": 30, "team": "x", "admin": True}, {"name": "Dev", "uid": 4, "team": "Y"},
               {"name": "ci", "uid": 100, "team": "X", "admin": False}],
}
FILES = {
    "macros": "{% import 'base' as base %}{% set version, _hidden = 1, 2 %}"
              "{% macro show() %}{{ late | d('unset') }}{% endmacro %}text\n",
    "item": "<{{ item | d }}{{ loop is defined }}>\n",
    "includes_nothing": "{% include 'nope' %}",
    "base": "[{% block a %}A{% endblock %}|{% block b %}B{% endblock %}]",
    "middle": "{% extends 'base' %}{% block b %}M{% endblock %}",
    "data": "k: {{ n }}\n",
}


def run(cases):
    done = subprocess.run([DRIVER], input=msgpack.packb(cases), stdout=subprocess.PIPE, check=True, timeout=120)
    return msgpack.unpackb(done.stdout, strict_map_key=False)


def render(text, pipeline="jinja", **case):
    (answer,) = run([{"text": text, "pipeline": pipeline, **case}])
    assert "error" not in answer, answer["error"]
    return answer["result"]


def error_of(text, pipeline="jinja", **case):
    (answer,) = run([{"text": text, "pipeline": pipeline, **case}])
    return answer["error"]


def with_salt(text, directory, options):
    context = {**copy.deepcopy(CONTEXT), "opts": options, "saltenv": None}
    try:
        return salt.utils.templates.render_jinja_tmpl(text, context, str(directory / "case"))
    except (salt.exceptions.SaltRenderError, TypeError):  # Salt fails to word some errors
        return REFUSED


def compare(texts, directory, options):
    """Return the results, which Salt and Brine must agree on. Salt's YAML anchors are a known difference."""
    for name, text in FILES.items():
        (directory / name).write_text(text)
    case = {"pipeline": "jinja", "context": CONTEXT, "files": FILES, "options": options}
    answers = run([{"text": text, **case} for text in texts])
    results = [with_salt(text, directory, options) for text in texts]
    found = [f"{text}\n  Salt:  {theirs!r}\n  Brine: {ours.get('result', ours.get('error'))!r}"
             for text, theirs, ours in zip(texts, results, answers, strict=True)
             if ours.get("result", REFUSED) != theirs and "id001" not in theirs.lower()]
    assert not found, "\n".join(sorted(found, key=len)[:20])
    return results


@pytest.mark.filterwarnings("ignore:invalid escape sequence", "ignore:deprecated string literal")
def test_fixed_templates(tmp_path):
    results = compare([line.removeprefix("! ") for line in FIXED], tmp_path, {})
    for line, result in zip(FIXED, results, strict=True):
        assert (result == REFUSED) == line.startswith("! "), line


@pytest.mark.parametrize("make", [jinja_samples.expression, jinja_samples.statements])
def test_generated_templates(tmp_path, make):
    rng = random.Random(SEED)
    results = compare([make(rng) for _ in range(SAMPLES)], tmp_path, {})
    assert results.count(REFUSED) < len(results) / 2


@pytest.mark.filterwarnings("ignore:deprecated string literal")
def test_generated_queries(tmp_path):
    rng = random.Random(SEED)
    results = compare([jinja_samples.query(rng) for _ in range(SAMPLES * 4)], tmp_path, {})
    assert sum(result not in (REFUSED, "None", "[]") for result in results) > len(results) / 4


def test_the_filters_for_files(tmp_path):
    samples = {"empty": b"", "nul": b"a\0", "cut": "€".encode() * 999, "latin": b"\xe9a" * 9, "few": b"caf\xe9 noir",
               "late": b"a" * 600 + b"\0", "codes": b"\1\2a", "sub/deep": b"a\n"}
    ends = [b"\xff\xfe", b"\x80", b"\xc3", b"\xe0", b"\xed", b"\xe0\x80", b"\xed\xa0", b"\xf0\x9f\x98", b"\xe9a"]
    samples |= {end.hex(): end for end in ends}
    for name, content in samples.items():
        put(tmp_path / "tree" / name, content)
    (tmp_path / "tree/broken").symlink_to("nowhere")
    (tmp_path / "tree/outside").symlink_to(put(tmp_path / "other/file", "").parent)
    uses = ["is_bin_file", "is_text_file", "is_text_file(blocksize=700)", "is_empty", "list_files | sort"]
    texts = [f"{{{{ '{tmp_path}/tree/{name}' | {use} }}}}" for name in [*samples, "gone", "sub", ""] for use in uses]
    assert REFUSED not in compare(texts, tmp_path, {})
    (tmp_path / "other/circle").symlink_to(".")
    assert render("{{ path | list_files | length }}", context={"path": f"{tmp_path}/other"}) == "3"


def test_dns_check(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        uses = [f"'localhost' | dns_check({port})", f"'127.0.0.1' | dns_check({port}, ipv6=true)",
                f"'::1' | dns_check({port})", f"'::1' | dns_check({port}, ipv6=false)"]
        assert compare([f"{{{{ {use} }}}}" for use in uses[:3]], tmp_path, {}) == ["127.0.0.1", "127.0.0.1", "[::1]"]
    assert "cannot look up ::1" in error_of(f"{{{{ {uses[3]} }}}}")


def documented_filters():
    """Less those that look at the machine."""
    page = (PROJECT / "docs/templates.md").read_text()
    return re.findall(r"`(\w+)`", page.partition("## Filters")[2].partition("| The machine")[0])


def test_the_documented_filters_exist():
    assert render("{{ names | reject('filter') | list }}", context={"names": documented_filters()}) == "[]"


def test_a_wrong_template_gives_text_or_an_error_with_a_line():
    rng, filters = random.Random(SEED), documented_filters()
    texts = [jinja_samples.misuse(rng, filters) for _ in range(SAMPLES * 10)]
    texts += [jinja_samples.damaged(rng, rng.choice(FIXED)) for _ in range(SAMPLES * 4)]
    answers = run([{"text": text, "pipeline": "jinja", "context": CONTEXT, "files": FILES} for text in texts])
    errors = [answer["error"] for answer in answers if "error" in answer]
    assert len(texts) / 4 < len(errors) < len(texts)
    assert [error for error in errors if not re.match(r"\w+, line \d+: .", error)] == []


def test_allow_undefined(tmp_path):
    texts = ["[{{ nope }}{{ d.nope ~ 1 }}]", "{% for x in nope %}{% else %}{{ not nope }}{% endfor %}", "{{ nope.x }}"]
    assert compare(texts, tmp_path, {"allow_undefined": True}) == ["[1]", "True", REFUSED]


def test_an_error_shows_its_place_and_the_way_there():
    files = {"lib.jinja": "one\n{% macro m() %}\n{{ d.nope.x }}\n{% endmacro %}\n",
             "part": "{% import 'lib.jinja' as lib %}\n{{ lib.m() }}"}
    error = error_of("#jinja2: {}\n\n{% include 'part' %}", name="a.sls", files=files, context=CONTEXT)
    assert error.splitlines() == [
        "lib.jinja, line 3: 'dict object' has no attribute 'nope'",
        "     1 | one",
        "     2 | {% macro m() %}",
        ">    3 | {{ d.nope.x }}",
        "     4 | {% endmacro %}",
        "called from part, line 2",
        "included from a.sls, line 3",
    ]


@pytest.mark.parametrize(("text", "start", "shown"), [
    ("a: 1\nb: {{ 'x: y' }}\n", "case, line 2: ", ">    2 | b: <redacted>"),
    ("#!json\n{\n,}", "case, line 3: ", ">    3 | ,}"),
    ("\n{% import_yaml 'bad.yaml' as x %}", "bad.yaml, line 2: ", "loaded from case, line 2"),
    ("\n{% include 'bad.jinja' %}", "bad.jinja, line 1: ", "loaded from case, line 2"),
    ("\n{{ 'a: b: c' | load_yaml }}", "case, line 2: the input of load_yaml, line 1: ", ">    1 | a: b: c"),
    ("\n{{ [1,\n", "case, line 2: ", "never closed"),
    (b"a\n\xff", "case, line 2: ", "not UTF-8"),
    ("#!py\n", "case, line 1: ", "'py' is not available"),
    ("#!yaml|jinja\na: 1", "case: ", "takes text"),
    ("{{ lipsum() }}", "case, line 1: lipsum: ", "does not implement"),
    ("{{ {} | json_query('a.[b c]') }}", "case, line 1: json_query: ", "expected ']' before 'c]'"),
    ("{{ {} | json_query('sum(@)') }}", "case, line 1: json_query: ", "sum() takes an array of numbers"),
    ("{{ ['|a|', '|1|2|'] | mysql_to_dict('a') }}", "case, line 1: mysql_to_dict: line 2: ", "2 cells"),
])
def test_errors(text, start, shown):
    error = error_of(text, "jinja|yaml", files={"bad.yaml": "a: 1\na: 2", "bad.jinja": "{{ + }}"})
    assert error.startswith(start)
    assert shown in error


DOUBLING = "{% set ns = namespace(v=START) %}{% for _ in range(99) %}{% set ns.v = STEP %}{% endfor %}"


@pytest.mark.parametrize(("text", "limit"), [
    ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nests too deeply"),
    ("{% include 'self' %}", "nests too deeply"),
    ("{% extends 'child' %}", "nests too deeply"),
    ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "nests too deeply"),
    ("{{ " + "1 + " * 10000 + "1 }}", "nests too deeply"),
    ("{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}{{ a == b }}", "nests too deeply"),
    ("{{ " + "(" * 10000 + ")" * 10000 + " }}", "nested more than"),
    ("{% if 1 %}" * 10000, "nested more than"),
    ("{% set a = [] %}{% do a.append(a) %}{{ a | json }}", "holds itself"),
    ("{% set t = '{{ salt.slsutil.renderer(string=t, t=t) }}' %}{{ salt.slsutil.renderer(string=t, t=t) }}", "32"),
    ("{{ 'x' * 10 ** 12 }}", "MiB"),
    ("{{ [0] * 10 ** 12 }}", "MiB"),
    ("{{ '%999999999999d' % 1 }}", "MiB"),
    ("{{ 'x'.ljust(10 ** 12) }}", "MiB"),
    ("{{ 9 ** (9 ** 9) }}", "bits"),
    ("{{ 1 | json_query('(' * 10000) }}", "nests too deeply"),
    ("{{ 1 | json_query('@' + '.a' * 10000) }}", "nests too deeply"),
    ("{{ [1] | json_query('[@, @][] |' * 99 + '@') }}", "MiB"),
    ("{{ 1 | json_query('[@, @] |' * 99 + 'to_string(@)') }}", "MiB"),
    (DOUBLING.replace("START", "'x'").replace("STEP", "ns.v ~ ns.v"), "MiB"),
    (DOUBLING.replace("START", "1").replace("STEP", "[ns.v, ns.v]") + "{{ ns.v | yaml }}", "MiB"),
    ("{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "steps"),
], ids=lambda given: given[:40])
def test_a_runaway_template_is_an_error(text, limit):
    assert limit in error_of(text, files={"self": "{% include 'self' %}", "child": "{% extends 'child' %}"})


def test_what_grows_in_a_loop_stays_within_the_memory_limit():
    """Copied at each turn, each of the three would take gigabytes."""
    text = """{% set ns = namespace(after='', before='', list=[]) %}
        {%- for n in range(50000) %}
          {%- set ns.after = ns.after ~ (',' if ns.after else '') ~ n %}
          {%- set ns.before = n ~ ',' ~ ns.before %}
          {%- set ns.list = ns.list + [n] %}
        {%- endfor %}{{ ns.after == ns.list | join(',') }} {{ ns.before == ns.list | reverse | join(',') ~ ',' }}"""
    assert render(text) == "True True"


def test_a_function_gets_a_text_that_was_added_to_as_it_was():
    text = "{% set a = '/' ~ 'x' * 600 %}{% set b = a ~ '/y' %}{{ salt['file.basename'](a) | length }}"
    assert render(text) == "600"


def test_changes_to_pillar_last_for_the_render_alone():
    pillar = {"app": {"hosts": ["a"]}, "n": 1}
    text = """{% do pillar.app.hosts.append('b') %}{% do pillar.pop('n') %}
        {%- do salt['defaults.merge'](pillar.app, {'port': 1}) %}{{ pillar }} {{ salt['pillar.get']('app:hosts:1') }}"""
    assert run([{"text": text, "pipeline": "jinja", "pillar": pillar}]) == [
        {"result": "{'app': {'hosts': ['a', 'b'], 'port': 1}} b", "pillar": pillar}]


def test_the_yaml_filter_keeps_the_order_of_what_the_yaml_renderer_read():
    text = "{% set t = '{z: [{z: 1, a: 2}], a: 3}' %}{{ [salt.slsutil.renderer(string=t), t | load_yaml] | yaml }}"
    assert render(text) == "[{z: [{z: 1, a: 2}], a: 3}, {a: 3, z: [{a: 2, z: 1}]}]"


def test_a_generator_is_written_as_a_list():
    assert render("{{ [0, 1] | select | yaml }}") == "[1]"


def test_functions():
    text = """{{ salt['grains.filter_by']({'Debian': {'a': 1}, 'Suse': {'a': grains.nope}}) }} {{ 'test.ping' in salt }}
        {{- salt.get('no.such', 0) }} {{ salt.test.echo('e') }} {{ salt['grains.get']('os_family', nope) }}
        {{- ifelse('G@os_family:Suse', 1, true, 2, 3) }} {{ 'root' | get_uid }} {{ ('sh' | which).endswith('/sh') }}"""
    assert render(text, grains={"os_family": "Debian"}, options={"id": "m"}) == "{'a': 1} True0 e Debian2 0 True"
    assert "'nope' is undefined" in error_of("{{ salt['file.dirname'](nope) }}")


def test_where_a_file_is():
    where = "{{ tpldir }} {{ tplfile }} {{ tpldot }} {{ slspath }}"
    files = {"x/y/where": where, "a/b/near": "near", "a/far": "far", "x/y/only": "only"}
    text = (where + "|{% include './near' %}|{% include '../far' %}|{% import 'x/y/where' as w %}{{ w }}"
            "|{% include './only' %}|{% include './near' %}")
    assert render(text, name="a/b/init.sls", sls="a.b", files=files).split("|") == [
        "a/b a/b/init.sls a.b a/b", "near", "far", "x/y x/y/where x.y a/b", "only", "near"]
    assert "outside the roots" in error_of("{% include 'a/../../x' %}")


@pytest.mark.parametrize(("text", "options", "data"), [
    ("a: {{ 1 }}", {}, {"a": 1}),
    ("a: '{{ 1 }}'", {"renderer": "yaml"}, {"a": "{{ 1 }}"}),
    ('{"a": {{ 1 }} }', {"renderer": "json_jinja"}, {"a": 1}),
    ('#! jinja | json\r\n{"a": {{ 1 }} }', {}, {"a": 1}),
    ("#!/bin/sh\na: {{ 1 }}", {}, {"a": 1}),
    ("a: '{{ 1 }}'", {"renderer_blacklist": ["jinja"]}, {"a": "{{ 1 }}"}),
    ("#!jinja|yaml\na: '{{ 1 }}'", {"renderer_whitelist": ["yaml"]}, {"a": "{{ 1 }}"}),
    (" \n", {}, {}),
    ("{# nothing #}", {}, {}),
    ("\ufeff#!jinja\r\n{% if 1 -%}\r\na{% endif %}\r\n", {}, "\ufeff#!jinja\r\na\r\n"),
    ("\ufeff{% include 'saved' %}\r\nb: 2", {}, {"a": "x\n", "b": 2}),
    ("a: [[ 1 ]]", {"jinja_env": {"variable_start_string": "[[", "variable_end_string": "]]"}}, {"a": 1}),
    ("a: [[ 1 ]]", {"jinja_sls_env": {"variable_start_string": "[[", "variable_end_string": "]]"}}, {"a": [[1]]}),
    ("#!jinja\n {% if 1 %}\na{% endif %}", {"jinja_trim_blocks": True, "jinja_lstrip_blocks": True}, "#!jinja\na"),
])
def test_pipelines(text, options, data):
    assert render(text, None, options=options, files={"saved": "\ufeffa: |\r\n  x\r\n"}) == data


def test_a_file_with_no_allowed_renderer_is_an_error():
    assert "rules out all" in error_of("a: 1", "yaml", options={"renderer_blacklist": ["yaml"]})
