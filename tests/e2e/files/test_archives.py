"""archive.extracted and the module archive, on archives that tar, zip and Python made."""

import hashlib
import io
import json
import os
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest
from lab import put
from solo import Solo

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
EXTRACTED = "archive.extracted"
RELEASE = {"app/": "", "app/bin/tool": "run", "app/bin/same": "=app/bin/tool", "app/doc/a.txt": "a", "app/now": "@bin"}


@pytest.fixture
def solo(lab):
    return Solo(lab)


def tarball(path, members, mode="w:gz", form=tarfile.PAX_FORMAT, **fields):
    """From {name: content}, in which "@target" is a symbolic link and "=target" a hard one."""
    with tarfile.open(path, mode, format=form) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.type = (tarfile.DIRTYPE if name.endswith("/") else
                         {"@": tarfile.SYMTYPE, "=": tarfile.LNKTYPE}.get(content[:1], tarfile.REGTYPE))
            info.mode, info.linkname = 0o755, "" if info.isreg() else content[1:]
            info.size = len(content) if info.isreg() else 0
            for field, setting in fields.items():
                setattr(info, field, setting)
            archive.addfile(info, io.BytesIO(content.encode()))
    return path


def raw_zip(path, name, system=0, flags=0, mode=0, extra=b"", content=b"x"):
    """One stored member, whose name is the very bytes given."""
    shared = struct.pack(
        "<5H3I2H", 20, flags, 0, 0, 33, zlib.crc32(content), *[len(content)] * 2, len(name), len(extra)
    )
    local = b"PK\3\4" + shared + name + extra + content
    central = b"PK\1\2" + bytes([20, system]) + shared + struct.pack("<3H2I", 0, 0, 0, mode << 16, 0) + name + extra
    return put(path, local + central + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(central), len(local), 0))


def tree(root):
    return {str(path.relative_to(root)): f"@{path.readlink()}" if path.is_symlink() else path.read_text()
            for path in root.rglob("*") if path.is_symlink() or path.is_file()}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("options", [
    "--strip-components=1", "z --strip=1", "zxvf --strip-components 1", "--strip 2", "-xz --exclude=*.txt",
    "--exclude doc --strip-components=1 --no-same-owner", "--exclude=app/doc", "v -p --numeric-owner",
    "--transform=s/^app/other/", "--transform 's,^app/doc,é \"x\",' -m", "--wildcards *.txt", "z --skip-old-files",
    "z app/bin --strip-components=1", "-I gzip",
])
def test_options_give_what_tar_gives(solo, tmp_path, options):
    archive = tarball(solo.root / "a.tgz", RELEASE)
    words = options.removeprefix("zxvf ").removeprefix("z ").removeprefix("v ")
    subprocess.run(f"set -f; tar -xf {archive} {words}", shell=True, check=True, cwd=tmp_path)
    solo.ensure(EXTRACTED, solo.root / "out", source=archive, options=options, enforce_toplevel=False)
    assert tree(solo.root / "out") == tree(tmp_path) != {}


@pytest.mark.parametrize(("arguments", "words"), [
    ({"options": "--no-such-option"}, "no-such-option"),
    ({"options": "--strip-components=x"}, "x"),
    ({"options": "--strip-components=5"}, "none of the archive's members"),
    ({"options": "--strip-components=2"}, "not all in one directory"),
    ({"archive_format": "zip"}, "not a ZIP file"),
    ({"archive_format": "7z"}, "Invalid archive_format"),
    ({"password": "x"}, "only for zip"),
    ({"clean": True, "clean_parent": True}, "exclude each other"),
    ({"enforce_ownership_on": "/etc", "user": "root"}, "must be a path in"),
    ({"trim_output": "some"}, "trim_output"),
])
def test_bad_arguments_make_nothing(solo, arguments, words):
    assert words in solo.refusal(
        EXTRACTED, solo.root / "out", source=tarball(solo.root / "a.tgz", RELEASE), **arguments
    )
    assert not (solo.root / "out").exists()


