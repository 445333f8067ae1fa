#include "http/gateway_judge.h"

#include <ctype.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "gateway/host_port.h"
#include "http/datum.h"
#include "http/headers.h"

#define HEADER_MISMATCH (-32020)
#define BASE64_START "=?base64?"
#define BASE64_END "?="

const struct gateway_reply gateway_too_large = {
	MHD_HTTP_CONTENT_TOO_LARGE,
	.text = "the message is larger than " NUMBER_TEXT(MCP_MAX_MESSAGE_MIB) " MiB; send less in one call",
};

struct target {
	const char *authority; /* or NULL */
	const char *path;      /* with the query */
};

struct judging {
	struct oci_arena *arena;
	const struct gateway_keys *keys;
	const struct request_head *head;
	struct admission *admission;
	struct target target;
};

/* RFC 9112, 3.2.2: a server accepts a whole URL too, whose authority then stands for the Host. */
static struct target split_target(struct oci_arena *arena, const char *text)
{
	static const char *const schemes[] = { "http://", "https://" };

	FOR_EACH_ROW (scheme, schemes) {
		if (strncasecmp(text, *scheme, strlen(*scheme)) != 0)
			continue;

		const char *authority = text + strlen(*scheme);
		const size_t length = strcspn(authority, "/?");
		return (struct target){ mem_strndup(arena, authority, length), authority + length };
	}
	return (struct target){ NULL, text };
}

static const char *header(const struct judging *judging, const char *name)
{
	return headers_get(&judging->head->headers, name);
}

static struct gateway_reply *reply(const struct judging *judging, unsigned status, const char *text)
{
	struct gateway_reply *made = MEM_NEW(judging->arena, struct gateway_reply);

	*made = (struct gateway_reply){ status, .text = text };
	return made;
}

static bool has_path(const struct judging *judging, const char *path)
{
	const char *rest = text_after(judging->target.path, path);

	return rest && (!*rest || *rest == '?');
}

/* Whatever a proxy in front might read in another way than the library has. */
static const char *find_ambiguity(const struct request_head *head)
{
	static const char *const single[] = { "Host", "Origin", "Authorization", "Content-Type" };
	const struct oci_pairs *headers = &head->headers;
	const char *coding = headers_get(headers, "Transfer-Encoding");

	FOR_EACH (field, *headers)
		if (!header_is_token(field->key) || !header_is_text(field->value))
			return "a malformed header";
	FOR_EACH_ROW (name, single)
		if (headers_count(headers, *name) > 1)
			return "more than one Host, Origin, Authorization or Content-Type";
	if (headers_count(headers, "Content-Length") + headers_count(headers, "Transfer-Encoding") > 1)
		return "more than one Content-Length or Transfer-Encoding";
	if (coding && (head->is_http_1_0 || strcasecmp(coding, "chunked") != 0))
		return "a Transfer-Encoding other than HTTP/1.1's chunked";
	return NULL;
}

static const struct gateway_reply *check_syntax(const struct judging *judging)
{
	const char *fault = judging->head->fault ? judging->head->fault : find_ambiguity(judging->head);

	return fault ? reply(judging, MHD_HTTP_BAD_REQUEST,
	                     mem_format(judging->arena, "the request has %s; send it without that", fault))
	             : NULL;
}

static bool is_own(const struct judging *judging, const struct host_port *place)
{
	gnutls_x509_crt_t certificate = judging->keys->certificate;

	return host_port_is_loopback(place) ||
	       (certificate && gnutls_x509_crt_check_hostname(certificate, place->host));
}

static const struct gateway_reply *check_origin(const struct judging *judging)
{
	const char *origin = header(judging, "Origin");
	struct host_port place;

	if (!origin)
		return NULL;

	const char *secure = text_after(origin, "https://"),
		   *rest = secure ? secure : text_after(origin, "http://");
	if (rest && host_port_parse(judging->arena, rest, &place) &&
	    (secure ? is_own(judging, &place) : host_port_is_loopback(&place)))
		return NULL;
	return reply(
		judging, MHD_HTTP_FORBIDDEN,
		"the Origin is another site, whose pages may not call this server; use a client that sends no Origin");
}

static const struct gateway_reply *answer_health(const struct judging *judging)
{
	const bool reads =
		text_equal(judging->head->method, "GET") || text_equal(judging->head->method, "HEAD");

	return reads && has_path(judging, "/health") ? reply(judging, MHD_HTTP_OK, "ok\n") : NULL;
}

