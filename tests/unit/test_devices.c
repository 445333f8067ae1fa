/* devices.allow with paths and globs: reading it, comparing it, and holding a bundle to what it matched. */
#include "policy_support.h"

#include <string.h>

#include "base/text.h"
#include "policy/policy_file.h"

static const char *profile_text(struct oci_arena *arena, const char *allow)
{
	const char *text = requote(
		arena,
		mem_format(
			arena,
			"{'version':1,'profiles':{'base':{'devices':{'allow':['null','/dev/old']}},'p':{'extends':'base','devices':{'allow':[%s]}}}}",
			allow));
	struct error err = { 0 };
	const struct policy *policy = policy_parse(arena, text, strlen(text), "policy", &err);

	return policy ? document_text(arena, &profile_type,
	                              policy_find_profile(arena, policy, "p", NULL, &err), NULL)
	              : mem_strdup(arena, err.message);
}

static void entries(void **state)
{
	static const struct {
		const char *allow, *expected;
	} rows[] = {
		{ "'/dev/nvidia*'", "'devices':['null','/dev/nvidia*']" },
		{ "'zero','/dev/dri/card[0-9]'", "'devices':['zero','/dev/dri/card[0-9]']" },
		{ "", "'name':'p'|!'null'|!/dev/old" },
		{ "'nvidia0'", "unknown device 'nvidia0'|give a path" },
		{ "' /dev/nvidia0'", "unknown device" },
		{ "'/'", "not the plain path" },
		{ "'/dev/dri/'", "write DIR/*" },
		{ "'/dev/../dev/x'", "not the plain path" },
		{ "'/dev/nvidia0 '", "not one glob" },
		{ "'/dev/nvidia0,/dev/nvidiactl'", "not one glob" },
		{ "'/dev/nvidia{0}'", "not one glob" },
		{ "'/dev/**'", "not one glob" },
	};
	autoarena struct oci_arena arena = { 0 };

	(void)state;
	FOR_EACH_ROW (row, rows)
		expect_parts(&arena, profile_text(&arena, row->allow), row->expected);
}

static void looser(void **state)
{
	static const struct {
		const char *entries, *base;
		bool looser;
	} rows[] = {
		{ "/dev/nvidia*", "null /dev/nvidia*", false },
		{ "/dev/nvidia0", "/dev/nvidia*", false },
		{ "/dev/nvidia*", "/dev/nvidia0", true },
		{ "/dev/nvidia*", "/dev/nvidia?", true },
		{ "/dev/dri/card0", "/dev/*", true },
		{ "/dev/.hidden", "/dev/*", true },
		{ "/dev/a\\b", "/dev/???", true },
		{ "zero", "null /*", true },
	};
	autoarena struct oci_arena arena = { 0 };

	(void)state;
	FOR_EACH_ROW (row, rows) {
		struct profile *a = profile_builtin(&arena, "agent"), *b = profile_builtin(&arena, "agent");

		a->devices = text_split(&arena, row->entries, " ");
		b->devices = text_split(&arena, row->base, " ");
		assert_int_equal(text_equal(profile_looser_cell(a, b), "devices.allow"), row->looser);
	}
}

#define NODE(type, more) "'devices':[{'path':'/dev/x','type':'" type "','major':195,'minor':0" more "}]"
#define RULES(list) "'resources':{'devices':[" list "]}"

/* The profile's globs matched the character devices 195:0, by two paths, and 195:1. */
static void bundles(void **state)
{
	static const struct {
		const char *linux_, *expected;
	} rows[] = {
		{ NODE("c", ",'fileMode':384"),
		  "accepted|'fileMode':438|!'allow':true,'type':'c','major':195" },
		{ NODE("u", ",'fileMode':256"), "accepted|'fileMode':292" },
		{ NODE("b", ""), "refuses linux.devices[0]" },
		{ RULES("{'allow':true,'type':'c','major':195,'minor':0,'access':'rwm'}"),
		  "'minor':2,'access':'rwm'},{'allow':true,'type':'c','major':195,'minor':0,'access':'rw'}]" },
		{ RULES("{'allow':true,'type':'c','major':195,'access':'r'}"),
		  "'major':195,'minor':0,'access':'r'},{'allow':true,'type':'c','major':195,'minor':1,'access':'r'}]" },
		{ RULES("{'allow':true},{'allow':false,'type':'c','major':-1,'minor':0,'access':'rw'}"),
		  "!'major':195,'minor':0|'major':195,'minor':1,'access':'rw'" },
		{ RULES("{'allow':true,'type':'b','major':195},{'allow':true,'access':'m'}"),
		  "!'major':195" },
	};
	struct host_device matched[] = { { "/dev/a", false, 195, 0 },
		                         { "/dev/b", false, 195, 0 },
		                         { "/dev/c", false, 195, 1 } };
	autoarena struct oci_arena arena = { 0 };

	(void)state;
	FOR_EACH_ROW (row, rows) {
		struct tightening t = tightening_for(&arena, "agent", NULL);
		struct profile profile = *t.profile;
		struct oci_config *config = parse_quoted(
			&arena, &oci_config_type,
			mem_format(&arena, "{'ociVersion':'1.3.0','root':{'path':'/r'},'linux':{%s}}",
		                   row->linux_));
		struct profile_extras extras = { 0 };
		struct error err = { 0 };

		profile.host_devices = (struct host_devices){ matched, ARRAY_LEN(matched) };
		t.profile = &profile;
		const char *verdict =
			tighten_config(&t, config, &extras, &err) < 0 ? err.message : "accepted";
		expect_parts(&arena,
		             mem_format(&arena, "%s %s", verdict,
		                        document_text(&arena, &oci_config_type, config, NULL)),
		             row->expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(entries), cmocka_unit_test(looser),
		                            cmocka_unit_test(bundles) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
