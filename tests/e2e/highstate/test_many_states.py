"""Requisites among many states, which share what they name."""

import json
import random
import re
import subprocess

import pytest
from lab import put

LAYERS, WIDTH = "abc", 40
KINDS = ["require", "require_any", "watch", "onchanges", "onfail", "require_in", "watch_in"]


def layered(seed, names_of):
    """States that need whole layers. names_of(layer) gives the items that name one."""
    draw, states = random.Random(seed), {}
    for depth, layer in enumerate(LAYERS):
        for n in range(WIDTH):
            kind = draw.choice(KINDS)
            others = LAYERS[depth + 1:] if kind.endswith("_in") else LAYERS[:depth]
            arguments = [{"order": draw.randrange(1, 30)}]
            if others:
                arguments.append({kind: names_of(draw.choice(others))})
            if layer == "a" and n == 0:
                arguments.append({"prereq": ["c-1"]} if seed % 2 else {})
            function = draw.choices(["succeed_without_changes", "succeed_with_changes", "fail_without_changes"],
                                    [40, 2, seed >= 2])[0]
            states[f"{layer}-{n}"] = {f"test.{function}": arguments}
    return states


def outcome(minion, states, *call):
    put(minion.root / "files/many.sls", "#!json\n" + json.dumps(states))
    results = minion.call(*call)
    if isinstance(results, list):
        return results
    return {tag: (result["__run_num__"], result["result"], sorted(re.findall(r"[\w-]+", result["comment"])),
                  sorted(re.findall(r"\w-\d+", str(result["changes"])))) for tag, result in results.items()}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("call", [("state.apply", "many"), ("state.sls_id", "b-3", "many")])
def test_a_glob_acts_as_its_states_named_one_by_one(lab, seed, call):
    minion = lab.minion("solo")
    by_glob = outcome(minion, layered(seed, lambda layer: [f"{layer}-*"]), *call)
    assert by_glob == outcome(minion, layered(seed, lambda layer: [f"{layer}-{n}" for n in range(WIDTH)]), *call)
    assert isinstance(by_glob, dict) or seed % 2


def test_a_cycle_through_a_glob_names_its_states(lab):
    states = {f"a-{n}": {"test.nop": [{"require": ["b-2"] if n == 7 else []}]} for n in range(WIDTH)}
    states |= {f"b-{n}": {"test.nop": [{"require": ["a-*"]}]} for n in range(3)}
    error, = outcome(lab.minion("solo"), states, "state.apply", "many")
    assert re.findall(r"'ID': '(.*?)'", error) == ["b-2", "a-7", "a-7", "b-2"]


@pytest.mark.once
def test_thousands_of_states_that_need_thousands_take_little_memory(lab):
    minion = lab.minion("solo")
    states = {f"a-{n}": {"test.nop": [{"watch_in": ["b-*"]}]} for n in range(1500)}
    states |= {f"b-{n}": {"test.nop": [{"require": ["a-*"]}]} for n in range(1500)}
    put(minion.root / "files/many.sls", "#!json\n" + json.dumps(states))
    run = subprocess.run(["/usr/bin/time", "-f", "%M", *minion.argv("call", "--out=quiet", "state.apply", "many")],
                         capture_output=True, text=True, check=True)
    assert int(run.stderr.split()[-1]) < 100_000
