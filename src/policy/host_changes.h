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
	struct oci_strings
		only_lifted; /* the words whose denial is lifted, but that are not wholly allowed */
};

/* What no update can go beyond. */
struct host_bounds {
	const struct profile *profile; /* an engine's container's, as of create; NULL for a sandbox */
	struct oci_strings denials;    /* a sandbox's that came from the policy */
};

/*
 * An allowed host lifts a denial that is written the same, unless that is one of the bounds'. A sandbox can
 * also be given a new host. An engine's container gets only those that its profile allows.
 */
int host_changes_plan(struct oci_arena *arena, const struct profile *present,
                      const struct host_bounds *bounds, const struct host_changes *changes,
                      struct host_plan *plan, struct error *err);
