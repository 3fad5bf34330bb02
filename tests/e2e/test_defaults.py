# SPDX-License-Identifier: GPL-2.0
"""Defaults that lose no ban, and leave no door open."""

import json
import signal

from frames import SRC, frame
from harness import TestCase, wait_until
from process import feed, running
from test_apply import Case

OTHER = "192.0.2.8"
OFFICE = f"create office --action accept\nadd office {SRC}\nattach office\n"
BLOCK = "create block\nadd block 192.0.2.0/24\nattach block\n"


class Adding(TestCase):
    def entry(self):
        found = json.loads(self.ctl(f"--json get s {SRC}"))
        return found["action"], found["timeout"] and round(found["timeout"] / 600), found["comment"]

    def test_a_key_that_is_there_loses_only_what_is_given_anew(self):
        self.batch("create s --timeout 10m", f"add s {SRC} --timeout 0 --comment first")
        listed = self.file(f"{SRC}\n")
        for command, changed, entry in (
                (f"add s {SRC}", False, ("drop", None, "first")),
                (f"add s {SRC} --timeout 1h --extend", False, ("drop", None, "first")),
                (f"add s {SRC} --timeout 1h", True, ("drop", 6, "first")),
                (f"add s {SRC} --action pass", True, ("pass", 6, "first")),
                (f"load s {listed} --append", True, ("drop", 6, "first")),
                (f"add s {SRC} --timeout 2h --extend --comment next", True, ("drop", 12, "next")),
                (f"add s {SRC} --comment ''", True, ("drop", 12, None)),
                (f"load s {listed} --append --timeout 20m", False, ("drop", 2, None))):
            self.assertEqual(json.loads(self.ctl(f"--json {command}"))["changed"], changed, command)
            self.assertEqual(self.entry(), entry, command)
        self.ctl("check s")

    def test_several_sets_on_a_line_keep_their_order_and_are_all_or_nothing(self):
        def order():
            return "".join(at.set.name.decode() for at in self.dev.attachments())

        self.batch("create a b c d a", "create m --key mac", "attach b a", "attach d c --first")
        self.assertEqual(order(), "dcba")
        self.ctl("create new m", error="already exists")
        self.ctl("attach a none --hook input", error="'none'")
        self.ctl("detach a m", error="'m'")
        self.assertEqual((order(), self.dev.names()), ("dcba", [*"abcdm"]))
        self.ctl("detach a d")
        self.ctl("apply -", input="create x y\nattach y x --first\n")
        self.assertEqual(order(), "yxcb")


class Advice(TestCase):
    def test_an_exception_to_a_prefix_treats_the_key_as_absent(self):
        path = self.path()
        for action, miss, drops in ("drop", "pass", False), ("pass", "drop", True), (
                "accept", "reject", True):
            self.batch(f"create s --action {action}", "add s 192.0.2.0/24",
                       f"attach s --miss {miss}", f"del s {SRC}")
            self.ctl(self.stderr.split("'cuckooctl ")[-1].split("'")[0])
            self.assertEqual(path.send(frame(SRC)) is None, drops, action)
            self.batch("detach s", "destroy s")

    def test_top_of_a_meter_advises_what_works(self):
        self.ctl("create m --rate 1/s")
        self.ctl("list m --top 5", error="leave out --top")

    def test_a_mistyped_url_shows_no_secret(self):
        self.ctl("create s")
        for url in ("http:/u:secret@example.org/x", "https//example.org/?key=secret",
                    "u:secret@example.org/x", "http:example.org/secret"):
            self.ctl("load", "s", url, status=2)
            self.assertNotIn("secret", self.stderr)

    def test_a_comment_cannot_reorder_a_line_and_is_saved_whole(self):
        self.batch("create s", f"add s {SRC} --comment a\u202eb", "attach s")
        for command in "list s", f"get s {SRC}", f"why {SRC}", "list s --json":
            self.assertNotIn("\u202e", self.ctl(command))
        self.ctl("restore", input=self.ctl("save"))
        self.assertEqual(json.loads(self.ctl("list s --json"))["comment"], "a\u202eb")

    def test_a_list_that_drops_the_answers_of_private_dhcp_servers_is_pointed_out(self):
        peer = self.peer()
        self.batch("create s", "add s 10.0.0.0/8")
        self.ctl(f"attach s --dev {peer.dev} --state new", warning="DHCP answers")
        self.batch("create dhcp --key proto,sport,dport --action accept", "add dhcp udp,67,68",
                   f"attach dhcp --dev {peer.dev} --first",
                   f"attach s --dev {peer.dev} --state new")
        self.assertEqual(self.stderr, "")


