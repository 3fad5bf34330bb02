# SPDX-License-Identifier: GPL-2.0
"""The calls that compare, merge, change and restore whole sets."""

import os
import signal
from errno import EDQUOT, EEXIST, ENOBUFS, ENOENT, ENOSPC, EOPNOTSUPP, ESTALE

import abi
import calls
from abi import F_CARRY, F_RESTORE, F_STAGED, SET_COUNTERS, Call, long_entry, target
from frames import SRC, frame
from harness import PARAMETERS, Child, TestCase, heavy, wait_until


class Staged(TestCase):
    def stage(self, items, definition=None, flags=0, name="s"):
        self.dev.stage(name, definition, flags)
        self.dev.add(name, items, F_STAGED)


class Compare(Staged):
    def test_random_pairs_differ_as_a_model_says(self):
        rng = self.random()
        keys = ["10.0.0.0/8", "10.0.0.0/16", "10.0.0.0", "2001:db8::/32", "2001:db8::",
                *(f"10.0.0.{n}" for n in range(1, 9))]

        def draw():
            return {key: (rng.choice((0, 0, abi.PASS)), rng.choice(("a", "a", "b", "")),
                          rng.random() < 0.2) for key in rng.sample(keys, rng.randint(1, 12))}

        def items(model):
            return [long_entry(key, do, comment=text, timeout=rng.randint(900, 999) * timed)
                    for key, (do, text, timed) in model.items()]

        self.dev.create("s")
        old = {}
        for _ in range(40):
            self.stage(items(new := draw()))
            self.assertEqual(self.dev.compare("s"), (
                len(new.keys() - old), len(old.keys() - new),
                sum(new[key] != old[key] for key in new.keys() & old)))
            self.dev.commit()
            old = new

    def test_with_no_set_or_another_key_all_is_new(self):
        self.stage(abi.hosts(3), abi.spec())
        self.assertEqual(self.dev.compare("s"), (3, 0, 0))
        self.dev.create("s", abi.spec("dport"), [abi.key(dport=1)])
        self.assertEqual(self.dev.compare("s"), (3, 1, 0))

    def test_a_filter_that_keeps_its_seed_differs_only_where_its_keys_do(self):
        self.dev.create("s", abi.filter_spec(1000), abi.hosts(1000))
        for first, expected in (0, (0, 0, 0)), (3, (3, 3, 0)):
            self.stage(list(abi.hosts(1000, first))[::-1], flags=F_CARRY)
            self.assertEqual(self.dev.compare("s"), expected)
            self.dev.abort()


class Counts(Staged):
    def setUp(self):
        self.dev.create("s", abi.spec(flags=SET_COUNTERS), [
            abi.entry(SRC, packets=5, bytes=50), abi.entry("10.0.0.0/8", packets=7)])

    def test_keys_that_stay_keep_theirs_only_if_asked(self):
        keys = SRC, "10.0.0.0/8", "10.0.0.0/9"
        for flags, expected in (F_CARRY, [5, 7, 0]), (0, [0, 0, 0]):
            self.stage(keys, flags=flags)
            self.dev.commit()
            self.assertEqual([self.dev.get("s", key).packets for key in keys], expected)

    def test_zero_clears_entries_and_attachments_and_counting_goes_on(self):
        path = self.path()
        self.dev.attach("s")
        self.assertDrops(path, frame())
        self.dev.call(Call.ZERO, target("s"))
        self.assertEqual({(e.packets, e.bytes) for e in self.dev.list("s")}, {(0, 0)})
        self.assertDrops(path, frame())
        self.assertEqual(self.dev.get("s", SRC).packets, 1)
        self.assertEqual(self.dev.attachments()[0].dropped, 1)


