/* The one form in which a request's path is judged and sent on. */
#include <string.h>

#include "policy/urls.h"

#define UNRESERVED "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
#define TOO_LONG "more than 8192 bytes"

/* A front end may decode a path before the server behind it does so again. */
#define FURTHER_DECODINGS 2

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if (digit >= 'a' && digit <= 'f')
		return digit - 'a' + 10;
	return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

/* The byte of the %XX at the start of text, or -1. */
static int escaped_byte(const char *text)
{
	int high = text[0] == '%' ? hex_value(text[1]) : -1, low = high < 0 ? -1 : hex_value(text[2]);

	return low < 0 ? -1 : high * 16 + low;
}

static const char *fault_of(int byte, bool escaped)
{
	if (byte < 0)
		return "a % without two hex digits";
	if (byte < ' ' || byte == 0x7f)
		return escaped ? "an encoded control character" : "a control character";
	if (escaped)
		return NULL;
	if (byte == '\\')
		return "a backslash";
	if (byte == ' ')
		return "a space";
	if (byte == '?')
		return "a query";
	return byte == '#' ? "a fragment" : NULL;
}

/* RFC 3986, 6.2.2. out has room for three times the path. Returns the fault, if there is one. */
static const char *normalize_escapes(const char *path, char *out)
{
	static const char digits[] = "0123456789ABCDEF";

	while (*path) {
		bool escaped = *path == '%';
		int byte = escaped ? escaped_byte(path) : (unsigned char)*path;
		const char *fault = fault_of(byte, escaped);

		if (fault)
			return fault;
		path += escaped ? strlen("%XX") : 1;
		if (escaped ? strchr(UNRESERVED, byte) != NULL : byte < 0x80) {
			*out++ = (char)byte;
			continue;
		}
		*out++ = '%';
		*out++ = digits[byte / 16];
		*out++ = digits[byte % 16];
	}
	*out = '\0';
	return NULL;
}

static bool is_dot_segment(const char *segment, size_t length)
{
	return (length == 1 || length == 2) && segment[0] == '.' && segment[length - 1] == '.';
}

/* RFC 3986, 5.2.4, in place. Each turn takes a slash and the segment after it. */
static void remove_dot_segments(char *path)
{
	char *out = path;

	for (const char *in = path; *in;) {
		const char *next = strchrnul(in + 1, '/');
		size_t length = (size_t)(next - in) - 1;

		if (!is_dot_segment(in + 1, length)) {
			out = (char *)memmove(out, in, length + 1) + length + 1;
		} else {
			char *parent_end = length == 2 ? memrchr(path, '/', (size_t)(out - path)) : NULL;

			out = parent_end ? parent_end : out;
			if (!*next)
				*out++ = '/';
		}
		in = next;
	}
	*out = '\0';
}

/* As a lenient server decodes. A NUL would end the name there, as a ; does, and so becomes one. */
static void decode_again(char *text)
{
	char *out = text;

	while (*text) {
		int byte = escaped_byte(text);

		*out++ = (char)(byte < 0 ? *text : byte ? byte : ';');
		text += byte < 0 ? 1 : strlen("%XX");
	}
	*out = '\0';
}

/* Windows takes a backslash for a slash, Tomcat drops ;parameters, and a front end may parse ? and # anew. */
static bool has_dot_segment(const char *text)
{
	for (const char *slash = text; slash; slash = strpbrk(slash + 1, "/\\"))
		if (is_dot_segment(slash + 1, strcspn(slash + 1, "/\\;?#")))
			return true;
	return false;
}

/* Whether a UTF-8 sequence of two to six bytes starts here that a lax decoder reads as . or a slash. */
static bool is_overlong_separator(const unsigned char *bytes)
{
	unsigned length = 0;

	while (bytes[0] & (0x80U >> length))
		length++;
	if (length < 2 || length > 6)
		return false;

	uint32_t value = bytes[0] & (0x7fU >> length);
	for (unsigned i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return false;
		value = value << 6 | (bytes[i] & 0x3fU);
	}
	return value == '.' || value == '/' || value == '\\';
}

/* It uses up text. */
static const char *fault_when_decoded(char *text)
{
	for (int round = 0; round < FURTHER_DECODINGS; round++) {
		decode_again(text);
		if (has_dot_segment(text))
			return "an encoded dot segment";
		for (const char *at = text; *at; at++)
			if (is_overlong_separator((const unsigned char *)at))
				return "an overlong form of a dot or slash";
	}
	return NULL;
}

static const char *resolve(struct oci_arena *scratch, const char *path, char *out)
{
	const char *fault = normalize_escapes(path, out);

	if (fault)
		return fault;
	remove_dot_segments(out);
	if (strlen(out) > URL_MAX_PATH)
		return TOO_LONG;
	if (has_dot_segment(out))
		return "a dot segment with parameters";
	return fault_when_decoded(mem_strdup(scratch, out));
}

const char *url_path_resolve(struct oci_arena *arena, const char *path, const char **fault)
{
	autoarena struct oci_arena scratch = { 0 };
	size_t length = strlen(path);

	if (*path != '/' || length > URL_MAX_PATH) {
		*fault = *path != '/' ? "no leading slash" : TOO_LONG;
		return NULL;
	}

	char *out = mem_array(&scratch, length + 1, strlen("%XX"));
	*fault = resolve(&scratch, path, out);
	return *fault ? NULL : mem_strdup(arena, out);
}
