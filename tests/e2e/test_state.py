# SPDX-License-Identifier: GPL-2.0
"""--state new and --syn judge only the packets that start something."""

import errno
import pathlib

import abi
import frames
from frames import (ACK, DST, DST6, RST, SRC, SRC6, SYN, TCP, UDP, ether, frame, icmp_error, ipv4,
                    tcp, transport, udp)
from harness import TestCase
from netns import nft
from outcomes import HIT, MALFORMED, SKIPPED, OutcomeCase

ENDS = (DST, SRC, "192.0.2.99"), (DST6, SRC6, "2001:db8::99")  # inside, listed, listed router


def connections():
    return pathlib.Path("/proc/thread-self/net/nf_conntrack").read_text().splitlines()


class State:
    """The listed hosts are outside. All frames come by one device, as tracking allows."""

    def setUp(self):
        self.way = self.path("forward", onward=True)
        self.batch("create s", "add s 192.0.2.0/24 2001:db8::/64",
                   f"attach s --state new {self.where}")

    def passes(self, packet):
        self.way.inject(packet)
        return bool(self.way.probe.news()[1])

    def test_replies_pass_and_unsolicited_packets_leave_no_entry(self):
        for inside, listed, _ in ENDS:
            self.assertFalse(self.passes(udp(listed, inside, 53, 1000)))
            self.assertTrue(self.passes(udp(inside, listed, 1000, 53)))
            self.assertTrue(self.passes(udp(listed, inside, 53, 1000)))
            self.assertFalse(self.passes(udp(listed, inside, 53, 1001)))
        self.assertEqual(len(connections()), 2)
        counts = self.show("s")["attachments"][0]
        self.assertEqual([counts[name] for name in ("hits", "misses", "skipped")], [4, 2, 2])

    def test_a_ban_spares_only_connections_that_were_answered(self):
        self.ctl("flush s")
        for inside, listed, _ in ENDS:
            for sent in (udp(listed, inside, 1, 53), udp(inside, listed, 53, 1),
                         udp(listed, inside, 2, 53)):
                self.assertTrue(self.passes(sent))
            self.ctl(f"add s {listed}")
            self.assertEqual([self.passes(udp(listed, inside, port, 53)) for port in (1, 2)],
                             [True, False])

    def test_a_ban_stops_a_new_connection_on_the_ports_of_an_ended_one(self):
        self.ctl("flush s")
        for inside, listed, _ in ENDS:
            for sent in (tcp(listed, inside, SYN), tcp(inside, listed, SYN | ACK, 443, 40000, 1, 2),
                         tcp(listed, inside, ACK, seq=2, ack=2)):
                self.assertTrue(self.passes(sent))
            self.ctl(f"add s {listed}")
            self.assertTrue(self.passes(tcp(listed, inside, RST, seq=2)))
            self.assertFalse(self.passes(tcp(listed, inside, SYN, seq=9000)))

    def test_a_ban_stops_what_opens_a_connection_or_fits_none_on_the_ports_of_an_open_one(self):
        self.ctl("flush s")
        for inside, listed, _ in ENDS:
            for sent in tcp(listed, inside, SYN), tcp(inside, listed, SYN | ACK, 443, 40000, 1, 2):
                self.assertTrue(self.passes(sent))
            self.ctl(f"add s {listed}")
            for flags in SYN, 0, 0x29, 0x01, SYN | 0x01, SYN | RST, 0x3f:
                self.assertFalse(self.passes(tcp(listed, inside, flags, seq=9000)), hex(flags))
            self.assertTrue(self.passes(tcp(listed, inside, ACK, seq=2, ack=2)))

    def test_an_icmp_error_passes_if_it_returns_to_the_sender_of_a_tracked_packet(self):
        for inside, listed, router in ENDS:
            sent = udp(inside, listed, 1000, 53)
            self.assertFalse(self.passes(icmp_error(router, inside, sent)))
            self.assertTrue(self.passes(sent))
            self.assertTrue(self.passes(icmp_error(router, inside, sent)))
            self.assertFalse(self.passes(icmp_error(router, inside + "0", sent)))

    def test_untracked_packets_are_judged(self):
        for inside, listed, _ in ENDS:
            self.assertTrue(self.passes(udp(inside, listed, 1000, 53)))
        nft("table inet t { chain c { type filter hook prerouting priority -320; notrack; }; }")
        for inside, listed, _ in ENDS:
            self.assertFalse(self.passes(udp(listed, inside, 53, 1000)))

    def test_an_allowlist_keeps_replies_and_an_earlier_accept_overrides(self):
        self.batch("detach s", "create home --action pass", f"add home {DST} {DST6}",
                   "create office --action accept", f"attach office {self.where}",
                   f"attach home --state new --miss drop {self.where}")
        for inside, listed, router in ENDS:
            self.ctl(f"add office {router}")
            self.assertEqual([self.passes(sent) for sent in (
                udp(listed, inside, 53, 1), udp(inside, listed, 1, 53), udp(listed, inside, 53, 1),
                udp(router, inside, 53, 1))], [False, True, True, True])


class AheadOfTracking(State, TestCase):
    where = ""

    def test_tracking_is_on_only_while_it_is_asked_for(self):
        self.ctl("attach s --state new --first")
        self.assertTrue(self.passes(udp(DST, SRC, 1, 53)))
        self.ctl("attach s")
        self.assertTrue(self.passes(udp(DST, SRC, 2, 53)))
        self.assertEqual(len(connections()), 1)

    def test_a_priority_ahead_of_reassembly_is_refused(self):
        for hook in "prerouting", "output":
            self.ctl(f"attach s --hook {hook} --state new --priority -400",
                     error=["--state new", "--priority"])
            options = abi.attachment("s", hook, priority=-400, flags=abi.ATTACH_STATE_NEW)
            self.assertEqual(
                self.dev.attempt(abi.Call.ATTACH, options),
                errno.EINVAL)
            self.ctl(f"attach s --hook {hook} --state new --priority -399")
        self.ctl("attach s --hook input --state new --priority -400")


class BehindTracking(State, TestCase):
    where = "--hook forward"


class Narrowing(OutcomeCase):
    def test_syn_skips_all_but_the_first_packet_of_tcp(self):
        self.watch(self.path("ingress"), "ip", SRC, SRC6, options="--syn")
        for source, target in (SRC, DST), (SRC6, DST6):
            self.expect(HIT, tcp(source, target, SYN), tcp(source, target, SYN | 0xc9))
            self.expect(SKIPPED, frame(source),
                        *(tcp(source, target, flags) for flags in (0, ACK, SYN | ACK, RST)))
        self.expect(SKIPPED, ether(ipv4(SRC, DST, TCP, transport(TCP), offset=8)))
        self.expect(MALFORMED, ether(ipv4(SRC, DST, TCP, transport(TCP)[:8], more=True)))

    def test_protocols_add_up(self):
        self.watch(self.path(), "ip", SRC, options="--proto udp,255 --proto icmp")
        self.expect(HIT, *(frame(proto=proto) for proto in (frames.ICMP, UDP, 255)))
        self.expect(SKIPPED, *(frame(proto=proto) for proto in (0, TCP, 16, 18, 254)))
