#include "policy/policy_file.h"

#include <string.h>

#include "base/document.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy_profile.h"
#include "policy/suggest.h"

#define POLICY_VERSION 1
/* The file is read at every start, and profiles are found by a linear search. */
#define MAX_PROFILES 256
#define MAX_NAME 63

struct document {
	const char *schema;
	uint32_t version;
	const char *default_profile;
	struct profile_entries profiles;
	struct rules rules;
};

static const char *check_not_empty(const char *value)
{
	return *value ? NULL : "a string that is not empty";
}

static const char *check_absolute(const char *value)
{
	return *value == '/' ? NULL : "an absolute path";
}

static const struct oci_field match_fields[] = {
	OCI_FIELD(struct rule_match, root, "root", OCI_STRING, .flags = OCI_REQUIRED,
	          .check = check_absolute),
	OCI_FIELD(struct rule_match, namespace_name, "namespace", OCI_STRING, .flags = OCI_REQUIRED,
	          .check = check_not_empty),
	OCI_FIELD(struct rule_match, container, "container", OCI_STRING, .check = check_not_empty),
	OCI_FIELD(struct rule_match, image, "image", OCI_STRING, .check = check_not_empty),
	OCI_FIELD(struct rule_match, args, "args", OCI_STRINGS),
};
static const struct oci_type match_type = OCI_TYPE(struct rule_match, match_fields);

static const struct oci_field rule_fields[] = {
	OCI_FIELD(struct rule, profile, "profile", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct rule, match, "match", OCI_STRUCT, .flags = OCI_REQUIRED, .type = &match_type),
};
static const struct oci_type rule_type = OCI_TYPE(struct rule, rule_fields);

static const struct oci_field document_fields[] = {
	OCI_FIELD(struct document, schema, "$schema", OCI_STRING),
	OCI_FIELD(struct document, version, "version", OCI_U32, .flags = OCI_REQUIRED),
	OCI_FIELD(struct document, default_profile, "default", OCI_STRING),
	OCI_FIELD(struct document, profiles, "profiles", OCI_MAP, .type = &profile_entry_type),
	OCI_FIELD(struct document, rules, "rules", OCI_OBJECTS, .type = &rule_type),
};
const struct oci_type policy_document_type = OCI_TYPE(struct document, document_fields);

static const struct profile *find_defined(const struct policy *policy, const char *name)
{
	FOR_EACH (profile, policy->profiles)
		if (text_equal(profile->name, name))
			return profile;
	return NULL;
}

bool policy_defines(const struct policy *policy, const char *name)
{
	return policy && find_defined(policy, name);
}

static struct profile *copy_profile(struct oci_arena *arena, const struct policy *policy, const char *name)
{
	const struct profile *defined = policy ? find_defined(policy, name) : NULL;

	return defined ? profile_copy(arena, defined) : profile_builtin(arena, name);
}

/* strict is always safe to name, even beside a profile that differs from it by another uid. */
static bool is_safe_to_suggest(struct oci_arena *arena, const struct profile *profile,
                               const struct profile *usual)
{
	return text_equal(profile->name, "strict") ||
	       (!profile_looser_cell(profile, profile_builtin(arena, DEFAULT_PROFILE)) &&
	        !(usual && profile_looser_cell(profile, usual)));
}

/* Never suggests a profile that is looser than agent, or than usual, which may be NULL. */
static int fail_unknown_profile(struct oci_arena *arena, const struct policy *policy, const char *name,
                                const struct profile *usual, struct error *err)
{
	struct oci_strings known = profile_builtin_names(arena);

	if (policy)
		FOR_EACH (other, policy->profiles)
			LIST_APPEND(arena, known, other->name);
	FOR_EACH (word, known)
		if (suggest_is_slip(name, *word) &&
		    is_safe_to_suggest(arena, copy_profile(arena, policy, *word), usual))
			return fail(err, "unknown profile \"%s\"; did you mean \"%s\"?", name, *word);
	return fail(
		err,
		"unknown profile \"%s\"; name a built-in one, such as strict, or one that the policy defines",
		name);
}

struct profile *policy_find_profile(struct oci_arena *arena, const struct policy *policy, const char *name,
                                    const struct profile *usual, struct error *err)
{
	struct profile *profile = copy_profile(arena, policy, name);

	if (profile)
		return profile;
	if (!usual && policy && policy->default_profile)
		usual = copy_profile(arena, policy, policy->default_profile);
	(void)fail_unknown_profile(arena, policy, name, usual, err);
	return NULL;
}

/* A name also has to serve in runa-NAME and in an annotation. */
static bool is_good_name(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

	return length > 0 && length <= MAX_NAME && !name[length];
}

static const char *parent_of(const struct profile_entry *entry)
{
	return entry->extends ? entry->extends : DEFAULT_PROFILE;
}

static const struct profile_entry *find_entry(const struct profile_entries *entries, const char *name)
{
	FOR_EACH (entry, *entries)
		if (text_equal(entry->name, name))
			return entry;
	return NULL;
}

