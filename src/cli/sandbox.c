#include "cli/limit_flags.h"
#include "cli/sandbox_flags.h"
#include "cli/summary.h"

struct command_flags {
	struct sandbox_flags sandbox;
	bool quiet;
};

#define FLAG(member, ...) OPTION(struct command_flags, sandbox.request.options.member, __VA_ARGS__)

static const struct option command_flags[] = {
	FLAG(shell_command, "command", 'c', OPTION_TEXT, "TEXT",
	     "run this with /bin/sh, or under --project with bash"),
	FLAG(tty, "tty", 't', OPTION_SWITCH, NULL, "give the command a terminal of its own"),
	FLAG(detach, "detach", 'd', OPTION_SWITCH, NULL,
	     "start a detached sandbox, for runa exec and runa delete --force"),
	OPTION(struct command_flags, quiet, "quiet", 'q', OPTION_SWITCH, NULL,
	       "after a failure, do not say what was refused"),
};

static void print_ending(const struct report *report, void *context)
{
	const struct invocation *call = context;

	if (!((const struct command_flags *)call->flags)->quiet)
		summary_print(call->runtime->arena, report);
	if (report->held_id)
		fprintf(stderr, "runa: changes are held back for runa diff, commit or delete: %s\n",
		        report->held_id);
}

static int sandbox(const struct invocation *call, struct error *err)
{
	struct sandbox_request request = sandbox_flags_request(call);
	struct report report;

	request.on_end = print_ending;
	request.context = (void *)call;
	request.options.args = call->operands;
	return api_sandbox(call->runtime, &request, &report, err) < 0 ? -1 : report.ending.exit_code;
}

const struct verb verb_sandbox = {
	"sandbox",
	"-c 'SHELL COMMAND' | -- PROGRAM [ARG...]",
	"run one command in a sandbox; needs no image and no root",
	0,
	ANY_NUMBER,
	.flags_size = sizeof(struct command_flags),
	.groups = { OPTION_GROUP(command_flags, 0), OPTION_GROUP(sandbox_flags, 0),
	            OPTION_GROUP(limit_flags, offsetof(struct sandbox_flags, request.options.limits)) },
	.stop_at_operand = true,
	.takes_profile = true,
	.read_option_files = sandbox_flags_read_files,
	.run = sandbox,
	.failure_status = sandbox_failure_status,
};
