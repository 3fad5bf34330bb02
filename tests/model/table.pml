/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One shard of cuckoo_table.c: a reader beside a writer that adds, evicts,
 * updates, deletes and rebuilds for ever. The filter is the same protocol
 * without values and rebuilds.
 *
 * Three properties are checked in every interleaving:
 *  - the answer is a state that the key was in at some time during the lookup,
 *    so a key that stays is never missed and a value is never torn;
 *  - the reader never touches an array that has been freed;
 *  - it makes PASSES passes with no lock at most, and then one more.
 *
 * Memory is sequentially consistent, so this says nothing about barriers.
 * One reader stands for many. The spinlock lets one writer in, cursor or packet;
 * dynamic.pml has what those two do to each other.
 */

#define BUCKETS 3 /* of one slot */
#define KEYS 3
#define WANTED 0 /* the key that the reader looks up */
#define NOWHERE BUCKETS
#define PASSES 2

/*
 * Keys and values are two words, written and read one at a time. All keys share
 * one tag. The wanted key is what a torn copy of the other two can read as.
 */
#define HIGH(key) ((key) / 2)
#define LOW(key) ((key) % 2)
#define ABSENT 0
#define VALUE(key, version) (1 + 2 * (key) + (version))
#define BUCKET(a, key, way) (((key) + (way) + array[a].salt) % BUCKETS)

typedef Slot {
	bit tag, key_high, key_low;
	byte value_high, value_low
}

typedef Array {
	bit salt;
	bit allocated;
	Slot slot[BUCKETS]
}

Array array[2];
bit live, live_salt; /* the shard's description of its array */
bit writing; /* its seqcount is odd */
bit locked; /* the reader has its spinlock */

/*
 * A count that never wraps would make the states endless. All that the reader
 * learns from it is whether it has changed since it looked, so keep just that.
 */
bit reading, seen, changed;

bit retired; /* the other array waits for its grace period */
bit holds_up; /* the reader began before that grace period did */

/* What the properties are stated in; the protocol does not read these. */
byte truth[KEYS], pending[KEYS];
byte allowed;
bit done;

#define SLOT(b) array[live].slot[b]
#define HOLDS(b, key) (SLOT(b).tag && SLOT(b).key_high == HIGH(key) && \
		       SLOT(b).key_low == LOW(key))
#define KEY_AT(b) (2 * SLOT(b).key_high + SLOT(b).key_low)
#define OTHER(b) (BUCKET(live, KEY_AT(b), 0) == (b) -> \
		  BUCKET(live, KEY_AT(b), 1) : BUCKET(live, KEY_AT(b), 0))

inline write_begin()
{
	d_step {
		!locked;
		writing = 1;
		changed = reading
	}
}

inline write_end()
{
	writing = 0
}

inline announce(key, value)
{
	d_step {
		pending[key] = value;
		if
		:: reading && WANTED == key -> allowed = allowed | (1 << value)
		:: else
		fi
	}
}

inline store(in, at, name, word)
{
	array[in].slot[at].key_high = HIGH(name);
	array[in].slot[at].key_low = LOW(name);
	array[in].slot[at].value_high = word;
	array[in].slot[at].value_low = word;
	array[in].slot[at].tag = 1
}

/* What a free slot holds is of no account; one value keeps the states few. */
inline clear(in, at)
{
	array[in].slot[at].tag = 0;
	array[in].slot[at].key_high = 0;
	array[in].slot[at].key_low = 0;
	array[in].slot[at].value_high = 0;
	array[in].slot[at].value_low = 0
}

inline move(from, to)
{
	write_begin();
	store(live, to, KEY_AT(from), SLOT(from).value_high);
	d_step { clear(live, from) }
	write_end()
}

/* Takes any path of up to two moves, not only the shortest. */
inline add()
{
	atomic {
		if
		:: first = BUCKET(live, k, 0)
		:: first = BUCKET(live, k, 1)
		fi;
		second = (SLOT(first).tag -> OTHER(first) : NOWHERE);
		third = (second != NOWHERE && SLOT(second).tag ->
			 OTHER(second) : NOWHERE)
	}
	if
	:: third != NOWHERE && SLOT(third).tag /* no path, and no change */
	:: else ->
		announce(k, VALUE(k, 0));
		if
		:: third != NOWHERE -> move(second, third)
		:: else
		fi;
		if
		:: second != NOWHERE -> move(first, second)
		:: else
		fi;
		write_begin();
		store(live, first, k, pending[k]);
		write_end()
	fi
}

