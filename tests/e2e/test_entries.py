# SPDX-License-Identifier: GPL-2.0
"""Ranges, comments, ordered listings, change, zero, and replies in JSON."""

import json
import shlex
import subprocess

from frames import TCP, frame
from harness import TestCase


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


class Options(TestCase):
    def test_second_value_is_refused_and_the_same_one_is_not(self):
        self.ctl("create s --limit 5 --limit 6", error=["--limit: '6'", "second value"])
        self.ctl("create s --limit 5 --counters --limit=5 --counters")

    def test_an_option_may_be_abbreviated_while_no_other_starts_so(self):
        self.ctl("create f --fil --cap 10 --bi 8")
        self.assertEqual(self.show("f")["bits"], 8)
        self.ctl("attach f --d lo", error="'--d' is not an option")

    def test_closed_output_does_not_fail_a_load_but_fails_a_listing(self):
        self.ctl("create s")
        for command, status in (f"load s {self.file('192.0.2.7')}", 0), ("list s", 2):
            for output in ">&-", ">/dev/full":
                done = subprocess.run(f"cuckooctl {command} {output}", shell=True,
                                      capture_output=True)
                self.assertEqual(done.returncode, status, done.stderr)

    def test_batch_line_that_is_cut_off_in_a_prefix_is_refused(self):
        self.ctl("create b")
        self.ctl("batch", input="add b 192.0.2.7\nadd b 198.51.100.0/2",
                 error=":2: '198.51.100.0/2'")
        self.assertEqual(self.ctl("list b"), "192.0.2.7\n")


class Keys(TestCase):
    def test_ranges_are_added_and_deleted(self):
        path = self.path()
        self.batch("create s --key saddr,proto,dport", "add s 192.0.2.1-192.0.2.6,tcp,80-82",
                   "del s 192.0.2.1-192.0.2.6,tcp,81", "attach s")
        self.assertEqual(self.show("s")["entries"], 8)
        for host in range(8):
            for port in range(79, 84):
                dropped = 1 <= host <= 6 and port in (80, 82)
                self.assertEqual(path.send(frame(f"192.0.2.{host}", proto=TCP, dport=port)),
                                 None if dropped else 0)
        self.ctl("add s 192.0.2.9,tcp,1 192.0.2.1-192.0.2.2,tcp,0-40000", error="65,536")
        self.assertEqual(self.show("s")["entries"], 8)

    def test_mapped_prefix_matches_ipv4(self):
        self.batch("create s", "add s ::ffff:192.0.2.0/120", "attach s")
        self.assertDrops(self.path(), frame("192.0.2.7"))

    def test_del_inside_a_prefix_says_what_still_matches_and_its_advice_works(self):
        self.batch("create s", "add s 192.0.2.0/24 198.51.100.7", "attach s", "del s 198.51.100.7")
        self.assertEqual(self.stderr, "")
        self.ctl("del s 192.0.2.7", warning="still matched by the prefix 192.0.2.0/24")
        self.ctl(self.stderr.split("'cuckooctl ")[1].rstrip("'\n"))
        self.assertPasses(self.path(), frame("192.0.2.7"))

    def test_sort_goes_by_value_field_by_field(self):
        keys = ["9,9.0.0.0", "9,10.0.0.0", "9,::1", "10,1.0.0.0"]
        listed = self.batch("create s --key dport,saddr", f"add s {' '.join(keys[::-1])}",
                            "list s --sort")
        self.assertEqual(listed.split(), keys)


class Counts(TestCase):
    def test_top_finds_the_busiest_of_many_and_zero_clears_them(self):
        counts = self.random().sample(range(1, 10 ** 6), 9000)
        lines = [f"10.0.{n >> 8}.{n & 255} packets={count} bytes=1"
                 for n, count in enumerate(counts)]
        self.batch("create s --counters", "create plain", "attach s",
                   f"load s --attributes {self.file(chr(10).join(lines))}")
        self.assertEqual([entry["packets"] for entry in objects(self.ctl("list s --top 3 --json"))],
                         sorted(counts)[:-4:-1])
        self.ctl("list plain --top 3", error="--counters")
        self.assertDrops(self.path(), frame("10.0.0.1"))
        self.assertEqual(objects(self.batch("zero --json", "zero s --json")),
                         [{"changed": True}, {"changed": False}])
        self.assertEqual(self.ctl("list s --top 1"), "10.0.0.0 packets=0 bytes=0\n")
        self.assertEqual(self.show("s")["hits"], 0)

    def test_no_count_is_negative_in_json(self):
        counts = self.file(f"192.0.2.1 packets={2**63 - 1} bytes={2**64 - 1}")
        self.batch("create s --counters", f"load s --attributes {counts}")
        [entry] = objects(self.ctl("list s --json"))
        self.assertEqual(entry["packets"], 2**63 - 1)
        self.assertAlmostEqual(entry["bytes"] / 2**64, 1, places=5)


