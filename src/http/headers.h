/* A message's header fields, once a library has split them off. Pure. */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

#define HEAD_MAX_BYTES 65536
#define HEAD_MAX_FIELDS 256

/* Names are compared without case. The first gives the first such field's value, or NULL. */
const char *headers_get(const struct oci_pairs *headers, const char *name);
size_t headers_count(const struct oci_pairs *headers, const char *name);

/* Whether a list that commas or spaces separate has the word, in any case. list may be NULL. */
bool header_lists(const char *list, const char *word);

/* Whether the field is about one connection or its framing, so that each side makes its own. */
bool header_is_local(const struct oci_pairs *headers, const char *name);

/* A token of RFC 9110, as a method or a field's name is. */
bool header_is_token(const char *text);

/* Whether it has no control character but tabs. */
bool header_is_text(const char *value);

/* A copy without the spaces and tabs around it. */
const char *header_trim(struct oci_arena *arena, const char *value) NEVER_NULL;