/* DNS rebinding needs a name. So with TLS any address will do, as one before a NAT. */
static const struct gateway_reply *check_host(const struct judging *judging)
{
	const bool has_tls = judging->keys->certificate;
	const char *host = header(judging, "Host"), *authority = judging->target.authority;
	struct host_port place;

	if (!host || !host_port_parse(judging->arena, authority ? authority : host, &place))
		return reply(judging, MHD_HTTP_BAD_REQUEST,
		             "the Host header is missing or malformed; send HOST:PORT");
	if (is_own(judging, &place) || (has_tls && place.is_address))
		return NULL;
	return reply(
		judging, MHD_HTTP_FORBIDDEN,
		has_tls ? "the Host is not this server; use a name that its certificate has"
			: "the Host is not this server; use localhost or 127.0.0.1, also from a reverse proxy");
}

static const struct gateway_reply *check_token(const struct judging *judging)
{
	static const struct gateway_reply missing = {
		MHD_HTTP_UNAUTHORIZED,
		"the request has no token; send the header Authorization: Bearer TOKEN",
		.header = MHD_HTTP_HEADER_WWW_AUTHENTICATE, .value = "Bearer realm=\"runa\""
	};
	static const struct gateway_reply wrong = {
		MHD_HTTP_UNAUTHORIZED,
		"the token is not known; send the part after TENANT: of a line in the server's token file",
		.header = MHD_HTTP_HEADER_WWW_AUTHENTICATE,
		.value = "Bearer realm=\"runa\", error=\"invalid_token\""
	};
	static const char scheme[] = "Bearer ";
	const char *value = header(judging, "Authorization");

	if (!value || strncasecmp(value, scheme, strlen(scheme)) != 0)
		return &missing;

	ssize_t tenant =
		gateway_keys_find_tenant(judging->keys, header_trim(judging->arena, value + strlen(scheme)));
	judging->admission->tenant = (size_t)tenant;
	return tenant < 0 ? &wrong : NULL;
}

static const struct gateway_reply *check_endpoint(const struct judging *judging)
{
	static const struct gateway_reply not_allowed = {
		MHD_HTTP_METHOD_NOT_ALLOWED,
		"there is no stream to GET and no session to DELETE; POST each message",
		.header = MHD_HTTP_HEADER_ALLOW, .value = "POST"
	};

	if (!has_path(judging, "/mcp"))
		return reply(judging, MHD_HTTP_NOT_FOUND, "there is nothing at this path; POST to /mcp");
	return text_equal(judging->head->method, "POST") ? NULL : &not_allowed;
}

/* Whether a media type or range, less its parameters, is that one. */
static bool is_type(struct oci_arena *arena, const char *type, const char *name)
{
	return strcasecmp(header_trim(arena, mem_strndup(arena, type, strcspn(type, ";"))), name) == 0;
}

static bool has_zero_weight(struct oci_arena *arena, const char *range)
{
	const struct oci_strings parts = text_split(arena, range, "; \t");

	FOR_EACH (part, parts)
		if (strncasecmp(*part, "q=0", strlen("q=0")) == 0)
			return !strpbrk(*part, "123456789");
	return false;
}

/* The range of that name in any Accept, with its parameters, or NULL. */
static const char *find_range(const struct judging *judging, const char *name)
{
	FOR_EACH (field, judging->head->headers) {
		if (strcasecmp(field->key, "Accept") != 0)
			continue;

		const struct oci_strings accepted = text_split(judging->arena, field->value, ",");
		FOR_EACH (range, accepted)
			if (is_type(judging->arena, *range, name))
				return *range;
	}
	return NULL;
}

/* The most specific range decides. */
static bool accepts(const struct judging *judging, const char *type, const char *family)
{
	const char *const names[] = { type, family, "*/*" };

	FOR_EACH_ROW (name, names) {
		const char *range = find_range(judging, *name);

		if (range)
			return !has_zero_weight(judging->arena, range);
	}
	return !header(judging, "Accept");
}

