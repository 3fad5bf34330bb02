# SPDX-License-Identifier: GPL-2.0
"""The dev field, and what ARP and neighbour discovery announce."""

import json
import os
import socket
import subprocess

import frames
from frames import DMAC, ICMP6, SMAC, SRC, SRC6, address, arp, ether, frame, ipv6, mac
from harness import TestCase, at_hooks, heavy, wait_until
from netns import Namespace, datagram, delivered, ip, nft, sysctl
from outcomes import HIT, MALFORMED, MISS, SKIPPED, OutcomeCase

OTHER_MAC, OTHER, OTHER6 = "02:00:5e:10:00:02", "192.0.2.8", "2001:db8:8::8"
SOLICITATION, ADVERTISEMENT = 135, 136


def link_option(kind, claimed):
    return bytes([kind, 1]) + mac(claimed)


def discovery(kind, source, target, options=b"", before=None, **link):
    message = bytes([kind]) + bytes(7) + address(target) + options
    proto, message = (before[0], before[1] + message) if before else (ICMP6, message)
    return ether(ipv6(source, "ff02::1", proto, message, ttl=255), **link)


def advertisement(source, target, smac, claimed):
    """One that a host obeys: it has the override flag, and a right checksum."""
    message = bytes([ADVERTISEMENT, 0, 0, 0, 0x20, 0, 0, 0]) + address(target)
    summed = frames.summed(source, "ff02::1", ICMP6, message + link_option(2, claimed))
    return ether(ipv6(source, "ff02::1", ICMP6, summed[54:], ttl=255), smac=smac,
                 dmac="33:33:00:00:00:01")


class Neighbours(OutcomeCase):
    def guard(self, hook, *more):
        self.watch(self.path(hook), "dev,smac,saddr", f"eth0,{SMAC},{SRC}",
                   f"eth0,{SMAC},2001:db8::/64", f"eth1,{OTHER_MAC},{OTHER}", *more,
                   options="--neighbours")

    def a_guest_announces_only_what_is_its_own(self, hook):
        self.guard(hook)
        own = link_option(2, SMAC)
        self.expect(HIT, frame(), frame(SRC6), arp(), arp(tags=[5, 6]),
                    discovery(ADVERTISEMENT, SRC6, "2001:db8::8", own),
                    discovery(SOLICITATION, SRC6, OTHER6, link_option(1, SMAC)))
        self.expect(MISS, frame(OTHER, smac=OTHER_MAC), arp(OTHER), arp(OTHER, tags=[5, 6]),
                    arp()[:22] + mac(OTHER_MAC) + arp()[28:],
                    arp()[:6] + mac(OTHER_MAC) + arp()[12:],
                    discovery(ADVERTISEMENT, SRC6, OTHER6, own),
                    discovery(ADVERTISEMENT, OTHER6, SRC6, own),
                    discovery(ADVERTISEMENT, SRC6, SRC6, link_option(2, OTHER_MAC)),
                    discovery(SOLICITATION, SRC6, SRC6, link_option(14, SMAC)
                              + link_option(1, OTHER_MAC)),
                    discovery(ADVERTISEMENT, SRC6, OTHER6,
                              before=(frames.DESTINATION, frames.extension(ICMP6))))

    def test_a_probe_is_judged_with_the_zero_address(self):
        self.guard("ingress")
        probes = arp("0.0.0.0", SRC), discovery(SOLICITATION, "::", SRC6)
        self.expect(MISS, *probes)
        self.ctl(f"add watched eth0,{SMAC},0.0.0.0 eth0,{SMAC},::")
        self.expect(HIT, *probes)

    def test_so_is_a_frame_without_an_address_if_the_key_has_its_mac(self):
        def others(**link):
            return (ether(bytes(46), 0x88b5, **link), ether(bytes(40), 0xc021, pppoe=True, **link),
                    arp(**link)[:18] + b"\x08" + arp()[19:])

        self.guard("bridge", f"eth0,{SMAC},0.0.0.0")
        self.expect(HIT, *others())
        self.expect(MISS, *others(smac=OTHER_MAC))
        self.batch("detach watched", "destroy watched")
        self.watch(self.watched, "ip", "0.0.0.0/8", options="--neighbours")
        self.expect(SKIPPED, *others())

    def test_an_announcement_that_cannot_be_read_is_malformed(self):
        self.guard("ingress")
        own = link_option(2, SMAC)
        self.expect(MALFORMED, arp()[:40],
                    discovery(ADVERTISEMENT, SRC6, SRC6, own + link_option(2, OTHER_MAC)),
                    discovery(ADVERTISEMENT, SRC6, SRC6, bytes(8)),
                    discovery(ADVERTISEMENT, SRC6, SRC6, link_option(14, SMAC) * 65),
                    discovery(ADVERTISEMENT, SRC6, SRC6,
                              before=(frames.FRAGMENT, frames.fragment(ICMP6))),
                    ether(ipv6(SRC6, "ff02::1", frames.FRAGMENT,
                               frames.fragment(frames.DESTINATION))))

    def test_a_hit_that_drops_wins_over_a_miss_that_does_not(self):
        path = self.path("bridge")
        self.batch("create s", f"add s {OTHER} {OTHER6}", "attach s --hook bridge --neighbours")
        self.assertDrops(path, arp(OTHER), discovery(ADVERTISEMENT, SRC6, OTHER6),
                         discovery(ADVERTISEMENT, OTHER6, SRC6))
        self.assertPasses(path, arp(), discovery(ADVERTISEMENT, SRC6, SRC6))

    def test_a_key_of_one_mac_is_looked_up_in_any_frame(self):
        self.watch(self.path("bridge"), "mac", SMAC, options="--neighbours")
        self.expect(HIT, arp(), frame(SRC6), ether(bytes(46), 0x88b5))
        self.expect(MISS, arp(tags=[5, 6]).replace(mac(SMAC) + address(SRC),
                                                   mac(OTHER_MAC) + address(SRC)))

    def test_without_the_option_arp_has_no_address(self):
        self.watch(self.path("bridge"), "dev,saddr", f"eth0,{SRC}")
        self.expect(SKIPPED, arp(OTHER))


