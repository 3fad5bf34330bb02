# SPDX-License-Identifier: GPL-2.0
"""Carries any frame to one netfilter hook, and has nftables say what became of it.

A write to a tap device runs the receive path before it returns, and a send on
a raw socket the transmit path, so there is nothing to wait for.
"""

import array
import collections
import errno
import fcntl
import itertools
import os
import socket
import struct

import frames
from netns import DROPPED, ip, nft, start_forwarding, sysctl

TUNSETIFF, SIOCETHTOOL, ETHTOOL_SGRO, PACKET_VNET_HDR, SOL_PACKET = 0x400454ca, 0x8946, 44, 15, 263
IFF_TUN, IFF_TAP, IFF_NAPI, IFF_NAPI_FRAGS = 0x1, 0x2, 0x10, 0x20
IFF_NO_PI, IFF_VNET_HDR = 0x1000, 0x4000
NETLINK_NETFILTER, NFT_GETSETELEM, NLM_REQUEST_DUMP, NLMSG_DONE = 12, 10 << 8 | 13, 0x301, 3
FAMILIES = {"inet": 1, "netdev": 5, "bridge": 7}
UNSEEN = "unseen"  # the kernel disposed of the frame before the hook
NO_OFFLOAD = bytes(10)


def tcp_offload(version, tcp_start, segment=1000):
    """The virtio header that makes a TCP frame a GSO packet."""
    return struct.pack("BBHHHH", 1, {4: 1, 6: 4}[version], tcp_start + 20, segment, tcp_start, 16)


class Tap:
    """A tap device in the current namespace, until closed.

    A @paged one takes frames in pieces. One of @kind IFF_TUN has no link header.
    """

    def __init__(self, name, paged=False, kind=IFF_TAP):
        self.fd = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        flags = kind | IFF_NO_PI | IFF_VNET_HDR | (IFF_NAPI | IFF_NAPI_FRAGS) * paged
        fcntl.ioctl(self.fd, TUNSETIFF, struct.pack("16sH22x", name.encode(), flags))
        if paged:  # GRO would pull the headers together again
            request = array.array("I", [ETHTOOL_SGRO, 0])
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, SIOCETHTOOL,
                            struct.pack("16sP16x", name.encode(), request.buffer_info()[0]))

    def write(self, frame, cuts=(), offload=NO_OFFLOAD):
        """Receives a frame. In a paged tap, each offset in @cuts starts a page fragment."""
        edges = [0, *(cut for cut in cuts if cut < len(frame)), len(frame)]
        os.writev(self.fd, [offload, *(frame[a:b] for a, b in itertools.pairwise(edges))])

    def read(self):
        """The frames that were transmitted since the last call."""
        found = []
        while True:
            try:
                found.append(os.read(self.fd, 1 << 17)[len(NO_OFFLOAD):])
            except BlockingIOError:
                return found

    def close(self):
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1


def attributes(data):
    while data:
        length, kind = struct.unpack_from("HH", data)
        yield kind & 0x3fff, data[4:length]
        data = data[length + 3 & ~3:]


def nested(data, *kinds):
    for kind in kinds:
        data = dict(attributes(data))[kind]
    return data


class Probe:
    """Two nftables chains at a hook: one counts arrivals, the other the marks of survivors.

    Unless @onward is set the second then drops the packet, so that nothing answers it.
    Both ignore what the nftables match @unless names.
    """

    ARRIVED = 0xfeedface
    serial = itertools.count()

    def __init__(self, hook, dev="eth0", before=-1000, after=1000, onward=False, unless=""):
        self.name = f"probe{next(self.serial)}"
        self.family = {"ingress": "netdev", "egress": "netdev",
                       "bridge": "bridge"}.get(hook, "inet")
        where = {"netdev": f"{hook} device {dev}", "bridge": "prerouting"}.get(self.family, hook)
        ignore = unless and f"{unless} accept"
        nft(f"""table {self.family} {self.name} {{
            set seen {{ type mark; size 4096; flags dynamic; }}
            chain before {{
                type filter hook {where} priority {before}
                {ignore}
                add @seen {{ {self.ARRIVED} counter }}
            }}
            chain after {{
                type filter hook {where} priority {after}
                {ignore}
                add @seen {{ meta mark counter }} {"accept" if onward else "drop"}
            }}
        }}""")
        self.netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
        self.totals = collections.Counter()

    def news(self):
        """How many packets arrived since the last call, and the marks of those that went on."""
        # This runs once a frame, and libnftables would take fifty times as long.
        body = struct.pack("Bxxx" "HH16s" "HH8s", FAMILIES[self.family],
                           20, 1, self.name.encode(), 12, 2, b"seen")
        self.netlink.send(struct.pack("IHH8x", 16 + len(body), NFT_GETSETELEM,
                                      NLM_REQUEST_DUMP) + body)
        totals, data = collections.Counter(), b""
        while True:
            data = data or self.netlink.recv(1 << 15)
            length, kind = struct.unpack_from("IH", data)
            if kind == NLMSG_DONE:
                break
            for _, element in attributes(nested(data[20:length], 3)):
                mark, = struct.unpack("I", nested(element, 1, 1))
                totals[mark], = struct.unpack("!Q", nested(element, 7, 2, 2))
            data = data[length:]
        fresh, self.totals = totals - self.totals, totals
        return fresh.pop(self.ARRIVED, 0), sorted(fresh.elements())

    def verdict(self):
        """What became of the one packet since the last call: its mark, DROPPED or UNSEEN."""
        arrived, marks = self.news()
        if arrived > 1:
            raise AssertionError(f"{arrived} packets reached the hook in place of one")
        return marks[0] if marks else DROPPED if arrived else UNSEEN

    def close(self):
        self.netlink.close()


