/*
 * Works out from an overlay's upper layer, and the baseline of the workspace beneath it, what a commit must
 * do. Pure.
 */
#pragma once

#include "overlay/inventory.h"

/* A line holds a whole path, so without this a listing would grow with the square of a tree's depth. */
#define MAX_LISTED_PATH 8192

/* The mode bits that a commit applies. Set-uid and set-gid are not among them. */
#define APPLIED_MODE (S_ISVTX | ACCESSPERMS)

/* The kinds of file that a commit applies. */
static inline bool node_is_carried_over(const struct node *node)
{
	mode_t mode = node->facts.mode;

	return S_ISDIR(mode) || S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode);
}

static inline bool node_modes_differ(const struct node *a, const struct node *b)
{
	return (a->facts.mode ^ b->facts.mode) & (S_IFMT | APPLIED_MODE);
}

/* Paths of the upper layer, by enum omission. */
struct left_out {
	struct oci_strings protected, unchanged;
};

struct changes_plan {
	struct oci_arena *arena;
	struct inventory upper;
	struct inventory baseline; /* the workspace when the sandbox started */
	const char *off_limits;    /* a name in the root at and below which nothing may change, or NULL */
	struct left_out left_out;
};

struct difference {
	const char *what;        /* for a change: "added", "changed", "deleted", "renamed" or "protected" */
	const struct node *node; /* of the baseline, if it is deleted or in conflict */
	const struct node *from; /* if it is renamed */
};
struct differences OCI_LIST(struct difference);

/* How far a commit has come. Saved, so the numbers never change. */
enum phase {
	PHASE_STAGE = 0,  /* new files are copied into a directory of the commit's own, the stage */
	PHASE_DETACH = 1, /* what is removed or renamed moves into the stage */
	PHASE_PLACE = 2,  /* what is new or renamed moves out of it */
	PHASE_TIDY = 3,   /* the stage is removed, and directories get their modes and times */
};

struct stage_name {
	char text[24];
};

/* Gives every node its action. */
int changes_decide(struct changes_plan *plan, struct error *err);

struct differences changes_list(const struct changes_plan *plan);

/* The most that the new files will take on a filesystem of 4 KiB blocks. */
uint64_t changes_growth(const struct changes_plan *plan);

/* Whether the command changed the mode of a directory of the upper layer that the baseline has too. */
bool changes_mode(const struct node *directory);

/* What a node that is new, removed or renamed is called while it is in the stage. */
struct stage_name changes_stage_name(const struct node *node);

/* conflicts.c */

struct conflicts {
	struct differences list;
	bool binding; /* one is at a mount or unreadable, and --force cannot help */
};

/*
 * What the host has done to the files that the rest of the commit would touch. stage is a node of now, or
 * NULL.
 */
struct conflicts conflicts_find(const struct changes_plan *plan, const struct inventory *now,
                                enum phase phase, const struct node *stage);
