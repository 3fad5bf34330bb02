# SPDX-License-Identifier: GPL-2.0
"""usage: coverage.py FOLDER MODULE-PERCENT TOOL-PERCENT

Sums gcov's files in FOLDER over the sources and headers of the module and of the tool,
lists the lines that never ran in FOLDER/missed.txt, and fails under either percentage.
"""

import collections
import json
import os
import pathlib
import subprocess
import sys

GCOV = pathlib.Path("/sys/kernel/debug/gcov")
TOOL = "tools/cuckooctl/"


def save_counts():
    """In a guest: copies gcov's counts to $OUT, with the notes of their build."""
    counts = GCOV / os.environ["MODULES"].lstrip("/")
    for file in counts.rglob("*.gc??"):
        name = "-".join(file.relative_to(counts).parts)
        pathlib.Path(os.environ["OUT"], name).write_bytes(file.read_bytes())
    # The tool's are named after their paths, with '#' for '/'.
    for file in pathlib.Path("/run/gcov").rglob("*.gcda"):
        path = pathlib.Path(
            str(file).removeprefix("/run/gcov").replace("#", "/").replace("//", "/"))
        copy = pathlib.Path(os.environ["OUT"], f"{path.parent.name}-{path.name}")
        copy.write_bytes(file.read_bytes())
        copy.with_suffix(".gcno").write_bytes(path.with_suffix(".gcno").read_bytes())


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
            if file["file"].startswith(TOOL):
                name = file["file"]
            if name and not name.endswith(".mod.c"):
                for line in file["lines"]:
                    counts[name][line["line_number"]] += line["count"]
    return counts


def main(folder, floors):
    missed, ran, total = [], collections.Counter(), collections.Counter()
    for name, lines in sorted(line_counts(folder).items()):
        source = pathlib.Path(name).read_text().splitlines()
        unrun = [f"{name}:{n}:{source[n - 1]}\n" for n in sorted(lines) if not lines[n]]
        print(f"# {name:40} {len(lines) - len(unrun):4} of {len(lines):4}")
        missed += unrun
        part = "tool" if name.startswith(TOOL) else "module"
        ran[part] += len(lines) - len(unrun)
        total[part] += len(lines)
    (folder / "missed.txt").write_text("".join(missed))
    print(f"# The lines that never ran are in {folder}/missed.txt\n1..2")
    failed = False
    for number, (part, floor) in enumerate(zip(("module", "tool"), floors), 1):
        percent = 100 * ran[part] / (total[part] or 1)
        failed |= percent < floor
        print(f"{'not ' * (percent < floor)}ok {number} the end-to-end tests ran {percent:.1f}% "
              f"of the {part}'s {total[part]} lines; {floor:g}% is required")
    return failed


if __name__ == "__main__":
    sys.exit(main(pathlib.Path(sys.argv[1]), map(float, sys.argv[2:])))
