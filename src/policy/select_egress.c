#include "policy/select_egress.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "policy/egress.h"

#define BLANKS " \t\r\n"

static int pick_hosts(struct oci_arena *arena, const char *text, struct profile *profile, struct error *err)
{
	struct oci_strings asked = text_split(arena, text, ", ");
	struct host_rules rules;

	if (host_rules_parse(arena, &asked, &rules, err) < 0)
		return -1;

	const char *beyond = hosts_first_beyond(&asked, &profile->allow_hosts);
	if (beyond)
		return fail_as(
			err, ERROR_REFUSED,
			"%s is not in the allowHosts of profile %s, and an annotation can only tighten",
			beyond, profile->name);
	profile->allow_hosts = asked;
	/* This is how an engine's --network none is kept to, so the inspected hosts go too. */
	if (!asked.len) {
		profile->secrets = (struct secrets){ 0 };
		profile->allow_urls = (struct oci_strings){ 0 };
	}
	return 0;
}

static int pick_secrets(struct oci_arena *arena, const char *text, struct profile *profile, struct error *err)
{
	struct oci_strings asked = text_split(arena, text, "," BLANKS);
	struct secrets picked = { 0 };

	FOR_EACH (name, asked) {
		const struct secret *secret = secrets_find(&profile->secrets, *name);

		if (!secret)
			return fail_as(
				err, ERROR_REFUSED,
				"%s is not among the secrets of profile %s, and an annotation can only name those",
				secret_label(*name), profile->name);
		if (!secrets_find(&picked, *name))
			LIST_APPEND(arena, picked, *secret);
	}
	profile->secrets = picked;
	return 0;
}

static struct oci_strings split_rules(struct oci_arena *arena, const char *text)
{
	struct oci_strings parts = text_split(arena, text, ";\n"), rules = { 0 };

	FOR_EACH (part, parts) {
		struct oci_strings words = text_split(arena, *part, BLANKS);

		if (words.len)
			LIST_APPEND(arena, rules, text_join(arena, &words, " "));
	}
	return rules;
}

static int pick_urls(struct oci_arena *arena, const char *text, struct profile *profile, struct error *err)
{
	struct oci_strings asked = split_rules(arena, text);
	struct url_rules rules, granted;

	if (url_rules_parse(arena, &asked, &rules, err) < 0 ||
	    url_rules_parse(arena, &profile->allow_urls, &granted, err) < 0)
		return -1;
	FOR_EACH (given, asked)
		if (!url_rules_cover(&granted, &rules.items[given - asked.items]))
			return fail_as(
				err, ERROR_REFUSED,
				"\"%.200s\" is not within the allowUrls of profile %s, and an annotation can only tighten",
				*given, profile->name);
	profile->allow_urls = asked;
	return 0;
}

/* The names that two patterns share, on the port of the second. They are nested, or else have none. */
static bool overlap(const struct host_rule *a, const struct host_rule *b, struct host_rule *shared)
{
	const struct host_rule first = { a->name, a->wildcard, b->port };

	*shared = host_rule_covers(b, &first) ? first : *b;
	return host_rule_covers(&first, shared);
}

/* A host that has lost its last URL rule would take any request, if a secret or allowHosts leads to it. */
static void deny_unruled(struct oci_arena *arena, const struct egress *granted, struct egress *picked,
                         struct profile *profile)
{
	struct host_rules reached = egress_hosts(arena, picked), ruled = { 0 };

	FOR_EACH (rule, picked->urls)
		host_rules_add(arena, &ruled, &rule->host);
	FOR_EACH (rule, granted->urls) {
		const struct host_rule hosts = { rule->host.name, rule->host.wildcard, 0 };

		if (host_rules_overlap(&ruled, &hosts) || !host_rules_overlap(&reached, &hosts) ||
		    egress_denies(picked, &hosts))
			continue;
		LIST_APPEND(arena, picked->denied, hosts);
		LIST_APPEND(arena, profile->deny_hosts, host_rule_text(arena, &hosts));
	}
}

