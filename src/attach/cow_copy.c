#include "attach/cow_copy.h"

#include <string.h>
#include <unistd.h>

#include "attach/cow.h"
#include "attach/cow_filter.h"
#include "attach/cow_job.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "ns/idmap.h"
#include "overlay/layer.h"
#include "overlay/receipts.h"
#include "overlay/revision.h"
#include "protect/sweep.h"

/* Signals wait meanwhile, so that Ctrl-C does not leave the sandbox paused. */
static int while_frozen(const struct container *container, int (*run)(void *context, struct error *err),
                        void *context, struct error *err)
{
	struct error problem;
	sigset_t mask;

	if (!cow_is_running(container) || container->status == STATUS_PAUSED)
		return run(context, err);
	process_defer_signals(&mask);

	bool frozen = cgroup_freeze(container->record->cgroup, true, &problem) == 0;
	if (!frozen)
		log_warning("%s was not frozen, so a file that it is writing may be copied in part: %s",
		            container->id, problem.message);

	int result = run(context, err);
	if (result < 0 && !frozen)
		error_append(err, "if a command was writing, try again once it has ended");
	if (frozen && cgroup_freeze(container->record->cgroup, false, result < 0 ? &problem : err) < 0)
		result = -1;
	process_restore_signals(&mask);
	return result;
}

struct snapshot_job {
	const struct changeset *changeset;
	int upper_fd;
	uint64_t room;
	struct snapshot *snapshot;
};

static int copy_snapshot(void *context, struct error *err)
{
	const struct snapshot_job *job = context;

	return snapshot_copy(job->changeset, job->upper_fd, job->room, job->snapshot, err);
}

int cow_snapshot(const struct container *container, const struct changeset *changeset, const char *name,
                 struct snapshot *snapshot, struct error *err)
{
	struct snapshot_job job = { changeset, .snapshot = snapshot };

	if (cow_check_settled(changeset, err) < 0 || idmap_gain_own_files(err) < 0 ||
	    snapshot_plan(changeset, name, snapshot, &job.room, err) < 0)
		return -1;

	autoclose int upper_fd = job.upper_fd = layer_open_upper(changeset, !cow_is_running(container), err);
	if (upper_fd >= 0 && while_frozen(container, copy_snapshot, &job, err) == 0 &&
	    flush_so_far(changeset, upper_fd, err) == 0 && snapshot_publish(changeset, snapshot, err) == 0)
		return 0;
	revision_clear(changeset);
	return -1;
}

struct parent {
	struct container container;
	struct changeset changeset;
	const char *snapshot; /* or NULL */
};

static void parent_close(struct parent *parent)
{
	changeset_close(&parent->changeset);
	container_close(&parent->container);
}

#define autoparent __attribute__((cleanup(parent_close)))

static int parent_open(const struct runtime *runtime, const char *from, struct parent *parent,
                       struct error *err)
{
	const char *colon = strchrnul(from, ':');

	parent->snapshot = *colon ? colon + 1 : NULL;
	if (cow_open(runtime, mem_strndup(runtime->arena, from, (size_t)(colon - from)), &parent->container,
	             &parent->changeset, err) < 0)
		return -1;
	return cow_check_settled(&parent->changeset, err);
}

const struct changeset_record *cow_fork_find(const struct runtime *runtime, const char *from,
                                             struct error *err)
{
	autoparent struct parent parent = { CONTAINER_CLOSED, CHANGESET_CLOSED, NULL };

	if (parent_open(runtime, from, &parent, err) < 0 ||
	    (parent.snapshot && snapshot_check_exists(&parent.changeset, parent.snapshot, err) < 0))
		return NULL;
	return parent.changeset.record;
}

struct fork_job {
	struct parent *parent;
	const struct oci_mount *mount;
	const struct changeset *fork;
};

static bool holds_all(const struct oci_strings *list, const struct oci_strings *wanted)
{
	FOR_EACH (text, *wanted)
		if (!oci_strings_contain(list, *text))
			return false;
	return true;
}

static bool protects_as_much(const struct protection *fork, const struct protection *parent)
{
	return !parent ||
	       (fork && fork->project >= parent->project && holds_all(&fork->protect, &parent->protect) &&
	        holds_all(&fork->hide, &parent->hide) && holds_all(&parent->unprotect, &fork->unprotect));
}

/* What the parent's commit would leave out must not reach the host through a fork with fewer flags. */
static int leave_out_protected(struct changeset *from, int upper_fd, const struct changeset *fork,
                               struct error *err)
{
	struct cow_filter filter;

	if (protects_as_much(fork->record->protection, from->record->protection))
		return 0;
	if (cow_filter_open(from, upper_fd, &filter, err) < 0)
		return -1;
	if (from->left_out.protected.len)
		log_warning(
			"the parent's protected paths were not copied: %s; give the fork the same flags to keep them",
			sweep_name_paths(from->arena, &from->left_out.protected));
	return 0;
}

