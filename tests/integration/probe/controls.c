/* Everything that confines this process, in one write, for comparing one run with another. Changes nothing.
 */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define LANDLOCK_MAKE_BLOCK (1 << 11)

static const struct {
	const char *files, *prefixes; /* a glob; and which lines to keep, or NULL for all */
} sources[] = {
	{ "/proc/self/status", "Umask Uid Gid Groups SigBlk SigIgn Cap NoNewPrivs Seccomp" },
	{ "/proc/self/{limits,uid_map,gid_map,oom_score_adj}", NULL },
	{ "/proc/sys/kernel/hostname", NULL },
	{ "/sys/fs/cgroup/{,*/}{pids.max,memory.max,memory.limit_in_bytes,cpu.max,cpu.cfs_quota_us}", NULL },
	{ "/sys/fs/cgroup/devices/devices.list", NULL },
};

static int wanted(const char *line, const char *prefixes)
{
	for (size_t length; prefixes && *prefixes; prefixes += length + (prefixes[length] == ' ')) {
		length = strcspn(prefixes, " ");
		if (strncmp(line, prefixes, length) == 0)
			return 1;
	}
	return !prefixes;
}

static void print_files(const char *pattern, const char *prefixes)
{
	glob_t found = { 0 };
	char line[512];

	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");

		while (file && fgets(line, sizeof(line), file))
			if (wanted(line, prefixes))
				printf("%s: %s", found.gl_pathv[i], line);
		if (file)
			fclose(file);
	}
	globfree(&found);
}

/* A mask may come from the container's /dev or from the host's, whose flags differ. */
static int is_null(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

static int compare_rows(const void *one, const void *other)
{
	return strcmp(one, other);
}

/* Sorted, since the kernel lists them as they were made, and runa makes an overlay beside the others. */
static void print_mounts(FILE *mounts)
{
	static char rows[256][544];
	char line[4096], point[256], options[256];
	size_t count = 0;

	while (fgets(line, sizeof(line), mounts)) {
		if (count == sizeof(rows) / sizeof(*rows))
			die("too many mounts");
		if (sscanf(line, "%*s %*s %*s %*s %255s %255s", point, options) == 2)
			snprintf(rows[count++], sizeof(*rows), "mount %s %s%s", point,
			         is_null(point) ? "null" : options,
			         strstr(line, " shared:") ? " shared" : "");
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < count; i++)
		puts(rows[i]);
}

/* Without what differs between two containers of one bundle: mount ids, and the names of cgroups. */
static void print_tables(void)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re"), *cgroups = fopen("/proc/self/cgroup", "re");
	char line[4096];

	if (!mounts || !cgroups)
		die("/proc/self");
	print_mounts(mounts);
	while (fgets(line, sizeof(line), cgroups))
		printf("cgroup %.*s\n", (int)strcspn(line, "/") + 2, line);
	fclose(mounts);
	fclose(cgroups);
}

/* The kernel does not show a Landlock domain, but it allows only so many to be stacked. */
static int free_landlock_layers(void)
{
	uint64_t handled = LANDLOCK_MAKE_BLOCK;
	long ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	int layers = 0;

	while (ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0)
		layers++;
	return layers;
}

int probe_controls(char **args)
{
	static char report[1 << 16];
	struct if_nameindex *links = if_nameindex();

	(void)args;
	setvbuf(stdout, report, _IOFBF, sizeof(report));
	for (int fd = 3; fd < 64; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d\n", fd);
	for (struct if_nameindex *link = links; link && link->if_index; link++)
		printf("link %s\n", link->if_name);
	for (size_t i = 0; i < COUNT(sources); i++)
		print_files(sources[i].files, sources[i].prefixes);
	print_tables();
	printf("session of its own: %d\n", getsid(0) > 0);
	/* With the listener gone, the errno is ENOSYS and not EPERM. */
	printf("unshare: %s\n", syscall(SYS_unshare, 0) < 0 ? "refused" : "ok");
	printf("free Landlock layers: %d\n", free_landlock_layers());
	return 0;
}
