/* The container's first process, from the clone to the workload. init.c lists the steps in order. */
#pragma once

#include "container/confine.h"
#include "container/spec.h"

/* The parent fills it in, and the child works on its own copy. */
struct init {
	struct confinement confinement;
	struct ns_set namespaces;
	struct rootfs_plan *rootfs;
	enum init_mode mode;
	bool decoy_network; /* see init.c */
	bool starts_early;  /* init_start_early runs before init_main */
	int decoy_fd;       /* if that has made the decoy, or -1 */
};

/* Whether runa has hooks to run between the mounts and the change of root. */
bool init_pauses_for_hooks(const struct oci_config *config);

/* For struct spawn_args, with a struct init. */
int init_start_early(void *context, struct error *err);
int init_main(void *context, struct error *err);
