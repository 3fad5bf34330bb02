# SPDX-License-Identifier: GPL-2.0
"""record and report, and what may go wrong with their file."""

import contextlib
import functools
import json
import sqlite3
import subprocess
import time

from floods import TrafficCase, peak_memory
from frames import DST, SRC, frame
from harness import TOP, heavy, wait_until
from monitor import Monitor

HOUR = 3600
EVER = "--since 2020-01-01T00:00:00Z"
FIXTURE = TOP / "tests/e2e/fixtures/history-v1.sql"
COLUMNS = "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c"


class HistoryCase(TrafficCase):
    @functools.cached_property
    def database(self):
        return self.tmp / "history.db"

    def sql(self, script=None, query=None):
        with contextlib.closing(sqlite3.connect(self.database)) as db:
            return db.execute(query).fetchall() if query else db.executescript(script)

    def record(self):
        return self.closing(Monitor("--database", self.database, command="record"))

    def report(self, words=""):
        return json.loads(self.ctl(f"report --json --database {self.database} {words}"))

    def rows(self, table, words="", key="key"):
        return {row[key]: row["packets"] for row in self.report(words)[table]}

    def blocked(self):
        self.batch("create s", f"add s {SRC}", "attach s")
        return self.path()

    def fill(self, hours, rows, comment=""):
        """Writes the hours before this one, each with that many sources that no other has."""
        self.sql(FIXTURE.read_text() + f"""DELETE FROM hours; DELETE FROM totals;
            CREATE TEMP VIEW n AS WITH RECURSIVE n(n) AS
                (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < 10000) SELECT n FROM n;
            INSERT INTO hours SELECT {int(time.time()) // HOUR} * 3600 - n * 3600, 1e9, 1e11, 0,
                1000 - n, {int(rows <= 1000)} FROM n LIMIT {hours};
            CREATE TEMP TABLE few AS SELECT n FROM n LIMIT {rows};
            INSERT INTO totals SELECT 'source', hour, printf('100.%d.%d.%d', sequence, n / 256,
                n % 256), n, 60 * n, n, 's', '', '{comment}' FROM hours, few""")


class Reports(HistoryCase):
    def test_each_source_equals_an_nftables_counter_over_two_runs(self):
        path, counts = self.path(), self.count_sources()
        self.batch("create s", "add s 45.0.0.0/8 2a00::/16 --force", "attach s")
        for _ in range(2):
            record = self.record()
            self.trickle(path)
            record.lines()
        report = self.report()
        self.assertEqual({row["key"]: (row["packets"], row["bytes"])
                          for row in report["sources"]}, counts())
        self.assertEqual([sum(row["packets"] for row in report[table])
                          for table in ("hours", "sets", "ports", "outbound")], [4000] * 3 + [0])
        self.assertEqual(self.database.stat().st_mode & 0o777, 0o600)

    def test_it_tells_what_only_one_set_drops_and_who_called_a_listed_address(self):
        path, comment = self.path(), "'); DROP TABLE totals; -- caf\u00e9"
        self.batch("create a b dry", "create friends --action accept", f"add a {SRC} 192.0.2.8",
                   "add a 192.0.2.10 192.0.2.11", "add friends 192.0.2.10", "add dry 192.0.2.11",
                   f"add b {SRC} 192.0.2.9 192.0.2.10", f'add b 203.0.113.9 --comment "{comment}"',
                   "attach a friends", "attach b --match both", "attach dry --dry-run")
        record = self.record()
        for sent in (*(frame(f"192.0.2.{n}") for n in range(7, 12)), frame(),
                     frame("10.0.0.5", "203.0.113.9")):
            path.inject(sent)
        record.lines()
        report = self.report()
        self.assertEqual([(row["name"], row["packets"], row["only"]) for row in report["sets"]],
                         [("a", 5, 3), ("b", 2, 2)])
        self.assertEqual(report["outbound"], [dict(key="10.0.0.5", packets=1, bytes=34, set="b",
                                                   entry="203.0.113.9", comment=comment)])
        self.assertRegex(self.ctl(f"report --database {self.database}"),
                         r"(?s)7 packets dropped.*\nHOUR.* 7 .*\n"
                         r".*\nOUTBOUND FROM.*\n10.0.0.5 .*DROP")

    def test_version_1_opens_whole_and_is_what_a_new_file_has(self):
        self.record().lines()
        made = self.sql(query=COLUMNS)
        self.database.unlink()
        self.sql(FIXTURE.read_text())
        self.assertEqual(self.sql(query=COLUMNS), made)
        self.record().lines()
        report = self.report(EVER)
        self.assertEqual((report["packets"], report["lost"], report["hours"][0]["hour"]),
                         (16, 1, "2023-11-14T23:00:00Z"))
        self.assertEqual(report["sets"], [dict(name="feed", packets=15, bytes=900, only=13)])
        self.assertEqual([(row["key"], row["packets"], row["comment"])
                          for row in report["sources"]],
                         [(SRC, 10, "it's a scanner"), ("10.0.0.5", 2, None), ("other", 3, None)])
        self.assertEqual(self.rows("ports", "--since 2023-11-15T00:30:00Z"), {"udp/53": 3})
        self.assertEqual(self.rows("sources"), {})

    def test_it_keeps_thirty_days(self):
        self.fill(800, 1)
        self.record().lines()
        counts = self.sql(query="SELECT count(*), (SELECT count(*) FROM totals) FROM hours")
        self.assertEqual(counts, [(721, 720)])
        self.assertIn("\nDAY ", self.ctl(f"report --database {self.database} --since 30d"))

    @heavy
    def test_a_day_of_floods_with_the_longest_comments_stays_small(self):
        self.fill(1, 10000, "x" * 255)
        self.record().lines()
        self.sql("VACUUM")
        print(f"# {24 * self.database.stat().st_size:,} bytes a day")
        self.assertLess(24 * self.database.stat().st_size, 20e6)
        self.assertEqual(self.report("--top 1")["sources"][0]["packets"], 10000)

    @heavy
    def test_a_forged_flood_leaves_the_totals_and_the_heavy_senders_true(self):
        self.batch("create s", "attach s --miss drop --force")
        record = self.record()
        each = self.flood()
        memory = peak_memory(record.process)
        record.lines()
        print(f"# {memory:,} bytes of memory, {self.database.stat().st_size:,} of file")
        self.assertLess(memory, 64e6)
        self.assertFloodIsTrue(self.report()["sources"], each)


