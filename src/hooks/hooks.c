#include "hooks/hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"

struct running_hook {
	pid_t pid;
	int pidfd;
	int input[2], output[2];
	const char *unsent;
	char printed[512];
	size_t printed_length;
};

static void release(struct running_hook *hook)
{
	int *fds[] = { &hook->pidfd, &hook->input[0], &hook->input[1], &hook->output[0], &hook->output[1] };

	FOR_EACH_ROW (fd, fds)
		fd_close(*fd);
}

static _Noreturn void become_hook(const struct running_hook *running, const struct oci_hook *hook,
                                  const char *const *default_env)
{
	const char *bare[] = { hook->path, NULL };
	const char *const *argv = hook->args.len ? hook->args.items : bare;
	const char *const *env = hook->env.items ? hook->env.items : default_env;
	struct error err;

	/* A group of its own lets a timeout end what it started, too. */
	if (setpgid(0, 0) < 0 || dup2(running->input[0], STDIN_FILENO) < 0 ||
	    dup2(running->output[1], STDOUT_FILENO) < 0 || dup2(running->output[1], STDERR_FILENO) < 0)
		_exit(126);
	if (process_reset_signals(&err) == 0 && fd_close_others(STDERR_FILENO + 1, NULL, 0, &err) == 0) {
		execve(hook->path, (char *const *)argv, env ? (char *const *)env : environ);
		error_set_errno(&err, "exec");
	}
	fd_write_all(STDERR_FILENO, err.message, strlen(err.message));
	_exit(127);
}

static void feed(struct running_hook *hook)
{
	ssize_t sent = write(hook->input[1], hook->unsent, strlen(hook->unsent));

	if (sent > 0)
		hook->unsent += sent;
	if (!*hook->unsent || (sent < 0 && errno != EAGAIN))
		fd_close(&hook->input[1]);
}

/* Keeps the beginning of what the hook prints, and reads the rest only so that it does not block. */
static void collect(struct running_hook *hook)
{
	char chunk[4096];
	ssize_t got = read(hook->output[0], chunk, sizeof(chunk));
	size_t room = sizeof(hook->printed) - 1 - hook->printed_length;

	if (got <= 0) {
		fd_close(&hook->output[0]);
		return;
	}
	size_t kept = (size_t)got < room ? (size_t)got : room;
	memcpy(hook->printed + hook->printed_length, chunk, kept);
	hook->printed_length += kept;
}

static int attend(struct running_hook *hook, int timeout_seconds, struct error *err)
{
	uint64_t deadline = timeout_seconds ? clock_now_ms() + 1000ULL * (unsigned)timeout_seconds : 0;

	hook->pidfd = process_open(hook->pid);
	if (hook->pidfd < 0 || fcntl(hook->input[1], F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "watch the hook");
	while (clock_ms_until(deadline) != 0) {
		struct pollfd events[] = {
			{ hook->input[1], POLLOUT, 0 },
			{ hook->output[0], POLLIN, 0 },
			{ hook->pidfd, POLLIN, 0 },
		};

		if (poll(events, ARRAY_LEN(events), clock_ms_until(deadline)) < 0 && errno != EINTR)
			return fail_errno(err, "wait for the hook");
		if (events[0].revents)
			feed(hook);
		if (events[1].revents)
			collect(hook);
		if (events[2].revents)
			return 0;
	}
	return fail(err, "hook ran past specified timeout of %ds", timeout_seconds);
}

static int judge(struct running_hook *hook, int status, struct error *err)
{
	if (status <= 0)
		return status;
	while (hook->printed_length && hook->printed[hook->printed_length - 1] == '\n')
		hook->printed[--hook->printed_length] = '\0';
	return fail(err, "%s %d%s%s", WIFSIGNALED(status) ? "killed by signal" : "exit status",
	            WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
	            hook->printed_length ? ", output: " : "", hook->printed);
}

static int run_one(const struct oci_hook *hook, const char *const *default_env, const char *state,
                   struct error *err)
{
	__attribute__((cleanup(release))) struct running_hook running = {
		.pidfd = -1, .input = { -1, -1 }, .output = { -1, -1 }, .unsent = state
	};

	if (pipe2(running.input, O_CLOEXEC) < 0 || pipe2(running.output, O_CLOEXEC) < 0)
		return fail_errno(err, "create the hook's pipes");
	running.pid = fork();
	if (running.pid < 0)
		return fail_errno(err, "start the hook");
	if (running.pid == 0)
		become_hook(&running, hook, default_env);
	fd_close(&running.input[0]);
	fd_close(&running.output[1]);
	if (attend(&running, hook->timeout.value, err) == 0)
		return judge(&running, process_reap(running.pid, err), err);
	kill(-running.pid, SIGKILL);
	process_end_child(&running.pid);
	return -1;
}

int hooks_run(const struct hook_stage *stage, const struct oci_state *state, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *text = stage->hooks->len ? document_text(&scratch, &oci_state_type, state, NULL) : "";

	FOR_EACH (hook, *stage->hooks) {
		if (run_one(hook, stage->default_env, text, err) == 0)
			continue;
		error_prefix(err, "error running %s hook #%td (%s)", stage->name, hook - stage->hooks->items,
		             hook->path);
		if (!stage->only_warn)
			return -1;
		log_warning("%s", err->message);
	}
	return 0;
}
