#include "overlay/selection.h"

#include <string.h>

#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/flat.h"
#include "policy/globs.h"

int selection_resolve(struct oci_arena *arena, const char *workspace, struct selection *selection,
                      struct error *err)
{
	struct oci_strings given = selection->paths;

	selection->paths = (struct oci_strings){ 0 };
	FOR_EACH (path, given) {
		const char *whole = path_clean(arena, path_from(arena, workspace, *path));

		if (!**path || !path_within(whole, workspace))
			return fail(err, "\"%s\" is no path in %s; give one that is relative to that",
			            text_printable(arena, *path), workspace);
		LIST_APPEND(arena, selection->paths,
		            text_equal(whole, workspace) ? "." : path_beneath(whole, workspace));
	}
	return 0;
}

static const struct node *find(const struct inventory *tree, const char *path)
{
	return text_equal(path, ".") ? tree->items[0] : inventory_find(tree, path);
}

static int parse_excludes(struct oci_arena *arena, const struct oci_strings *texts, struct globs *globs,
                          struct error *err)
{
	struct oci_strings rooted = { 0 };

	FOR_EACH (text, *texts) {
		const char *slash = strchr(*text, '/');
		bool is_name = **text && (!slash || (!slash[1] && slash != *text));

		LIST_APPEND(arena, rooted, is_name ? mem_format(arena, "**/%s", *text) : *text);
	}
	return globs_parse(arena, &rooted, globs, err) < 0 ? fail_context(err, "--exclude") : 0;
}

/* A path that is too long to list shares the fate of its directory. */
static bool is_excluded(const struct globs *globs, const struct node *node)
{
	autoarena struct oci_arena scratch = { 0 };

	return globs->len && node->path_length <= MAX_LISTED_PATH &&
	       globs_match(globs, node_path(&scratch, node)) == GLOB_MATCHES;
}

bool *selection_mark(struct oci_arena *arena, const struct selection *selection, const struct inventory *tree,
                     struct error *err)
{
	bool *chosen = mem_array(arena, tree->len, sizeof(bool));
	bool *excluded = mem_array(arena, tree->len, sizeof(bool));
	struct globs globs;

	if (parse_excludes(arena, &selection->excludes, &globs, err) < 0)
		return NULL;
	chosen[0] = selection->paths.len == 0;
	FOR_EACH (path, selection->paths) {
		const struct node *node = find(tree, *path);

		if (node)
			chosen[node->index] = true;
	}
	for (size_t i = 1; i < tree->len; i++) {
		size_t above = tree->items[i]->parent->index;

		excluded[i] = excluded[above] || is_excluded(&globs, tree->items[i]);
		chosen[i] = (chosen[i] || chosen[above]) && !excluded[i];
	}
	return chosen;
}

static bool holds_change(const struct inventory *tree, const struct node *top)
{
	for (size_t i = top->index; i < tree->len && (i == top->index || tree->items[i]->depth > top->depth);
	     i++)
		if (flat_is_change(tree->items[i]))
			return true;
	return false;
}

int selection_check(const struct selection *selection, const struct inventory *tree, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	FOR_EACH (path, selection->paths) {
		const struct node *node = find(tree, *path);

		if (!node || !holds_change(tree, node))
			return fail(
				err,
				"%s matches no held-back change; give a path that runa diff lists, relative to the workspace",
				text_printable(&scratch, *path));
	}
	return 0;
}

void selection_add_parents(const struct inventory *tree, bool *chosen)
{
	for (size_t i = tree->len - 1; i > 0; i--) {
		const struct node *parent = tree->items[i]->parent;

		chosen[parent->index] |=
			chosen[i] && node_is_directory(parent) && !node_is_directory(parent->covered);
	}
}
