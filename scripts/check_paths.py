"""Fails if a module changes or opens a file by its path, rather than by common/base/location.h."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CALL = re.compile(
    r"(?<![\w>.\"])(?:open|creat|mkdir|rmdir|unlink|remove|rename|chmod|l?chown|symlink|link|truncate|utimes?|mknod"
    r"|mkfifo|l?setxattr|nftw|\w+at(?=\(AT_FDCWD))\("
)
# These use only fixed paths, or names that Brine made up in a directory of its own.
EXEMPT = {
    "modules/exec/data.c",
    "modules/exec/saltutil/maintenance.c",
    "system/pkg/managers/apt/key.c",
    "system/pkg/pkg_spec.c",
    "system/sysctl.c",
    "system/timezone.c",
}


def violations() -> Iterator[str]:
    for top in "modules/common", "modules/exec", "modules/states", "system":
        for path in sorted(Path(top).rglob("*.c")):
            if str(path) in EXEMPT:
                continue
            for number, line in enumerate(path.read_text().splitlines(), start=1):
                if found := CALL.search(line):
                    yield f"{path}:{number}: {found[0]}) follows planted links; see common/base/location.h"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
