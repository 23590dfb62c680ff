"""The states and functions of git, and gitfs, against the real git."""

import subprocess

import pytest
from certificates import Authority
from lab import put
from sites import Site
from solo import Solo

LATEST = "git.latest"


class Repository:
    def __init__(self, path):
        self.path, self.url = path, f"file://{path}"

    def git(self, *args):
        return subprocess.run(
            ["git", "-C", self.path, *args], capture_output=True, text=True, check=True
        ).stdout.strip()

    def commit(self, content, *flags):
        put(self.path / "f", content)
        self.git("add", "f")
        self.git("commit", "-m", content, *flags)
        return self.git("rev-parse", "HEAD")

    @property
    def content(self):
        return (self.path / "f").read_text()


def new_repository(path):
    path.mkdir(parents=True)
    made = Repository(path)
    made.git("init")
    made.commit("0")
    made.commit("1")
    return made


@pytest.fixture
def solo(lab, monkeypatch):
    settings = "[user]\nname = a\nemail = a@example.org\n[init]\ndefaultBranch = main\n[protocol]\nallow = always\n"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(put(lab.root / "gitconfig", settings)))
    monkeypatch.setenv("no_proxy", "*")
    return Solo(lab)


@pytest.fixture
def up(lab, solo):
    return new_repository(lab.root / "www/up.git")


@pytest.fixture
def copy(solo):
    return Repository(solo.root / "copy")


@pytest.fixture
def sites(lab, monkeypatch):
    authority = Authority(lab.root / "authority")
    monkeypatch.setenv("GIT_SSL_CAINFO", authority.file)
    with (
        Site(lab.root / "www", "127.0.0.1", authority) as ours,
        Site(lab.root / "www", "127.0.0.2", authority) as other,
    ):
        ours.login, other.login = "ann:$(hu sh)'@", "bob:other"
        yield ours, other


def test_a_shallow_copy_follows_branches_and_tags(solo, up, copy):
    def ensure(rev, **arguments):
        solo.ensure(LATEST, up.url, target=copy.path, rev=rev, depth=1, **arguments)
        assert copy.git("rev-parse", "--is-shallow-repository") == "true" and "0" not in copy.git("log", "--format=%s")
        return copy.content
    up.git("tag", "old", "HEAD~")
    assert ensure("main") == "1"
    up.commit("2")
    up.commit("3")
    assert ensure("main") == "3"
    up.git("checkout", "-b", "next")
    up.commit("4")
    assert ensure("next", branch="next") == "4" and copy.git("rev-parse", "--abbrev-ref", "@{u}") == "origin/next"
    up.commit("5")
    up.git("tag", "-am", "v5", "v5")
    assert ensure("v5") == "5"


@pytest.mark.parametrize("depth", [None, 1])
@pytest.mark.parametrize("kind", ["tag", "commit", "short", "pull"])
def test_kinds_of_rev(solo, up, copy, kind, depth):
    wanted = up.commit("2")
    up.git("tag", "-am", "v", "v2")
    up.git("update-ref", "refs/pull/1/head", wanted)
    up.commit("3")
    rev = {"tag": "v2", "commit": wanted.upper(), "short": wanted[:12], "pull": "refs/pull/1/head"}[kind]
    result = solo.ensure(LATEST, up.url, target=copy.path, rev=rev, depth=depth)
    assert result["changes"]["revision"] == {"old": None, "new": wanted} and copy.content == "2"


def test_the_local_branch_keeps_its_name_unless_one_is_given(solo, up, copy):
    up.git("checkout", "-b", "next")
    up.commit("2")
    up.git("checkout", "main")
    solo.ensure(LATEST, up.url, target=copy.path, rev="next")
    assert copy.git("status", "-sb") == "## main...origin/next"
    solo.ensure(LATEST, up.url, target=copy.path, rev="next", branch="f")
    assert copy.git("status", "-sb") == "## f...origin/next"


