#include "attach/cow.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "attach/cow_filter.h"
#include "attach/cow_job.h"
#include "attach/cow_part.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "config/validate.h"
#include "ns/idmap.h"
#include "overlay/commit.h"
#include "overlay/layer.h"
#include "overlay/part.h"
#include "overlay/revision.h"

/* For a sandbox that was killed a moment ago. */
#define STOP_TIMEOUT_MS 1000
#define MAX_NAMED_CONFLICTS 3

static const char *home_of(const struct runtime *runtime, struct error *err)
{
	return changeset_home(runtime->arena, runtime->root, runtime_is_host_root(runtime), err);
}

static const char *path_of(const struct container *container)
{
	struct error none;

	if (container->record)
		return container->record->changeset;

	const char *home =
		config_validate_id(container->id, &none) < 0 ? NULL : home_of(container->runtime, &none);
	return home ? path_from(container->runtime->arena, home, container->id) : NULL;
}

bool cow_exists(const struct container *container)
{
	const char *path = path_of(container);

	/*
	 * If the record names a changeset it counts as existing, so an unmounted store is not taken for an
	 * empty one.
	 */
	return path && (container->record || access(path, F_OK) == 0);
}

int cow_list(const struct runtime *runtime, struct oci_strings *ids, struct error *err)
{
	const char *home = home_of(runtime, err);

	if (!home)
		return -1;
	return state_dir_list(runtime->arena, home, ids, err) < 0 && err->errnum != ENOENT ? -1 : 0;
}

static int open_changeset(const struct container *container, struct changeset *changeset, struct error *err)
{
	return revision_open_changeset(container->runtime->arena, path_of(container), changeset, err);
}

int cow_open(const struct runtime *runtime, const char *id, struct container *container,
             struct changeset *changeset, struct error *err)
{
	bool found = container_open(runtime, id, STATE_EXCLUSIVE, container, err) == 0;

	if (!found && err->kind != ERROR_NOT_FOUND)
		return -1;
	if (cow_exists(container))
		return open_changeset(container, changeset, err);
	return found ? fail(err, "%s holds no changes back; a sandbox does with --cow or --disk", id) : -1;
}

bool cow_is_running(const struct container *container)
{
	return container->pidfd >= 0 && fd_wait(container->pidfd, POLLIN, 0) == 0;
}

int cow_await_stop(const struct container *container, struct error *err)
{
	if (container->pidfd >= 0 && fd_wait(container->pidfd, POLLIN, STOP_TIMEOUT_MS) <= 0)
		return fail(
			err,
			"sandbox %s is still running; end it first with runa kill %s KILL, or pass --keep",
			container->id, container->id);
	return 0;
}

int cow_check_settled(const struct changeset *changeset, struct error *err)
{
	const char *id = basename(changeset->path);

	if (!changeset->record)
		return fail(err, "%s holds no changes back; remove what is left with runa delete %s", id, id);
	if (part_find_interrupted(changeset))
		return fail(err, "a commit of %s was interrupted; run that again first", id);
	return 0;
}

static int stop(struct container *container, struct error *err)
{
	return container->dir_fd < 0 ? 0 : container_stop(container, err);
}

/*
 * The first release's layer holder does not flush its image. So this takes the mount from it, and calls
 * syncfs itself.
 */
static int stop_and_flush(struct container *container, const struct changeset *changeset, struct error *err)
{
	const struct changeset_record *record = changeset->record;
	autoflush struct flush_fds fds = FLUSH_FDS_NONE;
	autoclose int layer_fd = -1;

	if (record && !record->holder && changeset_has_image(record) &&
	    holder_ask(changeset, &layer_fd, err) < 0)
		return -1;
	if ((layer_fd >= 0 && flush_open(changeset, layer_fd, -1, &fds, err) < 0) || stop(container, err) < 0)
		return -1;
	return layer_fd < 0 ? 0 : flush_layer(changeset->fd, &fds, err);
}

/* The changeset is removed last: if this is interrupted, it alone is enough to run commit or delete again. */
static int remove_both(struct container *container, struct changeset *changeset, struct error *err)
{
	if (container->dir_fd >= 0 && container_destroy(container, err) < 0)
		return -1;
	holder_end(changeset);
	return changeset_remove(changeset, err);
}

