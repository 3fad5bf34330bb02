# SPDX-License-Identifier: GPL-2.0
"""What actions do, and the order in which attachments run."""

import abi
from frames import SRC, SRC6, frame
from harness import TestCase
from netns import DROPPED, nft

OTHER = "192.0.2.8"


def holding(name, action, options=""):
    """The commands that attach a set which holds SRC."""
    return f"create {name} --action {action}", f"add {name} {SRC}", f"attach {name} {options}"


class Actions(TestCase):
    def test_a_real_socket_misses_dropped_packets_and_sees_marks(self):
        peer = self.peer()
        self.batch("create s", f"add s {SRC} {SRC6}", f"add s {OTHER} --action mark=0x2a",
                   "attach s")
        self.assertEqual([peer.send(source) for source in (SRC, SRC6, OTHER, "192.0.2.9")],
                         [DROPPED, DROPPED, 0x2a, 0])

    def test_each_entry_has_its_own_action_or_the_sets(self):
        path = self.path()
        self.batch("create s --action mark=9", "add s 192.0.2.1", "add s 192.0.2.2 --action drop",
                   "add s 192.0.2.3 --action pass", "add s 192.0.2.4 --action accept",
                   "add s 192.0.2.5 --action mark=0xffffffff", "attach s --miss mark=7")
        self.assertEqual([path.send(frame(f"192.0.2.{n}")) for n in range(1, 7)],
                         [9, DROPPED, 0, 0, 0xffffffff, 7])

    def test_mark_changes_only_the_bits_in_its_mask(self):
        path = self.path()
        nft("table inet t { chain c { type filter hook prerouting priority -400; "
            "meta mark set 0xabcd1234; }; }")
        self.batch("create s", "add s 192.0.2.1 --action mark=0x50/0xf0",
                   "add s 192.0.2.2 --action mark=0/0xffff0000", "add s 192.0.2.3 --action mark=1",
                   "attach s")
        self.assertEqual([path.send(frame(f"192.0.2.{n}")) for n in range(1, 5)],
                         [0xabcd1254, 0x1234, 1, 0xabcd1234])

    def test_mark_and_pass_go_on_to_the_next_attachment(self):
        path = self.path()
        self.batch(*holding("a", "mark=1/1"), *holding("b", "pass"), *holding("c", "mark=2/2"))
        self.assertPasses(path, frame(), mark=3)
        self.batch(*holding("d", "drop"))
        self.assertDrops(path, frame())

    def test_changes_to_a_set_apply_to_the_next_packet(self):
        path = self.path()
        self.batch("create s", "attach s")
        for change, verdict in ((lambda: self.dev.add("s", [SRC]), DROPPED),
                                (lambda: self.dev.add("s", [abi.entry(SRC, abi.mark(4))]), 4),
                                (lambda: self.dev.delete("s", [SRC]), 0),
                                (lambda: self.ctl("load", "s", self.file(f"{SRC}\n")), DROPPED),
                                (lambda: self.dev.flush("s"), 0)):
            change()
            self.assertEqual(path.send(frame()), verdict)

    def test_miss_takes_every_action(self):
        path = self.path()
        self.batch("create s --action pass", f"add s {OTHER}", "attach s",
                   *holding("later", "mark=8/8"))
        for miss, verdict in ("drop", DROPPED), ("accept", 0), ("pass", 8), ("mark=1/1", 9):
            self.ctl(f"attach s --miss {miss}")
            self.assertEqual((path.send(frame()), path.send(frame(OTHER))), (verdict, 0), miss)


class Order(TestCase):
    def test_attachments_run_in_the_order_made(self):
        path = self.path()
        self.batch("create late", *holding("z", "mark=1"), *holding("a", "mark=2"))
        self.assertPasses(path, frame(), mark=2)
        self.batch(f"add late {SRC} --action mark=3", "attach late")
        self.assertPasses(path, frame(), mark=3)

    def test_accept_overrides_a_later_blocklist_and_not_an_earlier_one(self):
        path = self.path()
        self.batch(*holding("block", "drop"), f"add block {OTHER}", *holding("allow", "accept"))
        self.assertDrops(path, frame())
        self.batch("detach block", "attach block")
        self.assertPasses(path, frame())
        self.assertDrops(path, frame(OTHER))

    def test_first_goes_ahead_whether_new_or_not(self):
        path = self.path()
        self.batch(*holding("block", "drop"), *holding("allow", "accept", "--first"))
        self.assertPasses(path, frame())
        self.ctl("attach block --first")
        self.assertDrops(path, frame())

    def test_accept_reaches_across_attachments_with_and_without_a_device(self):
        path = self.path()
        self.batch(*holding("allow", "accept", "--dev eth0"), *holding("block", "drop"))
        self.assertPasses(path, frame())

    def test_accept_leaves_other_priorities_to_run(self):
        path = self.path()
        self.batch(*holding("allow", "accept"), *holding("block", "drop", "--priority -309"))
        self.assertDrops(path, frame())

    def test_accept_leaves_other_hooks_and_firewalls_to_run(self):
        peer = self.peer()
        self.batch(*holding("allow", "accept"), *holding("later", "mark=5", "--hook input"))
        self.assertEqual(peer.send(), 5)
        nft("table ip t { chain c { type filter hook prerouting priority 0; drop; }; }")
        self.assertEqual(peer.send(), DROPPED)

    def test_priority_comes_before_the_order_made(self):
        path = self.path()
        self.batch(*holding("a", "mark=1", "--priority 10"), *holding("b", "mark=2"),
                   *holding("c", "mark=3", "--priority -5"))
        self.assertPasses(path, frame(), mark=1)
        self.ctl("attach b --priority 11")
        self.assertPasses(path, frame(), mark=2)
        self.assertEqual(len(self.dev.attachments()), 3)

    def test_attaching_again_changes_options_and_keeps_place_and_counts(self):
        path = self.path()
        self.batch(*holding("allow", "accept", "--proto tcp"), *holding("block", "drop"))
        self.assertDrops(path, frame())
        self.ctl("attach allow")
        self.assertPasses(path, frame())
        self.assertEqual([(a.set.name, *a.packets) for a in self.dev.attachments()],
                         [(b"allow", 1, 0, 1, 0), (b"block", 1, 0, 0, 0)])

    def test_random_attaching_and_detaching_agrees_with_a_list(self):
        path, rng, model = self.path(), self.random(), []
        for n in range(1, 7):
            self.dev.create(str(n), abi.spec(do=abi.mark(n) if n < 6 else abi.ACCEPT), [SRC])
        for _ in range(150):
            n, priority = rng.randint(1, 6), rng.choice((-310, -310, -310, 0))
            flags = rng.choice((0, 0, abi.ATTACH_FIRST, abi.ATTACH_LAST))
            others = [item for item in model if item[1] != n]
            if others != model and rng.random() < 0.3:
                self.dev.detach(str(n))
                model = others
            else:
                self.dev.attach(str(n), priority=priority, flags=flags)
                if flags == abi.ATTACH_FIRST:
                    model = [(priority, n), *others]
                elif flags or others == model:
                    model = [*others, (priority, n)]
                else:
                    model = [(priority, n) if item[1] == n else item for item in model]
            mark = 0
            for level in -310, 0:
                for _, name in (item for item in model if item[0] == level):
                    if name == 6:
                        break
                    mark = name
            self.assertEqual(path.send(frame()), mark, model)
