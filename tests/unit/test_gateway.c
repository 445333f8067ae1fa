#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/list.h"
#include "base/text.h"
#include "gateway/answer.h"
#include "gateway/host_port.h"
#include "policy/addresses.h"

/* The address and the port, or the error. */
static const char *listen_on(struct oci_arena *arena, const char *text, bool has_tls)
{
	char address[INET6_ADDRSTRLEN];
	struct host_port place;
	struct error err;

	if (host_port_parse_listen(arena, text, has_tls, &place, &err) < 0)
		return mem_strdup(arena, err.message);
	return mem_format(arena, "%s %u", address_text(&place.address, address), place.port);
}

static void only_loopback_is_served_without_tls(void **state __attribute__((unused)))
{
	static const struct {
		const char *text, *expected;
		bool is_loopback;
	} examples[] = {
		{ "127.0.0.1:8080", "127.0.0.1 8080", true },
		{ "127.9.8.7:65535", "127.9.8.7 65535", true },
		{ "LocalHost:0", "127.0.0.1 0", true },
		{ "[::1]:80", "::1 80", true },
		{ "[::ffff:127.0.0.1]:80", "127.0.0.1 80", true },
		{ "0.0.0.0:443", "0.0.0.0 443", false },
		{ "[::]:443", ":: 443", false },
		{ "192.0.2.1:443", "192.0.2.1 443", false },
		{ "[::ffff:192.0.2.1]:443", "192.0.2.1 443", false },
		{ "[::127.0.0.1]:443", "::127.0.0.1 443", false },
	};
	autoarena struct oci_arena arena = { 0 };

	FOR_EACH_ROW (example, examples) {
		const char *plain = listen_on(&arena, example->text, false);

		assert_string_equal(listen_on(&arena, example->text, true), example->expected);
		if (example->is_loopback)
			assert_string_equal(plain, example->expected);
		else
			assert_non_null(strstr(plain, "add --tls-cert and --tls-key"));
	}
}

static void a_malformed_address_is_refused(void **state __attribute__((unused)))
{
	static const char *const texts[] = {
		"",
		"8080",
		":8080",
		"127.0.0.1",
		"127.0.0.1:",
		"127.0.0.1:65536",
		"127.0.0.1:-1",
		"127.0.0.1:80x",
		"127.1:80",
		"::1:80",
		"[::1]",
		"[::1",
		"[::1]80",
		"[127.0.0.1]:80",
		"[localhost]:80",
		"[]:80",
		"localhost.test:80",
		"http://127.0.0.1:80",
	};
	autoarena struct oci_arena arena = { 0 };

	FOR_EACH_ROW (text, texts)
		assert_non_null(strstr(listen_on(&arena, *text, true), "is not ADDR:PORT"));
}

static void a_name_that_only_looks_like_loopback_is_not(void **state __attribute__((unused)))
{
	static const char *const texts[] = { "localhost.test",   "127.0.0.1.test:80",
		                             "localhost@a.test", "localhost:80@a.test",
		                             "a.test/localhost", "localhost:80/",
		                             "0.0.0.0" };
	autoarena struct oci_arena arena = { 0 };
	struct host_port place;

	assert_true(host_port_parse(&arena, "localhost", &place) && host_port_is_loopback(&place));
	FOR_EACH_ROW (text, texts)
		assert_false(host_port_parse(&arena, *text, &place) && host_port_is_loopback(&place));
}

static void a_tool_server_chooses_no_other_status_and_no_header(void **state __attribute__((unused)))
{
	static const struct post_answer good[] = { { 200, 1, "aZ09" }, { 200, 0, "" }, { 202, 0, "" },
		                                   { 400, 0, "" },     { 404, 0, "" }, { 413, 0, "" } };
	static const struct post_answer bad[] = { { 0, 0, "" },      { 101, 0, "" },
		                                  { 302, 0, "" },    { 401, 0, "" },
		                                  { 202, 1, "" },    { 200, 0, "a\r\nSet-Cookie: b" },
		                                  { 200, 0, "\xe9" } };
	struct post_answer full = { .status = 200 };

	FOR_EACH_ROW (answer, good)
		assert_true(post_answer_is_valid(answer));
	FOR_EACH_ROW (answer, bad)
		assert_false(post_answer_is_valid(answer));
	memset(full.session, 'a', SESSION_SIZE - 1);
	assert_true(post_answer_is_valid(&full));
	full.session[SESSION_SIZE - 1] = 'a';
	assert_false(post_answer_is_valid(&full));
}

/* Feeds the text in pieces of one size, and takes it out with so much room at a time. */
static const char *convert(struct oci_arena *arena, struct answer_body *body, const char *text, size_t piece,
                           size_t room)
{
	const char *whole = "";
	char *out = test_malloc(room);

	for (body->input = text; *body->input;) {
		if (!body->length)
			body->length = strnlen(body->input, piece);

		size_t length = answer_body_copy(body, out, room);
		assert_in_range(length, 1, room);
		whole = mem_format(arena, "%s%.*s", whole, (int)length, out);
	}
	test_free(out);
	return whole;
}

static void each_line_is_one_event_however_it_is_cut(void **state __attribute__((unused)))
{
	static const char lines[] = "{}\n{\"a line that is longer than the room\":\r1}\n[]\n";
	autoarena struct oci_arena arena = { 0 };

	for (size_t piece = 1; piece < sizeof(lines); piece++)
		for (size_t room = ANSWER_MIN_ROOM; room < 4 * (size_t)ANSWER_MIN_ROOM; room++) {
			struct answer_body body = { .streams = true };

			assert_string_equal(
				convert(&arena, &body, lines, piece, room),
				"event: message\ndata: {}\n\n"
				"event: message\ndata: {\"a line that is longer than the room\": 1}\n\n"
				"event: message\ndata: []\n\n");
			assert_true(answer_body_is_whole(&body));
		}
}

static void a_body_neither_ends_nor_takes_a_comment_within_a_line(void **state __attribute__((unused)))
{
	struct answer_body json = { .streams = false }, stream = { .streams = true };
	autoarena struct oci_arena arena = { 0 };
	char out[ANSWER_MIN_ROOM] = "";

	assert_false(answer_body_is_whole(&json));
	assert_int_equal(answer_body_keep_alive(&json, out, sizeof(out)), 0);
	assert_string_equal(convert(&arena, &json, "{}\n", 2, sizeof(out)), "{}\n");
	assert_true(answer_body_is_whole(&json));

	assert_true(answer_body_is_whole(&stream));
	assert_int_equal(answer_body_keep_alive(&stream, out, sizeof(out)), 3);
	assert_string_equal(out, ":\n\n");
	convert(&arena, &stream, "{}\n{", 2, sizeof(out));
	assert_false(answer_body_is_whole(&stream));
	assert_int_equal(answer_body_keep_alive(&stream, out, sizeof(out)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_loopback_is_served_without_tls),
		cmocka_unit_test(a_malformed_address_is_refused),
		cmocka_unit_test(a_name_that_only_looks_like_loopback_is_not),
		cmocka_unit_test(a_tool_server_chooses_no_other_status_and_no_header),
		cmocka_unit_test(each_line_is_one_event_however_it_is_cut),
		cmocka_unit_test(a_body_neither_ends_nor_takes_a_comment_within_a_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
