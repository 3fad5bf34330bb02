# SPDX-License-Identifier: GPL-2.0
"""A netmask keeps the whole address where strangers share a /64."""

from frames import TCP, frame
from writes import WriteCase

# Two strangers in each such network.
STRANGERS = (("fe80::7", "fe80::8"), ("64:ff9b::c000:207", "64:ff9b::c000:208"),
             ("64:ff9b:1::7", "64:ff9b:1::8"), ("2001:0:c000:201::7", "2001:0:c000:201::8"))


class Shared(WriteCase):
    def test_a_trap_bans_only_the_sender(self):
        path = self.path()
        self.batch("create s --limit 9 --netmask 32,64", "attach s --learn --proto tcp",
                   "attach s --name all")
        for one, other in STRANGERS:
            self.assertDrops(path, frame(one, proto=TCP), frame(one))
            self.assertPasses(path, frame(other))
        self.assertDrops(path, frame("2001:db8::7", proto=TCP), frame("2001:db8::8"))
        keys = {"2001:db8::/64", *(one for one, _ in STRANGERS)}
        self.assertEqual(self.keys("s"), keys)
        self.ctl("restore", input=self.ctl("save"))
        self.assertEqual(self.keys("s"), keys)

    def test_a_meter_gives_each_its_own_tokens(self):
        path = self.path()
        self.batch("create m --rate 1/h --netmask 32,64", "attach m")
        for pair in STRANGERS:
            self.assertPasses(path, *map(frame, pair))
            self.assertDrops(path, *map(frame, pair))

    def test_an_address_that_is_added_stands_alone(self):
        path = self.path()
        for name, kind in ("s", ""), ("f", "--filter --capacity 99"):
            self.batch(f"create {name} --netmask 32,64 {kind}", f"add {name} fe80::7",
                       f"attach {name}")
            self.assertDrops(path, frame("fe80::7"))
            self.assertPasses(path, frame("fe80::8"))
            self.ctl(f"detach {name}")
