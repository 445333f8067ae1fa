/*
 * The working directory and the exported variables, which last from one call of shell to the next. Each call
 * has a new shell, so that it can have its own cgroup, timeout and report. The shell restores the state
 * before the command, and afterwards writes it to a pipe. Only that shell ever evaluates it. Pure.
 */
#pragma once

#include <stdbool.h>

#include "base/mem.h"

#define SHELL_DIRECTORY_VARIABLE "_RUNA_DIRECTORY"
#define SHELL_EXPORTS_VARIABLE "_RUNA_EXPORTS"

/* The command is the script's $1. With saves, its stdin is the pipe, and the command's is /dev/null. */
const char *shell_script(bool saves);

/* Both are "" until a call has set them. */
struct shell_state {
	const char *directory;
	const char *exports; /* a script */
};

/* What the shell has written. False if it never came to that, as after exit, exec or a kill. */
bool shell_state_read(struct oci_arena *arena, const char *data, size_t length, struct shell_state *state,
                      bool *changed);
