# SPDX-License-Identifier: GPL-2.0
"""Which packets hold a key."""

import itertools

import abi
import frames
from frames import DMAC, SMAC, SRC, SRC6, TCP, UDP, arp, ether, frame, swapped
from harness import present
from outcomes import FLOW, FLOW6, HIT, MISS, SKIPPED, OutcomeCase

FIELDS = abi.FIELDS[1:abi.FIELDS.index("dev")]  # those that a frame has
COMMON = dict(smac=SMAC, dmac=DMAC, vlan=100, proto=UDP, sport=40000, dport=443)
PACKETS = (dict(COMMON, saddr=SRC, daddr=frames.DST), dict(COMMON, saddr=SRC6, daddr=frames.DST6))
OTHER = dict(smac="02:00:5e:10:00:02", dmac="02:00:5e:10:00:fd", vlan=101, proto=TCP, sport=40001,
             dport=444)


def build(packet):
    packet = dict(packet)
    return frame(tags=[packet.pop("vlan")], **packet)


def variants(packet):
    """The packet, and one for each field that differs from it there alone."""
    yield packet
    for field in FIELDS:
        yield {**packet, field: OTHER.get(field) or packet[field] + "0"}


def project(packet, fields):
    return {field: packet[field] for field in fields}


class Combinations(OutcomeCase):
    def every_key(self, define, match):
        """Tries all 255 keys, 31 at a time, each marking a bit of its own."""
        path = self.path("ingress")
        keys = [fields for size in range(1, 9) for fields in itertools.combinations(FIELDS, size)]
        for start in range(0, len(keys), 31):
            group = list(enumerate(keys[start:start + 31]))
            for bit, fields in group:
                name = f"s{start + bit}"
                self.dev.create(name, define(",".join(fields), abi.mark(1 << bit, 1 << bit)),
                                [abi.key(**project(packet, fields)) for packet in PACKETS])
                self.dev.attach(name, "ingress", "eth0", match=match)
            for stored in PACKETS:
                for packet in variants(stored):
                    mark = path.send(build(swapped(packet) if match == abi.DST else packet))
                    self.assertEqual(
                        [fields for bit, fields in group if mark >> bit & 1],
                        [fields for _, fields in group
                         if project(packet, fields) == project(stored, fields)], packet)
            for bit, _ in group:
                self.dev.detach(f"s{start + bit}")

    def test_every_key_matches_on_its_fields_and_no_others(self):
        self.every_key(abi.spec, abi.SRC)

    def test_match_dst_swaps_every_field_of_every_key(self):
        self.every_key(abi.spec, abi.DST)

    def test_a_filter_takes_every_key(self):
        # So empty that a false positive anywhere in the test is one in 10,000.
        self.every_key(lambda fields, do: abi.filter_spec(100_000, fields, do=do), abi.SRC)


class Keys(OutcomeCase):
    def test_every_bit_of_the_widest_key_counts(self):
        self.watch(self.path("ingress"), ",".join(FIELDS),
                   *(",".join(str(packet[field]) for field in FIELDS) for packet in PACKETS))
        for packet, end in zip(PACKETS, (42, 62)):
            whole = build(packet)
            self.expect(HIT, whole)
            addresses_and_ports = range((30 if packet is PACKETS[0] else 26) * 8, end * 8)
            for bit in (*range(12 * 8), *range(14 * 8 + 4, 16 * 8), *addresses_and_ports):
                changed = bytearray(whole)
                changed[bit // 8] ^= 0x80 >> bit % 8
                self.expect(MISS, changed)

    def test_field_order_changes_how_a_key_is_written_and_nothing_else(self):
        path = self.path()
        for key, text in ("saddr,proto,dport", f"{SRC},udp,443"), ("dport,saddr", f"443,{SRC}"):
            self.watch(path, key, text)
            self.expect(HIT, frame(), frame(sport=1))
            self.expect(MISS, frame(dport=40000, sport=443), frame("192.0.2.8"))

    def test_one_set_holds_both_families_and_keeps_them_apart(self):
        self.watch(self.path("ingress"), "ip", SRC, SRC6, "32.1.13.185")
        self.expect(HIT, frame(SRC), frame(SRC6))
        self.expect(MISS, frame("c000:207::"), frame("::c000:207"), frame("32.1.13.184"),
                    frame("2001:db9::"))

    def test_all_zero_keys_are_ordinary(self):
        path, zero = self.path("ingress"), "00:00:00:00:00:00"
        for key, text, other, packet in (
                ("ip", "0.0.0.0", "::", frame("0.0.0.0")),
                ("ip", "::", "0.0.0.0", frame("::")),
                ("mac", zero, SMAC, frame(smac=zero)),
                ("vlan", "0", "1", frame()),
                ("flow", "0,0.0.0.0,0,0.0.0.0,0", FLOW, frame("0.0.0.0", "0.0.0.0", 0))):
            self.watch(path, key, other)
            self.expect(MISS, packet)
            self.ctl("add", "watched", text)
            self.expect(HIT, packet)

    def test_five_protocols_have_ports_and_the_rest_have_zeros(self):
        path = self.path("ingress")
        self.dev.create("s", abi.spec("sport,dport"), [
            abi.entry(abi.key(sport=40000, dport=443), abi.mark(1)),
            abi.entry(abi.key(), abi.mark(2))])
        self.dev.attach("s", "ingress", "eth0")
        stepped_over = frames.HOP, frames.ROUTING, frames.FRAGMENT, frames.DESTINATION
        for source, others in (SRC, ()), (SRC6, stepped_over):
            marks = {proto: path.send(frame(source, proto=proto))
                     for proto in range(256) if proto not in others}
            self.assertEqual({proto: mark for proto, mark in marks.items() if mark != 2},
                             dict.fromkeys((TCP, UDP, frames.DCCP, frames.SCTP, frames.UDPLITE), 1))

    def test_vlan_is_the_first_tag_whose_id_is_not_zero(self):
        for hook in present("ingress", "egress", "bridge"):
            with self.namespace():
                self.dev = self.closing(abi.Device())
                self.watch(self.path(hook), "vlan", "100")
                self.expect(HIT, *(frame(tags=tags) for tags in (
                    [100], [100, 200], [0, 100], [0xe000, 0, 100, 5], [0xf000 | 100],
                    [(frames.ETH_8021AD, 100), 200])), arp(tags=[100]))
                self.expect(MISS, frame(), frame(tags=[0]), frame(tags=[200, 100]))

    def test_frames_that_are_not_ip_have_macs_and_no_addresses(self):
        path = self.path("ingress")
        others = arp(), ether(bytes(46), 0x88b5), ether(b"\x42\x42\x03" + bytes(43), 46)
        self.watch(path, "mac", SMAC)
        self.expect(HIT, *others)
        for key, text in (("ip", SRC), ("proto", "0"), ("dport", "0"),
                          ("smac,saddr", f"{SMAC},{SRC}")):
            self.watch(path, key, text)
            self.expect(SKIPPED, *others)

    def test_the_header_that_an_icmp_error_quotes_is_not_the_key(self):
        self.watch(self.path(), "flow", FLOW, FLOW6)
        self.expect(MISS, *(
            ether(frames.ip(source, target, proto, bytes([kind]) + bytes(7) + frame(source)[14:]))
            for source, target, proto, kind in ((SRC, frames.DST, frames.ICMP, 3),
                                                (SRC6, frames.DST6, frames.ICMP6, 1))))
