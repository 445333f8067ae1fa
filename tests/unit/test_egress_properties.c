/*
 * Random profiles over a few names, ports and paths. The order of profiles must agree with the verdicts that
 * the proxy and the inspector would give, for every request that tells such profiles apart.
 */
#include "policy_support.h"

#include "base/text.h"
#include "policy/egress.h"
#include "policy/select_egress.h"

#define ROUNDS 4000
#define PICK(rows) (rows)[below(ARRAY_LEN(rows))]

/* The last is not for a secret or a URL rule. */
static const char *const patterns[] = { "a.test", "b.a.test", "*.a.test", "*.b.a.test",
	                                "c.test", "*.test",   "*" };
static const char *const port_suffixes[] = { "", "", ":443", ":22" };
static const char *const rule_methods[] = { "GET", "PUT", "GET,PUT", "*" };
static const char *const rule_paths[] = { "/*", "/x", "/x*", "/x/*", "/*y" };

static const char *const names[] = { "a.test", "b.a.test", "z.a.test", "z.b.a.test",
	                             "c.test", "z.test",   "z.example" };
static const uint16_t ports[] = { 443, 22, 80 };
static const char *const methods[] = { "GET", "PUT", "POST" };
static const char *const paths[] = { "/", "/x", "/xz", "/x/z", "/x/y", "/zy" };

static uint64_t seed = 1;

static size_t below(size_t limit)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(seed >> 33) % limit;
}

static const char *random_host(struct oci_arena *arena, bool named)
{
	const char *pattern = patterns[below(ARRAY_LEN(patterns) - named)];

	return mem_format(arena, "%s%s", pattern, PICK(port_suffixes));
}

static const char *random_rule(struct oci_arena *arena)
{
	const char *method = PICK(rule_methods), *host = random_host(arena, true);

	return mem_format(arena, "%s https://%s%s", method, host, PICK(rule_paths));
}

static void add_setting(struct oci_arena *arena, struct profile *profile)
{
	struct secret secret = { .name = mem_format(arena, "S%zu", below(2)) };
	size_t kind = below(4);

	LIST_APPEND(arena, secret.hosts, random_host(arena, true));
	if (kind == 0)
		LIST_APPEND(arena, profile->allow_hosts, random_host(arena, false));
	else if (kind == 1)
		LIST_APPEND(arena, profile->deny_hosts, random_host(arena, false));
	else if (kind == 2)
		LIST_APPEND(arena, profile->allow_urls, random_rule(arena));
	else if (!secrets_find(&profile->secrets, secret.name))
		LIST_APPEND(arena, profile->secrets, secret);
}

static struct profile *random_profile(struct oci_arena *arena)
{
	struct profile *profile = profile_builtin(arena, "agent");

	for (size_t count = below(9); count > 0; count--)
		add_setting(arena, profile);
	profile->upstream_proxy = below(4) ? NULL : "http://proxy.test:80";
	return profile;
}

static struct profile *changed(struct oci_arena *arena, const struct profile *base)
{
	struct profile *profile = profile_copy(arena, base);
	size_t *lengths[] = { &profile->allow_hosts.len, &profile->deny_hosts.len, &profile->allow_urls.len,
		              &profile->secrets.len };

	FOR_EACH_ROW (length, lengths)
		**length -= **length && !below(3);
	for (size_t count = below(3); count > 0; count--)
		add_setting(arena, profile);
	return profile;
}

static bool carries(const struct egress *egress, const char *method, const char *name, uint16_t port,
                    const char *path)
{
	return !url_rules_bind(&egress->urls, name) ||
	       url_rules_allow(&egress->urls, method, name, port, path);
}

