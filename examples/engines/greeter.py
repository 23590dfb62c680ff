"""Asks each minion that starts for its kernel's release, and announces it. For a master.

engines:
  - greeter: {tag: example/greeted}
"""

import logging
from typing import Any

import salt.utils.event

log = logging.getLogger(__name__)

# Brine fills these in before it runs the file.
__opts__: dict[str, Any]
__runners__: dict[str, Any]


def start(tag: str = "example/greeted") -> None:
    with salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True) as bus:
        log.info("Waiting for minions")
        for event in bus.iter_events(tag="salt/minion/*/start", match_type="fnmatch"):
            minion = event["id"]
            answers = __runners__["salt.execute"]([minion], "grains.get", ["kernelrelease"], tgt_type="list")
            bus.fire_event({"id": minion, "kernel": answers.get(minion)}, tag)
