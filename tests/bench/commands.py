"""What an operator waits for, Brine's beside Salt's. usage: commands.py SALT_BIN_DIR"""

import contextlib
import os
import time

from lab import Lab, accepts_connections, put, until
from measuring import LONG, SETTINGS, await_idle, compare, median_of, megabytes, timed

FILE_MEGABYTES = 200
SERVICES, STATES_EACH = 30, 10
SERVICE = {
    "init.sls": """{% set home = opts.cachedir ~ '/NAME' %}
{{ home }}: file.directory
{{ home }}/main.conf:
  file.managed: [source: salt://NAME/main.conf, template: jinja, mode: '0640', require: [file: {{ home }}]]
{{ home }}/start: {file.managed: [source: salt://NAME/start, mode: '0755']}
{{ home }}/motto: {file.managed: [contents: {{ salt['pillar.get']('NAME:motto', 'none') }}]}
{{ home }}/limits.yaml: {file.serialize: [dataset: {files: 1024, cores: {{ grains.num_cpus }}}]}
{{ home }}/latest: {file.symlink: [target: {{ home }}/start]}
{{ home }}/retired: file.absent
NAME-settings: {cmd.run: [name: 'echo debug=on > {{ home }}/settings', creates: {{ home }}/settings]}
{{ home }}/settings: {file.replace: [pattern: debug=on, repl: debug=off]}
NAME-restart: {cmd.run: [name: 'true', onchanges: [file: {{ home }}/main.conf]]}""",
    "main.conf": "# NAME, on {{ grains.id }}\n{% for n in range(4) %}worker{{ n }} = on\n{% endfor %}",
    "start": "exec NAME\n",
}
FORMULAS, POOLS = 60, 8
FORMULA = {
    "settings.yaml": "owner: daemon\npools:\n" + "".join(
        f"  pool{n}:\n    size: {n + 1}\n    lazy: false\n    socket: /run/NAME/{n}\n    allow: [ann, bob]\n"
        for n in range(POOLS)),
    "kernels.yaml": "".join(f"{kernel}:\n  home: /{kernel}/NAME\n" for kernel in ("AIX", "Linux", "OpenBSD")),
    "map.jinja": """{% import_yaml 'NAME/settings.yaml' as usual %}
{% import_yaml 'NAME/kernels.yaml' as kernels %}
{% set here = salt['grains.filter_by'](kernels, grain='kernel') %}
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


def write_states(daemon, files, stem, count):
    """Returns the names of the copies."""
    names = [f"{stem}{number}" for number in range(count)]
    for name in names:
        for file, text in files.items():
            put(daemon.root / "files" / name / file, text.replace("NAME", name))
    return names


def apply(master):
    def is_unchanged(results):
        return len(results) == SERVICES * STATES_EACH and all(
            state["result"] and not state["changes"] for state in results.values())

    put(master.root / "files/top.sls", f"base: {{'*': {write_states(master, SERVICE, 'service', SERVICES)}}}")
    master.run("run", "fileserver.clear_file_list_cache")
    args = ["-t", LONG, "*", "state.apply"]
    timed(master, "", *args)
    return milliseconds_of(master, "", args, is_unchanged)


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
        await_idle(master)
        await_idle(minion)
        yield "idle master", "MB", megabytes(master)
        yield "idle minion", "MB", megabytes(minion)
        yield "call through the master", "ms", milliseconds_of(minion, "call", ["test.echo", "hi"], "hi".__eq__)
        yield f"apply {SERVICES * STATES_EACH} states, none changing", "ms", apply(master)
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
        write_states(minion, FORMULA, "formula", FORMULAS)
        yield f"render {FORMULAS} formulas", "ms", render(minion, FORMULAS) - render(minion, 0)


if __name__ == "__main__":
    compare(with_a_master, alone)
