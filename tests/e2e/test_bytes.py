# SPDX-License-Identifier: GPL-2.0
"""Limiting and billing by bytes: meters, quotas and list --reset."""

import contextlib
import os
import re
import socket
import subprocess
import time

import abi
from floods import TrafficCase
from frames import DST, SRC, frame
from harness import Child, TestCase, heavy, wait_until
from netns import close_abruptly, udp_socket
from process import running


def sized(size, saddr=SRC, daddr=None):
    return frame(saddr, daddr, payload=bytes(size - 28))


class Meters(TestCase):
    def test_rates_and_bursts_are_shown_and_saved_as_they_were_meant(self):
        cases = {"6/30s": ("6/30s", 6), "5/d": ("5/d", 5), "2/90m": ("2/1h30m", 2),
                 "20Mbit/s": ("20Mbit/s", 2_500_000), "1.5mbit/s": ("1500kbit/s", 187_500),
                 "2MB/s --burst 1MiB": ("2MB/s", 1 << 20), "1kbit/s": ("1kbit/s", 65536),
                 "100Gbit/s": ("100Gbit/s", 12_500_000_000), "10GB/d": ("10GB/d", 115_740),
                 "1MiB/s --burst 100000": ("1MiB/s", 100_000)}
        self.batch(*(f"create m{n} --rate {words}" for n, words in enumerate(cases)))
        saved = self.ctl("save")
        with self.namespace():
            self.ctl("restore -", input=saved)
            self.assertEqual([(each["rate"], each["burst"]) for each in self.show()],
                             list(cases.values()))

    def test_what_is_past_a_limit_or_ambiguous_is_refused_by_name(self):
        self.batch("create packets --rate 5/s", "create bytes --rate 1MB/s")
        for command, cause in {
                "create m --rate 101Gbit/s": "100Gbit/s", "create m --rate 20Mb/s": "'20Mb/s'",
                "create m --rate 20Mbps": "'20Mbps'", "create m --rate 5/2y": "a year",
                "create m --rate 1.5/s": "'1.5/s'", "create m --rate 0B/s": "'0B/s'",
                "create m --rate 1MB/s --burst 2TB": "1TB",
                "create m --rate 1MB/s --burst 100": "is a size",
                "create m --rate 5/s --burst 1kB": "number of packets",
                "create m --quota 99999999999999TB": "largest quota",
                "create m --quota 10G": "'10G'", "create m --quota 1GB --rate 5/s": "--quota",
                "create m --rate 5/s --quota 1GB": "--quota",
                "create m --filter --capacity 9 --quota 1GB": "--quota",
                "change packets --rate 1MB/s": "cannot change",
                "change bytes --rate 5/s": "cannot change",
                "attach bytes --log=1MB/s": "'1MB/s'"}.items():
            self.ctl(command, error=cause)

    def test_a_key_may_send_its_burst_in_bytes(self):
        path = self.path()
        for narrowing in "", "--proto udp":
            self.batch("create m --rate 1B/h --burst 3000B", "flush m", f"attach m {narrowing}")
            self.assertPasses(path, sized(1400), sized(1400))
            self.assertDrops(path, sized(201))
            self.assertEqual(self.ctl("list m"), f"{SRC}\n")
            self.assertPasses(path, sized(200), sized(1400, "192.0.2.8"))
            self.assertDrops(path, sized(28))

    @heavy
    def test_real_tcp_with_merged_packets_gets_its_rate(self):
        peer, rate, seconds = self.peer(), 1_000_000, 12
        subprocess.run(["ethtool", "-K", peer.dev, "gro", "on"], check=True)
        self.batch("create m --rate 8Mbit/s", "attach m")
        server = self.closing(socket.create_server((peer.host_ip4, 9)))

        def send():
            with peer, socket.create_connection((peer.host_ip4, 9)) as out, \
                    contextlib.suppress(OSError):
                while True:
                    out.sendall(bytes(1 << 18))

        child, got = Child(send), 0
        with server.accept()[0] as taken:
            close_abruptly(taken)
            start = time.monotonic()
            while time.monotonic() < start + seconds:
                got += len(taken.recv(1 << 20))
            share = got / (rate * (time.monotonic() - start + 1))
        child.join()
        print(f"# {share:.1%} of the rate and the burst")
        self.assertAlmostEqual(share, 1, delta=0.1)


