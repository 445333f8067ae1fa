/*
 * What allows a refused connection. It goes by the forms of proxy/denials.c, supervisor/destination.c and the
 * inspector. The workload cannot pass one off as another, since host_name_copy leaves no space or colon in a
 * name, and a resolved path has no space.
 */
#include <string.h>

#include "audit/hint.h"
#include "audit/suggestion_parts.h"
#include "base/list.h"
#include "base/text.h"
#include "policy/addresses.h"
#include "policy/hosts.h"

#define MAX_ADDRESSES 128
#define TOO_MANY_HOSTS "the profile has as many hosts as it can hold"
#define NAME_NOT_SEEN                                                                                        \
	"the name that it asked for was not seen; allow any one host, and the next log names the others"

/* A profile's list replaces the one that it inherits, so it starts as a copy. False if it is full. */
static bool extend(const struct suggester *s, struct oci_strings *list, const struct oci_strings *inherited,
                   const char *item, size_t most)
{
	if (oci_strings_contain(list, item))
		return true;
	if ((list->len ? list->len : inherited->len) >= most)
		return false;
	if (!list->len)
		FOR_EACH (old, *inherited)
			LIST_APPEND(s->arena, *list, *old);
	LIST_APPEND(s->arena, *list, item);
	return true;
}

/* Allowed and inspected hosts count against one limit. */
static bool reserve_host(struct suggester *s, const struct host_rule *host)
{
	host_rules_add(s->arena, &s->hosts, host);
	if (s->hosts.len <= HOST_MAX_RULES)
		return true;
	s->hosts.len--;
	return false;
}

static const char *allow_host(struct suggester *s, const struct log_line *denial)
{
	const char *host = denial->what;
	struct host_rules rules;
	struct error ignored;

	if (host_rules_parse(s->arena, &(struct oci_strings){ &host, 1 }, &rules, &ignored) < 0 ||
	    rules.items[0].wildcard)
		return "this is not a host name that can be allowed";
	if (egress_denies(&s->egress, rules.items))
		return "the host is denied, and a denial outranks whatever allows it";
	if (!reserve_host(s, rules.items) ||
	    !extend(s, &s->entry->allow_hosts, &s->profile->allow_hosts, host, HOST_MAX_RULES))
		return TOO_MANY_HOSTS;
	suggester_flag(s, "--allow-host", host);
	suggester_warn(s, mem_format(s->arena, "allowHosts %s", host),
	               strchr(host, ':')
	                       ? "the workload can send all that it reads there"
	                       : "the workload can send all that it reads there; it only looked the name up, "
	                         "so port 443 is assumed");
	return NULL;
}

static const char *allow_url(struct suggester *s, const struct log_line *denial)
{
	const char *text = denial->what;
	struct url_rule rule;
	struct error ignored;

	if (strchr(text, '*'))
		return "in a rule, the * of this request would match anything; write the rule yourself";
	if (strlen(text) >= sizeof((struct audit_event){ 0 }.what) - 1)
		return "the log has only the start of this path; write the rule yourself, with a *";
	if (url_rule_parse(s->arena, text, &rule, &ignored) < 0 || rule.methods.len != 1 ||
	    !text_equal(rule.path, strchr(strstr(text, "://") + strlen("://"), '/')))
		return "this is not a request that a rule can allow";
	/* It failed for another reason. A host's first rule would even shut its other requests out. */
	if (!url_rules_bind(&s->egress.urls, rule.host.name) || url_rules_cover(&s->egress.urls, &rule) ||
	    egress_denies(&s->egress, &rule.host))
		return denial->hint;
	if (!reserve_host(s, &rule.host))
		return TOO_MANY_HOSTS;
	if (!extend(s, &s->entry->allow_urls, &s->profile->allow_urls, text, URL_MAX_RULES))
		return "the profile has as many URL rules as it can hold; join some with a *";
	suggester_flag(s, "--allow-url", text);
	suggester_warn(s, mem_format(s->arena, "allowUrls %s", text),
	               "the workload can send all that it reads there, and use that host's secrets for it");
	return NULL;
}

static const char *allow_ech(struct suggester *s)
{
	s->entry->allow_ech = (struct oci_bool){ true, true };
	suggester_flag(s, "--allow-ech", NULL);
	suggester_warn(s, "allowEch",
	               "the hidden name may be that of any other site behind an allowed host's servers");
	return NULL;
}

static const char *allow_address(struct suggester *s, const struct log_line *denial, const char *text)
{
	struct in6_addr address;

	if (!address_parse(text, &address) ||
	    address_judge(&address, false, &(struct address_ranges){ 0 }).final)
		return denial->hint;
	if (!extend(s, &s->entry->allow_addresses, &s->profile->allow_addresses, text, MAX_ADDRESSES))
		return "there are too many addresses; allow a range";
	suggester_flag(s, "--allow-address", text);
	suggester_warn(
		s, mem_format(s->arena, "allowAddresses %s", text),
		"whoever controls an allowed name can then lead the workload to this host or its private network");
	return NULL;
}

static bool is_loopback(const char *destination)
{
	return text_after(destination, "127.") || text_after(destination, "0.0.0.0:") ||
	       text_after(destination, "[::1]:") || text_after(destination, "[::]:");
}

static const char *allow_connection(struct suggester *s, const struct oci_strings *words)
{
	if (words->len > 2)
		return NAME_NOT_SEEN;
	if (s->profile->loopback || !is_loopback(words->items[1]))
		return "only a host's name can be allowed, and the workload used an address";
	suggester_section(s, &s->entry->controls[CONTROL_NETWORK])->loopback =
		(struct oci_bool){ true, true };
	s->result->needs_profile = true;
	return NULL;
}

const char *suggest_for_network(struct suggester *s, const struct log_line *denial)
{
	struct oci_strings words = text_split(s->arena, denial->what, " ");

	if (text_equal(denial->what, UNANSWERED_LOOKUP))
		return NAME_NOT_SEEN;
	if (words.len == 1)
		return allow_host(s, denial);
	if (words.len == 2 && text_after(words.items[1], "https://"))
		return allow_url(s, denial);
	if (words.len > 2 && text_equal(strchr(denial->what, ' '), " with an encrypted TLS hello"))
		return allow_ech(s);
	if (words.len == 3 && text_equal(words.items[1], "at"))
		return allow_address(s, denial, words.items[2]);
	if (words.len > 1 && (text_equal(words.items[0], "connect") || text_equal(words.items[0], "sendto")))
		return allow_connection(s, &words);
	return denial->hint;
}
