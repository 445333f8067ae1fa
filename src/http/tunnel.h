/* Asks the upstream proxy for a tunnel, on a socket that runa's proxy then uses as one to the host itself. */
#pragma once

#include "http/inspector.h"

/* Takes fd. The answer is a REQUEST_TUNNELED. */
void tunnel_open(struct inspector *inspector, const struct inspector_message *request, int fd);
