# SPDX-License-Identifier: GPL-2.0
"""Long chains, which packets pass by the summary, against a model that asks every set."""

import collections
import dataclasses
import ipaddress
import os

import abi
import frames
from frames import TCP, UDP, frame
from harness import TestCase, wait_until
from netns import DROPPED

ACTIONS = ["drop", "accept", "pass", "pass", "mark=1/1", "mark=2/2", "mark=4/5"]
NETMASKS = [None] * 6 + [(30, 64), (24, 48)]
OUTCOMES = "hit", "miss", "skipped", "dropped"
SYN, ACK = 2, 16
Packet = collections.namedtuple("Packet", "saddr daddr proto sport dport flags echo length")
NARROWINGS = {
    "": lambda packet: True,
    "--proto tcp": lambda packet: packet.proto == TCP,
    "--dport 22,80-90": lambda packet: packet.dport in (22, 85),
    "--sport 22 --proto udp": lambda packet: packet.proto == UDP and packet.sport == 22,
    "--syn": lambda packet: packet.proto == TCP and packet.flags == SYN,
    "--icmp-type echo-request": lambda packet: packet.echo,
}


def network(address, length):
    return ipaddress.ip_network((address, length), strict=False)


def listed(key):
    size = 4 if key.family == 4 else 16
    return network(max(bytes(key.saddr), bytes(key.daddr))[:size], size * 8 - key.host_bits)


@dataclasses.dataclass
class Set:
    name: str
    field: str
    action: str
    netmask: tuple
    learns: bool  # packets may add to it
    entries: dict = dataclasses.field(default_factory=dict)  # network: its own action or None
    lengths: dict = dataclasses.field(default_factory=dict)  # network: those of its packets

    def cut(self, key):
        longest = self.netmask[key.version == 6] if self.netmask else 128
        return network(key[0], min(key.prefixlen, longest))

    def entry(self, address):
        return max((key for key in self.entries if address in key),
                   key=lambda key: key.prefixlen, default=None)

    def learn(self, address):
        if not self.entry(address):
            self.entries[self.cut(network(address, address.max_prefixlen))] = None
        return self.entry(address)


@dataclasses.dataclass
class Attachment:
    set: Set
    dev: str
    match: str = "src"
    miss: str = "pass"
    narrowing: str = ""
    dry_run: bool = False
    learn: bool = False
    add_to: Set = None
    counts: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    @property
    def identity(self):
        return self.set.name, self.dev

    def command(self):
        return (f"attach {self.set.name} --match {self.match} --miss {self.miss}"
                + f" --dev {self.dev}" * bool(self.dev)
                + f" {self.narrowing}" + " --dry-run" * self.dry_run + " --learn" * self.learn
                + (f" --add-to {self.add_to.name}" if self.add_to else ""))

    def ends(self, s, packet):
        ends = [packet.saddr, packet.daddr][::1 if s.field == "saddr" else -1]
        return {"src": ends[:1], "dst": ends[1:], "both": ends}[self.match]

    def action(self, packet):
        if self.dev == "eth1":
            return "pass"
        if not NARROWINGS[self.narrowing](packet):
            self.counts["skipped"] += 1
            return "pass"
        ends = self.ends(self.set, packet)
        if self.learn:
            self.set.learn(*ends)
        keys = [key for key in dict.fromkeys(map(self.set.entry, ends)) if key]
        actions = [self.set.entries[key] or self.set.action for key in keys] or [self.miss]
        action = "drop" if "drop" in actions else actions[0]
        self.counts["hit" if keys else "miss"] += 1
        self.counts["dropped"] += action == "drop"
        for key in keys:
            self.set.lengths.setdefault(key, []).append(packet.length)
        if keys and self.add_to:
            added = self.add_to.learn(*self.ends(self.add_to, packet))
            self.add_to.lengths.setdefault(added, []).append(packet.length)
        return "pass" if self.dry_run else action


