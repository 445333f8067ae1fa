#include "supervisor/monitor.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"

/* Events read in one turn, so that a flood delays no timeout; and more than a socket can hold. */
#define EVENTS_PER_TURN 64
#define EVENTS_QUEUED 4096

/* A seccomp listener, with its agent once that is needed; or another helper's channel. */
struct feed {
	struct oci_arena arena; /* holds the feed itself */
	struct monitor *monitor;
	struct feed *next;
	int listener, channel;
	struct loop_watch watch; /* of the channel if there is one, else of the listener */
	pid_t agent;
	struct repeats *repeats; /* or NULL */
	struct filter filter;
	struct tally *tally;
	struct termination *termination; /* or NULL */
};

struct budget *monitor_budget(struct monitor *monitor, struct error *err)
{
	if (!monitor->args.budget)
		monitor->args.budget = budget_create(monitor->cgroup, err);
	return monitor->args.budget;
}

int monitor_start_broker(struct monitor *monitor, struct error *err)
{
	if (!monitor->wants_broker || monitor->args.broker_fd >= 0)
		return 0;

	const struct broker_args args = { monitor->args.hints.profile, monitor_budget(monitor, err),
		                          monitor->broker_pidfd };
	monitor->broker = args.budget ? broker_start(&args, &monitor->args.broker_fd, err) : -1;
	return monitor->broker < 0 ? -1 : 0;
}

static void remove_feed(struct monitor *monitor, struct feed *feed)
{
	autoarena struct oci_arena arena = feed->arena;
	struct feed **link = &monitor->feeds;

	while (*link != feed)
		link = &(*link)->next;
	*link = feed->next;
	loop_remove(monitor->loop, &feed->watch);
	fd_close(&feed->listener);
	fd_close(&feed->channel);
	if (feed->repeats)
		munmap(feed->repeats, sizeof(*feed->repeats));
}

