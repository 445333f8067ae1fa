/* Naming, signalling and awaiting processes without trusting a bare pid. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "ocispec/schema.h"

/* A process as a saved record names it. */
struct named_process {
	int32_t pid;
	uint64_t start_time;
};

extern const struct oci_type named_process_type;

/* These two return -1 and errno. */
int process_open(pid_t pid);
int process_signal(int pidfd, int signal);

/* When pid started, in clock ticks since boot. With the pid, that names one process for good. */
int process_start_time(pid_t pid, uint64_t *start_time, struct error *err);

/* The same, for a child of the caller that is to be saved in a record. */
int process_name(pid_t pid, struct named_process *named, struct error *err);

/* Sets *pidfd to the process with this pid and start time, or to -1 if it has exited. */
int process_find(pid_t pid, uint64_t start_time, int *pidfd, struct error *err);

/*
 * Waits until a helper makes fd readable. Its work may take long, so the time counts only while it neither
 * runs nor waits for a disk, as when it has been stopped. pid is 0 if it is not known. Returns as fd_wait
 * does, and gives up after half an hour in any case.
 */
int process_await(int fd, pid_t pid, int idle_timeout_ms);

/* Whether SIGKILL has been sent to a child that is not yet reaped. False if /proc does not say. */
bool process_was_killed(pid_t pid);

/* Whether every thread of a process has exited. dir_fd is its directory in a procfs. */
bool process_is_dead(int dir_fd);

/* Blocks every signal, for a step that must not be left half done; and puts the mask back. */
void process_defer_signals(sigset_t *saved);
void process_restore_signals(const sigset_t *saved);

/* Waits for a child, and returns its wait status. */
int process_reap(pid_t pid, struct error *err);

/*
 * Kills and reaps a child, and sets *pid to 0. Returns its wait status, or -1. Without a child it returns 0.
 */
int process_end_child(pid_t *pid);

/*
 * The wait status of a process that is another's child, or -1. The kernel tells it from Linux 6.15 on, and
 * only once the parent has reaped it, for which this waits. Where the first function says no, it never does.
 */
bool process_status_may_be_shown(void);
int process_foreign_status(int pidfd, int timeout_ms);

/* A wait status as a shell reports it: the exit code, or 128 and the signal. */
int process_exit_code(int wait_status);

/* Unblocks every signal and gives each its default action, as a program expects to find them. */
int process_reset_signals(struct error *err);

/*
 * fork(2), or clone3 if there are CLONE_* flags; cgroup_fd goes with CLONE_INTO_CGROUP. what names the child
 * in an error. This is for the launchers: use helper_call, helper_spawn or program_run.
 */
pid_t process_fork(uint64_t flags, int cgroup_fd, const char *what, struct error *err);
