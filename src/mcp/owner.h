/*
 * An owner (runa-owner) starts one sandbox, and stays until it has ended it. It waits only for its socket, so
 * it cleans up even after runa mcp was killed. If it is killed itself, the kernel ends the sandbox.
 */
#pragma once

#include "mcp/worker_context.h"

/* Its exit status, beside 1 for an error. */
enum owner_exit {
	OWNER_DONE = 0,
	OWNER_HELD = 2, /* changes are held back under its id */

	/*
	 * For a reset: another is to take its socket, and resume. To start a sandbox changes a process, and
	 * takes the secrets out of its environment.
	 */
	OWNER_AGAIN = 3,
};

int owner_run(const struct worker *worker, const struct sandbox_request *request, bool resume,
              struct error *err);

void owner_tell_held(const char *id);
