# SPDX-License-Identifier: GPL-2.0
"""The options of attach and detach, and the counts of an attachment."""

import abi
from frames import (DST, DST6, ICMP, SCTP, SRC, SRC6, TCP, UDP, arp, ether, frame, ipv4,
                    transport)
from netns import DROPPED
from outcomes import FLOW, HIT, MALFORMED, MISS, SKIPPED, OutcomeCase

NO_PORTS = ether(ipv4(SRC, DST, UDP, b"\x9c"))
LATER_FRAGMENT = ether(ipv4(SRC, DST, UDP, transport(), offset=8))
REPLY = frame(DST, SRC, sport=443, dport=40000)


class Match(OutcomeCase):
    def test_dst_looks_up_the_destination(self):
        self.watch(self.path(), "ip", DST, DST6, "203.0.113.0/24", options="--match dst")
        self.expect(HIT, frame(), frame(SRC6), frame(SRC, "203.0.113.9"))
        self.expect(MISS, REPLY, frame(DST6, SRC6))

    def test_both_matches_a_flow_either_way_round(self):
        self.watch(self.path(), "flow", FLOW, options="--match both")
        self.expect(HIT, frame(), REPLY)
        self.expect(MISS, frame(DST, SRC), frame(sport=443, dport=40000))

    def test_with_both_drop_wins_and_otherwise_the_source(self):
        path = self.path()
        self.batch("create s", "add s 192.0.2.1", "add s 192.0.2.2 --action accept",
                   "add s 192.0.2.3 --action mark=3", "add s 192.0.2.4 --action mark=4",
                   "add s 192.0.2.5 --action pass", "attach s --match both --miss mark=9")
        alone = {1: DROPPED, 2: 0, 3: 3, 4: 4, 5: 0, 9: 9}
        for source in alone:
            for target in alone:
                winner = 1 if 1 in (source, target) else target if source == 9 else source
                self.assertEqual(path.send(frame(f"192.0.2.{source}", f"192.0.2.{target}")),
                                 alone[winner], (source, target))
        self.assertEqual(self.dev.attachments()[0].packets[:], [35, 1, 0, 0])


class Narrowing(OutcomeCase):
    def test_proto_skips_other_protocols(self):
        self.watch(self.path("ingress"), "ip", SRC, SRC6, options="--proto udp")
        self.expect(HIT, frame(), frame(SRC6), LATER_FRAGMENT, NO_PORTS)
        self.expect(MISS, frame(DST))
        self.expect(SKIPPED, frame(proto=TCP), frame(SRC6, proto=ICMP), arp())

    def test_proto_zero_is_a_protocol(self):
        self.watch(self.path(), "ip", SRC, options="--proto 0")
        self.expect(HIT, frame(proto=0))
        self.expect(SKIPPED, frame())

    def test_dport_skips_other_ports_and_packets_without_any(self):
        self.watch(self.path(), "ip", SRC, SRC6, options="--dport 22,443,65535")
        self.expect(HIT, frame(), frame(SRC6, proto=TCP, dport=22), frame(proto=SCTP, dport=65535))
        self.expect(SKIPPED, frame(dport=23), frame(sport=22, dport=80), frame(dport=22 << 8),
                    frame(proto=ICMP), LATER_FRAGMENT)

    def test_port_ranges_include_both_ends_and_the_last_range_counts(self):
        self.watch(self.path(), "ip", SRC)
        self.dev.attach("watched", dports=[(n * 100, n * 100 + 9) for n in range(1, 33)])
        self.expect(HIT, *(frame(dport=port) for port in (100, 109, 3200, 3209)))
        self.expect(SKIPPED, *(frame(dport=port) for port in (0, 99, 110, 3199, 3210)))

    def test_dport_is_the_packets_own_under_match_dst(self):
        self.watch(self.path(), "ip", DST, options="--match dst --dport 443")
        self.expect(HIT, frame())
        self.expect(SKIPPED, frame(sport=443, dport=40000))

    def test_hiding_the_port_is_no_way_round_dport(self):
        self.watch(self.path(), "ip", SRC, options="--proto udp --dport 443")
        self.expect(MALFORMED, NO_PORTS)
        self.expect(SKIPPED, ether(ipv4(SRC, DST, TCP, b"\x9c")))

    def test_a_mac_key_can_be_narrowed(self):
        self.watch(self.path("ingress"), "mac", "02:00:5e:10:00:01", options="--dport 443")
        self.expect(HIT, frame(), frame(SRC6))
        self.expect(SKIPPED, frame(dport=80), arp())


