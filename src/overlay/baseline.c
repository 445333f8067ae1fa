#include "overlay/baseline.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "overlay/doubts.h"
#include "overlay/index_copies.h"
#include "overlay/inventory_file.h"
#include "overlay/scope.h"
#include "overlay/tree_walker.h"

#define MAX_BASELINE ((size_t)4 << 30)

/* The entries that are listed before the start, which take a millisecond or two. */
#define BUDGET 500

/*
 * Of a partial baseline. The zeros are where a complete one has the facts of its root, so a runa that knows
 * only those refuses the file, whatever the record says.
 */
struct header {
	struct node_facts zeros;
	uint64_t version;
	struct start_time start;
};

/* Sets *start, and returns the header's size or 0. */
static size_t parse_header(const char *bytes, size_t length, struct start_time *start)
{
	struct header header;

	*start = (struct start_time){ 0 };
	if (length < sizeof(header))
		return 0;
	memcpy(&header, bytes, sizeof(header));
	if (header.zeros.mode || header.version != CHANGESET_VERSION_PARTIAL ||
	    !start_time_is_set(&header.start))
		return 0;
	*start = header.start;
	return sizeof(header);
}

int baseline_read_start(const struct changeset *changeset, struct start_time *start, struct error *err)
{
	autoclose int fd = open_entry(changeset->fd, CHANGESET_BASELINE, O_RDONLY);
	char bytes[sizeof(struct header)];
	ssize_t length = fd < 0 ? -1 : read(fd, bytes, sizeof(bytes));

	if (length < 0)
		return fail_errno(err, "read %s/" CHANGESET_BASELINE, changeset->path);
	parse_header(bytes, (size_t)length, start);
	return 0;
}

static const char *encode(struct oci_arena *arena, const struct baseline *baseline, size_t *length)
{
	const struct header header = { .version = CHANGESET_VERSION_PARTIAL, .start = baseline->start };
	const char *tree = inventory_encode(arena, &baseline->tree, length);

	if (!start_time_is_set(&baseline->start))
		return tree;

	char *bytes = mem_array(arena, sizeof(header) + *length, 1);
	memcpy(mempcpy(bytes, &header, sizeof(header)), tree, *length);
	*length += sizeof(header);
	return bytes;
}

int baseline_save(const struct changeset *changeset, const struct baseline *baseline, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	size_t length;
	const char *bytes = encode(&scratch, baseline, &length);

	return changeset_write(changeset, CHANGESET_BASELINE, bytes, length, err);
}

/* Nothing of an image counts until it is flushed, so its first baseline goes to the disk with it (flush.h).
 */
static int save_first(const struct changeset *changeset, const struct baseline *baseline, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	size_t length;

	if (!changeset_has_image(changeset->record))
		return baseline_save(changeset, baseline, err);

	const char *bytes = encode(&scratch, baseline, &length);
	return file_replace(changeset->fd, CHANGESET_BASELINE, bytes, length, 0600, err) < 0
	               ? fail_context(err, "%s", changeset->path)
	               : 0;
}

static int read_saved(struct oci_arena *arena, const struct changeset *changeset, struct baseline *baseline,
                      struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	size_t length;
	const char *bytes =
		file_read(&scratch, changeset->fd, CHANGESET_BASELINE, MAX_BASELINE, &length, err);

	if (!bytes)
		return -1;

	size_t skipped = parse_header(bytes, length, &baseline->start);
	return inventory_decode(arena, bytes + skipped, length - skipped, &baseline->tree, err);
}

/* The lister's file is the earlier listing, and so raises fewer doubts. Either is sound. */
static int fill_in(struct oci_arena *arena, const struct changeset *changeset, int workspace_fd,
                   const struct inventory *scope, struct baseline *baseline, struct error *err)
{
	autoclose int fd = open_entry(changeset->fd, CHANGESET_INVENTORY, O_RDONLY);
	struct inventory listing;
	struct ctime_rule rule;

	if (!inventory_file_is_for(fd, &baseline->start) ||
	    inventory_file_read(arena, fd, scope, &listing, &rule, err) < 0) {
		if (inventory_scan_part(arena, workspace_fd, scope, 0, &listing, err) < 0)
			return fail_context(err, "read %s", changeset->record->workspace);
		rule = start_time_rule(&baseline->start, workspace_fd);
	}
	doubts_fill_in(arena, &baseline->tree, scope, &listing, &rule);
	return 0;
}

/*
 * What was filled in must be saved before a commit goes on, since the baseline's order gives the names in its
 * stage. The layer no longer changes then, so neither does the baseline.
 */
int baseline_load(struct oci_arena *arena, const struct changeset *changeset, const struct inventory *scope,
                  struct baseline *baseline, struct error *err)
{
	if (read_saved(arena, changeset, baseline, err) < 0)
		return -1;
	if (!start_time_is_set(&baseline->start))
		return 0;

	bool grows = doubts_need_listing(&baseline->tree, scope);
	autoclose int workspace_fd = changeset_open_workspace(changeset, err);
	if (workspace_fd < 0)
		return grows ? -1 : 0;
	if (grows && fill_in(arena, changeset, workspace_fd, scope, baseline, err) < 0)
		return -1;
	index_copies_fill(changeset->fd, workspace_fd, &baseline->tree);
	FOR_EACH (node, baseline->tree) {
		(*node)->origin = NULL;
		(*node)->now = NULL;
	}
	return grows && baseline_save(changeset, baseline, err) < 0 && !changeset->reviewing ? -1 : 0;
}

