# SPDX-License-Identifier: GPL-2.0
"""The texts of the ABI: comments, notes and the device in a key."""

import ctypes
import time
from errno import E2BIG, EINVAL, EOPNOTSUPP

import abi
import calls
from abi import F_STAGED, Call, EntryExt, long_entry, target
from frames import SRC, SRC6
from harness import TestCase, wait_until

WEB = dict(saddr="10.0.0.0/8", dport=443)


class BareEntries(TestCase):
    def test_they_hold_all_but_a_device(self):
        for fields, item in (("saddr", abi.entry(SRC, abi.REJECT)),
                             ("saddr,dport", abi.entry(abi.key(**WEB)))):
            self.dev.create(name := fields.replace(",", "-"), abi.spec(fields), [item])
            item.timeout = abi.TIMEOUT_NEVER
            self.assertEqual([bytes(e) for e in self.dev.list(name)], [bytes(item)])
        self.dev.create("s", abi.spec("saddr,dev"), [long_entry(SRC, dev="tap1")])
        self.assertEqual([e.dev for e in self.dev.list("s", form=EntryExt)], [b"tap1"])
        with self.assertErrno(E2BIG):
            self.dev.list("s")

    def test_comments_and_notes_are_left_out(self):
        self.dev.create("s", items=[long_entry(SRC, comment="why")])
        self.dev.call(Call.ANNOTATE, abi.Annotate(target("s"), abi.Note(5, source=b"feed")))
        self.assertEqual(self.dev.info("s").entries, 1)
        self.assertEqual([bytes(e) for e in self.dev.list("s")], [bytes(self.dev.get("s", SRC))])


class Members(TestCase):
    def test_bad_definitions_are_refused(self):
        for changes in (dict(burst_unit=1), dict(netmask=(33, 64)), dict(netmask=(24, 0)),
                        dict(burst=1), dict(rate=abi.Rate(1, 1)), dict(flags=16),
                        dict(action=abi.Action(6)), dict(action=abi.Action(abi.REJECT, 1, 1)),
                        dict(flags=abi.SET_EVICT), dict(flags=abi.SET_METER, limit=9)):
            self.assertEqual(self.dev.attempt(Call.CREATE, abi.define("s", abi.spec(**changes))),
                             EINVAL, changes)

    def test_bad_texts_are_refused(self):
        self.dev.create("s")
        for text in b"a\nb", b"\x1b[0m", b"\x7f", b"x" * 256, b"a\0b":
            array, note = abi.entries([long_entry(SRC)]), abi.Annotate(target("s"))
            ctypes.memmove(ctypes.addressof(array) + EntryExt.comment.offset, text, len(text))
            ctypes.memmove(ctypes.addressof(note.note) + abi.Note.source.offset, text, len(text))
            self.assertEqual((self.dev.attempt(Call.ADD, abi.batch("s", array)),
                              self.dev.attempt(Call.ANNOTATE, note)), (EINVAL, EINVAL), text)
        for note in abi.Note(flags=8), abi.Note(flags=1 << 31):
            self.assertEqual(self.dev.attempt(Call.ANNOTATE, abi.Annotate(target("s"), note)),
                             EINVAL)

    def test_what_the_set_lacks_is_refused(self):
        self.dev.create("s")
        self.dev.create("f", abi.filter_spec(10))
        with self.assertErrno(EINVAL):
            self.dev.add("s", [long_entry(SRC, dev="eth0")])
        with self.assertErrno(EOPNOTSUPP):
            self.dev.add("f", [long_entry(SRC, comment="no")])

    def test_entries_from_a_later_abi_are_taken_up_to_one_that_says_more(self):
        later = abi.struct("later", entry=EntryExt, more=abi.u64)
        array = (later * 3)(*(later(long_entry(f"192.0.2.{n}"), n == 2) for n in range(3)))
        self.dev.create("s")
        batch = abi.batch("s", array)
        self.assertEqual((self.dev.attempt(Call.ADD, batch), batch.done), (E2BIG, 2))
        array[0].more = 7
        self.dev.call(Call.LIST, abi.batch("s", array, abi.F_START))
        self.assertEqual((array[0].more, array[1].entry.key.family), (7, 4))

    def test_explain_names_the_device_of_each_key(self):
        self.dev.create("s", abi.spec("saddr,dev"), [long_entry(SRC, dev="tap1")])
        found = self.dev.call(Call.EXPLAIN, abi.Explain(target("s"), abi.key(SRC), dev=b"tap1"))
        self.assertEqual((found.plan, found.path_devs[0].value), (0, b"tap1"))


