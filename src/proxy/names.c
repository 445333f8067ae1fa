#include "proxy/names.h"

#include "base/list.h"
#include "base/text.h"
#include "proxy/dns.h"

bool names_add_rules(struct names *names, const struct host_rules *rules)
{
	FOR_EACH (rule, *rules)
		if (!rule->wildcard && !names_address(names, rule->name))
			return false;
	return true;
}

struct names names_from_rules(struct oci_arena *arena, const struct host_rules *rules)
{
	struct names names = { .arena = arena };

	names_add_rules(&names, rules);
	return names;
}

/* An address is never reused: a client may remember it for good. */
uint32_t names_address(struct names *names, const char *name)
{
	uint32_t number = 0;

	while (number < names->known.len && !text_equal(names->known.items[number], name))
		number++;
	if (number == NAMES_MAX)
		return 0;
	if (number == names->known.len)
		LIST_APPEND(names->arena, names->known, mem_strdup(names->arena, name));
	return NAMES_FIRST + number;
}

const char *names_at(const struct names *names, uint32_t address)
{
	return address - NAMES_FIRST < names->known.len ? names->known.items[address - NAMES_FIRST] : NULL;
}

static void add_endpoint(struct oci_arena *arena, struct endpoints *endpoints, struct endpoint wanted)
{
	FOR_EACH (endpoint, *endpoints)
		if (endpoint->port == wanted.port &&
		    (!endpoint->address || endpoint->address == wanted.address))
			return;
	LIST_APPEND(arena, *endpoints, wanted);
}

struct endpoints names_endpoints(struct oci_arena *arena, struct names *names, const struct host_rules *rules)
{
	struct endpoints endpoints = { 0 };

	FOR_EACH (rule, *rules)
		if (rule->wildcard)
			add_endpoint(arena, &endpoints, (struct endpoint){ 0, rule->port });
	FOR_EACH (rule, *rules)
		if (!rule->wildcard)
			add_endpoint(arena, &endpoints,
			             (struct endpoint){ names_address(names, rule->name), rule->port });
	add_endpoint(arena, &endpoints, (struct endpoint){ NAMES_RESOLVER, DNS_PORT });
	return endpoints;
}