static int copy_layer_for_fork(void *context, struct error *err)
{
	const struct fork_job *job = context;
	struct parent *parent = job->parent;
	autochangeset struct changeset snapshot = CHANGESET_CLOSED;
	struct changeset *from = parent->snapshot ? &snapshot : &parent->changeset;
	autoclose int upper_fd = parent->snapshot
	                                 ? snapshot_open(&parent->changeset, parent->snapshot, &snapshot, err)
	                                 : layer_open_upper(from, !cow_is_running(&parent->container), err);
	autoflat struct flat_changes flat = FLAT_CLOSED;
	struct layer_source source;

	if (upper_fd < 0 ||
	    layer_source_for(changeset_marks(job->fork->record), upper_fd, job->mount, &source, err) < 0 ||
	    leave_out_protected(from, upper_fd, job->fork, err) < 0 ||
	    flat_read_to_rebase(from, upper_fd, NULL, &flat, err) < 0 ||
	    revision_add_rebased(job->fork, from, &flat, NULL, &source, err) < 0)
		return -1;
	return flush_so_far(from, upper_fd, err);
}

static int run_copy(void *context, struct error *err)
{
	const struct fork_job *job = context;

	return cow_job_run(job->fork->arena, (struct cow_job){ copy_layer_for_fork, context, NULL }, err);
}

static int note_inherited(void *context, struct error *err)
{
	const struct changeset *fork = ((const struct fork_job *)context)->fork;
	autoclose int upper_fd = open_directory(fork->fd, CHANGESET_LAYER "/upper", err);
	autoclose int layer_fd = upper_fd < 0 ? -1 : make_directory(fork->fd, CHANGESET_INHERITED, err);

	if (layer_fd < 0 || layer_copy_whole(changeset_marks(fork->record), upper_fd, layer_fd, err) < 0)
		return -1;
	return syncfs(layer_fd) < 0 ? fail_errno(err, "write %s", fork->path) : 0;
}

int cow_fork(const struct runtime *runtime, const char *from, const struct oci_mount *mount,
             const struct changeset *fork, struct error *err)
{
	autoparent struct parent parent = { CONTAINER_CLOSED, CHANGESET_CLOSED, NULL };
	struct fork_job job = { &parent, mount, fork };

	if (parent_open(runtime, from, &parent, err) < 0)
		return -1;

	const struct changeset_record *record = parent.changeset.record;
	if (!text_equal(record->workspace, fork->record->workspace) ||
	    record->privileged != fork->record->privileged)
		return fail(
			err,
			"%s has the workspace %s, or is another user's; fork it as that user, with no other workspace",
			parent.container.id, record->workspace);
	if ((parent.snapshot ? run_copy(&job, err) : while_frozen(&parent.container, run_copy, &job, err)) <
	            0 ||
	    receipts_share(&parent.changeset, fork, err) < 0)
		return -1;
	return cow_job_run(fork->arena, (struct cow_job){ note_inherited, &job, NULL }, err);
}

struct take_over_job {
	const struct changeset *changeset;
	const struct oci_mount *mount;
};

/* As a revision, since the files need the new sandbox's uid, and a capped layer is mounted only once. */
static int copy_own_layer(void *context, struct error *err)
{
	const struct take_over_job *job = context;
	const struct changeset *changeset = job->changeset;
	autochangeset struct changeset revision = CHANGESET_CLOSED;
	autoclose int upper_fd = layer_open_upper(changeset, true, err);
	struct layer_source source;

	if (upper_fd >= 0 &&
	    layer_source_for(changeset_marks(changeset->record), upper_fd, job->mount, &source, err) == 0 &&
	    inventory_scan(changeset->arena, upper_fd, source.marks, &source.tree, err) == 0 &&
	    revision_begin(changeset, &revision, err) == 0 &&
	    revision_add_layer(&revision, CHANGESET_LAYER, &source, err) == 0)
		return 0;
	revision_clear(changeset);
	return -1;
}

int cow_take_over(struct oci_arena *arena, const struct cow_request *cow, const struct oci_mount *mount,
                  struct changeset *changeset, struct error *err)
{
	autochangeset struct changeset revision = CHANGESET_CLOSED;
	struct take_over_job job = { changeset, mount };

	if (revision_open_changeset(arena, cow->path, changeset, err) < 0 ||
	    cow_check_settled(changeset, err) < 0)
		return -1;
	if (!text_equal(changeset->record->workspace, cow->record.workspace) ||
	    changeset->record->workspace_inode != cow->record.workspace_inode ||
	    changeset->record->cap != cow->record.cap)
		return fail(err, "the changes in %s are to another workspace; commit or delete them",
		            cow->path);
	if (cow_job_run(arena, (struct cow_job){ copy_own_layer, &job, NULL }, err) < 0 ||
	    changeset_nest(changeset, REVISION_SCRATCH, false, &revision, err) < 0 ||
	    revision_publish(changeset, &revision, err) < 0)
		return -1;
	return cow_clear_scratch(changeset, err);
}
