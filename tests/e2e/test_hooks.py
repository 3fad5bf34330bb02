# SPDX-License-Identifier: GPL-2.0
"""What each hook sees, and where it stands among the rest of netfilter."""

import errno
import socket

import abi
import frames
from frames import DMAC, DST, DST6, SMAC, SRC, SRC6, UDP, arp, ether, frame, ipv4, ipv6, transport
from harness import TestCase, at_hooks, present
from netns import DROPPED, datagram, ip, nft, start_forwarding
from outcomes import FLOW, FLOW6, HIT, MISS, SKIPPED, OutcomeCase
from paths import IFF_TUN, Probe, Tap

LINK_HOOKS = "ingress", "egress", "bridge"


class EachHook(OutcomeCase):
    def supplies_the_keys_that_it_can_and_refuses_the_rest(self, hook):
        path = self.path(hook)
        self.batch("create hosts", f"add hosts {SRC} {SRC6}", f"attach hosts {path.where}")
        self.assertDrops(path, frame(), frame(SRC6))
        self.assertPasses(path, frame("192.0.2.8"), frame("2001:db8::8"))
        self.dev.detach("hosts")

        self.watch(path, "flow", FLOW, FLOW6)
        self.expect(HIT, frame(), frame(SRC6))
        self.expect(MISS, frame(dport=80), frame(SRC6, sport=1))

        if hook in ("output", "postrouting"):
            self.refused("smac", path)
            self.refused("saddr,dmac", path)
        else:
            self.watch(path, "smac,dmac", f"{SMAC},{DMAC}")
            self.expect(HIT, frame(), frame(SRC6), *[arp()] * (hook in LINK_HOOKS))
            self.expect(MISS, frame(smac="02:00:5e:10:00:02"))
        if hook not in LINK_HOOKS:
            self.refused("vlan", path)

    def refused(self, key, path):
        name = key.replace(",", "-")
        self.dev.create(name, abi.spec(key))
        self.ctl(f"attach {name} {path.where}", error=path.hook)
        with self.assertErrno(errno.EADDRNOTAVAIL):
            self.dev.attach(name, path.hook)


at_hooks(EachHook, EachHook.supplies_the_keys_that_it_can_and_refuses_the_rest, *abi.HOOKS)