/* One that has lost its last secret would be carried unopened, if allowHosts has it. */
static void keep_inspected(struct oci_arena *arena, const struct egress *granted, const struct egress *picked,
                           struct profile *profile)
{
	struct host_rules kept = { 0 };
	struct host_rule hosts;

	FOR_EACH (inspected, granted->inspected)
		FOR_EACH (allowed, picked->allowed)
			if (overlap(inspected, allowed, &hosts) && !egress_denies(picked, &hosts) &&
			    !egress_inspects(picked, &hosts))
				host_rules_add(arena, &kept, &hosts);
	FOR_EACH (host, kept)
		LIST_APPEND(arena, profile->allow_urls,
		            mem_format(arena, "* https://%s/*", host_rule_text(arena, host)));
}

/* The two steps cannot say "all of a wildcard but these names", so the result is checked. */
static int keep_restrictions(struct oci_arena *arena, const struct profile *base, struct profile *profile,
                             struct error *err)
{
	struct egress granted, picked;

	if (egress_parse(arena, base, &granted, err) < 0 || egress_parse(arena, profile, &picked, err) < 0)
		return -1;
	deny_unruled(arena, &granted, &picked, profile);
	keep_inspected(arena, &granted, &picked, profile);
	if (egress_parse(arena, profile, &picked, err) < 0)
		return -1;

	const char *key = egress_looser_key(profile, base);
	if (base->upstream_proxy && text_equal(key, "allowHosts"))
		return fail_as(
			err, ERROR_REFUSED,
			"profile %s has an upstream proxy, which would be asked for a host from its \"*\" by name, with no "
			"check of the address; list \"*\" or only hosts that the profile names, or have the host added to its allowHosts",
			base->name);
	if (key)
		return fail_as(
			err, ERROR_REFUSED,
			"this choice from a wildcard would leave a host less restricted than the %s of profile "
			"%s do; pick the wildcard itself, or ask for a profile that names the host",
			key, base->name);
	return 0;
}

static const struct {
	const char *key;
	int (*pick)(struct oci_arena *arena, const char *text, struct profile *profile, struct error *err);
} pickers[] = {
	{ SECRETS_ANNOTATION, pick_secrets },
	{ URLS_ANNOTATION, pick_urls },
	{ HOSTS_ANNOTATION, pick_hosts },
};

static int check_agreement(const struct oci_pairs *annotations, struct error *err)
{
	const char *hosts = oci_pairs_get(annotations, HOSTS_ANNOTATION);

	if (!hosts || hosts[strspn(hosts, ", ")])
		return 0;
	FOR_EACH_ROW (picker, pickers) {
		const char *text = oci_pairs_get(annotations, picker->key);

		if (text && text[strspn(text, ",;" BLANKS)])
			return fail(err,
			            "annotation " HOSTS_ANNOTATION
			            " is empty, which leaves no host for %s; remove one of them",
			            picker->key);
	}
	return 0;
}

int select_egress(struct oci_arena *arena, const struct oci_pairs *annotations, struct profile *profile,
                  struct error *err)
{
	const struct profile *base = NULL;
	struct oci_strings used = { 0 };

	if (check_agreement(annotations, err) < 0)
		return -1;
	FOR_EACH_ROW (picker, pickers) {
		const char *text = oci_pairs_get(annotations, picker->key);

		if (!text)
			continue;
		if (!base)
			base = profile_copy(arena, profile);
		if (picker->pick(arena, text, profile, err) < 0)
			return fail_context(err, "annotation %s", picker->key);
		LIST_APPEND(arena, used, picker->key);
	}
	if (base && keep_restrictions(arena, base, profile, err) < 0)
		return fail_context(err, "annotation %s", text_join(arena, &used, " and "));
	return 0;
}