static int start_agent(struct monitor *monitor, struct feed *feed, struct error *err)
{
	autoclose int ours = -1, theirs = -1;

	if (!monitor_budget(monitor, err) || monitor_start_broker(monitor, err) < 0 ||
	    channel_pair(&ours, &theirs, err) < 0)
		return -1;
	void *shared =
		mmap(NULL, sizeof(*feed->repeats), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return fail_errno(err, "map counters for refused calls");
	feed->repeats = shared;

	struct seccomp_agent_args args = monitor->args;
	args.awaits_receipt = feed->termination != NULL;
	feed->agent = seccomp_agent_start(&args, &feed->filter, feed->listener, theirs, shared, err);
	if (feed->agent < 0)
		return -1;
	madvise(shared, sizeof(*feed->repeats),
	        MADV_DONTFORK); /* the next agent must not be able to write it */
	feed->watch.fd = feed->channel = fd_take(&ours);
	return 0;
}

static void record(struct monitor *monitor, const struct feed *feed, const struct audit_event *event)
{
	audit_log_add(monitor->log, event);
	if (event->killed && feed->termination) {
		termination_describe(feed->termination, event);
		termination_write(feed->termination);
		seccomp_agent_send_receipt(feed->channel);
	}
	if (feed->tally)
		tally_add(feed->tally, event);
	else if (feed->listener < 0)
		for (const struct feed *other = monitor->feeds; other; other = other->next)
			if (other->tally)
				tally_add(other->tally, event);
}

/* False once the channel has ended. */
static bool take_events(struct monitor *monitor, const struct feed *feed, size_t most)
{
	struct audit_event event;
	int got = 1;

	for (size_t taken = 0; taken < most && (got = event_receive(feed->channel, &event)) > 0; taken++)
		record(monitor, feed, &event);
	return got >= 0;
}

static void take_repeats(struct monitor *monitor, const struct feed *feed)
{
	struct audit_event event;

	for (int number = 0; feed->repeats && number < SYSCALL_LIMIT; number++) {
		uint64_t count = atomic_exchange(&feed->repeats->of_call[number], 0);
		const char *name = count ? syscall_name(number) : NULL;

		if (!name)
			continue;
		event_deny_call(&event, &monitor->args.hints, name);
		event.count = count;
		record(monitor, feed, &event);
	}
}

/* A listener reports POLLHUP once no process has its filter, and then needs no agent. */
static int serve_feed(struct monitor *monitor, struct feed *feed, struct error *err)
{
	if (feed->channel < 0 && !(feed->watch.revents & POLLHUP))
		return start_agent(monitor, feed, err);
	if (feed->channel >= 0 && take_events(monitor, feed, EVENTS_PER_TURN))
		return 0;

	int status = process_end_child(&feed->agent);
	take_repeats(monitor, feed);
	remove_feed(monitor, feed);
	if (status != 0)
		return fail(err, "the process that answers refused calls ended with status %d",
		            process_exit_code(status));
	return 0;
}

/*
 * This process keeps the timeout and must not pause, so its CPU time is charged to the helpers that caused
 * it.
 */
static int on_feed(struct loop_watch *watch, struct error *err)
{
	struct feed *feed = watch->context;
	struct monitor *monitor = feed->monitor;
	uint64_t since_ns = clock_cpu_ns();
	int result = serve_feed(monitor, feed, err);

	if (monitor->args.budget)
		budget_charge(monitor->args.budget, &since_ns);
	return result;
}

static struct feed *add_feed(struct monitor *monitor, int listener, int channel, struct tally *tally)
{
	struct oci_arena arena = { 0 };
	struct feed *feed = MEM_NEW(&arena, struct feed);

	*feed = (struct feed){
		arena,
		monitor,
		monitor->feeds,
		listener,
		channel,
		{ channel >= 0 ? channel : listener, POLLIN, .handle = on_feed, .context = feed },
		.tally = tally
	};
	monitor->feeds = feed;
	loop_add(monitor->loop, &feed->watch);
	return feed;
}

/* The one whose agent has been started ahead of its listener, or NULL. */
static struct feed *find_expecting(const struct monitor *monitor, const struct tally *tally)
{
	struct feed *feed = monitor->feeds;

	while (feed && !(feed->agent > 0 && feed->listener < 0 && feed->tally == tally))
		feed = feed->next;
	return feed;
}

static void discard_feed(struct monitor *monitor, struct feed *feed)
{
	process_end_child(&feed->agent);
	remove_feed(monitor, feed);
}

int monitor_expect_listener(struct monitor *monitor, struct tally *tally, struct error *err)
{
	if (find_expecting(monitor, tally))
		return 0;

	struct feed *feed = add_feed(monitor, -1, -1, tally);
	if (start_agent(monitor, feed, err) == 0)
		return 0;
	discard_feed(monitor, feed);
	return -1;
}

int monitor_add_listener(struct monitor *monitor, int listener, const struct filter *filter,
                         struct tally *tally, struct termination *termination, struct error *err)
{
	struct feed *feed = find_expecting(monitor, tally);

	if (feed) {
		feed->listener = listener;
		if (seccomp_agent_send_listener(feed->channel, listener, filter, err) == 0)
			return 0;
		discard_feed(monitor, feed); /* or its agent would wait for as long as the container runs */
		return -1;
	}
	feed = add_feed(monitor, listener, -1, tally);
	feed->termination = termination && termination->fd >= 0 ? termination : NULL;
	feed->filter.length = filter->length;
	feed->filter.code = memcpy(mem_array(&feed->arena, filter->length, sizeof(*filter->code)),
	                           filter->code, filter->length * sizeof(*filter->code));
	return 0;
}

void monitor_add_channel(struct monitor *monitor, int channel, struct tally *tally)
{
	add_feed(monitor, -1, channel, tally);
}

void monitor_collect(struct monitor *monitor, const struct tally *tally)
{
	struct feed *unused = find_expecting(monitor, tally);

	if (unused)
		discard_feed(monitor, unused);
	for (const struct feed *feed = monitor->feeds; feed; feed = feed->next) {
		if (feed->channel >= 0)
			take_events(monitor, feed, EVENTS_QUEUED);
		take_repeats(monitor, feed);
	}
	for (struct feed *feed = monitor->feeds; feed; feed = feed->next)
		if (feed->tally == tally)
			feed->tally = NULL;
}

static bool is_in_use(int listener)
{
	return listener >= 0 && fd_wait(listener, 0, 0) == 0;
}

void monitor_close(struct monitor *monitor, bool may_live_on)
{
	struct error ignored;
	bool any_stays = false;

	for (struct feed *feed; (feed = monitor->feeds);) {
		bool stays = may_live_on && is_in_use(feed->listener);

		if (!stays)
			process_end_child(&feed->agent);
		else if (feed->channel < 0)
			start_agent(monitor, feed, &ignored); /* or else those calls get ENOSYS */
		any_stays |= stays;
		remove_feed(monitor, feed);
	}
	fd_close(&monitor->args.broker_fd);
	if (!any_stays)
		process_end_child(&monitor->broker);
}
