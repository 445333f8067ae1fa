#include "overlay/doubts.h"

#include "base/list.h"
#include "overlay/scope.h"

bool doubts_need_listing(const struct inventory *baseline, const struct inventory *scope)
{
	bool needed = false;

	FOR_EACH (node, *baseline)
		needed |= scope_enter(scope, *node) && node_is_unlisted(*node);
	return needed;
}

/* What the listing, node->now, leaves in doubt about a directory that the baseline has only the facts of. */
static uint32_t doubts_of(const struct node *node, const struct ctime_rule *rule)
{
	const struct node *listed = node->now;

	if (!node_is_directory(listed) || listed->facts.flags || listed->facts.inode != node->facts.inode ||
	    node->facts.flags & NODE_FOREIGN)
		return NODE_DOUBTFUL | NODE_FOREIGN;
	return ctime_is_late(rule, &listed->facts) ? NODE_DOUBTFUL : 0;
}

static struct node entry_of(const struct node *directory, const struct node *listed,
                            const struct ctime_rule *rule)
{
	struct node node = { listed->name, .facts = listed->facts, .origin = listed };
	bool is_late = ctime_is_late(rule, &listed->facts);
	bool may_have_moved = directory->facts.flags & NODE_FOREIGN ||
	                      (directory->facts.flags & NODE_DOUBTFUL && (is_late || rule->renames_unseen));

	if (is_late || may_have_moved)
		node.facts.flags |= NODE_LATE;
	if (node_is_directory(listed) && !(listed->facts.flags & NODE_MOUNT))
		node.facts.flags |= NODE_UNLISTED | (may_have_moved ? NODE_FOREIGN : 0);
	return node;
}

static void fill_in(struct oci_arena *arena, struct node *node, const struct ctime_rule *rule)
{
	const struct node *listed = node->now;

	node->facts.flags = (node->facts.flags & ~(uint32_t)NODE_UNLISTED) | doubts_of(node, rule);
	if (!listed)
		return;
	node->children.items = mem_array(arena, listed->children.len, sizeof(struct node));
	FOR_EACH (child, listed->children)
		node->children.items[node->children.len++] = entry_of(node, child, rule);
}

void doubts_fill_in(struct oci_arena *arena, struct inventory *baseline, const struct inventory *scope,
                    const struct inventory *listing, const struct ctime_rule *rule)
{
	struct node *node = baseline->items[0];

	for (*baseline = (struct inventory){ 0 }; node; node = inventory_grow(arena, baseline, node)) {
		node->now = node->parent ? node_child(node->parent->now, node->name) : listing->items[0];
		if (scope_enter(scope, node) && node_is_unlisted(node))
			fill_in(arena, node, rule);
	}
}
