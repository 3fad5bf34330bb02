# SPDX-License-Identifier: GPL-2.0
"""--state new behind NAT, beside the nftables ruleset that it stands for."""

import collections
import socket
import struct

from frames import ACK, ICMP, ICMP6, RST, SYN, icmp_error, summed, tcp, udp
from harness import TestCase, wait_until
from netns import DROPPED, Peer, datagram, delivered, ip, nft, start_forwarding, udp_socket

IP_MTU, IPV6_MTU = 14, 24
FIN = 0x01


class Link(Peer):
    NETWORKS = (("10.0.0.", "fd00::"), ("192.168.1.", "fd00:1::"), ("203.0.113.", "2001:db8:2::"))


class Router:
    """lan - host, which masquerades - hop, with private addresses - an MTU of 1280 - world"""

    def setUp(self):
        self.hop, self.lan = self.closing(Link(self.host, 0)), self.closing(Link(self.host, 1))
        self.world = self.closing(Link(self.hop, 2))
        for router in self.host, self.hop:
            with router:
                start_forwarding()
        with self.hop:
            ip("link set veth2 mtu 1280")
        nft("table inet nat { chain c { type nat hook postrouting priority srcnat;"
            " oifname veth0 masquerade; }; }")
        self.block()

    def block(self):
        self.batch("create office --action accept", "add office 10.9.0.0/16 fd09::/32",
                   "create private", "add private 10.0.0.0/8 192.168.0.0/16 fc00::/7",
                   f"attach office --dev veth0 {self.options}",
                   f"attach private --dev veth0 {self.options} {self.state}")

    def client(self, address, kind):
        with self.lan:
            return self.closing(socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET,
                                              kind))

    def is_answered(self, namespace, address):
        with namespace:
            server = self.closing(udp_socket(address))
        client = self.client(address, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with delivered():
            client.sendto(b"?", server.getsockname())
        asker = server.recvfrom(1)[1]
        self.assertIn(asker[0], (self.hop.host_ip4, self.hop.host_ip6))
        with delivered():
            server.sendto(b"!", asker)
        try:
            return client.recv(1) == b"!"
        except BlockingIOError:
            return False

    def path_mtu(self, address):
        client = self.client(address, socket.SOCK_DGRAM)
        client.connect((address, 9))
        with delivered(), delivered():
            client.send(bytes(1400))
        return client.getsockopt(*(socket.IPPROTO_IPV6, IPV6_MTU) if ":" in address
                                 else (socket.IPPROTO_IP, IP_MTU))

    def verdicts(self):
        hop, lan, world = self.hop, self.lan, self.world
        return {
            "the world answers": [self.is_answered(world, far) for far in (world.ip4, world.ip6)],
            "the hop answers": [self.is_answered(hop, near) for near in (hop.ip4, hop.ip6)],
            "path MTU": [self.path_mtu(far) for far in (world.ip4, world.ip6)],
            "unsolicited": [hop.send(hop.ip4), hop.send(hop.ip6),
                            datagram(hop, hop.ip4, lan, lan.ip4),
                            datagram(hop, hop.ip6, lan, lan.ip6)],
            "office": [hop.send("10.9.0.1"), hop.send("fd09::1")],
            "unlisted": [hop.send("198.51.100.9"), hop.send("3fff::9")],
        }

    VERDICTS = {"the world answers": [True] * 2, "the hop answers": [True] * 2,
                "path MTU": [1280] * 2, "unsolicited": [DROPPED] * 4, "office": [0] * 2,
                "unlisted": [0] * 2}

    def test_verdicts(self):
        self.assertEqual(self.verdicts(), self.VERDICTS)


class Stateful(Router):
    options, state = "", "--state new"

    def test_a_large_upload_finds_the_path_mtu(self):
        with self.world:
            server = self.closing(socket.create_server(("::", 80), family=socket.AF_INET6,
                                                       dualstack_ipv6=True))
        for address in self.world.ip4, self.world.ip6:
            client = self.client(address, socket.SOCK_STREAM)
            client.settimeout(30)
            client.connect((address, 80))
            taker = self.closing(server.accept()[0])
            taker.settimeout(30)
            for _ in range(8):  # each is one segment, or would be, so none is offloaded
                client.sendall(bytes(1400))
                wait_until(lambda: len(taker.recv(1400, socket.MSG_PEEK)) == 1400, "the data")
                taker.recv(1400)
            self.assertLess(client.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG), 1280)


