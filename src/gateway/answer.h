/*
 * Turns what a tool server sends into the body of a response. Pure. A tool server parses its tenant's input,
 * so nothing of its answer is trusted.
 */
#pragma once

#include <stdbool.h>

#include "gateway/protocol.h"

/* Whether protocol.h allows it. */
bool post_answer_is_valid(const struct post_answer *answer);

/* The lines after a struct post_answer, on their way to the client. */
struct answer_body {
	bool streams; /* each line becomes a server-sent event */
	bool is_in_line, has_whole_line;
	const char *input;
	size_t length;
};

/* Room for the start of an event, one byte of it, and its end. */
#define ANSWER_MIN_ROOM 32

/* Moves input to out for as long as there is that much room, and returns the bytes written. */
size_t answer_body_copy(struct answer_body *body, char *out, size_t room);

/* Writes a comment, which keeps a quiet stream open. Returns 0 where none can stand. */
size_t answer_body_keep_alive(const struct answer_body *body, char *out, size_t room);

/* Whether it may end here. A stream may be empty, as that of a cancelled call is. */
bool answer_body_is_whole(const struct answer_body *body);
