"""Seeded inputs give the same results here as in Python and in Salt's own code."""

import fnmatch
import json
import os
import random
import re
import struct
import subprocess

import msgpack
import pytest
from lab import BUILD
from reference import import_salt

salt = import_salt("output.key", "output.nested", "output.pprint_out", "output.raw", "output.table_out", "output.txt",
                   "utils.args", "utils.data", "utils.yaml")
DRIVER = BUILD / "tools/formats"
REFUSED = "refused"
WORDS = [
    "", " ", "a", "word", "two words", "yes", "No", "null", "~", "0644", "089", "1.10", "1e3", "1:30", "0x1F", "- a",
    "a: b", "#c", "a #c", "it's", '"q"', "'\"", "\\", "é", "世界", "😀", "\t", "\n", "x\ny", "x\r\ny\n", "\x00", "\x7f",
    "\x85", "\xa0", "\u2028", "<<", "=", "*", "2024-02-29", "2024-2-9 1:00:00 +1", "[", "{a}", "%", "long text " * 9,
]
NUMBERS = [0, 1, -1, 255, -129, 2**31, -(2**63), 2**64 - 1, 0.1, -0.0, 1.0, 1e15, 1e16, 1e22, 1.5e-7, 1e-4, 5e-324]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SEED", "1")))


def text(rng):
    return "".join(rng.choices(WORDS, k=rng.choice([1, 1, 1, 2, 5])))


