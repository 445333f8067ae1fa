/* Choosing among held-back changes, dividing them, and the baselines that go with the rest. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/list.h"
#include "base/text.h"
#include "overlay/rebase.h"
#include "overlay/selection.h"
#include "overlay/split.h"

/* A word is a path and a letter: "/" for a directory, "-" for a whiteout, and otherwise a file's version. */
static struct node node_from(struct oci_arena *arena, const char *name)
{
	char kind = name[strlen(name) - 1];
	struct node node = { mem_strndup(arena, name, strlen(name) - 1),
		             .facts = { .inode = (uint64_t)kind, .mode = kind == '/' ? S_IFDIR : S_IFREG } };

	node.facts.flags = kind == '-' ? NODE_WHITEOUT : 0;
	return node;
}

static struct inventory tree_of(struct oci_arena *arena, const char *text)
{
	struct oci_strings words = text_split(arena, text, " ");
	struct inventory tree = { 0 };

	for (struct node *node = node_new(arena, node_from(arena, "./")); node;
	     node = inventory_grow(arena, &tree, node))
		FOR_EACH (word, words) {
			const char *name = text_after(
				*word, node->parent ? mem_format(arena, "%s/", node_path(arena, node)) : "");

			if (name && *name && strcspn(name, "/") + 1 >= strlen(name))
				LIST_APPEND(arena, node->children, node_from(arena, name));
		}
	return tree;
}

static const char *text_of(struct oci_arena *arena, const struct inventory *tree)
{
	struct oci_strings words = { 0 };

	for (size_t i = 1; i < tree->len; i++)
		LIST_APPEND(arena, words,
		            mem_format(arena, "%s%c", node_path(arena, tree->items[i]),
		                       (char)tree->items[i]->facts.inode));
	return text_join(arena, &words, " ");
}

static struct inventory flat_of(struct oci_arena *arena, const char *text, const char *old)
{
	struct inventory tree = tree_of(arena, text), baseline = tree_of(arena, old);

	inventory_locate(&tree, &baseline);
	FOR_EACH (node, tree)
		(*node)->covered = (*node)->now;
	return tree;
}

static void changes_are_divided_by_paths_and_globs(void **state)
{
	static const struct {
		const char *paths, *excludes, *chosen, *rest;
	} rows[] = {
		{ "new/deep/b", "", "new/ new/deep/ new/deep/b1", "a2 gone- new/ new/deep/ new/x.log1" },
		{ "/ws/a ./new/", "", "a2 new/ new/deep/ new/deep/b1 new/x.log1", "gone-" },
		{ "gone/p", "", "gone/ gone/p-", "a2 gone- new/ new/deep/ new/deep/b1 new/x.log1" },
		{ "gone", "", "gone-", "a2 new/ new/deep/ new/deep/b1 new/x.log1" },
		{ "", "*.log q", "a2 gone/ gone/p- new/ new/deep/ new/deep/b1", "gone- new/ new/x.log1" },
		{ ".", "new/deep", "a2 gone- new/ new/x.log1", "new/ new/deep/ new/deep/b1" },
	};
	autoarena struct oci_arena arena = { 0 };
	struct inventory part;
	struct error err;

	(void)state;
	FOR_EACH_ROW (row, rows) {
		struct inventory tree = flat_of(
			&arena, "a2 gone- gone/p- gone/q- new/ new/deep/ new/deep/b1 new/x.log1 same/",
			"a1 gone/ gone/p1 gone/q1 same/");
		struct selection selection = { text_split(&arena, row->paths, " "),
			                       text_split(&arena, row->excludes, " ") };

		assert_int_equal(selection_resolve(&arena, "/ws", &selection, &err), 0);
		assert_int_equal(selection_check(&selection, &tree, &err), 0);

		const bool *chosen = selection_mark(&arena, &selection, &tree, &err);
		assert_int_equal(split_chosen(&arena, &tree, chosen, &part, &err), 0);
		assert_string_equal(text_of(&arena, &part), row->chosen);
		part = split_rest(&arena, &tree, chosen);
		assert_string_equal(text_of(&arena, &part), row->rest);
	}
}

static void a_path_must_name_a_change_in_the_workspace(void **state)
{
	static const char *const paths[] = { "", "..", "/etc", "/wsa", "same", "missing", "a/b" };
	autoarena struct oci_arena arena = { 0 };
	struct inventory tree = flat_of(&arena, "a2 same/", "a1 same/");
	struct error err;

	(void)state;
	FOR_EACH_ROW (path, paths) {
		struct selection selection = { 0 };

		LIST_APPEND(&arena, selection.paths, *path);
		assert_true(selection_resolve(&arena, "/ws", &selection, &err) < 0 ||
		            selection_check(&selection, &tree, &err) < 0);
	}
}

static void a_new_baseline_keeps_the_conflicts_of_what_is_still_held(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct inventory baseline = tree_of(&arena, "d/ d/p1 d/q1 held1 other1");
	struct inventory now = tree_of(&arena, "both3 d/ d/q1 d/r3 held3 n/ n/a2 other3");
	struct inventory applied = tree_of(&arena, "d/ d/p- n/ n/a2");
	struct inventory held = tree_of(&arena, "both2 d- held2 n/ n/b2");
	const bool landed[] = { false, false, true, false, true };

	(void)state;
	baseline = baseline_advance(&arena, &baseline, &now, &applied, landed);
	assert_string_equal(text_of(&arena, &baseline), "d/ d/q1 held1 n/ n/a2 other1");
	baseline = baseline_refresh(&arena, &baseline, &now, &held);
	assert_string_equal(text_of(&arena, &baseline), "d/ d/q1 held1 n/ n/a2 other3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(changes_are_divided_by_paths_and_globs),
		cmocka_unit_test(a_path_must_name_a_change_in_the_workspace),
		cmocka_unit_test(a_new_baseline_keeps_the_conflicts_of_what_is_still_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
