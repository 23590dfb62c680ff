"""States for packages, services and accounts, which change a scratch machine for real."""

import functools
import http.server
import os
import threading
import zipfile

import pytest
from lab import put
from sls import outcome

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
REPOSITORY = "deb [trusted=yes] file:/srv/repo ./"
# It keeps each unit's state in a file, and notes what it is asked.
SYSTEMCTL = """
echo "$*" >>/srv/asked
verb=$1; while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done; shift
for unit; do
    case $verb in
    show) printf "$gap"; gap='\\n'; echo LoadState=loaded; cat /srv/$unit.active || echo ActiveState=inactive ;;
    is-enabled) cat /srv/$unit.enabled || echo disabled ;;
    start|restart) echo ActiveState=active >/srv/$unit.active ;;
    stop) echo ActiveState=inactive >/srv/$unit.active ;;
    enable|disable) echo ${verb}d >/srv/$unit.enabled ;;
    esac
done
exit 0
"""


def publish_package(machine, version):
    machine.write("/srv/source/DEBIAN/control", f"Package: brine-scratch\nVersion: {version}\nArchitecture: all\n"
                  "Maintainer: test <test@example.com>\nDescription: scratch\n")
    machine.write("/srv/source/usr/share/brine-scratch/version", version)
    machine.sh(f"""
        mkdir -p /srv/repo; cd /srv/repo; deb=scratch_{version}.deb
        chmod 755 /srv/source/DEBIAN; dpkg-deb --build /srv/source $deb
        {{ dpkg-deb --field $deb; echo Filename: ./$deb; echo Size: $(stat -c %s $deb)
           echo SHA256: $(sha256sum <$deb | cut -c-64); echo; }} >>Packages""")


def test_a_real_package(machine):
    machine.sh("rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/apt/lists/*")
    publish_package(machine, "1.0")
    publish_package(machine, "2.0")
    machine.ensure("pkgrepo.managed", REPOSITORY, file="/etc/apt/sources.list.d/scratch.list")
    assert machine.ensure("pkg.installed", "brine-scratch", version="1.*")["changes"] == {
        "brine-scratch": {"old": "", "new": "1.0"}}
    machine.ensure("pkg.held", "brine-scratch")
    machine.ensure("pkg.unheld", "brine-scratch")
    machine.ensure("pkg.latest", "brine-scratch")
    assert machine.read("/usr/share/brine-scratch/version") == machine.call("pkg.version", "brine-scratch") == "2.0"
    assert "brine-missing" in machine.refusal("pkg.installed", "brine-missing")
    machine.ensure("pkg.purged", "brine-scratch")
    assert not machine.path("/usr/share/brine-scratch").exists()
    machine.ensure("pkgrepo.absent", REPOSITORY)
    machine.ensure("pkg.installed", "file", sources=[{"brine-scratch": "/srv/repo/scratch_1.0.deb"}])
    assert machine.read("/usr/share/brine-scratch/version") == "1.0"


def test_services_ask_systemd_once_and_react_to_changes(machine):
    machine.sh("mkdir -p /run/systemd/system")
    machine.fake("systemctl", SYSTEMCTL)
    machine.fake("systemd-run", 'shift 2; exec "$@"')
    for name in ("one", "two"):
        machine.ensure("service.running", name, enable=True)
    machine.write("/srv/asked", "")
    results = machine.run([("service.running", name, {"enable": True}) for name in ("one", "two")])
    assert (list(map(outcome, results)), len(machine.read("/srv/asked").splitlines())) == (["same", "same"], 2)
    machine.run([("test.succeed_with_changes", "edit", {}), ("service.running", "one", {"watch": ["edit"]}),
                 ("service.running", "two", {"watch": ["edit"], "reload": True})])
    assert [line for line in machine.read("/srv/asked").splitlines() if not line.startswith(("show", "is-"))] == [
        "restart -- one.service", "reload -- two.service"]
    machine.ensure("service.dead", "one", enable=False)
    assert machine.sh("cat /srv/one.*") == "ActiveState=inactive\ndisabled\n"


