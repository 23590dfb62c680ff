"""Fails if a file includes from a layer after its own, or from a directory that is another's alone."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'#include ["<]([\w/]+/)')
# A directory of headers, and the only directory that may include them.
PRIVATE = {
    "openssl/": "crypto/",
    "modules/exec/": "modules/exec/",
    "modules/runners/": "modules/runners/",
    "modules/states/": "modules/states/",
    "pillar/ext/": "pillar/ext/",
    "system/pkg/managers/": "system/pkg/managers/",
    "system/service/managers/": "system/service/managers/",
}
LOGGERS = Path("common/base/log_record.c")


def violations(layers: list[str]) -> Iterator[str]:
    for rank, layer in enumerate(layers):
        later = [f"{name}/" for name in layers[rank + 1 :]]
        for path in sorted(Path(layer).rglob("*.[ch]")):
            private = [headers for headers, user in PRIVATE.items() if not str(path).startswith(user)]
            for number, line in enumerate(path.read_text().splitlines(), start=1):
                if (found := INCLUDE.match(line)) and found[1].startswith((*later, *private)):
                    yield f"{path}:{number}: it may not include from {found[1]}"


def stale_loggers() -> Iterator[str]:
    """A file that moves would otherwise change its logger's name unnoticed."""
    for prefix in re.findall(r'\{"(\S+)", "salt\.', LOGGERS.read_text()):
        if not any(Path().glob(f"{prefix}*")):
            yield f"{LOGGERS}: no source file starts with {prefix}"


if __name__ == "__main__":
    sys.exit("\n".join([*violations(sys.argv[1:]), *stale_loggers()]) or None)