static bool gains_at(const struct egress *a, const struct egress *b, const char *name, uint16_t port)
{
	enum egress_verdict now = egress_judge(a, name, port), before = egress_judge(b, name, port);

	if (!egress_passes(now))
		return false;
	if (!egress_passes(before) || (before == EGRESS_INSPECTED && now != EGRESS_INSPECTED) ||
	    (b->proxy_host && before == EGRESS_PUBLIC && now != EGRESS_PUBLIC))
		return true;
	if (url_rules_bind(&b->urls, name) && !url_rules_bind(&a->urls, name))
		return true;
	FOR_EACH_ROW (method, methods)
		FOR_EACH_ROW (path, paths)
			if (carries(a, *method, name, port, *path) && !carries(b, *method, name, port, *path))
				return true;
	return false;
}

static bool sends(struct oci_arena *arena, const struct secret *secret, const char *name, uint16_t port)
{
	struct host_rules hosts;
	struct error err;

	return secret && secret_hosts(arena, secret, &hosts, &err) == 0 &&
	       host_rules_allow(&hosts, name, port);
}

static bool gains(struct oci_arena *arena, const struct profile *profile, const struct profile *base)
{
	struct egress a, b;
	struct error err;
	bool gained = false;

	assert_int_equal(egress_parse(arena, profile, &a, &err), 0);
	assert_int_equal(egress_parse(arena, base, &b, &err), 0);
	FOR_EACH_ROW (name, names) {
		FOR_EACH_ROW (port, ports) {
			gained |= gains_at(&a, &b, *name, *port);
			FOR_EACH (secret, profile->secrets)
				gained |= sends(arena, secret, *name, *port) &&
				          !sends(arena, secrets_find(&base->secrets, secret->name), *name,
				                 *port);
		}
	}
	return gained;
}

static void fail_with(struct oci_arena *arena, const struct profile *profile, const struct profile *base)
{
	print_error("%s\n", document_text(arena, &profile_type, profile, NULL));
	FAIL_TEST("against %s", document_text(arena, &profile_type, base, NULL));
}

static void a_profile_is_looser_just_if_it_gains_something(void **state)
{
	unsigned tighter = 0;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		autoarena struct oci_arena arena = { 0 };
		const struct profile *base = random_profile(&arena), *profile = changed(&arena, base);
		bool looser = profile_looser_cell(profile, base);

		assert_null(profile_looser_cell(base, base));
		if (looser != gains(&arena, profile, base))
			fail_with(&arena, profile, base);
		tighter += !looser;
	}
	assert_in_range(tighter, ROUNDS / 5, ROUNDS * 4 / 5);
}

static void pick_some(struct oci_arena *arena, struct oci_pairs *annotations, const char *key,
                      const struct oci_strings *granted, const char *separator)
{
	struct oci_strings picked = { 0 };

	FOR_EACH (item, *granted)
		if (below(2))
			LIST_APPEND(arena, picked, *item);
	if (below(2))
		LIST_APPEND(arena, *annotations, { key, text_join(arena, &picked, separator) });
}

static void annotations_gain_nothing(void **state)
{
	unsigned accepted = 0;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		autoarena struct oci_arena arena = { 0 };
		const struct profile *base = random_profile(&arena);
		struct profile *profile = profile_copy(&arena, base);
		struct oci_pairs annotations = { 0 };
		struct oci_strings secrets = { 0 };
		struct error err;

		FOR_EACH (secret, base->secrets)
			LIST_APPEND(&arena, secrets, secret->name);
		pick_some(&arena, &annotations, SECRETS_ANNOTATION, &secrets, ",");
		pick_some(&arena, &annotations, URLS_ANNOTATION, &base->allow_urls, ";");
		pick_some(&arena, &annotations, HOSTS_ANNOTATION, &base->allow_hosts, ",");
		if (select_egress(&arena, &annotations, profile, &err) < 0)
			continue;
		if (gains(&arena, profile, base))
			fail_with(&arena, profile, base);
		accepted++;
	}
	assert_in_range(accepted, ROUNDS * 3 / 4, ROUNDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_profile_is_looser_just_if_it_gains_something),
		cmocka_unit_test(annotations_gain_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
