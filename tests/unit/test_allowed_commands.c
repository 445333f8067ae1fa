#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "mcp/allowed_commands.h"
#include "mcp/shell_syntax.h"

static const char *listed[] = { "ok", "make", "tail", "git", "cat", "wc", "./build.sh" };
static const struct oci_strings names = { listed, ARRAY_LEN(listed) };

/* Shells run these with stubs for the listed programs and for "bad", so they must stay harmless. */
static const char *const accepted[] = {
	"",
	"# bad",
	"cd . && FOO=1 make -j2 2>&1 | tail -20",
	"git commit -m \"$(cat <<'EOF'\nbad $(bad) `bad` it's (so\nEOF\n)\"",
	"git commit -m \"$(cat <<'EOF'\nbad\nEOF)\"",
	"for f in *.c; do wc -l \"$f\"; done",
	"for f in a b\ndo\n\tok \"${f%.c}.o\" ${f##*/} ${#f} ${f:-$(ok)} ${f/a/b} ${f:0:1}\ndone",
	"if [ -f \"$x\" ] && [ $? -eq 0 ]; then ok; elif ! ok; then :; else exit 1; fi",
	"[ \"$x\" = \"$v\" ] || test -n \"$x\"",
	"ok | while IFS= read -r -d '' line; do ok \"$line\"; done",
	"until ok; do break; done >out",
	"case $x in a | b) ok ;; (bad) ;; *) ok\nesac",
	"(ok; { ok; ok; } 2>&-) & wait $!",
	"'ok' && \"o\"k && \\ok",
	"ok 'a; bad' \"b; bad \\$(bad) \\`bad\\`\" \\; bad a#b # ; bad",
	"ok \\\n  bad &&\n  ok \"a\\\nbad\"",
	"ok <(ok) `ok` \"`ok 'a'`\" $((1 + (2 * 3))) $'a\\tb' {1..3} {a,b} ~ a$ \"a$\"",
	"ok <<EOF | ok <<-'END'\nbad $x $(ok) \\$(bad) \"'\nEOF\n\t$(bad)\n\tEND\nok",
	"ok <<<\"$x\" &>out",
	"export A=$x B=\"$(ok)\" 'C=d e' D; unset -v A; y=1",
	"ENV=test ok ${#} \"${#}\" &&\\\nok |\\\nok",
	"read -n1 y; read -rsN 1 -t0.1 -p'a b' y",
	"ok $(ok $(cat <<E\nE\n); read; echo 'a[$(bad)]')",
	"cat <<E; ok $(read; echo 'a[$(bad)]')\nE",
	"set -euo pipefail +x; set -- \"$x\"; shift; echo \"${PIPESTATUS[0]}\"",
	"printf '%s %%n\\n' \"$x\" -v; printf -- '-v'; printf '%d' \"$x\"",
	"command -v bad; type bad; command ok; time ok; exec >out; exec ok",
};

/* Each makes bash run "bad". */
static const char *const hidden[] = {
	"bad",
	"ok; bad",
	"ok && bad",
	"false || bad",
	"ok | bad",
	"ok |& bad",
	"ok & bad",
	"ok\nbad",
	"! bad",
	"(bad)",
	"{ bad; }",
	"if bad; then ok; fi",
	"if false; then ok; else bad; fi",
	"until bad; do ok; done",
	"for f in $(bad); do ok; done",
	"for f in a; do bad; done",
	"case a in a) bad;; esac",
	"case a in $(bad)) ;; esac",
	"ok $(bad)",
	"ok \"$(ok \"$(bad)\")\"",
	"ok `bad`",
	"ok \"`bad`\"",
	"ok `ok \\`bad\\``",
	"ok <(bad)",
	"ok >(bad)",
	"ok >\"out$(bad)\"",
	"y=$(bad)",
	"y=1 bad",
	">out bad",
	"ok ${u:-$(bad)}",
	"ok ${u:-<(bad)}",
	"ok \"${u:-'$(bad)'}\"",
	"ok \"${u:-\"$\"(bad)}\"",
	"ok <<<$(bad)",
	"ok <<E\n$(bad)\nE",
	"ok <<E\n'`bad`'\nE",
	"ok <<E\nE\nbad",
	"ok <<-E\n\tE\nbad\nE",
	"ok <<E\nE\\\n\nbad\nE",
	"ok $(ok <<'E'\nE)\nbad\nE\n)",
	"ok &&\\\nbad",
	"read -n1 \"$x\" <<<a",
	"read -pn \"$x\" <<<a",
	"ok # \\\nbad",
	"ok a#;bad",
	"ok \"$\\\n(bad)\"",
	"b\\\nad",
	"b'a'\"d\"",
	"y=bad; $y",
	"ba?",
	"{bad,a}",
	"$(echo bad)",
	"$'\\x62ad'",
	"eval bad",
	"echo bad >out; . ./out",
	"trap bad EXIT",
	"ok() { bad; }; ok",
	"function ok { bad; }; ok",
	"shopt -s expand_aliases\nalias ok=bad\nok",
	"command bad",
	"exec bad",
	"time bad",
	"time ! bad",
	"builtin eval bad",
	"coproc bad",
	"jobs -x bad",
	"hash -p ./bad ok; ok",
	"ok $((x))",
	"ok $[x]",
	"((x))",
	"let x",
	"[[ x -eq 1 ]]",
	"for ((; x; )); do break; done",
	"ok $((ok) | (bad))",
	"ok ${v:x}",
	"ok ${v[x]}",
	"ok ${!x}",
	"ok ${x@P}",
	"ok {$,}{x@P}",
	"y[x]=1",
	"y=([x]=1)",
	"ok {y[x]}>out",
	"declare -i y=x",
	"RANDOM=x",
	"export OPTIND=x",
	"for RANDOM in x; do ok; done",
	"PS4='$(bad)'; set -x; ok",
	"test -v \"$x\"",
	"[ -v 'a[$(bad)]' ]",
	"[ \"$v\" \"$x\" ]",
	"y=\"-v $x\"; [ $y ]",
	"printf -v \"$x\" a",
	"printf \"$v\" \"$x\" a",
	"read \"$x\" <<<a",
	"y='1 RANDOM=x'; \\export z=$y",
	"y='1 RANDOM=x'; export z={a,b}$y",
};

