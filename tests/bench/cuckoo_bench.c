// SPDX-License-Identifier: GPL-2.0
/*
 * Times the prerouting hooks of the caller's namespace, whoever registered them.
 * One packet is sent through them again and again, with a new key each time.
 * For test guests only: it trusts its caller.
 */
#include <linux/bpf.h>
#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/netfilter.h>
#include <linux/nsproxy.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#define KEYS_SIZE SZ_32M
#define OTHER_WORK SZ_2M /* more than a core's own caches hold */
#define NAPI_BUDGET 64

enum pace {
	PACE_HOT,
	PACE_COLD, /* other memory is read before each packet, which is timed alone */
	PACE_YIELDING, /* other tasks run between bursts, and their time counts */
};

/* measure.py has the same. The one ioctl takes it; without it, RCU is drained. */
struct round {
	u64 frame, keys; /* addresses */
	u32 frame_size;
	u32 key_offset, key_size; /* where in the frame */
	u32 warm_up, count; /* keys; the first are not timed */
	s32 map; /* a BPF map to look keys up in, or -1 for the hooks */
	u32 pace;
	u64 nanoseconds;
	u64 drops;
};

static struct dentry *control;
static u8 *keys, *other_work;

static __always_inline void send(struct round *round, struct sk_buff *skb,
				 const u8 *key, u32 count, size_t size)
{
	u8 pf = skb->protocol == htons(ETH_P_IP) ? NFPROTO_IPV4 : NFPROTO_IPV6;
	u8 *field = skb_mac_header(skb) + round->key_offset;
	struct net *net = dev_net(skb->dev);
	u64 drops = 0;
	u32 i;

	for (i = 0; i < count; i++, key += size) {
		__builtin_memcpy(field, key, size); /* UML has -fno-builtin */
		drops += nf_hook(pf, NF_INET_PRE_ROUTING, net, NULL, skb,
				 skb->dev, NULL, NULL) != 1;
	}
	round->drops += drops;
}

static void run_hooks(struct round *round, struct sk_buff *skb, const u8 *key,
		      u32 count)
{
	/* Each drop frees the packet once. */
	refcount_set(&skb->users, count + 1);
	if (round->key_size == 4)
		send(round, skb, key, count, 4);
	else if (round->key_size == 6)
		send(round, skb, key, count, 6);
	else if (round->key_size == 12)
		send(round, skb, key, count, 12);
	else if (round->key_size == 16)
		send(round, skb, key, count, 16);
	else
		send(round, skb, key, count, 36);
	refcount_set(&skb->users, 1);
}

static void run_map(struct round *round, struct bpf_map *map, u8 *key,
		    u32 count)
{
	u32 i;

	for (i = 0; i < count; i++, key += round->key_size)
		round->drops += !!map->ops->map_lookup_elem(map, key);
}

static void run_burst(struct round *round, struct sk_buff *skb,
		      struct bpf_map *map, u32 first, u32 count)
{
	u8 *key = keys + (size_t)first * round->key_size;

	local_bh_disable();
	rcu_read_lock();
	if (map)
		run_map(round, map, key, count);
	else
		run_hooks(round, skb, key, count);
	rcu_read_unlock();
	local_bh_enable();
}

static void run_timed(struct round *round, struct sk_buff *skb,
		      struct bpf_map *map)
{
	u32 step = round->pace == PACE_HOT ? round->count : NAPI_BUDGET;
	u64 start = ktime_get_ns();
	u32 i;

	for (i = 0; i < round->count; i += step) {
		run_burst(round, skb, map, round->warm_up + i,
			  min(step, round->count - i));
		if (round->pace == PACE_YIELDING)
			cond_resched();
	}
	round->nanoseconds = ktime_get_ns() - start;
}

static void run_cold(struct round *round, struct sk_buff *skb)
{
	u8 *key = keys + (size_t)round->warm_up * round->key_size;
	u32 i, at;
	u64 start;

	local_bh_disable();
	rcu_read_lock();
	for (i = 0; i < round->count; i++, key += round->key_size) {
		for (at = 0; at < OTHER_WORK; at += 64)
			READ_ONCE(other_work[at]);
		/* A driver would have just touched the packet. The clock is ours. */
		memcpy(skb_mac_header(skb) + round->key_offset, key,
		       round->key_size);
		ktime_get_ns();
		start = ktime_get_ns();
		run_hooks(round, skb, key, 1);
		round->nanoseconds += ktime_get_ns() - start;
	}
	rcu_read_unlock();
	local_bh_enable();
}

static struct sk_buff *packet_for(const struct round *round)
{
	struct net_device *dev;
	struct sk_buff *skb;

	dev = dev_get_by_name(current->nsproxy->net_ns, "eth0");
	if (!dev)
		return NULL;
	skb = netdev_alloc_skb_ip_align(dev, round->frame_size);
	dev_put(dev);
	if (!skb ||
	    copy_from_user(skb_put(skb, round->frame_size),
			   u64_to_user_ptr(round->frame), round->frame_size)) {
		kfree_skb(skb);
		return NULL;
	}
	skb->protocol = eth_type_trans(skb, skb->dev);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb,
				 skb->protocol == htons(ETH_P_IP) ? 20 : 40);
	return skb;
}

static long bench_ioctl(struct file *file, unsigned int number,
			unsigned long address)
{
	void __user *user = (void __user *)address;
	struct bpf_map *map = NULL;
	struct sk_buff *skb;
	struct round round;
	u64 size;

	rcu_barrier();
	if (!user)
		return 0;
	if (copy_from_user(&round, user, sizeof(round)))
		return -EFAULT;
	size = ((u64)round.warm_up + round.count) * round.key_size;
	if (size > KEYS_SIZE ||
	    copy_from_user(keys, u64_to_user_ptr(round.keys), size))
		return -EINVAL;
	skb = packet_for(&round);
	if (!skb)
		return -ENODEV;
	if (round.map >= 0)
		map = bpf_map_get(round.map);
	if (!IS_ERR(map)) {
		run_burst(&round, skb, map, 0, round.warm_up);
		round.drops = 0;
		if (round.pace == PACE_COLD)
			run_cold(&round, skb);
		else
			run_timed(&round, skb, map);
	}
	kfree_skb(skb);
	if (IS_ERR(map))
		return PTR_ERR(map);
	if (map)
		bpf_map_put(map);
	return copy_to_user(user, &round, sizeof(round)) ? -EFAULT : 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = bench_ioctl,
};

static int __init bench_init(void)
{
	keys = vzalloc(KEYS_SIZE + OTHER_WORK);
	if (!keys)
		return -ENOMEM;
	other_work = keys + KEYS_SIZE;
	control = debugfs_create_file("cuckoo_bench", 0600, NULL, NULL,
				      &operations);
	return 0;
}

static void __exit bench_exit(void)
{
	debugfs_remove(control);
	vfree(keys);
}

module_init(bench_init);
module_exit(bench_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Times netfilter's prerouting hooks");
/* Spelt out, since the macro for it changed its argument in 6.13. */
MODULE_INFO(import_ns, "BPF_INTERNAL");
