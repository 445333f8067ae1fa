/* URL rules, and the form in which a path is judged. */
#include "policy_support.h"

#include "base/text.h"
#include "policy/urls.h"

#define UNUSED __attribute__((unused))

static struct oci_arena arena;

static const char *resolved(const char *path)
{
	const char *fault = NULL, *result = url_path_resolve(&arena, path, &fault);

	return result ? result : fault;
}

static void a_path_has_one_form(void **state UNUSED)
{
	static const char *const rows[][2] = {
		{ "/", "/" },
		{ "/a/b/c/./../../g", "/a/g" },
		{ "/a/.", "/a/" },
		{ "/a/b/..", "/a/" },
		{ "/../../a", "/a" },
		{ "/..", "/" },
		{ "/a//../b", "/a/b" },
		{ "//a//", "//a//" },
		{ "/a/%2e%2E/b", "/b" },
		{ "/a/.%2e", "/" },
		{ "/.a/..b/c../...", "/.a/..b/c../..." },
		{ "/%41%7e%2d%5F", "/A~-_" },
		{ "/%3a%2a%20%25%3f%23", "/%3A%2A%20%25%3F%23" },
		{ "/@scope%2fname", "/@scope%2Fname" },
		{ "/files/a%2F.b%2Fc.txt", "/files/a%2F.b%2Fc.txt" },
		{ "/a;b=c/d", "/a;b=c/d" },
		{ "/caf\xc3\xa9/%c0", "/caf%C3%A9/%C0" },
		{ "/%25%34%31", "/%2541" },
	};

	FOR_EACH_ROW (row, rows) {
		assert_string_equal(resolved((*row)[0]), (*row)[1]);
		assert_string_equal(resolved((*row)[1]), (*row)[1]);
	}
}

static void a_path_that_a_server_could_read_otherwise_is_refused(void **state UNUSED)
{
	static const char *const rows[][2] = {
		/* The fault; paths, between bars. */
		{ "no leading slash", "*|a/b|https://a.test/|%2Fa" },
		{ "a backslash", "/a\\b" },
		{ "a fragment", "/a#b" },
		{ "a query", "/a?b" },
		{ "a space", "/a b" },
		{ "a control character", "/a\tb|/a\r\n|/\x7f" },
		{ "an encoded control character", "/a%00|/%0d%0a|/%1F|/%7f" },
		{ "a % without two hex digits", "/%|/%4|/%4g|/%u002e|/%%32%65" },
		{ "a dot segment with parameters", "/a/..;/b|/a/.;x|/a/%2e%2e;x=y/b" },
		{ "an encoded dot segment",
		  "/a/..%2fb|/a%2f../b|/a%2F.|/a/..%5cb|/a%5c..|/a/%252e%252e/b|/a/..%252Fb|"
		  "/a/..%255Cb|/a/..%3Bx/b|/a%2F..;x/b|/a/%25%32%65/b|/a/..%3F|/a/..%2500" },
		{ "an overlong form of a dot or slash",
		  "/%c0%ae|/a%C0%AFb|/%e0%80%ae|/%f0%80%80%af|/%c1%9c|/\xc0\xae|/%25c0%25ae|/%fc%80%80%80%80%af" },
	};

	FOR_EACH_ROW (row, rows) {
		struct oci_strings paths = text_split(&arena, (*row)[1], "|");

		FOR_EACH (path, paths)
			assert_string_equal(resolved(*path), (*row)[0]);
	}
	assert_string_equal(resolved(""), "no leading slash");
	assert_int_equal(*resolved(mem_format(&arena, "/%0*d", URL_MAX_PATH - 1, 0)), '/');
	assert_string_equal(resolved(mem_format(&arena, "/%0*d", URL_MAX_PATH, 0)), "more than 8192 bytes");
	assert_string_equal(resolved(mem_format(&arena, "/%0*d\xff", URL_MAX_PATH - 2, 0)),
	                    "more than 8192 bytes");
}