class Model:
    """Each change returns the commands that make it."""

    def __init__(self, test, random, sets):
        self.test, self.random, self.chain, self.manner = test, random, [], ("src", "")
        self.addresses = {version: [kind(stem ^ random.getrandbits(random.randrange(bits - 8)))
                                    for stem in [top << bits - 8 | random.getrandbits(bits - 8)
                                                 for top in tops] for _ in range(12)]
                          for version, kind, bits, tops in [
                              (4, ipaddress.IPv4Address, 32, (10, 45, 100, 198)),
                              (6, ipaddress.IPv6Address, 128, (0x20, 0x24, 0x2a, 0xfd))]}
        self.sets = [Set(f"s{n}", random.choice(["saddr"] * 9 + ["daddr"]),
                         random.choice(ACTIONS), random.choice(NETMASKS), n % 3 == 1)
                     for n in range(sets)]

    def create(self):
        return [f"create {s.name} --key {s.field} --action {s.action} --counters"
                + " --limit 100000" * s.learns
                + (" --netmask %d,%d" % s.netmask if s.netmask else "") for s in self.sets]

    def key(self):
        address = self.random.choice(self.addresses[self.random.choice([4, 6])])
        bits = address.max_prefixlen
        return network(address, self.random.choice([bits, bits, self.random.randint(9, bits)]))

    def add(self, s):
        key, action = self.key(), self.random.choice([None, None, *ACTIONS])
        s.entries[s.cut(key)] = action
        return [f"add {s.name} {key} --timeout {self.random.choice([0, 0, 3600])}"
                + (f" --action {action}" if action else "")]

    def expire(self, s):
        """The caller waits for it."""
        return [command.replace("del", "add") + " --timeout 1" for command in self.delete(s)]

    def delete(self, s):
        key = self.random.choice([*s.entries, self.key()])
        s.entries.pop(s.cut(key), None)
        s.lengths.pop(s.cut(key), None)
        return [f"del {s.name} {key}"]

    def load(self, s):
        keys = [self.key() for _ in range(self.random.randint(1, 6))]
        listed = self.test.file("".join(f"{key}\n" for key in keys),
                                f"{self.random.getrandbits(64)}.txt")
        emptied = self.flush(s)
        s.entries = dict.fromkeys(map(s.cut, keys))
        return [*emptied, f"load {s.name} {listed} --force"]

    def flush(self, s):
        s.entries, s.lengths = {}, {}
        return [f"flush {s.name}"]

    def attach(self, s):
        def rarely():
            return self.random.random() < 0.06

        # Neighbours mostly take the same packets, and so make runs.
        if self.random.random() < 0.25:
            self.manner = (self.random.choice(["src", "src", "dst", "both"]),
                           self.random.choice(["", "", *NARROWINGS]))
        new = Attachment(s, self.random.choice(["eth0", "eth1"]) if rarely() else "",
                         self.manner[0], "mark=8/8" if rarely() else "pass", self.manner[1],
                         rarely())
        if new.match != "both" and not new.dry_run:
            new.learn = s.learns and self.random.random() < 0.3
            other = self.random.choice(self.sets)
            new.add_to = other if other.learns and other is not s else None
        old = next((at for at in self.chain if at.identity == new.identity), None)
        first, place = self.random.random() < 0.2, len(self.chain)
        if old:
            new.counts, place = old.counts, self.chain.index(old)
            del self.chain[place]
        self.chain.insert(0 if first else place, new)
        return [new.command() + " --first" * first]

    def detach(self, s):
        self.chain, before = [at for at in self.chain if at.set is not s], self.chain
        return [f"detach {s.name}"] * (len(before) > len(self.chain))

    def changes(self, count):
        kinds = [self.add] * 5 + [self.attach] * 3 + [self.delete, self.delete, self.load,
                                                      self.flush, self.detach]
        return [command for _ in range(count)
                for command in self.random.choice(kinds)(self.random.choice(self.sets))]

    def packet(self):
        """A frame, and what becomes of it."""
        version, mark = self.random.choice([4, 6]), 0
        icmp, echo = (frames.ICMP, 8) if version == 4 else (frames.ICMP6, 128)
        proto, flags = self.random.choice([TCP, UDP, icmp]), self.random.choice([SYN, SYN | ACK])
        saddr, daddr = self.random.choices(self.addresses[version], k=2)
        if self.random.random() < 0.3:
            saddr += self.random.getrandbits(saddr.max_prefixlen - 10)
        ports, kind = self.random.choices([22, 85, 443], k=2), self.random.choice([echo, 3])
        body = {TCP: frames.tcp(str(saddr), str(daddr), flags, *ports)[-20:],
                UDP: frames.transport(UDP, *ports), icmp: bytes([kind]) + bytes(7)}[proto]
        body += bytes(self.random.randrange(500))
        odd, ends = self.random.random() < 0.2, (str(saddr), str(daddr))
        if version == 4:
            built = frames.ipv4(*ends, proto, body, options=b"\1" * 4 * odd)
        else:
            built = frames.ipv6(*ends, frames.DESTINATION if odd else proto,
                                frames.extension(proto) * odd + body,
                                ttl=self.random.choice([1, 64, 255]))
        packet = Packet(saddr, daddr, proto, *([None] * 2 if proto == icmp else ports), flags,
                        proto == icmp and kind == echo, len(built))
        built = frames.ether(built)
        for at in self.chain:
            action = at.action(packet)
            if action in ("drop", "accept"):
                return built, DROPPED if action == "drop" else mark
            if action != "pass":
                value, mask = map(int, action.removeprefix("mark=").split("/"))
                mark = mark & ~mask | value
        return built, mark


