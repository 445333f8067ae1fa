/* Lists, compound commands, simple commands and redirections, by recursive descent. */
#include "mcp/shell_parser.h"

#include <ctype.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define MAX_EXCERPT 40

static int parse_list(struct shell_parser *parser);

int shell_refuse(struct shell_parser *parser, const char *reason)
{
	autoarena struct oci_arena arena = { 0 };
	const char *excerpt = mem_strndup(&arena, parser->at, strnlen(parser->at, MAX_EXCERPT));

	if (!*excerpt)
		return fail(parser->err, "cannot tell which commands would run, at the end: %s", reason);
	return fail(parser->err, "cannot tell which commands would run, at `%s`: %s",
	            text_printable(&arena, mem_strndup(&arena, excerpt, strcspn(excerpt + 1, "\n") + 1)),
	            reason);
}

/* Also skips a comment, and a line continuation that has a blank beside it and so cannot join two tokens. */
static void skip_blanks(struct shell_parser *parser)
{
	for (bool after_blank = false;; after_blank = true) {
		if (*parser->at == ' ' || *parser->at == '\t')
			parser->at++;
		else if (text_after(parser->at, "\\\n") && (after_blank || shell_ends_word(parser->at)))
			parser->at += 2;
		else
			break;
	}
	if (*parser->at == '#')
		parser->at = strchrnul(parser->at, '\n');
}

static bool take(struct shell_parser *parser, const char *symbol)
{
	skip_blanks(parser);

	const char *rest = text_after(parser->at, symbol);

	parser->at = rest ?: parser->at;
	return rest;
}

static bool at_keyword(struct shell_parser *parser, const char *keyword)
{
	skip_blanks(parser);

	const char *rest = text_after(parser->at, keyword);

	return rest && shell_ends_word(rest);
}

static bool take_keyword(struct shell_parser *parser, const char *keyword)
{
	return at_keyword(parser, keyword) && take(parser, keyword);
}

static int expect(struct shell_parser *parser, const char *token)
{
	autoarena struct oci_arena arena = { 0 };

	if (*token == ')' ? take(parser, token) : take_keyword(parser, token))
		return 0;
	return shell_refuse(parser, mem_format(&arena, "`%s` is missing; correct the syntax", token));
}

static int skip_newlines(struct shell_parser *parser)
{
	while (take(parser, "\n"))
		if (shell_heredoc_read_pending(parser) < 0)
			return -1;
	return 0;
}

static bool at_word(struct shell_parser *parser)
{
	skip_blanks(parser);
	return !shell_ends_word(parser->at);
}

/* A word that is only data. Its substitutions are still visited. */
static int skip_word(struct shell_parser *parser)
{
	autoarena struct oci_arena arena = { 0 };
	struct shell_word word;

	skip_blanks(parser);
	return shell_parse_word(parser, &arena, &word);
}

static bool at_redirection(struct shell_parser *parser)
{
	skip_blanks(parser);

	const char *sign = parser->at + (isdigit((unsigned char)*parser->at) || *parser->at == '&');

	return (*sign == '<' && *parser->at != '&' && sign[1] != '(') || (*sign == '>' && sign[1] != '(');
}

/* bash expands the word after >& twice, if it is not a number. */
static int parse_descriptor(struct shell_parser *parser)
{
	skip_blanks(parser);
	if ((*parser->at != '-' && !isdigit((unsigned char)*parser->at)) || !shell_ends_word(parser->at + 1))
		return shell_refuse(parser, "only a digit or - may follow >& and <&; use >FILE 2>&1");
	parser->at++;
	return 0;
}

static int parse_redirection(struct shell_parser *parser)
{
	static const char *const with_word[] = { "&>>", "&>", "<<<", ">>", ">|", "<>" };

	parser->at += !!isdigit((unsigned char)*parser->at);
	FOR_EACH_ROW (symbol, with_word)
		if (take(parser, *symbol))
			return skip_word(parser);
	if (take(parser, "<<"))
		return shell_heredoc_open(parser);
	if (take(parser, ">&") || take(parser, "<&"))
		return parse_descriptor(parser);
	parser->at++;
	return skip_word(parser);
}

/* To bash, 10>FILE and {NAME}>FILE are redirections, and the second assigns. To dash they start with a word.
 */
static bool is_bash_descriptor(const struct shell_word *word)
{
	const char *end = word->source + word->length;

	return (*end == '<' || *end == '>') && ((*word->source == '{' && end[-1] == '}') ||
	                                        word->source + strspn(word->source, "0123456789") == end);
}

