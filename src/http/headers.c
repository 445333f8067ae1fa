#include "http/headers.h"

#include <ctype.h>
#include <string.h>

#include "base/list.h"

#define BLANKS " \t"

const char *headers_get(const struct oci_pairs *headers, const char *name)
{
	FOR_EACH (header, *headers)
		if (strcasecmp(header->key, name) == 0)
			return header->value;
	return NULL;
}

size_t headers_count(const struct oci_pairs *headers, const char *name)
{
	size_t count = 0;

	FOR_EACH (header, *headers)
		count += strcasecmp(header->key, name) == 0;
	return count;
}

bool header_lists(const char *list, const char *word)
{
	while (list && *(list += strspn(list, "," BLANKS))) {
		size_t length = strcspn(list, "," BLANKS);

		if (strncasecmp(list, word, length) == 0 && !word[length])
			return true;
		list += length;
	}
	return false;
}

bool header_is_local(const struct oci_pairs *headers, const char *name)
{
	return header_lists(
		       "Connection Keep-Alive Proxy-Connection Proxy-Authorization Proxy-Authenticate TE "
		       "Trailer Transfer-Encoding Content-Length Upgrade HTTP2-Settings Alt-Svc",
		       name) ||
	       header_lists(headers_get(headers, "Connection"), name);
}

bool header_is_token(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
			return false;
	return *text != '\0';
}

bool header_is_text(const char *value)
{
	for (; *value; value++)
		if (iscntrl((unsigned char)*value) && *value != '\t')
			return false;
	return true;
}

const char *header_trim(struct oci_arena *arena, const char *value)
{
	const char *start = value + strspn(value, BLANKS);
	size_t length = strlen(start);

	while (length && strchr(BLANKS, start[length - 1]))
		length--;
	return mem_strndup(arena, start, length);
}