def test_nothing_is_lost_without_force(solo, up, copy):
    state = {"target": copy.path, "rev": "main"}
    solo.ensure(LATEST, up.url, **state)
    put(copy.path / "f", "edited")
    assert "uncommitted" in solo.expect("same", LATEST, up.url, force_reset="remote-changes", **state)["comment"]
    assert "force_checkout" in solo.refusal(LATEST, up.url, branch="other", **state)
    up.commit("2")
    assert "uncommitted" in solo.refusal(LATEST, up.url, force_checkout=True, **state)
    solo.expect("same", LATEST, up.url, update_head=False, force_reset=True, **state)
    copy.commit("own")
    solo.expect("failed", LATEST, up.url, "test=True", **state)
    assert "fast-forward" in solo.refusal(LATEST, up.url, **state) and copy.content == "own"
    assert solo.ensure(LATEST, up.url, force_reset=True, **state)["changes"]["forced update"]
    up.commit("rewritten", "--amend")
    assert "force_fetch" in solo.refusal(LATEST, up.url, force_reset=True, **state)
    solo.ensure(LATEST, up.url, force_reset=True, force_fetch=True, **state)
    assert copy.content == "rewritten"


def test_tags(solo, up, copy):
    up.git("tag", "gone")
    solo.ensure(LATEST, up.url, target=copy.path)
    up.git("tag", "-d", "gone")
    up.git("tag", "v1")
    up.git("tag", "other")
    solo.expect("same", LATEST, up.url, target=copy.path, sync_tags=False, fetch_tags=False)
    changes = solo.ensure(LATEST, up.url, target=copy.path, refspec_tag="v*")["changes"]
    assert changes == {"deleted_tags": ["gone"], "new_tags": ["v1"]} and copy.git("tag") == "v1"
    up.git("tag", "-f", "v1", "HEAD~")
    assert "has moved" in solo.refusal(LATEST, up.url, target=copy.path, rev="v1")
    solo.ensure(LATEST, up.url, target=copy.path, rev="v1", force_reset=True)
    assert copy.git("rev-parse", "v1") == up.git("rev-parse", "v1") and copy.content == "0"


def test_force_clone_keeps_the_directory_itself(solo, up, copy):
    put(copy.path / "..hidden", "")
    copy.path.chmod(0o750)
    assert "force_clone" in solo.refusal(LATEST, up.url, target=copy.path)
    solo.ensure(LATEST, up.url, target=copy.path, force_clone=True)
    assert copy.path.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(("kind", "branches"), [("bare", ["main", "pushed"]), ("mirror", ["main"])])
def test_without_a_working_copy(solo, up, copy, kind, branches):
    solo.ensure(LATEST, up.url, target=copy.path, **{kind: True})
    copy.git("branch", "pushed")
    newest = up.commit("2")
    solo.ensure(LATEST, up.url, target=copy.path, **{kind: True})
    assert (
        copy.git("rev-parse", "main") == newest and copy.git("branch", "--format=%(refname:short)").split() == branches
    )


def test_a_missing_submodule_comes_back(lab, solo, up, copy):
    up.git("submodule", "add", new_repository(lab.root / "sub").url, "sub")
    up.commit("2")
    solo.ensure(LATEST, up.url, target=copy.path)
    solo.ensure(LATEST, up.url, target=copy.path, submodules=True)
    assert (copy.path / "sub/f").exists()


def test_detached(solo, up, copy):
    first = up.git("rev-parse", "HEAD")
    assert solo.ensure("git.detached", up.url, target=copy.path, rev="main")["changes"]["HEAD"]["new"] == first
    up.commit("2")
    solo.expect("same", "git.detached", up.url, target=copy.path, rev="main", fetch_remote=False)
    put(copy.path / "f", "edited")
    assert "local changes" in solo.refusal("git.detached", up.url, target=copy.path, rev="main")
    solo.ensure("git.detached", up.url, target=copy.path, rev="main", hard_reset=True)
    up.path.rename(up.path.with_name("gone"))
    solo.ensure("git.detached", up.url, target=copy.path, rev=first[:10])
    assert copy.content == "1"


