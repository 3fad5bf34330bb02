# SPDX-License-Identifier: GPL-2.0
"""What show, why and explain print."""

import os
import re
import subprocess

import abi
from frames import TCP, frame
from harness import TOP, TestCase, wait_until
from process import running, terminal

PROMTOOL = TOP / "build" / "promtool"


class Show(TestCase):
    def setUp(self):
        path = self.path()
        self.batch("create s", "add s 192.0.2.7 10.0.0.0/8", "attach s --proto udp",
                   "attach s --hook ingress --dev 'gone\"\\' --dry-run --dport 22,80-90",
                   "create f --filter --capacity 1000 --key flow")
        self.assertDrops(path, frame("192.0.2.7"), frame("10.1.2.3"))
        self.assertPasses(path, frame("192.0.2.8"), *[frame(proto=TCP)] * 3)

    def test_json_has_the_documented_fields(self):
        shown = self.show("s")
        self.assertEqual(shown, shown | {
            "name": "s", "key": "ip", "entries": 2, "prefixes": 1, "hits": 2, "misses": 1,
            "skipped": 3, "malformed": 0, "dropped": 2, "bytes": self.dev.info("s").bytes})
        waiting = shown["attachments"][0]
        self.assertEqual(waiting, waiting | {"hook": "ingress", "waiting": True, "dry_run": True,
                                             "dports": [[22, 22], [80, 90]], "priority": -310})
        self.assertEqual(self.show(), [shown, self.show("f")])

    def test_bare_command_prints_aligned_columns(self):
        shown = self.ctl("")
        self.assertEqual(shown, self.ctl("show"))
        heading, waiting, live = shown.split("\n\n")[1].splitlines()
        self.assertRegex(waiting, r"^ingress on gone.* \(waiting\) +s .* dport=22,80-90 dry-run$")
        for name, count in ("HITS", "2"), ("MISSES", "1"), ("SKIPPED", "3"), ("DROPPED", "2"):
            end = heading.index(name) + len(name)
            self.assertEqual(live[end - 2:end], f" {count}")
        self.assertIn("f is not attached", shown)

    def test_colour_is_for_terminals_alone(self):
        self.assertNotIn("\x1b", self.ctl("show", env={"TERM": "xterm"}))
        for setting, coloured in ("TERM=xterm", True), ("TERM=dumb", False), ("NO_COLOR=1", False):
            with terminal() as (tty, screen), running("show", "env", "TERM=xterm", setting,
                                                      stdout=tty):
                wait_until(lambda: "not attached" in screen())
                self.assertEqual("\x1b[31mdrop" in screen(), coloured)
                self.assertEqual("\x1b" in screen(), coloured)

    def test_prometheus_metrics_hold_the_counts(self):
        metrics = self.ctl("show --prometheus").splitlines()
        self.assertIn('cuckoo_entries{set="s"} 2', metrics)
        self.assertIn('cuckoo_entries_limit{set="f"} 1000', metrics)
        self.assertIn('cuckoo_packets_total{set="s",hook="prerouting",device="",outcome="hit"} 2',
                      metrics)

    def test_prometheus_metrics_pass_promtool(self):
        if not os.access(PROMTOOL, os.X_OK):
            self.skipTest("'make e2e-ready' unpacks promtool")
        done = subprocess.run([PROMTOOL, "check", "metrics"], input=self.ctl("show --prometheus"),
                              capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))


