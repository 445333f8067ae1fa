/* The names that a container may reach: HOST[:PORT], where HOST may start with "*." or be "*". Pure. */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

#define HOST_NAME_SIZE 254 /* the longest name that DNS can carry, and a NUL */
#define HOST_MAX_RULES 128
#define HOST_TLS_PORT 443

/* Where a container with allowed hosts finds its resolver. */
#define HOST_RESOLVER "127.88.0.53"

/* Debian's address for a machine's own name. */
#define HOST_OWN_ADDRESS "127.0.1.1"

struct host_rule {
	const char *name; /* in lower case, with no final dot and no "*." */
	bool wildcard;    /* it stands for every name beneath name, and not for name itself. "*" has "". */
	uint16_t port;
};
struct host_rules OCI_LIST(struct host_rule);

int host_rules_parse(struct oci_arena *arena, const struct oci_strings *texts, struct host_rules *rules,
                     struct error *err);

/* The same, but that a rule with no port gets 0, for every port. */
int host_denials_parse(struct oci_arena *arena, const struct oci_strings *texts, struct host_rules *rules,
                       struct error *err);

/* One host of a secret or a URL rule, which cannot be "*". */
int host_rule_parse_named(struct oci_arena *arena, const char *text, struct host_rule *rule,
                          struct error *err);

bool host_rule_equal(const struct host_rule *one, const struct host_rule *other);
bool host_rules_have(const struct host_rules *rules, const struct host_rule *wanted);

/* Unless the same rule is there. */
void host_rules_add(struct oci_arena *arena, struct host_rules *rules, const struct host_rule *added);

/* It leaves out a port of 0 or 443. */
const char *host_rule_text(struct oci_arena *arena, const struct host_rule *rule);

/* Whether every name of part is one of the rule's. A port of 0, on either side, agrees with any. */
bool host_rule_covers(const struct host_rule *rule, const struct host_rule *part);
bool host_rules_cover(const struct host_rules *rules, const struct host_rule *part);

/* The same without "*". */
bool host_rules_cover_by_name(const struct host_rules *rules, const struct host_rule *part);

/* Whether some name is both one of these hosts and one of the rules'. */
bool host_rules_overlap(const struct host_rules *rules, const struct host_rule *hosts);

/* Whether a name in lower case is one that a rule could allow. No form of an IP address is. */
bool host_name_is_valid(const char *name);

/* A port of 0 asks for any. */
bool host_rules_allow(const struct host_rules *rules, const char *name, uint16_t port);

/* The same without "*", which is for public names and so leaves the container's own alone. */
bool host_rules_name(const struct host_rules *rules, const char *name, uint16_t port);

/* The first of texts that allows something which base does not, or NULL. */
const char *hosts_first_beyond(const struct oci_strings *texts, const struct oci_strings *base);

/* The text of a hosts file without the hosts that the rules name, or NULL if it has none of them. */
const char *hosts_file_without(struct oci_arena *arena, const char *text, const struct host_rules *rules);

/* The first addresses, as written, that the text of a hosts file gives a name. */
struct oci_strings hosts_file_addresses(struct oci_arena *arena, const char *text, const char *name,
                                        size_t most);

/* Copies bytes that claim to be a name: in lower case, with "?" for what no name holds. Adds no NUL. */
void host_name_copy(char *to, const uint8_t *from, size_t length);
