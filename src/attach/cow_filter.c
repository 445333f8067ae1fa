#include "attach/cow_filter.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "git/files.h"
#include "git/index.h"
#include "overlay/baseline.h"
#include "overlay/commit.h"
#include "overlay/index_copies.h"
#include "overlay/layer.h"
#include "protect/move.h"
#include "protect/sweep.h"

/* An editor on the host may refresh the index again at any time. */
#define MAX_ATTEMPTS 3

static void use_ledger(const struct cow_filter *filter)
{
	filter->changeset->left_out = (struct left_out){ filter->ledger.denied, filter->ledger.stale };
}

/*
 * The content of a renamed directory is not in the upper layer, so leaving it out would lose it. It is
 * applied, and the sweep that follows moves it away.
 */
static int let_renames_through(struct cow_filter *filter, struct error *err)
{
	const struct changeset *changeset = filter->changeset;
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings all = filter->ledger.denied;
	struct inventory upper;

	if (!changeset->record->privileged || all.len == 0)
		return 0;
	if (inventory_scan(&scratch, filter->upper_fd, MARKS_TRUSTED, &upper, err) < 0)
		return -1;

	bool *has_rename = mem_array(&scratch, upper.len, sizeof(bool));
	for (size_t i = upper.len - 1; i > 0; i--) {
		has_rename[i] |= upper.items[i]->redirect != NULL;
		has_rename[upper.items[i]->parent->index] |= has_rename[i];
	}
	filter->ledger.denied = (struct oci_strings){ 0 };
	FOR_EACH (path, all) {
		const struct node *node = inventory_find(&upper, *path);

		if (!node || !has_rename[node->index] ||
		    oci_strings_contain(&filter->ledger.known,
		                        path_from(&scratch, changeset->record->workspace, *path)))
			LIST_APPEND(changeset->arena, filter->ledger.denied, *path);
	}
	return 0;
}

int cow_filter_open(struct changeset *changeset, int upper_fd, struct cow_filter *filter, struct error *err)
{
	const struct changeset_record *record = changeset->record;
	struct survey host;

	*filter = (struct cow_filter){ changeset, .upper_fd = upper_fd };
	if (record->phase != PHASE_STAGE) {
		if (ledger_load(changeset->arena, changeset->fd, &filter->ledger, err) < 0)
			return -1;
	} else if (record->protection) {
		if (survey_take(changeset->arena, record->protection, &host, err) < 0)
			return -1;
		filter->ledger = survey_ledger(&host);
		if (sweep_layer(changeset->arena, &host, upper_fd, &filter->ledger.denied, err) < 0 ||
		    let_renames_through(filter, err) < 0)
			return -1;
	}
	use_ledger(filter);
	return 0;
}

static bool is_untouched_since(const char *path, const struct stat *then)
{
	struct stat now;

	return lstat(path, &now) == 0 && now.st_ino == then->st_ino &&
	       now.st_ctim.tv_sec == then->st_ctim.tv_sec && now.st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

/*
 * git status rewrites the index to update the file times in it. If one side has done no more than that, the
 * other side's index is the result. Returns whether the conflict is gone.
 */
static bool settle_index(struct cow_filter *filter, const struct node *node)
{
	const struct changeset *changeset = filter->changeset;
	autoarena struct oci_arena scratch = { 0 };
	const char *relative = node_path(changeset->arena, node);
	const char *path = path_from(&scratch, changeset->record->workspace, relative);
	const char *directory = path_parent(&scratch, path);
	struct error ignored;
	struct stat status;
	autoclose int host_fd = git_open_file(path), copy_fd = index_copies_open(changeset->fd, relative);
	autoclose int own_fd =
		inroot_open_literal(filter->upper_fd, relative, O_RDONLY | O_NONBLOCK, &ignored);

	if (host_fd < 0 || fstat(host_fd, &status) < 0)
		return false;

	struct git_entries hosts = git_index_entries(&scratch, directory, host_fd),
			   sandboxes = git_index_entries(&scratch, directory, own_fd),
			   original = git_index_entries(&scratch, directory, copy_fd);
	if (git_entries_equal(sandboxes, hosts) || git_entries_equal(sandboxes, original)) {
		LIST_APPEND(changeset->arena, filter->ledger.stale, relative);
		return true;
	}
	return git_entries_equal(hosts, original) && is_untouched_since(path, &status) &&
	       baseline_note_file(changeset, directory, node->name, &ignored) == 0;
}

static bool is_only_refreshed(const struct cow_filter *filter, const struct node *node)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *relative = node_path(&scratch, node);
	const char *directory =
		path_parent(&scratch, path_from(&scratch, filter->changeset->record->workspace, relative));
	struct error ignored;
	autoclose int copy_fd = index_copies_open(filter->changeset->fd, relative);
	autoclose int own_fd =
		inroot_open_literal(filter->upper_fd, relative, O_RDONLY | O_NONBLOCK, &ignored);

	return git_entries_equal(git_index_entries(&scratch, directory, own_fd),
	                         git_index_entries(&scratch, directory, copy_fd));
}