def test_units_are_enabled_and_masked_without_systemd(machine):
    machine.write("/usr/lib/systemd/system/scratch.service",
                  "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n")
    machine.ensure("service.enabled", "scratch")
    assert machine.path("/etc/systemd/system/multi-user.target.wants/scratch.service").is_symlink()
    machine.ensure("service.masked", "scratch")
    assert machine.sh("readlink /etc/systemd/system/scratch.service") == "/dev/null\n"


def test_a_real_user(machine):
    machine.ensure("group.present", "brine-staff", gid=4711)
    result = machine.ensure("user.present", "brine-ann", uid=4712, groups=["brine-staff"], shell="/bin/sh",
                            fullname="A; $(id)", password="$6$salt$secret")
    assert "secret" not in str(result)
    assert machine.sh("getent passwd brine-ann; id -Gn brine-ann; getent shadow brine-ann | cut -d: -f2") == (
        "brine-ann:x:4712:4712:A; $(id):/home/brine-ann:/bin/sh\nbrine-ann brine-staff\n$6$salt$secret\n")
    machine.ensure("user.present", "brine-ann", groups=[], shell="/bin/false")
    machine.ensure("group.present", "brine-staff", members=["daemon"])
    assert machine.sh("getent group brine-staff") == "brine-staff:x:4711:daemon\n"
    assert "brine-gone" in machine.refusal("user.present", "brine-ann", groups=["brine-gone"])
    machine.ensure("user.absent", "brine-ann", purge=True)
    machine.ensure("group.absent", "brine-staff")
    assert machine.sh("cat /etc/passwd /etc/group; ls /home").count("brine-") == 0


def test_ssh_keys(machine):
    machine.sh("useradd -m brine-ann")
    keys = "/home/brine-ann/.ssh/authorized_keys"
    machine.ensure("ssh_auth.present", KEY, user="brine-ann", enc="ssh-ed25519", comment="desk", options=["no-pty"])
    assert machine.sh(f"cat {keys}; stat -c '%U %a' {keys}") == f"no-pty ssh-ed25519 {KEY} desk\nbrine-ann 600\n"
    machine.ensure("ssh_auth.absent", KEY, user="brine-ann")
    assert machine.read(keys) == ""
    machine.ensure("ssh_known_hosts.present", "git.example.com", user="brine-ann", key=KEY, enc="ssh-ed25519")
    assert KEY in machine.sh("ssh-keygen -F git.example.com -f /home/brine-ann/.ssh/known_hosts")
    machine.ensure("ssh_known_hosts.absent", "git.example.com", user="brine-ann")


def test_cron(machine):
    machine.fake_crontab("# mine\n0 0 * * * by-hand\n")
    machine.ensure("cron.present", "backup", minute=5, identifier="nightly")
    machine.ensure("cron.present", "backup --all", minute=5, hour=2, identifier="nightly")
    machine.ensure("cron.env_present", "MAILTO", value="root")
    lines = machine.read("/srv/crontab").splitlines()
    assert [line for line in lines if line[0] != "#"] == ["0 0 * * * by-hand", "MAILTO=root", "5 2 * * * backup --all"]
    machine.ensure("cron.absent", "backup --all", identifier="nightly")
    assert "backup" not in machine.read("/srv/crontab")
    assert outcome(machine.once("cron.file", "/etc/hosts", replace=False)) == "same"


def test_mount(machine):
    machine.write("/etc/fstab", "# kept\n")
    machine.ensure("mount.mounted", "/srv/a disk", device="scratch", fstype="tmpfs", opts="noexec", mkmnt=True)
    assert "noexec" in machine.sh("findmnt '/srv/a disk'")
    kept, added = machine.read("/etc/fstab").splitlines()
    assert kept == "# kept"
    assert added.split() == ["scratch", "/srv/a\\040disk", "tmpfs", "noexec", "0", "0"]
    machine.ensure("mount.unmounted", "/srv/a disk", persist=True)
    assert machine.read("/etc/fstab") == "# kept\n"


def test_a_kernel_module_that_cannot_be_loaded(machine):
    machine.write("/etc/modprobe.d/scratch.conf", "install brine_barred /bin/true\nalias brine-alias brine_built_in\n")
    machine.write(f"/usr/lib/modules/{os.uname().release}/modules.builtin", "kernel/brine_built_in.ko\n")
    machine.sh("depmod")
    assert "brine_scratch not found" in machine.refusal("kmod.present", "brine_scratch", persist=True)
    assert "not loaded" in machine.refusal("kmod.present", "brine_barred", persist=True)
    assert machine.call("kmod.mod_list", "only_persist=True") == []
    assert machine.call("kmod.load", "brine-alias") == []


