/* Makes the response for the workload: the server's, with every secret replaced, or one of runa's own. */
#pragma once

#include <microhttpd.h>

#include "http/transfer.h"

struct response_body {
	struct transfer *transfer;
	struct scrubber *scrubber;
	size_t offered; /* what the scrubber last left in the queue */
};

/* Whether enough has come to begin the response. */
bool response_is_ready(const struct transfer *transfer);

/* reader is for a body that is still coming, and should call response_body_take. These may return NULL. */
struct MHD_Response *response_from_server(struct response_body *body, MHD_ContentReaderCallback reader,
                                          void *context);
struct MHD_Response *response_from_text(const char *text);

/* 0 if nothing can be sent now. What might be the start of a secret is never sent after a failure. */
size_t response_body_take(struct response_body *body, char *out, size_t room);
bool response_body_has_news(const struct response_body *body);
