"""What an operator waits for, Brine's beside Salt's. usage: commands.py SALT_BIN_FOLDER"""

import contextlib
import os
import time

from lab import Lab, accepts_connections, put, until
from measuring import LONG, SETTINGS, compare, median_of, megabytes, settle, timed

FILE_MEGABYTES = 200
TREE = """{% for n in range(100) %}
{{ opts.cachedir }}/app{{ n }}: file.directory
{{ opts.cachedir }}/app{{ n }}/app.conf:
  file.managed: [source: salt://app.conf, template: jinja, context: {port: {{ 8000 + n }} }, mode: '0640']
reload{{ n }}:
  cmd.run: [name: 'true', onchanges: [file: {{ opts.cachedir }}/app{{ n }}/app.conf]]
{% endfor %}"""
FORMULAS, POOLS = 60, 8
FORMULA = {
    "settings.yaml": "owner: daemon\npools:\n" + "".join(
        f"  pool{n}:\n    size: {n + 1}\n    lazy: false\n    socket: /run/NAME/{n}\n    allow: [ann, bob]\n"
        for n in range(POOLS)),
    "map.jinja": """{% import_yaml 'NAME/settings.yaml' as usual %}
{% set here = salt['grains.filter_by']({'Linux': {'home': '/var/lib/NAME'}}, grain='kernel') %}
{% set NAME = salt['slsutil.merge_all']([usual, here, salt['pillar.get']('NAME', {})]) %}
{% macro line(key, value) %}{{ key | upper }}={{ value | join(' ') if value is list else value }}{% endmacro %}""",
    "init.sls": """{% from 'NAME/map.jinja' import NAME, line with context %}
{% for pool, settings in NAME.pools | dictsort %}
{{ '%s/%s.env' | format(NAME.home, pool) }}:
  file.managed:
    - user: {{ NAME.owner | json }}
    - contents:
{%- for key, value in settings | dictsort %}
      - {{ line(key, value) }}
{%- endfor %}
{% endfor %}""",
}


def milliseconds_of(daemon, suffix, args, is_right):
    def once():
        took, result = timed(daemon, suffix, *args)
        assert is_right(*result.values()), result
        return took
    return 1000 * median_of(once)


def start(master, minion):
    """Stops both if they run. Returns the seconds from starting them to the first answer."""
    for daemon in (minion, master):
        if daemon.process:
            daemon.stop()
    began = time.perf_counter()
    master.spawn()
    for port in ("ret_port", "publish_port"):
        until(lambda port=port: accepts_connections("127.0.0.1", master.options[port]), "the master")
    master.connect(minion)
    assert timed(master, "", "-t", LONG, "*", "test.ping")[1] == {minion.id: True}
    return time.perf_counter() - began


def apply(master):
    def is_settled(results):
        return len(results) == 300 and all(state["result"] and not state["changes"] for state in results.values())

    put(master.root / "files/apps.sls", TREE)
    put(master.root / "files/app.conf", "# {{ grains.id }}\nport = {{ port }}\n")
    master.run("run", "fileserver.clear_file_list_cache")
    args = ["-t", LONG, "*", "state.apply", "apps"]
    timed(master, "", *args)
    return milliseconds_of(master, "", args, is_settled)


def download(master, copy):
    """The file is new each time, so nothing is known of it."""
    content = os.urandom(FILE_MEGABYTES * 10**6)
    put(master.root / "files/large", content)
    copy.unlink(missing_ok=True)
    os.sync()
    took = timed(master, "", "-t", LONG, "*", "cp.get_file", "salt://large", copy)[0]
    assert copy.read_bytes() == content
    return took


def with_a_master(software):
    with contextlib.closing(Lab()) as lab:
        master = lab.master(software=software, **SETTINGS)
        minion = lab.minion("one", master, software)
        yield "start to first answer", "ms", 1000 * median_of(lambda: start(master, minion))
        yield "ping", "ms", milliseconds_of(master, "", ["-t", LONG, "*", "test.ping"], lambda got: got is True)
        settle(master)
        settle(minion)
        yield "idle master", "MB", megabytes(master)
        yield "idle minion", "MB", megabytes(minion)
        yield "call through the master", "ms", milliseconds_of(minion, "call", ["test.echo", "hi"], "hi".__eq__)
        yield "apply 300 states, none changing", "ms", apply(master)
        yield f"download {FILE_MEGABYTES} MB", "ms", 1000 * median_of(lambda: download(master, lab.root / "copy"))


def render(minion, count):
    def is_right(states):
        return len(states) == count * POOLS and all(
            "ALLOW=ann bob" in state["file.managed"][1]["contents"] for state in states.values())

    includes = "".join(f"{{% include 'formula{n}/init.sls' %}}" for n in range(count))
    path = put(minion.root / "files/all.sls", includes or "{}")
    return milliseconds_of(minion, "call", ["slsutil.renderer", path, "default_renderer=jinja|yaml"], is_right)


def alone(software):
    with contextlib.closing(Lab()) as lab:
        minion = lab.minion("one", software=software)
        for number in range(FORMULAS):
            for name, text in FORMULA.items():
                put(minion.root / f"files/formula{number}/{name}", text.replace("NAME", f"formula{number}"))
        yield f"render {FORMULAS} formulas", "ms", render(minion, FORMULAS) - render(minion, 0)


if __name__ == "__main__":
    compare(with_a_master, alone)
