"""The file server, git remotes, downloads and brine-cp, with real processes."""

import base64
import contextlib
import functools
import hashlib
import http.server
import os
import random
import socket
import ssl
import subprocess
import threading

import psutil
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from lab import BRINE, Bus, put, until
from peer import Refused
from repository import Repository

BLOB = random.Random(4).randbytes(2**21 + 5)
TREE = {"motd": "hello\n", "blob": BLOB, "none": "", "app/init.sls": "", "app/etc/a b": "é\r\n",
        "app/run.j2": "#! /bin/sh\n{{ grains.id }} {{ port }}\n"}


def write_tree(directory, files):
    for name, content in files.items():
        put(directory / name, content)
    return directory


def read_tree(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def furnish(daemon):
    write_tree(daemon.root / "files", TREE)
    (daemon.root / "files/app/etc/spool").mkdir()
    return daemon


@pytest.fixture(scope="module")
def master(module_lab):
    return furnish(module_lab.master(file_recv=True, file_recv_max_size=3)).start()


@pytest.fixture(scope="module")
def minion(module_lab, master):
    return master.connect(module_lab.minion("web1", master))


@pytest.fixture(scope="module", params=["from a master", "masterless"])
def call(request, module_lab, master, minion):
    if request.param == "masterless":
        return furnish(module_lab.minion("solo")).call
    return functools.partial(master.ask, minion)


@pytest.mark.parametrize("args, expected", [
    (["cp.envs"], ["base"]),
    (["cp.list_master"], sorted(TREE)),
    (["cp.list_master_dirs", "prefix=app/"], ["app", "app/etc", "app/etc/spool"]),
    (["cp.list_states"], ["app"]),
    (["cp.get_file_str", "salt://app/etc/a b"], "é\r\n"),
    (["cp.get_file_str", "salt://none"], ""),
    (["cp.get_file_str", "salt://absent"], False),
    (["cp.get_file", "salt://motd?saltenv=absent", "/nowhere/motd"], ""),
    (["cp.get_file", "salt://motd", "/nowhere/motd"], False),
    (["cp.hash_file", "salt://blob"], {"hash_type": "sha256", "hsum": hashlib.sha256(BLOB).hexdigest()}),
], ids=lambda value: str(value)[:40])
def test_reading(call, args, expected):
    assert call(*args) == expected


def test_copies(call, tmp_path):
    kept = put(tmp_path / "blob", "old")
    kept.chmod(0o640)
    assert call("cp.get_file", "salt://{{ 'bl' ~ 'ob' }}", tmp_path, "template=jinja", "gzip=1") == str(kept)
    assert kept.stat().st_mode & 0o777 == 0o640
    assert call("cp.get_dir", "salt://app/etc/", tmp_path) == [f"{tmp_path}/etc/a b", f"{tmp_path}/etc/spool"]
    assert call("cp.get_template", "salt://app/run.j2", tmp_path / "bin/run", "makedirs=True", "port=80")
    script = f"#! /bin/sh\n{call('grains.get', 'id')} 80\n"
    assert read_tree(tmp_path) == {"blob": BLOB, "etc/a b": "é\r\n".encode(), "bin/run": script.encode()}


def test_the_cache(call):
    (cached,) = call("cp.cache_dir", "salt://app", "exclude_pat=E@etc|j2$")
    assert cached == call("cp.is_cached", "salt://app/init.sls") == call("cp.cache_dest", "salt://app/init.sls")
    assert cached in call("cp.list_minion")
    assert call("cp.cache_files", "salt://app/init.sls, salt://absent") == [cached, False]


def test_pieces_that_change_their_size_on_the_way(lab):
    master = furnish(lab.master(file_buffer_size=7)).start()
    minion = master.connect(lab.minion("web1", master))
    copy = put(lab.root / "copies/blob", "old")
    with Bus(master) as bus:
        jid = master.launch(minion.id, "cp.get_file", "salt://blob", copy)
        draft = until(lambda: next(copy.parent.glob(".brine.*"), None), "the transfer to start")
        for size in (11, 3, 65536):
            goal = draft.stat().st_size + 1000
            until(lambda goal=goal: draft.stat().st_size > goal, "more pieces")
            master.configure(file_buffer_size=size).control("reload")
        assert bus.wait(f"salt/job/{jid}/ret/web1")["return"] == str(copy)
    assert copy.read_bytes() == BLOB
    link = psutil.Process(minion.workers()["link"]["pid"])
    until(lambda: len(link.connections("tcp")) == 2, "the spare connections to close")


def test_a_large_file_that_changes_on_the_way_is_fetched_again(lab):
    master = lab.master(file_buffer_size=7).start()
    minion = master.connect(lab.minion("web1", master))
    source, copy = put(master.root / "files/large", BLOB * 2), put(lab.root / "copies/large", "old")
    with Bus(master) as bus:
        jid = master.launch(minion.id, "cp.get_file", "salt://large", copy)
        until(lambda: any(draft.stat().st_size for draft in copy.parent.glob(".brine.*")), "the first pieces")
        with source.open("r+b") as file:
            file.write(BLOB[::-1] * 2)
        master.configure(file_buffer_size=65536).control("reload")
        assert bus.wait(f"salt/job/{jid}/ret/web1")["return"] == str(copy)
    assert copy.read_bytes() == BLOB[::-1] * 2


def test_a_large_copy_is_replaced_unless_it_is_right(master, minion, tmp_path):
    copy = put(tmp_path / "blob", BLOB[:-1] + b"?")
    inodes = []
    for _ in range(2):
        assert master.ask(minion, "cp.get_file", "salt://blob", copy) == str(copy)
        assert copy.read_bytes() == BLOB
        inodes.append(copy.stat().st_ino)
    assert inodes[0] == inodes[1]


def test_jobs_go_on_while_a_huge_file_is_hashed(lab, join):
    master = lab.master(worker_threads=2).start()
    minion = master.connect(lab.minion("web1", master))
    os.truncate(put(master.root / "files/huge", ""), 1 << 40)
    join(master).send_request("_file_hash", path="huge", saltenv="base")
    until(lambda: master.metric("request-2", "slow_running") == 1, "the hashing to begin")
    assert master.ask(minion, "test.ping") is True


def test_the_keyed_hash_is_gmac(lab, join):
    peer, key = join(furnish(lab.master()).start()), bytes(range(32))
    tag = AESGCM(key).encrypt(bytes(12), b"", BLOB)
    assert peer.request("_file_keyed_hash", path="blob", hash_key=key) == tag.hex()
    assert peer.request("_file_keyed_hash", path="absent", hash_key=key) == ""
    with pytest.raises(Refused, match="could not serve"):
        peer.request("_file_keyed_hash", path="blob", hash_key=b"short")


def test_a_reload_takes_up_new_roots(lab):
    master = lab.master().start()
    minion = lab.minion("web1", master)
    assert minion.call("cp.envs") == ["base"]
    master.configure(file_roots={"new": [str(write_tree(lab.root / "new", {"f": "x"}))]}).run("ctl", "reload")
    assert minion.call("cp.get_file_str", "salt://f?saltenv=new") == "x"
    assert master.runner("fileserver.file_list", "new") == ["f"]


@pytest.mark.parametrize("options, named", [
    ({"fileserver_backend": ["svnfs"]}, "svnfs"),
    ({"file_roots": {"base": [5]}}, "file_roots"),
    ({"file_ignore_regex": ["("]}, "file_ignore_regex"),
    ({"fileserver_backend": ["git"], "gitfs_remotes": [{"https://ann:hush@127.0.0.1/r": [{"rot": "x"}]}]}, "'rot'"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_master_does_not_start_with_bad_options(lab, options, named):
    done = lab.master(**options).run("master")
    assert done.returncode != 0 and named in done.stderr and "hush" not in done.stderr


def test_pushing(master, minion, tmp_path):
    write_tree(tmp_path, {"logs/a.log": BLOB, "logs/empty.log": "", "logs/other": "x", "huge": BLOB * 2})
    assert master.ask(minion, "cp.push_dir", tmp_path / "logs", "glob=*.log", "upload_path=/up") is True
    assert master.ask(minion, "cp.push", tmp_path / "huge", "remove_source=True") is False
    assert read_tree(master.root / "cache/minions/web1") == {"files/up/a.log": BLOB, "files/up/empty.log": b""}
    assert (tmp_path / "huge").exists()


@pytest.mark.parametrize("flags", [["-C"], ["--chunked", "-n"]], ids=" ".join)
def test_brine_cp_sends_a_tree(master, minion, tmp_path, flags):
    source = write_tree(tmp_path / "site", {"big": BLOB[:200_000], "sub/digits": base64.b64decode("1234"), "none": ""})
    (source / "big").chmod(0o751)
    (source / "hollow").mkdir()
    assert master.run("cp", *flags, minion.id, source, tmp_path / "to").returncode == 0
    assert read_tree(tmp_path / "to/site") == read_tree(source)
    assert (tmp_path / "to/site/big").stat().st_mode & 0o777 == 0o751 and (tmp_path / "to/site/hollow").is_dir()


def test_brine_cp_sends_files_and_tells_of_failure(master, minion, tmp_path):
    source, dest = put(tmp_path / "raw", b"\xff\0\r\n"), tmp_path / "copy"
    assert master.json("cp", "-G", "id:web1", source, dest) == {minion.id: {str(dest): True}}
    assert dest.read_bytes() == source.read_bytes()
    failures = [(minion.id, source, tmp_path / "no/directory"), (minion.id, tmp_path / "absent", dest),
                ("nobody", source, dest)]
    assert [master.run("cp", *args).returncode for args in failures] == [1, 42, 2]


def test_a_salt_minion_runs_a_highstate_from_these_files(lab, salt_release):
    master = furnish(lab.master(file_recv=True)).start()
    states = (f"tree: {{file.recurse: [name: {lab.root}/to, source: salt://app/etc, include_empty: true]}}\n"
              f"blob: {{file.managed: [name: {lab.root}/to/blob, source: salt://blob, mode: keep]}}\n"
              f"push: {{module.run: [cp.push: [path: {lab.root}/to/blob, upload_path: /back]]}}\n")
    write_tree(master.root / "files", {"top.sls": "base: {'*': [site]}", "site.sls": states})
    results = lab.minion("old", master, salt_release()).call("state.apply")
    assert [state["result"] for state in results.values()] == [True] * 3
    assert read_tree(lab.root / "to") == {"a b": "é\r\n".encode(), "blob": BLOB}
    assert read_tree(master.root / "cache/minions/old") == {"files/back": BLOB}


def test_files_come_from_a_salt_master(lab, salt_release):
    master = furnish(lab.master(software=salt_release(), file_recv=True)).start()
    minion = lab.minion("web1", master, BRINE)
    assert minion.call("cp.get_file", "salt://blob", lab.root / "got", "gzip=1") == str(lab.root / "got")
    assert minion.call("cp.get_file_str", "salt://absent") is False
    assert minion.call("cp.push", lab.root / "got", "upload_path=/back") is True
    assert read_tree(master.root / "cache/minions/web1/files") == {"back": BLOB}


# Git


@pytest.fixture
def repo(lab):
    return Repository(lab.root / "repo")


def test_refs_become_environments(lab, repo):
    first = repo.commit("main", {"salt/f": "one\n", "shared": "beside", ".gitattributes": "* text eol=crlf\n"})
    repo.git("tag", "-a", "-m", "tag", "v1")
    (repo.directory / "salt/near").symlink_to("../shared")
    (repo.directory / "salt/far").symlink_to(put(lab.root / "secret", "outside"))
    for branch in ("feature/x", "develop", "hidden"):
        repo.commit(branch, {"salt/f": branch})
    parameters = [{"root": "salt"}, {"mountpoint": "salt://m"}, {"saltenv": [{"qa": [{"ref": "develop"}]}]}]
    solo = lab.minion("solo", fileserver_backend=["gitfs"], gitfs_base="main", gitfs_saltenv_blacklist=["hid.*"],
                      gitfs_remotes=[{repo.url: parameters}])
    assert solo.call("cp.envs") == ["base", "feature/x", "qa", "v1"]
    expected = {"m/f": "one\n", "m/f?saltenv=v1": "one\n", f"m/f?saltenv={first}": "one\n", "m/f?saltenv=qa": "develop",
                "m/f?saltenv=feature/x": "feature/x", "m/near?saltenv=qa": "beside", "m/far?saltenv=qa": False,
                "m/f?saltenv=hidden": False, "m/f?saltenv=develop": False, "f": False}
    assert {name: solo.call("cp.get_file_str", f"salt://{name}") for name in expected} == expected
    solo.configure(gitfs_fallback="v1")
    assert solo.call("cp.list_master", "absent") == ["m/f"]


def test_a_master_follows_commits_while_another_remote_hangs(lab, repo):
    repo.commit("master", {"f": "one"})
    repo.commit("brief", {"f": "brief"})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        remotes = [{f"git://127.0.0.1:{silent.getsockname()[1]}/hung": [{"mountpoint": "hung"}]}, repo.url]
        master = lab.master(fileserver_backend=["gitfs"], gitfs_remotes=remotes, gitfs_update_interval=0.1).start()
        minion = lab.minion("web1", master)
        with silent.accept()[0] as hung:
            until(lambda: "one" in minion.run("call", "cp.get_file_str", "salt://f").stdout, "the first fetch")
            repo.commit("master", {"f": "two"})
            repo.git("branch", "-D", "brief")
            until(lambda: minion.call("cp.get_file_str", "salt://f") == "two", "the commit")
            until(lambda: minion.call("cp.get_file_str", "salt://f?saltenv=brief") is False, "the branch to go")
            assert "has not been fetched yet" in master.run("run", "fileserver.envs").stderr
            master.stop()
            hung.settimeout(60)
            while hung.recv(4096):  # until git has gone with its master
                pass


def test_a_fetch_that_was_killed_does_not_block_the_next(lab, repo):
    repo.commit("master", {"f": "one"})
    solo = lab.minion("solo", fileserver_backend=["gitfs"], gitfs_remotes=[repo.url])
    assert solo.call("cp.get_file_str", "salt://f") == "one"
    (copy,) = (solo.root / "cache/git").iterdir()
    put(copy / "repository/refs/remotes/origin/master.lock", "")
    repo.commit("master", {"f": "two"})
    assert solo.call("cp.get_file_str", "salt://f") == "two"


def test_git_pillar(lab, repo):
    library = Repository(lab.root / "library")
    library.commit("master", {"common.sls": "lent: 1"})
    repo.commit("master", {"p/top.sls": "base: {'*': [own, lib.common]}", "p/own.sls": "branch: master"})
    repo.commit("dev", {"p/top.sls": "dev: {'*': [own]}", "p/own.sls": "branch: dev"})
    remotes = [{f"__env__ {repo.url}": [{"root": "p"}]}, {library.url: [{"mountpoint": "lib"}]}]
    master = lab.master(ext_pillar=[{"git": remotes}]).start()
    items = functools.partial(lab.minion("web1", master).call, "pillar.items", "unmask=True")
    assert list(master.runner("git_pillar.update").values()) == [True, True]
    assert items() == {"branch": "master", "lent": 1}
    assert items("pillarenv=dev") == {"branch": "dev"}
    master.configure(ext_pillar=[{"git": [f"absent {repo.url}"]}]).run("ctl", "reload")
    assert list(items()) == ["_errors"]


# Downloads


class Web(http.server.SimpleHTTPRequestHandler):
    """Serves a directory; /private needs ann's password, /cut breaks off, and /tagged counts its answers."""

    def do_GET(self):
        status, headers, body = 200, {}, b""
        if self.path.startswith("/private") and self.headers["Authorization"] != "Basic YW5uOiQoaHVzaCkn":
            status, headers = 401, {"WWW-Authenticate": 'Basic realm="r"'}
        elif self.path == "/cut":
            headers, body = {"Content-Length": "100"}, b"part"
        elif self.path == "/to-a-file":
            status, headers = 302, {"Location": f"file://{self.directory}/blob"}
        elif self.path == "/tagged":
            fresh = self.headers["If-None-Match"] != '"1"'
            status, headers, body = (200, {"ETag": '"1"'}, str(random.random()).encode()) if fresh else (304, {}, b"")
        else:
            return super().do_GET()
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def web_server(directory, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Web, directory=directory)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def host(lab, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with web_server(write_tree(lab.root / "www", {"blob": BLOB, "private/index.html": "page"})) as address:
        yield address


def test_downloads(lab, host, tmp_path):
    solo = lab.minion("solo")
    digest = hashlib.sha1(BLOB).hexdigest()
    assert solo.call("cp.get_url", f"http://{host}/blob", tmp_path, f"source_hash=sha1={digest}") == f"{tmp_path}/blob"
    assert read_tree(tmp_path) == {"blob": BLOB}
    assert solo.call("cp.get_url", f"http://ann:hush@{host}", tmp_path) == f"{tmp_path}/index.html"
    assert solo.call("cp.get_url", f"http://ann:$(hush)'@{host}/private", "None") == "page"

    def tagged(*args):
        with open(solo.call("cp.cache_file", f"http://{host}/tagged", *args)) as cached:
            return cached.read()
    assert tagged("use_etag=True") == tagged("use_etag=True") != tagged()


@pytest.mark.parametrize("args", [["cut"], ["absent"], ["private"], ["to-a-file"], ["blob", f"source_hash={'a' * 64}"]],
                         ids=lambda args: args[0])
def test_a_failed_download_changes_nothing_and_shows_no_password(lab, host, tmp_path, args):
    dest = put(tmp_path / "kept", "old")
    done = lab.minion("solo").run("call", "cp.get_url", f"http://ann:wrong-hush@{host}/{args[0]}", dest, *args[1:])
    assert done.returncode == 1 and host in done.stdout + done.stderr and "hush" not in done.stdout + done.stderr
    assert read_tree(tmp_path) == {"kept": b"old"}


def test_a_silent_server_times_out(lab, host, tmp_path):
    solo = lab.minion("solo", fileserver_ftp_timeout=0.2, http_request_timeout=0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for scheme in ("ftp", "http"):
            done = solo.run("call", "cp.get_url", f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/f", tmp_path)
            assert done.returncode == 1 and "time" in (done.stdout + done.stderr).lower()
    assert read_tree(tmp_path) == {}


def test_a_certificate_must_be_trusted_and_for_that_name(lab, host):
    certificate, key = lab.root / "certificate", lab.root / "key"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            key,
            "-out",
            certificate,
        ],
        capture_output=True,
        check=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    solo = lab.minion("solo")
    with web_server(lab.root / "www", tls) as address:
        def works(name, *args):
            return solo.run("call", "cp.cache_file", f"https://{name}/blob", *args).returncode == 0
        assert not works(address) and works(address, "verify_ssl=False")
        solo.configure(ca_bundle=str(certificate))
        assert works(address) and not works(address.replace("127.0.0.1", "localhost"))


def test_a_git_password_is_sent_as_text_and_not_kept(lab, host, repo):
    repo.commit("master", {"f": "behind a password"})
    repo.git("update-server-info")
    (lab.root / "www/private/repo").symlink_to(repo.directory / ".git")
    solo = lab.minion("solo", fileserver_backend=["gitfs"], gitfs_remotes=[f"http://{host}/private/repo"],
                      gitfs_user="ann", gitfs_password="$(hush)'")
    refused = solo.run("call", "cp.envs")
    assert "insecure_auth" in refused.stdout + refused.stderr
    assert solo.configure(gitfs_insecure_auth=True).call("cp.get_file_str", "salt://f") == "behind a password"
    assert not any(b"hush" in content for content in read_tree(solo.root / "cache").values())
