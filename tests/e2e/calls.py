# SPDX-License-Identifier: GPL-2.0
"""A small namespace, a good argument for each ioctl in it, and a way to see any change."""

import ctypes
import errno
import mmap
from ctypes import addressof, sizeof

import abi
from abi import Call, target
from frames import SRC, SRC6

KEYS = SRC, SRC6, "198.51.100.0/24", "2001:db8:100::/40"


def furnish(dev):
    dev.create("table", abi.spec(flags=abi.SET_COUNTERS), KEYS)
    dev.create("filter", abi.filter_spec(200), KEYS[:2])
    dev.create("spare", items=KEYS[:1])
    dev.attach("table")
    dev.stage("filter")
    dev.stage("spare")
    dev.add("spare", [KEYS[2], abi.long_entry(SRC6, comment="staged")], abi.F_STAGED)


def clear(dev):
    dev.abort()
    for name in dev.names():
        dev.attempt(Call.DETACH, abi.Detach(
            target(name), flags=abi.DETACH_ANY_HOOK | abi.DETACH_ANY_DEV))
        dev.destroy(name)


def example(call):
    """An argument with which @call succeeds after furnish()."""
    room = (abi.Attach * 4)()
    made = {
        Call.VERSION: abi.Version,
        Call.CREATE: lambda: abi.Define(target("new"), abi.spec()),
        Call.DESTROY: lambda: target("spare"),
        Call.FLUSH: lambda: target("table"),
        Call.INFO: lambda: abi.Info(target("table")),
        Call.ADD: lambda: abi.batch("table", abi.entries(["203.0.113.9", "203.0.113.0/25"])),
        Call.DEL: lambda: abi.batch("table", abi.entries(KEYS[1:3])),
        Call.DEDUCT: lambda: abi.batch("table", abi.entries(KEYS[1:3])),
        Call.GET: lambda: abi.Get(target("table"), abi.long_entry(SRC)),
        Call.LIST: lambda: abi.batch("table", (abi.Entry * 8)(), abi.F_START),
        Call.STAGE: lambda: abi.Define(target("table")),
        Call.COMMIT: lambda: None,
        Call.ABORT: lambda: None,
        Call.READ_IMAGE: lambda: abi.Image(target("filter", abi.F_START), data=addressof(room),
                                           length=64),
        Call.WRITE_IMAGE: lambda: abi.Image(target("filter", abi.F_STAGED), data=addressof(room),
                                            length=64),
        Call.CHECK: lambda: abi.Check(target("table")),
        Call.STATS: lambda: abi.Stats(target("table")),
        Call.EXPLAIN: lambda: abi.Explain(target("table"), abi.key(SRC)),
        Call.ATTACH: lambda: abi.attachment("spare", "input", proto=6, dports=[(22, 22)]),
        Call.DETACH: lambda: abi.Detach(target("table")),
        Call.ATTACHMENTS: lambda: abi.Attachments(addressof(room), sizeof(abi.Attach), 4),
        Call.MERGE: lambda: abi.Batch(target("spare")),
        Call.CHANGE: lambda: abi.define("spare", abi.spec(flags=abi.SET_COUNTERS)),
        Call.ZERO: lambda: target("table"),
        Call.ANNOTATE: lambda: abi.Annotate(target("table"), abi.Note(1, source=b"a feed")),
        Call.COMPARE: lambda: abi.Compare(target("spare")),
        Call.GENERATION: abi.Generation,
        Call.APPLY: lambda: abi.commit(
            [abi.edit("table", abi.F_KEEP, abi.spec(limit=9)), abi.edit("filter", abi.F_STAGED),
             abi.edit("spare", abi.F_KEEP | abi.F_STAGED, abi.spec(flags=abi.SET_COUNTERS)),
             abi.edit("new")],
            [abi.attachment("new"), abi.attachment("table", flags=abi.ATTACH_LEARN),
             abi.attachment("spare", "input")]),
    }[call]()
    if made:
        made.room = room  # keeps it alive
    return made


def contents(dev, name, flags=0):
    """All that a user can learn of a set but the time that entries have left."""
    info = dev.info(name, flags)
    if info.spec.flags & abi.SET_FILTER:
        held = None if flags else dev.image(name)
    else:
        held = sorted((bytes(e.key), bytes(e.action), e.timeout == abi.TIMEOUT_NEVER, e.packets,
                       e.dev, e.comment) for e in dev.list(name, flags, abi.EntryExt))
    return bytes(info.spec), info.entries, info.prefixes, info.attachments, info.note.source, held


def state(dev):
    """Checks every set, live or staged, and describes the namespace."""
    found = {"attachments": [bytes(each) for each in dev.attachments()]}
    for name in dev.names():
        for flags in 0, abi.F_STAGED:
            if dev.attempt(Call.INFO, abi.Info(target(name, flags))) != errno.ENOENT:
                dev.check(name, flags)
                found[name, flags] = contents(dev, name, flags)
    return found


class Cliff:
    """Memory that ends at a page which cannot be touched."""

    def __init__(self, size=4 * mmap.PAGESIZE):
        self.map = mmap.mmap(-1, size + mmap.PAGESIZE)
        self.start = addressof(ctypes.c_char.from_buffer(self.map))
        self.edge = self.start + size
        abi.checked(abi.libc.mprotect(ctypes.c_void_p(self.edge), mmap.PAGESIZE, 0))

    def put(self, data):
        """Copies @data to just before the edge, and returns its address."""
        ctypes.memmove(self.edge - len(data), data, len(data))
        return self.edge - len(data)
