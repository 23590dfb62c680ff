"""Services, by the states of units that systemctl(1) lists, under a real systemd."""

import pytest
from lab import until
from machine import BootedMachine
from sls import outcome

RUNS = "ExecStart=/bin/sleep 999\n"
INSTALLS = "[Install]\nWantedBy=multi-user.target\n"
# It is ready once /run/go exists.
SLOW = "Type=oneshot\nRemainAfterExit=yes\nExecStart=/bin/sh -c 'until test -e /run/go; do sleep 0.05; done'\n"


@pytest.fixture(scope="module")
def booted(module_lab):
    with BootedMachine(module_lab) as machine:
        yield machine


def add_unit(machine, name, service, directory="/etc/systemd/system"):
    machine.write(f"{directory}/{name}.service", "[Unit]\nDefaultDependencies=no\n[Service]\n" + service)


def shown(machine, name, setting):
    return machine.sh(f"systemctl show --value -p {setting} {name}").strip()


def at_boot(machine, name):
    return machine.sh(f"systemctl is-enabled {name} || true").strip()


@pytest.mark.full
def test_a_unit_in_a_restart_loop(booted):
    add_unit(booted, "loop",
             "ExecStart=/bin/sh -c 'test -e /run/mended && exec sleep 999'\nRestart=always\nRestartSec=1h\n")
    for mend, function, state in (("", "dead", "dead"), ("touch /run/mended", "running", "running")):
        booted.sh("systemctl start loop")
        until(lambda: shown(booted, "loop", "SubState") == "auto-restart", "the unit to fail")
        booted.sh(mend)
        booted.ensure(f"service.{function}", "loop")
        assert shown(booted, "loop", "SubState") == state


@pytest.mark.full
def test_a_unit_that_is_starting(booted):
    add_unit(booted, "slow", SLOW)
    assert outcome(booted.once("service.running", "slow", no_block=True)) == "changed"
    assert (shown(booted, "slow", "ActiveState"), booted.call("service.status", "slow")) == ("activating", False)
    booted.ensure("service.dead", "slow")
    booted.sh("systemctl start --no-block slow; touch /run/go")
    assert booted.once("service.running", "slow")["result"] is True
    assert shown(booted, "slow", "ActiveState") == "active"


@pytest.mark.full
def test_a_unit_that_is_reloading_or_stopping(booted):
    add_unit(booted, "busy", RUNS + "ExecReload=/bin/sleep 999\nExecStop=/bin/sleep 1\n")
    booted.sh("systemctl start busy; systemctl reload --no-block busy")
    assert shown(booted, "busy", "ActiveState") == "reloading"
    assert outcome(booted.once("service.running", "busy")) == "same"
    booted.sh("systemctl kill --kill-whom=control busy; systemctl stop --no-block busy")
    assert booted.once("service.dead", "busy")["result"] is True
    assert shown(booted, "busy", "ActiveState") in ("inactive", "failed")


@pytest.mark.full
def test_a_unit_that_fails(booted):
    add_unit(booted, "broken", "Type=oneshot\nExecStart=/bin/false\n")
    assert "broken.service failed" in booted.refusal("service.running", "broken")
    assert outcome(booted.once("service.dead", "broken")) == "same"
    add_unit(booted, "brief", "Type=oneshot\nExecStart=/bin/true\n" + INSTALLS)
    assert outcome(booted.once("service.running", "brief", enable=True)) == "failed"
    assert at_boot(booted, "brief") == "enabled"


@pytest.mark.full
def test_the_minion_is_waited_for_except_when_it_stops(booted):
    add_unit(booted, "brine-minion",
             "Type=oneshot\nRemainAfterExit=yes\nExecStart=/bin/sleep 0.3\nExecStop=/bin/sleep 999\n")
    booted.ensure("service.running", "brine-minion")
    assert outcome(booted.once("service.dead", "brine-minion")) == "changed"
    assert shown(booted, "brine-minion", "ActiveState") == "deactivating"


