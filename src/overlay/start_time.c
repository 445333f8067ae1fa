#include "overlay/start_time.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/procfs.h"

#define SECOND_NS 1000000000

/* Two ticks at HZ=100 are 20 ms. A longer lag means that the clock was set back. */
#define PAUSE_NS 250000
#define MAX_PAUSES 200

/*
 * NFS and FUSE have another machine's or program's times, and vfat has no ctime. On Btrfs a snapshot can take
 * the place of a subvolume, with the same inode numbers and old ctimes.
 */
static const struct filesystem {
	uint32_t magic;
	bool renames_unseen;
} filesystems[] = {
	{ EXT4_SUPER_MAGIC, false },
	{ TMPFS_MAGIC, false },
	{ XFS_SUPER_MAGIC, true }, /* RENAME_EXCHANGE stamps only the directory */
};

static const struct filesystem *filesystem_of(int fd)
{
	struct statfs status;

	if (fstatfs(fd, &status) == 0)
		FOR_EACH_ROW (filesystem, filesystems)
			if (filesystem->magic == (uint32_t)status.f_type)
				return filesystem;
	return NULL;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* 0 if it cannot be read. */
static uint64_t read_boot_id(void)
{
	autoarena struct oci_arena scratch = { 0 };
	struct error ignored;
	const char *id = procfs_boot_id(&scratch, &ignored);

	return id ? hash_bytes(id, strlen(id)) : 0;
}

struct start_time start_time_take(int workspace_fd)
{
	struct start_time start = { .boot_id = filesystem_of(workspace_fd) ? read_boot_id() : 0 };

	if (start.boot_id) {
		start.boot_ns = read_clock(CLOCK_BOOTTIME);
		start.real_ns = read_clock(CLOCK_REALTIME);
	}
	return start;
}

void start_time_await(const struct start_time *start)
{
	for (int i = 0; i < MAX_PAUSES && (int64_t)clock_file_ns() < start->real_ns; i++)
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
}

bool start_time_is_behind(const struct inventory *tree)
{
	const int64_t seconds = read_clock(CLOCK_REALTIME) / SECOND_NS;

	FOR_EACH (node, *tree)
		if ((*node)->facts.ctime > seconds)
			return true;
	return false;
}

/*
 * The two clocks part only when the first is set. They are read in the opposite order from start_time_take's,
 * so that a delay in between makes the result earlier.
 */
int64_t start_time_since(const struct start_time *start)
{
	int64_t real = read_clock(CLOCK_REALTIME), elapsed = read_clock(CLOCK_BOOTTIME) - start->boot_ns;

	return real - elapsed < start->real_ns ? real - elapsed : start->real_ns;
}

/* Nothing is known of the clock across a reboot, so every ctime is then late. */
struct ctime_rule start_time_rule(const struct start_time *start, int workspace_fd)
{
	const struct filesystem *filesystem = filesystem_of(workspace_fd);

	if (!filesystem || read_boot_id() != start->boot_id)
		return (struct ctime_rule){ INT64_MIN, true };
	return (struct ctime_rule){ start_time_since(start), filesystem->renames_unseen };
}

/* ext4 keeps only whole seconds in an inode of 128 bytes. */
bool ctime_is_late(const struct ctime_rule *rule, const struct node_facts *facts)
{
	int64_t seconds = rule->since_ns / SECOND_NS;

	if (facts->ctime != seconds)
		return facts->ctime > seconds;
	return facts->ctime_ns == 0 || facts->ctime_ns >= rule->since_ns % SECOND_NS;
}
