/* One word of a script: its quotes and its expansions. */
#include "mcp/shell_parser.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/list.h"
#include "base/text.h"

#define DIGITS "0123456789"

struct word_builder {
	struct oci_arena *arena;
	struct OCI_LIST(char) text;
	enum shell_word_kind kind;
};

static int parse_dollar(struct shell_parser *parser, struct word_builder *word, bool quoted);

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static void add_byte(struct word_builder *word, char c)
{
	if (word->kind == SHELL_LITERAL)
		LIST_APPEND(word->arena, word->text, c);
}

static void add_expansion(struct word_builder *word, enum shell_word_kind kind)
{
	word->kind = MAX(word->kind, kind);
}

size_t shell_name_length(const char *text)
{
	size_t length = 0;

	while (text[length] == '_' || isalpha((unsigned char)text[length]) ||
	       (length && isdigit((unsigned char)text[length])))
		length++;
	return length;
}

bool shell_word_is_assignment(const struct shell_word *word)
{
	size_t length = shell_name_length(word->source);

	return length && word->source[length] == '=';
}

static bool starts_process_substitution(const char *at)
{
	return is_one_of(at[0], "<>") && at[1] == '(';
}

bool shell_ends_word(const char *at)
{
	if (at[0] == '\\')
		return at[1] == '\n' && is_one_of(at[2], " \t");
	return !*at || (strchr(" \t\n;&|()<>", *at) && !starts_process_substitution(at));
}

/* bash evaluates a variable's value as an expression in turn, and runs the substitution in a[$(command)]. */
static int parse_arithmetic(struct shell_parser *parser)
{
	const char *at = parser->at + strlen("$((");

	for (int open = 0; is_one_of(*at, DIGITS " \t+-*/%<>=!&|^~?:(") || (*at == ')' && open); at++)
		open += (*at == '(') - (*at == ')');
	if (!text_after(at, "))"))
		return shell_refuse(parser,
		                    "arithmetic on anything but numbers can run commands; use expr or seq");
	parser->at = at + 2;
	return 0;
}

/* The shells remove backslashes before they parse the text, and disagree about double quotes in it. */
static int parse_backquotes(struct shell_parser *parser, struct word_builder *word, bool quoted)
{
	size_t length = strcspn(parser->at + 1, quoted ? "`\\\"" : "`\\");

	if (parser->at[1 + length] != '`')
		return shell_refuse(parser, "these backquotes are not closed, or hold \\ or \"; use $(...)");
	add_expansion(word, quoted ? SHELL_ONE_FIELD : SHELL_FIELDS);
	parser->at++;
	if (shell_parse_copy(parser, length, shell_parse_script) < 0)
		return -1;
	parser->at++;
	return 0;
}

static bool starts_expansion(const char *at)
{
	return at[0] == '$' && (isalnum((unsigned char)at[1]) || is_one_of(at[1], "_({@*#?$!-"));
}

/* What follows the operator in ${x:-...}. Whether a quote quotes here depends on the shell and the operator.
 */
static int parse_operand(struct shell_parser *parser, struct word_builder *word, bool quoted)
{
	while (*parser->at != '}') {
		if (starts_expansion(parser->at)) {
			if (parse_dollar(parser, word, quoted) < 0)
				return -1;
		} else if (*parser->at == '\\' && is_one_of(parser->at[1], "/.*?[]#% ")) {
			parser->at += 2;
		} else if (!*parser->at || strchr("'\"`\\$(){\n", *parser->at)) {
			return shell_refuse(
				parser, "${...} is not closed, or holds a quote, a backslash or a bracket; "
					"put that text in a variable first");
		} else {
			parser->at++;
		}
	}
	parser->at++;
	return 0;
}

/* A subscript is arithmetic, so only [@], [*] and a number are skipped. */
static const char *skip_parameter(const char *at)
{
	size_t length = shell_name_length(at);

	if (text_after(at, "#}"))
		return at + 1;
	if (!length)
		return at + (is_one_of(*at, "@*?") ? 1 : strspn(at, DIGITS));
	at += length;
	if (*at != '[')
		return at;
	length = is_one_of(at[1], "@*") ? 1 : strspn(at + 1, DIGITS);
	return length && at[1 + length] == ']' ? at + length + 2 : at;
}

static int parse_braced_parameter(struct shell_parser *parser, struct word_builder *word, bool quoted)
{
	bool counts = parser->at[2] == '#' && parser->at[3] != '}';
	const char *name = parser->at + 2 + counts, *end = skip_parameter(name), *sign = end + (*end == ':');
	bool has_operand = is_one_of(*sign, "-+?=") || is_one_of(*end, "#%/^,");
	const char *rest = has_operand ? sign + 1 : *end == ':' ? end + strspn(end, DIGITS ": -") : end;
	bool makes_array = *sign == '=' && end[-1] == ']';

	if (end == name || makes_array || (counts && *end != '}') || (!has_operand && *rest != '}'))
		return shell_refuse(parser, "this form of ${...} can run commands; use a plain ${NAME}");
	if (*sign == '=' && parser->visitor->assignment(name, shell_name_length(name), parser->err) < 0)
		return -1;
	if (memchr(name, '@', (size_t)(end - name)))
		add_expansion(word, SHELL_FIELDS);
	if (++parser->depth > SHELL_MAX_DEPTH)
		return shell_refuse(parser, "it is nested too deeply; split it up");
	parser->at = rest;
	if (parse_operand(parser, word, quoted) < 0)
		return -1;
	parser->depth--;
	return 0;
}

