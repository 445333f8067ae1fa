/* What an update's --allow-host and --deny-host make of a container's hosts. Pure. */
#pragma once

#include "policy/profile.h"

struct host_changes {
	struct oci_strings allow, deny;
};

static inline bool host_changes_exist(const struct host_changes *changes)
{
	return changes->allow.len || changes->deny.len;
}

/* The profile after each of the two steps. They differ from the present one only in their hosts. */
struct host_plan {
	struct profile *narrowed; /* with the new denials; NULL if there are none */
	struct profile *widened;  /* with the allowed hosts too; likewise */
};

/*
 * An allowed host lifts a denial that is written the same. With no bound it is also added to the list. With
 * one, the profile from create, it must be a host that this allows, and a denial of its own stays.
 */
int host_changes_plan(struct oci_arena *arena, const struct profile *present, const struct profile *bound,
                      const struct host_changes *changes, struct host_plan *plan, struct error *err);
