# SPDX-License-Identifier: GPL-2.0
"""Compares cuckoo with ipset and nftables in a UML guest. docs/performance.md has the method."""

import argparse
import os
import pathlib

import attached
import clients
import many
import measure
import meters
import plot
import recording
from contenders import BPF, KINDS, LOADERS, NO_FIREWALL, OURS, Contender, able, shell
from measure import Effort, Figures, Report
from router import Router

MILLION = 1_000_000
PROBES = {"miss": "miss", "hit": "random hit", "hot": "hot hit"}

# A part's title, kind, entries and probes.
CASES = {
    "ip4": ("IPv4 addresses", "ip4", MILLION, "miss hit hot"),
    "flow4": ("IPv4 five-tuples", "flow4", MILLION, "miss hit hot"),
    "prefix": ("like FireHOL level 4", "prefix", 168_343, "miss hit"),
    "ip6": ("IPv6 addresses", "ip6", MILLION, "miss hit"),
    "flow6": ("IPv6 five-tuples", "flow6", MILLION, "miss hit"),
    "mac": ("MACs", "mac", MILLION, "miss hit"),
    "small": ("IPv4 addresses", "ip4", 1000, "miss hit"),
    "timeouts": ("with timeouts", "timeouts", MILLION, "miss hit"),
    "counters": ("with counters", "counters", MILLION, "miss hit"),
}
ROUTER = {"feeds": Router.feeds, "feed": Router.one_feed, "countries": Router.countries,
          "upkeep": Router.upkeep, "attached": attached.compare}
PARTS = [*ROUTER, *CASES, "meter", "record", "many", "clients", "load", "receive"]
CHART = {
    "16 feeds, from the device to the route: ns a packet":
        ("ns a packet, from the device to the route", "16 feeds"),
    "16 feeds, the hook alone: ns a packet":
        ("ns a packet, as operators attach them", "16 feeds: miss"),
    "16 feeds: bytes an entry": ("bytes an entry, as operators attach them", "16 feeds"),
}


def compare(part: str, effort: Effort, report: Report, only: list[str]) -> None:
    title, name, count, probes = CASES[part]
    kind, weigh = KINDS[name], count > 1000 and effort.weigh
    if count == MILLION:
        count //= effort.shrink
    contenders = [measure.set_up(who, kind, count, weigh) for who in able(kind) if who in only]
    for probe in probes.split():
        report.add("ns a packet", f"{count:,} {title}: {PROBES[probe]}",
                   measure.hooks(contenders, kind, count, probe, effort))
    if weigh:
        report.add("bytes an entry", f"{count:,} {title}",
                   {c.name: c.bytes / count for c in contenders})
    for contender in contenders:
        contender.close()


def receive(count: int, effort: Effort, report: Report, only: list[str]) -> None:
    contenders = [Contender(NO_FIREWALL)]
    contenders += [measure.set_up(name, KINDS["ip4"], count)
                   for name in LOADERS if name != BPF and name in only]
    report.add("ns a packet, from the device to the route", f"{count:,} IPv4 addresses",
               measure.receiving(contenders, effort))
    for contender in contenders:
        contender.close()


def scale(effort: Effort, report: Report) -> None:
    """Each scattered page of vmalloc() costs UML a host mapping, and it gets 65,530.

    So the largest arrays are made first, while free memory is in one piece, and the
    CPU's own list of free pages, which hands them back in reverse, is kept short.
    """
    pathlib.Path("/proc/sys/vm/percpu_pagelist_high_fraction").write_text("1000000")
    curves: dict[str, dict[int, Figures]] = {"miss": {}, "hit": {}}
    for count in (10 ** power for power in range(8, 2, -1)):
        names = list(LOADERS) if count <= 10 * MILLION else [OURS]
        # The BPF map, which is last, is one array.
        contenders = [measure.set_up(name, KINDS["ip4"], count) for name in names[::-1]][::-1]
        for probe, curve in curves.items():
            curve[count] = measure.hooks(contenders, KINDS["ip4"], count, probe, effort)
            report.add("ns a packet", f"{count:,} IPv4 addresses: {PROBES[probe]}", curve[count])
        for contender in contenders:
            contender.close()
    panels = {PROBES[probe]: curve for probe, curve in curves.items()}
    pathlib.Path(os.environ["OUT"], "scale.svg").write_text(plot.curves(panels))


def chart(report: Report) -> None:
    groups = {title: {name: figure for name, figure in report.figures[row].items()
                      if name in (OURS, NO_FIREWALL) or "merged" in name}
              for title, row in CHART.items()}
    pathlib.Path(os.environ["OUT"], "feeds.svg").write_text(plot.bars(groups, OURS))


def main() -> None:
    names = [*LOADERS, "hashlimit"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} and scale")
    parser.add_argument("--quick", action="store_true", help="small sets; only verdicts count")
    parser.add_argument("--only", action="append", choices=names, help="a contender to keep")
    parser.add_argument("--module", default="$MODULES/cuckoo.ko", help="another build of it")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*PARTS, "scale"}:
        parser.error(f"there is no part called {unknown.pop()}")
    if not os.path.exists("/run/share/job"):
        parser.error("this loads modules, so run it in a guest: make bench")

    shell(f"insmod {options.module}; insmod $MODULES/tests/bench/cuckoo_bench.ko")
    effort = Effort(1, 100, 2000, 200) if options.quick else Effort(9, 100_000, 200_000)
    count, report = MILLION // effort.shrink, Report()
    only = options.only or [name for name in names if not options.quick or "size" not in name]
    for number, part in enumerate(options.parts or PARTS, 1):
        if part in ROUTER:
            ROUTER[part](Router(effort, report, only))
        elif part == "meter":
            meters.compare(effort, report, only)
        elif part == "record":
            recording.compare(effort, report)
        elif part == "clients":
            clients.compare(effort, report)
        elif part == "many":
            many.compare(effort, report)
        elif part == "load":
            report.add("milliseconds", f"Load {count:,} IPv4 addresses",
                       measure.loading(count, min(effort.rounds, 3), only))
        elif part == "receive":
            receive(count, effort, report, only)
        elif part == "scale":
            scale(effort, report)
        else:
            compare(part, effort, report, only)
        print(f"ok {number} benchmark part {part} ran, and its contenders agree")
    if all(row in report.figures for row in CHART.values()):
        chart(report)
    if not options.quick:
        print(report)


if __name__ == "__main__":
    main()
