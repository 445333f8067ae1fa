/*
 * A commit after which the sandbox stays, or which has to allow for inherited changes. The chosen changes are
 * first copied into a changeset of their own, the part, which is committed like any other and so has the same
 * conflict rules and can be resumed. The rest is written beside it, and is published as a revision once the
 * part is applied. Until then the sandbox's own layer is untouched.
 */
#pragma once

#include "overlay/changeset.h"
#include "overlay/selection.h"

/* Fails as part_create would for this selection, and writes nothing. */
int part_check(const struct changeset *changeset, int upper_fd, const struct selection *selection,
               struct error *err);

int part_create(const struct changeset *changeset, int upper_fd, const struct selection *selection,
                struct error *err);

/* Returns 1, or 0 if there is none. Its path ends with the sandbox's id too. */
int part_open(const struct changeset *changeset, struct changeset *part, struct error *err);

/* Whether it was made for this selection. */
bool part_is_of(const struct changeset *part, const struct selection *selection);

static inline bool part_is_partial(const struct changeset *part)
{
	return !part_is_of(part, &(struct selection){ 0 });
}

/* The record of a commit, of a part or of the whole, that has begun to change the workspace; or NULL. */
const struct changeset_record *part_find_interrupted(const struct changeset *changeset);

/* Removes the part, if there is one and its commit has not left PHASE_STAGE. */
int part_discard(const struct changeset *changeset, struct error *err);

/* For one that has been applied: leaves the receipts, and the second then makes the rest what is held back.
 */
int part_note_applied(const struct changeset *changeset, const struct changeset *part, struct error *err);
int part_conclude(const struct changeset *changeset, const struct changeset *part, struct error *err);
