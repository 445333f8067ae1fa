/*
 * Secrets that are known by what stands before them. The label is found by looking back from the value, so a
 * prompt is never held. Programs use the same labels for variables, and most rules here tell code from data.
 */
#include "mcp/secret_match.h"

#include <strings.h>

#include "base/list.h"

#define MAX_BLANKS 40
#define MAX_NAME 64
#define MAX_VALUE 256 /* a longer one is judged by its start */
#define MIN_BARE_VALUE 6
#define MIN_RANDOM_VALUE 20
#define MIN_RANDOM_CHANGES 4

enum label_kind {
	LABEL_NONE,
	LABEL_TOKEN, /* also a parser's word */
	LABEL_KEY,
	LABEL_PASSWORD, /* its value may have spaces */
	LABEL_AUTHORIZATION,
};

struct label {
	enum label_kind kind;
	bool colon;     /* and not = */
	bool tight;     /* name=value, with no blank */
	bool at_margin; /* the name starts its line, as in an INI file */
	bool certain;   /* NAME=value in capitals, a URL's query, or an Authorization header */
};

struct value {
	const char *text;
	size_t length;
};

/* How a name ends. A _ also stands for - and for the change of case in apiKey. */
#define ENDING(text, kind)                                                                                   \
	{                                                                                                    \
		text, sizeof(text) - 1, kind                                                                 \
	}
static const struct ending {
	const char *text;
	size_t length;
	enum label_kind kind;
} endings[] = {
	ENDING("password", LABEL_PASSWORD),   ENDING("passwd", LABEL_PASSWORD),
	ENDING("passphrase", LABEL_PASSWORD), ENDING("_pass", LABEL_TOKEN),
	ENDING("_pwd", LABEL_TOKEN),          ENDING("_auth", LABEL_TOKEN),
	ENDING("secret", LABEL_KEY),          ENDING("secret_key", LABEL_KEY),
	ENDING("secret_key_base", LABEL_KEY), ENDING("api_key", LABEL_KEY),
	ENDING("access_key", LABEL_KEY),      ENDING("account_key", LABEL_KEY),
	ENDING("private_key", LABEL_KEY),     ENDING("encryption_key", LABEL_KEY),
	ENDING("signing_key", LABEL_KEY),     ENDING("access_token", LABEL_KEY),
	ENDING("api_token", LABEL_KEY),       ENDING("auth_token", LABEL_KEY),
	ENDING("refresh_token", LABEL_KEY),   ENDING("session_token", LABEL_KEY),
	ENDING("token", LABEL_TOKEN),         ENDING("authorization", LABEL_AUTHORIZATION),
};

static const char *const schemes[] = { "bearer", "basic", "token", "negotiate" };

/* Constants, types, and what a message says of a secret. */
static const char *const plain_words[] = {
	"eof",       "none",    "null",      "nil",     "true",    "false",   "yes",      "no",
	"undefined", "string",  "number",    "boolean", "object",  "unknown", "optional", "required",
	"missing",   "invalid", "incorrect", "expired", "include", "inherit",
};

static bool is_blank(int byte)
{
	return byte == ' ' || byte == '\t';
}

static bool is_quote(int byte)
{
	return byte == '"' || byte == '\'';
}

static bool is_name_byte(int byte)
{
	return secret_is_alnum(byte) || byte == '_';
}

static bool is_bare_byte(int byte)
{
	return byte > ' ' && !is_quote(byte) && byte != '`' && byte != '\\';
}

static bool is_query_byte(int byte)
{
	return is_bare_byte(byte) && byte != '&';
}

static bool is_quoted_byte(int byte)
{
	return byte >= ' ' && !is_quote(byte);
}

static bool has_ending(const char *end, const struct ending *ending)
{
	for (size_t i = ending->length; i--;) {
		if (ending->text[i] != '_') {
			if ((*--end | 0x20) != ending->text[i])
				return false;
		} else if (end[-1] == '_' || end[-1] == '-') {
			end--;
		} else if (!i) {
			return false;
		}
	}
	return true;
}

static const struct ending *find_ending(const char *end)
{
	if (!secret_is_letter(end[-1]) || !secret_is_letter(end[-2]) || !secret_is_letter(end[-3]))
		return NULL;
	FOR_EACH_ROW (ending, endings)
		if (has_ending(end, ending))
			return ending;
	return NULL;
}

