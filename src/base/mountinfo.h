/* The caller's mount table. */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

struct mount_entry {
	uint64_t id, parent_id;
	const char *device;       /* MAJOR:MINOR */
	const char *root, *point; /* unescaped */
	const char *options;      /* of the mount */
	bool shared;
	const char *type, *super_options;
};
struct mount_table OCI_LIST(struct mount_entry);

int mountinfo_parse(struct oci_arena *arena, const char *text, struct mount_table *table, struct error *err);

/* Reads /proc/self/mountinfo. Its cost grows with the host's mounts, so keep it off the start path. */
int mountinfo_read(struct oci_arena *arena, struct mount_table *table, struct error *err);
