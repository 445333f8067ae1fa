#include "proxy/lookup.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/loop.h"
#include "base/process.h"
#include "base/request.h"
#include "helper/launcher.h"
#include "proxy/name_service.h"

#define LOOKUP_NAME "the process for lookups"
#define FORK_RETRY_MS 100

/* Files can only be read. */
static const struct helper_rule worker_calls[] = {
	{ .names = LOOKUP_PLAIN_CALLS },
	{ "openat", { ARGUMENT_IS, 2, O_RDONLY | O_CLOEXEC } },
	{ "ioctl", { ARGUMENT_IS, 1, FIONREAD } },
	{ "prctl", { ARGUMENT_IS, 0, PR_SET_PDEATHSIG } },
};

/* Filters stack, so it must also allow what the workers do. */
static const struct helper_rule starter_calls = { .names = HELPER_SPAWN_CALLS
	                                          " " LOOKUP_PLAIN_CALLS
	                                          " ioctl pidfd_open pidfd_send_signal waitid" };

int lookup_own_addresses(struct oci_arena *arena, struct address_ranges *own, struct error *err)
{
	struct address_range range = { .bits = 8 * sizeof(range.base) };
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return fail_errno(err, "list the host's addresses");
	for (const struct ifaddrs *one = all; one; one = one->ifa_next)
		if (address_from_socket(one->ifa_addr, &range.base))
			LIST_APPEND(arena, *own, range);
	freeifaddrs(all);
	return 0;
}

static void resolve(const struct lookup_question *question, const struct address_ranges *own,
                    struct lookup_answer *answer)
{
	autoarena struct oci_arena scratch = { 0 };
	struct address_ranges current = { 0 };
	struct error ignored;

	if (lookup_own_addresses(&scratch, &current, &ignored) < 0)
		return;

	struct addrinfo *all = name_service_ask(question->name, question->search);
	if (!all)
		return;
	for (const struct addrinfo *one = all; one && answer->count < LOOKUP_MAX_ADDRESSES;
	     one = one->ai_next) {
		struct in6_addr address;

		if (address_from_socket(one->ai_addr, &address))
			answer->found[answer->count++] =
				(struct lookup_address){ address,
				                         address_is_among(&address, own) ||
				                                 address_is_among(&address, &current) };
	}
	freeaddrinfo(all);
}

struct worker {
	int channel;
	const struct address_ranges *own;
	struct pacer pacer;
};

/* A lookup can block for long, and must not outlive the proxy. setresuid clears this, so it comes late. */
static int die_with_parent(struct error *err)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 ? fail_errno(err, "ask to die with the proxy")
	                                                     : 0;
}

/* All workers block in recvmsg on one socket, and the kernel gives each question to one of them. */
static int worker_main(void *context, struct error *err)
{
	struct worker *worker = context;
	struct lookup_question question;
	struct payload request = { &question, sizeof(question), -1 };

	if (die_with_parent(err) < 0)
		return -1;
	while (request_receive(worker->channel, &request) == REQUEST_RESOLVE &&
	       request.size == sizeof(question) && request.fd < 0) {
		struct lookup_answer answer = { .number = question.number };

		question.name[sizeof(question.name) - 1] = '\0';
		resolve(&question, worker->own, &answer);
		if (reply_send(worker->channel, NULL, &(struct payload){ &answer, sizeof(answer), -1 }) < 0)
			return fail_errno(err, "answer the proxy");
		fd_wait(worker->channel, 0, pacer_pause_ms(&worker->pacer));
	}
	return 0;
}

/* nsswitch.conf may name any module, and that any file. */
static struct landlock_dir everything = { AT_FDCWD, "/", .writable = false };

struct starter {
	struct worker worker;
	size_t wanted, alive;
	struct loop_watch exits[LOOKUP_WORKERS]; /* on pidfds */
};

static void end_worker(struct loop_watch *watch)
{
	siginfo_t ignored;

	process_signal(watch->fd, SIGKILL);
	waitid(P_PIDFD, (id_t)watch->fd, &ignored, WEXITED);
	fd_close(&watch->fd);
}

static int on_worker_exit(struct loop_watch *watch, struct error *err)
{
	struct starter *starter = watch->context;

	(void)err;
	end_worker(watch);
	return --starter->alive == 0;
}

