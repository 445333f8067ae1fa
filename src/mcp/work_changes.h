/* The work on held-back changes: diff, snapshot and rollback. */
#pragma once

#include "mcp/worker_context.h"

int work_diff(const struct worker *worker, struct error *err);
int work_snapshot(const struct worker *worker, struct error *err);
int work_rollback(const struct worker *worker, struct error *err);