static int apply(struct changeset *changeset, bool force, struct differences *conflicts, struct error *err)
{
	struct cow_filter filter;

	if (idmap_gain_own_files(err) < 0)
		return -1;
	if (!changeset->record)
		return 0;
	if (part_discard(changeset, err) < 0)
		return -1;
	if (has_entry(changeset->fd, CHANGESET_PART) || has_entry(changeset->fd, CHANGESET_INHERITED))
		return cow_part_commit(changeset, &(struct part_request){ .force = force }, conflicts, err);

	int untouched = layer_is_untouched(changeset, err);
	if (untouched != 0)
		return untouched < 0 ? -1 : 0;

	autoclose int upper_fd = layer_open_upper(changeset, true, err);
	if (upper_fd < 0 || cow_filter_open(changeset, upper_fd, &filter, err) < 0)
		return -1;
	return cow_filter_commit(&filter, force, conflicts, err);
}

/* The changes of --disk are tried once. After a failure they are held back, as those of --cow are. */
static int hold_after_failure(const struct container *container, const struct changeset *changeset,
                              struct error *err)
{
	const char *id = container->id;
	struct error later;

	if (changeset->record && changeset_hold(changeset, &later) < 0)
		return fail_cure(err, "%s; the next runa delete %s tries to apply them again", later.message,
		                 id);
	if (err->kind == ERROR_CHANGES_LOST)
		return fail_cure(err, "remove what is left with runa delete %s", id);
	if (part_find_interrupted(changeset))
		return fail_cure(
			err, "the changes are partly applied and none is lost: finish with runa commit %s",
			id);
	return fail_cure(
		err,
		"the changes are kept: see runa diff %s, then try runa commit %s again (--force overrules the "
		"host), or discard them with runa delete %s",
		id, id, id);
}

int cow_commit(struct container *container, struct changeset *changeset, bool force,
               struct differences *conflicts, struct error *err)
{
	if (cow_await_stop(container, err) < 0 || stop(container, err) < 0)
		return -1;
	if (apply(changeset, force, conflicts, err) < 0)
		return hold_after_failure(container, changeset, err);
	return remove_both(container, changeset, err);
}

static void name_conflicts(struct oci_arena *arena, const struct differences *conflicts, struct error *err)
{
	struct oci_strings names = { 0 };

	for (size_t i = 0; i < conflicts->len && i < MAX_NAMED_CONFLICTS; i++)
		LIST_APPEND(arena, names,
		            mem_format(arena, "%.100s",
		                       text_printable(arena, node_path(arena, conflicts->items[i].node))));
	if (names.len)
		error_append(err, "among them %s", text_join(arena, &names, ", "));
}

static int apply_when_due(struct container *container, struct changeset *changeset, struct error *err)
{
	struct differences conflicts = { 0 };

	if (stop_and_flush(container, changeset, err) == 0 && apply(changeset, false, &conflicts, err) == 0)
		return remove_both(container, changeset, err);
	name_conflicts(changeset->arena, &conflicts, err);
	error_prefix(err, "apply the changes");
	return hold_after_failure(container, changeset, err);
}

static int discard(struct container *container, struct changeset *changeset, bool force, struct error *err)
{
	const struct changeset_record *interrupted = part_find_interrupted(changeset);
	struct error problem;

	if (interrupted && !force)
		return fail(err,
		            "a commit of %s was interrupted; finish it with runa commit, or pass --force",
		            container->id);
	if (stop(container, err) < 0)
		return -1;
	/*
	 * Only a directory of mode 000 needs the user namespace, and removing that reports its own failure.
	 */
	if (idmap_gain_own_files(&problem) < 0)
		log_debug("%s", problem.message);
	if (interrupted)
		log_warning("%s is partly changed; what was taken out or not yet put in is in %s there",
		            interrupted->workspace, interrupted->stage);
	else if (changeset->record &&
	         (commit_clear_stage(changeset, &problem) < 0 || part_discard(changeset, &problem) < 0))
		log_warning("%s", problem.message);
	return remove_both(container, changeset, err);
}

static int fail_without_changeset(const struct container *container, struct error *err)
{
	return fail(
		err,
		"sandbox %s is removed, but its changes are not in %s, so none was applied; if the store is only "
		"unmounted, mount it and run runa commit %s",
		container->id, container->record->changeset, container->id);
}

/*
 * The container is removed anyway, or its id could never be freed. It is an error only with --disk, whose
 * changes delete may have been meant to apply.
 */
static int destroy_without_changeset(struct container *container, struct error *err)
{
	const struct record *record = container->record;

	if (container->dir_fd >= 0 && container_destroy(container, err) < 0)
		return -1;
	return record && record->ready && record->disk_cap ? fail_without_changeset(container, err) : 0;
}

/*
 * st_nlink is 0 if a concurrent delete or commit came first, since those remove the state before the
 * changeset.
 */
static int conclude_without_changeset(struct container *container, struct error *err)
{
	struct stat state;

	if (fstat(container->dir_fd, &state) == 0 && state.st_nlink == 0)
		return 0;
	return container_destroy(container, err) < 0 ? -1 : fail_without_changeset(container, err);
}

