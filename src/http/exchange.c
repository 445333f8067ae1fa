#include "http/exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "http/head.h"
#include "http/response.h"

enum phase {
	PHASE_HEAD,     /* not judged yet */
	PHASE_CONTINUE, /* the client awaits the server's leave to send its body */
	PHASE_UPLOAD,
	PHASE_RESPONSE, /* the request is whole, and the server's head is awaited */
	PHASE_DOWNLOAD,
};

struct exchange {
	struct client *client;
	struct oci_arena arena;
	const char *raw_target;
	enum phase phase;
	struct request request;
	struct refusal refusal;
	struct transfer transfer;
	struct scrubber scrubber;
	uint64_t values_seen; /* the vault's count of them when it last filled that */
	struct response_body body;

	struct loop_watch
		hangup; /* in the loop while suspended, when the library does not watch the socket */
	bool suspended, abandoned, logged;
};

/* Once the server has answered, its status is the one that says what the request has done. */
static void log_request(struct exchange *exchange, unsigned own_status)
{
	const unsigned status = exchange->transfer.has_head ? exchange->transfer.status : own_status;
	const struct client *client = exchange->client;
	struct audit_event event;

	if (exchange->logged)
		return;
	exchange->logged = true;
	event_for_request(&event, exchange->request.method, client->origin.text, exchange->request.path,
	                  status);
	event_send(client->inspector->settings->events_fd, &event);
}

void exchange_log_unanswered(struct exchange *exchange)
{
	log_request(exchange, 0);
}

static int on_hangup(struct loop_watch *watch, struct error *err)
{
	struct exchange *exchange = watch->context;

	(void)err;
	exchange->abandoned = true;
	return 0;
}

static enum MHD_Result suspend(struct exchange *exchange)
{
	if (!exchange->suspended) {
		MHD_suspend_connection(exchange->client->connection);
		loop_add(&exchange->client->inspector->loop, &exchange->hangup);
	}
	exchange->suspended = true;
	return MHD_YES;
}

void exchange_open(struct client *client, const char *raw_target)
{
	struct exchange *exchange = client->exchange = mem_allocate(sizeof(*exchange));

	exchange->client = client;
	exchange->raw_target = mem_strdup(&exchange->arena, raw_target);
	exchange->request = (struct request){ UNREADABLE_METHOD, UNREADABLE_PATH, .length = 0 };
	exchange->hangup =
		(struct loop_watch){ client->fd, POLLRDHUP, .handle = on_hangup, .context = exchange };
	exchange->body = (struct response_body){ &exchange->transfer, &exchange->scrubber, .offered = 0 };
}

/* A response that is under way, such as a log's, can repeat a value that a later request has brought. */
static void follow_vault(struct exchange *exchange)
{
	const struct vault *vault = &exchange->client->inspector->vault;

	if (exchange->values_seen != vault->values_read)
		vault_add_patterns(&exchange->arena, vault, &exchange->scrubber);
	exchange->values_seen = vault->values_read;
}

static void begin(struct exchange *exchange, const char *method, const char *version)
{
	struct client *client = exchange->client;
	struct inspector *inspector = client->inspector;
	struct oci_arena *arena = &exchange->arena;
	const struct request_head head = head_read(
		arena, client->connection, &(struct request_line){ method, version, exchange->raw_target });

	exchange->phase = PHASE_CONTINUE;
	exchange->refusal =
		request_judge(arena, &inspector->egress, &client->origin, &head, &exchange->request);
	if (!exchange->refusal.status)
		exchange->refusal = vault_apply(arena, &inspector->vault, &client->origin, &exchange->request,
		                                &exchange->scrubber);
	if (exchange->refusal.status)
		return;
	exchange->transfer = (struct transfer){ inspector,
		                                arena,
		                                &client->origin,
		                                &exchange->request,
		                                client->ticket,
		                                &client->pool,
		                                .decodes = inspector->vault.entries.len > 0 };
	follow_vault(exchange);
	transfer_start(&exchange->transfer);
}

static bool has_answer(const struct exchange *exchange)
{
	return exchange->refusal.status || response_is_ready(&exchange->transfer);
}

/* Whether the rest of the request's body has nowhere to go. */
static bool discards_upload(const struct exchange *exchange)
{
	return exchange->refusal.status || exchange->transfer.done;
}

static const char *report_failure(struct exchange *exchange)
{
	const struct transfer *transfer = &exchange->transfer;
	const struct refusal *refusal = exchange->refusal.status ? &exchange->refusal : &transfer->failure;

	if (transfer->failure_is_known)
		return mem_format(&exchange->arena, "runa: %s: %s\n", refusal->what, refusal->detail);
	return inspector_deny(&exchange->arena, exchange->client->inspector, refusal);
}

