/*
 * The proxy's denials. Each goes to the monitor for the log, and into the tally of every watcher: a call of
 * runa that is connected because it will write a report.
 */
#pragma once

#include "audit/hint.h"
#include "base/loop.h"
#include "policy/egress.h"
#include "proxy/tls_sni.h"

#define MAX_WATCHERS 128

struct watcher {
	struct loop_watch watch; /* its fd is -1 for a free slot */
	struct oci_arena arena;
	struct tally tally;
};

struct denial_log {
	struct hint_context hints;
	int channel; /* to whoever keeps the log */
	struct watcher watchers[MAX_WATCHERS];
};

/* A port of 0 is for a query, which has none. */
void deny_host(struct denial_log *log, enum egress_verdict verdict, const char *name, uint16_t port);
void deny_sni(struct denial_log *log, const char *name, uint16_t port, enum tls_sni sni, const char *claimed,
              bool inspected);
void deny_ech(struct denial_log *log, const char *name, uint16_t port);
void deny_protocols(struct denial_log *log, const char *name, uint16_t port, bool http2);
void deny_without_inspector(struct denial_log *log, const char *name, uint16_t port);

/* For a name that only "*" allows, and that an upstream proxy would have to resolve. */
void deny_unchecked(struct denial_log *log, const char *name, uint16_t port);

void deny_address(struct denial_log *log, const char *name, const struct in6_addr *address,
                  struct address_verdict verdict);
void deny_excess(struct denial_log *log, const char *what);

/* One connection too many, for the memory limit or else for the fixed one. */
void deny_connection(struct denial_log *log, bool inbound, bool for_memory);

/* No refusal, but clients see only a closed port, and the server sees nothing. */
void deny_loopback_server(struct denial_log *log, uint16_t port);

/* No refusal, but the workload sees only a reset and could not tell it from one. */
void deny_unreachable(struct denial_log *log, const char *name, uint16_t port, const char *why);

/* For an event of the inspector's. One that it has no business to send is dropped. */
void denials_pass_on(struct denial_log *log, struct audit_event *event);

/* Takes fd. NULL if there are too many. */
struct watcher *watcher_add(struct denial_log *log, int fd);

/* Sends what was denied since watcher_add, and closes the connection. */
void watcher_settle(struct watcher *watcher);
