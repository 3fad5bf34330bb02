// SPDX-License-Identifier: GPL-2.0
/*
 * Chains at XDP. A program on the device calls the kfunc of cuckoo_xdp.ko, and that
 * calls cuckoo_xdp_judge(). The kfunc passes the frames of a device that is not in the
 * table here, and hook/chain.c keeps a chain either here or at ingress.
 *
 * Neither module holds the other. So a program that is left on a device does nothing,
 * and never keeps cuckoo.ko from being unloaded.
 */
#include <linux/bpf.h>
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>

#include "hook/helpers.h"
#include "hook/kfunc.h"

static DEFINE_READ_MOSTLY_HASHTABLE(chains, 6);
static DEFINE_MUTEX(chains_lock);

static __always_inline const struct cuckoo_chain *
chain_of(const struct net_device *dev)
{
	const struct cuckoo_chain *chain;

	hash_for_each_possible_rcu(chains, chain, xdp_link, (unsigned long)dev)
		if (chain->xdp_dev == dev)
			return chain;
	return NULL;
}

/* Pulls it as eth_type_trans() and skb_vlan_untag() would. Those drop what is too short. */
static __always_inline bool frame_pull(struct cuckoo_xdp_state *at,
				       struct xdp_buff *xdp)
{
	unsigned int linear = xdp->data_end - xdp->data, pulled = ETH_HLEN;
	const struct vlan_ethhdr *eth = xdp->data;

	if (linear < ETH_HLEN)
		return false;
	at->type = eth->h_vlan_proto;
	if (eth_type_vlan(at->type) && linear >= VLAN_ETH_HLEN) {
		at->type = eth->h_vlan_encapsulated_proto;
		pulled = VLAN_ETH_HLEN;
	}
	at->buffer = (struct cuckoo_buffer){ xdp->data + pulled,
					     linear - pulled,
					     xdp_get_buff_len(xdp) - pulled,
					     NULL, xdp };
	return true;
}

static int cuckoo_xdp_judge(struct xdp_buff *xdp)
{
	struct cuckoo_xdp_state at __uninitialized;
	struct net_device *dev = xdp->rxq->dev;
	const struct cuckoo_chain *chain = chain_of(dev);

	/* A bond runs its program on its members. */
	if (unlikely(!chain) && dev->flags & IFF_SLAVE)
		chain = chain_of(netdev_master_upper_dev_get_rcu(dev));
	if (!chain || !frame_pull(&at, xdp))
		return XDP_PASS;
	nf_hook_state_init(&at.state, NF_NETDEV_INGRESS, NFPROTO_NETDEV,
			   chain->xdp_dev, NULL, NULL, dev_net(chain->xdp_dev),
			   NULL);
	return cuckoo_xdp_run(chain, &at) == NF_DROP ? XDP_DROP : XDP_PASS;
}

struct sk_buff *cuckoo_xdp_skb(const struct nf_hook_state *state)
{
	const struct cuckoo_buffer *buffer = &cuckoo_xdp_state(state)->buffer;
	unsigned int length =
		buffer->data - (u8 *)buffer->xdp->data + buffer->length;
	struct sk_buff *skb = netdev_alloc_skb_ip_align(state->in, length);

	if (!skb)
		return NULL;
	cuckoo_xdp_copy(buffer->xdp, 0, length, skb_put(skb, length));
	skb->protocol = eth_type_trans(skb, state->in);
	skb_reset_network_header(skb);
	skb_reset_mac_len(skb);
	return eth_type_vlan(skb->protocol) ? skb_vlan_untag(skb) : skb;
}

static bool kfunc_lead_to(cuckoo_xdp_fn *judge)
{
	typeof(cuckoo_xdp_serve) *serve = symbol_get(cuckoo_xdp_serve);

	if (!serve)
		return false;
	serve(judge);
	symbol_put(cuckoo_xdp_serve);
	return true;
}

/* One that a BPF link holds does not count, since that comes off with no event. */
static bool program_is_ours(const struct net_device *dev,
			    enum bpf_xdp_mode mode)
{
	const struct bpf_prog *prog = dev->xdp_state[mode].prog;

	return prog && str_has_prefix(prog->aux->name, CUCKOO_XDP_PROGRAM);
}

u32 cuckoo_xdp_mode(const struct net_device *dev)
{
	u32 mode =
		program_is_ours(dev, XDP_MODE_DRV) ? CUCKOO_ATTACH_XDP_NATIVE :
		program_is_ours(dev, XDP_MODE_SKB) ? CUCKOO_ATTACH_XDP_GENERIC :
						     0;

	return mode && dev->type == ARPHRD_ETHER &&
			       kfunc_lead_to(cuckoo_xdp_judge) ?
		       mode :
		       0;
}

void cuckoo_xdp_enter(struct cuckoo_chain *chain, struct net_device *dev,
		      u32 mode)
{
	WRITE_ONCE(chain->xdp_mode, mode);
	if (chain->xdp_dev)
		return;
	mutex_lock(&chains_lock);
	chain->xdp_dev = dev;
	hash_add_rcu(chains, &chain->xdp_link, (unsigned long)dev);
	mutex_unlock(&chains_lock);
	synchronize_net();
}

void cuckoo_xdp_leave(struct cuckoo_chain *chain)
{
	if (!chain->xdp_dev)
		return;
	mutex_lock(&chains_lock);
	hash_del_rcu(&chain->xdp_link);
	mutex_unlock(&chains_lock);
	WRITE_ONCE(chain->xdp_mode, 0);
	synchronize_net();
	chain->xdp_dev = NULL;
}

void cuckoo_xdp_ask(struct net_device *dev)
{
	char *words[2] = { "CUCKOO_XDP=wanted", NULL };

	kobject_uevent_env(&dev->dev.kobj, KOBJ_CHANGE, words);
}

void cuckoo_xdp_exit(void)
{
	kfunc_lead_to(NULL);
	synchronize_net();
}