static const struct {
	const char *script, *message;
} explained[] = {
	{ "ok | ls -l",
	  "`ls` is not an allowed command; ask the user for --allow-command, or use one of: ok, make" },
	{ "./ok", "`./ok` is not an allowed" },
	{ "build.sh", "`build.sh` is not an allowed" },
	{ "'\033[2J'", "`'\\x1b[2J'` is not an allowed" },
	{ "y+=1", "`y+=1` is not an allowed" },
	{ "~/ok", "which command `~/ok` is" },
	{ "PATH=. ok", "PATH cannot be changed" },
	{ "export 'BASH_ENV=a'", "BASH_ENV cannot be changed" },
	{ "unset PATH", "PATH cannot be changed" },
	{ "read -r a LD_PRELOAD", "LD_PRELOAD cannot be changed" },
	{ "ok ${BASH_ENV:=a}", "BASH_ENV cannot be changed" },
	{ "ok ${y[0]:=a}", "this form of ${...}" },
	{ "read -ra y", "`-ra`; write its options out" },
	{ "read -p\"$x\" y", "write its options out" },
	{ "time -o out ok", "what time would do with `-o`" },
	{ "time y=1 ok", "put the program's name right after it" },
	{ "ok;\\\nok", "joins two lines with no blank" },
	{ "ok\r\nok\r", "has CR line ends" },
	{ "if ok; then\r\nok\r\nfi\r\n", "has CR line ends" },
	{ "cat <<E\na\r\nE\nls", "`ls` is not an allowed" },
	{ "printf %5n PATH", "fixed format" },
	{ "set -k", "what set would do with `-k`" },
	{ "set -o posix", "what set would do with `posix`" },
	{ "[ -f $x ]", "`$x`; put it in double quotes" },
	/* What these do depends on the shell, or on its version. */
	{ "unset 'y[x]'", "plain names" },
	{ "ok &>out bad", "a new command to sh" },
	{ "ok $'\\'; bad #'", "use double quotes" },
	{ "wait -n -p \"$x\"", "put -- before it" },
	{ "ok >&'out$(bad)'", "only a digit" },
	{ "10>out ok", "not one digit" },
	{ "ok {Z..a}", "letters of one case" },
	{ "ok \"a\nb", "at `\"a`: this quote is not closed" },
	{ "if ok; then ok", "at the end: `fi` is missing" },
	{ "ok )", "closes nothing" },
	{ "ok <<E\na", "no clear end" },
	{ "ok <<E $(\nok)\nE", "spans lines" },
	{ "ok $(cat <<E\nE\nread; echo 'a[$(bad)]')", "a here-document and several commands" },
	{ "ok <(cat <<E\nE\nexport; echo PATH=/a)", "a here-document and several commands" },
	{ "ok \"$(cat <<E; ok $(ok); ok\nE\n)\"", "a here-document and several commands" },
	{ "ok $(if cat <<E; then ok; fi\nE\n)", "a here-document and several commands" },
	{ "ok \001", "control character" },
};

static void a_refusal_names_the_cause(void **state __attribute__((unused)))
{
	struct error err;

	FOR_EACH_ROW (row, explained) {
		assert_int_equal(allowed_commands_judge(&names, row->script, &err), -1);
		if (!strstr(err.message, row->message))
			assert_string_equal(err.message, row->message);
	}
	assert_int_equal(allowed_commands_judge(&names, "./build.sh", &err), 0);
}

