# SPDX-License-Identifier: GPL-2.0
"""Chains under change, at netfilter's limit, and on devices that are not what they seem."""

import errno
import os
import pathlib
import re
import resource
import socket
import struct
import subprocess
import unittest

import abi
import frames
import nfnetlink
from frames import SRC, SRC6, frame
from harness import TestCase, needs_debug_kernel
from netns import datagram, ip, nft, start_forwarding, use_up_hook
from paths import Probe


class Narrowing(TestCase):
    def test_ports_skip_the_protocols_that_have_none(self):
        path = self.path()
        self.batch("create s --action pass", "attach s --dport 0-1023 --miss drop")
        for source, icmp in (SRC, frames.ICMP), (SRC6, frames.ICMP6):
            self.assertPasses(path, *(frame(source, proto=proto, sport=128 << 8, dport=0)
                                      for proto in (icmp, frames.ESP, frames.GRE)))
            self.assertDrops(path, frame(source, dport=0), frame(source, proto=frames.SCTP))
        self.assertEqual(self.dev.attachments()[0].packets[:], [0, 4, 6, 0])

    def test_source_ports_narrow_beside_destination_ports(self):
        path = self.path()
        self.batch("create s", f"add s {SRC} {SRC6}", "attach s --sport 53,123-125 --dport 7")
        for source in SRC, SRC6:
            self.assertDrops(path, *(frame(source, sport=port, dport=7) for port in (53, 125)))
            self.assertPasses(path, frame(source, sport=7, dport=53), frame(source, sport=53),
                              frame(source, sport=126, dport=7))
        self.assertIn("from port 53,123-125 to port 7", self.ctl(f"why {SRC}"))
        self.ctl("attach s --dport 7 --sport " + ",".join(map(str, range(32))), error="32")

    def test_an_icmp_type_means_its_number_in_each_family(self):
        def icmp(source, kind):
            proto = frames.ICMP6 if ":" in source else frames.ICMP
            return frames.ether(frames.ip(source, frames.DST6 if ":" in source else frames.DST,
                                          proto, bytes([kind]) + bytes(7)))

        path = self.path()
        self.batch("create s", f"add s {SRC} {SRC6}",
                   "attach s --icmp-type echo-request --icmp-type packet-too-big")
        self.assertDrops(path, icmp(SRC, 8), icmp(SRC6, 128), icmp(SRC6, 2))
        self.assertPasses(path, icmp(SRC, 0), icmp(SRC, 2), icmp(SRC, 128), icmp(SRC6, 8),
                          icmp(SRC6, 129), frame(SRC, sport=8 << 8))
        self.assertIn("for ICMP echo-request,packet-too-big", self.ctl(f"why {SRC}"))
        for options in "--proto tcp", "--dport 22", "--syn":
            self.ctl(f"attach s --icmp-type echo-reply {options}", error="takes only ICMP")
        self.ctl("attach s --icmp-type ping", error="echo-request")


class Changes(TestCase):
    def test_attaching_many_again_keeps_their_counts_and_frees_their_set(self):
        path = self.path()
        self.dev.create("s", abi.spec(do=abi.PASS), [SRC])
        names = [f"d{n}" for n in range(40)] + ["eth0", ""]
        for name in names:
            self.dev.attach("s", dev=name)
        for flags in abi.ATTACH_FIRST, 0, abi.ATTACH_LAST:
            self.assertPasses(path, frame())
            for name in names:
                self.dev.attach("s", dev=name, flags=flags)
            self.assertEqual(self.dev.info("s").attachments, len(names))
        self.assertEqual([(a.dev.decode(), a.packets[0]) for a in self.dev.attachments()],
                         [(name, 3 * (name in ("eth0", ""))) for name in names])
        self.dev.detach("s")
        self.dev.destroy("s")

    @unittest.skipIf(os.cpu_count() == 1, "a grace period takes no sleep on one CPU")
    def test_attaching_again_does_not_wait_for_packets(self):
        self.dev.create("s")
        for _ in range(2):
            before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
            for n in range(200):
                self.dev.attach("s", dev=f"d{n}")
        self.assertLess(resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before, 50)

    def test_the_module_never_takes_rtnl(self):
        imports = subprocess.check_output(["nm", "-uj", f"{os.environ['MODULES']}/cuckoo.ko"])
        wanted = re.findall(rb"^(?:nf_register_net_hook|rtnl_(?:net_)?(?:try)?lock\w*)$",
                            imports, re.M)
        self.assertEqual(wanted, [b"nf_register_net_hook"])

    def test_netfilters_limit_on_hooks_has_its_own_error(self):
        self.dev.create("s")
        use_up_hook("input")
        with self.assertErrno(errno.EXFULL):
            self.dev.attach("s", "input")
        self.ctl("attach s --hook input", error="no room for another hook")
        self.assertEqual(self.dev.attachments(), [])
        self.dev.destroy("s")

    @needs_debug_kernel
    def test_a_device_that_moves_in_without_memory_for_its_hook_is_guarded_once_up(self):
        self.dev.create("s", items=[SRC])
        self.dev.attach("s", "ingress", "eth0")
        with self.namespace():
            path, index = self.path("ingress"), socket.if_nametoindex("eth0")
            nft("flush ruleset")
            route = self.closing(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW))
        # RTM_SETLINK with IFLA_NET_NS_FD. A list of one hook comes from this cache.
        move = struct.pack("IHH8x" "4xi8x" "HHi", 40, 19, 1, index, 8, 28, self.host.fd)
        for name, value in (("cache-filter", "Y"), ("ignore-gfp-wait", "N"), ("verbose", 0),
                            ("times", -1), ("probability", 100)):
            self.tune(f"/sys/kernel/debug/failslab/{name}", value)
        failing = pathlib.Path("/sys/kernel/slab/kmalloc-cg-64/failslab")
        with open(failing, "wb", 0) as switch:
            switch.write(b"1")
            route.send(move)
            os.pwrite(switch.fileno(), b"0", 0)
        self.assertTrue(self.dev.attachments()[0].flags & abi.ATTACH_WAITING)
        ip("link set eth0 up")
        path.probe = self.closing(Probe("ingress"))
        self.assertDrops(path, frame())


