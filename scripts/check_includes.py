"""Fails if a file includes from a folder that comes after its own, or if any but crypto/ includes OpenSSL."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'#include ["<](\w+)/')


def violations(layers: list[str]) -> Iterator[str]:
    for rank, layer in enumerate(layers):
        forbidden = set(layers[rank + 1 :]) | ({"openssl"} if layer != "crypto" else set())
        for path in sorted(Path(layer).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text().splitlines(), start=1):
                if (found := INCLUDE.match(line)) and found[1] in forbidden:
                    yield f"{path}:{number}: {layer}/ may not include from {found[1]}/"


if __name__ == "__main__":
    sys.exit("\n".join(violations(sys.argv[1:])) or None)
