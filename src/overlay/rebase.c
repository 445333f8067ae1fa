/*
 * While a baseline is built, a node's `origin` is the flat tree's node of its path, `covered` the old
 * baseline's and `now` the workspace's. Each is NULL where it has no say in what lies beneath.
 */
#include "overlay/rebase.h"

#include "base/list.h"

static const struct node empty;

static const struct node *or_empty(const struct node *node)
{
	return node ? node : &empty;
}

/*
 * A directory's mode is a change only where it differs from the baseline's. So the baseline takes the host's
 * mode only if the changes have that too. The doubts stay, also the parent's about a name that it lacks.
 */
static struct node shared_directory(const struct node *change, const struct node *parent, struct node *old,
                                    struct node *now)
{
	const struct node *model = node_is_directory(old) && node_modes_differ(change, now) ? old : now;
	struct node node = { change->name, .facts = model->facts, .origin = change, .covered = old,
		             .now = now,   .landed = !old };

	if (node_is_directory(old))
		node.facts.flags |= old->facts.flags & (NODE_DOUBTFUL | NODE_FOREIGN);
	else
		node.facts.flags |= parent->facts.flags & NODE_DOUBTFUL;
	return node;
}

static bool is_listed_directory(const struct node *node)
{
	return node_is_directory(node) && !(node->facts.flags & ~(uint32_t)NODE_DOUBTS);
}

/* Replacing one hard link of a file changes the ctime that the others show. */
static struct node old_copy(struct node *old, struct node *now)
{
	bool relinked = now && !node_is_directory(old) && old->facts.links > now->facts.links &&
	                node_facts_agree(&old->facts, &now->facts, false);

	return (struct node){ old->name, .facts = relinked ? now->facts : old->facts, .covered = old,
		              .now = now };
}

/* What the host has already removed from a directory that the change removes is left out of the copy. */
static struct node remains_of(const struct node *change, struct node *old, struct node *now)
{
	struct node copy = old_copy(old, now);

	copy.origin = !node_is_directory(change) && is_listed_directory(now) ? change : NULL;
	return copy;
}

static void advance_child(struct oci_arena *arena, struct node *node, const struct node *change, bool landed)
{
	struct node *old = node_child(node->covered, change->name),
		    *now = node_child(node->now, change->name);

	if (node_is_directory(change) && is_listed_directory(now) &&
	    (node_is_directory(old) || landed || !node_modes_differ(change, now)))
		LIST_APPEND(arena, node->children, shared_directory(change, node, old, now));
	else if (landed && now) /* what a directory holds is judged in turn */
		LIST_APPEND(arena, node->children,
		            { now->name, .facts = now->facts,
		              .origin = is_listed_directory(now) ? change : NULL,
		              .covered = node_is_directory(now) ? old : NULL, .now = now, .landed = !old });
	else if (!landed && old)
		LIST_APPEND(arena, node->children, remains_of(change, old, now));
}

static void advance_children(struct oci_arena *arena, struct node *node, const bool *landed)
{
	bool is_removed = node->origin && !node_is_directory(node->origin);

	FOR_EACH (old, or_empty(node->covered)->children) {
		struct node *now = node_child(node->now, old->name);

		if (!node_child(node->origin, old->name) && (now || !is_removed))
			LIST_APPEND(arena, node->children,
			            is_removed ? remains_of(&empty, old, now) : old_copy(old, now));
	}
	FOR_EACH (change, or_empty(node->origin)->children)
		if (!is_removed || node_child(node->now, change->name))
			advance_child(arena, node, change, landed[change->index]);
}

static struct node *new_root(struct oci_arena *arena, const struct inventory *baseline,
                             const struct inventory *now, const struct inventory *tree)
{
	return node_new(arena, shared_directory(tree->items[0], &empty, baseline->items[0], now->items[0]));
}

struct inventory baseline_advance(struct oci_arena *arena, const struct inventory *baseline,
                                  const struct inventory *now, const struct inventory *tree,
                                  const bool *landed)
{
	struct inventory result = { 0 };

	for (struct node *node = new_root(arena, baseline, now, tree); node;
	     node = inventory_grow(arena, &result, node))
		advance_children(arena, node, landed);
	return result;
}

/* Whether the changes in a directory have a name that the old baseline lacks. */
static bool adds_name(const struct node *node)
{
	FOR_EACH (change, or_empty(node->origin)->children)
		if (!node_child(node->covered, change->name))
			return true;
	return false;
}

static void refresh_children(struct oci_arena *arena, struct node *node)
{
	if (node->covered && !node->origin) {
		FOR_EACH (old, node->covered->children)
			LIST_APPEND(arena, node->children, old_copy(old, node_child(node->now, old->name)));
		return;
	}
	if (!adds_name(node))
		node->facts.flags &= ~(uint32_t)NODE_DOUBTFUL;
	FOR_EACH (now, node->now->children)
		if (!node_child(node->origin, now->name))
			LIST_APPEND(arena, node->children, { now->name, .facts = now->facts, .now = now });
	FOR_EACH (change, or_empty(node->origin)->children) {
		struct node *old = node_child(node->covered, change->name);
		struct node *now = node_child(node->now, change->name);

		if (node_is_directory(change) && node_is_directory(old) && is_listed_directory(now))
			LIST_APPEND(arena, node->children, shared_directory(change, node, old, now));
		else if (old)
			LIST_APPEND(arena, node->children, old_copy(old, now));
	}
}

struct inventory baseline_refresh(struct oci_arena *arena, const struct inventory *baseline,
                                  const struct inventory *now, const struct inventory *tree)
{
	struct inventory result = { 0 };

	for (struct node *node = new_root(arena, baseline, now, tree); node;
	     node = inventory_grow(arena, &result, node))
		refresh_children(arena, node);
	return result;
}
