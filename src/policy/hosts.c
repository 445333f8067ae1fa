#include "policy/hosts.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LABEL_CHARACTERS LETTERS "0123456789-_"
#define MAX_LABEL 63

void host_name_copy(char *to, const uint8_t *from, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		int c = from[i] >= 'A' && from[i] <= 'Z' ? from[i] - 'A' + 'a' : from[i];

		to[i] = (char)(c && strchr(LABEL_CHARACTERS ".", c) ? c : '?');
	}
}

bool host_name_is_valid(const char *name)
{
	if (strlen(name) >= HOST_NAME_SIZE)
		return false;
	for (;;) {
		size_t length = strspn(name, LABEL_CHARACTERS);

		if (length == 0 || length > MAX_LABEL || *name == '-')
			return false;
		/* getaddrinfo would take 10.1 and 0x0a000001 for addresses. */
		if (name[length] != '.')
			return !name[length] && strchr(LETTERS, *name);
		name += length + 1;
	}
}

static char *normal_name(struct oci_arena *arena, const char *text, size_t length)
{
	if (length && text[length - 1] == '.')
		length--;

	char *name = mem_array(arena, length + 1, 1);
	host_name_copy(name, (const uint8_t *)text, length);
	return name;
}

static int parse_rule(struct oci_arena *arena, const char *text, uint16_t usual_port, struct host_rule *rule,
                      struct error *err)
{
	bool every = text_equal(text, "*") || text_after(text, "*:");
	bool wildcard = every || text_after(text, "*.");
	const char *host = text + (every ? strlen("*") : wildcard ? strlen("*.") : 0);
	const char *colon = strchrnul(host, ':');
	const char *name = normal_name(arena, host, (size_t)(colon - host));
	uint64_t port = usual_port;

	if ((!every && !host_name_is_valid(name)) || strchr(text, '/'))
		return fail(err,
		            "\"%s\" is not a host name; give one such as example.com, *.example.org or "
		            "git.example.org:22, and no URL or address",
		            text);
	if (*colon && (!text_to_u64(colon + 1, &port) || port == 0 || port > UINT16_MAX))
		return fail(err, "\"%s\" has no valid port; give 1 to 65535", text);
	if (text_equal(name, "localhost"))
		return fail(err, "\"%s\" is the container itself; give the host another name in /etc/hosts",
		            text);
	*rule = (struct host_rule){ name, wildcard, (uint16_t)port };
	return 0;
}

int host_rule_parse_named(struct oci_arena *arena, const char *text, struct host_rule *rule,
                          struct error *err)
{
	if (parse_rule(arena, text, HOST_TLS_PORT, rule, err) < 0)
		return -1;
	return *rule->name ? 0 : fail(err, "not every host can be inspected; name one, or *.DOMAIN");
}

static int parse_rules(struct oci_arena *arena, const struct oci_strings *texts, uint16_t usual_port,
                       struct host_rules *rules, struct error *err)
{
	struct host_rules parsed = { 0 };

	if (texts->len > HOST_MAX_RULES)
		return fail(err, "%zu hosts are too many; give at most %d, with wildcards if need be",
		            texts->len, HOST_MAX_RULES);
	FOR_EACH (text, *texts) {
		struct host_rule rule;

		if (parse_rule(arena, *text, usual_port, &rule, err) < 0)
			return -1;
		LIST_APPEND(arena, parsed, rule);
	}
	*rules = parsed;
	return 0;
}

int host_rules_parse(struct oci_arena *arena, const struct oci_strings *texts, struct host_rules *rules,
                     struct error *err)
{
	return parse_rules(arena, texts, HOST_TLS_PORT, rules, err);
}

int host_denials_parse(struct oci_arena *arena, const struct oci_strings *texts, struct host_rules *rules,
                       struct error *err)
{
	return parse_rules(arena, texts, 0, rules, err);
}

bool host_rule_equal(const struct host_rule *one, const struct host_rule *other)
{
	return one->port == other->port && one->wildcard == other->wildcard &&
	       text_equal(one->name, other->name);
}

bool host_rules_have(const struct host_rules *rules, const struct host_rule *wanted)
{
	FOR_EACH (rule, *rules)
		if (host_rule_equal(rule, wanted))
			return true;
	return false;
}

void host_rules_add(struct oci_arena *arena, struct host_rules *rules, const struct host_rule *added)
{
	if (!host_rules_have(rules, added))
		LIST_APPEND(arena, *rules, *added);
}

const char *host_rule_text(struct oci_arena *arena, const struct host_rule *rule)
{
	const char *name = mem_format(arena, "%s%s",
	                              !rule->wildcard ? ""
	                              : *rule->name   ? "*."
	                                              : "*",
	                              rule->name);

	return rule->port && rule->port != HOST_TLS_PORT ? mem_format(arena, "%s:%u", name, rule->port)
	                                                 : name;
}

