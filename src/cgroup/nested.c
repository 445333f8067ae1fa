#include "cgroup/nested.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "cgroup/controllers.h"
#include "cgroup/dirs.h"
#include "cgroup/files.h"
#include "cgroup/layout.h"

#define V1_QUOTA "cpu.cfs_quota_us"

typedef int child_action(const struct cgroup_dir *dir, const char *child, struct error *err);

/* A hierarchy has only those of its controllers. The period comes before the quota, which is judged by it. */
static const char *const repeated[] = {
	"memory.max", "cpu.max", "memory.limit_in_bytes", "cpu.cfs_period_us", V1_QUOTA,
};

/* The child may lack the controller, or its command may have just ended. */
static int set_in_child(const struct cgroup_dir *dir, const char *child, const char *file, const char *value,
                        struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	if (file_set(AT_FDCWD, mem_format(&scratch, "%s/%s/%s", dir->path, child, file), value, err) == 0)
		return 0;
	return cgroup_is_gone(err->errnum) ? 0 : -1;
}

int cgroup_repeat_limits(const struct cgroup_dir *dir, const char *child, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	FOR_EACH_ROW (file, repeated) {
		const char *controller = mem_strndup(&scratch, *file, strcspn(*file, "."));

		if (*dir->controllers && !cgroup_list_has(dir->controllers, controller))
			continue;

		const char *value =
			cgroup_file_text(&scratch, AT_FDCWD, path_from(&scratch, dir->path, *file), err);

		if (value ? set_in_child(dir, child, *file, value, err) < 0 : err->errnum != ENOENT)
			return -1;
	}
	return 0;
}

static int lift_quota(const struct cgroup_dir *dir, const char *child, struct error *err)
{
	return set_in_child(dir, child, V1_QUOTA, "-1", err);
}

static int for_each_child(const struct cgroup_dir *dir, child_action *action, struct error *err)
{
	autoclosedir DIR *list = dir_open(AT_FDCWD, dir->path);
	const struct dirent *entry;

	while (list && (entry = dir_next(list)))
		if (entry->d_type == DT_DIR && action(dir, entry->d_name, err) < 0)
			return -1;
	return errno ? fail_errno(err, "list cgroup %s", dir->path) : 0;
}

int cgroup_refresh_children(const struct cgroup *cgroup, struct error *err)
{
	FOR_EACH (dir, cgroup->dirs)
		if (for_each_child(dir, cgroup_repeat_limits, err) < 0)
			return -1;
	return 0;
}

int cgroup_lift_child_quotas(const struct cgroup *cgroup, struct error *err)
{
	const struct cgroup_dir *dir = cgroup->unified ? NULL : cgroup_dir_find(cgroup, "cpu");

	return dir ? for_each_child(dir, lift_quota, err) : 0;
}

/* v2 enables controllers only for the children of a cgroup that holds no process itself. */
int cgroup_nest(const struct cgroup *cgroup, pid_t pid, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };

	if (!cgroup->nested || !cgroup->unified || !cgroup_exists(cgroup))
		return 0;

	const struct cgroup_dir *dir = cgroup->dirs.items;
	const char *leaf = path_from(&scratch, dir->path, CGROUP_LEAF);
	if (mkdir(leaf, 0755) < 0)
		return fail_errno(err, "create cgroup %s", leaf);
	if (file_set(AT_FDCWD, path_from(&scratch, leaf, "cgroup.procs"), mem_format(&scratch, "%d", pid),
	             err) < 0 ||
	    cgroup_share_controllers(dir->path, err) < 0)
		return -1;
	return cgroup_repeat_limits(dir, CGROUP_LEAF, err);
}
