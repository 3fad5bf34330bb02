# SPDX-License-Identifier: GPL-2.0
"""The kernel trusts nothing in an ioctl."""

import collections
import ctypes
import errno
import functools
import re
from errno import E2BIG, EFAULT, EINVAL, ENOENT, ENOTTY, EOPNOTSUPP, ERANGE

import abi
import calls
from abi import Call
from frames import SRC, SRC6, frame
from harness import TOP, TestCase, memory_bytes, wait_until
from netns import DROPPED

WITH_ARGUMENT = [call for call in Call if call.argument]
POINTERS = {Call.ADD: "entries", Call.DEL: "entries", Call.LIST: "entries",
            Call.DEDUCT: "entries",
            Call.ATTACHMENTS: "entries", Call.READ_IMAGE: "data", Call.WRITE_IMAGE: "data"}
NOT_OURS = 0, 8, 0xffffffff81000000, 2**64 - 4
DOCUMENTED = {getattr(errno, name) for name in re.findall(
    r"^ \* (E[A-Z2]+)\t", (TOP / "include/uapi/linux/cuckoo.h").read_text(), re.M)}


def spoil(structure, changes):
    """Sets fields by path, as in {"spec.fields.1": 9}."""
    for path, value in changes.items():
        *outer, last = path.split(".")
        holder = functools.reduce(
            lambda at, step: at[int(step)] if step.isdigit() else getattr(at, step), outer,
            structure)
        if last.isdigit():
            holder[int(last)] = value
        else:
            setattr(holder, last, value)
    return structure


class Furnished(TestCase):
    def setUp(self):
        calls.furnish(self.dev)

    def refuses(self, cases):
        """Each of (what, errno, function) fails so, and together they change nothing."""
        before = calls.state(self.dev)
        results = [(what, errno.errorcode.get(attempt()), errno.errorcode[expected])
                   for what, expected, attempt in cases]
        self.assertEqual([result for result in results if result[1] != result[2]], [])
        self.assertEqual(calls.state(self.dev), before)

    def case(self, call, expected, changes):
        return (f"{call.name} {changes}", expected,
                lambda: self.dev.attempt(call, spoil(calls.example(call), changes)))


