/* A container's control group: one interface over v1, hybrid and v2, with or without systemd. */
#pragma once

#include <sys/types.h>

#include "base/mem.h"
#include "cgroup/rdt.h"
#include "ocispec/resources.h"

enum cgroup_manager {
	CGROUP_MANAGER_CGROUPFS,
	CGROUP_MANAGER_SYSTEMD,
	CGROUP_MANAGER_DISABLED,
	CGROUP_MANAGER_AUTO, /* cgroupfs where the caller may use it, else a scope from systemd */
};

struct cgroup_request {
	enum cgroup_manager manager;
	const char *path;  /* linux.cgroupsPath, or NULL for a default made from id and owner */
	const char *id;    /* the container's */
	const char *owner; /* its state directory, which no other container has */
	const struct oci_resources *resources; /* or NULL */
	const struct oci_intel_rdt *intel_rdt; /* or NULL */
	bool rootless; /* doing without a cgroup is no error, unless resources set a limit */
	bool optional; /* the same for root, where cgroupfs is read-only or not mounted */
	bool lean;     /* no engine reads it and nobody updates it, so v1 needs only some hierarchies */
	bool nested;   /* keep the first process in a leaf, so that commands can have limits and figures */
};

/* The container's directory in one hierarchy. */
struct cgroup_dir {
	const char *controllers; /* "cpu,cpuacct" or "name=systemd"; "" for v2 */
	const char *mount;       /* where the hierarchy is mounted */
	const char *path;        /* the whole path, mount included */
	uint32_t missing;        /* how many of its last components did not exist when it was planned */
	bool borrowed;           /* a command's cgroup only joins it: it is the container's */
};
struct cgroup_dirs OCI_LIST(struct cgroup_dir);

/* Plain data, saved in the container's state through cgroup_type. With no dirs and no unit, there is none. */
struct cgroup {
	bool unified; /* pure v2 */
	struct cgroup_dirs dirs;
	const char *owner; /* the mark on each of its directories */
	bool rootless, nested;
	bool child;        /* of cgroup_create_child or cgroup_descend */
	const char *unit;  /* systemd's scope, or NULL */
	const char *slice; /* the unit's */
	bool user_bus;     /* the unit belongs to the user's systemd */
	struct rdt *rdt;   /* or NULL */
};

extern const struct oci_type cgroup_type;

/*
 * Decides where the cgroup goes and checks that it is free, making nothing that needs undoing: at most,
 * CGROUP_MANAGER_AUTO moves the caller into a scope that ends by itself. Save it before cgroup_create.
 */
struct cgroup *cgroup_plan(struct oci_arena *arena, const struct cgroup_request *request, struct error *err);

/*
 * cgroup v1 refuses, with EINVAL, a CPU quota above an ancestor's, where v2 lets the lower one bind. This
 * lowers such a quota to the ancestor's. cpu may be NULL.
 */
void cgroup_fit_quota(const struct cgroup *cgroup, struct oci_cpu *cpu);

/* systemd makes a scope only around a process, so that process must exist before cgroup_create. */
bool cgroup_needs_process(const struct cgroup *cgroup);

/*
 * Makes the cgroup and applies resources (or NULL). If cgroup_needs_process, pid is moved into it and needs
 * no cgroup_entry; otherwise pid is 0. It may complete *cgroup, which is then to be saved again.
 */
int cgroup_create(struct oci_arena *arena, struct cgroup *cgroup, const struct oci_resources *resources,
                  pid_t pid, struct error *err);

/*
 * On v2, moves a nested cgroup's first process into the leaf. It must have made its cgroup namespace by then,
 * so that the namespace is rooted where the limits are, and holds the cgroups of later commands too.
 */
int cgroup_nest(const struct cgroup *cgroup, pid_t pid, struct error *err);

/* Kills what is inside and removes it all. Safe after any part of cgroup_create, and more than once. */
int cgroup_destroy(const struct cgroup *cgroup, struct error *err);

/* The way in for a new process, opened by its parent. Moving oneself spares the kernel a grace period. */
#define CGROUP_MAX_DIRS 24
struct cgroup_entry {
	int clone_fd;                 /* for CLONE_INTO_CGROUP, or -1 */
	int fds[CGROUP_MAX_DIRS + 3]; /* for cgroup_enter */
	size_t count;
};

/*
 * For a process that joins a running container, beside is the pid of its first process, whose cgroup is used
 * when the container's own cannot hold processes; otherwise 0. On failure nothing is left open.
 */
int cgroup_entry_open(const struct cgroup *cgroup, pid_t beside, struct cgroup_entry *entry,
                      struct error *err);
/* Whether it has only v1 directories, so that a process can be cloned before they exist. */
bool cgroup_is_entered_by_writes(const struct cgroup *cgroup);
/* Trades clone_fd, if there is one, for a cgroup.procs that cgroup_enter writes. */
int cgroup_entry_avoid_clone(struct cgroup_entry *entry, struct error *err);
int cgroup_enter(const struct cgroup_entry *entry, struct error *err); /* in the child, single-threaded */
void cgroup_entry_close(struct cgroup_entry *entry);

/*
 * The existing cgroups that exec's --cgroup values ("PATH" or "CONTROLLER,...:PATH") name beneath this one.
 */
struct cgroup *cgroup_descend(struct oci_arena *arena, const struct cgroup *cgroup,
                              const struct oci_strings *paths, struct error *err);

/* Makes a child for one command, to be killed, measured and destroyed on its own with the functions here. */
struct cgroup *cgroup_create_child(struct oci_arena *arena, const struct cgroup *cgroup, const char *name,
                                   struct error *err);

/* Removes those children that are empty and that is_spent picks by name. */
void cgroup_prune_children(const struct cgroup *cgroup, bool (*is_spent)(const char *name));

/* Applies what resources sets, and leaves the rest as it is. */
int cgroup_update(struct cgroup *cgroup, const struct oci_resources *resources, struct error *err);

bool cgroup_exists(const struct cgroup *cgroup); /* false for a container that has none */
int cgroup_freeze(const struct cgroup *cgroup, bool frozen, struct error *err);
int cgroup_is_frozen(const struct cgroup *cgroup, struct error *err); /* 1, 0 or -1 */

/* These two cover child cgroups too. SIGKILL also ends frozen processes, and cannot be outrun by forking. */
int cgroup_pids(struct oci_arena *arena, const struct cgroup *cgroup, struct oci_u32s *pids,
                struct error *err);
int cgroup_signal(const struct cgroup *cgroup, int signal, struct error *err);

/* Fails unless SIGKILL has v2's cgroup.kill or v1's freezer to rely on. Pure. */
int cgroup_check_killable(const struct cgroup *cgroup, struct error *err);

/* A figure that the kernel does not offer here is absent. */
struct cgroup_usage {
	struct oci_u64 cpu_usec, peak_memory, oom_kills, forks_refused;
};
void cgroup_read_usage(const struct cgroup *cgroup, struct cgroup_usage *usage);
void cgroup_read_refusals(const struct cgroup *cgroup, struct cgroup_usage *usage); /* only the last two */

/* The limits in force, as the kernel reports them. Absent means unlimited; swap is on top of memory. */
struct cgroup_limits {
	struct oci_u64 memory, swap, pids, millicpus;
};
int cgroup_read_limits(const struct cgroup *cgroup, struct cgroup_limits *limits, struct error *err);

/* How many CPUs its own cpuset names. 0 if it has none. */
unsigned cgroup_count_cpus(const struct cgroup *cgroup);
