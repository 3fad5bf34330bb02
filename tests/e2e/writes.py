# SPDX-License-Identifier: GPL-2.0
"""What the tests of sets that packets write have in common."""

import errno
import ipaddress

import abi
from frames import DMAC, DST, DST6, SMAC, SRC, SRC6, checksum, frame
from harness import TestCase
from outcomes import FLOW, FLOW6

# Each kind of key, and what it is for these two frames at ingress.
FRAMES = frame(tags=[100]), frame(SRC6, tags=[100])
KEYS = {
    "ip": {SRC, SRC6},
    "ip --netmask 24,64": {"192.0.2.0/24", "2001:db8::/64"},
    "mac": {SMAC},
    "flow": {FLOW, FLOW6},
    "daddr,saddr": {f"{DST},{SRC}", f"{DST6},{SRC6}"},
    "proto,dport": {"udp,443"},
    "vlan,dmac": {f"100,{DMAC}"},
    "dev,smac,saddr --netmask 32,48": {f"eth0,{SMAC},{SRC}", f"eth0,{SMAC},2001:db8::/48"},
}


def source(n):
    return str(ipaddress.ip_address((10 << 24) + n))


class WriteCase(TestCase):
    def keys(self, name):
        return {line.split()[0] for line in self.ctl(f"list {name}").splitlines()}

    def info(self, name):
        return self.dev.info(name)

    def counts(self, name):
        """Its entries, and the keys added, evicted and refused."""
        info = self.info(name)
        return info.entries, info.added, info.evicted, info.refused

    def left(self, name, key):
        return self.dev.get(name, abi.long_entry(key)).timeout

    def use_up_memory(self):
        self.dev.create("filler")
        with self.assertErrno(errno.ENOBUFS):
            for first in range(0, 1 << 20, 1 << 14):
                self.dev.add("filler", abi.hosts(1 << 14, first))

    def flood(self, path, count):
        """A packet from each of many sources. Returns how many went on."""
        sent = frame("0.0.0.0")
        for n in range(10 << 24, (10 << 24) + count):
            header = sent[14:24] + bytes(2) + n.to_bytes(4, "big") + sent[30:34]
            path.inject(sent[:24] + checksum(header) + header[12:] + sent[34:])
        return len(path.probe.news()[1])