inline locate()
{
	first = (HOLDS(BUCKET(live, k, 0), k) ->
		 BUCKET(live, k, 0) : BUCKET(live, k, 1))
}

inline update()
{
	locate();
	announce(k, VALUE(k, 1));
	write_begin();
	SLOT(first).value_high = pending[k];
	SLOT(first).value_low = pending[k];
	write_end()
}

inline delete()
{
	locate();
	announce(k, ABSENT);
	write_begin();
	d_step { clear(live, first) }
	write_end()
}

#define SPARE array[1 - live]

inline fill_spare()
{
	d_step {
		SPARE.allocated = 1;
		SPARE.salt = 1 - array[live].salt;
		for (k : 0 .. KEYS - 1) {
			first = BUCKET(1 - live, k, 1);
			if
			:: truth[k] != ABSENT -> store(1 - live, first, k, truth[k])
			:: else
			fi
		}
		k = 0; first = 0
	}
}

inline rebuild()
{
	fill_spare();
	write_begin();
	live = 1 - live;
	live_salt = array[live].salt;
	write_end();
	d_step { retired = 1; holds_up = reading } /* call_rcu() */
}

active proctype writer()
{
	byte k, first, second, third;

	array[live].allocated = 1;
	do
	:: done -> break
	:: atomic {
		/*
		 * The reader's next pass is like a first one on the new array,
		 * so no change to that is tried while the old one is left.
		 */
		!done && !retired;
		select(k : 0 .. KEYS - 1)
	}
		if
		:: truth[k] == ABSENT -> add()
		:: truth[k] == VALUE(k, 0) && k == WANTED -> update()
		:: truth[k] != ABSENT -> delete()
		:: k == 0 -> rebuild()
		fi;
		d_step {
			truth[k] = pending[k];
			k = 0; first = 0; second = 0; third = 0
		}
	od
}

active proctype reclaimer()
{
	byte b;

end:	do
	:: d_step {
		retired && !holds_up;
		retired = 0;
		SPARE.allocated = 0;
		for (b : 0 .. BUCKETS - 1) {
			clear(1 - live, b)
		}
		b = 0
	}
	od
}

#define LOAD(word, field) d_step { \
	assert(array[seen].allocated); \
	word = array[seen].slot[BUCKET(seen, WANTED, way)].field }

inline probe()
{
	LOAD(match, tag);
	if
	:: match -> LOAD(high, key_high); LOAD(low, key_low)
	:: else
	fi;
	d_step {
		match = match && high == HIGH(WANTED) && low == LOW(WANTED);
		high = ABSENT; low = ABSENT
	}
	if
	:: match -> LOAD(high, value_high); LOAD(low, value_low)
	:: else
	fi
}

/* One lookup, begun at any time: the next would start from a state seen here. */
active proctype reader()
{
	bit way, match, salt;
	byte high, low, passes;

	atomic {
		array[live].allocated;
		allowed = (1 << truth[WANTED]) | (1 << pending[WANTED]);
		reading = 1 /* rcu_read_lock() */
	}
again:
	atomic {
		passes < PASSES || !writing;
		assert(passes <= PASSES);
		locked = passes == PASSES;
		passes++; changed = writing; way = 0
	}
	seen = live;
	salt = live_salt;
	if
	:: !changed -> assert(salt == array[seen].salt)
	:: else -> goto again
	fi;
	probe();
	if
	:: !match -> way = 1; probe()
	:: else
	fi;
	if
	:: changed -> goto again
	:: else
	fi;
	d_step {
		assert(high == low && (allowed & (1 << high)));
		reading = 0; holds_up = 0; /* rcu_read_unlock() */
		locked = 0; allowed = 0; seen = 0; changed = 0; done = 1
	}
}