class Merge(Staged):
    def test_adds_all_that_the_entries_have_and_discards_the_stage(self):
        self.dev.create("s", items=[SRC, "192.0.2.99"])
        self.stage([long_entry(SRC, abi.PASS, comment="new", timeout=3600), "10.0.0.0/8"])
        merged, found = self.dev.merge("s"), self.dev.get("s", long_entry(SRC))
        self.assertEqual((merged.done, merged.changed, self.dev.info("s").entries), (2, 1, 3))
        self.assertEqual((found.action.type, found.comment), (abi.PASS, b"new"))
        self.assertAlmostEqual(found.timeout, 3600, delta=60)
        with self.assertErrno(ENOENT):
            self.dev.info("s", F_STAGED)

    def test_too_many_are_refused_before_the_first(self):
        self.dev.create("s", abi.spec(limit=100), abi.hosts(60))
        self.stage(abi.hosts(91, 10))
        with self.assertErrno(EDQUOT):
            self.dev.merge("s")
        self.assertEqual(self.dev.info("s").entries, 60)
        self.dev.delete("s", abi.hosts(1, 100), F_STAGED)
        self.assertEqual(self.dev.merge("s").changed, 40)

    def test_a_filter_takes_bare_keys_while_they_all_fit(self):
        self.dev.create("s", abi.filter_spec(100), abi.hosts(60))
        for items, error in (abi.hosts(41, 60), ENOSPC), ([SRC, "10.0.0.0/8"], EOPNOTSUPP):
            self.stage(items, abi.spec())
            with self.assertErrno(error):
                self.dev.merge("s")
            self.dev.call(Call.DESTROY, target("s", F_STAGED))
        self.stage(abi.hosts(40, 60), abi.spec())
        self.dev.merge("s")
        self.assertEqual(self.dev.info("s").entries, 100)

    def test_at_the_cap_it_adds_nothing_and_can_be_repeated(self):
        self.fresh_module()
        self.dev.create("s")
        self.stage(abi.hosts(60_000, timeout=3600))
        self.dev.add("s", abi.hosts(60_000, 60_000, timeout=3600), F_STAGED)
        self.tune(PARAMETERS / "max_memory_mb", 1)
        with self.assertErrno(ENOBUFS):
            self.dev.merge("s")
        self.assertEqual(self.dev.info("s").entries, 0)
        (PARAMETERS / "max_memory_mb").write_text("8")
        self.assertEqual(self.dev.merge("s").changed, 120_000)

    def test_a_set_that_was_made_again_is_stale(self):
        self.dev.create("s")
        self.stage([SRC])
        self.dev.destroy("s")
        self.dev.create("s")
        with self.assertErrno(ESTALE):
            self.dev.merge("s")

    @heavy
    def test_a_kill_leaves_all_or_nothing(self):
        def append():
            dev = abi.Device()
            dev.stage("s")
            for n in range(6):
                dev.add("s", abi.hosts(50_000, n * 50_000), F_STAGED)
            dev.merge("s")

        self.dev.create("s")
        child = Child(append)
        wait_until(lambda: self.dev.info("s").entries, "the merge to begin")
        os.kill(child.pid, signal.SIGKILL)
        child.join(may_be_killed=True)
        self.assertEqual(self.dev.info("s").entries, 300_000)


class Change(TestCase):
    def test_packets_get_the_new_action_and_new_entries_the_new_timeout(self):
        path = self.path()
        self.dev.create("s", items=[SRC, abi.entry("192.0.2.99", abi.mark(4))])
        self.dev.attach("s")
        self.dev.change("s", abi.spec(do=abi.mark(4), timeout=3600))
        self.assertPasses(path, frame(), mark=4)
        self.dev.add("s", ["192.0.2.98"])
        self.assertEqual(sorted((e.action.type, e.timeout <= 3600) for e in self.dev.list("s")),
                         [(0, False), (0, False), (0, True)])

    def test_counters_go_on_and_off_and_no_entry_is_lost(self):
        path = self.path()
        self.dev.create("s", items=[*abi.hosts(2000), "2001:db8::/32",
                                    long_entry(SRC, abi.mark(1), comment="c", timeout=3600)])
        self.dev.attach("s")
        before = calls.contents(self.dev, "s")
        for _ in range(2):
            self.dev.change("s", abi.spec(flags=SET_COUNTERS))
            self.dev.check("s")
            self.assertPasses(path, frame(), mark=1)
            self.assertEqual(self.dev.get("s", SRC).packets, 1)
            counted = self.dev.info("s").bytes
            self.dev.change("s", abi.spec())
            self.dev.check("s")
            self.assertEqual(calls.contents(self.dev, "s"), before)
            wait_until(lambda: self.dev.info("s").bytes < counted - 2000 * 16, "the cells to go")

    def test_what_would_lose_entries_is_refused(self):
        self.dev.create("s", items=abi.hosts(3))
        self.dev.create("f", abi.filter_spec(10))
        for name, definition, error in (
                ("s", abi.spec("daddr"), EEXIST), ("s", abi.filter_spec(10), EEXIST),
                ("s", abi.spec(netmask=(24, 64)), EEXIST), ("s", abi.spec(limit=2), EDQUOT),
                ("f", abi.filter_spec(11), EOPNOTSUPP), ("f", abi.spec(), EEXIST)):
            with self.assertErrno(error):
                self.dev.change(name, definition)
        self.dev.change("s", abi.spec(limit=3))
        with self.assertErrno(EDQUOT):
            self.dev.add("s", [SRC])


class Restore(Staged):
    def test_more_than_the_limit_is_taken_and_then_the_limit_holds(self):
        self.stage(abi.hosts(12), abi.spec(limit=10), F_RESTORE)
        self.dev.commit()
        self.dev.delete("s", abi.hosts(2))
        self.dev.add("s", abi.hosts(10, 2))
        with self.assertErrno(EDQUOT):
            self.dev.add("s", [SRC])

    def test_at_the_cap_sets_are_read_and_restored_over_themselves(self):
        self.fresh_module(megabytes=1)
        self.dev.create("f", filter_spec := abi.filter_spec(300_000))
        self.dev.create("s")
        with self.assertErrno(ENOBUFS):
            self.dev.add("s", abi.hosts(65536, timeout=3600))
        self.assertGreater(len(self.dev.image("f")[1]), 1 << 19)
        saved = self.dev.list("s")
        self.assertEqual(len(saved), self.dev.info("s").entries)
        self.dev.stage("f", filter_spec, F_RESTORE)
        self.stage(saved, abi.spec(), F_RESTORE)
        self.dev.commit()
        self.assertEqual(self.dev.info("s").entries, len(saved))

    def test_it_is_no_way_round_the_cap(self):
        self.fresh_module(megabytes=1)
        self.dev.stage("f", abi.filter_spec(1_000_000), F_RESTORE)
        with self.assertErrno(ENOBUFS):
            self.dev.commit()
