#include "ocispec/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utf8.h"

#define FIRST_CAPACITY 256
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Arena memory is zeroed and a byte is always spare, so the text stays terminated. */
static void put_bytes(struct oci_json *json, const char *bytes, size_t length)
{
	if (json->length + length >= json->capacity) {
		size_t capacity = 2 * (json->length + length) + FIRST_CAPACITY;
		char *text = json->failed ? NULL : oci_arena_alloc(json->arena, capacity, 1);

		if (!text) {
			json->failed = true;
			return;
		}
		if (json->text)
			memcpy(text, json->text, json->length);
		json->text = text;
		json->capacity = capacity;
	}
	memcpy(json->text + json->length, bytes, length);
	json->length += length;
}

static void put(struct oci_json *json, const char *text)
{
	put_bytes(json, text, strlen(text));
}

/* Writes the character that text starts with as an escape, and returns how many bytes it took. */
static size_t put_escape(struct oci_json *json, const char *text)
{
	static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	const char *found = strchr(special, *text);
	size_t length = oci_utf8_length(text);
	char escape[sizeof("\\u0000")] = REPLACEMENT_CHARACTER;

	/* The last byte of a control character, C1 too, is its code point. */
	if (found)
		snprintf(escape, sizeof(escape), "\\%c", letters[found - special]);
	else if (length)
		snprintf(escape, sizeof(escape), "\\u%04x", (unsigned char)text[length - 1]);
	put(json, escape);
	return length ? length : 1;
}

static size_t literal_span(const char *text)
{
	size_t span = 0, length;

	while (text[span] != '"' && text[span] != '\\' && (length = oci_printable_length(text + span)))
		span += length;
	return span;
}

static void put_quoted(struct oci_json *json, const char *text)
{
	put(json, "\"");
	while (*text) {
		size_t span = literal_span(text);

		put_bytes(json, text, span);
		text += span;
		if (*text)
			text += put_escape(json, text);
	}
	put(json, "\"");
}

static void put_line_break(struct oci_json *json)
{
	if (!json->indent)
		return;
	put(json, "\n");
	for (unsigned i = 0; i < json->depth; i++)
		put(json, json->indent);
}

static void begin_item(struct oci_json *json)
{
	if (json->depth == 0)
		return;
	if (json->has_items)
		put(json, ",");
	put_line_break(json);
}

void oci_json_key(struct oci_json *json, const char *key)
{
	begin_item(json);
	put_quoted(json, key);
	put(json, json->indent ? ": " : ":");
	json->after_key = true;
}

static void begin_value(struct oci_json *json, const char *key)
{
	if (key)
		oci_json_key(json, key);
	if (!json->after_key)
		begin_item(json);
	json->after_key = false;
	json->has_items = true;
}

static void put_value(struct oci_json *json, const char *key, const char *text)
{
	begin_value(json, key);
	put(json, text);
}

static void open_container(struct oci_json *json, const char *key, const char *bracket)
{
	put_value(json, key, bracket);
	json->depth++;
	json->has_items = false;
}

static void close_container(struct oci_json *json, const char *bracket)
{
	json->depth--;
	if (json->has_items)
		put_line_break(json);
	put(json, bracket);
	json->has_items = true;
}

void oci_json_open_object(struct oci_json *json, const char *key)
{
	open_container(json, key, "{");
}

void oci_json_close_object(struct oci_json *json)
{
	close_container(json, "}");
}

void oci_json_open_array(struct oci_json *json, const char *key)
{
	open_container(json, key, "[");
}

void oci_json_close_array(struct oci_json *json)
{
	close_container(json, "]");
}

void oci_json_string(struct oci_json *json, const char *key, const char *value)
{
	begin_value(json, key);
	if (value)
		put_quoted(json, value);
	else
		put(json, "null");
}

void oci_json_bool(struct oci_json *json, const char *key, bool value)
{
	put_value(json, key, value ? "true" : "false");
}

void oci_json_i64(struct oci_json *json, const char *key, int64_t value)
{
	char text[sizeof("-9223372036854775808")];

	snprintf(text, sizeof(text), "%" PRId64, value);
	put_value(json, key, text);
}

void oci_json_u64(struct oci_json *json, const char *key, uint64_t value)
{
	char text[sizeof("18446744073709551615")];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	put_value(json, key, text);
}

void oci_json_double(struct oci_json *json, const char *key, double value)
{
	char text[32];

	/* Fifteen digits keep 0.1 short; seventeen always read back as the same value. */
	snprintf(text, sizeof(text), "%.15g", value);
	if (strtod(text, NULL) != value)
		snprintf(text, sizeof(text), "%.17g", value);
	put_value(json, key, isfinite(value) ? text : "null");
}

void oci_json_null(struct oci_json *json, const char *key)
{
	put_value(json, key, "null");
}

void oci_json_raw(struct oci_json *json, const char *key, const char *text)
{
	put_value(json, key, text);
}

const char *oci_json_finish(struct oci_json *json)
{
	if (json->failed)
		return NULL;
	return json->text ? json->text : "";
}
