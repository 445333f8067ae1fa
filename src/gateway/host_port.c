#include "gateway/host_port.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "policy/addresses.h"

static bool is_name(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-_", *at))
			return false;
	return *text != '\0';
}

static bool read_port(const char *text, struct host_port *parsed)
{
	uint64_t port = 0;

	parsed->has_port = *text != '\0';
	if (parsed->has_port && (*text != ':' || !text_to_u64(text + 1, &port) || port > UINT16_MAX))
		return false;
	parsed->port = (uint16_t)port;
	return true;
}

bool host_port_parse(struct oci_arena *arena, const char *text, struct host_port *parsed)
{
	const bool bracketed = *text == '[';
	const char *start = text + bracketed, *end = strchrnul(start, bracketed ? ']' : ':');
	const char *host = mem_strndup(arena, start, (size_t)(end - start));

	*parsed = (struct host_port){ .host = host };
	parsed->is_address =
		address_parse(strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host, &parsed->address);
	if (bracketed)
		return *end && parsed->is_address && strchr(host, ':') && read_port(end + 1, parsed);
	return is_name(host) && read_port(end, parsed);
}

bool host_port_is_loopback(const struct host_port *parsed)
{
	return parsed->is_address && address_is_loopback(&parsed->address);
}

int host_port_parse_listen(struct oci_arena *arena, const char *text, bool has_tls, struct host_port *parsed,
                           struct error *err)
{
	if (!host_port_parse(arena, text, parsed) || !parsed->is_address || !parsed->has_port)
		return fail(err,
		            "\"%s\" is not ADDR:PORT, such as 127.0.0.1:8080, [::1]:8080 or 0.0.0.0:8443",
		            text);
	if (!has_tls && !host_port_is_loopback(parsed))
		return fail(
			err,
			"%s is beyond loopback, where tokens need TLS; add --tls-cert and --tls-key, or listen on 127.0.0.1",
			parsed->host);
	return 0;
}
