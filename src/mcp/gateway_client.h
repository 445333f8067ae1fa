/*
 * runa's side of the gateway (gateway/protocol.h). Every worker and tool server is a fork of the caller, so
 * no token and no TLS key stays in its memory.
 */
#pragma once

#include "gateway/tokens.h"
#include "sandbox/sandbox.h"

struct gateway_options {
	const char *listen; /* ADDR:PORT */
	const char *token_file, *tls_cert, *tls_key;
};

struct gateway {
	struct oci_strings tenants; /* their names */
	int *channels;              /* for each: the socket on which its REQUEST_POSTs arrive */
	const char *url;            /* with the real port, if 0 was asked for */
	pid_t pid;                  /* a child of the caller. It exits once the channels are closed. */
	int reply_fd;               /* on which it says why it has failed */
};

/*
 * Checks the options, binds the address, and returns once the gateway is confined. It refuses a token file or
 * a key that a sandbox with those options would have in its view. After a failure no process is left.
 */
int gateway_start(const struct runtime *runtime, const struct gateway_options *options,
                  const struct sandbox_options *sandbox, struct gateway *gateway, struct error *err);

/* For a gateway that has been reaped: fails with its status, and with its cause if it gave one. */
int gateway_fail_ended(struct gateway *gateway, int wait_status, struct error *err);
