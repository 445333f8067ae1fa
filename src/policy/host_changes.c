#include "policy/host_changes.h"

#include "base/list.h"
#include "base/text.h"
#include "policy/egress.h"

/* One text, read both ways. With no port it allows 443, and denies every port. */
struct host_word {
	const char *text;
	struct host_rule allowing, denying;
};

static int parse_word(struct oci_arena *arena, const char *text, struct host_word *word, struct error *err)
{
	const struct oci_strings one = { &text, 1 };
	struct host_rules allowing, denying;

	if (host_rules_parse(arena, &one, &allowing, err) < 0 ||
	    host_denials_parse(arena, &one, &denying, err) < 0)
		return -1;
	*word = (struct host_word){ text, allowing.items[0], denying.items[0] };
	return 0;
}

/* A profile in the making. Its two lists of hosts are in step with those of egress. */
struct host_edit {
	struct oci_arena *arena;
	struct profile *profile;
	struct egress egress;
	struct oci_strings only_lifted;
};

static int edit_begin(struct oci_arena *arena, const struct profile *from, struct host_edit *edit,
                      struct error *err)
{
	*edit = (struct host_edit){ arena, .profile = profile_copy(arena, from) };
	return egress_parse(arena, edit->profile, &edit->egress, err);
}

static int add_denials(struct host_edit *edit, const struct oci_strings *texts, struct error *err)
{
	struct host_word word;

	FOR_EACH (text, *texts) {
		if (parse_word(edit->arena, *text, &word, err) < 0)
			return -1;
		if (host_rules_have(&edit->egress.denied, &word.denying))
			continue;
		LIST_APPEND(edit->arena, edit->egress.denied, word.denying);
		LIST_APPEND(edit->arena, edit->profile->deny_hosts, *text);
	}
	return host_denials_parse(edit->arena, &edit->profile->deny_hosts, &edit->egress.denied, err);
}

/* Returns whether there was one. */
static bool lift_denials(struct host_edit *edit, const struct host_word *word, const struct host_rules *fixed)
{
	const struct host_rules rules = edit->egress.denied;
	const struct oci_strings texts = edit->profile->deny_hosts;

	edit->egress.denied = (struct host_rules){ 0 };
	edit->profile->deny_hosts = (struct oci_strings){ 0 };
	for (size_t i = 0; i < rules.len; i++) {
		const struct host_rule *rule = &rules.items[i];

		if ((host_rule_equal(rule, &word->denying) || host_rule_equal(rule, &word->allowing)) &&
		    !host_rules_have(fixed, rule))
			continue;
		LIST_APPEND(edit->arena, edit->egress.denied, *rule);
		LIST_APPEND(edit->arena, edit->profile->deny_hosts, texts.items[i]);
	}
	return edit->egress.denied.len < rules.len;
}

/*
 * Lifting a denial gives back what it took. To add the word as well would turn the undoing of a denial of "*"
 * into the opening of every host. One name that was never allowed can only be meant to be added.
 */
static int allow_freely(struct host_edit *edit, const struct host_word *word,
                        const struct oci_strings *denials, struct error *err)
{
	struct host_rules hosts = egress_hosts(edit->arena, &edit->egress), fixed;

	if (host_denials_parse(edit->arena, denials, &fixed, err) < 0)
		return -1;
	if (host_rules_cover(&fixed, &word->allowing))
		return fail_as(
			err, ERROR_REFUSED,
			"the denyHosts of profile %s cover %s, and an update cannot lift those; change the policy, and start the sandbox anew",
			edit->profile->name, word->text);
	if (lift_denials(edit, word, &fixed) &&
	    (word->denying.wildcard || host_rules_overlap(&hosts, &word->denying))) {
		if (!host_rules_cover(&hosts, &word->allowing))
			LIST_APPEND(edit->arena, edit->only_lifted, word->text);
	} else if (!host_rules_have(&edit->egress.allowed, &word->allowing)) {
		LIST_APPEND(edit->arena, edit->egress.allowed, word->allowing);
		LIST_APPEND(edit->arena, edit->profile->allow_hosts, word->text);
	}
	return 0;
}

