#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/list.h"
#include "patch/format.h"

static void names_are_quoted_as_git_does(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct patch_file file = { "a b", .new.mode = S_IFREG | 0644, .delta = { "0..1", .added = 1 } };

	(void)state;
	assert_string_equal(
		patch_header(&arena, &file),
		"diff --git a/a b b/a b\nnew file mode 100644\nindex 0..1\n--- /dev/null\n+++ b/a b\t\n");
	file = (struct patch_file){ "\n\"\033\377", .old.mode = S_IFREG | 0644, .new.mode = S_IFREG | 0755 };
	assert_string_equal(
		patch_header(&arena, &file),
		"diff --git \"a/\\n\\\"\\033\\377\" \"b/\\n\\\"\\033\\377\"\nold mode 100644\nnew mode 100755\n");
}

static void names_that_git_refuses(void **state)
{
	static const char *const always[] = { ".git",  ".GiT",    ".git. ", ".git:x",
		                              "GIT~1", "a\\.git", ".git\\a" };
	static const char *const as_symlink[] = { ".gitmodules", ".GITMODULES .", "gitmod~4", "gi7eba~9",
		                                  "gi~12345" };
	static const char *const never[] = { ".gitignore", "a.git",     ".git.a", "git~2",
		                             "gitmod~5",   "gi7eba~10", "~",      "a\\" };

	(void)state;
	FOR_EACH_ROW (name, always)
		assert_true(patch_refuses_name(*name, false));
	FOR_EACH_ROW (name, as_symlink)
		assert_true(patch_refuses_name(*name, true) && !patch_refuses_name(*name, false));
	FOR_EACH_ROW (name, never)
		assert_false(patch_refuses_name(*name, true));
}

static void only_the_executable_bit_is_said(void **state)
{
	static const struct {
		mode_t old, new;
		bool said;
	} rows[] = { { 0, 0644, true },     { 0, 04755, true },    { 0, 0600, false },
		     { 0600, 0600, true },  { 0664, 0775, true },  { 0755, 0644, true },
		     { 0644, 0744, false }, { 0600, 0644, false }, { 0744, 0755, false },
		     { 0644, 01644, false } };

	(void)state;
	FOR_EACH_ROW (row, rows)
		assert_int_equal(patch_says_mode(row->old ? S_IFREG | row->old : 0, S_IFREG | row->new),
		                 row->said);
}

#define FIRST                                                                                                \
	"diff --git a/000000 b/000000\nindex 1..2 100644\n--- a\n+++ b\n@@ -1 +1,2 @@\n--- a\n+diff --git \0\n+++ b\n"
#define SECOND                                                                                               \
	"diff --git b/000001 b/000001\nnew file mode 100644\nindex 0..3\nGIT binary patch\nliteral 1\n+-\n\n"

static void every_pair_must_be_in_the_answer(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct git_delta text, binary, *deltas[] = { &text, &binary };
	struct git_comparison comparison = { &arena, .pending = { deltas, 2 } };
	struct error err;

	(void)state;
	assert_int_equal(git_comparison_parse(&comparison, FIRST SECOND, sizeof(FIRST SECOND) - 1, &err), 0);
	assert_string_equal(text.ids, "1..2");
	assert_true(!text.binary && text.added == 2 && text.removed == 1);
	assert_memory_equal(text.body + text.length - 8, "\0\n+++ b\n", 8);
	assert_true(binary.binary && binary.added == 0);
	assert_string_equal(binary.body, "GIT binary patch\nliteral 1\n+-\n\n");

	assert_int_equal(git_comparison_parse(&comparison, FIRST, sizeof(FIRST) - 1, &err), -1);
	assert_int_equal(git_comparison_parse(&comparison, SECOND, sizeof(SECOND) - 1, &err), -1);
	comparison.pending.len = 1;
	assert_int_equal(git_comparison_parse(&comparison, FIRST SECOND, sizeof(FIRST SECOND) - 1, &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_quoted_as_git_does),
		cmocka_unit_test(names_that_git_refuses),
		cmocka_unit_test(only_the_executable_bit_is_said),
		cmocka_unit_test(every_pair_must_be_in_the_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
