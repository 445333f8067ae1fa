/*
 * A profile's secrets, for runa check. One that is not there yet is no fault of the host: on a node, its file
 * may come from a pod that starts after the installer.
 */
#pragma once

#include "check/requirements.h"
#include "policy/secrets.h"

/* Whether its file does not exist, or its variable is not set. Any other fault is for the start to find. */
bool secret_is_absent(const struct secret *secret);

struct finding secret_examine(struct oci_arena *arena, const struct secret *secret);
