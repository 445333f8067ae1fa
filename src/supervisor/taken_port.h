/*
 * Explains a server's EADDRINUSE. The proxy listens inside the container for each allowed host and host port,
 * and the kernel lets no other socket bind a wildcard address beside a listener on the same port.
 */
#pragma once

#include "audit/hint.h"
#include "supervisor/tracee.h"

/* Whether the proxy has a port of 1024 or above. */
bool taken_ports_are_unprivileged(const struct profile *profile);

/* For a tracee that waits in bind: the port, if one of the proxy's listeners is in the way; or else 0. */
uint16_t taken_port_of_bind(const struct profile *profile, const struct tracee *tracee);

/* Makes the event, unless port is 0. */
bool taken_port_deny(const struct hint_context *hints, uint16_t port, struct audit_event *event);
