// SPDX-License-Identifier: GPL-2.0
/*
 * The ABI, as numbers. This file compiles only while the headers agree with it,
 * and must do so for every target. Add to it; never change a line.
 */
#include <linux/cuckoo.h>

#define IS(what, value) _Static_assert((what) == (value), #what)
#define SIZE(name, size) IS(sizeof(struct cuckoo_##name), size)
#define FIELD(name, field, offset, size)                                       \
	_Static_assert(                                                        \
		__builtin_offsetof(struct cuckoo_##name, field) == (offset) && \
			sizeof(((struct cuckoo_##name *)0)->field) == (size),  \
		#name "." #field)

/* Some machines, MIPS among them, pack these four parts in their own way. */
#define CALL(name, direction, nr, size) \
	IS(CUCKOO_##name, _IOC(direction, 0xcc, nr, size))
#define IN _IOC_WRITE
#define OUT _IOC_READ

SIZE(key, 56);
FIELD(key, saddr, 0, 16);
FIELD(key, daddr, 16, 16);
FIELD(key, smac, 32, 6);
FIELD(key, dmac, 38, 6);
FIELD(key, sport, 44, 2);
FIELD(key, dport, 46, 2);
FIELD(key, vlan, 48, 2);
FIELD(key, proto, 50, 1);
FIELD(key, family, 51, 1);
FIELD(key, host_bits, 52, 1);
FIELD(key, reserved, 53, 3);

SIZE(action, 12);
FIELD(action, type, 0, 4);
FIELD(action, mark, 4, 4);
FIELD(action, mask, 8, 4);

SIZE(entry, 88);
FIELD(entry, key, 0, 56);
FIELD(entry, action, 56, 12);
FIELD(entry, timeout, 68, 4);
FIELD(entry, packets, 72, 8);
FIELD(entry, bytes, 80, 8);

SIZE(target, 40);
FIELD(target, name, 0, 32);
FIELD(target, flags, 32, 4);
FIELD(target, reserved, 36, 4);

SIZE(version, 32);
FIELD(version, abi, 0, 4);
FIELD(version, reserved, 4, 4);
FIELD(version, release, 8, 24);

SIZE(batch, 64);
FIELD(batch, set, 0, 40);
FIELD(batch, entries, 40, 8);
FIELD(batch, entry_size, 48, 4);
FIELD(batch, count, 52, 4);
FIELD(batch, done, 56, 4);
FIELD(batch, changed, 60, 4);

SIZE(image, 88);
FIELD(image, set, 0, 40);
FIELD(image, seed, 40, 16);
FIELD(image, size, 56, 8);
FIELD(image, offset, 64, 8);
FIELD(image, data, 72, 8);
FIELD(image, length, 80, 4);
FIELD(image, reserved, 84, 4);

SIZE(check, 128);
FIELD(check, set, 0, 40);
FIELD(check, fault, 40, 88);

SIZE(stats, 224);
FIELD(stats, set, 0, 40);
FIELD(stats, bucket_slots, 40, 4);
FIELD(stats, reserved, 44, 4);
FIELD(stats, occupancy, 48, 72);
FIELD(stats, displaced, 120, 8);
FIELD(stats, paths, 128, 64);
FIELD(stats, grown, 192, 8);
FIELD(stats, shrunk, 200, 8);
FIELD(stats, widened, 208, 8);
FIELD(stats, resalted, 216, 8);

SIZE(cell, 64);
FIELD(cell, key, 0, 56);
FIELD(cell, bucket, 56, 4);
FIELD(cell, slot, 60, 2);
FIELD(cell, tag, 62, 2);

SIZE(explain, 2696);
FIELD(explain, set, 0, 40);
FIELD(explain, key, 40, 56);
FIELD(explain, plan, 96, 4);
FIELD(explain, shard, 100, 4);
FIELD(explain, buckets, 104, 4);
FIELD(explain, bucket_slots, 108, 4);
FIELD(explain, tag, 112, 4);
FIELD(explain, moves, 116, 4);
FIELD(explain, candidates, 120, 1024);
FIELD(explain, path, 1144, 1024);

SIZE(port_range, 4);
FIELD(port_range, first, 0, 2);
FIELD(port_range, last, 2, 2);

SIZE(attachments, 16);
FIELD(attachments, entries, 0, 8);
FIELD(attachments, entry_size, 8, 4);
FIELD(attachments, count, 12, 4);

CALL(VERSION, OUT, 0x80, 32);
CALL(DESTROY, IN, 0x82, 40);
CALL(FLUSH, IN, 0x83, 40);
CALL(ADD, IN | OUT, 0x85, 64);
CALL(DEL, IN | OUT, 0x86, 64);
CALL(LIST, IN | OUT, 0x88, 64);
CALL(COMMIT, _IOC_NONE, 0x8a, 0);
CALL(ABORT, _IOC_NONE, 0x8b, 0);
CALL(READ_IMAGE, IN | OUT, 0x8c, 88);
CALL(WRITE_IMAGE, IN | OUT, 0x8d, 88);
CALL(CHECK, IN | OUT, 0x8e, 128);
CALL(STATS, IN | OUT, 0x8f, 224);
CALL(ATTACHMENTS, IN | OUT, 0x93, 16);

IS(CUCKOO_FIELD_NONE, 0);
IS(CUCKOO_FIELD_SMAC, 1);
IS(CUCKOO_FIELD_DMAC, 2);
IS(CUCKOO_FIELD_VLAN, 3);
IS(CUCKOO_FIELD_PROTO, 4);
IS(CUCKOO_FIELD_SADDR, 5);
IS(CUCKOO_FIELD_DADDR, 6);
IS(CUCKOO_FIELD_SPORT, 7);
IS(CUCKOO_FIELD_DPORT, 8);
IS(CUCKOO_ACTION_DEFAULT, 0);
IS(CUCKOO_ACTION_DROP, 1);
IS(CUCKOO_ACTION_ACCEPT, 2);
IS(CUCKOO_ACTION_PASS, 3);
IS(CUCKOO_ACTION_MARK, 4);
IS(CUCKOO_PLAN_PRESENT, 0);
IS(CUCKOO_PLAN_PLACE, 1);
IS(CUCKOO_PLAN_GROW, 2);
IS(CUCKOO_PLAN_NO_PATH, 3);
IS(CUCKOO_HOOK_PREROUTING, 0);
IS(CUCKOO_HOOK_INPUT, 1);
IS(CUCKOO_HOOK_FORWARD, 2);
IS(CUCKOO_HOOK_OUTPUT, 3);
IS(CUCKOO_HOOK_POSTROUTING, 4);
IS(CUCKOO_HOOK_INGRESS, 5);
IS(CUCKOO_HOOK_EGRESS, 6);
IS(CUCKOO_HOOK_BRIDGE, 7);
IS(CUCKOO_MATCH_SRC, 0);
IS(CUCKOO_MATCH_DST, 1);
IS(CUCKOO_MATCH_BOTH, 2);
IS(CUCKOO_HIT, 0);
IS(CUCKOO_MISS, 1);
IS(CUCKOO_SKIPPED, 2);
IS(CUCKOO_MALFORMED, 3);
IS(CUCKOO_NAME_SIZE, 32);
IS(CUCKOO_DEV_SIZE, 16);
IS(CUCKOO_SETS_MAX, 1024);
IS(CUCKOO_ATTACHMENTS_MAX, 1024);
IS(CUCKOO_PORT_RANGES_MAX, 32);
IS(CUCKOO_BATCH_MAX, 65536);
IS(CUCKOO_ENTRY_SIZE_MAX, 4096);
IS(CUCKOO_CAPACITY_MAX, 4000000000);
IS(CUCKOO_TIMEOUT_MAX, 315619200);
IS(CUCKOO_FIELDS_MAX, 8);
IS(CUCKOO_TIMEOUT_DEFAULT, 0);
IS(CUCKOO_TIMEOUT_NEVER, 4294967295);
IS(CUCKOO_SET_COUNTERS, 1);
IS(CUCKOO_SET_FILTER, 2);
IS(CUCKOO_F_STAGED, 1);
IS(CUCKOO_F_NEXT, 2);
IS(CUCKOO_F_DEFINE, 4);
IS(CUCKOO_F_START, 8);
IS(CUCKOO_F_ROUGH, 16);
IS(CUCKOO_PATH_BINS, 8);
IS(CUCKOO_EXPLAIN_CELLS, 16);
IS(CUCKOO_OUTCOMES, 4);
IS(CUCKOO_PRIORITY_DEFAULT, -310);
IS(CUCKOO_ATTACH_PROTO, 1);
IS(CUCKOO_ATTACH_PASS_MALFORMED, 2);
IS(CUCKOO_ATTACH_DRY_RUN, 4);
IS(CUCKOO_ATTACH_FIRST, 8);
IS(CUCKOO_ATTACH_LAST, 16);
IS(CUCKOO_ATTACH_WAITING, 32);
IS(CUCKOO_DETACH_ANY_HOOK, 1);
IS(CUCKOO_DETACH_ANY_DEV, 2);

SIZE(entry_ext, 360);
FIELD(entry_ext, base, 0, 88);
FIELD(entry_ext, dev, 88, 16);
FIELD(entry_ext, comment, 104, 256);

SIZE(rate, 8);
FIELD(rate, count, 0, 4);
FIELD(rate, seconds, 4, 4);

SIZE(spec, 56);
FIELD(spec, fields, 0, 8);
FIELD(spec, action, 8, 12);
FIELD(spec, timeout, 20, 4);
FIELD(spec, limit, 24, 8);
FIELD(spec, flags, 32, 4);
FIELD(spec, bits, 36, 4);
FIELD(spec, rate, 40, 8);
FIELD(spec, burst, 48, 4);
FIELD(spec, netmask, 52, 2);
FIELD(spec, quota, 40, 8);
FIELD(spec, rate_unit, 54, 1);
FIELD(spec, burst_unit, 55, 1);

SIZE(note, 272);
FIELD(note, loaded, 0, 8);
FIELD(note, flags, 8, 4);
FIELD(note, file, 12, 4);
FIELD(note, source, 16, 256);

SIZE(define, 96);
FIELD(define, set, 0, 40);
FIELD(define, spec, 40, 56);

SIZE(info, 488);
FIELD(info, set, 0, 40);
FIELD(info, id, 40, 8);
FIELD(info, unused, 48, 40);
FIELD(info, entries, 88, 8);
FIELD(info, prefixes, 96, 8);
FIELD(info, bytes, 104, 8);
FIELD(info, attachments, 112, 4);
FIELD(info, rules, 116, 4);
FIELD(info, added, 120, 8);
FIELD(info, evicted, 128, 8);
FIELD(info, refused, 136, 8);
FIELD(info, summary_bytes, 144, 8);
FIELD(info, writers, 152, 4);
FIELD(info, reserved, 156, 4);
FIELD(info, note, 160, 272);
FIELD(info, spec, 432, 56);

SIZE(get, 400);
FIELD(get, set, 0, 40);
FIELD(get, entry, 40, 88);
FIELD(get, dev, 128, 16);
FIELD(get, comment, 144, 256);

FIELD(explain, dev, 2168, 16);
FIELD(explain, candidate_devs, 2184, 256);
FIELD(explain, path_devs, 2440, 256);

SIZE(attach, 368);
FIELD(attach, set, 0, 40);
FIELD(attach, dev, 40, 16);
FIELD(attach, hook, 56, 4);
FIELD(attach, priority, 60, 4);
FIELD(attach, flags, 64, 4);
FIELD(attach, miss, 68, 12);
FIELD(attach, match, 80, 1);
FIELD(attach, proto, 81, 1);
FIELD(attach, dport_count, 82, 1);
FIELD(attach, sport_count, 83, 1);
FIELD(attach, icmp_types, 84, 4);
FIELD(attach, dports, 88, 128);
FIELD(attach, packets, 216, 32);
FIELD(attach, dropped, 248, 8);
FIELD(attach, name, 256, 32);
FIELD(attach, protos, 288, 32);
FIELD(attach, log, 320, 8);
FIELD(attach, log_group, 328, 2);
FIELD(attach, unused, 330, 6);
FIELD(attach, add_to, 336, 32);

SIZE(detach, 96);
FIELD(detach, set, 0, 40);
FIELD(detach, dev, 40, 16);
FIELD(detach, hook, 56, 4);
FIELD(detach, flags, 60, 4);
FIELD(detach, name, 64, 32);

SIZE(annotate, 312);
FIELD(annotate, set, 0, 40);
FIELD(annotate, note, 40, 272);

SIZE(compare, 64);
FIELD(compare, set, 0, 40);
FIELD(compare, came, 40, 8);
FIELD(compare, went, 48, 8);
FIELD(compare, changed, 56, 8);

SIZE(edit, 368);
FIELD(edit, set, 0, 40);
FIELD(edit, spec, 40, 56);
FIELD(edit, note, 96, 272);

SIZE(apply, 88);
FIELD(apply, generation, 0, 8);
FIELD(apply, edits, 8, 8);
FIELD(apply, edit_size, 16, 4);
FIELD(apply, edit_count, 20, 4);
FIELD(apply, attachments, 24, 8);
FIELD(apply, attachment_size, 32, 4);
FIELD(apply, attachment_count, 36, 4);
FIELD(apply, flags, 40, 4);
FIELD(apply, faulty_attachment, 44, 4);
FIELD(apply, faulty_set, 48, 32);
FIELD(apply, added, 80, 8);

CALL(GENERATION, OUT, 0x99, 8);
CALL(APPLY, IN | OUT, 0x9a, 88);
IS(CUCKOO_F_KEEP, 128);
IS(CUCKOO_F_DESTROY, 256);
IS(CUCKOO_F_EXTEND, 512);
IS(CUCKOO_F_KEEP_COMMENT, 1024);
IS(CUCKOO_NOTE_FILLED, 2);
IS(CUCKOO_NOTE_STALE, 4);
IS(CUCKOO_ICMP_TIMESTAMP_REPLY, 10);
IS(CUCKOO_ICMP_TYPES, 11);
IS(CUCKOO_APPLY_ATTACHMENTS, 1);

CALL(CREATE, IN, 0x81, 96);
CALL(INFO, IN | OUT, 0x84, 488);
CALL(GET, IN | OUT, 0x87, 400);
CALL(STAGE, IN, 0x89, 96);
CALL(EXPLAIN, IN | OUT, 0x90, 2696);
CALL(ATTACH, IN, 0x91, 368);
CALL(DETACH, IN, 0x92, 96);
CALL(MERGE, IN | OUT, 0x94, 64);
CALL(CHANGE, IN, 0x95, 96);
CALL(ZERO, IN, 0x96, 40);
CALL(ANNOTATE, IN, 0x97, 312);
CALL(COMPARE, IN | OUT, 0x98, 64);

IS(CUCKOO_FIELD_DEV, 9);
IS(CUCKOO_ACTION_REJECT, 5);
IS(CUCKOO_TEXT_SIZE, 256);
IS(CUCKOO_RATE_MAX, 1000000);
IS(CUCKOO_SET_EVICT, 4);
IS(CUCKOO_SET_METER, 8);
IS(CUCKOO_NOTE_DESCRIBED, 1);
IS(CUCKOO_F_CARRY, 32);
IS(CUCKOO_F_RESTORE, 64);
IS(CUCKOO_ATTACH_STATE_NEW, 64);
IS(CUCKOO_ATTACH_SYN, 128);
IS(CUCKOO_ATTACH_NFLOG, 256);
IS(CUCKOO_ATTACH_NEIGHBOURS, 512);
IS(CUCKOO_ATTACH_LEARN, 1024);
IS(CUCKOO_ATTACH_REFRESH, 2048);
IS(CUCKOO_DETACH_NAMED, 4);

CALL(DEDUCT, IN | OUT, 0x9b, 64);
IS(CUCKOO_HOOK_XDP, 8);
IS(CUCKOO_ATTACH_XDP_NATIVE, 4096);
IS(CUCKOO_ATTACH_XDP_GENERIC, 8192);
IS(CUCKOO_SET_QUOTA, 16);
IS(CUCKOO_UNIT_PACKET, 0);
IS(CUCKOO_UNIT_BYTE, 5);
IS(CUCKOO_UNIT_TIB, 13);
IS(CUCKOO_CHANGE_ADD, 1);
IS(CUCKOO_CHANGE_DESTROY, 6);
