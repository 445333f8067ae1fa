/* A cgroup's life: create, update, destroy. */
#include "cgroup/cgroup.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "cgroup/apply.h"
#include "cgroup/controllers.h"
#include "cgroup/dirs.h"
#include "cgroup/files.h"
#include "cgroup/nested.h"
#include "cgroup/processes.h"
#include "cgroup/systemd.h"

#define DESTROY_TIMEOUT_MS 30000

static const struct oci_field dir_fields[] = {
	OCI_FIELD(struct cgroup_dir, controllers, "controllers", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct cgroup_dir, mount, "mount", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct cgroup_dir, path, "path", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct cgroup_dir, missing, "missing", OCI_U32, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct cgroup_dir, borrowed, "borrowed", OCI_BOOL, .flags = OCI_OMIT_ZERO),
};
static const struct oci_type dir_type = OCI_TYPE(struct cgroup_dir, dir_fields);

static const struct oci_field cgroup_fields[] = {
	OCI_FIELD(struct cgroup, unified, "unified", OCI_BOOL),
	OCI_FIELD(struct cgroup, dirs, "dirs", OCI_OBJECTS, .type = &dir_type),
	OCI_FIELD(struct cgroup, owner, "owner", OCI_STRING),
	OCI_FIELD(struct cgroup, rootless, "rootless", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct cgroup, nested, "nested", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct cgroup, child, "child", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct cgroup, unit, "unit", OCI_STRING),
	OCI_FIELD(struct cgroup, slice, "slice", OCI_STRING),
	OCI_FIELD(struct cgroup, user_bus, "userBus", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct cgroup, rdt, "intelRdt", OCI_OBJECT, .type = &rdt_type),
};
const struct oci_type cgroup_type = OCI_TYPE(struct cgroup, cgroup_fields);

bool cgroup_needs_process(const struct cgroup *cgroup)
{
	return cgroup->unit != NULL;
}

bool cgroup_exists(const struct cgroup *cgroup)
{
	return cgroup->dirs.len > 0;
}

/* 1 if every directory is new, 0 if one was there, or -1. */
static int make_dirs(const struct cgroup *cgroup, struct error *err)
{
	bool fresh = true;

	FOR_EACH (dir, cgroup->dirs) {
		int made = cgroup_dir_claim(dir, cgroup->owner, err);

		if (made < 0 || (cgroup->unified && cgroup_inherit_controllers(dir, err) < 0))
			return -1;
		if (!cgroup->unified && dir == cgroup_dir_find(cgroup, "cpuset") &&
		    cgroup_inherit_cpuset(dir, err) < 0)
			return -1;
		fresh = fresh && made;
	}
	return fresh;
}

/* The kernel takes these two and does nothing. */
static void warn_of_obsolete(const struct cgroup *cgroup, const struct oci_memory *memory)
{
	struct error ignored;

	if (memory && memory->kernel.value > 0)
		log_warning("linux.resources.memory.kernel is ignored: Linux counts it within memory.limit");
	if (!memory || memory->reservation.value <= 0 || cgroup->unified)
		return;
	autoclose int fd = cgroup_dir_open(cgroup, cgroup_dir_find(cgroup, "memory"), &ignored);
	if (cgroup_file_number(fd, "memory.soft_limit_in_bytes").value > (uint64_t)memory->reservation.value)
		log_warning(
			"linux.resources.memory.reservation is ignored: this kernel has it only on cgroup v2");
}

int cgroup_create(struct oci_arena *arena, struct cgroup *cgroup, const struct oci_resources *resources,
                  pid_t pid, struct error *err)
{
	static const struct oci_resources none;
	struct cgroup_settings settings;

	if (!resources)
		resources = &none;
	if (cgroup_settings_for(arena, cgroup, resources, false, &settings, err) < 0)
		return -1;
	int fresh = cgroup->unit ? systemd_create(arena, cgroup, &settings, &resources->devices, pid, err)
	                         : make_dirs(cgroup, err);
	if (fresh < 0 || cgroup_apply_settings(cgroup, &settings, err) < 0 ||
	    cgroup_apply_devices(cgroup, &resources->devices, fresh, err) < 0)
		return -1;
	warn_of_obsolete(cgroup, resources->memory);
	if (cgroup->rdt && (rdt_create(cgroup->rdt, err) < 0 || (pid && rdt_join(cgroup->rdt, pid, err) < 0)))
		return -1;
	return 0;
}

