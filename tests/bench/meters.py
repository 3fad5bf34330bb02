# SPDX-License-Identifier: GPL-2.0
"""Limiting each source: a meter beside nftables' and hashlimit, and all three under a flood."""

import random
import sys
import time

import measure
from contenders import KINDS, OURS, Contender, feed, iptables, shell
from measure import Effort, Report

KIND = KINDS["ip4"]
HEAVY, LIGHT = 100, 1000  # senders at ten times the rate, and at half of it
RATE, BURST = 5, 10


def set_up(name: str, limit: int, unit: str, burst: int) -> Contender:
    contender = Contender(name)
    contender.undo, script = {
        OURS: ("cuckooctl detach m; cuckooctl destroy m",
               f"cuckooctl create m --rate {RATE}/{unit[0]} --burst {burst} --limit {limit};"
               "cuckooctl attach -q m"),
        "hashlimit": (iptables(False).replace("-A", "-F"),
                      f"{iptables(False)} -m hashlimit --hashlimit-name m --hashlimit-mode srcip"
                      f" --hashlimit-above {RATE}/{unit} --hashlimit-burst {burst}"
                      f" --hashlimit-htable-size {limit} --hashlimit-htable-max {limit}"
                      " --hashlimit-htable-expire 60000 --hashlimit-htable-gcinterval 60000"
                      " -j DROP"),
        "nft": ("nft flush ruleset", f"""nft 'table ip t {{
            set m {{ typeof ip saddr; flags dynamic; timeout 1m; size {limit}; }}
            chain c {{ type filter hook prerouting priority -310;
                update @m {{ ip saddr limit rate over {RATE}/{unit} burst {burst} packets }} drop
            }}
        }}'"""),
    }[name]
    shell(script)
    return contender


def send(keys: bytes) -> tuple[float, int]:
    """Workers get their turn between packets, and their time counts."""
    return measure.send(KIND, keys, pace=measure.YIELDING)


def costs(names: list[str], effort: Effort, report: Report) -> None:
    count = 500_000 // effort.shrink
    sources = shell(f"{feed(KIND, 1, 'miss')} {count}")
    known = b"".join(sources[at:at + 4] for at in random.Random(1).choices(
        range(0, 4 * count, 4), k=count))
    rows: dict[str, dict[str, list[float]]] = {"new": {}, "known": {}, "bytes": {}}
    for _ in range(min(effort.rounds, 3)):
        for name in names:
            before = measure.free_memory() if effort.weigh else 0
            contender = set_up(name, count, "hour", 100)  # so slow that no key is forgotten
            for row, keys in ("new", sources), ("known", known):
                nanoseconds, drops = send(keys)
                if drops:
                    sys.exit(f"not ok {name} dropped {drops} packets that were under the rate")
                rows[row].setdefault(name, []).append(nanoseconds)
            used = before - measure.free_memory() if effort.weigh else count
            rows["bytes"].setdefault(name, []).append(used / count)
            contender.close()
    for row, title in (("new", "A new source, ns"), ("known", "A known source, ns"),
                       ("bytes", "Bytes a key")):
        report.add(f"a meter of {count:,} keys", title, measure.medians(rows[row]))


def flood(name: str, effort: Effort) -> dict[str, float]:
    """The real senders start once the forged ones have filled the table."""
    limit, waves = 500_000 // effort.shrink, 100
    forged, size = shell(f"{feed(KIND, 1, 'miss')} {20 * limit}"), 4 * 20 * limit // waves
    real = [bytes([10, 0, n >> 8, n & 255]) for n in range(HEAVY + LIGHT)]
    contender = set_up(name, limit, "second", BURST)
    passed, heavy_sent, light_sent, lost = [0] * HEAVY, 0, 0, 0
    for wave in range(waves):
        send(forged[wave * size:(wave + 1) * size])
        if wave == waves // 10:
            full, start = measure.free_memory(), time.monotonic()
        if wave < waves // 10:
            continue
        seconds = time.monotonic() - start
        due = int(seconds * RATE * 10) - heavy_sent
        for n in range(HEAVY if due else 0):
            passed[n] += due - send(real[n] * due)[1]
        heavy_sent += due
        due = min(int(seconds * RATE / 2) - light_sent, BURST // 2)
        lost += send(b"".join(real[HEAVY:]) * due)[1] if due else 0
        light_sent += due
    allowance, growth = BURST + RATE * seconds, full - measure.free_memory()
    contender.close()
    return {"Heavy senders: least passed, % of the allowance": 100 * min(passed) / allowance,
            "Heavy senders: most passed, % of the allowance": 100 * max(passed) / allowance,
            "Light senders: % lost": 100 * lost / max(light_sent * LIGHT, 1),
            "Growth once full, MiB": growth / 2**20}


def compare(effort: Effort, report: Report, only: list[str]) -> None:
    names = [name for name in (OURS, "nft", "hashlimit") if name in only]
    costs(names, effort, report)
    results = {name: flood(name, effort) for name in names}
    for title in results[names[0]]:
        report.add("a full meter under a flood", title,
                   {name: result[title] for name, result in results.items()}, ratio=False)
