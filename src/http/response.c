#include "http/response.h"

#include <string.h>
#include <sys/param.h>

#include "base/list.h"
#include "http/headers.h"

/* A replacement changes the length. A body of up to this much is awaited, so that it can still have one. */
#define AWAITED_BYTES 65536
#define BLOCK_BYTES 65536

/* These describe the body as it was coded. */
#define CODED_BYTES_HEADERS "Content-Encoding Content-MD5 Digest Content-Digest Repr-Digest X-Goog-Hash"

bool response_is_ready(const struct transfer *transfer)
{
	if (transfer->done || !transfer->has_head)
		return transfer->done;

	int64_t length = transfer_length(transfer);
	bool is_awaited = transfer->decodes || transfer->status == MHD_HTTP_EXPECTATION_FAILED;
	return !is_awaited || length < 0 || length > AWAITED_BYTES || queue_is_full(&transfer->download);
}

static const char *scrub(const struct response_body *body, const char *text)
{
	size_t length = strlen(text);

	return scrubber_apply(body->transfer->arena, body->scrubber, text, &length);
}

static bool add_headers(const struct response_body *body, struct MHD_Response *response)
{
	const struct transfer *transfer = body->transfer;

	FOR_EACH (header, transfer->headers) {
		if (header_is_local(&transfer->headers, header->key) ||
		    (transfer->inflater && header_lists(CODED_BYTES_HEADERS, header->key)))
			continue;
		/* The library refuses an empty value, and a reader drops the space. */
		if (!MHD_add_response_header(response, scrub(body, header->key),
		                             *header->value ? scrub(body, header->value) : " "))
			return false;
	}
	return true;
}

/*
 * For a body of unknown length, libmicrohttpd 0.9 sends the last chunk even here. So a 304, whose length no
 * cache takes over, gets one of 0, and the answer to a HEAD ends the connection instead.
 */
static struct MHD_Response *make_bodiless(const struct transfer *transfer, MHD_ContentReaderCallback reader,
                                          void *context)
{
	const int64_t length = transfer_length(transfer);
	const bool is_unknown = length < 0 && transfer->status != MHD_HTTP_NOT_MODIFIED;
	struct MHD_Response *response = MHD_create_response_from_callback(
		is_unknown ? MHD_SIZE_UNKNOWN : (uint64_t)MAX(length, 0), 1, reader, context, NULL);

	if (response && is_unknown)
		MHD_set_response_options(response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
	return response;
}

static struct MHD_Response *make_body(struct response_body *body, MHD_ContentReaderCallback reader,
                                      void *context)
{
	const struct transfer *transfer = body->transfer;
	size_t length = transfer->download.length;

	if (transfer_is_bodiless(transfer))
		return make_bodiless(transfer, reader, context);
	if (transfer->done && length <= AWAITED_BYTES) {
		char *whole = scrubber_apply(transfer->arena, body->scrubber,
		                             queue_front(&transfer->download), &length);

		return MHD_create_response_from_buffer(length, whole, MHD_RESPMEM_MUST_COPY);
	}

	int64_t announced = transfer->decodes ? -1 : transfer_length(transfer);
	return MHD_create_response_from_callback(announced < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)announced,
	                                         BLOCK_BYTES, reader, context, NULL);
}

struct MHD_Response *response_from_server(struct response_body *body, MHD_ContentReaderCallback reader,
                                          void *context)
{
	struct MHD_Response *response = make_body(body, reader, context);

	if (!response || add_headers(body, response))
		return response;
	MHD_destroy_response(response);
	return NULL;
}

/* git shows a plain text that comes with an error. */
struct MHD_Response *response_from_text(const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

	if (response)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
	return response;
}

size_t response_body_take(struct response_body *body, char *out, size_t room)
{
	struct transfer *transfer = body->transfer;
	struct queue *queue = &transfer->download;
	struct scrub_input input = { queue_front(queue), queue->length,
		                     transfer->done && !transfer->failure.status };
	size_t written = scrubber_copy(body->scrubber, &input, out, room);

	queue_drop(queue, queue->length - input.length);
	body->offered = queue->length;
	return written;
}

bool response_body_has_news(const struct response_body *body)
{
	return body->transfer->done || body->transfer->download.length > body->offered;
}
