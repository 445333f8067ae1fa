#include "overlay/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/quantity.h"
#include "overlay/apply.h"
#include "overlay/baseline.h"
#include "overlay/lock.h"
#include "overlay/scope.h"
#include "overlay/tree_walker.h"

struct commit {
	const struct changeset *changeset;
	struct changeset_record *record;
	struct changes_plan plan;
	struct apply apply;
	bool force;
	struct differences *conflicts;
	struct workspace_lock lock;
};

static void commit_close(struct commit *commit)
{
	fd_close(&commit->apply.stage_fd);
	fd_close(&commit->apply.target_fd);
	workspace_unlock(&commit->lock);
}

static int check_conflicts(const struct commit *commit, struct error *err)
{
	const struct changeset_record *record = commit->record;
	struct oci_arena *arena = commit->plan.arena;
	struct inventory now, scope = commit->plan.upper;

	if (record->stage)
		scope = scope_join(arena, scope, scope_of_path(arena, record->stage, true));
	if (inventory_scan_part(arena, commit->apply.target_fd, &scope, 0, &now, err) < 0)
		return fail_context(err, "read %s", record->workspace);

	const struct node *stage = record->stage ? node_child(now.items[0], record->stage) : NULL;
	struct conflicts found = conflicts_find(&commit->plan, &now, record->phase, stage);
	if (found.list.len == 0 || (commit->force && !found.binding))
		return 0;
	*commit->conflicts = found.list;
	if (found.binding)
		return fail(err, "the changes reach a mount point or an unreadable directory in %s",
		            record->workspace);
	return fail(err, "the host has changed %zu of the same files since the sandbox started",
	            found.list.len);
}

static int check_growth(const struct commit *commit, struct error *err)
{
	uint64_t cap = commit->record->cap;

	if (!cap || commit->force || changes_growth(&commit->plan) <= cap)
		return 0;
	return fail(err, "with their directories, the changes would take more than the %s of --disk",
	            quantity_format_bytes(commit->plan.arena, cap));
}

static int open_stage(struct commit *commit, struct error *err)
{
	const struct changeset_record *record = commit->record;
	struct stat status;

	commit->apply.stage_fd = open_entry(commit->apply.target_fd, record->stage, O_RDONLY | O_DIRECTORY);
	if (commit->apply.stage_fd < 0 || fstat(commit->apply.stage_fd, &status) < 0)
		return fail_errno(err, "open this commit's directory %s/%s", record->workspace,
		                  record->stage);
	if (status.st_uid != geteuid())
		return fail(err, "%s/%s is not the directory that this commit made", record->workspace,
		            record->stage);
	return 0;
}

/*
 * The name is saved before mkdirat, so a killed commit's stage can be found. It is random, so the command
 * cannot have taken it.
 */
static int make_stage(struct commit *commit, struct error *err)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return fail_errno(err, "make up a name");
	commit->record->stage = mem_format(commit->plan.arena, ".runa-commit-%016" PRIx64, random);
	if (changeset_save(commit->changeset, err) < 0)
		return -1;
	if (mkdirat(commit->apply.target_fd, commit->record->stage, 0700) < 0)
		return fail_errno(err, "write to %s", commit->record->workspace);
	return open_stage(commit, err);
}

/*
 * syncfs puts a phase's work on the disk before the record says that it is done. That can take long, so
 * conflicts are looked for again afterwards, while nothing has been replaced yet.
 */
static int advance(const struct commit *commit, struct error *err)
{
	if (syncfs(commit->apply.target_fd) < 0)
		return fail_errno(err, "write to %s", commit->record->workspace);
	if (commit->record->phase < PHASE_PLACE && check_conflicts(commit, err) < 0)
		return -1;
	commit->record->phase++;
	return changeset_save(commit->changeset, err);
}

static int stage(struct commit *commit, struct error *err)
{
	struct error later;

	if (check_growth(commit, err) < 0)
		return -1;
	if (make_stage(commit, err) == 0 && apply_stage(&commit->apply, err) == 0 &&
	    advance(commit, err) == 0)
		return 0;
	if (commit->record->phase == PHASE_STAGE)
		commit_clear_stage(commit->changeset, &later);
	return -1;
}

static int detach(struct commit *commit, struct error *err)
{
	return apply_detach(&commit->apply, err) < 0 ? -1 : advance(commit, err);
}

static int place(struct commit *commit, struct error *err)
{
	return apply_place(&commit->apply, err) < 0 ? -1 : advance(commit, err);
}

