# SPDX-License-Identifier: GPL-2.0
"""Loopback, neighbour discovery and MLD are skipped, and nothing that only resembles them."""

import abi
import frames
from frames import DST6, ICMP6, SMAC, SRC, SRC6, ether, frame, ipv6
from harness import present, wait_until
from netns import DROPPED, datagram, ip
from outcomes import HIT, MISS, SKIPPED, OutcomeCase
from paths import UNSEEN

DISCOVERY, MLD = (133, 134, 135, 136, 137), (130, 131, 132, 143)
LINK_LOCAL = "fe80::7"
ROUTER_ALERT = bytes([ICMP6, 0, 5, 2, 0, 0, 1, 0])


def icmp6(kind, source=SRC6, ttl=255, target="ff02::1"):
    return ether(ipv6(source, target, ICMP6, bytes([kind]) + bytes(23), ttl=ttl))


def mld(kind, source=LINK_LOCAL, ttl=1):
    return ether(ipv6(source, "ff02::1", frames.HOP, ROUTER_ALERT + bytes([kind]) + bytes(23),
                      ttl=ttl))


class Loopback(OutcomeCase):
    def looped(self):
        return [datagram(self.host, address, self.host, address)
                for address in ("127.0.0.1", "::1", SRC)]

    def test_is_skipped_unless_the_device_is_named(self):
        ip("link set lo up", "link add own type dummy", "link set own up",
           f"address add {SRC}/24 dev own")
        self.dev.create("s", items=["127.0.0.0/8", "::1", SRC])
        for hook in "prerouting", "input", "output", "postrouting":
            self.dev.attach("s", hook)
        self.assertEqual(self.looped(), [0] * 3)
        self.assertEqual([a.packets[:] for a in self.dev.attachments()], [[0, 0, 3, 0]] * 4)
        for hook in present("prerouting", "input", "output", "postrouting", "ingress", "egress"):
            self.dev.attach("s", hook, "lo")
            self.assertEqual(self.looped(), [DROPPED] * 3, hook)
            self.dev.detach("s", hook, "lo")

    def test_is_no_miss_for_an_allowlist(self):
        ip("link set lo up", f"address add {SRC}/32 dev lo")
        self.batch("create s --action pass", "attach s --hook input --miss drop")
        self.assertEqual(self.looped(), [0] * 3)

    def test_a_loopback_address_from_outside_is_matched(self):
        self.watch(self.path(), "ip", "127.0.0.0/8")
        self.expect(HIT, frame("127.0.0.1"))


class Discovery(OutcomeCase):
    def test_ipv6_finds_its_neighbour_through_an_allowlist(self):
        peer = self.peer(discover=True)
        self.batch("create s --key proto,dport --action pass", "add s udp,5000",
                   "attach s --miss drop", "attach s --hook output --miss drop")
        wait_until(lambda: peer.send(SRC6, dport=5000) == 0, "the neighbour")
        self.assertEqual(peer.send(SRC6, dport=5001), DROPPED)

    def test_only_these_types_with_these_hop_limits_are_skipped(self):
        self.watch(self.path(), "ip", "::/0")
        for build, exempt in (icmp6, DISCOVERY), (mld, MLD):
            outcomes = {kind: self.outcome(build(kind)) for kind in (1, 2, *range(127, 146), 255)}
            self.assertEqual({kind: got for kind, got in outcomes.items() if got != HIT},
                             dict.fromkeys(exempt, SKIPPED))

    def test_discovery_that_has_crossed_a_router_is_matched(self):
        self.watch(self.path(), "ip", "::/0")
        self.expect(HIT, *(icmp6(kind, source, ttl) for kind in DISCOVERY
                           for source in (SRC6, LINK_LOCAL) for ttl in (254, 1)))

    def test_a_router_forwards_nothing_in_the_guise_of_discovery(self):
        path = self.path("forward")
        self.batch("create s", f"add s {SRC6}", "attach s")
        for kind in DISCOVERY:
            self.assertEqual(path.send(icmp6(kind, "2001:db8::8", target=DST6)), 0)
            self.assertEqual(path.send(icmp6(kind, target=DST6)), UNSEEN)

    def test_only_discovery_for_this_link_is_skipped(self):
        own = "2001:db8::1"
        self.watch(self.path(setup=[f"address add {own}/64 dev eth0 nodad"]), "ip", "::/0")
        self.expect(SKIPPED, *(icmp6(135, target=to) for to in (own, "fe80::1", "ff02::1:ff00:1")))
        self.expect(HIT, *(icmp6(135, target=to) for to in (DST6, "2001:db8::2", "ff0e::1")))
        body = bytes([135]) + bytes(23)
        self.expect(HIT, *(ether(ipv6(SRC6, own, kind, header + body, ttl=255)) for kind, header in
                           ((frames.ROUTING, frames.extension(ICMP6)),
                            (frames.FRAGMENT, frames.fragment(ICMP6)))))

    def test_keys_without_an_address_are_exempt_too(self):
        path = self.path()
        for key, listed in ("dev", "eth0"), ("proto", "58"):
            self.watch(path, key, listed)
            self.expect(SKIPPED, icmp6(135), mld(143))
            self.expect(HIT, icmp6(128), icmp6(135, target=DST6))

    def test_mld_must_come_from_the_link(self):
        self.watch(self.path(), "ip", "::/0")
        self.expect(SKIPPED, mld(143, "::"), mld(131, "febf::1"))
        self.expect(HIT, mld(143, SRC6), mld(143, "fec0::1"), mld(130, ttl=2), mld(130, ttl=255))

    def test_other_packets_with_the_same_first_byte_are_matched(self):
        self.watch(self.path(), "ip", "::/0", SRC)
        body = bytes([135]) + bytes(23)
        self.expect(HIT, ether(ipv6(SRC6, DST6, frames.UDP, body, ttl=255)),
                    ether(frames.ipv4(SRC, frames.DST, ICMP6, body, ttl=255)),
                    ether(ipv6(SRC6, DST6, frames.FRAGMENT, frames.fragment(ICMP6, 8) + body,
                               ttl=255)),
                    ether(ipv6(SRC6, DST6, ICMP6, b"", ttl=255)) + body)

    def test_keys_with_a_mac_are_not_exempt(self):
        path = self.path()
        self.watch(path, "mac", SMAC)
        self.expect(HIT, icmp6(135), mld(143))
        self.watch(path, "dmac,saddr")
        self.expect(MISS, icmp6(135), mld(143))

    def test_the_exemption_holds_at_the_ip_hooks_alone(self):
        at_ip = "input", "output", "postrouting"
        for hook in present(*at_ip, "ingress", "egress", "bridge"):
            with self.namespace():
                self.dev = self.closing(abi.Device())
                self.watch(self.path(hook), "ip", SRC6)
                self.expect(SKIPPED if hook in at_ip else HIT, icmp6(135, target=DST6))
