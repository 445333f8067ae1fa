#include "http/transfer.h"

#include <microhttpd.h>
#include <string.h>
#include <sys/param.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/text.h"
#include "http/headers.h"

#define MAX_DIALS 3
#define HANDSHAKE_MS 20000L
#define IDLE_CONNECTION_S 30L

/* One TLS record, so that libcurl looks for an early refusal before each write. */
#define UPLOAD_BYTES 16384L
#define OWN_HEAD_BYTES 1024 /* for the method, and the fields that libcurl adds */

static void end(struct transfer *transfer, enum denial_cause cause, const char *what, const char *why)
{
	const struct origin *origin = transfer->origin;

	transfer->done = true;
	transfer->failure =
		(struct refusal){ MHD_HTTP_BAD_GATEWAY, cause,
		                  mem_format(transfer->arena, "%s:%u %s", origin->name, origin->port, what),
		                  mem_strdup(transfer->arena, why) };
	upstream_call_close(&transfer->inspector->upstream, &transfer->call);
}

void transfer_fail(struct transfer *transfer, const char *why)
{
	end(transfer, DENIED_EXCHANGE, "gave no whole response", why);
}

/* A callback of libcurl's ends the transfer by taking less than it was given. */
static size_t abort_for(struct transfer *transfer, const char *fault)
{
	transfer->fault = fault;
	return 0;
}

static const char *choose_decoder(struct transfer *transfer)
{
	const char *coding = headers_get(&transfer->headers, "Content-Encoding");

	if (!transfer->decodes || !coding || transfer_is_bodiless(transfer))
		return NULL;
	if (headers_count(&transfer->headers, "Content-Encoding") > 1 ||
	    (*coding && !header_lists("gzip x-gzip deflate identity", coding)))
		return "the response has a Content-Encoding that cannot be searched for secrets";
	if (*coding && strcasecmp(coding, "identity") != 0)
		transfer->inflater = inflater_create();
	return NULL;
}

/* An interim response is dropped. */
static const char *end_head(struct transfer *transfer)
{
	const char *coding = headers_get(&transfer->headers, "Transfer-Encoding");
	long status = 0;

	curl_easy_getinfo(transfer->call.easy, CURLINFO_RESPONSE_CODE, &status);
	if (status == MHD_HTTP_SWITCHING_PROTOCOLS)
		return "the server switched to another protocol";
	if (coding && (strcasecmp(coding, "chunked") != 0 ||
	               headers_count(&transfer->headers, "Transfer-Encoding") > 1))
		return "the response has a Transfer-Encoding other than chunked";
	FOR_EACH (header, transfer->headers)
		if (strcasecmp(header->key, "Content-Length") == 0 &&
		    !text_equal(header->value, headers_get(&transfer->headers, "Content-Length")))
			return "the response has two different lengths";
	transfer->status = (unsigned)status;
	transfer->has_head = status >= MHD_HTTP_OK;
	if (!transfer->has_head)
		transfer->headers = (struct oci_pairs){ 0 };
	return choose_decoder(transfer);
}

static const char *add_field(struct transfer *transfer, char *line)
{
	char *colon = strchr(line, ':');

	if (colon)
		*colon = '\0';
	if (!colon || !header_is_token(line) || !header_is_text(colon + 1))
		return "the response has a malformed or folded header";
	LIST_APPEND(transfer->arena, transfer->headers, { line, header_trim(transfer->arena, colon + 1) });
	return transfer->headers.len > HEAD_MAX_FIELDS ? "the response has too many headers" : NULL;
}

/* libcurl gives whole lines: the status line, the fields, an empty one, and after the body any trailers. */
static size_t on_header(const char *bytes, size_t one, size_t length, void *context)
{
	struct transfer *transfer = context;
	size_t text_length = length;

	(void)one;
	if ((transfer->head_bytes += length) > HEAD_MAX_BYTES)
		return abort_for(transfer, "the response's head is larger than 64 KiB");
	while (text_length && (bytes[text_length - 1] == '\n' || bytes[text_length - 1] == '\r'))
		text_length--;

	char *line = mem_strndup(transfer->arena, bytes, text_length);
	if (transfer->has_head || text_after(line, "HTTP/"))
		return length;

	const char *fault = text_length ? add_field(transfer, line) : end_head(transfer);
	return fault ? abort_for(transfer, fault) : length;
}

static struct queue *receiving_queue(struct transfer *transfer)
{
	return transfer->inflater ? &transfer->inflater->input : &transfer->download;
}

/* It is given at most CURL_MAX_WRITE_SIZE, so a queue takes all or nothing. */
static size_t on_download(const char *bytes, size_t one, size_t length, void *context)
{
	struct transfer *transfer = context;

	(void)one;
	if (queue_add(receiving_queue(transfer), bytes, length) || !length)
		return length;
	transfer->choked = true;
	transfer->paused |= CURLPAUSE_RECV;
	return CURL_WRITEFUNC_PAUSE;
}

/* libcurl sends a request again if a connection that it reused ends with no answer. The server may have
 * acted. */
