#include "attach/protection.h"

#include <errno.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "attach/attach.h"
#include "attach/cow_filter.h"
#include "audit/retention.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "container/inside.h"
#include "protect/covers.h"
#include "protect/sweep.h"

/* Execs share the lock of the container's directory, so the ledger has one of its own. */
#define LOCK_FILE LEDGER_FILE ".lock"

/* Returns the lock. */
static int open_ledger(const struct container *container, struct ledger *ledger, struct error *err)
{
	autoclose int fd = openat(container->dir_fd, LOCK_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return fail_errno(err, "lock the list of protected paths");
	return ledger_load(container->runtime->arena, container->dir_fd, ledger, err) < 0 ? -1 : fd_take(&fd);
}

/* Whether a process other than a detached sandbox's idle init is there, or may be. */
static bool has_commands(const struct container *container)
{
	const struct cgroup *cgroup = container->record->cgroup;
	struct oci_u32s pids;
	struct error ignored;

	if (container->pidfd < 0 || fd_wait(container->pidfd, POLLIN, 0) > 0)
		return false;
	return !cgroup_exists(cgroup) ||
	       cgroup_pids(container->runtime->arena, cgroup, &pids, &ignored) < 0 || pids.len > 1;
}

static void deny(struct container *container, const struct audit_event *event)
{
	struct attach_state *state = attach_state(container);

	LIST_APPEND(container->runtime->arena, state->protection_denials, *event);
	if (state->auditing)
		audit_log_add(&state->sink.log, event);
}

/* A supervisor ends its log once it has killed every process. */
static uint64_t time_of_stop(const struct container *container)
{
	autoarena struct oci_arena scratch = { 0 };
	struct log_lines lines = { 0 };
	struct error ignored;
	struct stat status;
	off_t offset = 0;

	if (container->status != STATUS_STOPPED || !container->record->supervisors.len)
		return 0;

	autoclose int fd =
		retention_open(container->runtime->root, LOG_LATEST, container->id, O_RDONLY, &ignored);
	if (fd < 0 || audit_log_read(&scratch, fd, &offset, &lines, &ignored) < 0 || lines.len == 0 ||
	    !text_equal(lines.items[lines.len - 1].type, "end") || fstat(fd, &status) < 0)
		return 0;
	return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

static int sweep_host(struct container *container, const struct ledger *ledger, const struct scan *earlier,
                      struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	const struct record *record = container->record;
	const struct hint_context hints = { record->profile, .sandbox = true };
	struct sweep sweep = { record->protection,
		               ledger,
		               &record->protection->written_directly,
		               earlier,
		               .id = container->id,
		               .stopped_ns = time_of_stop(container) };
	struct audit_event event;
	int result = sweep_run(arena, &sweep, err);

	sweep_warn(&sweep);
	for (size_t i = 0; i < sweep.moved.len && i < TALLY_ROWS_PER_LAYER; i++) {
		EVENT_DENY(&event, &hints, DENIED_MOVED_AWAY,
		           mem_format(arena, "create %s", sweep.moved.items[i]), sweep.place);
		deny(container, &event);
	}
	return result;
}

/*
 * Only for the report: commit works out for itself what it leaves out. This locks the changeset, which delete
 * does before it locks the ledger. So the caller must not have that yet.
 */
static struct oci_strings foresee_commit(const struct container *container)
{
	struct oci_strings paths = { 0 };
	struct error problem;

	if (container->record->changeset &&
	    cow_filter_foresee(container->runtime->arena, container->record->changeset,
	                       container->attached->survey, &paths, &problem) < 0)
		log_warning("the report may lack denials of protected paths: %s", problem.message);
	return paths;
}

/* Each path is reported once. */
static void deny_left_out(struct container *container, struct oci_strings paths, struct ledger *ledger)
{
	struct oci_arena *arena = container->runtime->arena;
	const struct hint_context hints = { container->record->profile, .sandbox = true };
	struct audit_event event;

	for (size_t i = 0, count = 0; i < paths.len && count < TALLY_ROWS_PER_LAYER; i++) {
		if (oci_strings_contain(&ledger->denied, paths.items[i]))
			continue;
		LIST_APPEND(arena, ledger->denied, paths.items[i]);
		EVENT_DENY(&event, &hints, DENIED_LEFT_OUT, mem_format(arena, "create %s", paths.items[i]));
		deny(container, &event);
		count++;
	}
}

static void warn_of_newly_hidden(const struct container *container)
{
	struct oci_strings paths = survey_newly_hidden(container->attached->survey);

	if (paths.len)
		log_warning(
			"these now differ from git's index, so the next command sees them as the index has them: %s; "
			"git add them outside, or pass --unprotect",
			sweep_name_paths(container->runtime->arena, &paths));
}

/* It has a file for each detached sandbox that protects paths. */
static const char *markers_of(const struct runtime *runtime)
{
	return mem_format(runtime->arena, "%s/@protecting", runtime->root);
}

static int add_marker(const struct container *container, struct error *err)
{
	autoclose int dir_fd = file_make_dirs(markers_of(container->runtime), 0700, err);

	if (dir_fd >= 0 && mknodat(dir_fd, container->id, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
		return fail_errno(err, "create a file in %s", markers_of(container->runtime));
	return dir_fd < 0 ? -1 : 0;
}

/* The ledger is saved first, so that the next call can sweep if this one is killed. */
static int remember(struct container *container, struct error *err)
{
	if (!container->record->protection)
		return 0;
	attach_state(container)->survey = container->starting.spec->attach->survey;

	struct ledger ledger = survey_ledger(container->attached->survey);
	ledger.busy = container->record->foreground;
	if (!container->record->foreground && add_marker(container, err) < 0)
		return -1;
	return ledger_save(container->dir_fd, &ledger, err);
}

static int cover_at_start(const struct container *container, int root_fd, struct error *err)
{
	if (!container->record->protection)
		return 0;
	return covers_apply(root_fd, &container->config->mounts, container->attached->survey, true, err);
}

static int cover_from_outside(void *context, struct error *err)
{
	const struct container *container = context;
	autoclose int root_fd = container_enter_mounts(container, err);

	return root_fd < 0 ? -1
	                   : covers_apply(root_fd, &container->config->mounts, container->attached->survey,
	                                  false, err);
}

/* While a process can write, what the survey has newly found may be that process's, and is not adopted. */
static struct ledger next_ledger(const struct survey *survey, const struct ledger *last, bool can_write)
{
	struct oci_arena *arena = survey->scan.arena;
	struct ledger now = survey_ledger(survey), next = { .awaited = now.awaited,
		                                            .denied = last->denied,
		                                            .log_offset = now.log_offset,
		                                            .taken_ns = now.taken_ns,
		                                            .busy = true };

	FOR_EACH (found, survey->scan.paths)
		if (!can_write || oci_strings_contain(&last->known, found->path))
			LIST_APPEND(arena, next.known, found->path);
	FOR_EACH (path, last->awaited)
		if (can_write && oci_strings_contain(&now.known, *path))
			LIST_APPEND(arena, next.awaited, *path);
	return next;
}

/* A rename on the host takes a mount point's mount away, so every exec looks again. */
static int cover_for_exec(struct container *container, struct error *err)
{
	const struct helper_job job = { "the process that protects the workspace", cover_from_outside,
		                        .context = container };
	struct ledger ledger;

	if (!container->record->protection)
		return 0;

	autoclose int lock_fd = open_ledger(container, &ledger, err);
	struct survey *survey = attach_state(container)->survey =
		MEM_NEW(container->runtime->arena, struct survey);
	bool can_write = has_commands(container);
	if (lock_fd < 0 || ((ledger.busy || can_write) && sweep_host(container, &ledger, NULL, err) < 0) ||
	    survey_take(container->runtime->arena, container->record->protection, survey, err) < 0)
		return -1;
	survey->scan.stamps_suffice &= !can_write;
	ledger = next_ledger(survey, &ledger, can_write);
	return ledger_save(container->dir_fd, &ledger, err) < 0 ? -1 : helper_call(&job, err);
}

static bool was_deleted(const struct container *container)
{
	struct stat status;

	return fstat(container->dir_fd, &status) == 0 && status.st_nlink == 0;
}

static int sweep_after_command(struct container *container, struct error *err)
{
	struct ledger ledger;
	struct error later;
	struct oci_strings left_out = foresee_commit(container);
	autoclose int lock_fd = open_ledger(container, &ledger, err);

	/* A delete has come first, and has swept. */
	if (lock_fd < 0)
		return was_deleted(container) ? 0 : -1;
	/* Asked before the sweep, since a process that ends during it may write until then. */
	ledger.busy = !container->record->foreground && has_commands(container);

	int result = sweep_host(container, &ledger, &container->attached->survey->scan, err);
	ledger.busy |= result < 0 && !container->record->foreground;
	if (container->record->changeset)
		deny_left_out(container, left_out, &ledger);
	else
		warn_of_newly_hidden(container);
	if (ledger_save(container->dir_fd, &ledger, result < 0 ? &later : err) < 0 && !was_deleted(container))
		return -1;
	return result;
}

int protection_conclude(struct container *container, struct report *report, struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;

	if (!container->record->protection)
		return 0;

	int result = sweep_after_command(container, err);
	FOR_EACH (event, container->attached->protection_denials)
		LIST_APPEND(arena, report->denials, log_line_from_event(arena, event));
	return result;
}

/* For what a background process has made, or the command of a runa that was killed. */
static void sweep_last_time(struct container *container)
{
	struct ledger ledger;
	struct error problem;
	autoclose int lock_fd = open_ledger(container, &ledger, &problem);

	if (lock_fd >= 0 && !ledger.busy)
		return;
	/* A workspace that is gone must not keep its sandbox from being deleted. */
	if (lock_fd < 0 || sweep_host(container, &ledger, NULL, &problem) < 0)
		log_warning("protected paths may have been left in the workspace: %s", problem.message);
	ledger.busy = false;
	if (lock_fd >= 0 && ledger_save(container->dir_fd, &ledger, &problem) < 0)
		log_debug("%s", problem.message);
}

static int release(struct container *container, struct error *err)
{
	(void)err;
	if (!container->record || !container->record->protection)
		return 0;
	sweep_last_time(container);
	if (!container->record->foreground)
		unlink(path_from(container->runtime->arena, markers_of(container->runtime), container->id));
	return 0;
}

void protection_sweep_stopped(const struct runtime *runtime)
{
	autoclosedir DIR *dir = dir_open(AT_FDCWD, markers_of(runtime));
	const struct dirent *entry;
	struct error ignored;

	while (dir && (entry = dir_next(dir))) {
		autocontainer struct container container = CONTAINER_CLOSED;

		if (container_open(runtime, entry->d_name, STATE_UNLOCKED, &container, &ignored) == 0 &&
		    container.status == STATUS_STOPPED && container.record->protection)
			sweep_last_time(&container);
	}
}

const struct attachment protection_attachment = {
	.at = { [ATTACH_PREPARE] = remember, [ATTACH_EXEC] = cover_for_exec, [ATTACH_RELEASE] = release },
	.after_mounts = cover_at_start,
};
