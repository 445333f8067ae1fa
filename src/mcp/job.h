/* A command in the background: it runs on between calls, and its output waits for the next one. */
#pragma once

#include "mcp/output.h"
#include "mcp/settings.h"
#include "mcp/task.h"

#define MAX_JOB_INPUT_MIB 1

struct job {
	struct job *next;
	struct oci_arena arena;
	const char *name;
	struct loop *loop;
	struct task task;
	struct output output[2]; /* stdout and stderr */
	struct loop_watch input;
	struct buffer unsent;
	bool closes_input;

	/* Once it has ended, one of these two is set. */
	struct report *report;
	const char *failure;
	bool reported; /* a call has been told so */

	/* Of the one call that waits for it: called after output, and at its end. May be NULL. */
	void (*on_change)(void *context, struct job *job);
	void *context;
};

/* request->input is ignored. */
struct job *job_start(struct loop *loop, int runa_fd, const struct server_settings *settings,
                      const char *name, struct task_request request, struct error *err);

static inline bool job_is_running(const struct job *job)
{
	return !job->report && !job->failure;
}

int job_check_input(const struct job *job, const char *text, struct error *err);
void job_send(struct job *job, const char *text, bool then_close);

/* Has it killed, if it still runs. */
void job_free(struct job *job);
