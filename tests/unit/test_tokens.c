#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/list.h"
#include "base/text.h"
#include "gateway/tokens.h"

struct example {
	const char *text, *expected;
};

/* Each token as POSITION=TENANT=TOKEN, with | between them; or the error. */
static const char *parse(struct oci_arena *arena, const char *text, size_t length)
{
	struct oci_strings entries = { 0 };
	struct token_file file;
	struct error err;

	if (token_file_parse(arena, text, length, &file, &err) < 0)
		return mem_strdup(arena, err.message);
	FOR_EACH (token, file.tokens)
		LIST_APPEND(arena, entries,
		            mem_format(arena, "%zu=%s=%s", token->tenant, file.tenants.items[token->tenant],
		                       token->text));
	return text_join(arena, &entries, "|");
}

static void it_is_read_as_people_type_it(void **state __attribute__((unused)))
{
	static const char *const texts[] = {
		"a:token-one\nb:token-two\n",
		"a:token-one\r\nb:token-two",
		"a:token-one\rb:token-two\r",
		"\357\273\277a:token-one\n\357\273\277b:token-two\n",
		"\n \t\n# it's c:token-old\n  #more\na:token-one # Ann's\n\nb:token-two\t#\n\n",
		"  a : token-one \t\n\tb:\ttoken-two \n",
		"\"a:token-one\"\n' b: token-two ' # note\n",
		"\"a\":\"token-one\"\nb: 'token-two'\n",
	};
	autoarena struct oci_arena arena = { 0 };

	FOR_EACH_ROW (text, texts)
		assert_string_equal(parse(&arena, *text, strlen(*text)), "0=a=token-one|1=b=token-two");
}

static void a_tenant_may_have_several_tokens_of_any_visible_characters(void **state __attribute__((unused)))
{
	static const char text[] = "ann@a.test:12345678\nci_2:a:b#c+d/e==\nann@a.test:123456789\n";
	autoarena struct oci_arena arena = { 0 };

	assert_string_equal(parse(&arena, text, strlen(text)),
	                    "0=ann@a.test=12345678|1=ci_2=a:b#c+d/e==|0=ann@a.test=123456789");
}

static void an_error_names_the_line_and_quotes_nothing(void **state __attribute__((unused)))
{
	static const struct example examples[] = {
		{ "", "it has no token" },
		{ "# a:SECRET-1\n\n", "it has no token" },
		{ "\r\n\r\nSECRET-1\r\n", "line 3: it has no colon" },
		{ "a=SECRET-1", "line 1: it has no colon" },
		{ ":SECRET-1", "line 1: this is no tenant's name" },
		{ "a b:SECRET-1", "line 1: this is no tenant's name" },
		{ "\"a:SECRET-1", "line 1: this is no tenant's name" },
		{ "a:", "line 1: the token has fewer than 8" },
		{ "a:SECRET7", "line 1: the token has fewer than 8" },
		{ "SECRET-1:a", "line 1: the token has fewer than 8" },
		{ "a:Bearer SECRET-1", "line 1: the token has a space" },
		{ "a:\"SECRET-1", "line 1: the token has a space, a stray quote" },
		{ "a:SECRET-1\xc2\xa0",
		  "line 1: the token has a space, a stray quote or a character beyond ASCII" },
		{ "a:SECRET-1\n\nb:'SECRET-1'", "line 3: the token is also on line 1" },
		{ "a:SECRET-1\na:SECRET-1", "line 2: the token is also on line 1" },
	};
	autoarena struct oci_arena arena = { 0 };

	FOR_EACH_ROW (example, examples) {
		const char *message = parse(&arena, example->text, strlen(example->text));

		assert_string_equal(mem_strndup(&arena, message, strlen(example->expected)),
		                    example->expected);
		assert_null(strstr(message, "SECRET"));
	}
	assert_non_null(strstr(parse(&arena, "a\0:\0", 4), "save it as UTF-8"));
}

static bool takes(int tenants, int tokens, int name_length, int token_length)
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings lines = { 0 };
	struct token_file file;
	struct error err;

	for (int i = 0; i < tokens; i++)
		LIST_APPEND(&arena, lines,
		            mem_format(&arena, "%0*d:%0*d", name_length, i % tenants, token_length, i));

	const char *text = text_join(&arena, &lines, "\n");
	return token_file_parse(&arena, text, strlen(text), &file, &err) == 0;
}

static void each_limit_is_exact(void **state __attribute__((unused)))
{
	assert_true(takes(MAX_TENANTS, MAX_TOKENS, TENANT_MAX_LENGTH, TOKEN_MAX_LENGTH));
	assert_false(takes(MAX_TENANTS + 1, MAX_TENANTS + 1, 1, TOKEN_MIN_LENGTH));
	assert_false(takes(1, MAX_TOKENS + 1, 1, TOKEN_MIN_LENGTH));
	assert_false(takes(1, 1, TENANT_MAX_LENGTH + 1, TOKEN_MIN_LENGTH));
	assert_false(takes(1, 1, 1, TOKEN_MAX_LENGTH + 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_is_read_as_people_type_it),
		cmocka_unit_test(a_tenant_may_have_several_tokens_of_any_visible_characters),
		cmocka_unit_test(an_error_names_the_line_and_quotes_nothing),
		cmocka_unit_test(each_limit_is_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
