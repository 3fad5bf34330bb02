# SPDX-License-Identifier: GPL-2.0
"""What operators attach: many feeds, countries, and caches that other work has filled."""

import os
import pathlib
import random
import time
from typing import Callable

import lists
import measure
from contenders import IPSET, KINDS, NO_FIREWALL, OURS, Contender, iptables, shell
from lists import Blocks
from measure import Effort, Figures, Report


def cuckoo(contender: Contender, sets: list[Blocks], counters: bool) -> None:
    contender.undo = "; ".join(f"cuckooctl detach s{n}; cuckooctl destroy s{n}"
                               for n in range(len(sets)))
    for n, blocks in enumerate(sets):
        shell(f"cuckooctl create s{n} {'--counters' * counters}; cuckooctl load -q s{n} -;"
              f"cuckooctl attach -q s{n}", input=blocks.text())


def ipset(contender: Contender, sets: list[Blocks], counters: bool) -> None:
    contender.undo = "ipset flush"
    for n, blocks in enumerate(sets):
        v6, count = blocks.bits == 128, len(blocks.blocks)
        create = (f"create s{n} hash:{'net' if blocks.has_prefixes else 'ip'} family inet{'6' * v6}"
                  f" maxelem {count} hashsize {count} {'counters' * counters}\n")
        shell(f"{IPSET} restore; {iptables(v6)} -m set --match-set s{n} src -j DROP",
              input=create.encode() + blocks.text(f"add s{n} "))


def nftables(contender: Contender, sets: list[Blocks], counters: bool) -> None:
    """Neighbouring prefixes are merged, as auto-merge would."""
    contender.undo = "nft flush ruleset"
    for n, blocks in enumerate(sets):
        family, kind = ("ip", "ip4") if blocks.bits == 32 else ("ip6", "ip6")
        if blocks.has_prefixes:
            options = "flags interval;"
            elements = [(edge, i % 2) for i, edge in enumerate(blocks.edges)]
        else:
            options = f"size {len(blocks.blocks)};"
            elements = [(host, 0) for host, _ in blocks.blocks]
        shell("nft -f -", input=f"""table {family} t {{
            set s{n} {{ typeof {family} saddr; {options} {'counter;' * counters} }}
            chain c {{ type filter hook prerouting priority -310; {family} saddr @s{n} drop; }}
        }}""".encode())
        shell(f"build/bench/feed {kind} {len(elements)} elements s{n}",
              input=b"".join(blocks.pack(key) + bytes([end]) for key, end in elements))


LOADERS = {OURS: cuckoo, "ipset": ipset, "nft": nftables}