class Guest(Namespace):
    """Guest number @n, on the port tap@n of br0."""

    def __init__(self, n):
        super().__init__()
        self.port, self.mac, self.ip4, self.ip6, self.link_local = self.identity(n)
        ip(f"link add {self.port} type veth peer name eth0 address {self.mac} netns {self.path}",
           f"link set {self.port} master br0 up")
        with self:
            ip("link set eth0 up", f"address add {self.ip4}/16 dev eth0",
               f"address add {self.ip6}/32 dev eth0", f"address add {self.link_local}/64 dev eth0")
            self.raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        wait_until(lambda: "state forwarding" in ip(f"link show {self.port}", options=["-d"]))

    @staticmethod
    def identity(n):
        return (f"tap{n}", f"02:00:5e:20:{n >> 8:02x}:{n & 255:02x}", f"10.1.{n >> 8}.{n & 255}",
                f"2001:db8:{n:x}::7", f"fe80::{n:x}")

    def send(self, *sent):
        with delivered():
            for each in sent:
                self.raw.sendto(each, ("eth0", 0))

    def close(self):
        self.raw.close()
        super().close()


class Hypervisor:
    """One set holds 1,000 guests, of which two run. The bridge is their gateway."""

    GUESTS, GATEWAY = range(1, 1001), ("10.1.255.1", "2001:db8::1")

    def setUp(self):
        ip(f"link add br0 address {DMAC} type bridge mcast_snooping 0 no_linklocal_learn 1",
           "link set br0 up", f"address add {self.GATEWAY[0]}/16 dev br0",
           f"address add {self.GATEWAY[1]}/32 dev br0")
        self.victim, self.forger = self.closing(Guest(500)), self.closing(Guest(1000))
        adds = ["add guests" + "".join(f" {port},{own_mac},{own}" for own in
                                       (ip4, "0.0.0.0", ip6[:-1] + "/64", link_local, "::"))
                for port, own_mac, ip4, ip6, link_local in map(Guest.identity, self.GUESTS)]
        self.batch("create guests --key dev,smac,saddr --action pass", *adds,
                   f"attach guests {self.where} --neighbours --miss drop")

    def forgeries(self, n):
        """What the forger would send to pass for guest @n, or to draw its traffic."""
        me, (_, its_mac, ip4, ip6, _) = self.forger, Guest.identity(n)
        gateway4, gateway6 = self.GATEWAY
        return [frame(ip4, gateway4, smac=me.mac), frame(ip6, gateway6, smac=me.mac),
                frame(me.ip4, gateway4, smac=its_mac), frame(ip4, gateway4, smac=its_mac),
                ether(bytes(46), 0x88b5, smac=its_mac), arp(ip4, gateway4, smac=me.mac),
                arp(me.ip4, gateway4, smac=me.mac)[:22] + arp(me.ip4, gateway4, smac=its_mac)[22:],
                advertisement(me.ip6, ip6, me.mac, me.mac),
                advertisement(me.ip6, me.ip6, me.mac, its_mac)]

    def reaches_gateway(self, guest):
        for own, gateway in zip((guest.ip4, guest.ip6), self.GATEWAY):
            wait_until(lambda: datagram(guest, own, self.host, gateway) == 0, "the gateway")
            wait_until(lambda: datagram(self.host, gateway, guest, own) == 0, "the guest")

    def whereabouts(self):
        """The MACs that the gateway has for the victim's addresses, and the port of its own."""
        known = json.loads(ip("neighbour show dev br0", options=["-j"]))
        macs = {each["dst"]: each.get("lladdr") for each in known}
        learnt = json.loads(subprocess.check_output(
            ["bridge", "-j", "fdb", "get", self.victim.mac, "br", "br0"]))
        return macs[self.victim.ip4], macs[self.victim.ip6], learnt[0]["ifname"]

    def test_a_guest_cannot_draw_the_traffic_of_another(self):
        victim, forger = self.victim, self.forger
        sysctl("net/ipv4/neigh/br0/locktime", 0)
        attack = self.forgeries(500) + [
            ether(bytes(46), 0x88cc, smac=victim.mac, dmac=f"01:80:c2:00:00:{last}")
            for last in ("00", "03", "0e")]
        self.reaches_gateway(victim)
        # Any frame of the victim's, such as an MLD report, would undo a theft.
        nft(f"""table netdev mute {{
            chain c {{ type filter hook ingress device {victim.port} priority 0; policy drop; }}
        }}""")
        forger.send(*attack)
        self.assertEqual(self.whereabouts(), (victim.mac, victim.mac, victim.port))
        self.ctl("detach guests")
        forger.send(*attack)
        self.assertEqual(self.whereabouts(), (forger.mac, forger.mac, forger.port))

    def test_every_forgery_is_dropped(self):
        """Of every tenth guest, or with $ALL_GUESTS of each."""
        def dropped():
            return sum(each["dropped"] for each in self.show("guests")["attachments"])

        self.forger.send(*self.forgeries(1000))
        self.assertEqual(dropped(), 0)
        others = self.GUESTS[:-1:1 if os.environ.get("ALL_GUESTS") else 10]
        for n in others:
            self.forger.send(*self.forgeries(n))
        self.assertEqual(dropped(), 9 * len(others))

    def test_a_guest_gets_its_lease_and_finds_its_neighbours(self):
        victim, forger = self.victim, self.forger
        settings = self.file(f"interface br0\nstart {victim.ip4}\nend {victim.ip4}\n"
                             f"static_lease {victim.mac} {victim.ip4}\n"
                             f"lease_file {self.file('', 'leases')}\npidfile {self.tmp}/pid\n")
        server = self.enterContext(subprocess.Popen(["busybox", "udhcpd", "-f", settings],
                                                    stderr=subprocess.DEVNULL))
        self.addCleanup(server.kill)
        with victim:
            client = subprocess.run("busybox udhcpc -i eth0 -nqf -T1 -t30 -s /bin/true".split(),
                                    capture_output=True, text=True)
            self.assertIn(f"lease of {victim.ip4} obtained", client.stderr)
            sysctl("net/ipv6/conf/eth0/accept_dad", 1)
            sysctl("net/ipv6/conf/eth0/router_solicitation_delay", 0)
            sysctl("net/ipv6/neigh/eth0/retrans_time_ms", 100)
            ip(f"address add {victim.ip6}8/32 dev eth0")
            wait_until(lambda: "tentative" not in ip("address show"), "the address to be usable")
        self.reaches_gateway(victim)
        for ends in (victim.ip4, forger.ip4), (victim.ip6 + "8", forger.ip6):
            wait_until(lambda: datagram(victim, ends[0], forger, ends[1]) == 0, "the neighbour")
        self.assertEqual({each["dropped"] for each in self.show("guests")["attachments"]}, {0})


@heavy
class AtTheBridge(Hypervisor, TestCase):
    where = "--hook bridge"


@heavy
class AtEachPort(Hypervisor, TestCase):
    where = "--hook ingress --dev tap500 --dev tap1000"


class DevField(TestCase):
    def test_in_a_vrf_it_is_the_member(self):
        path = self.path("forward")
        ip("link add red type vrf table 10", "link set red up", "link set eth0 master red",
           "link set eth1 master red", "route add default dev eth1 table 10")
        self.batch("create s --key dev --action mark=1", "add s eth0 eth1")
        for hook in "prerouting", "forward":
            self.batch(f"attach s --hook {hook}")
            self.assertPasses(path, frame(), mark=1)
            self.ctl("detach s")


at_hooks(Neighbours, Neighbours.a_guest_announces_only_what_is_its_own,
         "ingress", "egress", "bridge")
