/* How a new process gets into a cgroup. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "cgroup/dirs.h"
#include "cgroup/files.h"
#include "cgroup/layout.h"
#include "cgroup/systemd.h"

/*
 * A v2 cgroup whose children have controllers holds no process: a container's own init may have seen to that.
 */
static const char *find_room(struct oci_arena *arena, const struct cgroup *cgroup,
                             const struct cgroup_dir *dir, pid_t beside, struct error *err)
{
	if (cgroup->unified && cgroup->nested && beside)
		return path_from(arena, dir->path, CGROUP_LEAF);
	if (!cgroup->unified || !beside)
		return dir->path;
	const char *shared =
		cgroup_file_text(arena, AT_FDCWD, path_from(arena, dir->path, "cgroup.subtree_control"), err);
	if (!shared || !*shared)
		return shared ? dir->path : NULL;
	const char *first = cgroup_of_process(arena, beside, err);
	if (!first)
		return NULL;
	first = cgroup_path_join(arena, dir->mount, first);
	return path_within(first, dir->path) ? first : dir->path;
}

/* From another login, the nearest cgroup above both ends is root's. The user's systemd can move us nearer. */
static int come_within_reach(struct oci_arena *arena, const struct cgroup_dir *dir, struct error *err)
{
	const char *own = cgroup_of_process(arena, 0, err);

	if (!own)
		return -1;
	const char *common = cgroup_path_join(arena, dir->mount, own);
	while (!path_within(dir->path, common))
		common = cgroup_path_up(arena, common, 1);
	if (faccessat(AT_FDCWD, path_from(arena, common, "cgroup.procs"), W_OK, AT_EACCESS) == 0)
		return 0;
	if (systemd_adopt_caller(err) < 0)
		return fail_context(err, "cgroup %s cannot be entered from %s", dir->path, own);
	return 0;
}

static int open_way_in(const struct cgroup *cgroup, const struct cgroup_dir *dir, pid_t beside,
                       struct cgroup_entry *entry, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	if (*dir->controllers) {
		if (entry->count == CGROUP_MAX_DIRS)
			return fail(err, "the container has more than %d cgroups", CGROUP_MAX_DIRS);
		int fd = open(path_from(&scratch, dir->path, "tasks"), O_WRONLY | O_CLOEXEC);
		if (fd < 0)
			return fail_errno(err, "open cgroup %s", dir->path);
		entry->fds[entry->count++] = fd;
		return 0;
	}
	const char *path = find_room(&scratch, cgroup, dir, beside, err);
	if (!path || (cgroup->rootless && come_within_reach(&scratch, dir, err) < 0))
		return -1;
	fd_close(&entry->clone_fd);
	entry->clone_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return entry->clone_fd < 0 ? fail_errno(err, "open cgroup %s", path) : 0;
}

int cgroup_entry_open(const struct cgroup *cgroup, pid_t beside, struct cgroup_entry *entry,
                      struct error *err)
{
	*entry = (struct cgroup_entry){ .clone_fd = -1 };
	FOR_EACH (dir, cgroup->dirs) {
		if (open_way_in(cgroup, dir, beside, entry, err) < 0) {
			cgroup_entry_close(entry);
			return -1;
		}
	}
	if (cgroup->rdt && rdt_open_tasks(cgroup->rdt, entry->fds, &entry->count, err) < 0) {
		cgroup_entry_close(entry);
		return -1;
	}
	return 0;
}

bool cgroup_is_entered_by_writes(const struct cgroup *cgroup)
{
	return cgroup_exists(cgroup) && !cgroup_dir_find(cgroup, "");
}

int cgroup_entry_avoid_clone(struct cgroup_entry *entry, struct error *err)
{
	autoclose int dir_fd = fd_take(&entry->clone_fd);

	if (dir_fd < 0)
		return 0;
	int fd = openat(dir_fd, "cgroup.procs", O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, "open the cgroup.procs of the container's cgroup");
	entry->fds[entry->count++] = fd;
	return 0;
}

int cgroup_enter(const struct cgroup_entry *entry, struct error *err)
{
	for (size_t i = 0; i < entry->count; i++)
		if (fd_write_all(entry->fds[i], "0", 1) < 0)
			return fail_errno(err, "enter the container's cgroup");
	return 0;
}

void cgroup_entry_close(struct cgroup_entry *entry)
{
	fd_close(&entry->clone_fd);
	while (entry->count > 0)
		fd_close(&entry->fds[--entry->count]);
}

static int descend_in(struct oci_arena *arena, const struct cgroup_dir *from, struct cgroup_dir *dir,
                      const char *path, struct error *err)
{
	dir->path = cgroup_path_join(arena, from->path, path);
	/* Scripts match either phrase, by the runc that they were written for. */
	if (!path_within(dir->path, from->path))
		return fail(err, "bad sub cgroup path: %s is not a sub cgroup path of the container's", path);
	if (access(dir->path, F_OK) < 0)
		return fail_errno(err, "open cgroup %s", dir->path);
	return 0;
}

static int descend_by(struct oci_arena *arena, const struct cgroup *cgroup, struct cgroup *below,
                      const char *value, bool alone, struct error *err)
{
	const char *colon = strchr(value, ':');

	if (!colon && !alone)
		return fail(err, "invalid --cgroup argument: %s (missing <controller>: prefix)", value);
	for (size_t i = 0; !colon && i < cgroup->dirs.len; i++)
		if (descend_in(arena, &cgroup->dirs.items[i], &below->dirs.items[i], value, err) < 0)
			return -1;
	if (!colon)
		return 0;
	struct oci_strings names = text_split(arena, mem_strndup(arena, value, (size_t)(colon - value)), ",");
	if (names.len == 0)
		return fail(err, "invalid --cgroup argument: %s (no controller before the colon)", value);
	FOR_EACH (name, names) {
		const struct cgroup_dir *dir = cgroup->unified ? NULL : cgroup_dir_find(cgroup, *name);

		if (!dir)
			return fail(err, "unknown controller %s in --cgroup %s", *name, value);
		if (descend_in(arena, dir, &below->dirs.items[dir - cgroup->dirs.items], colon + 1, err) < 0)
			return -1;
	}
	return 0;
}

struct cgroup *cgroup_descend(struct oci_arena *arena, const struct cgroup *cgroup,
                              const struct oci_strings *paths, struct error *err)
{
	struct cgroup *below = MEM_NEW(arena, struct cgroup);

	if (paths->len > 0 && !cgroup_exists(cgroup)) {
		error_set(err, "--cgroup cannot be used: the container has no cgroup");
		return NULL;
	}
	*below = (struct cgroup){ .child = true,
		                  .rdt = cgroup->rdt,
		                  .unified = cgroup->unified,
		                  .owner = cgroup->owner,
		                  .rootless = cgroup->rootless,
		                  .nested = cgroup->nested && paths->len == 0 };
	FOR_EACH (dir, cgroup->dirs)
		LIST_APPEND(arena, below->dirs,
		            { dir->controllers, dir->mount, dir->path, .borrowed = true });
	FOR_EACH (path, *paths)
		if (descend_by(arena, cgroup, below, *path, paths->len == 1, err) < 0)
			return NULL;
	return below;
}