static int parse_command_word(struct shell_parser *parser, struct oci_arena *arena, struct shell_words *words)
{
	struct shell_word word;

	if (shell_parse_word(parser, arena, &word) < 0)
		return -1;
	if (is_bash_descriptor(&word))
		return shell_refuse(
			parser, "the descriptor before this is not one digit; use 0 to 9, or add a space");
	if (!words->len && shell_word_is_assignment(&word))
		return parser->visitor->assignment(word.source, shell_name_length(word.source), parser->err);
	LIST_APPEND(arena, *words, word);
	return 0;
}

static int parse_simple_command(struct shell_parser *parser)
{
	autoarena struct oci_arena arena = { 0 };
	struct shell_words words = { 0 };
	bool ended_for_dash = false; /* which reads &> as & and > */

	if (!at_word(parser) && !at_redirection(parser))
		return shell_refuse(parser, "a command is missing; correct the syntax");
	while (at_word(parser) || at_redirection(parser)) {
		bool redirects = at_redirection(parser);

		if (ended_for_dash && !redirects)
			return shell_refuse(parser,
			                    "a word after &>FILE is a new command to sh; put &>FILE last");
		ended_for_dash |= *parser->at == '&';
		if ((redirects ? parse_redirection(parser) : parse_command_word(parser, &arena, &words)) < 0)
			return -1;
	}
	if (*parser->at == '(')
		return shell_refuse(parser,
		                    "functions, arrays and extended globs are not judged; write the commands "
		                    "out, or quote the parenthesis");
	return words.len ? parser->visitor->command(words, parser->visitor->context, parser->err) : 0;
}

static int parse_list_until(struct shell_parser *parser, const char *token)
{
	return parse_list(parser) < 0 ? -1 : expect(parser, token);
}

static int parse_if(struct shell_parser *parser)
{
	do {
		if (parse_list_until(parser, "then") < 0 || parse_list(parser) < 0)
			return -1;
	} while (take_keyword(parser, "elif"));
	return take_keyword(parser, "else") ? parse_list_until(parser, "fi") : expect(parser, "fi");
}

static int parse_for(struct shell_parser *parser)
{
	skip_blanks(parser);

	size_t length = shell_name_length(parser->at);

	if (!length || !shell_ends_word(parser->at + length))
		return shell_refuse(parser, "this form of for is not judged; use for NAME in WORDS");
	if (parser->visitor->assignment(parser->at, length, parser->err) < 0)
		return -1;
	parser->at += length;
	if (expect(parser, "in") < 0)
		return -1;
	while (at_word(parser))
		if (skip_word(parser) < 0)
			return -1;
	take(parser, ";");
	return skip_newlines(parser) < 0 || expect(parser, "do") < 0 ? -1 : parse_list_until(parser, "done");
}

static int parse_case_item(struct shell_parser *parser)
{
	take(parser, "(");
	do {
		if (at_keyword(parser, "esac"))
			return shell_refuse(parser, "shells disagree about this pattern; quote it");
		if (skip_word(parser) < 0)
			return -1;
	} while (take(parser, "|"));
	return expect(parser, ")") < 0 ? -1 : parse_list(parser);
}

static int parse_case(struct shell_parser *parser)
{
	/* Before 5.2, bash finds the end of a substitution without its parser, and a pattern's ) can mislead
	 * it. */
	if (parser->substitution.open)
		return shell_refuse(parser, "case is not judged inside a substitution; use if");
	if (skip_word(parser) < 0 || expect(parser, "in") < 0)
		return -1;
	do {
		if (skip_newlines(parser) < 0 || (!at_keyword(parser, "esac") && parse_case_item(parser) < 0))
			return -1;
	} while (take(parser, ";;"));
	return expect(parser, "esac");
}

static int parse_command(struct shell_parser *parser)
{
	int result;

	parser->substitution.commands++;
	skip_blanks(parser);
	if (text_after(parser->at, "(("))
		return shell_refuse(parser, "((...)) can run commands; use [ ... ] or expr");
	if (at_keyword(parser, "[["))
		return shell_refuse(parser, "[[ ... ]] can run commands; use [ ... ] or case");
	if (take(parser, "("))
		result = parse_list_until(parser, ")");
	else if (take_keyword(parser, "{"))
		result = parse_list_until(parser, "}");
	else if (take_keyword(parser, "if"))
		result = parse_if(parser);
	else if (take_keyword(parser, "while") || take_keyword(parser, "until"))
		result = parse_list_until(parser, "do") < 0 ? -1 : parse_list_until(parser, "done");
	else if (take_keyword(parser, "for"))
		result = parse_for(parser);
	else if (take_keyword(parser, "case"))
		result = parse_case(parser);
	else
		return parse_simple_command(parser);
	while (result == 0 && at_redirection(parser))
		result = parse_redirection(parser);
	return result;
}

