# SPDX-License-Identifier: GPL-2.0
"""The measurements: hooks, memory, loading and the whole receive path."""

import ctypes
import fcntl
import os
import pathlib
import re
import statistics
import struct
import sys
import time
from dataclasses import dataclass, replace
from typing import Iterable

from contenders import (BPF, HOST_MAC, IPSET, KINDS, LOADERS, NO_FIREWALL, OURS, Contender, Kind,
                        feed, ipset_script, shell)

ROUND = struct.Struct("=2Q5IiI4x2Q")  # struct round in cuckoo_bench.c
HOT, COLD, YIELDING = range(3)  # and its enum pace
Figures = dict[str, float]  # by contender


@dataclass(frozen=True)
class Effort:
    rounds: int
    warm_up: int
    packets: int
    shrink: int = 1  # divides the size of every set

    @property
    def weigh(self) -> bool:
        return self.shrink == 1

    @property
    def many(self) -> "Effort":
        """For peers that take microseconds a packet."""
        return Effort(min(self.rounds, 5), self.warm_up // 2, self.packets // 4, self.shrink)

    @property
    def cold(self) -> "Effort":
        return replace(self.many, packets=self.packets // 200)


class Report:
    """Tables in Markdown, with the best peer's figure over ours."""

    def __init__(self) -> None:
        self.tables: dict[str, dict[str, dict[str, str]]] = {}
        self.figures: dict[tuple[str, str], Figures] = {}

    def add(self, table: str, title: str, figures: Figures, ratio: bool = True) -> None:
        row = {name: f"{figure:,.{1 if figure < 100 else 0}f}" for name, figure in figures.items()}
        for column, merged in ("ratio", False), ("ratio, merged", True):
            peers = [figure for name, figure in figures.items() if ("merged" in name) == merged
                     and name not in (OURS, BPF, NO_FIREWALL)]
            if ratio and peers and OURS in figures:
                row[column] = f"**{min(peers) / figures[OURS]:.1f}x**"
        self.tables.setdefault(table, {})[title] = row
        self.figures[table, title] = figures

    def __str__(self) -> str:
        lines = []
        for table, rows in self.tables.items():
            names = list(dict.fromkeys(name for row in rows.values() for name in row))
            names.sort(key=lambda name: name.startswith("ratio"))
            lines += ["", f"| {table} | {' | '.join(names)} |", f"|---{'|--:' * len(names)}|"]
            lines += [f"| {title} | {' | '.join(row.get(name, '') for name in names)} |"
                      for title, row in rows.items()]
        return "\n".join(lines)


def control(argument: bytearray | int) -> None:
    with open("/sys/kernel/debug/cuckoo_bench", "rb") as file:
        fcntl.ioctl(file, 0, argument)


def free_memory() -> int:
    """With that of processes, once the kernel has freed all that it was going to."""
    def look() -> int:
        time.sleep(0.1)
        control(0)
        pathlib.Path("/proc/sys/vm/drop_caches").write_text("3")
        # Pages on a CPU's own free list are not counted as free.
        zones = pathlib.Path("/proc/zoneinfo").read_text()
        pages = re.findall(r"^ +(?:pages free|count:|nr_anon_pages) +(\d+)", zones, re.MULTILINE)
        return sum(map(int, pages)) * os.sysconf("SC_PAGE_SIZE")

    before, after = look(), look()
    while abs(after - before) > 65536:
        before, after = after, look()
    return after


def set_up(name: str, kind: Kind, count: int, weigh: bool = False) -> Contender:
    contender = Contender(name)
    before = free_memory() if weigh else 0
    print(f"# loading {count:,} keys ({kind.name}) into {name}")
    LOADERS[name](contender, kind, count)
    contender.bytes = before - free_memory() if weigh else 0
    return contender


def frame(kind: Kind) -> bytes:
    """A TCP SYN, unless it is ICMP."""
    tcp = struct.pack("!2H2I2B3H", 40000, 443, 1, 0, 5 << 4, 2, 1024, 0, 0)
    if kind.v6:
        proto, tcp = (58, b"\x80" + bytes(19)) if kind.icmp else (6, tcp)
        proto, tcp = (60, bytes([proto, 0, 1, 4, 0, 0, 0, 0]) + tcp) if kind.odd else (proto, tcp)
        ip = struct.pack("!HIH2B32x", 0x86dd, 6 << 28, len(tcp), proto, 64)
    else:
        tcp = b"\1" * 4 * kind.odd + tcp
        ip = struct.pack("!H2B3H2B10x", 0x0800, 0x45 + kind.odd, 0, 20 + len(tcp), 1, 0, 64, 6)
    return bytes.fromhex(HOST_MAC.replace(":", "") + "02005e100001") + ip + tcp


def address(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def medians(samples: dict[str, list[float]]) -> Figures:
    return {name: statistics.median(values) for name, values in samples.items()}


def send(kind: Kind, keys: bytes, warm_up: int = 0, pace: int = HOT,
         bpf_map: int = -1) -> tuple[float, int]:
    """Sends a packet for each key. Returns the ns a packet and the drops, after the warm-up."""
    packet, count = frame(kind), len(keys) // kind.size - warm_up
    request = bytearray(ROUND.pack(address(packet), address(keys), len(packet), kind.offset,
                                   kind.size, warm_up, count, bpf_map, pace, 0, 0))
    control(request)
    nanoseconds, drops = ROUND.unpack(request)[-2:]
    return nanoseconds / count, drops


def take_turns(contenders: list[Contender], kind: Kind, rounds: Iterable[tuple[bytes, int]],
               effort: Effort, cold: bool = False) -> Figures:
    """Nanoseconds a packet. A round is the keys that all get, and how many they must drop."""
    samples: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    for keys, wanted in rounds:
        for contender in contenders:
            contender.enter()
            nanoseconds, drops = send(kind, keys, effort.warm_up, COLD if cold else HOT,
                                      contender.map)
            if drops != wanted:
                sys.exit(f"not ok {contender.name} dropped {drops} of {effort.packets} "
                         f"packets, not {wanted} ({kind.name})")
            samples[contender.name].append(nanoseconds)
    return medians(samples)


def hooks(contenders: list[Contender], kind: Kind, count: int, probe: str,
          effort: Effort) -> Figures:
    """The same for keys that "feed" makes, never seen before."""
    each = effort.warm_up + effort.packets
    pool = pathlib.Path(os.environ["TMPDIR"], "probes")
    shell(f"{feed(kind, count, probe)} {each * effort.rounds} >{pool}")
    wanted = 0 if probe == "miss" else effort.packets
    with pool.open("rb") as file:
        pool.unlink()
        rounds = ((file.read(each * kind.size), wanted) for _ in range(effort.rounds))
        return take_turns(contenders, kind, rounds, effort)


def loading(count: int, rounds: int, only: list[str]) -> Figures:
    """Milliseconds for the whole command, from a file in memory into a new set."""
    kind, file = KINDS["ip4"], pathlib.Path(os.environ["TMPDIR"], "list")
    size, restore = f"maxelem {count}", f"{IPSET} restore -file {file}"
    commands = {
        OURS: (f"cuckooctl create s; {feed(kind, count, 'cuckoo')}",
               f"cuckooctl load --quiet s {file}"),
        "ipset": (ipset_script(kind, count, size), restore),
        "ipset, hashsize": (ipset_script(kind, count, f"{size} hashsize {count}"), restore),
    }
    commands = {name: pair for name, pair in commands.items() if name in only}
    samples: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, (prepare, load) in commands.items():
            contender = Contender(name)
            shell(f"{prepare} >{file}")
            free_memory()
            start = time.monotonic()
            shell(load)
            samples[name].append(1000 * (time.monotonic() - start))
            shown = shell("cuckooctl show s --json" if name == OURS else "ipset list -t s")
            if not re.search(rb'entries"?: *%d\b' % count, shown):
                sys.exit(f"not ok {name} did not load {count} keys")
            contender.close()
    return medians(samples)


def receiving(contenders: list[Contender], effort: Effort) -> Figures:
    """Nanoseconds a packet from random sources, through IP input to a black hole."""
    def tell(file: str, *commands: str) -> None:
        for command in commands:
            pathlib.Path("/proc/thread-self/net/pktgen", file).write_text(command + "\n")

    for contender in contenders:
        contender.enter()
        shell("ip route add blackhole 192.0.2.0/24")
        tell("kpktgend_0", "add_device eth0")
        tell("eth0", "xmit_mode netif_receive", f"count {effort.packets}", "pkt_size 60",
             f"dst_mac {HOST_MAC}", "dst 192.0.2.1", "src_min 1.0.0.0",
             "src_max 126.255.255.255", "flag IPSRC_RND", "flag NO_TIMESTAMP")
    samples: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    for _ in range(effort.rounds):
        for contender in contenders:
            contender.enter()
            tell("pgctrl", "start")
            result = pathlib.Path("/proc/thread-self/net/pktgen/eth0").read_text()
            samples[contender.name].append(1e9 / int(re.findall(r"(\d+)pps", result)[0]))
    return medians(samples)
