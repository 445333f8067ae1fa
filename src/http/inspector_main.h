/* runa-http as the inspector (inspector.h), from its settings to its end. */
#pragma once

#include "base/error.h"

/* Returns confined, before it has read anything of the workload's. */
int inspector_set_up(int settings_fd, struct error *err);

/* Until the proxy ends. */
int inspector_serve(struct error *err);
