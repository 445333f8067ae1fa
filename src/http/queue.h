/* The bytes of a body that one side has given and the other has not yet taken. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* With this much in a queue, its source is paused. Until then, as much again may be added at once. */
#define QUEUE_WINDOW ((size_t)128 << 10)

/* Starts as zero. */
struct queue {
	char *bytes;
	size_t start, length;
};

static inline bool queue_is_full(const struct queue *queue)
{
	return queue->length >= QUEUE_WINDOW;
}

/* Where a window of bytes can be written, for a queue that is not full. The caller then adds to its length.
 */
char *queue_back(struct queue *queue);

/* Adds up to a window of them, unless it is full, and returns how many. */
size_t queue_add(struct queue *queue, const char *bytes, size_t length);

const char *queue_front(const struct queue *queue);
void queue_drop(struct queue *queue, size_t length);

/* Moves up to room bytes to out, and returns how many. */
size_t queue_take(struct queue *queue, char *out, size_t room);
void queue_free(struct queue *queue);
