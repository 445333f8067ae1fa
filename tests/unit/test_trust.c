#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/list.h"
#include "base/text.h"
#include "container/program.h"
#include "rootfs/trust_variables.h"

#define BUNDLE TRUST_DIR "/" TRUST_BUNDLE
#define JAVA_STORE "-Djavax.net.ssl.trustStore=" TRUST_DIR "/" TRUST_JAVA

static struct oci_strings first_env(struct oci_arena *arena, const char *given)
{
	struct oci_strings env = text_split(arena, given, "|");

	trust_set_variables(arena, &env);
	return env;
}

static void a_second_call_changes_nothing(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings env =
		first_env(&arena, "JAVA_TOOL_OPTIONS=-Xmx1g|PIP_CERT=/own.pem|GIT_SSL_CAINFO=");
	const char *once = text_join(&arena, &env, "|");

	(void)state;
	assert_string_equal(environment_get(&env, "JAVA_TOOL_OPTIONS"), "-Xmx1g " JAVA_STORE);
	assert_string_equal(environment_get(&env, "GIT_SSL_CAINFO"), BUNDLE);
	trust_set_variables(&arena, &env);
	assert_string_equal(text_join(&arena, &env, "|"), once);
}

static void an_own_bundle_reaches_the_programs_that_would_have_read_it(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings env = first_env(&arena, "SSL_CERT_FILE=/first.pem|SSL_CERT_FILE=/own.pem");
	struct own_bundles own = trust_own_bundles(&arena, &env);

	(void)state;
	assert_int_equal(own.len, 1);
	assert_string_equal(own.items[0].path, "/own.pem");

	const char *copy = mem_format(&arena, TRUST_DIR "/%s", own.items[0].copy);
	assert_string_equal(environment_get(&env, "SSL_CERT_FILE"), copy);
	assert_string_equal(environment_get(&env, "CURL_CA_BUNDLE"), copy);
	assert_string_equal(environment_get(&env, "GIT_SSL_CAINFO"), BUNDLE);
}

static void an_exec_keeps_only_what_it_chose(void **state)
{
	static const char given[] = "PIP_CERT=/own.pem|GIT_SSL_CAINFO=/own.pem";
	autoarena struct oci_arena arena = { 0 };
	const struct oci_strings firsts[] = { text_split(&arena, given, "|"), first_env(&arena, given) };

	(void)state;
	FOR_EACH_ROW (first, firsts) {
		struct oci_strings env =
			text_split(&arena,
		                   "PIP_CERT=/own.pem|GIT_SSL_CAINFO=/chosen.pem|SSL_CERT_FILE=/chosen.pem|"
		                   "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=/chosen",
		                   "|");

		trust_set_exec_variables(&arena, &env, first);
		assert_string_equal(environment_get(&env, "PIP_CERT"), TRUST_DIR "/PIP_CERT.crt");
		assert_string_equal(environment_get(&env, "GIT_SSL_CAINFO"), "/chosen.pem");
		assert_string_equal(environment_get(&env, "SSL_CERT_FILE"), "/chosen.pem");
		assert_null(environment_get(&env, "CURL_CA_BUNDLE"));
		assert_string_equal(environment_get(&env, "REQUESTS_CA_BUNDLE"), BUNDLE);
		assert_string_equal(environment_get(&env, "JAVA_TOOL_OPTIONS"),
		                    "-Djavax.net.ssl.trustStore=/chosen");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_second_call_changes_nothing),
		cmocka_unit_test(an_own_bundle_reaches_the_programs_that_would_have_read_it),
		cmocka_unit_test(an_exec_keeps_only_what_it_chose),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
