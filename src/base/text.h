/* Comparing, parsing and printing strings. Pure. */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);

static inline bool text_empty(const char *text)
{
	return !text || !*text;
}

/* What follows prefix, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* The whole text as a decimal number: no space, no plus sign, no overflow. */
bool text_to_u64(const char *text, uint64_t *value);
bool text_to_i64(const char *text, int64_t *value);

/* The parts between any of the separators. Empty parts are dropped. */
struct oci_strings text_split(struct oci_arena *arena, const char *text, const char *separators);

/* Strings that each end with a NUL. The last must have one, at length if not before. They are not copied. */
struct oci_strings text_split_at_nuls(struct oci_arena *arena, const char *bytes, size_t length);

char *text_join(struct oci_arena *arena, const struct oci_strings *parts, const char *separator);

/* For qsort and bsearch, over an array of strings. */
int text_compare(const void *a, const void *b);

/* Safe to show on a terminal: control characters, marks that reorder text and bytes that are not UTF-8 become
 * \xNN. */
char *text_printable(struct oci_arena *arena, const char *text);

/* The bytes of the first character, or 0 if that is one of those. */
size_t text_printable_length(const char *text);

/* Quoted, if a shell would not take it for one word as it is. */
const char *text_shell_word(struct oci_arena *arena, const char *word);

/* A row of a table that gives names to constants. */
struct named_value {
	const char *name;
	int64_t value;
};

/* The row with this name, or NULL. */
const struct named_value *named_value_find(const struct named_value *rows, size_t count, const char *name);
#define NAMED_VALUE_FIND(rows, name) named_value_find((rows), sizeof(rows) / sizeof((rows)[0]), (name))
