#include "policy/urls.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define BLANKS " \t"
#define SCHEME "https://"
#define RULE_FORM "write METHOD[,METHOD...] https://HOST[:PORT]/PATH"

static int parse_method(struct oci_arena *arena, const char *text, struct url_rule *rule, struct error *err)
{
	char *method = mem_strdup(arena, text);

	for (char *c = method; *c; c++)
		if (*c >= 'a' && *c <= 'z')
			*c = (char)(*c - 'a' + 'A');
	if (!text_equal(method, "*") && method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")])
		return fail(err, "\"%s\" is not a method; give one such as GET, or * for any", text);
	if (text_equal(method, "CONNECT") || text_equal(method, "TRACE"))
		return fail(err, "%s is never sent on to an inspected host; remove it", method);
	LIST_APPEND(arena, rule->methods, method);
	return 0;
}

static int parse_methods(struct oci_arena *arena, const char *text, struct url_rule *rule, struct error *err)
{
	struct oci_strings words = text_split(arena, text, "," BLANKS);

	if (!words.len)
		return fail(err, "it has no method; put one before the URL, such as GET, or * for any");
	FOR_EACH (word, words)
		if (parse_method(arena, *word, rule, err) < 0)
			return -1;
	return 0;
}

static int parse_url(struct oci_arena *arena, const char *url, struct url_rule *rule, struct error *err)
{
	if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
		return fail(err, "an inspected host is reached over TLS only; start the URL with " SCHEME);

	const char *host = url + strlen(SCHEME), *path = strchrnul(host, '/'), *fault = NULL;
	if (host_rule_parse_named(arena, mem_strndup(arena, host, (size_t)(path - host)), &rule->host, err) <
	    0)
		return -1;
	if (!*path)
		return fail(err, "it has no path; add /* for every path");
	rule->path = url_path_resolve(arena, path, &fault);
	return rule->path ? 0 : fail(err, "its path has %s, for which every request is refused", fault);
}

/* These two may hold a credential, so such a rule is not quoted. */
static int check_quotable(const char *text, const char *separator, struct error *err)
{
	const char *host = separator ? separator + strlen("://") : text, *at = strchr(host, '@');
	const char *colon = strchr(host, ':'), *slash = strchrnul(host, '/');
	bool ends_in_port = colon && colon + 1 + strspn(colon + 1, "0123456789") == slash;

	if (at && (at < slash || (colon && colon < slash && !ends_in_port)))
		return fail(err,
		            "a rule's URL has a user name or password; remove it, and give it as a secret");
	if (strchr(text, '?'))
		return fail(err, "a rule's URL has a query, which is not judged; end it before the ?");
	return 0;
}

int url_rule_parse(struct oci_arena *arena, const char *text, struct url_rule *rule, struct error *err)
{
	const char *url = strstr(text, "://");

	*rule = (struct url_rule){ 0 };
	if (check_quotable(text, url, err) < 0)
		return -1;
	if (!url)
		return fail(err, "\"%.200s\" is not a rule; " RULE_FORM ", quoted as one argument", text);
	while (url > text && !strchr(BLANKS, url[-1]))
		url--;
	if (parse_methods(arena, mem_strndup(arena, text, (size_t)(url - text)), rule, err) < 0 ||
	    parse_url(arena, url, rule, err) < 0)
		return fail_context(err, "\"%.200s\"", text);
	return 0;
}

int url_rules_parse(struct oci_arena *arena, const struct oci_strings *texts, struct url_rules *rules,
                    struct error *err)
{
	struct url_rules parsed = { 0 };

	if (texts->len > URL_MAX_RULES)
		return fail(err, "%zu rules are too many; give at most %d, with wildcards if need be",
		            texts->len, URL_MAX_RULES);
	FOR_EACH (text, *texts) {
		struct url_rule rule;

		if (url_rule_parse(arena, *text, &rule, err) < 0)
			return -1;
		LIST_APPEND(arena, parsed, rule);
	}
	*rules = parsed;
	return 0;
}

static size_t character_length(const char *path)
{
	return *path == '%' ? strnlen(path, strlen("%XX")) : 1;
}

/*
 * After a mismatch only the latest * takes one more character: what an earlier one could take, it can too.
 * Nothing but a * matches a * in the path, so this also tells whether one pattern includes another.
 */
static bool path_matches(const char *pattern, const char *path)
{
	const char *after_star = NULL, *taken = NULL;

	while (*path) {
		if (*pattern == '*') {
			after_star = ++pattern;
			taken = path;
		} else if (*pattern == *path) {
			pattern++;
			path++;
		} else if (after_star) {
			pattern = after_star;
			path = taken += character_length(taken);
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool url_rules_bind_all(const struct url_rules *rules, const struct host_rule *hosts)
{
	const struct host_rule any_port = { hosts->name, hosts->wildcard, 0 };

	FOR_EACH (rule, *rules)
		if (host_rule_covers(&rule->host, &any_port))
			return true;
	return false;
}

bool url_rules_bind(const struct url_rules *rules, const char *name)
{
	return url_rules_bind_all(rules, &(struct host_rule){ name, false, 0 });
}

static bool any_matches(const struct url_rules *rules, const char *method, const struct host_rule *host,
                        const char *path)
{
	FOR_EACH (rule, *rules)
		if (rule->host.port == host->port && host_rule_covers(&rule->host, host) &&
		    (oci_strings_contain(&rule->methods, "*") ||
		     oci_strings_contain(&rule->methods, method)) &&
		    path_matches(rule->path, path))
			return true;
	return false;
}

bool url_rules_allow(const struct url_rules *rules, const char *method, const char *name, uint16_t port,
                     const char *path)
{
	return host_name_is_valid(name) &&
	       any_matches(rules, method, &(struct host_rule){ name, false, port }, path);
}

bool url_rules_cover(const struct url_rules *rules, const struct url_rule *part)
{
	FOR_EACH (method, part->methods)
		if (!any_matches(rules, *method, &part->host, part->path))
			return false;
	return true;
}
