"""Packages and repositories, through the real dnf and rpm."""

import shutil
import subprocess

import pytest
from lab import TIMEOUT, put
from machine import Machine
from sls import outcome

pytestmark = pytest.mark.once

# The repository, name, version, architecture, and more of the specification.
PACKAGES = [
    ("first", "app", "1", "noarch", ""), ("first", "app", "2", "noarch", ""), ("last", "app", "9", "noarch", ""),
    ("first", "lib", "1", "x86_64", ""), ("first", "lib", "1", "i686", ""),
    ("first", "py3.11", "5", "noarch", ""), ("first", "py3.11", "1", "noarch", "Epoch: 2"),
    ("first", "rival", "1", "noarch", "Conflicts: app\nRequires: py3.11"),
    ("signed", "safe", "1", "noarch", ""),
]
SPEC = """Name: {name}
Version: {version}
Release: 1
Summary: scratch
License: MIT
AutoReqProv: no
{more}
%description
scratch
%install
mkdir -p %buildroot/srv; echo {version} >%buildroot/srv/{name}.{arch}
%files
/srv/{name}.{arch}
"""


@pytest.fixture(scope="module")
def rpms(module_lab):
    if not all(map(shutil.which, ("dnf", "rpmbuild", "rpmsign", "createrepo_c"))):
        pytest.skip("needs dnf, rpm and createrepo-c")
    script = "export GNUPGHOME=$PWD/gpg; mkdir -m 700 gpg; trap 'gpgconf --kill all' EXIT\n"
    for number, (repo, name, version, arch, more) in enumerate(PACKAGES):
        put(module_lab.root / f"{number}.spec", SPEC.format(name=name, version=version, arch=arch, more=more))
        script += (f'rpmbuild -bb --target {arch} -D "_topdir $PWD/top" -D "_rpmdir $PWD/{repo}" -D "_dbpath $PWD/db" '
                   f'-D "__os_install_post %nil" {number}.spec\n')
    script += """gpg --batch --passphrase '' --quick-generate-key packager rsa2048; gpg --armor --export >key.asc
        rpmsign -D '_gpg_name packager' -D '__gpg /usr/bin/gpg' -D "_dbpath $PWD/db" --addsign signed/*/*.rpm
        for repo in first last signed; do createrepo_c $repo; done"""
    subprocess.run(["sh", "-ec", script], cwd=module_lab.root, check=True, timeout=TIMEOUT)
    return module_lab.root


@pytest.fixture
def dnf(lab, rpms):
    with Machine(lab, grains={"os_family": "RedHat", "osarch": "x86_64"}) as machine:
        machine.write("/etc/yum.repos.d/two.repo", "".join(
            f"[{repo}]\nname={repo}\nbaseurl=file://{rpms}/{repo}\ngpgcheck=0\npriority={priority}\n"
            for repo, priority in (("first", 1), ("last", 99))))
        machine.sh("""mkdir -p /etc/dnf/vars /srv/plugins; echo 38 >/etc/dnf/vars/releasever
                      cp /usr/lib/python3/dist-packages/dnf-plugins/versionlock.py /srv/plugins
                      echo pluginpath=/srv/plugins >>/etc/dnf/dnf.conf""")
        yield machine


def brought(machine, function, name, /, **arguments):
    """Each package's new version, by a state that has nothing to do the second time."""
    first, second = machine.run([(function, name, arguments)] * 2)
    assert (outcome(first), outcome(second)) == ("changed", "same"), (first, second)
    return {name: change["new"] for name, change in first["changes"].items()}


def test_versions_and_priorities(dnf, rpms):
    assert brought(dnf, "pkg.installed", "app", version="<2") == {"app": "1-1"}
    assert dnf.call("pkg.list_upgrades", "refresh=False") == {"app": "2-1"}
    assert outcome(dnf.once("pkg.uptodate", "all", exclude="ap*")) == "same"
    assert dnf.ensure("pkg.latest", "app", refresh=False)["changes"] == {"app": {"old": "1-1", "new": "2-1"}}
    assert brought(dnf, "pkg.latest", "app", fromrepo="last", refresh=False) == {"app": "9-1"}
    assert brought(dnf, "pkg.installed", "app", version="1-1", refresh=False) == {"app": "1-1"}
    assert brought(dnf, "pkg.uptodate", "all") == {"app": "2-1"}
    assert dnf.call("pkg.list_repo_pkgs", "app", "byrepo=True") == {"first": {"app": ["2-1", "1-1"]},
                                                                    "last": {"app": ["9-1"]}}
    assert "No version" in dnf.refusal("pkg.installed", "app", version="3", refresh=False)


