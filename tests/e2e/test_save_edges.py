# SPDX-License-Identifier: GPL-2.0
"""Whatever numbers a program got the ioctls to take are saved, restored and shown."""

import ctypes
import re

import abi
from abi import Call
from frames import ICMP, TCP
from harness import TestCase

SPECS = (abi.spec(flags=abi.SET_COUNTERS, timeout=3600),
         abi.spec("saddr,dport", abi.mark(1), limit=9, netmask=(24, 64)),
         abi.spec(flags=abi.SET_METER, limit=9, rate=abi.Rate(5, 60), burst=5),
         abi.spec(flags=abi.SET_FILTER, limit=9, bits=8))
ATTACHMENTS = {}, dict(miss=abi.mark(1), proto=TCP, dports=[(22, 22), (80, 90)])
EDGES = 0, 1, 2, 32, 60, 128, 1000000, abi.TIMEOUT_MAX
TEXTS = b"", b"0", b"-a", b"a,b", b"a=#'\"\\", b" a\n", b"\x1b\xff", b"\xff" * 256, b"a" * 256
FIXED = "set", "reserved", "unused", "dropped"


def numbers(form, offset=0):
    """The offset and type of each member of a structure; of an array, the first two."""
    if issubclass(form, ctypes.Structure):
        for name, member in form._fields_:
            if name not in FIXED:
                yield from numbers(member, offset + getattr(form, name).offset)
    elif issubclass(form, ctypes.Array) and form._type_ is not ctypes.c_char:
        for n in range(2):
            yield from numbers(form._type_, offset + n * ctypes.sizeof(form._type_))
    else:
        yield offset, form


def stray(random, start, is_taken):
    """Changes one number of @start after another, and keeps each change that is taken."""
    members = list(numbers(type(start)))
    for offset, form in random.choices(members, k=len(members)):
        changed = type(start).from_buffer_copy(start)
        member, top = form.from_buffer(changed, offset), 1 << 8 * ctypes.sizeof(form) - 1
        if issubclass(form, ctypes.Array):
            member.raw = random.choice(TEXTS)[:len(member) - 1].ljust(len(member), b"\0")
        else:
            member.value = random.choice((random.choice(EDGES), random.choice((-1, top, top - 1)),
                                          member.value ^ 1 << random.randrange(12)))
        if is_taken(changed):
            start = changed
    return start


def is_small(spec):
    return not spec.bits or spec.limit <= 5000


def plain(form, member):
    """The bytes of @form, with a mark of no bits as the pass that it is saved as."""
    action = getattr(form, member)
    if action.type == abi.MARK and not action.mask:
        action.type = abi.PASS
    return bytes(form)


def contents(dev, name):
    """Of a comment, this keeps the start that is plain ASCII."""
    if dev.info(name).spec.bits:
        return dev.image(name)
    found = []
    for entry in dev.list(name, form=abi.EntryExt):
        entry.timeout = min(entry.timeout // 3600, 1)
        found.append((plain(entry, "action")[:abi.EntryExt.comment.offset],
                      re.match(rb"[ -[\]-~]*", entry.comment)[0]))
    return found


def snapshot():
    with abi.Device() as dev:
        attached = {at.set.name.decode(): plain(at, "miss")
                    for at in dev.attachments()}
        return {name: (plain(dev.info(name).spec, "action"),
                       attached.get(name), contents(dev, name)) for name in dev.names()}


class Edges(TestCase):
    def tried(self, call, argument, undo):
        if self.dev.attempt(call, argument):
            return False
        undo()
        return True

    def stray_set(self, random, name):
        dev = self.dev
        spec = stray(random, random.choice(SPECS), lambda spec: is_small(spec) and self.tried(
            Call.CREATE, abi.define(name, spec), lambda: dev.destroy(name)))
        dev.create(name, spec)

        entry = stray(random, abi.long_entry("192.0.2.0"), lambda entry: self.tried(
            Call.ADD, abi.batch(name, abi.entries([entry])), lambda: dev.flush(name)))
        entry.timeout = (entry.timeout or spec.timeout) and abi.TIMEOUT_MAX
        dev.attempt(Call.ADD, abi.batch(name, abi.entries([entry])))

        start = abi.attachment(name, dev="eth0", **random.choice(ATTACHMENTS))
        start = abi.amend(start, log=abi.Rate(*random.choice(((0, 0), (5, 1)))))
        dev.attempt(Call.ATTACH, stray(random, start, lambda attach: self.tried(
            Call.ATTACH, attach, lambda: dev.detach(name))))

    def assertComesBack(self, **expected):
        before, saved = snapshot(), self.ctl("save")
        self.assertNotRegex(self.ctl("show --json"), r'(?<!priority)": -\d')
        with self.namespace():
            self.ctl("restore", input=saved, **expected)
            after = snapshot()
        for name in before:
            self.assertEqual(after[name], before[name], re.findall(f".* {name} .*", saved))

    def test_state_that_a_program_made_comes_back(self):
        random = self.random()
        for n in range(12):
            self.stray_set(random, f"s{n}")
        self.assertComesBack()

    def test_what_the_tool_would_not_have_made_comes_back(self):
        self.dev.create("s", abi.spec(action=abi.mark(0, 0), limit=2**64 - 1))
        entry = abi.long_entry("192.0.2.1")
        entry.comment = b"a" * 254 + "é".encode()[:1]
        self.dev.call(Call.ADD, abi.batch("s", abi.entries([entry])))
        attach = abi.attachment("s", proto=ICMP, dports=[(22, 22)])
        attach.protos[0] = 1 << TCP
        self.dev.call(Call.ATTACH, attach)
        self.assertComesBack(warning="no ports")

    def test_a_set_keeps_the_limit_that_its_dry_run_needs(self):
        self.batch("create s --limit 9", "attach s --learn --dry-run")
        self.ctl("change s --limit 0", status=2)
        self.assertComesBack()
