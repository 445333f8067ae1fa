#include "supervisor/taken_port.h"

#include <netinet/in.h>
#include <sys/param.h>

#include "base/list.h"
#include "policy/egress.h"

#define DNS_PORT 53

/* The addresses that a server cannot have on a port. Each takes in those before it. */
enum reach {
	TAKES_NOTHING,
	TAKES_WILDCARD,  /* a name's listener is on an address of its own */
	TAKES_LOCALHOST, /* a host port's is on 127.0.0.1 and ::1 */
	TAKES_ALL_IPV4,  /* a wildcard host's is on 0.0.0.0 */
};

static struct egress egress_of(struct oci_arena *arena, const struct profile *profile)
{
	struct egress egress;
	struct error ignored;

	return egress_parse(arena, profile, &egress, &ignored) < 0 ? (struct egress){ 0 } : egress;
}

static enum reach reach_on(const struct profile *profile, uint16_t port)
{
	autoarena struct oci_arena scratch = { 0 };
	struct egress egress = egress_of(&scratch, profile);
	struct host_rules hosts = egress_hosts(&scratch, &egress);
	enum reach reach = hosts.len && port == DNS_PORT ? TAKES_WILDCARD : TAKES_NOTHING;

	FOR_EACH (host, hosts)
		if (host->port == port && reach != TAKES_ALL_IPV4)
			reach = host->wildcard ? TAKES_ALL_IPV4 : TAKES_WILDCARD;
	FOR_EACH (host_port, egress.host_ports)
		if (*host_port == port && reach != TAKES_ALL_IPV4)
			reach = TAKES_LOCALHOST;
	return reach;
}

bool taken_ports_are_unprivileged(const struct profile *profile)
{
	autoarena struct oci_arena scratch = { 0 };
	struct egress egress = egress_of(&scratch, profile);
	struct host_rules hosts = egress_hosts(&scratch, &egress);

	FOR_EACH (host, hosts)
		if (host->port >= IPPORT_RESERVED)
			return true;
	FOR_EACH (port, egress.host_ports)
		if (*port >= IPPORT_RESERVED)
			return true;
	return false;
}

static bool ipv4_is_taken(in_addr_t address, enum reach reach)
{
	if (address == htonl(INADDR_ANY))
		return reach >= TAKES_WILDCARD;
	return reach >= (address == htonl(INADDR_LOOPBACK) ? TAKES_LOCALHOST : TAKES_ALL_IPV4);
}

/* IPV6_V6ONLY cannot be seen from here. It is off by default, and then :: takes in 0.0.0.0. */
static bool ipv6_is_taken(const struct in6_addr *address, enum reach reach)
{
	if (IN6_IS_ADDR_UNSPECIFIED(address) || IN6_IS_ADDR_V4MAPPED(address))
		return ipv4_is_taken(address->s6_addr32[3], reach);
	return IN6_IS_ADDR_LOOPBACK(address) && reach == TAKES_LOCALHOST;
}

uint16_t taken_port_of_bind(const struct profile *profile, const struct tracee *tracee)
{
	union {
		struct sockaddr_in6 ipv6;
		struct sockaddr_in ipv4;
	} address = { 0 };
	size_t length = MIN((uint32_t)tracee->call->args[2], sizeof(address));

	if (!tracee_read(tracee, tracee->call->args[1], &address, length))
		return 0;

	uint16_t port = ntohs(address.ipv4.sin_port); /* both keep it in the same place */
	enum reach reach = reach_on(profile, port);
	bool taken = address.ipv4.sin_family == AF_INET
	                     ? ipv4_is_taken(address.ipv4.sin_addr.s_addr, reach)
	                     : address.ipv6.sin6_family == AF_INET6 &&
	                               ipv6_is_taken(&address.ipv6.sin6_addr, reach);
	return taken && tracee_descriptor_is_tcp(tracee, (int)tracee->call->args[0]) ? port : 0;
}

bool taken_port_deny(const struct hint_context *hints, uint16_t port, struct audit_event *event)
{
	/* The result is not seen, and with IPV6_V6ONLY or SO_REUSEPORT the bind may succeed. */
	static const char *const reasons[] = {
		[TAKES_WILDCARD] = "an allowed host: if the bind failed, use 127.0.0.1 or another port",
		[TAKES_LOCALHOST] = "--host-port: if the bind failed, use another port",
		[TAKES_ALL_IPV4] = "a wildcard host: if the bind failed, use another port",
	};
	autoarena struct oci_arena scratch = { 0 };
	const char *reason = port ? reasons[reach_on(hints->profile, port)] : NULL;

	if (reason)
		EVENT_DENY(event, hints, DENIED_PORT_TAKEN, mem_format(&scratch, "bind to port %u", port),
		           mem_format(&scratch, "%u", port), reason);
	return reason != NULL;
}
