/*
 * The inspector, runa-http, ends the workload's TLS to an inspected host. libmicrohttpd parses each request,
 * request.c judges it, vault.c puts the secrets in, and libcurl writes it anew for the real server. The
 * response comes back the same way, through the scrubber. So no byte of framing passes from one side to the
 * other.
 *
 * It is one thread, and holds the secrets and the CA's key. It can open no file and make no socket. This is
 * its state, as the files of src/http share it.
 */
#pragma once

#include "base/request.h"
#include "http/authority.h"
#include "http/upstream.h"
#include "http/vault.h"
#include "inspector/protocol.h"

struct outgoing {
	enum request_type type;
	struct inspector_message message;
	struct outgoing *next;
};

struct inspector {
	const struct inspector_settings *settings;
	struct oci_arena *arena;
	struct egress egress;
	struct hint_context hints;
	const char *proxy_login; /* or "" */
	const char *roots_path;

	struct loop loop;
	struct authority authority;
	struct vault vault;
	struct upstream upstream;

	struct loop_watch proxy;
	struct outgoing *outgoing; /* what the proxy's socket had no room for */

	struct MHD_Daemon *daemon;
	struct loop_watch daemon_watch;
	struct client *clients;
};

/* The proxy may be pausing for the CPU budget, so this never waits for it. */
void inspector_send(struct inspector *inspector, enum request_type type,
                    const struct inspector_message *message);
void inspector_flush(struct inspector *inspector);

/* Reports it, and returns the text for the response. */
const char *inspector_deny(struct oci_arena *arena, const struct inspector *inspector,
                           const struct refusal *refusal);
