#include "policy/ports.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "policy/addresses.h"
#include "policy/egress.h"

#define RESOLVER_PORT 53

bool port_parse(const char *text, uint16_t *port)
{
	uint64_t number;

	if (!text_to_u64(text, &number) || number < 1 || number > UINT16_MAX)
		return false;
	*port = (uint16_t)number;
	return true;
}

static bool range_parse(const char *text, struct port_range *range)
{
	autoarena struct oci_arena scratch = { 0 };
	char *first = mem_strdup(&scratch, text), *dash = strchr(first, '-');

	if (dash)
		*dash = '\0';
	return port_parse(first, &range->first) && port_parse(dash ? dash + 1 : first, &range->last) &&
	       range->first <= range->last;
}

int port_ranges_parse(struct oci_arena *arena, const struct oci_strings *texts, struct port_ranges *ranges,
                      struct error *err)
{
	struct port_range range;

	*ranges = (struct port_ranges){ 0 };
	if (texts->len > PORT_MAX_RANGES)
		return fail(err, "there are more than %d; join them into ranges, such as 8000-8999",
		            PORT_MAX_RANGES);
	FOR_EACH (text, *texts) {
		if (!range_parse(*text, &range))
			return fail(err, "\"%s\" is not a port from 1 to 65535, or a range such as 8000-8999",
			            *text);
		LIST_APPEND(arena, *ranges, range);
	}
	return 0;
}

static const struct port_range *find_range(const struct port_ranges *ranges, uint32_t port)
{
	FOR_EACH (range, *ranges)
		if (range->first <= port && port <= range->last)
			return range;
	return NULL;
}

bool port_ranges_cover(const struct port_ranges *ranges, uint16_t port)
{
	return find_range(ranges, port);
}

/* Several ranges may cover one between them. */
static bool cover_range(const struct port_ranges *ranges, struct port_range wanted)
{
	for (uint32_t port = wanted.first; port <= wanted.last;) {
		const struct port_range *range = find_range(ranges, port);
		if (!range)
			return false;
		port = range->last + 1U;
	}
	return true;
}

const char *ports_first_beyond(const struct oci_strings *texts, const struct oci_strings *base)
{
	autoarena struct oci_arena scratch = { 0 };
	struct port_ranges allowed;
	struct port_range range;
	struct error ignored;
	bool valid = port_ranges_parse(&scratch, base, &allowed, &ignored) == 0;

	FOR_EACH (text, *texts)
		if (!valid || !range_parse(*text, &range) || !cover_range(&allowed, range))
			return *text;
	return NULL;
}

/* Ends text before its last colon, and returns what followed that; or NULL. */
static char *cut_last_part(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon)
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static bool listen_address_parse(char *text, struct in6_addr *address)
{
	size_t length = strlen(text);
	bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';

	if (bracketed)
		text[length - 1] = '\0';
	return bracketed == (strchr(text, ':') != NULL) && address_parse(text + bracketed, address);
}

static bool forward_parse(const char *text, struct port_forward *forward)
{
	autoarena struct oci_arena scratch = { 0 };
	char *rest = mem_strdup(&scratch, text);
	const char *inner = cut_last_part(rest), *outer = cut_last_part(rest);

	forward->address = address_loopback(AF_INET);
	return inner && port_parse(inner, &forward->inner) &&
	       port_parse(outer ? outer : rest, &forward->outer) &&
	       (!outer || listen_address_parse(rest, &forward->address));
}

int port_forwards_parse(struct oci_arena *arena, const struct oci_strings *texts,
                        struct port_forwards *forwards, struct error *err)
{
	struct port_forward forward;

	*forwards = (struct port_forwards){ 0 };
	FOR_EACH (text, *texts) {
		if (!forward_parse(*text, &forward))
			return fail(
				err,
				"\"%s\" is not [ADDR:]HOSTPORT:PORT, such as 8080:80, 0.0.0.0:8080:80 or [::1]:8080:80",
				*text);
		LIST_APPEND(arena, *forwards, forward);
	}
	return 0;
}

/* The proxy's listener for an allowed host makes the kernel refuse a server's bind to 0.0.0.0 on that port.
 */
int port_check_servable(const struct profile *profile, uint16_t port, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct egress egress;

	if (!profile_enforces(profile, CONTROL_NETWORK))
		return fail(
			err,
			"the network control of profile %s is off or waived, so a server is reached directly; keep the control, or name no port",
			profile->name);
	if (!profile->loopback)
		return fail(err,
		            "port %u needs a loopback, which profile %s denies; use a profile like agent",
		            port, profile->name);
	if (egress_parse(&scratch, profile, &egress, err) < 0)
		return -1;
	FOR_EACH (taken, egress.host_ports)
		if (*taken == port)
			return fail(err, "port %u is taken inside by --host-port; serve on another port",
			            port);

	struct host_rules rules = egress_hosts(&scratch, &egress);
	if (rules.len && port == RESOLVER_PORT)
		return fail(
			err,
			"port %u is taken inside by the resolver for allowed hosts; serve on another port",
			port);
	FOR_EACH (rule, rules)
		if (rule->port == port)
			return fail(err,
			            "port %u is taken inside by the allowed host %s; serve on another port",
			            port,
			            host_rule_text(&scratch,
			                           &(struct host_rule){ rule->name, rule->wildcard, 0 }));
	return 0;
}