def test_alternatives_and_debconf(machine):
    for path, priority in (("/usr/bin/true", 20), ("/usr/bin/false", 10)):
        machine.ensure("alternatives.install", "scratch", link="/usr/bin/scratch", path=path, priority=priority)
    machine.ensure("alternatives.set", "scratch", path="/usr/bin/false")
    assert machine.sh("readlink -f /usr/bin/scratch") == "/usr/bin/false\n"
    machine.ensure("alternatives.remove", "scratch", path="/usr/bin/false")
    machine.ensure("debconf.set", "scratch", data={"scratch/agree": {"type": "boolean", "value": True}})
    assert machine.sh("echo get scratch/agree | debconf-communicate") == "0 true\n"


@pytest.mark.once
def test_virtualenv_and_pip(machine):
    with zipfile.ZipFile(machine.path("/srv/scratch-1.0-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("scratch.py", "print('installed')")
        wheel.writestr("scratch-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: scratch\nVersion: 1.0\n")
        wheel.writestr("scratch-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("scratch-1.0.dist-info/RECORD", "")
    machine.ensure("virtualenv.managed", "/srv/venv", python="/usr/bin/python3")
    machine.ensure("pip.installed", "scratch == 1.0", bin_env="/srv/venv", no_index=True, find_links="/srv")
    assert machine.sh("/srv/venv/bin/python -m scratch") == "installed\n"
    here = {"bin_env": "/srv/venv", "no_index": True, "find_links": "/srv"}
    assert machine.once("pip.installed", "scratch>0;<2", force_reinstall=True, **here)["changes"] == {
        "scratch==1.0": "Installed"}
    machine.ensure("pip.removed", "scratch", bin_env="/srv/venv")
    machine.sh("""cp -a /srv/venv/lib/*/site-packages/pip* /usr/lib/python3/dist-packages; rm -f /etc/pip.conf
                  for library in /usr/lib/python3.*; do touch $library/EXTERNALLY-MANAGED; done""")
    here |= {"bin_env": "/usr/bin/python3", "env_vars": {"PIP_BREAK_SYSTEM_PACKAGES": "0"}}
    assert "virtualenv.managed" in machine.refusal("pip.installed", "scratch", **here)
    assert outcome(machine.once("pip.installed", "pip>=1", **here)) == "same"
    here["env_vars"] = {"PIP_BREAK_SYSTEM_PACKAGES": "1"}
    assert outcome(machine.once("pip.installed", "scratch", **here)) == "changed"
    assert machine.once("pip.removed", "scratch", bin_env="/usr/bin/python3", extra_args=["--break-system-packages"])[
        "changes"] == {"scratch": "Removed"}


def test_a_half_made_virtualenv_does_not_pass_for_whole(machine):
    machine.fake("python3.0", 'mkdir -p /srv/venv/bin; touch /srv/venv/bin/python; echo no ensurepip >&2; exit 1')
    assert "ensurepip" in machine.refusal("virtualenv.managed", "/srv/venv", venv_bin="python3.0")
    assert not machine.path("/srv/venv").exists()


def test_grains_and_environment(machine):
    machine.ensure("grains.present", "site:rack", value=4)
    machine.ensure("grains.list_present", "roles", value=["web", "db"])
    machine.ensure("grains.list_absent", "roles", value="db")
    assert machine.call("grains.item", "site", "roles") == {"site": {"rack": 4}, "roles": ["web"]}
    _, command = machine.run([("environ.setenv", "COLOUR", {"value": "red"}), ("cmd.run", "echo $COLOUR", {})])
    assert command["changes"]["stdout"] == "red"


def test_http(lab):
    put(lab.root / "www/health", "all is well")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=lab.root / "www")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        query = functools.partial(lab.minion("solo").call, "state.single", "http.query",
                                  f"http://127.0.0.1:{server.server_port}/health")
        results = [*query("match=well", "status=200").values(), *query("match=ill$").values()]
        server.shutdown()
    assert list(map(outcome, results)) == ["same", "failed"]
