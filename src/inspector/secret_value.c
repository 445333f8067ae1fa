#include "inspector/secret_value.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

const char *secret_value_parse(struct oci_arena *arena, const char *text, size_t length, struct error *err)
{
	const char *after_mark = text_after(text, "\xef\xbb\xbf");
	const char *start = after_mark ? after_mark : text, *end = text + length;

	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (end - start >= 2 && (*start == '"' || *start == '\'') && end[-1] == *start) {
		start++;
		end--;
	}
	for (const char *at = start; at < end; at++)
		if (iscntrl((unsigned char)*at)) {
			error_set(
				err,
				"it has %s, which no header can carry; give only the value, on one line, in UTF-8",
				*at == '\n' || *at == '\r' ? "several lines" : "a control character");
			return NULL;
		}
	if (end - start >= SECRET_MIN_BYTES && end - start <= SECRET_MAX_BYTES)
		return mem_strndup(arena, start, (size_t)(end - start));
	error_set(err, "it is %s; give a value of %d to %d bytes",
	          start == end                     ? "empty"
	          : end - start < SECRET_MIN_BYTES ? "too short"
	                                           : "too long",
	          SECRET_MIN_BYTES, SECRET_MAX_BYTES);
	return NULL;
}
