#include "overlay/changeset.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/index_copies.h"
#include "overlay/tree_walker.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

#define FIELD(...) OCI_FIELD(struct changeset_record, __VA_ARGS__)

static const struct oci_field record_fields[] = {
	FIELD(version, "version", OCI_U32, .flags = OCI_REQUIRED),
	FIELD(workspace, "workspace", OCI_STRING, .flags = OCI_REQUIRED),
	FIELD(workspace_inode, "workspaceInode", OCI_U64),
	FIELD(off_limits, "offLimits", OCI_STRING),
	FIELD(privileged, "privileged", OCI_BOOL),
	FIELD(cap, "cap", OCI_U64),
	FIELD(apply_at_exit, "automatic", OCI_BOOL),
	FIELD(holder, "keeper", OCI_OBJECT, .type = &named_process_type),
	FIELD(protection, "protection", OCI_OBJECT, .type = &protection_type),
	FIELD(stage, "stage", OCI_STRING),
	FIELD(phase, "phase", OCI_U32),
};
static const struct oci_type changeset_type = OCI_TYPE(struct changeset_record, record_fields);

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] == '/' ? value : NULL;
}

static const char *store_directory(struct oci_arena *arena, bool privileged)
{
	const char *state = absolute_variable("XDG_STATE_HOME"), *home = absolute_variable("HOME");

	if (getenv("RUNA_STORE"))
		return absolute_variable("RUNA_STORE");
	if (privileged)
		return "/var/lib/runa";
	if (state)
		return path_from(arena, state, "runa");
	return home ? path_from(arena, home, ".local/state/runa") : NULL;
}

const char *changeset_home(struct oci_arena *arena, const char *state_root, bool privileged,
                           struct error *err)
{
	const char *store = store_directory(arena, privileged);
	uint64_t hash = hash_bytes(state_root, strlen(state_root));

	if (!store) {
		error_set(err, "there is no place for held-back changes; set RUNA_STORE to an absolute path");
		return NULL;
	}
	return path_clean(arena, mem_format(arena, "%s/changes-%016" PRIx64, store, hash));
}

/* A changeset names the directory that a commit writes to, so it must be the caller's own. */
static int open_locked(struct changeset *changeset, struct error *err)
{
	autoclose int fd = open(changeset->path, DIRECTORY_FLAGS);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open %s", changeset->path);
	if (!file_only_owner_writes(&status, geteuid(), 0))
		return fail(err, "%s can be written by others; set RUNA_STORE to a directory of your own",
		            changeset->path);
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "lock %s", changeset->path);
	errno = ENOENT;
	if (status.st_nlink == 0)
		return fail_errno(err, "open %s", changeset->path);
	changeset->fd = fd_take(&fd);
	return 0;
}

static const char *home_of(const struct changeset *changeset)
{
	return path_parent(changeset->arena, changeset->path);
}

int changeset_create(struct oci_arena *arena, const char *path, struct changeset_record *record,
                     struct changeset *changeset, struct error *err)
{
	*changeset = (struct changeset){ arena, path, -1, .record = record };

	autoclose int home_fd = file_make_dirs(home_of(changeset), 0700, err);
	if (home_fd < 0)
		return fail_cure(err, "set RUNA_STORE to a directory for held-back changes");
	if (mkdirat(home_fd, basename(path), 0700) == 0)
		return open_locked(changeset, err);
	if (errno != EEXIST)
		return fail_errno(err, "create %s", path);
	return fail(
		err,
		"an earlier sandbox %s still has changes held back; commit or delete it, or choose another name",
		basename(path));
}

static int read_record(struct changeset *changeset, struct error *err)
{
	const char *path = changeset->path;
	struct changeset_record *record =
		document_read(changeset->arena, &changeset_type, changeset->fd, CHANGESET_RECORD, 0, err);

	if (!record)
		return err->errnum == ENOENT ? 0 : fail_context(err, "read %s", path);
	if (record->version != CHANGESET_VERSION && record->version != CHANGESET_VERSION_PARTIAL)
		return fail_as(err, ERROR_NEWER_FORMAT,
		               "%s has format %u, and this runa reads %d and %d; use the runa that made it",
		               path, record->version, CHANGESET_VERSION, CHANGESET_VERSION_PARTIAL);
	if (record->phase > PHASE_TIDY ||
	    (record->stage ? strchr(record->stage, '/') != NULL : record->phase != 0))
		return fail(err, "%s/%s is damaged", path, CHANGESET_RECORD);
	if (record->apply_at_exit && faccessat(changeset->fd, CHANGESET_HELD, F_OK, 0) == 0)
		record->apply_at_exit = false;
	else if (record->apply_at_exit && errno != ENOENT)
		return fail_errno(err, "look for %s/%s", path, CHANGESET_HELD);
	changeset->record = record;
	return 0;
}