class AheadOfTracking(Stateful, TestCase):
    pass


class BehindTracking(Stateful, TestCase):
    options = "--priority -150"


class Nftables(Router, TestCase):
    def block(self):
        nft("""table inet filter { chain c {
            type filter hook prerouting priority -150
            iifname != veth0 accept
            ip saddr 10.9.0.0/16 accept
            ip6 saddr fd09::/32 accept
            ct state established,related accept
            ip saddr { 10.0.0.0/8, 192.168.0.0/16 } drop
            ip6 saddr fc00::/7 drop
        }; }""")


class Stateless(Router, TestCase):
    options = state = ""
    VERDICTS = {**Router.VERDICTS, "the hop answers": [False] * 2, "path MTU": [1500] * 2}


class Conversations(TestCase):
    """The attachment and nftables each mark the same packets, which are then dropped.

    A bare SYN is new to us even on the ports of a connection, so nftables is told the same.
    """

    OURS, THEIRS, INVALID = 1, 2, 4
    # Inside, what it is translated to, listed, not listed.
    ENDS = (("192.168.1.7", "198.51.100.1", "10.0.0.7", "192.0.2.7"),
            ("2001:db8:1::7", "2001:db8:2::1", "fd00::7", "2001:db8::7"))

    def packet(self, random):
        inside, public, listed, other = random.choice(self.ENDS)
        remote = random.choice((listed, listed, other))
        port, kind = 1024 + random.randrange(12), random.choice(("udp", "echo", "tcp", "tcp"))
        out = random.random() < 0.4

        def between(source, target, ports):
            if kind == "udp":
                return udp(source, target, *ports)
            if kind == "echo":
                proto, types = (ICMP6, (128, 129)) if ":" in source else (ICMP, (8, 0))
                return summed(source, target, proto,
                              struct.pack("!BxxxHH", random.choice(types), port, 1))
            flags = random.choice((SYN, SYN, SYN | ACK, ACK, ACK, RST, FIN | ACK))
            return tcp(source, target, flags, *ports, seq=1 if flags & SYN else 2,
                       ack=2 if flags & ACK else 0)

        if out:
            return between(inside, remote, (port, 443))
        if random.random() < 0.25:
            return icmp_error(listed, public, between(public, remote, (port, 443)))
        return between(remote, public, (443, port))

    def marks(self, options):
        path, random = self.path("prerouting", onward=True, after=-140, setup=[
            "route add default dev eth1", "route add ::/0 dev eth1"]), self.random()
        start_forwarding()
        self.batch("create s --action mark=1/1", "add s 10.0.0.0/8 fc00::/7",
                   f"attach s --state new {options}")
        nft("""table inet t {
            chain judge {
                type filter hook prerouting priority -150
                meta l4proto != tcp ct state established,related accept
                tcp flags & (syn | ack) != syn ct state established,related accept
                ct state invalid meta mark set mark | 4
                ip saddr 10.0.0.0/8 meta mark set mark | 2
                ip6 saddr fc00::/7 meta mark set mark | 2
            }
            chain enforce { type filter hook prerouting priority -130; meta mark & 2 == 2 drop; }
            chain nat {
                type nat hook postrouting priority srcnat
                ip saddr 192.168.1.7 snat ip to 198.51.100.1
                ip6 saddr 2001:db8:1::7 snat ip6 to 2001:db8:2::1
            }
        }""")
        for _ in range(1500):
            path.inject(self.packet(random))
        marks = collections.Counter(path.probe.news()[1])
        spared = self.show("s")["attachments"][0]["skipped"]
        print(f"# marks {dict(marks)}, spared {spared}")
        self.assertEqual(marks.total(), 1500)
        self.assertGreater(min(spared, marks[self.OURS | self.THEIRS]), 50)
        return {mark for mark in marks if bool(mark & self.OURS) != bool(mark & self.THEIRS)}

    def test_behind_tracking_every_verdict_is_the_same(self):
        self.assertEqual(self.marks("--priority -160"), set())

    def test_ahead_of_tracking_they_differ_only_on_invalid_packets_of_a_connection(self):
        self.assertLessEqual(self.marks(""), {self.THEIRS | self.INVALID})
