#include "mcp/methods.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/list.h"
#include "base/text.h"
#include "mcp/tools.h"

#define STATELESS_VERSION "2026-07-28"
#define NEWEST_WITH_INITIALIZE "2025-11-25"

/* The tools change only with the flags, and so with a restart. */
#define CACHE_MS 300000

static const char *const versions[] = { STATELESS_VERSION, NEWEST_WITH_INITIALIZE, "2025-06-18" };

struct exchange {
	struct tenant *tenant;
	struct message message;
	struct recipient to;
	struct oci_json json; /* of the response */
};

/* Returns -1. */
static int refuse(const struct exchange *exchange, unsigned http_status, enum rpc_code code, const char *text)
{
	response_send_error(&exchange->to, (struct rpc_error){ http_status, code, text, NULL });
	return -1;
}

static bool is_supported(const char *version)
{
	FOR_EACH_ROW (known, versions)
		if (text_equal(*known, version))
			return true;
	return false;
}

static void add_versions(struct oci_json *json, const char *key)
{
	oci_json_open_array(json, key);
	FOR_EACH_ROW (version, versions)
		oci_json_string(json, NULL, *version);
	oci_json_close_array(json);
}

static void add_cache_hints(struct exchange *exchange)
{
	if (!exchange->to.stateless)
		return;
	oci_json_u64(&exchange->json, "ttlMs", CACHE_MS);
	oci_json_string(&exchange->json, "cacheScope", "private");
}

static void add_offer(struct exchange *exchange)
{
	const struct server_settings *settings = exchange->tenant->settings;
	struct oci_arena *arena = exchange->json.arena;
	const char *allowed = text_join(arena, &settings->allowed_commands, ", ");

	oci_json_raw(&exchange->json, "capabilities", "{\"tools\":{}}");
	oci_json_string(
		&exchange->json, "instructions",
		mem_format(
			arena,
			"These tools work in a Linux sandbox, whose shell is %s. %sYou are not root, the system is read-only, and there is "
			"no network but for hosts that the user has allowed. %sA denial's hint may name a flag such as --allow-host: only "
			"the user can pass that, so do without it or ask them.%s%s",
			settings->bash ? "bash" : "a POSIX sh",
			settings->listens ? "Call sandbox_create first. " : "",
			settings->cow
				? "Your changes to the workspace are held back until the user commits them. "
				: "",
			*allowed ? " shell runs only these commands: " : "", allowed));
}

/* The session only tells a tenant's clients apart, whose requests may have the same ids. */
static void initialize(struct exchange *exchange)
{
	const char *asked = exchange->message.params.version;
	struct post_answer answer = { .status = HTTP_OK };
	uint64_t random[2];

	if (!asked) {
		refuse(exchange, HTTP_OK, RPC_INVALID_PARAMS, "params.protocolVersion is missing");
		return;
	}
	if (getrandom(random, sizeof(random), 0) == sizeof(random))
		snprintf(answer.session, sizeof(answer.session), "%016" PRIx64 "%016" PRIx64, random[0],
		         random[1]);
	peer_answer(exchange->to.peer, &answer);
	response_begin(&exchange->json, &exchange->to);
	oci_json_string(&exchange->json, "protocolVersion",
	                is_supported(asked) && !text_equal(asked, STATELESS_VERSION)
	                        ? asked
	                        : NEWEST_WITH_INITIALIZE);
	response_add_server_info(&exchange->json, "serverInfo");
	add_offer(exchange);
	response_send(&exchange->json, &exchange->to);
}

static void discover(struct exchange *exchange)
{
	response_begin(&exchange->json, &exchange->to);
	add_versions(&exchange->json, "supportedVersions");
	add_offer(exchange);
	add_cache_hints(exchange);
	response_send(&exchange->json, &exchange->to);
}

static void ping(struct exchange *exchange)
{
	response_begin(&exchange->json, &exchange->to);
	response_send(&exchange->json, &exchange->to);
}

static void list_tools(struct exchange *exchange)
{
	response_begin(&exchange->json, &exchange->to);
	tools_describe(&exchange->json, exchange->tenant->settings);
	add_cache_hints(exchange);
	response_send(&exchange->json, &exchange->to);
}

static void call_tool(struct exchange *exchange)
{
	const struct message_params *params = &exchange->message.params;
	struct error problem;
	const struct tool *tool = tools_find(exchange->tenant->settings, params->name, &problem);

	if (tool)
		tools_call(tool, call_begin(exchange->tenant, &exchange->to, params->meta.progress_token),
		           params->arguments);
	else
		refuse(exchange, HTTP_OK, RPC_INVALID_PARAMS, problem.message);
}

static const struct {
	const char *name;
	bool after_initialize, stateless; /* the eras that have it */
	void (*serve)(struct exchange *exchange);
} methods[] = {
	{ "initialize", true, false, initialize },    { "ping", true, false, ping },
	{ "server/discover", false, true, discover }, { "tools/list", true, true, list_tools },
	{ "tools/call", true, true, call_tool },
};

