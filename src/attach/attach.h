/*
 * The attachments (container/attachment.h): what a create can ask of them, and what they keep during one
 * call.
 */
#pragma once

#include "audit/sink.h"
#include "container/attachment.h"
#include "container/spec.h"
#include "proxy/sockets.h"
#include "supervisor/monitor.h"

/* In a spec. The supervisor and the proxy need no request: they follow from the profile. */
struct attach_request {
	bool sandbox, foreground, sd_notify; /* these six are as in struct record */
	int32_t owner;
	const char *uploads_hold;
	uint64_t idle_timeout_ms;
	struct cow_request *cow; /* for --cow and --disk, or NULL */

	struct protection *protection; /* or NULL */
	struct survey *survey;         /* of it, taken just now */
};

/* A descriptor is -1 when it is not open. */
struct attach_state {
	int owner_lock, notify_socket;
	struct loop_watch notify_watch;

	bool auditing; /* the next two are set up */
	struct audit_sink sink;
	struct monitor monitor; /* for the listeners that go to no supervisor */
	int supervisor;         /* a connection */
	bool hint_unanswered;   /* the reply to REQUEST_AGENT has not been read from it */

	int proxy;                          /* a connection */
	struct proxy_sockets proxy_sockets; /* from the first process, until the proxy has them */
	int inspector, inspector_events;    /* likewise: the proxy's ends of the inspector's sockets */
	struct trust_files trust;           /* these two during a create that starts an inspector */
	int budget_fd;

	struct survey *survey; /* from before this call's command */
	struct audit_events protection_denials;
};

/* Makes it at the first call. */
struct attach_state *attach_state(struct container *container) NEVER_NULL;
