# SPDX-License-Identifier: GPL-2.0
"""A ctypes mirror of include/uapi/linux/cuckoo.h, and an open /dev/cuckoo."""

import ctypes
import enum
import ipaddress
import os
from ctypes import addressof, c_char, c_int32, c_uint8, c_uint16, c_uint32, c_uint64, sizeof

from frames import address, mac

libc = ctypes.CDLL(None, use_errno=True)

DEVICE = "/dev/cuckoo"
SETS_MAX = ATTACHMENTS_MAX = 1024
PORT_RANGES_MAX = 32
BATCH_MAX = 65536
CAPACITY_MAX = 4_000_000_000
TIMEOUT_MAX = 3653 * 86400
TIMEOUT_NEVER = 0xffffffff
PRIORITY_DEFAULT = -310

FIELDS = ("none", "smac", "dmac", "vlan", "proto", "saddr", "daddr", "sport", "dport", "dev")
HOOKS = ("prerouting", "input", "forward", "output", "postrouting", "ingress", "egress", "bridge")
ALL_HOOKS = (*HOOKS, "xdp")
DEFAULT, DROP, ACCEPT, PASS, MARK, REJECT = range(6)
SRC, DST, BOTH = range(3)
SET_COUNTERS, SET_FILTER, SET_EVICT, SET_METER = 1, 2, 4, 8
(F_STAGED, F_NEXT, F_DEFINE, F_START, F_ROUGH, F_CARRY, F_RESTORE, F_KEEP,
 F_DESTROY) = (1 << bit for bit in range(9))
(ATTACH_PROTO, ATTACH_PASS_MALFORMED, ATTACH_DRY_RUN, ATTACH_FIRST, ATTACH_LAST,
 ATTACH_WAITING, ATTACH_STATE_NEW, ATTACH_SYN, ATTACH_NFLOG, ATTACH_NEIGHBOURS, ATTACH_LEARN,
 ATTACH_REFRESH) = (1 << bit for bit in range(12))
DETACH_ANY_HOOK, DETACH_ANY_DEV = 1, 2


def struct(name, /, **fields):
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


u8, u16, u32, u64 = c_uint8, c_uint16, c_uint32, c_uint64
Key = struct("cuckoo_key", saddr=u8 * 16, daddr=u8 * 16, smac=u8 * 6, dmac=u8 * 6, sport=u16,
             dport=u16, vlan=u16, proto=u8, family=u8, host_bits=u8, reserved=u8 * 3)
Action = struct("cuckoo_action", type=u32, mark=u32, mask=u32)
Entry = struct("cuckoo_entry", key=Key, action=Action, timeout=u32, packets=u64, bytes=u64)
EntryExt = struct("cuckoo_entry_ext", **dict(Entry._fields_), dev=c_char * 16, comment=c_char * 256)
Rate = struct("cuckoo_rate", count=u32, seconds=u32)
Spec = struct("cuckoo_spec", fields=u8 * 8, action=Action, timeout=u32, limit=u64, flags=u32,
              bits=u32, rate=Rate, burst=u32, netmask=u8 * 2, rate_unit=u8, burst_unit=u8)
Note = struct("cuckoo_note", loaded=u64, flags=u32, file=u32, source=c_char * 256)
Target = struct("cuckoo_target", name=c_char * 32, flags=u32, reserved=u32)
Version = struct("cuckoo_version", abi=u32, reserved=u32, release=c_char * 24)
Define = struct("cuckoo_define", set=Target, spec=Spec)
Info = struct("cuckoo_info", set=Target, id=u64, unused=u8 * 40, entries=u64, prefixes=u64,
              bytes=u64, attachments=u32, rules=u32, added=u64, evicted=u64, refused=u64,
              summary_bytes=u64, writers=u32, reserved=u32, note=Note, spec=Spec)
Batch = struct("cuckoo_batch", set=Target, entries=u64, entry_size=u32, count=u32, done=u32,
               changed=u32)
Get = struct("cuckoo_get", set=Target, entry=EntryExt)
Image = struct("cuckoo_image", set=Target, seed=u8 * 16, size=u64, offset=u64, data=u64,
               length=u32, reserved=u32)
