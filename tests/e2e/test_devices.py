# SPDX-License-Identifier: GPL-2.0
"""--dev is a name: attachments follow it as devices come, go, move and are renamed."""

import abi
from frames import DMAC, SRC, SRC6, frame
from harness import TestCase, at_hooks
from netns import DROPPED, ip, nft
from paths import UNSEEN, Probe

HOOKS = "prerouting", "ingress", "egress", "bridge"


class Devices(TestCase):
    def setUp(self):
        self.dev.create("s", items=[SRC, SRC6])

    def waiting(self):
        return [bool(a.flags & abi.ATTACH_WAITING) for a in self.dev.attachments()]

    def waits_for_a_device_and_outlives_it(self, hook):
        self.ctl(f"attach s --hook {hook} --dev eth0")
        for _ in range(2):
            self.assertEqual(self.waiting(), [True])
            path = self.path(hook)
            self.assertEqual(self.waiting(), [False])
            self.assertDrops(path, frame())
            path.close()
            nft("flush ruleset")
            if hook == "bridge":
                ip("link del br0")
        self.assertIn("waiting", self.ctl("show"))
        self.assertEqual(self.dev.attachments()[0].dropped, 2)
        self.ctl("detach s")
        self.assertEqual(self.waiting(), [])

    def follows_the_name_through_renames(self, hook):
        path = self.path(hook)
        self.dev.create("marks", abi.spec(do=abi.mark(1)), [SRC])
        self.dev.attach("s", hook, "eth0")
        self.dev.attach("marks", hook, "wan")
        for name, verdict, waiting in (("wan", 1, [True, False]), ("other", 0, [True, True]),
                                       ("eth0", DROPPED, [False, True])):
            path.rename(name)
            self.assertEqual((path.send(frame()), self.waiting()), (verdict, waiting), name)

    def stays_behind_when_its_device_moves(self, hook):
        path, away = self.path(hook), self.namespace()
        self.dev.attach("s", hook, "eth0")
        ip(f"link set eth0 netns {away.path}")
        self.assertEqual(self.waiting(), [True])
        with away:
            ip("link set eth0 up")
            probe = self.closing(Probe("prerouting"))
            path.eth0.write(frame())
            self.assertEqual(probe.verdict(), 0)
            ip(f"link set eth0 netns {self.host.path}")
        ip("link set eth0 up" + " master br0" * (hook == "bridge"))
        nft("flush ruleset")
        path.probe = self.closing(Probe(hook))
        self.assertDrops(path, frame())

    def test_a_name_is_matched_whole(self):
        path = self.path()
        for name in "eth", "eth00", "ETH0", "fifteen-letters":
            self.dev.attach("s", dev=name)
        self.assertPasses(path, frame())
        path.rename("fifteen-letters")
        self.assertDrops(path, frame())

    def test_a_name_passes_to_another_device(self):
        path = self.path()
        self.dev.attach("s", "ingress", "eth1")
        self.assertPasses(path, frame())
        ip("link set eth1 down", "link set eth1 name old", f"link set old address {DMAC} up")
        path.rename("eth1")
        self.assertEqual(path.send(frame()), UNSEEN)
        path.eth1.write(frame())
        self.assertEqual(path.probe.verdict(), 0)

    def test_attachments_on_one_device_keep_their_order_while_waiting(self):
        self.dev.create("allow", abi.spec(do=abi.ACCEPT), [SRC])
        self.dev.attach("s", "ingress", "eth0")
        self.dev.attach("allow", "ingress", "eth0", flags=abi.ATTACH_FIRST)
        path = self.path("ingress")
        self.assertPasses(path, frame())
        self.assertDrops(path, frame(SRC6))

    def in_vrf(self, hook):
        route = {"input": "local {} dev red"}.get(hook, "{} dev eth1")
        return self.path(hook, setup=[
            "link add red type vrf table 10", "link set red up", "link set eth0 master red",
            "link set eth1 master red", "address add 2001:db8:ffff::fd/128 dev eth0 nodad",
            *(f"route add {route.format(every)} table 10" for every in ("0.0.0.0/0", "::/0"))])

    def test_prerouting_in_a_vrf_gives_a_packet_one_outcome_in_each_attachment(self):
        path = self.in_vrf("forward")
        self.dev.create("marks", abi.spec(do=abi.mark(1)), [SRC, SRC6])
        for name in "", "eth0", "red", "eth1":
            self.dev.attach("marks", "prerouting", name)
        self.assertPasses(path, frame(), frame(SRC6), mark=1)
        self.assertEqual([sum(a.packets) for a in self.dev.attachments()], [2, 2, 2, 0])

    def counts_a_vrf_member(self, hook):
        path = self.in_vrf(hook)
        self.dev.attach("s", hook, "eth1")
        self.assertPasses(path, frame(), frame(SRC6))
        self.dev.attach("s", hook, "eth0")
        self.assertDrops(path, frame(), frame(SRC6))


at_hooks(Devices, Devices.waits_for_a_device_and_outlives_it, *HOOKS)
at_hooks(Devices, Devices.follows_the_name_through_renames, *HOOKS)
at_hooks(Devices, Devices.stays_behind_when_its_device_moves, *HOOKS)
at_hooks(Devices, Devices.counts_a_vrf_member, "prerouting", "input", "forward")
