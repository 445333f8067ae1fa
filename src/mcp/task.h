/* A tool server's side of one worker (work.h): it asks for it, reads its output, and takes its reply. */
#pragma once

#include "audit/report.h"
#include "base/loop.h"
#include "mcp/work.h"
#include "stdio/command_stdio.h"

struct task_request {
	enum work_verb verb;
	const char *sandbox;
	uint64_t timeout_ms;
	const char *texts[3]; /* NULL after the last */

	/*
	 * The worker's stdin, which stays the caller's. With NULL it is a pipe that the command can write to,
	 * and that on_output gets as STDIN_FILENO.
	 */
	const int *input;
};

/* Set the first three members, and zero the rest. */
struct task {
	void (*on_output)(void *context, int stream, const char *data, size_t length);

	/* The task is closed by then. Of report and problem, one is NULL, or both if it was no command. */
	void (*on_end)(void *context, struct report *report, const struct error *problem);
	void *context;

	struct loop *loop; /* NULL unless it runs */
	struct loop_watch reply, streams[STREAM_COUNT];
};

/* runa_fd is the channel to runa mcp. After a failure neither handler is called. */
int task_start(struct task *task, struct loop *loop, int runa_fd, const struct task_request *request,
               struct error *err);

/* Has its command killed. on_end follows. */
void task_stop(struct task *task);

/* The same, and no handler is called again. */
void task_close(struct task *task);

/* Returns the socket of a new owner. */
int task_start_owner(int runa_fd, struct error *err);