class Malformed(OutcomeCase):
    def test_is_dropped_unless_told_to_pass_and_is_never_a_miss(self):
        path = self.path()
        for options, verdict in (("", DROPPED), ("--malformed pass", 0),
                                 ("--malformed drop", DROPPED)):
            self.watch(path, "flow", FLOW, options=options)
            self.assertEqual(path.send(NO_PORTS), verdict, options)
            self.assertEqual(self.dev.attachments()[0].packets[:], [0, 0, 0, 1])

    def test_is_judged_for_each_attachment_by_its_own_key(self):
        path = self.path()
        self.batch("create flows --key flow", "attach flows --malformed pass",
                   "create hosts --action mark=1", f"add hosts {SRC}", "attach hosts")
        self.assertPasses(path, NO_PORTS, mark=1)


class DryRun(OutcomeCase):
    def test_counts_what_it_would_drop_and_changes_no_packet(self):
        path = self.path()
        self.batch("create s --key saddr,dport --action mark=1", f"add s {SRC},443",
                   f"add s {SRC},22 --action drop", "attach s --miss drop --dry-run")
        packets = frame(), frame(dport=22), frame(DST), NO_PORTS, LATER_FRAGMENT
        self.assertPasses(path, *packets)
        attachment, = self.dev.attachments()
        self.assertEqual((attachment.packets[:], attachment.dropped), ([2, 1, 1, 1], 3))
        self.ctl("attach s --miss drop")
        self.assertEqual([path.send(p) for p in packets], [1, DROPPED, DROPPED, DROPPED, 0])

    def test_neither_accept_nor_drop_hides_a_packet_from_later_attachments(self):
        path = self.path()
        self.batch("create trial", f"add trial {SRC} --action accept", f"add trial {SRC6}",
                   "attach trial --dry-run", "create real --action mark=1",
                   f"add real {SRC} {SRC6}", "attach real")
        self.assertPasses(path, frame(), frame(SRC6), mark=1)


class Counts(OutcomeCase):
    def test_show_sums_each_outcome_over_the_attachments(self):
        path = self.path(onward=True)
        self.batch("create s --key flow --action pass", f"add s {FLOW}",
                   "attach s --malformed pass", "attach s --dev eth0 --malformed pass")
        self.assertPasses(path, frame(), *[REPLY] * 2, *[LATER_FRAGMENT] * 3, *[NO_PORTS] * 4)
        shown = self.show("s")
        self.assertEqual([shown[name] for name in ("hits", "misses", "skipped", "malformed")],
                         [2, 4, 6, 8])

    def test_an_entry_counts_its_own_packets_and_their_ip_bytes(self):
        path = self.path()
        self.dev.create("s", abi.spec(flags=abi.SET_COUNTERS), [SRC, SRC6, "203.0.113.0/24"])
        self.dev.attach("s")
        self.assertDrops(path, frame(), frame(payload=bytes(72)), frame("203.0.113.9"))
        counted = [self.dev.get("s", key) for key in (SRC, SRC6, "203.0.113.1")]
        self.assertEqual([(e.packets, e.bytes) for e in counted], [(2, 134), (0, 0), (1, 34)])


class Detach(OutcomeCase):
    def test_removes_those_named_or_all(self):
        path = self.path()
        self.batch("create s", f"add s {SRC}", "create other", "attach other", "attach s",
                   "attach s --dev eth0", "attach s --dev eth1", "attach s --hook input",
                   "attach s --hook input --dev eth0", "attach s --hook input --dev eth1",
                   "attach s --hook output")
        for options, left in (("--hook prerouting --dev eth0", 7), ("--dev eth1", 5),
                              ("--hook input", 3)):
            self.ctl(f"detach s {options}")
            self.assertEqual(len(self.dev.attachments()), left, options)
            self.assertDrops(path, frame())
        self.ctl("detach s")
        self.assertPasses(path, frame())
        self.assertEqual([a.set.name for a in self.dev.attachments()], [b"other"])
