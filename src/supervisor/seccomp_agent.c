#include "supervisor/seccomp_agent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/loop.h"
#include "base/process.h"
#include "base/request.h"
#include "seccomp/filter_rules.h"
#include "supervisor/predict_denial.h"
#include "supervisor/taken_port.h"

/*
 * Since Linux 6.6: the kernel switches straight between the tracee and the agent on one CPU, which is several
 * times faster.
 */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIF_SYNC_WAKE_UP 1UL

#define RECEIPT_TIMEOUT_MS 1000

struct seccomp_agent {
	const struct seccomp_agent_args *args;
	struct filter filter;
	int listener, channel;
	struct repeats *repeats;
	bool sent[SYSCALL_LIMIT];
	bool started; /* the first program, which runa executes and logs itself, has passed */
	bool late_started;
	struct seccomp_notif notification;
	struct pacer pacer;
};

static const struct helper_rule calls[] = {
	{ "ioctl", { ARGUMENT_IS, 1, (uint32_t)SECCOMP_IOCTL_NOTIF_RECV } },
	{ "ioctl", { ARGUMENT_IS, 1, (uint32_t)SECCOMP_IOCTL_NOTIF_SEND } },
	{ "ioctl", { ARGUMENT_IS, 1, (uint32_t)SECCOMP_IOCTL_NOTIF_ID_VALID } },
	{ .names = "recvfrom sendto " BROKER_ASK_CALLS },
	{ "kill pidfd_send_signal", { ARGUMENT_IS, 1, SIGKILL } },
	{ "openat", { ARGUMENT_HAS_ANY_BIT, 2, O_DIRECTORY } },
	/* Last, since only an audit gets it. With no read and no write, an open file is of no use. */
	{ .names = "process_vm_readv openat openat2 readlink readlinkat fstat newfstatat fstatfs getxattr" },
};

static uint64_t own_capabilities(const struct seccomp_agent_args *args)
{
	uint64_t to_look = CAP_BIT(CAP_SYS_PTRACE) | CAP_BIT(CAP_DAC_READ_SEARCH);

	return CAP_BIT(CAP_KILL) | (args->hints.profile->audit ? to_look : 0);
}

uint64_t seccomp_agent_capabilities(const struct seccomp_agent_args *args)
{
	return own_capabilities(args) | (args->host_root ? CAP_BIT(CAP_SETUID) | CAP_BIT(CAP_SETGID) : 0);
}

/* SECCOMP_IOCTL_NOTIF_ID_VALID. If the tracee still waits, its thread id has not been reused meanwhile. */
static bool still_waits(const struct seccomp_agent *agent)
{
	return ioctl(agent->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &agent->notification.id) == 0;
}

