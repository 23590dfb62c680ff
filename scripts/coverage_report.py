"""Prints the lines that tests ran, for each directory and in all. usage: coverage_report.py GCOVR_JSON_SUMMARY"""

import collections
import json
import sys
from pathlib import Path


def main(summary: Path) -> None:
    covered: collections.Counter[str] = collections.Counter()
    lines: collections.Counter[str] = collections.Counter()
    for file in json.loads(summary.read_text())["files"]:
        directory = str(Path(file["filename"]).parent)
        covered[directory] += file["line_covered"]
        lines[directory] += file["line_total"]
    rows = [(directory, covered[directory], total) for directory, total in sorted(lines.items()) if total]
    print(f"{'Directory':32}{'Run':>8}{'Lines':>8}")
    for name, run, total in [*rows, ("Total", covered.total(), lines.total())]:
        print(f"{name:32}{run:8}{total:8}{run / total:8.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
