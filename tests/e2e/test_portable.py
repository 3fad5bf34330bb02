# SPDX-License-Identifier: GPL-2.0
"""The main jobs in brief, for slow machines, and states that move between machines."""

import os
import pathlib
import re

from frames import TCP, frame
from harness import HAS_EGRESS, KERNEL, TestCase, given, insmod, rmmod

HOSTS = [f"198.51.100.{n}" for n in range(1, 40)] + [f"2001:db8:1::{n:x}" for n in range(1, 40)]
FILTERED = [host.replace("198.51.100", "203.0.113").replace(":1::", ":2::") for host in HOSTS]
MAC = "02:00:5e:10:00:07"


class Furnished(TestCase):
    def furnish(self):
        self.batch(
            "create hosts --counters --timeout 52w", f"load hosts {self.file(chr(10).join(HOSTS))}",
            "add hosts 192.0.2.0/25 2001:db8:a000::/35 --comment 'a network'",
            "add hosts 192.0.2.64/26 2001:db8:a000::/48 --action mark=0x1020304",
            "create flows --key flow", "add flows tcp,10.0.0.1,258,10.0.0.2,772",
            "create macs --key smac", f"add macs {MAC}",
            *(line for bits in (12, 16) for line in (
                f"create f{bits} --filter --capacity 9000 --bits {bits}",
                f"add f{bits} {' '.join(FILTERED[bits == 12::2])}", f"attach f{bits}")),
            "create trap --limit 100 --timeout 1h", "attach trap --proto tcp --dport 23 --learn",
            "create meter --rate 1/h --burst 3", "attach meter --proto tcp --dport 22",
            "attach trap --name all", "attach hosts", "attach flows", "attach macs")

    def assertFurnished(self, path):
        self.assertDrops(path, *map(frame, HOSTS[::5] + FILTERED[::3]))
        self.assertDrops(path, frame("192.0.2.7"), frame("2001:db8:bfff::7"),
                         frame("10.0.0.1", "10.0.0.2", TCP, 258, 772), frame("10.0.0.1", smac=MAC))
        self.assertPasses(path, frame("192.0.2.70"), frame("2001:db8:a000::7"), mark=0x1020304)
        self.assertPasses(path, frame("192.0.2.128"), frame("2001:db8:c000::7"),
                          frame("10.0.0.1", "10.0.0.2", TCP, 513, 772))
        self.assertIn("a network", self.ctl("get hosts 192.0.2.7"))
        for source, target in ("10.1.0.1", "10.0.0.2"), ("2001:db8:3::1", "2001:db8::2"):
            ssh = frame(source, target, TCP, 1, 22)
            self.assertPasses(path, ssh, ssh, ssh)
            self.assertDrops(path, ssh)
            self.assertPasses(path, frame(source))
            self.assertDrops(path, frame(source, target, TCP, 1, 23), frame(source))


class Jobs(Furnished):
    def test_sets_of_each_kind_judge_packets_before_and_after_a_reload(self):
        path, saved = self.path(), pathlib.Path(os.environ["OUT"], f"{KERNEL}.state")
        self.furnish()
        self.ctl("save", saved)
        self.assertFurnished(path)
        rmmod()
        insmod()
        self.ctl("restore", saved)
        self.assertFurnished(path)

    def test_a_hook_is_refused_by_name_just_where_the_kernel_lacks_it(self):
        self.batch("create s", "attach s --hook egress --dev lo",
                   error=None if HAS_EGRESS else "without the hook")


@given("STATES")  # by "make test-kernels"
class Exchange(Furnished):
    def test_the_state_of_every_other_kernel_restores(self):
        def filters(text):
            return re.findall("^(?:filter|data) .*", text, re.M)

        states = sorted(pathlib.Path(os.environ["STATES"]).glob("*.state"))
        self.assertGreater(len(states), 1)
        print(f"# {KERNEL} restores {' '.join(state.stem for state in states)}")
        for state in states:
            with self.subTest(state.stem), self.namespace():
                path = self.path()
                self.ctl("restore", state)
                self.assertTrue(filters(self.ctl("save")) == filters(state.read_text()))
                self.assertFurnished(path)
