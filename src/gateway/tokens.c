#include "gateway/tokens.h"

#include <ctype.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define QUOTES "\"'"
#define MAKE_A_TOKEN "make one with openssl rand -hex 32"

static char *trim(char *text)
{
	char *start = text + strspn(text, " \t"), *end = start + strlen(start);

	while (end > start && isblank((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return start;
}

/* Only one pair that holds all of it counts, so that "a":"b" is left to its two parts. */
static char *unquote(char *text)
{
	char *closing = *text && strchr(QUOTES, *text) ? strchr(text + 1, *text) : NULL;

	if (!closing || closing[1])
		return text;
	*closing = '\0';
	return trim(text + 1);
}

/* As in a shell, # begins a comment only at the start or after a blank. */
static char *cut_comment(char *line)
{
	char *mark = strchr(line, '#');

	while (mark && mark != line && !isblank((unsigned char)mark[-1]))
		mark = strchr(mark + 1, '#');
	if (mark)
		*mark = '\0';
	return line;
}

static bool is_tenant_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._-@", *at))
			return false;
	return *name && strlen(name) <= TENANT_MAX_LENGTH;
}

static int check_token(const struct token_file *file, const char *token, struct error *err)
{
	for (const char *at = token; *at; at++)
		if (!isgraph((unsigned char)*at) || strchr(QUOTES, *at))
			return fail(
				err,
				"the token has a space, a stray quote or a character beyond ASCII; " MAKE_A_TOKEN);
	if (strlen(token) < TOKEN_MIN_LENGTH)
		return fail(err, "the token has fewer than %d characters; " MAKE_A_TOKEN, TOKEN_MIN_LENGTH);
	if (strlen(token) > TOKEN_MAX_LENGTH)
		return fail(err, "the token has more than %d characters; " MAKE_A_TOKEN, TOKEN_MAX_LENGTH);
	FOR_EACH (earlier, file->tokens)
		if (text_equal(earlier->text, token))
			return fail(err, "the token is also on line %zu; give each line a token of its own",
			            earlier->line);
	return 0;
}

static size_t find_or_add_tenant(struct oci_arena *arena, struct token_file *file, const char *name)
{
	for (size_t i = 0; i < file->tenants.len; i++)
		if (text_equal(file->tenants.items[i], name))
			return i;
	LIST_APPEND(arena, file->tenants, name);
	return file->tenants.len - 1;
}

static int read_entry(struct oci_arena *arena, char *entry, size_t line, struct token_file *file,
                      struct error *err)
{
	char *colon = strchr(entry, ':');

	if (!colon)
		return fail(err, "it has no colon; write TENANT:TOKEN, or # before a comment");
	*colon = '\0';

	const char *name = unquote(trim(entry)), *token = unquote(trim(colon + 1));
	if (!is_tenant_name(name))
		return fail(
			err,
			"this is no tenant's name; before the colon, write 1 to %d of A-Z a-z 0-9 . _ - @",
			TENANT_MAX_LENGTH);
	if (check_token(file, token, err) < 0)
		return -1;
	LIST_APPEND(arena, file->tokens, { token, find_or_add_tenant(arena, file, name), line });
	if (file->tenants.len > MAX_TENANTS || file->tokens.len > MAX_TOKENS)
		return fail(
			err,
			"a server takes at most %d tenants and %d tokens; start a second one for the rest",
			MAX_TENANTS, MAX_TOKENS);
	return 0;
}

/* Ends the first line with a NUL, and moves *rest past its CRLF, CR or LF. */
static char *take_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (text_after(end, "\r\n") ? 2 : *end != '\0');
	*end = '\0';
	return text_after(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
}

int token_file_parse(struct oci_arena *arena, const char *text, size_t length, struct token_file *file,
                     struct error *err)
{
	char *rest = mem_strdup(arena, text);

	*file = (struct token_file){ 0 };
	if (strlen(text) != length)
		return fail(err, "it has a NUL byte, as UTF-16 does; save it as UTF-8");
	for (size_t line = 1; *rest; line++) {
		char *entry = unquote(trim(cut_comment(take_line(&rest))));

		if (*entry && read_entry(arena, entry, line, file, err) < 0)
			return fail_context(err, "line %zu", line);
	}
	return file->tokens.len ? 0 : fail(err, "it has no token; write a line TENANT:TOKEN for each tenant");
}
