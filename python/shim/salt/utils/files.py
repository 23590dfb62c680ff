from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any


def fopen(name: str, mode: str = "r", *args: Any, **options: Any) -> IO[Any]:
    if "b" not in mode:
        options.setdefault("encoding", "utf-8")
        options.setdefault("newline", "")
    return open(name, mode, *args, **options)


@contextlib.contextmanager
def flopen(name: str, mode: str = "r", *args: Any, **options: Any) -> Iterator[IO[Any]]:
    with fopen(name, mode, *args, **options) as file:
        fcntl.flock(file, fcntl.LOCK_EX if set(mode) & set("wax+") else fcntl.LOCK_SH)
        yield file


def mkstemp(suffix: str = "", prefix: str = "__salt.tmp.", dir: str | None = None) -> str:
    descriptor, path = tempfile.mkstemp(suffix, prefix, dir)
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        remove(path)


@contextlib.contextmanager
def set_umask(mask: int) -> Iterator[None]:
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)
