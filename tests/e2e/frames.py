# SPDX-License-Identifier: GPL-2.0
"""Builders of Ethernet frames, as bytes.

frame() makes the common ones. For other shapes, stack the layers by hand:

    ether(ipv6(SRC6, DST6, 0, extension(UDP) + transport(UDP)), tags=[100, 200])

IPv4 header checksums are right. Transport checksums are zero, except from summed().
"""

import ipaddress
import struct

HOP, ICMP, TCP, UDP, DCCP, ROUTING, FRAGMENT, GRE, ESP, AH = 0, 1, 6, 17, 33, 43, 44, 47, 50, 51
ICMP6, NO_NEXT, DESTINATION, SCTP, UDPLITE = 58, 59, 60, 132, 136
ETH_IP, ETH_ARP, ETH_IP6, ETH_PPPOE, ETH_8021Q, ETH_8021AD = (
    0x0800, 0x0806, 0x86dd, 0x8864, 0x8100, 0x88a8)

# What a frame holds unless told otherwise. DMAC is the MAC of every Path's eth0.
SMAC, DMAC = "02:00:5e:10:00:01", "02:00:5e:10:00:fe"
SRC, DST = "192.0.2.7", "198.51.100.1"
SRC6, DST6 = "2001:db8::7", "2001:db8:1::1"
SPORT, DPORT = 40000, 443
SYN, RST, ACK = 0x02, 0x04, 0x10
OPPOSITE = dict(smac="dmac", dmac="smac", saddr="daddr", daddr="saddr", sport="dport",
                dport="sport")


def address(text):
    return ipaddress.ip_address(text).packed


def mac(text):
    return bytes.fromhex(text.replace(":", ""))


def swapped(fields):
    """A dictionary of a packet's fields, with the two ends exchanged."""
    return {OPPOSITE.get(field, field): value for field, value in fields.items()}


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    return struct.pack("!H", 0xffff - (total - 1) % 0xffff - 1)


def transport(proto=UDP, sport=SPORT, dport=DPORT, payload=b"cuckoo"):
    """A header of @proto. It starts with the ports even where @proto has none."""
    rest = {TCP: struct.pack("!IIBBHHH", 1, 0, 5 << 4, 0x02, 1024, 0, 0),
            UDP: struct.pack("!HH", 8 + len(payload), 0)}.get(proto, bytes(8))
    return struct.pack("!HH", sport, dport) + rest + payload


def ipv4(src, dst, proto, payload, *, options=b"", offset=0, more=False, length=None, ttl=64):
    size = 20 + len(options)
    head = struct.pack("!BBHHHBBH", 0x40 | size // 4, 0,
                       size + len(payload) if length is None else length, 1,
                       more << 13 | offset // 8, ttl, proto, 0)
    head += address(src) + address(dst) + options
    return head[:10] + checksum(head) + head[12:] + payload


def ipv6(src, dst, proto, payload, *, length=None, ttl=64):
    head = struct.pack("!IHBB", 6 << 28, len(payload) if length is None else length, proto, ttl)
    return head + address(src) + address(dst) + payload


def ip(src, dst, proto, payload, **options):
    return (ipv6 if ":" in src else ipv4)(src, dst, proto, payload, **options)


def extension(following, size=8):
    """A hop-by-hop, destination or routing header that asks nothing of its reader."""
    if size == 8:
        return bytes([following, 0, 1, 0, 1, 2, 0, 0])
    return bytes([following, size // 8 - 1, 0x1e, 0]) + b"\x1e\x02\xaa\xaa" * (size // 4 - 1)


def fragment(following, offset=0, more=True):
    return struct.pack("!BBHI", following, 0, offset | more, 1)


def ether(payload, ethertype=None, *, smac=SMAC, dmac=DMAC, tags=(), pppoe=False):
    """A frame. Each of @tags, outermost first, is a TCI or (TPID, TCI)."""
    if ethertype is None:
        ethertype = ETH_IP6 if payload[0] >> 4 == 6 else ETH_IP
    if pppoe:
        protocol = {ETH_IP: 0x21, ETH_IP6: 0x57}.get(ethertype, ethertype)
        payload = struct.pack("!BBHHH", 0x11, 0, 1, len(payload) + 2, protocol) + payload
        ethertype = ETH_PPPOE
    stack = b"".join(struct.pack("!HH", *(tag if isinstance(tag, tuple) else (ETH_8021Q, tag)))
                     for tag in tags)
    return mac(dmac) + mac(smac) + stack + struct.pack("!H", ethertype) + payload


def frame(saddr=SRC, daddr=None, proto=UDP, sport=SPORT, dport=DPORT, *, payload=b"cuckoo",
          **link):
    """An IP packet of @saddr's family in a frame; @link goes to ether()."""
    daddr = daddr or (DST6 if ":" in saddr else DST)
    return ether(ip(saddr, daddr, proto, transport(proto, sport, dport, payload)), **link)


def arp(saddr=SRC, daddr=DST, *, smac=SMAC, **link):
    body = struct.pack("!HHBBH", 1, ETH_IP, 6, 4, 1)
    body += mac(smac) + address(saddr) + bytes(6) + address(daddr)
    return ether(body, ETH_ARP, smac=smac, **link)


def summed(saddr, daddr, proto, segment):
    """A frame whose TCP, UDP or ICMP checksum is right. @segment has an even length."""
    pseudo = b"" if proto == ICMP else (address(saddr) + address(daddr)
                                        + struct.pack("!HH", proto, len(segment)))
    at = {TCP: 16, UDP: 6}.get(proto, 2)
    return ether(ip(saddr, daddr, proto,
                    segment[:at] + checksum(pseudo + segment) + segment[at + 2:]))


def tcp(saddr, daddr, flags, sport=SPORT, dport=DPORT, seq=1, ack=0):
    return summed(saddr, daddr, TCP,
                  struct.pack("!HHIIBBHHH", sport, dport, seq, ack, 5 << 4, flags, 1024, 0, 0))


def udp(saddr, daddr, sport=SPORT, dport=DPORT):
    return summed(saddr, daddr, UDP, transport(UDP, sport, dport))


def icmp_error(saddr, daddr, about):
    """Says that the packet in the frame @about was too big."""
    if ":" in saddr:
        return summed(saddr, daddr, ICMP6, struct.pack("!BBHI", 2, 0, 0, 1280) + about[14:])
    return summed(saddr, daddr, ICMP, struct.pack("!BBHI", 3, 4, 0, 1280) + about[14:])