class Quotas(TestCase):
    def test_an_entry_is_dropped_once_it_is_used_up_until_it_is_cleared(self):
        path = self.path()
        self.batch("create q --quota 2kB", f"add q {SRC} 192.0.2.8", "attach q --match both")
        for clear in "zero q", "list q --reset":
            self.assertPasses(path, sized(1400), sized(599), sized(100))
            self.assertDrops(path, sized(28), sized(28, "192.0.2.8", SRC))
            self.assertEqual(self.ctl("list q --sort"),
                             f"{SRC} packets=3 bytes=2099\n192.0.2.8 packets=0 bytes=0\n")
            self.assertIn("(quota used up)", self.ctl(f"why {SRC}"))
            self.ctl(clear)
        self.assertEqual((self.show("q")["quota"], self.show("q")["dropped"]), (2000, 2))

    def test_it_is_changed_saved_and_ended(self):
        path = self.path()
        self.batch("create q --action pass", f"add q {SRC}", "attach q", "change q --quota 100B")
        self.assertPasses(path, sized(100))
        self.ctl("restore -", input=self.ctl("save"))
        self.assertDrops(path, sized(100))
        self.ctl("change q --no-counters", error="--quota 0")
        self.ctl("change q --quota 0")
        self.assertPasses(path, sized(100))

    def test_add_to_counts_the_hit_in_the_other_set(self):
        path = self.path()
        self.batch("create s", f"add s {DST}", "create callers --key daddr --limit 9 --counters",
                   "attach s --match dst --add-to callers")
        self.assertDrops(path, sized(100), sized(50))
        self.assertEqual(self.ctl("list callers"), f"{SRC} packets=2 bytes=150\n")


class Billing(TrafficCase):
    def test_top_goes_by_packets_or_by_bytes(self):
        path = self.path()
        self.batch("create s --counters", f"add s {SRC} 192.0.2.8", "attach s", "create plain")
        self.assertDrops(path, sized(28), sized(28), sized(900, "192.0.2.8"))
        self.assertEqual([self.ctl(f"list s --top 1 {words}").split()[0]
                          for words in ("", "--bytes")], [SRC, "192.0.2.8"])
        self.ctl("list s --bytes", error="--top")
        self.ctl("list plain --reset", error="--counters")

    def test_a_listing_that_cannot_be_written_clears_nothing(self):
        path = self.path()
        self.batch("create s --counters", "add s 192.0.2.0/24", "attach s")
        self.assertDrops(path, sized(100))
        with open("/dev/full", "w") as full, running("list s --reset", stdout=full) as listing:
            self.assertIn(b"no count was cleared", listing.communicate()[1])
        self.assertEqual([self.ctl("list s --reset") for _ in range(2)],
                         [f"192.0.2.0/24 packets={n} bytes={100 * n}\n" for n in (1, 0)])

    def senders(self, peer, until):
        """One on each CPU, each from an address of its own."""
        def send(cpu):
            os.sched_setaffinity(0, {cpu})
            with peer:
                out = udp_socket(f"10.0.0.{cpu + 1}")
            while not until.exists():
                for size in range(100, 1000, 100):
                    out.sendto(bytes(size), (peer.host_ip4, 9))
                time.sleep(0.002)

        return [Child(lambda: send(cpu)) for cpu in os.sched_getaffinity(0)]

    def test_listings_under_traffic_add_up_to_an_nftables_counter(self):
        peer, counts, stop = self.peer(), self.count_sources(), self.tmp / "stop"
        self.batch("create s --counters", "add s 10.0.0.1 10.0.0.0/24", "attach s")
        runs, senders = int(os.environ.get("ROUNDS") or 40), self.senders(peer, stop)
        wait_until(lambda: len(counts()) >= len(senders))
        # Two at once, and beside loads.
        script = ["list s --reset"] * (runs // 2)
        other = Child(lambda: self.file(self.batch(*script), "other"))
        listed = self.file("10.0.0.1\n10.0.0.0/24\n")
        printed = self.batch(*script[:5], f"load -q s {listed}", *script[5:])
        other.join()
        stop.touch()
        for sender in senders:
            sender.join()
        printed += (self.tmp / "other").read_text() + self.ctl("list s --reset")
        billed = re.findall(r"packets=(\d+) bytes=(\d+)", printed)
        sums = [sum(map(int, column)) for column in zip(*billed)]
        print(f"# {runs} listings on {len(senders)} CPUs: {sums}")
        ours = [count for source, count in counts().items() if source.startswith("10.0.0.")]
        self.assertEqual(sums, list(map(sum, zip(*ours))))  # the peer also sends MLD

    def test_a_quota_is_passed_by_at_most_one_packet_for_each_cpu(self):
        peer, stop = self.peer(), self.tmp / "stop"
        self.batch("create q --quota 20kB", "add q 10.0.0.0/24", "attach q")
        senders, over = self.senders(peer, stop), []
        for _ in range(20):
            wait_until(lambda: self.dev.attachments()[0].dropped > 20)
            over.append(self.dev.get("q", "10.0.0.1").bytes - 20_000)
            self.dev.call(abi.Call.ZERO, abi.target("q"))
        stop.touch()
        for sender in senders:
            sender.join()
        print(f"# {max(over)} bytes over at most, on {len(senders)} CPUs")
        self.assertLess(max(over), 928 * len(senders))
        self.assertGreaterEqual(min(over), 0)
