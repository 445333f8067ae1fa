/*
 * What the parts of the reader share. read.c follows yajl's events through the field tables, read_value.c
 * checks and stores single values, read_syntax.c explains text that is not JSON, and read_error.c says where.
 * A function that returns false has set the error.
 */
#pragma once

#include "slot.h"

#define OCI_MAX_FIELDS 64

/* An object or array that is open. */
struct oci_frame {
	const struct oci_type *type;  /* of a struct; NULL for a list */
	const struct oci_field *list; /* of a list */
	char *base;                   /* the struct, or the slot of the list */
	const char *key;              /* of the value being read; NULL in an array and between values */
	size_t count;                 /* of the values read */

	const struct oci_field *field; /* in a struct, what key names; NULL if it is unknown */
	uint64_t seen, given;          /* a bit for each field: its key came; its value was not null */
	struct oci_strings keys;       /* of a map, with those whose value was null */
};

struct oci_reader {
	struct oci_arena *arena, scratch;
	struct oci_error *error;
	unsigned flags;

	const char *text;
	size_t length;
	struct yajl_handle_t *parser;
	size_t accepted; /* where the last good token ends */
	char *strings;   /* the free part of one block that holds every string */

	const struct oci_type *root_type;
	char *root;
	bool finished;

	struct oci_frame frames[OCI_MAX_DEPTH];
	unsigned depth;
	unsigned ignored_depth; /* containers open inside the value of an unknown key, or of an OCI_RAW one */
	size_t key_end;         /* of the latest key outside those */
};

/* Text from the input, shortened and safe to print. */
struct oci_excerpt {
	char text[72];
};

struct oci_excerpt oci_excerpt(const char *text, size_t length);

/* Sets the error to "PATH: MESSAGE". */
bool oci_refuse(struct oci_reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool oci_refuse_kind(struct oci_reader *reader, enum oci_kind expected, const char *found);
bool oci_refuse_choice(struct oci_reader *reader, const char *text, const struct oci_field *field);
bool oci_refuse_unknown_key(struct oci_reader *reader, const struct oci_type *type, const char *key);

/* A terminated copy of a key or a string, or NULL if C cannot hold it or it is not UTF-8. */
const char *oci_take_text(struct oci_reader *reader, const char *text, size_t length);
bool oci_check_choice(struct oci_reader *reader, const char *text, const struct oci_field *field);
bool oci_store_string(struct oci_reader *reader, const struct oci_field *field, void *slot, const char *text,
                      size_t length);
bool oci_store_number(struct oci_reader *reader, const struct oci_field *field, void *slot, const char *text,
                      size_t length);

/* Before parsing: refuses what yajl would misread or explain badly, and skips a byte-order mark. */
bool oci_check_input(struct oci_reader *reader);
bool oci_check_end(struct oci_reader *reader);
bool oci_refuse_syntax(struct oci_reader *reader, const char *parser_message);
bool oci_refuse_truncated(struct oci_reader *reader);
