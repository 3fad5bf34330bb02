# SPDX-License-Identifier: GPL-2.0
"""top: who is being dropped."""

import json
import subprocess

from floods import TrafficCase, peak_memory
from frames import DST, SMAC, SRC, SRC6, TCP, arp, frame
from harness import heavy, wait_until
from monitor import Monitor


class Totals(TrafficCase):
    def top(self, *words):
        return self.closing(Monitor(*words, command="top"))

    def test_each_source_equals_an_nftables_counter(self):
        path, counts = self.path(), self.count_sources()
        self.batch("create s", "add s 45.0.0.0/8 2a00::/16 --force", "attach s")
        top = self.top("--json")
        self.trickle(path)
        rows = top.events("key", "packets", "bytes")
        self.assertEqual({key: tuple(counted) for key, *counted in rows}, counts())
        self.assertEqual(rows, sorted(rows, key=lambda row: -row[1]))

    def test_it_groups_and_sorts_and_leaves_out_what_is_not_dropped(self):
        path = self.path("ingress")
        self.batch("create a", f"add a {SRC}", "add a 192.0.2.8 --action mark=1", "create b",
                   f"add b {SRC6}", "create dry", "add dry 192.0.2.9", "create macs --key mac",
                   f"attach a b {path.where}", f"attach dry {path.where} --dry-run",
                   f"attach macs {path.where} --miss drop --force")
        tops = [self.top("--json", *words.split()) for words in (
            "--by port", "--by set", "--by set --bytes", "--by destination --top 1", "macs")]
        for sent in (frame(), frame(), frame(proto=TCP, dport=22), arp(),
                     frame(SRC6, payload=bytes(900))):
            path.inject(sent)
        self.ctl("detach macs")
        for sent in frame("192.0.2.8"), frame("192.0.2.9"):
            path.inject(sent)
        self.assertEqual([top.events("key", "packets") for top in tops], [
            [("udp/443", 3), ("-", 1), ("tcp/22", 1)], [("a", 3), ("b", 1), ("macs", 1)],
            [("b", 1), ("a", 3), ("macs", 1)], [(DST, 3), ("other", 2)], [(SMAC, 1)]])

    def test_the_table_has_the_set_the_entry_and_the_comment_as_text(self):
        path = self.path()
        self.batch("create s", "add s 192.0.2.0/24 --comment 'a \u202eb'", "attach s")
        top = self.top()
        path.inject(frame())
        self.assertEqual([line.split() for line in top.lines()[:2]], [
            "SOURCE PACKETS SHARE BYTES SET ENTRY COMMENT".split(),
            [SRC, "1", "100.0%", "34", "B", "s", "192.0.2.0/24", "a", "\\xe2\\x80\\xaeb"]])
        self.assertRegex(self.ctl("top --for 1s"), "^0 packets, 0 B, dropped in ")
        for words in "--by colour", "--for 0", "--top 0", "nothing":
            self.ctl(f"top {words}", error=words.split()[-1])

    @heavy
    def test_a_forged_flood_leaves_the_totals_and_the_heavy_senders_true(self):
        self.batch("create s", "attach s --miss drop --force")
        top = self.top("--json")
        each = self.flood()
        print(f"# {peak_memory(top.process):,} bytes of memory")
        self.assertLess(peak_memory(top.process), 64e6)
        self.assertFloodIsTrue([json.loads(line) for line in top.lines()], each)


class Terminal(TrafficCase):
    def tmux(self, *words):
        return subprocess.check_output(["tmux", "-u", "-S", self.tmp / "tmux", *words], text=True)

    def screen(self, *texts):
        def look():
            shown = self.tmux("capture-pane", "-p")
            return all(text in shown for text in texts) and shown.splitlines()

        return wait_until(look, f"{texts} on the screen")

    def test_it_follows_keys_and_a_resize_and_leaves_the_terminal_as_it_was(self):
        path = self.path()
        self.batch("create s", "add s 192.0.2.0/24 --comment 'caf\u00e9'", "attach s")
        self.tmux("new-session", "-d", "-x", "100", "-y", "24", """trap : INT
                  echo before; old=$(stty -g)
                  cuckooctl top; [ "$old" = "$(stty -g)" ] && echo as it was; read line""")
        self.addCleanup(self.tmux, "kill-server")
        self.screen("SOURCE", "q quit")
        for _ in range(5):
            path.inject(frame())
        row, = (line for line in self.screen("5 in ", SRC) if SRC in line)
        self.assertEqual(row.split()[-4:], ["5", "s", "192.0.2.0/24", "caf\u00e9"])
        self.tmux("send-keys", "p")
        self.screen("PORT", "udp/443")
        self.tmux("resize-window", "-x", "60", "-y", "8")
        wait_until(lambda: (lines := self.screen("q quit"))[0].startswith("cuckoo drops")
                   and "udp/443" in lines[3] and "q quit" in lines[7]
                   and lines[2].endswith("SET"))
        self.tmux("send-keys", "C-c")
        self.assertEqual("".join(self.screen("as it was")), "beforeas it was")
