"""Salt's own code, imported from its installation, for the tests that compare with it in one process."""

import importlib
import os
import sys

import pytest
from lab import SALT_HOME


def import_salt(*modules):
    """The package `salt`, with those modules loaded. Outside CI, the calling file is skipped without it."""
    directories = list(SALT_HOME.glob("3008.6/lib/python*/site-packages"))
    if not directories and not os.environ.get("CI"):
        pytest.skip("Salt 3008.6 is not installed: make salt", allow_module_level=True)
    sys.path[:0] = map(str, directories)
    for module in modules:
        importlib.import_module(f"salt.{module}")
    return sys.modules["salt"]
