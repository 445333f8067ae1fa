/* The work that is a command in the sandbox: shell, and the scripts of the file tools. */
#pragma once

#include "mcp/worker_context.h"

/* Each returns a file with the report. */
int work_shell(const struct worker *worker, struct error *err);
int work_read(const struct worker *worker, struct error *err);
int work_write(const struct worker *worker, struct error *err);
