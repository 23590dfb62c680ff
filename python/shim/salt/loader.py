"""This process's own tables. The options that Salt's loaders take are those that it already has."""

from __future__ import annotations

from typing import Any

from brinehost import dunders


def minion_mods(*_: object, **__: object) -> dunders.Table:
    return dunders.Table("modules")


def runner(*_: object, **__: object) -> dunders.Table:
    return dunders.Table("runners")


def states(*_: object, **__: object) -> dunders.Table:
    return dunders.Table("states")


def utils(*_: object, **__: object) -> dunders.Table:
    return dunders.Table("utils")


def grains(*_: object, **__: object) -> dict[str, Any]:
    return dunders.grains
