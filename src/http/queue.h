/* The bytes of a body that one side has given and the other has not yet taken. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* With this much in a queue, its source is paused. */
#define QUEUE_WINDOW ((size_t)128 << 10)

/* One read may decompress to far more than a window. All queues together may grow by this much for that. */
#define QUEUE_OVERFLOW ((size_t)32 << 20)

/* Starts as zero. */
struct queue {
	char *bytes;
	size_t start, length, capacity;
};

/* False if it would pass QUEUE_OVERFLOW. Up to twice the window always fits. */
bool queue_add(struct queue *queue, const char *bytes, size_t length);

const char *queue_front(const struct queue *queue);
void queue_drop(struct queue *queue, size_t length);

/* Moves up to room bytes to out, and returns how many. */
size_t queue_take(struct queue *queue, char *out, size_t room);
void queue_free(struct queue *queue);

static inline bool queue_is_full(const struct queue *queue)
{
	return queue->length >= QUEUE_WINDOW;
}
