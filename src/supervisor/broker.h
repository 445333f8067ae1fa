/*
 * The broker (runa-broker) decides the calls that a sandbox's filter has to refuse only because it cannot see
 * enough. The seccomp agent asks it before it refuses one of them.
 *
 * - chmod with a set-id bit is harmless for a directory. To check the path and then let the call go on would
 *   be a race with the workload's other threads, so the broker opens the file, checks that descriptor, and
 *   changes the mode itself.
 * - PTRACE_TRACEME makes the caller's parent its tracer, and the parent of an exec is a process of the host.
 *
 * It also reads the address of a bind, for a hint. That call goes on whatever it finds.
 *
 * The broker has the workload's own uid and gid, so it can change no mode that the workload could not. It is
 * outside the sandbox's pid namespace, where the workload cannot name it.
 */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include "helper/budget.h"
#include "policy/profile.h"

struct broker_args {
	const struct profile *profile;
	struct budget *budget;
	int pidfd; /* of a process whose user namespace it must join to get the workload's ids; or -1 */
};

/* What the caller of broker_ask must be allowed. */
#define BROKER_ASK_CALLS "socketpair sendmsg recvmsg"

/*
 * Returns its pid without waiting for it. *socket_fd is for broker_ask, and any number of agents may share
 * it. The broker exits when the last has closed it.
 */
pid_t broker_start(const struct broker_args *args, int *socket_fd, struct error *err);

/* For a call that the filter refuses. True if *response is to be sent in place of the refusal. */
bool broker_ask(int socket_fd, const struct profile *profile, int listener,
                const struct seccomp_notif *notification, struct seccomp_notif_resp *response);

/* For a bind: what taken_port_of_bind says, or 0 if there is no broker. */
uint16_t broker_find_taken_port(int socket_fd, int listener, const struct seccomp_notif *notification);
