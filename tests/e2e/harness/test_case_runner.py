"""A case fails when what it expects is not so, and the check for untested functions counts only real uses."""

import contextlib
import runpy

import pytest
import yaml
from case import CONFINED, Case, Mismatch, check_keys
from driver import Driver
from lab import BRINE, PROJECT, put
from matching import Loader, Matcher

pytestmark = pytest.mark.once


@pytest.mark.parametrize("wanted, good, bad", [
    ("1", 1, True),
    ("{a: 1}", {"a": 1}, {"a": 1, "b": 2}),
    ("[1, 2]", [1, 2], [2, 1]),
    ("!has {a: 1}", {"a": 1, "b": 2}, {"b": 2}),
    ("!has [a, b]", "cab", "ca"),
    ("!lacks a", ["b"], ["b", "a"]),
    ("!lacks a", "b", None),
    ("!re a+", "aa", "aab"),
    ("!sh 7", 7, 8),
    ("!unordered [1, 1, 2]", [2, 1, 1], [1, 2, 3]),
    ("!each [1]", {"a": 1}, []),
    ("!type int", 3, "3"),
    ("!between [1, 2]", 1.5, 3),
    ("!all [!has a, !has b]", "ab", "a"),
    ("!any [1, 2]", 2, 3),
])
def test_each_tag_can_fail(wanted, good, bad):
    matcher, wanted = Matcher(lambda script: script), yaml.load(wanted, Loader)
    assert (matcher.matches(wanted, good), matcher.matches(wanted, bad)) == (True, False)


CARELESS = """{files: {'salt://_states/own.py': "def run(name):\\n open(name, 'w')\\n return
    {'name': name, 'result': None, 'changes': {}, 'comment': ''}"}, before: [exec: saltutil.sync_states],
    call: own.run $DIR/made}"""


@pytest.mark.parametrize("kind, case, message", [
    ("exec", "{call: test.echo a, returns: b}", "the result is 'a', not 'b'"),
    ("exec", "{call: test.echo a, error: a}", "it did not fail"),
    ("exec", "{call: test.echo, returns: a}", "it failed"),
    ("exec", "{call: test.echo, error: other words}", "the error is"),
    ("exec", "{call: cmd.run 'exit 3' python_shell=True, returns: ''}", "the exit code is 3"),
    ("exec", "{call: test.ping, returns: true, after: {made: ''}}", "made is None"),
    ("exec", "{call: test.ping, returns: true, then: [{call: test.false, returns: true}]}", "test.false"),
    ("exec", "{before: [test.echo], call: test.ping, returns: true}", "failed in `before`"),
    ("states", "{call: test.nop a}", "test=True .* is 'same', not 'pending'"),
    ("states", "{call: cmd.run true}", "the next run .* is 'changed', not 'same'"),
    ("states", CARELESS, "test=True changed .*made"),
])
def test_a_wrong_case_fails(kind, case, message):
    with contextlib.closing(Driver(BRINE, CONFINED)) as driver, pytest.raises(Mismatch, match=message):
        Case(kind, yaml.load(case, Loader), BRINE, driver).run()


@pytest.mark.parametrize("case", ["{call: a.b}", "{call: a.b, returns: 1, afer: {}}", "{returns: 1}",
                                  "{call: a.b, returns: 1, fakes: {halt: }}", "{call: a.b, returns: 1, needs: mars}"])
def test_a_case_that_would_check_too_little_is_refused(case):
    with pytest.raises(ValueError):
        check_keys(yaml.load(case, Loader), "exec")


def test_only_a_use_of_the_right_kind_names_a_function(tmp_path):
    put(tmp_path / "cases/states/a.yaml", "- {before: [a.prepared], call: a.both x}  # a.commented")
    put(tmp_path / "e2e/test_a.py", '"""a.documented"""\nminion.call("a.called", "a.both")\nname = "a.used_more"\n')
    named = {("states", "a.both"), ("exec", "a.called")}
    others = {("exec", f"a.{name}") for name in ("both", "commented", "documented", "used")}
    others |= {("states", "a.called"), ("states", "a.prepared")}
    assert runpy.run_path(PROJECT / "scripts/check_tested.py")["unnamed"](named | others, tmp_path) == sorted(others)
