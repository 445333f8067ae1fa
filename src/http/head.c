#include "http/head.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "http/headers.h"

#define CRLF_BYTES 2

struct reading {
	struct oci_arena *arena;
	struct oci_pairs headers;
	uintptr_t next_line; /* where it must start */
	bool has_gap;
};

static enum MHD_Result add_header(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
	struct reading *reading = context;

	(void)kind;
	LIST_APPEND(reading->arena, reading->headers,
	            { mem_strdup(reading->arena, name), header_trim(reading->arena, value) });
	reading->has_gap |= (uintptr_t)name != reading->next_line;
	reading->next_line = (uintptr_t)value + strlen(value) + CRLF_BYTES;
	return MHD_YES;
}

/*
 * Before 1.0, the library takes a bare LF for a line's end, cuts a text at a NUL, and adds a folded line to
 * the header's name, at any strictness. It parses in place, so each of those shows as a gap between its
 * strings.
 */
static bool is_lenient(void)
{
	return text_after(MHD_get_version(), "0.") != NULL;
}

struct request_head head_read(struct oci_arena *arena, struct MHD_Connection *connection,
                              const struct request_line *line)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE);
	const size_t size = info ? info->header_size : SIZE_MAX;
	const size_t line_size =
		strlen(line->method) + 1 + strlen(line->raw_target) + 1 + strlen(line->version) + CRLF_BYTES;
	struct reading reading = { arena, .next_line = (uintptr_t)line->method + line_size };

	MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &reading);

	struct request_head head = { mem_strdup(arena, line->method), line->raw_target, reading.headers,
		                     text_equal(line->version, MHD_HTTP_VERSION_1_0), NULL };
	uintptr_t version_at = (uintptr_t)line->method + line_size - CRLF_BYTES - strlen(line->version);
	if (size > HEAD_MAX_BYTES)
		head.fault = "a head of more than 64 KiB";
	else if (is_lenient() && (reading.has_gap || (uintptr_t)line->version != version_at ||
	                          reading.next_line + CRLF_BYTES != (uintptr_t)line->method + size))
		head.fault = "a folded header, a bare line feed, a NUL or a stray space";
	return head;
}
