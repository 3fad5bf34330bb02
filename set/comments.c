// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "set/comments.h"
#include "set/value.h"

struct cuckoo_comment {
	union {
		struct rb_node node;
		struct rcu_head rcu;
	};
	unsigned long references;
	u32 number;
	char text[];
};

bool cuckoo_text_valid(const char *text)
{
	size_t i;

	for (i = 0; i < CUCKOO_TEXT_SIZE - 1 && text[i]; i++)
		if ((u8)text[i] < ' ' || text[i] == 0x7f)
			return false;
	return !memchr_inv(text + i, 0, CUCKOO_TEXT_SIZE - i);
}

static size_t comment_size(const char *text)
{
	return offsetof(struct cuckoo_comment, text) + strlen(text) + 1;
}

static void comment_free(struct cuckoo_account *account,
			 struct cuckoo_comment *comment)
{
	cuckoo_free(account, comment, comment_size(comment->text));
}

static void comment_free_rcu(struct rcu_head *rcu)
{
	comment_free(NULL, container_of(rcu, struct cuckoo_comment, rcu));
}

static struct cuckoo_comment *comment_at(const struct cuckoo_comments *comments,
					 u32 number)
{
	struct cuckoo_comment *comment;

	rcu_read_lock();
	comment = cuckoo_pool_at(&comments->pool, number)->comment;
	rcu_read_unlock();
	return comment;
}

/* Returns a reference to the comment with @text, which is @new if none has it. */
static u32 tree_get(struct cuckoo_comments *comments, const char *text,
		    struct cuckoo_comment *new)
{
	struct rb_node *parent = NULL, **link = &comments->tree.rb_node;
	struct cuckoo_comment *comment = NULL;
	u32 number = 0;
	int order;

	spin_lock_bh(&comments->lock);
	while (*link) {
		parent = *link;
		comment = rb_entry(parent, struct cuckoo_comment, node);
		order = strcmp(text, comment->text);
		if (!order)
			break;
		link = order < 0 ? &parent->rb_left : &parent->rb_right;
	}
	if (!*link && new) {
		rb_link_node(&new->node, parent, link);
		rb_insert_color(&new->node, &comments->tree);
		comment = new;
	} else if (!*link) {
		comment = NULL;
	}
	if (comment) {
		comment->references++;
		number = comment->number;
	}
	spin_unlock_bh(&comments->lock);
	return number;
}

static int comment_new(struct cuckoo_comments *comments, const char *text)
{
	struct cuckoo_comment *new =
		cuckoo_alloc(comments->pool.account, comment_size(text), 0);
	int ours, number;

	if (IS_ERR(new))
		return PTR_ERR(new);
	memcpy(new->text, text, strlen(text));
	ours = cuckoo_pool_get(&comments->pool);
	if (ours < 0) {
		comment_free(comments->pool.account, new);
		return ours;
	}
	new->number = ours;
	rcu_read_lock();
	cuckoo_pool_at(&comments->pool, ours)->comment = new;
	rcu_read_unlock();

	number = tree_get(comments, text, new);
	if (number != ours) {
		/* Another writer came first. */
		cuckoo_pool_put(&comments->pool, ours);
		comment_free(comments->pool.account, new);
	}
	return number;
}

int cuckoo_comments_get(struct cuckoo_comments *comments, const char *text)
{
	if (!text[0])
		return 0;
	return tree_get(comments, text, NULL) ?: comment_new(comments, text);
}

void cuckoo_comments_hold(struct cuckoo_comments *comments, u32 number)
{
	if (!number)
		return;
	spin_lock_bh(&comments->lock);
	comment_at(comments, number)->references++;
	spin_unlock_bh(&comments->lock);
}

void cuckoo_comments_put(struct cuckoo_comments *comments, u32 number)
{
	struct cuckoo_comment *comment;

	if (!number)
		return;
	spin_lock_bh(&comments->lock);
	comment = comment_at(comments, number);
	if (!--comment->references) {
		rb_erase(&comment->node, &comments->tree);
		cuckoo_uncharge(comments->pool.account,
				comment_size(comment->text));
		cuckoo_pool_put(&comments->pool, number);
		call_rcu(&comment->rcu, comment_free_rcu);
	}
	spin_unlock_bh(&comments->lock);
}

const char *cuckoo_comments_text(const struct cuckoo_comments *comments,
				 u32 number)
{
	return number ? comment_at(comments, number)->text : "";
}

void cuckoo_comments_init(struct cuckoo_comments *comments,
			  struct cuckoo_account *account)
{
	cuckoo_pool_init(&comments->pool, account, CUCKOO_COMMENT_MAX);
	spin_lock_init(&comments->lock);
	comments->tree = RB_ROOT;
}

void cuckoo_comments_destroy(struct cuckoo_comments *comments)
{
	struct cuckoo_comment *comment, *next;

	rbtree_postorder_for_each_entry_safe(comment, next, &comments->tree,
					     node) {
		comment_free(comments->pool.account, comment);
		cond_resched();
	}
	cuckoo_pool_destroy(&comments->pool);
}
