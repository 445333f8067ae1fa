/* What runa saves about a container. A later runa must be able to read it: add keys, never change one. */
#pragma once

#include "base/process.h"
#include "cgroup/cgroup.h"
#include "policy/protection.h"
#include "policy/tighten.h"

#define RECORD_VERSION 1

struct record {
	uint32_t version;
	const char *id, *bundle, *rootfs, *created;
	struct oci_pairs annotations;

	struct profile *profile;
	struct profile_extras *extras;
	const char *requested_network; /* the path that the bundle named and the profile did not join */
	struct cgroup *cgroup;
	bool landlock; /* it is enforced: the profile asks for it, and the kernel has it */
	bool new_keyring;

	int32_t pid; /* 0 until there is a process */
	uint64_t start_time;
	bool ready; /* create has finished */

	/* The rest belongs to the attachments. The lifecycle only saves and loads it. */
	bool sd_notify;           /* the container has a socket for sd_notify */
	bool sandbox;             /* runa sandbox made it */
	bool foreground;          /* and it ends with that call */
	int32_t owner;            /* or with the process of this pid, although it is detached; or 0 */
	const char *uploads_hold; /* see attach/uploads.h; or NULL */
	const char *changeset;    /* the directory of the changes that are held back, or NULL */
	uint64_t disk_cap;
	struct protection *protection;                     /* or NULL */
	uint64_t idle_timeout_ms;                          /* 0 for none */
	struct OCI_LIST(struct named_process) supervisors; /* the supervisor, watchdog and broker, or none */
	struct named_process *proxy;                       /* or NULL */
	struct named_process *inspector, *secret_reader;   /* likewise */
	struct oci_strings placeholders;                   /* one for each of the profile's secrets */
};

extern const struct oci_type record_type;

/* JSON holds only UTF-8, so a later call would read another path back. path may be NULL. */
int record_check_path(const char *path, struct error *err);
