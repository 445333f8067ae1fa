/* What the options of a mount mean. Pure: policy, rootfs and features all read this one table. */
#pragma once

#include "base/mem.h"
#include "ocispec/config.h"

/* MOUNT_ATTR_* bits, as mount_setattr takes them. Of two opposite options, the later one counts. */
struct mount_attrs {
	uint64_t set, clear;
};

enum mount_idmap {
	MOUNT_IDMAP_NONE,
	MOUNT_IDMAP_TOP,       /* idmap, or mappings with no option */
	MOUNT_IDMAP_RECURSIVE, /* ridmap */
};

struct mount_options {
	bool bind, recursive; /* by option or by type; rbind sets both */
	bool remount, copy_up;
	enum mount_idmap idmap;
	struct mount_attrs top;       /* ro, nosuid, ... */
	struct mount_attrs tree;      /* rro, rnosuid, ...: applied after top, so they win */
	struct oci_u32s propagations; /* MS_PRIVATE and its kin, perhaps with MS_REC, in order */
	struct oci_strings data;      /* for the filesystem: "mode=755", "sync" */
};

int mount_options_parse(struct oci_arena *arena, const struct oci_mount *mount, struct mount_options *options,
                        struct error *err);

/* Whether the top mount ends up with a MOUNT_ATTR_* flag because of its options. */
bool mount_options_have(const struct mount_options *options, uint64_t attr);

/* The host's paths that a validated config shows: its root and its binds, or only those that it can write. */
struct oci_strings mount_sources(struct oci_arena *arena, const struct oci_config *config, bool writable);

/* Every option that runa itself interprets, sorted. */
struct oci_strings mount_option_names(struct oci_arena *arena);
