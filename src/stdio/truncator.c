#include "stdio/truncator.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/mem.h"

/* The most bytes that follow the first of a UTF-8 character. */
#define MAX_CONTINUATION 3

struct truncator *truncator_create(uint64_t size)
{
	size_t capacity = (size_t)MIN(size / 2, TRUNCATOR_MAX_END);
	struct truncator *truncator = malloc(sizeof(*truncator) + capacity + MAX_CONTINUATION);

	if (!truncator)
		mem_checked(NULL);
	else
		*truncator = (struct truncator){ size - capacity, .newline = "\n",
			                         .ring = (char *)(truncator + 1), .capacity = capacity };
	return truncator;
}

void truncator_free(struct truncator *truncator)
{
	free(truncator);
}

static bool is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

static size_t character_length(char first)
{
	unsigned char byte = (unsigned char)first;

	return byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
}

/*
 * A character's first byte tells whether all of it will fit, so nothing has to wait for the next read. The
 * room that the start leaves unused goes to the ring, which is still empty.
 */
static size_t pass_start(struct truncator *truncator, const char *data, size_t length)
{
	uint64_t room = truncator->start_left;
	size_t passed = (size_t)MIN(length, room - MIN(room, MAX_CONTINUATION));

	while (passed < length && passed + character_length(data[passed]) <= room)
		passed++;
	truncator->start_left -= passed;
	if (passed < length) {
		truncator->capacity += (size_t)truncator->start_left;
		truncator->start_left = 0;
	}
	if (passed)
		truncator->mid_line = data[passed - 1] != '\n';
	return passed;
}

static void advance(struct truncator *truncator, size_t count)
{
	truncator->first = count ? (truncator->first + count) % truncator->capacity : truncator->first;
	truncator->length -= count;
}

static void keep(struct truncator *truncator, const char *data, size_t length)
{
	size_t kept = MIN(length, truncator->capacity);
	size_t evicted = kept - MIN(kept, truncator->capacity - truncator->length);

	truncator->left_out += length - kept + evicted;
	if (!kept)
		return;
	advance(truncator, evicted);
	data += length - kept;

	size_t at = (truncator->first + truncator->length) % truncator->capacity;
	size_t before_wrap = MIN(kept, truncator->capacity - at);
	memcpy(truncator->ring + at, data, before_wrap);
	memcpy(truncator->ring, data + before_wrap, kept - before_wrap);
	truncator->length += kept;
}

size_t truncator_feed(struct truncator *truncator, const char *data, size_t length)
{
	size_t passed = pass_start(truncator, data, length);

	keep(truncator, data + passed, length - passed);
	return passed;
}

static size_t write_notice(struct truncator *truncator, char *buffer, size_t size)
{
	for (int i = 0; i < MAX_CONTINUATION; i++) {
		if (!truncator->length || !is_continuation(truncator->ring[truncator->first]))
			break;
		advance(truncator, 1);
		truncator->left_out++;
	}
	return (size_t)snprintf(buffer, size, "%s[runa: %" PRIu64 " byte%s left out]%s",
	                        truncator->mid_line ? truncator->newline : "", truncator->left_out,
	                        truncator->left_out == 1 ? "" : "s", truncator->newline);
}

size_t truncator_take_end(struct truncator *truncator, char *buffer, size_t size)
{
	bool needs_notice = truncator->left_out && !truncator->ended;

	truncator->ended = true;
	if (needs_notice)
		return write_notice(truncator, buffer, size);

	size_t before_wrap = MIN(truncator->length, truncator->capacity - truncator->first);
	size_t taken = MIN(size, before_wrap);
	memcpy(buffer, truncator->ring + truncator->first, taken);
	advance(truncator, taken);
	return taken;
}

size_t truncator_unfinished_length(const char *text, size_t length)
{
	for (size_t count = 1; count <= MAX_CONTINUATION && count <= length; count++)
		if (!is_continuation(text[length - count]))
			return count < character_length(text[length - count]) ? count : 0;
	return 0;
}
