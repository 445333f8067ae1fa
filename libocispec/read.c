#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "reader.h"

enum token {
	TOKEN_NULL,
	TOKEN_TRUE,
	TOKEN_FALSE,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_OBJECT,
	TOKEN_ARRAY,
};

static const char *const token_names[] = {
	[TOKEN_NULL] = "null",       [TOKEN_TRUE] = "true",       [TOKEN_FALSE] = "false",
	[TOKEN_NUMBER] = "a number", [TOKEN_STRING] = "a string", [TOKEN_OBJECT] = "an object",
	[TOKEN_ARRAY] = "an array",
};

/* A whole value, or the bracket that opens one. */
struct value {
	enum token token;
	const char *text;
	size_t length;
};

static bool out_of_memory(struct oci_reader *reader)
{
	return oci_refuse(reader, "out of memory");
}

static struct oci_frame *top(struct oci_reader *reader)
{
	return &reader->frames[reader->depth - 1];
}

static uint64_t field_bit(const struct oci_frame *frame)
{
	return UINT64_C(1) << (frame->field - frame->type->fields);
}

static bool end_value(struct oci_reader *reader)
{
	top(reader)->key = NULL;
	top(reader)->count++;
	return true;
}

static bool open_struct(struct oci_reader *reader, const struct oci_type *type, char *object)
{
	reader->frames[reader->depth++] = (struct oci_frame){ .type = type, .base = object };
	return true;
}

/* An object or a list is present from its first bracket on; an empty list is just its zeroed item. */
static bool open_container(struct oci_reader *reader, const struct oci_field *field, char *slot)
{
	if (field->kind == OCI_STRUCT)
		return open_struct(reader, field->type, slot);

	char *memory = oci_arena_alloc(reader->arena, 1,
	                               field->kind == OCI_OBJECT ? field->type->size : oci_item_size(field));
	if (!memory)
		return out_of_memory(reader);
	oci_slot_set_pointer(slot, memory);

	if (field->kind == OCI_OBJECT)
		return open_struct(reader, field->type, memory);
	reader->frames[reader->depth++] = (struct oci_frame){ .list = field, .base = slot };
	return true;
}

static bool store(struct oci_reader *reader, const struct oci_field *field, char *slot,
                  const struct value *value)
{
	enum oci_kind kind = field->kind;
	enum token token = value->token;
	bool takes_object = kind == OCI_OBJECT || kind == OCI_STRUCT || oci_kind_is_map(kind);

	if (token == TOKEN_STRING)
		return oci_store_string(reader, field, slot, value->text, value->length) && end_value(reader);
	if (token == TOKEN_NUMBER)
		return oci_store_number(reader, field, slot, value->text, value->length) && end_value(reader);
	if ((token == TOKEN_OBJECT && takes_object) || (token == TOKEN_ARRAY && oci_kind_is_array(kind)))
		return open_container(reader, field, slot);
	if ((token == TOKEN_TRUE || token == TOKEN_FALSE) && oci_kind_is_bool(kind)) {
		oci_slot_set_scalar(kind, slot, token == TOKEN_TRUE);
		return end_value(reader);
	}
	return oci_refuse_kind(reader, kind, token_names[token]);
}

static bool store_item(struct oci_reader *reader, struct oci_frame *frame, const struct value *value)
{
	struct oci_field field = oci_item_field(frame->list);
	char *item = oci_slot_append(reader->arena, frame->base, oci_item_size(frame->list));

	if (!item)
		return out_of_memory(reader);
	if (frame->key)
		oci_slot_set_pointer(item, frame->key);
	return store(reader, &field, item + field.offset, value);
}

static struct oci_reader *accept_token(void *context)
{
	struct oci_reader *reader = context;

	reader->accepted = yajl_get_bytes_consumed(reader->parser);
	return reader;
}

/* After the last token of a value that was not taken apart. */
static bool end_skipped(struct oci_reader *reader)
{
	struct oci_frame *frame = top(reader);
	size_t start = reader->key_end;

	if (!frame->field)
		return end_value(reader);
	while (reader->text[start] == ':' || isspace((unsigned char)reader->text[start]))
		start++;

	const char *text = oci_take_text(reader, reader->text + start, reader->accepted - start);
	if (!text)
		return false;
	oci_slot_set_pointer(frame->base + frame->field->offset, text);
	frame->given |= field_bit(frame);
	return end_value(reader);
}

static int on_value(void *context, struct value value)
{
	struct oci_reader *reader = accept_token(context);
	bool opens = value.token == TOKEN_OBJECT || value.token == TOKEN_ARRAY;

	if (reader->depth == 0 && value.token != TOKEN_OBJECT)
		return oci_refuse_kind(reader, OCI_OBJECT, token_names[value.token]);
	if (reader->depth == 0)
		return open_struct(reader, reader->root_type, reader->root);
	if (opens && reader->depth + reader->ignored_depth >= OCI_MAX_DEPTH)
		return oci_refuse(reader, "nested more than %d levels deep", OCI_MAX_DEPTH);

	struct oci_frame *frame = top(reader);
	if (frame->type && (!frame->field || frame->field->flags & OCI_RAW)) {
		reader->ignored_depth += opens;
		return reader->ignored_depth || end_skipped(reader);
	}
	if (value.token == TOKEN_NULL && frame->key)
		return end_value(reader);
	if (!frame->type)
		return store_item(reader, frame, &value);

	frame->given |= field_bit(frame);
	return store(reader, frame->field, frame->base + frame->field->offset, &value);
}

