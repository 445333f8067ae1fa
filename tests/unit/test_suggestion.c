#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "audit/suggestion.h"
#include "base/document.h"
#include "base/list.h"
#include "base/text.h"
#include "policy/hosts.h"
#include "policy/writable.h"

#define UNUSED __attribute__((unused))
#define NOTHING "{\"extends\":\"agent\"}"

static struct oci_arena arena;
static struct log_lines lines;
static struct suggestion made;

static struct logged_settings *begin_log(void)
{
	struct logged_settings *settings = MEM_NEW(&arena, struct logged_settings);

	settings->profile = profile_builtin(&arena, "agent");
	lines = (struct log_lines){ 0 };
	LIST_APPEND(&arena, lines, { "container", .settings = settings });
	return settings;
}

static void deny(const char *layer, const char *what)
{
	LIST_APPEND(&arena, lines, { "denial", .layer = layer, .what = what, .hint = "hint" });
}

static const char *suggested(void)
{
	struct error err;

	assert_int_equal(suggestion_make(&arena, &lines, &made, &err), 0);
	return document_text(&arena, &profile_entry_type, made.policy.profiles.items, NULL);
}

static void what_no_policy_can_allow_is_not_suggested(void **state UNUSED)
{
	static const char *const denials[][2] = {
		{ "network", "site.test at 169.254.169.254" },
		{ "network", "site.test at 64:ff9b::a9fe:a9fe" },
		{ "network", "site.test at 10.0.0.0/8" },
		{ "network", "*.site.test" },
		{ "network", "*" },
		{ "network", "*:443" },
		{ "network", "site.test:443 is denied" },
		{ "network", "site.test is denied" },
		{ "network", "GET https://site.test/has-no-rules" },
		{ "network", "?.site.test" },
		{ "network", "-x.test" },
		{ "network", "localhost" },
		{ "network", "192.0.2.1" },
		{ "network", "site.test:443 with the TLS name other.test" },
		{ "network", "site.test:443 is unreachable" },
		{ "network", "connect 192.0.2.1:443" },
		{ "network", "sendto 127.0.0.1:53 (name lookup)" },
		{ "network", "" },
		{ "seccomp", "32-bit call" },
		{ "filesystem", "delete /*" },
		{ "filesystem", "write /usr/lib/x" },
		{ "filesystem", "write /opt/../etc/x" },
		{ "filesystem", "execute /dev/shm/x" },
		{ "filesystem", "(others)" },
		{ "of-a-later-runa", "thing" },
	};

	FOR_EACH_ROW (denial, denials) {
		begin_log();
		deny((*denial)[0], (*denial)[1]);
		assert_string_equal(suggested(), NOTHING);
		assert_int_equal(made.unsolved.len, 1);
	}
}

static void a_flood_of_denials_stays_within_the_policy_s_limits(void **state UNUSED)
{
	begin_log();
	for (int i = 0; i < 2000; i++) {
		deny("network", mem_format(&arena, "host%d.test", i));
		deny("filesystem", mem_format(&arena, "write /opt/%d/file", i));
	}
	suggested();
	assert_int_equal(made.policy.profiles.items[0].allow_hosts.len, HOST_MAX_RULES);
	assert_int_equal(made.policy.profiles.items[0].writable->paths.len, WRITABLE_MAX_PATHS);
	assert_int_equal(made.dangerous.len, HOST_MAX_RULES + WRITABLE_MAX_PATHS);
	assert_int_equal(made.unsolved.len, SUGGESTION_MAX_UNSOLVED);
}

static void a_call_is_allowed_by_the_key_that_refused_it(void **state UNUSED)
{
	struct profile *profile = begin_log()->profile;

	LIST_APPEND(&arena, profile->seccomp.deny, "uname");
	deny("seccomp", "uname");
	assert_string_equal(suggested(), "{\"seccomp\":{\"allow\":[\"uname\"]},\"extends\":\"agent\"}");
	assert_int_equal(made.dangerous.len, 0);

	begin_log()->profile->seccomp.deny_setid_modes = true;
	deny("seccomp", "fchmod");
	assert_string_equal(suggested(), "{\"seccomp\":{\"denySetidModes\":false},\"extends\":\"agent\"}");
	assert_int_equal(made.dangerous.len, 1);

	lines.items[0].settings->sandbox = true;
	assert_string_equal(suggested(), NOTHING);
}

static void a_request_is_allowed_by_a_rule_for_itself_alone(void **state UNUSED)
{
	static const char *const refused[] = {
		"GET https://site.test/a*",     "* https://site.test/b",      "GET,PUT https://site.test/b",
		"GET https://site.test/b/../c", "GET https://site.test/b?c",  "TRACE https://site.test/b",
		"GET https://site.test/a",      "GET https://site.test:22/b", "denied.test",
	};
	struct logged_settings *settings = begin_log();

	settings->sandbox = true;
	LIST_APPEND(&arena, settings->profile->allow_urls, "GET https://site.test/a");
	settings->profile->deny_hosts = text_split(&arena, "site.test:22 denied.test:443", " ");
	FOR_EACH_ROW (what, refused)
		deny("network", *what);
	deny("network", mem_format(&arena, "GET https://site.test/%0998d...", 0));
	assert_string_equal(suggested(), NOTHING);
	assert_int_equal(made.unsolved.len, ARRAY_LEN(refused) + 1);

	deny("network", "POST https://site.test/@a%2Fb");
	deny("network", "site.test:443 with an encrypted TLS hello");
	assert_string_equal(suggested(), "{\"extends\":\"agent\",\"allowUrls\":[\"GET https://site.test/a\","
	                                 "\"POST https://site.test/@a%2Fb\"],\"allowEch\":true}");
	assert_string_equal(text_join(&arena, &made.flags, "|"),
	                    "--allow-url|POST https://site.test/@a%2Fb|--allow-ech");
	assert_int_equal(made.dangerous.len, 2);
}

static void inspected_hosts_count_against_the_limit(void **state UNUSED)
{
	struct profile *profile = begin_log()->profile;

	LIST_APPEND(&arena, profile->allow_urls, "GET https://*.site.test/");
	for (int i = 0; i < 200; i++) {
		deny("network", mem_format(&arena, "host%d.test", i));
		deny("network", mem_format(&arena, "PUT https://host%d.site.test/", i));
	}
	suggested();
	assert_int_equal(made.dangerous.len, HOST_MAX_RULES - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_no_policy_can_allow_is_not_suggested),
		cmocka_unit_test(a_flood_of_denials_stays_within_the_policy_s_limits),
		cmocka_unit_test(a_call_is_allowed_by_the_key_that_refused_it),
		cmocka_unit_test(a_request_is_allowed_by_a_rule_for_itself_alone),
		cmocka_unit_test(inspected_hosts_count_against_the_limit),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	oci_arena_free(&arena);
	return failed;
}
