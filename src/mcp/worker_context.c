#include "mcp/worker_context.h"

#include "api/state.h"
#include "base/text.h"
#include "mcp/call_log.h"

int worker_check_sandbox(const struct worker *worker, struct error *err)
{
	struct container_info info;
	struct error unknown;
	bool found = api_state(worker->runtime, worker->work.sandbox, &info, &unknown) == 0;

	if (found && text_equal(info.status, "paused"))
		return fail(err, "the user has paused the sandbox; ask them to resume it");
	if (found ? text_equal(info.status, "stopped") : unknown.kind == ERROR_NOT_FOUND)
		return fail(
			err,
			"the sandbox has stopped, by a limit, by the user or by a reset; unless you have just done so, call reset");
	return 0;
}

int worker_explain_failure(const struct worker *worker, struct error *err)
{
	worker_check_sandbox(worker, err);
	return -1;
}

int worker_log_call(const struct worker *worker, const char *tool, const char *what, struct error *err)
{
	const struct logged_call call = { worker->tenant, worker->work.sandbox, tool, what };

	return worker->tenant ? call_log_add(worker->runtime->arena, worker->log_lock_fd, &call, err) : 0;
}
