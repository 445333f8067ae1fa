#include "audit/suggestion_parts.h"
#include "base/list.h"
#include "base/text.h"

#define POLICY_VERSION 1
#define NAME_SUFFIX "-suggested"
#define MAX_BASE_NAME (63 - (sizeof(NAME_SUFFIX) - 1))

static const struct oci_field policy_fields[] = {
	OCI_FIELD(struct suggested_policy, version, "version", OCI_U32),
	OCI_FIELD(struct suggested_policy, profiles, "profiles", OCI_MAP, .type = &profile_entry_type),
};
const struct oci_type suggested_policy_type = OCI_TYPE(struct suggested_policy, policy_fields);

static const struct oci_field remark_fields[] = {
	OCI_FIELD(struct remark, what, "what", OCI_STRING),
	OCI_FIELD(struct remark, why, "why", OCI_STRING),
};
static const struct oci_type remark_type = OCI_TYPE(struct remark, remark_fields);

#define FIELD(...) OCI_FIELD(struct suggestion, __VA_ARGS__, .flags = OCI_ALWAYS_WRITTEN)
static const struct oci_field suggestion_fields[] = {
	FIELD(version, "version", OCI_U32),
	FIELD(profile, "profile", OCI_STRING),
	FIELD(policy, "policy", OCI_STRUCT, .type = &suggested_policy_type),
	FIELD(flags, "flags", OCI_STRINGS),
	FIELD(needs_profile, "needsProfile", OCI_BOOL),
	FIELD(dangerous, "dangerous", OCI_OBJECTS, .type = &remark_type),
	FIELD(unsolved, "notSuggested", OCI_OBJECTS, .type = &remark_type),
	FIELD(notes, "notes", OCI_STRINGS),
};
const struct oci_type suggestion_type = OCI_TYPE(struct suggestion, suggestion_fields);

struct profile_section *suggester_section(const struct suggester *s, struct profile_section **section)
{
	if (!*section)
		*section = MEM_NEW(s->arena, struct profile_section);
	return *section;
}

void suggester_flag(const struct suggester *s, const char *flag, const char *value)
{
	if (!s->settings->sandbox || oci_strings_contain(&s->result->flags, value ? value : flag))
		return;
	LIST_APPEND(s->arena, s->result->flags, flag);
	if (value)
		LIST_APPEND(s->arena, s->result->flags, value);
}

static bool has_remark(const struct remarks *remarks, const char *what)
{
	FOR_EACH (remark, *remarks)
		if (text_equal(remark->what, what))
			return true;
	return false;
}

void suggester_warn(const struct suggester *s, const char *what, const char *why)
{
	if (!has_remark(&s->result->dangerous, what))
		LIST_APPEND(s->arena, s->result->dangerous, { what, why });
}

static void note(const struct suggester *s, const char *text)
{
	if (!oci_strings_contain(&s->result->notes, text))
		LIST_APPEND(s->arena, s->result->notes, text);
}

static const char *allow(struct suggester *s, const struct log_line *denial)
{
	switch (layer_named(denial->layer)) {
	case LAYER_SECCOMP:
		return suggest_for_call(s, denial);
	case LAYER_NETWORK:
		return suggest_for_network(s, denial);
	case LAYER_FILESYSTEM:
		return suggest_for_path(s, denial);
	case LAYER_MEMORY:
	case LAYER_PIDS:
	case LAYER_DISK:
	case LAYER_TIMEOUT:
		return mem_format(s->arena, "the log does not tell how much would be enough; %s",
		                  denial->hint);
	default:
		return denial->hint;
	}
}

static void take_denial(struct suggester *s, const struct log_line *denial)
{
	const char *why = allow(s, denial);
	const char *what = why ? mem_format(s->arena, "%s: %s", denial->layer, denial->what) : NULL;

	if (denial->killed)
		note(s, "a process was killed at its first refused call, so the next run may meet more");
	if (!why || has_remark(&s->result->unsolved, what))
		return;
	if (s->result->unsolved.len < SUGGESTION_MAX_UNSOLVED)
		LIST_APPEND(s->arena, s->result->unsolved, { what, why });
	else
		note(s, "there are more denials for which nothing is suggested; runa audit lists them");
}

/* A profile cannot extend itself, which cutting a long name could lead to. */
static const char *name_after(struct oci_arena *arena, const char *base)
{
	const char *name = mem_format(arena, "%.*s" NAME_SUFFIX, (int)MAX_BASE_NAME, base);

	return text_equal(name, base) ? "suggested" : name;
}

static void add_notes(const struct suggester *s, bool any_denial)
{
	if (!any_denial)
		note(s, "the log has no denial");
	if (!s->profile->audit)
		note(s,
		     mem_format(
			     s->arena,
			     "the audit was off, so files and connections were not watched; run it with %s",
			     s->settings->sandbox ? "--audit" : "the annotation io.runa.audit=true"));
	if (!profile_builtin(s->arena, s->profile->name))
		note(s,
		     mem_format(s->arena, "add the profile to the policy that defines %s", s->profile->name));
}

int suggestion_make(struct oci_arena *arena, const struct log_lines *lines, struct suggestion *suggestion,
                    struct error *err)
{
	const struct logged_settings *settings = lines->len ? lines->items[0].settings : NULL;
	bool any_denial = false;

	if (!settings)
		return fail(
			err,
			"this log does not say what its profile allowed, as those of an earlier runa do not; "
			"run the workload again");

	const char *base = settings->profile->name;
	*suggestion = (struct suggestion){ SUGGESTION_VERSION, name_after(arena, base),
		                           .policy.version = POLICY_VERSION };
	LIST_APPEND(arena, suggestion->policy.profiles, { .name = suggestion->profile, .extends = base });

	struct suggester s = { arena, settings, settings->profile, suggestion->policy.profiles.items,
		               .result = suggestion };
	if (egress_parse(arena, s.profile, &s.egress, err) < 0)
		return fail_context(err, "the log's profile");
	s.hosts = egress_hosts(arena, &s.egress);
	FOR_EACH (line, *lines) {
		if (text_equal(line->type, "cut"))
			note(&s, "the log was full, so some denials may be missing");
		if (!text_equal(line->type, "denial") || !line->layer || !line->what || !line->hint)
			continue;
		any_denial = true;
		take_denial(&s, line);
	}
	suggest_directories(&s);
	add_notes(&s, any_denial);
	if (profile_entry_apply(arena, s.entry, profile_copy(arena, s.profile), err) < 0)
		return fail_context(err, "no valid profile allows these denials");
	return 0;
}
