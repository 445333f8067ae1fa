#include "mcp/shell_state.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/*
 * The scripts are one line each, so that the shell's line numbers are those of the command. They silence
 * stderr with 2<, on which writes fail, since an open for writing would wait for the audit's seccomp agent.
 */
#define TAKE_ARGUMENTS                                                                                       \
	"set -- \"$1\" \"$" SHELL_DIRECTORY_VARIABLE "\" \"$" SHELL_EXPORTS_VARIABLE "\"; "                  \
	"unset " SHELL_DIRECTORY_VARIABLE " " SHELL_EXPORTS_VARIABLE "; "

/* A command that was meant for one directory must not run in another. The exports follow cd, for OLDPWD. */
#define RESTORE                                                                                              \
	"[ -z \"$2\" ] || cd -- \"$2\" 2</dev/null || { "                                                    \
	"printf 'runa: the command was not run, since the working directory %s is gone; it is now %s\\n' "   \
	"\"$2\" \"$(pwd)\" >&2; set -- 'cd .; false' '' \"$3\"; }; "                                         \
	"command eval \"$3\" 2</dev/null; unset _runa_command; _runa_command=$1; set --; "

#define SAVE "command pwd; command printf '\\0'; export -p; command printf '\\0'; "

enum saved_part {
	FIRST_EXPORTS, /* before the restore */
	DIRECTORY_BEFORE,
	EXPORTS_BEFORE,
	DIRECTORY_AFTER,
	EXPORTS_AFTER,
	SAVED_PARTS,
};

/* The shell moves its stdin out of the way for eval, and so the command's programs do not have the pipe. */
const char *shell_script(bool saves)
{
	if (!saves)
		return TAKE_ARGUMENTS RESTORE "eval \"$_runa_command\"";
	return TAKE_ARGUMENTS "{ export -p; printf '\\0'; } >&0; " RESTORE "{ " SAVE "} >&0 2</dev/null; "
			      "eval \"$_runa_command\" </dev/null; { set -- \"$?\"; set +euvx; " SAVE
			      "} >&0 2</dev/null; exit \"$1\"";
}

/* A line within a value may look like another variable. To unset that one too does no harm. */
static struct oci_strings exported_names(struct oci_arena *arena, const char *listing)
{
	struct oci_strings lines = text_split(arena, listing, "\n"), names = { 0 };

	FOR_EACH (line, lines) {
		const char *in_bash = text_after(*line, "declare -x ");
		const char *name = in_bash ? in_bash : text_after(*line, "export ");
		size_t length = name ? strspn(name, NAME_CHARACTERS) : 0;

		if (length && name[length] == '=' && (*name < '0' || *name > '9'))
			LIST_APPEND(arena, names, mem_strndup(arena, name, length));
	}
	return names;
}

bool shell_state_read(struct oci_arena *arena, const char *data, size_t length, struct shell_state *state,
                      bool *changed)
{
	if (length == 0 || data[length - 1] != '\0')
		return false;

	struct oci_strings parts = text_split_at_nuls(arena, data, length);
	if (parts.len != SAVED_PARTS)
		return false;

	struct oci_strings names = exported_names(arena, parts.items[FIRST_EXPORTS]);
	const char *directory = parts.items[DIRECTORY_AFTER]; /* and a newline */
	*changed = !text_equal(directory, parts.items[DIRECTORY_BEFORE]) ||
	           !text_equal(parts.items[EXPORTS_AFTER], parts.items[EXPORTS_BEFORE]);
	state->directory = *directory == '/' ? mem_strndup(arena, directory, strlen(directory) - 1) : "";
	state->exports = mem_format(arena, "unset _runa_command %s\n%s", text_join(arena, &names, " "),
	                            parts.items[EXPORTS_AFTER]);
	return true;
}
