#include "sandbox/environment.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "container/program.h"
#include "policy/tighten.h"
#include "policy/variables.h"

#define MAX_TERM_LENGTH 64

static const char *const defaults[] = {
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	"HOME=" ACCOUNT_HOME, /* NOLINT(bugprone-suspicious-missing-comma) */
	"TMPDIR=/tmp",
	"NODE_PATH=/usr/local/lib/node_modules:/usr/lib/node_modules:/usr/share/nodejs",
};

struct oci_strings sandbox_environment(struct oci_arena *arena)
{
	struct oci_strings env = { 0 };

	FOR_EACH_ROW (entry, defaults)
		LIST_APPEND(arena, env, *entry);
	return env;
}

int sandbox_add_variables(struct oci_arena *arena, const struct oci_strings *flags,
                          const struct oci_strings *callers_env, struct oci_strings *env, struct error *err)
{
	FOR_EACH (flag, *flags) {
		if (!**flag || strchr(*flag, '=')) {
			LIST_APPEND(arena, *env, *flag);
			continue;
		}

		const char *value = environment_get(callers_env, *flag);
		if (!value)
			return fail(err, "--env: %s is not set; export it, or write NAME=VALUE", *flag);
		LIST_APPEND(arena, *env, mem_format(arena, "%s=%s", *flag, value));
	}
	return 0;
}

static const char *terminal_variable(struct oci_arena *arena, const char *callers)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._";
	bool is_name = !text_empty(callers) && !callers[strspn(callers, allowed)] &&
	               strlen(callers) <= MAX_TERM_LENGTH;

	return mem_format(arena, "TERM=%s", is_name ? callers : "xterm");
}

static const char *name_of(struct oci_arena *arena, const char *entry)
{
	return mem_strndup(arena, entry, strcspn(entry, "="));
}

int sandbox_check_variables(struct oci_arena *arena, const struct oci_strings *env, struct error *err)
{
	FOR_EACH (entry, *env) {
		const char *name = name_of(arena, *entry);

		if (!*name || !strchr(*entry, '='))
			return fail(err, "a variable needs a name and a value; write NAME=VALUE");
		if (variable_loads_code(name))
			return fail(err,
			            "%s would load code ahead of the command; set it in the command itself",
			            name);
	}
	return 0;
}

int sandbox_check_no_secret(struct oci_arena *arena, const struct secrets *secrets,
                            const struct oci_strings *env, struct error *err)
{
	FOR_EACH (entry, *env) {
		const struct secret *secret = secrets_find(secrets, name_of(arena, *entry));

		if (secret)
			return fail(
				err,
				"%s is a secret, so the sandbox gets a placeholder for it; do not set it too",
				secret->name);
	}
	return 0;
}

int sandbox_check_environment(struct oci_arena *arena, struct oci_process *process, size_t inherited,
                              const char *callers_term, struct error *err)
{
	const struct oci_strings added = { process->env.items + inherited, process->env.len - inherited };

	if (sandbox_check_variables(arena, &added, err) < 0)
		return fail_context(err, "--env");
	if (process->terminal.value && !environment_get(&process->env, "TERM"))
		LIST_APPEND(arena, process->env, terminal_variable(arena, callers_term));
	return 0;
}
