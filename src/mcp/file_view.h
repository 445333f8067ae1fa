/* What read_file shows of a file's bytes: some of its lines, or an image. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/mem.h"

struct file_lines {
	const char *text;
	uint64_t first, count, total; /* first counts from 1 */
	bool cut;                     /* the one line that is shown is longer than the size */
};

/* Up to limit whole lines that fit into size bytes, or else the start of one. */
struct file_lines file_view_lines(struct oci_arena *arena, const char *text, uint64_t first, uint64_t limit,
                                  size_t size);

/* The MIME type of an image that models take, by its first bytes; or NULL. */
const char *file_view_image_type(const char *data, size_t length);

const char *file_view_base64(struct oci_arena *arena, const char *data, size_t length);
