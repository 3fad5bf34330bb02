# SPDX-License-Identifier: GPL-2.0
"""Long calls that meet a fatal signal or a bad pointer, or are watched half way."""

import ctypes
import mmap
import os
import signal
import time
from ctypes import sizeof
from errno import EFAULT

import abi
from abi import Call
from harness import Child, TestCase, heavy, wait_until


class FatalSignal(TestCase):
    def interrupted(self, call, flags, prepare, has_begun):
        """Kills a child in the middle of one call, and returns the argument as it was left.

        On one CPU this process can run meanwhile only if the call reschedules.
        """
        entries = bytes(abi.hosts(abi.BATCH_MAX))
        for _ in range(20):  # the call may be over before the signal is sent
            shared = mmap.mmap(-1, len(entries) + sizeof(abi.Batch))
            array = (abi.Entry * abi.BATCH_MAX).from_buffer(shared)
            if call != Call.LIST:
                shared.write(entries)
            batch = abi.Batch.from_buffer(shared, len(entries))
            shared[len(entries):] = bytes(abi.batch("s", array, flags))
            prepare()
            child = Child(lambda: self.dev.call(call, batch))
            while not has_begun(array) and not os.waitid(
                    os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                time.sleep(0.001)
            os.kill(child.pid, signal.SIGKILL)
            child.join(may_be_killed=True)
            if not array[-1].key.family if call == Call.LIST else batch.done < abi.BATCH_MAX:
                return batch
        self.fail(f"{call.name} always ran to its end")

    def setUp(self):
        self.watcher = self.closing(abi.Device())
        self.dev.create("s")

    def holds(self, entry):
        return not self.watcher.attempt(Call.GET, abi.Get(abi.target("s"), abi.long_entry(entry)))

    def fill(self):
        self.dev.add("s", abi.hosts(abi.BATCH_MAX))

    def test_stops_an_add(self):
        batch = self.interrupted(Call.ADD, 0, lambda: self.dev.flush("s"),
                                 lambda array: self.holds(array[0]))
        self.assertEqual(self.dev.info("s").entries, batch.done)
        self.dev.check("s")

    def test_stops_a_delete(self):
        batch = self.interrupted(Call.DEL, 0, self.fill, lambda array: not self.holds(array[0]))
        self.assertEqual(self.dev.info("s").entries, abi.BATCH_MAX - batch.done)
        self.dev.check("s")

    def test_stops_a_listing(self):
        self.interrupted(Call.LIST, abi.F_START, self.fill, lambda array: array[0].key.family)
        self.assertEqual(self.dev.info("s").entries, abi.BATCH_MAX)


@heavy
class LongCalls(TestCase):
    """Calls that go through a whole set."""

    ENTRIES = 1_000_000

    def fill(self):
        self.dev.create("s")
        for first in range(0, self.ENTRIES, 50_000):
            self.dev.add("s", abi.hosts(50_000, first))

    def killed(self, call, argument):
        """Kills a child once it is in the call, and returns the argument as it was left.

        The kernel reads the zeros after the argument, which makes their page resident.
        """
        size, resident = sizeof(argument), ctypes.create_string_buffer(1)
        shared = mmap.mmap(-1, 2 * mmap.PAGESIZE)
        shared[:size] = bytes(argument)
        left = type(argument).from_buffer(shared)
        start = ctypes.addressof(left)
        child = Child(lambda: self.dev.ioctl(call.number(mmap.PAGESIZE + 8), start))
        while not resident.raw[0] & 1:
            time.sleep(0.001)
            abi.checked(abi.libc.mincore(ctypes.c_void_p(start + mmap.PAGESIZE), 1, resident))
        os.kill(child.pid, signal.SIGKILL)
        child.join(may_be_killed=True)
        return left

    def test_a_check_and_statistics_give_no_answer_once_killed(self):
        self.fill()
        self.dev.create("f", abi.filter_spec(30_000_000))
        for name in "s", "f":
            for call, argument in ((Call.CHECK, abi.Check(abi.target(name), b"unanswered")),
                                   (Call.STATS, abi.Stats(abi.target(name)))):
                # The call may be over before the signal is sent.
                self.assertTrue(any(bytes(self.killed(call, argument)) == bytes(argument)
                                    for _ in range(10)), f"{call.name} of {name}")

    def test_a_sweep_stops_part_of_the_way_and_the_next_finishes(self):
        self.fill()
        for _ in range(5):  # or the worker, which rests longer in a large set, may come first
            self.dev.add("s", last := abi.hosts(2000, self.ENTRIES, timeout=1))
            request = abi.Get(abi.target("s"), abi.long_entry(last[-1]))
            wait_until(lambda: self.dev.attempt(Call.GET, request))
            self.killed(Call.INFO, abi.Info(abi.target("s")))
            unswept = self.dev.info("s", abi.F_ROUGH).entries - self.ENTRIES
            self.assertEqual(self.dev.info("s").entries, self.ENTRIES)
            if unswept:
                return self.dev.check("s")
        self.fail("the sweep always ran to its end")

    def test_no_key_of_a_filter_outlasts_another_in_a_flush(self):
        keys = abi.hosts(40)
        self.dev.create("f", abi.filter_spec(50_000_000))
        watcher = self.closing(abi.Device())
        for _ in range(5):
            self.dev.add("f", keys)
            child, held = Child(lambda: self.dev.flush("f")), [True]
            while any(held[-len(keys):]):
                time.sleep(0.001)
                held += [not watcher.attempt(Call.GET,
                                             abi.Get(abi.target("f"), abi.long_entry(key)))
                         for key in keys]
            child.join()
            self.assertNotIn(True, held[held.index(False):])


class BadPointer(TestCase):
    def test_a_listing_loses_nothing_to_a_bad_pointer(self):
        self.dev.create("s", items=abi.hosts(3000))
        found, torn = self.dev.list_some("s", 5, abi.F_START), abi.batch("s", abi.hosts(100))
        torn.entries = 8
        self.assertEqual((self.dev.attempt(Call.LIST, torn), torn.done), (EFAULT, 0))
        while more := self.dev.list_some("s", 512):
            found += more
        self.assertEqual(len({bytes(e.key) for e in found}), 3000)
