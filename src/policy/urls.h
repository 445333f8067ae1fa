/* URL rules, METHOD[,METHOD...] https://HOST[:PORT]/PATH, and the one form in which a path is judged. Pure.
 */
#pragma once

#include "policy/hosts.h"

#define URL_MAX_RULES 256
#define URL_MAX_PATH 8192

struct url_rule {
	struct oci_strings methods; /* in upper case; "*" is any */
	struct host_rule host;
	const char *path; /* as url_path_resolve leaves it. A * matches anything, slashes too. */
};
struct url_rules OCI_LIST(struct url_rule);

int url_rule_parse(struct oci_arena *arena, const char *text, struct url_rule *rule, struct error *err);
int url_rules_parse(struct oci_arena *arena, const struct oci_strings *texts, struct url_rules *rules,
                    struct error *err);

/*
 * The path to judge and to send on, for one without its query: unreserved characters are decoded, other
 * escapes are in upper case, and dot segments are resolved. NULL if a server might still read it as another
 * path; *fault then says what it has, such as "an encoded dot segment".
 */
const char *url_path_resolve(struct oci_arena *arena, const char *path, const char **fault);

/* Whether a rule names the host, on whatever port. Such a host gets only the requests that match. */
bool url_rules_bind(const struct url_rules *rules, const char *name);
bool url_rules_bind_all(const struct url_rules *rules, const struct host_rule *hosts);

/* path is from url_path_resolve. The time is at most the product of the lengths. */
bool url_rules_allow(const struct url_rules *rules, const char *method, const char *name, uint16_t port,
                     const char *path);

/* Whether, for each of its methods, one rule allows every request that part does. */
bool url_rules_cover(const struct url_rules *rules, const struct url_rule *part);
