/*
 * The copy-on-write attachment, for --cow and --disk. The workspace is mounted as the lower layer of an
 * overlay, and the upper layer is kept in a changeset (overlay/changeset.h) until it is committed or
 * discarded.
 */
#pragma once

#include "audit/report.h"
#include "container/attachment.h"
#include "overlay/holder_client.h"

/* What a spec asks for. */
struct cow_request {
	const char *path; /* of the changeset */
	struct changeset_record record;
	const char *from; /* ID[:NAME], for a fork; or NULL */
	bool resume;      /* a changeset that exists is taken over, and not refused */
	bool made;        /* the changeset is this call's */
};

/* Below, a container may be one that container_open did not find: a changeset outlives a reboot. */

/* Opens and locks both. It fails if there is no changeset. */
int cow_open(const struct runtime *runtime, const char *id, struct container *container,
             struct changeset *changeset, struct error *err);

/* Whether delete has a changeset to deal with. */
bool cow_exists(const struct container *container);

/* The ids that have a changeset, sorted. */
int cow_list(const struct runtime *runtime, struct oci_strings *ids, struct error *err);

bool cow_is_running(const struct container *container);

/* Fails if it still runs after a moment. */
int cow_await_stop(const struct container *container, struct error *err);

/* Fails if the changeset is only left over, or if a commit has applied some of it. */
int cow_check_settled(const struct changeset *changeset, struct error *err);

/* Applies the changes of a sandbox that has stopped, and then removes it. */
int cow_commit(struct container *container, struct changeset *changeset, bool force,
               struct differences *conflicts, struct error *err);

/*
 * Ends and removes a sandbox. Its changes are applied if it has --disk without --cow, and otherwise
 * discarded.
 */
int cow_delete(struct container *container, bool force, struct error *err);

/*
 * After a foreground command: applies its changes, or keeps the stopped sandbox and notes that in the report.
 * If runa has failed meanwhile, nothing is applied.
 */
int cow_conclude(struct container *container, bool failed, struct report *report, struct error *err);

/*
 * Adds a file that runa has just written in the workspace, the report, to the baseline, so that commit sees
 * no conflict.
 */
void cow_note_file(const char *changeset_path, const char *directory, const char *name);

/* Removes the changeset of a sandbox whose command never ran. cow may be NULL. */
void cow_abandon(struct oci_arena *arena, const struct cow_request *cow);