class Arguments(Furnished):
    def test_the_example_of_every_call_succeeds(self):
        for call in Call:
            self.assertEqual(self.dev.attempt(call, calls.example(call)), 0, call)
            calls.clear(self.dev)
            calls.furnish(self.dev)

    def test_unknown_calls_are_refused(self):
        room = ctypes.create_string_buffer(64)
        self.refuses((hex(number), ENOTTY,
                      functools.partial(self.dev.ioctl, number, ctypes.addressof(room)))
                     for number in (0xcc00, 0xcc7f, 0xcc9c, 0xccff, Call.INFO.number() ^ 0x100,
                                    Call.INFO.number() ^ 1 << 30, Call.FLUSH.number() | 1 << 31))

    def test_nothing_past_an_argument_is_touched(self):
        cliff = calls.Cliff()
        for call in WITH_ARGUMENT:
            size, argument = call.size, calls.example(call)
            self.assertEqual(self.dev.ioctl(call.number(size), cliff.put(bytes(argument)[:size])),
                             0, call)
            calls.clear(self.dev)
            calls.furnish(self.dev)

    def test_an_argument_cut_short_is_refused(self):
        cliff = calls.Cliff()

        def cut(call, length, claimed):
            argument = calls.example(call)
            return self.dev.ioctl(call.number(claimed), cliff.put(bytes(argument)[:length]))

        self.refuses((f"{call.name} {length} {claimed}", expected,
                      functools.partial(cut, call, length, claimed))
                     for call in WITH_ARGUMENT for size in [call.size]
                     for length in (*range(0, min(size, 130), 3), size - 1)
                     for claimed, expected in ((length, EINVAL), (size, EFAULT)))

    def test_a_longer_argument_is_taken_if_the_rest_is_zero(self):
        cliff = calls.Cliff()
        for call in WITH_ARGUMENT:
            argument = calls.example(call)
            for tail, expected in (bytes(999) + b"\x01", E2BIG), (bytes(1000), 0):
                if call.direction & abi.WRITES or not expected:
                    self.assertEqual(self.dev.ioctl(call.number(call.size + len(tail)),
                                                    cliff.put(bytes(argument) + tail)),
                                     expected, call)
            calls.clear(self.dev)
            calls.furnish(self.dev)

    def test_bad_pointers_are_refused(self):
        cliff = calls.Cliff()
        self.refuses([
            *((f"{call.name} {bad:x}", EFAULT,
               functools.partial(self.dev.ioctl, call.number(), bad))
              for call in WITH_ARGUMENT for bad in NOT_OURS),
            *(self.case(call, EFAULT, {field: bad})
              for call, field in POINTERS.items() for bad in (*NOT_OURS, cliff.edge - 8))])

    def test_every_call_about_a_set_checks_its_target(self):
        def about(call, **changes):
            prefix = "" if call.argument is abi.Target else "set."
            return {prefix + field: value for field, value in changes.items()}

        def unterminated(call):
            argument = calls.example(call)
            ctypes.memmove(ctypes.addressof(argument) + 31, b"x", 1)
            return self.dev.attempt(call, argument)

        named = [call for call in WITH_ARGUMENT
                 if call not in (Call.VERSION, Call.ATTACHMENTS, Call.GENERATION, Call.APPLY)]
        self.refuses([
            *(self.case(call, EINVAL, about(call, **changes)) for call in named for changes in (
                dict(reserved=1), *(dict(flags=1 << n) for n in (11, 12, 31)),
                dict(name=b"x" * 32),
                dict(name=b"-x" + b"x" * 10), dict(name=b"with a space"),
                dict(name=b"escape\x1b[0m"), dict(name=b"caf\xc3\xa9-table"), dict(name=b""))),
            *((f"{call.name} unterminated", EINVAL, functools.partial(unterminated, call))
              for call in named),
            *(self.case(call, ENOENT, about(call, name=b"no.such_set"))
              for call in named if call != Call.CREATE)])

    def test_bad_definitions_are_refused(self):
        is_filter = {"flags": abi.SET_FILTER, "bits": 16, "limit": 100}
        bad = [(EINVAL, changes) for changes in (
            {"fields.0": 0}, {"fields.0": 10}, {"fields.1": 5}, {"fields.2": 6},
            {"action.type": abi.DEFAULT}, {"action.type": 6}, {"action.mask": 1},
            {"action.mark": 1}, {"action": abi.mark(3, 1)}, {"flags": 4}, {"bits": 16},
            {**is_filter, "bits": 0}, {**is_filter, "bits": 10}, {**is_filter, "limit": 0},
            {**is_filter, "limit": abi.CAPACITY_MAX + 1}, {**is_filter, "limit": 2**64 - 1})]
        bad.append((ERANGE, {"timeout": abi.TIMEOUT_MAX + 1}))
        self.refuses(
            (f"{call.name} {changes}", expected, functools.partial(
                self.dev.attempt, call,
                abi.Define(abi.target("new", flags), spoil(abi.spec(), changes))))
            for call, flags in ((Call.CREATE, 0), (Call.STAGE, abi.F_DEFINE))
            for expected, changes in bad)
        for changes in {"timeout": 1}, {"flags": abi.SET_FILTER | abi.SET_COUNTERS}:
            self.assertIn(self.dev.attempt(Call.CREATE, abi.Define(
                abi.target("new"), spoil(abi.filter_spec(100), changes))), (EINVAL, EOPNOTSUPP))

    def test_bad_keys_are_refused_by_every_call_that_takes_one(self):
        self.dev.create("link", abi.spec("vlan,smac"))
        self.dev.create("pair", abi.spec("saddr,daddr"))
        good = {"table": dict(saddr=SRC), "filter": dict(saddr=SRC), "link": dict(vlan=1),
                "pair": dict(saddr=SRC, daddr=SRC)}
        bad = [("table", EINVAL, changes) for changes in (
            {"family": 0}, {"family": 10}, {"saddr.4": 1}, {"saddr.15": 1}, {"daddr.0": 1},
            {"smac.5": 1}, {"dmac.0": 1}, {"sport": 1}, {"dport": 1}, {"vlan": 1}, {"proto": 1},
            {"reserved.2": 1}, {"host_bits": 1}, {"host_bits": 33}, {"host_bits": 255},
            {"family": 6, "host_bits": 129}, {"family": 6, "host_bits": 97})]
        bad += [("link", EINVAL, {"vlan": 4096}), ("link", EINVAL, {"family": 4}),
                ("link", EINVAL, {"saddr.0": 1}), ("pair", EINVAL, {"daddr.4": 1}),
                ("filter", EOPNOTSUPP, {"saddr.3": 0, "host_bits": 8})]

        def attempts(name, key):
            yield Call.ADD, abi.batch(name, abi.entries([key]))
            yield Call.DEL, abi.batch(name, abi.entries([key]))
            yield Call.GET, abi.Get(abi.target(name), abi.long_entry(key))
            yield Call.EXPLAIN, abi.Explain(abi.target(name), key)

        self.refuses((f"{call.name} {name} {changes}", expected,
                      functools.partial(self.dev.attempt, call, argument))
                     for name, expected, changes in bad
                     for call, argument in attempts(name, spoil(abi.key(**good[name]), changes)))

    def test_bad_entries_are_refused(self):
        self.refuses(
            (f"{name} {changes}", expected, functools.partial(
                self.dev.attempt, Call.ADD,
                abi.batch(name, abi.entries([spoil(abi.entry(SRC), changes)]))))
            for name, expected, changes in (
                ("table", EINVAL, {"action.type": 6}), ("table", EINVAL, {"action.mask": 1}),
                ("table", EINVAL, {"action": abi.mark(2, 1)}),
                ("table", EINVAL, {"action": abi.Action(abi.DROP, 1, 1)}),
                ("table", ERANGE, {"timeout": abi.TIMEOUT_MAX + 1}),
                ("table", ERANGE, {"timeout": abi.TIMEOUT_NEVER - 1}),
                ("spare", EOPNOTSUPP, {"packets": 1}), ("spare", EOPNOTSUPP, {"bytes": 1}),
                ("filter", EOPNOTSUPP, {"timeout": 1}), ("filter", EOPNOTSUPP, {"packets": 1}),
                ("filter", EOPNOTSUPP, {"action.type": abi.PASS})))

    def test_bad_batches_and_pieces_are_refused(self):
        images = Call.READ_IMAGE, Call.WRITE_IMAGE
        self.refuses([
            *(self.case(call, EINVAL, changes) for call in (Call.ADD, Call.DEL, Call.LIST)
              for changes in ({"entry_size": 0}, {"entry_size": 87}, {"entry_size": 4097},
                              {"count": 2**32 - 1},
                              {"count": abi.BATCH_MAX + 1}, {"set.flags": abi.F_NEXT})),
            self.case(Call.ADD, EINVAL, {"set.flags": abi.F_START}),
            self.case(Call.ATTACHMENTS, EINVAL, {"entry_size": 8}),
            self.case(Call.ATTACHMENTS, EINVAL, {"entry_size": 4097}),
            *(self.case(call, EINVAL, changes) for call in images for changes in (
                {"reserved": 1}, {"offset": 1 << 20}, {"offset": 2**64 - 1},
                {"length": 2**32 - 1})),
            self.case(Call.WRITE_IMAGE, EINVAL, {"set.flags": 0}),
            self.case(Call.READ_IMAGE, EOPNOTSUPP, {"set": abi.target("table", abi.F_START)}),
            self.case(Call.LIST, EOPNOTSUPP, {"set.name": b"filter"}),
            self.case(Call.STAGE, EINVAL, {"spec.limit": 1})])

    def test_bad_attachments_are_refused(self):
        self.refuses([
            *(self.case(Call.ATTACH, EINVAL, changes) for changes in (
                {"hook": 9}, {"hook": 2**32 - 1}, {"hook": 5}, {"hook": 6}, {"hook": 8},
                {"match": 3},
                {"flags": 0}, {"flags": 4097}, {"flags": 1 | abi.ATTACH_FIRST | abi.ATTACH_LAST},
                {"miss.type": abi.DEFAULT}, {"miss.type": 6}, {"miss.mask": 1},
                {"icmp_types": 1 << 11}, {"icmp_types": 1}, {"sport_count": 32},
                {"dport_count": 33}, {"dport_count": 0}, {"dports.0.first": 23},
                {"dports.31.last": 1}, {"dev": b"x" * 16}, {"dev": b"a/b"}, {"dev": b"a b"})),
            *(self.case(Call.DETACH, EINVAL, changes)
              for changes in ({"hook": 9}, {"flags": 8}, {"dev": b"x" * 16})),
            *(self.case(Call.DETACH, errno.ESRCH, changes)
              for changes in ({"hook": 1}, {"dev": b"eth0"}, {"set.name": b"spare"})),
            self.case(Call.DESTROY, errno.EBUSY, {"name": b"table"}),
            self.case(Call.CREATE, errno.EEXIST, {"set.name": b"table"})])

    def test_any_priority_is_taken(self):
        peer = self.peer()
        self.dev.detach("table")
        self.assertEqual(peer.send(), 0)
        for priority in -2**31, 2**31 - 1:
            self.dev.attach("spare", "input", priority=priority)
            self.assertEqual(self.dev.attachments()[-1].priority, priority)
            self.assertIs(peer.send(), DROPPED)

    def test_a_batch_that_stops_says_how_far_it_got(self):
        self.dev.create("s", abi.spec(limit=700), abi.hosts(10))
        bad, cliff = abi.hosts(1000), calls.Cliff(1 << 17)
        bad[300].key.family = 5
        torn = abi.batch("s", abi.hosts(1000))
        torn.entries = cliff.put(bytes(abi.hosts(500)))
        for batch, expected, done in ((abi.batch("s", bad), EINVAL, [300]),
                                      (torn, EFAULT, range(501)),
                                      (abi.batch("s", abi.hosts(1000)), errno.EDQUOT, [700])):
            before = self.dev.info("s").entries
            self.assertEqual(self.dev.attempt(Call.ADD, batch), expected)
            self.assertIn(batch.done, done)
            self.assertEqual(batch.changed, max(batch.done - before, 0))
            self.assertEqual(self.dev.info("s").entries, before + batch.changed)
        deleted = self.dev.delete("s", abi.hosts(1000))
        self.assertEqual((deleted.done, deleted.changed), (1000, 700))


