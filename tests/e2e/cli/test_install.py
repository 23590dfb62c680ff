"""Brine outside its checkout. The packages have a longer test of their own: make test-deb."""

import os
import re
import subprocess
import sys

import pytest
from lab import BRINE, BUILD, PROJECT, Bus, Software, put, until

pytestmark = pytest.mark.once


def make(target, prefix):
    subprocess.run(["make", "-s", "-C", PROJECT, target, f"BUILD={os.path.relpath(BUILD, PROJECT)}",
                    f"PREFIX={prefix}"], check=True)


@pytest.fixture
def prefix(lab):
    make("install", lab.root / "usr")
    return lab.root / "usr"


def test_the_programs_and_units_are_installed_and_removed(prefix):
    for program in (BUILD / "bin").iterdir():
        assert list(prefix.glob(f"share/man/man[18]/{program.name}.[18]"))
        assert subprocess.check_output([prefix / "bin" / program.name, "--version"]).startswith(program.name.encode())
    units = sorted(prefix.glob("lib/systemd/system/*.service"))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", *units], capture_output=True, text=True,
                          check=False)
    assert len(units) == 4 and done.returncode == 0 and "brine" not in done.stderr
    others = put(prefix / "bin/other", "")
    make("uninstall", prefix)
    assert [path for path in prefix.rglob("*") if not path.is_dir() or "brine" in path.name] == [others]


def test_it_runs_a_job_a_state_and_both_kinds_of_engine(lab, prefix):
    installed, examples = Software("brine", prefix / "bin"), prefix / "share/doc/brine/examples/engines"
    flags = subprocess.check_output(["pkg-config", "--cflags", prefix / "share/pkgconfig/brine-engine.pc"], text=True)
    subprocess.run(["cc", "-shared", "-fPIC", *flags.split(), "-o", examples / "tally.so", examples / "tally.c"],
                   check=True)
    master = lab.master(software=installed, engines_dirs=[str(examples)],
                        engines=[{"tally": {"match": "salt/auth"}}, "greeter"]).start()
    minion = master.connect(lab.minion("one", master, installed))
    assert master.ask(minion, "state.single", "file.managed", lab.root / "made", "contents=made")
    assert (lab.root / "made").read_text() == "made\n"
    until(lambda: {master.workers()[f"engine:{name}"]["state"] for name in ("tally", "greeter")} == {"running"}, "both")
    assert any(f"{prefix}/" in " ".join(process.cmdline()[1:]) for process in master.processes())
    assert all(worker["restarts"] == 0 for worker in master.workers().values())


def test_a_job_that_replaces_and_restarts_its_own_minion_returns(lab, prefix):
    master = lab.master().start()
    minion = master.connect(lab.minion("one", master, Software("brine", prefix / "bin")))
    program, restarted = minion.software.program("minion"), lab.root / "restarted"
    with Bus(master) as bus:
        jid = master.launch("one", "cmd.run",
                            f"install {BRINE.program('minion')} {program}; kill {minion.process.pid}; "
                            f"until [ -e {restarted} ]; do sleep 0.05; done; echo upgraded")
        minion.process.wait()
        master.connect(minion)
        put(restarted, "")
        assert bus.wait(f"salt/job/{jid}/ret/one")["return"] == "upgraded"


@pytest.mark.parametrize("role", ["master", "minion"])
def test_a_sample_configuration_names_only_real_options(lab, role):
    def check_of(text):
        put(lab.root / "etc" / role, text)
        return subprocess.check_output([BRINE.program(role), "-c", lab.root / "etc", "--check-config"], text=True)

    sample = re.sub(r"^#(?=\w|  )", "", (PROJECT / "etc/salt" / role).read_text(), flags=re.MULTILINE)
    assert "\nlog_level: warning" in sample and check_of(sample) == check_of("")


def test_the_example_in_the_page_on_sockets(lab):
    master = lab.master().start()
    until(lambda: master.run("ctl", "--master", "health").returncode == 0, "the master's workers")
    example = re.search(r"\.nf\n(.*)\.fi", (PROJECT / "man/brine-ipc.7").read_text(), re.DOTALL)[1]
    example = example.replace("/var/run/salt/master", master.options["sock_dir"])
    assert b"'result': 'healthy'" in subprocess.check_output([sys.executable, "-c", example])