@pytest.mark.parametrize("options", [None, "z", "--sparse"])
@pytest.mark.parametrize("members", [
    {"../outside/f": "new"}, {"a/../../outside/f": "new"}, {"a": "@../outside", "a/f": "new"},
    {"a/b": "@..", "a/b/c": "@../outside", "c/f": "new"}, {"a": "=../outside/f"},
], ids=str)
def test_no_member_leaves_the_destination(solo, members, options):
    kept = put(solo.root / "outside/f", "old")
    archive = tarball(solo.root / "a.tgz", members)
    for _ in range(2):
        solo.once(EXTRACTED, solo.root / "out", source=archive, enforce_toplevel=False, options=options, overwrite=True)
        assert (tree(kept.parent), kept.stat().st_nlink) == ({"f": "old"}, 1)


def test_options_that_flatten_pass_enforce_toplevel(solo):
    solo.ensure(
        EXTRACTED, solo.root / "out", source=tarball(solo.root / "a.tgz", {"d/f": "x"}), options="--xform=s,d/,,"
    )
    solo.ensure(EXTRACTED, solo.root / "out", source=raw_zip(solo.root / "a.zip", b"d/g"), options="-j")
    assert tree(solo.root / "out") == {"f": "x", "g": "x"}


def test_an_absolute_name(solo):
    archive = tarball(solo.root / "a.tgz", {f"{solo.root}/f": "x"})
    assert "outside" in solo.refusal(EXTRACTED, solo.root / "out", source=archive)
    solo.ensure(EXTRACTED, solo.root / "out", source=archive, options="z")
    assert tree(solo.root / "out") == {f"{solo.root}/f"[1:]: "x"} and not (solo.root / "f").exists()


@pytest.mark.parametrize("arguments", [{}, {"force": True}, {"options": "--sparse"}], ids=str)
def test_a_link_to_a_directory_stays(solo, arguments):
    out = put(solo.root / "out/usr/lib/old", "old").parents[2]
    (out / "lib").symlink_to("usr/lib")
    archive = tarball(solo.root / "a.tgz", {"lib/": "", "lib/new": "new"})
    assert "link to a directory" in solo.refusal(EXTRACTED, out, source=archive, clean=True)
    solo.ensure(EXTRACTED, out, source=archive, **arguments)
    assert tree(out) == {"lib": "@usr/lib", "usr/lib/old": "old", "usr/lib/new": "new"}


@as_root
def test_another_users_link_is_not_followed(solo):
    kept = put(solo.root / "outside/f", "old")
    link = put(solo.root / "out/other", "").with_name("lib")
    link.symlink_to(kept.parent)
    os.lchown(link, 1, 1)
    archive = tarball(solo.root / "a.tgz", {"lib/f": "new"})
    assert "could have been planted" in solo.refusal(EXTRACTED, link.parent, source=archive, overwrite=True)
    assert kept.read_text() == "old"


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_tar_files_names_keep_their_bytes(solo, form):
    members = {
        "d/é": "1",
        "d/e\u0301": "2",
        "d/\udce9": "3",
        "d/" + "ü" * 100: "4",
        "d/l": "@e\u0301",
        "d/a\\b\nc": "5",
    }
    archive = tarball(solo.root / "a.tgz", members | {"d/h": "=d/é"}, form=form)
    solo.ensure(EXTRACTED, solo.root / "out", source=archive)
    assert tree(solo.root / "out") == members | {"d/h": "1"}
    assert (solo.root / "out/d/h").samefile(solo.root / "out/d/é")