static int clean_up(struct commit *commit, struct error *err)
{
	if (inventory_remove(commit->apply.target_fd, commit->record->stage, err) < 0 ||
	    apply_finish(&commit->apply, err) < 0)
		return -1;
	return syncfs(commit->apply.target_fd) < 0 ? fail_errno(err, "write to %s", commit->record->workspace)
	                                           : 0;
}

static int (*const phases[])(struct commit *commit, struct error *err) = {
	[PHASE_STAGE] = stage,
	[PHASE_DETACH] = detach,
	[PHASE_PLACE] = place,
	[PHASE_TIDY] = clean_up,
};

int commit_clear_stage(const struct changeset *changeset, struct error *err)
{
	if (!changeset->record->stage)
		return 0;

	autoclose int fd = changeset_open_workspace(changeset, err);
	return fd < 0 ? -1 : inventory_remove(fd, changeset->record->stage, err);
}

/* Takes up an interrupted commit, or clears the way for a new one. */
static int begin(struct commit *commit, struct error *err)
{
	struct changeset_record *record = commit->record;

	if (record->phase == PHASE_TIDY || (record->phase != PHASE_STAGE && open_stage(commit, err) == 0))
		return 0;
	if (record->phase != PHASE_STAGE && (!commit->force || err->errnum != ENOENT))
		return fail_cure(err, "put it back, or start over with --force");
	record->phase = PHASE_STAGE;
	return commit_clear_stage(commit->changeset, err);
}

static int make_plan(struct commit *commit, struct error *err)
{
	if (baseline_plan(commit->changeset, commit->apply.upper_fd, &commit->plan, err) < 0)
		return -1;
	return commit->record->phase == PHASE_TIDY ? 0 : check_conflicts(commit, err);
}

/*
 * overlayfs also copies up the directories above a changed file, with their old modes. Those must not undo a
 * chmod by the host.
 */
static int adopt_host_modes(const struct commit *commit, struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(commit->plan.arena, commit->apply.upper_fd);

	FOR_EACH (item, commit->plan.upper) {
		const struct node *node = *item, *now = node->twin ? node->twin->now : NULL;

		if (!node_is_directory(now) || changes_mode(node) || now->facts.mode == node->facts.mode)
			continue;

		int fd = walker_go(&walker, node, err);
		if (fd < 0)
			return -1;
		if (fchmod(fd, now->facts.mode & ALLPERMS) < 0)
			return node_fail(node, "note the host's mode of", err);
	}
	return 0;
}

/* --force takes what the workspace holds now as the new baseline, so that nothing conflicts. */
static int rebase_if_forced(struct commit *commit, struct error *err)
{
	if (!commit->force || commit->record->phase != PHASE_STAGE)
		return 0;
	if (adopt_host_modes(commit, err) < 0 || changeset_save(commit->changeset, err) < 0 ||
	    baseline_take_again(commit->changeset, &commit->plan.upper, err) < 0)
		return -1;
	return make_plan(commit, err);
}

/*
 * Whoever can read one of the directories can hold the lock, and must not be able to block a commit for good.
 */
static int lock_target(struct commit *commit, struct error *err)
{
	if (workspace_lock(commit->changeset->arena, commit->apply.target_fd, &commit->lock, err) == 0)
		return 0;
	error_prefix(err, "lock %s", commit->record->workspace);
	if (!commit->force || err->kind != ERROR_TIMED_OUT)
		return -1;
	log_warning("%s; --force went on without the lock", err->message);
	return 0;
}

static int open_target(struct commit *commit, struct error *err)
{
	struct stat status;

	commit->apply.target_fd = changeset_open_workspace(commit->changeset, err);
	if (commit->apply.target_fd < 0)
		return -1;
	if (lock_target(commit, err) < 0)
		return -1;
	if (fstat(commit->apply.target_fd, &status) < 0)
		return fail_errno(err, "examine %s", commit->record->workspace);
	commit->apply.uid = commit->record->privileged ? status.st_uid : (uid_t)-1;
	commit->apply.gid = status.st_gid;
	return 0;
}

int commit_apply(const struct changeset *changeset, int upper_fd, bool force, struct differences *conflicts,
                 struct error *err)
{
	__attribute__((cleanup(commit_close))) struct commit commit = {
		changeset,
		changeset->record,
		.apply = { &commit.plan, upper_fd, -1, .target_fd = -1 },
		.force = force,
		.conflicts = conflicts,
	};

	if (open_target(&commit, err) < 0 || begin(&commit, err) < 0 || make_plan(&commit, err) < 0 ||
	    rebase_if_forced(&commit, err) < 0)
		return -1;
	for (size_t phase = commit.record->phase; phase < ARRAY_LEN(phases); phase++)
		if (phases[phase](&commit, err) < 0)
			return -1;
	return 0;
}
