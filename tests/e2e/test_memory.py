# SPDX-License-Identifier: GPL-2.0
"""What sets take of memory, and the limits on that."""

import errno
import os
import pathlib
import re
import subprocess

import abi
from abi import F_STAGED, Call
from harness import PARAMETERS, Child, TestCase, heavy, insmod, memory_bytes, rmmod, wait_until
from process import addresses

MB = 1 << 20
# Entries of about 50 bytes, so that few fill a cap.
BULKY = abi.spec("saddr,daddr,smac,dmac,sport,dport", timeout=3600)


class Cap(TestCase):
    def test_adds_stop_at_the_cap_and_go_on_when_it_is_raised(self):
        self.fresh_module(megabytes=1)
        self.dev.create("s", BULKY)
        batch = abi.batch("s", abi.hosts(40_000))
        self.assertEqual(self.dev.attempt(Call.ADD, batch), errno.ENOBUFS)
        self.assertLessEqual(memory_bytes(), MB)
        self.assertGreater(batch.done, 5000)
        self.assertEqual(self.dev.info("s").entries, batch.done)
        self.dev.check("s")
        (PARAMETERS / "max_memory_mb").write_text("8")
        self.assertEqual(self.dev.add("s", batch.array).changed, 40_000 - batch.done)

    def test_a_full_module_can_still_be_inspected_and_emptied(self):
        self.fresh_module(megabytes=8)
        entries = abi.hosts(30_000)
        for name in "a", "b":
            self.dev.create(name, BULKY, entries)
            self.dev.attach(name)
        self.assertGreater(memory_bytes(), 2 * MB)
        (PARAMETERS / "max_memory_mb").write_text("1")
        self.ctl("create c --filter --capacity 100000", error="max_memory_mb")
        self.assertEqual([each["entries"] for each in self.show()], [30_000] * 2)
        self.assertEqual(self.dev.delete("a", entries).changed, 30_000)
        self.dev.detach("b")
        self.dev.flush("b")
        self.dev.destroy("b")
        wait_until(lambda: memory_bytes() < MB, "the memory")

    def test_the_roots_other_namespaces_share_a_cap_and_stages_have_a_limit(self):
        self.fresh_module(megabytes=3)
        two_megabytes = abi.filter_spec(1_000_000)
        self.dev.create("s", two_megabytes)
        with self.namespace(), abi.Device() as other, self.assertErrno(errno.ENOBUFS):
            other.create("s", two_megabytes)
        for name in "a", "b", "c":
            self.dev.stage(name, two_megabytes)
        with self.assertErrno(errno.ENOBUFS):
            self.dev.stage("d", two_megabytes)

    def test_a_set_of_over_half_the_cap_is_reloaded_and_appended_to_whole_or_not_at_all(self):
        self.fresh_module(megabytes=1)
        first, more = self.file(addresses(60_000)), self.file(addresses(60_000, 60_000), "more")
        self.batch("create s --timeout 1h", *[f"load s {first}"] * 3)
        self.assertGreater(self.dev.info("s").bytes, MB / 2)
        self.ctl(f"load s {more} --append", error="max_memory_mb")
        self.assertEqual(self.dev.info("s").entries, 60_000)

    def test_the_largest_filter_is_refused_at_once(self):
        rmmod()
        insmod("max_memory_mb=64")
        self.addCleanup(rmmod)
        with self.assertErrno(errno.ENOBUFS):
            self.dev.create("s", abi.filter_spec(abi.CAPACITY_MAX))
        self.assertEqual((self.dev.names(), memory_bytes()), ([], 0))

    def test_a_sets_bytes_are_what_the_module_counts(self):
        self.fresh_module()
        self.dev.create("table", abi.spec(flags=abi.SET_COUNTERS),
                        [*abi.hosts(5000), "2001:db8::/32", "192.0.2.0/24"])
        self.dev.create("filter", abi.filter_spec(100_000))
        total = self.dev.info("table").bytes + self.dev.info("filter").bytes
        wait_until(lambda: total <= memory_bytes() < total + 4096, "old arrays to be freed", 10)