int changeset_open(struct oci_arena *arena, const char *path, struct changeset *changeset, struct error *err)
{
	*changeset = (struct changeset){ arena, path, .fd = -1 };
	if (open_locked(changeset, err) == 0)
		return read_record(changeset, err) < 0 ? error_mark_damage(err) : 0;
	if (err->errnum == ENOENT)
		err->kind = ERROR_NOT_FOUND;
	return -1;
}

void changeset_close(struct changeset *changeset)
{
	fd_close(&changeset->fd);
}

int changeset_write(const struct changeset *changeset, const char *name, const void *data, size_t length,
                    struct error *err)
{
	autoclose int fd =
		openat(changeset->fd, "next", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0 || fd_write_all(fd, data, length) < 0 || fsync(fd) < 0 ||
	    renameat(changeset->fd, "next", changeset->fd, name) < 0 || fsync(changeset->fd) < 0)
		return fail_errno(err, "write %s/%s", changeset->path, name);
	return 0;
}

int changeset_save(const struct changeset *changeset, struct error *err)
{
	const char *text = document_text(changeset->arena, &changeset_type, changeset->record, NULL);

	return changeset_write(changeset, CHANGESET_RECORD, text, strlen(text), err);
}

int changeset_nest(const struct changeset *changeset, const char *name, bool create, struct changeset *nested,
                   struct error *err)
{
	*nested = (struct changeset){ changeset->arena, path_from(changeset->arena, changeset->path, name),
		                      (create ? make_directory : open_directory)(changeset->fd, name, err),
		                      .record = changeset->record, .outer = changeset };
	return nested->fd < 0 ? fail_context(err, "%s", changeset->path) : 0;
}

/* A baseline is replaced, and never written in place. */
int changeset_link_baseline(const struct changeset *from, const struct changeset *to, struct error *err)
{
	if (linkat(from->fd, CHANGESET_BASELINE, to->fd, CHANGESET_BASELINE, 0) < 0)
		return fail_errno(err, "create %s/%s", to->path, CHANGESET_BASELINE);
	index_copies_link(from->fd, to->fd);
	return 0;
}

/*
 * The mark is a hard link, which takes no block and no inode. A full store is a likely reason why nothing
 * could be applied.
 */
int changeset_mark(const struct changeset *changeset, const char *name, struct error *err)
{
	if (linkat(changeset->fd, CHANGESET_RECORD, changeset->fd, name, 0) < 0 && errno != EEXIST)
		return fail_errno(err, "create %s/%s", changeset->path, name);
	return fsync(changeset->fd) < 0 ? fail_errno(err, "write %s", changeset->path) : 0;
}

int changeset_hold(const struct changeset *changeset, struct error *err)
{
	if (changeset->record->apply_at_exit && changeset_mark(changeset, CHANGESET_HELD, err) < 0)
		return -1;
	changeset->record->apply_at_exit = false;
	return 0;
}

int changeset_remove(struct changeset *changeset, struct error *err)
{
	autoclose int home_fd = openat(changeset->fd, "..", DIRECTORY_FLAGS);

	if (home_fd < 0 || (unlinkat(changeset->fd, CHANGESET_RECORD, 0) < 0 && errno != ENOENT) ||
	    fsync(changeset->fd) < 0)
		return fail_errno(err, "remove %s", changeset->path);
	changeset->record = NULL;
	return inventory_remove(home_fd, basename(changeset->path), err) < 0
	               ? fail_context(err, "%s", home_of(changeset))
	               : 0;
}

int changeset_open_workspace(const struct changeset *changeset, struct error *err)
{
	const char *path = changeset->record->workspace;
	autoclose int fd = open(path, DIRECTORY_FLAGS);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open the workspace %s", path);
	if (status.st_ino != changeset->record->workspace_inode)
		return fail(err, "%s is no longer the directory that the sandbox had; put that one back",
		            path);
	return fd_take(&fd);
}
