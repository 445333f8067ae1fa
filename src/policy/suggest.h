/*
 * What to say about a word that is not known. Readers follow a "did you mean", and the nearest word to a text
 * that resembles none may well be "none", "allow" or "enforce". So a word is suggested only for a slip.
 */
#pragma once

#include "base/mem.h"
#include "ocispec/schema.h"

/* Whether text is word, but for case and for one letter that is wrong, missing, added or swapped. */
bool suggest_is_slip(const char *text, const char *word);

/* 'did you mean "WORD"?' if text is a slip for one of the words, and otherwise a list of them all. */
const char *suggest_word(struct oci_arena *arena, const char *text, const struct oci_strings *words);

/* If oci_read's error, for a document of this type, is about an unknown key, applies suggest_word to it. */
void suggest_key(struct oci_arena *arena, const struct oci_type *type, const char *document_name,
                 struct error *err);
