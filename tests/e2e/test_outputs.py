# SPDX-License-Identifier: GPL-2.0
"""Every byte that the kernel hands out is accounted for, so none is a pointer or left over."""

import ctypes
from ctypes import addressof, sizeof

import abi
from abi import Call, target
from frames import SMAC, SRC, SRC6, frame
from harness import TOP, TestCase


def soiled(kind, **inputs):
    """An argument whose every byte but those of @inputs is 0xaa."""
    made = kind.from_buffer_copy(b"\xaa" * sizeof(kind))
    for field, value in inputs.items():
        member = getattr(kind, field)
        ctypes.memset(addressof(made) + member.offset, 0, member.size)
        setattr(made, field, value)
    return made


class Outputs(TestCase):
    def setUp(self):
        """Fills memory with set bits and frees it, for the module to be given again."""
        for size in 10, 100, 1000, 20000:
            self.dev.create("dirt", abi.spec("saddr"), abi.hosts(size, do=abi.mark(2**32 - 1)))
            self.dev.list("dirt")
            self.dev.destroy("dirt")

    def assertSame(self, got, expected):
        self.assertEqual(bytes(got).hex(" ", -8), bytes(expected).hex(" ", -8))

    def test_version(self):
        self.assertSame(self.dev.call(Call.VERSION, soiled(abi.Version)),
                        abi.Version(3, 0, (TOP / "VERSION").read_bytes().strip()))

    def test_info(self):
        spec = abi.spec("daddr", abi.mark(1, 3), timeout=60, limit=9, flags=abi.SET_COUNTERS)
        self.dev.create("s", spec, [abi.key(daddr=SRC), abi.key(daddr="2001:db8::/32")])
        self.dev.attach("s")
        for asked in target("s"), target("a-longer-name", abi.F_NEXT):
            info = self.dev.call(Call.INFO, soiled(abi.Info, set=asked, id=0))
            self.assertSame(info, abi.Info(
                target("s", asked.flags), 5, entries=2, prefixes=1, bytes=info.bytes,
                attachments=1, summary_bytes=info.summary_bytes, spec=spec))
            self.assertIn(info.bytes, range(100, 1 << 20))

    def test_get_and_list(self):
        for fields, keys in (
                ("saddr", [abi.key(SRC), abi.key("2001:db8::/32"), abi.key("10.0.0.0/8")]),
                ("smac", [abi.key(smac=SMAC)]), ("proto", [abi.key(proto=6)]),
                ("vlan,daddr,sport", [abi.key(vlan=1, daddr=a, sport=2) for a in (SRC, SRC6)])):
            for more in {}, dict(do=abi.mark(1, 3)), dict(packets=5, bytes=6):
                stored = [abi.entry(key, timeout=abi.TIMEOUT_NEVER, **more) for key in keys]
                self.dev.create("s", abi.spec(fields, flags=abi.SET_COUNTERS * ("bytes" in more)),
                                stored)
                for entry in stored:
                    asked = abi.Get(target("s"), abi.long_entry(entry.key))
                    self.assertSame(self.dev.call(Call.GET, asked),
                                    abi.Get(target("s"), abi.long_entry(entry)))
                array = soiled(abi.Entry * 5)
                done = self.dev.call(Call.LIST, abi.batch("s", array, abi.F_START)).done
                self.assertCountEqual(map(bytes, array[:done]), map(bytes, stored))
                self.assertEqual(set(bytes(array)[done * sizeof(abi.Entry):]), {0xaa})
                self.dev.destroy("s")

    def test_attachments(self):
        path = self.path()
        self.dev.create("s", items=[SRC])
        made = [abi.attachment("s", dports=[(400, 500)], proto=17),
                abi.attachment("s", "ingress", "wan", priority=7, miss=abi.mark(1), match=abi.DST)]
        for attachment in made:
            self.dev.call(Call.ATTACH, attachment)
        self.assertDrops(path, frame())
        made[0].packets[0] = made[0].dropped = 1
        made[1].flags |= abi.ATTACH_WAITING
        for room in 0, 1, 3:
            array = soiled(abi.Attach * 3)
            asked = abi.Attachments(addressof(array), sizeof(abi.Attach), room)
            self.assertEqual(self.dev.call(Call.ATTACHMENTS, asked).count, 2)
            self.assertSame(array, b"".join(map(bytes, made[:room])).ljust(sizeof(array), b"\xaa"))

    def test_check(self):
        self.dev.create("s", items=[SRC])
        report = self.dev.call(Call.CHECK, soiled(abi.Check, set=target("s")))
        self.assertIn(set(bytes(report)[sizeof(abi.Target):]), ({0}, {0xaa}))

    def test_stats(self):
        for spec in abi.spec(), abi.filter_spec(1000):
            self.dev.create("s", spec, abi.hosts(900))
            stats = self.dev.call(Call.STATS, soiled(abi.Stats, set=target("s"), reserved=0))
            self.assertEqual(sum(n * count for n, count in enumerate(stats.occupancy)), 900)
            self.assertLess(max(memoryview(bytes(stats)[sizeof(abi.Target):]).cast("Q")), 10000)
            self.dev.destroy("s")

    def test_explain(self):
        stored = abi.hosts(1000)
        for spec, keys in ((abi.spec(), {bytes(entry.key) for entry in stored}),
                           (abi.filter_spec(1000), {bytes(abi.Key())})):
            self.dev.create("s", spec, stored)
            for entry in abi.hosts(100, 950):
                told = self.dev.call(Call.EXPLAIN,
                                     soiled(abi.Explain, set=target("s"), key=entry.key,
                                            dev=bytes(16)))
                self.assertLess(max(told.plan, told.shard, told.buckets, told.tag, told.moves),
                                1 << 16)
                cells = [*told.candidates[0], *told.candidates[1], *told.path]
                unused = [*told.candidates[0][told.bucket_slots:], *told.path[told.moves + 1:]]
                self.assertFalse(any(b"".join(map(bytes, unused))))
                for cell in cells:
                    self.assertIn(bytes(cell.key), keys if cell.tag else [bytes(abi.Key())])
                    self.assertLess(cell.bucket, max(told.buckets, 1))
                    self.assertLess(cell.slot, 8)
            self.dev.destroy("s")

    def test_the_image_of_an_empty_filter_is_zero(self):
        for bits in 8, 12, 16:
            for capacity in 1, 333, 50_000:
                self.dev.create("s", abi.filter_spec(capacity, bits=bits))
                self.assertEqual(set(self.dev.image("s")[1]), {0})
                self.dev.destroy("s")

    def test_nothing_is_written_past_an_argument(self):
        self.dev.create("s", items=[SRC])
        for call, argument in ((Call.INFO, abi.Info(target("s"))), (Call.VERSION, abi.Version()),
                               (Call.EXPLAIN, abi.Explain(target("s"), abi.key(SRC)))):
            room = ctypes.create_string_buffer(bytes(argument) + bytes(64) + b"\xaa" * 64)
            self.assertEqual(self.dev.ioctl(call.number(call.size + 64), addressof(room)), 0)
            self.assertEqual(room.raw[call.size:-1], bytes(64) + b"\xaa" * 64, call)
