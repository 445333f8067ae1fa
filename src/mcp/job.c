#include "mcp/job.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/document.h"
#include "base/fd.h"
#include "base/list.h"

static void close_input(struct job *job)
{
	fd_close(&job->input.fd);
	buffer_free(&job->unsent);
}

static void notify(struct job *job)
{
	if (job->on_change)
		job->on_change(job->context, job);
}

static void on_output(void *context, int stream, const char *data, size_t length)
{
	struct job *job = context;

	output_feed(&job->output[stream - STDOUT_FILENO], data, length);
	notify(job);
}

static void on_end(void *context, struct report *report, const struct error *problem)
{
	struct job *job = context;

	if (report)
		job->report = document_copy(&job->arena, &report_type, report);
	else
		job->failure = mem_strdup(&job->arena, problem->message);
	close_input(job);
	FOR_EACH_ROW (output, job->output)
		output_end(output);
	notify(job);
}

static int on_input(struct loop_watch *watch, struct error *err)
{
	struct job *job = watch->context;

	(void)err;
	if (watch->revents & ~POLLOUT || buffer_write(&job->unsent, watch->fd, SIZE_MAX) < 0 ||
	    (job->closes_input && buffer_size(&job->unsent) == 0))
		close_input(job);
	watch->events = buffer_size(&job->unsent) ? POLLOUT : 0;
	return 0;
}

static int start(struct job *job, struct loop *loop, int runa_fd, struct task_request request,
                 struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "create a pipe");

	autoclose int read_end = ends[0];
	job->input.fd = ends[1];
	request.input = &read_end;
	return fcntl(job->input.fd, F_SETFL, O_NONBLOCK) < 0
	               ? fail_errno(err, "set up a pipe")
	               : task_start(&job->task, loop, runa_fd, &request, err);
}

struct job *job_start(struct loop *loop, int runa_fd, const struct server_settings *settings,
                      const char *name, struct task_request request, struct error *err)
{
	struct job *job = mem_allocate(sizeof(*job));

	job->loop = loop;
	job->name = mem_strdup(&job->arena, name);
	job->task = (struct task){ on_output, on_end, .context = job };
	job->input = (struct loop_watch){ -1, .handle = on_input, .context = job };
	FOR_EACH_ROW (output, job->output)
		output_open(output, settings->kept_output, settings->redact);
	loop_add(loop, &job->input);
	if (start(job, loop, runa_fd, request, err) == 0)
		return job;
	job_free(job);
	return NULL;
}

int job_check_input(const struct job *job, const char *text, struct error *err)
{
	if (job->input.fd < 0 || job->closes_input)
		return fail(err, "%s %s; call job_output for its output", job->name,
		            job_is_running(job) ? "takes no more input" : "has ended");
	if (buffer_size(&job->unsent) + strlen(text) > (size_t)MAX_JOB_INPUT_MIB << 20)
		return fail(err, "a job can have %d MiB of input waiting; send less, or use write_file",
		            MAX_JOB_INPUT_MIB);
	return 0;
}

void job_send(struct job *job, const char *text, bool then_close)
{
	buffer_append(&job->unsent, text, strlen(text));
	job->closes_input = then_close;
	job->input.events = POLLOUT;
}

void job_free(struct job *job)
{
	if (job_is_running(job)) {
		job->failure = "its sandbox has ended";
		notify(job);
	}
	task_close(&job->task);
	close_input(job);
	loop_remove(job->loop, &job->input);
	FOR_EACH_ROW (output, job->output)
		output_close(output);
	oci_arena_free(&job->arena);
	free(job);
}