static int make_stubs(void **state)
{
	static char directory[] = "/tmp/runa-commands-XXXXXX";
	const char *const stubs[] = { "ok", "make", "tail", "git", "cat", "wc", "bad" };

	assert_non_null(mkdtemp(directory));
	assert_int_equal(chdir(directory), 0);
	FOR_EACH_ROW (name, stubs) {
		int fd = open(*name, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);

		assert_true(dprintf(fd, "#!/bin/sh\n%s\n", text_equal(*name, "bad") ? ": >ran" : "") > 0);
		close(fd);
	}
	*state = directory;
	return 0;
}

static int remove_stubs(void **state)
{
	const char *const files[] = { "ok", "make", "tail", "git", "cat", "wc", "bad", "out" };

	FOR_EACH_ROW (name, files)
		unlink(*name);
	return rmdir(*state);
}

static bool runs_bad(const char *shell, const char *script)
{
	char *const environment[] = { "PATH=.", "x=a[$(bad)]", "v=-v", NULL }, byte;
	int alive[2], status;

	assert_int_equal(pipe(alive), 0);

	pid_t child = fork();

	if (child == 0) {
		for (int fd = 0, null = open("/dev/null", O_RDWR); fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
		execle(shell, shell, "-c", "eval \"$0\"", script, NULL, environment);
		abort();
	}
	close(alive[1]);
	/* Processes in the background hold the pipe too. */
	assert_int_equal(read(alive[0], &byte, 1), 0);
	close(alive[0]);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return unlink("ran") == 0;
}

static void ordinary_scripts_pass_and_run_nothing_unlisted(void **state __attribute__((unused)))
{
	struct error err;

	FOR_EACH_ROW (script, accepted) {
		if (allowed_commands_judge(&names, *script, &err) < 0)
			assert_string_equal(*script, err.message);
		if (runs_bad("/bin/bash", *script) || runs_bad("/bin/sh", *script))
			assert_string_equal(*script, "a script that does not run bad");
	}
}

static void a_command_that_a_shell_would_run_is_refused(void **state __attribute__((unused)))
{
	struct error err;

	FOR_EACH_ROW (script, hidden) {
		if (allowed_commands_judge(&names, *script, &err) == 0)
			assert_string_equal(*script, "a script that is refused");
		if (!runs_bad("/bin/bash", *script))
			assert_string_equal(*script, "a script that runs bad");
	}
}

/* The next call restores the exports in a new bash, where these would keep their attributes. */
static void a_variable_that_bash_gives_an_attribute_is_protected(void **state __attribute__((unused)))
{
	autoarena struct oci_arena arena = { 0 };
	char line[4096], flags[16], name[64];
	size_t found = 0;
	struct error err;

	assert_false(runs_bad("/bin/bash", "true | true; declare -p >out"));

	FILE *listing = fopen("out", "re");

	assert_non_null(listing);
	while (fgets(line, sizeof(line), listing)) {
		if (sscanf(line, "declare -%15s %63[^=\n]", flags, name) != 2 || !flags[strspn(flags, "-x")])
			continue;
		if (allowed_commands_judge(&names, mem_format(&arena, "export %s=a", name), &err) == 0)
			assert_string_equal(name, "a protected variable");
		found++;
	}
	assert_int_equal(fclose(listing), 0);
	assert_true(found > 10);
}

static const char *repeat(struct oci_arena *arena, const char *unit, size_t times)
{
	char *text = mem_array(arena, times * strlen(unit) + 1, 1), *end = text;

	while (times--)
		end = stpcpy(end, unit);
	return text;
}

static void size_and_depth_are_limited(void **state __attribute__((unused)))
{
	autoarena struct oci_arena arena = { 0 };
	const char *const openers[] = { "( ", "ok $(", "ok \"${x:-$(", "${x:-", "{ ", "if " };
	struct error err;

	assert_int_equal(allowed_commands_judge(&names, repeat(&arena, "#", SHELL_MAX_SCRIPT), &err), 0);
	assert_int_equal(allowed_commands_judge(&names, repeat(&arena, "#", SHELL_MAX_SCRIPT + 1), &err), -1);
	FOR_EACH_ROW (opener, openers) {
		assert_int_equal(allowed_commands_judge(&names, repeat(&arena, *opener, 50000), &err), -1);
		assert_non_null(strstr(err.message, "nested too deeply"));
	}
}

static void a_name_is_one_program(void **state __attribute__((unused)))
{
	const char *wrong[] = {
		"", "git status", "git,ls", "*", "-p", "A=b", "!", "eval", "source", ".", "if"
	};
	struct error err;

	assert_int_equal(allowed_commands_check_names(&names, &err), 0);
	FOR_EACH_ROW (name, wrong)
		assert_int_equal(allowed_commands_check_names(&(struct oci_strings){ name, 1 }, &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_scripts_pass_and_run_nothing_unlisted),
		cmocka_unit_test(a_command_that_a_shell_would_run_is_refused),
		cmocka_unit_test(a_refusal_names_the_cause),
		cmocka_unit_test(a_variable_that_bash_gives_an_attribute_is_protected),
		cmocka_unit_test(size_and_depth_are_limited),
		cmocka_unit_test(a_name_is_one_program),
	};

	return cmocka_run_group_tests(tests, make_stubs, remove_stubs);
}