class Routes(TestCase):
    def test_each_hook_sees_the_traffic_of_its_own_route(self):
        left, right = self.peer(0), self.peer(1)
        start_forwarding()
        self.dev.create("s", abi.spec("dport"), [abi.key(dport=5000)])
        routes = {"in": (left, self.host), "through": (left, right), "out": (self.host, right)}
        ends = {left: (left.ip4, left.ip6), right: (right.ip4, right.ip6),
                self.host: (right.host_ip4, right.host_ip6)}
        for hook, dev, blocked in (
                ("prerouting", "", "in through"), ("input", "", "in"), ("forward", "", "through"),
                ("output", "", "out"), ("postrouting", "", "through out"),
                ("prerouting", "veth0", "in through"), ("prerouting", "veth1", ""),
                ("input", "veth0", "in"), ("input", "veth1", ""),
                ("forward", "veth0", "through"), ("forward", "veth1", ""),
                ("output", "veth1", "out"), ("output", "veth0", ""),
                ("postrouting", "veth1", "through out"), ("postrouting", "veth0", ""),
                ("ingress", "veth0", "in through"), ("ingress", "veth1", ""),
                ("egress", "veth1", "through out"), ("egress", "veth0", ""), ("bridge", "", "")):
            if not present(hook):
                continue
            self.dev.attach("s", hook, dev)
            for family in 0, 1:
                lost = [name for name, (a, b) in routes.items() if datagram(
                    a, ends[a][family], b, ends[b][family], dport=5000) is DROPPED]
                self.assertEqual(lost, blocked.split(), (hook, dev, family))
            self.dev.detach("s")

    def test_a_bridge_neither_forwards_nor_delivers_what_is_dropped(self):
        path = self.path("bridge", onward=True)
        local = self.closing(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
        local.bind(("br0", frames.ETH_ARP))
        local.setblocking(False)
        self.batch("create s --key mac", f"add s {SMAC}", "attach s --hook bridge --dev eth0")
        listed, other = (arp(smac=smac, dmac="ff:ff:ff:ff:ff:ff")
                         for smac in (SMAC, "02:00:5e:10:00:02"))
        path.inject(listed)
        path.inject(other)
        self.assertEqual((path.eth1.read(), local.recv(100)), ([other], other))
        path.eth1.write(listed)
        self.assertEqual(path.eth0.read(), [listed])

    def test_the_bridge_hook_leaves_stp_lldp_and_eapol_alone(self):
        path = self.path("bridge")
        self.batch("create s --key mac", f"add s {SMAC}", "attach s --hook bridge")
        for ethertype, group in (0x88cc, "0e"), (0x888e, "03"):
            local = self.closing(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
            local.bind(("eth0", ethertype))
            local.setblocking(False)
            sent = ether(bytes(46), ethertype, dmac=f"01:80:c2:00:00:{group}")
            path.inject(sent)
            self.assertEqual(local.recv(100), sent)
        bpdu = ether(b"\x42\x42\x03" + bytes(43), 46, dmac="01:80:c2:00:00:00")
        self.assertPasses(path, bpdu)  # a bridge with STP off relays it
        self.assertDrops(path, frame(), frame(dmac="01:80:c2:00:00:00"))

    def test_a_device_with_no_link_header_has_addresses_and_no_macs(self):
        tun = self.closing(Tap("tun0", kind=IFF_TUN))
        ip("link set tun0 up")
        sender = self.closing(socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0))
        self.dev.create("hosts", abi.spec(do=abi.mark(1, 1)), [SRC, SRC6])
        self.dev.create("macs", abi.spec("smac", abi.PASS))
        for hook in present("prerouting", "ingress", "egress"):
            probe = self.closing(Probe(hook, "tun0", onward=True))
            self.dev.attach("hosts", hook, "tun0")
            self.dev.attach("macs", hook, "tun0", miss=abi.mark(2, 2))
            for source, ethertype in (SRC, frames.ETH_IP), (SRC6, frames.ETH_IP6):
                if hook == "egress":
                    sender.sendto(frame(source)[14:], ("tun0", ethertype))
                else:
                    tun.write(frame(source)[14:])
                self.assertEqual(probe.verdict(), 1, (hook, source))
            self.dev.detach("hosts")
            self.dev.detach("macs")

    def test_egress_sees_a_tag_that_is_not_yet_in_the_frame(self):
        path = self.path("egress", setup=["link add link eth0 name v100 type vlan id 100",
                                          "link set v100 arp off multicast off up"])
        self.batch("create s --key vlan,saddr", f"add s 100,{SRC}", f"attach s {path.where}")
        self.assertPasses(path, frame())
        path.name = "v100"
        self.assertDrops(path, frame(), frame(tags=[200]))
        self.assertPasses(path, frame("192.0.2.8"))


class Neighbours(OutcomeCase):
    def fragments(self):
        whole = transport(payload=bytes(24))
        return ([ether(ipv4(SRC, DST, UDP, whole[:16], more=True)),
                 ether(ipv4(SRC, DST, UDP, whole[16:], offset=16))],
                [ether(ipv6(SRC6, DST6, frames.FRAGMENT, frames.fragment(UDP) + whole[:16])),
                 ether(ipv6(SRC6, DST6, frames.FRAGMENT,
                            frames.fragment(UDP, 16, False) + whole[16:]))])

    def test_the_default_priority_is_just_before_the_raw_table(self):
        earlier = self.path(after=-311, onward=True)
        raw = self.closing(Probe("prerouting", after=-309))
        self.batch("create s", f"add s {SRC}", "attach s")
        self.assertPasses(earlier, frame())
        self.assertEqual(raw.verdict(), DROPPED)

    def test_with_connection_tracking_on_fragments_arrive_reassembled(self):
        path = self.path()
        nft("table inet t { chain c { type filter hook input priority 0; ct state new; }; }")
        self.watch(path, "smac,sport", f"{SMAC},40000")
        for first, last in self.fragments():
            path.inject(last)
            path.inject(first)
            self.assertEqual(path.probe.news(), (2, [1]))

    def test_input_sees_ipv4_reassembled_and_ipv6_in_fragments(self):
        path = self.path("input")
        self.watch(path, "flow", FLOW, FLOW6)
        (first, last), (first6, last6) = self.fragments()
        path.inject(first)
        self.expect(HIT, last, first6)
        self.expect(SKIPPED, last6)

    def test_prerouting_matches_the_address_from_before_nat(self):
        path = self.path("forward", onward=True)
        nft(f"table ip t {{ chain c {{ type nat hook prerouting priority dstnat; "
            f"ip daddr {DST} dnat to 203.0.113.9; }}; }}")
        self.batch("create s --key daddr", f"add s {DST} --action mark=1/1",
                   "add s 203.0.113.9 --action mark=2/2", "attach s")
        self.assertPasses(path, frame(), mark=1)
        self.ctl("attach s --hook forward")
        self.assertPasses(path, frame(), mark=3)


class Reroute(TestCase):
    def setUp(self):
        self.out = self.path("output", onward=True)
        for family in "-4", "-6":
            ip("route add default dev eth1 table 7", "rule add fwmark 7 table 7",
               "rule add fwmark 8 prohibit", options=[family])
        self.batch("create s --key dport", "add s 7 --action mark=7", "add s 8 --action mark=8",
                   "add s 9 --action mark=9")

    def leaves_by(self, dport):
        """How many packets, of one in each family, left by eth0 and by eth1."""
        for family, target in (socket.AF_INET, DST), (socket.AF_INET6, DST6):
            with socket.socket(family, socket.SOCK_DGRAM) as sender:
                try:
                    sender.sendto(b"cuckoo", (target, dport))
                except PermissionError:
                    pass
        return len(self.out.eth0.read()), len(self.out.eth1.read())

    def test_a_new_mark_at_output_picks_the_route(self):
        self.ctl("attach s --hook output")
        self.assertEqual([self.leaves_by(port) for port in (6, 7, 8, 9)],
                         [(2, 0), (0, 2), (0, 0), (2, 0)])

    def test_a_mark_before_an_accept_still_reroutes(self):
        self.batch("attach s --hook output", "create all",
                   "attach all --hook output --miss accept")
        self.assertEqual(self.leaves_by(7), (0, 2))

    def test_a_dry_run_and_postrouting_do_not_reroute(self):
        self.batch("attach s --hook output --dry-run", "attach s --hook postrouting")
        self.assertEqual(self.leaves_by(7), (2, 0))


class Privacy(TestCase):
    def test_sets_and_attachments_belong_to_one_namespace(self):
        here = self.path()
        self.batch("create s", f"add s {SRC}", "attach s")
        with self.namespace():
            there = self.path()
            self.assertEqual(self.show(), [])
            self.ctl(f"get s {SRC}", error="'s'")
            self.batch("create s --action mark=1", f"add s {SRC6}", "attach s")
        self.assertEqual([path.send(frame(source)) for path in (here, there)
                          for source in (SRC, SRC6)], [DROPPED, 0, 0, 1])

    def test_an_open_device_stays_with_the_namespace_that_opened_it(self):
        opened_here = self.dev
        with self.namespace(), abi.Device() as opened_there:
            opened_here.create("s")
            self.assertEqual((opened_here.names(), opened_there.names()), (["s"], []))