class BridgedTraffic(TestCase):
    def test_a_queued_frame_whose_port_has_left_is_judged_without_a_device(self):
        built = pathlib.Path(os.environ["KDIR"], "net/bridge/br_netfilter.ko")
        subprocess.run(["insmod", built] if built.exists() else ["modprobe", "br_netfilter"],
                       check=True)
        self.addCleanup(subprocess.run, ["rmmod", "br_netfilter"], check=True)
        path = self.path("bridge", onward=True)
        self.dev.create("s", items=[SRC])
        self.dev.attach("s", "forward", "br0", miss=abi.DROP)
        self.dev.attach("s", "forward")
        queue = self.closing(nfnetlink.Queue(1))
        nft("table bridge t { chain c { type filter hook forward priority -200; queue num 1; }; }")
        probe = self.closing(Probe("forward"))
        for leaving in False, True:
            path.inject(frame(dmac="02:00:5e:10:00:99"))
            if leaving:
                ip("link set eth0 nomaster")
            queue.accept_one()
            # Some kernels drop the second as it leaves the queue. None may pass it unjudged.
            arrived, survivors = probe.news()
            self.assertEqual((arrived or leaving, survivors), (1, []))
        self.assertEqual([(sum(a.packets), a.dropped) for a in self.dev.attachments()],
                         [(1, 1), (arrived, arrived)])


class Vrf(TestCase):
    def setUp(self):
        self.far = far = self.peer()
        ip("link add red type vrf table 10", "link set red up", "link set veth0 master red",
           f"address add {far.host_ip6}/64 dev veth0 nodad",
           *(f"neighbour replace {address} lladdr {far.mac} dev veth0"
             for address in (far.ip4, far.ip6)))
        self.dev.create("s", abi.spec(do=abi.PASS))

    def arrives(self, source, target, receiver):
        """Whether UDP from a socket in the VRF reaches @receiver."""
        family = socket.AF_INET6 if ":" in source else socket.AF_INET
        with receiver:
            server = self.closing(socket.socket(family, socket.SOCK_DGRAM))
        client = self.closing(socket.socket(family, socket.SOCK_DGRAM))
        for end in (client, server) if receiver is self.host else (client,):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"red")
        server.bind((target, 0))
        server.settimeout(20)
        client.bind((source, 0))
        client.sendto(b"cuckoo", server.getsockname())
        return server.recv(16) == b"cuckoo"

    def test_a_packet_going_out_counts_once(self):
        for hook in "output", "postrouting":
            for name in "", "veth0", "red", "lo":
                self.dev.attach("s", hook, name, proto=frames.UDP)
        self.assertTrue(self.arrives(self.far.host_ip4, self.far.ip4, self.far))
        self.assertTrue(self.arrives(self.far.host_ip6, self.far.ip6, self.far))
        self.assertEqual([a.packets[1] for a in self.dev.attachments()], [2, 2, 2, 0] * 2)

    def test_the_hosts_traffic_to_itself_is_exempt(self):
        for hook in "output", "postrouting", "prerouting", "input":
            for name in "", "red", "veth0":
                self.dev.attach("s", hook, name, miss=abi.DROP)
        for address in self.far.host_ip4, self.far.host_ip6:
            self.assertTrue(self.arrives(address, address, self.host))

    def test_another_host_cannot_pass_for_it(self):
        self.dev.attach("s", "input", miss=abi.DROP, proto=frames.UDP)
        start_forwarding()
        other = self.peer(1)
        ip(f"route add {self.far.host_ip4} dev red", f"route add {self.far.host_ip6} dev red")
        with self.far:
            forger = self.closing(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
        forger.sendto(frame(self.far.host_ip6, self.far.host_ip6, dmac=self.far.host_mac),
                      ("eth0", frames.ETH_IP6))
        for source, leaked in (other.ip4, self.far.host_ip4), (other.ip6, self.far.host_ip6):
            datagram(other, source, self.host, leaked)
        self.assertEqual(self.dev.attachments()[0].dropped, 3)