/* A denial may be wider than the profile's hosts, and lifting it gives back only those. */
static int allow_within(struct host_edit *edit, const struct host_word *word, const struct profile *bound,
                        struct error *err)
{
	struct egress most;

	if (egress_parse(edit->arena, bound, &most, err) < 0)
		return -1;

	struct host_rules hosts = egress_hosts(edit->arena, &most);
	bool lifts = lift_denials(edit, word, &most.denied) && host_rules_overlap(&hosts, &word->denying);
	if (egress_denies(&most, &word->allowing) || !(lifts || host_rules_cover(&hosts, &word->allowing)))
		return fail_as(
			err, ERROR_REFUSED,
			"profile %s did not allow %s when the container was created; allow it in the policy, "
			"and create the container anew",
			bound->name, word->text);
	return 0;
}

static int check_not_outranked(const struct host_edit *edit, const char *text, struct error *err)
{
	struct host_word word;

	if (parse_word(edit->arena, text, &word, err) < 0)
		return -1;
	for (size_t i = 0; i < edit->egress.denied.len; i++) {
		const char *denial = edit->profile->deny_hosts.items[i];

		if (host_rule_covers(&edit->egress.denied.items[i], &word.allowing))
			return fail(
				err,
				"%s would stay denied, since a denial of %s outranks it; lift that with --allow-host %s",
				text, denial, text_shell_word(edit->arena, denial));
	}
	return 0;
}

static int add_allowed(struct host_edit *edit, const struct host_bounds *bounds,
                       const struct host_changes *changes, struct error *err)
{
	struct host_rules denied_now;
	struct host_word word;

	if (host_denials_parse(edit->arena, &changes->deny, &denied_now, err) < 0)
		return -1;
	FOR_EACH (text, changes->allow) {
		if (parse_word(edit->arena, *text, &word, err) < 0)
			return -1;
		if (host_rules_cover(&denied_now, &word.allowing))
			return fail(err,
			            "%s is also given to --deny-host, which outranks it; drop one of the two",
			            *text);
		if ((bounds->profile ? allow_within(edit, &word, bounds->profile, err)
		                     : allow_freely(edit, &word, &bounds->denials, err)) < 0)
			return -1;
	}
	FOR_EACH (text, changes->allow)
		if (check_not_outranked(edit, *text, err) < 0)
			return -1;
	/* Both check the limit on their number. Only the second counts the inspected hosts, and names a key.
	 */
	if (host_rules_parse(edit->arena, &edit->profile->allow_hosts, &edit->egress.allowed, err) < 0)
		return -1;
	return egress_parse(edit->arena, edit->profile, &edit->egress, err);
}

int host_changes_plan(struct oci_arena *arena, const struct profile *present,
                      const struct host_bounds *bounds, const struct host_changes *changes,
                      struct host_plan *plan, struct error *err)
{
	struct host_edit narrowing, widening;

	if (edit_begin(arena, present, &narrowing, err) < 0)
		return -1;
	if (changes->deny.len && (add_denials(&narrowing, &changes->deny, err) < 0 ||
	                          profile_check_hosts(narrowing.profile, err) < 0))
		return fail_context(err, "--deny-host");
	if (edit_begin(arena, narrowing.profile, &widening, err) < 0)
		return -1;
	if (changes->allow.len && (add_allowed(&widening, bounds, changes, err) < 0 ||
	                           profile_check_hosts(widening.profile, err) < 0))
		return fail_context(err, "--allow-host");
	*plan = (struct host_plan){ changes->deny.len ? narrowing.profile : NULL,
		                    changes->allow.len ? widening.profile : NULL, widening.only_lifted };
	return 0;
}
