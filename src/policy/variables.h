/* The names of environment variables that a caller may not choose freely. Pure. */
#pragma once

#include <stdbool.h>

/* Whether a loader or an interpreter would run code that this variable names, ahead of the command. */
bool variable_loads_code(const char *name);

/* Whether runa gives it to a container with a secret, or to every sandbox. */
bool variable_is_reserved(const char *name);
