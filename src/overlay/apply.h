/*
 * The phases that turn a plan into files in the workspace. New files are first copied into a directory there,
 * the stage, and then moved into place with renameat. Each phase but apply_stage can be run again after an
 * interruption.
 */
#pragma once

#include "overlay/changes.h"

struct apply {
	const struct changes_plan *plan;
	int upper_fd, stage_fd, target_fd; /* the stage is on the target's filesystem */
	uid_t uid;                         /* of what is new; -1 leaves it the caller's */
	gid_t gid;

	/* For a copy of a layer. */
	int host_fd;         /* the workspace, where a node is from_host */
	mode_t further_mode; /* bits that are kept beside APPLIED_MODE */
	bool may_clone;      /* try FICLONE, which the layer holder's filter does not allow */
};

/* Copies what is new into an empty stage. */
int apply_stage(const struct apply *apply, struct error *err);

/* Moves what is removed or renamed from the target into the stage. */
int apply_detach(const struct apply *apply, struct error *err);

/* Moves what is new or renamed from the stage into the target. */
int apply_place(const struct apply *apply, struct error *err);

/* Gives the target's directories their owners, modes and times. Needs no stage. */
int apply_finish(const struct apply *apply, struct error *err);
