# SPDX-License-Identifier: GPL-2.0
"""--learn, --refresh, --add-to and --evict."""

import errno

import abi
from abi import Call
from frames import DST, SMAC, SRC, SRC6, TCP, UDP, arp, ether, frame, ipv4, udp
from harness import Child, heavy, memory_bytes, wait_until
from monitor import Monitor
from outcomes import FLOW6
from writes import FRAMES, KEYS, WriteCase, source

HOUR = 3600
BANS = "--limit 1000 --timeout 1h"


class Learning(WriteCase):
    def test_every_kind_of_key_is_learnt_and_added_to_another_set(self):
        path = self.path("ingress")
        self.batch(*(line for n, key in enumerate(KEYS) for line in (
            f"create own{n} --key {key} {BANS} --action pass",
            f"create other{n} --key {key} {BANS}",
            f"attach own{n} {path.where} --learn",
            f"attach own{n} {path.where} --name adder --add-to other{n}")))
        self.assertPasses(path, *FRAMES, *FRAMES)
        for n, keys in enumerate(KEYS.values()):
            for name in f"own{n}", f"other{n}":
                self.assertEqual(self.keys(name), keys)
                self.assertEqual(self.counts(name), (len(keys), len(keys), 0, 0))
                self.dev.check(name)

    def test_the_first_packet_is_a_hit_and_the_next_meets_the_ban_anywhere(self):
        path = self.path()
        self.batch("create feed", "add feed 203.0.113.1", f"create bans {BANS}", "attach feed",
                   "attach bans", "attach bans --name trap --proto tcp --dport 23 --learn")
        for address in SRC, SRC6:
            self.assertPasses(path, frame(address))
            self.assertDrops(path, frame(address, proto=TCP, dport=23), frame(address))
            self.assertAlmostEqual(self.left("bans", address), HOUR, delta=60)
        self.assertEqual([each.packets[:2] for each in self.dev.attachments()],
                         [[0, 6], [2, 4], [2, 0]])

    def test_with_no_room_it_is_a_miss_and_is_counted(self):
        path = self.path()
        self.batch("create s --limit 2 --action accept", "attach s --learn --miss drop")
        self.assertPasses(path, frame(SRC), frame(SRC6))
        self.assertDrops(path, frame(DST))
        self.assertPasses(path, frame(SRC))
        shown = self.show("s")
        self.assertEqual([shown[name] for name in ("entries", "added", "evicted", "refused")],
                         [2, 2, 0, 1])
        self.assertEqual(self.left("s", SRC), abi.TIMEOUT_NEVER)
        self.ctl("zero s")
        self.assertEqual(self.counts("s"), (2, 0, 0, 0))

    def test_a_write_only_ever_lengthens_a_timeout(self):
        path = self.path()
        self.batch("create all --action pass", "add all 192.0.2.0/24")
        for how in "s --learn", "s --refresh", "all --add-to s":
            self.batch(f"create s {BANS} --action pass", "add s 192.0.2.2 --timeout 1d",
                       "add s 192.0.2.1 --timeout 100 --action mark=7 --comment kept",
                       "add s 192.0.2.3 --timeout -1", "add s 192.0.2.128/25 --timeout 100",
                       f"attach {how}")
            for last in 1, 2, 3, 129:
                path.send(frame(f"192.0.2.{last}"))
            first = self.dev.get("s", abi.long_entry("192.0.2.1"))
            self.assertEqual((first.action.mark, first.comment), (7, b"kept"))
            for last, left in (1, HOUR), (2, 24 * HOUR), (3, abi.TIMEOUT_NEVER), (129, HOUR):
                self.assertAlmostEqual(self.left("s", f"192.0.2.{last}"), left, delta=60, msg=how)
            self.assertEqual(self.counts("s"), (4, 0, 0, 0))
            self.dev.check("s")
            self.batch(f"detach {how.split()[0]}", "destroy s")

    def test_refresh_adds_nothing_and_keeps_a_busy_key_alive(self):
        path = self.path()
        self.batch("create s --timeout 1h --action accept", "attach s --refresh --miss drop")
        self.dev.add("s", [abi.entry(key, timeout=2) for key in (SRC6, DST)])
        self.assertPasses(path, frame(SRC6))
        self.assertDrops(path, frame(SRC))
        wait_until(lambda: self.counts("s") == (1, 0, 0, 0), "the idle key to go")
        self.assertPasses(path, frame(SRC6))
        self.assertDrops(path, frame(DST))

    def test_learnt_keys_expire_and_are_learnt_afresh(self):
        path = self.path()
        self.batch("create s --limit 1 --timeout 1 --counters", "attach s --learn")
        self.assertDrops(path, frame(), frame())
        wait_until(lambda: not self.dev.info("s", abi.F_ROUGH).entries, "the worker's sweep")
        self.dev.change("s", abi.spec(limit=1, timeout=HOUR, flags=abi.SET_COUNTERS))
        self.assertDrops(path, frame())
        self.assertEqual((self.dev.get("s", SRC).packets, self.counts("s")), (1, (1, 2, 0, 0)))

    def test_skipped_and_malformed_packets_and_dry_runs_write_nothing(self):
        path = self.path("ingress")
        self.batch(f"create s {BANS}", f"create other {BANS}", f"add s {SRC6} --timeout 100",
                   f"attach s {path.where} --learn --add-to other --dport 443")
        self.assertPasses(path, frame(dport=80), arp())
        self.assertDrops(path, ether(ipv4(SRC, DST, UDP, b"\x9c")))
        self.ctl(f"attach s {path.where} --learn --add-to other --dry-run")
        self.assertPasses(path, frame(), frame(SRC6))
        self.assertEqual(self.dev.attachments()[0].dropped, 3)
        self.assertEqual((self.counts("s"), self.counts("other")), ((1, 0, 0, 0), (0, 0, 0, 0)))
        self.assertLessEqual(self.left("s", SRC6), 100)

    def test_replies_that_state_new_spares_write_nothing(self):
        path = self.path("forward", onward=True)
        self.batch(f"create s {BANS} --action pass", "create m --rate 1/h --action pass",
                   "attach s --learn --state new", "attach m --state new")
        path.inject(udp(DST, SRC, 1000, 53))
        path.inject(udp(SRC, DST, 53, 1000))
        self.assertEqual((self.keys("s"), self.keys("m")), ({DST}, {DST}))

    def test_only_hits_are_added_and_lacking_the_other_key_changes_no_verdict(self):
        path = self.path("ingress")
        self.batch("create macs --key mac", f"add macs {SMAC}", f"create bans {BANS}",
                   f"attach macs {path.where} --add-to bans")
        self.assertPasses(path, frame(DST, smac="02:00:5e:10:00:02"))
        self.assertDrops(path, arp(), frame()[:20], frame(SRC6))
        self.assertEqual(self.keys("bans"), {SRC6})

    def test_match_dst_swaps_both_keys(self):
        path = self.path("output")
        self.batch(f"create s {BANS} --action pass", f"create other {BANS}",
                   "attach s --hook output --match dst --learn --add-to other")
        self.assertPasses(path, frame())
        self.assertEqual((self.keys("s"), self.keys("other")), ({DST}, {DST}))

    def test_mapped_addresses_are_refused_and_the_state_restores(self):
        path, saved, mapped = self.path("ingress"), self.tmp / "saved", f"::ffff:{SRC}"
        for key in "ip", "flow":
            self.batch(f"create {key} --key {key} {BANS} --action pass",
                       f"attach {key} {path.where} --learn")
        for ends in (mapped, SRC6), (SRC6, mapped), (SRC6,):
            path.send(frame(*ends))
        self.assertEqual((self.counts("ip"), self.counts("flow")), ((1, 1, 0, 1), (1, 1, 0, 2)))
        self.batch(f"save {saved}", "flush ip", "flush flow", f"restore {saved}")
        self.assertEqual((self.keys("ip"), self.keys("flow")), ({SRC6}, {FLOW6}))

    def test_any_protocol_and_vlan_that_is_learnt_restores(self):
        path, saved = self.path("ingress"), self.tmp / "saved"
        self.batch(f"create s --key dev,vlan,proto,saddr,dport {BANS}",
                   f"attach s {path.where} --learn")
        for proto in range(256):
            path.inject(ether(ipv4("0.0.0.0", DST, proto, b"\xff" * 20), tags=[4095]))
        learnt = self.keys("s")
        self.batch(f"save {saved}", "flush s", f"restore {saved}")
        self.assertEqual((len(learnt), self.keys("s")), (256, learnt))

    def test_the_monitor_tells_of_each_key_once(self):
        path = self.path()
        self.batch(f"create s {BANS} --action pass", f"create nets {BANS} --netmask 24,64",
                   "attach s --learn --add-to nets")
        monitor = self.closing(Monitor("--json"))
        self.assertPasses(path, frame(), frame(), frame("192.0.2.8"))
        self.assertEqual(monitor.events("verdict", "set", "key"), [
            ("add", "s", SRC), ("add", "nets", "192.0.2.0/24"), ("add", "s", "192.0.2.8")])


