# SPDX-License-Identifier: GPL-2.0
"""The ways for a program to ban, each beside the plainest."""

import json
import os
import pathlib
import time

import measure
from contenders import OURS, Contender, shell
from measure import Effort, Report


def race(title: str, commands: dict[str, str], effort: Effort, report: Report) -> None:
    samples: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(effort.rounds):
        for name, command in commands.items():
            shell("cuckooctl flush bans")
            start = time.monotonic()
            shell(command)
            samples[name].append(1000 * (time.monotonic() - start))
    report.add(f"milliseconds for {title}", "", measure.medians(samples))


def compare(effort: Effort, report: Report) -> None:
    def file(name: str, lines: list[str]) -> pathlib.Path:
        path = pathlib.Path(os.environ["TMPDIR"], name)
        path.write_text("\n".join(lines) + "\n")
        return path

    keys = [f"10.0.{n >> 8}.{n & 255}" for n in range(10_000 // effort.shrink)]
    adds = file("adds", [f"add bans {key} --timeout 4h --extend" for key in keys])
    signed = file("signed", [sign + key for sign in "+-" for key in keys])
    decisions = file("decisions", [json.dumps(
        {"duration": "3h59m59.5s", "id": 1, "origin": "CAPI", "scenario": "crowdsecurity/ssh-bf",
         "scope": "Ip", "type": "ban", "value": key, "action": "add"}) for key in keys])
    contender = Contender(OURS)
    shell("build/installed/ban </dev/null; ip address add 192.0.2.1/24 dev eth0")
    race(f"{len(keys):,} bans", {
        "batch": f"cuckooctl batch {adds}",
        "batch over SSH": f"SSH_CONNECTION='192.0.2.7 40000 192.0.2.1 22' cuckooctl batch {adds}",
        "CrowdSec's glue": f"CUCKOO_SET=bans crowdsec-bouncer <{decisions}"}, effort, report)
    race(f"{len(keys):,} adds and deletes", {
        "ioctls": f"build/bench/raw {len(keys)}",
        "libnfcuckoo": f"build/installed/ban <{signed}"}, effort, report)
    contender.close()