@pytest.mark.parametrize(("fields", "name", "mode"), [
    ({"name": "d/e\u0301".encode(), "flags": 0x800}, "d/e\u0301", 0o644),
    ({"name": "d/é".encode(), "system": 3, "mode": 0o100775}, "d/é", 0o775),
    ({"name": "d\\é".encode("cp437")}, "d/é", 0o644),
    ({"name": b"d/a\\x2db", "system": 3}, "d/a\\x2db", 0o644),
    ({"name": b"/d/f"}, "d/f", 0o644),
    ({"name": b"d/?", "extra": struct.pack("<HHBI", 0x7075, 9, 1, zlib.crc32(b"d/?")) + "d/ж".encode()}, "d/ж", 0o644),
])
def test_a_zip_files_names_and_modes(solo, fields, name, mode):
    solo.minion.prefix = ["sh", "-c", 'umask 022; exec "$@"', "sh"]
    solo.ensure(EXTRACTED, solo.root / "out", source=raw_zip(solo.root / "a.zip", **fields))
    assert tree(solo.root / "out") == {name: "x"} and (solo.root / "out" / name).stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(("command", "arguments"), [
    ("zip -qry a.zip app", {}), ("zip -qry -fz a.zip app", {}), ("echo note | zip -qryz a.zip app", {}),
    ("zip -qry b.zip app; cat /bin/true b.zip >a.zip", {}), ("zip -qry a.zip app", {"use_cmd_unzip": True}),
    ("zip -qry a.zip app", {"options": "-o -q"}), ("zip -qry a.zip app", {"options": "-n"}),
    ("tar -cJf a.zip app", {"archive_format": "tar"}), ("tar -c app | bzip2 >a.zip", {"archive_format": "TAR"}),
    ("tar -c app | base64 >a.zip", {"archive_format": "tar", "list_options": "base64 -d"}),
])
def test_what_the_real_programs_pack(solo, tmp_path, command, arguments):
    put(tmp_path / "app/bin/tool", "run" * 1000).chmod(0o750)
    put(tmp_path / "app/é", "")
    (tmp_path / "app/now").symlink_to("bin/tool")
    subprocess.run(command, shell=True, check=True, cwd=tmp_path, env=os.environ | {"LC_ALL": "C.UTF-8"})
    solo.ensure(EXTRACTED, solo.root / "out", source=tmp_path / "a.zip", **arguments)
    assert tree(solo.root / "out/app") == tree(tmp_path / "app")
    assert (solo.root / "out/app/bin/tool").stat().st_mode & 0o777 == 0o750


def test_a_zip_file_that_was_streamed(solo, tmp_path):
    """As Java writes them: each size follows its data."""
    put(tmp_path / "app/f", "x" * 1000)
    archive = put(solo.root / "a.zip", subprocess.check_output(["zip", "-qr", "-", "app"], cwd=tmp_path))
    solo.ensure(EXTRACTED, solo.root / "out", source=archive)
    assert tree(solo.root / "out") == tree(tmp_path)


def test_a_sparse_file_and_a_pipe(solo, tmp_path):
    subprocess.run(
        "mkdir d; mkfifo -m 640 d/pipe; printf x | dd of=d/holes seek=2048 status=none; truncate -s 9M d/holes;"
        "tar -cSf a.tar d",
        shell=True,
        check=True,
        cwd=tmp_path,
    )
    solo.ensure(EXTRACTED, solo.root / "out", source=tmp_path / "a.tar")
    holes = solo.root / "out/d/holes"
    assert sha256(holes) == sha256(tmp_path / "d/holes") and holes.stat().st_blocks < 1000
    assert (solo.root / "out/d/pipe").stat().st_mode == 0o10640


def test_a_rar_file(solo):
    def block(kind, flags, body=b""):
        head = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(head) & 0xffff) + head
    member = struct.pack("<IIBIIBBHI", 1, 1, 3, zlib.crc32(b"x"), 0x21 << 16, 20, 0x30, 3, 0o100644) + b"d/f"
    archive = put(solo.root / "a.rar", b"Rar!\x1a\7\0" + block(0x73, 0, bytes(6)) + block(0x74, 0x8000, member) + b"x" +
                  block(0x7b, 0))
    solo.ensure(EXTRACTED, solo.root / "out", source=archive)
    assert tree(solo.root / "out") == {"d/f": "x"}