static ssize_t on_download(void *context, uint64_t position, char *out, size_t room)
{
	struct exchange *exchange = context;
	const struct transfer *transfer = &exchange->transfer;
	size_t length = exchange->abandoned ? 0 : response_body_take(&exchange->body, out, room);

	(void)position;
	if (length)
		return (ssize_t)length;
	if (!transfer->done && !exchange->abandoned) {
		suspend(exchange);
		return 0;
	}
	if (!transfer->failure.status && !exchange->abandoned)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if (!exchange->abandoned)
		report_failure(exchange);
	/* To an HTTP/1.0 client, TLS's closing alert would make the body look whole. */
	shutdown(exchange->client->fd, SHUT_WR);
	return MHD_CONTENT_READER_END_WITH_ERROR;
}

static enum MHD_Result respond(struct exchange *exchange)
{
	const struct transfer *transfer = &exchange->transfer;
	const unsigned refused =
		exchange->refusal.status ? exchange->refusal.status : transfer->failure.status;
	const unsigned status = refused ? refused : transfer->status;
	struct MHD_Response *response =
		refused ? response_from_text(report_failure(exchange))
			: response_from_server(&exchange->body, on_download, exchange);

	exchange->phase = PHASE_DOWNLOAD;
	exchange->transfer.is_relayed = true;
	log_request(exchange, status);
	if (!response)
		return MHD_NO;

	enum MHD_Result result = MHD_queue_response(exchange->client->connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/*
 * An answer at this point closes the connection, with the body unread. That is right if the client has not
 * sent it, or if its end is not known. Otherwise the RST could destroy the answer, so the body is read first.
 */
static enum MHD_Result serve_head(struct exchange *exchange)
{
	const struct refusal *refusal = &exchange->refusal;
	const bool waits = exchange->request.expects_continue && !exchange->transfer.upload_wanted;

	if (waits)
		return has_answer(exchange) ? respond(exchange) : suspend(exchange);
	if (refusal->status && (refusal->cause == DENIED_AMBIGUOUS || refusal->cause == DENIED_PROTOCOL))
		return respond(exchange);
	exchange->phase = PHASE_UPLOAD;
	return MHD_YES;
}

static enum MHD_Result serve_upload(struct exchange *exchange, const char *bytes, size_t *length)
{
	*length -=
		discards_upload(exchange) ? *length : queue_add(&exchange->transfer.upload, bytes, *length);
	return *length ? suspend(exchange) : MHD_YES;
}

enum MHD_Result exchange_serve(struct exchange *exchange, const char *method, const char *version,
                               const char *bytes, size_t *length)
{
	if (exchange->abandoned)
		return MHD_NO;
	if (exchange->phase == PHASE_HEAD)
		begin(exchange, method, version);
	if (exchange->phase == PHASE_CONTINUE)
		return serve_head(exchange);
	if (*length)
		return serve_upload(exchange, bytes, length);
	exchange->phase = PHASE_RESPONSE;
	exchange->transfer.upload_ended = true;
	return has_answer(exchange) ? respond(exchange) : suspend(exchange);
}

static bool can_go_on(const struct exchange *exchange)
{
	const struct transfer *transfer = &exchange->transfer;

	switch (exchange->phase) {
	case PHASE_CONTINUE:
		return transfer->upload_wanted || has_answer(exchange);
	case PHASE_UPLOAD:
		return discards_upload(exchange) || !queue_is_full(&transfer->upload);
	case PHASE_DOWNLOAD:
		return response_body_has_news(&exchange->body);
	default:
		return has_answer(exchange);
	}
}

bool exchange_advance(struct exchange *exchange)
{
	struct transfer *transfer = &exchange->transfer;

	if (transfer->inspector)
		follow_vault(exchange);
	/* The library sends nothing before the request's end, so each side would wait for the other for ever.
	 */
	if (exchange->phase == PHASE_UPLOAD && !transfer->done && queue_is_full(&transfer->upload) &&
	    queue_is_full(&transfer->download))
		transfer_fail(transfer,
		              "the server sends a long response while the request is still being sent");
	transfer_pace(transfer);
	if (!exchange->suspended || !(exchange->abandoned || can_go_on(exchange)))
		return false;
	exchange->suspended = false;
	loop_remove(&exchange->client->inspector->loop, &exchange->hangup);
	MHD_resume_connection(exchange->client->connection);
	return true;
}

bool exchange_is_suspended(const struct exchange *exchange)
{
	return exchange && exchange->suspended;
}

void exchange_take_socket(struct exchange *exchange, int fd, const char *failure)
{
	transfer_take_socket(&exchange->transfer, fd, failure);
}

void exchange_close(struct client *client, bool was_malformed)
{
	struct exchange *exchange = client->exchange;

	if (!exchange)
		return;
	if (was_malformed && exchange->phase <= PHASE_UPLOAD && !exchange->abandoned) {
		const struct refusal refusal = request_refuse_as_ambiguous(&exchange->arena, &client->origin,
		                                                           "a malformed head or chunk");

		inspector_deny(&exchange->arena, client->inspector, &refusal);
		log_request(exchange, exchange->transfer.sent ? 0 : refusal.status);
	}
	exchange_log_unanswered(exchange);
	loop_remove(&client->inspector->loop, &exchange->hangup);
	transfer_close(&exchange->transfer);
	oci_arena_free(&exchange->arena);
	free(exchange);
	client->exchange = NULL;
}
