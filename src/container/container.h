/* A container that exists: its saved state, and what the kernel says of it now. */
#pragma once

#include "base/loop.h"
#include "container/record.h"
#include "container/runtime.h"
#include "ocispec/state.h"
#include "seccomp/seccomp.h"
#include "state/state_dir.h"

/* The files of a container's directory. */
#define CLAIM_FILE "claim.json"   /* the record from before anything was made: all that delete must undo */
#define STATE_FILE "state.json"   /* the record once there is a process */
#define CONFIG_FILE "config.json" /* the tightened config */
#define START_SOCKET "start.sock" /* there from create until start */

enum status {
	STATUS_CREATING,
	STATUS_CREATED,
	STATUS_RUNNING,
	STATUS_PAUSED,
	STATUS_STOPPED,
};

/*
 * The process that this call is starting, as far as attachments need to know it. All zero if there is none.
 */
struct new_process {
	struct oci_process *process;
	const struct container_spec *spec; /* only in create, and so is the next */
	int pidfd;
	bool detach, reports; /* only in exec: as in struct exec_options */

	bool holds_lock; /* set by an attachment: exec keeps the container's lock until the process exists */
	bool wants_listener;             /* set by an attachment, to be told of refused calls */
	bool wants_binds;                /* likewise: and of each bind to an IP address */
	int *layer_fds;                  /* likewise, in create: as in struct rootfs_request */
	const struct trust_files *trust; /* the same */
	struct filter filter;            /* empty in start, since create built it */
};

struct container {
	const struct runtime *runtime;
	const char *id;
	struct loop loop; /* runs whenever this call waits for one of the container's processes */
	int dir_fd;
	int pidfd; /* of the first process, or -1 once that has exited */
	enum status status;
	bool started; /* as of the open. The status of a paused container does not tell. */
	struct record *record;
	struct oci_config *config; /* NULL until container_load_config */

	struct new_process starting;
	struct attach_state *attached; /* belongs to the attachments; NULL until one needs it */
};

#define CONTAINER_CLOSED                                                                                     \
	{                                                                                                    \
		.dir_fd = -1, .pidfd = -1                                                                    \
	}
#define autocontainer __attribute__((cleanup(container_close)))

/*
 * Fails with ERROR_NOT_FOUND for an unknown id. After ERROR_DAMAGED the directory is still open, with
 * whatever record could be read, which is enough for container_destroy.
 */
int container_open(const struct runtime *runtime, const char *id, enum state_lock lock,
                   struct container *container, struct error *err);
void container_close(struct container *container);

int container_load_config(struct container *container, struct error *err);
int container_save_config(const struct container *container, struct error *err);
int container_save_record(const struct container *container, const char *file, struct error *err);

/* The mount point, in its directory, for rootfs/shared_root.h. */
const char *container_shared_root(const struct container *container);

const char *status_name(enum status status);

/* The state that a hook or a seccomp agent is given. */
struct oci_state container_state(const struct container *container, enum status status);

/* Signals the first process, or with all, every process in the cgroup. */
int container_kill(const struct container *container, int signal, bool all, struct error *err);

/* Ends its processes and frees what they held, but keeps its state. Takes the lock. */
int container_stop(struct container *container, struct error *err);

/* Ends its processes, removes all that create made, and runs the poststop hooks. Takes the lock. */
int container_destroy(struct container *container, struct error *err);
