/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One shard that packets write (core/dynamic.c), beside a cursor that stores,
 * erases, sweeps and rebuilds, all for ever. table.pml has the readers.
 *
 * Each hold of the shard's spinlock is one atomic step, so one packet process
 * stands for every CPU. These are checked in every interleaving:
 *  - the live array holds exactly what has been written, each key once and in one
 *    of its buckets. So a rebuild loses no write, and a cursor hits the right key;
 *  - a sweep never erases an entry that a packet has renewed;
 *  - a walk meets an entry that stays exactly once.
 */

#define BUCKETS 3 /* of one slot */
#define KEYS 3
#define NOWHERE BUCKETS

/* An entry's value is its deadline. */
#define ABSENT 0
#define EARLY 1
#define LATE 2

typedef Slot {
	byte key, deadline
}

/* Two arrays, whose number is their salt. */
Slot slots[2 * BUCKETS];
bit live;

#define SPARE (1 - live)
#define SLOT(a, b) slots[(a) * BUCKETS + (b)]
#define BUCKET(a, who, way) (((who) + (way) + (a)) % BUCKETS)
#define FREE(a, b) (SLOT(a, b).deadline == ABSENT)
#define HOLDS(a, b, who) (!FREE(a, b) && SLOT(a, b).key == (who))
#define FIND(a, who) (HOLDS(a, BUCKET(a, who, 0), who) -> BUCKET(a, who, 0) : \
		    (HOLDS(a, BUCKET(a, who, 1), who) -> BUCKET(a, who, 1) : NOWHERE))
#define OTHER(b) (BUCKET(live, SLOT(live, b).key, 0) == (b) -> \
		  BUCKET(live, SLOT(live, b).key, 1) : \
		  BUCKET(live, SLOT(live, b).key, 0))

/* What packets see of the cursor, and of its rebuild. */
byte index = NOWHERE, sought, copied, skipped = NOWHERE;
bit seeking, walking, renewed, failed;

#define PINNED(b) (index == (b))
#define SOUGHT(who) (seeking && sought == (who))
#define MAY_MOVE (!walking && index == NOWHERE)

/* What the properties are stated in; the protocol does not read these. */
byte truth[KEYS];
byte stayed, met; /* of a walk: a bit for each key */

/* Scratch, which is zero between steps. */
byte at, to, was, n;

inline put(a, b, who, value)
{
	SLOT(a, b).key = who;
	SLOT(a, b).deadline = value
}

inline spare_add(who, value)
{
	if
	:: FREE(SPARE, BUCKET(SPARE, who, 0)) ->
		put(SPARE, BUCKET(SPARE, who, 0), who, value)
	:: FREE(SPARE, BUCKET(SPARE, who, 1)) ->
		put(SPARE, BUCKET(SPARE, who, 1), who, value)
	:: else -> failed = 1
	fi
}

/* Every store to the live array. A key of a slot that is freed is @who too. */
inline write(b, who, value)
{
	was = who;
	put(live, b, (value == ABSENT -> 0 : was), value);
	if
	:: b < copied && b != skipped ->
		n = FIND(SPARE, was);
		if
		:: n != NOWHERE -> put(SPARE, n, 0, ABSENT)
		:: else
		fi;
		if
		:: !FREE(live, b) -> spare_add(was, SLOT(live, b).deadline)
		:: else
		fi
	:: else
	fi
}

inline erase(b, who)
{
	truth[who] = ABSENT;
	stayed = stayed & ~(1 << who);
	write(b, who, ABSENT)
}

#define TRUE_OF(who) (truth[who] == (FIND(live, who) == NOWHERE -> ABSENT : \
				 SLOT(live, FIND(live, who)).deadline))
#define USED(b) (FREE(live, b) -> 0 : 1)
#define PRESENT(who) (truth[who] == ABSENT -> 0 : 1)

inline unlock()
{
	assert(TRUE_OF(0) && TRUE_OF(1) && TRUE_OF(2));
	assert(USED(0) + USED(1) + USED(2) == PRESENT(0) + PRESENT(1) + PRESENT(2));
	at = 0; to = 0; was = 0; n = 0
}

