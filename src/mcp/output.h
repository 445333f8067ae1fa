/* One stream of a command, on its way to a model: redacted, cut in the middle, and made a string. Pure. */
#pragma once

#include "base/mem.h"
#include "mcp/buffer.h"
#include "mcp/redactor.h"
#include "stdio/truncator.h"

/* It must not move once it is open. */
struct output {
	uint64_t size;
	struct redactor *redactor; /* or NULL */
	struct truncator *truncator;
	struct buffer start;
};

void output_open(struct output *output, uint64_t size, bool redact);
void output_close(struct output *output);

void output_feed(struct output *output, const char *data, size_t length);
void output_end(struct output *output);

/*
 * What has come since the last call, with each NUL made a byte that is not UTF-8. While more can come, half
 * a character waits for the next. *truncated is only ever set.
 */
char *output_take(struct oci_arena *arena, struct output *output, bool more_can_come, bool *truncated);

/* For text that is there whole. */
char *output_redact(struct oci_arena *arena, const char *text);
