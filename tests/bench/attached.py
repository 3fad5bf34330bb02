# SPDX-License-Identifier: GPL-2.0
"""A miss on sixteen feeds, however they are attached and whatever the packet is."""

import dataclasses

import lists
import measure
from contenders import KINDS, OURS, Contender, iptables, shell
from lists import Blocks
from router import Router

TABLE = "ns a miss on 16 feeds"
PORTS = "22,80,443"
# How cuckoo, iptables and nftables narrow. The guest lacks multiport, and a range is quicker.
NARROWINGS = {
    "plainly": ("", "", ""),
    "--match both": ("--match both", "", ""),
    "--dport": (f"--proto tcp --dport {PORTS}", "-p tcp --dport 22:443",
                f"tcp dport {{ {PORTS} }}"),
    "--syn": ("--syn", "-p tcp --syn", "tcp flags & (syn | ack) == syn"),
}
# An accept set, a trap and its bans, in the same three.
FRONTS = ("""cuckooctl create office --action accept; cuckooctl add office 0.1.0.0/16 0.2.0.1
             cuckooctl create bans --timeout 1h --limit 100000
             cuckooctl attach -q bans --first
             cuckooctl attach -q bans --first --name trap --proto tcp --dport 23 --syn --learn
             cuckooctl attach -q office --first""",
          f"""ipset create office hash:net; ipset add office 0.1.0.0/16; ipset add office 0.2.0.1
              ipset create bans hash:ip timeout 3600
              {iptables(False)} -m set --match-set office src -j ACCEPT
              {iptables(False)} -p tcp --dport 23 --syn -j SET --add-set bans src
              {iptables(False)} -m set --match-set bans src -j DROP""",
          """nft 'table ip t {
              set office { typeof ip saddr; flags interval; elements = { 0.1.0.0/16, 0.2.0.1 }; }
              set bans { typeof ip saddr; flags dynamic; timeout 1h; size 100000; }
              chain c { ip saddr @office accept
                        tcp dport 23 tcp flags & (syn | ack) == syn update @bans { ip saddr }
                        ip saddr @bans drop; }; }'""")


def attach(contender: Contender, case: str, front: bool = False) -> None:
    """Gives it new rules for the sets that it has. A peer has two."""
    who = [OURS, "ipset", "nft"].index(contender.name.split(",")[0])
    narrowing, ends = NARROWINGS[case][who], 1 + ("both" in case)
    rules = [(n, end) for n in range(2) for end in range(ends)]
    contender.enter()
    shell([f"cuckooctl attach -q s{{0..15}} {narrowing}",
           iptables(False).replace("-A", "-F"), "nft flush chain ip t c"][who])
    shell(FRONTS[who] if front else ":")
    for n, end in rules if who else []:
        shell(f"{iptables(False)} {narrowing} -m set --match-set s{n} {('src', 'dst')[end]} -j DROP"
              if who == 1 else
              f"nft 'add rule ip t c {narrowing} ip {'sd'[end]}addr @s{n} drop'")


def odd_packets(router: Router, ours: Contender, every: Blocks) -> None:
    effort, chance = router.effort.many, router.chance
    count = effort.warm_up + effort.packets

    def keys(v6: bool) -> bytes:
        if v6:
            return b"".join(b"\x20" + chance.randbytes(15) for _ in range(count))
        return b"".join(map(every.pack, router.misses(every)(count)))

    for title, name, odd, icmp in (
            ("IPv4", "ip4", False, False), ("IPv4 with options", "ip4", True, False),
            ("IPv6", "ip6", False, False), ("IPv6 with an extension header", "ip6", True, False),
            ("ICMPv6", "ip6", False, True)):
        kind = dataclasses.replace(KINDS[name], odd=odd, icmp=icmp)
        rounds = [(keys(kind.v6), 0) for _ in range(effort.rounds)]
        router.report.add(TABLE, title, measure.take_turns([ours], kind, rounds, effort))


def compare(router: Router) -> None:
    sets = lists.feeds(router.chance, router.effort.shrink)
    every = lists.joined(sets)
    ours, misses = router.set_up(OURS, sets), router.misses(every)
    peers = [router.set_up(f"{name}, merged", lists.merged(every))
             for name in router.names if name != OURS]
    odd_packets(router, ours, every)
    cut = router.set_up(OURS, [Blocks(32, each.blocks[n::8]) for each in sets for n in range(8)
                               if each.blocks[n::8]])
    router.report.add(TABLE, "cut into 128 sets", router.time([cut, *peers], every, misses))
    for case, front in *((case, False) for case in NARROWINGS), ("plainly", True):
        for contender in ours, *peers:
            attach(contender, case, front)
        router.report.add(TABLE, "behind an accept set, a trap and its bans" if front else case,
                          router.time([ours, *peers], every, misses))
    for contender in ours, cut, *peers:
        contender.close()
