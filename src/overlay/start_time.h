/*
 * The instant that a partial baseline stands for. The kernel sets a file's ctime at every change, and no call
 * can set it back. So a file whose ctime is older than this instant is still as it was then.
 */
#pragma once

#include "overlay/inventory.h"

/* Saved as it is. All zeros if there is none. */
struct start_time {
	int64_t real_ns, boot_ns; /* CLOCK_REALTIME and CLOCK_BOOTTIME */
	uint64_t boot_id;         /* a hash of the kernel's */
};

/* How the ctimes in one listing are to be read. */
struct ctime_rule {
	int64_t since_ns;    /* a change after the start has at least this ctime */
	bool renames_unseen; /* an entry may have got its name with no change of its own ctime */
};

static inline bool start_time_is_set(const struct start_time *start)
{
	return start->real_ns != 0;
}

/* Returns none if the workspace's filesystem is not known to keep ctimes by this machine's clock. */
struct start_time start_time_take(int workspace_fd);

/* File times come from a clock that lags by a tick or two. This waits until that has reached the start. */
void start_time_await(const struct start_time *start);

/* Whether a ctime in the tree lies in the future, as after the clock was set back. */
bool start_time_is_behind(const struct inventory *tree);

/* For a listing that has just been made. It allows for a clock that was set back, and for a reboot. */
struct ctime_rule start_time_rule(const struct start_time *start, int workspace_fd);

/* The since_ns of that rule alone, for a caller in the same boot. It opens no file. */
int64_t start_time_since(const struct start_time *start);

/* Pure. */
bool ctime_is_late(const struct ctime_rule *rule, const struct node_facts *facts);
