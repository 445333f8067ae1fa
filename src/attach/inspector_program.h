/* Finds runa-http, which gets runa's privileges and the secrets. */
#pragma once

#include "base/mem.h"

/* Beside runa, or in ../libexec/runa. NULL if it is in neither, or if another user could have put it there.
 */
const char *inspector_program_find(struct oci_arena *arena, struct error *err);
