#include "mcp/allowed_commands.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "mcp/shell_syntax.h"

#define MAX_SHOWN 100

/* The words of the command line start with the builtin's own name. */
struct builtin {
	const char *name;
	int (*check)(struct shell_words words, struct error *err); /* NULL if any arguments are harmless */
};

/* Builtins and keywords that run text as code, evaluate it as arithmetic, or change what a name means. */
static const char *const never_allowed[] = {
	".",      "alias",   "bind",    "builtin",   "compgen",  "complete", "coproc",  "declare",
	"enable", "eval",    "fc",      "function",  "getopts",  "hash",     "history", "jobs",
	"let",    "local",   "mapfile", "readarray", "readonly", "select",   "shopt",   "source",
	"trap",   "typeset", "case",    "for",       "if",       "until",    "while",
};

static const char *const protected_variables[] = {
	/* They choose the program, or load code into it. */
	"PATH", "EXECIGNORE", "LD_*", "GCONV_PATH", "LOCPATH",
	/* A shell runs them, or parses differently. */
	"BASH*", "SHELLOPTS", "POSIXLY_CORRECT", "PROMPT_COMMAND", "PS[0-4]",
	/* bash evaluates what is assigned to them as arithmetic. */
	"HISTCMD", "MAILCHECK", "OPTIND", "RANDOM", "SECONDS", "SRANDOM",
	/* Arrays in a new bash, where `declare -x NAME="($(command))"` from a saved state runs the command.
	 */
	"COMP_WORDS", "DIRSTACK", "FUNCNAME", "GROUPS", "PIPESTATUS",
	/* Read-only integers in a new bash. */
	"EUID", "PPID", "UID",
	/* The script of shell_state.c has them. */
	"_runa_*", "_RUNA_*"
};

static const char *shown(struct oci_arena *arena, const struct shell_word *word)
{
	return text_printable(
		arena,
		mem_format(arena, "%.*s", word->length < MAX_SHOWN ? word->length : MAX_SHOWN, word->source));
}

static bool is_literal(const struct shell_word *word, const char *text)
{
	return word->kind == SHELL_LITERAL && text_equal(word->text, text);
}

static bool is_option(const struct shell_word *word, const char *signs, const char *letters)
{
	const char *text = word->text;

	return word->kind == SHELL_LITERAL && *text && strchr(signs, *text) && text[1] &&
	       !text[1 + strspn(text + 1, letters)];
}

/* $?, $#, $$ or $!, with or without double quotes. */
static bool is_number_parameter(const struct shell_word *word)
{
	bool quoted = *word->source == '"';

	return word->length == 2 + 2 * quoted && word->source[quoted] == '$' &&
	       strchr("?#$!", word->source[quoted + 1]);
}

static int refuse_argument(struct shell_words words, size_t index, const char *cure, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };

	return fail(err, "cannot tell what %s would do with `%s`; %s", words.items[0].text,
	            shown(&arena, &words.items[index]), cure);
}

static int check_assignment(const char *start, size_t length, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };
	const char *name = mem_strndup(&arena, start, length);

	FOR_EACH_ROW (pattern, protected_variables)
		if (fnmatch(*pattern, name, 0) == 0)
			return fail(
				err,
				"%.*s cannot be changed, since it can make an allowed command run other code; "
				"leave it as it is",
				MAX_SHOWN, name);
	return 0;
}

/* bash would evaluate the subscript of NAME[...]. */
static int check_variable(struct shell_words words, size_t index, struct error *err)
{
	const struct shell_word *word = &words.items[index];
	size_t length = shell_name_length(word->text);

	if (word->kind != SHELL_LITERAL || !length || word->text[length])
		return refuse_argument(words, index, "give it plain names of variables", err);
	return check_assignment(word->text, length, err);
}

static int check_export(struct shell_words words, struct error *err)
{
	/* Only then does the shell leave the value of NAME=$x in one piece. */
	bool unquoted = words.items[0].length == (int)strlen("export");

	for (size_t i = 1; i < words.len; i++) {
		const struct shell_word *word = &words.items[i];
		size_t length = shell_name_length(word->text);
		bool assigns = length && word->text[length] == '=';
		bool whole = word->kind <= SHELL_ONE_FIELD ||
		             (word->kind == SHELL_FIELDS && unquoted && shell_word_is_assignment(word));

		if (is_literal(word, "-p"))
			continue;
		if (!whole)
			return refuse_argument(words, i, "write NAME=\"VALUE\"", err);
		if ((assigns ? check_assignment(word->text, length, err) : check_variable(words, i, err)) < 0)
			return -1;
	}
	return 0;
}