static void a_bad_rule_says_what_to_write(void **state UNUSED)
{
	static const char *const rows[][2] = {
		{ "", "is not a rule" },
		{ "GET a.test/*", "is not a rule|https://HOST" },
		{ "https://a.test/*", "no method" },
		{ "G3T https://a.test/*", "not a method" },
		{ "GET,connect https://a.test/*", "CONNECT is never" },
		{ "TRACE https://a.test/*", "TRACE is never" },
		{ "GET http://a.test/*", "TLS only" },
		{ "GET https://a.test", "add /*" },
		{ "GET https://*/*", "not every host" },
		{ "GET https://*:8443/*", "not every host" },
		{ "GET https://10.0.0.1/*", "not a host name" },
		{ "GET https://a.test:0/*", "no valid port" },
		{ "GET https://a.test/a b", "a space" },
		{ "GET https://a.test/a#b", "a fragment" },
		{ "GET https://a.test/a?key=hunter2", "query|!hunter2" },
		{ "GET https://me:hunter2@a.test/*", "password|!hunter2" },
		{ "GET https://me:hunter2/x@a.test/*", "password|!hunter2" },
		{ "GET http://hunter2@a.test", "password|!hunter2" },
	};

	FOR_EACH_ROW (row, rows) {
		struct url_rule rule;
		struct error err;

		assert_int_equal(url_rule_parse(&arena, (*row)[0], &rule, &err), -1);
		expect_parts(&arena, err.message, (*row)[1]);
	}
}

static void a_request_must_match_in_every_part(void **state UNUSED)
{
	static const struct {
		const char *rule, *method, *name, *path;
		uint16_t port;
		bool allowed;
	} rows[] = {
		{ "GET https://a.test/x", "GET", "a.test", "/x", 443, true },
		{ "get, Put  HTTPS://A.test./%78", "PUT", "a.test", "/x", 443, true },
		{ "* https://a.test:8443/@s/*", "PATCH", "a.test", "/@s/", 8443, true },
		{ "GET https://*.a.test/*.git/*s", "GET", "b.a.test", "/o/r.git/info/refs", 443, true },
		{ "GET https://a.test/*%2f*", "GET", "a.test", "/%20%2Fb", 443, true },
		{ "GET https://a.test/x", "HEAD", "a.test", "/x", 443, false },
		{ "GET https://a.test/x", "get", "a.test", "/x", 443, false },
		{ "GET https://a.test/x", "*", "a.test", "/x", 443, false },
		{ "GET https://a.test/x", "GET", "a.test", "/x", 8443, false },
		{ "GET https://a.test/x", "GET", "a.test", "/x", 0, false },
		{ "GET https://a.test/x", "GET", "b.a.test", "/x", 443, false },
		{ "GET https://a.test/x", "GET", "a.test", "/x/", 443, false },
		{ "GET https://a.test/x", "GET", "a.test", "/X", 443, false },
		{ "GET https://a.test/x", "GET", "a.test", "/*", 443, false },
		{ "GET https://*.a.test/*", "GET", "a.test", "/", 443, false },
		{ "GET https://a.test/x/*", "GET", "a.test", "/x", 443, false },
		{ "GET https://a.test/x/*", "GET", "a.test", "/x%2Fy", 443, false },
		{ "GET https://a.test/*2F", "GET", "a.test", "/a%2F", 443, false },
		{ "GET https://a.test/*F", "GET", "a.test", "/%2F", 443, false },
		{ "GET https://a.test/%2A", "GET", "a.test", "/x", 443, false },
	};

	FOR_EACH_ROW (row, rows) {
		struct url_rule rule;
		const struct url_rules rules = { &rule, 1 };
		struct error err;

		assert_int_equal(url_rule_parse(&arena, row->rule, &rule, &err), 0);
		if (url_rules_allow(&rules, row->method, row->name, row->port, row->path) != row->allowed)
			FAIL_TEST("%s misjudges %s %s:%u%s", row->rule, row->method, row->name, row->port,
			          row->path);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_has_one_form),
		cmocka_unit_test(a_path_that_a_server_could_read_otherwise_is_refused),
		cmocka_unit_test(a_bad_rule_says_what_to_write),
		cmocka_unit_test(a_request_must_match_in_every_part),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	oci_arena_free(&arena);
	return failed;
}
