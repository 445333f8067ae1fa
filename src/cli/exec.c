#include "api/exec.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "cli/child_flags.h"
#include "cli/limit_flags.h"
#include "cli/summary.h"
#include "cli/verb.h"

#define EXIT_EXEC_FAILED 255 /* as runc */

struct exec_flags {
	struct exec_request request;
	bool no_subreaper, quiet;
	struct exec_result result; /* for failure_status */
};

#define FLAG(member, ...) OPTION(struct exec_flags, request.member, __VA_ARGS__)
static const struct option exec_flags[] = {
	FLAG(process_file, "process", 'p', OPTION_TEXT, "FILE", "read the whole process from this JSON file"),
	FLAG(options.child.detach, "detach", 'd', OPTION_SWITCH, NULL, "return once the process has started"),
	FLAG(tty, "tty", 't', OPTION_SWITCH, NULL, "give the process a terminal"),
	FLAG(cwd, "cwd", 0, OPTION_TEXT, "DIR", "the working directory in the container"),
	FLAG(env, "env", 'e', OPTION_TEXTS, "NAME[=VALUE]",
	     "set an environment variable; in a sandbox, NAME copies your own"),
	FLAG(user, "user", 'u', OPTION_TEXT, "UID[:GID]", "the user, as far as the profile allows"),
	FLAG(additional_gids, "additional-gids", 'g', OPTION_TEXTS, "GID", "add a group"),
	FLAG(caps, "cap", 'c', OPTION_TEXTS, "CAP_NAME", "add a capability, as far as the profile allows"),
	FLAG(no_new_privs, "no-new-privs", 0, OPTION_OPT_SWITCH, NULL, "set no_new_privs"),
	FLAG(apparmor, "apparmor", 0, OPTION_TEXT, "PROFILE", "the AppArmor profile"),
	FLAG(process_label, "process-label", 0, OPTION_TEXT, "LABEL", "the SELinux label"),
	FLAG(options.cgroups, "cgroup", 0, OPTION_TEXTS, "[CONTROLLER,...:]PATH",
	     "run in this existing sub-cgroup"),
	FLAG(options.ignore_paused, "ignore-paused", 0, OPTION_SWITCH, NULL,
	     "enter a paused container, and wait for resume"),
	FLAG(options.new_net, "new-net", 0, OPTION_SWITCH, NULL, "run in another empty network namespace"),
	OPTION(struct exec_flags, quiet, "quiet", 'q', OPTION_SWITCH, NULL,
	       "after a failure in a sandbox, do not say what was refused"),
	OPTION(struct exec_flags, no_subreaper, "no-subreaper", 0, OPTION_SWITCH, NULL, NULL),
};

static void print_ending(const struct report *report, void *arena)
{
	summary_print(arena, report);
}

static int exec(const struct invocation *call, struct error *err)
{
	struct exec_flags *flags = call->flags;
	struct exec_request *request = &flags->request;

	request->id = call->operands.items[0];
	request->stdio = call->stdio;
	request->term = getenv("TERM");
	for (char **entry = environ; *entry; entry++)
		LIST_APPEND(call->runtime->arena, request->callers_env, *entry);
	request->on_sandbox_end = flags->quiet ? NULL : print_ending;
	request->context = call->runtime->arena;
	for (size_t i = 1; i < call->operands.len; i++)
		if (i > 1 || !text_equal(call->operands.items[i], "--"))
			LIST_APPEND(call->runtime->arena, request->args, call->operands.items[i]);
	return api_exec(call->runtime, request, &flags->result, err) < 0
	               ? -1
	               : flags->result.report.ending.exit_code;
}

static int failure_status(const void *parsed, const struct error *err)
{
	const struct exec_flags *flags = parsed;
	bool watched = flags && (flags->result.watched || command_is_limited(&flags->request.limits));

	return watched ? report_failure_code(err) : EXIT_EXEC_FAILED;
}

const struct verb verb_exec = {
	"exec",
	"ID [PROGRAM [ARG...]]",
	"run another process in a container or a detached sandbox",
	1,
	ANY_NUMBER,
	.flags_size = sizeof(struct exec_flags),
	.groups = { OPTION_GROUP(exec_flags, 0),
	            OPTION_GROUP(limit_flags, offsetof(struct exec_flags, request.limits)),
	            OPTION_GROUP(child_flags, offsetof(struct exec_flags, request.options.child)) },
	.stop_at_operand = true,
	.run = exec,
	.failure_status = failure_status,
};
