"""Brine runs on Linux only, and is no proxy."""

import platform


def is_linux() -> bool:
    return True


def is_aarch64() -> bool:
    return platform.machine() == "aarch64"


def is_windows() -> bool:
    return False


is_aix = is_darwin = is_freebsd = is_junos = is_netbsd = is_openbsd = is_smartos = is_sunos = is_windows
is_proxy = spawning_platform = is_windows
