"""A value that a file of lines cannot hold as it is, is refused by name: under test=True too, and before any change."""

import pytest
from sls import outcome

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
REPO = "deb http://example.invalid/debian stable main"
KEYS = {"user": "root", "config": "/srv/keys"}
HOST = {"key": KEY, "enc": "ssh-ed25519", "config": "/srv/hosts"}
SETTING = {"key": "a", "value": "b", "append_if_not_found": True}

# The state, its name and arguments, and the words by which the refusal names the value.
REFUSED = [
    *[("cron.present", "true", {field: text}, field) for field in ("minute", "hour", "daymonth", "month", "dayweek")
      for text in ("0 1", "", None, "#", "A=b", "@reboot", "1\n")],
    ("cron.present", "true", {"special": "@daily other;"}, "special"),
    ("cron.present", "true", {"special": "daily"}, "special"),
    ("cron.present", "true\n* * * * * other", {"identifier": "one"}, "command"),
    ("cron.present", "true", {"identifier": "one\n* * * * * other"}, "identifier"),
    ("cron.present", "true", {"comment": "SALT_CRON_IDENTIFIER:other"}, "comment"),
    ("cron.present", "true", {"comment": "a\r* * * * * other"}, "comment"),
    *[("cron.env_present", name, {"value": "b"}, "name") for name in ("* * * * * other A", "A=B", "#A", "@daily")],
    ("cron.env_present", "A", {"value": "b\n* * * * * other"}, "value"),
    ("host.present", "one\n192.0.2.9 bank", {"ip": "192.0.2.1"}, "host name"),
    ("host.present", "one#two", {"ip": "192.0.2.1"}, "host name"),
    ("host.present", "one", {"ip": "fe80::1%lo bank"}, "ip"),
    ("host.present", "one", {"ip": "192.0.2.1", "comment": "a\n192.0.2.9 bank"}, "comment"),
    ("host.only", "192.0.2.1", {"hostnames": ["one\n192.0.2.9 bank"]}, "host name"),
    *[("alias.present", name, {"target": "root"}, "alias") for name in ("a:b", "#a", "a b")],
    *[("alias.present", "one", {"target": text}, "target") for text in ("a\nroot: b", "a #b", "a\\", "a\0b")],
    ("sysctl.present", "net.ipv4.ip_forward", {"value": "1\nkernel.panic = 1"}, "value"),
    ("sysctl.present", "a = 1\nb", {"value": "1"}, "name"),
    ("ini.options_present", "/srv/file", {"sections": {"a]\n[b": {"c": 1}}}, "section"),
    ("ini.sections_present", "/srv/file", {"sections": ["a] ;"]}, "section"),
    *[("ini.options_present", "/srv/file", {"sections": {"a": {name: 1}}}, "option")
      for name in ("b\nc", "b=c", "#b", "[b]", " b", "")],
    *[("ini.options_present", "/srv/file", {"sections": {"a": {"b": text}}}, "value of b")
      for text in ("1\nadmin = yes", "1\n[other]", "1\n# lost", "1\rc", "1\0c")],
    *[("file.keyvalue", "/srv/file", SETTING | {"key": name}, "key") for name in ("a\nb", "a=b", "")],
    ("file.keyvalue", "/srv/file", SETTING | {"key": "a b", "separator": " "}, "key"),
    ("file.keyvalue", "/srv/file", SETTING | {"separator": "=1\nb="}, "separator"),
    *[("file.keyvalue", "/srv/file", SETTING | {"value": text}, "value of a") for text in ("b\nc=d", "b\rc", "b\0c")],
    ("file.keyvalue", "/srv/file", {"key_values": {"fine": 1, "a": "b\nc=d"}}, "value of a"),
    ("file.blockreplace", "/srv/file", {"content": "a\nEND\nb", "marker_end": "END", "append_if_not_found": True},
     "marker_end"),
    ("file.comment", "/etc/passwd", {"regex": "^root", "char": "#\n"}, "char"),
    ("file.serialize", "/srv/file", {"serializer": "configparser", "dataset": {"a": {"b=c": 1}}}, "option"),
    ("ssh_auth.present", KEY, KEYS | {"comment": f"a\nssh-ed25519 {KEY}"}, "comment"),
    ("ssh_auth.present", KEY, KEYS | {"options": ['command="a\nb"']}, "options"),
    ("ssh_auth.present", KEY, KEYS | {"options": ["#no-pty"]}, "options"),
    ("ssh_auth.present", "", KEYS, "key"),
    ("ssh_auth.present", "AAAA", KEYS | {"enc": f"ssh-ed25519 {KEY}"}, "enc"),
    ("ssh_auth.present", f"{KEY} a\nssh-rsa AAAA", KEYS, "key"),
    *[("ssh_known_hosts.present", name, HOST, "name") for name in ("a,b", "@revoked", "a\nb", "#a")],
    ("ssh_known_hosts.present", "a", HOST | {"key": f"{KEY}\n* ssh-rsa AAAA"}, "key"),
    *[("pkgrepo.managed", REPO, {argument: text}, argument) for argument, text in [
        ("comments", ["a\ndeb http://other.invalid/ x y"]), ("comps", "main\ndeb"), ("dist", "a#b"),
        ("architectures", "amd64]"), ("signedby", "/key] http://other.invalid/")]],
    *[("debconf.set", "one", {"data": {"one/a": {"type": "string", "value": text}}}, "one/a")
      for text in ("a\none one/b string c", "a\\")],
    ("locale.system", "C\nPATH=/tmp", {}, "locale"),
    ("kmod.absent", "#a", {"persist": True}, "name"),
    *[("user.present", "guest", {argument: text}, argument)
      for argument in ("fullname", "other", "home", "shell", "password") for text in ("/a:b", "/a\nb")],
    ("user.present", "a:b", {}, "name"),
    ("group.present", "guests", {"members": ["a\nb"]}, "members"),
]
STATE = "find /etc /srv /var/spool /var/cache/debconf -type f -printf '%p %T@\\n'; sysctl net.ipv4.ip_forward"


