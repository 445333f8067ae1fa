/*
 * Says whether a secret starts at one position of a stream. A matcher reads ahead only through secret_peek,
 * so the redactor knows when an answer depended on bytes that have not come yet, and asks again. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* No matcher reads further than this. Before its first byte, a stream is all newlines. */
#define SECRET_LOOKBEHIND 256
#define SECRET_LOOKAHEAD 1024

struct secret_cursor {
	const char *at, *end;
	bool starved;
};

/* Offsets from the cursor. */
struct secret {
	size_t start, end;
	bool (*continues)(int byte); /* if not NULL, it goes on past end for as long as this holds */
};

/* What has been seen of a private key in PEM form. */
struct secret_key_state {
	size_t reach;  /* how many more bytes may pass before the key is taken to have ended */
	bool adjacent; /* no letter has passed since its header or its last line */
};

/* A byte, or -1 at the end. */
static inline int secret_peek(struct secret_cursor *cursor, size_t offset)
{
	if (offset < (size_t)(cursor->end - cursor->at))
		return (unsigned char)cursor->at[offset];
	cursor->starved = true;
	return -1;
}

static inline bool secret_peek_text(struct secret_cursor *cursor, size_t offset, const char *text)
{
	for (; *text; text++)
		if (secret_peek(cursor, offset++) != *text)
			return false;
	return true;
}

/* The offset of the first byte from offset on that is not accepted, or limit. */
static inline size_t secret_span(struct secret_cursor *cursor, size_t offset, size_t limit,
                                 bool (*accepts)(int))
{
	while (offset < limit && accepts(secret_peek(cursor, offset)))
		offset++;
	return offset;
}

static inline bool secret_byte_in(int byte, const char *set)
{
	for (; *set; set++)
		if (*set == byte)
			return true;
	return false;
}

static inline bool secret_is_letter(int byte)
{
	return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static inline bool secret_is_digit(int byte)
{
	return byte >= '0' && byte <= '9';
}

static inline bool secret_is_alnum(int byte)
{
	return secret_is_letter(byte) || secret_is_digit(byte);
}

/* secret_labels.c */
bool secret_match_labelled(struct secret_cursor *cursor, struct secret *secret);
bool secret_match_userinfo(struct secret_cursor *cursor, struct secret *secret);

/* secret_shapes.c */
bool secret_match_token(struct secret_cursor *cursor, struct secret *secret);
bool secret_match_key_line(struct secret_cursor *cursor, struct secret_key_state key, struct secret *secret);

/* To be told of each byte that is no secret, and of each line that secret_match_key_line found. */
void secret_key_pass_byte(struct secret_key_state *key, const char *at);
void secret_key_pass_line(struct secret_key_state *key);
