/*
 * The CPU time and memory that a container's helpers may use on its behalf. They run outside its cgroup:
 * inside, a pause, an OOM kill or its pids limit would hit them too, and under systemd runa may not make a
 * second one. So they limit themselves. Together they take at most as much CPU time again as the container
 * may, and the proxy sizes its buffers by the container's memory limit. The supervisor and the watchdog never
 * pause, so no flood delays a timeout.
 */
#pragma once

#include <stdatomic.h>

#include "cgroup/cgroup.h"

/* In a MAP_SHARED page that the helpers inherit. A limit of 0 is none. */
struct budget {
	atomic_uint_least64_t memory, millicpus;
	atomic_uint_least64_t
		paid_until_ns; /* when the CPU time that was spent so far will have been earned */
};

/* With the limits that the cgroup has now. Processes forked later share it. */
struct budget *budget_create(const struct cgroup *cgroup, struct error *err);

/* For one that another program shares too: a memfd, and its mapping, which has no limits until budget_follow.
 */
int budget_open(struct error *err);
struct budget *budget_map(int fd, struct error *err);

int budget_follow(struct budget *budget, const struct cgroup *cgroup, struct error *err);

/* Charges the caller's CPU time since *since_ns, a value of clock_cpu_ns, and advances that. */
void budget_charge(struct budget *budget, uint64_t *since_ns);

/* One helper's account. */
struct pacer {
	struct budget *budget;
	uint64_t cpu_ns, charged_ms;
};

/* After each piece of work for the workload: charges it, and returns how many milliseconds to pause. */
int pacer_pause_ms(struct pacer *pacer);
