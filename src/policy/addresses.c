#include "policy/addresses.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define ALL_BITS 128
#define MAPPED_BITS 96

#define FORBIDDEN(what)                                                                                      \
	{                                                                                                    \
		what, true                                                                                   \
	}
#define GUARDED(what)                                                                                        \
	{                                                                                                    \
		what, false                                                                                  \
	}

/* The first row that holds an address decides. */
static const struct special {
	const char *range;
	struct address_verdict verdict;
} specials[] = {
	{ "169.254.0.0/16", FORBIDDEN("a link-local address") },
	{ "fe80::/10", FORBIDDEN("a link-local address") },
	{ "224.0.0.0/4", FORBIDDEN("a multicast address") },
	{ "ff00::/8", FORBIDDEN("a multicast address") },
	{ "255.255.255.255", FORBIDDEN("the broadcast address") },
	{ "0.0.0.0/8", FORBIDDEN("an unspecified address") },
	{ "::", FORBIDDEN("an unspecified address") },
	{ "100.100.100.200", FORBIDDEN("a cloud metadata address") },    /* Alibaba */
	{ "168.63.129.16", FORBIDDEN("a cloud metadata address") },      /* Azure */
	{ "192.0.0.192", FORBIDDEN("a cloud metadata address") },        /* Oracle */
	{ "fd00:c1::a9fe:a9fe", FORBIDDEN("a cloud metadata address") }, /* Oracle */
	{ "fd00:ec2::/64", FORBIDDEN("a cloud metadata address") },      /* AWS */
	{ "fd20:ce::254", FORBIDDEN("a cloud metadata address") },       /* Google */
	{ "fd00:a9fe:a9fe::1", FORBIDDEN("a cloud metadata address") },  /* Akamai */
	{ "fd00:42::42", FORBIDDEN("a cloud metadata address") },        /* Scaleway */
	{ "127.0.0.0/8", GUARDED("a loopback address") },
	{ "::1", GUARDED("a loopback address") },
	{ "10.0.0.0/8", GUARDED("a private address") },
	{ "172.16.0.0/12", GUARDED("a private address") },
	{ "192.168.0.0/16", GUARDED("a private address") },
	{ "100.64.0.0/10", GUARDED("a private address") },
	{ "fc00::/7", GUARDED("a private address") },
	{ "fec0::/10", GUARDED("a private address") },
	{ "64:ff9b:1::/48", GUARDED("a private address") },
	{ "192.0.0.0/24", GUARDED("a reserved address") },
	{ "198.18.0.0/15", GUARDED("a reserved address") },
	{ "240.0.0.0/4", GUARDED("a reserved address") },
};

/* IPv6 ranges that a translator or a tunnel turns into IPv4. */
static const struct embedding {
	const char *range;
	size_t offset;
	uint8_t flip;
} embeddings[] = {
	{ "64:ff9b::/96", 12, 0 },    /* NAT64 */
	{ "64:ff9b:1::/48", 12, 0 },  /* NAT64 for local use, with the usual /96 prefix */
	{ "2002::/16", 2, 0 },        /* 6to4 */
	{ "2001::/32", 12, 0xff },    /* Teredo */
	{ "::ffff:0:0:0/96", 12, 0 }, /* SIIT */
	{ "::/96", 12, 0 },           /* IPv4-compatible */
};

struct in6_addr address_from_ipv4(const void *four_bytes)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(&address.s6_addr[12], four_bytes, 4);
	return address;
}

bool address_from_socket(const struct sockaddr *from, struct in6_addr *address)
{
	if (from && from->sa_family == AF_INET)
		*address = address_from_ipv4(&((const struct sockaddr_in *)from)->sin_addr);
	else if (from && from->sa_family == AF_INET6)
		*address = ((const struct sockaddr_in6 *)from)->sin6_addr;
	else
		return false;
	return true;
}

struct in6_addr address_loopback(int family)
{
	return family == AF_INET ? address_from_ipv4(&(struct in_addr){ htonl(INADDR_LOOPBACK) })
	                         : in6addr_loopback;
}

bool address_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr[12] == IN_LOOPBACKNET
	                                     : IN6_IS_ADDR_LOOPBACK(address);
}

bool address_is_wildcard(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? !address->s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(address);
}

bool address_parse(const char *text, struct in6_addr *address)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, address) == 1;
	*address = address_from_ipv4(&ipv4);
	return true;
}

const char *address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr[12], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

