/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's barriers, atomics, locks and RCU, over pthreads and liburcu. */
#ifndef SHIM_SYNC_H
#define SHIM_SYNC_H

#define _LGPL_SOURCE /* inlines the read side */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <urcu/urcu-memb.h>

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)

/* What follows stays after it. */
#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
/* What went before stays before it. */
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
/* Orders loads. */
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
/* Orders stores. */
#define smp_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)

/* Orders everything. */
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_mb__before_atomic smp_mb
#define smp_mb__after_atomic smp_mb

#define cpu_relax sched_yield
#define usleep_range(least, ...) usleep(least)

#define atomic_t int
#define atomic_read_acquire smp_load_acquire
#define atomic_inc(p) ((void)__atomic_add_fetch(p, 1, __ATOMIC_RELAXED))
#define atomic_dec(p) ((void)__atomic_sub_fetch(p, 1, __ATOMIC_RELAXED))

#define atomic_cmpxchg __sync_val_compare_and_swap
#define atomic_inc_unless_negative(p) \
	(READ_ONCE(*(p)) >= 0 && (atomic_inc(p), true))

#define atomic_long_t long
#define atomic_long_read(p) READ_ONCE(*(p))
#define atomic_long_add_return(n, p) __atomic_add_fetch(p, n, __ATOMIC_SEQ_CST)
#define atomic_long_add(n, p) ((void)__atomic_add_fetch(p, n, __ATOMIC_RELAXED))
#define atomic_long_inc(p) atomic_long_add(1, p)
#define atomic_long_dec(p) atomic_long_add(-1, p)
#define atomic_long_try_cmpxchg(p, old, new)                          \
	__atomic_compare_exchange_n(p, old, new, 0, __ATOMIC_SEQ_CST, \
				    __ATOMIC_RELAXED)
#define atomic64_t s64
#define atomic64_read atomic_long_read
#define atomic64_inc atomic_long_inc

/* A thread may move between CPUs at any time, so their data is atomic too. */
#define SHIM_CPUS 8
#define SHIM_CPU_BYTES 128
#define __percpu
#define local64_t s64
#define local64_read atomic_long_read
#define local64_inc atomic_long_inc
#define alloc_percpu_gfp(type, ...) ((type *)calloc(SHIM_CPUS, SHIM_CPU_BYTES))
#define free_percpu free
#define per_cpu_ptr(p, cpu) ((typeof(p))((char *)(p) + (cpu)*SHIM_CPU_BYTES))
#define get_cpu_ptr(p) per_cpu_ptr(p, sched_getcpu() % SHIM_CPUS)
#define put_cpu_ptr(p) ((void)(p))
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < SHIM_CPUS; (cpu)++)

#define rcu_read_lock urcu_memb_read_lock
#define rcu_read_unlock urcu_memb_read_unlock
#define rcu_access_pointer READ_ONCE
#define call_rcu urcu_memb_call_rcu
#define rcu_barrier urcu_memb_barrier
#define synchronize_rcu urcu_memb_synchronize_rcu
#define rcu_dereference_protected(p, condition) (assert(condition), (p))

/* As with a spinlock, lockdep can only tell that somebody holds it. */
struct rw_semaphore {
	pthread_rwlock_t lock;
};

#define init_rwsem(sem) pthread_rwlock_init(&(sem)->lock, NULL)
#define down_read(sem) pthread_rwlock_rdlock(&(sem)->lock)
#define down_write(sem) pthread_rwlock_wrlock(&(sem)->lock)
#define down_write_killable down_write
#define up_read(sem) pthread_rwlock_unlock(&(sem)->lock)
#define up_write up_read
#define lockdep_assert_held_write lockdep_assert_held

static inline bool rwsem_is_locked(struct rw_semaphore *sem)
{
	return pthread_rwlock_trywrlock(&sem->lock) || up_write(sem);
}

struct mutex {
	pthread_mutex_t mutex;
	pthread_t owner;
};

/* Of a spinlock it can only tell that somebody holds it. */
#define lockdep_is_held(lock)                           \
	_Generic(lock, struct mutex *                   \
		 : mutex_is_mine, struct rw_semaphore * \
		 : rwsem_is_locked, default             \
		 : spin_is_taken)(lock)

static inline bool mutex_is_mine(const struct mutex *lock)
{
	return READ_ONCE(lock->owner) == pthread_self();
}

static inline bool spin_is_taken(const bool *lock)
{
	return READ_ONCE(*lock);
}

#define lockdep_assert_held(lock) assert(lockdep_is_held(lock))

static inline void mutex_init(struct mutex *lock)
{
	*lock = (struct mutex){ .mutex = PTHREAD_MUTEX_INITIALIZER };
}

static inline void mutex_destroy(struct mutex *lock)
{
	assert(!lock->owner);
}

static inline void mutex_lock(struct mutex *lock)
{
	pthread_mutex_lock(&lock->mutex);
	WRITE_ONCE(lock->owner, pthread_self());
}

static inline void mutex_unlock(struct mutex *lock)
{
	lockdep_assert_held(lock);
	WRITE_ONCE(lock->owner, 0);
	pthread_mutex_unlock(&lock->mutex);
}

#define mutex_lock_nested(lock, ...) mutex_lock(lock)

/* Unlike the kernel's, its holder can lose its CPU, so those who wait yield. */
#define spinlock_t bool
#define spin_lock_init(lock) (*(lock) = false)
#define spin_trylock(lock) (!__atomic_test_and_set(lock, __ATOMIC_ACQUIRE))
#define spin_unlock(lock) __atomic_clear(lock, __ATOMIC_RELEASE)
#define spin_lock(lock) spin_lock_bh(lock)
#define spin_trylock_bh(lock) spin_trylock(lock)
#define spin_unlock_bh(lock) spin_unlock(lock)

/* A thread may set this, to stand for the softirq that could still come first. */
extern __thread void (*shim_before_lock)(spinlock_t *lock);

static inline void spin_lock_bh(spinlock_t *lock)
{
#ifndef NDEBUG
	if (shim_before_lock)
		shim_before_lock(lock);
#endif
	while (!spin_trylock(lock))
		sched_yield();
}

#define seqcount_t unsigned int
#define seqcount_init(seq) (*(seq) = 0)
#define raw_seqcount_begin(seq) (raw_read_seqcount(seq) & ~1U)
/* Pairs with raw_write_seqcount_end(). */
#define raw_read_seqcount(seq) smp_load_acquire(seq)

static inline bool read_seqcount_retry(const unsigned int *seq,
				       unsigned int start)
{
	smp_rmb(); /* pairs with raw_write_seqcount_begin() */
	return unlikely(READ_ONCE(*seq) != start);
}

static inline void raw_write_seqcount_begin(unsigned int *seq)
{
	WRITE_ONCE(*seq, *seq + 1);
	smp_wmb(); /* pairs with read_seqcount_retry() */
}

static inline void raw_write_seqcount_end(unsigned int *seq)
{
	smp_store_release(seq, *seq + 1); /* pairs with raw_read_seqcount() */
}

#endif
