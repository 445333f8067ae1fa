/* How the ctimes in a late listing are read, and the file that holds such a listing. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/fd.h"
#include "overlay/doubts.h"
#include "overlay/inventory_file.h"
#include "overlay/scope.h"

#define SECOND_NS INT64_C(1000000000)

static bool is_late(int64_t since_ns, int64_t seconds, uint32_t ns)
{
	return ctime_is_late(&(struct ctime_rule){ .since_ns = since_ns },
	                     &(struct node_facts){ .ctime = seconds, .ctime_ns = ns });
}

static void a_ctime_is_late_from_the_start_on(void **state)
{
	const int64_t since = 10 * SECOND_NS + 500;

	(void)state;
	assert_false(is_late(since, 9, 900));
	assert_false(is_late(since, 10, 499));
	assert_true(is_late(since, 10, 500));
	assert_true(is_late(since, 11, 1));
	assert_true(is_late(since, 10, 0)); /* it may have been cut to whole seconds */
	assert_false(is_late(since, 9, 0));
}

static void a_clock_that_was_set_back_or_a_reboot_makes_more_late(void **state)
{
	autoclose int fd = memfd_create("on tmpfs", MFD_CLOEXEC);
	struct start_time start = start_time_take(fd);
	const int64_t real = start.real_ns;

	(void)state;
	assert_true(start_time_is_set(&start));
	start.real_ns = real + 3600 * SECOND_NS; /* the clock was an hour ahead then */
	assert_in_range(start_time_rule(&start, fd).since_ns, real - 60 * SECOND_NS, real);
	start.real_ns = real - 3600 * SECOND_NS;
	assert_int_equal(start_time_rule(&start, fd).since_ns, start.real_ns);
	start.boot_id++;
	assert_true(is_late(start_time_rule(&start, fd).since_ns, 0, 1));
}

/* The marks that a/b gets, where the baseline has the unlisted directory a, and the listing these ctimes. */
static uint32_t doubts_about(int64_t of_a, int64_t of_b, bool renames_unseen)
{
	autoarena struct oci_arena arena = { 0 };
	struct inventory baseline = scope_of_path(&arena, "a", false),
			 listing = scope_of_path(&arena, "a/b", false);
	const struct inventory scope = scope_of_all(&arena);

	baseline.items[1]->facts.flags = NODE_UNLISTED;
	listing.items[1]->facts.ctime = of_a;
	listing.items[2]->facts.ctime = of_b;
	assert_true(doubts_need_listing(&baseline, &scope));
	doubts_fill_in(&arena, &baseline, &scope, &listing,
	               &(struct ctime_rule){ 5 * SECOND_NS, renames_unseen });
	assert_false(doubts_need_listing(&baseline, &scope));
	return inventory_find(&baseline, "a/b")->facts.flags;
}

static void a_directory_may_have_moved_only_if_its_parent_has_changed(void **state)
{
	(void)state;
	assert_int_equal(doubts_about(1, 1, true), 0);
	assert_int_equal(doubts_about(9, 1, false), 0);
	assert_int_equal(doubts_about(1, 9, true), NODE_LATE | NODE_DOUBTFUL);
	assert_int_equal(doubts_about(9, 9, false), NODE_DOUBTS);
	assert_int_equal(doubts_about(9, 1, true), NODE_DOUBTS);
}

static void skip_node(void *context, const struct node *node)
{
	(void)context;
	(void)node;
}

static void an_inventory_file_gives_the_scope_and_survives_damage(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	char top[] = "/tmp/runa-unit.XXXXXX";
	autoclose int top_fd = open(mkdtemp(top), O_RDONLY | O_DIRECTORY),
		      fd = memfd_create("file", MFD_CLOEXEC);
	const struct inventory_writer writer = { top_fd, fd, { 1, 2, 3 }, .visit = skip_node };
	const struct inventory scope = scope_of_path(&arena, "a", false), all = scope_of_all(&arena);
	struct inventory tree;
	struct ctime_rule rule;
	struct error err;
	char byte;

	(void)state;
	assert_int_equal(mkdirat(top_fd, "a", 0700) | mkdirat(top_fd, "a/b", 0700), 0);
	assert_int_equal(inventory_file_write(&writer, &err), 0);
	assert_int_equal(
		unlinkat(top_fd, "a/b", AT_REMOVEDIR) | unlinkat(top_fd, "a", AT_REMOVEDIR) | rmdir(top), 0);
	assert_true(inventory_file_is_for(fd, &writer.start));
	assert_false(inventory_file_is_for(fd, &(struct start_time){ 1, 2, 4 }));
	assert_int_equal(inventory_file_read(&arena, fd, &scope, &tree, &rule, &err), 0);
	assert_int_equal(tree.len, 3);
	assert_true(node_is_unlisted(inventory_find(&tree, "a/b")));

	size_t refused = 0;
	for (off_t offset = 0; pread(fd, &byte, 1, offset) == 1; offset++) {
		assert_int_equal(pwrite(fd, &(char){ (char)~byte }, 1, offset), 1);
		refused += inventory_file_read(&arena, fd, &all, &tree, &rule, &err) < 0;
		assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
	}
	assert_true(refused > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ctime_is_late_from_the_start_on),
		cmocka_unit_test(a_clock_that_was_set_back_or_a_reboot_makes_more_late),
		cmocka_unit_test(a_directory_may_have_moved_only_if_its_parent_has_changed),
		cmocka_unit_test(an_inventory_file_gives_the_scope_and_survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