static int check_unset(struct shell_words words, struct error *err)
{
	for (size_t i = 1; i < words.len; i++)
		if (!is_option(&words.items[i], "-", "fv") && check_variable(words, i, err) < 0)
			return -1;
	return 0;
}

static int check_read(struct shell_words words, struct error *err)
{
	size_t i = 1;

	for (; i < words.len && *words.items[i].text == '-'; i++) {
		const char *letters = words.items[i].text + 1, *valued = letters + strspn(letters, "rs");

		if (words.items[i].kind != SHELL_LITERAL || !*letters ||
		    (*valued && !strchr("dNnptu", *valued)))
			return refuse_argument(words, i, "write its options out, and keep to -dNnprstu", err);
		if (*valued && !valued[1] && ++i < words.len && words.items[i].kind > SHELL_ONE_FIELD)
			return refuse_argument(words, i, "put it in double quotes", err);
	}
	for (; i < words.len; i++)
		if (check_variable(words, i, err) < 0)
			return -1;
	return 0;
}

/* Other options change how later lines are read: -k, -H, -o posix. */
static int check_set(struct shell_words words, struct error *err)
{
	static const char *names[] = { "allexport", "errexit",  "noclobber", "noglob",
		                       "nounset",   "pipefail", "verbose",   "xtrace" };
	const struct oci_strings options = { names, ARRAY_LEN(names) };

	for (size_t i = 1; i < words.len && !is_literal(&words.items[i], "--"); i++) {
		const char *named = strchr(words.items[i].text, 'o');
		bool known = is_option(&words.items[i], "-+", "aCEefuvxo") && (!named || !named[1]);

		if (known && named && ++i < words.len)
			known = words.items[i].kind == SHELL_LITERAL &&
			        oci_strings_contain(&options, words.items[i].text);
		if (!known)
			return refuse_argument(words, i, "keep to -aCEefuvx, -o pipefail and --", err);
	}
	return 0;
}

/* -v and %n assign to a variable. */
static int check_printf(struct shell_words words, struct error *err)
{
	size_t i = words.len > 1 && is_literal(&words.items[1], "--") ? 2 : 1;

	if (i >= words.len)
		return 0;

	const char *format = words.items[i].text;
	bool plain = words.items[i].kind == SHELL_LITERAL && (i == 2 || !text_after(format, "-v"));

	while (plain && (format = strchr(format, '%'))) {
		format += 1 + strspn(format + 1, "#'-+ *.0123456789hjlLtz");
		plain = *format != 'n';
		format += *format == '%';
	}
	return plain ? 0
	             : refuse_argument(words, i, "give it a fixed format such as '%s\\n', with no -v or %n",
	                               err);
}

/* bash evaluates the subscript in -v NAME[...], and an expansion could supply either word, or both. */
static int check_test(struct shell_words words, struct error *err)
{
	for (size_t i = 1; i < words.len; i++) {
		const struct shell_word *word = &words.items[i], *before = word - 1;

		if (word->kind > SHELL_ONE_FIELD && !is_number_parameter(word))
			return refuse_argument(words, i, "put it in double quotes", err);
		if ((before->kind != SHELL_LITERAL || is_literal(before, "-v")) &&
		    (word->kind != SHELL_LITERAL || strchr(word->text, '[')))
			return refuse_argument(words, i, "put a fixed operator other than -v before it", err);
	}
	return 0;
}

/* -p assigns to a variable. */
static int check_wait(struct shell_words words, struct error *err)
{
	for (size_t i = 1; i < words.len && !is_literal(&words.items[i], "--"); i++) {
		const struct shell_word *word = &words.items[i];

		if (!is_number_parameter(word) && !is_literal(word, "-n") &&
		    (word->kind != SHELL_LITERAL || *word->text == '-'))
			return refuse_argument(words, i, "put -- before it", err);
	}
	return 0;
}