class Path:
    """Two tap devices in the current namespace, set up so that frames pass @hook on eth0.

    At "input" every address is local. At "forward" all are routed to eth1, and
    at "output" and "postrouting" to eth0. At "bridge" both are ports of br0.
    """

    def __init__(self, hook="prerouting", paged=False, setup=(), **probe):
        self.hook, self.name = hook, "eth0"
        self.where = f"--hook {hook}" + " --dev eth0" * (hook in ("ingress", "egress"))
        self.eth0, self.eth1 = Tap("eth0", paged), Tap("eth1")
        quiet = "arp off multicast off mtu 9000 up"
        commands = ["link set lo up", f"link set eth0 address {frames.DMAC} {quiet}",
                    f"link set eth1 {quiet}"]
        route = {"input": "local {} dev lo", "forward": "{} dev eth1", "output": "{} dev eth0",
                 "postrouting": "{} dev eth0"}.get(hook)
        if route:
            commands += ["address add 203.0.113.254/32 dev eth0",
                         "address add 2001:db8:ffff::fe/128 dev eth0 nodad"]
            commands += [f"route add {route.format(every)}" for every in ("0.0.0.0/0", "::/0")]
        if hook == "bridge":
            commands += ["link add br0 type bridge mcast_snooping 0", "link set eth0 master br0",
                         "link set eth1 master br0", f"link set br0 {quiet}"]
        ip(*commands, *setup)
        if hook == "input":
            sysctl("net/ipv4/conf/eth0/accept_local", 1)
        if hook == "forward":
            start_forwarding()
        self.probe = Probe(hook, **probe)
        self.raw = {}
        if hook in ("output", "postrouting"):
            self.raw = {version: socket.socket(family, socket.SOCK_RAW, socket.IPPROTO_RAW)
                        for version, family in ((4, socket.AF_INET), (6, socket.AF_INET6))}
        elif hook == "egress":
            self.raw = {0: socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)}
            self.raw[0].setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)

    def rename(self, name):
        """With a new probe, since a netdev chain follows the device or the name, by version."""
        self.probe.close()
        nft(f"delete table {self.probe.family} {self.probe.name}")
        ip(f"link set {self.name} down", f"link set {self.name} name {name}", f"link set {name} up")
        self.name, self.probe = name, Probe(self.hook, name)

    def inject(self, frame, cuts=(), offload=NO_OFFLOAD):
        if not self.raw:
            self.eth0.write(frame, cuts, offload)
            return
        try:
            if self.hook == "egress":
                ethertype = int.from_bytes(frame[12:14], "big")
                self.raw[0].sendto(offload + frame, (self.name, ethertype))
            elif frame[14] >> 4 == 4:
                self.raw[4].sendto(frame[14:], (socket.inet_ntoa(frame[30:34]), 0))
            else:
                self.raw[6].sendto(frame[14:], (socket.inet_ntop(socket.AF_INET6, frame[38:54]), 0))
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOBUFS):  # how a sender learns of a drop
                raise

    def send(self, frame, **how):
        """Returns the frame's mark after the hook, DROPPED or UNSEEN."""
        self.inject(frame, **how)
        return self.probe.verdict()

    def close(self):
        for part in self.probe, self.eth0, self.eth1, *self.raw.values():
            part.close()
