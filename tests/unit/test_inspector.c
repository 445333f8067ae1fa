#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "audit/log_line.h"
#include "base/list.h"
#include "inspector/scrubber.h"
#include "inspector/secret_value.h"

#define STREAM_BYTES 300

static unsigned seed;

static size_t draw(size_t below)
{
	return (size_t)rand_r(&seed) % below;
}

/* Of few letters, so that patterns occur, overlap and begin each other. */
static char *draw_text(struct oci_arena *arena, size_t length, const char *letters)
{
	char *text = mem_array(arena, length + 1, 1);

	for (size_t i = 0; i < length; i++)
		text[i] = letters[draw(strlen(letters))];
	return text;
}

static const char *replace_naively(struct oci_arena *arena, const struct scrubber *scrubber, const char *text)
{
	const char *result = "";

	while (*text) {
		const struct scrub_pattern *best = NULL;

		FOR_EACH (pattern, scrubber->patterns)
			if (strncmp(text, pattern->text, pattern->length) == 0 &&
			    (!best || pattern->length > best->length))
				best = pattern;
		result = best ? mem_format(arena, "%s%s", result, best->replacement)
		              : mem_format(arena, "%s%c", result, *text);
		text += best ? best->length : 1;
	}
	return result;
}

/* Each piece is a copy of its own, so that the sanitizer sees a read past its end. */
static const char *replace_in_pieces(struct oci_arena *arena, struct scrubber *scrubber, const char *text)
{
	const size_t length = strlen(text);
	const char *result = "";
	size_t taken = 0, arrived = 0, written;

	do {
		size_t more = draw(12);
		char out[16] = "";

		arrived = MIN(length, arrived + more);

		char *piece =
			memcpy(malloc(arrived - taken + !(arrived - taken)), text + taken, arrived - taken);
		struct scrub_input input = { piece, arrived - taken, arrived == length };

		written = scrubber_copy(scrubber, &input, out, 1 + draw(sizeof(out) - 1));
		taken = arrived - input.length;
		result = mem_format(arena, "%s%.*s", result, (int)written, out);
		free(piece);
	} while (written || arrived < length);
	assert_int_equal(taken, length);
	return result;
}

static void a_stream_is_scrubbed_like_the_whole_however_it_is_split(void **state)
{
	size_t changed = 0;

	(void)state;
	for (unsigned round = 0; round < 1000; round++) {
		autoarena struct oci_arena arena = { 0 };
		struct scrubber scrubber = { 0 };
		size_t length = STREAM_BYTES;

		seed = round;
		for (size_t count = draw(4); count > 0; count--)
			scrubber_add(&arena, &scrubber,
			             draw_text(&arena, SCRUBBER_GRAM + draw(5), round % 3 ? "ab" : "ab "),
			             draw_text(&arena, 1 + draw(20), "XYZ"));

		const char *text = draw_text(&arena, length, "aaaabbbb \n");
		const char *expected = replace_naively(&arena, &scrubber, text);
		assert_string_equal(scrubber_apply(&arena, &scrubber, text, &length), expected);
		assert_int_equal(length, strlen(expected));
		assert_string_equal(replace_in_pieces(&arena, &scrubber, text), expected);
		changed += strcmp(text, expected) != 0;
	}
	assert_true(changed > 500);
}

static size_t sent_at_once(const char *secret, const char *text)
{
	autoarena struct oci_arena arena = { 0 };
	struct scrubber scrubber = { 0 };
	char out[64];

	scrubber_add(&arena, &scrubber, secret, "placeholder");
	return scrubber_copy(&scrubber, &(struct scrub_input){ text, strlen(text), false }, out, sizeof(out));
}

static void what_is_held_back_tells_nothing_of_the_value(void **state)
{
	(void)state;
	assert_int_equal(sent_at_once("secret-value", "guess: sec"), strlen("guess: "));
	assert_int_equal(sent_at_once("secret-value", "guess: xyz"), strlen("guess: "));
	assert_int_equal(sent_at_once("secret-value", "data: sec\n\n"), strlen("data: sec\n\n"));
	assert_int_equal(sent_at_once("secret-value", "{\"a\":1}"), strlen("{\"a\":1}"));
	assert_int_equal(sent_at_once("secret value", "data: sec\n"), strlen("data: sec\n"));
}

static void a_wrapper_cannot_swallow_the_start_of_a_value(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct scrubber scrubber = { 0 };

	(void)state;
	scrubber_add(&arena, &scrubber, "secret-value", "placeholder");
	scrubber_add_wrapper(&arena, &scrubber, "user-secret-value-s", "original");
	for (seed = 0; seed < 100; seed++) {
		unsigned round = seed;

		assert_string_equal(replace_in_pieces(&arena, &scrubber,
		                                      "user-secret-value-s user-secret-value-secret-value"),
		                    "original user-placeholder-placeholder");
		seed = round;
	}
}

static void a_value_reads_the_same_however_it_was_typed(void **state)
{
	static const char *const texts[] = { "to ken",
		                             "to ken\n",
		                             "to ken\r\n",
		                             "\n  to ken \t\n\n",
		                             "\"to ken\"\r\n",
		                             "'to ken'\n",
		                             "\xef\xbb\xbfto ken\r\n" };
	autoarena struct oci_arena arena = { 0 };
	struct error err;

	(void)state;
	FOR_EACH_ROW (text, texts)
		assert_string_equal(secret_value_parse(&arena, *text, strlen(*text), &err), "to ken");
}

static void a_value_that_no_header_can_carry_is_refused_unquoted(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	const char *longest = mem_format(&arena, "%0*d", SECRET_MAX_BYTES, 0);
	const struct {
		const char *text;
		size_t length;
		const char *cause;
	} cases[] = {
		{ "", 0, "empty" },
		{ "\"\"\n", 3, "empty" },
		{ "zzz\n", 4, "too short" },
		{ "zzzz\nX-Other: 1", 15, "several lines" },
		{ "zzzz\0zzzz", 9, "control character" },
		{ mem_format(&arena, "z%s", longest), SECRET_MAX_BYTES + 1, "too long" },
	};
	struct error err;

	(void)state;
	assert_non_null(secret_value_parse(&arena, longest, SECRET_MAX_BYTES, &err));
	FOR_EACH_ROW (one, cases) {
		assert_null(secret_value_parse(&arena, one->text, one->length, &err));
		assert_non_null(strstr(err.message, one->cause));
		assert_null(strstr(err.message, "zzz"));
	}
}

static void a_request_keeps_its_status_in_the_log_however_long_its_path(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct audit_event event, again;

	(void)state;
	event_for_request(&event, "GET", "site.test:8443", mem_format(&arena, "/%05000d", 0), 404);

	struct log_line line = log_line_from_event(&arena, &event);
	assert_string_equal(line.type, "request");
	assert_string_equal(line.method, "GET");
	assert_string_equal(line.host, "site.test:8443");
	assert_string_equal(line.path + strlen(line.path) - 4, "0...");
	assert_int_equal(line.status, 404);
	assert_true(log_line_to_event(&line, &again));
	assert_string_equal(again.what, event.what);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_is_scrubbed_like_the_whole_however_it_is_split),
		cmocka_unit_test(what_is_held_back_tells_nothing_of_the_value),
		cmocka_unit_test(a_wrapper_cannot_swallow_the_start_of_a_value),
		cmocka_unit_test(a_value_reads_the_same_however_it_was_typed),
		cmocka_unit_test(a_value_that_no_header_can_carry_is_refused_unquoted),
		cmocka_unit_test(a_request_keeps_its_status_in_the_log_however_long_its_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
