#include "http/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/mem.h"

#define CAPACITY (2 * QUEUE_WINDOW)

char *queue_back(struct queue *queue)
{
	if (!queue->bytes)
		queue->bytes = mem_reallocate(NULL, CAPACITY);
	if (queue->start + queue->length + QUEUE_WINDOW > CAPACITY) {
		memmove(queue->bytes, queue->bytes + queue->start, queue->length);
		queue->start = 0;
	}
	return queue->bytes + queue->start + queue->length;
}

size_t queue_add(struct queue *queue, const char *bytes, size_t length)
{
	size_t added = queue_is_full(queue) ? 0 : MIN(length, QUEUE_WINDOW);

	if (added)
		memcpy(queue_back(queue), bytes, added);
	queue->length += added;
	return added;
}

const char *queue_front(const struct queue *queue)
{
	return queue->bytes ? queue->bytes + queue->start : "";
}

void queue_drop(struct queue *queue, size_t length)
{
	queue->length -= length;
	queue->start = queue->length ? queue->start + length : 0;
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
	free(queue->bytes);
	*queue = (struct queue){ 0 };
}
