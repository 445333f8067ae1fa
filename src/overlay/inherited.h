/*
 * A fork keeps a copy of the changes that it started with. Its parent or a sibling may commit those first,
 * and the copy tells that apart from a change by the host.
 */
#pragma once

#include "overlay/receipts.h"
#include "overlay/tree_walker.h"

struct inherited {
	int upper_fd;          /* -1 if there is no copy */
	struct inventory tree; /* flat, with no children beneath a whiteout */
};

#define INHERITED_NONE                                                                                       \
	{                                                                                                    \
		.upper_fd = -1                                                                               \
	}
#define autoinherited __attribute__((cleanup(inherited_close)))

int inherited_open(const struct changeset *changeset, struct inherited *inherited, struct error *err);
void inherited_close(struct inherited *inherited);

/* The scope of the inherited changes. A directory that the upper layer lacks was removed, and is whole in it.
 */
struct inventory inherited_scope(struct oci_arena *arena, const struct inherited *inherited,
                                 const struct inventory *upper);

/* The receipt by which the forks of one starting point know an inherited file. */
struct receipt inherited_receipt(struct oci_arena *arena, const struct node *change);

/*
 * Amends a plan before changes_decide. The baseline takes in each inherited change that the workspace has. If
 * the fork has not touched it, the upper layer's node is `landed`; and it is left out if a sibling has
 * changed it further and committed that.
 */
int inherited_settle(const struct changeset *changeset, const struct inherited *inherited,
                     struct changes_plan *plan, struct tree_walker *upper_walker, const struct inventory *now,
                     struct tree_walker *workspace_walker, struct error *err);

/*
 * What is still inherited once `layer` has replaced the upper layer whose root is old_top. What is missing
 * from the layer counts as removed by the fork, so a change that a revision has dropped must be dropped here
 * too. `dropped` marks further ones, by index.
 */
struct inventory inherited_rest(struct oci_arena *arena, const struct inherited *inherited,
                                const struct node *old_top, const struct inventory *layer, bool *dropped);
