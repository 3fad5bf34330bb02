# SPDX-License-Identifier: GPL-2.0
"""The README's example and the tutorial, with the output that they show."""

import re

from docs import block
from harness import wait_until
from integration import Integration
from monitor import Monitor


def timeless(report):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:00|\w{3} \d\d:00", "TIME", report)


class Tutorial(Integration):
    """The recorder stands in for its unit, which tests/packages starts."""

    def run_block(self, name):
        return self.shell(f'cd {self.tmp}; exec 2>&1; sudo() {{ "$@"; }}\n' + block(name).replace(
            "cuckooctl report", "cuckooctl report --database history.db"), input="\n")

    def record(self):
        return self.closing(Monitor("--database", self.tmp / "history.db", command="record"))

    def test_the_tutorial_prints_what_it_shows_and_leaves_nothing(self):
        self.run_block("tutorial-visitor")
        self.addCleanup(self.shell, "ip netns delete visitor || true")
        self.assertEqual(self.run_block("tutorial-block"), block("tutorial-block-output"))
        record = self.record()
        self.assertRegex(self.run_block("tutorial-knock"), "blocked\n$")
        self.assertEqual(self.run_block("tutorial-why"), block("tutorial-why-output"))
        record.lines()
        self.assertEqual(timeless(self.run_block("tutorial-report")),
                         timeless(block("tutorial-report-output")))
        self.run_block("tutorial-undo")
        self.assertEqual(self.show(), [])

    def test_the_readmes_file_spares_the_office_and_gives_its_report(self):
        peer = self.peer()
        self.file("203.0.113.0/24\n192.0.2.200\n198.51.100.9\n", "blocklist.txt")
        self.file(block("readme-file"), "cuckoo.conf")
        self.run_block("readme-apply")
        record = self.record()
        for source, port, count in (("203.0.113.9", 5060, 40), ("192.0.2.200", 123, 12),
                                    ("198.51.100.9", 53, 1)):
            for _ in range(count):
                peer.send(source, dport=port)
        wait_until(lambda: self.show("blocklist")["dropped"] == 52)
        record.lines()
        self.assertIn(block("readme-report"), self.run_block("tutorial-report"))
