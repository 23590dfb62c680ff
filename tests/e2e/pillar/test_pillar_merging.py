"""The external pillar stack, and yamlex's aggregation."""

import pytest
from lab import put


def stacked(lab, files, config="*.yml", name="solo", **options):
    put(lab.root / "stack/stack.cfg", config)
    for number, text in enumerate(files):
        put(lab.root / f"stack/{number}.yml", text)
    return lab.minion(name, **{"ext_pillar": [{"stack": str(lab.root / "stack/stack.cfg")}]} | options)


def pillar_of(minion):
    return minion.call("pillar.items", "unmask=True")


@pytest.mark.parametrize("files, expected", [
    (["a: {b: 1, l: [1]}", "a: {c: 2, l: [1, 2]}"], {"a": {"b": 1, "c": 2, "l": [1, 1, 2]}}),
    (["a: {b: 1, l: [1]}", "a: {__: merge-first, b: 2, c: 3, l: [2]}"], {"a": {"b": 1, "c": 3, "l": [2, 1]}}),
    (["a: {b: 1}", "a: {__: overwrite, c: {__: remove, d: 1}}"], {"a": {"c": {"d": 1}}}),
    (["a: {b: 1, c: 2}", "a: {__: remove, b: null}"], {"a": {"c": 2}}),
    (["a: [1, 2, 3]", "a: [__: remove, 2]", "a: [__: merge-first, 0]"], {"a": [0, 1, 3]}),
    (["a: [1]", "a: [__: overwrite, 2]", "", "b: [__: remove, 3]"], {"a": [2], "b": [3]}),
    (["a: [1]", "a: {b: 1}"], {"a": {"b": 1}}),
    (["a: {b: 1}", "c: {{ stack.a.b + 1 }} {{ unset }}\nd: {{ __stack__.traverse(stack, 'a:x', 7) }}"],
     {"a": {"b": 1}, "c": 2, "d": 7}),
    (["a: {{ [minion_id, __grains__.id, __opts__.id, __salt__['test.echo']('x')] | json }}"],
     {"a": ["solo", "solo", "solo", "x"]}),
    (["a: {l: [1]}\nsecret: 1", "{% do stack.pop('secret') %}{% do stack.a.l.append('x' ~ 2) %}b: 3", "c: 4"],
     {"a": {"l": [1, "x2"]}, "b": 3, "c": 4}),
    (["{% macro m() %}1{% endmacro %}", "{% from '0.yml' import m %}a: {{ m() }}"], {"a": 1}),
])
def test_stack(lab, files, expected):
    assert pillar_of(stacked(lab, files)) == expected


def test_a_stack_is_chosen_by_a_grain_and_may_be_a_yaml_list(lab):
    chosen = {"grains:site:tier": {"front": str(lab.root / "stack/stack.cfg"), "back": "/nowhere"}}
    minion = stacked(lab, ["a: 0", "a: 1"], "- 1.yml\n- gone.yml\n- 0.yml\n", ext_pillar=[{"stack": chosen}],
                     grains={"site": {"tier": "front"}})
    assert pillar_of(minion) == {"a": 0}


@pytest.mark.parametrize("files, config, name", [
    (["a: ["], "0.yml", "solo"),
    (["{% do stack.update({'self': stack}) %}"], "0.yml", "solo"),
    (["a: {}", "a: {__: sideways}"], "*.yml", "solo"),
    (["a: 1"], "../stack/../other/*.yml", "solo"),
    (["secret: 1"], "{{ minion_id }}.yml", "[0-9]"),
])
def test_a_faulty_stack_is_a_pillar_error(lab, files, config, name):
    assert list(pillar_of(stacked(lab, files, config, name))) == ["_errors"]


@pytest.mark.parametrize("files, expected", [
    (["a: !aggregate x", "a: !aggregate [x, z]", "a: !aggregate"], {"a": ["x", "z"]}),
    (["a: !aggregate {b: 1, l: !aggregate 1}", "a: !aggregate {c: 2, l: !aggregate 2}"],
     {"a": {"b": 1, "c": 2, "l": [1, 2]}}),
    (["a: !aggregate x\nb: {c: 1}", "a: z\nb: {d: 2}"], {"a": "z", "b": {"d": 2}}),
    (["a: !aggregate 1\na: !aggregate 2\nb: !aggregate 1\n!reset b: !aggregate 2"], {"a": [1, 2], "b": [2]}),
])
def test_yamlex_aggregates(lab, files, expected):
    minion = lab.minion("solo", pillar_source_merging_strategy="aggregate")
    put(minion.root / "pillar/top.sls", f"base: {{'*': {[f'p{number}' for number in range(len(files))]}}}")
    for number, text in enumerate(files):
        put(minion.root / f"pillar/p{number}.sls", f"#!yamlex\n{text}\n")
    assert pillar_of(minion) == expected
