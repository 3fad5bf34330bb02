# SPDX-License-Identifier: GPL-2.0
"""What run.py does after the last test: look for leaks."""

import pathlib
import time
import unittest

from harness import PARAMETERS, memory_bytes, rmmod, wait_until

KMEMLEAK = pathlib.Path("/sys/kernel/debug/kmemleak")
CMDLINE = pathlib.Path("/proc/cmdline")


class Aftermath(unittest.TestCase):
    def test_the_module_gives_back_all_its_memory_and_unloads(self):
        if not PARAMETERS.exists():
            self.skipTest("it is not loaded")
        wait_until(lambda: memory_bytes() == 0, "the module's memory to be freed")
        rmmod()

    def test_kmemleak_finds_nothing(self):
        if not KMEMLEAK.exists() or "kmemleak=on" not in CMDLINE.read_text():
            self.skipTest("needs a kernel booted with kmemleak=on")
        # It reports an object that is five seconds old, and the same in two scans.
        KMEMLEAK.write_text("scan")
        time.sleep(5)
        KMEMLEAK.write_text("scan")
        report = KMEMLEAK.read_text()
        self.assertFalse(report, report[:4000])


def tests():
    return [Aftermath(name) for name in vars(Aftermath) if name.startswith("test_")]