class RandomChains(TestCase):
    def assertCounts(self, model):
        self.assertEqual(
            [(at.set.name.decode(), *at.packets[:3], at.dropped) for at in self.dev.attachments()],
            [(at.set.name, *(at.counts[outcome] for outcome in OUTCOMES)) for at in model.chain])
        for s in model.sets:
            seen = {key: s.lengths.get(key, []) for key in s.entries}
            self.assertEqual(
                {listed(e.key): (e.packets, e.bytes) for e in self.dev.list(s.name)},
                {key: (len(lengths), sum(lengths)) for key, lengths in seen.items()}, s.name)

    def agree(self, sets, rounds):
        path, model = self.path(), Model(self, self.random(), sets)
        self.batch(*model.create(), *(command for s in model.sets for change in
                                      (model.load, model.attach) for command in change(s)))
        for number in range(rounds * int(os.environ.get("ROUNDS") or 1)):
            self.batch(*model.changes(25))
            if number == rounds // 2:
                self.batch(*(command for s in model.sets for command in model.expire(s)))
                wait_until(lambda: [self.dev.info(s.name).entries
                                    for s in model.sets] == [len(s.entries) for s in model.sets],
                           "the expiries")
            for _ in range(40):
                built, verdict = model.packet()
                self.assertEqual(path.send(built), verdict, built.hex())
            if number % 2:  # so that some changes find counts that nobody has read
                self.assertCounts(model)
        self.assertCounts(model)

    def test_a_few_sets_agree_with_a_model(self):
        self.agree(4, 12)

    def test_more_sets_than_lanes_agree_with_a_model(self):
        self.agree(44, 6)


class Upkeep(TestCase):
    def setUp(self):
        self.fresh_module()
        self.dev.create("feed", items=abi.hosts(20_000))
        self.dev.create("s")
        self.alone = self.dev.info("feed").bytes
        self.dev.attach("feed")
        self.dev.attach("s")

    def test_a_key_is_in_force_when_add_returns_while_the_summary_is_made_afresh(self):
        path = self.path()
        for n in range(1, 120):
            self.dev.add("feed", abi.hosts(300, 20_000 + 300 * n))
            for key in f"45.{n}.0.0/{16 + n % 17}", f"2a00:{n}::/{32 + n % 97}":
                self.dev.add("s", [key])
                self.assertDrops(path, frame(key.partition("/")[0]))

    def test_it_takes_three_bytes_a_key_at_most_and_gives_them_back(self):
        shown = self.show("feed")
        self.assertIn(shown["summary_bytes"], range(20_000, 3 * 20_000))
        self.assertEqual(shown["bytes"], self.alone + shown["summary_bytes"])
        self.assertIn(f'cuckoo_shared_memory_bytes{{set="feed"}} {shown["summary_bytes"]}\n',
                      self.ctl("show --prometheus"))
        self.assertRegex(self.ctl("show feed"), r"\nsummary +[\d.]+ KiB")
        self.dev.detach("feed")
        self.assertEqual(self.dev.info("feed").bytes, self.alone)

    def test_it_follows_the_keys_as_they_come_and_go(self):
        def fits(keys):
            return self.dev.info("feed").summary_bytes in range(keys, 3 * keys)

        self.dev.delete("feed", abi.hosts(17_000))
        wait_until(lambda: fits(3000), "a smaller summary")
        # Hosts of one /28 share a mark, and would need no more room.
        self.dev.add("feed", [f"11.{n >> 8}.{n & 255}.1" for n in range(20_000)])
        wait_until(lambda: fits(23_000), "a larger summary")

    def test_counts_stay_exact_through_a_flood_of_hits(self):
        path, hit, miss = self.path(), frame("10.0.0.7"), frame()
        for names in ["feed", "s"], ["feed"]:
            for built in [hit] * 40 + [miss] * 1000 + [hit] * 20:
                path.inject(built)
            self.assertEqual([(*at.packets[:2], at.dropped) for at in self.dev.attachments()],
                             [(60, 1000, 60), (0, 1000, 0)][:len(names)])
            self.batch("zero", f"detach {names[-1]}")
