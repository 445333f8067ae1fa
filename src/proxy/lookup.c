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
#include "base/process.h"
#include "base/request.h"
#include "helper/launcher.h"
#include "proxy/name_service.h"

#define LOOKUP_NAME "the process for lookups"

/* Files can only be read. */
static const struct helper_rule calls[] = {
	{ .names = LOOKUP_PLAIN_CALLS },
	{ "openat", { ARGUMENT_IS, 2, O_RDONLY | O_CLOEXEC } },
	{ "ioctl", { ARGUMENT_IS, 1, FIONREAD } },
	{ "prctl", { ARGUMENT_IS, 0, PR_SET_PDEATHSIG } },
};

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

/* All workers block in recvmsg on one socket, and the kernel gives each question to one of them. */
static int worker_main(void *context, struct error *err)
{
	struct worker *worker = context;
	struct lookup_question question;
	struct payload request = { &question, sizeof(question), -1 };

	/*
	 * A lookup can block for long, and must not outlive the proxy. setresuid clears this, so it comes
	 * only now.
	 */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "ask to die with the proxy");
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

/* A socket for each worker, so that the death of one is an end of file and not a wait. */
struct replies {
	int items[LOOKUP_WORKERS];
	size_t len;
};

static void replies_close(struct replies *replies)
{
	while (replies->len)
		fd_close(&replies->items[--replies->len]);
}

int lookup_start(struct lookup_pool *pool, size_t workers, const struct address_ranges *own,
                 struct budget *budget, bool leave_root, struct error *err)
{
	__attribute__((cleanup(replies_close))) struct replies replies = { .len = 0 };
	autoclose int theirs = -1;

	if (channel_pair(&pool->channel, &theirs, err) < 0)
		return -1;
	/* nsswitch.conf may name any module, and that any file. */
	struct landlock_dir everything = { AT_FDCWD, "/", .writable = false };
	const struct helper helper = {
		"runa-lookup",
		LOOKUP_NAME,
		{ .fds = { &theirs, 1 },
		  .leave_root = leave_root,
		  .calls = { calls, ARRAY_LEN(calls) },
		  .dirs = { &everything, 1 } },
		.main = worker_main,
		.context = &(struct worker){ theirs, own, { .budget = budget } },
	};
	pool->pidfds.len = workers;
	FOR_EACH (pidfd, pool->pidfds) {
		int *reply_fd = &replies.items[replies.len++];

		*reply_fd = -1;
		pid_t pid = helper_spawn_async(&helper, reply_fd, err);
		if (pid < 0)
			return -1;
		if ((*pidfd = process_open(pid)) < 0)
			return fail_errno(err, "open " LOOKUP_NAME);
	}
	FOR_EACH (reply_fd, replies)
		if (reply_await(*reply_fd, LOOKUP_NAME, err) < 0)
			return -1;
	return 0;
}

void lookup_stop(struct lookup_pool *pool)
{
	siginfo_t ignored;

	FOR_EACH (pidfd, pool->pidfds)
		process_signal(*pidfd, SIGKILL);
	fd_close(&pool->channel);
	FOR_EACH (pidfd, pool->pidfds)
		waitid(P_PIDFD, (id_t)*pidfd, &ignored, WEXITED);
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
