#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/list.h"
#include "ocispec/json.h"

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_to_u64(const char *text, uint64_t *value)
{
	uint64_t sum = 0;

	if (!*text)
		return false;
	for (; *text; text++)
		if (*text < '0' || *text > '9' || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *text - '0', &sum))
			return false;
	*value = sum;
	return true;
}

bool text_to_i64(const char *text, int64_t *value)
{
	bool negative = *text == '-';
	uint64_t size;

	if (!text_to_u64(text + negative, &size) || size > (uint64_t)INT64_MAX + negative)
		return false;
	*value = (int64_t)(negative ? 0 - size : size);
	return true;
}

struct oci_strings text_split(struct oci_arena *arena, const char *text, const char *separators)
{
	struct oci_strings parts = { 0 };

	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		LIST_APPEND(arena, parts, mem_strndup(arena, text, length));
		text += length;
	}
	return parts;
}

struct oci_strings text_split_at_nuls(struct oci_arena *arena, const char *bytes, size_t length)
{
	struct oci_strings parts = { 0 };

	for (const char *next = bytes; next < bytes + length; next += strlen(next) + 1)
		LIST_APPEND(arena, parts, next);
	return parts;
}

int text_compare(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

char *text_join(struct oci_arena *arena, const struct oci_strings *parts, const char *separator)
{
	size_t size = 1;

	FOR_EACH (part, *parts)
		size += strlen(*part) + strlen(separator);

	char *text = mem_array(arena, size, 1), *end = text;
	FOR_EACH (part, *parts)
		end = stpcpy(part == parts->items ? end : stpcpy(end, separator), *part);
	return text;
}

size_t text_printable_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = oci_printable_length(text);
	unsigned point =
		length == 3 ? (bytes[0] & 0xfU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU) : 0;

	/* The marks, separators, overrides and isolates by which a terminal shows text in another order. */
	if (point == 0x200e || point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
	    (point >= 0x2066 && point <= 0x2069) || text_after(text, "\u061c"))
		return 0;
	return length;
}

char *text_printable(struct oci_arena *arena, const char *text)
{
	char *printable = mem_array(arena, strlen(text) + 1, 4), *end = printable;

	while (*text) {
		size_t length = text_printable_length(text);

		if (length)
			end = mempcpy(end, text, length);
		else
			end += snprintf(end, sizeof("\\xff"), "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	return printable;
}

const struct named_value *named_value_find(const struct named_value *rows, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(rows[i].name, name))
			return &rows[i];
	return NULL;
}

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

const char *text_shell_word(struct oci_arena *arena, const char *word)
{
	if (*word && !word[strspn(word, PLAIN_CHARACTERS)])
		return word;

	char *text = mem_array(arena, strlen(word) + 1, sizeof("'\\''")), *end = stpcpy(text, "'");
	for (; *word; word++)
		end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
	*end = '\'';
	return text;
}
