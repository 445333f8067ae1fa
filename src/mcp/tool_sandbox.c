/* The tools reset, sandbox_create and sandbox_delete. */
#include "mcp/call.h"

static void on_reset(void *context, const struct owner_reply *reply, const struct error *problem)
{
	(void)reply;
	if (problem)
		call_fail(context, problem->message);
	else
		call_succeed(context, "the sandbox is fresh", &(struct result){ 0 });
}

static int start_reset(struct call *call, struct error *err)
{
	return tenant_sandbox_reset(call_sandbox(call), on_reset, call, err);
}

/* If nobody can be told its handle, it would only count against the limit until it is idle. */
static void on_created(void *context, const struct owner_reply *reply, const struct error *problem)
{
	struct call *call = context;

	if (problem) {
		call_fail(call, problem->message);
		return;
	}
	if (!call->to.peer)
		tenant_sandbox_end(tenant_find(call->tenant, reply->sandbox), NULL, NULL);
	call_succeed(call, mem_format(&call->arena, "created sandbox %s", reply->sandbox),
	             &(struct result){ .sandbox = reply->sandbox });
}

static int start_create(struct call *call, struct error *err)
{
	struct tenant *tenant = call->tenant;

	if (tenant_count(tenant) >= tenant->settings->max_sandboxes)
		return fail(
			err,
			"you can have %u sandboxes at a time; call sandbox_delete for one, or wait until one has been idle",
			tenant->settings->max_sandboxes);

	int owner_fd = task_start_owner(tenant->runa_fd, err);
	if (owner_fd < 0)
		return -1;
	tenant_add(tenant, owner_fd, NULL, on_created, call);
	return 0;
}

static void on_deleted(void *context, const struct owner_reply *reply, const struct error *problem)
{
	struct call *call = context;

	if (problem)
		call_fail(call, problem->message);
	else if (reply->held)
		call_succeed(call,
		             mem_format(&call->arena,
		                        "deleted; its changes wait for the operator, under the id %s",
		                        reply->sandbox),
		             &(struct result){ .held_id = reply->sandbox });
	else
		call_succeed(call, "deleted", &(struct result){ 0 });
}

static int start_delete(struct call *call, struct error *err)
{
	(void)err;
	tenant_sandbox_end(call_sandbox(call), on_deleted, call);
	return 0;
}

const struct tool tool_reset = {
	"reset",
	"Start afresh",
	"Replace the sandbox with a fresh one, also after it has stopped. Processes, jobs, /tmp and the shell's state are lost, and so is a "
	"workspace that began empty. The user's own workspace keeps its changes and snapshots.",
	TOOL_IDEMPOTENT,
	.results = "",
	start_reset,
};

const struct tool tool_sandbox_create = {
	"sandbox_create",
	"Create a sandbox",
	"Create a sandbox, and get the handle that every other tool needs. It ends when it has had no call for a while.",
	TOOL_ONLY_ADDS | TOOL_NEEDS_LISTEN | TOOL_HAS_NO_SANDBOX,
	.results = "sandbox",
	start_create,
};

const struct tool tool_sandbox_delete = {
	"sandbox_delete",
	"Delete a sandbox",
	"End a sandbox, with its processes and files. Changes that are held back stay for the operator.",
	TOOL_IDEMPOTENT | TOOL_NEEDS_LISTEN,
	.results = "heldBack",
	start_delete,
};
