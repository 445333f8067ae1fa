/* One reader and one writer for any struct that a field table describes. */
#pragma once

#include "ocispec/arena.h"
#include "ocispec/json.h"
#include "ocispec/types.h"

#define OCI_MAX_INPUT ((size_t)16 << 20)
#define OCI_MAX_DEPTH 64

enum oci_kind {
	OCI_BOOL, /* bool, int32_t and so on: absent reads as zero */
	OCI_I32,
	OCI_U32,
	OCI_I64,
	OCI_U64,
	OCI_OPT_BOOL, /* struct oci_bool, struct oci_u16 and so on */
	OCI_OPT_U16,
	OCI_OPT_I32,
	OCI_OPT_U32,
	OCI_OPT_I64,
	OCI_OPT_U64,
	OCI_STRING,  /* const char * */
	OCI_STRINGS, /* struct oci_strings */
	OCI_U32S,    /* struct oci_u32s */
	OCI_PAIRS,   /* struct oci_pairs */
	OCI_OBJECT,  /* a pointer to a struct of .type */
	OCI_STRUCT,  /* a struct of .type, in place: absent reads as zero, and it is always written */
	OCI_OBJECTS, /* an OCI_LIST of .type, from an array */
	OCI_MAP,     /* an OCI_LIST of .type, from an object; the item's first member is its key */
};

enum oci_field_flag {
	OCI_REQUIRED = 1 << 0,
	OCI_OMIT_ZERO = 1 << 1,      /* a plain number or bool is not written when it is zero */
	OCI_NUMBER_AS_TEXT = 1 << 2, /* a string also takes a bare number, as it was spelled */
	OCI_POSITIVE = 1 << 3,       /* a number is at least 1 */
	OCI_ALWAYS_WRITTEN =
		1 << 4,   /* if it is absent, a list is written as an empty one, and a value as null */
	OCI_RAW = 1 << 5, /* a string holds the JSON text of any value, also of null, as it was spelled */
};

struct oci_field {
	const char *key;
	size_t offset;
	enum oci_kind kind;
	unsigned flags;
	const struct oci_type *type;
	const char *const *choices; /* all that a string, or a key of a map, may be; ends with NULL */
	const char *(*check)(const char *value); /* NULL for a good string, else what it should be */
	const char *
		refusal; /* what an error calls a value that is not among choices; NULL for "unknown value" */
};

struct oci_type {
	size_t size;
	const struct oci_field *fields;
	size_t field_count; /* at most 64 */
};

/* OCI_FIELD(struct oci_rlimit, soft, "soft", OCI_U64, .flags = OCI_REQUIRED) */
#define OCI_FIELD(owner, member, name, ...)                                                                  \
	{                                                                                                    \
		.key = (name), .offset = offsetof(owner, member), .kind = __VA_ARGS__                        \
	}

#define OCI_TYPE(owner, table)                                                                               \
	{                                                                                                    \
		sizeof(owner), (table), sizeof(table) / sizeof((table)[0])                                   \
	}

enum oci_read_flag {
	OCI_REFUSE_UNKNOWN = 1 << 0, /* an unknown key is an error that names the nearest known one */
};

/*
 * Reads one JSON object as a struct of the given type, or returns NULL. null is absent, and a byte-order mark
 * is skipped. An error gives the JSON path, and the line for a syntax error.
 */
void *oci_read(struct oci_arena *arena, const struct oci_type *type, const char *text, size_t length,
               unsigned flags, struct oci_error *error);

/* Writes object as the next value of json, leaving out what is absent. */
void oci_write(struct oci_json *json, const struct oci_type *type, const void *object);

/* A deep copy, or NULL when memory runs out. */
void *oci_copy(struct oci_arena *arena, const struct oci_type *type, const void *object);

bool oci_equal(const struct oci_type *type, const void *a, const void *b);

/* The word of a NULL-terminated list that is the fewest edits away from text. */
const char *oci_nearest(const char *text, const char *const *words);
