// SPDX-License-Identifier: GPL-2.0-only
/*
 * An AVL tree, since any user can make regions and choose their order.  Each
 * node knows the greatest end below it, and the nodes are also in a list.
 */
#include <stdlib.h>
#include <string.h>

#include "model/regions.h"

enum side {
	LEFT,
	RIGHT,
};

struct node {
	struct region region;
	struct node *child[2];
	u64 reach; /* the greatest end in this subtree */
	struct node *prev, *next;
	int height;
	char name[];
};

struct regions {
	struct node *root, *first, *last;
	size_t count;
};

static const struct region *region_of(const struct node *node)
{
	return node ? &node->region : NULL;
}

static u64 end_of(const struct node *node)
{
	return node->region.addr + node->region.size;
}

static u64 reach_of(const struct node *node)
{
	return node ? node->reach : 0;
}

static int height_of(const struct node *node)
{
	return node ? node->height : 0;
}

/* Kinds are numbered from the outside in. */
static int compare(const struct region *a, const struct region *b)
{
	return COMPARE(a->addr, b->addr) ?: COMPARE(b->size, a->size) ?: COMPARE(a->kind, b->kind);
}

static void refresh(struct node *node)
{
	const struct node *left = node->child[LEFT], *right = node->child[RIGHT];

	node->height = 1 + MAX(height_of(left), height_of(right));
	node->reach = MAX(end_of(node), MAX(reach_of(left), reach_of(right)));
}

/* Makes the child on @side the root of the subtree at @link. */
static void lift(struct node **link, enum side side)
{
	struct node *node = *link, *child = node->child[side];

	node->child[side] = child->child[!side];
	child->child[!side] = node;
	refresh(node);
	refresh(child);
	*link = child;
}

static void rebalance(struct node **link)
{
	struct node *node = *link;
	enum side tall = height_of(node->child[RIGHT]) > height_of(node->child[LEFT]);
	struct node *child = node->child[tall];

	if (!child || child->height - height_of(node->child[!tall]) < 2) {
		refresh(node);
		return;
	}
	if (child->child[!tall] && child->child[!tall]->height > height_of(child->child[tall]))
		lift(&node->child[tall], !tall);
	lift(link, tall);
}

/* Also finds the neighbours of @new, which are among the nodes that it passes. */
static void tree_insert(struct node **link, struct node *new)
{
	struct node *node = *link;

	if (!node) {
		*link = new;
	} else if (compare(&new->region, &node->region) < 0) {
		new->next = node;
		tree_insert(&node->child[LEFT], new);
	} else {
		new->prev = node;
		tree_insert(&node->child[RIGHT], new);
	}
	rebalance(link);
}

/* Returns the node that it took out, or NULL. */
static struct node *tree_remove(struct node **link, const struct region *key)
{
	struct node *node = *link, *heir;
	int order;

	if (!node)
		return NULL;
	order = compare(key, &node->region);
	if (order) {
		node = tree_remove(&node->child[order > 0], key);
	} else if (node->child[LEFT] && node->child[RIGHT]) {
		heir = node->next;
		tree_remove(&node->child[RIGHT], &heir->region);
		heir->child[LEFT] = node->child[LEFT];
		heir->child[RIGHT] = node->child[RIGHT];
		*link = heir;
	} else {
		*link = node->child[LEFT] ?: node->child[RIGHT];
		return node;
	}
	if (node)
		rebalance(link);
	return node;
}

/* The last in order that holds @addr.  Reaches keep the search to two paths down the tree. */
static const struct node *tree_find(const struct node *node, u64 addr)
{
	for (; node && node->reach > addr; node = node->child[LEFT]) {
		const struct node *later;

		if (node->region.addr > addr)
			continue;
		later = tree_find(node->child[RIGHT], addr);
		if (later)
			return later;
		if (end_of(node) > addr)
			return node;
	}
	return NULL;
}

int regions_open(struct regions **regions)
{
	*regions = calloc(1, sizeof(**regions));
	return *regions ? 0 : fail_memory();
}

void regions_close(struct regions *regions)
{
	if (!regions)
		return;
	for (struct node *node = regions->first, *next; node; node = next) {
		next = node->next;
		free(node);
	}
	free(regions);
}

int regions_add(struct regions *regions, const struct region *region)
{
	const char *name = region->name ?: "";
	size_t size = strlen(name) + 1;
	struct node *node;

	if (regions->count == REGIONS_MAX && !regions_get(regions, region))
		return fail(E2BIG, "there are more than %u regions of code, which is the limit",
			    REGIONS_MAX);
	node = calloc(1, sizeof(*node) + size);
	if (!node)
		return fail_memory();
	node->region = *region;
	node->region.name = memcpy(node->name, name, size);

	regions_del(regions, &node->region);
	tree_insert(&regions->root, node);
	*(node->prev ? &node->prev->next : &regions->first) = node;
	*(node->next ? &node->next->prev : &regions->last) = node;
	regions->count++;
	return 0;
}

void regions_del(struct regions *regions, const struct region *region)
{
	struct node *node = tree_remove(&regions->root, region);

	if (!node)
		return;
	*(node->prev ? &node->prev->next : &regions->first) = node->next;
	*(node->next ? &node->next->prev : &regions->last) = node->prev;
	regions->count--;
	free(node);
}

const struct region *regions_get(const struct regions *regions, const struct region *region)
{
	const struct node *node = regions->root;
	int order;

	while (node && (order = compare(region, &node->region)))
		node = node->child[order > 0];
	return region_of(node);
}

const struct region *regions_find(const struct regions *regions, u64 addr)
{
	return region_of(tree_find(regions->root, addr));
}

u64 regions_next_hole(const struct regions *regions, u64 *addr)
{
	for (;;) {
		u64 reach = 0, next = UINT64_MAX;

		for (const struct node *node = regions->root; node;) {
			bool started = node->region.addr <= *addr;

			if (started)
				reach = MAX(reach, MAX(end_of(node), reach_of(node->child[LEFT])));
			else
				next = node->region.addr;
			node = node->child[started];
		}
		if (reach <= *addr)
			return next;
		*addr = reach;
	}
}

size_t regions_count(const struct regions *regions)
{
	return regions->count;
}

const struct region *regions_first(const struct regions *regions)
{
	return region_of(regions->first);
}

const struct region *regions_last(const struct regions *regions)
{
	return region_of(regions->last);
}

const struct region *regions_next(const struct region *region)
{
	return region_of(container_of(region, struct node, region)->next);
}

const struct region *regions_prev(const struct region *region)
{
	return region_of(container_of(region, struct node, region)->prev);
}

const struct region *regions_from(const struct regions *regions, u64 addr)
{
	const struct node *found = NULL;

	for (const struct node *node = regions->root; node;) {
		if (node->region.addr >= addr)
			found = node;
		node = node->child[node->region.addr < addr];
	}
	return region_of(found);
}

const struct region *regions_before(const struct regions *regions, u64 addr)
{
	const struct region *after = regions_from(regions, addr);

	return after ? regions_prev(after) : regions_last(regions);
}
