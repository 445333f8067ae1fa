/* A command's output and report, as a model gets them. Pure. */
#pragma once

#include "audit/report.h"
#include "mcp/output.h"
#include "mcp/tool.h"

/* report is NULL while the command runs. Its strings are not copied. */
struct result command_result_make(struct oci_arena *arena, struct output output[2],
                                  const struct report *report, bool redact);

/* The same as text. */
const char *command_result_text(struct oci_arena *arena, const struct result *result);

/* Never absent. The hints that name flags of runa exec name the tool's arguments instead. */
struct log_lines command_denials(struct oci_arena *arena, const struct report *report, bool redact);

/* Puts a line after the text, and a line for each denial. */
const char *text_with_line(struct oci_arena *arena, const char *text, const char *line);
const char *text_with_denials(struct oci_arena *arena, const char *text, const struct log_lines *denials);
