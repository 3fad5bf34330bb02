/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The C library's search trees, whose own header has another struct entry. A tree
 * starts as NULL, and only points to its items.
 */
#ifndef CUCKOOCTL_TREE_H
#define CUCKOOCTL_TREE_H

typedef int tree_order_fn(const void *a, const void *b);

/* Returns the equal item that is there already, @item, or NULL for want of memory. */
void *tree_add(void **tree, const void *item, tree_order_fn *order);
void *tree_find(void *const *tree, const void *item, tree_order_fn *order);
void tree_free(void *tree);

#endif
