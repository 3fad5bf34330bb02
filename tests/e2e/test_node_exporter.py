# SPDX-License-Identifier: GPL-2.0
"""A real node_exporter serves what "show --prometheus" wrote."""

import urllib.request

from docs import block
from harness import heavy
from integration import DAEMONS, Integration, needs_daemons


@heavy
@needs_daemons
class NodeExporter(Integration):
    def test_documented_command_reaches_a_scrape(self):
        self.batch("create s", "add s 192.0.2.7 192.0.2.8 192.0.2.9", "attach s")
        self.peer().send()
        command = block("prometheus").split(maxsplit=5)[5]
        self.shell(command.replace("/var/lib/prometheus/node-exporter", str(self.tmp)))
        self.start(DAEMONS / "usr/bin/prometheus-node-exporter", "--collector.disable-defaults",
                   "--collector.textfile", f"--collector.textfile.directory={self.tmp}",
                   "--web.listen-address=127.0.0.1:9100")
        self.until(lambda: "Listening on" in self.log(), "node_exporter to start")
        with urllib.request.urlopen("http://127.0.0.1:9100/metrics") as reply:
            scrape = reply.read().decode()
        self.assertIn("\nnode_textfile_scrape_error 0\n", scrape)
        self.assertRegex(scrape, r'\ncuckoo_\w*entries\{[^}]*set="s"[^}]*\} 3\n')