class Router:
    def __init__(self, effort: Effort, report: Report, only: list[str]) -> None:
        self.effort, self.report, self.chance = effort, report, random.Random(1)
        self.names = [name for name in LOADERS if name in only]

    def set_up(self, name: str, sets: list[Blocks], counters: bool = False) -> Contender:
        contender = Contender(name)
        before = measure.free_memory() if self.effort.weigh else 0
        print(f"# loading {sum(len(s.blocks) for s in sets):,} keys in {len(sets)} into {name}")
        LOADERS[name.split(",")[0]](contender, sets, counters)
        contender.bytes = before - measure.free_memory() if self.effort.weigh else 0
        return contender

    def time(self, contenders: list[Contender], every: Blocks,
             draw: Callable[[int], list[int]], cold: bool = False) -> Figures:
        """@draw gives sources. Each contender must drop just those that @every covers."""
        effort = self.effort.cold if cold else self.effort.many
        rounds = []
        for _ in range(effort.rounds):
            sources = draw(effort.warm_up + effort.packets)
            rounds.append((b"".join(map(every.pack, sources)),
                           sum(map(every.covers, sources[effort.warm_up:]))))
        kind = KINDS["ip4" if every.bits == 32 else "ip6"]
        return measure.take_turns(contenders, kind, rounds, effort, cold)

    def misses(self, every: Blocks) -> Callable[[int], list[int]]:
        return lambda count: [source for source in lists.unicast(self.chance, count * 5 // 4 + 50)
                              if not every.covers(source)][:count]

    def blocklists(self, title: str, sets: list[Blocks], counters: bool = False) -> None:
        every = lists.joined(sets)
        apart = [self.set_up(name, sets, counters) for name in self.names]
        merged = [self.set_up(f"{name}, merged", lists.merged(every))
                  for name in self.names if name != OURS and len(sets) > 1]
        contenders = [Contender(NO_FIREWALL), *apart, *merged]
        misses = self.misses(every)
        rows = {"hit": self.time(contenders[1:], every, lambda n: every.inside(self.chance, n))}
        if not counters:
            rows = {"miss": self.time(contenders, every, misses),
                    "cold miss": self.time(contenders, every, misses, cold=True), **rows}
        for probe, figures in rows.items():
            self.report.add("ns a packet, as operators attach them", f"{title}: {probe}", figures)
        if self.effort.weigh:
            self.report.add("bytes an entry, as operators attach them", title,
                            {c.name: c.bytes / len(every.blocks) for c in contenders[1:]})
        if len(sets) > 1:
            self.report.add("ns a packet, from the device to the route", title,
                            measure.receiving(contenders, self.effort.many))
        for contender in contenders:
            contender.close()

    def feeds(self) -> None:
        self.blocklists("16 feeds", lists.feeds(self.chance, self.effort.shrink))

    def one_feed(self) -> None:
        count = 120_430 // self.effort.shrink
        hosts = list(set(lists.unicast(self.chance, count + 100)))[:count]
        sets = [Blocks(32, [(host, 0) for host in hosts])]
        self.blocklists(f"{count:,} addresses", sets)
        self.blocklists(f"{count:,} with counters", sets, counters=True)

    def countries(self) -> None:
        for family, bits in ("IPv4", 32), ("IPv6", 128):
            every, chosen = lists.world(self.chance, bits, self.effort.shrink)
            contenders = [self.set_up(name, [chosen]) for name in self.names]
            self.report.add("ns a packet, as operators attach them", f"Five countries, {family}",
                            self.time(contenders, chosen, lambda n: every.inside(self.chance, n)))
            for contender in contenders:
                contender.close()

    def commands(self, contenders: list[Contender], script: str, count: int) -> Figures:
        """Microseconds for each of the @count commands of a batch."""
        samples: dict[str, list[float]] = {contender.name: [] for contender in contenders}
        for _ in range(self.effort.rounds):
            for contender in contenders:
                contender.enter()
                start = time.monotonic()
                shell("cuckooctl -q batch", input=script.encode())
                samples[contender.name].append((time.monotonic() - start) * 1e6 / count)
        return measure.medians(samples)

    def upkeep(self) -> None:
        """What the other fifteen feeds cost the writers of one, and whether misses age."""
        sets, file = lists.feeds(self.chance, self.effort.shrink), pathlib.Path(
            os.environ["TMPDIR"], "feed")
        pair = [self.set_up(f"{OURS}, with 16", sets[::-1]),
                self.set_up(f"{OURS}, alone", sets[-1:])]
        file.write_bytes(sets[-1].text())
        count = 2000 // self.effort.shrink
        hosts = Blocks(32, [(host, 0) for host in lists.unicast(self.chance, count)])
        for title, script, commands in (
                ("Add a key, then delete it", hosts.text("add s0 ") + hosts.text("del s0 "), count),
                ("Reload the smallest feed", f"load s0 {file}\n".encode() * count, count)):
            self.report.add("microseconds a command", title,
                            self.commands(pair, script.decode(), commands))
        pair[1].close()

        pair[0].enter()
        pair[0].name = f"{OURS}, turned over"
        for _ in range(10):
            sets = lists.feeds(self.chance, self.effort.shrink)
            for n, blocks in enumerate(sets[::-1]):
                shell(f"cuckooctl load -q s{n} -", input=blocks.text())
        pair[1] = self.set_up(f"{OURS}, fresh", sets[::-1])
        every = lists.joined(sets)
        self.report.add("ns a miss", "16 feeds, each replaced ten times",
                        self.time(pair, every, self.misses(every)))
        for contender in pair:
            contender.close()
