"""Users, groups and their ssh files, judged by shadow's programs and by the real sshd."""

import shutil
import subprocess

import pytest
from lab import PROJECT, TIMEOUT
from sls import outcome

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
OTHER_KEY = KEY[:-4] + "AAAA"


def members(machine, group):
    return machine.sh(f"getent group {group} | cut -d: -f4").strip()


def test_a_group_with_a_member_whose_account_is_gone(machine):
    machine.sh("useradd ann; useradd bob; groupadd team; sed -i '/^team:/s/$/gone/' /etc/group")
    machine.ensure("group.present", "team", addusers=["ann"])
    machine.ensure("group.present", "team", members=["gone", "bob"])
    assert members(machine, "team") == "gone,bob"
    result = machine.once("group.present", "team", members=["nobody-yet"])
    assert (outcome(result), result["changes"]["members"], members(machine, "team")) == ("failed", [], "")
    assert machine.call("group.deluser", "team", "ann") is True


def test_a_users_own_group(machine):
    machine.sh("groupadd ann; groupadd old; groupadd new; groupadd -g 4000 first; groupadd -o -g 4000 second")
    machine.ensure("user.present", "ann", groups=["ann"])
    assert members(machine, "ann") == ""
    machine.ensure("user.present", "bob", gid="old")
    machine.ensure("user.present", "bob", gid="new", groups=["old"], allow_gid_change=True)
    machine.ensure("user.present", "bob", groups=["second"], remove_groups=False)
    assert (machine.sh("id -Gn bob"), members(machine, "second")) == ("new old first\n", "bob")
    assert machine.ensure("user.present", "bob", gid="ann", allow_gid_change=True)["changes"]["groups"] == [
        "ann", "first", "new", "old"]


def test_an_account_without_a_password_is_not_said_to_be_unlocked(machine):
    machine.sh("useradd -m ann")
    assert "password_lock" in machine.refusal("user.present", "ann", password_lock=False)


def test_accounts_beneath_another_root(machine):
    machine.sh("mkdir /srv/etc; cp /etc/passwd /etc/group /etc/shadow /etc/gshadow /etc/login.defs /srv/etc")
    for call in (["group.add", "team"], ["user.add", "ann", "createhome=False"], ["group.adduser", "team", "ann"],
                 ["user.chfullname", "ann", "Ann"], ["shadow.set_maxdays", "ann", "7"]):
        assert machine.call(*call, "root=/srv") is True
    info = machine.call("user.info", "ann", "root=/srv")
    assert (info["fullname"], info["groups"], machine.call("user.info", "ann")) == ("Ann", ["ann", "team"], {})
    assert [machine.call("shadow.info", "ann", *root)["max"] for root in (["root=/srv"], [])] == [7, ""]
    assert "ann" in machine.call("user.list_users", "root=/srv")


@pytest.mark.skipif(not shutil.which("luseradd"), reason="needs libuser")
def test_local_accounts(machine):
    machine.ensure("group.present", "team", gid=4711, local=True)
    machine.ensure("user.present", "ann", uid=4712, groups=["team"], fullname="Ann", shell="/bin/sh", local=True)
    assert (machine.sh("id -Gn ann"), machine.sh("stat -c %u /home/ann")) == ("ann team\n", "4712\n")
    machine.ensure("user.absent", "ann", local=True, purge=True)
    machine.ensure("group.absent", "team", local=True)


@pytest.fixture
def login(machine):
    """A function from an AuthorizedKeysFile to whether ann can log in. sshd runs over a pipe."""
    unpacked = PROJECT / "build/sshd"
    if not (unpacked / "usr/sbin/sshd").exists():
        pytest.skip("OpenSSH's server is not unpacked: make e2e")
    machine.sh(f"""cp -a {unpacked}/usr/sbin {unpacked}/usr/lib /usr/; id sshd || useradd --system sshd
                   mkdir /run/sshd; chmod 755 /srv; useradd -m -p x ann; ssh-keygen -q -N '' -t ed25519 -f /run/key""")

    def attempt(config):
        machine.write("/run/sshd_config", f"HostKey /run/key\nAuthorizedKeysFile {config}\n")
        return subprocess.run([*machine.minion.prefix, "ssh", "-F", "none", "-i", "/run/key", "-oBatchMode=yes",
                               "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null",
                               "-oProxyCommand=/usr/sbin/sshd -i -f /run/sshd_config", "ann@scratch", "true"],
                              timeout=TIMEOUT, check=False).returncode == 0
    return attempt


USUAL = ".ssh/authorized_keys"


