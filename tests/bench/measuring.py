"""The clocks and scales that the benchmarks share."""

import contextlib
import json
import statistics
import subprocess
import sys
import time

from lab import BRINE, Software

SETTINGS = {"worker_threads": 5}  # the default, which the tests' lab lowers
LONG = 900
ROUNDS = 3  # a shared machine changes speed from one minute to the next


def timed(daemon, suffix, *args):
    """The seconds that a command takes, and what it prints."""
    began = time.perf_counter()
    printed = subprocess.run(daemon.argv(suffix, "--out=json", *args), capture_output=True, check=True).stdout
    return time.perf_counter() - began, json.loads(printed)


def clock_time(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_of(measure):
    """After one run to warm up: five runs, or as many as fit in five seconds."""
    measure()
    began, measurements = time.monotonic(), []
    while len(measurements) < 5 or time.monotonic() - began < 5:
        measurements.append(measure())
    return statistics.median(measurements)


def megabytes(daemon):
    """PSS divides each shared page among the processes that share it, so it can be summed."""
    return sum(process.memory_full_info().pss for process in daemon.processes()) / 1e6


def processor_seconds(daemon):
    """The clock of clock_getcpuclockid(3), since /proc counts only hundredths."""
    seconds = 0
    for process in daemon.processes():
        with contextlib.suppress(OSError):
            seconds += time.clock_gettime(~process.pid << 3 | 2)
    return seconds


def await_idle(daemon):
    before = -1
    while (now := processor_seconds(daemon)) - before > 0.2:  # the heartbeats of a large fleet never stop
        before = now
        time.sleep(1.2)  # a worker gives its spare memory back after a second


def processor_time(daemon, work):
    await_idle(daemon)
    before = processor_seconds(daemon)
    work()
    return processor_seconds(daemon) - before


def rounded(measurement):
    return f"{measurement:,.0f}" if measurement >= 100 else f"{measurement:#.3g}"


def print_table(headings, rows):
    print(f"\n| {' | '.join(headings)} |\n|---{'|--:' * (len(headings) - 1)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def one_round(measure):
    """{(name, unit): (Salt's measurement, Brine's)}"""
    salts = list(measure(Software("salt", sys.argv[1])))
    return {(name, unit): (salt, brine)
            for (name, unit, salt), (_, _, brine) in zip(salts, measure(BRINE), strict=True)}


def compared(name, unit, pairs):
    salt, brine = map(statistics.median, zip(*pairs, strict=True))
    ratios = [salts / brines for salts, brines in pairs]
    return (name, f"{rounded(salt)} {unit}", f"{rounded(brine)} {unit}", rounded(salt / brine),
            f"{rounded(min(ratios))} to {rounded(max(ratios))}")


def compare(*measures):
    """Each measure takes a Software, and yields (name, unit, measurement). The argument is SALT_BIN_DIR."""
    def rows():
        for measure in measures:
            rounds = [one_round(measure) for _ in range(ROUNDS)]
            for row in rounds[0]:
                yield compared(*row, [measurements[row] for measurements in rounds])
    print_table(["Measure", "Salt", "Brine", "Times better", "In single rounds"], rows())
