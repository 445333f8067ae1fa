/* Takes kernel resources that no cgroup counts, and never more than it is told to. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define AIO_EVENTS 1024

static int watcher = -1;

/* Each takes one more, given how many there are already, and says whether it could. */

static int take_instance(long count)
{
	(void)count;
	watcher = watcher < 0 ? inotify_init() : watcher;
	return count == 0 ? watcher >= 0 : inotify_init() >= 0;
}

/* It watches a new directory beneath the working directory. */
static int take_watch(long count)
{
	char name[32];

	snprintf(name, sizeof(name), "watched-%ld", count);
	if (mkdir(name, 0700) < 0 && errno != EEXIST)
		die(name);
	return take_instance(0) && inotify_add_watch(watcher, name, IN_CREATE) >= 0;
}

static int take_timer(long count)
{
	timer_t timer;

	(void)count;
	return timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;
}

/* A queue is charged for all that it could hold: here, a little over 8 KiB. */
static int take_queue(long count)
{
	struct mq_attr size = { .mq_maxmsg = 1, .mq_msgsize = 8192 };
	char name[64];

	snprintf(name, sizeof(name), "/probe-%d-%ld", getpid(), count);
	if (mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &size) >= 0)
		return mq_unlink(name) == 0;
	/* Landlock refuses to open a queue only after the kernel has made it, and charged for it. */
	return errno == EACCES && mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &size) < 0 &&
	       errno == EEXIST;
}

static int take_pty(long count)
{
	(void)count;
	return posix_openpt(O_RDWR | O_NOCTTY) >= 0;
}

/* Past fs.pipe-user-pages-soft, a user still gets pipes, but of two pages and not of sixteen. */
static int take_pipe(long count)
{
	int ends[2];

	(void)count;
	return pipe(ends) == 0 && close(ends[1]) == 0 && fcntl(ends[0], F_GETPIPE_SZ) == 16 * getpagesize();
}

static int take_aio(long count)
{
	unsigned long context = 0;

	(void)count;
	return syscall(SYS_io_setup, AIO_EVENTS, &context) == 0;
}

static const struct kind {
	const char *name;
	int (*take)(long count);
} kinds[] = {
	{ "instances", take_instance },
	{ "watches", take_watch },
	{ "timers", take_timer },
	{ "queues", take_queue },
	{ "ptys", take_pty },
	{ "pipes", take_pipe },
	{ "aio", take_aio },
};

static long take_up_to(const char *name, long most)
{
	long count = 0;

	for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
		if (strcmp(kind->name, name) != 0)
			continue;
		while (count < most && kind->take(count))
			count++;
		if (count < most && errno == EMFILE && dup(0) < 0)
			die("the limit on descriptors came first");
		return count;
	}
	errno = EINVAL;
	die(name);
}

int probe_take(char **args)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) < 0)
		die("raise RLIMIT_NOFILE");
	for (char *rest = args[1], *name; (name = strsep(&rest, ","));)
		printf("%s=%ld%c", name, take_up_to(name, number(args[0])), rest ? ' ' : '\n');
	if (args[2] && strcmp(args[2], "hold") == 0)
		pause();
	return 0;
}

int probe_watch(char **args)
{
	long wanted = number(args[0]);
	char path[64], events[256];

	if (take_up_to("watches", wanted) < wanted)
		return verdict(-1);
	snprintf(path, sizeof(path), "watched-%ld/new", wanted - 1);
	if (mknod(path, S_IFREG | 0600, 0) < 0)
		die(path);
	return verdict(read(watcher, events, sizeof(events)));
}
