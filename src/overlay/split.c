/* While a part is built, a node's `now` is the node of the flat tree that it is made from. */
#include "overlay/split.h"

#include "base/list.h"
#include "base/text.h"
#include "overlay/flat.h"

/* By index: whether there is a change at or beneath a node that is chosen, or one that is not. */
static bool *find_changes(struct oci_arena *arena, const struct inventory *tree, const bool *chosen,
                          bool wanted)
{
	bool *found = mem_array(arena, tree->len, sizeof(bool));

	for (size_t i = tree->len - 1; i > 0; i--) {
		const struct node *node = tree->items[i];

		found[i] |= chosen[i] == wanted && flat_is_change(node) && !(wanted && node->landed);
		found[i] |= !wanted && node->stays;
		found[node->parent->index] |= found[i];
	}
	return found;
}

static struct node copy_of(struct node *node)
{
	return (struct node){ node->name, .facts = node->facts, .now = node,
		              .origin = node->origin ? node->origin : node, .from_host = node->from_host };
}

/* A directory of the workspace stays as it is, and only some of what it holds changes. */
static struct node unchanged_directory(struct node *node, const struct node *directory)
{
	struct node copy = copy_of(node);

	if (!node_is_directory(node)) {
		copy.facts = directory->facts;
		copy.facts.flags = 0;
	}
	copy.facts.mode = directory->facts.mode;
	return copy;
}

static struct node chosen_copy(struct node *node, const bool *chosen, const bool *has_rest)
{
	bool whole = node_is_directory(node) ? chosen[node->index] : !has_rest[node->index];
	const struct node *directory =
		node_is_directory(node) || node_is_directory(node->covered) ? node->covered : node->now;

	return whole || !node_is_directory(directory) ? copy_of(node) : unchanged_directory(node, directory);
}

int split_chosen(struct oci_arena *arena, const struct inventory *tree, const bool *chosen,
                 struct inventory *part, struct error *err)
{
	const bool *has_chosen = find_changes(arena, tree, chosen, true);
	const bool *has_rest = find_changes(arena, tree, chosen, false);

	*part = (struct inventory){ 0 };
	for (struct node *node = node_new(arena, chosen_copy(tree->items[0], chosen, has_rest)); node;
	     node = inventory_grow(arena, part, node)) {
		const struct node *model = node->now;

		if (!node_is_directory(node))
			continue;
		if (chosen[model->index] && !node_is_directory(model) && !node_is_whiteout(model))
			return fail(
				err,
				"%.200s replaces a directory in which a path is excluded; exclude both or neither",
				text_printable(arena, node_path(arena, model)));
		FOR_EACH (child, model->children)
			if (has_chosen[child->index])
				LIST_APPEND(arena, node->children, chosen_copy(child, chosen, has_rest));
	}
	return 0;
}

struct inventory split_rest(struct oci_arena *arena, const struct inventory *tree, const bool *chosen)
{
	const bool *has_rest = find_changes(arena, tree, chosen, false);
	struct inventory rest = { 0 };

	for (struct node *node = node_new(arena, copy_of(tree->items[0])); node;
	     node = inventory_grow(arena, &rest, node))
		if (node_is_directory(node))
			FOR_EACH (child, node->now->children)
				if (has_rest[child->index])
					LIST_APPEND(arena, node->children, copy_of(child));
	return rest;
}
