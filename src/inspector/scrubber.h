/* Replaces texts in a stream of bytes, wherever the reads happen to split them. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/mem.h"
#include "ocispec/types.h"

#define SCRUBBER_GRAM 4 /* no pattern is shorter */
#define SCRUBBER_GRAM_BITS 16

struct scrub_pattern {
	const char *text, *replacement;
	size_t length;
	bool yields;
};

/* Starts as zero. */
struct scrubber {
	struct OCI_LIST(struct scrub_pattern) patterns;
	size_t shortest, longest;
	bool any_yields;
	bool wide;                                    /* a pattern has more than a token's characters */
	uint8_t grams[(1 << SCRUBBER_GRAM_BITS) / 8]; /* a bit for the hash of every gram of every pattern */
	const char *unsent;                           /* the rest of a replacement that did not fit */
};

/* Neither text is copied, and the first has no control character. Of two at one place, the longer wins. */
void scrubber_add(struct oci_arena *arena, struct scrubber *scrubber, const char *text,
                  const char *replacement);

/*
 * For a text that holds other patterns, and whose rest the workload has chosen. It yields where another
 * starts in it and ends after it, or it could be shaped to swallow the start of a secret, and leave the rest
 * unrecognised.
 */
void scrubber_add_wrapper(struct oci_arena *arena, struct scrubber *scrubber, const char *text,
                          const char *replacement);

struct scrub_input {
	const char *bytes;
	size_t length;
	bool is_last;
};

/*
 * Moves what it can from the front of input to out, and returns how many bytes it wrote. What is left must be
 * offered again, with whatever has come since.
 */
size_t scrubber_copy(struct scrubber *scrubber, struct scrub_input *input, char *out, size_t room);

/* For bytes that are all there. The result ends with a NUL, and *length becomes its length. */
char *scrubber_apply(struct oci_arena *arena, const struct scrubber *scrubber, const char *bytes,
                     size_t *length);