@pytest.mark.parametrize(("first", "config", "owner"), [
    ("", USUAL, "ann 600"),
    ("mkdir ~ann/.ssh", USUAL, "ann 600"),
    ("chown root ~ann; chmod 755 ~ann", USUAL, "ann 600"),
    (f"install -d -o ann ~ann/.ssh; touch ~ann/{USUAL}", USUAL, "root 644"),
    (f"mkdir ~ann/.ssh; install -o ann -m 600 /dev/null /srv/keys; ln -s /srv/keys ~ann/{USUAL}", USUAL, "ann 600"),
    ("", "/etc/ssh/keys/%u/%U%%", "root 644"),
])
def test_keys_wherever_sshd_takes_them(machine, login, first, config, owner):
    machine.sh(first)
    key = machine.read("/run/key.pub").split()[1]
    machine.minion.prefix += ["sh", "-c", 'umask 077; exec "$@"', "sh"]
    result = machine.ensure("ssh_auth.present", key, user="ann", config=config,
                            options=['command="echo a, b"', "no-pty"])
    assert login(config) and "warnings" not in result
    path = "/etc/ssh/keys/ann/*" if "%" in config else f"~ann/{config}"
    assert machine.sh(f"stat -L -c '%U %a' {path}").strip() == owner
    assert machine.call("ssh.auth_keys", "ann", config)[key]["options"] == ['command="echo a, b"', "no-pty"]
    machine.ensure("ssh_auth.absent", key, user="ann", config=config)
    assert not login(config)


@pytest.mark.parametrize("fault", ["chmod 777 ~ann/.ssh", f"chown daemon ~ann/{USUAL}", f"chown root ~ann/{USUAL}"])
def test_what_sshd_passes_over_is_a_warning(machine, login, fault):
    line = machine.read("/run/key.pub")
    machine.once("ssh_auth.present", line, user="ann")
    machine.sh(fault)
    assert "sshd will pass over" in machine.once("ssh_auth.present", line, user="ann")["warnings"][0]
    assert not login(USUAL)


@pytest.mark.parametrize("link", ["ln -s /srv/root .ssh", f"mkdir .ssh; ln -s /srv/root/authorized_keys {USUAL}"])
def test_a_users_link_leads_nowhere_that_the_user_could_not_go(machine, link):
    machine.sh(f"useradd -m ann; mkdir /srv/root; touch /srv/root/authorized_keys; cd ~ann; runuser ann -c '{link}'")
    machine.refusal("ssh_auth.present", KEY, user="ann")
    assert machine.sh("cat /srv/root/*; ls -A /srv/root") == "authorized_keys\n"


def test_options_and_tokens_that_sshd_could_not_read(machine):
    machine.sh("useradd ann")
    assert "does not exist" in machine.refusal("ssh_auth.present", KEY, user="ann")
    assert "%x" in machine.refusal("ssh_auth.present", KEY, user="ann", config="/srv/%x")
    for option in ("command=echo a", 'command="echo'):
        assert "options" in machine.refusal("ssh_auth.present", KEY, user="ann", config="/srv/keys", options=[option])


def test_restricting_a_key_reaches_all_its_lines(machine):
    machine.write("/srv/source", f"pty ssh-ed25519 {KEY}\n")
    machine.write("/srv/keys", f"ssh-ed25519 {KEY} a\n# note\nssh-ed25519 {KEY} b\nssh-ed25519 {OTHER_KEY}\n")
    machine.ensure("ssh_auth.present", "any", source="/srv/source", user="root", config="/srv/keys",
                   options=["restrict"])
    assert machine.read("/srv/keys") == f"# note\nrestrict ssh-ed25519 {KEY}\nssh-ed25519 {OTHER_KEY}\n"


@pytest.mark.parametrize(("arguments", "asked"), [
    ({"enc": "ed25519"}, "git.example.com"),
    ({"enc": "ssh-ed25519", "hash_known_hosts": False, "port": 22}, "git.example.com"),
    ({"enc": "ssh-rsa", "port": 2222}, "[git.example.com]:2222"),
])
def test_known_hosts(machine, arguments, asked):
    others = f"@revoked {asked} ssh-ed25519 {OTHER_KEY}\n@cert-authority *.example.com ssh-ed25519 {OTHER_KEY}\n"
    machine.write("/srv/known", others + f"{asked.upper()},kept ssh-ed25519 {OTHER_KEY}\n")
    result = machine.ensure("ssh_known_hosts.present", "Git.Example.com", key=KEY, config="/srv/known", **arguments)
    assert [result["changes"][when][0]["key"] for when in ("old", "new")] == [OTHER_KEY, KEY]
    assert f"ssh-ed25519 {KEY}" in machine.sh(f"ssh-keygen -F '{asked}' -f /srv/known")
    machine.ensure("ssh_known_hosts.absent", "GIT.example.com", config="/srv/known", port=arguments.get("port"))
    assert machine.read("/srv/known") == others + f"kept ssh-ed25519 {OTHER_KEY}\n"
