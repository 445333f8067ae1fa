/*
 * The parent's side of a process that runa is putting in a container, for create and exec alike: the clone
 * (in spawn.c), the start handshake, and cleaning up after a failure.
 */
#pragma once

#include "container/confine.h"
#include "container/sync.h"
#include "ns/namespaces.h"
#include "stdio/command_stdio.h"

/* The flags that create, run and exec share. */
struct child_options {
	const char *console_socket, *pid_file, *pidfd_socket;
	uint32_t preserve_fds;
	bool detach;

	/* No flag sets these. */
	struct command_stdio *stdio; /* opened */
	bool die_with_runa;
};

struct child {
	pid_t pid;        /* 0 before it exists and after it is reaped */
	pid_t go_between; /* that cloned it, until that is reaped; or 0 */
	int pidfd, channel;
	int terminal; /* the pty's master, if runa is to relay it */
	bool wrote_pid_file;
};

#define CHILD_NONE                                                                                           \
	{                                                                                                    \
		.pidfd = -1, .channel = -1, .terminal = -1                                                   \
	}

struct spawn_args {
	const struct ns_set *namespaces;
	struct cgroup_entry *cgroup;
	struct confinement *confinement;
	const char *initial_cpus; /* to run on until it is in its cgroup, or NULL */

	/*
	 * If set, the child makes its network namespace itself and then runs this, while runa makes its
	 * cgroup. runa calls child_hand_cgroup before it touches that namespace. See child_can_start_early.
	 */
	int (*early)(void *context, struct error *err);

	/* Runs in the child once it is prepared and in its cgroup and namespaces. Returns only on failure. */
	int (*main)(void *context, struct error *err);
	void *context;
};

/* Refuses options that contradict each other or the process, before anything is made. */
int child_check_options(const struct child_options *options, const struct oci_process *process,
                        struct error *err);

/*
 * Clones the child, which then waits for child_release. Its parent is always runa, so that an engine's
 * subreaper inherits it when runa exits.
 */
int child_spawn(const struct spawn_args *args, struct child *child, struct error *err);
bool child_can_start_early(const struct ns_set *namespaces);
int child_hand_cgroup(const struct child *child, const struct cgroup_entry *entry, struct error *err);
int child_release(struct child *child, const struct confinement *confinement, struct error *err);

/* Sends the pty's master to the console socket, or keeps it for runa to copy. Takes master. */
int child_accept_terminal(struct child *child, const struct child_options *options, int master,
                          struct error *err);

/* Writes the pid file and serves the pidfd socket. role is "standard" or "setns". */
int child_announce(struct child *child, const struct child_options *options, const char *role,
                   struct error *err);

/*
 * For a caller that will wait for the child, just before the start. It writes the warnings so far and blocks
 * all signals, so that none ends runa before it can forward them.
 */
int child_block_signals(struct error *err);

/* Sends SYNC_START, hands on the seccomp listener, and waits until the process has called execve. */
int child_start(struct container *container, int channel, pid_t pid, uint64_t deadline_ms, struct error *err);

/*
 * Waits for its next message, and meanwhile runs the container's loop, which may have to answer its system
 * calls. Fails with ERROR_TIMED_OUT at deadline_ms, unless that is 0.
 */
int child_await(struct container *container, int channel, uint64_t deadline_ms, struct error *err);

/* Kills and reaps a child whose start failed, and says in err if it had died by itself. */
void child_abandon(struct child *child, const struct child_options *options, struct error *err);
void child_close(struct child *child);