class Random(TestCase):
    def mutate(self, rng, structure, size):
        raw = (ctypes.c_uint8 * size).from_buffer(structure)
        for _ in range(rng.choice((0, 1, 1, 2, 4))):
            raw[rng.randrange(size)] = rng.choice((0, 1, 2, 3, 4, 6, 8, 0xff, rng.randrange(256)))

    def argument(self, rng, call, cliff):
        made = calls.example(call)
        if not made:
            return None
        target = made if call.argument is abi.Target else getattr(made, "set", abi.Target())
        if rng.random() < 0.5:
            target.name = rng.choice((b"table", b"filter", b"spare", b"new")).ljust(32, b"\0")
            ctypes.memset(ctypes.addressof(target) + len(target.name), 0, 32 - len(target.name))
            target.flags ^= rng.choice((0, 0, abi.F_STAGED, abi.F_START))
        if call in (Call.CREATE, Call.STAGE) and rng.random() < 0.5:
            fields = ",".join(rng.sample(abi.FIELDS[1:9], rng.randint(1, 8)))
            made.spec = rng.choice((abi.spec(), abi.spec(fields), abi.filter_spec(50, bits=12)))
            made.set.flags = abi.F_DEFINE * (call == Call.STAGE)
        if call == Call.ATTACH:
            made.hook, made.dev = rng.randrange(9), rng.choice((b"", b"eth0"))
            made.flags |= rng.randrange(16)
        self.mutate(rng, made, call.size)
        if hasattr(made, "array"):
            self.mutate(rng, made.array, ctypes.sizeof(made.array))
        # What expires during the test would look like a change.
        for timed in getattr(made, "spec", None), *getattr(made, "array", ()):
            if timed and 0 < timed.timeout < 3600:
                timed.timeout += 3600
        # The kernel will write wherever a good pointer points, so those are not random.
        if call in POINTERS:
            data = bytes(made.array) if hasattr(made, "array") else rng.randbytes(1024)
            setattr(made, POINTERS[call], rng.choice((cliff.put(data),) * 30 + NOT_OURS))
        return made

    def test_random_calls_fail_as_documented_and_then_change_nothing(self):
        self.fresh_module(megabytes=16)
        rng, cliff, path = self.random(), calls.Cliff(), self.path()
        watcher, succeeded = self.closing(abi.Device()), collections.Counter()
        for done in range(200):
            if done >= 25 and all(succeeded[call] for call in Call):
                break
            calls.furnish(self.dev)
            before = calls.state(watcher)
            for call in rng.choices(list(Call), k=60):
                argument = self.argument(rng, call, cliff)
                story = f"{call.name} {bytes(argument or b'').hex()}"
                error = self.dev.attempt(call, argument)
                self.assertIn(error, DOCUMENTED - {errno.EUCLEAN} | {0}, story)
                succeeded[call] += not error
                after = calls.state(watcher)
                if error and not getattr(argument, "done", 0):
                    self.assertEqual(after, before, story)
                before = after
            path.send(frame())
            path.send(frame(SRC6))
            calls.clear(self.dev)
        self.assertEqual([call for call in Call if not succeeded[call]], [])
        self.dev.close()
        watcher.close()
        wait_until(lambda: memory_bytes() == 0, "the memory")
