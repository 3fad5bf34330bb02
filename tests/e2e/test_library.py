# SPDX-License-Identifier: GPL-2.0
"""libnfcuckoo as it is installed, from programs outside the checkout."""

import subprocess

from frames import SRC, frame
from harness import TOP, TestCase


class Library(TestCase):
    def test_the_example_bans_and_lifts_bans(self):
        done = subprocess.run([TOP / "build/installed/ban"], capture_output=True, text=True,
                              input=f"+{SRC}\n+192.0.2.8\n+192.0.2.942\n-192.0.2.8\n", check=True)
        self.assertIn("'+192.0.2.942' is not an IP address", done.stderr)
        path = self.path("input")
        self.assertDrops(path, frame(SRC))
        self.assertPasses(path, frame("192.0.2.8"))

    def test_every_function_does_what_the_header_says(self):
        self.peer()
        subprocess.run([TOP / "build/installed/library"], check=True)