static const char *before_blanks(const char *end)
{
	for (int i = 0; i < MAX_BLANKS && is_blank(end[-1]); i++)
		end--;
	return end;
}

/* The quote is escaped in JSON that is itself in a string. */
static const char *before_quote(const char *end)
{
	return is_quote(end[-1]) ? end - 1 - (end[-2] == '\\') : end;
}

static void read_name(const char *end, struct label *label)
{
	const char *start = end;
	bool capitals = true;

	for (; end - start < MAX_NAME && is_name_byte(start[-1]); start--)
		capitals &= start[-1] < 'a';
	label->certain = label->tight && (capitals || start[-1] == '?' || start[-1] == '&');
	label->at_margin = start[-1] == '\n';
}

/* The name and the =, :, := or => that end at value, but for blanks. */
static struct label find_label(const char *value)
{
	const char *sign = before_blanks(value) - 1;

	if ((*sign == '>' && sign[-1] == '=') || (*sign == '=' && sign[-1] == ':'))
		sign--;
	if (*sign != '=' && *sign != ':')
		return (struct label){ .kind = LABEL_NONE };

	const char *end = before_blanks(sign);

	if (end[-1] == ']' && is_quote(end[-2]))
		end--;
	end = before_quote(end);

	const struct ending *ending = find_ending(end);

	if (!ending)
		return (struct label){ .kind = LABEL_NONE };

	struct label label = { .kind = ending->kind,
		               .colon = *sign == ':' && sign[1] != '=',
		               .tight = *end == '=' && end + 1 == value };

	read_name(end, &label);
	return label;
}

/* "Bearer " is a label anywhere, and the other schemes in an Authorization header. */
static struct label find_scheme(const char *value)
{
	const char *end = value - 1;

	if (*end != ' ')
		return (struct label){ .kind = LABEL_NONE };
	FOR_EACH_ROW (scheme, schemes) {
		size_t length = strlen(*scheme);

		if ((end[-1] | 0x20) != (*scheme)[length - 1] ||
		    strncasecmp(end - length, *scheme, length) != 0)
			continue;
		if (find_label(before_quote(end - length)).kind == LABEL_AUTHORIZATION)
			return (struct label){ .kind = LABEL_KEY, .certain = true };
		if (scheme == schemes)
			return (struct label){ .kind = LABEL_TOKEN };
	}
	return (struct label){ .kind = LABEL_NONE };
}

static size_t count(struct value value, bool (*accepts)(int))
{
	size_t found = 0;

	for (size_t i = 0; i < value.length; i++)
		found += accepts((unsigned char)value.text[i]);
	return found;
}

static bool is_path_byte(int byte)
{
	return is_name_byte(byte) || byte == '.' || byte == '-' || byte == '>';
}

static bool is_word_joiner(int byte)
{
	return byte == '_' || byte == '.' || byte == '>';
}

static bool is_plain_word(struct value value)
{
	FOR_EACH_ROW (word, plain_words)
		if (strlen(*word) == value.length && strncasecmp(value.text, *word, value.length) == 0)
			return true;
	return false;
}

static bool is_lower(int byte)
{
	return byte >= 'a' && byte <= 'z';
}

static bool is_encoded_byte(int byte)
{
	return secret_is_alnum(byte) || secret_byte_in(byte, "+/-_");
}

/* From a letter to a digit or back, or from a small letter to a capital. */
static bool changes_class(int before, int byte)
{
	return secret_is_alnum(before) && secret_is_alnum(byte) &&
	       (secret_is_digit(before) != secret_is_digit(byte) || (is_lower(before) && !is_lower(byte)));
}

/*
 * A generated secret may start with any sign, so the word after the first byte decides. Base64 changes class
 * at about every second byte, and a name or a path far less often.
 */
static bool is_random_after_sign(struct value value)
{
	struct value word = { value.text + 1, 0 };
	size_t changes = 0;

	for (; word.length + 1 < value.length && is_encoded_byte(word.text[word.length]); word.length++)
		changes += changes_class(value.text[word.length], word.text[word.length]);
	return changes >= MIN_RANDOM_CHANGES && 5 * changes >= word.length && count(word, secret_is_digit) &&
	       count(word, is_lower);
}

