"""Seeded templates, for comparing Brine's Jinja with the real one."""

import re

HOLE = re.compile(r"\[([-TNLDAISPWB])\]")
WORDS = ["", "a", "B", "ab c", " x ", "é€", "a,b,,c", "10", "1.5", "it's", 'q"', "one\ntwo", "x-ray well-to-do"]
NUMBERS = ["0", "1", "2", "3", "7", "12", "255", "1234567", "0.5", "2.5", "1e3", "0.001", "true", "2 ** 64"]

# For each type, ways to make it. A capital letter in brackets stands for an expression: Text, Number, List, Dict,
# Any, or a small Integer; [S] is a format's specification and [P] that of a %.
RULES = {
    "T": [
        "[A] ~ [A]", "[T] + [T]", "[T] * [I]", "[T][[I]:[I]]", "[T][[I]::[I]]", "[T] | upper", "[T] | title",
        "[A] | string", "[T] | trim", "[T] | replace([T], [T])", "[L] | join([T])", "[T] | indent([I], [A])",
        "[T] | center([I] + 4)", "[T] | reverse", "[T].strip([T])", "[T].title()", "[T].zfill([I] + 4)",
        "[T] | wordwrap([I] + 5)", "[T] | truncate([I] + 7, leeway=0)", "'{:[S]}'.format([N])", "'{:[S]}'.format([T])",
        "'%[P]' % [N]", "'%[P]' | format([A])", "[A] | json | string ~ ''", "[A] | yaml ~ ''", "[A] | tojson",
        "[A] | yaml_dquote", "[T] | urlencode", "[T] | capitalize", "[T] | quote",
    ],
    "N": [
        "[N] + [N]", "[N] - [N]", "[N] * [N]", "[N] / [N]", "[N] // [N]", "[N] % [N]", "[N] ** [I]", "-[N]",
        "[N] | abs", "[N] | round([I] | abs)", "[A] | int", "[A] | float", "[L] | length", "[T] | length",
        "[T].find([T], [I])", "[T].rfind([T])", "[T].count([T])", "[T] | wordcount", "[L].count([A])",
    ],
    "L": [
        "[[A], [A]]", "[[T], [T], [T]]", "[[N], [N], [N]]", "[L] + [L]", "[L][[I]:[I]:[I]]", "[T].split()",
        "[T].split([T], [I])", "[T].rsplit(none, [I])", "[T].splitlines()", "[T].partition([T]) | list", "[L] | sort",
        "[L] | reverse | list", "[L] | unique", "[L] | select | list", "[L] | map('string') | list", "[D] | dictsort",
        "[L] | batch([I] | abs + 1) | list", "[L] | union([L])", "[L] | difference([L])", "range([I], [I]) | list",
    ],
    "D": ["{[T]: [A], [T]: [A]}", "dict([D], k=[A])", "{}"],
    "A": [
        "[A] if [A] else [A]", "[A] and [A]", "[A] or [A]", "not [A]", "[A] == [A]", "[N] < [N] <= [N]", "[T] >= [T]",
        "[A] in [L]", "[T] not in [T]", "[A] is string", "[A] is number", "[A] is sequence", "[L] | first | d(none)",
        "[D].get([T], [A])", "[L][[I]] | default([A], [A])", "([A], [A])", "[L] | max", "[T].startswith([T])",
    ],
}
STATEMENTS = [
    "{{[-] [A] [-]}}", "{{ x | default('-') }}", "[W]", "[W]{#[-] note [-]#}[W]", "{%[-] set x = [A] [-]%}",
    "{%[-] if [A] [-]%}[B]{%[-] else [-]%}[B]{%[-] endif [-]%}",
    "{%[-] for x in [L] if [A] [-]%}[B]{{ loop.index, loop.last }}{% else %}[B]{%[-] endfor [-]%}",
    "{% with x = [A] %}[B]{% endwith %}", "{% filter upper %}[B]{% endfilter %}", "{% set x %}[B]{% endset %}",
    "{% macro m(x=[A]) %}[B]{% endmacro %}{{ m() }}{{ m([A]) }}", "{%[-] raw [-]%}[W]{{[W]{%[-] endraw [-]%}",
]


def pick(rng, *choices):
    return "".join(rng.choice(choice) for choice in choices)


def leaf(rng, kind):
    if kind == "A":
        return "none" if rng.random() < 0.1 else leaf(rng, rng.choice("TNLD"))
    return rng.choice({"T": [repr(word) for word in WORDS], "N": NUMBERS, "L": ["l", "[]"], "D": ["d"]}[kind])


