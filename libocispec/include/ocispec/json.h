/*
 * Builds JSON text. Slashes are not escaped, control characters are, and bytes that are not UTF-8 become
 * U+FFFD. A failure is remembered and reported by oci_json_finish, so the other calls need no checks.
 */
#pragma once

#include "ocispec/arena.h"
#include "ocispec/types.h"

/* Set arena, and indent unless the text is to be compact; zero the rest. */
struct oci_json {
	struct oci_arena *arena;
	const char *indent;

	char *text;
	size_t length, capacity;
	unsigned depth;
	bool has_items, after_key, failed;
};

/* In each call, key names the value inside an object, and is NULL elsewhere or after oci_json_key. */
void oci_json_key(struct oci_json *json, const char *key);
void oci_json_open_object(struct oci_json *json, const char *key);
void oci_json_close_object(struct oci_json *json);
void oci_json_open_array(struct oci_json *json, const char *key);
void oci_json_close_array(struct oci_json *json);
void oci_json_string(struct oci_json *json, const char *key, const char *value); /* NULL writes null */
void oci_json_bool(struct oci_json *json, const char *key, bool value);
void oci_json_i64(struct oci_json *json, const char *key, int64_t value);
void oci_json_u64(struct oci_json *json, const char *key, uint64_t value);
void oci_json_double(struct oci_json *json, const char *key, double value);
void oci_json_null(struct oci_json *json, const char *key);
void oci_json_raw(struct oci_json *json, const char *key, const char *text); /* which is JSON already */

/* The text, with no final newline, or NULL if memory ran out. */
const char *oci_json_finish(struct oci_json *json);

/* The bytes in the character that text starts with; 0 for a control character (C0, DEL, C1) or bad UTF-8. */
size_t oci_printable_length(const char *text);

/* Only such text is read back as it was written: the writer replaces other bytes with U+FFFD. */
bool oci_is_utf8(const char *text);
