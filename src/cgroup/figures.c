/* What a cgroup has used, and what it may use. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cgroup/dirs.h"
#include "cgroup/files.h"
#include "cgroup/layout.h"

/* v1 shows no limit as the largest whole number of pages. */
#define V1_UNLIMITED_FROM ((uint64_t)1 << 62)
#define DEFAULT_PERIOD 100000

/* key is NULL for a file of one number. */
static struct oci_u64 read_figure(const struct cgroup *cgroup, const char *controller, const char *file,
                                  const char *key)
{
	struct error ignored;
	autoclose int fd = cgroup_dir_open(cgroup, cgroup_dir_find(cgroup, controller), &ignored);

	if (fd < 0)
		return (struct oci_u64){ 0 };
	return key ? cgroup_file_keyed(fd, file, key) : cgroup_file_number(fd, file);
}

void cgroup_read_refusals(const struct cgroup *cgroup, struct cgroup_usage *usage)
{
	bool v2 = cgroup->unified;

	*usage = (struct cgroup_usage){
		.oom_kills = read_figure(cgroup, "memory", v2 ? "memory.events" : "memory.oom_control",
		                         "oom_kill"),
		.forks_refused = read_figure(cgroup, "pids", "pids.events", "max"),
	};
	/* Before Linux 6.11 a refusal is counted only where the fork was tried. */
	if (v2 && cgroup->nested && usage->forks_refused.value == 0)
		usage->forks_refused = read_figure(cgroup, "pids", CGROUP_LEAF "/pids.events", "max");
}

void cgroup_read_usage(const struct cgroup *cgroup, struct cgroup_usage *usage)
{
	cgroup_read_refusals(cgroup, usage);
	usage->peak_memory = read_figure(cgroup, "memory",
	                                 cgroup->unified ? "memory.peak" : "memory.max_usage_in_bytes", NULL);
	usage->cpu_usec = read_figure(cgroup, "", "cpu.stat", "usage_usec");
	if (!usage->cpu_usec.set) {
		usage->cpu_usec = read_figure(cgroup, "cpuacct", "cpuacct.usage", NULL);
		usage->cpu_usec.value /= 1000;
	}
}

/* The text of a file, or "max" where the container has no such controller. */
static const char *read_text(struct oci_arena *arena, const struct cgroup *cgroup, const char *file,
                             struct error *err)
{
	const char *controller = mem_strndup(arena, file, strcspn(file, "."));
	autoclose int fd = cgroup_dir_open(cgroup, cgroup_dir_find(cgroup, controller), err);
	const char *text = fd < 0 ? NULL : cgroup_file_text(arena, fd, file, err);

	return !text && err->errnum == ENOENT ? "max" : text;
}

static int read_limit(const struct cgroup *cgroup, const char *file, struct oci_u64 *limit, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *text = read_text(&scratch, cgroup, file, err);

	if (!text)
		return -1;
	*limit = cgroup_parse_number(text);
	if (limit->value >= V1_UNLIMITED_FROM)
		*limit = (struct oci_u64){ 0 };
	return 0;
}

static int read_cpu_limit(const struct cgroup *cgroup, struct oci_u64 *millicpus, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *text =
		read_text(&scratch, cgroup, cgroup->unified ? "cpu.max" : "cpu.cfs_period_us", err);

	if (!text || read_limit(cgroup, cgroup->unified ? "cpu.max" : "cpu.cfs_quota_us", millicpus, err) < 0)
		return -1;
	const char *space = strchr(text, ' ');
	uint64_t period = cgroup_parse_number(space ? space + 1 : text).value;

	if (millicpus->set && period > 0)
		millicpus->value = (millicpus->value * 1000 + period - 1) / period;
	return 0;
}

int cgroup_read_limits(const struct cgroup *cgroup, struct cgroup_limits *limits, struct error *err)
{
	bool v2 = cgroup->unified;

	if (read_limit(cgroup, v2 ? "memory.max" : "memory.limit_in_bytes", &limits->memory, err) < 0 ||
	    read_limit(cgroup, v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes", &limits->swap, err) <
	            0 ||
	    read_limit(cgroup, "pids.max", &limits->pids, err) < 0)
		return -1;
	if (!v2 && limits->swap.set)
		limits->swap.value -= limits->memory.value;
	return read_cpu_limit(cgroup, &limits->millicpus, err);
}

unsigned cgroup_count_cpus(const struct cgroup *cgroup)
{
	autoarena struct oci_arena scratch = { 0 };
	unsigned char mask[CGROUP_MAX_CPUS / 8] = { 0 };
	struct error ignored;
	const char *list = read_text(&scratch, cgroup, "cpuset.cpus", &ignored);
	int count = list ? quantity_bit_list(list, mask, sizeof(mask)) : 0;

	return count > 0 ? (unsigned)count : 0;
}

/* The kernel keeps each quota within the one above it, so the nearest is the lowest. */
static struct oci_cpu nearest_quota(const struct cgroup_dir *dir)
{
	autoarena struct oci_arena scratch = { 0 };

	for (const char *path = dir->path; !text_equal(path, dir->mount);) {
		path = cgroup_path_up(&scratch, path, 1);
		uint64_t quota =
			cgroup_file_number(AT_FDCWD, path_from(&scratch, path, "cpu.cfs_quota_us")).value;

		if (quota && quota != CGROUP_UNLIMITED)
			return (struct oci_cpu){
				.quota = { true, (int64_t)quota },
				.period = cgroup_file_number(AT_FDCWD,
				                             path_from(&scratch, path, "cpu.cfs_period_us")),
			};
	}
	return (struct oci_cpu){ 0 };
}

void cgroup_fit_quota(const struct cgroup *cgroup, struct oci_cpu *cpu)
{
	const struct cgroup_dir *dir = cgroup->unified ? NULL : cgroup_dir_find(cgroup, "cpu");

	if (!dir || !cpu || cpu->quota.value <= 0)
		return;

	struct oci_cpu above = nearest_quota(dir);
	uint64_t period = cpu->period.value ? cpu->period.value : DEFAULT_PERIOD;
	if (!above.period.value || (double)cpu->quota.value / (double)period <=
	                                   (double)above.quota.value / (double)above.period.value)
		return;
	/* With its period too: scaled to a shorter one, the quota could fall below the kernel's least. */
	cpu->quota = above.quota;
	cpu->period = above.period;
	if (cpu->burst.value > (uint64_t)cpu->quota.value)
		cpu->burst.value = (uint64_t)cpu->quota.value;
	log_debug("limits: cpu.quota is lowered to that of a cgroup above");
}
