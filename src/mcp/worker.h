/* A worker (runa-worker) makes one call of src/api/, which may change its process for good. */
#pragma once

#include "mcp/worker_context.h"

/* For any verb but WORK_SANDBOX. A failure is the tool server's to tell, and so is not returned. */
void worker_run(struct worker *worker);

/* Takes what a worker would have read, and replies with this error. */
void worker_refuse(int socket_fd, const struct error *problem);