static const struct gateway_reply *check_types(const struct judging *judging)
{
	const char *type = header(judging, "Content-Type"), *coding = header(judging, "Content-Encoding");

	if (!type || !is_type(judging->arena, type, JSON_TYPE))
		return reply(judging, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
		             "the body is not declared as JSON; send Content-Type: " JSON_TYPE);
	if (coding && strcasecmp(coding, "identity") != 0)
		return reply(judging, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
		             "the body has a Content-Encoding; send it uncompressed");
	if (!accepts(judging, JSON_TYPE, "application/*") || !accepts(judging, EVENT_STREAM_TYPE, "text/*"))
		return reply(judging, MHD_HTTP_NOT_ACCEPTABLE,
		             "the answer may be JSON or a stream; send Accept: " JSON_TYPE
		             ", " EVENT_STREAM_TYPE);
	return NULL;
}

static bool is_ascii(const char *text)
{
	while (*text && isascii(*text))
		text++;
	return !*text;
}

/* NULL if it has the marks of base64, and is not that. */
static const char *decode(struct oci_arena *arena, const char *value)
{
	const char *inner = text_after(value, BASE64_START);
	const size_t length = inner ? strlen(inner) : 0, end_length = strlen(BASE64_END);

	if (length < end_length || !text_equal(inner + length - end_length, BASE64_END))
		return value;
	return datum_from_base64(arena, mem_strndup(arena, inner, length - end_length));
}

struct mcp_header {
	const char *name;
	char *slot;
	size_t size;
	bool may_be_base64;
};

/* Returns what is wrong with it, or NULL. */
static const char *copy_header(const struct judging *judging, const struct mcp_header *wanted)
{
	const char *value = header(judging, wanted->name);

	if (!value)
		return NULL;
	if (headers_count(&judging->head->headers, wanted->name) > 1)
		return "is repeated; send it once";
	if (!is_ascii(value))
		return "has a character beyond ASCII; only Mcp-Name may, as " BASE64_START "..." BASE64_END;
	if (wanted->may_be_base64 && !(value = decode(judging->arena, value)))
		return "has no text in base64 between its marks; encode the name's UTF-8, with padding";
	if (strlen(value) >= wanted->size)
		return mem_format(judging->arena, "is too long; send at most %zu bytes", wanted->size - 1);
	memcpy(wanted->slot, value, strlen(value) + 1);
	return NULL;
}

static const struct gateway_reply *copy_headers(const struct judging *judging)
{
	struct post_headers *out = &judging->admission->headers;
	const struct mcp_header table[] = {
		{ "MCP-Protocol-Version", out->version, sizeof(out->version), false },
		{ "Mcp-Method", out->method, sizeof(out->method), false },
		{ "Mcp-Name", out->name, sizeof(out->name), true },
		{ "Mcp-Session-Id", out->session, sizeof(out->session), false },
	};

	FOR_EACH_ROW (wanted, table) {
		const char *fault = copy_header(judging, wanted);

		if (!fault)
			continue;

		struct gateway_reply *refusal =
			reply(judging, MHD_HTTP_BAD_REQUEST,
		              mem_format(judging->arena, "the header %s %s", wanted->name, fault));
		refusal->code = HEADER_MISMATCH;
		return refusal;
	}
	return NULL;
}

static const struct gateway_reply *check_length(const struct judging *judging)
{
	const char *length = header(judging, "Content-Length");
	uint64_t bytes = 0;

	if (length && !text_to_u64(length, &bytes))
		return reply(judging, MHD_HTTP_BAD_REQUEST,
		             "the Content-Length is malformed; send a decimal number");
	return bytes > MCP_MAX_MESSAGE ? &gateway_too_large : NULL;
}

static const struct gateway_reply *(*const steps[])(const struct judging *judging) = {
	check_syntax,   check_origin, answer_health, /* before the Host, since a load balancer's probe sends
	                                                any */
	check_host,     check_token, /* before the rest, which would tell a stranger what is served here */
	check_endpoint, check_length, check_types,   copy_headers,
};

const struct gateway_reply *gateway_judge(struct oci_arena *arena, const struct gateway_keys *keys,
                                          const struct request_head *head, struct admission *admission)
{
	const struct judging judging = { arena, keys, head, admission, split_target(arena, head->target) };
	const struct gateway_reply *answer = NULL;

	/* All of it goes to a tool server, which must not find another tenant's bytes there. */
	memset(admission, 0, sizeof(*admission));
	for (size_t i = 0; !answer && i < ARRAY_LEN(steps); i++)
		answer = steps[i](&judging);
	return answer;
}
