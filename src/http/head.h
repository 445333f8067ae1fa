/* Takes a request's head from libmicrohttpd. */
#pragma once

#include <microhttpd.h>

#include "http/request.h"

/* What its handler is given, and the target as it was before the library cut and decoded it. */
struct request_line {
	const char *method, *version, *raw_target;
};

struct request_head head_read(struct oci_arena *arena, struct MHD_Connection *connection,
                              const struct request_line *line);
