"""apt's sources in both formats, judged by what the real apt reads from them."""

import pytest
from sls import outcome

PARTS = "/etc/apt/sources.list.d"
KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDMEYCQjIxYJKwYB\n=IE0r\n-----END PGP PUBLIC KEY BLOCK-----\n"
INLINE = "Signed-By:\n" + "".join(f" {line or '.'}\n" for line in KEY.splitlines())


def stanza(types="deb", uris="file:/a", suites="one", comps="main", more=""):
    return f"Types: {types}\nURIs: {uris}\nSuites: {suites}\nComponents: {comps}\n{more}"


def with_sources(machine, files):
    machine.sh(f"rm -f /etc/apt/sources.list {PARTS}/*")
    for name, text in files.items():
        machine.write(f"{PARTS}/{name}", text)


def sources(machine):
    return {name: machine.read(f"{PARTS}/{name}") for name in machine.sh(f"ls {PARTS}").split()}


def targets(machine):
    """Fails if apt cannot read its sources."""
    fields = "$(TARGET_OF) $(SITE) $(RELEASE) $(COMPONENT)"
    return set(machine.sh(f"apt-get indextargets --no-release-info --format '{fields}'").splitlines())


# The files before, the state's function, name and arguments, and the files after.
EDITS = {
    "a new key goes to both types": (
        {"x.sources": "# mine\n" + stanza("deb deb-src", more="Signed-By: /old.gpg\nX-Note: kept\n")},
        "managed", "deb [signed-by=/new.gpg] file:/a one main", {},
        {"x.sources": "# mine\n" + stanza("deb deb-src", more="Signed-By: /new.gpg\nX-Note: kept\n")}),
    "and to the other format, but not to another suite": (
        {"a.list": "deb-src [signed-by=/old.gpg] file:/a/ one main # why\n",
         "x.sources": stanza(suites="one two", more="Signed-By: /old.gpg\n")},
        "managed", "deb [signed-by=/new.gpg] file:/a one main", {},
        {"a.list": "deb-src [signed-by=/new.gpg] file:/a/ one main # why\n",
         "x.sources": stanza(suites="two", more="Signed-By: /old.gpg\n\n") + stanza(more="Signed-By: /new.gpg\n")}),
    "a new entry takes the key of its release": (
        {"a.sources": stanza(more="Signed-By: /old.gpg\n")},
        "managed", "deb-src file:/a one main", {"file": f"{PARTS}/z.list"},
        {"a.sources": stanza(more="Signed-By: /old.gpg\n"),
         "z.list": "deb-src [signed-by=/old.gpg] file:/a one main\n"}),
    "trust is withdrawn from the whole release": (
        {"a.list": "deb [trusted=yes] file:/a one main\ndeb-src [trusted=yes] file:/a one main\n"},
        "managed", "deb-src file:/a one main", {}, {"a.list": "deb file:/a one main\ndeb-src file:/a one main\n"}),
    "an inline key outlasts an edit": (
        {"x.sources": stanza(more=INLINE + "Check-Valid-Until: no\n")}, "managed", "deb file:/a one main extra", {},
        {"x.sources": stanza(comps="main extra", more=INLINE + "Check-Valid-Until: no\n")}),
    "an inline key is written": (
        {}, "managed", "deb [arch+=i386] file:/a one main", {"file": f"{PARTS}/x.sources", "signedby": KEY},
        {"x.sources": stanza(more="Architectures-Add: i386\n" + INLINE)}),
    "one type is disabled": (
        {"x.sources": stanza("deb deb-src")}, "managed", "deb-src file:/a one main", {"disabled": True},
        {"x.sources": stanza() + "\n" + stanza("deb-src", more="Enabled: no\n")}),
    "Enabled has other spellings": (
        {"x.sources": "enabled: False\n" + stanza()}, "managed", "deb file:/a one main", {}, {"x.sources": stanza()}),
    "a field goes on after a comment": (
        {"x.sources": stanza(suites="one\n# three\n two")}, "absent", "deb file:/a two main", {},
        {"x.sources": stanza(suites="one\n# three")}),
    "lists describe the whole stanza": (
        {"x.sources": stanza()}, "managed", "deb file:/a one main",
        {"types": ["deb", "deb-src"], "uris": ["file:/b", "file:/c"], "suites": ["one", "two"]},
        {"x.sources": stanza("deb deb-src", "file:/b file:/c", "one two")}),
    "packages stay when their sources go": (
        {"x.sources": stanza("deb deb-src")}, "absent", "deb-src file:/a one main", {}, {"x.sources": stanza()}),
    "a component goes from one suite": (
        {"x.sources": stanza(suites="one two", comps="main extra")}, "absent", "deb file:/a two extra", {},
        {"x.sources": stanza(comps="main extra") + "\n" + stanza(suites="two")}),
    "an entry goes from both formats": (
        {"a.list": "deb file:/a one main\n", "x.sources": stanza() + "\n" + stanza(suites="two")},
        "absent", "deb file:/a/ one main", {}, {"x.sources": stanza(suites="two")}),
    "a file that apt passes over does not count": (
        {"a~b.list": "deb file:/a one main\n"}, "managed", "deb file:/a one main", {"file": f"{PARTS}/x.list"},
        {"a~b.list": "deb file:/a one main\n", "x.list": "deb file:/a one main\n"}),
    "clean_file leaves one entry": (
        {"x.sources": stanza(suites="one two") + "\n" + stanza(uris="file:/b")}, "managed", "deb file:/a one main",
        {"file": f"{PARTS}/x.sources", "clean_file": True}, {"x.sources": stanza()}),
    "consolidate joins lines": (
        {"a.list": "deb file:/a one main\n"}, "managed", "deb file:/a one extra",
        {"file": f"{PARTS}/a.list", "consolidate": True}, {"a.list": "deb file:/a one main extra\n"}),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit(machine, case):
    before, function, name, arguments, after = EDITS[case]
    with_sources(machine, before)
    machine.ensure(f"pkgrepo.{function}", name, refresh=False, **arguments)
    assert sources(machine) == after
    targets(machine)


@pytest.mark.parametrize(("name", "arguments", "complaint"), [
    ("deb file:/b one", {}, "Malformed"),
    ("deb file:/b ./ main", {}, "Malformed"),
    ("deb [signed-by=relative] file:/a one main", {}, "Signed-By"),
    ("deb-src file:/a one main", {}, "Conflicting"),
    ("deb file:/b one main", {"signedby": KEY}, ".sources"),
    ("deb file:/b one main", {"suites": ["one", "two"]}, ".sources"),
])
def test_what_apt_could_not_read_is_not_kept(machine, name, arguments, complaint):
    before = {"a.sources": stanza(more=INLINE)}
    with_sources(machine, before)
    assert complaint in machine.refusal("pkgrepo.managed", name, file=f"{PARTS}/z.list", refresh=False, **arguments)
    assert sources(machine) == before


def test_the_listing_is_what_apt_reads(machine):
    with_sources(machine, {"x.sources": stanza("deb deb-src", "file:/a\n file:/b", "one two") + "\n"
                           + stanza(uris="file:/c", more="Enabled: off\n") + "\n"
                           + stanza(uris="file:/hidden") + " \n" + stanza(uris="file:/d")})
    listed = [entry for entries in machine.call("pkg.list_repos").values() for entry in entries]
    assert {"{type} {uri} {dist} main".format(**entry) for entry in listed if entry["enabled"]} == targets(machine)


def test_a_line_names_an_entry_of_a_stanza(machine):
    with_sources(machine, {"x.sources": stanza("deb deb-src", suites="one two", more="Signed-By: /old.gpg\n")})
    assert outcome(machine.once("pkgrepo.managed", "deb file:/a two main")) == "same"
    assert outcome(machine.once("pkgrepo.absent", "deb [arch=i386] file:/a two main")) == "same"


def test_a_given_key_replaces_no_keyring_that_the_state_does_not_name(machine):
    with_sources(machine, {"x.sources": stanza(more="Signed-By: /srv/theirs.gpg\n")})
    machine.write("/srv/theirs.gpg", "theirs")
    machine.ensure("pkgrepo.managed", "deb file:/a one main", key_text=KEY, aptkey=False, refresh=False)
    assert (sources(machine), machine.read("/srv/theirs.gpg")) == ({"x.sources": stanza()}, "theirs")


def test_a_failed_refresh_and_failhard(machine):
    with_sources(machine, {"x.list": "deb http://127.0.0.1:9/ one main\n"})
    machine.write("/etc/apt/apt.conf.d/99local", 'Acquire::Retries "0"; Acquire::http::Proxy "DIRECT";\n')
    assert set(machine.call("pkg.refresh_db").values()) == {False}
    assert "Error getting repos" in machine.refusal("module.run", "refresh", **{"pkg.refresh_db": [{"failhard": True}]})


def test_later_commands_ask_no_questions(machine):
    _, shown = machine.run([("pkg.installed", "dpkg", {}),
                            ("cmd.run", "echo $DEBIAN_FRONTEND $UCF_FORCE_CONFFOLD", {})])
    assert shown["changes"]["stdout"] == "noninteractive 1"


def test_what_dpkg_knows(machine):
    info = machine.call("pkg.info_installed", "dpkg")["dpkg"]
    assert (info["version"], info["install_date"][-1]) == (machine.call("pkg.version", "dpkg"), "Z")
    assert machine.call("pkg.info_installed", "no-such", "failhard=False") == {}
    assert machine.call("pkg.which", "/usr/bin/dpkg") == "dpkg"
    machine.sh("echo >>/usr/bin/dpkg-split; echo sed purge | dpkg --set-selections")
    assert machine.call("pkg.verify", "dpkg")["/usr/bin/dpkg-split"] == {"mismatch": ["md5sum"]}
    assert list(machine.call("pkg.list_pkgs", "purge_desired=True")) == ["sed"]