class Upkeep(WriteCase):
    def setUp(self):
        self.way = self.path()

    def test_flush_load_and_restore_treat_learnt_keys_like_others(self):
        self.batch(f"create s {BANS} --evict", "attach s --learn")
        self.assertDrops(self.way, frame(SRC))
        self.ctl("flush s")
        self.assertDrops(self.way, frame(SRC6))
        self.assertEqual(self.keys("s"), {SRC6})
        self.ctl("load s -", input="203.0.113.1\n")
        self.assertDrops(self.way, frame(DST))
        self.assertEqual(self.counts("s"), (2, 3, 0, 0))
        saved = self.tmp / "saved"
        self.batch(f"save {saved}", "detach s", "destroy s", f"restore {saved}")
        self.assertDrops(self.way, frame(SRC))
        self.assertEqual(self.keys("s"), {"203.0.113.1", DST, SRC})

    def test_a_new_timeout_and_counters_reach_the_next_key(self):
        self.batch("create s --limit 1000", "attach s --learn")
        self.assertEqual(self.flood(self.way, 100), 0)
        self.dev.change("s", abi.spec(limit=2000, timeout=HOUR, flags=abi.SET_COUNTERS))
        self.assertEqual(self.flood(self.way, 1500), 0)
        self.assertEqual({(each.packets, each.timeout <= HOUR) for each in self.dev.list("s")},
                         {(1, False), (1, True)})
        self.assertEqual(self.counts("s"), (1500, 1500, 0, 0))
        self.dev.check("s")

    def test_flush_works_at_the_memory_cap_and_packets_go_on_adding(self):
        self.fresh_module(megabytes=1)
        self.batch(f"create s {BANS}", "attach s --learn")
        self.use_up_memory()
        self.dev.flush("s")
        self.assertDrops(self.way, frame(SRC), frame(SRC6))

    def test_a_set_that_no_packet_writes_keeps_its_size(self):
        self.batch("create s --limit 1000000 --timeout 1h --evict", f"add s {SRC}",
                   "attach s --learn --dry-run")
        self.assertLess(self.info("s").bytes, 32768)

    @heavy
    def test_a_burst_of_new_sources_is_all_learnt(self):
        count = 100_000
        self.batch(f"create s --limit {count} --timeout 1h", "attach s --learn")
        self.assertEqual(self.flood(self.way, count), 0)
        self.assertEqual(self.counts("s"), (count, count, 0, 0))
        self.assertLess(self.info("s").bytes, 16 * count + 600_000)
        self.dev.check("s")

    def test_every_call_works_beside_a_flood(self):
        self.batch("create s --limit 1000 --timeout 1h --evict --counters", "attach s --learn")
        flood = Child(lambda: self.flood(self.way, 6000))
        wait_until(lambda: self.info("s").added, "the flood to start")
        for turn in range(10):
            self.dev.add("s", [abi.entry(SRC6, timeout=abi.TIMEOUT_NEVER)])
            self.dev.add("s", abi.hosts(50, 1 << 20))
            listed = [bytes(each.key) for each in self.dev.list("s")]
            self.assertEqual(listed.count(bytes(abi.key(SRC6))), 1)
            self.dev.check("s")
            if turn == 2:
                self.dev.flush("s")
        flood.join()
        self.dev.check("s")
        self.assertLessEqual(self.info("s").entries, 1000)

    def test_all_memory_comes_back(self):
        self.fresh_module()
        self.batch(f"create s {BANS} --evict --counters", "create m --rate 1/h",
                   "attach m --add-to s")
        for _ in range(2):
            self.flood(self.way, 1500)
        self.batch("detach m", "destroy m", "destroy s")
        wait_until(lambda: not memory_bytes(), "the memory to come back")