def data(rng, depth=3):
    kind = rng.randrange(7 if depth else 3)
    if kind < 2:
        return text(rng)
    if kind == 2:
        return rng.choice([None, True, False, *NUMBERS])
    if kind < 5:
        return [data(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {text(rng): data(rng, depth - 1) for _ in range(rng.randrange(4))}


def soup(rng, pieces, most):
    return "".join(rng.choices(pieces, k=rng.randint(1, most)))


def agree(action, cases, reference):
    """Each case is a dict of the driver's fields, and reference(**case) is the text that it should give."""
    packed = msgpack.packb([{"do": action, **case} for case in cases])
    answers = msgpack.unpackb(subprocess.run([DRIVER], input=packed, stdout=subprocess.PIPE, check=True).stdout)
    accepted = 0
    for case, answer in zip(cases, answers, strict=True):
        try:
            expected = reference(**case)
            accepted += 1
        except (ValueError, re.error, salt.utils.yaml.YAMLError):
            expected = REFUSED
        assert answer.get("result", REFUSED) == expected, (case, answer)
    assert accepted > len(cases) / 10


def test_repr(rng):
    floats = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(2000)]
    values = [*floats, float("inf"), b"\xff'\n", *(data(rng) for _ in range(500))]
    agree("repr", [{"data": value} for value in values], lambda data: repr(data))


def test_plain_yaml_scalars(rng):
    pieces = [*"0011579", "59", "60", ".", ".", "_1", ":", "-", "+", "e+1", "E-", "x1F", "b1", "inf", "NaN", "9" * 19]
    cases = [{"data": "k: " + soup(rng, pieces, 5)} for _ in range(10000)]
    cases = [case for case in cases if not re.match("k: 0+_", case["data"])]  # Salt fails on some of those
    agree("yaml_load", cases, lambda data: repr(salt.utils.yaml.safe_load(data)))


def test_yaml_documents(rng):
    pieces = ["a", "b", "1", "on", ": ", ": ", "- ", "\n", "\n  ", "[", "]", "{", "}", ", ", "'", "|\n ", " #", "---\n"]
    texts = [soup(rng, pieces, 8) for _ in range(5000)]
    texts += [salt.utils.yaml.safe_dump(data(rng)) for _ in range(300)]
    texts += ["a: &x {p: 1, q: 2}\nb: {z: 0, <<: [*x, {r: 3}], p: 5}", "- !!binary /w\n- !!float '2'\n- ! 5\n- !!str"]
    agree("yaml_load", [{"data": each} for each in texts], lambda data: repr(salt.utils.yaml.safe_load(data)))


def test_writing_yaml(rng):
    def reference(data, layout, indent, width, ascii):
        return salt.utils.yaml.safe_dump(data, default_flow_style=[None, False, True][layout], indent=indent,
                                         width=width, allow_unicode=not ascii)

    values = [*(data(rng) for _ in range(1500)), {"b": b"\xff" * 70}, [float("-inf")]]
    agree(
        "yaml_write",
        [
            {
                "data": value,
                "layout": rng.randrange(3),
                "indent": rng.choice([2, 4]),
                "width": rng.choice([80, 30, -1]),
                "ascii": rng.random() < 0.2,
            }
            for value in values
        ],
        reference,
    )


def test_json(rng):
    cases = [{"data": data(rng), "indent": rng.choice([None, 0, 3]), "sort_keys": rng.random() < 0.5,
              "ensure_ascii": rng.random() < 0.5} for _ in range(1000)]
    agree("json_write", cases, lambda data, **style: json.dumps(data, **style))
    pieces = ["[", "]", "{", "}", ",", '"a":', '"a"', "1", "-0.5", "e3", "9" * 20, "null", "true", " "]
    texts = [json.dumps(case["data"]) for case in cases] + [soup(rng, pieces, 5) for _ in range(3000)]
    agree("json_load", [{"data": each} for each in texts], lambda data: repr(json.loads(data)))


def test_arguments(rng):
    pieces = [*WORDS[:24], "\n", "=", "=", "k=", "a.b-c=", "[1, b]", "{a: 1}", "None", "|", "!", "_", "1", "2" * 20]
    cases = [{"data": [soup(rng, pieces, 3) for _ in range(2)]} for _ in range(3000)]
    cases = [case for case in cases if not re.search(r"\s=|=\s", repr(case))]  # Salt's YAML fails on a lone =
    agree("arguments", cases, lambda data: repr(salt.utils.args.parse_input(data)))


TREE = {
    "a": {"b": [1, {"c": "Deep"}, ["x"]], 5: "five", True: "yes", "u": "http://h"},
    "c": ["x", "Yü"],
    "e": {},
    "n": 8,
}


def test_paths(rng):
    steps = ["a", "b", "c", "0", "1", "-1", "2", "5", "true", "x"]
    cases = [{"data": TREE, "path": ":".join(["a", *rng.choices(steps, k=rng.randint(0, 3))])} for _ in range(2000)]
    agree("path", cases, lambda data, path: repr(salt.utils.data.traverse_dict_and_list(data, path)))


def test_grain_targets(rng):
    parts = ["a", "a", "b", "c", "e", "n", "u", "*", "*", "5", "1", "8", "deep", "d*", "x", "yÜ", "http", "//h"]

    def reference(data, target, type, id):
        return repr(salt.utils.data.subdict_match(data, target, exact_match=type == "pillar_exact"))

    agree("target", [{"data": TREE, "target": ":".join(rng.choices(parts, k=rng.randint(2, 4))), "id": "m",
                      "type": rng.choice(["grain", "pillar_exact"])} for _ in range(5000)], reference)


def test_globs(rng):
    cases = [{"pattern": soup(rng, [*"ab**?[[]]!^\\é/", "a-c"], 6), "data": soup(rng, "abb]![^é\\/", 3)}
             for _ in range(20000)]
    agree("glob", cases, lambda pattern, data: repr(fnmatch.fnmatchcase(data, pattern)))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_regular_expressions(rng):
    def reference(pattern, data, flags, replacement, limit):
        regex = re.compile(pattern, flags)
        return f"{regex.findall(data)!r}{regex.split(data, limit)!r}{regex.sub(replacement, data, limit)!r}"

    pieces = ["a", "b*", "(a)?", "(b|)", "^", "$", r"\Z", r"\b", r"\w+", ".", "a{,2}", r"\u00e9", "[[:a]", "[]a]", "|",
              r"\v", " ", "[^a]", "É"]
    cases = [{"pattern": "(?P<n>)" + soup(rng, pieces, 3), "data": soup(rng, "aab é\n]", 6), "limit": rng.randrange(3),
              "flags": rng.choice([0, 0, 2, 8, 16, 64]),
              "replacement": soup(rng, ["x", r"\1", r"\g<0>", r"\g<n>", r"\n", r"\101", r"\.", "$0"], 2)}
             for _ in range(4000)]
    pieces = ["a", "a{ 2, 3 }", "a{2 }", "a{ ,2}", "a{,}", "a{2}", "a{}", "{x", r"\w", r"\W", r"\b", r"a\B", r"[\w-]",
              r"[^\W\d]", r"[\W\w]"]
    cases += [{"pattern": soup(rng, pieces, 2), "limit": 0, "flags": rng.choice([0, 64, 256]), "replacement": "x",
               "data": soup(rng, ["a", "aa", "{ 2, 3 }", "{2 }", "{}", "{2}", "\u0301", "\u203f", "_", "é", " "], 4)}
              for _ in range(1500)]
    agree("regex", cases, reference)


def rows(rng):
    cells = ["a", "é", 22, None, "longer text"]
    return {"m": [{"host_name": rng.choice(cells), "load": rng.choice(cells)} for _ in range(rng.randrange(3))]}


def keys(rng):
    states = rng.sample(["minions", "minions_pre", "minions_denied", "minions_rejected", "local"], 3)
    return {state: rng.choice([[], ["b", "a"], {"b": "aa:bb", "a": "two\nlines\n"}]) for state in states}


@pytest.mark.parametrize("name, module, make", [
    ("nested", salt.output.nested, data), ("txt", salt.output.txt, data), ("raw", salt.output.raw, data),
    ("pprint", salt.output.pprint_out, data), ("table", salt.output.table_out, rows), ("key", salt.output.key, keys),
])
def test_outputters(rng, monkeypatch, name, module, make):
    def reference(data, outputter, color, retcode):
        monkeypatch.setattr(module, "__opts__", {"color": color, "transport": "zeromq"}, raising=False)
        printed = module.output(data, _retcode=retcode).rstrip(" \t\r\n")
        return printed and printed + "\n"

    agree("output", [{"data": make(rng), "outputter": name, "color": rng.random() < 0.5, "retcode": rng.randrange(2)}
                     for _ in range(500)], reference)