/* ENOENT says that the tracee has stopped waiting. After any other failure it would wait for ever. */
static void answer(const struct seccomp_agent *agent, int errnum, uint32_t flags)
{
	struct seccomp_notif_resp response = { .id = agent->notification.id,
		                               .error = -errnum,
		                               .flags = flags };

	if (TEMP_FAILURE_RETRY(ioctl(agent->listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0 &&
	    errno != ENOENT)
		_exit(1);
}

static void describe_denial(const struct seccomp_agent *agent, struct audit_event *event)
{
	const struct seccomp_data *call = &agent->notification.data;
	const struct hint_context *hints = &agent->args->hints;
	const char *name = call->arch == filter_abis.items[0].arch ? syscall_name(call->nr) : NULL;

	if (name)
		event_deny_call(event, hints, name);
	else
		EVENT_DENY(event, hints, DENIED_OTHER_ABI,
		           call->arch == filter_abis.items[0].arch ? "x32 call" : "32-bit call");
}

void seccomp_agent_send_receipt(int channel)
{
	send(channel, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void await_receipt(int channel)
{
	char receipt;

	if (fd_wait(channel, POLLIN, RECEIPT_TIMEOUT_MS) > 0)
		recv(channel, &receipt, 1, MSG_DONTWAIT);
}

/*
 * The event is sent ahead of the answer, so it is queued before the tracee can exit. If nobody is left to
 * read it, calls are still answered.
 */
static int refuse(struct oci_arena *arena, const struct seccomp_agent *agent, bool fatal)
{
	pid_t tid = (pid_t)agent->notification.pid;
	autoclose int handle =
		fatal ? open(mem_format(arena, "/proc/%d", tid), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	struct audit_event event;

	describe_denial(agent, &event);
	event.killed = fatal && tid > 0 && still_waits(agent);
	if (event_send(agent->channel, &event) == 0 && event.killed && agent->args->awaits_receipt)
		await_receipt(agent->channel);
	/* A /proc with hidepid gives no handle. */
	if (event.killed && handle < 0 && still_waits(agent) && kill(tid, SIGKILL) < 0 && errno != ESRCH)
		return -1;
	if (event.killed && handle >= 0 && process_signal(handle, SIGKILL) < 0 && errno != ESRCH)
		return -1;
	answer(agent, EPERM, 0);
	return 0;
}

static bool answer_by_broker(const struct seccomp_agent *agent)
{
	struct seccomp_notif_resp response;

	if (!broker_ask(agent->args->broker_fd, agent->args->hints.profile, agent->listener,
	                &agent->notification, &response))
		return false;
	answer(agent, -response.error, response.flags);
	return true;
}

/* False the first time, when there is an event to send. */
static bool count_repeat(struct seccomp_agent *agent)
{
	size_t number = (uint32_t)agent->notification.data.nr;

	if (number >= SYSCALL_LIMIT)
		return false;
	if (!agent->sent[number]) {
		agent->sent[number] = true;
		return false;
	}
	agent->repeats->of_call[number]++;
	return true;
}

/* Without an audit this process cannot read the tracee's memory. */
static bool predict(const struct seccomp_agent *agent, struct tracee *tracee,
                    const struct observed_call *call, struct audit_event *event)
{
	const struct seccomp_agent_args *args = agent->args;

	if (args->hints.profile->audit)
		return predict_denial(&args->hints, tracee, call, event);
	return call->action == OBSERVED_BIND &&
	       taken_port_deny(&args->hints,
	                       broker_find_taken_port(args->broker_fd, agent->listener, &agent->notification),
	                       event);
}

static void observe(struct oci_arena *arena, struct seccomp_agent *agent)
{
	__attribute__((cleanup(tracee_close))) struct tracee tracee = { arena, (pid_t)agent->notification.pid,
		                                                        &agent->notification.data, -1 };
	const struct observed_call *call = observed_call_find(agent->notification.data.nr);
	struct audit_event event;

	bool executes = call && call->action == OBSERVED_EXECUTE;
	if (executes && !agent->started) {
		agent->started = true;
	} else if (executes && agent->args->late_program && tracee.tid == agent->args->late_pid &&
	           !agent->late_started) {
		agent->late_started = true;
		event_send(agent->channel, agent->args->late_program);
	} else if (call && predict(agent, &tracee, call, &event) && still_waits(agent)) {
		event_send(agent->channel, &event);
	}
	answer(agent, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
}

/* The kernel gives the answer. */
static void note_need_of_root(struct seccomp_agent *agent)
{
	struct audit_event event;

	if (!count_repeat(agent)) {
		describe_denial(agent, &event);
		event_send(agent->channel, &event);
	}
	answer(agent, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
}

/*
 * The decision comes from running the tracee's own filter again on its registers, which it cannot change. Its
 * memory decides nothing.
 */
static int handle_notification(struct seccomp_agent *agent)
{
	autoarena struct oci_arena scratch = { 0 };

	agent->notification = (struct seccomp_notif){ 0 };
	if (ioctl(agent->listener, SECCOMP_IOCTL_NOTIF_RECV, &agent->notification) < 0)
		return errno == ENOENT || errno == EINTR ? 0 : -1;

	uint32_t verdict = filter_run(&agent->filter, &agent->notification.data);
	bool fatal = verdict != SECCOMP_RET_USER_NOTIF || agent->args->hints.profile->seccomp.kill;
	if (verdict == SECCOMP_RET_USER_NOTIF && answer_by_broker(agent))
		return 0;
	if (verdict == FILTER_NOTIFY_OBSERVE)
		observe(&scratch, agent);
	else if (verdict == FILTER_NOTIFY_NEEDS_ROOT)
		note_need_of_root(agent);
	else if (!fatal && count_repeat(agent))
		answer(agent, EPERM, 0);
	else
		return refuse(&scratch, agent, fatal);
	return 0;
}

/* While it pauses for its CPU budget it asks for no events, so only POLLHUP or the deadline wakes it. */
static int on_listener(struct loop_watch *watch, struct error *err)
{
	struct seccomp_agent *agent = watch->context;

	if (watch->revents & POLLHUP)
		return 1;
	if (watch->revents & POLLIN && handle_notification(agent) < 0)
		return fail_errno(err, "answer a system call");
	int pause_ms = watch->revents ? pacer_pause_ms(&agent->pacer) : 0;
	watch->events = pause_ms ? 0 : POLLIN;
	watch->deadline_ms = pause_ms ? clock_now_ms() + (unsigned)pause_ms : 0;
	return 0;
}

/* EINVAL on older kernels, which are only slower. */
static void ask_for_fast_wakeups(int listener)
{
	ioctl(listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
}

static int serve_listener(struct seccomp_agent *agent, struct error *err)
{
	struct loop_watch listener = { agent->listener, POLLIN, .handle = on_listener, .context = agent };
	struct loop loop = { 0 };

	loop_add(&loop, &listener);
	return loop_run(&loop, err);
}

int seccomp_agent_send_listener(int channel, int listener, const struct filter *filter, struct error *err)
{
	const struct payload payload = { filter->code, filter->length * sizeof(*filter->code), listener };

	ask_for_fast_wakeups(listener);
	return request_send(channel, REQUEST_LISTENER, &payload) < 0
	               ? fail_errno(err, "pass the seccomp listener to its agent")
	               : 0;
}

static int await_listener(struct seccomp_agent *agent, struct error *err)
{
	struct sock_filter code[BPF_MAXINSNS];
	struct payload payload = { code, sizeof(code), -1 };

	if (request_receive(agent->channel, &payload) != REQUEST_LISTENER || payload.fd < 0)
		return fail(err, "no seccomp listener has come");
	agent->listener = payload.fd;
	agent->filter = (struct filter){ .code = code, .length = payload.size / sizeof(*code) };
	return serve_listener(agent, err);
}

static int agent_main(void *context, struct error *err)
{
	struct seccomp_agent *agent = context;

	return agent->listener < 0 ? await_listener(agent, err) : serve_listener(agent, err);
}

pid_t seccomp_agent_start(const struct seccomp_agent_args *args, const struct filter *filter, int listener,
                          int channel, struct repeats *repeats, struct error *err)
{
	struct seccomp_agent agent = {
		args, *filter, listener, channel, repeats, .pacer.budget = args->budget
	};
	struct landlock_dir proc = { AT_FDCWD, "/proc", .writable = false };
	const bool audit = args->hints.profile->audit;
	const int fds[] = { listener, channel, args->broker_fd };
	const struct helper helper = {
		"runa-observer",
		"the process that answers refused calls",
		{ .fds = { fds, ARRAY_LEN(fds) },
		  .leave_root = args->host_root,
		  .capabilities = own_capabilities(args),
		  .calls = { calls, ARRAY_LEN(calls) - !audit },
		  .dirs = { &proc, 1 },
		  .without_landlock = audit },
		.main = agent_main,
		.context = &agent,
	};

	if (listener >= 0)
		ask_for_fast_wakeups(listener);
	return helper_spawn_async(&helper, NULL, err);
}
