/* The addresses to which an allowed name may lead. Pure. */
#pragma once

#include <netinet/in.h>

#include "base/mem.h"
#include "ocispec/types.h"

/* Everywhere here, an IPv4 address is held in its mapped form, ::ffff:a.b.c.d. */
struct address_range {
	struct in6_addr base;
	unsigned bits;
};
struct address_ranges OCI_LIST(struct address_range);

/* Each is an address or a CIDR. One that holds only forbidden addresses is an error. */
int address_ranges_parse(struct oci_arena *arena, const struct oci_strings *texts,
                         struct address_ranges *ranges, struct error *err);

/* The first of texts that no range of base holds, or NULL. */
const char *addresses_first_beyond(const struct oci_strings *texts, const struct oci_strings *base);

bool address_parse(const char *text, struct in6_addr *address);
struct in6_addr address_from_ipv4(const void *four_bytes);
bool address_from_socket(const struct sockaddr *from, struct in6_addr *address); /* from may be NULL */
const char *address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

struct in6_addr address_loopback(int family);
bool address_is_loopback(const struct in6_addr *address);
bool address_is_wildcard(const struct in6_addr *address);

/* Whether an address, or the IPv4 address that it embeds, lies in one of the ranges. */
bool address_is_among(const struct in6_addr *address, const struct address_ranges *ranges);

struct address_verdict {
	const char *refusal; /* what it is, such as "a private address"; NULL if it may be reached */
	bool final;          /* no allowed range can change that */
};

/* own says that the address is one of this host's. */
struct address_verdict address_judge(const struct in6_addr *address, bool own,
                                     const struct address_ranges *allowed);

/* What the address is, if no allowed range could ever open it; or else NULL. */
const char *address_forbidden(const struct in6_addr *address);