/* Into either bucket: if it is free, after one move, or in a victim's place. */
inline insert(who)
{
	if
	:: at = BUCKET(live, who, 0)
	:: at = BUCKET(live, who, 1)
	fi;
	if
	:: !FREE(live, at) && MAY_MOVE && FREE(live, OTHER(at)) ->
		to = OTHER(at);
		other = SLOT(live, at).key;
		write(at, other, ABSENT);
		write(to, other, truth[other])
	:: !FREE(live, at) && !PINNED(at) ->
		other = SLOT(live, at).key;
		erase(at, other)
	:: true
	fi;
	if
	:: FREE(live, at) -> write(at, who, EARLY); truth[who] = EARLY
	:: else
	fi;
	other = 0
}

active proctype packets()
{
	byte who, other;

	do
	:: atomic {
		select(who : 0 .. KEYS - 1);
		at = FIND(live, who);
		if
		:: at == NOWHERE && !SOUGHT(who) -> insert(who)
		:: at != NOWHERE && SLOT(live, at).deadline == EARLY ->
			write(at, who, LATE);
			truth[who] = LATE;
			renewed = renewed || PINNED(at)
		:: at != NOWHERE && !PINNED(at) -> erase(at, who)
		:: else
		fi;
		who = 0;
		unlock()
	}
	od
}

/* With @extra, the key that was sought goes into the copy first. */
inline rebuild(extra)
{
	atomic {
		if
		:: extra -> skipped = index; spare_add(sought, EARLY)
		:: else
		fi
	}
	do
	:: atomic {
		copied < BUCKETS;
		if
		:: !FREE(live, copied) && copied != skipped ->
			spare_add(SLOT(live, copied).key,
				  SLOT(live, copied).deadline)
		:: else
		fi;
		copied++
	}
	:: copied == BUCKETS -> break
	od;
	atomic {
		if
		:: !failed ->
			live = SPARE;
			index = NOWHERE;
			if
			:: extra -> truth[sought] = EARLY
			:: else
			fi
		:: else
		fi;
		for (n : 0 .. BUCKETS - 1) {
			put(SPARE, n, 0, ABSENT)
		}
		copied = 0; skipped = NOWHERE; failed = 0;
		unlock()
	}
}

inline change()
{
	atomic {
		select(sought : 0 .. KEYS - 1);
		seeking = 1;
		index = FIND(live, sought)
	}
	if
	:: atomic { index == NOWHERE -> insert(sought); unlock() }
	:: atomic {
		index != NOWHERE -> write(index, sought, EARLY);
		truth[sought] = EARLY;
		unlock()
	}
	:: atomic { index != NOWHERE -> erase(index, sought); unlock() }
	:: rebuild(1)
	fi
}

inline sweep()
{
	atomic {
		walking = 1;
		stayed = PRESENT(0) | PRESENT(1) << 1 | PRESENT(2) << 2
	}
	do
	:: atomic { next < BUCKETS && FREE(live, next) -> next++ }
	:: atomic {
		next < BUCKETS && !FREE(live, next) ->
		index = next; next++; renewed = 0;
		other = SLOT(live, index).key;
		lapsed = SLOT(live, index).deadline == EARLY;
		assert(!(stayed & met & (1 << other)));
		met = met | (1 << other)
	}
		atomic {
			if
			:: lapsed && !renewed ->
				assert(truth[other] == EARLY);
				erase(index, other)
			:: true
			fi;
			other = 0; lapsed = 0;
			unlock()
		}
	:: next == BUCKETS -> break
	od;
	assert(!(stayed & ~met))
}

active proctype cursor()
{
	byte next, other;
	bit lapsed;

	do
	:: if
	   :: change()
	   :: sweep()
	   :: rebuild(0)
	   fi;
	   d_step {
		index = NOWHERE; sought = 0; next = 0; stayed = 0; met = 0;
		seeking = 0; walking = 0; renewed = 0
	   }
	od
}
