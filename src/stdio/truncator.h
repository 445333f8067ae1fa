/*
 * Cuts the middle out of a stream. Its start passes at once. Its end is kept in a ring until the stream is
 * over, and then follows a line that says how much was left out. Neither cut splits a UTF-8 character. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The end gets half of the size, up to this much, and the start gets the rest. */
#define TRUNCATOR_MAX_END ((size_t)1 << 20)

struct truncator {
	uint64_t start_left; /* how much more may pass at once */
	bool mid_line;       /* what has passed does not end in a newline */
	const char *newline; /* for the notice */

	char *ring;
	size_t capacity, first, length;
	uint64_t left_out;

	bool ended;
};

/* A stream of at most size bytes comes out as it went in. The notice is not counted. */
struct truncator *truncator_create(uint64_t size);
void truncator_free(struct truncator *truncator); /* it may be NULL */

/* Takes the next bytes of the stream, and returns how many of them, from the first on, pass now. */
size_t truncator_feed(struct truncator *truncator, const char *data, size_t length);

/*
 * Ends the stream, and moves the next part of what is still to come into buffer, which must have room for the
 * notice. Returns its length, or 0 once there is no more.
 */
size_t truncator_take_end(struct truncator *truncator, char *buffer, size_t size);

/* How many bytes at the end of a text are the start of a UTF-8 character that is not whole. */
size_t truncator_unfinished_length(const char *text, size_t length);