static bool is_beneath(const char *name, const char *parent)
{
	size_t length = strlen(name), tail = strlen(parent);

	return length > tail && name[length - tail - 1] == '.' && text_equal(name + length - tail, parent);
}

bool host_rule_covers(const struct host_rule *rule, const struct host_rule *part)
{
	if (part->port && rule->port && part->port != rule->port)
		return false;
	if (!*rule->name)
		return !text_equal(part->name, "localhost");
	if (text_equal(part->name, rule->name))
		return part->wildcard == rule->wildcard;
	return rule->wildcard && is_beneath(part->name, rule->name);
}

bool host_rules_cover(const struct host_rules *rules, const struct host_rule *part)
{
	FOR_EACH (rule, *rules)
		if (host_rule_covers(rule, part))
			return true;
	return false;
}

bool host_rules_cover_by_name(const struct host_rules *rules, const struct host_rule *part)
{
	FOR_EACH (rule, *rules)
		if (*rule->name && host_rule_covers(rule, part))
			return true;
	return false;
}

/* Two patterns are nested, or else share no name. */
bool host_rules_overlap(const struct host_rules *rules, const struct host_rule *hosts)
{
	FOR_EACH (rule, *rules)
		if (host_rule_covers(rule, hosts) || host_rule_covers(hosts, rule))
			return true;
	return false;
}

bool host_rules_allow(const struct host_rules *rules, const char *name, uint16_t port)
{
	return host_name_is_valid(name) && host_rules_cover(rules, &(struct host_rule){ name, false, port });
}

bool host_rules_name(const struct host_rules *rules, const char *name, uint16_t port)
{
	return host_rules_cover_by_name(rules, &(struct host_rule){ name, false, port }) &&
	       host_name_is_valid(name);
}

const char *hosts_first_beyond(const struct oci_strings *texts, const struct oci_strings *base)
{
	autoarena struct oci_arena scratch = { 0 };
	struct host_rules rules = { 0 };
	struct host_rule part;
	struct error ignored;

	host_rules_parse(&scratch, base, &rules, &ignored);
	FOR_EACH (text, *texts)
		if (parse_rule(&scratch, *text, HOST_TLS_PORT, &part, &ignored) < 0 ||
		    !host_rules_cover(&rules, &part))
			return *text;
	return NULL;
}

/* An address, and then its names. */
static struct oci_strings line_words(struct oci_arena *arena, const char *line)
{
	return text_split(arena, mem_strndup(arena, line, strcspn(line, "#")), " \t\r");
}

/* A block list has a hundred thousand lines, and this runs under the container's memory limit. */
struct oci_strings hosts_file_addresses(struct oci_arena *arena, const char *text, const char *name,
                                        size_t most)
{
	struct oci_strings addresses = { 0 };

	for (const char *at = text; *name && addresses.len < most && (at = strcasestr(at, name));
	     at = strchrnul(at, '\n')) {
		autoarena struct oci_arena scratch = { 0 };
		const char *newline = memrchr(text, '\n', (size_t)(at - text)),
			   *start = newline ? newline + 1 : text;
		struct oci_strings words =
			line_words(&scratch, mem_strndup(&scratch, start, strcspn(start, "\n")));
		bool named = false;

		for (size_t i = 1; i < words.len; i++)
			named |= strcasecmp(words.items[i], name) == 0;
		if (named)
			LIST_APPEND(arena, addresses, mem_strdup(arena, words.items[0]));
		at++;
	}
	return addresses;
}

/* Returns line itself if it names no allowed host. */
static const char *line_without(struct oci_arena *arena, const char *line, const struct host_rules *rules)
{
	struct oci_strings words = line_words(arena, line);
	struct oci_strings kept = { 0 };

	FOR_EACH (word, words)
		if (!host_rules_name(rules, normal_name(arena, *word, strlen(*word)), 0))
			LIST_APPEND(arena, kept, *word);
	if (kept.len == words.len)
		return line;
	return kept.len > 1 ? text_join(arena, &kept, " ") : "";
}

const char *hosts_file_without(struct oci_arena *arena, const char *text, const struct host_rules *rules)
{
	struct oci_strings lines = text_split(arena, text, "\n"), kept = { 0 };
	bool changed = false;

	FOR_EACH (line, lines) {
		const char *rest = line_without(arena, *line, rules);

		changed |= rest != *line;
		if (*rest)
			LIST_APPEND(arena, kept, rest);
	}
	return changed ? mem_format(arena, "%s\n", text_join(arena, &kept, "\n")) : NULL;
}
