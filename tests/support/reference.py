"""Salt's installation, for the tests that compare with it: its programs, and its code in this process."""

import importlib
import sys

import pytest
from lab import SALT_HOME, Software


def find_salt(release="3008.6"):
    """Skips the test if that release is not installed."""
    software = Software("salt", SALT_HOME / release / "bin")
    if not software.program().exists():
        pytest.skip(f"Salt {release} is not installed: make salt")
    return software


def import_salt(*modules):
    """The package `salt`, with those modules loaded. The calling file is skipped without it."""
    directories = list(SALT_HOME.glob("3008.6/lib/python*/site-packages"))
    if not directories:
        pytest.skip("Salt 3008.6 is not installed: make salt", allow_module_level=True)
    sys.path[:0] = map(str, directories)
    for module in modules:
        importlib.import_module(f"salt.{module}")
    return sys.modules["salt"]