class Cgroup(TestCase):
    def setUp(self):
        root = pathlib.Path("/sys/fs/cgroup")
        (root / "cgroup.subtree_control").write_text("+memory")
        self.group = root / "cuckoo-test"
        self.group.mkdir()
        self.addCleanup(self.group.rmdir)
        (self.group / "memory.max").write_text(str(12 * MB))
        self.dev.create("s", BULKY)

    def confined(self, function):
        def enter():
            (self.group / "cgroup.procs").write_text("0")
            function()

        Child(enter).join()

    def test_a_set_stays_charged_to_the_group_that_filled_it(self):
        entries = abi.hosts(40_000)
        self.confined(lambda: self.dev.add("s", entries))
        self.assertGreater(int((self.group / "memory.current").read_text()),
                           self.dev.info("s").bytes * 0.9)

    def test_detaching_many_takes_less_memory_than_they_held(self):
        def detach():
            before = int((self.group / "memory.peak").read_text())
            self.dev.detach("plain")
            self.assertLess(int((self.group / "memory.peak").read_text()) - before, 2 * MB)

        self.dev.create("plain")
        self.batch(*(f"attach plain --name n{n}" for n in range(400)))
        self.confined(detach)

    def test_a_filter_past_the_limit_is_an_error_and_kills_nobody(self):
        def create():
            with self.assertErrno(errno.ENOMEM):
                self.dev.create("filter", abi.filter_spec(20_000_000))

        self.confined(create)
        self.assertEqual(self.dev.names(), ["s"])

    def test_a_table_cannot_grow_past_the_limit(self):
        batch = abi.batch("s", abi.hosts(abi.BATCH_MAX))
        limit = os.open(self.group / "memory.max", os.O_WRONLY)
        self.addCleanup(os.close, limit)

        def add(count):
            batch.count = count
            os.write(limit, b"%d" % (int((self.group / "memory.current").read_text()) + MB))
            error = self.dev.attempt(Call.ADD, batch)
            os.write(limit, b"max")
            return error

        # A page fault while the group is full would be fatal: the empty calls take them all.
        self.confined(lambda: self.assertEqual([add(0), add(0), add(abi.BATCH_MAX)],
                                               [0, 0, errno.ENOMEM]))
        self.assertIn(self.dev.info("s").entries, range(1000, abi.BATCH_MAX))
        self.dev.check("s")


class Loading(TestCase):
    def load(self, name, count, definition=None):
        """Returns the set's bytes. Unlike adding, this leaves it no room to spare."""
        self.dev.stage(name, definition or abi.spec())
        for done in range(0, count, 50_000):
            self.dev.add(name, abi.hosts(min(count - done, 50_000), done), F_STAGED)
        self.dev.commit()
        return self.dev.info(name).bytes


@heavy
class Saving(Loading):
    def test_sets_that_nearly_fill_the_cap_are_restored_under_it(self):
        self.fresh_module()
        for n in range(2):
            self.load(f"s{n}", 470_000)
        wait_until(lambda: memory_bytes() < 6 * MB, "old arrays to be freed", 10)
        self.tune(PARAMETERS / "max_memory_mb", 6)
        self.assertGreater(memory_bytes(), 0.8 * 6 * MB)
        saved = self.file(self.ctl("save"))
        for name in self.dev.names():
            self.dev.destroy(name)
        self.ctl(f"restore {saved}")
        self.assertEqual([self.dev.info(f"s{n}").entries for n in range(2)], [470_000] * 2)


def meminfo(name):
    return 1024 * int(re.search(rf"{name}: +(\d+)", pathlib.Path("/proc/meminfo").read_text())[1])


@heavy
class Machine(TestCase):
    def test_the_module_leaves_memory_for_processes(self):
        self.fresh_module()
        reserve = meminfo("MemTotal") // 16
        # A file takes the rest of the memory without the time to write to it.
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100%", "tmpfs", self.tmp], check=True)
        self.addCleanup(subprocess.run, ["umount", self.tmp], check=True)
        with open(self.tmp / "ballast", "wb") as ballast, abi.Device() as dev:
            os.posix_fallocate(ballast.fileno(), 0, meminfo("MemAvailable") - reserve * 3)
            with self.assertErrno(errno.ENOMEM):
                for n in range(abi.SETS_MAX):
                    dev.stage(f"f{n}", abi.filter_spec(500_000))
            self.assertGreater(memory_bytes(), reserve / 4)
            self.assertGreater(meminfo("MemAvailable"), reserve * 0.8)
            Child(lambda: b"x" * (reserve // 2)).join()


@heavy
class Widths(Loading):
    """What entries cost for what they carry."""

    def test_an_ipv4_entry_with_counters_takes_at_most_30_bytes(self):
        size = self.load("s", 200_000, abi.spec(flags=abi.SET_COUNTERS)) / 200_000
        print(f"# {size:.1f} bytes an entry")
        self.assertLessEqual(size, 30)

    def test_a_few_wide_entries_widen_a_set_only_while_they_are_there(self):
        plain = self.load("s", 200_000)
        new, old = abi.hosts(300, 200_000), abi.hosts(300)
        for keys, more, remove in (
                (new, dict(action=abi.mark(7)), lambda: self.dev.delete("s", new)),
                (old, dict(comment="a note"), lambda: self.dev.add("s", old)),
                (new, dict(timeout=1), lambda: None)):
            self.dev.add("s", [abi.long_entry(key, **more) for key in keys])
            wide = self.dev.info("s", abi.F_ROUGH).bytes
            if "timeout" not in more:  # those may be gone already
                self.assertGreater(wide, plain * 1.1)
            remove()
            wait_until(lambda: self.dev.info("s", abi.F_ROUGH).bytes < plain * 1.1,
                       f"the set to narrow after {more}", 20)
            print(f"# {plain:,} bytes, {wide:,} with {[*more]}, then {self.dev.info('s').bytes:,}")
            self.assertEqual(self.dev.info("s").entries, 200_000)
