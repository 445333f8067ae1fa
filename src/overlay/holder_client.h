/* Reaching the layer holder (holder/layer_holder.h) of a changeset, from a later call of runa. */
#pragma once

#include "overlay/flush.h"

/*
 * Sets *layer_fd to the layer, or to -1 if there is no holder. Once the sandbox has ended, this waits for the
 * holder to finish its flush. It fails if the holder neither answers nor works.
 */
int holder_ask(const struct changeset *changeset, int *layer_fd, struct error *err);

/*
 * For changes that are no longer needed: kills the holder, so that it writes nothing more into the changeset.
 * Returns whether it has gone.
 */
bool holder_end(const struct changeset *changeset);

/* Kills the lister (holder/lister.h), if it still runs, and removes its unfinished file. holder_end does this
 * too. */
void lister_end(const struct changeset *changeset);
