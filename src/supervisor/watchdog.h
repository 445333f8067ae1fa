/*
 * The watchdog (runa-guard) kills a container if whoever keeps its timeout dies or is stopped.
 *
 * PR_SET_PDEATHSIG cannot do that: the keeper of the timeout is not the parent of the container's init, and
 * the signal would not reach the processes that a command has started. So each side holds one end of a
 * socket, the lifeline, and kills the container when the other end closes.
 */
#pragma once

#include <sys/types.h>

#include "supervisor/supervised_container.h"

struct watchdog {
	pid_t pid;
	int lifeline;
	int reply_fd; /* until watchdog_await */
};

#define WATCHDOG_NONE                                                                                        \
	{                                                                                                    \
		.lifeline = -1, .reply_fd = -1                                                               \
	}
#define autowatchdog __attribute__((cleanup(watchdog_end)))

/* End it after a failure too. */
int watchdog_start(const struct supervised_container *supervised, struct watchdog *watchdog,
                   struct error *err);

/* The same in two steps, between which the caller can do other work. */
int watchdog_start_async(const struct supervised_container *supervised, struct watchdog *watchdog,
                         struct error *err);
int watchdog_await(struct watchdog *watchdog, struct error *err);

/* It kills the container a second after this deadline, unless it has been dismissed. */
int watchdog_set_deadline(int lifeline, uint64_t deadline_ms, struct error *err);

/* Once the container has ended and the log says so. */
void watchdog_dismiss(int lifeline);

/* For its parent: kills and reaps it, unless pid is 0, and closes the lifeline. */
void watchdog_end(struct watchdog *watchdog);
