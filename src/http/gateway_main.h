/* runa-http as the gateway (gateway.h), from its settings to its end. */
#pragma once

#include "base/error.h"

/* Returns confined, before it has accepted a connection. */
int gateway_set_up(int settings_fd, struct error *err);

/* Until every tenant's channel has been closed. */
int gateway_serve(struct error *err);