def test_present_and_settings(solo, copy):
    put(copy.path / "f", "")
    assert "neither empty" in solo.refusal("git.present", copy.path)
    solo.ensure("git.present", copy.path, force=True, bare=False, shared=660)
    solo.ensure("git.config_set", "a.b", multivar=["one", "", "two\nlines"], repo=copy.path)
    assert "'all'" in solo.refusal("git.config_unset", r"a\..*", repo=copy.path)
    assert solo.ensure("git.config_unset", r"a\..*", value_regex="^o", repo=copy.path)["changes"] == {"a.b": ["one"]}
    assert solo.call("git.config_get", "a.b", copy.path, "all=True") == ["", "two\nlines"]
    assert solo.call("git.config_get", "core.sharedrepository", copy.path) == "0660"


def test_fetch_says_what_came(solo, up, copy):
    assert solo.call("git.clone", copy.path, up.url, "opts=[--quiet]") is True
    old, new = solo.call("git.revision", copy.path, "short=True"), up.commit("2")
    up.git("tag", "v2")
    up.git("branch", "next")
    assert solo.call("git.fetch", copy.path) == {
        "new tags": ["v2"], "new branches": ["next"], "updated branches": {"main": {"old": str(old), "new": new[:7]}}}


@pytest.mark.parametrize("in_url", [False, True])
def test_a_password_goes_to_its_own_host_and_is_not_kept(lab, solo, up, copy, sites, in_url):
    ours, other = sites
    subprocess.run(["git", "config", "--global", "credential.helper", f"store --file={solo.root}/stored"], check=True)
    for name in ("near", "far"):
        up.git("submodule", "add", new_repository(lab.root / f"www/{name}.git").url, name)
    up.git("config", "-f", ".gitmodules", "submodule.near.url", "../near.git")
    up.git("config", "-f", ".gitmodules", "submodule.far.url", f"{other.url}/far.git")
    up.commit("2", "-a")
    url = ours.url.replace("//", "//ann:$(hu%20sh)'@@") if in_url else ours.url
    login = {} if in_url else {"https_user": "ann", "https_pass": "$(hu sh)'@"}
    result = solo.expect("failed", LATEST, f"{url}/up.git", target=copy.path, submodules=True, **login)
    assert "(hu" not in str(result["comment"]) + str(result["changes"])
    assert {request.login for request in other.seen} == {""}
    put(solo.root / "stored", other.url.replace("//", "//bob:other@") + "\n")
    solo.ensure(LATEST, f"{url}/up.git", target=copy.path, submodules=True, **login)
    assert (copy.path / "near/f").exists() and (copy.path / "far/f").exists()
    kept = [solo.root / "stored", *(path for path in copy.path.rglob("*") if path.is_file())]
    assert not any(
        b"ann" in path.read_bytes() for path in kept if path.name in ("config", "stored", "FETCH_HEAD", "HEAD")
    )


def test_a_token_in_a_url_is_used_and_not_kept(solo, up, copy, sites):
    ours, _ = sites
    ours.login = "to=ken:"
    up.git("submodule", "add", new_repository(up.path.parent / "near.git").url, "near")
    up.git("config", "-f", ".gitmodules", "submodule.near.url", "../near.git")
    up.commit("2", "-a")
    url = ours.url.replace("//", "//to=ken@") + "/up.git"
    assert "wrong" not in solo.refusal(LATEST, url.replace("to=ken", "wrong"), target=copy.path)
    solo.ensure(LATEST, url, target=copy.path, submodules=True)
    copy.git("remote", "set-url", "origin", url)
    up.commit("3")
    solo.ensure(LATEST, url, target=copy.path, submodules=True)
    assert copy.content == "3" and (copy.path / "near/f").exists()
    kept = b"".join(path.read_bytes() for path in copy.path.rglob("*") if path.is_file())
    assert b"to=ken" not in kept and b"to%3Dken" not in kept


def test_no_password_over_plain_http(solo, copy):
    comment = solo.refusal(LATEST, "http://127.0.0.1:1/r", target=copy.path, https_user="ann", https_pass="x")
    assert "https:// URL" in comment


