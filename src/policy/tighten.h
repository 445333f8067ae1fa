/*
 * Holding a request to a profile. Pure: create, run, exec, update, sandbox and explain all pass through here.
 */
#pragma once

#include "policy/profile.h"
#include "policy/writable.h"

/* What tightening must know of the place where runa runs. */
struct host_facts {
	/* runa's own user namespace, as in rootless Podman. Absent in the host's. */
	struct oci_id_mappings uid_map, gid_map;
};

struct change {
	enum control control;
	bool refused;
	const char *field; /* a JSON path in the request, such as "process.user.uid" */
	const char *what;  /* "0 becomes 1001"; for a refusal, the reason and the cure */
};
struct changes OCI_LIST(struct change);

struct tightening {
	struct oci_arena *arena;
	const struct profile *profile;
	const struct host_facts *host;
	struct changes changes;               /* each function below adds to it */
	const struct writable_layers *layers; /* as chosen from the image, and later as saved; or NULL */
};

/* What a profile demands that config.json has no words for. It is saved with the container. */
struct profile_extras {
	struct oci_strings writable; /* for Landlock: the mounts that the unwaived profile leaves writable */
	struct oci_strings devices;  /* the default nodes to make in /dev, named as in the profile */
	struct oci_strings ports;    /* each a port_forward: see ports.h */
	const char *home;            /* the profile's user needs an account with this home; or NULL */
	struct writable_layers layers;
	struct shares shares; /* the amounts on this host, which ns/shares.h fills in */
	bool pause;           /* none of the image's programs runs: see container/pause.h */
	struct oci_pairs
		network_sysctls; /* the net.* that a pause container asked for, for the rest of its pod */
	struct oci_strings
		fixed_denials; /* a sandbox's denied hosts that no flag gave, and no update lifts */
	bool watches_binds;    /* its seccomp agent was started to be told of bind */
};

extern const struct oci_type profile_extras_type;

#define TIGHTEN_TMP "/tmp"
#define ACCOUNT_NAME "runa"
#define ACCOUNT_HOME "/home/" ACCOUNT_NAME

/*
 * Each of these tightens its argument in place, which has passed config/validate.h. They go on after a
 * refusal, so that changes is complete, and then fail with the first one.
 * Of what extras held, only the fixed denials stay.
 */
int tighten_config(struct tightening *t, struct oci_config *config, struct profile_extras *extras,
                   struct error *err);

/* The process of an exec into a container with this tightened config. */
int tighten_process(struct tightening *t, const struct oci_config *config, struct oci_process *process,
                    struct error *err);

/* An update, in which absent means unchanged, of a container that has the current resources. */
int tighten_update(struct tightening *t, const struct oci_resources *current, struct oci_resources *update,
                   struct error *err);
