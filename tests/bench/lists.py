# SPDX-License-Identifier: GPL-2.0
"""Lists with the shape of those that operators attach, and sources to send from."""

import bisect
import functools
import gzip
import pathlib
import random
import socket
from dataclasses import dataclass

WORLD = pathlib.Path("../shared/data/lists/world.csv.gz")
COUNTRIES = {"US", "DE", "CN", "BR", "RU"}

# Sixteen published feeds: their entries, and the percentage of those that are prefixes.
FEEDS = [(180_717, 6), (168_343, 4), (138_588, 0), (120_430, 0), (23_723, 0), (18_107, 2),
         (17_591, 6), (15_000, 0), (10_934, 2), (7_282, 0), (1_312, 0), (1_267, 6), (1_008, 98),
         (972, 100), (581, 0), (19, 100)]
# Drawing on this many hosts makes the feeds overlap as they do: 498,000 keys are distinct.
HOST_POOL = 755_000
NEIGHBOURHOODS = 4000  # the /16s that their prefixes lie in

# How many prefixes have each length: in FireHOL level 4, and in the registries' delegations.
FEED_LENGTHS = dict(enumerate(
    [8, 4, 72, 4, 32, 58, 82, 45, 56, 73, 315, 34, 44, 70, 173, 407, 890, 4614], 14))
WORLD_LENGTHS = {
    32: dict(enumerate([2, 4, 15, 16, 64, 168, 404, 714, 1458, 2589, 6942, 3350, 5370, 9977,
                        11796, 16949, 50974, 24445, 39762, 67, 85, 32, 6, 6], 6)),
    128: dict(enumerate([1, 1, 1, 3, 26, 10, 32, 7, 72, 8, 17, 26, 211, 16318, 191, 233, 31699, 1,
                         1, 6, 1680, 1, 2, 4, 1884, 11, 25, 18, 1054, 37, 94, 339, 13823], 16)),
}
COUNTRIES_SHARE = {32: 0.32, 128: 0.39}

Block = tuple[int, int]  # the first address, and the host bits


@dataclass(frozen=True)
class Blocks:
    """The entries of one set, whose addresses have @bits."""

    bits: int
    blocks: list[Block]

    @property
    def has_prefixes(self) -> bool:
        return any(host_bits for _, host_bits in self.blocks)

    def pack(self, address: int) -> bytes:
        return address.to_bytes(self.bits // 8, "big")

    def text(self, start: str = "") -> bytes:
        family = socket.AF_INET if self.bits == 32 else socket.AF_INET6
        return "".join(f"{start}{socket.inet_ntop(family, self.pack(first))}"
                       f"{f'/{self.bits - host_bits}' if host_bits else ''}\n"
                       for first, host_bits in self.blocks).encode()

    @functools.cached_property
    def edges(self) -> list[int]:
        """Where each run of covered addresses starts, and where it has ended."""
        edges: list[int] = []
        for first, host_bits in sorted(self.blocks):
            end = first + (1 << host_bits)
            if edges and first <= edges[-1]:
                edges[-1] = max(edges[-1], end)
            else:
                edges += first, end
        return edges

    def inside(self, chance: random.Random, count: int) -> list[int]:
        return [first + chance.getrandbits(host_bits)
                for first, host_bits in chance.choices(self.blocks, k=count)]

    def covers(self, address: int) -> bool:
        return bool(bisect.bisect_right(self.edges, address) % 2)


def unicast(chance: random.Random, count: int) -> list[int]:
    return [(1 << 24) + chance.getrandbits(40) % (223 << 24) for _ in range(count)]


def feeds(chance: random.Random, shrink: int = 1) -> list[Blocks]:
    pool = list(set(unicast(chance, HOST_POOL // shrink)))
    places = [address >> 16 << 16 for address in unicast(chance, NEIGHBOURHOODS)]
    made = []
    for count, percent in FEEDS:
        count = -(-count // shrink)
        # A feed of networks alone has no small ones.
        lengths = {length: weight for length, weight in FEED_LENGTHS.items()
                   if percent < 50 or length <= 24}
        prefixes: set[Block] = set()
        while len(prefixes) < count * percent // 100:
            host_bits = 32 - chance.choices(list(lengths), list(lengths.values()))[0]
            address = chance.choice(places) + chance.getrandbits(16)
            prefixes.add((address >> host_bits << host_bits, host_bits))
        hosts = [(host, 0) for host in chance.sample(pool, count - len(prefixes))]
        made.append(Blocks(32, hosts + sorted(prefixes)))
    return made


def joined(sets: list[Blocks]) -> Blocks:
    return Blocks(sets[0].bits, [block for each in sets for block in each.blocks])


def merged(every: Blocks) -> list[Blocks]:
    """One set of all the hosts, and one of all the prefixes."""
    blocks = set(every.blocks)
    return [Blocks(every.bits, [block for block in blocks if bool(block[1]) == prefixes])
            for prefixes in (False, True)]


def real_world(bits: int) -> tuple[Blocks, Blocks]:
    every, chosen = Blocks(bits, []), Blocks(bits, [])
    family = socket.AF_INET if bits == 32 else socket.AF_INET6
    for row in gzip.decompress(WORLD.read_bytes()).decode().split()[1:]:
        if (":" in row) == (bits == 128):
            address, length, country = row.replace("/", ",").split(",")
            every.blocks.append((int.from_bytes(socket.inet_pton(family, address), "big"),
                                 bits - int(length)))
            if country in COUNTRIES:
                chosen.blocks.append(every.blocks[-1])
    return every, chosen


def made_up_world(chance: random.Random, bits: int, shrink: int) -> tuple[Blocks, Blocks]:
    """Delegations in runs of one length, as registries make them, and none overlapping."""
    runs = [(bits - length, min(left, 1 << max(length - 16, 0), 64))
            for length, count in WORLD_LENGTHS[bits].items()
            for left in range(count // shrink, 0, -min(1 << max(length - 16, 0), 64))]
    chance.shuffle(runs)
    if bits == 32:  # there is no room to waste on alignment
        runs.sort(key=lambda run: -max(run[0], 16))
    every, at = Blocks(bits, []), 1 << 26 if bits == 32 else 0x2400 << 112
    for host_bits, count in runs:
        for _ in range(count):
            at = -(-at >> host_bits) << host_bits
            every.blocks.append((at, host_bits))
            at += 1 << host_bits + (bits == 128 and host_bits < 100) * 2
    share = int(len(every.blocks) * COUNTRIES_SHARE[bits])
    return every, Blocks(bits, chance.sample(every.blocks, share))


def world(chance: random.Random, bits: int, shrink: int = 1) -> tuple[Blocks, Blocks]:
    """Every country's prefixes of one family, and those of five large ones."""
    if WORLD.exists() and shrink == 1:
        return real_world(bits)
    return made_up_world(chance, bits, shrink)
