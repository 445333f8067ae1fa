/* Reads what /proc and the cgroup show of a live container. It judges nothing: see verify.h. */
#pragma once

#include <sys/types.h>

#include "base/mountinfo.h"
#include "container/container.h"
#include "creds/capabilities.h"

#define INSPECT_TABLE_LIMIT ((size_t)64 << 20) /* of a file in /proc */

enum seen_namespace {
	SEEN_MOUNT,
	SEEN_PID,
	SEEN_IPC,
	SEEN_UTS,
	SEEN_CGROUP,
	SEEN_NETWORK,
	SEEN_NAMESPACES
};

/* A thread. Each has credentials, a filter and namespaces of its own. */
struct task {
	uint32_t pid, tid;
	const char *name;
	struct oci_u32s uids, gids; /* all four of each, as runa's user namespace sees them; and the groups */
	struct caps caps;
	bool no_new_privs, filtered;
	ino_t namespaces[SEEN_NAMESPACES]; /* 0 where the caller may not look */
	struct shares rlimits; /* the hard ones that enforce a share; in a process's first thread only */
	bool outside_cgroup;
	bool waiting; /* for start, when it will drop its last privileges */
};
struct tasks OCI_LIST(struct task);

struct seen_network {
	const struct task *task; /* the first one in it */
	bool loopback_up;
	struct oci_strings others;
};

struct seen_node {
	const char *name;
	bool block;
	dev_t number;
};

struct seen_port {
	uint16_t number; /* outside; there is an entry for each address */
	bool listening;
};

struct inspection {
	struct tasks tasks; /* the container's first process comes first */
	ino_t own_namespaces[SEEN_NAMESPACES];
	struct OCI_LIST(struct seen_network) networks;
	struct mount_table mounts;
	struct cgroup_limits limits;
	struct shares sysctls; /* of the user namespace, if the caller may look */

	bool proxy_is_gone, inspector_is_gone, secret_reader_is_gone;

	/* Only for a container with inbound ports. */
	ino_t proxy_network; /* 0 if the caller may not look */
	struct OCI_LIST(struct seen_port) ports;

	/* Without a look inside, there are no nodes, and paths are taken to hold no symlink. */
	bool looked_inside;
	struct OCI_LIST(struct seen_node) nodes; /* in /dev */
	uint64_t layers_size;                    /* what statvfs says of the first writable layer, or 0 */
	/* Where each mount, masked path and read-only path of the config leads; NULL if to nothing. */
	struct oci_strings destinations, masked, readonly;
};

/* The container has a process, and its config is loaded. */
int inspect_container(const struct container *container, struct inspection *seen, struct error *err);

/* Its first part: the threads in the cgroup, and those that have entered the mount namespace from outside. */
int inspect_tasks(const struct container *container, int proc_fd, struct inspection *seen, struct error *err);

int inspect_helpers(const struct container *container, struct inspection *seen, struct error *err);
int inspect_ports(const struct container *container, int proc_fd, struct inspection *seen, struct error *err);

/* Its last part, once the threads are known. */
int inspect_shares(const struct container *container, int proc_fd, struct inspection *seen,
                   struct error *err);

/* Whether a failure to read /proc only means that the thread has ended. */
bool inspect_is_gone(int errnum);

const char *seen_namespace_name(enum seen_namespace kind);
