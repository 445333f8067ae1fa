/*
 * A changeset is the directory in the store that holds one sandbox's changes: its upper layer, the baseline
 * and a record. It outlives the sandbox and its state root, and a later runa must be able to read it: add
 * keys, and raise the version for anything else.
 */
#pragma once

#include "base/process.h"
#include "overlay/changes.h"
#include "policy/protection.h"

#define CHANGESET_VERSION 1

/* The same, with a partial baseline (baseline.h). The first release's tests take 2 for an unknown version. */
#define CHANGESET_VERSION_PARTIAL 3

#define CHANGESET_RECORD "stash.json"   /* without it, the rest is garbage */
#define CHANGESET_HELD "held"           /* if it exists, the changes are no longer applied at exit */
#define CHANGESET_BASELINE "baseline"   /* the workspace's inventory */
#define CHANGESET_INVENTORY "inventory" /* what a partial baseline lacks; see inventory_file.h */
#define CHANGESET_LISTING "listing"     /* the same, while the lister writes it */
#define CHANGESET_LAYER "layer"         /* holds upper and work, unless the image or the layer holder does */
#define CHANGESET_IMAGE "image"
#define CHANGESET_SOCKET "keeper.sock"
#define CHANGESET_HITS "hits"
#define CHANGESET_UNFLUSHED "unflushed" /* see flush.h; it holds the kernel's boot id */
#define CHANGESET_UNTOUCHED "untouched" /* see untouched.h */
#define CHANGESET_DAMAGED "damaged"
#define CHANGESET_UNFINISHED "unfinished" /* the layer holder's copy of a tmpfs, until it is whole */
#define CHANGESET_REVISED "revised"       /* no overlay has been mounted on the layer since it was replaced */
#define CHANGESET_PART "part"             /* see part.h */
#define CHANGESET_INHERITED "inherited"   /* in a fork: a layer, with the changes that it started with */

struct changeset_record {
	uint32_t version;
	const char *workspace;
	uint64_t workspace_inode;
	const char *off_limits;        /* as in struct changes_plan */
	bool privileged;               /* the host's root made it: trusted.* marks, and an image for a cap */
	uint64_t cap;                  /* in bytes, or 0 */
	bool apply_at_exit;            /* the changes are applied when the sandbox ends */
	struct named_process *holder;  /* NULL if the runa that made it flushed no layer */
	struct protection *protection; /* or NULL */

	const char *stage; /* its name in the workspace, once a commit has begun */
	uint32_t phase;
};

static inline bool changeset_has_image(const struct changeset_record *record)
{
	return record->cap && record->privileged;
}

static inline const char *changeset_marks(const struct changeset_record *record)
{
	return record->privileged ? MARKS_TRUSTED : MARKS_USER;
}

struct changeset {
	struct oci_arena *arena;
	const char *path;
	int fd;                          /* locked, or -1 */
	struct changeset_record *record; /* NULL if it is only left over */
	struct left_out left_out;        /* for baseline_plan; the caller sets it */
	bool reviewing;                  /* the caller only reads, and goes on if the store is full */
	const struct changeset *outer;   /* the one that it is nested in, or NULL */
};

#define CHANGESET_CLOSED                                                                                     \
	{                                                                                                    \
		.fd = -1                                                                                     \
	}
#define autochangeset __attribute__((cleanup(changeset_close)))

/* The directory of a state root's changesets, each named by its id; or NULL if the environment gives none. */
const char *changeset_home(struct oci_arena *arena, const char *state_root, bool privileged,
                           struct error *err);

int changeset_create(struct oci_arena *arena, const char *path, struct changeset_record *record,
                     struct changeset *changeset, struct error *err);

/*
 * Waits for flock(2). Fails with ERROR_NOT_FOUND if there is none. After ERROR_DAMAGED it is open, to be
 * removed.
 */
int changeset_open(struct oci_arena *arena, const char *path, struct changeset *changeset, struct error *err);
void changeset_close(struct changeset *changeset);

int changeset_save(const struct changeset *changeset, struct error *err);

/* Unlike file_replace, this calls fsync on the file and on its directory. */
int changeset_write(const struct changeset *changeset, const char *name, const void *data, size_t length,
                    struct error *err);

/* Creates a file whose existence is all that counts. It needs no free space. */
int changeset_mark(const struct changeset *changeset, const char *name, struct error *err);

/* A directory in a changeset that is laid out like one. It shares the record, and the other's lock covers it.
 */
int changeset_nest(const struct changeset *changeset, const char *name, bool create, struct changeset *nested,
                   struct error *err);

/* Gives one changeset the baseline of another, and the copies of git indexes that go with it, as hard links.
 */
int changeset_link_baseline(const struct changeset *from, const struct changeset *to, struct error *err);

/* Clears record->apply_at_exit. This and changeset_remove need no free space. */
int changeset_hold(const struct changeset *changeset, struct error *err);
int changeset_remove(struct changeset *changeset, struct error *err);

/* Opens the workspace, if it is still the directory that the sandbox had. */
int changeset_open_workspace(const struct changeset *changeset, struct error *err);