@pytest.mark.parametrize("asks_first", [False, True])
def test_a_redirect_takes_no_password_along(solo, up, copy, sites, asks_first):
    ours, other = sites
    ours.login = ours.login if asks_first else None
    ours.pages["/moved.git/info/refs"] = 302, {"Location": f"{other.url}/up.git/info/refs?service=git-upload-pack"}, b""
    solo.refusal(LATEST, f"{ours.url}/moved.git", target=copy.path, https_user="ann", https_pass="$(hu sh)'@")
    solo.minion.configure(fileserver_backend=["gitfs"], gitfs_remotes=[f"{ours.url}/moved.git"], gitfs_user="ann",
                          gitfs_password="$(hu sh)'@")
    solo.minion.run("call", "cp.envs")
    assert len(other.seen) >= 2 and {request.login for request in other.seen} == {""}


def test_a_shallow_gitfs_and_pillar(solo, up, sites):
    url = f"{sites[0].url}/up.git"
    parameters = [{"depth": 1}, {"user": "ann"}, {"password": "$(hu sh)'@"}]
    put(up.path / "top.sls", "base: {'*': [data]}")
    put(up.path / "data.sls", "a: 1")
    up.git("add", ".")
    solo.minion.configure(fileserver_backend=["gitfs"], gitfs_remotes=[{url: [{"base": "main"}, *parameters]}],
                          ext_pillar=[{"git": [{f"main {url}": [{"env": "base"}, *parameters]}]}])
    for content in ("two", "three"):
        up.commit(content)
        assert solo.call("cp.get_file_str", "salt://f") == content
    assert solo.call("pillar.get", "a", "unmask=True") == 1
    [cached] = (solo.root / "cache/git").glob("*/repository")
    assert Repository(cached).git("rev-list", "--count", "origin/main") == "1"


def test_an_identity_from_the_file_server(solo, up, copy, monkeypatch):
    """ssh stands for a host that lets in whoever shows the key, privately kept."""
    put(solo.root / "files/key", "the key")
    put(solo.root / "bin/ssh", f"""#!/bin/sh
        while [ "$1" != -i ]; do shift; done
        echo "$2" >{solo.root}/used
        [ "$(stat -c %a "$2") $(cat "$2")" = "600 the key" ] && exec git upload-pack {up.path}""").chmod(0o755)
    monkeypatch.setenv("PATH", f"{solo.root}/bin:/usr/bin:/bin")
    solo.ensure(LATEST, "git@host.invalid:up.git", target=copy.path, identity="salt://key")
    assert not (solo.root / (solo.root / "used").read_text().strip()).exists()


@pytest.mark.parametrize(("function", "force"), [(LATEST, "force_reset"), ("git.detached", "hard_reset"),
                                                 ("git.detached", "force_checkout")])
def test_backup_mode_holds_for_discarded_edits(solo, up, copy, function, force):
    solo.minion.configure(backup_mode="minion")
    solo.expect("changed", function, up.url, target=copy.path, rev="main")
    put(copy.path / "f", "by hand")
    up.commit("2")
    solo.ensure(function, up.url, target=copy.path, rev="main", **{force: True})
    assert copy.content == "2"
    assert [path.read_text() for path in solo.root.glob("cache/file_backup/**/f_*")] == ["by hand"]


def test_a_remote_s_key_may_have_a_passphrase(solo, up, monkeypatch):
    """ssh stands for a host that lets in whoever can unlock the key."""
    key, passphrase = solo.root / "key", "$(hu sh)'"
    put(solo.root / "bin/ssh", f"""#!/bin/sh
        while [ "$1" != -i ]; do shift; done
        ssh-keygen -y -f "$2" >&2 && exec git upload-pack {up.path}""").chmod(0o755)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", key], check=True)
    monkeypatch.setenv("PATH", f"{solo.root}/bin:/usr/bin:/bin")
    solo.minion.configure(fileserver_backend=["gitfs"], gitfs_base="main", gitfs_passphrase="wrong",
                          gitfs_privkey=str(key), gitfs_remotes=["git@host.invalid:up.git"])
    assert "cannot fetch" in solo.minion.run("call", "cp.get_file_str", "salt://f").stderr
    solo.minion.configure(gitfs_remotes=[{"git@host.invalid:up.git": [{"passphrase": passphrase}]}])
    assert solo.call("cp.get_file_str", "salt://f") == "1"
