"""What the log says of a state run, and the options that shape it."""

import re
import subprocess

import pytest
from lab import put
from sls import write_sls

TREE = """
fine: {test.succeed_with_changes: [name: first]}
broken: {cmd.run: [name: exit 3]}
later: {test.nop: [require: [broken]]}
private: {cmd.run: [name: 'false hunter2', no_log: true]}
"""


def logged(minion):
    return (minion.root / "log").read_text().splitlines()


def test_each_failed_state_is_an_error(lab):
    minion = write_sls(lab.minion("solo"), case=TREE)
    minion.call("state.apply", "case")
    failures = [line for line in logged(minion) if "Failed state" in line]
    assert [re.search(r"\[ERROR +\].*ID (\w+) in SLS case", line)[1] for line in failures] == [
        "broken", "later", "private"]
    assert failures[0].endswith("its exit status was 3") and "hunter2" not in "".join(logged(minion))
    assert "fine" not in "".join(logged(minion))


def test_a_tree_that_does_not_compile_is_an_error(lab):
    minion = write_sls(lab.minion("solo"), case="a: {{ nowhere }}")
    minion.call("state.apply", "case")
    assert "'nowhere' is undefined" in logged(minion)[0]


def test_info_has_the_start_and_end_of_each_state(lab):
    minion = write_sls(lab.minion("solo", log_level_logfile="info"), case=TREE)
    minion.call("state.apply", "case")
    assert re.findall(r"(Running|Completed) state \[(.*?)\]", "\n".join(logged(minion))) == [
        (step, name) for name in ("first", "exit 3", "later", "private") for step in ("Running", "Completed")]


def test_a_single_state_is_logged_without_an_sls(lab):
    minion = lab.minion("solo", log_level_logfile="info")
    minion.call("state.single", "test.nop", "hello")
    assert any(line.endswith("Running state [hello] (test.nop, ID hello)") for line in logged(minion))


@pytest.mark.parametrize("format_, pattern", [
    ("%(asctime)s|%(levelname)-8s|%(levelno)5d|%(message)s", r"year \d{4}\|ERROR   \|   40\|boom"),
    ("%(bracketlevel)s%(colorname)s 100%% %(msecs)03d %(message).2s", r"\[ERROR   \]\[salt\.loaded\S+\] 100% \d{3} bo"),
    ('{"pid": %(process)d, "at": %(created).3f, "job": "%(jid)s"}', r'\{"pid": \d+, "at": \d+\.\d{3}, "job": ""\}'),
])
def test_formats(lab, format_, pattern):
    minion = lab.minion("solo", log_fmt_console=format_, log_fmt_logfile=format_, log_datefmt="year %Y",
                        log_datefmt_logfile="year %Y")
    [shown] = minion.run("call", "log.error", "boom").stderr.splitlines()
    [written] = logged(minion)
    assert re.fullmatch(pattern, shown) and re.fullmatch(pattern, written)


@pytest.mark.parametrize("option, cause", [
    ({"log_fmt_logfile": "%(levlname)s"}, "no field 'levlname'"),
    ({"log_fmt_console": "%s"}, "must start a field"),
    ({"log_fmt_console": "%(message)n"}, "must end in s, d or f"),
    ({"log_granular_levels": {"salt": "loud"}}, "'loud' is not a log level"),
])
def test_a_faulty_option_is_refused_with_its_line(lab, option, cause):
    done = lab.minion("solo", **option).run("call", "test.ping")
    assert done.returncode != 0 and re.search(rf"minion, line \d+: {next(iter(option))}: .*{cause}", done.stderr)


def test_lines_about_a_job_have_its_id_and_a_confined_workers_have_the_format(lab):
    master = lab.master(log_level_logfile="debug", log_fmt_logfile="%(processName)s>%(name)s>%(message)s").start()
    minion = master.connect(lab.minion("web", master, log_fmt_logfile="%(jid)s%(message)s", log_fmt_jid="<%(jid)s> "))
    master.ask(minion, "log.error", "boom")
    assert re.fullmatch(r"<\d{20}> boom", logged(minion)[-1])
    assert any(line.startswith("publisher>salt.") for line in logged(master))


def test_granular_levels_hold_back_the_loggers_that_they_name(lab):
    levels = {"salt": "error", "salt.state": "info", "salt.loaded.ext": "warning", "salt.sta": "quiet"}
    minion = write_sls(lab.minion("solo", log_level_logfile="debug", log_granular_levels=levels,
                              module_dirs=[str(lab.root / "modules")], log_fmt_logfile="%(name)s %(levelname)s"),
                   case="a: {module.run: [noisy.run: [], cmd.run: ['true']]}")
    put(lab.root / "modules/noisy.py",
        "import logging\nlog = logging.getLogger(__name__)\ndef run():\n    log.info('a')\n    log.warning('b')\n")
    minion.call("state.apply", "case")
    assert sorted(set(logged(minion))) == ["salt.loaded.ext.modules.noisy WARNING", "salt.state INFO"]


@pytest.mark.parametrize("backups", [2, 1000])
def test_rotation_bounds_each_file_and_loses_no_line_of_writers_that_race(lab, backups):
    minion = write_sls(lab.minion("solo", log_rotate_max_bytes=200, log_rotate_backup_count=backups,
                              log_fmt_logfile="%(message)s", log_level="quiet", log_level_logfile="error"),
                   case="{% for n in range(100) %}{% do salt.log.error('%s-%03d' % (pillar.who, n)) %}{% endfor %}")
    put(minion.root / "log", "").chmod(0o600)
    writers = [subprocess.Popen(minion.argv("call", "state.show_sls", "case", f"pillar={{who: {who}}}"),
                                stdout=subprocess.DEVNULL) for who in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    files = sorted(minion.root.glob("log*"), key=lambda path: -int(path.suffix[1:] or 0))
    lines = "".join(path.read_text() for path in files).split()
    assert all(path.stat().st_size <= 200 and path.stat().st_mode & 0o777 == 0o600 for path in files)
    if backups == 2:
        assert [path.name for path in files] == ["log.2", "log.1", "log"]
    else:
        assert sorted(lines, key=lambda line: line[0]) == [f"{who}-{n:03}" for who in "abcd" for n in range(100)]
