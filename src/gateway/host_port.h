/* HOST[:PORT], as --listen and the headers Host and Origin have it. Pure. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/mem.h"

struct host_port {
	const char *host;        /* without brackets */
	bool is_address;         /* localhost counts as 127.0.0.1 */
	struct in6_addr address; /* as in policy/addresses.h */
	bool has_port;
	uint16_t port;
};

bool host_port_parse(struct oci_arena *arena, const char *text, struct host_port *parsed);
bool host_port_is_loopback(const struct host_port *parsed);

/* For --listen. The port may be 0. Beyond loopback, tokens would cross a network, so that needs TLS. */
int host_port_parse_listen(struct oci_arena *arena, const char *text, bool has_tls, struct host_port *parsed,
                           struct error *err);
