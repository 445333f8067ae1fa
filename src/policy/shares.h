/*
 * Shares: how much a container may take of kernel resources that no cgroup counts. The kernel charges what is
 * used inside a user namespace to the namespace's owner as well, and all devpts mounts draw on one pool of
 * ptys. So without a share, one container can leave nothing for the others, or for the host's root.
 */
#pragma once

#include "base/mem.h"
#include "ocispec/config.h"

enum share {
	SHARE_INOTIFY_INSTANCES,
	SHARE_INOTIFY_WATCHES,
	SHARE_PENDING_SIGNALS,
	SHARE_MESSAGE_QUEUE_BYTES,
	SHARE_PTYS,
	SHARE_COUNT,
};

/* Percentages of the host's limits in a profile, and amounts in a container's demands. Absent is no bound. */
struct shares {
	struct oci_u64 of[SHARE_COUNT];
};

#define SHARE_DEFAULT_PERCENT 25
#define SHARE_WHOLE_PERCENT 100

extern const struct oci_type shares_type;

/* The key in a policy, in the saved state and in explain. */
const char *share_key(enum share share);

/* That percentage of limit, rounded down but never to zero. */
uint64_t share_amount(uint64_t limit, uint64_t percent);

/* "inotifyInstances 32, ptys 768"; empty if there is none. */
const char *shares_describe(struct oci_arena *arena, const struct shares *amounts);

/* The limit that the options of a devpts set with max=, or UINT64_MAX. */
uint64_t share_of_devpts(const struct oci_strings *options);
