# SPDX-License-Identifier: GPL-2.0
"""What grows with the number of sets and attachments, and what must not."""

import os
import pathlib
import time

import measure
from contenders import KINDS, OURS, Contender, shell
from measure import Effort, Report


def applying(sizes: list[int], effort: Effort, report: Report) -> None:
    files = [pathlib.Path(os.environ["TMPDIR"], name) for name in ("first", "second")]
    samples: dict[str, dict[str, list[float]]] = {"nothing to do": {}, "all change": {}}
    for size in sizes:
        contender = Contender(OURS)
        for turn, file in enumerate(files):
            file.write_text("".join(
                f"create s{n} --limit {9 + turn}\nadd s{n} 10.{turn}.{n >> 8}.{n & 255}\n"
                f"attach s{n} --malformed {('drop', 'pass')[turn]}\n" for n in range(size)))
        shell(f"cuckooctl apply -q {files[1]}")
        for turn in range(effort.rounds):
            for title in "all change", "nothing to do":
                start = time.monotonic()
                shell(f"cuckooctl apply -q {files[turn % 2]}")
                samples[title].setdefault(f"{size:,} sets", []).append(
                    1000 * (time.monotonic() - start))
        contender.close()
    for title, figures in samples.items():
        report.add("milliseconds an apply", title, measure.medians(figures))


def other_devices(sizes: list[int], effort: Effort, report: Report) -> None:
    kind, contenders = KINDS["ip4"], []
    for size in sizes:
        contenders.append(measure.set_up(OURS, kind, 1000))
        contenders[-1].name = f"{size:,} others"
        shell("cuckooctl -q batch 2>/dev/null",
              input="".join(f"attach s --dev tap{n}\n" for n in range(size)).encode())
    report.add("ns a miss", "beside the attachments of other devices",
               measure.hooks(contenders, kind, 1000, "miss", effort))
    for contender in contenders:
        contender.close()


def compare(effort: Effort, report: Report) -> None:
    sizes = [max(size // effort.shrink, 1) for size in (100, 250, 500, 1000)]
    applying(sizes, effort, report)
    other_devices(sizes, effort, report)
