/*
 * Makes the event for a denial. Each cause has a row in one table, with its layer and a hint on what would
 * permit it: a flag for a sandbox, a policy key for an engine's container. Pure.
 */
#pragma once

#include "audit/event.h"
#include "policy/profile.h"

#define UNNAMED_CALL "a system call"
#define UNANSWERED_LOOKUP "a name lookup, or other UDP to a closed port"

/* Who will read the hint. */
struct hint_context {
	const struct profile *profile;
	bool sandbox;
	bool protects; /* some paths of its workspace */
};

/* The comments name what a cause takes after the denial's own text. */
enum denial_cause {
	DENIED_CALL,      /* what about the call is refused */
	DENIED_DEBUGGING, /* the same */
	DENIED_CALL_BY_NAME,
	DENIED_SETID_MODE,
	DENIED_OTHER_ABI,
	DENIED_UNNAMED_CALL, /* its text is UNNAMED_CALL */
	DENIED_NEEDS_ROOT,
	DENIED_READ_ONLY,
	DENIED_READ_ONLY_OR_PROTECTED, /* event_deny chooses it */
	DENIED_NOEXEC,
	DENIED_NOEXEC_LIBRARY,
	DENIED_MOVED_AWAY, /* where it went */
	DENIED_LEFT_OUT,
	DENIED_NETWORK,
	DENIED_LOOPBACK,

	/* By the proxy. */
	DENIED_NAME,
	DENIED_HOST, /* "host" or "port" */
	DENIED_BY_RULE,
	DENIED_SNI,
	DENIED_NOT_TLS,
	DENIED_ECH,
	DENIED_ESNI,
	DENIED_UNCHECKED,     /* NAME:PORT */
	DENIED_ADDRESS,       /* its kind, and the address */
	DENIED_ADDRESS_FINAL, /* its kind */
	DENIED_PROXY_LIMIT,
	DENIED_PROXY_BUFFERS,
	DENIED_UNREACHABLE, /* the reason */
	DENIED_PROXY_GONE,
	DENIED_INSPECTOR_GONE,
	DENIED_PORT_BUFFERS,
	DENIED_PORT_LOOPBACK,
	DENIED_PORT_TAKEN, /* the port; what for, and the cure */

	/* By the inspector. */
	DENIED_URL, /* the rule that would allow it */
	DENIED_AMBIGUOUS,
	DENIED_OTHER_HOST,
	DENIED_PROTOCOL,
	DENIED_CERTIFICATE, /* what is wrong with it */
	DENIED_CA_UNTRUSTED,
	DENIED_EXCHANGE,     /* what failed */
	DENIED_SECRET_VALUE, /* what is wrong with it */

	/* Limits, as the supervisor sees them for a whole container. */
	DENIED_CONTAINER_TIME,
	DENIED_IDLE_TIME,
	DENIED_CONTAINER_MEMORY,
	DENIED_CONTAINER_PIDS,

	/* Limits, as one command meets them. */
	DENIED_COMMAND_TIME,
	DENIED_PROFILE_TIME,
	DENIED_LEFT_RUNNING,
	DENIED_COMMAND_MEMORY,
	DENIED_COMMAND_PIDS,
	DENIED_DISK_BYTES,
	DENIED_DISK_FILES,
	DENIED_SCRATCH_FULL, /* its path */
	DENIED_LAYERS_FULL,
	DENIED_LAYERS_FULL_AT_MEMORY, /* their cap is half the memory limit */
};

/* EVENT_DENY(&event, hints, DENIED_HOST, "example.org:22", "port"). The count is 1. */
#define EVENT_DENY(event, context, cause, ...)                                                               \
	event_deny((event), (context), (cause), (const char *const[3]){ __VA_ARGS__ })
void event_deny(struct audit_event *event, const struct hint_context *context, enum denial_cause cause,
                const char *const words[3]);

/* For writable layers of this cap, which have run out of files or else of bytes. */
void event_deny_layers(struct audit_event *event, const struct hint_context *context, uint64_t cap,
                       bool files);

/* Whether --allow-debug would be accepted, and would allow this call or more of it. */
bool hint_offers_debugging(const struct hint_context *context, const char *name);

/* For a system call that the filter refused. It picks the cause by the name. */
void event_deny_call(struct audit_event *event, const struct hint_context *context, const char *name);
