#include "patch/listing.h"

#include "base/list.h"
#include "base/text.h"

/* A tree that lines refer to. The arrays go by index. */
struct side {
	const struct inventory *nodes;
	bool *chosen;
	bool *listed; /* a line names it, or something beneath it */
	const enum summary_group *groups;
};

struct listing {
	const struct changes_plan *plan;
	struct side upper, baseline;
	struct side landed; /* a fork's baseline, with the inherited changes that the host has by now */
};

static struct side *side_of(struct listing *listing, const struct difference *item)
{
	const struct inventory *old = listing->baseline.nodes;
	size_t index = item->node->index;

	if (!text_equal(item->what, "deleted"))
		return &listing->upper;
	return index < old->len && old->items[index] == item->node ? &listing->baseline : &listing->landed;
}

/* A fork may remove a file that it inherited, and that the host has by now. The plan has no trace of that. */
static void add_landed_removals(const struct changes_plan *plan, const struct flat_changes *fork,
                                struct differences *list)
{
	const struct node **at_start = mem_array(plan->arena, fork->tree.len, sizeof(void *));

	at_start[0] = plan->baseline.items[0];
	for (size_t i = 1; i < fork->tree.len; i++) {
		const struct node *node = fork->tree.items[i];

		at_start[i] = node_child(at_start[node->parent->index], node->name);
		if (node_is_whiteout(node) && node->covered && !at_start[i])
			LIST_APPEND(plan->arena, *list, { "deleted", node->covered, NULL });
	}
}

static int open_side(struct oci_arena *arena, const struct selection *selection,
                     const struct inventory *nodes, struct side *side, struct error *err)
{
	*side = (struct side){ nodes, selection_mark(arena, selection, nodes, err),
		               .listed = mem_array(arena, nodes->len, sizeof(bool)) };
	return side->chosen ? 0 : -1;
}

/*
 * The layer has no node for a file that only moves with its directory, so a path in a renamed directory
 * chooses the rename. So does one in a protected directory. Returns whether the path is such a one.
 */
static bool choose_enclosing(struct listing *listing, const char *path)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings names = text_split(&scratch, path, "/");
	const struct node *upper = listing->plan->upper.items[0], *old = listing->plan->baseline.items[0];
	const struct node *beneath = old; /* what the sandbox sees of the baseline at this path */
	const struct node *arrival = NULL, *departure = NULL;

	FOR_EACH (name, names) {
		upper = node_child(upper, *name);
		old = node_child(old, *name);
		beneath = upper ? upper->twin : node_child(beneath, *name);
		if (upper && (upper->action == ACTION_ARRIVES || upper->omission == OMIT_PROTECTED))
			arrival = upper;
		if (old && old->action == ACTION_LEAVES)
			departure = old->twin;
	}

	bool arrives = arrival && (upper || beneath), departs = departure && old;
	if (arrives)
		listing->upper.chosen[arrival->index] = true;
	if (departs)
		listing->upper.chosen[departure->index] = true;
	return arrives || departs;
}

static bool leads_to_line(const struct side *side, const char *path)
{
	const struct node *node = inventory_find(side->nodes, path);

	return node && side->listed[node->index];
}

static void mark_parents(const struct side *side)
{
	for (size_t i = side->nodes->len - 1; i > 0; i--)
		side->listed[side->nodes->items[i]->parent->index] |= side->listed[i];
}

static void choose(struct listing *listing, const struct differences *all, struct differences *list)
{
	FOR_EACH (item, *all) {
		struct side *side = side_of(listing, item);

		if (!side->chosen[item->node->index] &&
		    !(item->from && listing->baseline.chosen[item->from->index]))
			continue;
		LIST_APPEND(listing->plan->arena, *list, *item);
		side->listed[item->node->index] = true;
		if (item->from)
			listing->baseline.listed[item->from->index] = true;
	}
}

/* A protected path is always listed. So is a renamed directory, which may hold files that git tracks. */
static void sum_up(struct listing *listing, struct differences *list, struct summary *summary)
{
	size_t all = list->len;

	list->len = 0;
	for (size_t i = 0; i < all; i++) {
		const struct difference *item = &list->items[i];
		const enum summary_group *groups = side_of(listing, item)->groups;
		enum summary_group group = groups[item->node->index];

		if (!group || item->node->omission == OMIT_PROTECTED || item->from)
			list->items[list->len++] = *item;
		else
			summary_count(listing->plan->arena, summary, groups, item->node, item->what);
	}
}

int listing_make(const struct changes_plan *plan, const struct flat_changes *fork,
                 const struct selection *selection, struct summary_rules *rules, struct differences *list,
                 struct summary *summary, struct error *err)
{
	struct listing listing = { .plan = plan };
	struct side *sides[] = { &listing.upper, &listing.baseline, &listing.landed };
	const struct inventory landed = fork ? fork->baseline : inventory_empty(plan->arena);
	struct differences all = changes_list(plan);
	struct oci_strings unmatched = { 0 };

	*list = (struct differences){ 0 };
	if (open_side(plan->arena, selection, &plan->upper, &listing.upper, err) < 0 ||
	    open_side(plan->arena, selection, &plan->baseline, &listing.baseline, err) < 0 ||
	    open_side(plan->arena, selection, &landed, &listing.landed, err) < 0)
		return -1;
	selection_add_parents(&plan->upper, listing.upper.chosen);
	FOR_EACH (node, plan->upper)
		if (listing.upper.chosen[(*node)->index] && (*node)->covered &&
		    !node_is_directory((*node)->covered))
			listing.baseline.chosen[(*node)->covered->index] = true;
	if (fork)
		add_landed_removals(plan, fork, &all);
	FOR_EACH (path, selection->paths)
		if (!text_equal(*path, ".") && !choose_enclosing(&listing, *path))
			LIST_APPEND(plan->arena, unmatched, *path);
	choose(&listing, &all, list);
	FOR_EACH_ROW (side, sides) {
		const struct summary_tree tree = { (*side)->nodes, &plan->baseline, (*side)->listed };

		mark_parents(*side);
		(*side)->groups = rules ? summary_classify(rules, selection, &tree) : NULL;
	}
	FOR_EACH (path, unmatched)
		if (!leads_to_line(&listing.upper, *path) && !leads_to_line(&listing.baseline, *path) &&
		    !leads_to_line(&listing.landed, *path))
			return fail(
				err,
				"%s matches no held-back change; give a path that runa diff lists, relative to the workspace",
				text_printable(plan->arena, *path));
	if (rules)
		sum_up(&listing, list, summary);
	return 0;
}
