/*
 * Work on a changeset's files, in a throwaway child that gets past any mode of the caller's own files. That
 * takes a user namespace, from which the caller could no longer join its sandbox's.
 */
#pragma once

#include "overlay/changeset.h"

struct cow_job {
	int (*run)(void *context, struct error *err);
	void *context;
	struct oci_strings
		*texts; /* what run appends to this list, the caller gets, also after a failure; or NULL */
};

/* The job's warnings become the caller's. */
int cow_job_run(struct oci_arena *arena, struct cow_job job, struct error *err);

/* Removes REVISION_SCRATCH by such a job. */
int cow_clear_scratch(const struct changeset *changeset, struct error *err);
