# SPDX-License-Identifier: GPL-2.0
"""What "cuckooctl record" adds to a drop in a flood. Its own work is on the same CPU."""

import json
import os
import random
import subprocess
import sys

import measure
from contenders import KINDS, OURS, feed, shell
from measure import Effort, Report

KIND = KINDS["ip4"]
HEAVY = 10  # senders, which together send a tenth of the flood


def flood(listed: int, probe: str, count: int) -> bytes:
    keys = memoryview(bytearray(shell(f"{feed(KIND, listed, probe)} {count}"))).cast("I")
    heavy, chance = keys[:HEAVY].tolist(), random.Random(1)
    for _ in range(count // 10):
        keys[chance.randrange(count)] = chance.choice(heavy)
    return keys.tobytes()


def compare(effort: Effort, report: Report) -> None:
    listed, count = 1_000_000 // effort.shrink, 5_000_000 // effort.shrink
    database = f"--database={os.environ['TMPDIR']}/history.db"
    for title, probe, miss in ("listed sources", "hit", "pass"), ("--miss drop", "miss", "drop"):
        quiet, heard = (measure.set_up(OURS, KIND, listed) for _ in range(2))
        for contender in quiet, heard:
            contender.enter()
            shell(f"cuckooctl attach -q s --force --miss {miss}")
        keys = flood(listed, probe, count)
        samples: dict[str, list[float]] = {"alone": [], "with record": []}
        with subprocess.Popen(["cuckooctl", "record", database], stderr=subprocess.PIPE) as record:
            assert record.stderr and record.stderr.readline()
            for _ in range(effort.rounds):
                for name, contender in zip(samples, (quiet, heard)):
                    contender.enter()
                    samples[name].append(measure.send(KIND, keys, pace=measure.YIELDING)[0])
            record.terminate()
        said = json.loads(shell(f"cuckooctl report --json {database}; rm $TMPDIR/history.db"))
        if abs(said["packets"] / (effort.rounds * count) - 1) > 0.001:
            sys.exit(f"not ok the record has {said['packets']} of {effort.rounds * count} drops")
        figures = measure.medians(samples)
        figures["% of that"] = 100 * figures["with record"] / figures["alone"]
        report.add("ns a drop in a flood", title, figures)
        for contender in quiet, heard:
            contender.close()
