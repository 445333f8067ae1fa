/* The tool shell. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "mcp/allowed_commands.h"
#include "mcp/call.h"
#include "mcp/command_result.h"

#define USUAL_SECONDS 120
#define MAX_SECONDS 3600
#define MAX_JOB_SECONDS 86400

/* Three lists of variables, and two directories. */
#define MAX_SAVED (5 * MAX_SCRIPT)

struct shell_call {
	struct call *call;
	struct task task;
	struct output output[2];
	struct buffer saved;
	uint64_t resets;
};

static void on_output(void *context, int stream, const char *data, size_t length)
{
	struct shell_call *shell = context;

	if (stream != STDIN_FILENO)
		output_feed(&shell->output[stream - STDOUT_FILENO], data, length);
	else if (shell->saved.length <= MAX_SAVED)
		buffer_append(&shell->saved, data, length);
}

/*
 * Calls can overlap. One that has changed nothing must not undo what another has changed meanwhile. Returns
 * false if the state is too large.
 */
static bool keep_state(struct shell_call *shell)
{
	struct tenant_sandbox *sandbox = call_sandbox(shell->call);
	struct shell_state after;
	bool changed;

	if (shell->saved.length > MAX_SAVED)
		return false;
	if (!sandbox || sandbox->resets != shell->resets ||
	    !shell_state_read(&shell->call->arena, buffer_text(&shell->saved), shell->saved.length, &after,
	                      &changed))
		return true;
	if (strlen(after.exports) > MAX_SCRIPT || strlen(after.directory) > MAX_SCRIPT)
		return false;
	if (changed)
		tenant_sandbox_set_shell(sandbox, after);
	return true;
}

static void release(struct shell_call *shell)
{
	FOR_EACH_ROW (output, shell->output)
		output_close(output);
	buffer_free(&shell->saved);
}

static void on_end(void *context, struct report *report, const struct error *problem)
{
	struct shell_call *shell = context;
	struct call *call = shell->call;

	if (problem) {
		release(shell);
		call_fail(call, problem->message);
		return;
	}
	FOR_EACH_ROW (output, shell->output)
		output_end(output);

	const struct tenant_sandbox *sandbox = call_sandbox(call);
	if (text_equal(report->ending.reason, "signaled") &&
	    (!sandbox || sandbox->phase != SANDBOX_READY || sandbox->resets != shell->resets))
		report->error = "the command was killed, since its sandbox was reset or deleted";

	struct result result =
		command_result_make(&call->arena, shell->output, report, call->tenant->settings->redact);
	if (!keep_state(shell))
		result.errors = text_with_line(
			&call->arena, result.errors,
			mem_format(
				&call->arena,
				"runa: the exported variables pass %d KiB, so this call's directory and variables are not kept\n",
				MAX_SCRIPT_KIB));
	release(shell);
	call_succeed(call, command_result_text(&call->arena, &result), &result);
}

static void on_cancel(void *context)
{
	task_stop(&((struct shell_call *)context)->task);
}

static int start_in_foreground(struct call *call, const struct tenant_sandbox *sandbox,
                               struct task_request request, struct error *err)
{
	const struct server_settings *settings = call->tenant->settings;
	struct shell_call *shell = MEM_NEW(&call->arena, struct shell_call);

	*shell = (struct shell_call){ call,
		                      { on_output, on_end, .context = shell },
		                      .resets = sandbox->resets };
	if (call_start_task(call, &shell->task, request, err) < 0)
		return -1;
	FOR_EACH_ROW (output, shell->output)
		output_open(output, settings->kept_output, settings->redact);
	call->on_cancel = on_cancel;
	call->context = shell;
	return 0;
}

/* Returns the end of the list. A job whose end a call has been told of makes way for a new one. */
static struct job **make_room(struct tenant_sandbox *sandbox, struct error *err)
{
	struct job **link = &sandbox->jobs;
	size_t count = 0;

	for (const struct job *job = sandbox->jobs; job; job = job->next)
		count++;
	while (*link) {
		struct job *job = *link;

		if (count < MAX_JOBS || !job->reported) {
			link = &job->next;
			continue;
		}
		*link = job->next;
		job_free(job);
		count--;
	}
	if (count < MAX_JOBS)
		return link;
	error_set(err, "a sandbox can have %d jobs; call job_stop for one, such as %s", MAX_JOBS,
	          sandbox->jobs->name);
	return NULL;
}

static int start_in_background(struct call *call, struct tenant_sandbox *sandbox, struct task_request request,
                               struct error *err)
{
	struct tenant *tenant = call->tenant;
	struct job **end = make_room(sandbox, err);
	const char *name = mem_format(&call->arena, "job-%" PRIu64, tenant->jobs_started + 1);

	if (!end || !(*end = job_start(&tenant->loop, tenant->runa_fd, tenant->settings, name, request, err)))
		return -1;
	tenant->jobs_started++;
	call_succeed(call, mem_format(&call->arena, "started %s; call job_output for its output", name),
	             &(struct result){ .job = name });
	return 0;
}

static int start(struct call *call, struct error *err)
{
	const struct oci_strings *allowed = &call->tenant->settings->allowed_commands;
	const struct arguments *arguments = &call->arguments;
	struct tenant_sandbox *sandbox = call_sandbox(call);
	struct task_request request = {
		arguments->background ? WORK_JOB : WORK_SHELL,
		sandbox->id,
		(arguments->background ? MAX_JOB_SECONDS : USUAL_SECONDS) * UINT64_C(1000),
		.texts = { arguments->command, sandbox->shell.directory, sandbox->shell.exports },
	};

	if (call_read_seconds(call, "timeout", arguments->background ? MAX_JOB_SECONDS : MAX_SECONDS,
	                      &request.timeout_ms, err) < 0)
		return arguments->background ? -1 : fail_cure(err, "for longer, pass background: true");
	if (request.timeout_ms == 0)
		return fail(err, "timeout must be above 0; for a command with no end, pass background: true");
	if (strlen(arguments->command) > MAX_SCRIPT)
		return fail(err, "a command can have %d KiB; put long text into a file with write_file",
		            MAX_SCRIPT_KIB);
	if (allowed->len && allowed_commands_judge(allowed, arguments->command, err) < 0)
		return -1;
	return arguments->background ? start_in_background(call, sandbox, request, err)
	                             : start_in_foreground(call, sandbox, request, err);
}

const struct tool tool_shell = {
	"shell",
	"Run a command",
	"Run a shell command in the sandbox. The working directory and exported variables carry over to the next call, unless the "
	"command calls exit or is killed. It has no stdin and no terminal. Whatever it starts ends with it, so run a server or "
	"a long task with background: true, and not with &. Long output is cut in the middle. `denials` says what the sandbox stopped, with a hint.",
	TOOL_RUNS_COMMANDS,
	{
		ARGUMENT(command, "command", OCI_STRING, OCI_REQUIRED,
	                 "The command, which may have several lines"),
		ARGUMENT(seconds, "timeout", OCI_STRING, OCI_NUMBER_AS_TEXT,
	                 "Seconds until it is killed. Default 120, at most 3600; in the background 86400."),
		ARGUMENT(
			background, "background", OCI_BOOL, 0,
			"Return a `job` at once, for job_output, job_input and job_stop. A job's cd and export do not carry over."),
	},
	"stdout stderr exitCode reason truncated denials job",
	start,
};
