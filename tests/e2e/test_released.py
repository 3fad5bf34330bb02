# SPDX-License-Identifier: GPL-2.0
"""Upgrading from the last release, and going back to it. See tests/released."""

import contextlib
import os
import pathlib
import unittest
from unittest import mock

from frames import TCP, frame
from harness import KERNEL, TOP, TestCase, insmod, rmmod

RELEASED = pathlib.Path(os.environ.get("RELEASED", ""))

# All that the release can hold.
FURNITURE = (
    "create bans --timeout 1h --limit 9000 --counters", "add bans 192.0.2.0/25",
    "add bans 2001:db8::/32 --timeout 0 --action mark=7",
    "create empty --key vlan,dmac --action pass",
    "create office --action accept", "add office 192.0.2.9",
    "create flows --key flow --filter --capacity 300 --bits 16",
    "add flows tcp,203.0.113.1,1,198.51.100.1,443",
    "attach bans", "attach flows --match both", "attach office --first",
    "attach empty --hook ingress --dev absent --dry-run --miss drop --malformed pass",
    "attach bans --hook forward --match dst --proto tcp --dport 22,80-90")

# What it cannot, each with the commands that must not answer about it.
NEWER = (
    (["create s --action reject"], "show", "list s"),
    (["create s --netmask 24,64"], "show", "list s"),
    (["create s --rate 20/s"], "show", "list s"),
    (["create s --limit 9 --timeout 1h --evict"], "show", "list s"),
    (["create s --key dev,saddr"], "show", "list s"),
    (["create s", "add s 192.0.2.7 --action reject"], "list s", "get s 192.0.2.7"),
    (["create s --key saddr,proto,dport", "add s 10.0.0.0/8,tcp,443"], "list s"),
    (["create s", "attach s --name second"], "show"),
    (["create s", "attach s --state new"], "show"),
    (["create s", "attach s --syn"], "show"),
    (["create s", "attach s --proto tcp,udp"], "show"),
    (["create s", "attach s --log"], "show"),
    (["create s --action pass", "attach s --proto udp --miss reject"], "show"),
    (["create s --limit 9 --timeout 1h", "attach s --learn --proto udp"], "show"))


@unittest.skipUnless("RELEASED" in os.environ, "run by 'make test-released'")
class Released(TestCase):
    def setUp(self):
        self.addCleanup(rmmod)

    def reload(self, old):
        rmmod()
        insmod(folder=RELEASED / "build" / KERNEL if old else None)

    def tool(self, old):
        path = f"{RELEASED}/build:{os.environ['PATH']}"
        return mock.patch.dict(os.environ, PATH=path) if old else contextlib.nullcontext()

    def assertFurnished(self, path):
        self.assertDrops(path, frame("192.0.2.7"),
                         frame("203.0.113.1", "198.51.100.1", TCP, 1, 443))
        self.assertPasses(path, frame("192.0.2.9"), frame("192.0.2.200"))
        self.assertPasses(path, frame("2001:db8::7"), mark=7)

    def as_released(self):
        """The state as the old tool writes it, less what time and traffic change."""
        with self.tool(old=True):
            lines = self.ctl("save").splitlines()
        moving = "date=", "expires=", "packets=", "bytes="
        return [[word for word in line.split() if not word.startswith(moving)] for line in lines]

    def test_each_side_is_the_release_when_asked(self):
        old, new = ((top / "VERSION").read_text().strip() for top in (RELEASED, TOP))
        self.reload(old=True)
        self.assertEqual(self.ctl("--version"), f"cuckooctl {new}\nmodule {old}\n")
        self.reload(old=False)
        with self.tool(old=True):
            self.assertEqual(self.ctl("--version"), f"cuckooctl {old}\nmodule {new}\n")

    def test_state_saved_by_any_pair_restores_in_any_other(self):
        path, pairs = self.path(), [(tool, module) for tool in (0, 1) for module in (0, 1)]
        for saver in pairs:
            self.reload(old=saver[1])
            with self.tool(old=saver[0]):
                self.batch(*FURNITURE, f"load office --append {self.file('198.51.100.9')}")
                saved = self.ctl("save")
            self.assertRegex(saved, "^cuckoo-state 1 ")
            before = self.as_released()
            for restorer in pairs:
                with self.subTest(saver=saver, restorer=restorer):
                    self.reload(old=restorer[1])
                    with self.tool(old=restorer[0]):
                        self.ctl("restore", input=saved)
                    self.assertCountEqual(self.as_released(), before)
                    self.assertFurnished(path)

    def test_old_tool_refuses_what_it_cannot_express_and_keeps_the_saved_file(self):
        saved = self.file("before", "state")
        for setup, *questions in NEWER:
            with self.subTest(setup[-1]), self.namespace():
                self.batch(*setup)
                with self.tool(old=True):
                    for question in *questions, f"save {saved}":
                        self.ctl(question, error="")
                self.assertEqual(pathlib.Path(saved).read_text(), "before")

    def test_old_tool_refuses_a_state_that_it_cannot_express(self):
        for setup, *_ in NEWER:
            with self.subTest(setup[-1]):
                with self.namespace():
                    self.batch(*setup)
                    saved = self.ctl("save")
                with self.tool(old=True):
                    self.ctl("restore", input=saved, error="format version")
                self.assertEqual(self.show(), [])

    def test_comments_and_provenance_fail_no_call_of_the_old_tool(self):
        listed = self.file("192.0.2.7\n")
        self.batch("create s", f"load s {listed} --comment 'a feed'", "attach s")
        with self.tool(old=True):
            self.assertEqual(self.batch("list s", "get s 192.0.2.7"), "192.0.2.7\n" * 2)
            self.assertIn("entry 192.0.2.7\n", self.ctl("save"))
            self.assertEqual(len(self.show()), 1)

    def test_new_tool_names_the_old_module_when_more_is_asked(self):
        self.reload(old=True)
        more = (["create s", "add s 192.0.2.7 --comment text"], ["create s", "zero s"],
                ["create s", "change s --limit 9"], ["monitor"],
                [f"apply {self.file('create s')}"])
        for *before, asked in [setup for setup, *_ in NEWER] + list(more):
            with self.subTest(asked), self.namespace():
                self.batch(*before)
                held = self.as_released()
                self.ctl(asked, error="older")
                self.assertEqual(self.as_released(), held)
