#include "slot.h"

static void write_value(struct oci_json *json, const char *key, const struct oci_field *field,
                        const void *slot);

static void write_scalar(struct oci_json *json, const char *key, enum oci_kind kind, const void *slot)
{
	uint64_t bits = oci_slot_scalar(kind, slot);

	if (oci_kind_is_bool(kind))
		oci_json_bool(json, key, bits != 0);
	else if (oci_scalar_of(kind)->min < 0)
		oci_json_i64(json, key, (int64_t)bits);
	else
		oci_json_u64(json, key, bits);
}

static void write_items(struct oci_json *json, const struct oci_field *field, struct oci_list list)
{
	struct oci_field item_field = oci_item_field(field);
	size_t size = oci_item_size(field);

	for (size_t i = 0; i < list.len; i++) {
		const char *item = list.items + i * size;
		const char *key = oci_kind_is_map(field->kind) ? oci_slot_pointer(item) : NULL;

		write_value(json, key, &item_field, item + item_field.offset);
	}
}

static void write_absent(struct oci_json *json, const struct oci_field *field, const void *slot)
{
	if (oci_kind_is_array(field->kind) || oci_kind_is_map(field->kind))
		write_value(json, field->key, field, slot);
	else
		oci_json_null(json, field->key);
}

static void write_object(struct oci_json *json, const char *key, const struct oci_type *type,
                         const char *object)
{
	oci_json_open_object(json, key);
	for (size_t i = 0; i < type->field_count; i++) {
		const struct oci_field *field = &type->fields[i];

		if (oci_slot_present(field, object + field->offset))
			write_value(json, field->key, field, object + field->offset);
		else if (field->flags & OCI_ALWAYS_WRITTEN)
			write_absent(json, field, object + field->offset);
	}
	oci_json_close_object(json);
}

static void write_value(struct oci_json *json, const char *key, const struct oci_field *field,
                        const void *slot)
{
	if (oci_kind_is_array(field->kind)) {
		oci_json_open_array(json, key);
		write_items(json, field, oci_slot_list(slot));
		oci_json_close_array(json);
	} else if (oci_kind_is_map(field->kind)) {
		oci_json_open_object(json, key);
		write_items(json, field, oci_slot_list(slot));
		oci_json_close_object(json);
	} else if (field->flags & OCI_RAW) {
		oci_json_raw(json, key, oci_slot_pointer(slot));
	} else if (field->kind == OCI_STRING) {
		oci_json_string(json, key, oci_slot_pointer(slot));
	} else if (field->kind == OCI_OBJECT) {
		write_object(json, key, field->type, oci_slot_pointer(slot));
	} else if (field->kind == OCI_STRUCT) {
		write_object(json, key, field->type, slot);
	} else {
		write_scalar(json, key, field->kind, slot);
	}
}

void oci_write(struct oci_json *json, const struct oci_type *type, const void *object)
{
	write_object(json, NULL, type, object);
}
