#include "supervisor/destination.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "policy/egress.h"

#define DNS_PORT 53
#define SHORTEST_IPV6 offsetof(struct sockaddr_in6, sin6_scope_id)

struct destination {
	char host[INET6_ADDRSTRLEN + 2];
	unsigned port;
	bool local;
};

static void describe_ipv4(struct in_addr address, struct destination *destination)
{
	inet_ntop(AF_INET, &address, destination->host, sizeof(destination->host));
	destination->local = address.s_addr == INADDR_ANY || ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

static void describe_ipv6(const struct in6_addr *address, struct destination *destination)
{
	char text[INET6_ADDRSTRLEN] = "";

	if (IN6_IS_ADDR_V4MAPPED(address)) {
		describe_ipv4((struct in_addr){ address->s6_addr32[3] }, destination);
		return;
	}
	inet_ntop(AF_INET6, address, text, sizeof(text));
	snprintf(destination->host, sizeof(destination->host), "[%s]", text);
	destination->local = IN6_IS_ADDR_UNSPECIFIED(address) || IN6_IS_ADDR_LOOPBACK(address);
}

static bool describe(const struct sockaddr_storage *address, size_t length, struct destination *destination)
{
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;

	memcpy(&ipv4, address, sizeof(ipv4));
	memcpy(&ipv6, address, sizeof(ipv6));
	destination->port = ntohs(ipv4.sin_port); /* both keep it in the same place */
	if (length >= sizeof(ipv4) && address->ss_family == AF_INET)
		describe_ipv4(ipv4.sin_addr, destination);
	else if (length >= SHORTEST_IPV6 && address->ss_family == AF_INET6)
		describe_ipv6(&ipv6.sin6_addr, destination);
	else
		return false;
	return true;
}

static bool is_host_port(const struct profile *profile, unsigned port)
{
	uint64_t number;

	FOR_EACH (text, profile->host_ports)
		if (text_to_u64(*text, &number) && number == port)
			return true;
	return false;
}

bool destination_judge(const struct hint_context *hints, const char *verb,
                       const struct sockaddr_storage *address, size_t length, struct audit_event *event)
{
	struct destination destination;
	char what[128];

	if (!profile_enforces(hints->profile, CONTROL_NETWORK) || !describe(address, length, &destination))
		return false;

	/*
	 * With no resolv.conf, libc asks 127.0.0.1:53, and that query is all there is to see of a download by
	 * name. The proxy's resolver reports the names that it refuses itself. An update may have given a
	 * sandbox that resolver since this profile was read.
	 */
	bool proxied = (hints->sandbox || profile_has_hosts(hints->profile)) &&
	               text_equal(destination.host, HOST_RESOLVER);
	bool forwarded = destination.local && is_host_port(hints->profile, destination.port);
	bool lookup = destination.port == DNS_PORT && !proxied && !forwarded,
	     inside = destination.local && !lookup;
	if (inside && hints->profile->loopback)
		return false;
	snprintf(what, sizeof(what), "%s %s:%u%s", verb, destination.host, destination.port,
	         lookup ? " (name lookup)" : "");
	EVENT_DENY(event, hints, inside ? DENIED_LOOPBACK : DENIED_NETWORK, what);
	return true;
}
