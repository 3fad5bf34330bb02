/* SPDX-License-Identifier: GPL-2.0 */
/* What the contents of a set need of the kernel, beyond what tables do. */
#ifndef SHIM_SETS_H
#define SHIM_SETS_H

#define SHIM_NOTHING(...)
#define __packed __attribute((__packed__))
#define __aligned(n) __attribute((__aligned__(n)))
#define might_sleep() ((void)0)
#define local_bh_disable() ((void)0)
#define local_bh_enable() ((void)0)
#define PTR_ERR_OR_ZERO(pointer) (IS_ERR(pointer) ? PTR_ERR(pointer) : 0)
#define array3_size(a, b, c) ((size_t)(a) * (b) * (c))

#define ETH_ALEN 6
#define VLAN_VID_MASK 0xfff
#define dev_valid_name(name) (*(name))
#define get_unaligned(word) htobe32(get_unaligned_be32(word))

static inline u16 get_unaligned_be16(const void *from)
{
	const u8 *bytes = from;

	return bytes[0] << 8 | bytes[1];
}

static inline u64 get_unaligned_be64(const void *from)
{
	return __builtin_bswap64(get_unaligned_le64(from));
}

static inline u64 div64_u64_rem(u64 n, u64 d, u64 *rest)
{
	*rest = n % d;
	return n / d;
}

static inline void strscpy_pad(char *to, const char *from, size_t size)
{
	memset(to, 0, size);
	memcpy(to, from, strnlen(from, size - 1));
}

static inline const void *memchr_inv(const void *start, int byte, size_t size)
{
	for (const u8 *at = start; size--; at++)
		if (*at != byte)
			return at;
	return NULL;
}

#define atomic_read atomic_long_read
#define atomic_set(p, value) WRITE_ONCE(*(p), value)
#define atomic_xchg(p, value) __atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)
#define atomic_try_cmpxchg atomic_long_try_cmpxchg
#define atomic64_set atomic_set
#define atomic64_add atomic_long_add
/* A store, and then a full barrier. */
#define smp_store_mb(x, value) ((void)atomic_xchg(&(x), value))

struct kref {
	atomic_long_t count;
};

#define kref_init(ref) ((ref)->count = 1)
#define kref_get(ref) atomic_long_inc(&(ref)->count)

static inline void kref_put(struct kref *ref, void (*release)(struct kref *))
{
	if (!atomic_long_add_return(-1, &ref->count))
		release(ref);
}

#define mutex_lock_killable(lock) (mutex_lock(lock), 0)

static inline void list_add(struct list_head *link, struct list_head *head)
{
	list_add_tail(link, head->next);
}

#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : container_of((head)->next, type, member))

/* Bitmaps of whole words. */
#define DECLARE_BITMAP(name, bits) u64 name[(bits) / 64]
#define bitmap_zero(map, bits) memset(map, 0, (bits) / 8)
#define bitmap_copy(to, from, bits) memcpy(to, from, (bits) / 8)
#define bitmap_empty(map, bits) (!bitmap_weight(map, bits))

static inline void __set_bit(unsigned int bit, u64 *map)
{
	map[bit / 64] |= 1ULL << bit % 64;
}

static inline void bitmap_set(u64 *map, unsigned int first, unsigned int count)
{
	while (count--)
		__set_bit(first + count, map);
}

static inline void bitmap_andnot(u64 *to, const u64 *a, const u64 *b,
				 unsigned int bits)
{
	for (unsigned int i = 0; i < bits / 64; i++)
		to[i] = a[i] & ~b[i];
}

static inline unsigned int bitmap_weight(const u64 *map, unsigned int bits)
{
	unsigned int weight = 0;

	for (unsigned int i = 0; i < bits / 64; i++)
		weight += __builtin_popcountll(map[i]);
	return weight;
}

static inline unsigned int find_first_zero_bit(const u64 *map,
					       unsigned int bits)
{
	for (unsigned int i = 0; i < bits / 64; i++)
		if (~map[i])
			return i * 64 + __ffs64(~map[i]);
	return bits;
}

/* A search tree that is never balanced. */
struct rb_node {
	struct rb_node *rb_left, *rb_right, **link;
};

struct rb_root {
	struct rb_node *rb_node;
};

#define RB_ROOT ((struct rb_root){})
#define rb_entry container_of
#define rb_insert_color(...) ((void)0)
#define rb_pop(root, at, member)                                     \
	((root)->rb_node ? rb_entry(rb_erase((root)->rb_node, root), \
				    typeof(*(at)), member) :         \
			   NULL)
#define rbtree_postorder_for_each_entry_safe(at, next, root, member) \
	for (; ((at) = (next) = rb_pop(root, at, member));)

static inline void rb_hang(struct rb_node *node, struct rb_node **link)
{
	*link = node;
	if (node)
		node->link = link;
}

static inline void rb_link_node(struct rb_node *node, struct rb_node *parent,
				struct rb_node **link)
{
	*node = (struct rb_node){};
	rb_hang(node, link);
}

static inline struct rb_node *rb_erase(struct rb_node *node,
				       struct rb_root *root)
{
	struct rb_node **last = node->link;

	rb_hang(node->rb_left, last);
	while (*last)
		last = &(*last)->rb_right;
	rb_hang(node->rb_right, last);
	return node;
}

#endif