@pytest.mark.parametrize(("password", "options"), [('a "b\\', None), ('a "b', "-n")])
def test_a_password(solo, tmp_path, password, options):
    put(tmp_path / "app/f", "new")
    subprocess.run(["zip", "-qr", "-P", password, "a.zip", "app"], check=True, cwd=tmp_path)
    kept = put(solo.root / "out/app/old", "old")
    arguments = {"source": tmp_path / "a.zip", "clean": True, "options": options}
    assert solo.call("archive.is_encrypted", tmp_path / "a.zip") is True
    assert "is encrypted" in solo.refusal(EXTRACTED, solo.root / "out", **arguments)
    assert solo.refusal(EXTRACTED, solo.root / "out", password="wrong", **arguments) and kept.exists()
    solo.ensure(EXTRACTED, solo.root / "out", password=password, **arguments)
    assert tree(solo.root / "out") == {"app/f": "new"}


@pytest.mark.parametrize("damage", ["cut.tgz", "cut.tar", "page.tgz", "empty.tgz", "cut.zip", "flipped.zip", "crc.tgz"])
def test_a_damaged_archive_deletes_nothing(solo, damage):
    archive, content = solo.root / damage, os.urandom(50000).hex()
    if damage.endswith("zip"):
        whole = raw_zip(archive, b"app/f", content=content.encode()).read_bytes()
    else:
        whole = tarball(archive, {"app/f": content}, "w" if damage.endswith("tar") else "w:gz").read_bytes()
    put(archive, {"cut": whole[:30000], "page": b"<html>" * 200, "empty": b"",
                  "crc": whole[:-8] + bytes(4) + whole[-4:], "flipped": whole[:100] + b"!" + whole[101:]}[archive.stem])
    put(solo.root / "out/app/old", "old")
    assert solo.refusal(EXTRACTED, solo.root / "out", source=archive, clean=True)
    assert tree(solo.root / "out") == {"app/old": "old"}


@pytest.mark.parametrize(("argument", "left"), [("force", {"other", "app/old"}), ("clean", {"other"}),
                                                ("clean_parent", set())])
def test_what_is_in_the_way(solo, argument, left):
    out, archive = solo.root / "out", tarball(solo.root / "a.tgz", RELEASE)
    for name in ("other", "app/old", "app/doc", "app/bin/tool/inner"):
        put(out / name, "old")
    comment = solo.refusal(EXTRACTED, out, source=archive)
    assert f"- {out}/app/bin/tool\n- {out}/app/doc" in comment
    assert solo.ensure(EXTRACTED, out, source=archive, **{argument: True})["changes"]["removed"]
    assert {name for name, content in tree(out).items() if content == "old"} == left


def test_cleaning_spares_the_archive_itself(solo):
    archive = tarball(put(solo.root / "out/a.tgz", ""), RELEASE)
    assert "archive itself" in solo.refusal(EXTRACTED, archive.parent, source=archive, clean_parent=True)


@as_root
def test_owners(solo):
    archive = tarball(solo.root / "a.tgz", {"./": "", "./d/f": "x", "./l": "@../a.tgz"}, uid=4321, uname="daemon")

    def owners(name, **arguments):
        solo.ensure(EXTRACTED, solo.root / name, source=archive, **arguments)
        return [(solo.root / name / member).lstat().st_uid for member in (".", "d", "d/f", "l")]
    assert owners("named") == [1, 0, 1, 1]
    assert owners("numeric", options="--numeric-owner") == [4321, 0, 4321, 4321]
    assert owners("own", options="--no-same-owner") == [0, 0, 0, 0]
    assert owners("given", user="bin") == owners("named", user="bin") == [2, 2, 2, 2]
    assert owners("part", user="bin", enforce_ownership_on=solo.root / "part/d") == [1, 2, 2, 1]
    assert archive.stat().st_uid == 0


def test_a_shared_directory_keeps_its_mode(solo):
    shared = put(solo.root / "tmp/other", "").parent
    shared.chmod(0o1777)
    solo.ensure(EXTRACTED, shared, source=tarball(solo.root / "a.tgz", {"./": "", "./f": "x"}))
    assert shared.stat().st_mode & 0o7777 == 0o1777