/* A limit on processes may make fork fail only for a while. With no worker, the proxy would end for good. */
static pid_t spawn_worker(const struct starter *starter, const struct helper *helper, struct error *err)
{
	pid_t pid;

	do
		pid = helper_spawn_async(helper, NULL, err);
	while (pid < 0 && !starter->alive && fd_wait(starter->worker.channel, 0, FORK_RETRY_MS) == 0);
	return pid;
}

/* A worker that cannot be confined exits before it has read a question. */
static void start_workers(struct starter *starter, struct loop *loop, struct error *err)
{
	const struct helper helper = {
		"runa-lookup",
		LOOKUP_NAME,
		{ .fds = { &starter->worker.channel, 1 },
		  .calls = { worker_calls, ARRAY_LEN(worker_calls) },
		  .dirs = { &everything, 1 } },
		.main = worker_main,
		.context = &starter->worker,
	};

	while (starter->alive < starter->wanted) {
		pid_t pid = spawn_worker(starter, &helper, err);
		int pidfd = pid < 0 ? -1 : process_open(pid);

		if (pidfd < 0)
			return;
		starter->exits[starter->alive] =
			(struct loop_watch){ pidfd, POLLIN, .handle = on_worker_exit, .context = starter };
		loop_add(loop, &starter->exits[starter->alive++]);
	}
}

/* It reads no question. It ends when the proxy hangs up, or when no worker is left, which the proxy then
 * sees. */
static int starter_main(void *context, struct error *err)
{
	struct starter *starter = context;
	struct loop_watch proxy = { .fd = starter->worker.channel, .events = POLLIN };
	struct loop loop = { 0 };

	loop_add(&loop, &proxy);
	if (die_with_parent(err) < 0 || loop_run(&loop, err) < 0)
		return -1;
	if (proxy.revents != POLLIN)
		return 0;
	proxy.events = 0;
	start_workers(starter, &loop, err);

	size_t started = starter->alive;
	int result = started ? loop_run(&loop, err) : -1;
	for (size_t i = 0; i < started; i++)
		if (starter->exits[i].fd >= 0)
			end_worker(&starter->exits[i]);
	return result < 0 ? -1 : 0;
}

int lookup_start(struct lookup_pool *pool, size_t workers, const struct address_ranges *own,
                 struct budget *budget, bool leave_root, struct error *err)
{
	autoclose int theirs = -1;

	if (channel_pair(&pool->channel, &theirs, err) < 0)
		return -1;

	const struct helper helper = {
		"runa-lookups",
		LOOKUP_NAME,
		{ .fds = { &theirs, 1 },
		  .leave_root = leave_root,
		  .calls = { &starter_calls, 1 },
		  .dirs = { &everything, 1 } },
		.main = starter_main,
		.context = &(struct starter){ { theirs, own, { .budget = budget } }, .wanted = workers },
	};
	pid_t pid = helper_spawn(&helper, err);
	if (pid < 0)
		return -1;
	pool->pidfd = process_open(pid);
	return pool->pidfd < 0 ? fail_errno(err, "open " LOOKUP_NAME) : 0;
}

void lookup_stop(struct lookup_pool *pool)
{
	siginfo_t ignored;

	fd_close(&pool->channel);
	if (pool->pidfd >= 0)
		waitid(P_PIDFD, (id_t)pool->pidfd, &ignored, WEXITED);
}

bool lookup_ask(const struct lookup_pool *pool, uint32_t number, const char *name, bool search)
{
	struct lookup_question question = { .number = number, .search = search };

	(void)snprintf(question.name, sizeof(question.name), "%s", name);
	return request_send(pool->channel, REQUEST_RESOLVE,
	                    &(struct payload){ &question, sizeof(question), -1 }) == 0;
}

int lookup_receive(const struct lookup_pool *pool, struct lookup_answer *answer)
{
	struct payload result = { answer, sizeof(*answer), -1 };
	struct error ignored;

	/* The epoll event that led here may be stale, and recvmsg would then block. */
	if (fd_wait(pool->channel, POLLIN, 0) == 0)
		return 0;
	int received = reply_receive(pool->channel, LOOKUP_NAME, &result, &ignored);
	fd_close(&result.fd);
	return received == 0 && answer->count <= LOOKUP_MAX_ADDRESSES ? 1 : -1;
}
