/* One request to the real server, and its response, each with a queue for its body. */
#pragma once

#include "http/inflater.h"
#include "http/inspector.h"

/* The caller fills in the first seven members. */
struct transfer {
	struct inspector *inspector;
	struct oci_arena *arena;
	const struct origin *origin;
	const struct request *request;
	uint64_t ticket; /* of the workload's connection */
	struct upstream_pool *pool;
	bool decodes; /* the response's content codings are undone, so that its bytes can be searched */

	struct queue upload;
	bool sent;          /* the server may have had the head */
	bool upload_ended;  /* the caller has added the last of it */
	bool upload_wanted; /* the head has been sent, and the server has not objected */

	bool has_head;
	unsigned status;
	struct oci_pairs headers;
	bool is_relayed; /* the caller has begun to pass the response on */
	struct queue download;
	struct inflater *inflater; /* which fills that, or NULL */

	bool done;
	struct refusal failure; /* with a status, if it is done and has failed */
	bool failure_is_known;  /* the proxy has reported it */

	/* Private. */
	struct upstream_call call;
	struct curl_slist *sent_headers, *connect_to;
	const char *fault;
	size_t head_bytes;
	int dials, paused;
	bool dialing, received;
	bool starved, choked; /* a callback has paused the upload, or the download */
	char error[CURL_ERROR_SIZE];
};

void transfer_start(struct transfer *transfer);

/* The proxy's answer to a REQUEST_DIAL. Takes fd, which is -1 after a failure. */
void transfer_take_socket(struct transfer *transfer, int fd, const char *failure);

/* Decodes, and pauses and resumes libcurl, by the state of the queues. Never call it from a callback of
 * libcurl's. */
void transfer_pace(struct transfer *transfer);

/* Whether the response's headers describe a body that is not sent. */
bool transfer_is_bodiless(const struct transfer *transfer);

/* The response's Content-Length, or -1. */
int64_t transfer_length(const struct transfer *transfer);

void transfer_fail(struct transfer *transfer, const char *why);

/* Also of one that was never started. */
void transfer_close(struct transfer *transfer);