class Revoking(Case):
    def test_what_leaves_the_file_is_revoked(self):
        path = self.path()
        for rest in OFFICE.replace(f"add office {SRC}\n", ""), "":
            self.apply(OFFICE + BLOCK)
            self.assertPasses(path, frame(SRC))
            self.apply(rest + BLOCK, "--check", status=1)
            self.apply(rest + BLOCK)
            self.assertDrops(path, frame(SRC))
            self.assertEqual(self.apply(rest + BLOCK), "")

    def test_a_set_is_emptied_once_and_then_keeps_what_it_is_given(self):
        self.apply(BLOCK)
        self.apply("create block\n")
        self.ctl(f"add block {SRC}")
        self.assertEqual((self.apply("create block\n"), self.ctl("list block")), ("", f"{SRC}\n"))

    def test_another_file_revokes_nothing_unless_it_stands_in(self):
        self.apply(OFFICE + BLOCK)
        other = self.file("create mine\n", "other.conf")
        self.ctl(f"apply {other} --prune")
        self.assertEqual(len(self.dev.attachments()), 2)
        self.ctl(f"apply - --prune --as {self.tmp}/../{self.tmp.name}/cuckoo.conf", input=BLOCK)
        self.assertEqual(self.dev.names(), ["block", "mine"])

    def test_nothing_goes_until_a_renamed_set_has_its_list(self):
        path, text = self.path(), f"create new\nload new list.txt\nadd new {OTHER}\nattach new\n"
        self.apply(f"create old\nadd old {SRC}\nattach old\n")
        for _ in range(2):
            self.apply(text, "--prune", error="list.txt")
            self.assertDrops(path, frame(SRC), frame(OTHER))
        self.file(f"{SRC}\n")
        self.apply(text, "--prune")
        self.assertEqual(self.dev.names(), ["new"])

    def test_add_lines_go_in_beside_a_list_that_fails(self):
        for kind in "", "--filter --capacity 9":
            with self.namespace():
                self.file(f"{SRC}\n")
                self.apply(f"create s {kind}\nload s list.txt\n")
                for _ in range(2):
                    self.apply(f"create s {kind}\nload s gone\nadd s {OTHER}\n", error="gone")
                self.assertEqual(self.show("s")["entries"], 2)

    def test_a_file_with_no_set_takes_nothing_without_force(self):
        self.apply(BLOCK)
        for options in "", "--prune":
            self.apply("# nothing\n", options, error="--force")
        self.assertEqual(len(self.dev.attachments()), 1)
        self.apply("", "--prune --force")
        self.assertEqual(self.dev.names(), [])


class Trying(Case):
    BEFORE = (OFFICE + "create f --filter --capacity 9\nadd f 192.0.2.1\ncreate gone --counters\n"
              "add gone 192.0.2.2 --comment c\nattach gone\ncreate bans --limit 9\n"
              "attach bans --learn --proto tcp\ncreate held\n")
    AFTER = (BLOCK + "create office\ncreate f --filter --capacity 9\nadd f 192.0.2.3\n"
             "create bans --limit 99\nadd bans 192.0.2.4\nattach bans --learn --proto tcp --first\n"
             "create held\nadd held 192.0.2.5\n")

    def trying(self, time):
        self.apply(self.BEFORE)
        self.batch("create f2b", "attach f2b", "add held 192.0.2.6")
        self.before = self.state(), self.dev.image("f")
        tool = self.enterContext(running(
            f"apply {self.file(self.AFTER, 'cuckoo.conf')} --prune --try {time}"))
        while not tool.stderr.readline().startswith(b"Press Enter"):
            self.assertIsNone(tool.poll())
        self.assertNotIn("gone", self.dev.names())
        return tool

    def assertUndone(self):
        self.assertEqual((self.state(), self.dev.image("f")), self.before)

    def test_a_line_keeps_the_changes(self):
        tool = self.trying("1h")
        feed(tool, "\n")
        self.assertEqual(tool.wait(), 0)
        self.assertEqual(self.apply(self.AFTER, "--prune"), "")

    def test_the_time_limit_undoes_them(self):
        self.assertEqual(self.trying(3).wait(), 1)
        self.assertUndone()

    def test_a_hang_up_undoes_them(self):
        tool = self.trying("1h")
        tool.send_signal(signal.SIGHUP)
        self.assertEqual(tool.wait(), 1)
        self.assertUndone()

    def test_a_kill_undoes_them(self):
        self.trying("1h").kill()
        wait_until(lambda: "gone" in self.dev.names(), "the changes to be undone")
        self.assertUndone()

    def test_the_end_of_input_undoes_them_and_bans_made_meanwhile_stay(self):
        tool = self.trying("1h")
        self.batch("add bans 192.0.2.9", "add held 192.0.2.9", "create late", "attach late")
        tool.stdin.close()
        self.assertEqual(tool.wait(), 1)
        self.assertEqual(self.batch("list bans", "list held --sort"),
                         "192.0.2.9\n192.0.2.6\n192.0.2.9\n")
        self.batch("del bans 192.0.2.9", "del held 192.0.2.9", "detach late", "destroy late")
        self.assertUndone()

    def test_it_needs_standard_input_and_a_time(self):
        self.ctl("apply - --try 9", input=BLOCK, error="name a file")
        self.apply(BLOCK, "--try 0", error="no time")
        self.apply(BLOCK, "--try 9 --check", error="choose one")
        self.assertEqual(self.dev.names(), [])
