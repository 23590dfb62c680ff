"""HTTPS, redirects, proxies, lists of hashes and signatures."""

import gzip
import hashlib
import json
import os
import subprocess
import sys
import tarfile

import pytest
from certificates import Authority
from lab import accepts_connections, put, until, unused_port
from sites import Site, tinyproxy
from solo import Solo

HELLO = hashlib.sha256(b"hello\n").hexdigest()
OTHER = "0" * 64


@pytest.fixture
def authority(lab, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return Authority(lab.root / "authority")


@pytest.fixture
def solo(lab, authority):
    return Solo(lab, ca_bundle=authority.file)


@pytest.fixture
def sites(lab, authority):
    """Ours and another, with TLS, and our host without."""
    www = put(lab.root / "www/hello", "hello\n").parent
    with (Site(www, "127.0.0.1", authority) as ours, Site(www, "127.0.0.2", authority) as other,
          Site(www, "127.0.0.1") as plain):
        yield ours, other, plain


def query(solo, url, **arguments):
    return solo.call("http.query", url, *(f"{name}={json.dumps(setting)}" for name, setting in arguments.items()))


def test_a_certificate_that_an_authority_signed(solo, sites, authority):
    url = sites[0].url
    put(sites[0].root / "a b.json", '{"a": 1}')
    solo.minion.configure(web={"driver": "rest", "get": {"url": f"{url}/a b.json"}})
    # A hash comes first, so that Brine has started OpenSSL before libcurl does.
    solo.ensure("file.managed", solo.root / "got", source=f"{url}/hello", source_hash=HELLO)
    put(solo.root / "files/t", "{{ salt.hashutil.sha256_digest('') and salt.sdb.get('sdb://web/get').a }}")
    solo.ensure("file.managed", solo.root / "rendered", source="salt://t", template="jinja")
    assert (solo.root / "rendered").read_text() == "1"
    solo.minion.configure(ca_bundle="")
    assert "certificate" in query(solo, f"{url}/hello")["error"]
    for trust in ({"verify_ssl": False}, {"verify_ssl": authority.file}, {"opts": {"ca_bundle": authority.file}}):
        assert query(solo, f"{url}/hello", **trust) == {"body": "hello\n"}
    solo.minion.configure(verify_ssl=False)
    assert "error" not in query(solo, f"{url}/hello") and "error" in query(solo, f"{url}/hello", verify_ssl=True)


@pytest.mark.parametrize(("status", "method", "then"), [
    (301, "POST", "GET"), (302, "POST", "GET"), (303, "POST", "GET"), (303, "DELETE", "GET"), (303, "PUT", "GET"),
    (302, "PUT", "PUT"), (307, "POST", "POST"), (308, "PUT", "PUT"), (303, "HEAD", "HEAD"),
])
def test_the_method_after_a_redirect(solo, sites, status, method, then):
    ours = sites[0]
    ours.pages["/old"] = status, {"Location": "hello"}, b"moved"
    data = {} if method == "HEAD" else {"data": "sent", "header_dict": {"Content-Type": "text/plain"}}
    assert query(solo, f"{ours.url}/old", method=method, status=True, **data)["status"] == 200
    last = ours.seen[-1]
    expected = (b"", None) if then in ("GET", "HEAD") else (b"sent", "text/plain")
    assert (last.method, last.path, last.body, last.headers.get("content-type")) == (then, "/hello", *expected)


@pytest.mark.parametrize("target", [0, 1, 2], ids=["ours", "another", "plain"])
def test_credentials_and_headers_stay_with_their_site(solo, sites, target):
    ours, site = sites[0], sites[target]
    ours.pages["/old"] = 302, {"Location": f"{site.url}/hello"}, b""
    url = ours.url.replace("//", "//ann:p@ss%2F@") + "/old"
    assert query(solo, url, header_dict={"X-Token": "t", "Accept": "a/b"}) == {"body": "hello\n"}
    last = site.seen[-1]
    assert (last.login, last.headers.get("x-token")) == (("ann:p@ss/", "t") if site is ours else ("", None))
    assert last.headers["accept"] == "a/b"


def test_redirects_that_are_refused(solo, sites):
    ours, _, plain = sites
    ours.pages |= {"/loop": (302, {"Location": "/loop"}, b""), "/down": (307, {"Location": f"{plain.url}/hello"}, b"")}
    assert "redirects" in query(solo, f"{ours.url}/loop")["error"]
    assert "unencrypted" in query(solo, f"{ours.url}/down", method="POST", data="secret")["error"]
    assert plain.seen == []


def test_a_proxy(lab, solo, sites, monkeypatch):
    ours, other, plain = sites
    with tinyproxy(lab.root, "ann", "hush") as (port, log):
        def is_proxied(site):
            before = log.read_text().count("Request (")
            assert query(solo, f"{site.url}/hello") == {"body": "hello\n"}
            assert "proxy-authorization" not in site.seen[-1].headers
            return log.read_text().count("Request (") > before
        monkeypatch.setenv("https_proxy", f"http://ann:hush@127.0.0.1:{port}")
        solo.minion.configure(no_proxy=["127.0.0.2"])
        assert [is_proxied(site) for site in sites] == [True, False, False]
        monkeypatch.delenv("https_proxy")
        solo.minion.configure(proxy_host="127.0.0.1", proxy_port=port, proxy_username="ann", proxy_password="hush")
        assert [is_proxied(site) for site in sites] == [True, False, True]
        ours.pages["/old"] = 302, {"Location": f"{other.url}/hello"}, b""
        solo.ensure("file.managed", solo.root / "got", source=f"{ours.url}/old", source_hash=HELLO)
        solo.minion.configure(proxy_password="wrong")
        for site in (ours, plain):
            assert solo.refusal("file.managed", solo.root / "no", source=f"{site.url}/hello", skip_verify=True)


def test_ftp(lab, solo):
    port, root = unused_port(), put(lab.root / "ftp/pub/a b", "hello\n").parents[1]
    command = [
        sys.executable,
        "-m",
        "pyftpdlib",
        "-i",
        "127.0.0.1",
        "-p",
        str(port),
        "-d",
        root,
        "-u",
        "ann",
        "-P",
        "p@ss",
    ]
    with subprocess.Popen(command) as server:
        try:
            until(lambda: accepts_connections("127.0.0.1", port), "the FTP server")
            url = f"ftp://ann:p@ss@127.0.0.1:{port}/pub"
            solo.ensure(
                "file.managed", solo.root / "got", source=[f"{url}/absent", f"{url}/a b", "/absent"], source_hash=HELLO
            )
            assert "p@ss" not in solo.refusal(
                "file.managed", solo.root / "no", source=f"{url}/absent", skip_verify=True
            )
        finally:
            server.kill()


def test_gzip_is_undone_for_a_query_and_kept_in_a_file(solo, sites):
    packed = gzip.compress(b'{"a": 1}')
    sites[0].pages["/z"] = 200, {"Content-Encoding": "gzip", "Content-Type": "application/json"}, packed
    assert query(solo, f"{sites[0].url}/z", decode=True)["dict"] == {"a": 1}
    solo.ensure(
        "file.managed", solo.root / "z", source=f"{sites[0].url}/z", source_hash=hashlib.md5(packed).hexdigest()
    )


def test_what_a_query_sends(solo, sites):
    site, url = sites[0], f"{sites[0].url}/hello"

    def sent(**arguments):
        assert "error" not in query(solo, url, **arguments)
        return site.seen[-1]
    assert sent(method="POST").headers["content-length"] == "0"
    assert "content-type" not in sent(method="PUT", data="x").headers
    template = str(put(solo.root / "template", "name: {{ who }}"))
    rendered = sent(method="POST", data_file=template, data_render=True, header_file=template, header_render=True,
                    template_dict={"who": "ann"})
    assert (rendered.body, rendered.headers["name"]) == (b"name=ann", "ann")
    form = sent(method="POST", data="text", formdata=True, formdata_fieldname="f", formdata_filename="a.txt")
    assert b'name="f"; filename="a.txt"\r\n\r\ntext\r\n--' in form.body
    site.pages["/login"] = 302, {"Set-Cookie": "id=1", "Location": "/hello"}, b""
    query(solo, f"{site.url}/login", persist_session=True, headers_out=str(solo.root / "headers"))
    assert sent(persist_session=True).headers["cookie"] == "id=1" and "cookie" not in sent().headers
    assert (solo.root / "cache/cookies.jar").stat().st_mode & 0o777 == 0o600
    assert "Content-Length: 6\n" in (solo.root / "headers").read_text()
    result = solo.expect("same", "http.query", url, status=r"2\d{1,2}", status_type="pcre")
    assert result["data"]["text"] == "hello\n"
    assert "regular expression" in solo.refusal("http.query", url, match="(", match_type="pcre")


@pytest.mark.parametrize("arguments", [{"use_etag": True}, {"skip_verify": True}], ids=str)
def test_a_cached_file_follows_its_source(solo, sites, arguments):
    for content, outcome in (("1", "changed"), ("1", "same"), ("2", "changed")):
        put(sites[0].root / "f", content)
        solo.expect(outcome, "file.cached", f"{sites[0].url}/f", **arguments)
    assert ("if-none-match" in sites[0].seen[-1].headers) == ("use_etag" in arguments)


GROUPS = " ".join(HELLO[at:at + 8] for at in range(0, 64, 8)).upper()


@pytest.mark.parametrize(("listed", "arguments"), [
    (f"{HELLO}", {}),
    (f"\ufeff{OTHER}  other\r\n{HELLO.upper()} *hello\r\n", {}),
    (f"{OTHER}  arm/hello\n{OTHER}  say hello\n{OTHER}  hello.sig\n{HELLO}  ./hello\n", {}),
    (f"{OTHER}  other\n{HELLO}  dist/hello\n", {}),
    (f"SHA256 (other) = {OTHER}\nSHA256 (hello) = {HELLO}\n", {}),
    (f"SHA2-256(other)= {OTHER}\nSHA2-256(hello)= {HELLO}\n", {}),
    (f"other {OTHER}\nhello {HELLO}\n", {}),
    (f"other: {OTHER}\nhello: {GROUPS[:35]}\n       {GROUPS[36:]}\n", {}),
    (f"SHA256 (a-{'b' * 40}.tgz) = {HELLO}\n", {"source_hash_name": f"a-{'b' * 40}.tgz"}),
    (f"{OTHER}  hello\n{OTHER}  a/x/f\n{HELLO}  x/f\n", {"source_hash_name": "x/f"}),
    (f'{{"name": "hello", "digest": "sha256:{HELLO}"}}', {}),
])
def test_lists_of_hashes(lab, listed, arguments):
    solo = Solo(lab)
    solo.expect("changed", "file.managed", solo.root / "got", source=put(solo.root / "hello", "hello\n"),
                source_hash=put(solo.root / "sums", listed.encode()), **arguments)


class Keys:
    """Three people's keys: ann signs with a subkey, and old's has expired."""

    def __init__(self, home):
        self.home = home
        home.mkdir(mode=0o700)
        self.gpg("--quick-generate-key", "ann", "ed25519", "cert", "never")
        self.gpg("--quick-generate-key", "bob", "ed25519", "sign", "never")
        self.gpg("--faked-system-time=20200101T000000", "--quick-generate-key", "old", "ed25519", "sign", "1y")
        self.ann, self.bob = (
            self.gpg("--with-colons", "-k", name).split("fpr:")[1].split(":")[8] for name in ("ann", "bob")
        )
        self.gpg("--quick-add-key", self.ann, "ed25519", "sign")

    def gpg(self, *args):
        return subprocess.run(["gpg", "--homedir", self.home, "--batch", "--yes", "--passphrase=", *args],
                              capture_output=True, text=True, check=True).stdout

    def sign(self, path, *signers, how="--detach-sign"):
        past = ["--faked-system-time=20200201T000000"] * ("old" in signers)
        self.gpg(*past, *(f"--local-user={name}" for name in signers), "--output", f"{path}.asc", how, path)


@pytest.fixture(scope="module")
def keys(module_lab):
    made = Keys(module_lab.root / "gpg")
    yield made
    subprocess.run(["gpgconf", "--homedir", made.home, "--kill", "all"], check=True)


@pytest.mark.parametrize(("signers", "demands", "complaint"), [
    (["ann"], {}, None),
    (["ann", "bob"], {"signed_by_all": ["ann", "bob"]}, None),
    (["ann"], {"signed_by_any": ["bob", "ann"]}, None),
    (["ann"], {"signed_by_all": ["ann", "bob"]}, "signed_by_all"),
    (["ann"], {"signed_by_any": ["bob"]}, "signed_by_any"),
    (["old"], {}, "expired"),
])
def test_who_has_signed(solo, sites, keys, signers, demands, complaint):
    keys.sign(sites[0].root / "hello", *signers)
    url = f"{sites[0].url}/hello"
    arguments = {name: [getattr(keys, person).lower() for person in people] for name, people in demands.items()}
    result = solo.expect("failed" if complaint else "changed", "file.managed", solo.root / "got", source=url,
                         source_hash=HELLO, signature=f"{url}.asc", gnupghome=keys.home, **arguments)
    assert (complaint or "") in result["comment"]
    assert (solo.root / "got").exists() == bool(solo.call("cp.is_cached", url)) == (not complaint)


def test_a_signed_archive(solo, keys):
    archive, ring = solo.root / "a.tar", solo.root / "ring.gpg"
    with tarfile.open(archive, "w") as packing:
        packing.add(put(solo.root / "f", "x"), "app/f")
    keys.sign(archive, "bob")
    arguments = {"source": archive, "signature": f"{archive}.asc", "gnupghome": keys.home, "keyring": ring}
    keys.gpg("--output", ring, "--export", "ann")
    assert "lacks the key" in solo.refusal("archive.extracted", solo.root / "out", **arguments)
    keys.gpg("--output", ring, "--export", "bob")
    solo.ensure("archive.extracted", solo.root / "out", **arguments)
    put(archive, archive.read_bytes() + bytes(512))
    assert "not what was signed" in solo.refusal("archive.extracted", solo.root / "out", **arguments)
    assert archive.exists()


def test_only_the_signed_part_of_a_list_counts(solo, keys):
    sums = put(solo.root / "sums", f"{HELLO}  hello\n")
    keys.sign(sums, "bob", how="--clearsign")
    signed, source = solo.root / "sums.asc", put(solo.root / "files/hello", "hello\n")
    arguments = {"source": "salt://hello", "source_hash": signed, "source_hash_sig": True, "gnupghome": keys.home}
    solo.ensure("file.managed", solo.root / "got", **arguments)
    put(source, "other")
    put(signed, f"{hashlib.sha256(b'other').hexdigest()}  hello\n{signed.read_text()}")
    (solo.root / "cache/files/base/hello").unlink(missing_ok=True)
    assert "does not match" in solo.refusal("file.managed", solo.root / "new", **arguments)
    for change in ({"source_hash": sums}, {"source_hash": HELLO}, {"sig_backend": "absent"},
                   {"source_hash_sig": None, "signed_by_any": keys.bob}):
        assert "sig" in solo.refusal("file.managed", solo.root / "new", **arguments | change)


def test_a_module_as_the_backend(solo):
    put(solo.root / "files/_modules/mine.py", "def verify(filename, signature, signed_by_any, **others):\n"
        "    return {'res': open(signature).read() == signed_by_any, 'message': 'not mine'}\n")
    solo.call("saltutil.sync_modules")
    arguments = {
        "source": put(solo.root / "f", "x"),
        "signature": put(solo.root / "f.sig", "ann"),
        "sig_backend": "mine",
    }
    assert "not mine" in solo.refusal("file.managed", solo.root / "got", signed_by_any="bob", **arguments)
    solo.expect("changed", "file.managed", solo.root / "got", signed_by_any="ann", **arguments)
