/*
 * Undoes a response's gzip or deflate coding, only as fast as the result is taken. libcurl could do it, but
 * it expands each read at once, a thousandfold at worst, and does not notice a stream that was cut short.
 */
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "http/queue.h"

struct inflater {
	z_stream stream;
	struct queue input;
	bool is_idle;  /* it can give no more until there is more input */
	bool is_whole; /* the input so far ends where a stream does */
};

struct inflater *inflater_create(void);

/* Until output is full or the inflater is idle. False if the input is damaged. */
bool inflater_run(struct inflater *inflater, struct queue *output);

/* It may be NULL. */
void inflater_free(struct inflater *inflater);
