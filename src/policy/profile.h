/* A profile: what a container is held to, whatever its bundle says. */
#pragma once

#include "base/mem.h"
#include "ocispec/config.h"
#include "policy/devices.h"
#include "policy/secrets.h"
#include "policy/shares.h"

enum control {
	CONTROL_NETWORK,
	CONTROL_NAMESPACES,
	CONTROL_USER,
	CONTROL_CAPABILITIES,
	CONTROL_NO_NEW_PRIVILEGES,
	CONTROL_READONLY,
	CONTROL_MOUNTS,
	CONTROL_DEVICES,
	CONTROL_SECCOMP,
	CONTROL_LANDLOCK,
	CONTROL_LIMITS,
	CONTROL_COUNT,
};

#define CONTROL_BIT(control) (1U << (control))

/* One limit can be waived by itself. These bits are stored with those of the controls, well above them. */
#define WAIVED_CPU_LIMIT (1U << 24)
#define WAIVED_MEMORY_LIMIT (1U << 25)
#define WAIVED_PIDS_LIMIT (1U << 26)

#define ALL_CONTROLS (CONTROL_BIT(CONTROL_COUNT) - 1)
#define ALL_WAIVERS (ALL_CONTROLS | WAIVED_CPU_LIMIT | WAIVED_MEMORY_LIMIT | WAIVED_PIDS_LIMIT)

/* Zero means that the profile sets no such limit. */
struct profile_limits {
	uint64_t memory, swap; /* bytes; swap is on top of memory, and 0 allows none */
	uint64_t pids, millicpus;
	bool ceiling; /* they also lower what a bundle or an update asks for */
};

struct profile_seccomp {
	bool kill;                /* a call off the list kills, instead of returning EPERM */
	bool deny_setid_modes;    /* for a workspace that the host will use */
	struct oci_strings allow; /* calls added to the list, with any arguments */
	struct oci_strings deny;  /* calls taken off it */

	/* No policy keys. */
	bool debug;          /* a sandbox's --allow-debug */
	bool parents_inside; /* for one filter: no process that gets it has a parent on the host */
};

struct profile {
	const char *name;
	uint32_t controls; /* CONTROL_BIT of each control that the profile has */
	uint32_t waived;   /* and of each that the operator has waived, with any WAIVED_*_LIMIT */

	bool loopback;                   /* lo is up */
	bool isolate_exec;               /* each exec gets another empty network namespace */
	uint32_t uid, gid;               /* what root becomes */
	struct oci_strings capabilities; /* the most that may be kept */
	uint64_t scratch_size;           /* of each tmpfs that the profile adds */
	bool scratch_exec;               /* those are not noexec */
	bool tmp_noexec;                 /* a /tmp from the bundle is noexec too */
	struct oci_strings
		devices; /* "null", "zero", "full", "random", "urandom", "tty", "pty"; or see devices.h */
	struct host_devices host_devices; /* what its paths matched at create, and a sandbox's --device */
	struct profile_seccomp seccomp;
	bool landlock_required;
	struct profile_limits limits;
	struct shares shares; /* a part of the namespaces control */
	uint64_t timeout_ms;  /* 0 for none */
	bool audit;           /* what leaves no kernel event is watched too */

	struct oci_strings allow_hosts;     /* see hosts.h */
	struct oci_strings allow_addresses; /* see addresses.h */
	struct oci_strings allow_ports;     /* see ports.h */

	/* See egress.h. */
	struct oci_strings deny_hosts, allow_urls;
	struct secrets secrets;
	struct secrets granted_secrets; /* those from before the annotations. They are never saved. */
	const char *upstream_proxy;     /* http://HOST:PORT, or NULL */
	const char *upstream_login;     /* its USER:PASSWORD as the URL had it, or NULL. It is never saved. */
	const char *upstream_ca;        /* an absolute path, or NULL */
	bool allow_ech;
	struct oci_strings host_ports; /* no policy key: a sandbox's --host-port */

	struct oci_strings writable_paths; /* see writable.h; a part of the readonly control */
	uint64_t writable_size;            /* of those layers together */
};

/* The form in which a container's state keeps its profile, so that later calls need no policy file. */
extern const struct oci_type profile_type;

/* A deep copy, which also has what that form leaves out. */
struct profile *profile_copy(struct oci_arena *arena, const struct profile *profile);

/* A built-in profile that the caller may change, or NULL. */
struct profile *profile_builtin(struct oci_arena *arena, const char *name);
struct oci_strings profile_builtin_names(struct oci_arena *arena);

/* The policy key of a cell in which profile is looser than base, or NULL if it is at least as tight. */
const char *profile_looser_cell(const struct profile *profile, const struct profile *base);

/* Whether a policy may define a profile of this built-in name, as files from before the built-in one do. */
bool profile_builtin_yields(const char *name);

/* Fails if the profile has settings for the proxy, and its other cells or its waivers leave no way to run
 * one. */
int profile_check_hosts(const struct profile *profile, struct error *err);

/* The key of the setting that such a failure is about, or NULL if the profile has none. */
const char *profile_proxied_key(const struct profile *profile);

/* Sets waived, and takes the limits that it names out of the profile. */
void profile_waive(struct profile *profile, uint32_t waived);

/* Whether the profile has the control, waived or not. */
static inline bool profile_has(const struct profile *profile, enum control control)
{
	return profile->controls & CONTROL_BIT(control);
}

static inline bool profile_enforces(const struct profile *profile, enum control control)
{
	return profile->controls & ~profile->waived & CONTROL_BIT(control);
}

/* A profile with no network control, such as sidecar, may join a pod's network but not the host's. */
static inline bool profile_forbids_host_network(const struct profile *profile)
{
	return profile_enforces(profile, CONTROL_NAMESPACES) &&
	       !(profile->waived & CONTROL_BIT(CONTROL_NETWORK));
}

static inline bool profile_refuses_debugging(const struct profile *profile)
{
	return profile->seccomp.kill && profile_enforces(profile, CONTROL_SECCOMP);
}

/* The narrowest waiver that gets a start past this failure to make its cgroup. */
const char *profile_waiver_for(const struct profile *profile, const struct error *err);

/* The name that --waive takes. */
const char *control_name(enum control control);
struct oci_strings control_names(struct oci_arena *arena, uint32_t controls);

/* Adds the waivers of "limits.cpu,seccomp" to a set. */
int controls_parse(const char *list, uint32_t *controls, struct error *err);
