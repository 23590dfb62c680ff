"""Times Brine beside Salt in one run, each with its default settings. usage: commands.py SALT_BIN_FOLDER"""

import json
import statistics
import subprocess
import sys
import time

from lab import BRINE, Bus, Lab, Software, accepts_connections, put, until

SETTINGS = {"worker_threads": 5}  # the default, which the tests' lab lowers
PILLAR = """{% for n in range(200) %}
user{{ n }}: {uid: {{ 1000 + n }}, home: "/home/{{ grains.id }}/{{ n }}"}
{% endfor %}"""
TEMPLATE = "{% for n in range(5000) %}{{ ('host%04d' % n) | upper }} {{ loop.index * 3 }}\n{% endfor %}"
FILE_MEGABYTES = 64
TREE = """{% for n in range(100) %}
{{ opts.cachedir }}/app{{ n }}: file.directory
{{ opts.cachedir }}/app{{ n }}/app.conf:
  file.managed: [source: salt://app.conf, template: jinja, context: {port: {{ 8000 + n }} }, mode: '0640']
reload{{ n }}:
  cmd.run: [name: 'true', onchanges: [file: {{ opts.cachedir }}/app{{ n }}/app.conf]]
{% endfor %}"""


def timed(daemon, suffix, *args):
    """The seconds that a command takes, and what it prints."""
    began = time.perf_counter()
    printed = subprocess.run(daemon.argv(suffix, "--out=json", *args), capture_output=True, check=True).stdout
    return time.perf_counter() - began, json.loads(printed)


def median_of(measure):
    """After one run to warm up: five runs, or as many as fit in three seconds."""
    measure()
    began, figures = time.monotonic(), []
    while len(figures) < 5 or time.monotonic() - began < 3:
        figures.append(measure())
    return statistics.median(figures)


def command_time(daemon, suffix, args, is_right):
    def once():
        took, result = timed(daemon, suffix, *args)
        assert is_right(*result.values()), result
        return took
    return median_of(once)


def start(master, minion):
    """Stops both if they run. Returns the seconds from starting them to the first answer."""
    for daemon in (minion, master):
        if daemon.process:
            daemon.stop()
    began = time.perf_counter()
    master.spawn()
    for port in ("ret_port", "publish_port"):
        until(lambda port=port: accepts_connections("127.0.0.1", master.options[port]), "the master")
    with Bus(master) as bus:
        minion.start()
        bus.wait(f"salt/minion/{minion.id}/start")
    assert timed(master, "", "-t", 60, "*", "test.ping")[1] == {minion.id: True}
    return time.perf_counter() - began


def megabytes(daemon):
    """PSS divides each shared page among the processes that share it, so it can be summed."""
    return sum(process.memory_full_info().pss for process in daemon.family()) / 1e6


def is_settled(results):
    return len(results) == 300 and all(state["result"] and not state["changes"] for state in results.values())


def measure_all(software):
    lab = Lab()
    master = lab.master(software=software, **SETTINGS)
    minion = lab.minion("one", master, software, enable_fqdns_grains=False)
    try:
        yield "start to first answer", "ms", 1000 * median_of(lambda: start(master, minion))
        yield "ping", "ms", 1000 * command_time(master, "", ["-t", 60, "*", "test.ping"], lambda got: got is True)
        until(lambda: not list(minion.root.glob("cache/proc/*")), "the last job to end")
        yield "idle master", "MB", megabytes(master)
        yield "idle minion", "MB", megabytes(minion)
        yield "call through the master", "ms", 1000 * command_time(minion, "call", ["test.echo", "hi"], "hi".__eq__)

        put(master.root / "files/hosts.jinja", TEMPLATE)
        put(master.root / "files/large", bytes(FILE_MEGABYTES << 20))
        put(master.root / "files/apps.sls", TREE)
        put(master.root / "files/app.conf", "# {{ grains.id }}\nport = {{ port }}\n")
        master.run("run", "fileserver.clear_file_list_cache")
        apply = ["-t", 120, "*", "state.apply", "apps"]
        timed(master, "", *apply)
        yield "apply 300 states, none changing", "ms", 1000 * command_time(master, "", apply, is_settled)
        yield "render 5,000 lines", "ms", 1000 * command_time(
            minion, "call", ["slsutil.renderer", "salt://hosts.jinja", "default_renderer=jinja"],
            lambda got: got.count("\n") == 5000)
        copy = minion.root / "copy"

        def download():
            for stale in (copy, minion.root / "cache/files/base/large"):
                stale.unlink(missing_ok=True)
            took = timed(minion, "call", "cp.get_file", "salt://large", copy)[0]
            assert copy.stat().st_size == FILE_MEGABYTES << 20
            return took
        yield f"download {FILE_MEGABYTES} MiB", "ms", 1000 * median_of(download)

        put(master.root / "pillar/top.sls", "base: {'*': [users]}")
        put(master.root / "pillar/users.sls", PILLAR)
        yield (
            "pillar of 200 users",
            "ms",
            1000 * command_time(minion, "call", ["pillar.ls"], lambda got: len(got) == 200),
        )
    finally:
        lab.close()


def print_comparison(salts, brines):
    """Each yields (name, unit, figure). All of Salt's work is done before Brine's begins."""
    salts = list(salts)
    print("| Measure | Salt | Brine | Times better |\n|---|--:|--:|--:|")
    for (name, unit, salt), (_, _, brine) in zip(salts, brines, strict=True):
        print(f"| {name} | {salt:,.0f} {unit} | {brine:,.1f} {unit} | {salt / brine:.0f} |", flush=True)


if __name__ == "__main__":
    print_comparison(measure_all(Software("salt", sys.argv[1])), measure_all(BRINE))
