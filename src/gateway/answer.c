#include "gateway/answer.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define EVENT_START "event: message\ndata: "
#define COMMENT ":\n\n"

static bool is_session(const char session[SESSION_SIZE])
{
	size_t length = 0;

	while (length < SESSION_SIZE - 1 && isalnum((unsigned char)session[length]))
		length++;
	return session[length] == '\0';
}

bool post_answer_is_valid(const struct post_answer *answer)
{
	const uint32_t status = answer->status;
	const bool is_plain = status == 202 || status == 400 || status == 404 || status == 413;

	return (status == 200 || (is_plain && !answer->streams)) && is_session(answer->session);
}

/* Copies up to the end of a line. A CR would end an event's line too, and to JSON it is a space. */
static char *copy_piece(struct answer_body *body, char *out, size_t room)
{
	const char *newline = memchr(body->input, '\n', MIN(body->length, room));
	const size_t length = newline ? (size_t)(newline + 1 - body->input) : MIN(body->length, room);
	char *end = mempcpy(out, body->input, length);

	for (char *at = out; (at = memchr(at, '\r', (size_t)(end - at)));)
		*at = ' ';
	body->input += length;
	body->length -= length;
	body->is_in_line = !newline;
	body->has_whole_line |= !body->is_in_line;
	return end;
}

size_t answer_body_copy(struct answer_body *body, char *out, size_t room)
{
	char *next = out, *const end = out + room;

	while (body->length && end - next >= ANSWER_MIN_ROOM) {
		if (body->streams && !body->is_in_line)
			next = mempcpy(next, EVENT_START, strlen(EVENT_START));
		next = copy_piece(body, next, (size_t)(end - next) - 1);
		if (body->streams && !body->is_in_line)
			*next++ = '\n';
	}
	return (size_t)(next - out);
}

size_t answer_body_keep_alive(const struct answer_body *body, char *out, size_t room)
{
	if (!body->streams || body->is_in_line || room < ANSWER_MIN_ROOM)
		return 0;
	return (size_t)((char *)mempcpy(out, COMMENT, strlen(COMMENT)) - out);
}

bool answer_body_is_whole(const struct answer_body *body)
{
	return !body->is_in_line && (body->streams || body->has_whole_line);
}