class Evicting(WriteCase):
    def test_add_evicts_the_next_to_expire_and_never_one_that_would_not(self):
        self.batch("create s --limit 4 --evict", f"add s {SRC}", f"add s {SRC6} --timeout 1h",
                   "add s 203.0.113.0/24 --timeout 10m", f"add s {DST} --timeout 1d")
        for gone in "203.0.113.0/24", SRC6, DST:
            self.assertIn(gone, self.keys("s"))
            self.dev.add("s", [source(self.info("s").evicted)])
            self.assertNotIn(gone, self.keys("s"))
        self.ctl("add s 192.0.2.99", error="limit")
        self.assertEqual(self.counts("s"), (4, 0, 3, 0))
        self.dev.check("s")

    def test_in_a_large_set_the_victims_are_among_the_oldest(self):
        self.ctl("create s --limit 5000 --evict")
        self.dev.add("s", abi.hosts(2500, timeout=24 * HOUR))
        self.dev.add("s", abi.hosts(2500, 2500, timeout=HOUR))
        self.dev.add("s", abi.hosts(1000, 5000, timeout=24 * HOUR))
        self.assertEqual(sum(each.timeout <= HOUR for each in self.dev.list("s")), 1500)

    def test_the_one_entry_that_expires_is_found_among_many(self):
        self.ctl("create s --limit 5001 --evict")
        self.dev.add("s", abi.hosts(5000))
        self.dev.add("s", abi.hosts(20, 5000, timeout=HOUR))
        self.assertEqual(self.counts("s"), (5001, 0, 19, 0))

    def test_packets_evict_across_families_and_spare_what_never_expires(self):
        path = self.path()
        self.batch("create s --limit 3 --timeout 1h --evict", f"add s {DST} --timeout -1",
                   f"add s {SRC6} --timeout 1m", f"add s {SRC} --timeout 1d", "attach s --learn")
        self.assertEqual(self.flood(path, 1), 0)
        self.assertEqual(self.keys("s"), {DST, SRC, source(0)})
        self.assertEqual(self.flood(path, 200), 0)
        self.assertLessEqual({DST, source(199)}, self.keys("s"))
        self.assertEqual(self.counts("s"), (3, 200, 200, 0))

    def test_no_key_evicts_one_that_would_outlast_it(self):
        path = self.path()
        self.batch("create s --limit 1000 --timeout 10m --evict", "attach s --learn")
        self.dev.add("s", abi.hosts(800, 1 << 20, timeout=4 * 7 * 24 * HOUR))
        self.flood(path, 3000)
        self.dev.add("s", abi.hosts(500, 1 << 21))
        self.assertEqual(sum(each.timeout > HOUR for each in self.dev.list("s")), 800)
        self.assertGreater(self.info("s").evicted, 2500)
        self.ctl(f"add s {SRC} --timeout 1m", error="limit")

    def test_packets_evict_nothing_from_a_set_with_no_timeouts(self):
        path = self.path()
        keys = {f"10.0.{n}.1" for n in range(1, 201)}
        self.batch("create s --limit 200 --evict", "add s " + " ".join(keys), "attach s --learn")
        self.assertEqual(self.flood(path, 200), 200)
        self.assertEqual((self.keys("s"), self.counts("s")), (keys, (200, 0, 0, 200)))

    def test_a_load_never_evicts_its_own_keys_and_an_append_evicts_others(self):
        self.batch("create s --limit 2 --timeout 1h --evict", f"add s {SRC} {DST} --timeout 9m")
        three = "203.0.113.1\n203.0.113.2\n203.0.113.3\n"
        self.ctl("load s -", input=three, error="limit")
        self.ctl("load s - --append", input=three, error="limit")
        self.assertEqual(self.keys("s"), {SRC, DST})
        self.ctl("load s - --append", input=three[12:])
        self.assertEqual(self.keys("s"), {"203.0.113.2", "203.0.113.3"})


