/* Verifies the inbound ports, which are a part of the network control. */
#include "base/list.h"
#include "base/text.h"
#include "verify/verify.h"

static void add_once(const struct verifier *v, struct oci_strings *list, const char *text)
{
	if (!oci_strings_contain(list, text))
		LIST_APPEND(v->arena, *list, text);
}

static bool is_open(const struct inspection *seen, uint16_t number)
{
	FOR_EACH (port, seen->ports)
		if (port->number == number && port->listening)
			return true;
	return false;
}

void verify_ports(struct verifier *v)
{
	const struct inspection *seen = v->seen;
	struct oci_strings declared = { 0 }, found = { 0 };

	/* Until start, the proxy waits in runa's own namespace, and has no port. */
	if (seen->proxy_network && seen->proxy_network == seen->own_namespaces[SEEN_NETWORK] &&
	    !v->container->record->sandbox && !seen->tasks.items[0].waiting)
		DRIFT(v, "the relay has its ports in the host's network namespace");

	FOR_EACH (port, seen->ports) {
		add_once(v, &declared, mem_format(v->arena, "%u", port->number));
		add_once(v, &found,
		         mem_format(v->arena, "port %u %s", port->number,
		                    is_open(seen, port->number) ? "is open" : "awaits a server"));
	}
	if (!declared.len)
		return;
	v->verification.demanded = mem_format(v->arena, "%s; inbound %s", v->verification.demanded,
	                                      text_join(v->arena, &declared, ", "));
	v->verification.found =
		mem_format(v->arena, "%s; %s", v->verification.found, text_join(v->arena, &found, ", "));
}
