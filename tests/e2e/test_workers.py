# SPDX-License-Identifier: GPL-2.0
"""A set outlives the cgroup that made it, and ends while its workers run. KASAN is the judge."""

import itertools
import pathlib

import abi
from abi import F_ROUGH, F_STAGED
from frames import frame
from harness import Child, TestCase, memory_bytes, needs_debug_kernel, wait_until

CGROUPS = pathlib.Path("/sys/fs/cgroup")


@needs_debug_kernel
class Orphans(TestCase):
    serial = itertools.count()

    def setUp(self):
        self.fresh_module()
        (CGROUPS / "cgroup.subtree_control").write_text("+memory")
        self.eth0 = self.path().eth0

    def from_a_cgroup_that_goes(self, function):
        group = CGROUPS / f"oneshot{next(self.serial)}"
        group.mkdir()

        def unit():
            (group / "cgroup.procs").write_text("0")
            function()

        self.dev.names()  # the file is opened outside the group
        Child(unit).join()
        group.rmdir()

    def entries(self):
        return self.dev.info("s", F_ROUGH).entries

    def expiring(self):
        """The entries that stay make each swept shard allocate a smaller array."""
        self.from_a_cgroup_that_goes(lambda: self.dev.create("s", items=abi.hosts(1000)))
        for first in range(1000, 121_000, 60_000):
            self.dev.add("s", abi.hosts(60_000, first, timeout=4))
        full = self.entries()
        while self.entries() == full:
            pass

    def flood(self, count):
        for n in range(count):
            self.eth0.write(frame(f"10.1.{n >> 8}.{n & 255}"))

    def learning(self):
        """Packets call for larger shards, and for more counters."""
        self.from_a_cgroup_that_goes(lambda: self.batch(
            "create s --timeout 1 --limit 1000000 --counters", "attach s --learn"))
        self.flood(10_000)

    def metering(self):
        self.from_a_cgroup_that_goes(lambda: self.batch("create s --rate 1/s", "attach s"))
        self.flood(10_000)
        full = self.entries()
        wait_until(lambda: self.entries() < full, "the sweep")

    def summarized(self):
        """So many new keys call for a new summary."""
        self.from_a_cgroup_that_goes(lambda: self.batch("create s", "attach s"))
        self.dev.add("s", abi.hosts(5000))

    def appended(self):
        def append():
            self.dev.create("s", abi.filter_spec(10_000))
            self.dev.stage("s", abi.spec())
            self.dev.add("s", abi.hosts(5000), F_STAGED)
            self.dev.merge("s")

        self.from_a_cgroup_that_goes(append)

    def test_sets_of_every_kind_end_while_their_workers_run(self):
        def reload():
            self.dev.stage("s")
            self.dev.commit()

        for start in self.expiring, self.learning, self.metering, self.summarized, self.appended:
            for end in reload, None:
                start()
                self.assertTrue(self.entries(), start.__name__)
                if end:
                    end()
                if self.dev.attachments():
                    self.dev.detach("s")
                self.dev.destroy("s")
                wait_until(lambda: memory_bytes() == 0, f"the memory after {start.__name__}")
