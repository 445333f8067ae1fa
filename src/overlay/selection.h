/* The paths that diff and commit are limited to. Pure. */
#pragma once

#include "overlay/inventory.h"

/* With no paths, everything is named. */
struct selection {
	struct oci_strings paths;    /* relative to the workspace, or absolute and inside it */
	struct oci_strings excludes; /* globs; one without a slash matches a name at any depth */
};

static inline bool selection_is_all(const struct selection *selection)
{
	return selection->paths.len == 0 && selection->excludes.len == 0;
}

/* Makes the paths relative and clean; "." is the workspace itself. Fails for one that leads outside. */
int selection_resolve(struct oci_arena *arena, const char *workspace, struct selection *selection,
                      struct error *err);

/* Returns, by index, whether each node of a tree is chosen by a resolved selection; or NULL. */
bool *selection_mark(struct oci_arena *arena, const struct selection *selection, const struct inventory *tree,
                     struct error *err);

/* Fails unless each path has a change of this flat tree (flat.h) at or beneath it. */
int selection_check(const struct selection *selection, const struct inventory *tree, struct error *err);

/* Adds to `chosen` the new directories above what is chosen, which a commit would make too. */
void selection_add_parents(const struct inventory *tree, bool *chosen);
