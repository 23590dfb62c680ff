"""Expected values for tests/cases: plain YAML is compared exactly, and a tag loosens the comparison."""

import json
import re
from dataclasses import dataclass

import yaml

TYPES = {"int": int, "float": float, "str": str, "bool": bool, "list": list, "dict": dict}


@dataclass
class Tagged:
    tag: str
    value: object

    def __repr__(self):
        return f"!{self.tag} {self.value!r}"


class Loader(yaml.CSafeLoader):
    """Reads the tags, and leaves a date as text, which is what it is in JSON."""


def construct_tagged(loader, tag, node):
    if isinstance(node, yaml.MappingNode):
        return Tagged(tag, loader.construct_mapping(node, deep=True))
    return Tagged(tag, node.value if isinstance(node, yaml.ScalarNode) else loader.construct_sequence(node, deep=True))


Loader.add_multi_constructor("!", construct_tagged)
Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_yaml_str)


class Matcher:
    """`shell` is a function from a script to its output, for !sh."""

    def __init__(self, shell):
        self.shell = shell

    def mismatches(self, wanted, actual, path):
        """A line for each place where the two differ."""
        if isinstance(wanted, Tagged):
            yield from self.tagged_mismatches(wanted, actual, path)
        elif isinstance(wanted, dict) and isinstance(actual, dict):
            yield from self.key_mismatches(wanted, actual, path)
            for key in sorted(actual.keys() - set(map(str, wanted))):
                yield f"{path} also has {key!r}: {actual[key]!r}"
        elif isinstance(wanted, list) and isinstance(actual, list) and len(wanted) == len(actual):
            for index, pair in enumerate(zip(wanted, actual, strict=True)):
                yield from self.mismatches(*pair, f"{path}[{index}]")
        elif (type(wanted), wanted) != (type(actual), actual):
            yield f"{path} is {actual!r:.2000}, not {wanted!r}"

    def matches(self, wanted, actual):
        return not any(self.mismatches(wanted, actual, ""))

    def key_mismatches(self, wanted, actual, path):
        for key, value in wanted.items():
            if str(key) in actual:
                yield from self.mismatches(value, actual[str(key)], f"{path}[{key!r}]")
            else:
                yield f"{path} lacks {key!r}; it has {list(actual)!r:.2000}"

    def tagged_mismatches(self, wanted, actual, path):
        if wanted.tag == "sh":
            printed = self.shell(wanted.value)
            yield from self.mismatches(printed if isinstance(actual, str) else json.loads(printed), actual, path)
        elif wanted.tag == "has" and isinstance(wanted.value, dict) and isinstance(actual, dict):
            yield from self.key_mismatches(wanted.value, actual, path)
        elif not self.holds(wanted.tag, wanted.value, actual):
            yield f"{path} is {actual!r:.2000}, not {wanted!r}"

    def contains(self, actual, item):
        return item in actual if isinstance(actual, str) else any(self.matches(item, each) for each in actual)

    def holds(self, tag, value, actual):
        items = list(actual.values()) if isinstance(actual, dict) else actual if isinstance(actual, list) else []
        match tag:
            case "has" | "lacks":
                parts = value if isinstance(value, list) else [value]
                return isinstance(actual, str | list | dict) and all(
                    self.contains(actual, part) == (tag == "has") for part in parts)
            case "unordered":
                return (len(items) == len(value) > 0 and self.holds("has", value, items)
                        and all(any(self.matches(wanted, item) for wanted in value) for item in items))
            case "each":
                return bool(items) and all(self.matches(value[0], item) for item in items)
            case "all":
                return all(self.matches(item, actual) for item in value)
            case "any":
                return any(self.matches(item, actual) for item in value)
            case "re":
                return isinstance(actual, str) and re.fullmatch(value, actual, re.DOTALL)
            case "between":
                low, high = (float(self.shell(end.value) if isinstance(end, Tagged) else end) for end in value)
                return type(actual) in (int, float) and low <= actual <= high
            case "type":
                return type(actual) is TYPES[value]
        raise ValueError(f"there is no tag !{tag}")
