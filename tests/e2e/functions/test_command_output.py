"""use_vt, output_encoding, and output that is very long."""

import subprocess

import msgpack
import pytest
from solo import Solo


@pytest.fixture
def solo(lab):
    return Solo(lab)


def test_use_vt_gives_a_terminal_and_logs_as_the_command_goes(solo):
    solo.minion.configure(log_level_logfile="info")
    script = (
        f"test -t 0 -a -t 1 -a -t 2 || exit 9; echo st''arted >/dev/tty;"
        f"until grep -q st''arted {solo.root}/log; do :; done;"
        "read answer; printf 'a\\nb\\n'; echo c >&2; exit 3"
    )
    changes = solo.expect("failed", "cmd.run", script, use_vt=True, output_loglevel="info", timeout=20)["changes"]
    assert (changes["retcode"], changes["stdout"], changes["stderr"]) == (3, "started\na\nb\n", "c\n")
    assert solo.call("cmd.run", "cat", "stdin=given", "use_vt=True") == "given"
    assert "Timed out" in solo.call("cmd.run", "tail -f /dev/null", "use_vt=True", "timeout=0.1")


@pytest.mark.parametrize(("encoding", "text"), [("latin-1", "Zürich"), ("cp1251", "Київ"), ("utf_16", "é Ġ"),
                                                ("shift_jis", "東京")])
def test_output_encoding(solo, encoding, text):
    (solo.root / "f").write_text(text + "\n", encoding)
    changes = solo.expect("changed", "cmd.run", "cat f; cat f >&2; exit 1", cwd=solo.root, output_encoding=encoding,
                          success_stdout=[text])["changes"]
    assert changes["stdout"] == changes["stderr"] == text


def test_an_unknown_encoding_runs_nothing(solo):
    assert "klingon" in solo.refusal("cmd.run", f"touch {solo.root}/ran", output_encoding="klingon")
    assert not (solo.root / "ran").exists()


LINE, LINES = "x" * 99, 600_000


@pytest.mark.once
def test_long_output_is_held_once_and_only_its_end_is_logged(solo):
    call = solo.minion.argv("call", "-l", "debug", "cmd.run", f"yes {LINE} | head -n {LINES}")
    with open(solo.root / "shown", "w+") as shown:
        run = subprocess.run(["/usr/bin/time", "-f", "%M", *call],
                             stdout=shown, stderr=subprocess.PIPE, text=True, check=True)
        shown.seek(0)
        assert (shown.read() == "local:\n" + f"    {LINE}\n" * LINES) is True
    assert int(run.stderr.split()[-1]) * 1024 < 1.5 * 100 * LINES
    assert "stdout, without its first" in run.stderr


def test_a_result_too_long_for_a_message_is_kept_on_the_minion(lab):
    master = lab.master().start()
    minion = master.connect(lab.minion("web", master))
    told = master.ask(minion, "cmd.run", f"yes {LINE} | head -n {LINES}")
    kept, = (minion.root / "cache/large_results").iterdir()
    assert told.endswith(str(kept))
    assert kept.stat().st_mode & 0o777 == 0o600
    assert (msgpack.unpackb(kept.read_bytes())["return"] == "\n".join([LINE] * LINES)) is True