class Mishaps(HistoryCase):
    def test_a_locked_file_loses_nothing(self):
        path = self.blocked()
        self.record().lines()
        with contextlib.closing(sqlite3.connect(self.database)) as other:
            other.execute("BEGIN EXCLUSIVE")
            record = self.record()
            record.hear("has it locked")
            self.assertDrops(path, frame())
        record.lines()
        self.assertIn("can be written again", record.said)
        self.assertEqual(self.rows("sources"), {SRC: 1})

    def test_a_full_disk_loses_nothing_unless_it_stays_full(self):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", self.tmp], check=True)
        self.addCleanup(subprocess.run, ["umount", "-l", self.tmp])
        path = self.blocked()
        self.record().lines()
        with self.assertRaises(OSError):
            self.file(bytes(1 << 20), "filler")
        doomed = self.record()
        self.assertDrops(path, frame(), frame())
        with self.assertRaisesRegex(AssertionError, "the disk is full; 2 drops are not recorded"):
            doomed.lines()
        record = self.record()
        record.hear("the disk is full")
        self.assertDrops(path, frame())
        (self.tmp / "filler").unlink()
        record.lines()
        self.assertEqual(self.rows("sources"), {SRC: 1})

    def test_a_kill_leaves_what_was_written(self):
        path, record = self.blocked(), self.record()
        self.assertDrops(path, frame())
        wait_until(lambda: self.rows("sources"))
        record.close()
        record = self.record()
        self.assertDrops(path, frame())
        record.lines()
        self.assertEqual(self.rows("sources"), {SRC: 2})

    def test_a_clock_that_jumps_sweeps_nothing_away(self):
        self.fill(5, 1)
        path, record, years = self.blocked(), self.record(), 5 * 365 * 24 * HOUR
        for jump in years, -years:
            time.clock_settime(time.CLOCK_REALTIME, time.time() + jump)
            self.assertDrops(path, frame())
            record.hear("the clock has jumped")
        record.lines()
        sources = self.rows("sources", EVER)
        self.assertEqual((sources[SRC], sum(key.startswith("100.") for key in sources)), (2, 5))

    def test_a_damaged_file_is_kept_and_most_of_it_is_rescued(self):
        self.fill(40, 200)
        with open(self.database, "r+b") as file:
            file.seek(self.database.stat().st_size // 8192 * 4096)
            file.write(b"\xff" * 4096)
        self.ctl(f"report --database {self.database} --since 7d", error="is damaged")
        record = self.record()
        record.lines()
        self.assertIn("history.db.damaged", record.said)
        report = self.report("--since 7d --top 100000")
        self.assertGreaterEqual(len(report["hours"]), 41)
        self.assertIn(len(report["sources"]), range(30 * 200, 40 * 200))

    def test_other_files_are_refused_and_left_alone(self):
        self.ctl(f"report --database {self.database}", error="cuckoo-record")
        for prepare, cause in ((lambda: self.database.write_text(DST * 99), "no database"),
                               (lambda: self.sql("CREATE TABLE t (n)"), "another program's"),
                               (lambda: self.sql(FIXTURE.read_text() + "PRAGMA user_version = 2"),
                                "newer")):
            prepare()
            before = self.database.read_bytes(), self.database.stat().st_mode
            for command in "record", "report":
                self.ctl(f"{command} --database {self.database}", error=cause)
            self.assertEqual((self.database.read_bytes(), self.database.stat().st_mode), before)
            self.database.unlink()
        self.record()
        self.ctl(f"record --database {self.database}", error="another 'cuckooctl record'")
        self.ctl("report --since yesterday", error="'yesterday'")
