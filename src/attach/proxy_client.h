/* The proxy attachment: starts and reaches the proxy of a container that has allowed hosts or inbound ports.
 */
#pragma once

#include "container/attachment.h"
#include "container/spec.h"

extern const struct attachment proxy_attachment;

bool proxy_is_needed(const struct record *record);
bool proxy_needs_inspector(const struct record *record);

/* Fails if a tightened spec has inbound ports, and the network that it names is the host's. */
int proxy_check_network(const struct runtime *runtime, const struct container_spec *spec, struct error *err);

/*
 * For a running sandbox that has a supervisor and no proxy. pidfd is its first process, and attach_state has
 * its sink and monitor. Sets record->proxy, for the caller to save. The proxy has no socket until
 * proxy_set_hosts.
 */
int proxy_client_start_late(struct container *container, int pidfd, struct error *err);

/*
 * Once the command has exited, and before supervisor_client_collect: completes the tally with the proxy's
 * denials.
 */
void proxy_client_collect(struct container *container);
