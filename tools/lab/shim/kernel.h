/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as the table, the filter and the prefixes use, so that
 * their source compiles unchanged in user space. The build includes this ahead
 * of every file, and supplies the kernel's own header names as empty files.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H
#define CUCKOO_COMPAT_H /* this stands in for it */

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define u8 uint8_t
#define u16 uint16_t
#define u32 uint32_t
#define u64 __u64
#define s32 int32_t
#define s64 __s64
#define U32_MAX UINT32_MAX
#define U64_MAX UINT64_MAX

#define __rcu
#define __force
#define __uninitialized
#define __acquires(...)
#define __releases(...)
#define __acquire(...) ((void)0)
#define __release(...) ((void)0)
#define noinline __attribute((__noinline__))
#define ____cacheline_aligned __attribute((__aligned__(64)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define prefetch(address) __builtin_prefetch(address)
#define prefetchw(address) __builtin_prefetch(address, 1)
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer)-offsetof(type, member)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define round_down(n, power) ((n) & -(size_t)(power))
#define round_up(n, power) round_down((n) + (power)-1, power)
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))
#define min(a, b)                     \
	({                            \
		__auto_type a_ = (a); \
		__auto_type b_ = (b); \
		a_ < b_ ? a_ : b_;    \
	})
#define max(a, b)                     \
	({                            \
		__auto_type c_ = (a); \
		__auto_type d_ = (b); \
		c_ > d_ ? c_ : d_;    \
	})
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, x, low, high) min_t(type, max_t(type, x, low), high)
#define div_u64(n, d) ((u64)(n) / (u32)(d))
#define mul_u64_u32_shr(a, b, n) ((u64)((__uint128_t)(a) * (u32)(b) >> (n)))
#define int_sqrt(x) ((unsigned long)__builtin_sqrt(x))
#define __ffs(x) ((unsigned long)__builtin_ctzl(x))
#define __ffs64(x) ((unsigned long)__builtin_ctzll(x))
#define __fls(x) ((unsigned long)(63 - __builtin_clzl(x)))
#define ilog2(x) __fls(x)
#define __uninitialized
#define OPTIMIZER_HIDE_VAR(x) __asm__("" : "+r"(x))
#define abs(x) labs(x)
#define div64_u64(n, d) ((u64)(n) / (u64)(d))
#define hweight32(x) __builtin_popcount(x)
#define be32_to_cpu(x) be32toh(x)
#define cpu_to_be32(x) htobe32(x)

static inline u32 ror32(u32 word, unsigned int bits)
{
	return word >> (bits & 31) | word << (-bits & 31);
}

#define rol32(word, bits) ror32(word, -(bits))

static inline int order_base_2(u64 n)
{
	return n > 1 ? 64 - __builtin_clzll(n - 1) : 0;
}

static inline u32 get_unaligned_be32(const void *from)
{
	u32 word;

	memcpy(&word, from, sizeof(word));
	return be32toh(word);
}

static inline void put_unaligned_be32(u32 word, void *to)
{
	word = htobe32(word);
	memcpy(to, &word, sizeof(word));
}

static inline u64 get_unaligned_le64(const void *from)
{
	u64 word;

	memcpy(&word, from, sizeof(word));
	return le64toh(word);
}

static inline void put_unaligned_le64(u64 word, void *to)
{
	word = htole64(word);
	memcpy(to, &word, sizeof(word));
}

#define ERR_PTR(error) ((void *)(long)(error))
#define PTR_ERR(pointer) ((long)(pointer))
#define ERR_CAST(pointer) ((void *)(pointer))
#define IS_ERR(pointer) ((unsigned long)(pointer) >= -4095UL)

#define krealloc(memory, size, ...) realloc(memory, size)
#define kfree(memory) free(memory)
#define cond_resched() ((void)0)
#define fatal_signal_pending(...) false
#define swap(a, b)                    \
	({                            \
		__auto_type e_ = (a); \
		(a) = (b);            \
		(b) = e_;             \
	})

struct list_head {
	struct list_head *next, *prev;
};

#define INIT_LIST_HEAD(head) ((head)->next = (head)->prev = (head))
#define list_empty(head) ((head)->next == (head))
#define list_is_singular(head) \
	(!list_empty(head) && (head)->next == (head)->prev)
#define list_for_each_entry(at, head, member)                     \
	for (struct list_head *link_ = (head)->next;              \
	     link_ != (head) &&                                   \
	     ((at) = container_of(link_, typeof(*(at)), member)); \
	     link_ = link_->next)

static inline void list_add_tail(struct list_head *link, struct list_head *head)
{
	*link = (struct list_head){ head, head->prev };
	head->prev->next = link;
	head->prev = link;
}

static inline void list_del(struct list_head *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
}

#define NSEC_PER_SEC 1000000000L

/* Once a program sets this, it is the time, in nanoseconds. */
extern u64 shim_clock;

static inline u64 ktime_get_boottime_ns(void)
{
	u64 set = __atomic_load_n(&shim_clock, __ATOMIC_RELAXED);
	struct timespec now;

	if (set)
		return set;
	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#define TICK_NSEC (NSEC_PER_SEC / 100)
#define ktime_get_coarse_boottime_ns() \
	(ktime_get_boottime_ns() / TICK_NSEC * TICK_NSEC)
#define ktime_get_boottime_seconds() \
	((s64)(ktime_get_boottime_ns() / NSEC_PER_SEC))

/* Not secret: each thread has a sequence of its own, from shim_seed(). */
u64 get_random_u64(void);
void get_random_bytes(void *buffer, size_t length);
#define get_random_u32() ((u32)get_random_u64())

struct siphash_key {
	u64 key[2];
};

#define siphash_key_t struct siphash_key

u64 siphash(const void *data, size_t length, const siphash_key_t *key);

static inline u64 siphash_1u32(u32 word, const siphash_key_t *key)
{
	return siphash(&word, sizeof(word), key);
}

/* With SHIM_PAUSE, the program defines this, and it is called at each &enum cuckoo_pause. */
void shim_pause(int where);
#ifdef SHIM_PAUSE
#define cuckoo_pause(where) shim_pause(where)
#endif

#include "sync.h"
#include "work.h"
#include "sets.h"

#endif