/* The same for the sign at start, unless the word is a function that is called, or a member after ::. */
static bool starts_random(struct secret_cursor *cursor, size_t start)
{
	size_t end = secret_span(cursor, start + 1, MAX_VALUE, is_encoded_byte);

	return end > start + 1 && secret_peek(cursor, end) != '(' &&
	       memcmp(cursor->at + start - 1, "::", 2) != 0 &&
	       is_random_after_sign((struct value){ cursor->at + start, end - start });
}

/* $NAME, {name}, <name>, %s, or what is masked already. */
static bool is_placeholder(struct value value)
{
	if (is_random_after_sign(value))
		return false;
	return !count(value, secret_is_alnum) || secret_byte_in(*value.text, "${<[(") ||
	       (*value.text == '%' && !secret_is_digit(value.text[1]));
}

static bool has_letters_and_digits(struct value value)
{
	return count(value, secret_is_digit) && count(value, secret_is_letter);
}

static bool is_long_and_unbroken(struct value value)
{
	return value.length >= MIN_RANDOM_VALUE && !count(value, is_word_joiner) && !count(value, is_blank);
}

/* PASSWORD = "password", or token=self.token, but not password=mysecret. */
static bool is_name_of_secret(struct value value)
{
	const char *end = value.text + value.length;
	const struct ending *ending = find_ending(end);

	if (!ending || count(value, secret_is_digit))
		return false;
	return value.length <= ending->length || count(value, secret_is_letter) < value.length;
}

static bool is_quoted_secret(struct label label, struct value value)
{
	if (is_placeholder(value) || is_plain_word(value))
		return false;
	if (count(value, is_blank) && label.kind != LABEL_PASSWORD)
		return false;
	if (label.certain)
		return true;
	if (is_name_of_secret(value))
		return false;
	if (label.kind == LABEL_TOKEN || label.kind == LABEL_AUTHORIZATION)
		return is_long_and_unbroken(value) ||
		       (value.length >= MIN_BARE_VALUE && has_letters_and_digits(value));
	return true;
}

/* Single quotes expand nothing, but templates have '$NAME', '${name}' and '$(name)' too. */
static bool starts_with_plain_dollar(int quote, struct value value)
{
	return quote == '\'' && count(value, is_lower) && *value.text == '$' &&
	       secret_is_alnum(value.text[1]);
}

static bool match_quoted(struct secret_cursor *cursor, struct label label, size_t start,
                         struct secret *secret)
{
	int quote = secret_peek(cursor, start - 1), byte = secret_peek(cursor, start);
	size_t end = start;

	/* The quote closes a string that ends with the label, as in ask("Password: "). */
	if (secret_byte_in(byte, " ),;:+.]}\\") && !starts_random(cursor, start))
		return false;
	for (; end < MAX_VALUE && byte >= ' ' && byte != quote; byte = secret_peek(cursor, ++end)) {
		if (byte == '\\' && *cursor->at == '\\' && secret_peek(cursor, end + 1) == quote)
			break;
		end += byte == '\\' && secret_peek(cursor, end + 1) >= ' ';
	}
	*secret = (struct secret){ start, end, end >= MAX_VALUE ? is_quoted_byte : NULL };
	start += starts_with_plain_dollar(quote, (struct value){ cursor->at + start, end - start });
	return is_quoted_secret(label, (struct value){ cursor->at + start, end - start });
}

static bool is_type(struct label label, struct value value)
{
	static const char *const suffixes[] = { "Str", "String", "Bytes", "Type", "Field", "Hash" };

	FOR_EACH_ROW (suffix, suffixes)
		if (memcmp(value.text + value.length - strlen(*suffix), *suffix, strlen(*suffix)) == 0)
			return true;
	return label.kind != LABEL_PASSWORD && *value.text < 'a';
}

/* A value that could be a variable or a member, with no digit. next is the byte after it. */
static bool is_secret_word(struct label label, struct value value, int next)
{
	bool ends_line = next < 0 || next == '\n' || next == '\r';

	if (secret_byte_in(next, ",):") || is_name_of_secret(value))
		return false;
	if (label.tight)
		return true;
	if (!ends_line || count(value, is_word_joiner))
		return false;
	if (is_long_and_unbroken(value))
		return true;
	/* YAML or INI, unless it is a type: password: SecretStr. */
	return label.kind != LABEL_TOKEN && (label.colon ? !is_type(label, value) : label.at_margin);
}