Check = struct("cuckoo_check", set=Target, fault=c_char * 88)
Stats = struct("cuckoo_stats", set=Target, bucket_slots=u32, reserved=u32, occupancy=u64 * 9,
               displaced=u64, paths=u64 * 8, grown=u64, shrunk=u64, widened=u64, resalted=u64)
Cell = struct("cuckoo_cell", key=Key, bucket=u32, slot=u16, tag=u16)
Explain = struct("cuckoo_explain", set=Target, key=Key, plan=u32, shard=u32, buckets=u32,
                 bucket_slots=u32, tag=u32, moves=u32, candidates=Cell * 8 * 2, path=Cell * 16,
                 dev=c_char * 16, candidate_devs=c_char * 16 * 8 * 2, path_devs=c_char * 16 * 16)
PortRange = struct("cuckoo_port_range", first=u16, last=u16)
Attach = struct("cuckoo_attach", set=Target, dev=c_char * 16, hook=u32, priority=c_int32,
                flags=u32, miss=Action, match=u8, proto=u8, dport_count=u8, sport_count=u8,
                icmp_types=u32, dports=PortRange * PORT_RANGES_MAX, packets=u64 * 4, dropped=u64,
                name=c_char * 32, protos=u8 * 32, log=Rate, log_group=u16, unused=u8 * 6,
                add_to=c_char * 32)
Detach = struct("cuckoo_detach", set=Target, dev=c_char * 16, hook=u32, flags=u32, name=c_char * 32)
Attachments = struct("cuckoo_attachments", entries=u64, entry_size=u32, count=u32)
Annotate = struct("cuckoo_annotate", set=Target, note=Note)
Compare = struct("cuckoo_compare", set=Target, came=u64, went=u64, changed=u64)
Edit = struct("cuckoo_edit", set=Target, spec=Spec, note=Note)
Apply = struct("cuckoo_apply", generation=u64, edits=u64, edit_size=u32, edit_count=u32,
               attachments=u64, attachment_size=u32, attachment_count=u32, flags=u32,
               faulty_attachment=c_int32, faulty_set=c_char * 32, added=u64)
Generation = struct("generation", value=u64)

WRITES, READS = 1, 2


class Call(enum.Enum):
    """The ioctls: number, direction and the type of the argument."""

    VERSION = 0x80, READS, Version
    CREATE = 0x81, WRITES, Define
    DESTROY = 0x82, WRITES, Target
    FLUSH = 0x83, WRITES, Target
    INFO = 0x84, WRITES | READS, Info
    ADD = 0x85, WRITES | READS, Batch
    DEL = 0x86, WRITES | READS, Batch
    GET = 0x87, WRITES | READS, Get
    LIST = 0x88, WRITES | READS, Batch
    STAGE = 0x89, WRITES, Define
    COMMIT = 0x8a, 0, None
    ABORT = 0x8b, 0, None
    READ_IMAGE = 0x8c, WRITES | READS, Image
    WRITE_IMAGE = 0x8d, WRITES | READS, Image
    CHECK = 0x8e, WRITES | READS, Check
    STATS = 0x8f, WRITES | READS, Stats
    EXPLAIN = 0x90, WRITES | READS, Explain
    ATTACH = 0x91, WRITES, Attach
    DETACH = 0x92, WRITES, Detach
    ATTACHMENTS = 0x93, WRITES | READS, Attachments
    MERGE = 0x94, WRITES | READS, Batch
    CHANGE = 0x95, WRITES, Define
    ZERO = 0x96, WRITES, Target
    ANNOTATE = 0x97, WRITES, Annotate
    COMPARE = 0x98, WRITES | READS, Compare
    GENERATION = 0x99, READS, Generation
    APPLY = 0x9a, WRITES | READS, Apply
    DEDUCT = 0x9b, WRITES | READS, Batch

    def __init__(self, nr, direction, argument):
        self.nr, self.direction, self.argument = nr, direction, argument
        self.size = sizeof(argument) if argument else 0

    def number(self, size=None):
        return self.direction << 30 | (self.size if size is None else size) << 16 | 0xcc00 | self.nr


