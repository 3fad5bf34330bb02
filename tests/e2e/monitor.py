# SPDX-License-Identifier: GPL-2.0
"""A running "cuckooctl monitor", "top" or "record"."""

import json
import signal
import subprocess
import threading


class Monitor:
    """It is listening once it is made."""

    def __init__(self, *words, command="monitor"):
        self.process = subprocess.Popen(["cuckooctl", command, *map(str, words)], text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.said = ""
        self.hear("Ctrl-C stops")

    def hear(self, words):
        """Waits until it has said these."""
        patience = threading.Timer(120, self.process.kill)
        patience.start()
        while (line := self.process.stderr.readline()) and words not in line:
            self.said += line
        patience.cancel()
        patience.join()
        self.said += line
        if not line:
            self.close()
            raise AssertionError(f"cuckooctl said {self.said!r}, and ended")

    def lines(self):
        """Interrupts it, and returns all that it printed."""
        self.process.send_signal(signal.SIGINT)
        self.process.send_signal(signal.SIGCONT)
        printed, said = self.process.communicate(timeout=120)
        self.said += said
        if self.process.returncode:
            raise AssertionError(f"cuckooctl failed: {said}")
        return printed.splitlines()

    def events(self, *names):
        """These members of each line of JSON."""
        return [tuple(event[name] for name in names) for event in map(json.loads, self.lines())]

    def close(self):
        with self.process:
            self.process.kill()
