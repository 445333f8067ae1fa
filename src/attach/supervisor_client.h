/*
 * The supervisor attachment: who keeps a container's timeout and audit log, and who gets its seccomp
 * listeners.
 *
 * A container whose profile has a timeout, an audit or allowed hosts gets a supervisor process. So does a
 * sandbox with an idle timeout, and a pod's container, if its profile kills for a refused call, since only a
 * listener learns which call that was. A foreground sandbox never does, since runa stays with it. There, and
 * for an exec that wants a report from a container without one, this call runs a monitor on its own loop.
 */
#pragma once

#include "container/attachment.h"

extern const struct attachment supervisor_attachment;

/*
 * For a detached sandbox that runs: gives it a supervisor, unless it has one. The config must be loaded, and
 * the caller saves the record.
 */
int supervisor_client_start_late(struct container *container, struct error *err);

/*
 * Returns a socket on which another helper can call event_send. It is read while the supervisor lives or,
 * without one, while this call runs its loop.
 */
int supervisor_client_open_channel(struct container *container, struct error *err);

/* Once the process has exited: completes the sink's tally with the calls that were refused to it. */
int supervisor_client_collect(struct container *container, struct error *err);
