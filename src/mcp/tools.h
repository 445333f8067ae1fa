/* The tools that a server offers: their list, with schemas made from their field tables, and the start of a
 * call. */
#pragma once

#include "mcp/call.h"

/* The member "tools" of a result. */
void tools_describe(struct oci_json *json, const struct server_settings *settings);

/* NULL if these settings offer none by that name. */
const struct tool *tools_find(const struct server_settings *settings, const char *name, struct error *err);

/* arguments is JSON, or NULL. Whatever fails from here on is the call's result, which a model gets to see. */
void tools_call(const struct tool *tool, struct call *call, const char *arguments);
