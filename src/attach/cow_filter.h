/*
 * What a commit leaves out: protected paths, and a git index that the command has only refreshed. The choice
 * is saved in the changeset, since a commit that is resumed must have the same plan.
 */
#pragma once

#include "overlay/changeset.h"
#include "protect/survey.h"

struct cow_filter {
	struct changeset *changeset;
	int upper_fd;
	struct ledger ledger;
};

/* Fills in changeset->left_out. It changes nothing. */
int cow_filter_open(struct changeset *changeset, int upper_fd, struct cow_filter *filter, struct error *err);

/* Takes each git index out of the list that says what it said at the start. */
void cow_filter_drop_refreshed(const struct cow_filter *filter, struct differences *changes);

/* commit_apply with that filter. It says what it has left out. */
int cow_filter_commit(struct cow_filter *filter, bool force, struct differences *conflicts,
                      struct error *err);

/* The protected paths that a commit would leave out if it came now. */
int cow_filter_foresee(struct oci_arena *arena, const char *changeset_path, const struct survey *host,
                       struct oci_strings *paths, struct error *err);
