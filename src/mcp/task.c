#include "mcp/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/request.h"

#define READ_SIZE 65536

/* More than a pipe can hold. It bounds the last reads, in case a process goes on writing. */
#define MAX_LAST_READS 32

/*
 * bash writes its state a line at a time, and to wake for each costs more than a short command does. So the
 * pipe on stdin is at first left to hold it. Only a state that fills the pipe has to wait.
 */
#define STATE_DELAY_MS 20

/* Returns whether it has read anything. */
static bool read_stream(struct task *task, struct loop_watch *stream)
{
	char data[READ_SIZE];
	ssize_t length = stream->fd < 0 ? 0 : read(stream->fd, data, sizeof(data));

	if (length > 0)
		task->on_output(task->context, (int)(stream - task->streams), data, (size_t)length);
	else if (length == 0 || errno != EAGAIN)
		fd_close(&stream->fd);
	return length > 0;
}

static int on_stream(struct loop_watch *watch, struct error *err)
{
	(void)err;
	watch->events = POLLIN;
	read_stream(watch->context, watch);
	return 0;
}

static int on_reply(struct loop_watch *watch, struct error *err)
{
	struct task *task = watch->context;
	autoarena struct oci_arena scratch = { 0 };
	struct payload payload = { .fd = -1 };
	struct report *report = NULL;
	bool failed = reply_receive(watch->fd, "runa's worker", &payload, err) < 0;
	autoclose int report_fd = payload.fd;

	if (report_fd >= 0) {
		lseek(report_fd, 0, SEEK_SET);
		report = document_read_fd(&scratch, &report_type, report_fd, "the report", 0, err);
		failed = !report;
	}
	FOR_EACH_ROW (stream, task->streams)
		for (int i = 0; i < MAX_LAST_READS && read_stream(task, stream); i++)
			continue;
	task_close(task);
	task->on_end(task->context, report, failed ? err : NULL);
	return 0;
}

static int send_file(int socket_fd, int fd, struct error *err)
{
	return request_send(socket_fd, REQUEST_FILE, &(struct payload){ .fd = fd }) < 0
	               ? fail_errno(err, "pass a file to a worker")
	               : 0;
}

static int send_pipe(int socket_fd, int *read_end, struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "create a pipe");

	autoclose int write_end = ends[1];
	*read_end = ends[0];
	return fcntl(*read_end, F_SETFL, O_NONBLOCK) < 0 ? fail_errno(err, "set up a pipe")
	                                                 : send_file(socket_fd, write_end, err);
}

static int send_files(struct task *task, const struct task_request *request, struct error *err)
{
	autoclose int texts_fd = file_in_memory("texts", "", 0, err);

	if (texts_fd < 0)
		return -1;
	FOR_EACH_ROW (text, request->texts)
		if (*text && fd_write_all(texts_fd, *text, strlen(*text) + 1) < 0)
			return fail_errno(err, "write a worker's arguments");
	if (request->input && send_file(task->reply.fd, *request->input, err) < 0)
		return -1;
	for (int stream = request->input ? STDOUT_FILENO : STDIN_FILENO; stream < STREAM_COUNT; stream++)
		if (send_pipe(task->reply.fd, &task->streams[stream].fd, err) < 0)
			return -1;
	return send_file(task->reply.fd, texts_fd, err);
}

static int send_work(int runa_fd, const struct task_request *request, int socket_fd, struct error *err)
{
	struct work work = { request->timeout_ms, request->verb, "" };

	snprintf(work.sandbox, sizeof(work.sandbox), "%s", request->sandbox);
	if (request_send(runa_fd, REQUEST_WORK, &(struct payload){ &work, sizeof(work), socket_fd }) == 0)
		return 0;
	error_set_errno(err, "ask for a worker");
	return fail_cure(err, "try again");
}

int task_start(struct task *task, struct loop *loop, int runa_fd, const struct task_request *request,
               struct error *err)
{
	autoclose int theirs = -1;

	task->loop = loop;
	task->reply = (struct loop_watch){ -1, POLLIN, .handle = on_reply, .context = task };
	FOR_EACH_ROW (stream, task->streams) {
		*stream = (struct loop_watch){ -1, POLLIN, .handle = on_stream, .context = task };
		loop_add(loop, stream);
	}
	task->streams[STDIN_FILENO].events = 0;
	task->streams[STDIN_FILENO].deadline_ms = clock_now_ms() + STATE_DELAY_MS;
	loop_add(loop, &task->reply);
	if (channel_pair(&task->reply.fd, &theirs, err) == 0 && send_files(task, request, err) == 0 &&
	    send_work(runa_fd, request, theirs, err) == 0)
		return 0;
	task_close(task);
	return -1;
}

void task_stop(struct task *task)
{
	if (task->loop)
		shutdown(task->reply.fd, SHUT_WR);
}

void task_close(struct task *task)
{
	if (!task->loop)
		return;
	FOR_EACH_ROW (stream, task->streams) {
		loop_remove(task->loop, stream);
		fd_close(&stream->fd);
	}
	loop_remove(task->loop, &task->reply);
	fd_close(&task->reply.fd);
	task->loop = NULL;
}

int task_start_owner(int runa_fd, struct error *err)
{
	autoclose int ours = -1, theirs = -1;

	if (channel_pair(&ours, &theirs, err) < 0 ||
	    send_work(runa_fd, &(struct task_request){ WORK_SANDBOX, .sandbox = "" }, theirs, err) < 0)
		return -1;
	return fd_take(&ours);
}