@pytest.mark.parametrize("flags", [["test=True"], []], ids=["test", "real"])
def test_text_stays_text_or_is_refused_by_name(machine, flags):
    machine.fake_crontab()
    machine.write("/srv/file", "")
    before = machine.sh(STATE)
    results = machine.run([case[:3] for case in REFUSED], *flags)
    assert [(case, result["comment"]) for case, result in zip(REFUSED, results, strict=True)
            if outcome(result) != "failed" or case[3] not in result["comment"]] == []
    assert machine.sh(STATE) == before


@pytest.mark.parametrize("function, name, arguments, reader, line", [
    ("cron.present", "date +\\%F # x", {"minute": "*/5,7-9", "dayweek": "mon-fri", "comment": "a\nb",
                                       "identifier": "x "},
     "cat /srv/crontab", "*/5,7-9 * * * mon-fri date +\\%F # x"),
    ("cron.env_present", "A", {"value": " b "}, "cat /srv/crontab", 'A=" b "'),
    ("alias.present", "one", {"target": '"|tag #1"'}, "cat /etc/aliases", 'one: "|tag #1"'),
    ("host.present", "one two", {"ip": "fe80::1%lo"}, "cat /etc/hosts", "fe80::1%lo\t\tone two"),
    ("file.keyvalue", "/srv/file", SETTING | {"value": "b=c # d\n"}, "cat /srv/file", "a=b=c # d"),
    ("ini.options_present", "/srv/file", {"sections": {"a": {"b": "c=d\ne"}}}, "cat /srv/file", " e"),
    ("mount.fstab_present", "a b\nc", {"fs_file": "/d e", "fs_vfstype": "none", "mount": False},
     "cat /etc/fstab", "a\\040b\\012c\t/d\\040e\tnone\tdefaults\t0\t0"),
], ids=lambda item: item if isinstance(item, str) and "." in item and " " not in item else "")
def test_text_stays_text_where_it_can_be_written(machine, function, name, arguments, reader, line):
    machine.fake_crontab()
    machine.write("/srv/file", "")
    machine.ensure(function, name, **arguments)
    assert line in machine.sh(reader).splitlines()


@pytest.mark.parametrize("lines", [["{0} a", "no-pty {0}"], ["no-pty {0}", "{0}"], ["{0} a", "{0} b"]])
def test_a_restricted_key_keeps_no_twin(machine, lines):
    machine.write("/srv/keys", "".join(line.format(f"ssh-ed25519 {KEY}") + "\n" for line in lines))
    machine.ensure("ssh_auth.present", KEY, options=["no-pty"], **KEYS)
    assert machine.read("/srv/keys") == f"no-pty ssh-ed25519 {KEY}\n"
