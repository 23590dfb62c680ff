"""What ten times the input costs, in processor time and memory. A command that does nothing is taken off both."""

import contextlib
import json
import os
import subprocess

from lab import Lab, put

SMALL = 10_000
INPUTS = {
    "keys in YAML": lambda count: "".join(f"key{n}: [a, {n}]\n" for n in range(count)),
    "aliases in YAML": lambda count: "base: &base {a: 1}\n" + "".join(f"key{n}: *base\n" for n in range(count)),
    "keys in JSON": lambda count: "#!json\n" + json.dumps({f"key{n}": ["a", n] for n in range(count)}),
    "tags in a template": lambda count: "#!jinja\n" + "{% if 1 %}{{ 'a' | upper }}{% endif %}\n" * count,
    "turns of a loop": lambda count: f"#!jinja\n{{% set all = {{}} %}}{{% for n in range({count}) %}}"
                                     "{% do all.update({n: n ~ 'a'}) %}{{ all[n] }}{% endfor %}",
    "states, each with a requisite": lambda count: "s0: test.nop\n" + "".join(
        f"s{n}: {{test.nop: [require: [s{n // 2}]]}}\n" for n in range(1, count // 10)),
}


def cost(minion, text):
    """The least of three runs: (seconds, kilobytes)."""
    path = put(minion.root / "files/case.sls", text)
    call = ["state.apply", "case"] if "test.nop" in text else ["slsutil.renderer", path]
    timer = ["/usr/bin/time", "--format=%M", f"--output={minion.root}/peak"]
    runs = []
    for _ in range(3):
        child = subprocess.Popen([*timer, *minion.argv("call", "--out=json", *call)], stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0
        runs.append((usage.ru_utime + usage.ru_stime, int((minion.root / "peak").read_text())))
    return [min(measurements) for measurements in zip(*runs, strict=True)]


def main():
    print("| Ten times the | Time | Memory |\n|---|--:|--:|")
    with contextlib.closing(Lab()) as lab:
        minion = lab.minion("one")
        for name, make in INPUTS.items():
            costs = [cost(minion, make(count)) for count in (10, SMALL, 10 * SMALL)]
            ratios = [(large - base) / (small - base) for base, small, large in zip(*costs, strict=True)]
            print(f"| {name} | {ratios[0]:.0f} times | {ratios[1]:.0f} times |", flush=True)


if __name__ == "__main__":
    main()
