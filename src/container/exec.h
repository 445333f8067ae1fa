/*
 * Starts another process in a container: joins its namespaces and cgroup, and confines the process as create
 * does.
 */
#pragma once

#include "container/child.h"

/* The caller's own set-up, which overlaps the child's. The child runs nothing unless both have succeeded. */
struct exec_overlap {
	int (*begin)(void *context, struct error *err); /* once the child has been cloned */
	int (*await)(void *context, struct error *err); /* once it is ready to start */
	void *context;
};

struct exec_options {
	struct child_options child;
	struct oci_strings cgroups; /* from --cgroup */
	bool ignore_paused, new_net;
	bool reports;                    /* its denials are wanted */
	uint64_t deadline_ms;            /* to have started by, or else ERROR_TIMED_OUT; 0 for none */
	const struct cgroup *own_cgroup; /* to run in, or NULL for the container's */
	struct exec_overlap overlap;     /* or all NULL */
};

/* Validates process, holds it to the container's profile and starts it. Unlocks the container. */
int container_exec(struct container *container, struct oci_process *process,
                   const struct exec_options *options, struct child *child, struct error *err);
