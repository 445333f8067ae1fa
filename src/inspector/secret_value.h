/* A secret's value, from the text of its variable or file. Pure. No error quotes the text. */
#pragma once

#include "base/mem.h"

/* A shorter one would be found by chance in responses, and replaced there. */
#define SECRET_MIN_BYTES 4
#define SECRET_MAX_BYTES 8192

/* The text without a byte-order mark, and without the blank lines, spaces and quotes around it; or NULL. */
const char *secret_value_parse(struct oci_arena *arena, const char *text, size_t length, struct error *err);
