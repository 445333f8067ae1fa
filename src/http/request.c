#include "http/request.h"

#include <ctype.h>
#include <microhttpd.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "http/headers.h"

#define MAX_METHOD 32

/* Some frameworks take the method or the path from these, and not from the line that the rules have judged.
 */
#define OVERRIDING_HEADERS                                                                                   \
	"X-HTTP-Method-Override X-HTTP-Method X-Method-Override X-Original-URL X-Rewrite-URL"

/* The functions that return a text return a fault, or NULL. */
static const char *read_method(const struct request_head *head, struct request *request)
{
	if (!header_is_token(head->method) || strlen(head->method) > MAX_METHOD)
		return "a malformed method";
	request->method = head->method;
	for (const char *at = head->method; *at; at++)
		if (islower((unsigned char)*at))
			return "a method that is not in upper case";
	return NULL;
}

static const char *read_target(struct oci_arena *arena, const struct request_head *head,
                               struct request *request)
{
	const char *query = strchrnul(head->target, '?'), *fault = NULL;

	if (*head->target != '/')
		return "a target that is not a path";

	const char *path = url_path_resolve(
		arena, mem_strndup(arena, head->target, (size_t)(query - head->target)), &fault);
	if (!path)
		return fault;
	request->path = path;
	request->target = mem_format(arena, "%s%s", path, query);
	return strpbrk(query, " \t#") || !header_is_text(query)
	               ? "a space, # or control character in its query"
	               : NULL;
}

/* CGI and its heirs read an underscore in a name as a hyphen. */
static bool overrides(const char *name)
{
	autoarena struct oci_arena scratch = { 0 };
	char *hyphenated = mem_strdup(&scratch, name);

	for (char *at = hyphenated; (at = strpbrk(at, "_."));)
		*at = '-';
	return header_lists(OVERRIDING_HEADERS, hyphenated);
}

static const char *check_fields(const struct request_head *head, bool has_rules)
{
	if (head->headers.len > HEAD_MAX_FIELDS)
		return "too many headers";
	FOR_EACH (header, head->headers) {
		if (!header_is_token(header->key))
			return "a malformed header name";
		if (!header_is_text(header->value))
			return "a control character in a header";
		if (has_rules && overrides(header->key))
			return "a header that overrides its method or path";
	}
	return headers_count(&head->headers, "Host") != 1 ? "no Host header, or several" : NULL;
}

static const char *read_framing(const struct request_head *head, struct request *request)
{
	const char *length = headers_get(&head->headers, "Content-Length");
	const char *coding = headers_get(&head->headers, "Transfer-Encoding");
	const char *expectation = headers_get(&head->headers, "Expect");
	uint64_t bytes = 0;

	if (headers_count(&head->headers, "Content-Length") +
	            headers_count(&head->headers, "Transfer-Encoding") >
	    1)
		return "more than one Content-Length or Transfer-Encoding";
	if (coding && (head->is_http_1_0 || strcasecmp(coding, "chunked") != 0))
		return "a Transfer-Encoding other than HTTP/1.1's chunked";
	if (length && (!text_to_u64(length, &bytes) || bytes > INT64_MAX))
		return "a malformed Content-Length";
	if ((coding || bytes) && text_equal(head->method, "HEAD"))
		return "the method HEAD and a body";
	if (expectation && strcasecmp(expectation, "100-continue") != 0)
		return "an Expect other than 100-continue";
	request->has_body = coding || length;
	request->length = coding ? -1 : (int64_t)bytes;
	request->expects_continue = expectation && request->length;
	return NULL;
}

static const char *read_head(struct oci_arena *arena, const struct request_head *head, bool has_rules,
                             struct request *request)
{
	const char *const faults[] = { head->fault, read_method(head, request),
		                       read_target(arena, head, request), check_fields(head, has_rules),
		                       read_framing(head, request) };

	FOR_EACH_ROW (fault, faults)
		if (*fault)
			return *fault;
	return NULL;
}

/* TRACE would return the headers with the secret. An offer of HTTP/2 may be ignored, and is not passed on. */
static const char *other_protocol(const struct request_head *head)
{
	const char *upgrade = headers_get(&head->headers, "Upgrade");

	if (text_equal(head->method, "CONNECT") || text_equal(head->method, "TRACE"))
		return head->method;
	if (header_lists(upgrade, "websocket"))
		return "WebSocket";
	return upgrade && strcasecmp(upgrade, "h2c") != 0 ? "an Upgrade to another protocol" : NULL;
}

static bool names_origin(struct oci_arena *arena, const char *host, const struct origin *origin)
{
	struct host_rules rules;
	struct error ignored;

	return host_rules_parse(arena, &(struct oci_strings){ &host, 1 }, &rules, &ignored) == 0 &&
	       !rules.items->wildcard && text_equal(rules.items->name, origin->name) &&
	       rules.items->port == origin->port;
}

static struct refusal refuse(struct oci_arena *arena, unsigned status, enum denial_cause cause,
                             const struct origin *origin, const char *with)
{
	return (struct refusal){ status, cause,
		                 mem_format(arena, "%s:%u with %s", origin->name, origin->port, with), NULL };
}

struct refusal request_refuse_as_ambiguous(struct oci_arena *arena, const struct origin *origin,
                                           const char *fault)
{
	return refuse(arena, MHD_HTTP_BAD_REQUEST, DENIED_AMBIGUOUS, origin, fault);
}

struct refusal request_judge(struct oci_arena *arena, const struct egress *egress,
                             const struct origin *origin, const struct request_head *head,
                             struct request *request)
{
	const bool has_rules = url_rules_bind(&egress->urls, origin->name);

	*request = (struct request){ UNREADABLE_METHOD, UNREADABLE_PATH, .length = 0 };

	const char *fault = read_head(arena, head, has_rules, request), *protocol = other_protocol(head);
	if (protocol && (!fault || text_equal(head->method, "CONNECT")))
		return refuse(arena, MHD_HTTP_NOT_IMPLEMENTED, DENIED_PROTOCOL, origin, protocol);
	if (fault)
		return request_refuse_as_ambiguous(arena, origin, fault);
	if (!names_origin(arena, headers_get(&head->headers, "Host"), origin))
		return refuse(arena, MHD_HTTP_MISDIRECTED_REQUEST, DENIED_OTHER_HOST, origin, "another Host");
	if (has_rules &&
	    !url_rules_allow(&egress->urls, request->method, origin->name, origin->port, request->path)) {
		const char *rule =
			mem_format(arena, "%s https://%s%s", request->method, origin->text, request->path);

		return (struct refusal){
			MHD_HTTP_FORBIDDEN, DENIED_URL, rule,
			mem_format(arena, "%s%s", text_shell_word(arena, rule),
			           strchr(request->path, '*') ? " (its * would match anything)" : "")
		};
	}
	FOR_EACH (header, head->headers)
		if (!header_is_local(&head->headers, header->key) &&
		    !header_lists("Host Expect", header->key))
			LIST_APPEND(arena, request->headers, *header);
	return (struct refusal){ 0 };
}
