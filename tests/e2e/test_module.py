# SPDX-License-Identifier: GPL-2.0
"""Loading and unloading the module, and namespaces that go while they hold sets."""

import errno
import os
import stat

import abi
from frames import SRC, frame
from harness import TOP, TestCase, insmod, memory_bytes, present, rmmod, try_rmmod, wait_until
from netns import ip
from paths import UNSEEN


def furnish(dev):
    """Leaves something of every kind in a namespace, for whoever tears it down."""
    dev.create("timed", abi.spec(timeout=600, flags=abi.SET_COUNTERS), [SRC, "2001:db8::/32"])
    dev.create("filter", abi.filter_spec(1000), [SRC])
    for hook in present():
        dev.attach("timed", hook, "eth0")
        dev.attach("filter", hook, "absent", priority=5)


class Module(TestCase):
    def test_reports_its_release_on_a_node_that_only_root_may_open(self):
        version = self.dev.call(abi.Call.VERSION, abi.Version())
        self.assertEqual((version.abi, version.release.decode()),
                         (3, (TOP / "VERSION").read_text().strip()))
        self.assertEqual(os.stat(abi.DEVICE).st_mode, stat.S_IFCHR | 0o600)

    def test_rmmod_is_refused_while_the_device_is_open(self):
        self.dev.create("s")
        with self.assertErrno(errno.EWOULDBLOCK):
            try_rmmod()
        self.assertEqual(self.dev.names(), ["s"])

    def test_rmmod_discards_the_sets_of_every_namespace_and_traffic_flows(self):
        paths = []
        for namespace in self.host, self.namespace():
            with namespace, abi.Device() as dev:
                paths.append(self.path())
                furnish(dev)
                self.assertEqual(paths[-1].send(frame()), UNSEEN)  # dropped at ingress
        rmmod()
        self.assertFalse(os.path.exists(abi.DEVICE))
        for path in paths:
            self.assertPasses(path, frame())
        insmod()
        self.assertEqual((self.show(), memory_bytes()), ([], 0))
        self.assertPasses(paths[0], frame())

    def test_a_namespace_that_goes_frees_all_that_it_held(self):
        self.fresh_module()
        with self.namespace() as doomed, abi.Device() as dev:
            ip("link add eth0 type dummy")
            furnish(dev)
        self.assertGreater(memory_bytes(), 0)
        doomed.close()
        wait_until(lambda: memory_bytes() == 0, "the memory")

    def test_an_open_device_keeps_its_namespace(self):
        with self.namespace() as left:
            dev = self.closing(abi.Device())
        left.close()
        furnish(dev)
        self.assertEqual(dev.names(), ["timed", "filter"])