static int check_names(struct oci_arena *arena, const struct profile_entries *entries, struct error *err)
{
	struct oci_strings known = profile_builtin_names(arena);

	if (entries->len > MAX_PROFILES)
		return fail(err, "profiles: there are more than %d", MAX_PROFILES);
	FOR_EACH (entry, *entries) {
		if (!is_good_name(entry->name))
			return fail(err, "profiles: \"%s\" is not a name; use up to %d of a-z, 0-9, - and _",
			            entry->name, MAX_NAME);
		if (find_entry(entries, entry->name) != entry ||
		    (profile_builtin(arena, entry->name) && !profile_builtin_yields(entry->name)))
			return fail(err,
			            "profiles.%s: that profile already exists; extend it under another name",
			            entry->name);
		LIST_APPEND(arena, known, entry->name);
	}
	FOR_EACH (entry, *entries) {
		if (oci_strings_contain(&known, parent_of(entry)))
			continue;
		(void)fail_unknown_profile(arena, NULL, entry->extends, NULL, err);
		return fail_context(err, "profiles.%s.extends", entry->name);
	}
	return 0;
}

/* The first of entry's line of ancestors that is still to be defined, or NULL if that line is a loop. */
static const struct profile_entry *eldest_undefined(const struct policy *policy,
                                                    const struct profile_entries *entries,
                                                    const struct profile_entry *entry)
{
	for (size_t steps = 0; steps < entries->len; steps++) {
		const struct profile_entry *parent = find_entry(entries, parent_of(entry));
		bool extends_namesake = parent == entry && profile_builtin_yields(entry->name);
		if (!parent || extends_namesake || find_defined(policy, parent->name))
			return entry;
		entry = parent;
	}
	return NULL;
}

static int define_profile(struct oci_arena *arena, struct policy *policy, const struct profile_entry *entry,
                          struct error *err)
{
	struct profile *profile = policy_find_profile(arena, policy, parent_of(entry), NULL, err);

	if (!profile)
		return -1;
	if (profile_entry_apply(arena, entry, profile, err) < 0)
		return fail(err, "profiles.%s.%s", entry->name, mem_strdup(arena, err->message));
	LIST_APPEND(arena, policy->profiles, *profile);
	return 0;
}

static int define_profiles(struct oci_arena *arena, struct policy *policy,
                           const struct profile_entries *entries, struct error *err)
{
	FOR_EACH (entry, *entries) {
		while (!find_defined(policy, entry->name)) {
			const struct profile_entry *next = eldest_undefined(policy, entries, entry);
			if (!next)
				return fail(
					err,
					"profiles.%s.extends: the chain is a cycle; end it at a built-in profile",
					entry->name);
			if (define_profile(arena, policy, next, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int check_rule(struct oci_arena *arena, const struct policy *policy, const struct profile *fallback,
                      size_t index, struct error *err)
{
	struct rule *rule = &policy->rules.items[index];
	const struct profile *profile = policy_find_profile(arena, policy, rule->profile, fallback, err);

	if (!profile)
		return fail_context(err, "rules[%zu].profile", index);
	if (rule->match.args.items && !rule->match.args.len)
		return fail(err,
		            "rules[%zu].match.args: is empty, so it matches nothing; give the whole command",
		            index);

	const char *cell = profile_looser_cell(profile, fallback);
	if (cell && (!rule->match.image || !rule->match.args.items))
		return fail(
			err,
			"rules[%zu].match: must pin image and args, since profile %s is looser than the default, %s, in %s",
			index, profile->name, fallback->name, cell);
	rule->match.root = path_clean(arena, rule->match.root);
	return 0;
}

static int resolve(struct oci_arena *arena, const struct document *document, struct policy *policy,
                   struct error *err)
{
	if (document->version != POLICY_VERSION)
		return fail(err, "version: this runa reads only version %d", POLICY_VERSION);
	if (check_names(arena, &document->profiles, err) < 0 ||
	    define_profiles(arena, policy, &document->profiles, err) < 0)
		return -1;

	const char *name = policy->default_profile ? policy->default_profile : DEFAULT_PROFILE;
	const struct profile *fallback = policy_find_profile(arena, policy, name, NULL, err);
	if (!fallback)
		return fail_context(err, "default");
	for (size_t i = 0; i < policy->rules.len; i++)
		if (check_rule(arena, policy, fallback, i, err) < 0)
			return -1;
	return 0;
}

struct policy *policy_parse(struct oci_arena *arena, const char *text, size_t length, const char *name,
                            struct error *err)
{
	const struct document *document =
		document_parse(arena, &policy_document_type, text, length, name, OCI_REFUSE_UNKNOWN, err);
	if (!document) {
		suggest_key(arena, &policy_document_type, name, err);
		return NULL;
	}

	struct policy *policy = MEM_NEW(arena, struct policy);
	policy->default_profile = document->default_profile;
	policy->rules = document->rules;
	if (resolve(arena, document, policy, err) < 0) {
		error_prefix(err, "%s", name);
		return NULL;
	}
	return policy;
}
