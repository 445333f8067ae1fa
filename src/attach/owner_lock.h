/*
 * The owner lock finds foreground sandboxes, and those of runa mcp, whose runa was killed. That runa holds a
 * flock on @foreground/ID in the state root, which the kernel releases when it dies. A sweep therefore reads
 * the state of no other container.
 */
#pragma once

#include "container/attachment.h"

extern const struct attachment owner_lock_attachment;

/*
 * Destroys the sandboxes whose lock is free. One that cannot be destroyed gets a warning, and the next sweep
 * tries again.
 */
void owner_lock_sweep(const struct runtime *runtime);
