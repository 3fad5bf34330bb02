# SPDX-License-Identifier: GPL-2.0
"""reject answers at once, and only what may be answered."""

import errno
import socket

import frames
from frames import (ACK, DST, DST6, RST, SRC, SRC6, SYN, TCP, UDP, ether, frame, icmp_error, ipv4,
                    ipv6, summed, tcp, transport, udp)
from harness import TestCase, at_hooks, present
from netns import DROPPED, datagram, ip, nft, start_forwarding, sysctl
from paths import Probe


class Connections(TestCase):
    def refusal(self, sender, target, kind):
        """The error that a socket meets. A port is open at @target's end."""
        with sender:
            client = socket.socket(socket.AF_INET6 if ":" in target else socket.AF_INET, kind)
        with client, self.assertRaises(OSError) as caught:
            client.settimeout(10)
            client.connect((target, 80))
            client.send(b"cuckoo")
            client.recv(16)
        return caught.exception.errno

    def refused_at(self, hook, sender, receiver, targets):
        with receiver:
            self.closing(socket.create_server(("::", 80), family=socket.AF_INET6,
                                              dualstack_ipv6=True))
            self.closing(socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)).bind(("::", 80))
        self.batch("create s --key dport --action reject", "add s 80", f"attach s --hook {hook}")
        self.assertEqual([self.refusal(sender, target, socket.SOCK_STREAM) for target in targets],
                         [errno.ECONNREFUSED] * 2)
        self.assertEqual([self.refusal(sender, target, socket.SOCK_DGRAM) for target in targets],
                         [errno.EPERM] * 2 if sender is self.host
                         else [errno.EHOSTUNREACH, errno.EACCES])
        self.assertEqual(self.show("s")["attachments"][0]["dropped"], 4)

    def traffic_for_the_host_is_refused(self, hook):
        near = self.peer()
        self.refused_at(hook, near, self.host, (near.host_ip4, near.host_ip6))

    def traffic_from_the_host_is_refused(self, hook):
        near = self.peer()
        self.refused_at(hook, self.host, near, (near.ip4, near.ip6))

    def forwarded_traffic_is_refused(self, hook):
        near, far = self.peer(), self.peer(1)
        start_forwarding()
        self.refused_at(hook, near, far, (far.ip4, far.ip6))

    def test_the_answer_gets_past_a_ruleset_that_goes_by_state(self):
        nft("""table inet t { chain c { type filter hook output priority 0; policy drop;
               ct state established,related accept; }; }""")
        self.traffic_for_the_host_is_refused("prerouting")

    def test_the_answer_gets_past_the_sets_own_attachments_on_the_way_out(self):
        near = self.peer()
        self.batch("create out", f"add out {near.ip4} {near.ip6}",
                   *(f"attach out --match dst --dev veth0 --hook {hook}"
                     for hook in present("output", "postrouting", "egress")))
        self.refused_at("prerouting", near, self.host, (near.host_ip4, near.host_ip6))
        self.assertIs(datagram(self.host, near.host_ip4, near, near.ip4), DROPPED)

    def test_in_a_vrf_the_answer_leaves_by_the_vrf(self):
        near, uplink = self.peer(1), self.peer()
        ip("link add red type vrf table 10", "link set red up", "link set veth1 master red",
           f"address add {near.host_ip6}/64 dev veth1 nodad",
           *(f"neighbour replace {address} lladdr {near.mac} dev veth1"
             for address in (near.ip4, near.ip6)))
        with uplink:
            leaks = self.closing(Probe("prerouting", unless="ip6 daddr ff00::/8"))
        self.refused_at("prerouting", near, self.host, (near.host_ip4, near.host_ip6))
        self.assertEqual(leaks.news()[0], 0)


at_hooks(Connections, Connections.traffic_for_the_host_is_refused, "prerouting", "input")
at_hooks(Connections, Connections.traffic_from_the_host_is_refused, "output", "postrouting")
at_hooks(Connections, Connections.forwarded_traffic_is_refused,
         "prerouting", "forward", "postrouting")


class Silence(TestCase):
    def setUp(self):
        self.way = self.path()
        ip(f"address add {DST}/24 dev eth0", f"address add {DST6}/64 dev eth0 nodad",
           "route add default dev eth0", "route add ::/0 dev eth0")
        for name in "net/ipv4/icmp_ratelimit", "net/ipv6/icmp/ratelimit":
            sysctl(name, 0)
        self.batch("create s --action pass", "attach s --miss reject")
        self.way.eth0.read()

    def answers(self, *sent):
        self.assertDrops(self.way, *sent)
        return len(self.way.eth0.read())

    def test_nothing_answers_a_reset_or_an_icmp_error(self):
        for source, target in (SRC, DST), (SRC6, DST6):
            self.assertEqual(self.answers(tcp(source, target, SYN), tcp(source, target, ACK),
                                          udp(source, target)), 3)
            self.assertEqual(self.answers(tcp(source, target, RST), tcp(source, target, RST | ACK),
                                          icmp_error(source, target, frame(target, source))), 0)

    def test_nothing_answers_a_broadcast_or_a_multicast(self):
        for source, target in ((SRC, "255.255.255.255"), (SRC, "198.51.100.255"),
                               (SRC, "224.0.0.1"), ("198.51.100.255", DST), (SRC6, "ff02::1")):
            self.assertEqual(self.answers(tcp(source, target, SYN), udp(source, target)), 0, target)
        for source, target in (SRC, DST), (SRC6, DST6):
            self.assertEqual(self.answers(b"\xff" * 6 + tcp(source, target, SYN)[6:]), 0)

    def test_nothing_answers_a_wrong_checksum(self):
        for source, target in (SRC, DST), (SRC6, DST6):
            self.assertEqual(self.answers(*(summed(source, target, proto, transport(proto))[:-1]
                                            + b"!" for proto in (TCP, UDP))), 0)

    def test_nothing_answers_a_later_fragment(self):
        for proto in TCP, UDP:
            # These would pass for whole packets, checksum and all.
            four = summed(SRC, DST, proto, transport(proto))[34:]
            six = summed(SRC6, DST6, proto, transport(proto))[54:]
            self.assertEqual(self.answers(
                ether(ipv4(SRC, DST, proto, four, offset=8)),
                ether(ipv6(SRC6, DST6, frames.FRAGMENT, frames.fragment(proto, 8) + six))), 0)

    def test_a_dry_run_and_the_hooks_for_frames_do_not_answer(self):
        self.ctl("attach s --miss reject --dry-run")
        self.assertPasses(self.way, tcp(SRC, DST, SYN))
        self.ctl("attach s --miss reject --hook ingress --dev eth0")
        self.way.inject(tcp(SRC, DST, SYN))
        self.assertEqual(self.way.eth0.read(), [])
        self.assertEqual([each["dropped"] for each in self.show("s")["attachments"]], [1, 1])
