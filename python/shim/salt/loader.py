"""This process's own tables. The options that Salt's loaders take are those that it already has."""

from __future__ import annotations

from typing import Any

from brinehost import world


def minion_mods(*_: object, **__: object) -> world.Table:
    return world.Table("modules")


def runner(*_: object, **__: object) -> world.Table:
    return world.Table("runners")


def states(*_: object, **__: object) -> world.Table:
    return world.Table("states")


def utils(*_: object, **__: object) -> world.Table:
    return world.Table("utils")


def grains(*_: object, **__: object) -> dict[str, Any]:
    return world.grains