void cow_filter_drop_refreshed(const struct cow_filter *filter, struct differences *changes)
{
	size_t kept = 0;

	FOR_EACH (change, *changes)
		if (!text_equal(change->what, "changed") || !change->node->covered ||
		    !index_copies_applies(change->node->covered) || !is_only_refreshed(filter, change->node))
			changes->items[kept++] = *change;
	changes->len = kept;
}

static bool settle_indexes(struct cow_filter *filter, const struct differences *conflicts)
{
	bool settled = false;

	if (filter->changeset->record->phase == PHASE_STAGE)
		FOR_EACH (conflict, *conflicts)
			settled |=
				index_copies_applies(conflict->node) && settle_index(filter, conflict->node);
	return settled;
}

static int try_commit(const struct cow_filter *filter, bool force, struct differences *conflicts,
                      struct error *err)
{
	const struct changeset *changeset = filter->changeset;
	size_t length;
	const char *bytes = ledger_encode(changeset->arena, &filter->ledger, &length);

	use_ledger(filter);
	*conflicts = (struct differences){ 0 };
	if (changeset->record->phase == PHASE_STAGE &&
	    changeset_write(changeset, LEDGER_FILE, bytes, length, err) < 0)
		return -1;
	return commit_apply(changeset, filter->upper_fd, force, conflicts, err);
}

/* A renamed directory or a new symlink can bring a file that the workspace had to a protected place. */
static int sweep_workspace(const struct cow_filter *filter, struct error *err)
{
	const struct changeset *changeset = filter->changeset;
	struct oci_strings within = { 0 };
	struct sweep sweep = { changeset->record->protection, &filter->ledger, &within,
		               .id = basename(changeset->path) };

	LIST_APPEND(changeset->arena, within, changeset->record->workspace);
	int result = sweep_run(changeset->arena, &sweep, err);
	sweep_warn(&sweep);
	return result;
}

/* It may be a file of the user's that the command has renamed. */
static int keep_left_out(const struct cow_filter *filter, struct error *err)
{
	const struct changeset *changeset = filter->changeset;

	if (filter->ledger.denied.len == 0)
		return 0;

	const char *place = move_choose_place(changeset->arena, changeset->record->protection->store,
	                                      basename(changeset->path), err);
	if (!place || move_copy_from_layer(filter->upper_fd, &filter->ledger.denied, place, err) < 0)
		return fail_context(err, "keep the protected paths that are left out");
	log_warning("protected paths were left out: %s; they are in %s",
	            sweep_name_paths(changeset->arena, &filter->ledger.denied), place);
	return 0;
}

int cow_filter_commit(struct cow_filter *filter, bool force, struct differences *conflicts, struct error *err)
{
	for (int attempt = 1; try_commit(filter, force, conflicts, err) < 0; attempt++)
		if (attempt == MAX_ATTEMPTS || !settle_indexes(filter, conflicts))
			return -1;
	if (!filter->changeset->record->protection)
		return 0;
	return sweep_workspace(filter, err) < 0 ? -1 : keep_left_out(filter, err);
}

struct foresight {
	struct oci_arena *arena;
	const char *changeset_path;
	const struct survey *host;
};

static int list_left_out(void *context, struct oci_strings *paths, struct error *err)
{
	const struct foresight *foresight = context;
	autochangeset struct changeset changeset = CHANGESET_CLOSED;

	/* A commit or a delete may have come first. */
	if (changeset_open(foresight->arena, foresight->changeset_path, &changeset, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	if (!changeset.record)
		return 0;

	autoclose int upper_fd = layer_open_upper(&changeset, false, err);
	return upper_fd < 0 ? -1 : sweep_layer(foresight->arena, foresight->host, upper_fd, paths, err);
}

int cow_filter_foresee(struct oci_arena *arena, const char *changeset_path, const struct survey *host,
                       struct oci_strings *paths, struct error *err)
{
	return ledger_collect(arena, "the process that reads the held-back changes", list_left_out,
	                      &(struct foresight){ arena, changeset_path, host }, paths, err);
}
