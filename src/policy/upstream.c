#include "policy/upstream.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "policy/addresses.h"
#include "policy/hosts.h"
#include "policy/ports.h"

#define SCHEME "http://"
#define FORM "write " SCHEME "[USER:PASSWORD@]HOST[:PORT]"
#define HTTP_PORT 80
#define MAX_LOGIN 1024

static int check_login(const char *login, struct error *err)
{
	if (!strchr(login, ':') || strlen(login) > MAX_LOGIN)
		return fail(err, "what comes before the @ is not USER:PASSWORD, of at most %d bytes; " FORM,
		            MAX_LOGIN);
	for (const unsigned char *c = (const unsigned char *)login; *c; c++)
		if (*c <= ' ' || *c == 0x7f || (*c == '%' && !(isxdigit(c[1]) && isxdigit(c[2]))))
			return fail(err,
			            "the user or password has a space, a control character or a lone %%; "
			            "percent-encode it, as in %%20 or %%25");
	return 0;
}

/* NULL if these bytes are neither a name nor an address. */
static const char *parse_host(struct oci_arena *arena, const char *text, size_t length)
{
	bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
	char *host = bracketed ? mem_strndup(arena, text + 1, length - 2) : mem_strndup(arena, text, length);
	struct in6_addr address;

	if (address_parse(host, &address))
		return bracketed == (strchr(host, ':') != NULL) ? host : NULL;
	if (bracketed)
		return NULL;
	host_name_copy(host, (const uint8_t *)text, length);
	if (length && host[length - 1] == '.')
		host[length - 1] = '\0';
	return host_name_is_valid(host) ? host : NULL;
}

static int check_address(const char *host, struct error *err)
{
	struct in6_addr address;
	const char *kind = address_parse(host, &address) ? address_forbidden(&address) : NULL;

	return kind ? fail(err, "%s is %s, which can never be reached; give another address of the proxy",
	                   host, kind)
	            : 0;
}

int upstream_url_parse(struct oci_arena *arena, const char *text, struct upstream_url *url, struct error *err)
{
	if (strncasecmp(text, SCHEME, strlen(SCHEME)) != 0)
		return fail(err, "only a plain HTTP proxy is supported; " FORM);

	/* The last @, since people leave those of a password unencoded. */
	const char *rest = text + strlen(SCHEME), *at = strrchr(rest, '@');
	char *authority = mem_strdup(arena, at ? at + 1 : rest), *slash = strchrnul(authority, '/');

	*url = (struct upstream_url){ NULL, HTTP_PORT,
		                      at ? mem_strndup(arena, rest, (size_t)(at - rest)) : NULL };
	if (url->login && check_login(url->login, err) < 0)
		return -1;
	if (*slash && slash[1])
		return fail(err, "a proxy's URL has no path; " FORM);
	*slash = '\0';

	const char *colon = strchrnul(*authority == '[' ? strchrnul(authority, ']') : authority, ':');
	url->host = parse_host(arena, authority, (size_t)(colon - authority));
	if (!url->host)
		return fail(
			err,
			"the proxy's host is not a name, an IPv4 address or an IPv6 one in brackets; " FORM);
	if (*colon && !port_parse(colon + 1, &url->port))
		return fail(err, "the proxy's port is not a number from 1 to 65535; " FORM);
	return check_address(url->host, err);
}

int profile_set_upstream(struct oci_arena *arena, struct profile *profile, const char *text,
                         struct error *err)
{
	struct upstream_url url;

	profile->upstream_proxy = profile->upstream_login = NULL;
	if (!*text)
		return 0;
	if (upstream_url_parse(arena, text, &url, err) < 0)
		return -1;
	profile->upstream_proxy = strchr(url.host, ':')
	                                  ? mem_format(arena, SCHEME "[%s]:%u", url.host, url.port)
	                                  : mem_format(arena, SCHEME "%s:%u", url.host, url.port);
	profile->upstream_login = url.login;
	return 0;
}
