# SPDX-License-Identifier: GPL-2.0
"""Meters. At one packet an hour no token comes back during a test."""

import errno
import time

import abi
from abi import Call
from frames import DST, SRC, SRC6, frame
from harness import wait_until
from writes import FRAMES, KEYS, WriteCase, source


def meter_spec(count=1, seconds=3600, **more):
    return abi.spec(**{"flags": abi.SET_METER, "rate": abi.Rate(count, seconds), "burst": 1,
                       "limit": 1000, **more})


class Meters(WriteCase):
    def test_each_key_has_its_burst_and_then_is_a_hit(self):
        path = self.path()
        self.batch("create m --rate 1/h --burst 3", "attach m")
        for address in SRC, SRC6:
            self.assertPasses(path, *[frame(address)] * 3)
            self.assertDrops(path, frame(address), frame(address))
        self.assertPasses(path, frame(DST))
        self.assertEqual((self.keys("m"), self.counts("m")), ({SRC, SRC6}, (3, 3, 0, 0)))
        self.assertEqual(self.dev.attachments()[0].packets[:], [4, 7, 0, 0])
        self.dev.check("m")
        self.assertIn(SRC, self.ctl(f"explain m {SRC}"))

    def test_every_kind_of_key_is_metered(self):
        path = self.path("ingress")
        self.batch(*(line for n, key in enumerate(KEYS) for line in (
            f"create m{n} --key {key} --rate 1/h --burst 2 --action pass --limit 100",
            f"attach m{n} {path.where}")))
        self.assertPasses(path, *FRAMES * 3)
        for n, keys in enumerate(KEYS.values()):
            self.assertEqual(self.keys(f"m{n}"), keys)
            self.assertEqual(self.dev.attachments()[n].packets[1], 2 * len(keys))

    def test_a_netmask_gives_a_whole_network_one_bucket(self):
        path = self.path()
        self.batch("create m --rate 1/h --netmask 24,64", "attach m")
        self.assertPasses(path, frame(SRC), frame(SRC6), frame(DST), frame("2001:db8:0:1::7"))
        self.assertDrops(path, frame("192.0.2.200"), frame("2001:db8::ffff:1"))

    def test_the_destination_can_be_the_key(self):
        path = self.path()
        self.batch("create m --rate 1/h --action mark=5", "attach m --match dst --miss mark=6")
        self.assertPasses(path, frame(SRC), frame(SRC, "203.0.113.9"), mark=6)
        self.assertPasses(path, frame("192.0.2.8"), mark=5)
        self.batch("flush m", "attach m --match dst")
        self.assertPasses(path, frame(SRC), frame(SRC, "203.0.113.9"))
        self.assertEqual(self.keys("m"), {DST, "203.0.113.9"})

    def test_tokens_come_back_at_the_rate_whatever_is_turned_away(self):
        path = self.path()
        self.batch("create m --rate 10/s --burst 1", "attach m")
        start, passed = time.monotonic(), 0
        while passed < 6:
            passed += path.send(frame()) == 0
            self.assertLess(time.monotonic() - start, 60)
        self.assertGreaterEqual(time.monotonic() - start, 0.5)

    def test_looking_spends_no_token_and_del_and_flush_give_them_back(self):
        path = self.path()
        self.batch("create m --rate 1/h", "attach m")
        self.batch(f"get m {SRC}", f"why {SRC}", "list m", status=1)
        self.assertEqual(self.counts("m"), (0, 0, 0, 0))
        for relief in f"del m {SRC}", "flush m":
            self.assertPasses(path, frame())
            self.assertDrops(path, frame())
            self.assertIn(SRC, self.ctl(f"get m {SRC}"))
            self.ctl(relief)
        self.assertPasses(path, frame())

    def test_flush_works_at_the_memory_cap(self):
        self.fresh_module(megabytes=1)
        path = self.path()
        self.batch("create m --rate 1/h --limit 1000", "attach m")
        self.assertPasses(path, frame())
        self.use_up_memory()
        self.dev.flush("m")
        self.assertPasses(path, frame())
        self.assertDrops(path, frame())

    def test_a_source_over_the_rate_is_banned(self):
        path = self.path()
        self.batch("create bans --limit 10 --timeout 1h", "create m --rate 1/h --burst 2",
                   "attach bans", "attach m --dport 22 --add-to bans")
        self.assertPasses(path, frame(dport=22), frame(dport=22), frame())
        self.assertDrops(path, frame(dport=22), frame())
        self.assertEqual(self.keys("bans"), {SRC})

    def test_a_flood_frees_no_heavy_sender_and_drops_nobody(self):
        path = self.path()
        self.batch("create m --rate 1/h --burst 5 --limit 1000", "attach m")
        self.assertPasses(path, *[frame(SRC), frame(SRC6)] * 5)
        self.assertEqual(self.flood(path, 2000), 2000)
        full = self.info("m").bytes
        self.assertEqual(self.flood(path, 4000), 4000)
        self.assertDrops(path, frame(SRC), frame(SRC6))
        entries, added, evicted, refused = self.counts("m")
        self.assertEqual((entries, added - evicted, refused), (1000, 1000, 0))
        self.assertLess(self.info("m").bytes, 1.25 * full)

    def test_idle_keys_are_forgotten_unasked(self):
        path = self.path()
        self.batch("create m --rate 1/s", "attach m")
        self.assertEqual(self.flood(path, 100), 100)
        wait_until(lambda: not self.dev.info("m", abi.F_ROUGH).entries, "the sweep")
        self.assertEqual(self.counts("m"), (0, 100, 0, 0))

    def test_a_new_rate_applies_at_once(self):
        path = self.path()
        self.batch("create m --rate 1/h", "attach m")
        self.assertPasses(path, frame())
        self.dev.change("m", meter_spec(burst=2))
        self.assertPasses(path, frame())
        self.assertDrops(path, frame())
        self.dev.change("m", meter_spec(1000, 1))
        wait_until(lambda: path.send(frame()) == 0, "a token at the new rate", 10)

    def test_a_tighter_rate_hands_out_no_tokens(self):
        path = self.path()
        self.batch("create m --rate 60/h --burst 5", "attach m")
        self.assertPasses(path, *[frame()] * 5)
        for options in "--rate 1/h", "--burst 2":
            self.ctl(f"change m {options}")
            self.assertDrops(path, frame())

    def test_a_flood_frees_no_sender_that_was_over_the_rate(self):
        path = self.path()
        self.batch("create m --rate 1/h --limit 500", "attach m")
        limited = [frame(f"192.0.2.{n}") for n in range(20)]
        self.assertPasses(path, *limited)
        self.assertDrops(path, *limited)
        self.flood(path, 2000)
        self.assertDrops(path, *limited)

    def test_a_larger_burst_applies_within_the_tick_of_the_last_packet(self):
        path = self.path()
        self.batch("create m --rate 1/h", "attach m")
        for n in range(50):
            sent = frame(source(n))
            self.dev.change("m", meter_spec())
            path.inject(sent)
            self.dev.change("m", meter_spec(burst=2))
            path.inject(sent)
        self.assertEqual(len(path.probe.news()[1]), 100)

    def test_its_definition_is_saved_and_its_keys_are_not(self):
        path, saved = self.path(), self.tmp / "saved"
        self.batch("create m --rate 1/h", "attach m")
        self.assertPasses(path, frame())
        self.batch(f"save {saved}", "detach m", "destroy m", f"restore {saved}")
        self.assertNotIn(SRC, saved.read_text())
        self.assertPasses(path, frame())
        self.assertDrops(path, frame())
        self.assertEqual([self.show("m")[name] for name in ("burst", "limit")], [1, 1_000_000])

    def test_a_dry_run_has_a_meter_to_itself(self):
        path = self.path()
        self.batch("create m --rate 1/h", "attach m --dry-run")
        self.assertPasses(path, frame(), frame())
        self.assertEqual(self.dev.attachments()[0].dropped, 1)
        self.ctl("attach m --name live", error="dry run")
        self.ctl("attach m")
        self.ctl("attach m --name trial --dry-run", error="dry run")
        self.assertDrops(path, frame())

    def test_bad_definitions_and_entries_are_refused(self):
        for bad, error in (
                (meter_spec(0), errno.EINVAL), (meter_spec(1, 0), errno.EINVAL),
                (meter_spec(1_000_001, 1), errno.EINVAL), (meter_spec(burst=0), errno.EINVAL),
                (meter_spec(burst=1_000_001), errno.EINVAL), (meter_spec(limit=0), errno.EINVAL),
                (meter_spec(flags=0), errno.EINVAL), (meter_spec(timeout=5), errno.EOPNOTSUPP),
                (meter_spec(flags=abi.SET_METER | abi.SET_COUNTERS), errno.EOPNOTSUPP),
                (meter_spec(flags=abi.SET_METER | abi.SET_FILTER), errno.EOPNOTSUPP),
                (abi.spec(flags=abi.SET_EVICT), errno.EINVAL)):
            self.assertEqual(self.dev.attempt(Call.CREATE, abi.define("m", bad)), error, bytes(bad))
        for rate in "0/s", "1000001/s", "5/367d":
            self.ctl(f"create m --rate {rate}", error=rate)
        self.dev.create("m", meter_spec(1_000_000, 1, burst=1_000_000))
        self.ctl(f"add m {SRC}", error="meter")
        self.ctl("load m -", input=f"{SRC}\n", error="meter")
        with self.assertErrno(errno.EOPNOTSUPP):
            self.dev.add("m", [SRC])
