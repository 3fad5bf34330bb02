# SPDX-License-Identifier: GPL-2.0
"""load: all or nothing, whatever goes wrong, and in constant memory."""

import gzip
import json
import re
import time

import harness
from frames import frame
from harness import TestCase, heavy, needs_shared, wait_until
from process import address_blocks, addresses, feed, kills, running, terminal

OLD, NEW, BOTH = "192.0.2.1", "192.0.2.2", "192.0.2.3"


class Load(TestCase):
    def setUp(self):
        self.dev.create("s", items=[OLD, BOTH])
        self.dev.attach("s")

    def assertUnchanged(self):
        self.assertCountEqual(self.ctl("list s").split(), [OLD, BOTH])

    def test_files_together_replace_the_contents(self):
        path = self.path()
        self.ctl("load", "s", self.file(f"{NEW}\n"), "-", input=f"{BOTH}\n2001:db8::/32\n")
        self.assertDrops(path, frame(NEW), frame(BOTH), frame("2001:db8::7"))
        self.assertPasses(path, frame(OLD))

    def test_summary_gives_keys_widest_prefix_duplicates_and_skipped_lines(self):
        text = "# a list\nAddress,Score\n192.0.2.7,9\n10.1.0.0/17,1\n10.9.9.9/16,2\n192.0.2.7,3\n"
        self.assertEqual(
            self.ctl("load s -", input=text, warning=["stdin:5: ", "host bits", "10.9.9.9/16"]),
            "s: loaded 3 keys, widest prefix 10.9.0.0/16, 1 duplicate, "
            "1 line skipped (first stdin:2 'Address,Score'); 3 added, 2 removed; format csv\n")
        self.assertEqual(self.ctl("load s - --quiet", input=text) + self.stderr, "")

    def test_bad_key_is_named_with_file_and_line_and_changes_nothing(self):
        bad = self.file(addresses(5000) + "192.0.2.942\n")
        for options in [], ["--append"]:
            self.ctl("load", "s", bad, *options, error=[f"{bad}:5001: ", "192.0.2.942"])
            self.assertUnchanged()
        self.assertRegex(self.ctl("load", "s", bad, "--skip-bad"),
                         "5,000 keys.* 1 broken line skipped .*:5001 ")

    def test_failed_download_among_good_files_changes_nothing(self):
        good = self.file(f"{NEW}\n", "good")
        for contents in "", "# nothing today\n", "<html><p>404 at 192.0.2.9</p></html>\n":
            self.ctl("load", "s", good, self.file(contents, "failed"), error="failed")
            self.assertUnchanged()
        self.assertEqual(self.batch("load s /dev/null --allow-empty --quiet", "list s"), "")

    def test_limit_is_named_with_the_line_that_passes_it(self):
        self.batch("create t --limit 5000", f"add t {OLD}")
        self.ctl("load t -", input=addresses(6000), error=["stdin:5001: ", "--limit"])
        self.assertEqual(self.ctl("list t"), f"{OLD}\n")
        for count in 6000, 5000:
            self.ctl("load t - --append", input=addresses(count), error="--limit")
            self.assertEqual(self.ctl("list t"), f"{OLD}\n")
        self.ctl("load t - --append", input=f"{OLD}\n{addresses(4999)}")

    def test_append_adds_and_keeps_the_rest(self):
        path = self.path()
        self.assertEqual(self.ctl("load s - --append --action mark=3", input=f"{NEW}\n{BOTH}\n"),
                         "s: added 1 key, 1 duplicate; format words\n")
        self.assertDrops(path, frame(OLD))
        self.assertPasses(path, frame(NEW), frame(BOTH), mark=3)

    @heavy
    def test_append_needs_neither_a_file_nor_memory_for_its_keys(self):
        with running("load s - --append", "prlimit", "--as=16000000", "--fsize=0") as process:
            for block in address_blocks(300_000):
                feed(process, block)
            self.assertIn(b"added 300,000 keys", process.communicate()[0])

    def test_append_killed_at_each_call_adds_all_or_nothing(self):
        counts = [self.dev.info("s").entries
                  for _ in kills("load s --append " + self.file(addresses(9000)))]
        self.assertEqual(set(counts), {2, 9002})

    def test_append_to_a_filter_adds_each_key_once(self):
        self.batch("create f --filter --capacity 1000", f"add f {OLD}")
        self.assertIn("added 1 key, 2 duplicates",
                      self.ctl("load f - --append", input=f"{NEW}\n" * 3))
        self.batch(f"get f {OLD}", f"get f {NEW}", f"del f {NEW}")
        self.ctl(f"get f {NEW}", status=1)

    def test_keys_that_stay_keep_their_counters(self):
        path = self.path()
        self.batch("detach s", "create t --counters", f"add t {OLD} {BOTH} 10.0.0.0/8", "attach t")
        self.assertDrops(path, frame(OLD), frame(BOTH), frame(BOTH), frame("10.1.1.1"))
        self.assertIn("; 1 added, 1 removed",
                      self.ctl("load t -", input=f"{NEW}\n{BOTH}\n10.0.0.0/8"))
        self.assertCountEqual(re.findall(r"(\S+) packets=(\d+)", self.ctl("list t")),
                              [(NEW, "0"), (BOTH, "2"), ("10.0.0.0/8", "1")])

    def test_dry_run_tells_the_difference_and_changes_nothing(self):
        text = f"{NEW}\n{BOTH}\n10.0.0.1\n"
        self.assertEqual(self.ctl("load s - --dry-run --action accept", input=text),
                         "s: would load 3 keys, 0 duplicates; 2 added, 1 removed, 1 changed; "
                         "format words\n")
        self.assertEqual(self.ctl("load s - --dry-run --append", input=text),
                         "s: would add 2 keys, 1 duplicate; format words\n")
        self.assertUnchanged()
        self.assertIsNone(self.show("s")["loaded"])

    def test_json_says_whether_the_set_changed(self):
        def load(text, options=""):
            reply = json.loads(self.ctl(f"load s - --json {options}", input=text))
            return [reply[name] for name in ("changed", "keys", "came", "went", "altered")]

        self.assertEqual(load(f"{NEW}\n{BOTH}\n"), [True, 2, 1, 1, 0])
        self.assertEqual(load(f"{BOTH}\n{NEW}\n"), [False, 2, 0, 0, 0])
        self.assertEqual(load(f"{BOTH}\n{NEW}\n", "--comment new"), [True, 2, 0, 0, 2])
        self.assertEqual(load(f"{NEW}\n", "--append --comment new"), [False, 0, 0, 0, 0])
        self.assertEqual(load(f"{NEW}\n", "--append --action pass"), [True, 0, 0, 0, 1])
        self.assertEqual(load(f"{OLD}\n", "--append"), [True, 1, 1, 0, 0])

    def test_comments_come_from_a_column_or_the_option_and_load_back(self):
        self.ctl("load s - --comment-column 2 --comment other",
                 input=f'{NEW},"Z\u00fcrich, $(x) ""a"""\n{BOTH},\n')
        listed = self.ctl("list s --sort")
        self.ctl("load s - --attributes", input=listed)
        self.assertEqual([json.loads(line)["comment"]
                          for line in self.ctl("list s --sort --json").splitlines()],
                         ['Z\u00fcrich, $(x) "a"', "other"])

    def test_bad_comment_changes_nothing(self):
        for comment, why in (b"a\x1b[2J", "control"), (b"caf\xe9", "UTF-8"), (b"x" * 256, "255"):
            self.ctl("load s - --comment-column 2 --skip-bad", error=["stdin:2: ", why],
                     input=b"10.0.0.1,good\n10.0.0.2," + comment + b"\n")
            self.assertNotIn("\x1b", self.stderr)
        self.ctl("load", "s", "-", "--comment", "a\nb", input=f"{NEW}\n", error="control")
        self.assertUnchanged()

    def test_set_remembers_its_last_good_load(self):
        one, other = self.file(f"{NEW}\n", "one"), self.file(f"{BOTH}\n", "other")
        self.ctl("load", "s", one, other)
        self.ctl("load s /dev/null", error="no line")
        self.assertEqual(self.show("s")["source"], f"{one} {other}")
        loaded = re.search(r'^cuckoo_loaded_timestamp_seconds{set="s".*} (\d+)$',
                           self.ctl("show --prometheus"), re.M)
        self.assertAlmostEqual(int(loaded[1]), time.time(), delta=60)

    def test_vast_prefix_is_refused_only_where_it_is_new_and_decides(self):
        for vast in "0.0.0.0/0", "208.0.0.0/4", "2000::/3", "2a00::/8", "0.0.0.0-127.0.0.0":
            self.ctl("load s -", input=f"{NEW}\n{vast}\n", error=["vast", "--force"])
        self.assertUnchanged()
        self.ctl("load s -", input="0.0.0.0/5\n224.0.0.0/3\n::/8\n4000::/2\n8000::/1\n2000::/9\n")
        vast = self.file("0.0.0.0/1\n")
        self.batch(f"load s {vast} --action mark=1", f"load s {vast} --force", f"load s {vast}",
                   "create empty", "create geo --action pass", f"add geo {OLD}", f"load geo {vast}")
        for options in "", "--append":
            self.ctl(f"load empty {vast} {options}", error="vast")

    def test_key_of_several_fields_takes_a_prefix(self):
        self.batch("create t --key saddr,proto,dport", "attach t")
        self.ctl("load t -", input="2001:db8::/127,udp,443\n")
        path = self.path()
        self.assertDrops(path, frame("2001:db8::1"))
        self.assertPasses(path, frame("2001:db8::2"), frame("2001:db8::1", dport=444))

    def test_mapped_prefix_matches_ipv4(self):
        self.ctl("load s -", input="::ffff:198.51.100.0/120\n")
        self.assertDrops(self.path(), frame("198.51.100.9"))

    def test_columns_give_the_key_and_a_mark(self):
        path = self.path()
        self.ctl("load s - --columns 2 --mark-column 3", input=f"{OLD},{NEW},9\n")
        self.assertPasses(path, frame(NEW), mark=9)
        self.assertPasses(path, frame(OLD))

    def test_output_of_list_loads_back_with_attributes(self):
        listed = self.batch("create t --timeout 1h", f"add t {OLD} --timeout 0 --action accept",
                            f"add t {NEW} --timeout 4w", "list t")
        self.ctl("load t -", input=listed, error="--attributes")
        self.ctl("load t - --attributes", input=listed)
        self.assertEqual(self.ctl(f"get t {OLD}"), f"{OLD} action=accept timeout=0\n")
        self.assertAlmostEqual(self.dev.get("t", NEW).timeout, 28 * 86400, delta=60)

    def test_key_in_both_lists_is_never_missed_through_100_reloads(self):
        path, sent = self.path(), 0
        lists = [self.file(f"{addresses(500, 500 * n)}{BOTH}\n", f"list{n}") for n in range(2)]
        with running("batch") as process:
            for n in range(100):
                feed(process, f"load s {lists[n % 2]}\n")
                while path.send(frame(f"10.0.{3 * (n % 2)}.1")) is not None or not sent:
                    self.assertIsNone(process.poll())
                    for _ in range(10):
                        path.inject(frame(BOTH))
                    self.assertEqual(path.probe.news(), (10, []))
                    sent += 10
            self.assertEqual(process.communicate()[0].count(b"loaded 501 keys"), 100)
        self.assertGreaterEqual(sent, 500)

    def test_loader_killed_half_way_leaves_the_old_list_and_no_memory(self):
        path, before = self.path(), harness.memory_bytes()
        with running("load s -") as process:
            feed(process, f"{NEW}\n{addresses(30000)}")
            wait_until(lambda: harness.memory_bytes() > before + 50000, "staged entries")
            self.assertDrops(path, frame(OLD))
        self.assertDrops(path, frame(OLD))
        self.assertPasses(path, frame(NEW))
        wait_until(lambda: harness.memory_bytes() <= before, "the staged entries to go")

    def test_loader_killed_at_each_call_leaves_the_old_list_or_the_new(self):
        path, states = self.path(), []
        for _ in kills("load s " + self.file(f"{NEW}\n{addresses(9000)}{BOTH}\n")):
            self.dev.check("s")
            self.assertDrops(path, frame(BOTH))
            states.append((self.dev.info("s").entries, path.send(frame(OLD)),
                           path.send(frame(NEW))))
        self.assertEqual(set(states), {(2, None, 0), (9002, 0, None)})
        self.assertGreater(states.count((2, None, 0)), 5)

    def test_two_loads_at_once_leave_exactly_one_of_the_two(self):
        lists = addresses(20000), addresses(20000, 50000)
        with running("load s -") as one, running("load s -") as other:
            for process, text in zip((one, other), lists):
                feed(process, text)
            self.dev.add("s", [NEW])
            one.stdin.close()
            other.stdin.close()
            self.assertEqual((one.wait(), other.wait()), (0, 0))
        self.assertTrue(set(self.ctl("list s").split()) in [set(text.split()) for text in lists])

    def test_set_destroyed_during_a_load_stays_gone(self):
        self.dev.detach("s")
        with running("load s -") as process:
            feed(process, addresses(30000))
            self.dev.destroy("s")
            self.dev.create("s", items=[OLD, BOTH])
            self.assertIn(b"destroyed or redefined", process.communicate()[1])
        self.assertUnchanged()

    def test_progress_shows_on_a_terminal_alone_and_is_taken_away(self):
        block = addresses(10000)
        with terminal() as (tty, screen), running("load s -", stderr=tty) as shown, \
                running("load s -") as piped:
            start = time.monotonic()
            while "Loading: " not in screen():
                self.assertLess(time.monotonic() - start, 60)
                feed(piped, block)
                feed(shown, block)
            feed(piped, block)
            self.assertEqual(piped.communicate()[1], b"")
            shown.communicate()
            wait_until(lambda: screen().endswith("\r\x1b[K"), "the line to be erased")

    @needs_shared
    @heavy
    def test_published_list_loads_as_it_is(self):
        self.assertIn("loaded 120,430 keys",
                      self.ctl("load", "s", harness.SHARED / "lists" / "ipsum.txt"))

    @needs_shared
    @heavy
    def test_table_of_countries_gives_one_country_or_names_them_all(self):
        world = harness.SHARED / "lists" / "world.csv.gz"
        rows = [line.split(",") for line in gzip.decompress(world.read_bytes()).decode().split()]
        german = {row[0] for row in rows if row[1] == "DE"}
        self.ctl("load", "s", world, "--where", "2=DE")
        self.assertEqual(set(self.ctl("list s").split()), german)
        self.assertEqual({":" in prefix for prefix in german}, {False, True})

        self.batch("create plain", f"load plain {world}",
                   "create named", f"load named {world} --comment-column 2")
        extra = self.dev.info("named").bytes - self.dev.info("plain").bytes
        print(f"# {len(german)} German prefixes; comments take {extra} bytes")
        self.assertLess(extra, 4_000_000)
        self.assertRegex(self.ctl("why", min(german).split("/")[0]), r"named.*\bDE\b")

    @heavy
    def test_ten_million_addresses_load_and_list_in_32_mb(self):
        limit, size = ("prlimit", "--as=32000000"), 0
        with running("load s -", *limit) as process:
            for block in address_blocks(10_000_000):
                feed(process, block)
                size += len(block)
            self.assertIn(b"loaded 10,000,000 keys", process.communicate()[0])
        with running("list s", *limit) as process:
            lines = 0
            while block := process.stdout.read(1 << 20):
                lines += block.count(b"\n")
                size -= len(block)
            self.assertEqual((process.wait(), lines, size), (0, 10_000_000, 0))