def amend(structure, **members):
    for name, value in members.items():
        setattr(structure, name, value.encode() if isinstance(value, str) else value)
    return structure


def checked(result):
    """Raises OSError for a libc call that failed."""
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def key(saddr=None, **fields):
    """key("192.0.2.0/24"), key(smac="02:00:5e:10:00:01", vlan=100)"""
    made = Key()
    for name, value in dict(fields, **({"saddr": saddr} if saddr else {})).items():
        if name in ("saddr", "daddr"):
            network = ipaddress.ip_network(value)
            made.family = network.version
            made.host_bits = network.max_prefixlen - network.prefixlen
            getattr(made, name)[:] = address(network.network_address).ljust(16, b"\0")
        elif name in ("smac", "dmac"):
            getattr(made, name)[:] = mac(value)
        else:
            setattr(made, name, value)
    return made


def action(what):
    """An Action from one, or from its type."""
    return what if isinstance(what, Action) else Action(what)


def mark(value, mask=0xffffffff):
    return Action(MARK, value, mask)


def entry(what, do=DEFAULT, **more):
    """An Entry from one, from a Key or from a source address."""
    if isinstance(what, (Entry, EntryExt)):
        return what
    return Entry(key(what) if isinstance(what, str) else what, action(do), **more)


def long_entry(what, do=DEFAULT, **more):
    """An EntryExt, which may have a dev and a comment too."""
    return amend(EntryExt.from_buffer_copy(bytes(entry(what, do)).ljust(sizeof(EntryExt), b"\0")),
                 **more)


def entries(items):
    """An array of Entry, or of EntryExt if any is. An array stays as it is."""
    if isinstance(items, ctypes.Array):
        return items
    items = [entry(item) for item in items]
    if any(isinstance(item, EntryExt) for item in items):
        return (EntryExt * len(items))(*map(long_entry, items))
    return (Entry * len(items))(*items)


def hosts(count, first=0, **more):
    """Entries for @count addresses from 10.0.0.0 + @first on, made quickly."""
    rest = bytes(entry("10.0.0.0", **more))[4:]
    first += 10 << 24
    return (Entry * count).from_buffer_copy(
        b"".join(n.to_bytes(4, "big") + rest for n in range(first, first + count)))


def target(name, flags=0):
    return Target(name.encode(), flags)


def spec(fields="saddr", do=DROP, **more):
    made = amend(Spec(action=action(do)), **more)
    for i, field in enumerate(fields.split(",")):
        made.fields[i] = FIELDS.index(field)
    return made


def define(name, definition, flags=0):
    return Define(target(name, flags), definition)


def filter_spec(capacity, fields="saddr", bits=16, **more):
    return spec(fields, limit=capacity, flags=SET_FILTER, bits=bits, **more)


def batch(name, array, flags=0):
    made = Batch(target(name, flags), addressof(array), sizeof(array._type_), len(array))
    made.array = array  # keeps it alive
    return made


def attachment(name, hook="prerouting", dev="", *, priority=PRIORITY_DEFAULT, miss=PASS,
               proto=None, dports=(), flags=0, match=SRC):
    made = Attach(target(name), dev.encode(), ALL_HOOKS.index(hook), priority,
                  flags | (ATTACH_PROTO if proto is not None else 0), action(miss), match,
                  proto or 0, len(dports))
    for i, ports in enumerate(dports):
        made.dports[i] = PortRange(*ports)
    return made


def edit(name, flags=0, definition=None):
    return Edit(target(name, flags), definition or spec())


def commit(edits=(), attachments=None, generation=0):
    """An Apply. Without @attachments, those of the namespace stay."""
    arrays = (Edit * len(edits))(*edits), (Attach * len(attachments or ()))(*attachments or ())
    made = Apply(generation, addressof(arrays[0]), sizeof(Edit), len(arrays[0]),
                 addressof(arrays[1]), sizeof(Attach), len(arrays[1]), attachments is not None)
    made.arrays = arrays  # keeps them alive
    return made


