"""A skip of any kind fails in CI."""

import os
import subprocess
import sys

import pytest
from lab import PROJECT, put

pytestmark = pytest.mark.once


@pytest.mark.parametrize("source", [
    "def test_it(): pytest.skip('needs a program')",
    "@pytest.mark.skipif(True, reason='needs a program')\ndef test_it(): pass",
    "@pytest.fixture\ndef tool(): pytest.skip('needs a program')\ndef test_it(tool): pass",
    "pytest.skip('needs a program', allow_module_level=True)",
], ids=["call", "mark", "fixture", "module"])
def test_a_skip_fails_only_in_ci(tmp_path, source):
    put(tmp_path / "conftest.py", (PROJECT / "tests/conftest.py").read_text())
    put(tmp_path / "test_skipped.py", f"import pytest\n{source}\n")
    put(tmp_path / "test_other.py", "def test_other(): pass\n")

    def run(ci):
        return subprocess.run([sys.executable, "-B", "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True,
                              env=os.environ | {"CI": ci, "PYTHONPATH": str(PROJECT / "tests/support")}, check=False)
    outside, inside = run(""), run("true")
    assert outside.returncode == 0 and "1 passed, 1 skipped" in outside.stdout
    assert inside.returncode != 0 and "No test may be skipped in CI. Skipped: needs a program" in inside.stdout
