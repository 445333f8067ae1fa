#include "policy/select.h"

#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"
#include "policy/pod.h"
#include "policy/policy_file.h"
#include "policy/ports.h"
#include "policy/select_egress.h"

#define ANNOTATION_PREFIX "io.runa."
#define ANNOTATION_PROFILE ANNOTATION_PREFIX "profile"
#define ANNOTATION_TIMEOUT ANNOTATION_PREFIX "timeout"
#define ANNOTATION_AUDIT ANNOTATION_PREFIX "audit"

static bool same_args(const struct oci_strings *a, const struct oci_strings *b)
{
	if (a->len != b->len)
		return false;
	for (size_t i = 0; i < a->len; i++)
		if (!text_equal(a->items[i], b->items[i]))
			return false;
	return true;
}

static bool matches(const struct rule_match *rule, const struct pod_facts *facts,
                    const struct oci_process *process)
{
	return text_equal(rule->namespace_name, facts->namespace_name) &&
	       (!rule->container || text_equal(rule->container, facts->container)) &&
	       (!rule->image || oci_strings_contain(&facts->images, rule->image)) &&
	       (!rule->args.items || (process && same_args(&rule->args, &process->args)));
}

static int find_rule(struct oci_arena *arena, const struct selection *selection,
                     const struct oci_config *config, const struct rule **found, struct error *err)
{
	struct pod_facts facts = { 0 };

	FOR_EACH (rule, selection->policy->rules) {
		if (!text_equal(rule->match.root, selection->root))
			continue;
		if (!facts.namespace_name && pod_identify(arena, config, &facts, err) < 0)
			return -1;
		if (matches(&rule->match, &facts, config->process)) {
			*found = rule;
			break;
		}
	}
	return 0;
}

static const char *operator_choice(struct oci_arena *arena, const struct selection *selection,
                                   const struct oci_config *config, const char **reason, struct error *err)
{
	const struct policy *policy = selection->policy;
	const struct rule *rule = NULL;

	if (selection->profile) {
		*reason = "named on the command line";
		return selection->profile;
	}
	if (policy && config && find_rule(arena, selection, config, &rule, err) < 0)
		return NULL;
	if (rule) {
		*reason = mem_format(arena, "rules[%td] of the policy", rule - policy->rules.items);
		return rule->profile;
	}
	if (policy && policy->default_profile) {
		*reason = "the policy's default";
		return policy->default_profile;
	}
	*reason = "the built-in default";
	return DEFAULT_PROFILE;
}

static int annotate_profile(struct oci_arena *arena, const struct policy *policy, const char *name,
                            struct profile *profile, struct error *err)
{
	if (text_equal(name, "sidecar") || text_equal(name, "none"))
		return fail_as(err, ERROR_REFUSED, "only the operator can select profile %s", name);

	struct profile *asked = policy_find_profile(arena, policy, name, profile, err);
	if (!asked)
		return -1;
	/* Otherwise a timeout or an audit in the operator's profile would put strict out of reach. */
	if (!asked->timeout_ms)
		asked->timeout_ms = profile->timeout_ms;
	asked->audit |= profile->audit;

	const char *cell = profile_looser_cell(asked, profile);
	if (cell)
		return fail_as(err, ERROR_REFUSED,
		               "profile %s is looser than %s in %s, and an annotation can only tighten", name,
		               profile->name, cell);
	*profile = *asked;
	return 0;
}

static int annotate_timeout(struct oci_arena *arena, const char *text, struct profile *profile,
                            struct error *err)
{
	uint64_t timeout_ms;

	if (quantity_milliseconds(text, &timeout_ms, err) < 0)
		return -1;
	if (!timeout_ms)
		return fail(err, "must be more than zero");
	if (profile->timeout_ms && timeout_ms > profile->timeout_ms)
		return fail_as(err, ERROR_REFUSED,
		               "%s is longer than the %s of profile %s, and an annotation can only tighten",
		               text, quantity_format_milliseconds(arena, profile->timeout_ms), profile->name);
	profile->timeout_ms = timeout_ms;
	return 0;
}

static int annotate_audit(const char *text, struct profile *profile, struct error *err)
{
	bool wanted = text_equal(text, "true");

	if (!wanted && !text_equal(text, "false"))
		return fail(err, "must be \"true\" or \"false\"");
	if (!wanted && profile->audit)
		return fail_as(err, ERROR_REFUSED, "profile %s audits, and an annotation can only tighten",
		               profile->name);
	profile->audit = wanted;
	return 0;
}

static int check_annotation_keys(const struct oci_pairs *annotations, struct error *err)
{
	static const char *const known[] = { ANNOTATION_PROFILE, ANNOTATION_TIMEOUT,
		                             ANNOTATION_AUDIT,   HOSTS_ANNOTATION,
		                             SECRETS_ANNOTATION, URLS_ANNOTATION,
		                             PORTS_ANNOTATION,   NULL };

	FOR_EACH (annotation, *annotations) {
		if (!text_after(annotation->key, ANNOTATION_PREFIX) ||
		    text_after(annotation->key, PORTS_ANNOTATION "."))
			continue;
		const char *nearest = oci_nearest(annotation->key, known);
		if (!text_equal(nearest, annotation->key))
			return fail(err, "unknown annotation %s; did you mean %s?", annotation->key, nearest);
	}
	return 0;
}

static int annotate(struct oci_arena *arena, const struct policy *policy, const struct oci_pairs *annotations,
                    struct profile *profile, const char **reason, struct error *err)
{
	const char *name = oci_pairs_get(annotations, ANNOTATION_PROFILE);
	const char *timeout = oci_pairs_get(annotations, ANNOTATION_TIMEOUT);
	const char *audit = oci_pairs_get(annotations, ANNOTATION_AUDIT);

	if (check_annotation_keys(annotations, err) < 0)
		return -1;
	if (name && !text_equal(name, profile->name)) {
		*reason =
			mem_format(arena, "annotation " ANNOTATION_PROFILE ", in place of %s", profile->name);
		if (annotate_profile(arena, policy, name, profile, err) < 0)
			return fail_context(err, "annotation " ANNOTATION_PROFILE);
	}
	if (timeout && annotate_timeout(arena, timeout, profile, err) < 0)
		return fail_context(err, "annotation " ANNOTATION_TIMEOUT);
	if (audit && annotate_audit(audit, profile, err) < 0)
		return fail_context(err, "annotation " ANNOTATION_AUDIT);
	return select_egress(arena, annotations, profile, err);
}

struct profile *profile_select(struct oci_arena *arena, const struct selection *selection,
                               const struct oci_config *config, const char **reason, struct error *err)
{
	const char *why;
	const char *name = operator_choice(arena, selection, config, &why, err);
	struct profile *profile =
		name ? policy_find_profile(arena, selection->policy, name, NULL, err) : NULL;

	if (!profile)
		return NULL;

	const struct secrets granted = profile->secrets;
	if (config && annotate(arena, selection->policy, &config->annotations, profile, &why, err) < 0)
		return NULL;
	profile->granted_secrets = granted;
	profile_waive(profile, selection->waived);
	if (reason)
		*reason = why;
	return profile;
}