int baseline_cover(const struct changeset *changeset, const struct inventory *scope, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct baseline baseline;

	if (baseline_read_start(changeset, &baseline.start, err) < 0)
		return -1;
	return start_time_is_set(&baseline.start) ? baseline_load(&scratch, changeset, scope, &baseline, err)
	                                          : 0;
}

/* The start time has just been taken, if there is one. */
static int scan(struct oci_arena *arena, int workspace_fd, const struct inventory *scope,
                struct baseline *baseline, struct error *err)
{
	if (start_time_is_set(&baseline->start)) {
		if (inventory_scan_part(arena, workspace_fd, scope, BUDGET, &baseline->tree, err) < 0)
			return -1;
		if (!start_time_is_behind(&baseline->tree))
			return 0;
	}
	return inventory_scan(arena, workspace_fd, NULL, &baseline->tree, err);
}

int baseline_scan_again(struct oci_arena *arena, int workspace_fd, const struct inventory *scope,
                        struct baseline *baseline, struct error *err)
{
	if (start_time_is_set(&baseline->start)) {
		baseline->start = start_time_take(workspace_fd);
		if (!start_time_is_set(&baseline->start))
			return fail(err,
			            "the workspace is on another filesystem now, or /proc is not mounted");
	}
	return scan(arena, workspace_fd, scope, baseline, err) < 0 ? fail_context(err, "read the workspace")
	                                                           : 0;
}

static bool is_complete(const struct inventory *tree)
{
	FOR_EACH (node, *tree)
		if (node_is_unlisted(*node))
			return false;
	return true;
}

int baseline_take(const struct changeset *changeset, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int fd = changeset_open_workspace(changeset, err);

	if (fd < 0)
		return -1;

	struct baseline baseline = { .start = start_time_take(fd) };
	if (scan(&scratch, fd, &SCOPE_NONE, &baseline, err) < 0)
		return fail_context(err, "read %s", changeset->record->workspace);
	if (is_complete(&baseline.tree)) {
		baseline.start = (struct start_time){ 0 };
		index_copies_save(changeset->fd, fd, &baseline.tree, false);
	}
	return save_first(changeset, &baseline, err);
}

int baseline_take_again(const struct changeset *changeset, const struct inventory *scope, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int fd = changeset_open_workspace(changeset, err);
	struct baseline baseline;

	if (fd < 0 || baseline_read_start(changeset, &baseline.start, err) < 0 ||
	    baseline_scan_again(&scratch, fd, scope, &baseline, err) < 0 ||
	    baseline_save(changeset, &baseline, err) < 0)
		return -1;
	index_copies_save(changeset->fd, fd, &baseline.tree, false);
	return 0;
}

/* A baseline is replaced when it is filled in, but keeps its start time. */
bool baseline_is_shared(const struct changeset *one, const struct changeset *other)
{
	struct start_time starts[2];
	struct stat files[2];
	struct error ignored;

	if (baseline_read_start(one, &starts[0], &ignored) < 0 ||
	    baseline_read_start(other, &starts[1], &ignored) < 0)
		return false;
	if (start_time_is_set(&starts[0]))
		return memcmp(&starts[0], &starts[1], sizeof(*starts)) == 0;
	return fstatat(one->fd, CHANGESET_BASELINE, &files[0], 0) == 0 &&
	       fstatat(other->fd, CHANGESET_BASELINE, &files[1], 0) == 0 &&
	       files[0].st_ino == files[1].st_ino;
}

/* Once a commit has begun to rename, the baseline's order gives the names in its stage, and must stay. */
int baseline_note_file(const struct changeset *changeset, const char *directory, const char *name,
                       struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const struct changeset_record *record = changeset->record;
	struct baseline baseline;
	char real[PATH_MAX];

	if (!realpath(directory, real))
		return fail_errno(err, "find %s", directory);
	if (record->phase != PHASE_STAGE || !path_within(real, record->workspace))
		return 0;

	const char *relative = real + strlen(record->workspace);
	struct inventory scope = scope_of_path(&scratch, relative, false);
	if (baseline_load(&scratch, changeset, &scope, &baseline, err) < 0)
		return -1;

	struct node *parent = inventory_find(&baseline.tree, relative);
	if (!node_is_directory(parent) || parent->facts.flags & (NODE_MOUNT | NODE_UNREADABLE))
		return 0;

	autoclose int dir_fd = open(real, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir_fd < 0)
		return fail_errno(err, "open %s", real);
	return inventory_put(&scratch, &baseline.tree, parent, dir_fd, name, err) < 0
	               ? -1
	               : baseline_save(changeset, &baseline, err);
}

int baseline_plan(const struct changeset *changeset, int upper_fd, struct changes_plan *plan,
                  struct error *err)
{
	struct baseline baseline;

	*plan = (struct changes_plan){ changeset->arena, .off_limits = changeset->record->off_limits,
		                       .left_out = changeset->left_out };
	if (inventory_scan(plan->arena, upper_fd, changeset_marks(changeset->record), &plan->upper, err) ==
	            0 &&
	    baseline_load(plan->arena, changeset, &plan->upper, &baseline, err) == 0) {
		plan->baseline = baseline.tree;
		if (changes_decide(plan, err) == 0)
			return 0;
	}
	return fail_context(err, "read the changes in %s", changeset->path);
}
