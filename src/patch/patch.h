/*
 * The patch from the workspace as it is now to what a sandbox has. It is made whole in memory, so that the
 * caller can let go of the changeset before it prints.
 */
#pragma once

#include "overlay/flat.h"
#include "patch/format.h"

#define PATCH_MAX_FILE_MIB 32
#define PATCH_MAX_TOTAL_MIB 512 /* both sides of all files that differ */

struct patch_request {
	const bool *shown;         /* by index in the flat tree */
	struct oci_strings hidden; /* paths of the workspace whose content must not be shown */
	bool hide_private;         /* likewise what others own in it, and only they may read */
	bool counts_only;
	unsigned max_file_mib, max_total_mib; /* at most those above */
};

struct patch {
	struct OCI_LIST(struct patch_file *) files;
	struct differences left_out; /* `what` says what of the path is not in the patch, and why */
	size_t missing;              /* how many of those are over a limit, or could not be read */
	struct differences host_changed;
};

/* The caller must be root, or have called idmap_gain_own_files. */
int patch_make(struct flat_changes *flat, const struct patch_request *request, struct patch *patch,
               struct error *err);
