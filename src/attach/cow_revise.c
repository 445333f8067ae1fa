#include "attach/cow_revise.h"

#include <poll.h>
#include <string.h>

#include "attach/cow.h"
#include "attach/cow_job.h"
#include "attach/cow_part.h"
#include "attach/cow_remount.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "container/inside.h"
#include "overlay/layer.h"
#include "overlay/revision.h"
#include "overlay/snapshots.h"

#define EXIT_TIMEOUT_MS 200

static int check_can_go_on(const struct container *container, struct error *err)
{
	if (!cow_is_running(container) || !container->record->foreground)
		return 0;
	return fail(
		err,
		"sandbox %s runs one command, and would end with it; wait for that, or start one with --detach",
		container->id);
}

/* The mounts are checked before, to spare the commands, and after, since one may have moved a mount until
 * then. */
static int end_commands(struct container *container, const struct changeset *changeset, struct error *err)
{
	if (cow_is_running(container)) {
		if (cow_check_remount(container, changeset, err) == 0 &&
		    container_end_commands(container, err) == 0 &&
		    cow_check_remount(container, changeset, err) == 0)
			return 0;
		if (fd_wait(container->pidfd, POLLIN, EXIT_TIMEOUT_MS) <= 0)
			return -1;
	}
	return container->dir_fd < 0 ? 0 : container_stop(container, err);
}

/* Also after a failure: an earlier call, or the first step of this one, may have published a revision. */
static int go_on(struct container *container, const struct changeset *changeset, int result,
                 struct error *err)
{
	struct error problem;

	if (cow_clear_scratch(changeset, &problem) < 0)
		log_warning("%s", problem.message);
	if (!cow_is_running(container) || has_entry(changeset->fd, CHANGESET_PART) ||
	    revision_is_incomplete(changeset->fd))
		return result;
	/* A sandbox that ends meanwhile, as at its timeout, needs no overlay. Its init takes a moment to
	 * exit. */
	if (cow_remount(container, changeset, result < 0 ? &problem : err) == 0 ||
	    fd_wait(container->pidfd, POLLIN, EXIT_TIMEOUT_MS) > 0)
		return result;
	return result < 0 ? fail_cure(err, "%s", problem.message) : -1;
}

struct commit_job {
	struct changeset *changeset;
	struct part_request request;
	struct oci_strings conflicts;
};

static int check_selection(void *context, struct error *err)
{
	const struct commit_job *job = context;
	autoclose int upper_fd = layer_open_upper(job->changeset, false, err);

	return upper_fd < 0 ? -1 : part_check(job->changeset, upper_fd, &job->request.selection, err);
}

/* A conflict comes back as two texts: what it is, and its path, with a slash after a directory's. */
static int run_commit(void *context, struct error *err)
{
	struct commit_job *job = context;
	struct oci_arena *arena = job->changeset->arena;
	struct differences conflicts = { 0 };
	int result = cow_part_commit(job->changeset, &job->request, &conflicts, err);

	FOR_EACH (conflict, conflicts) {
		if (conflict->node->path_length > MAX_LISTED_PATH)
			continue;
		LIST_APPEND(arena, job->conflicts, conflict->what);
		LIST_APPEND(arena, job->conflicts,
		            mem_format(arena, "%s%s", node_path(arena, conflict->node),
		                       node_is_directory(conflict->node) ? "/" : ""));
	}
	return result;
}

static struct differences conflicts_from(struct oci_arena *arena, const struct oci_strings *texts)
{
	struct node *root = inventory_empty(arena).items[0];
	struct differences conflicts = { 0 };

	for (size_t i = 0; i + 1 < texts->len; i += 2) {
		const char *path = texts->items[i + 1];
		bool directory = path[strlen(path) - 1] == '/';
		struct node node = { mem_strndup(arena, path, strlen(path) - directory), root, .depth = 1,
			             .facts.mode = directory ? S_IFDIR : S_IFREG };

		LIST_APPEND(arena, conflicts, { texts->items[i], node_new(arena, node), NULL });
	}
	return conflicts;
}

static int explain(const struct changeset *changeset, bool has_conflicts, struct error *err)
{
	if (part_find_interrupted(changeset))
		return fail_cure(err,
		                 "the changes are partly applied and none is lost: run this commit again");
	if (has_conflicts)
		return fail_cure(
			err,
			"the changes are kept: leave those paths out, or overrule the host with --force");
	return -1;
}

int cow_commit_and_stay(struct container *container, struct changeset *changeset,
                        const struct selection *selection, bool force, struct differences *conflicts,
                        struct error *err)
{
	struct commit_job job = { changeset, .request = { *selection, force, .stays = true } };

	if (check_can_go_on(container, err) < 0 ||
	    ((!changeset->record || changeset->record->phase != PHASE_STAGE) &&
	     cow_check_settled(changeset, err) < 0))
		return -1;
	/* A mistyped path costs the sandbox no process. */
	if (cow_is_running(container) && !selection_is_all(selection) &&
	    !has_entry(changeset->fd, CHANGESET_PART) && !revision_is_unmounted(changeset->fd) &&
	    cow_job_run(changeset->arena, (struct cow_job){ check_selection, &job, NULL }, err) < 0)
		return -1;
	if (end_commands(container, changeset, err) < 0)
		return -1;
	job.request.running = cow_is_running(container);

	int result = cow_job_run(changeset->arena, (struct cow_job){ run_commit, &job, &job.conflicts }, err);
	*conflicts = conflicts_from(changeset->arena, &job.conflicts);
	if (result < 0)
		explain(changeset, conflicts->len, err);
	return go_on(container, changeset, result, err);
}

struct rollback_job {
	const struct changeset *changeset;
	const char *name;
	const struct oci_mount *mount;
};

static int prepare_rollback(void *context, struct error *err)
{
	const struct rollback_job *job = context;

	if (part_discard(job->changeset, err) == 0 &&
	    snapshot_prepare_rollback(job->changeset, job->name, job->mount, err) == 0)
		return 0;
	revision_clear(job->changeset);
	return -1;
}

/* The copy comes first, so that a full store or an unknown name changes nothing. */
int cow_rollback(struct container *container, struct changeset *changeset, const char *name,
                 struct error *err)
{
	autochangeset struct changeset revision = CHANGESET_CLOSED;
	struct rollback_job job = { changeset, name, NULL };

	if (cow_check_settled(changeset, err) < 0 || check_can_go_on(container, err) < 0)
		return -1;
	/* The snapshot may be of an earlier sandbox with this id, and another uid. */
	if (cow_is_running(container) && !(job.mount = cow_find_workspace(container, changeset->record, err)))
		return -1;
	if (cow_job_run(changeset->arena, (struct cow_job){ prepare_rollback, &job, NULL }, err) < 0)
		return -1;

	int result = end_commands(container, changeset, err);
	if (result == 0 && (result = changeset_nest(changeset, REVISION_SCRATCH, false, &revision, err)) == 0)
		result = revision_publish(changeset, &revision, err);
	return go_on(container, changeset, result, err);
}
