// SPDX-License-Identifier: GPL-2.0
#include "core/memory.h"
#include "shim.h"
#include "util.h"

struct shim_memory shim_memory;
struct cuckoo_account shim_account;
u64 shim_clock;
__thread void (*shim_before_lock)(spinlock_t *lock);
static __thread uint64_t random_state;

void shim_seed(u64 seed)
{
	random_state = scramble(seed);
}

u64 shim_start(u64 seed)
{
	seed = setting("SEED", seed);
	shim_seed(seed);
	urcu_memb_register_thread();
	setlinebuf(stdout);
	return seed;
}

struct thread {
	void (*work)(void *argument);
	void *argument;
	u64 seed;
};

static void *thread_main(void *argument)
{
	struct thread *thread = argument;

	shim_seed(thread->seed);
	urcu_memb_register_thread();
	thread->work(thread->argument);
	urcu_memb_unregister_thread();
	free(thread);
	return NULL;
}

pthread_t shim_thread(void (*work)(void *), void *argument)
{
	struct thread *thread = zalloc(1, sizeof(*thread));
	pthread_t id;

	*thread = (struct thread){ work, argument, get_random_u64() };
	errno = pthread_create(&id, NULL, thread_main, thread);
	if (errno)
		err(2, "pthread_create");
	return id;
}

static spinlock_t queue_lock;
static struct delayed_work *queue;

bool shim_queue(struct delayed_work *delayed, unsigned long delay)
{
	struct delayed_work **link;
	bool idle;

	spin_lock_bh(&queue_lock);
	idle = !delayed->pending;
	if (idle) {
		for (link = &queue; *link;)
			link = &(*link)->next;
		*link = delayed;
		delayed->next = NULL;
		delayed->delay = delay;
		delayed->pending = true;
	}
	spin_unlock_bh(&queue_lock);
	return idle;
}

void cancel_delayed_work_sync(struct delayed_work *delayed)
{
	spin_lock_bh(&queue_lock);
	while (delayed->running) {
		spin_unlock_bh(&queue_lock);
		sched_yield();
		spin_lock_bh(&queue_lock);
	}
	for (struct delayed_work **link = &queue; delayed->pending;
	     link = &(*link)->next) {
		if (*link == delayed) {
			*link = delayed->next;
			delayed->pending = false;
			break;
		}
	}
	spin_unlock_bh(&queue_lock);
}

void shim_work(unsigned long delay)
{
	struct delayed_work *due[64], **link = &queue;
	size_t count = 0;

	spin_lock_bh(&queue_lock);
	while (*link && count < ARRAY_SIZE(due)) {
		if ((*link)->delay > delay || (*link)->running) {
			link = &(*link)->next;
			continue;
		}
		(*link)->pending = false;
		(*link)->running = true;
		due[count++] = *link;
		*link = (*link)->next;
	}
	spin_unlock_bh(&queue_lock);
	for (size_t i = 0; i < count; i++) {
		due[i]->work.function(&due[i]->work);
		spin_lock_bh(&queue_lock);
		due[i]->running = false;
		spin_unlock_bh(&queue_lock);
	}
}

u64 get_random_u64(void)
{
	return random_next(&random_state);
}

void get_random_bytes(void *buffer, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(u64)) {
		u64 word = get_random_u64();

		memcpy(buffer + done, &word, min(length - done, sizeof(word)));
	}
}

static __always_inline u64 rotate(u64 word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static __always_inline void sip_round(u64 *v)
{
	v[0] += v[1];
	v[2] += v[3];
	v[1] = rotate(v[1], 13) ^ v[0];
	v[3] = rotate(v[3], 16) ^ v[2];
	v[0] = rotate(v[0], 32) + v[3];
	v[2] += v[1];
	v[1] = rotate(v[1], 17) ^ v[2];
	v[3] = rotate(v[3], 21) ^ v[0];
	v[2] = rotate(v[2], 32);
}

static __always_inline void sip_absorb(u64 *v, u64 word)
{
	v[3] ^= word;
	sip_round(v);
	sip_round(v);
	v[0] ^= word;
}

/* SipHash-2-4, as the kernel's is. */
u64 siphash(const void *data, size_t length, const siphash_key_t *key)
{
	u64 v[] = {
		key->key[0] ^ 0x736f6d6570736575,
		key->key[1] ^ 0x646f72616e646f6d,
		key->key[0] ^ 0x6c7967656e657261,
		key->key[1] ^ 0x7465646279746573,
	};
	u64 last = (u64)length << 56;
	const u8 *bytes = data;

	for (; length >= 8; length -= 8, bytes += 8)
		sip_absorb(v, get_unaligned_le64(bytes));
	while (length--)
		last |= (u64)bytes[length] << length * 8;
	sip_absorb(v, last);
	v[2] ^= 0xff;
	for (int round = 0; round < 4; round++)
		sip_round(v);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* No rounding up, so that AddressSanitizer sees the first byte too far. */
size_t cuckoo_memory_size(size_t size)
{
	return max(size, shim_memory.least);
}

void *cuckoo_alloc(struct cuckoo_account *account, size_t size, size_t replaced)
{
	long used, peak = READ_ONCE(shim_memory.peak);
	void *memory;

	if (shim_memory.refuse || posix_memalign(&memory, 64, size))
		return ERR_PTR(-ENOMEM);
	atomic_long_add(size, &account->bytes);
	used = atomic_long_add_return(size, &shim_memory.used);
	while (used > peak)
		peak = uatomic_cmpxchg(&shim_memory.peak, peak, used);
	return memset(memory, 0, size);
}

void cuckoo_uncharge(struct cuckoo_account *account, size_t size)
{
	atomic_long_add(-size, &account->bytes);
}

void cuckoo_free(struct cuckoo_account *account, void *memory, size_t size)
{
	if (!memory)
		return;
	if (account)
		cuckoo_uncharge(account, size);
	atomic_long_add(-size, &shim_memory.used);
	free(memory);
}

void *must(void *pointer)
{
	if (IS_ERR(pointer))
		errx(2, "%s", strerror(-PTR_ERR(pointer)));
	return pointer;
}