static int update(struct cgroup *cgroup, const struct oci_resources *resources, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const struct oci_device_rules *devices = resources->devices.len > 0 ? &resources->devices : NULL;
	autoclose int own = cgroup_exists(cgroup) ? cgroup_dir_open(cgroup, cgroup->dirs.items, err) : -1;
	struct cgroup_settings settings;

	if (cgroup_exists(cgroup) && own < 0)
		return -1;
	if (cgroup_settings_for(&scratch, cgroup, resources, true, &settings, err) < 0 ||
	    cgroup_check_memory_usage(cgroup, resources->memory, err) < 0 ||
	    cgroup_change_settings(cgroup, &settings, err) < 0)
		return -1;
	warn_of_obsolete(cgroup, resources->memory);
	/*
	 * systemd hears only of what the kernel took. It then rewrites its files, some less exactly than we
	 * do.
	 */
	if (cgroup->unit && (systemd_update(cgroup, &settings, devices, err) < 0 ||
	                     cgroup_apply_settings(cgroup, &settings, err) < 0))
		return -1;
	return devices ? cgroup_apply_devices(cgroup, devices, false, err) : 0;
}

int cgroup_update(struct cgroup *cgroup, const struct oci_resources *resources, struct error *err)
{
	struct error later;

	if (!cgroup->nested)
		return update(cgroup, resources, err);
	if (cgroup_lift_child_quotas(cgroup, err) == 0 && update(cgroup, resources, err) == 0)
		return cgroup_refresh_children(cgroup, err);
	cgroup_refresh_children(cgroup, &later);
	return -1;
}

/* An empty cgroup, which is the usual case, goes at the first try. */
static int remove_dir(const struct cgroup *cgroup, const struct cgroup_dir *dir, uint64_t deadline_ms,
                      struct error *err)
{
	for (unsigned round = 0;; round++) {
		int removed = cgroup_dir_remove(dir, cgroup->owner, err);

		if (removed != 0)
			return removed < 0 ? -1 : 0;
		if (clock_ms_until(deadline_ms) == 0)
			return fail(err, "cgroup %s still holds processes that SIGKILL has not ended",
			            dir->path);
		if (cgroup_drain(cgroup, dir, round, deadline_ms, err) < 0)
			return -1;
	}
}

int cgroup_destroy(const struct cgroup *cgroup, struct error *err)
{
	uint64_t deadline_ms = clock_now_ms() + DESTROY_TIMEOUT_MS;

	if (!cgroup->owner)
		return 0;
	/* The first directory settles who has the path, so it goes last. */
	for (size_t i = cgroup->dirs.len; i-- > 0;)
		if (!cgroup->dirs.items[i].borrowed &&
		    remove_dir(cgroup, &cgroup->dirs.items[i], deadline_ms, err) < 0)
			return -1;
	if (cgroup->rdt && !cgroup->child && rdt_destroy(cgroup->rdt, err) < 0)
		return -1;
	return cgroup->unit ? systemd_destroy(cgroup, err) : 0;
}

/* On v1 a command gets directories of its own only to be killed and, in a nested cgroup, to be measured. */
static bool child_needs(const struct cgroup *cgroup, const struct cgroup_dir *dir)
{
	/* A hybrid host's v2 directory has the CPU time in cpu.stat. */
	const char *const measured[] = { "memory", "pids", cgroup_dir_find(cgroup, "") ? "" : "cpuacct" };

	FOR_EACH_ROW (controller, measured)
		if (cgroup->nested && dir == cgroup_dir_find(cgroup, *controller) &&
		    dir != cgroup_dir_find(cgroup, "cpuset"))
			return true;
	return dir == cgroup_dir_for_processes(cgroup);
}

struct cgroup *cgroup_create_child(struct oci_arena *arena, const struct cgroup *cgroup, const char *name,
                                   struct error *err)
{
	struct cgroup *child = MEM_NEW(arena, struct cgroup);
	struct error ignored;

	if (!cgroup_exists(cgroup) || strchr(name, '/') || name[0] == '.' || !name[0]) {
		error_set(err, cgroup_exists(cgroup) ? "invalid name for a cgroup"
		                                     : "the container has no cgroup");
		return NULL;
	}
	*child = (struct cgroup){ .child = true,
		                  .rdt = cgroup->rdt,
		                  .unified = cgroup->unified,
		                  .rootless = cgroup->rootless,
		                  .owner = mem_format(arena, "%s/%s", cgroup->owner, name) };
	FOR_EACH (parent, cgroup->dirs) {
		struct cgroup_dir dir = { parent->controllers, parent->mount, parent->path,
			                  .borrowed = true };

		if (child_needs(cgroup, parent))
			dir = (struct cgroup_dir){ dir.controllers, dir.mount,
				                   path_from(arena, dir.path, name), .missing = 1 };
		LIST_APPEND(arena, child->dirs, dir);
		if (!dir.borrowed && (cgroup_dir_claim_child(&dir, child->owner, err) < 0 ||
		                      (cgroup->nested && cgroup_repeat_limits(parent, name, err) < 0))) {
			cgroup_destroy(child, &ignored);
			return NULL;
		}
	}
	return child;
}
