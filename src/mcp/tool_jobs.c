/* The tools job_output, job_input and job_stop. Each waits a while, and then gives what is new. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "mcp/call.h"
#include "mcp/command_result.h"

#define MAX_WAIT_SECONDS 3600
#define USUAL_ANSWER_MS 1000

/* An answer to input is taken to be complete once the job has been silent for this long. */
#define QUIET_MS 200

struct job_call {
	struct call *call;
	struct job *job;
	struct loop_watch timer;
	uint64_t deadline_ms; /* 0 for none */
	bool until_quiet;
};

static void stop_waiting(struct job_call *waiter)
{
	loop_remove(&waiter->call->tenant->loop, &waiter->timer);
	waiter->job->on_change = NULL;
	waiter->call->on_cancel = NULL;
}

static void answer(struct job_call *waiter)
{
	struct call *call = waiter->call;
	struct job *job = waiter->job;

	stop_waiting(waiter);
	/* The output stays for a call that can be answered. */
	if (!call->to.peer) {
		call_fail(call, "");
		return;
	}
	job->reported = !job_is_running(job);
	if (job->failure) {
		call_fail(call, mem_format(&call->arena, "%s: %s", job->name, job->failure));
		return;
	}

	struct result result =
		command_result_make(&call->arena, job->output, job->report, call->tenant->settings->redact);
	result.running = (struct oci_bool){ true, job_is_running(job) };
	call_succeed(call, command_result_text(&call->arena, &result), &result);
}

static void on_change(void *context, struct job *job)
{
	struct job_call *waiter = context;

	if (!job_is_running(job))
		answer(waiter);
	else if (waiter->until_quiet)
		waiter->timer.deadline_ms = MIN(waiter->deadline_ms, clock_now_ms() + QUIET_MS);
}

static int on_timer(struct loop_watch *watch, struct error *err)
{
	(void)err;
	answer(watch->context);
	return 0;
}

static void on_cancel(void *context)
{
	answer(context);
}

/* A call that was waiting for the same job is answered now, so that job_stop never waits for it. */
static int await_job(struct call *call, struct job *job, uint64_t deadline_ms, bool until_quiet)
{
	struct job_call *waiter = MEM_NEW(&call->arena, struct job_call);

	if (job->on_change)
		answer(job->context);
	*waiter = (struct job_call){
		call, job, { -1, 0, deadline_ms, on_timer, .context = waiter }, deadline_ms, until_quiet,
	};
	loop_add(&call->tenant->loop, &waiter->timer);
	job->on_change = on_change;
	call->on_cancel = on_cancel;
	job->context = call->context = waiter;
	if (!job_is_running(job))
		answer(waiter);
	return 0;
}

static struct job *find_job(const struct call *call, struct error *err)
{
	struct job *job = call_sandbox(call)->jobs;

	while (job && !text_equal(job->name, call->arguments.job))
		job = job->next;
	if (!job)
		error_set(err, "this sandbox has no such job; start one with shell and background: true");
	return job;
}

static int start_output(struct call *call, struct error *err)
{
	struct job *job = find_job(call, err);
	uint64_t wait_ms = 0;

	if (!job || call_read_seconds(call, "wait", MAX_WAIT_SECONDS, &wait_ms, err) < 0)
		return -1;
	return await_job(call, job, clock_now_ms() + wait_ms, false);
}

/* Input can be commands too, as for an interpreter. */
static int log_input(struct call *call, struct error *err)
{
	struct task task = { 0 };

	if (!call->tenant->settings->listens)
		return 0;
	if (call_start_task(call, &task,
	                    (struct task_request){ WORK_INPUT, .texts = { call->arguments.text } }, err) < 0)
		return -1;
	task_close(&task);
	return 0;
}

static int start_input(struct call *call, struct error *err)
{
	struct job *job = find_job(call, err);
	uint64_t wait_ms = USUAL_ANSWER_MS;

	if (!job || call_read_seconds(call, "wait", MAX_WAIT_SECONDS, &wait_ms, err) < 0 ||
	    job_check_input(job, call->arguments.text, err) < 0 || log_input(call, err) < 0)
		return -1;
	job_send(job, call->arguments.text, call->arguments.close);
	return await_job(call, job, clock_now_ms() + wait_ms, true);
}

static int start_stop(struct call *call, struct error *err)
{
	struct job *job = find_job(call, err);

	if (!job)
		return -1;
	task_stop(&job->task);
	return await_job(call, job, 0, false);
}

#define JOB ARGUMENT(job, "job", OCI_STRING, OCI_REQUIRED, "From shell with background: true")
#define RESULTS "stdout stderr truncated running exitCode reason denials"

const struct tool tool_job_output = {
	"job_output",
	"Read a job's output",
	"Get what a background job has written since the last call, and whether it still runs. Once it has ended, also its exit code and denials.",
	TOOL_READS_ONLY,
	{
		JOB,
		ARGUMENT(seconds, "wait", OCI_STRING, OCI_NUMBER_AS_TEXT,
	                 "First wait this many seconds, or until the job ends. Default 0, at most 3600."),
	},
	RESULTS,
	start_output,
};

const struct tool tool_job_input = {
	"job_input",
	"Write to a job",
	"Write text to a background job's stdin, and get its new output. stdin is a pipe, not a terminal.",
	TOOL_RUNS_COMMANDS,
	{
		JOB,
		ARGUMENT(text, "text", OCI_STRING, OCI_REQUIRED,
	                 "Sent as it is, so end a line with a newline"),
		ARGUMENT(close, "close", OCI_BOOL, 0, "Then close stdin"),
		ARGUMENT(seconds, "wait", OCI_STRING, OCI_NUMBER_AS_TEXT,
	                 "Wait up to this many seconds for an answer. Default 1."),
	},
	RESULTS,
	start_input,
};

const struct tool tool_job_stop = {
	"job_stop",
	"Stop a job",
	"Kill a background job with all that it has started, and get its last output.",
	TOOL_IDEMPOTENT,
	{ JOB },
	RESULTS,
	start_stop,
};
