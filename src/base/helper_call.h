/*
 * Runs one job in a throwaway child. That is for work which changes a process for good, such as joining a
 * user namespace, unsharing mounts or loading a seccomp filter. For a child that stays, see
 * helper/launcher.h.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct helper_job {
	const char *name; /* for errors: "the process that mounts the overlay" */
	int (*run)(void *context, struct error *err);
	void *context;

	/*
	 * What run stores here is copied to the same place in the caller, who closes the descriptors in any
	 * case.
	 */
	void *result;
	size_t result_size; /* at most REPLY_MAX_DATA */
	int *fds;           /* -1 is passed on as -1 */
	size_t fd_count;

	uint64_t clone_flags; /* these two are for process_fork */
	int cgroup_fd;

	int further_idle_ms; /* how long the job itself may wait for something */
};

/*
 * The job's error becomes this call's. It also fails if the child is killed, or stays stopped for two
 * minutes.
 */
int helper_call(const struct helper_job *job, struct error *err);

struct helper_child {
	pid_t pid;
	int channel; /* becomes readable when the child dies */
};

#define HELPER_CHILD_NONE                                                                                    \
	{                                                                                                    \
		.channel = -1                                                                                \
	}
#define autohelper __attribute__((cleanup(helper_call_end)))

/*
 * Starts the job and returns its pid, for a caller that serves others meanwhile. The child has a session of
 * its own, and beside its stdio and the log only the job's descriptors. It logs its own warnings and its
 * error, and exits with what run returns, or with 1.
 */
pid_t helper_call_async(const struct helper_job *job, struct error *err);

/*
 * helper_call in two halves. In between, the child stays, so the caller can use its /proc/PID. End it after a
 * failure too.
 */
int helper_call_begin(const struct helper_job *job, struct helper_child *child, struct error *err);
void helper_call_end(struct helper_child *child);