class Shape(TestCase):
    def test_figures_of_one_set_add_up_to_its_entries(self):
        self.dev.create("s", items=abi.hosts(20000))
        shape, text = self.show("s")["structure"], self.ctl("show s --verbose")
        self.assertNotIn("OCCUPANCY", self.ctl("show s"))
        self.assertEqual(sum(n * count for n, count in enumerate(shape["occupancy"])), 20000)
        self.assertAlmostEqual(shape["load"], 20000 / shape["slots"], 5)
        self.assertTrue(0 < shape["second_bucket"] < 10000, shape)
        self.assertGreater(sum(shape["paths"][1:]), 0)
        self.assertRegex(text, rf"load +{20000 / shape['slots']:.1%} of {shape['slots']:,} slots")
        self.assertRegex(text, rf"second bucket +{shape['second_bucket'] / 20000:.1%}")
        self.assertRegex(text, rf"rebuilds +{shape['rebuilds']['grown']:,} to grow")
        self.assertRegex(text, rf"OCCUPANCY.*\n(.*\n){{8}} +8 +{shape['occupancy'][8]:,} ")
        self.assertRegex(text, rf"EVICTIONS.*\n +0 +{shape['paths'][0]:,} ")

    def test_explain_foretells_the_evictions_of_an_add(self):
        self.ctl("create s")
        self.assertIn("192.0.2.1 ", self.ctl("explain s 192.0.2.1"))
        for count in range(5000, 100000, 5000):
            self.dev.add("s", abi.hosts(5000, count))
            drawings = self.batch(*(f"explain s 192.0.2.{n}" for n in range(100)))
            self.assertEqual(self.dev.info("s").entries, count)
            if found := re.search(r"(192\S+) +-> bucket (\d+) slot (\d) +evicts (\S+)\n"
                                  r" +\4 +-> bucket (\d+) ", drawings):
                break
        key, first, slot, victim, second = found.groups()

        for moved, bucket, place in (key, first, slot), (victim, second, r"\d"):
            self.assertRegex(self.batch(f"add s {key}", f"explain s {moved}"),
                             rf"bucket {bucket},.*\n(.+\n)+ +{place} \| .. {moved} +\| <- is here")

    def test_explain_draws_the_fingerprints_of_a_filter(self):
        drawing = self.batch("create f --filter --capacity 100 --bits 12", "add f 192.0.2.7",
                             "explain f 192.0.2.7")
        self.assertRegex(drawing, r"(?s)has fingerprint (\w{3}),.*\| \1 \| <- matches")


class Why(TestCase):
    def test_it_shows_each_attachment_the_entry_its_time_and_the_verdict(self):
        told = self.batch("create office --action accept", "create bans", "create late",
                          "add office 198.51.100.0/24", "add bans 192.0.2.0/24 --timeout 4w",
                          "attach late --hook input", "attach office", "attach bans",
                          "why 192.0.2.7")
        self.assertRegex(told, r"^Verdict: drop by bans at prerouting\n"
                               r"Packets from 192.0.2.7:\n.*\n"
                               r" +prerouting +bans +192.0.2.0/24 +(4w|3w6d|2[78]d)\S* +drop\n"
                               r"  No match: office. Not reached: late.\n$")

    def test_sets_that_do_not_match_take_one_line(self):
        names = " ".join(f"s{n}" for n in range(50))
        self.batch(f"create {names}", f"attach {names}", "create idle",
                   "attach idle --proto udp")
        self.assertEqual(self.ctl("why tcp,192.0.2.7,1,192.0.2.1,2").splitlines()[::2],
                         ["Verdict: pass", "  No match: s0, s1, s2 and 47 more. Skipped: idle."])

    def test_it_says_what_an_address_alone_cannot_settle(self):
        told = self.batch("create geo --action pass", "create flows --key flow", "create out",
                          "attach geo --hook input --proto tcp --dport 22 --miss drop",
                          "attach flows", "add out 192.0.2.7",
                          "attach out --hook output --match dst", "why 192.0.2.7")
        self.assertRegex(told, "flows .* depends on flow")
        self.assertIn("drop by geo at input for tcp to port 22; otherwise pass (leaving", told)
        self.assertRegex(told, "other way: drop by out at output .*\nPackets to 192.0.2.7:")

    def test_it_takes_a_mac_and_knows_that_loopback_is_skipped(self):
        told = self.batch("create m --key mac", "add m 02:00:5e:10:00:01", "attach m", "create s",
                          "add s 127.0.0.0/8", "attach s", "why 0200.5e10.0001", "why 127.0.0.1")
        self.assertEqual(re.findall(r"Verdict: (.*?)(?: \(.*)?\n", told),
                         ["drop by m at prerouting", "pass"])
