/* Keeping runa's binary from being written through /proc/PID/exe (CVE-2019-5736). */
#pragma once

#include "base/mem.h"

/*
 * Returns 0 if runa runs from a view of its binary that nobody can write. Otherwise it starts runa again from
 * such a view, with these arguments, so call it before anything is done that cannot be done twice.
 */
int self_exe_seal(char *const *argv, struct error *err);

/* The path of runa's binary, with no symlink, also after such a restart; or NULL. */
const char *self_exe_path(struct oci_arena *arena, struct error *err);
