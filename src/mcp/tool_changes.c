/* The tools diff, snapshot and rollback. */
#include <unistd.h>

#include "base/list.h"
#include "mcp/call.h"
#include "mcp/command_result.h"

#define MAX_PATCH ((size_t)256 << 10)
#define MAX_NOTES ((size_t)8 << 10)

struct changes_call {
	struct call *call;
	enum work_verb verb;
	struct task task;
	struct output output[2];
};

static void on_output(void *context, int stream, const char *data, size_t length)
{
	struct changes_call *changes = context;

	if (stream != STDIN_FILENO)
		output_feed(&changes->output[stream - STDOUT_FILENO], data, length);
}

static void on_end(void *context, struct report *report, const struct error *problem)
{
	struct changes_call *changes = context;
	struct call *call = changes->call;
	struct oci_arena *arena = &call->arena;
	struct result result = { 0 };
	const char *texts[2], *text;
	bool cut[2] = { false, false };

	(void)report;
	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		output_end(&changes->output[i]);
		texts[i] = output_take(arena, &changes->output[i], false, &cut[i]);
		output_close(&changes->output[i]);
	}
	if (problem) {
		call_fail(call, problem->message);
		return;
	}
	if (changes->verb == WORK_DIFF) {
		result = (struct result){ .patch = texts[0], .truncated = { true, cut[0] } };
		text = *texts[0] || *texts[1] ? texts[0] : "no changes";
	} else {
		result.name = changes->verb == WORK_SNAPSHOT ? texts[0] : call->arguments.name;
		text = mem_format(arena,
		                  changes->verb == WORK_SNAPSHOT ? "saved snapshot %s"
		                                                 : "the files are as in snapshot %s",
		                  result.name);
	}
	result.notes = *texts[1] ? texts[1] : NULL;
	call_succeed(call, text_with_line(arena, text, texts[1]), &result);
}

/* None is cancelled: each is short, and one that was cut off would have to be run again. */
static int start(struct call *call, enum work_verb verb, struct error *err)
{
	struct changes_call *changes = MEM_NEW(&call->arena, struct changes_call);
	const struct task_request request = { verb,
		                              .texts = { call->arguments.name ? call->arguments.name : "" } };
	bool redact = call->tenant->settings->redact && verb == WORK_DIFF;

	*changes = (struct changes_call){ call, verb, .task = { on_output, on_end, .context = changes } };
	if (call_start_task(call, &changes->task, request, err) < 0)
		return -1;
	output_open(&changes->output[0], MAX_PATCH, redact);
	output_open(&changes->output[1], MAX_NOTES, redact);
	return 0;
}

static int start_diff(struct call *call, struct error *err)
{
	return start(call, WORK_DIFF, err);
}

static int start_snapshot(struct call *call, struct error *err)
{
	return start(call, WORK_SNAPSHOT, err);
}

static int start_rollback(struct call *call, struct error *err)
{
	return start(call, WORK_ROLLBACK, err);
}

const struct tool tool_diff = {
	"diff",
	"Show the changes",
	"Show all changes to the workspace as a git patch. They are held back until the user commits them; no tool can.",
	TOOL_READS_ONLY | TOOL_NEEDS_COW,
	.results = "patch truncated notes",
	start_diff,
};

const struct tool tool_snapshot = {
	"snapshot",
	"Save a snapshot",
	"Save the workspace's files as they are now, for rollback. It holds no processes, and nothing outside the workspace.",
	TOOL_ONLY_ADDS | TOOL_NEEDS_COW,
	{ ARGUMENT(name, "name", OCI_STRING, 0, "Letters, digits and _+-. Default: s1, s2 and so on.") },
	"name notes",
	start_snapshot,
};

const struct tool tool_rollback = {
	"rollback",
	"Return to a snapshot",
	"Return the workspace's files to a snapshot. Later changes are lost, and every running command and job is killed.",
	TOOL_IDEMPOTENT | TOOL_NEEDS_COW,
	{ ARGUMENT(name, "name", OCI_STRING, OCI_REQUIRED, "From snapshot") },
	"name notes",
	start_rollback,
};