class Refusals(WriteCase):
    def setUp(self):
        self.batch(f"create s {BANS}", "create plain", "create f --filter --capacity 100",
                   "create m --rate 1/s", f"create vlans --key vlan {BANS}")

    def test_the_tool_names_the_option_and_the_module_refuses_too(self):
        learn, refresh = abi.ATTACH_LEARN, abi.ATTACH_REFRESH
        for name, flags, other, match, word, error in (
                ("plain", learn, "", abi.SRC, "--limit", errno.EOPNOTSUPP),
                ("plain", refresh, "", abi.SRC, "--timeout", errno.EOPNOTSUPP),
                ("f", learn, "", abi.SRC, "filter", errno.EOPNOTSUPP),
                ("m", refresh, "", abi.SRC, "meter", errno.EOPNOTSUPP),
                ("s", 0, "plain", abi.SRC, "--limit", errno.EOPNOTSUPP),
                ("s", 0, "f", abi.SRC, "filter", errno.EOPNOTSUPP),
                ("s", 0, "m", abi.SRC, "meter", errno.EOPNOTSUPP),
                ("s", 0, "vlans", abi.SRC, "VLAN", errno.EADDRNOTAVAIL),
                ("s", 0, "s", abi.SRC, "itself", errno.EINVAL),
                ("s", 0, "absent", abi.SRC, "absent", errno.ENOENT),
                ("s", learn, "", abi.BOTH, "--match both", errno.EINVAL),
                ("plain", 0, "s", abi.BOTH, "--match both", errno.EINVAL),
                ("m", 0, "", abi.BOTH, "--match both", errno.EINVAL)):
            line = (f"attach {name}" + {learn: " --learn", refresh: " --refresh", 0: ""}[flags]
                    + f" --add-to {other}" * bool(other) + " --match both" * bool(match))
            self.ctl(line, error=word)
            options = abi.amend(abi.attachment(name, flags=flags, match=match),
                                add_to=other)
            self.assertEqual(self.dev.attempt(Call.ATTACH, options), error, line)
        self.assertEqual({(self.info(name).attachments, self.info(name).writers)
                          for name in self.dev.names()}, {(0, 0)})

    def test_a_set_that_another_adds_to_cannot_be_destroyed(self):
        self.ctl("attach plain --add-to s")
        self.ctl("destroy s", error=["plain", "--add-to"])
        self.assertEqual((self.info("s").writers, self.info("plain").writers), (1, 0))
        self.batch("attach plain", "destroy s")

    def test_restore_names_the_set_whose_writers_need_more(self):
        saved = self.tmp / "saved"
        self.batch(f"save {saved}", "change plain --limit 5", "create other",
                   "attach other --add-to plain")
        self.ctl(f"restore {saved}", error=["'plain'", "limit"])

    def test_a_set_keeps_what_its_writers_need(self):
        self.batch("attach plain --add-to s", "attach s --refresh")
        self.ctl("change s --limit 0", error="--limit")
        self.ctl("change s --timeout 0", error="--timeout")
        meter = self.info("m").spec
        for name, unfit in (("s", abi.spec(timeout=HOUR)), ("s", abi.filter_spec(10)),
                            ("s", meter), ("plain", meter)):
            self.dev.stage(name, unfit)
            self.assertEqual(self.dev.attempt(Call.COMMIT), errno.EBUSY)
            self.dev.abort()
        self.batch("detach plain", "attach s")
        self.dev.change("s", abi.spec())
