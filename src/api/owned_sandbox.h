/*
 * Sandboxes for a server. One is detached, so that it takes any number of commands, but belongs to the
 * process that started it with options.owned: its init has PR_SET_PDEATHSIG, and the owner lock finds what is
 * left.
 */
#pragma once

#include "api/sandbox.h"

/*
 * Once, before the server forks. It does what no worker can do for itself, such as executing runa again, and
 * fills in what --from implies.
 */
int api_prepare_owned(const struct runtime *runtime, struct sandbox_options *options, struct error *err);

/* The hosts that it is denied. Empty if it cannot be read. */
struct oci_strings api_owned_denials(const struct runtime *runtime, const char *id);

/*
 * A workload can ask for its sandbox to be replaced. This fails if that would undo a pause, or a denial that
 * runa update has added to those of the start.
 */
int api_check_replaceable(const struct runtime *runtime, const char *id,
                          const struct oci_strings *first_denials, struct error *err);

enum owned_ending {
	OWNED_FOR_GOOD,
	OWNED_UNUSED,    /* it has run nothing, so the changes that it has from a parent are discarded */
	OWNED_TO_RESUME, /* its id is freed, for a sandbox with options.resume */
};

/*
 * In the owner: ends the sandbox, unless someone has deleted it. *held says whether changes or snapshots stay
 * under its id, and is set after a failure too.
 */
int api_end_owned(const struct runtime *runtime, const char *id, enum owned_ending ending, bool *held,
                  struct error *err);
