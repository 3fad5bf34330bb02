# SPDX-License-Identifier: GPL-2.0
"""Who may do what."""

import errno
import itertools
import os
import stat
import struct

import abi
import calls
from abi import Call
from frames import SRC, frame
from harness import PARAMETERS, Child, TestCase, present
from netns import CLONE_NEWNET, CLONE_NEWUSER

NOBODY, CAP_NET_ADMIN, CAPABILITY_VERSION_3 = 65534, 12, 0x20080522


def keep_capabilities(mask):
    abi.checked(abi.libc.capset(struct.pack("Ii", CAPABILITY_VERSION_3, 0),
                                struct.pack("6I", mask, mask, 0, 0, 0, 0)))


def without_net_admin():
    keep_capabilities(0xffffffff & ~(1 << CAP_NET_ADMIN))


def become_nobody():
    os.setresuid(NOBODY, NOBODY, NOBODY)


def become_container_root(flags=CLONE_NEWUSER | CLONE_NEWNET):
    become_nobody()
    abi.checked(abi.libc.unshare(flags))


class Case(TestCase):
    def setUp(self):
        """Makes a node that anyone may open, as for a container, so that the module decides."""
        self.node = f"/dev/shm/cuckoo-{os.getpid()}"
        os.mknod(self.node, stat.S_IFCHR, os.stat(abi.DEVICE).st_rdev)
        self.addCleanup(os.unlink, self.node)
        os.chmod(self.node, 0o666)

    def open(self):
        return abi.Device(os.open(self.node, os.O_RDWR))

    def run_as(self, become, function):
        Child(lambda: (become(), function())).join()


class Outsiders(Case):
    def can_do_nothing(self, become):
        def attempt_all():
            with self.assertErrno(errno.EPERM):
                self.open()
            self.assertEqual({call: self.dev.attempt(call, calls.example(call)) for call in Call},
                             dict.fromkeys(Call, errno.EPERM))

        calls.furnish(self.dev)
        before = calls.state(self.dev)
        self.run_as(become, attempt_all)
        self.assertEqual(calls.state(self.dev), before)

    def test_root_without_the_capability_can_do_nothing_even_with_a_descriptor(self):
        self.can_do_nothing(without_net_admin)

    def test_a_user_can_do_nothing_even_with_a_descriptor(self):
        self.can_do_nothing(become_nobody)

    def test_root_of_a_user_namespace_can_do_nothing_to_the_network_outside_it(self):
        self.can_do_nothing(lambda: become_container_root(CLONE_NEWUSER))

    def test_the_capability_alone_is_enough(self):
        self.run_as(lambda: keep_capabilities(1 << CAP_NET_ADMIN),
                    lambda: calls.furnish(self.open()))
        self.assertEqual(self.dev.names(), ["table", "filter", "spare"])


class Container(Case):
    def inside(self, function):
        self.run_as(become_container_root, lambda: function(self.open()))

    def test_reaches_its_own_sets_and_no_others(self):
        def meddle(own):
            self.assertEqual((own.names(), own.attachments()), ([], []))
            own.create("s", items=["0.0.0.0/0"])
            own.attach("s")
            self.assertEqual(self.dev.attempt(Call.FLUSH, abi.target("s")), errno.EPERM)

        path = self.path()
        self.dev.create("s", items=[SRC])
        self.dev.attach("s")
        self.inside(meddle)
        self.assertDrops(path, frame())
        self.assertPasses(path, frame("192.0.2.8"))

    def test_can_neither_pass_nor_raise_the_cap_on_memory(self):
        def hoard(own):
            with self.assertErrno(errno.ENOBUFS):
                own.create("s", abi.filter_spec(1_000_000))
            with self.assertErrno(errno.EACCES):
                (PARAMETERS / "max_memory_mb").write_text("100")

        self.fresh_module(megabytes=1)
        self.inside(hoard)

    def test_cannot_pass_its_share_by_restoring_or_stop_the_hosts_bans(self):
        def hoard(own):
            with self.assertErrno(errno.ENOBUFS):
                for n in range(16):
                    own.stage(f"f{n}", abi.filter_spec(250_000), abi.F_RESTORE)
                    own.commit()
            self.assertLess(sum(own.info(name).bytes for name in own.names()), 2 << 20)
            with self.assertErrno(errno.ENOBUFS):
                for n in range(abi.SETS_MAX):
                    own.stage(f"s{n}", abi.filter_spec(20_000))
            os.write(full, b"!")
            os.read(done, 1)

        self.fresh_module(megabytes=4)
        (waiting, full), (done, telling) = os.pipe(), os.pipe()
        container = Child(lambda: self.inside(hoard))
        os.close(full)
        try:
            os.read(waiting, 1)
            self.dev.create("bans", items=abi.hosts(60_000))
            self.dev.attach("bans")
            self.ctl("restore", input=self.ctl("save"))
        finally:
            os.write(telling, b"!")
            container.join()
            for end in waiting, done, telling:
                os.close(end)

    def test_cannot_pass_the_cap_on_sets_by_creating_or_by_committing(self):
        def hoard(own):
            own.stage("late", abi.spec())
            for n in range(abi.SETS_MAX):
                own.create(f"s{n}")
            own.create("s0")
            for refused in lambda: own.create("more"), own.commit:
                with self.assertErrno(errno.EMFILE):
                    refused()
            own.destroy("s0")
            own.commit()

        self.inside(hoard)

    def test_cannot_pass_the_cap_on_staged_sets(self):
        def hoard(own):
            for n in range(abi.SETS_MAX):
                own.stage(f"s{n}", abi.spec())
            with self.assertErrno(errno.EMFILE):
                own.stage("more", abi.spec())

        self.inside(hoard)

    def test_cannot_pass_the_cap_on_attachments(self):
        def hoard(own):
            own.create("s")
            for n, hook in zip(range(abi.ATTACHMENTS_MAX), itertools.cycle(present())):
                own.attach("s", hook, f"eth{n}")
            own.attach("s", "prerouting", "eth0", priority=1)
            with self.assertErrno(errno.EMFILE):
                own.attach("s")
            own.detach("s", "prerouting", "eth0")
            own.attach("s")

        self.inside(hoard)
