# SPDX-License-Identifier: GPL-2.0
"""A running "cuckooctl monitor"."""

import json
import signal
import subprocess


class Monitor:
    """It is listening once it is made."""

    def __init__(self, *words):
        self.process = subprocess.Popen(["cuckooctl", "monitor", *words], text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        said = self.process.stderr.readline()
        if not said.startswith("monitoring"):
            self.close()
            raise AssertionError(f"cuckooctl monitor said {said!r}")

    def lines(self):
        """Interrupts it, and returns all that it printed."""
        self.process.send_signal(signal.SIGINT)
        self.process.send_signal(signal.SIGCONT)
        printed, said = self.process.communicate(timeout=120)
        if self.process.returncode:
            raise AssertionError(f"cuckooctl monitor failed: {said}")
        return printed.splitlines()

    def events(self, *names):
        """These members of each line of JSON."""
        return [tuple(event[name] for name in names) for event in map(json.loads, self.lines())]

    def close(self):
        with self.process:
            self.process.kill()
