/* Secrets that are known by their form: the tokens of well-known services, JWTs and private keys. */
#include "mcp/secret_match.h"

#include "base/list.h"

#define MIN_JWT_HEADER 12
#define MAX_KEY_HEADER 48
#define LONG_KEY_LINE 40
/* Room for the Proc-Type and DEK-Info lines of an encrypted key, with the file name that grep puts first. */
#define KEY_REACH 256

static bool is_upper_or_digit(int byte)
{
	return (byte >= 'A' && byte <= 'Z') || secret_is_digit(byte);
}

static bool is_base64(int byte)
{
	return secret_is_alnum(byte) || byte == '+' || byte == '/' || byte == '=';
}

static bool is_base64url(int byte)
{
	return secret_is_alnum(byte) || byte == '-' || byte == '_';
}

static bool is_dotted(int byte)
{
	return is_base64url(byte) || byte == '.';
}

static const struct shape {
	char prefix[12];
	size_t shortest; /* of what follows the prefix */
	bool (*accepts)(int byte);
} shapes[] = {
	/* GitHub */
	{ "ghp_", 20, secret_is_alnum },
	{ "gho_", 20, secret_is_alnum },
	{ "ghu_", 20, secret_is_alnum },
	{ "ghs_", 20, secret_is_alnum },
	{ "ghr_", 20, secret_is_alnum },
	{ "github_pat_", 22, is_base64url },
	/* GitLab */
	{ "glpat-", 20, is_dotted },
	{ "gldt-", 20, is_dotted },
	{ "glrt-", 20, is_dotted },
	{ "glptt-", 20, is_dotted },
	/* AWS */
	{ "AKIA", 16, is_upper_or_digit },
	{ "ASIA", 16, is_upper_or_digit },
	/* Slack */
	{ "xoxa-", 16, is_base64url },
	{ "xoxb-", 16, is_base64url },
	{ "xoxp-", 16, is_base64url },
	{ "xoxr-", 16, is_base64url },
	{ "xoxs-", 16, is_base64url },
	{ "xapp-", 16, is_base64url },
	/* Anthropic and OpenAI */
	{ "sk-ant-", 20, is_base64url },
	{ "sk-proj-", 20, is_base64url },
	{ "sk-svcacct-", 20, is_base64url },
	{ "sk-admin-", 20, is_base64url },
	{ "sk-", 20, secret_is_alnum },
	/* Google */
	{ "AIza", 30, is_base64url },
	{ "GOCSPX-", 20, is_base64url },
	{ "ya29.", 20, is_dotted },
	/* Stripe */
	{ "sk_live_", 16, secret_is_alnum },
	{ "sk_test_", 16, secret_is_alnum },
	{ "rk_live_", 16, secret_is_alnum },
	{ "rk_test_", 16, secret_is_alnum },
	{ "whsec_", 24, is_base64 },
	/* npm and PyPI */
	{ "npm_", 30, secret_is_alnum },
	{ "pypi-AgE", 30, is_base64url },
};

/* A letter or digit before a word may be the end of an escape: \n, %3D, or a colour such as ESC[1;31m. */
static bool follows_escape(const char *at)
{
	const char *before = at - 2;

	if (*before == '\\' || (at[-3] == '%' && secret_is_digit(*before)))
		return true;
	if (at[-1] != 'm' && at[-1] != 'K')
		return false;
	while (at - before < 24 && (secret_is_digit(*before) || *before == ';'))
		before--;
	return before[0] == '[' && before[-1] == '\033';
}

/* eyJ is {" in base64. None starts inside the header of another, so no byte is searched for the dot twice. */
static bool match_jwt(struct secret_cursor *cursor, struct secret *secret)
{
	if (cursor->at[-1] == '-' || cursor->at[-1] == '_' || !secret_peek_text(cursor, 0, "eyJ"))
		return false;

	size_t dot = secret_span(cursor, 0, SECRET_LOOKAHEAD - 2, is_base64url);

	*secret = (struct secret){ 0, dot, is_dotted };
	return dot >= MIN_JWT_HEADER && secret_peek_text(cursor, dot, ".e");
}

bool secret_match_token(struct secret_cursor *cursor, struct secret *secret)
{
	char first = *cursor->at;

	if (!secret_is_letter(first) || (secret_is_alnum(cursor->at[-1]) && !follows_escape(cursor->at)))
		return false;
	if (first == 'e')
		return match_jwt(cursor, secret);
	FOR_EACH_ROW (shape, shapes) {
		if (*shape->prefix != first || !secret_peek_text(cursor, 0, shape->prefix))
			continue;

		size_t start = strlen(shape->prefix), end = start + shape->shortest;

		*secret = (struct secret){ 0, end, shape->accepts };
		if (secret_span(cursor, start, end, shape->accepts) == end)
			return true;
	}
	return false;
}

/* The n of \n in a string, and the + that a patch puts before a line, are not part of the key. */
static bool is_key_byte(const char *at)
{
	return is_base64(*at) && at[-1] != '\\' && !(*at == '+' && at[-1] == '\n');
}

/* A program may only mention a header. So a short run counts only next to the key, at the end of a line. */
bool secret_match_key_line(struct secret_cursor *cursor, struct secret_key_state key, struct secret *secret)
{
	if (!key.reach || !is_key_byte(cursor->at) || is_key_byte(cursor->at - 1))
		return false;

	size_t end = secret_span(cursor, 0, LONG_KEY_LINE, is_base64);

	*secret = (struct secret){ 0, end, is_base64 };
	if (end == LONG_KEY_LINE)
		return true;

	int next = secret_peek(cursor, end);

	return key.adjacent && end >= 4 &&
	       (next < 0 || secret_byte_in(next, "\r\n\\\"'") ||
	        secret_peek_text(cursor, end + (next == ' '), "--"));
}

static bool ends_with(const char *end, const char *text)
{
	return memcmp(end - strlen(text), text, strlen(text)) == 0;
}

static bool ends_key_header(const char *end)
{
	if (!ends_with(end, "PRIVATE KEY-----") && !ends_with(end, "PRIVATE KEY BLOCK-----"))
		return false;

	const char *start = end - strlen("-----");

	while (end - start < MAX_KEY_HEADER && start[-1] != '-')
		start--;
	return memcmp(start, "BEGIN ", strlen("BEGIN ")) == 0;
}

void secret_key_pass_line(struct secret_key_state *key)
{
	*key = (struct secret_key_state){ KEY_REACH, true };
}

void secret_key_pass_byte(struct secret_key_state *key, const char *at)
{
	if (*at == '-' && ends_key_header(at + 1)) {
		secret_key_pass_line(key);
	} else if (key->reach) {
		key->reach = ends_with(at + 1, "---END") ? 0 : key->reach - 1;
		key->adjacent &= !secret_is_letter(*at) || at[-1] == '\\';
	}
}