/* These need no listing. */
static const struct builtin builtins[] = {
	{ ":", NULL },
	{ "[", check_test },
	{ "break", NULL },
	{ "cd", NULL },
	{ "continue", NULL },
	{ "echo", NULL },
	{ "exit", NULL },
	{ "export", check_export },
	{ "false", NULL },
	{ "printf", check_printf },
	{ "pwd", NULL },
	{ "read", check_read },
	{ "set", check_set },
	{ "shift", NULL },
	{ "test", check_test },
	{ "true", NULL },
	{ "type", NULL },
	{ "umask", NULL },
	{ "unset", check_unset },
	{ "wait", check_wait },
};

static bool is_never_allowed(const char *name)
{
	FOR_EACH_ROW (row, never_allowed)
		if (text_equal(*row, name))
			return true;
	return false;
}

static int refuse_unlisted(const struct oci_strings *names, const struct shell_word *word, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };

	return fail(err,
	            "`%s` is not an allowed command; ask the user for --allow-command, or use one of: %s",
	            shown(&arena, word), text_join(&arena, names, ", "));
}

/* command, exec and time run the words after them. To dash, time is a program that does the same. */
static bool is_wrapper(const struct shell_word *word)
{
	return is_literal(word, "command") || is_literal(word, "exec") || is_literal(word, "time");
}

static int check_command(struct shell_words words, const void *names, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };
	bool wrapped = false;

	for (; is_wrapper(words.items); words.items++, words.len--, wrapped = true)
		if (words.len == 1 ||
		    (is_literal(words.items, "command") && is_option(words.items + 1, "-", "vV")))
			return 0;

	const struct shell_word *name = words.items;

	if (wrapped && (*name->text == '-' || shell_word_is_assignment(name)))
		return fail(err,
		            "cannot tell what %s would do with `%s`; put the program's name right after it",
		            name[-1].text, shown(&arena, name));
	if (name->kind != SHELL_LITERAL)
		return fail(
			err,
			"cannot tell which command `%s` is; write its name out, with no expansion or glob",
			shown(&arena, name));
	if (is_never_allowed(name->text) || (wrapped && text_equal(name->text, "export")))
		return fail(err,
		            "`%s` is not allowed here, since what it leads to cannot be judged; write the "
		            "commands and assignments out",
		            name->text);
	FOR_EACH_ROW (builtin, builtins)
		if (text_equal(builtin->name, name->text))
			return builtin->check ? builtin->check(words, err) : 0;
	return oci_strings_contain(names, name->text) ? 0 : refuse_unlisted(names, name, err);
}

static const char *with_lf_line_ends(struct oci_arena *arena, const char *script)
{
	char *copy = mem_strdup(arena, script), *end = copy;

	for (; *script; script++)
		if (script[0] != '\r' || (script[1] && script[1] != '\n'))
			*end++ = *script;
	*end = '\0';
	return copy;
}

int allowed_commands_judge(const struct oci_strings *names, const char *script, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };
	const struct shell_visitor visitor = { check_command, check_assignment, names };

	if (shell_syntax_walk(script, &visitor, err) == 0)
		return 0;
	/* A CR is blamed only if nothing else is wrong, since a here-document may have one on purpose. */
	if (!strchr(script, '\r') || shell_syntax_walk(with_lf_line_ends(&arena, script), &visitor, err) < 0)
		return -1;
	return fail(err, "the command has CR line ends, and a shell takes a CR for part of a word; end its "
	                 "lines with LF alone");
}

/* After a wrapper, a name such as -p, ! or A=b would be syntax to the shell, and the next word the command.
 */
static bool is_program_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (isascii(*c) && !isalnum((unsigned char)*c) && !strchr("_-+./:@", *c))
			return text_equal(name, "[");
	return *name && *name != '-';
}

int allowed_commands_check_names(const struct oci_strings *names, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };

	FOR_EACH (name, *names) {
		if (!is_program_name(*name))
			return fail(
				err,
				"--allow-command '%s' is not the name or path of one program; give the flag once "
				"for each, with no arguments",
				text_printable(&arena, *name));
		if (is_never_allowed(*name))
			return fail(
				err,
				"--allow-command '%s' names a part of the shell that can run any command; "
				"leave it out",
				*name);
	}
	return 0;
}
