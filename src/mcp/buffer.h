/* Bytes that pile up in a process that lasts, where an arena would never give them back. */
#pragma once

#include <stddef.h>

/* Starts as all zero. A NUL follows the data. */
struct buffer {
	char *data;
	size_t length, capacity;
	size_t taken; /* for a queue: this much of the start has been used */
};

void buffer_append(struct buffer *buffer, const void *data, size_t length);

/* Never NULL. */
static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data + buffer->taken : "";
}

static inline size_t buffer_size(const struct buffer *buffer)
{
	return buffer->length - buffer->taken;
}

/* Calls write(2) once with at most this much, and drops what that took. Returns -1 and errno, but not EAGAIN.
 */
int buffer_write(struct buffer *buffer, int fd, size_t most);

/* Leaves it empty and usable. */
void buffer_free(struct buffer *buffer);