/* Which command runs after which makes no difference here, so pipes, && and || are alike. */
static int parse_chain(struct shell_parser *parser)
{
	for (;;) {
		take_keyword(parser, "!");
		if (parse_command(parser) < 0)
			return -1;
		if (!take(parser, "&&") && !take(parser, "||") && !take(parser, "|&") && !take(parser, "|"))
			return 0;
		if (text_after(parser->at, "\\\n"))
			parser->at += 2;
		if (skip_newlines(parser) < 0)
			return -1;
	}
}

static bool at_end_of_list(struct shell_parser *parser)
{
	static const char *const closers[] = { "then", "elif", "else", "fi", "do", "done", "esac", "}" };

	FOR_EACH_ROW (closer, closers)
		if (at_keyword(parser, *closer))
			return true;
	return !*parser->at || *parser->at == ')' || text_after(parser->at, ";;");
}

static int parse_list(struct shell_parser *parser)
{
	if (++parser->depth > SHELL_MAX_DEPTH)
		return shell_refuse(parser, "it is nested too deeply; split it up");
	for (;;) {
		if (skip_newlines(parser) < 0)
			return -1;
		if (at_end_of_list(parser))
			break;
		if (parse_chain(parser) < 0)
			return -1;
		if (!*parser->at || *parser->at == ')' || text_after(parser->at, ";;"))
			break;
		if (*parser->at != '\n' && !take(parser, ";") && !take(parser, "&"))
			return shell_refuse(parser, "a ; or a newline is missing; correct the syntax");
	}
	parser->depth--;
	return 0;
}

static int require_no_heredoc(struct shell_parser *parser)
{
	if (parser->pending_count == parser->pending_outside)
		return 0;
	return shell_refuse(parser, "a here-document has no text; put it on the lines after <<");
}

/*
 * bash 5.2 prints a parsed substitution back to text, and runs that. Around a here-document it prints other
 * commands than it read: it drops the next ";", which makes one command the arguments of another.
 */
static int require_heredoc_alone(struct shell_parser *parser)
{
	if (!parser->substitution.has_heredoc || parser->substitution.commands == 1)
		return 0;
	return shell_refuse(parser, "bash misreads a substitution that has a here-document and several "
	                            "commands; keep to one, or write the text to a file first");
}

int shell_parse_substitution(struct shell_parser *parser)
{
	size_t pending_outside = parser->pending_outside;
	struct shell_substitution outer = parser->substitution;

	parser->pending_outside = parser->pending_count;
	parser->substitution = (struct shell_substitution){ .open = true };
	if (parse_list_until(parser, ")") < 0 || require_no_heredoc(parser) < 0 ||
	    require_heredoc_alone(parser) < 0)
		return -1;
	parser->pending_outside = pending_outside;
	parser->substitution = outer;
	return 0;
}

int shell_parse_script(struct shell_parser *parser)
{
	if (parse_list(parser) < 0)
		return -1;
	return *parser->at ? shell_refuse(parser, "this closes nothing; correct the syntax")
	                   : require_no_heredoc(parser);
}

int shell_parse_copy(struct shell_parser *parser, size_t length, int (*parse)(struct shell_parser *))
{
	autoarena struct oci_arena arena = { 0 };
	struct shell_parser inner = { .at = mem_strndup(&arena, parser->at, length),
		                      .visitor = parser->visitor,
		                      .err = parser->err,
		                      .depth = parser->depth,
		                      .in_copy = true };

	parser->at += length;
	return parse(&inner);
}

int shell_syntax_walk(const char *script, const struct shell_visitor *visitor, struct error *err)
{
	struct shell_parser parser = { .at = script, .visitor = visitor, .err = err };

	if (strnlen(script, SHELL_MAX_SCRIPT + 1) > SHELL_MAX_SCRIPT)
		return fail(err, "a command of more than %d bytes is not judged; split it up",
		            SHELL_MAX_SCRIPT);

	/* bash marks quoted text with these two bytes. */
	const char *marker = strpbrk(script, "\001\177");

	if (!marker)
		return shell_parse_script(&parser);
	parser.at = marker;
	return shell_refuse(&parser, "bash may misread this control character; have printf write it");
}
