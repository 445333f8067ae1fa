/*
 * The seccomp agent (runa-observer) answers the notifications of one seccomp listener (seccomp_unotify(2)).
 * It holds that listener, a socket for events and one to the broker, and no other descriptor.
 */
#pragma once

#include <stdatomic.h>

#include "audit/event.h"
#include "audit/hint.h"
#include "helper/budget.h"
#include "helper/launcher.h"
#include "policy/syscalls.h"
#include "seccomp/seccomp.h"
#include "supervisor/broker.h"

struct seccomp_agent_args {
	struct hint_context hints;
	bool host_root; /* runa is, and the seccomp agent is not to stay so */
	struct budget *budget;
	int broker_fd;       /* for broker_ask, or -1 */
	bool awaits_receipt; /* before it kills, it gives its parent a moment to act on the event */

	/* If hooks run ahead of a container's program: the process that then executes it, and its event. */
	pid_t late_pid;
	const struct audit_event *late_program;
};

/*
 * Memory that it shares with its parent. A refused call is sent once and then only counted, which keeps a
 * flood from waking the parent, and the count right however the seccomp agent ends.
 */
struct repeats {
	atomic_uint_least64_t of_call[SYSCALL_LIMIT];
};

/* What a parent's filter and capabilities must leave, since the agent inherits both. */
#define SECCOMP_AGENT_CALLS                                                                                          \
	"ioctl recvfrom sendto kill process_vm_readv openat2 readlink readlinkat fstatfs getxattr " BROKER_ASK_CALLS \
	" " HELPER_SPAWN_CALLS
uint64_t seccomp_agent_capabilities(const struct seccomp_agent_args *args);

/*
 * Returns its pid without waiting for it. It exits with 0 once no process has the filter, which must be the
 * listener's own. channel is for event_send. If listener is -1, it confines itself and then waits for
 * seccomp_agent_send_listener.
 */
pid_t seccomp_agent_start(const struct seccomp_agent_args *args, const struct filter *filter, int listener,
                          int channel, struct repeats *repeats, struct error *err);

/* On the parent's end of the channel. Never blocks. */
int seccomp_agent_send_listener(int channel, int listener, const struct filter *filter, struct error *err);

/* For an event that kills, if the agent awaits_receipt. Never blocks. */
void seccomp_agent_send_receipt(int channel);