static int on_sending(void *context, char *server, char *local, int server_port, int local_port)
{
	struct transfer *transfer = context;
	const bool is_repeat = transfer->sent;

	(void)server, (void)local, (void)server_port, (void)local_port;
	transfer->sent = true;
	if (!is_repeat ||
	    (!transfer->upload_wanted && header_lists("GET HEAD OPTIONS", transfer->request->method)))
		return CURL_PREREQFUNC_OK;
	transfer->fault = "the server closed the connection";
	return CURL_PREREQFUNC_ABORT;
}

static size_t on_upload(char *out, size_t one, size_t room, void *context)
{
	struct transfer *transfer = context;

	(void)one;
	transfer->upload_wanted = true;
	if (transfer->upload.length || transfer->upload_ended)
		return queue_take(&transfer->upload, out, room);
	transfer->starved = true;
	transfer->paused |= CURLPAUSE_SEND;
	return CURL_READFUNC_PAUSE;
}

static void decode(struct transfer *transfer)
{
	struct inflater *inflater = transfer->inflater;

	if (!inflater || transfer->done)
		return;
	if (!inflater_run(inflater, &transfer->download) ||
	    (transfer->received && inflater->is_idle && !inflater->is_whole))
		transfer_fail(transfer, "the compressed body is damaged or cut short");
	else
		transfer->done = transfer->received && inflater->is_idle;
}

void transfer_pace(struct transfer *transfer)
{
	decode(transfer);
	transfer->starved &= !transfer->upload.length && !transfer->upload_ended;
	transfer->choked &= receiving_queue(transfer)->length > QUEUE_WINDOW / 2;

	int wanted = (transfer->choked ? CURLPAUSE_RECV : 0) | (transfer->starved ? CURLPAUSE_SEND : 0);
	if (transfer->received || transfer->done || wanted == transfer->paused)
		return;
	transfer->paused = wanted;

	CURLcode code = curl_easy_pause(transfer->call.easy, wanted); /* which may call on_download */
	if (code != CURLE_OK)
		transfer_fail(transfer, curl_easy_strerror(code));
	decode(transfer);
}

/* A server that refuses an upload may close at once, and after a 417 libcurl would ask again by itself. */
static bool was_refused_early(const struct transfer *transfer, CURLcode code)
{
	return transfer->has_head && code != CURLE_OK && !transfer->is_relayed &&
	       (transfer->status == MHD_HTTP_EXPECTATION_FAILED ||
	        (code == CURLE_SEND_ERROR && transfer->status >= MHD_HTTP_MULTIPLE_CHOICES));
}

/* A part of the body could end within a secret, so that goes only if it is whole. */
static void keep_refusal(struct transfer *transfer)
{
	if (transfer->inflater || (int64_t)transfer->download.length != transfer_length(transfer))
		queue_free(&transfer->download);
	transfer->received = transfer->done = true;
}

/*
 * libcurl asks for a socket only if it has no live connection to the host, and cannot wait for one. So that
 * attempt fails, and is made again once the proxy has connected.
 *
 * Its own text for an error may quote the server, and so the secret. That for a certificate comes before any
 * request.
 */
static void on_done(struct upstream_call *call, CURLcode code)
{
	struct transfer *transfer = call->context;

	if (was_refused_early(transfer, code)) {
		keep_refusal(transfer);
	} else if (call->lacked_socket && !transfer->upload_wanted && transfer->dials++ < MAX_DIALS) {
		transfer->dialing = true;
		inspector_send(transfer->inspector, REQUEST_DIAL,
		               &(struct inspector_message){ .ticket = transfer->ticket });
	} else if (code == CURLE_PEER_FAILED_VERIFICATION) {
		end(transfer, DENIED_CERTIFICATE, "has a certificate that is not valid", transfer->error);
	} else if (code != CURLE_OK || !transfer->has_head) {
		transfer_fail(transfer, transfer->fault ? transfer->fault : curl_easy_strerror(code));
	} else {
		transfer->received = true;
		transfer->done = !transfer->inflater;
	}
}

static void attempt(struct transfer *transfer)
{
	if (!upstream_call_start(&transfer->inspector->upstream, &transfer->call))
		transfer_fail(transfer, curl_easy_strerror(CURLE_FAILED_INIT));
}

void transfer_take_socket(struct transfer *transfer, int fd, const char *failure)
{
	autoclose int socket = fd;

	if (!transfer->dialing || transfer->done)
		return;
	transfer->dialing = false;
	transfer->call.socket = fd_take(&socket);
	transfer->failure_is_known = fd < 0;
	if (fd < 0)
		end(transfer, DENIED_UNREACHABLE, "is unreachable", failure);
	else
		attempt(transfer);
}

static void add_line(struct curl_slist **list, const char *line)
{
	*list = mem_checked(curl_slist_append(*list, line));
}