class Device:
    """An open /dev/cuckoo. A call that fails raises OSError."""

    def __init__(self, fd=None):
        self.fd = os.open(DEVICE, os.O_RDWR) if fd is None else fd

    def close(self):
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def ioctl(self, number, pointer):
        """Returns 0 or the errno."""
        failed = libc.ioctl(self.fd, ctypes.c_ulong(number), ctypes.c_void_p(pointer))
        return ctypes.get_errno() if failed else 0

    def attempt(self, call, argument=None):
        """Returns 0 or the errno."""
        return self.ioctl(call.number(argument and sizeof(argument)),
                          argument and addressof(argument))

    def call(self, call, argument=None):
        if error := self.attempt(call, argument):
            raise OSError(error, f"CUCKOO_{call.name}: {os.strerror(error)}")
        return argument

    def create(self, name, definition=None, items=()):
        self.call(Call.CREATE, define(name, definition or spec()))
        if items:
            self.add(name, items)

    def destroy(self, name):
        self.call(Call.DESTROY, target(name))

    def flush(self, name):
        self.call(Call.FLUSH, target(name))

    def info(self, name, flags=0):
        return self.call(Call.INFO, Info(target(name, flags)))

    def names(self):
        found, info = [], Info(target("", F_NEXT))
        while not self.attempt(Call.INFO, info):
            found.append(info.set.name.decode())
            info = Info(target("", F_NEXT), info.id)
        return found

    def add(self, name, items, flags=0):
        return self.call(Call.ADD, batch(name, entries(items), flags))

    def delete(self, name, items, flags=0):
        return self.call(Call.DEL, batch(name, entries(items), flags))

    def get(self, name, what, flags=0):
        found = self.call(Call.GET, Get(target(name, flags), long_entry(what))).entry
        return found if isinstance(what, EntryExt) else Entry.from_buffer_copy(found)

    def list_some(self, name, count, flags=0, form=Entry):
        array = (form * count)()
        return array[:self.call(Call.LIST, batch(name, array, flags)).done]

    def list(self, name, flags=0, form=Entry):
        found = self.list_some(name, 512, flags | F_START, form)
        while more := self.list_some(name, 512, flags, form):
            found += more
        return found

    def stage(self, name, definition=None, flags=0):
        if definition:
            flags |= F_DEFINE
        self.call(Call.STAGE, define(name, definition or Spec(), flags))

    def merge(self, name):
        return self.call(Call.MERGE, Batch(target(name)))

    def change(self, name, definition):
        self.call(Call.CHANGE, define(name, definition))

    def compare(self, name):
        found = self.call(Call.COMPARE, Compare(target(name)))
        return found.came, found.went, found.changed

    def commit(self):
        self.call(Call.COMMIT)

    def apply(self, *what, **more):
        return self.call(Call.APPLY, commit(*what, **more))

    def generation(self):
        return self.call(Call.GENERATION, Generation()).value

    def abort(self):
        self.call(Call.ABORT)

    def image(self, name):
        """A filter's seed and array."""
        size = self.call(Call.READ_IMAGE, Image(target(name, F_START))).size
        data = (u8 * size)()
        piece = self.call(Call.READ_IMAGE, Image(target(name), data=addressof(data), length=size))
        return bytes(piece.seed), bytes(data)

    def check(self, name, flags=0):
        report = Check(target(name, flags))
        if error := self.attempt(Call.CHECK, report):
            raise OSError(error, f"CUCKOO_CHECK: {os.strerror(error)}: {report.fault.decode()}")

    def attach(self, *where, **options):
        self.call(Call.ATTACH, attachment(*where, **options))

    def detach(self, name, hook=None, dev=None):
        flags = (hook is None) * DETACH_ANY_HOOK | (dev is None) * DETACH_ANY_DEV
        self.call(Call.DETACH, Detach(target(name), (dev or "").encode(),
                                      ALL_HOOKS.index(hook) if hook else 0, flags))

    def attachments(self, room=16):
        array = (Attach * room)()
        count = self.call(Call.ATTACHMENTS,
                          Attachments(addressof(array), sizeof(Attach), room)).count
        return array[:count] if count <= room else self.attachments(count)
