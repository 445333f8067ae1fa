#include "fuzz.h"

#include "base/list.h"
#include "base/text.h"
#include "policy/urls.h"

/* The reference matcher's table has a cell for each pair of positions. */
#define MAX_COMPARED 512

/* can[i] says that what has been read of the pattern matches the first i bytes of the path. */
static bool naive_match(const char *pattern, const char *path)
{
	size_t length = strlen(path);
	bool can[MAX_COMPARED + 1] = { true };

	for (; *pattern; pattern++) {
		bool next[MAX_COMPARED + 1] = { false }, any = false;

		for (size_t i = 0; i <= length; i++) {
			bool in_escape = (i >= 1 && path[i - 1] == '%') || (i >= 2 && path[i - 2] == '%');

			any |= can[i];
			next[i] = *pattern == '*' ? any && !in_escape
			                          : i && can[i - 1] && path[i - 1] == *pattern;
		}
		memcpy(can, next, sizeof(can));
	}
	return can[length];
}

/* Leaves a % that starts no escape. With only_dots, it decodes nothing else. */
static char *naive_decode(struct oci_arena *arena, const char *text, bool only_dots)
{
	char *decoded = mem_strdup(arena, text), *out = decoded;

	while (*text) {
		bool escape = *text == '%' && strspn(text + 1, "0123456789abcdefABCDEF") >= 2;
		long byte = escape ? strtol(mem_strndup(arena, text + 1, 2), NULL, 16) : 0;
		bool taken = only_dots ? byte == '.' : byte != 0;

		*out++ = (char)(taken ? byte : *text);
		text += taken ? 3 : 1;
	}
	*out = '\0';
	return decoded;
}

static const char *naive_resolve(struct oci_arena *arena, const char *path)
{
	char *rest = naive_decode(arena, path + 1, true);
	struct oci_strings kept = { 0 };

	for (const char *segment; (segment = strsep(&rest, "/"));) {
		bool up = text_equal(segment, ".."), dots = up || text_equal(segment, ".");

		kept.len -= up && kept.len;
		if (!dots || !rest)
			LIST_APPEND(arena, kept, dots ? "" : segment);
	}
	return mem_format(arena, "/%s", text_join(arena, &kept, "/"));
}

static void require_no_dot_segment(struct oci_arena *arena, const char *path)
{
	struct oci_strings segments = text_split(arena, path, "/\\");

	FOR_EACH (segment, segments) {
		const char *name = mem_strndup(arena, *segment, strcspn(*segment, ";"));

		require(!text_equal(name, ".") && !text_equal(name, ".."));
	}
}

static void require_resolved(struct oci_arena *arena, const char *given, const char *path)
{
	const char *fault, *decoded = naive_decode(arena, path, false);

	require(*path == '/' && text_equal(url_path_resolve(arena, path, &fault), path));
	for (const char *c = path; *c; c++)
		require(*c > ' ' && *c < 0x7f && !strchr("\\?#", *c));
	require(text_equal(decoded, naive_decode(arena, naive_resolve(arena, given), false)));
	require_no_dot_segment(arena, path);
	require_no_dot_segment(arena, decoded);
	require_no_dot_segment(arena, naive_decode(arena, decoded, false));
}

static bool allows(struct oci_arena *arena, struct url_rule *rule, const struct url_rule *like,
                   const char *path)
{
	const char *name = like->host.wildcard ? mem_format(arena, "x.%s", like->host.name) : like->host.name;

	return url_rules_allow(&(struct url_rules){ rule, 1 }, like->methods.items[0], name, like->host.port,
	                       path);
}

/* The lines are a path, a rule, and another rule. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings lines = text_split(&arena, mem_strndup(&arena, (const char *)data, size), "\n");
	const char *fault = NULL, *path = lines.len ? url_path_resolve(&arena, lines.items[0], &fault) : NULL;
	struct url_rule rule, other;
	struct error err;

	require(!lines.len || !path != !fault);
	if (path)
		require_resolved(&arena, lines.items[0], path);
	if (lines.len < 2 || url_rule_parse(&arena, lines.items[1], &rule, &err) < 0)
		return 0;
	require(url_rules_cover(&(struct url_rules){ &rule, 1 }, &rule));
	if (!path || strlen(path) > MAX_COMPARED || strlen(rule.host.name) + strlen("x.") >= HOST_NAME_SIZE)
		return 0;
	require(allows(&arena, &rule, &rule, path) == naive_match(rule.path, path));
	if (lines.len > 2 && url_rule_parse(&arena, lines.items[2], &other, &err) == 0 &&
	    url_rules_cover(&(struct url_rules){ &other, 1 }, &rule))
		require(allows(&arena, &other, &rule, path) || !allows(&arena, &rule, &rule, path));
	return 0;
}
