#include "mcp/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/mem.h"

void buffer_append(struct buffer *buffer, const void *data, size_t length)
{
	if (buffer->taken > buffer->length / 2) {
		memmove(buffer->data, buffer->data + buffer->taken, buffer_size(buffer));
		buffer->length -= buffer->taken;
		buffer->taken = 0;
	}
	if (!buffer->data || buffer->length + length >= buffer->capacity) {
		buffer->capacity = 2 * buffer->length + length + 1;
		buffer->data = mem_reallocate(buffer->data, buffer->capacity);
	}
	memcpy(buffer->data + buffer->length, data, length);
	buffer->length += length;
	buffer->data[buffer->length] = '\0';
}

int buffer_write(struct buffer *buffer, int fd, size_t most)
{
	ssize_t written = write(fd, buffer_text(buffer), MIN(buffer_size(buffer), most));

	if (written < 0)
		return errno == EAGAIN ? 0 : -1;
	buffer->taken += (size_t)written;
	if (buffer_size(buffer) == 0)
		buffer_free(buffer);
	return 0;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
