#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <string.h>
#include <sys/param.h>

#include "base/list.h"
#include "base/text.h"
#include "mcp/redactor.h"
#include "mcp/secret_match.h"

/* Tokens are put together here, so that a secret scanner finds none in this file. */
#define BODY "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
#define KEY_LINE BODY "+/" BODY
#define MARKER(edge, kind) "-----" edge " " kind " KEY-----"
#define BEGIN MARKER("BEGIN", "RSA PRIVATE")
#define END MARKER("END", "RSA PRIVATE")

/* What stands between ^ and ^ is a secret. */
static const char *const with_secrets[] = {
	"password=^hunter2^",
	"password=^letmein^ user=me\n",
	"DB_PASSWORD=^a&b(c^\r\n",
	"export API_KEY=\"^x^\"",
	"GITHUB_TOKEN=^abc^\nMYSQL_PWD=^abc^\n",
	"  password: ^letmein^\n",
	"Password: ^hunter2^\n",
	"token: ^abc123^",
	"password = ^letmein^\n",
	"password: ^LetMeIn^\n",
	"secret=^mysecret^ password=^!abc1^",
	"secret = ^p@ss!word^\n",
	"aws_secret_access_key = ^wJalr/K7MDENG+bPxRfi^\n",
	"DB_PASSWORD='^$ecr3tP4ss^' password: '^$ecretive^'",
	"password: ^&Xk29fjs8Hq2^\n",
	"--api-key=^abcd1234^ -v",
	"{\"api_key\": \"^abc^\", \"clientSecret\":\"^d\\\"e^\"}",
	"{\\\"password\\\":\\\"^abc^\\\"}",
	"password = '^correct horse^'",
	"env['API_TOKEN'] = b'^abc^'",
	":password => \"^abc^\"",
	"apiKey := \"^abc^\"",
	"Server=a;Password=^abc123^;User=b",
	"GET /?access_token=^abc^&page=2",
	"_authToken=^" BODY "^",
	"Authorization: Bearer ^abc^\r\n",
	"-H 'authorization: Basic ^dTpw==^'",
	"{\"Authorization\": \"token ^abc^\"}",
	"sent Bearer ^" BODY "^.",
	"postgres://me:^p@ss^@db.test:5432/a@b",
	"https://^" BODY "^@git.test/",
	"https://^" BODY ":x-oauth-basic^@git.test/",
	"redis://:^abc^@db.test",
	BEGIN "\n^" KEY_LINE "^\n^" KEY_LINE "^\n^abc=^\n" END "\nnext\n",
	BEGIN "\r\nProc-Type: 4,ENCRYPTED\r\n\r\n^" KEY_LINE "^\r\n" END,
	"+" BEGIN "\n+^" KEY_LINE "^\n+^abcd^\n+" END,
	"\"" BEGIN "\\n^" KEY_LINE "^\\n^abcd^\\n" END "\\n\"",
	"1\t" BEGIN "\n2\t^" KEY_LINE "^\n3\t^abcd^",
};

static const char *const without_secrets[] = {
	"token = next_token(p);",
	"password: str\n",
	"password: string\n",
	"token: Token\n",
	"password: SecretStr\n",
	"    password = answer\n",
	"token = lexer::current;",
	"secret: Option<String>,",
	"self.password = password\n",
	"connect(password=password, token=self.token)",
	"    token=value,\n",
	"def f(password=None, token=''):",
	"if (token == other1) token = tokens[0];",
	"token = lexer->current;",
	"password = getpass(\"Password: \") or ask(\"x\")",
	"url + \"?token=\" + token + \"&a\"",
	"token = \"name\"",
	"TOKEN=$(cat file) PASSWORD=\"$1\" SECRET=${SECRET}",
	"token: ${{ secrets.TOKEN }}",
	"password: '${password}' secret: '$DB_SECRET' token='$(cat a)' password='$password' SECRET='$1'",
	"TOKEN=$AWS_S3_K8S_V2 password: !Ref Password2\n",
	"private_key = /home/Alice/Keys/server2024key\n",
	"token = *base64Value; secret = !utf8ToB64(x); Token::Utf8ToB64",
	"\"?token=\"+sha256Token+\"&a\"",
	"max_tokens=4096",
	"PASSWORD = \"password\"",
	"Token::Identifier",
	"error: bad password: try again\n",
	"PWD=/home/me bypass=abc123",
	"Authorization: Bearer $TOKEN",
	"a Bearer token",
	"--secret=name=TOKEN,host=a.test",
	"https://a.test:8080/me@b ssh://git@a.test https://me:${PASSWORD}@a.test",
	"task-0123456789abcdefghijklmn sk-learn-is-not-a-key-at-all npm_config_registry ASIAN eyJhbGciOiJIUzI1NiJ9 x",
	("if (line == \"" BEGIN "\")\n\treturn parse\n"),
	(MARKER("BEGIN", "PUBLIC") "\n" KEY_LINE "\n"),
	"\xff\x80 é",
};

struct output {
	size_t length;
	char text[1024];
};