static int refuse_version(struct exchange *exchange, const char *version)
{
	struct oci_json *data = &exchange->json;

	oci_json_open_object(data, NULL);
	add_versions(data, "supported");
	oci_json_string(data, "requested", version);
	oci_json_close_object(data);
	response_send_error(&exchange->to, (struct rpc_error){ HTTP_BAD_REQUEST, RPC_UNSUPPORTED_VERSION,
	                                                       "Unsupported protocol version",
	                                                       mem_checked(oci_json_finish(data)) });
	return -1;
}

/* A proxy may route by the headers, so they must say what the body does. */
static int check_header(const struct exchange *exchange, const char *name, const char *header,
                        const char *body, bool required)
{
	if (!exchange->to.peer->is_post || !body || (!required && !*header) ||
	    (*header && text_equal(header, body)))
		return 0;
	return refuse(exchange, HTTP_BAD_REQUEST, RPC_HEADER_MISMATCH,
	              mem_format(exchange->json.arena, "the header %s %s; give it the body's value", name,
	                         *header ? "differs from the body" : "is missing"));
}

/* Sets the era, or refuses the request. */
static int check_version(struct exchange *exchange)
{
	const struct message *message = &exchange->message;
	const struct message_meta *meta = &message->params.meta;
	const struct post_headers *headers = &exchange->to.peer->headers;
	const char *version = meta->version ? meta->version : headers->version;
	bool stateless =
		text_equal(version, STATELESS_VERSION) || text_equal(message->method, "server/discover");

	if (check_header(exchange, "MCP-Protocol-Version", headers->version, meta->version, true) < 0)
		return -1;
	/* initialize agrees on a version by itself. */
	if ((meta->version || (*version && !text_equal(message->method, "initialize"))) &&
	    !is_supported(version))
		return refuse_version(exchange, version);
	exchange->to.stateless = stateless;
	if (stateless && (!meta->version || !meta->capabilities || *meta->capabilities != '{'))
		return refuse(
			exchange, HTTP_BAD_REQUEST, RPC_INVALID_PARAMS,
			"params._meta needs io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities");
	if (check_header(exchange, "Mcp-Method", headers->method, message->method, stateless) < 0)
		return -1;
	return text_equal(message->method, "tools/call")
	               ? check_header(exchange, "Mcp-Name", headers->name, message->params.name, stateless)
	               : 0;
}

/* To a client that has a session, 404 would say that this has expired. */
static void serve_request(struct exchange *exchange)
{
	if (check_version(exchange) < 0)
		return;
	FOR_EACH_ROW (method, methods) {
		if (text_equal(method->name, exchange->message.method) &&
		    (exchange->to.stateless ? method->stateless : method->after_initialize)) {
			method->serve(exchange);
			return;
		}
	}
	refuse(exchange, exchange->to.stateless ? HTTP_NOT_FOUND : HTTP_OK, RPC_UNKNOWN_METHOD,
	       "Method not found; this server has only tools");
}

/* Over HTTP a call is named by its session too, and so one that has none is cancelled only by closing. */
static void cancel(const struct exchange *exchange)
{
	const struct peer *peer = exchange->to.peer;

	if (peer->is_post && !*peer->headers.session)
		return;
	for (struct call *call = exchange->tenant->calls; call; call = call->next) {
		if (!call->cancelled && text_equal(call->to.id, exchange->message.params.request_id) &&
		    text_equal(call->session, peer->headers.session)) {
			call_cancel(call);
			return;
		}
	}
}

void methods_serve(struct tenant *tenant, struct peer *peer, const char *text, size_t length)
{
	autoarena struct oci_arena scratch = { 0 };
	struct exchange exchange = { tenant, .to.peer = peer, .json.arena = &scratch };
	const struct message *message = &exchange.message;
	struct error problem;
	bool failed = message_read(&scratch, text, length, &exchange.message, &problem) < 0;

	exchange.to.id = message->id;
	if (failed && (message->id || !message->method || peer->is_post)) {
		refuse(&exchange, HTTP_BAD_REQUEST, message->code, problem.message);
	} else if (message->id) {
		serve_request(&exchange);
	} else if (*peer->headers.version && !is_supported(peer->headers.version)) {
		refuse_version(&exchange, peer->headers.version);
	} else {
		if (!failed && text_equal(message->method, "notifications/cancelled"))
			cancel(&exchange);
		peer_answer(peer, &(struct post_answer){ .status = HTTP_ACCEPTED });
		peer_end_exchange(peer);
	}
}

void methods_refuse_too_long(struct peer *peer, const struct id_finder *finder)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *text =
		mem_format(&scratch, "a message can have %d MiB; send less at a time", MCP_MAX_MESSAGE_MIB);

	response_send_error(&(struct recipient){ peer, .id = id_finder_result(&scratch, finder) },
	                    (struct rpc_error){ HTTP_TOO_LARGE, RPC_INVALID_REQUEST, text, NULL });
}

/* Before 2026-07-28, a connection that drops cancels nothing. */
void methods_forget_peer(struct tenant *tenant, const struct peer *peer)
{
	for (struct call *call = tenant->calls, *next; call; call = next) {
		next = call->next;
		if (call->to.peer != peer)
			continue;
		call->to.peer = NULL;
		if (call->to.stateless)
			call_cancel(call);
	}
}
