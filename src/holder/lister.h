/*
 * The lister (runa-lister) lists a large workspace beside the command, for a partial baseline. The sooner a
 * directory is listed, the less time the host has to raise a doubt about it (overlay/doubts.h). Nothing else
 * depends on the lister, so it may fail or be killed at any point. It exits once its file is whole.
 */
#pragma once

#include "overlay/baseline.h"

/* Does nothing if the changeset has the file for this start. In the foreground it waits a moment first. */
int lister_start(const struct changeset *changeset, const struct start_time *start, bool foreground,
                 struct error *err);
