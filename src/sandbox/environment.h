/* A sandbox's environment, which is built and never inherited. Pure. */
#pragma once

#include "base/mem.h"
#include "ocispec/process.h"
#include "policy/secrets.h"

struct oci_strings sandbox_environment(struct oci_arena *arena);

/* Appends the values of --env to env. A bare NAME copies that of callers_env, and fails if it is not set. */
int sandbox_add_variables(struct oci_arena *arena, const struct oci_strings *flags,
                          const struct oci_strings *callers_env, struct oci_strings *env, struct error *err);

/* Refuses what is not NAME=VALUE, and names that load code ahead of the command. */
int sandbox_check_variables(struct oci_arena *arena, const struct oci_strings *env, struct error *err);

/*
 * The same for a whole process. One with a terminal and no TERM gets the caller's, which may be NULL. The
 * first inherited entries are the sandbox's own, and are not checked: runa may have set JAVA_TOOL_OPTIONS
 * there. */
int sandbox_check_environment(struct oci_arena *arena, struct oci_process *process, size_t inherited,
                              const char *callers_term, struct error *err);

/* Refuses a NAME or NAME=VALUE that would put a secret's real value, or another, in its placeholder's place.
 */
int sandbox_check_no_secret(struct oci_arena *arena, const struct secrets *secrets,
                            const struct oci_strings *env, struct error *err);