def part(rng, kind, depth):
    if kind == "I":
        return f"({rng.randint(-3, 4)})"
    if kind == "S":
        return pick(rng, ["", "<", "*^", "0=", ">"], ["", "", "+"], ["", "", "#"], ["", "9", "012"], ["", "", ","],
                    ["", "", ".0", ".3"], ["", "d", "f", "e", "g", "x", "s", "%"])
    if kind == "P":
        return pick(rng, ["", "-", "0", "+", "#", " 0"], ["", "9"], ["", ".0", ".3"], "sdfegxXo")
    if kind == "W":
        return pick(rng, *[["", " ", "\n", "\t", "w"]] * 3)
    if kind == "-":
        return rng.choice(["", "", "-"])
    if kind == "B":
        return "".join(fill(rng, rng.choice(STATEMENTS if depth > 0 else STATEMENTS[:5]), depth - 1) for _ in range(2))
    if depth <= 0 or rng.random() < 0.2:
        return f"({leaf(rng, kind)})"
    return f"({fill(rng, rng.choice(RULES[rng.choice('ATNLD') if kind == 'A' else kind]), depth - 1)})"


def fill(rng, rule, depth):
    pieces = HOLE.split(rule)
    return "".join(part(rng, piece, depth) if odd % 2 else piece for odd, piece in enumerate(pieces))


def expression(rng):
    return "{{ " + part(rng, "A", rng.randint(1, 3)) + " }}"


def statements(rng):
    header = rng.choice(["", '#jinja2: {"trim_blocks": true, "lstrip_blocks": true}\n'])
    return header + "{% set x = 0 %}" + part(rng, "B", 2) + "."


ODD_VALUES = [
    "nope", "(1 if 0)", "none", "true", "0", "-1", "3", "2 ** 63 - 1", "-(2 ** 63)", "2 ** 70", "1e308 * 9", "-0.5",
    "''", "'a'", "'é,0.%s{}'", "'\\x00:'", "'::1/126'", "'/w==' | base64_decode", "[]", "[[], none, nope]", "l", "d",
    "people", "(1, 2)", "range(3)", "l | select", "d.items()", "range", "namespace()", "'<' | e",
]
METHODS = [
    "split", "rsplit", "splitlines", "partition", "strip", "join", "startswith", "removesuffix", "find", "rindex",
    "count", "format", "format_map", "replace", "title", "center", "zfill", "expandtabs", "encode", "decode", "hex",
    "append", "extend", "insert", "pop", "remove", "sort", "reverse", "index", "get", "update", "setdefault",
    "popitem", "fromkeys", "bit_length",
]


def misuse(rng, filters):
    """A filter, a method or an operator, with arguments of any kind."""
    subject, *arguments = (f"({value})" for value in rng.choices(ODD_VALUES, k=4))
    listed = ", ".join(arguments[:rng.randrange(4)])
    operator = rng.choice(["+", "-", "*", "/", "//", "%", "**", "~", "<", "==", "in"])
    used = rng.choices([f" | {rng.choice(filters)}({listed})", f".{rng.choice(METHODS)}({listed})",
                        f" {operator} {arguments[0]}", f"[{':'.join(arguments)}]"], weights=[10, 6, 2, 1])[0]
    return "{% set v = " + subject + used + " %}{{ v | list if v is iterable else v }}"


def damaged(rng, text):
    start = rng.randrange(len(text))
    return text[:start] + rng.choice(["", *"{}%#()[]'\\|.,-\n"]) + text[start + rng.choice([0, 1, 1, 9, 999]):]


QUERY_LEAVES = ["people", "people", "people[0]", "l", "d", "n", "s", "name", "uid", "team", "admin", "@", "*", '"d"',
                "'x'", "'1.5'", "`1`", "`-2.5`", "`0`", "`true`", "`[]`", "`[[1, 2], [3], 4]`", "`ops`", "[]", "[1:]"]
# Each % stands for a query.
QUERY_RULES = [
    "%.name", "%.uid", "%.b", "%.*", "%[0]", "%[-1]", "%[1:]", "%[::-1]", "%[*]", "%[]", "%[?%]", "%[?uid > `4`]",
    "%.[%, %]", "%.{a: %, \"b c\": %}", "[%, %]", "{k: %}", "% | %", "% || %", "% && %", "!%", "(%)", "% == %",
    "% != %", "% < %", "% >= %", "people[*].[%]", "people[?%].name", "abs(%)", "avg(%)", "ceil(%)", "floor(%)",
    "contains(%, %)", "starts_with(%, '<')", "ends_with(%, 's')", "join('-', %)", "keys(%)", "values(%)", "length(%)",
    "map(&%, people)", "max(%)", "min(%)", "max_by(people, &%)", "min_by(people, &%)", "sort_by(people, &%)", "sort(%)",
    "merge(%, d)", "not_null(%, %)", "reverse(%)", "sum(%)", "to_array(%)", "to_number(%)", "to_string(%)", "type(%)",
]


def query_text(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(QUERY_LEAVES)
    return re.sub("%", lambda _: query_text(rng, depth - 1), rng.choice(QUERY_RULES))


def query(rng):
    data = "{'people': people, 'l': l, 'd': d, 'n': n, 's': s}"
    return f"{{{{ {data} | json_query({query_text(rng, rng.randint(1, 4))!r}) }}}}"