static bool parse_range(const char *text, struct address_range *range)
{
	char base[INET6_ADDRSTRLEN] = "";
	size_t length = strcspn(text, "/");
	unsigned implied = strchr(text, ':') ? 0 : MAPPED_BITS;
	uint64_t bits = ALL_BITS - implied;

	if (length >= sizeof(base) || (text[length] && !text_to_u64(text + length + 1, &bits)) ||
	    bits > ALL_BITS - implied)
		return false;
	memcpy(base, text, length);
	range->bits = implied + (unsigned)bits;
	return address_parse(base, &range->base);
}

static bool holds(const struct address_range *range, const struct address_range *part)
{
	const uint8_t *a = range->base.s6_addr, *b = part->base.s6_addr;
	unsigned whole = range->bits / 8, rest = range->bits % 8;

	/* ::/0 is all of IPv6, and nothing of IPv4. */
	if (part->bits < range->bits || (range->bits < MAPPED_BITS && IN6_IS_ADDR_V4MAPPED(&part->base)))
		return false;
	return memcmp(a, b, whole) == 0 && (!rest || (a[whole] ^ b[whole]) >> (8 - rest) == 0);
}

static bool any_holds(const struct address_ranges *ranges, const struct address_range *part)
{
	FOR_EACH (range, *ranges)
		if (holds(range, part))
			return true;
	return false;
}

static bool text_holds(const char *text, const struct address_range *part)
{
	struct address_range range;

	return parse_range(text, &range) && holds(&range, part);
}

static struct address_verdict classify(const struct address_range *part)
{
	FOR_EACH_ROW (special, specials)
		if (text_holds(special->range, part))
			return special->verdict;
	return (struct address_verdict){ 0 };
}

/* Where packets for an address end up: at the IPv4 address that it embeds, or else at itself. */
static struct address_range destination(const struct in6_addr *address)
{
	struct address_range self = { *address, ALL_BITS };

	if (IN6_IS_ADDR_LOOPBACK(address))
		return self;
	FOR_EACH_ROW (embedding, embeddings) {
		uint8_t ipv4[4];

		if (!text_holds(embedding->range, &self))
			continue;
		for (size_t i = 0; i < sizeof(ipv4); i++)
			ipv4[i] = address->s6_addr[embedding->offset + i] ^ embedding->flip;
		return (struct address_range){ address_from_ipv4(ipv4), ALL_BITS };
	}
	return self;
}

bool address_is_among(const struct in6_addr *address, const struct address_ranges *ranges)
{
	struct address_range self = { *address, ALL_BITS }, inner = destination(address);

	return any_holds(ranges, &self) || any_holds(ranges, &inner);
}

struct address_verdict address_judge(const struct in6_addr *address, bool own,
                                     const struct address_ranges *allowed)
{
	struct address_range self = { *address, ALL_BITS }, inner = destination(address);
	struct address_verdict verdict = classify(&inner);

	if (!verdict.refusal)
		verdict = classify(&self);
	if (!verdict.refusal && own)
		verdict.refusal = "an address of this host";
	return !verdict.final && address_is_among(address, allowed) ? (struct address_verdict){ 0 } : verdict;
}

const char *address_forbidden(const struct in6_addr *address)
{
	struct address_verdict verdict = address_judge(address, false, &(struct address_ranges){ 0 });

	return verdict.final ? verdict.refusal : NULL;
}

int address_ranges_parse(struct oci_arena *arena, const struct oci_strings *texts,
                         struct address_ranges *ranges, struct error *err)
{
	struct address_ranges parsed = { 0 };

	FOR_EACH (text, *texts) {
		struct address_range range;

		if (!parse_range(*text, &range))
			return fail(err, "\"%s\" is not an address or a range, such as 10.1.2.0/24", *text);

		struct address_verdict verdict = classify(&range);
		if (verdict.final)
			return fail(err, "%s is %s, which can never be allowed; remove it", *text,
			            verdict.refusal);
		LIST_APPEND(arena, parsed, range);
	}
	*ranges = parsed;
	return 0;
}

const char *addresses_first_beyond(const struct oci_strings *texts, const struct oci_strings *base)
{
	autoarena struct oci_arena scratch = { 0 };
	struct address_ranges ranges = { 0 };
	struct address_range part;
	struct error ignored;

	address_ranges_parse(&scratch, base, &ranges, &ignored);
	FOR_EACH (text, *texts)
		if (!parse_range(*text, &part) || !any_holds(&ranges, &part))
			return *text;
	return NULL;
}
