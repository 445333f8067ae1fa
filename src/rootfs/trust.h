/* Makes a container's programs trust the CAs that runa adds, beside the roots that they would have had. */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"
#include "rootfs/trust_variables.h"

struct rootfs_plan;

/* Files that the inspector fills while the container is being built. Read them with pread. */
struct trust_files {
	int ready_fd; /* for reply_await, once, before the others are read */
	int added_fd; /* PEM: the container's CA, and the upstream ones */
	int roots_fd; /* PEM: the host's roots, for an image that has none */
	int java_fd;  /* all of both, as a Java key store with no password */
};

/* Where distributions keep their roots. */
#define TRUST_SYSTEM_BUNDLES 6
extern const char *const trust_system_bundles[TRUST_SYSTEM_BUNDLES];

/* In the first process, as late as it can be. It does nothing if the request has no trust files. */
int trust_provide(struct rootfs_plan *plan, struct error *err);