# What is done first, the state and its name, and then what is-enabled says of a unit.
BOOT_CASES = {
    "indirect, enabled": ("", "enabled", "also", "plain", "enabled"),
    "indirect, disabled": ("systemctl enable plain", "disabled", "also", "plain", "disabled"),
    "for this boot only, enabled": ("systemctl enable --runtime plain", "enabled", "plain", "plain", "enabled"),
    "for this boot too, disabled": ("systemctl enable --runtime plain; systemctl enable plain", "disabled", "plain",
                                    "plain", "disabled"),
    "alias, enabled": ("ln -s plain.service /etc/systemd/system/other.service", "enabled", "other", "plain", "enabled"),
    "alias, disabled": ("systemctl enable plain", "disabled", "nick", "plain", "disabled"),
    "behind systemd's back": ("systemctl enable --now plain; systemctl show plain; systemctl disable --no-reload plain",
                              "enabled", "plain", "plain", "enabled"),
    "linked": ("systemctl link /srv/linked.service", "enabled", "linked", "linked", "enabled"),
    "instance": ("systemctl enable each@a", "enabled", "each@b", "each@b", "enabled"),
    "template": ("systemctl enable each@a", "disabled", "each@", "each@a", "disabled"),
}


def check_boot_case(machine, case):
    first, function, name, unit, state = BOOT_CASES[case]
    add_unit(machine, "plain", RUNS + INSTALLS + "Alias=nick.service\n")
    add_unit(machine, "also", RUNS + "[Install]\nAlso=plain.service\n")
    add_unit(machine, "each@", RUNS + INSTALLS)
    add_unit(machine, "linked", RUNS + INSTALLS, "/srv")
    machine.sh(f"systemctl disable plain each@.service; systemctl disable --runtime plain; {first}")
    machine.ensure(f"service.{function}", name)
    assert at_boot(machine, unit) == state


@pytest.mark.full
@pytest.mark.parametrize("case", BOOT_CASES)
def test_what_starts_at_boot(booted, case):
    check_boot_case(booted, case)


@pytest.mark.parametrize("case", ["alias, disabled", "linked", "instance", "template"])
def test_what_starts_at_boot_without_systemd(machine, case):
    check_boot_case(machine, case)


@pytest.mark.full
def test_units_that_cannot_be_enabled(booted):
    add_unit(booted, "fixed", RUNS)
    add_unit(booted, "wanted", RUNS)
    booted.sh("systemctl add-wants --runtime scratch.target wanted")
    booted.sh("systemd-run -p DefaultDependencies=no -u passing sleep 999")
    states = [("service.enabled", name, {}) for name in ("fixed", "wanted", "passing")]
    assert {outcome(result) for flags in ([], ["test=True"]) for result in booted.run(states, *flags)} == {"same"}


@pytest.mark.full
def test_an_init_script_among_units(booted):
    booted.write("/etc/init.d/zulu", "#!/bin/sh\n### BEGIN INIT INFO\n# Provides: zulu\n# Default-Start: 2 3 4 5\n"
                 "# Default-Stop: 0 1 6\n### END INIT INFO\n", 0o755)
    add_unit(booted, "alpha", RUNS + INSTALLS)
    booted.sh("update-rc.d zulu defaults; systemctl daemon-reload")
    results = booted.run([("service.disabled", "alpha", {}), ("service.enabled", "zulu", {})])
    assert list(map(outcome, results)) == ["same", "same"]
    booted.ensure("service.disabled", "zulu")
    assert at_boot(booted, "zulu") == "disabled"
    booted.ensure("service.enabled", "zulu")


@pytest.mark.full
def test_a_masked_unit(booted):
    add_unit(booted, "hidden", RUNS + INSTALLS, "/usr/lib/systemd/system")
    booted.ensure("service.masked", "hidden")
    assert "masked" in booted.refusal("service.running", "hidden")
    assert "masked" in booted.refusal("service.enabled", "hidden")
    booted.ensure("service.running", "hidden", unmask=True, enable=True)
    booted.ensure("service.masked", "hidden")
    booted.ensure("service.running", "hidden", unmask=True)
    assert at_boot(booted, "hidden") == "enabled"


def test_a_service_with_a_beacon(lab):
    master = lab.master()
    minion = lab.minion("watched", master)
    master.start()
    minion.start()
    result, _ = minion.call("state.single", "service.dead", "scratch", "beacon=True",
                            "beacon_data={interval: 600}").values()
    assert outcome(result) == "same"
    assert {"interval": 600} in minion.call("beacons.list", "return_yaml=False")["beacon_service_scratch"]


def test_units_beneath_another_root(machine):
    add_unit(machine, "guest", RUNS + INSTALLS, "/srv/usr/lib/systemd/system")
    assert machine.call("service.enable", "guest", "root=/srv") is True
    assert machine.call("service.get_enabled", "root=/srv") == ["guest"]
    assert machine.call("service.mask", "guest", "root=/srv") is True
    assert [machine.call("service.masked", "guest", *root) for root in ([], ["root=/srv"])] == [False, True]
