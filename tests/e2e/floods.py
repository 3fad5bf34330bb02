# SPDX-License-Identifier: GPL-2.0
"""Traffic whose drops nftables counts beside us, and floods from the kernel's pktgen."""

import json
import os
import pathlib
import subprocess
import time

import frames
from harness import MODULAR, TestCase
from netns import ip, nft

HEAVY = [f"9.9.9.{n}" for n in range(10)]


def peak_memory(process):
    status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


class TrafficCase(TestCase):
    def count_sources(self):
        """Returns a function that gives the packets and bytes of each source since now."""
        nft("""table inet t {
            set s4 { typeof ip saddr; size 65535; flags dynamic; }
            set s6 { typeof ip6 saddr; size 65535; flags dynamic; }
            chain c { type filter hook prerouting priority -400
                      add @s4 { ip saddr counter }; add @s6 { ip6 saddr counter }; }; }""")

        def counts():
            listed = json.loads(subprocess.check_output("nft -j list table inet t".split()))
            return {each["elem"]["val"]: tuple(each["elem"]["counter"].values())
                    for item in listed["nftables"] for each in item.get("set", {}).get("elem", [])}
        return counts

    def trickle(self, path):
        """Sends 2,000 packets of all sizes from 200 sources in 45.0.0.0/8 and 2a00::/16."""
        random = self.random()
        sources = [f"45.0.{n}.1" if n % 2 else f"2a00:{n + 1}::1" for n in range(200)]
        for source in random.choices(sources, range(1, 201), k=2000):
            path.inject(frames.frame(source, dport=random.choice([22, 53]),
                                     payload=bytes(random.randrange(1000))))

    def flood(self):
        """Sends $FLOOD forged packets, and among them, from each of HEAVY, what this returns."""
        def tell(file, *commands):
            for command in commands:
                pathlib.Path("/proc/thread-self/net/pktgen", file).write_text(command + "\n")

        if MODULAR:
            subprocess.run(["modprobe", "pktgen"], check=True)
        forged = int(os.environ.get("FLOOD") or 500_000)
        each = forged // 100
        ip(f"link add flood address {frames.DMAC} up type dummy")
        streams = [(forged // 10, "11.0.0.0", "126.255.255.255", "flag IPSRC_RND")] * 10
        streams += [(each * len(HEAVY), HEAVY[0], HEAVY[-1])]
        # With no delay, each stream would run to its end before the next began.
        for n, (count, first, last, *flags) in enumerate(streams):
            tell("kpktgend_0", f"add_device flood@{n}")
            tell(f"flood@{n}", "xmit_mode netif_receive", f"count {count}", "pkt_size 60",
                 f"dst_mac {frames.DMAC}", f"dst {frames.DST}", f"src_min {first}",
                 f"src_max {last}", "flag NO_TIMESTAMP", f"delay {10 * forged // count}", *flags)
        start = time.monotonic()
        tell("pgctrl", "start")
        print(f"# {forged:,} forged packets in {time.monotonic() - start:.1f} s")
        return each

    def assertFloodIsTrue(self, rows, each):
        """The rows are in order, with the one for the rest."""
        total, dropped = sum(row["packets"] for row in rows), self.dev.attachments()[0].dropped
        errors = [abs(row["packets"] / each - 1) for row in rows[:10]]
        print(f"# {total:,} of {dropped:,} drops; a heavy sender is {max(errors):.2%} off at most")
        self.assertAlmostEqual(total, dropped, delta=dropped / 1000 * (dropped > 2**20))
        self.assertEqual(sorted(row["key"] for row in rows[:10]), HEAVY)
        self.assertLess(max(errors), 0.05)
        # A forged address sends a packet or two. A few may be sampled twice by chance.
        self.assertLessEqual(max((row["packets"] for row in rows[14:-1]), default=0), 3)
