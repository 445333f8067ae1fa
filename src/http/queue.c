#include "http/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/mem.h"

#define USUAL_CAPACITY (2 * QUEUE_WINDOW)

static size_t overflow_in_use;

static size_t overflow_of(size_t capacity)
{
	return capacity > USUAL_CAPACITY ? capacity - USUAL_CAPACITY : 0;
}

static bool make_room(struct queue *queue, size_t length)
{
	size_t capacity = MAX(USUAL_CAPACITY, roundup(queue->length + length, QUEUE_WINDOW));
	size_t others = overflow_in_use - overflow_of(queue->capacity);

	if (others + overflow_of(capacity) > QUEUE_OVERFLOW)
		return false;
	if (queue->start)
		memmove(queue->bytes, queue->bytes + queue->start, queue->length);
	queue->start = 0;
	if (capacity != queue->capacity)
		queue->bytes = mem_reallocate(queue->bytes, capacity);
	queue->capacity = capacity;
	overflow_in_use = others + overflow_of(capacity);
	return true;
}

bool queue_add(struct queue *queue, const char *bytes, size_t length)
{
	if (queue->start + queue->length + length >= queue->capacity && !make_room(queue, length))
		return false;
	memcpy(queue->bytes + queue->start + queue->length, bytes, length);
	queue->length += length;
	return true;
}

const char *queue_front(const struct queue *queue)
{
	return queue->bytes ? queue->bytes + queue->start : "";
}

void queue_drop(struct queue *queue, size_t length)
{
	queue->length -= length;
	queue->start = queue->length ? queue->start + length : 0;
	if (overflow_of(queue->capacity) && !queue_is_full(queue))
		make_room(queue, 0); /* gives the overflow back */
}

size_t queue_take(struct queue *queue, char *out, size_t room)
{
	size_t length = MIN(room, queue->length);

	memcpy(out, queue_front(queue), length);
	queue_drop(queue, length);
	return length;
}

void queue_free(struct queue *queue)
{
	overflow_in_use -= overflow_of(queue->capacity);
	free(queue->bytes);
	*queue = (struct queue){ 0 };
}
