/*
 * A receipt says that a commit of runa's left a path of the workspace in a certain state. While the path is
 * still exactly so, nothing of the user's is in it. A file of receipts is a list of records that each end
 * with a NUL: "VERSION CAUSE STATE PATH". It is only appended to. A record that is not understood is no
 * receipt, so at worst a conflict stays one.
 */
#pragma once

#include "overlay/changeset.h"

/* What the sandbox's own commits have left, for a rollback to a snapshot from before them. */
#define RECEIPTS_OWN "applied"
#define RECEIPT_OF_OWN "-" /* the cause of each */

/* What the commits of forks have made of inherited changes. Related sandboxes have hard links to one file. */
#define RECEIPTS_FAMILY "family"

struct receipt {
	const char *cause;       /* one word */
	const struct node *node; /* gives the path, and by its `now` the state */
};
struct receipts OCI_LIST(struct receipt);

int receipts_append(const struct changeset *changeset, const char *file, const struct receipts *receipts,
                    struct error *err);

/* Sets found[node->index] for each of these receipts that the file has. */
int receipts_find(const struct changeset *changeset, const char *file, const struct receipts *receipts,
                  bool *found, struct error *err);

/* Gives a new fork its parent's RECEIPTS_FAMILY. */
int receipts_share(const struct changeset *parent, const struct changeset *fork, struct error *err);