/* Not deflate, of which servers send two forms. */
static const char *searchable_codings(struct oci_arena *arena, const char *offered)
{
	struct oci_strings all = text_split(arena, offered, ","), kept = { 0 };

	FOR_EACH (item, all) {
		const char *coding = header_trim(arena, *item);

		if (header_lists("gzip identity", mem_strndup(arena, coding, strcspn(coding, "; \t"))))
			LIST_APPEND(arena, kept, coding);
	}
	return kept.len ? text_join(arena, &kept, ", ") : "identity";
}

/* To libcurl, "Name;" is an empty field, and "Name:" keeps it from adding its own. */
static void list_headers(struct transfer *transfer)
{
	const struct request *request = transfer->request;
	struct oci_arena *arena = transfer->arena;

	FOR_EACH (header, request->headers) {
		bool is_coding = transfer->decodes && strcasecmp(header->key, "Accept-Encoding") == 0;
		const char *value = is_coding ? searchable_codings(arena, header->value) : header->value;

		add_line(&transfer->sent_headers,
		         mem_format(arena, "%s%s%s", header->key, *value ? ": " : ";", value));
	}
	if (!headers_get(&request->headers, "Accept"))
		add_line(&transfer->sent_headers, "Accept:");
	add_line(&transfer->sent_headers, request->expects_continue ? "Expect: 100-continue" : "Expect:");
}

/* An option that did not take could send the secret to an unverified server, or send another request. */
#define SET(option, value) (curl_easy_setopt(transfer->call.easy, CURLOPT_##option, (value)) == CURLE_OK)

static bool describe_server(struct transfer *transfer)
{
	const char *url = mem_format(transfer->arena, "https://%s/", transfer->origin->text);

	add_line(&transfer->connect_to, "::" UPSTREAM_NOMINAL_ADDRESS ":");
	/* With a directory, libcurl would parse the roots anew for each connection. Some builds have none. */
	curl_easy_setopt(transfer->call.easy, CURLOPT_CAPATH, NULL);
	return SET(URL, url) && SET(CONNECT_TO, transfer->connect_to) && SET(SSL_VERIFYPEER, 1L) &&
	       SET(SSL_VERIFYHOST, 2L) && SET(CAINFO, transfer->inspector->roots_path) &&
	       SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
	       SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(CONNECTTIMEOUT_MS, HANDSHAKE_MS) &&
	       SET(MAXAGE_CONN, IDLE_CONNECTION_S) && SET(ERRORBUFFER, transfer->error);
}

/* Without a body, libcurl 7.88 takes the request for sent after two buffers. So one holds the whole head. */
static long upload_buffer_size(const struct transfer *transfer)
{
	size_t size = strlen(transfer->request->target) + OWN_HEAD_BYTES;

	for (const struct curl_slist *line = transfer->sent_headers; line; line = line->next)
		size += strlen(line->data) + strlen("\r\n");
	return MAX((long)size, UPLOAD_BYTES);
}

static bool describe_request(struct transfer *transfer)
{
	const struct request *request = transfer->request;
	const bool is_head = text_equal(request->method, "HEAD");

	list_headers(transfer);
	return SET(NOBODY, (long)is_head) && (is_head || SET(UPLOAD, (long)request->has_body)) &&
	       SET(CUSTOMREQUEST, request->method) && SET(REQUEST_TARGET, request->target) &&
	       SET(HTTPHEADER, transfer->sent_headers) &&
	       SET(INFILESIZE_LARGE, (curl_off_t)request->length) &&
	       SET(UPLOAD_BUFFERSIZE, upload_buffer_size(transfer)) && SET(READFUNCTION, on_upload) &&
	       SET(READDATA, transfer) && SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, transfer) &&
	       SET(WRITEFUNCTION, on_download) && SET(WRITEDATA, transfer) &&
	       SET(PREREQFUNCTION, on_sending) && SET(PREREQDATA, transfer);
}

void transfer_start(struct transfer *transfer)
{
	transfer->call = (struct upstream_call){
		.pool = transfer->pool, .socket = -1, .on_done = on_done, .context = transfer
	};
	upstream_call_open(&transfer->call);
	if (describe_server(transfer) && describe_request(transfer))
		attempt(transfer);
	else
		transfer_fail(transfer, "libcurl lacks an option that runa-http needs");
}

bool transfer_is_bodiless(const struct transfer *transfer)
{
	return text_equal(transfer->request->method, "HEAD") || transfer->status == MHD_HTTP_NOT_MODIFIED;
}

int64_t transfer_length(const struct transfer *transfer)
{
	const char *text = headers_get(&transfer->headers, "Content-Length");
	int64_t length;

	if (!text || headers_get(&transfer->headers, "Transfer-Encoding") || !text_to_i64(text, &length))
		return -1;
	return length < 0 ? -1 : length;
}

void transfer_close(struct transfer *transfer)
{
	if (transfer->inspector)
		upstream_call_close(&transfer->inspector->upstream, &transfer->call);
	curl_slist_free_all(transfer->sent_headers);
	curl_slist_free_all(transfer->connect_to);
	queue_free(&transfer->upload);
	queue_free(&transfer->download);
	inflater_free(transfer->inflater);
}