/* Whoever has begun to apply a part does not want the rest applied with it. */
static bool is_due(const struct changeset *changeset)
{
	autochangeset struct changeset part = CHANGESET_CLOSED;
	struct error ignored;

	return changeset->record && changeset->record->apply_at_exit &&
	       !(part_open(changeset, &part, &ignored) > 0 && part.record->phase != PHASE_STAGE &&
	         part_is_partial(&part));
}

int cow_delete(struct container *container, bool force, struct error *err)
{
	autochangeset struct changeset changeset = CHANGESET_CLOSED;

	if (open_changeset(container, &changeset, err) < 0) {
		if (err->kind == ERROR_NOT_FOUND)
			return destroy_without_changeset(container, err);
		/* A read that failed may work next time, so only a record that makes no sense is given up. */
		if (!force || err->kind != ERROR_DAMAGED)
			return -1;
		log_warning("the changes are discarded: %s", err->message);
	}
	if (is_due(&changeset))
		return apply_when_due(container, &changeset, err);
	return discard(container, &changeset, force, err);
}

static int cover_layer(void *context, struct error *err)
{
	const struct changeset *changeset = context;
	autoclose int upper_fd = layer_open_upper(changeset, true, err);
	struct inventory upper;

	if (upper_fd < 0 ||
	    inventory_scan(changeset->arena, upper_fd, changeset_marks(changeset->record), &upper, err) < 0)
		return -1;
	return upper.len == 1 ? 0 : baseline_cover(changeset, &upper, err);
}

/* False also if that takes a mount or a user namespace to tell. */
static bool is_plainly_empty(const struct changeset *changeset)
{
	autoclosedir DIR *upper = dir_open(changeset->fd, CHANGESET_LAYER "/upper");

	return upper && !dir_next(upper) && errno == 0;
}

/*
 * Lists the directories that the command has changed, so that what the host does from now on raises no doubt.
 * If that fails, diff and commit list them.
 */
static void complete_baseline(struct changeset *changeset)
{
	struct error problem;

	if (changeset->record->version != CHANGESET_VERSION_PARTIAL)
		return;
	lister_end(changeset);
	if (!is_plainly_empty(changeset) &&
	    cow_job_run(changeset->arena, (struct cow_job){ cover_layer, changeset, NULL }, &problem) < 0)
		log_debug("%s", problem.message);
}

/* Waits for the layer holder's flush, so that exit status 0 means that the changes are safely held back. */
static int keep(const struct container *container, struct changeset *changeset, struct error *err)
{
	int in_memory = layer_await_flush(changeset, err);

	if (in_memory < 0 || changeset_hold(changeset, err) < 0)
		return hold_after_failure(container, changeset, err);
	complete_baseline(changeset);
	if (in_memory)
		log_warning("the changes could not be copied to %s, and last only until the machine stops",
		            changeset->path);
	return 0;
}

int cow_conclude(struct container *container, bool failed, struct report *report, struct error *err)
{
	autochangeset struct changeset changeset = CHANGESET_CLOSED;
	int result = container_stop(container, err) < 0 ? -1 : open_changeset(container, &changeset, err);

	if (result < 0 && err->kind == ERROR_NOT_FOUND)
		return conclude_without_changeset(container, err);
	if (result == 0 && changeset.record)
		result = changeset.record->apply_at_exit && !failed
		                 ? apply_when_due(container, &changeset, err)
		                 : keep(container, &changeset, err);
	if (result < 0 && changeset.record)
		lister_end(&changeset);
	if (changeset.record ? result == 0 || err->kind != ERROR_CHANGES_LOST : changeset.fd < 0) {
		report->held_id = container->id;
		report->changeset = container->record->changeset;
	}
	return result;
}

void cow_note_file(const char *changeset_path, const char *directory, const char *name)
{
	autoarena struct oci_arena scratch = { 0 };
	autochangeset struct changeset changeset = CHANGESET_CLOSED;
	struct error problem;
	int result = changeset_open(&scratch, changeset_path, &changeset, &problem);

	if (result == 0 && changeset.record)
		result = baseline_note_file(&changeset, directory, name, &problem);
	if (result < 0 && problem.errnum != ENOENT)
		log_warning("commit may take %s for a change of the host's: %s", name, problem.message);
}

void cow_abandon(struct oci_arena *arena, const struct cow_request *cow)
{
	autochangeset struct changeset changeset = CHANGESET_CLOSED;
	struct error problem;

	if (!cow || !cow->made || changeset_open(arena, cow->path, &changeset, &problem) < 0)
		return;
	holder_end(&changeset);
	changeset_remove(&changeset, &problem);
}