static void collect(const char *data, size_t length, void *context)
{
	struct output *output = context;

	assert_true(length < sizeof(output->text) - output->length);
	memcpy(output->text + output->length, data, length);
	output->length += length;
}

static void assert_redacts(const char *input, size_t first, size_t step, const char *expected)
{
	struct output output = { 0 };
	struct redactor *redactor = redactor_create(collect, &output);
	size_t length = strlen(input);

	redactor_feed(redactor, input, first);
	for (size_t at = first; at < length; at += step)
		redactor_feed(redactor, input + at, MIN(step, length - at));
	redactor_finish(redactor);
	redactor_free(redactor);
	assert_string_equal(output.text, expected);
}

static void assert_marked(const char *marked)
{
	autoarena struct oci_arena arena = { 0 };
	char *rest = mem_strdup(&arena, marked);
	const char *input = "", *expected = "";

	for (bool secret = false; rest; secret = !secret) {
		const char *part = strsep(&rest, "^");

		input = mem_format(&arena, "%s%s", input, part);
		expected = mem_format(&arena, "%s%s", expected, secret ? "[redacted]" : part);
	}
	for (size_t split = 0; split <= strlen(input); split++) {
		assert_redacts(input, split, strlen(input), expected);
		assert_redacts(input, 0, split + 1, expected);
	}
}

static void secrets_are_replaced_however_the_stream_is_split(void **state __attribute__((unused)))
{
	FOR_EACH_ROW (text, with_secrets)
		assert_marked(*text);
}

static void code_and_prose_are_unchanged(void **state __attribute__((unused)))
{
	FOR_EACH_ROW (text, without_secrets)
		assert_marked(*text);
}

static void tokens_are_found_without_a_label(void **state __attribute__((unused)))
{
	autoarena struct oci_arena arena = { 0 };
	const char *const prefixes[] = { "ghp_",          "github_pat_", "glpat-",
		                         "xoxb-",         "sk-",         "sk-proj-",
		                         "sk-ant-api03-", "AIza",        "sk_live_",
		                         "npm_",          "pypi-AgE",    "eyJhbGciOiJub25lIn0.eyJ9." };
	const char *const before[] = { "", "a ", "\"a\\n", "key%3D", "\033[1;31m" };

	FOR_EACH_ROW (prefix, prefixes)
		FOR_EACH_ROW (text, before)
			assert_marked(mem_format(&arena, "%s^%s" BODY "^, b", *text, *prefix));
	assert_marked(mem_format(&arena, "id ^%s%s^", "AKIA", "0123456789ABCDEF"));
}

static void a_random_value_may_start_with_any_sign(void **state __attribute__((unused)))
{
	autoarena struct oci_arena arena = { 0 };
	const char *const words[] = { "Xk29fjs8Hq2", "Xk29fjs8Hq2LmZwJalrXUtnFEMI/K7MDENG+bPxR" };
	const char *const around[][2] = { { "SECRET_KEY=\"", "\"" }, { "\"SecretAccessKey\": \"", "\"," },
		                          { "secret_key = ", "\n" }, { "password: ", "\n" },
		                          { "token=", " a" },        { "PASSWORD=", "" } };

	for (const char *sign = "!#$%()*+,-./:;<=>?@[]_{|}~"; *sign; sign++)
		FOR_EACH_ROW (word, words)
			FOR_EACH_ROW (text, around)
				assert_marked(mem_format(&arena, "%s^%c%s^%s", (*text)[0], *sign, *word,
				                         (*text)[1]));
}

static void a_prompt_is_not_held(void **state __attribute__((unused)))
{
	const char *const prompts[] = {
		"Password: ", "Password:",       ">>> ",   "$ ",
		"token=",     "Continue? [y/N]", "(gdb) ", "Password for 'https://me@a.test': ",
		"sqlite> ",   "Downloading"
	};

	FOR_EACH_ROW (prompt, prompts) {
		struct output output = { 0 };
		struct redactor *redactor = redactor_create(collect, &output);

		redactor_feed(redactor, *prompt, strlen(*prompt));
		assert_string_equal(output.text, *prompt);
		redactor_free(redactor);
	}
}

static void a_secret_may_be_longer_than_what_is_held(void **state __attribute__((unused)))
{
	autoarena struct oci_arena arena = { 0 };
	const char *const starts[] = { "password=", "password: \"" };
	size_t length = 100 * SECRET_LOOKAHEAD;
	const char *value = memset(mem_array(&arena, length + 1, 1), 'x', length);

	FOR_EACH_ROW (start, starts) {
		const char *input = mem_format(&arena, "%s%s\" a\n", *start, value);
		const char *expected = mem_format(&arena, "%s[redacted]\" a\n", *start);

		assert_redacts(input, 0, 1, expected);
		assert_redacts(input, 0, strlen(input), expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secrets_are_replaced_however_the_stream_is_split),
		cmocka_unit_test(code_and_prose_are_unchanged),
		cmocka_unit_test(tokens_are_found_without_a_label),
		cmocka_unit_test(a_random_value_may_start_with_any_sign),
		cmocka_unit_test(a_prompt_is_not_held),
		cmocka_unit_test(a_secret_may_be_longer_than_what_is_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
