/* Commits a part (overlay/part.h) through the filter of cow_filter.h. */
#pragma once

#include "overlay/part.h"

struct part_request {
	struct selection selection; /* resolved */
	bool force;
	bool stays;   /* the changeset is not about to be removed */
	bool running; /* the sandbox has its first process, and no other */
};

/* One that was interrupted is finished first. The caller can get past any mode of its own files. */
int cow_part_commit(struct changeset *changeset, const struct part_request *request,
                    struct differences *conflicts, struct error *err);
