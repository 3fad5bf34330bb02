# SPDX-License-Identifier: GPL-2.0
"""usage: coverage.py FOLDER PERCENT

Sums gcov's files in FOLDER over the module's sources and headers, lists the
lines that never ran in FOLDER/missed.txt, and fails under PERCENT.
"""

import collections
import json
import os
import pathlib
import subprocess
import sys

GCOV = pathlib.Path("/sys/kernel/debug/gcov")


def save_counts():
    """In a guest: copies gcov's counts to $OUT, with the notes of their build."""
    counts = GCOV / os.environ["MODULES"].lstrip("/")
    for file in counts.rglob("*.gc??"):
        name = "-".join(file.relative_to(counts).parts)
        pathlib.Path(os.environ["OUT"], name).write_bytes(file.read_bytes())


def line_counts(folder):
    """Runs of each line of each file; a header's line counts wherever it was inlined."""
    counts = collections.defaultdict(collections.Counter)
    data = sorted(folder.rglob("*.gcda"))
    if not data:
        sys.exit(f"{folder} holds no counts: run 'make coverage'.")
    report = subprocess.run(["gcov", "--json-format", "--stdout", *data], stdout=subprocess.PIPE,
                            check=True)
    for unit in report.stdout.splitlines():
        for file in json.loads(unit)["files"]:
            name = file["file"].partition("/build/uml-debug-gcov/")[2]
            if name and not name.endswith(".mod.c"):
                for line in file["lines"]:
                    counts[name][line["line_number"]] += line["count"]
    return counts


def main(folder, wanted):
    missed, total = [], 0
    for name, lines in sorted(line_counts(folder).items()):
        source = pathlib.Path(name).read_text().splitlines()
        unrun = [f"{name}:{n}:{source[n - 1]}\n" for n in sorted(lines) if not lines[n]]
        print(f"# {name:22} {len(lines) - len(unrun):4} of {len(lines):4}")
        missed += unrun
        total += len(lines)
    (folder / "missed.txt").write_text("".join(missed))
    percent = 100 * (total - len(missed)) / total
    print(f"# The lines that never ran are in {folder}/missed.txt\n1..1\n"
          f"{'not ' * (percent < wanted)}ok 1 the end-to-end tests ran {percent:.1f}% of the "
          f"module's {total} lines; {wanted:g}% is required")
    return percent < wanted


if __name__ == "__main__":
    sys.exit(main(pathlib.Path(sys.argv[1]), float(sys.argv[2])))
