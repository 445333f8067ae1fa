#include "mcp/redactor.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/mem.h"
#include "mcp/secret_match.h"

#define CAPACITY (16 * SECRET_LOOKAHEAD)

struct redactor {
	void (*emit)(const char *data, size_t length, void *context);
	void *context;
	bool (*continues)(int byte); /* while the rest of a secret is being dropped */
	struct secret_key_state key;
	size_t held;
	char window[SECRET_LOOKBEHIND + CAPACITY]; /* the end of what has been judged, then what is held */
};

struct redactor *redactor_create(void (*emit)(const char *data, size_t length, void *context), void *context)
{
	struct redactor *redactor = mem_allocate(sizeof(*redactor));

	redactor->emit = emit;
	redactor->context = context;
	memset(redactor->window, '\n', SECRET_LOOKBEHIND);
	return redactor;
}

void redactor_free(struct redactor *redactor)
{
	free(redactor);
}

static void emit_range(struct redactor *redactor, const char *start, const char *end)
{
	if (start < end)
		redactor->emit(start, (size_t)(end - start), redactor->context);
}

static const char *drop_rest_of_secret(struct redactor *redactor, const char *at, const char *end)
{
	while (redactor->continues && at < end) {
		if (redactor->continues((unsigned char)*at))
			at++;
		else
			redactor->continues = NULL;
	}
	return at;
}

/* Most bytes are inside a word, where only the end of an escape can come before a secret. */
static bool may_start_secret(const char *at)
{
	return !secret_is_alnum(at[-1]) || at[-2] == '\\' || at[-3] == '%' || at[-1] == 'm' || at[-1] == 'K';
}

/* Emits what can be judged, and returns where the rest starts. */
static const char *scan(struct redactor *redactor, const char *at, const char *end, bool ended)
{
	const char *unsent = at = drop_rest_of_secret(redactor, at, end);

	while (at < end) {
		struct secret_cursor cursor = { at, end, false };
		struct secret secret;
		bool in_key = redactor->key.reach && secret_match_key_line(&cursor, redactor->key, &secret);
		bool found = in_key || (may_start_secret(at) && (secret_match_labelled(&cursor, &secret) ||
		                                                 secret_match_userinfo(&cursor, &secret) ||
		                                                 secret_match_token(&cursor, &secret)));

		if (cursor.starved && !ended)
			break;
		if (!found) {
			if (redactor->key.reach || *at == '-')
				secret_key_pass_byte(&redactor->key, at);
			at++;
			continue;
		}
		if (in_key)
			secret_key_pass_line(&redactor->key);
		emit_range(redactor, unsent, at + secret.start);
		redactor->emit(REDACTED, strlen(REDACTED), redactor->context);
		redactor->continues = secret.continues;
		unsent = at = drop_rest_of_secret(redactor, at + secret.end, end);
	}
	emit_range(redactor, unsent, at);
	return at;
}

static void scan_held(struct redactor *redactor, bool ended)
{
	const char *start = redactor->window + SECRET_LOOKBEHIND, *end = start + redactor->held;
	const char *rest = scan(redactor, start, end, ended);

	redactor->held = (size_t)(end - rest);
	memmove(redactor->window, rest - SECRET_LOOKBEHIND, SECRET_LOOKBEHIND + redactor->held);
}

void redactor_feed(struct redactor *redactor, const char *data, size_t length)
{
	while (length) {
		size_t taken = MIN(length, CAPACITY - redactor->held);

		memcpy(redactor->window + SECRET_LOOKBEHIND + redactor->held, data, taken);
		redactor->held += taken;
		data += taken;
		length -= taken;
		scan_held(redactor, false);
	}
}

void redactor_finish(struct redactor *redactor)
{
	scan_held(redactor, true);
}