/* To dash, $'...' is a $ and plain single quotes, which \' would end. */
static int parse_ansi_quotes(struct shell_parser *parser, struct word_builder *word)
{
	const char *end = strchr(parser->at + 2, '\'');

	if (!end || end[-1] == '\\')
		return shell_refuse(parser, "$'...' is not closed, or holds \\'; use double quotes");
	add_expansion(word, SHELL_ONE_FIELD);
	parser->at = end + 1;
	return 0;
}

/* Brace expansion or a line continuation could join it to other text: {$,}{x@P} becomes ${x@P}. */
static int parse_lone_dollar(struct shell_parser *parser, struct word_builder *word, bool quoted)
{
	const char *next = parser->at + 1;

	if (*next == '[' || text_after(next, "\\\n") || (!quoted && *next != '/' && !shell_ends_word(next)))
		return shell_refuse(parser, "this $ may start an expansion; put it in single quotes");
	add_byte(word, *parser->at++);
	return 0;
}

static int parse_dollar(struct shell_parser *parser, struct word_builder *word, bool quoted)
{
	const char *next = parser->at + 1;

	if (*next == '\'' && !quoted)
		return parse_ansi_quotes(parser, word);
	if (!starts_expansion(parser->at))
		return parse_lone_dollar(parser, word, quoted);
	add_expansion(word, quoted && *next != '@' ? SHELL_ONE_FIELD : SHELL_FIELDS);
	if (text_after(next, "(("))
		return parse_arithmetic(parser);
	if (*next == '{')
		return parse_braced_parameter(parser, word, quoted);
	if (*next == '(') {
		parser->at += 2;
		return shell_parse_substitution(parser);
	}
	/* Some of bash's passes over a word take the second $ for the start of an expansion. */
	if (*next == '$' && is_one_of(next[1], "({['\\"))
		return shell_refuse(parser, "shells disagree about what follows this $$; write \"$$\"");
	parser->at = next + (shell_name_length(next) ?: 1);
	return 0;
}

/* The inside of double quotes, or of a here-document, up to end or to the end of the script. */
static int parse_quoted_text(struct shell_parser *parser, struct word_builder *word, char end)
{
	while (*parser->at && *parser->at != end) {
		if (*parser->at == '$') {
			if (parse_dollar(parser, word, true) < 0)
				return -1;
		} else if (*parser->at == '`') {
			if (parse_backquotes(parser, word, true) < 0)
				return -1;
		} else if (text_after(parser->at, "\\\n")) {
			parser->at += 2;
		} else {
			parser->at += *parser->at == '\\' && is_one_of(parser->at[1], "$`\"\\");
			add_byte(word, *parser->at++);
		}
	}
	return 0;
}

int shell_parse_heredoc_text(struct shell_parser *parser)
{
	return parse_quoted_text(parser, &(struct word_builder){ .kind = SHELL_ONE_FIELD }, '\0');
}

static int parse_quotes(struct shell_parser *parser, struct word_builder *word)
{
	const char *start = parser->at++;

	if (*start == '"' && parse_quoted_text(parser, word, '"') < 0)
		return -1;
	while (*parser->at && *parser->at != *start)
		add_byte(word, *parser->at++);
	if (!*parser->at) {
		parser->at = start;
		return shell_refuse(parser, "this quote is not closed; close it");
	}
	parser->at++;
	return 0;
}

/* {Z..a} yields a backslash and a backquote, which bash then takes for syntax. */
static bool starts_range_across_cases(const char *at)
{
	return at[0] == '{' && isalpha((unsigned char)at[1]) && text_after(at + 2, "..") &&
	       isalpha((unsigned char)at[4]) &&
	       !islower((unsigned char)at[1]) != !islower((unsigned char)at[4]);
}

static int parse_unquoted_byte(struct shell_parser *parser, struct word_builder *word)
{
	const char *at = parser->at;

	if (starts_range_across_cases(at))
		return shell_refuse(parser, "this range includes punctuation; keep to letters of one case");
	if (*at == '\\' && (!at[1] || at[1] == '\n'))
		return shell_refuse(parser,
		                    "this backslash joins two lines with no blank; put a space before it");
	if (*at == '\\')
		parser->at++;
	else if (*at == '{')
		add_expansion(word, SHELL_BRACES);
	else if (*at == '*' || *at == '?' || (*at == '[' && (word->text.len || !shell_ends_word(at + 1))))
		add_expansion(word, SHELL_FIELDS);
	else if (*at == '~')
		add_expansion(word, SHELL_ONE_FIELD);
	add_byte(word, *parser->at++);
	return 0;
}

static int parse_part(struct shell_parser *parser, struct word_builder *word)
{
	if (*parser->at == '\'' || *parser->at == '"')
		return parse_quotes(parser, word);
	if (*parser->at == '$')
		return parse_dollar(parser, word, false);
	if (*parser->at == '`')
		return parse_backquotes(parser, word, false);
	if (!starts_process_substitution(parser->at))
		return parse_unquoted_byte(parser, word);
	if (parser->at[2] == '(')
		return shell_refuse(parser, "(( may start arithmetic; put a space between the parentheses");
	add_expansion(word, SHELL_ONE_FIELD);
	parser->at += 2;
	return shell_parse_substitution(parser);
}

int shell_parse_word(struct shell_parser *parser, struct oci_arena *arena, struct shell_word *word)
{
	struct word_builder builder = { .arena = arena };
	const char *start = parser->at;

	*word = (struct shell_word){ .text = "", .source = start };
	if (shell_ends_word(start) || *start == '#')
		return shell_refuse(parser, "a word is missing; correct the syntax");
	while (!shell_ends_word(parser->at))
		if (parse_part(parser, &builder) < 0)
			return -1;
	*word = (struct shell_word){ builder.kind, builder.text.items ?: "", start,
		                     (int)(parser->at - start) };
	return 0;
}