static const struct oci_field *find_field(const struct oci_type *type, const char *key)
{
	for (size_t i = 0; i < type->field_count; i++)
		if (type->fields[i].key[0] == key[0] && strcmp(type->fields[i].key, key) == 0)
			return &type->fields[i];
	return NULL;
}

static bool select_field(struct oci_reader *reader, struct oci_frame *frame)
{
	frame->field = find_field(frame->type, frame->key);
	if (!frame->field)
		return !(reader->flags & OCI_REFUSE_UNKNOWN) ||
		       oci_refuse_unknown_key(reader, frame->type, frame->key);
	if (frame->seen & field_bit(frame))
		return oci_refuse(reader, "duplicate key");
	frame->seen |= field_bit(frame);
	return true;
}

static bool note_map_key(struct oci_reader *reader, struct oci_frame *frame)
{
	char *slot = oci_slot_append(&reader->scratch, &frame->keys, sizeof(frame->key));

	if (!slot)
		return out_of_memory(reader);
	oci_slot_set_pointer(slot, frame->key);
	return oci_check_choice(reader, frame->key, frame->list);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct oci_reader *reader = accept_token(context);
	struct oci_frame *frame = top(reader);

	if (reader->ignored_depth)
		return true;
	reader->key_end = reader->accepted;
	frame->key = oci_take_text(reader, (const char *)text, length);
	if (!frame->key)
		return false;
	return frame->type ? select_field(reader, frame) : note_map_key(reader, frame);
}

static bool check_required(struct oci_reader *reader, struct oci_frame *frame)
{
	for (size_t i = 0; i < frame->type->field_count; i++) {
		const struct oci_field *field = &frame->type->fields[i];

		if ((field->flags & OCI_REQUIRED) && !(frame->given >> i & 1)) {
			frame->key = field->key;
			return oci_refuse(reader, "required, but missing");
		}
	}
	return true;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_unique_keys(struct oci_reader *reader, struct oci_frame *frame)
{
	struct oci_strings keys = frame->keys;

	if (keys.len > 1)
		qsort((void *)keys.items, keys.len, sizeof(*keys.items), compare_keys);
	for (size_t i = 1; i < keys.len; i++) {
		if (strcmp(keys.items[i - 1], keys.items[i]) == 0) {
			frame->key = keys.items[i];
			return oci_refuse(reader, "duplicate key");
		}
	}
	return true;
}

static int on_close(void *context)
{
	struct oci_reader *reader = accept_token(context);
	struct oci_frame *frame = top(reader);

	if (reader->ignored_depth)
		return --reader->ignored_depth || end_skipped(reader);
	if (!(frame->type ? check_required(reader, frame) : check_unique_keys(reader, frame)))
		return false;
	if (--reader->depth)
		return end_value(reader);

	/* Stop yajl here: it would let an unfinished token follow the document. */
	reader->finished = true;
	return false;
}

static int on_null(void *context)
{
	return on_value(context, (struct value){ .token = TOKEN_NULL });
}

static int on_bool(void *context, int value)
{
	return on_value(context, (struct value){ .token = value ? TOKEN_TRUE : TOKEN_FALSE });
}

static int on_number(void *context, const char *text, size_t length)
{
	return on_value(context, (struct value){ TOKEN_NUMBER, text, length });
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	return on_value(context, (struct value){ TOKEN_STRING, (const char *)text, length });
}

static int on_object(void *context)
{
	return on_value(context, (struct value){ .token = TOKEN_OBJECT });
}

static int on_array(void *context)
{
	return on_value(context, (struct value){ .token = TOKEN_ARRAY });
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_bool,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_close,
	.yajl_start_array = on_array,
	.yajl_end_array = on_close,
};

static bool parse(struct oci_reader *reader)
{
	/* oci_take_text is stricter than yajl's check, and knows the path. */
	yajl_config(reader->parser, yajl_dont_validate_strings, 1);

	yajl_status status = yajl_parse(reader->parser, (const unsigned char *)reader->text, reader->length);
	if (status == yajl_status_client_canceled)
		return reader->finished && oci_check_end(reader);
	if (status == yajl_status_ok)
		return oci_refuse_truncated(reader);

	unsigned char *message = yajl_get_error(reader->parser, 0, NULL, 0);
	oci_refuse_syntax(reader, message ? (const char *)message : "syntax error");
	yajl_free_error(reader->parser, message);
	return false;
}

void *oci_read(struct oci_arena *arena, const struct oci_type *type, const char *text, size_t length,
               unsigned flags, struct oci_error *error)
{
	struct oci_reader reader = { .arena = arena,
		                     .error = error,
		                     .flags = flags,
		                     .text = text,
		                     .length = length,
		                     .root_type = type };

	if (!oci_check_input(&reader))
		return NULL;

	/* Decoded and terminated, no string or number is longer than its token and the byte before it. */
	reader.strings = oci_arena_alloc(arena, length, 1);
	reader.root = oci_arena_alloc(arena, 1, type->size);
	reader.parser = yajl_alloc(&callbacks, NULL, &reader);

	bool parsed =
		reader.strings && reader.root && reader.parser ? parse(&reader) : out_of_memory(&reader);
	if (reader.parser)
		yajl_free(reader.parser);
	oci_arena_free(&reader.scratch);
	return parsed ? reader.root : NULL;
}