def test_epochs_conflicts_and_altered_files(dnf):
    assert brought(dnf, "pkg.installed", "two", pkgs=["app", {"py3.11": "1"}]) == {"app": "2-1", "py3.11": "2:1-1"}
    assert brought(dnf, "pkg.installed", "rival", refresh=False) == {"app": "", "rival": "1-1"}
    assert dnf.call("pkg.list_pkgs", "attr=epoch")["py3.11"] == [{"epoch": "2", "version": "1", "arch": "noarch"}]
    assert dnf.call("pkg.info_installed", "rival")["rival"]["source"] == "rival-1-1.src.rpm"
    dnf.write("/srv/rival.noarch", "altered\n")
    assert brought(dnf, "pkg.installed", "rival", pkg_verify=True, refresh=False) == {"rival": "1-1"}
    assert dnf.read("/srv/rival.noarch") == "1\n"
    assert (dnf.call("pkg.owner", "/srv/rival.noarch"), dnf.call("pkg.owner", "/srv")) == ("rival", "")


def test_architectures(dnf):
    assert brought(dnf, "pkg.installed", "both", pkgs=["lib", "lib.i686"]) == {"lib": "1-1", "lib.i686": "1-1"}
    assert brought(dnf, "pkg.removed", "lib") == {"lib": "", "lib.i686": ""}
    assert brought(dnf, "pkg.installed", "lib.i686", version="1-1", refresh=False) == {"lib.i686": "1-1"}
    assert brought(dnf, "pkg.installed", "lib.x86_64", refresh=False) == {"lib": "1-1"}
    assert brought(dnf, "pkg.removed", "lib.i686") == {"lib.i686": ""}


def test_holds(dnf):
    assert brought(dnf, "pkg.installed", "app", version="1", hold=True) == {"app": "1-1\nhold"}
    assert outcome(dnf.once("pkg.uptodate", "all")) == "same"
    assert "being held" in dnf.refusal("pkg.latest", "app", refresh=False)
    assert dnf.once("pkg.latest", "app", update_holds=True, refresh=False)["changes"]["app"]["new"] == "2-1"
    assert dnf.call("pkg.list_holds") == ["app-0:2-1.*"]
    assert "could not be held" in dnf.refusal("pkg.held", "missing")
    dnf.sh("rm /srv/plugins/versionlock.py")
    assert "versionlock plugin" in dnf.refusal("pkg.held", "lib")


def test_signatures_on_files(dnf, rpms):
    dnf.sh("rm /etc/yum.repos.d/two.repo")
    unsigned = [{"app": f"{rpms}/first/noarch/app-1-1.noarch.rpm"}]
    signed = [{"safe": f"{rpms}/signed/noarch/safe-1-1.noarch.rpm"}]
    for sources in (unsigned, signed):
        assert "skip_verify" in dnf.refusal("pkg.installed", "file", sources=sources, refresh=False)
    assert brought(dnf, "pkg.installed", "file", sources=unsigned, skip_verify=True) == {"app": "1-1"}
    dnf.sh(f"rpm --import {rpms}/key.asc")
    assert brought(dnf, "pkg.installed", "file", sources=signed, refresh=False) == {"safe": "1-1"}
    assert dnf.call("pkg.list_pkgs") == {"app": "1-1", "safe": "1-1"}


def test_repositories(dnf, rpms):
    settings = {"baseurl": f"file://{rpms}/signed", "gpgcheck": True}
    dnf.ensure("pkgrepo.managed", "signed", humanname="Signed", **settings)
    assert "key" in dnf.refusal("pkg.installed", "safe")
    dnf.ensure("pkgrepo.managed", "signed", gpgkey=[f"file://{rpms}/key.asc"] * 2, **settings)
    assert brought(dnf, "pkg.installed", "safe") == {"safe": "1-1"}
    dnf.ensure("pkgrepo.managed", "first", enabled=False)
    assert dnf.call("pkg.mod_repo", "first", "priority=2")["first"]["enabled"] == "0"
    assert dnf.call("pkg.latest_version", "app") == "9-1"
    dnf.ensure("pkgrepo.absent", "first")
    dnf.sh("mkdir /etc/distro.repos.d; mv /etc/yum.repos.d/signed.repo /etc/distro.repos.d")
    dnf.ensure("pkgrepo.absent", "signed")
    assert [line.split()[0] for line in dnf.sh("dnf -q repolist --all").splitlines()[1:]] == ["last"]
    dnf.ensure("pkgrepo.managed", "other", basedir="/srv", **settings)
    assert dnf.read("/srv/other.repo").startswith("[other]\n")


def test_no_change_shows_the_password_of_a_repository(dnf):
    result = dnf.ensure("pkgrepo.managed", "first", username="ann", password="hunter2")
    assert result["changes"] == {"username": {"old": None, "new": "ann"}, "password": "<redacted>"}
