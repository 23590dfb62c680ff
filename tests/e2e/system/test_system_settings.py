"""The states that keep the machine's own settings, each on a scratch machine."""


def test_sysctl(machine):
    machine.write("/etc/sysctl.conf", "# caf\xe9\r\nnet.ipv4.ip_local_port_range=1 2\r\n")
    name = "net.ipv4.ip_local_port_range"
    assert machine.ensure("sysctl.present", name, value="20000 30000")["changes"] == {name: "20000 30000"}
    assert machine.call("sysctl.get", name) == machine.call("sysctl.show")[name] == "20000\t30000"
    assert "Invalid argument" in machine.refusal("sysctl.present", name, value="many")
    assert "does not exist" in machine.refusal("sysctl.present", "net/../../version", value=1)
    assert machine.read("/etc/sysctl.conf") == f"# caf\xe9\r\n{name} = 20000 30000\r\n"
    machine.ensure("sysctl.present", name, value="20000  30000", config="/etc/new/ports.conf")
    assert machine.call("sysctl.show", "/etc/new/ports.conf") == {name: "20000  30000"}


def test_timezone(machine):
    machine.write("/etc/adjtime", "0.0 0 0.0\n0\nLOCAL\n")
    result = machine.ensure("timezone.system", "Asia/Kolkata")
    assert result["changes"] == {"timezone": "Asia/Kolkata", "utc": True}
    assert machine.sh("env -u TZ date +%z") == "+0530\n"
    assert machine.call("timezone.get_hwclock") == "UTC"
    assert "Zone does not exist" in machine.refusal("timezone.system", "Asia")
    assert machine.call("timezone.get_zone") == "Asia/Kolkata"


def test_locale(machine):
    machine.write("/etc/locale.gen", "# nb_NO ISO-8859-1\n")
    machine.write("/etc/default/locale", 'LANG="C"\nLC_TIME=C\n')
    machine.ensure("locale.present", "nb_NO")
    machine.ensure("locale.system", "nb_NO")
    assert machine.read("/etc/locale.gen") + machine.read("/etc/default/locale") == (
        "nb_NO ISO-8859-1\nLANG=nb_NO\nLC_TIME=C\n")
    assert machine.call("locale.avail", "C.UTF-8 UTF-8") is True
    assert "does not list" in machine.refusal("locale.present", "xx_XX.UTF-8")
    assert "cannot be written" in machine.refusal("locale.system", "$(id)")


def test_hosts_file_that_is_a_mount_point(machine):
    machine.write("/srv/hosts", "127.0.0.1 localhost\n\n# lab\n10.0.0.1   db old # rack 1\n10.0.0.9 web")
    machine.sh("mount --bind /srv/hosts /etc/hosts")
    result = machine.ensure("host.present", "web", ip=["10.0.0.1", "fd00::1"], clean=True)
    assert result["changes"] == {"added": {"10.0.0.1": ["web"], "fd00::1": ["web"]}, "removed": {"10.0.0.9": ["web"]}}
    machine.ensure("host.absent", "old", ip="10.0.0.1")
    machine.ensure("host.only", "fd00::1", hostnames=["a", "b"])
    machine.ensure("host.present", "a", ip="fd00::1", comment="six")
    assert "Invalid IP" in machine.refusal("host.present", "web", ip="10.0.0")
    assert "line break" in machine.refusal("host.present", "a", ip="fd00::1", comment="x\n10.6.6.6 db")
    assert machine.read("/etc/hosts") == (
        "127.0.0.1 localhost\n\n# lab\n10.0.0.1\t\tdb web\t\t# rack 1\nfd00::1\t\ta b\t\t# six\n")
    assert machine.call("hosts.get_ip", "b") == "fd00::1"


def test_alias(machine):
    machine.write("/etc/aliases", "# mail\nstaff: ann,\n\tbob\nroot: ann # boss\nold: a,\n b\n")
    machine.fake("newaliases", "echo ran >>/run/newaliases")
    machine.ensure("alias.present", "root", target=["ann", "bob"])
    machine.ensure("alias.absent", "old")
    assert machine.read("/etc/aliases") == "# mail\nstaff: ann,\n\tbob\nroot: ann, bob # boss\n"
    assert machine.call("aliases.get_target", "staff") == "ann, bob"
    assert machine.read("/run/newaliases") == "ran\nran\n"


def test_a_copied_zone_is_known_by_its_rules(machine):
    machine.sh("rm -f /etc/localtime; cp /usr/share/zoneinfo/Asia/Tokyo /etc/localtime; echo Etc/UTC >/etc/timezone")
    assert machine.call("timezone.get_zone") == "Asia/Tokyo"
    assert [machine.call("timezone.zone_compare", zone) for zone in ("Etc/UTC", "Japan")] == [False, True]
    machine.ensure("timezone.system", "Etc/UTC")
    assert machine.sh("env -u TZ date +%Z") == "UTC\n"
