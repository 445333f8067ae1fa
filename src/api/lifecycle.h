/* The verbs that make, change and remove a container. */
#pragma once

#include "api/api.h"
#include "container/launch.h"
#include "policy/host_changes.h"

struct create_request {
	const char *id;
	const char *bundle; /* NULL for the working directory */
	struct launch_options launch;
	const int *stdio; /* three descriptors, for the container's process */
	bool keep;        /* run leaves the stopped container */
};

int api_create(const struct runtime *runtime, const struct create_request *request, struct error *err);
int api_start(const struct runtime *runtime, const char *id, struct error *err);

/* Both, and unless it detaches, also the wait and the delete. *exit_code is the process's, or 0. */
int api_run(const struct runtime *runtime, const struct create_request *request, int *exit_code,
            struct error *err);

int api_kill(const struct runtime *runtime, const char *id, int signal, bool all, struct error *err);
int api_pause(const struct runtime *runtime, const char *id, struct error *err);
int api_resume(const struct runtime *runtime, const char *id, struct error *err);

struct update_request {
	const char *id;
	struct oci_resources *resources; /* what is absent stays as it is; NULL leaves the cgroup alone */
	struct oci_intel_rdt rdt;
	struct host_changes hosts;
};

int api_update(const struct runtime *runtime, const struct update_request *request, struct error *err);

/* Held-back changes are discarded too, or applied if they are those of --disk alone. */
int api_delete(const struct runtime *runtime, const char *id, bool force, struct error *err);
