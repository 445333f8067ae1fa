/*
 * A snapshot is a directory in the changeset with a copy of the layer, a hard link to the baseline, and a
 * record. It gets its name only when it is whole and flushed. The record has a version of its own.
 */
#pragma once

#include "ocispec/config.h"
#include "overlay/changeset.h"

#define SNAPSHOT_VERSION 1
#define MAX_SNAPSHOTS 100

struct snapshot {
	uint32_t version;
	const char *name, *created;
	uint64_t bytes;
	uint64_t number; /* higher than that of any snapshot that existed when it was taken */
};
struct snapshots OCI_LIST(struct snapshot);

/* Oldest first. */
int snapshots_list(const struct changeset *changeset, struct snapshots *list, struct error *err);

/*
 * Taking one has three steps, so that the sandbox is frozen only for the second. name may be NULL, for the
 * next of s1, s2 and so on. *room is what it may take under a cap.
 */
int snapshot_plan(const struct changeset *changeset, const char *name, struct snapshot *snapshot,
                  uint64_t *room, struct error *err);
int snapshot_copy(const struct changeset *changeset, int upper_fd, uint64_t room, struct snapshot *snapshot,
                  struct error *err);
int snapshot_publish(const struct changeset *changeset, const struct snapshot *snapshot, struct error *err);

int snapshot_check_exists(const struct changeset *changeset, const char *name, struct error *err);

/* Opens it as a changeset, and returns its upper directory. */
int snapshot_open(const struct changeset *changeset, const char *name, struct changeset *snapshot,
                  struct error *err);

int snapshot_delete(const struct changeset *changeset, const char *name, struct error *err);

/* Builds the revision (revision.h) that returns to a snapshot, in REVISION_SCRATCH. mount is as for
 * layer_source_for. */
int snapshot_prepare_rollback(const struct changeset *changeset, const char *name,
                              const struct oci_mount *mount, struct error *err);

/*
 * Of a renamed directory, a layer of root's holds only where it came from. This gives each snapshot a copy of
 * such a directory, before a commit may remove the original.
 */
int snapshots_spell_out(const struct changeset *changeset, struct error *err);
