/*
 * MCP's methods, in both eras. The revisions of 2025 begin with initialize, and 2026-07-28 names its version
 * in every request. The server keeps nothing of an initialize, so a client of either can come at any time.
 */
#pragma once

#include "mcp/peer.h"
#include "mcp/tenant.h"

void methods_serve(struct tenant *tenant, struct peer *peer, const char *text, size_t length);
void methods_refuse_too_long(struct peer *peer, const struct id_finder *finder);

/* Nothing more can be sent to it. */
void methods_forget_peer(struct tenant *tenant, const struct peer *peer);
