#include "mcp/worker.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/request.h"
#include "base/text.h"
#include "gateway/protocol.h"
#include "mcp/work_changes.h"
#include "mcp/work_command.h"

static const struct {
	const char *tool; /* in the call log; NULL if the model gets nothing, and nothing is changed */
	size_t texts;
	int (*run)(const struct worker *worker, struct error *err); /* or NULL */
	bool reports;                                               /* run returns a descriptor */
} verbs[WORK_VERB_COUNT] = {
	[WORK_SHELL] = { "shell", 3, work_shell, true },
	[WORK_JOB] = { "shell", 3, work_shell, true },
	[WORK_INPUT] = { "job_input", 1, NULL, false },
	[WORK_READ] = { "read_file", 1, work_read, true },
	[WORK_WRITE] = { "write_file", 1, work_write, true },
	[WORK_READ_TO_EDIT] = { NULL, 1, work_read, true },
	[WORK_WRITE_EDITED] = { "edit_file", 1, work_write, true },
	[WORK_DIFF] = { "diff", 1, work_diff, false },
	[WORK_SNAPSHOT] = { "snapshot", 1, work_snapshot, false },
	[WORK_ROLLBACK] = { "rollback", 1, work_rollback, false },
};

static int receive_files(struct worker *worker, struct error *err)
{
	struct oci_arena *arena = worker->runtime->arena;
	size_t length;

	FOR_EACH_ROW (fd, worker->files) {
		struct payload payload = { .fd = -1 };

		if (request_receive(worker->socket_fd, &payload) != REQUEST_FILE || payload.fd < 0)
			return fail(err, "the tool server has not sent a worker's files");
		*fd = payload.fd;
	}
	lseek(worker->files[WORK_TEXTS], 0, SEEK_SET);

	const char *texts =
		file_read_fd(arena, worker->files[WORK_TEXTS], "an argument", MCP_MAX_MESSAGE, &length, err);
	if (!texts)
		return -1;
	worker->texts = text_split_at_nuls(arena, texts, length);
	return worker->texts.len == verbs[worker->work.verb].texts
	               ? 0
	               : fail(err, "the tool server has not sent a worker's texts");
}

/* Before the work, which is not done if it cannot be logged. Redaction would let a command pass for a secret.
 */
static int log_call(const struct worker *worker, struct error *err)
{
	const char *tool = verbs[worker->work.verb].tool, *what = worker->texts.items[0];

	return tool ? worker_log_call(worker, tool, *what ? what : NULL, err) : 0;
}

void worker_run(struct worker *worker)
{
	struct error problem;
	int result = receive_files(worker, &problem) < 0 ? -1 : log_call(worker, &problem);

	if (result == 0 && verbs[worker->work.verb].run)
		result = verbs[worker->work.verb].run(worker, &problem);
	if (result < 0 && problem.kind == ERROR_NOT_FOUND)
		worker_explain_failure(worker, &problem);
	reply_send(worker->socket_fd, result < 0 ? &problem : NULL,
	           &(struct payload){ .fd = verbs[worker->work.verb].reports ? result : -1 });
}

/*
 * To close a socket with unread messages gives its peer ECONNRESET in place of the reply. With MSG_TRUNC and
 * no room, the kernel drops a message and its descriptor unread.
 */
void worker_refuse(int socket_fd, const struct error *problem)
{
	for (int i = 0; i < WORK_FILES; i++)
		recv(socket_fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC);
	if (fd_wait(socket_fd, POLLOUT, 0) > 0)
		reply_send(socket_fd, problem, NULL);
}
