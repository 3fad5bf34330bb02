/* SPDX-License-Identifier: GPL-2.0 */
/*
 * set/map.c: a lookup of one address, beside a writer that adds and deletes
 * the entries that cover it, one at a time, and replaces the index.
 *
 * A probe or a change of a table is one step here, as table.pml shows it may be.
 * The answer must have been the longest match at some time during the lookup,
 * and must come within PASSES, of which the last is pinned.
 */

#define LENGTHS 3 /* 0 is the host, and each is shorter than the last */
#define PASSES 3
#define NONE LENGTHS
#define LONGEST (present[0] -> 0 : (present[1] -> 1 : (present[2] -> 2 : NONE)))

bit present[LENGTHS];
byte lengths[2]; /* two indexes, each with a bit for a length that may match */
bit allocated[2], live;

/* As in table.pml, a count is just whether it has changed for the reader. */
bit reading, changed;
bit pinned;
bit holds_up; /* the reader began before the last index was replaced */

byte allowed;
bit done;

inline generation_next()
{
	!pinned;
	changed = reading
}

inline toggle()
{
	d_step {
		present[length] = !present[length];
		allowed = (reading -> allowed | (1 << LONGEST) : 0)
	}
}

inline reindex()
{
	d_step {
		allocated[1 - live] = 1;
		lengths[1 - live] = present[1] << 1 | present[2] << 2
	}
	live = 1 - live;
	holds_up = reading /* call_rcu() */
}

active proctype writer()
{
	byte length;

	allocated[live] = 1;
	do
	:: !done -> toggle() /* the host */
	:: atomic { !done; select(length : 1 .. LENGTHS - 1) }
		generation_next();
		if
		:: !present[length] ->
			lengths[live] = lengths[live] | (1 << length)
		:: else
		fi;
		toggle();
		length = 0;
		if
		:: !allocated[1 - live] -> reindex()
		:: true
		fi
	:: done -> break
	:: d_step {
		allocated[1 - live] && !holds_up;
		allocated[1 - live] = 0;
		lengths[1 - live] = 0
	}
	od
}

active proctype reader()
{
	byte found, here, pass;
	bit seen;

	atomic { allocated[live]; reading = 1; allowed = 1 << LONGEST }
again:
	atomic {
		changed = 0; found = 0; here = 0;
		pass++; assert(pass <= PASSES); pinned = (pass == PASSES)
	}
	if
	:: present[0] -> goto answer
	:: else
	fi;
	seen = live;
	d_step { assert(allocated[seen]); here = lengths[seen]; seen = 0 }
	do
	:: found++;
		if
		:: found == NONE -> break
		:: found < NONE && (here & (1 << found)) && present[found] -> break
		:: else
		fi
	od;
	if
	:: pinned
	:: else ->
		if
		:: changed -> goto again
		:: else
		fi
	fi;
answer:
	atomic {
		assert(allowed & (1 << found));
		reading = 0; pinned = 0; holds_up = 0; changed = 0; allowed = 0; done = 1
	}
}
