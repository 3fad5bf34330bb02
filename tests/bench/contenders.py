# SPDX-License-Identifier: GPL-2.0
"""The contenders: each in a network namespace of its own, dropping the same keys."""

import ctypes
import os
import struct
import subprocess
from dataclasses import dataclass, replace
from typing import Any, Callable

CLONE_NEWNET = 0x40000000
SYS_BPF, BPF_MAP_CREATE, BPF_MAP_TYPE_HASH = 321, 0, 1
HOST_MAC = "02:00:5e:10:00:fe"
libc = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True)
class Kind:
    """A kind of key: where it lies in a frame, and how each contender asks for it."""

    name: str
    offset: int
    size: int
    cuckoo: str
    ipset: str
    ipset_flags: str
    nft: str
    nft_extra: str = ""
    odd: bool = False  # its frame has IPv4 options, or an IPv6 extension header
    icmp: bool = False  # or is ICMPv6

    @property
    def v6(self) -> bool:
        return self.name.endswith("6")


FLOW = "{0} saddr . {0} daddr . th sport . th dport . meta l4proto"
KINDS = {kind.name: kind for kind in (
    Kind("ip4", 26, 4, "ip", "hash:ip", "src", "ip saddr"),
    Kind("prefix", 26, 4, "ip", "hash:net", "src", "ip saddr"),
    Kind("ip6", 22, 16, "ip", "hash:ip family inet6", "src", "ip6 saddr"),
    Kind("flow4", 26, 12, "flow", "hash:ip,port,ip", "src,src,dst", FLOW.format("ip")),
    Kind("flow6", 22, 36, "flow", "hash:ip,port,ip family inet6", "src,src,dst",
         FLOW.format("ip6")),
    Kind("mac", 6, 6, "mac", "hash:mac", "src", "ether saddr"),
)}
KINDS["timeouts"] = replace(KINDS["ip4"], cuckoo="ip --timeout 1d", ipset="hash:ip timeout 86400",
                            nft_extra="timeout 1d;")
KINDS["counters"] = replace(KINDS["ip4"], cuckoo="ip --counters", ipset="hash:ip counters",
                            nft_extra="counter;")


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def shell(script: str, **options: Any) -> bytes:
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], check=True,
                          stdout=subprocess.PIPE, **options)
    return bytes(done.stdout)


class Contender:
    """A namespace with a device eth0 and nothing in its hooks."""

    def __init__(self, name: str) -> None:
        self.name, self.map, self.bytes, self.undo = name, -1, 0, ":"
        checked(libc.unshare(CLONE_NEWNET))
        self.namespace = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        shell(f"ip link add eth0 address {HOST_MAC} up type dummy")

    def enter(self) -> None:
        checked(libc.setns(self.namespace, CLONE_NEWNET))

    def close(self) -> None:
        """Frees its set now, where the end of the namespace would at some later time."""
        self.enter()
        shell(self.undo)
        os.close(self.namespace)
        if self.map >= 0:
            os.close(self.map)


Loader = Callable[[Contender, Kind, int], None]
IPSET = "LD_PRELOAD=$PWD/build/bench/numeric.so ipset"


def feed(kind: Kind, count: int, form: str) -> str:
    return f"build/bench/feed {kind.name} {count} {form}"


def iptables(v6: bool) -> str:
    """The start of a rule in the quickest place that iptables has."""
    return f"XTABLES_LOCKFILE=$TMPDIR/lock ip{'6' * v6}tables-legacy -t raw -A PREROUTING"


def ipset_script(kind: Kind, count: int, size: str) -> str:
    """Without its "create" line, ipset asks the kernel for the set's type at every line."""
    return f"(echo create s {kind.ipset} {size}; {feed(kind, count, 'ipset')})"


def cuckoo(contender: Contender, kind: Kind, count: int) -> None:
    contender.undo = "cuckooctl detach s; cuckooctl destroy s"
    shell(f"""cuckooctl create s --key {kind.cuckoo}
              {feed(kind, count, "cuckoo")} | cuckooctl load --quiet s -
              cuckooctl attach --quiet s""")


def ipset(sized: bool) -> Loader:
    def load(contender: Contender, kind: Kind, count: int) -> None:
        contender.undo = "ipset flush s"
        size = f"maxelem {count}" + f" hashsize {count}" * sized
        shell(f"""{ipset_script(kind, count, size)} | {IPSET} restore
                  {iptables(kind.v6)} -m set --match-set s {kind.ipset_flags} -j DROP""")
    return load


def nftables(options: str, form: str = "nft") -> Loader:
    def load(contender: Contender, kind: Kind, count: int) -> None:
        contender.undo = "nft flush ruleset"
        # A table of one family spares each rule a test of the packet's.
        family = "ip6" if kind.v6 else "ip"
        shell("nft -f -; " + feed(kind, count, form), input=f"""
            table {family} t {{
                set s {{ typeof {kind.nft}; {options.format(count)} {kind.nft_extra} }}
                chain c {{ type filter hook prerouting priority -310; {kind.nft} @s drop; }}
            }}""".encode())
    return load


def bpf(contender: Contender, kind: Kind, count: int) -> None:
    attributes = struct.pack("4I", BPF_MAP_TYPE_HASH, kind.size, 1, count)
    contender.map = checked(libc.syscall(SYS_BPF, BPF_MAP_CREATE, attributes, len(attributes)))
    shell(feed(kind, count, f"bpf {contender.map}"), pass_fds=[contender.map])


OURS, BPF, NO_FIREWALL = "cuckoo", "BPF map", "no firewall"
LOADERS: dict[str, Loader] = {
    OURS: cuckoo,
    "ipset": ipset(False),
    "ipset, hashsize": ipset(True),
    "nft": nftables(""),
    "nft, size": nftables("size {};"),
    "nft, interval": nftables("flags interval;", "interval"),
    BPF: bpf,
}


def able(kind: Kind) -> list[str]:
    """Who can hold this kind. An interval set of flows scans, and is not for a million."""
    if kind.name == "prefix":
        return [OURS, "ipset", "ipset, hashsize", "nft, interval"]
    if kind.nft_extra:
        return [name for name in LOADERS if name not in ("nft, interval", BPF)]
    return [name for name in LOADERS if name != "nft, interval" or kind.cuckoo == "ip"]