class Comments(TestCase):
    def test_entries_agree_with_a_model_whatever_they_use(self):
        rng, model = self.random(), {}
        keys = [SRC6, "10.0.0.0/8", "2001:db8::/32", *(f"192.0.2.{n}" for n in range(60))]
        self.dev.create("s", abi.spec(flags=abi.SET_COUNTERS))
        for step in range(1500):
            item = long_entry(
                rng.choice(keys),
                rng.choice((0, abi.PASS, abi.mark(0), abi.mark(1 << 31, 3 << 30))),
                comment=rng.choice(("", "DE", "é" * 127, str(step))), packets=step,
                timeout=rng.choice((3600, abi.TIMEOUT_NEVER)))
            key = bytes(item.key)
            if rng.random() < 0.3:
                self.dev.delete("s", [item])
                model.pop(key, None)
            else:
                self.dev.add("s", [item])
                model[key] = (key, bytes(item.action), item.timeout == abi.TIMEOUT_NEVER,
                              model[key][3] if key in model else step, b"", item.comment)
            if step % 100 == 99:
                self.dev.check("s")
                self.assertEqual(calls.contents(self.dev, "s")[-1], sorted(model.values()))

    def test_equal_ones_are_stored_once_and_go_with_their_last_entry(self):
        sizes = {}
        for name, text in ("short", lambda n: "x"), ("long", lambda n: "x" * 255), ("own", str):
            items = [long_entry(e, comment=text(n)) for n, e in enumerate(abi.hosts(2000))]
            self.dev.create(name, items=items)
            sizes[name] = self.dev.info(name).bytes
        self.assertLess(sizes["long"], sizes["short"] + 2000 * 16)
        self.assertGreater(sizes["own"], sizes["short"] + 2000 * 48)
        self.dev.add("own", abi.hosts(2000))
        wait_until(lambda: self.dev.info("own").bytes < sizes["short"] + 2000 * 16)

    def test_a_listing_keeps_those_of_entries_that_are_deleted_meanwhile(self):
        items = [long_entry(e, comment=f"host {n}") for n, e in enumerate(abi.hosts(2000))]
        self.dev.create("s", items=items)
        self.dev.list_some("s", 1, abi.F_START, EntryExt)
        self.dev.delete("s", items)
        time.sleep(0.1)  # only gives a wrong kernel its chance to free them
        self.dev.add("s", [long_entry(f"2001:db8::{n}", comment="other") for n in range(10)])
        rest = [e for e in self.dev.list_some("s", 512, form=EntryExt) if e.key.family == 4]
        self.assertTrue(rest)
        self.assertEqual([e.comment for e in rest],
                         [b"host %d" % (e.key.saddr[2] << 8 | e.key.saddr[3]) for e in rest])


class Notes(TestCase):
    def note(self):
        note = self.dev.info("s").note
        return note.loaded, note.flags, note.source

    def test_a_note_outlives_a_flush_and_a_change_and_a_load_renews_it(self):
        self.dev.create("s")
        self.dev.call(Call.ANNOTATE, abi.Annotate(target("s"), abi.Note(5, 1, source=b"feed")))
        self.dev.flush("s")
        self.dev.change("s", abi.spec(timeout=60))
        self.dev.stage("s")
        self.assertEqual(self.note(), (5, 1, b"feed"))
        self.dev.commit()
        self.assertAlmostEqual(self.note()[0], time.time(), delta=60)
        self.assertEqual(self.note()[1:], (1, b""))

    def test_a_staged_note_comes_with_the_commit(self):
        self.dev.create("s")
        self.dev.stage("s", abi.spec())
        self.dev.call(Call.ANNOTATE, abi.Annotate(target("s", F_STAGED), abi.Note(7, source=b"x")))
        self.assertEqual(self.note(), (0, 0, b""))
        self.dev.commit()
        self.assertEqual(self.note(), (7, 0, b"x"))
