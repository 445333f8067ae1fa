/* What a profile lets a container reach, in the form in which the proxy and the inspector ask it. Pure. */
#pragma once

#include "policy/addresses.h"
#include "policy/hosts.h"
#include "policy/profile.h"
#include "policy/urls.h"

struct egress {
	struct host_rules allowed;
	struct host_rules denied;    /* a port of 0 is every port */
	struct host_rules inspected; /* the hosts of the secrets and of the URL rules */
	struct url_rules urls;
	struct address_ranges addresses;
	struct OCI_LIST(uint16_t) host_ports;
	bool allow_ech;

	const char *proxy_host; /* of the upstream proxy: a name, an address with no brackets, or NULL */
	uint16_t proxy_port;
};

enum egress_verdict {
	EGRESS_UNLISTED,
	EGRESS_DENIED,
	EGRESS_INSPECTED,
	EGRESS_NAMED,  /* carried unopened, by its exact name or a wildcard below a named domain */
	EGRESS_PUBLIC, /* the same, but only by "*" */
};

/* An error starts with the policy's key. */
int egress_parse(struct oci_arena *arena, const struct profile *profile, struct egress *egress,
                 struct error *err);

/*
 * A denial outranks inspection, which outranks an allowed host. Inspection goes by the name: if one of its
 * ports is inspected, so is every other that is allowed. A port of 0 asks for any, as a DNS query does, and
 * is denied only by a denial of every port.
 */
enum egress_verdict egress_judge(const struct egress *egress, const char *name, uint16_t port);

static inline bool egress_passes(enum egress_verdict verdict)
{
	return verdict != EGRESS_UNLISTED && verdict != EGRESS_DENIED;
}

/* Whether a denial covers all of these hosts. */
bool egress_denies(const struct egress *egress, const struct host_rule *hosts);

/* Whether all of these names are inspected, on whatever port. */
bool egress_inspects(const struct egress *egress, const struct host_rule *hosts);

/* The part of profile_looser_cell that is about hosts and how they are reached. */
const char *egress_looser_key(const struct profile *profile, const struct profile *base);

/* The allowed hosts and the inspected ones: all that needs an address and a listener inside. */
struct host_rules egress_hosts(struct oci_arena *arena, const struct egress *egress);

/* Takes away every host, and all that says how one is reached. */
void profile_drop_egress(struct profile *profile);

/* Whether the container gets the proxy's resolver: it has an allowed host, a secret or a URL rule. */
bool profile_has_hosts(const struct profile *profile);

/* Whether it needs runa-http: for a secret, a URL rule, or an upstream proxy or CA, once it has a host. */
bool profile_needs_inspector(const struct profile *profile);

/* Whether runa then adds to its trust store: for a secret, a URL rule, or an upstream CA. */
bool profile_adds_trust(const struct profile *profile);
