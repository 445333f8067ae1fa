/*
 * Mounts the overlay. overlayfs takes its layers by path, so a child attaches them in a private mount
 * namespace, and sends back the overlay as a detached mount.
 */
#include "attach/cow_mount.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "attach/attach.h"
#include "attach/cow.h"
#include "attach/cow_copy.h"
#include "attach/cow_job.h"
#include "base/fd.h"
#include "base/helper_call.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/process.h"
#include "container/serve.h"
#include "holder/layer_holder.h"
#include "holder/lister.h"
#include "overlay/layer.h"
#include "overlay/revision.h"

/* A user may mount an overlay only inside a user namespace, and the sandbox's maps the right ids. */
static int enter_namespaces(const struct changeset *changeset, const struct mount_request *request,
                            struct error *err)
{
	if (!changeset->record->privileged) {
		const char *path = mem_format(changeset->arena, "%d/ns/user", request->pid);
		autoclose int userns_fd = ns_open(request->proc_fd, path, CLONE_NEWUSER, err);

		if (userns_fd < 0)
			return -1;
		if (setns(userns_fd, CLONE_NEWUSER) < 0)
			return fail_errno(err, "enter a user namespace");
	}
	if (fchdir(changeset->fd) < 0 || unshare(CLONE_NEWNS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_errno(err, "make a mount namespace for the overlay");
	return 0;
}

static void mounts_close(struct layer_mounts *mounts)
{
	fd_close(&mounts->overlay_fd);
	fd_close(&mounts->layer_fd);
	fd_close(&mounts->device_fd);
}

struct mounter {
	const struct changeset *changeset;
	const struct mount_request *request;
	int fds[3]; /* the members of struct layer_mounts */
};

static int run_mounter(void *context, struct error *err)
{
	struct mounter *mounter = context;
	const struct mount_request *request = mounter->request;
	struct layer_mounts mounts;

	if (enter_namespaces(mounter->changeset, request, err) < 0)
		return -1;
	int lower_fd = request->open_lower(mounter->changeset, request->context, err);
	if (lower_fd < 0 || layer_mount(mounter->changeset, request->state_root, lower_fd, &mounts, err) < 0)
		return -1;
	mounter->fds[0] = mounts.overlay_fd;
	mounter->fds[1] = mounts.layer_fd;
	mounter->fds[2] = mounts.device_fd;
	return 0;
}

static int make_mounts(const struct changeset *changeset, const struct mount_request *request,
                       struct layer_mounts *mounts, struct error *err)
{
	struct mounter mounter = { changeset, request, { -1, -1, -1 } };
	const struct helper_job job = { "the process that mounts the overlay", run_mounter, &mounter,
		                        .fds = mounter.fds, .fd_count = ARRAY_LEN(mounter.fds) };
	int result = helper_call(&job, err);

	*mounts = (struct layer_mounts){ mounter.fds[0], mounter.fds[1], mounter.fds[2] };
	return result;
}

static int start_holder(const struct changeset *changeset, const struct layer_mounts *mounts,
                        const struct mount_request *request, struct error *err)
{
	const struct record *record = request->record;
	const struct cgroup *cgroup = record->foreground ? NULL : record->cgroup;
	pid_t pid = layer_holder_start(changeset, mounts, request->pidfd, record->foreground, cgroup, err);

	changeset->record->holder = MEM_NEW(changeset->arena, struct named_process);
	return pid < 0 ? -1 : process_name(pid, changeset->record->holder, err);
}

/* An earlier runa would take a partial baseline for a damaged one, so the record's version tells it. */
static int start_lister(const struct changeset *changeset, const struct mount_request *request,
                        struct error *err)
{
	struct start_time start;

	if (baseline_read_start(changeset, &start, err) < 0)
		return -1;
	if (!start_time_is_set(&start))
		return 0;
	changeset->record->version = CHANGESET_VERSION_PARTIAL;
	if (lister_start(changeset, &start, request->record->foreground, err) < 0)
		return -1;
	start_time_await(&start);
	return 0;
}

int cow_mount(const struct changeset *changeset, const struct mount_request *request, struct error *err)
{
	__attribute__((cleanup(mounts_close))) struct layer_mounts mounts = { -1, -1, -1 };

	if (make_mounts(changeset, request, &mounts, err) < 0 ||
	    start_holder(changeset, &mounts, request, err) < 0 || start_lister(changeset, request, err) < 0)
		return -1;
	if (changeset->record->cap && has_entry(changeset->fd, CHANGESET_LAYER)) {
		autoclose int upper_fd = open_directory(mounts.layer_fd, "upper", err);

		if (upper_fd < 0 || flush_so_far(changeset, upper_fd, err) < 0)
			return -1;
	}
	return fd_take(&mounts.overlay_fd);
}

int cow_drop_seed(const struct changeset *changeset, struct error *err)
{
	if (!changeset->record->cap || !has_entry(changeset->fd, CHANGESET_LAYER))
		return 0;
	if (cow_clear_scratch(changeset, err) < 0)
		return -1;
	if (renameat(changeset->fd, CHANGESET_LAYER, changeset->fd, REVISION_SCRATCH) < 0)
		return fail_errno(err, "remove %s/" CHANGESET_LAYER, changeset->path);
	return cow_clear_scratch(changeset, err);
}

struct first_mount {
	const struct launch *launch;
	size_t index; /* these two are for rootfs_open_source */
	int userns_fd;
	bool has_baseline;
};

/* rootfs_open_source judges the workspace as it does any bind's source, before anything here reads it. */
static int open_first_lower(const struct changeset *changeset, const void *context, struct error *err)
{
	const struct first_mount *first = context;
	autoclose int fd =
		rootfs_open_source(first->launch->init.rootfs, first->index, first->userns_fd, err);

	return fd < 0 || (!first->has_baseline && baseline_take(changeset, err) < 0) ? -1 : fd_take(&fd);
}

static int make_changeset(const struct launch *launch, const struct oci_mount *mount,
                          struct changeset *changeset, struct error *err)
{
	struct cow_request *cow = launch->spec->attach->cow;

	if (changeset_create(launch->runtime->arena, cow->path, &cow->record, changeset, err) < 0)
		return -1;
	cow->made = true;
	return cow->from && cow_fork(launch->runtime, cow->from, mount, changeset, err) < 0
	               ? fail_context(err, "--from")
	               : 0;
}

/* Makes the changeset and its layer holder. */
static int open_overlay(const struct launch *launch, size_t index, int userns_fd, struct error *err)
{
	const struct cow_request *cow = launch->spec->attach->cow;
	const struct oci_mount *mount = &launch->container->config->mounts.items[index];
	const bool resumes = cow->resume && access(cow->path, F_OK) == 0;
	const struct mount_request request = { launch->runtime->root,
		                               launch->container->record,
		                               launch->child->pid,
		                               launch->child->pidfd,
		                               launch->init.confinement.proc_fd,
		                               open_first_lower,
		                               &(struct first_mount){ launch, index, userns_fd,
		                                                      resumes || cow->from } };
	autochangeset struct changeset changeset = CHANGESET_CLOSED;

	if ((resumes ? cow_take_over(launch->runtime->arena, cow, mount, &changeset, err)
	             : make_changeset(launch, mount, &changeset, err)) < 0)
		return -1;

	autoclose int overlay_fd = cow_mount(&changeset, &request, err);
	if (overlay_fd < 0 || cow_drop_seed(&changeset, err) < 0 || changeset_save(&changeset, err) < 0 ||
	    (resumes && revision_note_mounted(&changeset, err) < 0))
		return -1;
	return fd_take(&overlay_fd);
}

/*
 * A rollback must either see the new process, or come before the covers of its protected paths. Only in a
 * paused container can that hold the lock for long.
 */
static int admit_exec(struct container *container, struct error *err)
{
	const struct record *record = container->record;

	if (!record->changeset)
		return 0;

	autoclose int fd = open(record->changeset, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (revision_is_unmounted(fd) || has_entry(fd, CHANGESET_PART))
		return fail(err, "a rollback or commit of %s has not finished; run that again",
		            container->id);
	container->starting.holds_lock = container->status != STATUS_PAUSED || record->protection;
	return 0;
}

/* It has no ATTACH_DESTROY: a changeset outlives its container, until cow_commit or cow_delete. */
const struct attachment cow_attachment = { .at = { [ATTACH_EXEC] = admit_exec },
	                                   .open_overlay = open_overlay };