def test_source_hash_update(solo):
    def run(outcome, version, name="a.tgz", **arguments):
        archive = solo.root / f"files/{version}/{name}"
        if not archive.exists():
            tarball(put(archive, ""), {"app/f": version})
        put(solo.root / "files" / name, archive.read_bytes())
        solo.expect(outcome, EXTRACTED, solo.root / "out", source=f"salt://{name}", source_hash=sha256(archive),
                    **{"source_hash_update": True, "keep_source": False} | arguments)
        return (solo.root / "out/app/f").read_text()
    put(solo.root / "out/app/f", "edited")
    assert run("same", "1") == run("same", "2", source_hash_update=False) == "edited"
    assert run("changed", "2") == run("same", "2") == "2"
    assert run("changed", "3", "b.tgz") == "3" and run("changed", "2") == "2"
    (solo.root / "out/app/f").rename(solo.root / "out/app/g")
    solo.expect("same", EXTRACTED, solo.root / "out", source="salt://a.tgz", skip_files_list_verify=True,
                source_hash=sha256(solo.root / "files/a.tgz"))
    assert "does not match" in solo.refusal(EXTRACTED, solo.root / "out", source="salt://a.tgz", source_hash="0" * 64)


def test_the_module(solo, tmp_path):
    put(tmp_path / "app/é", "1")
    put(tmp_path / "app/sub/b", "2").chmod(0o700)
    names, made = ["app/", "app/sub/", "app/sub/b", "app/é"], tmp_path / "app/made.zip"
    assert solo.call("archive.zip", made, "ap*", f"cwd={tmp_path}") == names == zipfile.ZipFile(made).namelist()
    assert solo.call("archive.zip", made, "app", f"cwd={tmp_path}") == names == solo.call("archive.list", made)
    assert solo.minion.run("call", "archive.zip", made, tmp_path / "absent").returncode == 1
    assert solo.call("archive.list", made, "strip_components=1", "verbose=True") == {
        "dirs": ["sub/"], "files": ["sub/b", "é"], "links": [],
        "top_level_dirs": ["sub/"], "top_level_files": ["é"], "top_level_links": []}
    assert solo.call("archive.unzip", made, f"{tmp_path}/{{{{ grains.id }}}}", "excludes=app/é", "template=jinja",
                     "trim_output=1", "extract_perms=False") == ["app/", "List trimmed after 1 files."]
    assert tree(tmp_path / "solo") == {"app/sub/b": "2"} and not os.access(tmp_path / "solo/app/sub/b", os.X_OK)
    assert solo.call("archive.tar", "cvf", tmp_path / "a.tar", "app/é*", f"cwd={tmp_path}") == ["app/é"]


@as_root
def test_unzip_as_another_user(lab, solo):
    lab.root.chmod(0o755)
    archive = raw_zip(solo.root / "a.zip", b"f")
    assert (
        "Permission denied"
        in solo.minion.run("call", "archive.unzip", archive, lab.root / "out", "runas=daemon").stderr
    )
    (lab.root / "out").mkdir()
    os.chown(lab.root / "out", 1, 1)
    solo.call("archive.unzip", archive, lab.root / "out", "runas=daemon")
    assert (lab.root / "out/f").owner() == "daemon"


def test_every_damaged_byte_of_a_zip_file_gives_a_result(solo, tmp_path):
    put(tmp_path / "d/f", "x")
    subprocess.run(["zip", "-qrX", "-fz", "a.zip", "d"], check=True, cwd=tmp_path)
    whole = (tmp_path / "a.zip").read_bytes()
    states = {
        f"{tmp_path}/out/{at}": {EXTRACTED: [{"source": str(put(tmp_path / f"{at}.zip", damaged))}]}
        for at in range(len(whole)) for damaged in [whole[:at] + b"\xff" + whole[at + 1:]]}
    put(solo.root / "files/case.sls", "#!json\n" + json.dumps(states))
    results = solo.call("state.apply", "case").values()
    assert len(results) == len(whole) and {result["result"] for result in results} == {True, False}
    assert all("x" in tree(tmp_path / result["name"]).values() for result in results if result["result"])
