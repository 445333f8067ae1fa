/*
 * Compares what two profiles let a container reach. A denial or a URL rule takes away as well as gives, so
 * the lists cannot be compared one by one. But every name is treated like the narrowest pattern that covers
 * it, among those of both profiles, and so it is enough to judge each of those patterns.
 */
#include "base/list.h"
#include "base/text.h"
#include "policy/egress.h"

static bool names(const struct egress *egress, const struct host_rule *hosts)
{
	return host_rules_cover_by_name(&egress->allowed, hosts) || egress_inspects(egress, hosts);
}

static bool allows_more_requests(const struct egress *a, const struct egress *b,
                                 const struct host_rule *hosts)
{
	if (!url_rules_bind_all(&b->urls, hosts))
		return false;
	FOR_EACH (rule, a->urls)
		if (host_rule_covers(&rule->host, hosts) &&
		    !url_rules_cover(&b->urls, &(struct url_rule){ rule->methods, *hosts, rule->path }))
			return true;
	return !url_rules_bind_all(&a->urls, hosts);
}

/* For hosts that a reaches. */
static const char *looser_at(const struct egress *a, const struct egress *b, const struct host_rule *hosts)
{
	const char *opened_by = host_rules_cover(&a->allowed, hosts)  ? "allowHosts"
	                        : url_rules_bind_all(&a->urls, hosts) ? "allowUrls"
	                                                              : "secrets";

	if (!host_rules_cover(&b->allowed, hosts) && !host_rules_cover(&b->inspected, hosts))
		return opened_by;
	if (egress_denies(b, hosts))
		return "denyHosts";
	if (allows_more_requests(a, b, hosts))
		return "allowUrls";
	/* Unopened, a connection may carry any protocol and any Host header, and its requests are not logged.
	 */
	if (egress_inspects(b, hosts) && !egress_inspects(a, hosts))
		return "secrets";
	/* An upstream proxy is asked for a name that runa cannot resolve, unless only "*" allows it. */
	return b->proxy_host && names(a, hosts) && !names(b, hosts) ? opened_by : NULL;
}

static void add_patterns(struct oci_arena *arena, struct host_rules *patterns, const struct egress *egress)
{
	const struct host_rules lists[] = { egress->allowed, egress->inspected, egress->denied };

	FOR_EACH_ROW (list, lists)
		FOR_EACH (rule, *list)
			host_rules_add(arena, patterns, &(struct host_rule){ rule->name, rule->wildcard, 0 });
}

static const char *looser_host(struct oci_arena *arena, const struct egress *a, const struct egress *b)
{
	struct host_rules reached = egress_hosts(arena, a), patterns = { 0 };

	add_patterns(arena, &patterns, a);
	add_patterns(arena, &patterns, b);
	FOR_EACH (rule, reached) {
		FOR_EACH (pattern, patterns) {
			const struct host_rule hosts = { pattern->name, pattern->wildcard, rule->port };
			bool open = host_rule_covers(rule, &hosts) && !egress_denies(a, &hosts);
			const char *key = open ? looser_at(a, b, &hosts) : NULL;

			if (key)
				return key;
		}
	}
	return NULL;
}

static bool has_other_secret(const struct secrets *secrets, const struct secrets *base)
{
	FOR_EACH (secret, *secrets) {
		const struct secret *granted = secrets_find(base, secret->name);

		if (!granted || !text_equal(secret->file, granted->file) ||
		    hosts_first_beyond(&secret->hosts, &granted->hosts))
			return true;
	}
	return false;
}

const char *egress_looser_key(const struct profile *profile, const struct profile *base)
{
	autoarena struct oci_arena scratch = { 0 };
	struct egress a, b;
	struct error ignored;

	/* Otherwise a denial or a proxy in the operator's profile would put strict out of reach. */
	if (!profile_has_hosts(profile))
		return NULL;
	if (egress_parse(&scratch, profile, &a, &ignored) < 0 ||
	    egress_parse(&scratch, base, &b, &ignored) < 0)
		return "allowHosts";
	if (has_other_secret(&profile->secrets, &base->secrets))
		return "secrets";

	const char *key = looser_host(&scratch, &a, &b);
	if (key)
		return key;
	/* A proxy has rules of its own, which may depend on who logs in. */
	if (!text_equal(profile->upstream_proxy, base->upstream_proxy) ||
	    !text_equal(profile->upstream_login, base->upstream_login))
		return "upstreamProxy";
	if (profile->upstream_ca && !text_equal(profile->upstream_ca, base->upstream_ca))
		return "upstreamCa";
	return profile->allow_ech && !base->allow_ech ? "allowEch" : NULL;
}
