// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stddef.h>
#include "io/tree.h"

static void *item_of(void **node)
{
	return node ? *node : NULL;
}

void *tree_add(void **tree, const void *item, tree_order_fn *order)
{
	return item_of(tsearch(item, tree, order));
}

void *tree_find(void *const *tree, const void *item, tree_order_fn *order)
{
	return item_of(tfind(item, tree, order));
}

static void keep_item(void *item)
{
}

void tree_free(void *tree)
{
	tdestroy(tree, keep_item);
}
