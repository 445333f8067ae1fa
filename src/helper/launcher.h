/*
 * Starts and confines every long-lived helper: the supervisor, the watchdog, the seccomp agent, the proxy,
 * its lookup processes, the inspector, the secret reader, the layer holder and the drainer.
 *
 * A helper is a fork of runa, or a program that has been loaded by the time the container starts, so
 * replacing the binary does not touch it. It gets a session of its own, all signals blocked, /dev/null as its
 * stdio, no_new_privs, and of everything else only what its rights list.
 */
#pragma once

#include <sys/types.h>

#include "base/process.h"
#include "cgroup/cgroup.h"
#include "creds/capabilities.h"
#include "creds/landlock.h"
#include "policy/syscalls.h"

/* System calls, separated by spaces, that are allowed if the test holds. Any other call gets EPERM. */
struct helper_rule {
	const char *names;
	struct argument_test test;
};

/* Calls that are not made, and fail with this errno, if the rule's test holds. */
struct helper_failure {
	struct helper_rule rule;
	int errnum;
};

struct helper_rights {
	struct OCI_LIST(const int) fds; /* -1 is skipped */
	bool leave_root;                /* setresuid from the host's root to an id that no account has */
	uint64_t capabilities;          /* CAP_BIT of those to keep, as far as the caller has them */
	struct OCI_LIST(const struct helper_rule) calls; /* beyond memory, clocks, poll, close and exit */
	struct OCI_LIST(const struct helper_failure) failures; /* these outrank the calls */
	struct landlock_dirs dirs;

	/*
	 * It may read and kill this cgroup, which adds CAP_KILL, the directories and the calls. May be NULL.
	 */
	const struct cgroup *cgroup;

	/*
	 * A Landlocked process cannot mount, and fails every ptrace access check against a process outside
	 * its domain: process_vm_readv, /proc/PID/root, /proc/PID/ns. Its children inherit that.
	 */
	bool without_landlock;
};

struct helper {
	const char *name;  /* as ps shows it */
	const char *title; /* for errors: "the container's supervisor" */
	struct helper_rights rights;

	/* Runs first, with the caller's privileges but only the helper's descriptors. May be NULL. */
	int (*set_up)(void *context, struct error *err);

	/* Runs confined. The helper exits with 1 if this fails, and with 0 otherwise. */
	int (*main)(void *context, struct error *err);
	void *context;

	/*
	 * In place of main: a program of runa's and its arguments, or NULL. Of the rights, only the
	 * descriptors apply. It loads its libraries, calls helper_confine before it reads anything hostile,
	 * and then calls reply_send on HELPER_REPLY_FD. Its environment is empty.
	 */
	const char *const *argv;
};

#define HELPER_REPLY_FD 0

/* What a helper's own filter must allow for it to start helpers, or to call helper_confine. */
#define HELPER_SPAWN_CALLS                                                                                   \
	"socketpair clone set_robust_list setsid prctl close_range openat landlock_create_ruleset "          \
	"landlock_add_rule landlock_restrict_self capget capset setgroups setresuid setresgid getresuid "    \
	"getresgid seccomp"

/* Returns the pid of a child of the caller once that is confined. After a failure no process is left. */
pid_t helper_spawn(const struct helper *helper, struct error *err);

/*
 * The same without the wait. *reply_fd gets a socket for reply_await, which the caller closes in any case. If
 * reply_fd is NULL, only the helper's exit status tells of a failure.
 */
pid_t helper_spawn_async(const struct helper *helper, int *reply_fd, struct error *err);

/* In a helper that needed more to begin with: reduces it to these rights. */
int helper_confine(const char *name, const struct helper_rights *rights, struct error *err);

/* For a helper whose container has ended: waits two seconds for it to finish, and then kills it. */
int helper_await_exit(const struct named_process *process, struct error *err);