class Comments(TestCase):
    TEXTS = ["head office", "it's \"#1\" \\x41 $HOME `id`", "café €", " ", "é" * 127 + "x"]

    def test_comment_stays_text_in_list_json_and_a_saved_state(self):
        self.ctl("create s")
        for n, text in enumerate(self.TEXTS):
            self.ctl("add", "s", f"192.0.2.{n}", "--comment", text)
        listed = self.ctl("list s --sort")
        self.assertEqual([shlex.split(line)[1] for line in listed.splitlines()],
                         [f"comment={text}" for text in self.TEXTS])
        self.assertEqual([entry["comment"] for entry in objects(self.ctl("list s --sort --json"))],
                         self.TEXTS)
        saved = self.ctl("save")
        with self.namespace():
            self.ctl("restore", input=saved)
            self.assertEqual(self.ctl("list s --sort"), listed)

    def test_bad_comment_is_refused(self):
        self.batch("create s", "create f --filter --capacity 9")
        for text, why in ("a\tb", "control"), ("\udcff", "UTF-8"), ("x" * 256, "255 bytes"):
            self.ctl("add", "s", "192.0.2.7", "--comment", text, error=why)
        self.ctl("add f 192.0.2.7 --comment x", error="--comment")
        self.assertEqual([s["entries"] for s in self.show()], [0, 0])


class Change(TestCase):
    def test_definition_changes_in_place_and_keeps_the_entries(self):
        path = self.path()
        self.batch("create s --limit 5", "add s 192.0.2.7", "add s 192.0.2.8 --action mark=2",
                   "attach s", "change s --action mark=1 --counters --timeout 1h")
        self.assertEqual([path.send(frame(f"192.0.2.{n}")) for n in (7, 8, 9)], [1, 2, 0])
        shown = self.show("s")
        self.assertEqual(shown, shown | {"limit": 5, "timeout": 3600, "counters": True})
        self.assertRegex(self.ctl("get s 192.0.2.7"), "timeout=0 packets=1 ")
        self.ctl("change s --limit 1", error=["2 entries", "--limit of 1"])
        self.batch("change s --limit 0 --timeout 0 --no-counters", "create s --action mark=1")

    def test_what_a_filter_cannot_have_is_refused_by_name(self):
        self.batch("create f --filter --capacity 9", "change f --action pass")
        for option in "--timeout 1h", "--counters", "--limit 5":
            self.ctl(f"change f {option}", error=option.split()[0])

    def test_change_that_would_drop_the_session_is_refused(self):
        self.peer()
        self.batch("create s --action pass", "add s 192.0.2.7", "attach s")
        self.ctl("change s --action drop", error="SSH",
                 env={"SSH_CONNECTION": "192.0.2.7 40000 198.51.100.1 22"})
        self.assertEqual(self.show("s")["action"], "pass")


class Replies(TestCase):
    def test_each_line_of_a_batch_gets_one_reply_that_says_whether_it_changed_anything(self):
        changing = ["create s", "add s 192.0.2.7", "add s 192.0.2.7 --action pass",
                    "add s 192.0.2.7 --action pass --comment x", "attach s", "change s --limit 9",
                    "detach s --if-exists", "del s 192.0.2.7", "destroy s --if-exists"]
        lines = [line for line in changing for _ in range(2)]
        self.assertEqual(
            [(reply["line"], reply["status"], reply["changed"])
             for reply in objects(self.ctl("batch --json", input="\n".join(lines)))],
            [(n + 1, 0, n % 2 == 0) for n in range(len(lines))])

    def test_reply_holds_the_answer_or_the_error(self):
        replies = objects(self.ctl("batch --json", status=2, input=b"""create s
            add s 192.0.2.0/24 --timeout 1h
            # no command, and no reply
            get s 192.0.2.7
            get s 198.51.100.7
            list s
            add s \xff
            save
            explain s 192.0.2.7
            list --help
            add 'open"""))
        self.assertEqual([reply["status"] for reply in replies], [0, 0, 0, 1, 0, 2, 2, 2, 2, 2])
        self.assertEqual(replies[2], replies[2] | {"line": 4, "found": True, "action": "drop",
                                                   "key": "192.0.2.0/24", "comment": None})
        self.assertAlmostEqual(replies[2]["timeout"], 3600, delta=60)
        self.assertEqual([entry["key"] for entry in replies[4]["results"]], ["192.0.2.0/24"])
        self.assertIn(r"'\xff' is not an IP address", replies[5]["error"])
