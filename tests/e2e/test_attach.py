# SPDX-License-Identifier: GPL-2.0
"""The command lines of attach and detach."""

import json
import os
import socket

from frames import TCP, frame
from harness import TestCase
from netns import ip


class Lines(TestCase):
    def setUp(self):
        self.batch("create s", "create geo --action pass", "add s 192.0.2.7", "add geo 10.0.0.1")

    def attached(self, name, *members):
        return [tuple(attachment[member] for member in members)
                for attachment in self.show(name)["attachments"]]

    def test_repeated_protocols_and_devices_add_up(self):
        self.ctl("attach s --proto udp --proto 132,tcp --dev a --dev b,c --dev a")
        self.assertEqual(self.attached("s", "dev", "proto"),
                         [(dev, "tcp,udp,sctp") for dev in "abc"])
        self.ctl("detach s --dev a,d", error="no such attachment")
        self.ctl("detach s --dev a --dev c")
        self.assertEqual(self.attached("s", "dev"), [("b",)])

    def test_a_device_with_a_comma_in_its_name_is_one_device(self):
        ip("link add a,b type dummy")
        self.ctl("attach s --dev a,b")
        self.assertEqual(self.attached("s", "dev", "waiting"), [("a,b", False)])

    def test_an_absent_device_is_not_taken_for_a_module(self):
        loader = self.file(f"#!/bin/sh\necho $* >>{self.tmp}/asked\n", "modprobe")
        os.chmod(loader, 0o755)
        self.tune("/proc/sys/kernel/modprobe", loader)
        self.ctl("attach s --dev wan0,wan1", warning="waits")
        with self.assertRaises(OSError):
            socket.if_nametoindex("proof")
        asked = (self.tmp / "asked").read_text()
        self.assertEqual(("proof" in asked, "wan" in asked), (True, False))

    def test_devices_that_do_not_all_fit_change_nothing(self):
        self.batch("attach geo --quiet --dev " + ",".join(f"{n:x}" for n in range(1022)),
                   "attach s --quiet --dev a --dport 22")
        self.ctl("attach s --dev a,b,c", error="1024")
        self.assertEqual(self.attached("s", "dev", "dports"), [("a", [[22, 22]])])

    def test_replacing_says_what_went_and_warns_of_lost_narrowing(self):
        ssh = "attach geo --proto tcp --dport 22 --miss drop"
        self.assertEqual(self.batch(ssh, ssh) + self.stderr, "")
        self.assertIn("which were miss=drop proto=tcp dport=22", self.ctl(ssh + " --dport 23"))
        self.assertEqual(self.stderr, "")
        for options in "--proto udp --dport 22", "--proto tcp --dport 23-80", "--proto tcp":
            self.batch(f"{ssh} --quiet", f"attach geo {options}",
                       warning=["proto=tcp dport=22", "--name"])

    def test_json_says_whether_anything_changed(self):
        lines = {"attach s": True, "attach  s": False, "attach geo": True,
                 "attach geo --first": True, "attach  geo --first": False,
                 "attach s --dry-run": True, "detach s": True, "detach s --if-exists": False}
        replies = self.batch(*(f"{line} --json" for line in lines)).splitlines()
        self.assertEqual([json.loads(reply)["changed"] for reply in replies], [*lines.values()])

    def test_names_keep_attachments_at_one_place_apart(self):
        path = self.path()
        self.batch("attach s --name ssh --proto tcp --dport 22",
                   "attach s --name dns --proto udp --dport 53", "attach s --dport 80")
        self.assertEqual(self.stderr, "")
        self.assertDrops(path, frame(proto=TCP, dport=22), frame(dport=53), frame(dport=80))
        self.batch("detach s --name ssh", "detach s --name ''")
        self.assertEqual(self.attached("s", "name"), [("dns",)])
        self.assertPasses(path, frame(proto=TCP, dport=22), frame(dport=80))

    def test_every_option_comes_back_from_a_saved_state(self):
        self.batch("create t --limit 9 --timeout 1m", "create m --key mac",
                   "attach s --name a --proto tcp,udp --state new --log --add-to t",
                   "attach t --syn --learn --log=3/m --log-group 7",
                   "attach t --name b --refresh --log-group 0",
                   "attach m --hook bridge --neighbours")
        before = [shown["attachments"] for shown in self.show()]
        self.assertEqual(self.attached("s", "state", "log", "log_group", "add_to"),
                         [("new", "5/s", None, "t")])
        self.assertEqual(self.attached("t", "syn", "learn", "refresh", "log", "log_group"),
                         [(True, True, False, "3/m", 7), (False, False, True, "5/s", 0)])
        self.assertEqual(self.attached("m", "neighbours"), [(True,)])
        saved = self.ctl("save")
        self.batch("detach s", "detach t", "detach m", f"restore {self.file(saved)}")
        self.assertEqual([shown["attachments"] for shown in self.show()], before)

    def test_what_cannot_be_honoured_is_refused_by_name(self):
        self.batch("create t --limit 9", "create f --filter --capacity 9",
                   "create m --key mac --limit 9", "create p --key saddr,dport")
        cases = {
            "s --state old": "write new", "s --hook bridge --state new": "--state new",
            "s --syn --proto udp": "--syn", "s --proto tcp,icmp --dport 22": "no ports",
            "s --proto tcp,": "not a protocol", "s --dev a,": "not a device",
            "s --name 'a b'": "not a name", "s --log=0/s": "--log", "s --log-group 65536": "NFLOG",
            "s --neighbours": "--hook ingress", "p --hook bridge --neighbours": "no protocol or",
            "s --hook bridge --neighbours --match dst": "leave out --match",
            "s --learn": "--limit", "t --refresh": "--timeout", "f --learn": "filter",
            "t --learn --match both": "--match both", "t --add-to t": "itself",
            "t --add-to s": "--limit", "s --add-to f": "filter", "s --add-to none": "'none'",
            "s --hook output --add-to m": "--add-to m", "s --miss drop --miss pass": "second",
        }
        self.batch(*(f"attach {case}" for case in cases), status=2)
        for error, expected in zip(self.stderr.splitlines(), cases.values(), strict=True):
            self.assertIn(expected, error)
        self.assertEqual(self.dev.attachments(), [])
