/*
 * Under --project, the changes in .git and those that git ignores are counted instead of shown.
 *
 * The workload must not be able to get a change counted that a reviewer would want to see. So the rules are
 * the host's alone, and a path is not ignored if the host's index or the held-back one has it.
 */
#pragma once

#include "overlay/selection.h"

enum summary_group {
	SUMMARY_NONE, /* it is shown */
	SUMMARY_GIT,
	SUMMARY_IGNORED,
};

struct summary_rules {
	struct oci_arena *arena;
	const char *workspace;
	const char *directory; /* git's, or NULL if nothing counts as ignored */
	struct oci_strings tracked;
};

struct summary_counts {
	size_t added, changed, deleted;
};

#define SUMMARY_MAX_PLACES 5

struct summary {
	struct summary_counts git, ignored;
	struct OCI_LIST(const struct node *) places; /* the first few topmost paths that are ignored */
	bool more_places;
};

/* If git cannot answer, this and summary_classify warn, and nothing counts as ignored. */
struct summary_rules summary_rules_read(struct oci_arena *arena, const char *workspace, int upper_fd);

struct summary_tree {
	const struct inventory *nodes;
	const struct inventory *host; /* the workspace */
	const bool *changes;          /* by index, the nodes that would be shown */
};

/*
 * Returns the group of each change, by index. What lies at or beneath a path of the selection that is itself
 * in a group has been asked for, and is in none.
 */
enum summary_group *summary_classify(struct summary_rules *rules, const struct selection *selection,
                                     const struct summary_tree *tree);

/* what is as in struct difference, and groups is that of the node's tree. */
void summary_count(struct oci_arena *arena, struct summary *summary, const enum summary_group *groups,
                   const struct node *node, const char *what);

/*
 * Whether a node in .git is never summed up, since it changes what git shows. With an unseen rule in
 * info/exclude, a sandbox could have all its later files summed up.
 */
bool summary_steers_git(const struct node *node);
