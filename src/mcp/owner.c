#include "mcp/owner.h"

#include <signal.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/request.h"

void owner_tell_held(const char *id)
{
	log_notice("changes are held back for runa diff, commit or delete: %s", id);
}

static void reply(const struct worker *worker, const struct error *problem, bool held)
{
	struct owner_reply answer = { .held = held };

	snprintf(answer.sandbox, sizeof(answer.sandbox), "%s", worker->work.sandbox);
	log_finish();
	reply_send(worker->socket_fd, problem, &(struct payload){ &answer, sizeof(answer), -1 });
}

static int start(const struct worker *worker, struct sandbox_request request, bool resume, struct error *err)
{
	struct report report;

	request.options.name = worker->work.sandbox;
	request.options.resume = resume;
	if (resume)
		request.options.from = NULL;
	if (worker_log_call(worker, resume ? "reset" : "sandbox_create", NULL, err) < 0)
		return -1;
	return api_sandbox(worker->runtime, &request, &report, err);
}

/* The init and the helpers are its children, and may exit meanwhile. With SIG_IGN the kernel reaps them. */
static uint32_t await_request(const struct worker *worker)
{
	struct payload payload = { .fd = -1 };

	signal(SIGCHLD, SIG_IGN);

	uint32_t type = request_receive(worker->socket_fd, &payload);
	fd_close(&payload.fd);
	signal(SIGCHLD, SIG_DFL);
	return type;
}

int owner_run(const struct worker *worker, const struct sandbox_request *request, bool resume,
              struct error *err)
{
	const char *id = worker->work.sandbox;
	bool failed = start(worker, *request, resume, err) < 0, held;
	bool is_trial = worker->settings->listens && !worker->tenant;
	struct error unlogged;
	const struct oci_strings denials = api_owned_denials(worker->runtime, id);

	reply(worker, failed ? err : NULL, false);
	if (failed && !resume)
		return OWNER_DONE;
	while (await_request(worker) == REQUEST_RESET) {
		if (api_check_replaceable(worker->runtime, id, &denials, err) == 0 &&
		    api_end_owned(worker->runtime, id, OWNED_TO_RESUME, &held, err) == 0)
			return OWNER_AGAIN;
		reply(worker, err, false);
	}
	failed = api_end_owned(worker->runtime, id, is_trial ? OWNED_UNUSED : OWNED_FOR_GOOD, &held, err) < 0;
	worker_log_call(worker, "sandbox_delete", NULL, &unlogged);
	if (held)
		owner_tell_held(id);
	reply(worker, failed ? err : NULL, held);
	return failed ? -1 : held ? OWNER_HELD : OWNER_DONE;
}
