/* The variables through which programs find the files of trust.h. Pure, but for a warning. */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

/* Of all directories, only /dev is the container's own whatever the image, and never the host's. */
#define TRUST_DIR "/dev/runa"
#define TRUST_BUNDLE "ca-bundle.crt"
#define TRUST_ADDED "ca-added.crt"
#define TRUST_JAVA "cacerts"

/*
 * For the first process. A variable that names a bundle of the config's own is led to a copy, which also has
 * runa's CAs, and RUNA_ORIGINAL_<name> keeps its value. A second call changes nothing.
 */
void trust_set_variables(struct oci_arena *arena, struct oci_strings *env);

/*
 * For an exec. first is the first process's environment, from before or after trust_set_variables. A value
 * that the exec chose for itself stays.
 */
void trust_set_exec_variables(struct oci_arena *arena, struct oci_strings *env,
                              const struct oci_strings *first);

/* A bundle that the config named, and the name in TRUST_DIR of the copy that stands for it. */
struct own_bundle {
	const char *variable, *path, *copy;
};
struct own_bundles OCI_LIST(struct own_bundle);

/* Those of an environment that trust_set_variables has seen. */
struct own_bundles trust_own_bundles(struct oci_arena *arena, const struct oci_strings *env);
