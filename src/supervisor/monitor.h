/*
 * Gathers audit events from seccomp agents and the proxy, for the log and for the reports that await them. It
 * runs on the event loop of the supervisor, or of a runa that waits in the foreground, and never blocks on a
 * workload or an agent. If an agent is lost, the loop fails, and its owner must end the workload.
 *
 * A listener gets its agent only when the first notification arrives, so a command that is refused nothing
 * costs no process. An audit is notified of the first execve, so there the agent can be started ahead.
 */
#pragma once

#include "audit/log.h"
#include "audit/termination.h"
#include "base/loop.h"
#include "supervisor/seccomp_agent.h"

struct monitor {
	struct seccomp_agent_args args;
	struct audit_log *log;
	const struct cgroup *cgroup; /* the container's */
	struct loop *loop;
	struct feed *feeds;

	/* If wants_broker, one is started with the first agent. broker_pidfd is for struct broker_args. */
	bool wants_broker;
	int broker_pidfd;
	pid_t broker;
};

/* What a helper's filter must allow for these functions. */
#define MONITOR_CALLS "recvfrom wait4 " SECCOMP_AGENT_CALLS

/* The budget of its agents, which is made at the first call; or NULL. */
struct budget *monitor_budget(struct monitor *monitor, struct error *err);

/* For a monitor that will run in the supervisor, which lacks the rights to start a broker later. */
int monitor_start_broker(struct monitor *monitor, struct error *err);

/*
 * These two take the descriptor. Denials also go to tally, and one that kills is written to termination
 * before it does. Either may be NULL.
 */
int monitor_add_listener(struct monitor *monitor, int listener, const struct filter *filter,
                         struct tally *tally, struct termination *termination, struct error *err);

/* A socket on which another process calls event_send. With no tally, it adds to those of all listeners. */
void monitor_add_channel(struct monitor *monitor, int channel, struct tally *tally);

/*
 * Starts the agent for a listener that will be added with this tally and no termination. If none is,
 * monitor_collect ends the agent. After a failure the listener gets its agent as any other does.
 */
int monitor_expect_listener(struct monitor *monitor, struct tally *tally, struct error *err);

/*
 * Takes in all that has been sent or counted so far, and from then on adds nothing to tally, which may be
 * NULL.
 */
void monitor_collect(struct monitor *monitor, const struct tally *tally);

/* If processes may live on, their agents stay to answer them, and exit when the last has. */
void monitor_close(struct monitor *monitor, bool may_live_on);
