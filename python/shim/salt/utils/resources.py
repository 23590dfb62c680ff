"""What a type of resource needs to read its settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def resource_pillar_key(opts: Mapping[str, Any]) -> str:
    return str(opts.get("resource_pillar_key") or "resources")


def pillar_resources_tree(opts: Mapping[str, Any]) -> dict[str, Any]:
    tree = opts.get("pillar", {}).get(resource_pillar_key(opts))
    return tree if isinstance(tree, dict) else {}