static bool is_bare_secret(struct label label, struct value value, int next)
{
	bool is_short_expression = !label.tight && !label.colon && value.length < 2 * MIN_BARE_VALUE;

	if (is_placeholder(value) || is_plain_word(value))
		return false;
	if (label.certain)
		return true;
	if (value.length < (label.tight ? 3 : MIN_BARE_VALUE))
		return false;
	if (label.kind == LABEL_TOKEN && (!count(value, secret_is_letter) || is_short_expression))
		return false;
	if (count(value, is_path_byte) < value.length || secret_is_digit(*value.text))
		return true;
	if (!count(value, secret_is_digit))
		return is_secret_word(label, value, next);
	return !count(value, is_word_joiner) || count(value, secret_is_digit) > 3 ||
	       ((label.tight || label.colon) && !secret_byte_in(next, ",);"));
}

/* An operator, a path, a call, an index or a generic type. The name that it starts with ends at name_end. */
static bool is_expression(struct secret_cursor *cursor, struct label label, size_t name_end)
{
	int next = secret_peek(cursor, name_end);

	if (secret_byte_in(*cursor->at, "=:>*&-~/.%") || (!label.tight && secret_byte_in(*cursor->at, "!@#")))
		return !starts_random(cursor, 0);
	/* --secret=name=value. In base64, an = comes only at the end. */
	if (next == '=')
		return secret_is_letter(secret_peek(cursor, name_end + 1));
	return secret_byte_in(next, "([<{") || secret_peek_text(cursor, name_end, "::");
}

static bool match_bare(struct secret_cursor *cursor, struct label label, struct secret *secret)
{
	bool is_variable = label.certain && cursor->at[-2] < 'a';
	bool (*accepts)(int) = label.tight && !is_variable ? is_query_byte : is_bare_byte;
	size_t end = secret_span(cursor, 0, MAX_VALUE, is_path_byte);

	if (secret_byte_in(*cursor->at, "${<[(") ? !starts_random(cursor, 0)
	                                         : !label.certain && is_expression(cursor, label, end))
		return false;
	/* The , of f(token=a,b=c) and the ; of Password=a;User=b. */
	if (label.certain || (!end && starts_random(cursor, 0)) ||
	    !secret_byte_in(secret_peek(cursor, end), ",;)"))
		end = secret_span(cursor, end, MAX_VALUE, accepts);
	if (end == MAX_VALUE) {
		*secret = (struct secret){ 0, end, accepts };
		return true;
	}
	while (end && secret_byte_in(cursor->at[end - 1], ",;:.)]}"))
		end--;
	*secret = (struct secret){ 0, end, NULL };
	return is_bare_secret(label, (struct value){ cursor->at, end }, secret_peek(cursor, end));
}

bool secret_match_labelled(struct secret_cursor *cursor, struct secret *secret)
{
	int first = (unsigned char)*cursor->at;

	if (first <= ' ' || !secret_byte_in(cursor->at[-1], " \t=:>"))
		return false;

	struct label label = find_label(cursor->at);

	if (!label.kind)
		label = find_scheme(cursor->at);
	if (!label.kind)
		return false;
	if (is_quote(first))
		return match_quoted(cursor, label, 1, secret);
	if (secret_byte_in(first, "\\bru") && is_quote(secret_peek(cursor, 1)))
		return match_quoted(cursor, label, 2, secret);
	return match_bare(cursor, label, secret);
}

static bool is_authority_byte(int byte)
{
	return is_bare_byte(byte) && !secret_byte_in(byte, "/?#<>");
}

/* The password of scheme://user:password@host, or a user that is itself a token. */
bool secret_match_userinfo(struct secret_cursor *cursor, struct secret *secret)
{
	if (memcmp(cursor->at - 3, "://", 3) != 0 || *cursor->at == '[')
		return false;

	const char *at =
		memrchr(cursor->at, '@', secret_span(cursor, 0, SECRET_LOOKAHEAD, is_authority_byte));

	if (!at)
		return false;

	const char *colon = memchr(cursor->at, ':', (size_t)(at - cursor->at));
	struct value user = { cursor->at, (size_t)((colon ?: at) - cursor->at) };
	bool is_token =
		user.length >= MIN_RANDOM_VALUE && has_letters_and_digits(user) && !is_placeholder(user);

	*secret = (struct secret){ is_token ? 0 : user.length + 1, (size_t)(at - cursor->at), NULL };
	return is_token || (colon && !is_placeholder((struct value){ colon + 1, (size_t)(at - colon - 1) }));
}
