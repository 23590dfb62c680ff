"""usage: compile_commands.py SOURCE... -- COMPILER FLAG...: prints a compilation database."""

import json
import os
import sys

if __name__ == "__main__":
    divider = sys.argv.index("--")
    sources, command = sys.argv[1:divider], sys.argv[divider + 1 :]
    entries = [{"directory": os.getcwd(), "file": name, "arguments": [*command, "-c", name]} for name in sources]
    json.dump(entries, sys.stdout, indent=1)
