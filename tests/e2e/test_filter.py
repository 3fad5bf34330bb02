# SPDX-License-Identifier: GPL-2.0
"""Filters, as seen through the tool."""

import re

import abi
import harness
import saved_filter
from frames import frame
from harness import TOP, TestCase, heavy
from process import address_blocks, addresses, running


class Filter(TestCase):
    def test_create_prints_the_false_positive_rate(self):
        for bits, rate in (8, "3%"), (12, "0.19%"), (16, "0.012%"):
            self.assertIn(f"false-positive rate is {rate} ",
                          self.ctl(f"create f{bits} --filter --capacity 1000000 --bits {bits}"))

    def test_each_add_stores_a_copy_and_each_del_removes_one(self):
        path = self.path()
        self.batch("create f --filter --capacity 100", "attach f", "add f 192.0.2.7 192.0.2.7",
                   "del f 192.0.2.7")
        self.assertDrops(path, frame("192.0.2.7"))
        self.ctl("del f 192.0.2.7")
        self.assertPasses(path, frame("192.0.2.7"))
        self.assertIn("never added can remove another", self.ctl("del --help"))

    def test_what_a_filter_cannot_do_is_refused_by_name(self):
        cases = {"list f": "cannot be listed", "add f 192.0.2.0/24": "'192.0.2.0/24'",
                 "add f 192.0.2.7 --timeout 1h": "no timeouts",
                 "add f 192.0.2.7 --action accept": "one action",
                 "load f /dev/null --mark-column 2": "'--mark-column'"}
        self.batch("create f --filter --capacity 100", *cases, status=2, warning=cases.values())
        self.assertEqual(self.dev.info("f").entries, 0)

    def test_load_removes_duplicates_and_takes_the_stated_capacity(self):
        path = self.path()
        self.batch("create f --filter --capacity 70000", "attach f")
        self.assertEqual(self.ctl("load f -", input=addresses(70000) + addresses(10, 5) * 20),
                         "f: loaded 70,000 keys, 200 duplicates; 70,000 added, 0 removed; "
                         "format words\n")
        self.assertDrops(path, frame("10.0.0.5"), frame("10.1.17.111"))
        self.ctl("load f -", input=addresses(70001, 1 << 20), error=["stdin:70001: ", "is full"])
        self.assertDrops(path, frame("10.0.0.5"))
        self.ctl("check f")

    def test_full_filter_offered_1000_more_still_matches_all_that_it_took(self):
        keys = addresses(1600).split()
        self.ctl("create f --filter --capacity 500 --bits 12")
        self.ctl("add", "f", *keys[:600], error=["500 of 600 keys went in", "is full"])
        self.batch(*(f"add f {key}" for key in keys[600:]), status=2)
        self.assertEqual(self.stderr.count("is full"), 1000)
        self.assertEqual(self.batch(*(f"get f {key}" for key in keys[:500])).split(), keys[:500])

    @heavy
    def test_one_key_added_10000_times_is_refused_after_a_few_with_memory_flat(self):
        self.ctl("create f --filter --capacity 100000")
        before = harness.memory_bytes()
        self.batch(*["add f 192.0.2.7"] * 10000, status=2)
        self.assertEqual(self.stderr.count("too many copies of this key"), 10000 - 8)
        self.assertEqual((self.dev.info("f").entries, harness.memory_bytes()), (8, before))

    @heavy
    def test_size_and_measured_false_positives_are_within_bounds(self):
        load, strangers = f"load f {self.file(addresses(100000))}", 50000
        groups = [abi.hosts(strangers, (1 << 20) + n * strangers) for n in range(20)]
        for bits, bound, rounds, count in (8, 0.032, 4, 1), (12, 0.0021, 2, 10), (16, 15e-5, 3, 20):
            self.ctl(f"create f --filter --capacity 100000 --bits {bits}")
            hits, probes = 0, rounds * count * strangers
            for _ in range(rounds):
                # Deleting strangers tells in bulk how many match. A load has a new seed.
                self.ctl(load)
                hits += sum(self.dev.delete("f", group).changed for group in groups[:count])
            self.assertLessEqual(8 * len(self.dev.image("f")[1]) / 100000, bits / 0.94)
            print(f"# {bits} bits: {hits / probes:.4%} false positives")
            self.assertTrue(bound / 2 < hits / probes <= bound, (bits, hits))
            self.dev.destroy("f")

    @heavy
    def test_removing_duplicates_costs_the_tool_16_bytes_a_key(self):
        keys, fixed = 2_000_000, 4 << 20
        self.ctl(f"create f --filter --capacity {keys}")
        listed = self.file(b"".join(address_blocks(keys)))
        for per_key, expected in (8, b"no memory to find duplicates"), (16, b"2,000,000 keys"):
            with running("load f -", "prlimit", f"--data={per_key * keys + fixed}",
                         stdin=self.enterContext(open(listed))) as process:
                self.assertIn(expected, b"".join(process.communicate()))


class Saved(TestCase):
    def test_documented_vectors_match_in_the_kernel(self):
        page = (TOP / "docs" / "filter-format.md").read_text()
        rows = re.findall(r"^\| `(\S+)` \| `(\S+)` \| `(\w+)` \| (.*) \|$", page, re.M)
        seed, count = bytes(range(16)), saved_filter.buckets(1000)
        state, queries = ["cuckoo-state 1"], []
        self.assertGreaterEqual(len(rows), 7)
        for fields, key, packed, numbers in rows:
            bits, *vector = (int(number, 0) for number in numbers.split(" | "))
            self.assertEqual(saved_filter.locate(seed, bytes.fromhex(packed), bits, count),
                             tuple(vector))
            for slot, bucket in enumerate(vector[2:], 2):
                size = count * bits // 2
                array = (vector[1] << bits * (4 * bucket + slot)).to_bytes(size, "little")
                name = f"f{len(queries)}"
                state += [f"filter {name} key={fields} capacity=1000 bits={bits} hash=siphash-2-4 "
                          f"seed={seed.hex()} size={size}", f"data {array.hex()}"]
                queries.append(f"get {name} {key}")
        self.ctl("restore", input="\n".join([*state, "end"]))
        self.assertEqual(self.batch(*queries).split(), [query.split()[2] for query in queries])

    def test_restored_filter_answers_every_query_as_before_and_as_documented(self):
        keys = addresses(1500).split()
        queries = [f"get f {key}" for key in keys]
        self.ctl("create f --filter --capacity 500 --bits 8")
        self.ctl("load f -", input=addresses(500))
        before, saved = self.batch(*queries, status=1).split(), self.ctl("save")
        self.assertEqual(before[:500], keys[:500])
        self.assertGreater(len(before), 500)

        seed = bytes.fromhex(re.search(r"seed=(\w+)", saved)[1])
        array = bytes.fromhex("".join(re.findall(r"^data (\w+)", saved, re.M)))
        self.assertEqual(before, [key for key in keys if saved_filter.matches(
            seed, array, 8, bytes(map(int, key.split("."))))])

        self.dev.destroy("f")
        self.ctl("restore", input=saved)
        self.assertEqual(self.batch(*queries, status=1).split(), before)
        self.assertEqual(self.dev.info("f").entries, 500)

    def test_filter_of_several_pieces_comes_back_byte_for_byte(self):
        self.dev.create("f", abi.filter_spec(200000, bits=12), abi.hosts(20000))
        before, saved = self.dev.image("f"), self.tmp / "state"
        self.batch(f"save {saved}", "destroy f", f"restore {saved}", "check f")
        self.assertTrue(self.dev.image("f") == before)
        self.assertEqual(self.dev.info("f").entries, 20000)
