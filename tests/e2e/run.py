# SPDX-License-Identifier: GPL-2.0
"""Runs the end-to-end tests in a guest, and prints TAP. See harness.py."""

import argparse
import gc
import pathlib
import random
import subprocess
import sys
import time
import unittest

import aftermath
import coverage
import harness

# Distribution kernels have these as modules, and nothing loads them on demand here.
MODULES = ("tun veth dummy bridge 8021q vrf x_tables nf_tables nf_conntrack nft_ct nft_nat "
           "nft_masq nft_redir nft_chain_nat").split()


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def select(options):
    loader = unittest.TestLoader()
    tests = list(flatten(loader.discover(str(pathlib.Path(__file__).parent))))
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    for test in tests:
        method = getattr(test, test.id().rpartition(".")[2])
        is_heavy = hasattr(test, "heavy") or hasattr(method, "heavy")
        if not getattr(test, "is_given", True):
            continue
        if (options.all or is_heavy == options.heavy) and any(
                pattern in test.id() for pattern in options.patterns or [""]) and not any(
                pattern in test.id() for pattern in options.without):
            yield test


def run(number, test):
    """Runs one test, with its class's fixtures, and returns its status."""
    result, start = unittest.TestResult(), time.monotonic()
    name = test.id()
    unittest.TestSuite([test]).run(result)
    faults = result.errors + result.failures
    for case, trace in faults[:5]:
        for line in f"{case}\n{trace}".splitlines():
            print(f"# {line}")
    if not result.wasSuccessful():
        status, line = "failed", f"not ok {number} {name}"
    elif result.skipped:
        status, line = "skipped", f"ok {number} {name} # SKIP {result.skipped[0][1]}"
    else:
        status, line = "passed", f"ok {number} {name}"
    print(f"{line}\n# {time.monotonic() - start:.2f} s")
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN",
                        help="run the tests with one of these in FILE.CLASS.METHOD")
    parser.add_argument("--heavy", action="store_true", help="run the heavy tests and no others")
    parser.add_argument("--all", action="store_true", help="run the heavy tests too")
    parser.add_argument("--without", action="append", default=[], metavar="PATTERN",
                        help="leave out the tests with this in their name")
    parser.add_argument("--share", nargs=2, type=int, default=(1, 1), metavar=("I", "N"),
                        help="deal the tests out to N guests, and be the Ith")
    parser.add_argument("--shuffle", metavar="SEED", help="run them in a random order")
    parser.add_argument("--list", action="store_true", help="print their names and run none")
    options = parser.parse_args()
    tests = list(select(options))
    if options.shuffle:
        random.Random(options.shuffle).shuffle(tests)
    tests = tests[options.share[0] - 1::options.share[1]]
    if options.list:
        for test in tests:
            print(test.id())
        return 0

    harness.require_guest()
    if not tests:
        sys.exit("Bail out! No test was selected.")
    tests += aftermath.tests()
    if harness.MODULAR:
        subprocess.run(["modprobe", "-a", *MODULES], check=True)
    print(f"1..{len(tests)}")
    statuses = []
    gc.freeze()
    while tests:
        statuses.append(run(len(statuses) + 1, tests.pop(0)))
        gc.collect()  # a socket that a test forgot would keep its namespace alive
    print("# " + ", ".join(f"{statuses.count(s)} {s}" for s in ("passed", "failed", "skipped")))
    coverage.save_counts()
    return "failed" in statuses


if __name__ == "__main__":
    sys.exit(main())
