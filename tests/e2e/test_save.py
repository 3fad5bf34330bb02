# SPDX-License-Identifier: GPL-2.0
"""save and restore."""

import os
import re
import time

import abi
import harness
from docs import block
from frames import TCP, frame
from harness import TOP, TestCase, present
from process import addresses, kills, running

FIXTURE = TOP / "tests" / "e2e" / "fixtures" / "state-v1.txt"
FIXTURE_2 = FIXTURE.with_name("state-v2.txt")
FIXTURE_3 = FIXTURE.with_name("state-v3.txt")


def state(*lines, date=None):
    head = "cuckoo-state 1" + (f" date={stamp(date)}" if date else "")
    return "".join(f"{line}\n" for line in (head, *lines, "end"))


def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class SavedState(TestCase):
    def snapshot(self):
        """All that the kernel holds, read without the tool; timeouts apart."""
        sets, timeouts = [], {}
        with abi.Device() as dev:
            for name in dev.names():
                spec = dev.info(name).spec
                if spec.flags & abi.SET_FILTER:
                    sets.append((name, bytes(spec), dev.image(name)))
                    continue
                entries = dev.list(name)
                timeouts |= {(name, bytes(e.key)): e.timeout for e in entries}
                sets.append((name, bytes(spec), sorted(
                    (bytes(e.key), bytes(e.action), e.packets, e.bytes) for e in entries)))
            attachments = sorted(dev.attachments(), key=lambda a: (a.hook, a.priority))
        return sets, [bytes(a)[:abi.Attach.packets.offset] for a in attachments], timeouts

    def order(self):
        return [(a.set.name.decode(), abi.HOOKS[a.hook])
                for a in sorted(self.dev.attachments(), key=lambda a: a.hook)]

    def test_a_meter_with_two_attachments_is_restored_out_of_a_dry_run(self):
        self.batch("create m --rate 1200000/m", "attach m --dev a,b")
        saved = self.ctl("save")
        self.batch("detach m", "attach m --dev a,b --dry-run")
        self.ctl("restore", input=saved)
        self.assertEqual([a["dry_run"] for a in self.show("m")["attachments"]], [False, False])

    def test_no_change_leaves_a_dry_run_that_could_not_be_saved(self):
        self.batch("create t --limit 9", "attach t --learn --dry-run")
        self.ctl("change t --limit 0", error="dry run")
        self.assertIn("attach t", self.ctl("save"))

    def test_everything_comes_back_after_rmmod_and_insmod(self):
        path, saved = self.path(), self.tmp / "state"
        self.batch(
            "create bans --timeout 1h --limit 9000 --counters", "create empty --key vlan,dmac",
            "create office --action accept", "create flows --key flow --action mark=0x10/0xf0",
            "create f --filter --capacity 300 --bits 12 --key mac --action pass",
            f"load bans {self.file(addresses(5000))} --timeout 4w", "add bans 192.0.2.0/24",
            "add bans 2001:db8::/32 --timeout 0 --action mark=7", "add office 192.0.2.9",
            "add flows tcp,2001:db8::7,1,2001:db8::8,2", "add f 02:00:5e:10:00:01",
            "attach bans", "attach flows --match both", "attach office --first",
            "attach f --hook input --priority -2147483648 --miss mark=1 --malformed pass",
            f"attach empty --hook {present('ingress', 'egress')[-1]} "
            "--dev 'w\\=#é' --dry-run --proto 0",
            "attach bans --hook forward --match dst --proto tcp --dport 22,80-90")
        self.assertDrops(path, frame("192.0.2.7"))
        *before, timeouts = self.snapshot()
        start = time.monotonic()

        self.ctl(f"save {saved}")
        harness.rmmod()
        self.assertPasses(path, frame("192.0.2.7"))
        harness.insmod()
        self.assertRegex(self.ctl(f"restore {saved}"), "5 sets, 5,005 keys and 6 attachments")

        *after, left = self.snapshot()
        self.assertTrue(after == before)
        lost = {timeouts[key] - left[key] for key in timeouts}
        self.assertTrue(-1 <= min(lost) and max(lost) <= time.monotonic() - start + 2, lost)
        self.assertDrops(path, frame("192.0.2.7"))
        self.assertPasses(path, frame("192.0.2.9"))

    def test_fixture_of_version_1_restores(self):
        path = self.path()
        self.ctl("restore", FIXTURE)
        self.assertEqual(self.order(), [("office", "prerouting"), ("bans", "prerouting"),
                                        ("flows", "prerouting"), ("guests", "ingress")])
        self.assertDrops(path, frame("192.0.2.7"), frame("192.0.2.200"))
        self.assertPasses(path, frame("192.0.2.130"), frame("192.0.2.8"))
        self.assertPasses(path, frame("2001:db8::7"), mark=0x10)
        for port in range(1, 41):
            self.assertDrops(path, frame("203.0.113.1", "198.51.100.1", TCP, port, 443))
        self.assertPasses(path, frame("203.0.113.1", "198.51.100.1", TCP, 41, 443))

    def test_fixture_of_version_2_restores_and_is_saved_as_it_was(self):
        path = self.path()
        self.ctl("restore", FIXTURE_2)
        self.assertCountEqual(self.ctl("save").splitlines()[1:],
                              FIXTURE_2.read_text().splitlines()[1:])
        self.assertDrops(path, frame("192.0.2.7"), frame("2001:db8:7::1"),
                         frame("203.0.113.9", proto=TCP, dport=443))
        self.assertPasses(path, frame("192.0.2.130"), frame("203.0.113.9", dport=443))
        self.ctl("get uplinks wan0,198.51.100.77")
        self.ctl("get uplinks wan1,198.51.100.77", status=1)

    def test_fixture_of_version_3_restores_and_is_saved_as_it_was(self):
        self.ctl("restore", FIXTURE_3)
        self.assertCountEqual(self.ctl("save").splitlines()[1:],
                              FIXTURE_3.read_text().splitlines()[1:])
        self.assertDrops(self.path(), frame("192.0.2.7"))

    def test_bans_saved_by_a_clock_that_was_not_set_keep_their_time(self):
        self.batch("create s", "add s 192.0.2.7 --timeout 1h")
        saved = self.ctl("save")
        for wrong in 30, 1_700_000_000:  # systemd moves a clock up to the date of its own build
            ahead = time.time() - time.monotonic()
            time.clock_settime(time.CLOCK_REALTIME, wrong + time.monotonic())
            try:
                self.ctl("restore", input=saved)
                again = self.ctl("save")
            finally:
                time.clock_settime(time.CLOCK_REALTIME, ahead + time.monotonic())
            self.ctl("restore", input=again)
            self.assertAlmostEqual(self.dev.list("s")[0].timeout, 3600, delta=60)

    def test_save_a_change_and_restore_with_prune_is_a_roll_back(self):
        self.batch("create a b", "add a 192.0.2.7", "attach a b")
        saved = self.ctl("save")
        self.batch("detach a", "destroy a", "create a --key mac", "attach a", "create new",
                   "add new 192.0.2.8", "attach new --first", "attach b --hook input")
        self.assertIn("removed 1 set", self.ctl("restore --prune", input=saved))
        self.assertCountEqual(self.ctl("save").splitlines()[1:], saved.splitlines()[1:])
        self.assertEqual(self.order(), [("a", "prerouting"), ("b", "prerouting")])
        path = self.path()
        self.assertDrops(path, frame("192.0.2.7"))
        self.assertPasses(path, frame("192.0.2.8"))

    def test_a_state_that_release_0_2_saved_with_every_option_gives_its_verdicts(self):
        path, fixture = self.path(), FIXTURE.with_name("state-v2-options.txt")
        self.ctl("restore", fixture)
        self.assertCountEqual(self.ctl("save").splitlines()[1:],
                              fixture.read_text().splitlines()[1:])
        self.assertDrops(path, *map(frame, ("192.0.2.20", "192.0.2.21", "192.0.2.23", "fe80::8",
                                            "64:ff9b::1", "2001:db8:7::2", "2001:0:c000:201::8",
                                            "198.51.100.9")),
                         frame(daddr="198.51.100.9"), frame(daddr="203.0.113.5"))
        self.assertPasses(path, *map(frame, ("192.0.2.1", "192.0.2.24", "fe80:0:0:1::7",
                                             "2001:0:c000:202::7")),
                          frame(daddr="203.0.113.5", dport=444))
        self.assertPasses(path, frame("192.0.2.22"), mark=0x10)
        self.assertDrops(path, frame("10.0.0.1", proto=TCP, dport=23), frame("10.0.0.1"))
        self.assertPasses(path, frame("10.0.1.1", dport=53), frame("10.0.1.2", dport=53))
        self.assertDrops(path, frame("10.0.1.3", dport=53), frame("10.0.1.3"))

    def test_every_option_is_in_a_fixture_and_in_each_form_of_show(self):
        self.batch(f"restore {FIXTURE}", "attach office --name a --match dst --malformed pass")
        texts = [self.batch("save", "show", "show --prometheus"), self.ctl("show --json")]
        for fixture in FIXTURE_2, FIXTURE_2.with_name("state-v3.txt"):
            with self.namespace():
                self.ctl("restore", fixture)
                texts[0] += self.batch("save", "show", "show --prometheus")
                texts[1] += self.ctl("show --json")
        options = set(re.findall(r"^  --([a-z-]+)", self.batch("create --help", "attach --help"),
                                 re.M)) - {"first", "json", "force", "quiet", "help"}
        self.assertGreater(len(options), 25)
        columns = {"key", "action", "hook", "dev", "priority"}
        lines = texts[0].splitlines()
        saved = [line for line in lines if line.startswith(("set ", "filter ", "attach "))]
        metrics = [line for line in lines if line.startswith("cuckoo_")]
        shown = [line for line in lines if line not in saved + metrics and line[:1] != "#"]
        for option in options:
            for form in [saved] if option in columns else [saved, metrics, shown]:
                self.assertRegex("\n".join(form), rf"(?m)(^|[ \"]){option}\b")
            name = {"dport": "dports", "sport": "sports",
                    "malformed": "on_malformed"}.get(option, option)
            self.assertRegex(texts[1], '"type": "filter"' if option == "filter"
                             else f'"{name.replace("-", "_")}": (?!null|false)')

    def test_example_in_the_documentation_restores(self):
        example = block("saved-state")
        self.assertRegex(self.ctl("restore", input=example), "2 sets, . keys and 3 attachments")

    def test_crlf_a_byte_order_mark_and_comments_make_no_difference(self):
        self.ctl("restore", FIXTURE)
        before = self.snapshot()[:2]
        edited = "\ufeff# ours\n" + FIXTURE.read_text().replace("\n", "\r\n\r\n").rstrip()
        with self.namespace():
            self.ctl("restore", input=edited)
            self.assertEqual(self.snapshot()[:2], before)

    def test_file_cut_off_anywhere_changes_nothing(self):
        self.batch("create bans", "add bans 203.0.113.9", "attach bans --hook input")
        before, whole = self.snapshot(), FIXTURE.read_bytes().rstrip()
        ends = [match.start() for match in re.finditer(b"\n", whole)]
        cuts = sorted({0, len(whole) - 1, *ends, *(end + 1 for end in ends),
                       *self.random().sample(range(20, len(whole)), 30)})
        self.batch(*(f"restore {self.file(whole[:cut], str(cut))}" for cut in cuts), status=2)
        self.assertEqual(self.stderr.count("is cut off"), len(cuts) - 1, self.stderr)
        self.assertEqual(self.snapshot(), before)

    def test_bad_file_is_refused_with_its_line_and_changes_nothing(self):
        self.batch("create s", "add s 192.0.2.7", "attach s")
        before = self.snapshot()
        head = f"filter f capacity=1 bits=8 hash=siphash-2-4 seed={'00' * 16}"
        cases = {
            "192.0.2.7\n": ":1: '192.0.2.7' does not start a saved state",
            "cuckoo-state 4\nend\n": ":1: '4' is a format version",
            state("set s", "entry 192.0.2.942"): ":3: '192.0.2.942'",
            state("set s", "entry 192.0.2.1/24"): ":3: '192.0.2.1/24' has host bits",
            state("set s", "entry 192.0.2.1 expires=2030-02-30T00:00:00Z"): "is not a date",
            state("set s", "entry 192.0.2.1 packets=1"): ":3: 'packets=1'",
            state("set s limit=1 limit=2"): ":2: 'limit=2' is a second value",
            state("set s", "entry 192.0.2.1 comment='a"): ":3: a quote is left open",
            state("entry 192.0.2.1"): ":2: 'entry' belongs to no set",
            state("set s", "set s"): ":3: 's' is defined twice",
            state("set s colour=red"): ":2: 'colour=red'",
            state("set t", "attach s"): ":3: 's' is not a set of this file",
            state("set s", "attach s", "attach s priority=1"): ":4: 's' is attached twice",
            state("set s", "set m key=mac", "attach m hook=output"): ":4: cannot attach 'm'",
            state("set s", "attach s hook=ingress"): ":3: cannot attach 's'",
            state("set s") + "set t\n": ":4: 'set' comes after 'end'",
            state("set s", "data 00"): ":3: 'data'",
            state(head): ":2: a filter needs",
            state(f"{head} size=8", f"data {'00' * 8}"): ":2: size= does not go with",
            state(f"{head} size=16", "data 00"): ":4: 'f' has less data",
            state(f"{head} size=16", "data 0g"): ":3: '0g'",
            state(f"{head} size=16 hash=crc"): ":2: 'hash=crc'",
        }
        self.batch(*(f"restore {self.file(text, str(n))}" for n, text in enumerate(cases)),
                   status=2)
        for error, expected in zip(self.stderr.splitlines(), cases.values(), strict=True):
            self.assertIn(expected, error)
        self.assertEqual(self.snapshot(), before)

    def test_named_sets_and_their_attachments_are_replaced_and_others_left_alone(self):
        self.batch("create a", "create b --limit 5", "create other", "add b 192.0.2.1",
                   "add other 192.0.2.2", "attach b", "attach other", "attach a",
                   "attach a --hook input")
        self.ctl("restore", input=state("set a", "set b timeout=1h", "entry 192.0.2.3",
                                        "attach a", "attach b"))
        self.assertEqual(self.order(), [(name, "prerouting") for name in ("a", "b", "other")])
        self.assertEqual(self.batch("list b", "list other"), "192.0.2.3 timeout=0\n192.0.2.2\n")

    def test_restoring_what_is_there_moves_no_attachment(self):
        self.batch("create a", "create b", "attach a", "attach b")
        saved = self.ctl("save")
        self.batch("create later", "attach later")
        self.ctl("restore", input=saved)
        self.assertEqual([name for name, _ in self.order()], ["a", "b", "later"])

    def test_time_that_has_passed_counts_and_a_slow_clock_lengthens_no_ban(self):
        now, year = int(time.time()), 365 * 86400
        self.assertIn("1 more had expired", self.ctl("restore", input=state(
            "set s", f"entry 192.0.2.1 expires={stamp(now - 1)}",
            f"entry 192.0.2.2 expires={stamp(now + 600)}", date=now - 3000)))
        self.ctl("restore", input=state(
            "set t", f"entry 192.0.2.2 expires={stamp(now + year + 600)}", date=now + year))
        for name in "st":
            entry, = self.dev.list(name)
            self.assertAlmostEqual(entry.timeout, 600, delta=60)

    def test_restore_killed_at_each_call_leaves_all_sets_old_or_all_new_and_attached(self):
        path, seen = self.path(), set()
        self.batch("create office --action accept", "add office 192.0.2.1", "create s",
                   "add s 192.0.2.0/24", "attach office", "attach s", "attach s --hook input",
                   "create f --filter --capacity 1 --bits 8")
        old = self.ctl("save")
        new = self.file(state(
            "set office action=accept", "entry 192.0.2.1", "entry 192.0.2.2",
            "set s", "entry 192.0.2.0/24", "entry 203.0.113.0/24",
            f"filter f capacity=1 bits=8 hash=siphash-2-4 seed={'00' * 16} size=16",
            f"data 01{'00' * 15}", "attach office", "attach s", "attach s hook=forward"))
        for _ in kills(f"restore {new}"):
            counts = tuple(self.dev.info(name).entries for name in ("office", "s", "f"))
            self.assertPasses(path, frame("192.0.2.1"))
            self.assertDrops(path, frame("192.0.2.7"))
            seen.add((counts, tuple(hook for _, hook in self.order()[2:])))
            if counts != (1, 1, 0):
                self.ctl("restore", input=old)
        self.assertEqual(seen, {((1, 1, 0), ("input",)), ((2, 2, 1), ("forward",))})

    def test_save_that_fails_or_is_killed_keeps_the_old_file(self):
        self.dev.create("s", items=abi.hosts(1000))
        saved = self.tmp / "state"
        saved.write_text("old")
        with running(f"save {saved}", "env", "--ignore-signal=XFSZ", "prlimit",
                     "--fsize=5000") as process:
            self.assertIn(b"cannot write", process.communicate()[1])
        self.assertEqual(os.listdir(self.tmp), ["state"])
        contents = [saved.read_text() for _ in kills(f"save {saved}")]
        self.assertEqual({(text.count("\nentry "), text[-4:]) for text in contents},
                         {(0, "old"), (1000, "end\n")})

    def test_save_keeps_a_link_and_a_mode_and_makes_new_files_private(self):
        real, link = self.tmp / "real", self.tmp / "link"
        self.ctl(f"save {real}")
        self.assertEqual(real.stat().st_mode & 0o777, 0o600)
        real.chmod(0o640)
        link.symlink_to(real)
        self.assertIn("set s ", self.batch("create s", f"save {link}", "save /dev/stdout"))
        self.assertEqual((link.is_symlink(), real.stat().st_mode & 0o777), (True, 0o640))
        self.assertIn("set s ", real.read_text())
