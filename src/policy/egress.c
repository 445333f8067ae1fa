#include "policy/egress.h"

#include "base/list.h"
#include "policy/ports.h"
#include "policy/upstream.h"

static int check_host_count(struct oci_arena *arena, const struct egress *egress, struct error *err)
{
	size_t count = egress_hosts(arena, egress).len;

	if (count > HOST_MAX_RULES)
		return fail(
			err,
			"%zu hosts, with the allowed ones, are too many; give at most %d, with wildcards if need be",
			count, HOST_MAX_RULES);
	return 0;
}

static int parse_inspected(struct oci_arena *arena, const struct profile *profile, struct egress *egress,
                           struct error *err)
{
	struct host_rules of_secrets;

	if (secrets_parse(arena, &profile->secrets, &of_secrets, err) < 0)
		return fail_context(err, "secrets");
	FOR_EACH (host, of_secrets)
		host_rules_add(arena, &egress->inspected, host);
	if (of_secrets.len && check_host_count(arena, egress, err) < 0)
		return fail_context(err, "secrets");
	if (url_rules_parse(arena, &profile->allow_urls, &egress->urls, err) < 0)
		return fail_context(err, "allowUrls");
	FOR_EACH (rule, egress->urls)
		host_rules_add(arena, &egress->inspected, &rule->host);
	if (egress->urls.len && check_host_count(arena, egress, err) < 0)
		return fail_context(err, "allowUrls");
	return 0;
}

static int parse_host_ports(struct oci_arena *arena, const struct oci_strings *texts, struct egress *egress,
                            struct error *err)
{
	if (texts->len > PORT_MAX_OPEN)
		return fail(err, "%zu ports are too many; give at most %d", texts->len, PORT_MAX_OPEN);
	FOR_EACH (text, *texts) {
		bool repeated = false;
		uint16_t port;

		if (!port_parse(*text, &port))
			return fail(err, "\"%s\" is not a port; give one number from 1 to 65535", *text);
		FOR_EACH (earlier, egress->host_ports)
			repeated |= *earlier == port;
		if (!repeated)
			LIST_APPEND(arena, egress->host_ports, port);
	}
	return 0;
}

int egress_parse(struct oci_arena *arena, const struct profile *profile, struct egress *egress,
                 struct error *err)
{
	struct upstream_url proxy = { 0 };

	*egress = (struct egress){ .allow_ech = profile->allow_ech };
	if (host_rules_parse(arena, &profile->allow_hosts, &egress->allowed, err) < 0)
		return fail_context(err, "allowHosts");
	if (host_denials_parse(arena, &profile->deny_hosts, &egress->denied, err) < 0)
		return fail_context(err, "denyHosts");
	if (address_ranges_parse(arena, &profile->allow_addresses, &egress->addresses, err) < 0)
		return fail_context(err, "allowAddresses");
	if (parse_host_ports(arena, &profile->host_ports, egress, err) < 0)
		return fail_context(err, "hostPorts");
	if (profile->upstream_proxy && upstream_url_parse(arena, profile->upstream_proxy, &proxy, err) < 0)
		return fail_context(err, "upstreamProxy");
	egress->proxy_host = proxy.host;
	egress->proxy_port = proxy.port;
	return parse_inspected(arena, profile, egress, err);
}

bool egress_denies(const struct egress *egress, const struct host_rule *hosts)
{
	FOR_EACH (denial, egress->denied)
		if ((hosts->port || !denial->port) && host_rule_covers(denial, hosts))
			return true;
	return false;
}

bool egress_inspects(const struct egress *egress, const struct host_rule *hosts)
{
	return host_rules_cover(&egress->inspected, &(struct host_rule){ hosts->name, hosts->wildcard, 0 });
}

enum egress_verdict egress_judge(const struct egress *egress, const char *name, uint16_t port)
{
	if (!host_name_is_valid(name))
		return EGRESS_UNLISTED;
	if (egress_denies(egress, &(struct host_rule){ name, false, port }))
		return EGRESS_DENIED;
	if (!host_rules_allow(&egress->allowed, name, port) &&
	    !host_rules_allow(&egress->inspected, name, port))
		return EGRESS_UNLISTED;
	if (host_rules_allow(&egress->inspected, name, 0))
		return EGRESS_INSPECTED;
	return host_rules_name(&egress->allowed, name, port) ? EGRESS_NAMED : EGRESS_PUBLIC;
}

struct host_rules egress_hosts(struct oci_arena *arena, const struct egress *egress)
{
	struct host_rules hosts = { 0 };

	FOR_EACH (rule, egress->allowed)
		host_rules_add(arena, &hosts, rule);
	FOR_EACH (rule, egress->inspected)
		host_rules_add(arena, &hosts, rule);
	return hosts;
}

void profile_drop_egress(struct profile *profile)
{
	profile->allow_hosts = profile->allow_addresses = profile->deny_hosts = profile->allow_urls =
		profile->host_ports = (struct oci_strings){ 0 };
	profile->secrets = (struct secrets){ 0 };
	profile->upstream_proxy = profile->upstream_login = profile->upstream_ca = NULL;
	profile->allow_ech = false;
}

static bool inspects(const struct profile *profile)
{
	return profile->secrets.len || profile->allow_urls.len;
}

bool profile_has_hosts(const struct profile *profile)
{
	return profile->allow_hosts.len || inspects(profile);
}

bool profile_needs_inspector(const struct profile *profile)
{
	return profile_adds_trust(profile) || profile->upstream_proxy;
}

bool profile_adds_trust(const struct profile *profile)
{
	return inspects(profile) || profile->upstream_ca;
}
