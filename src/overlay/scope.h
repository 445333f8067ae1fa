/*
 * A scope says which directories of a workspace have to be listed. Any upper layer's tree is one: it has each
 * directory of the layer, and the whole of what the layer hides by a whiteout, a file, or an opaque or
 * renamed directory. That takes in the source of a rename, which is hidden in its old place. Pure.
 */
#pragma once

#include "overlay/inventory.h"

#define SCOPE_NONE ((struct inventory){ 0 })

struct inventory scope_of_all(struct oci_arena *arena);

/* The directories on a relative path, and with `whole` all that is beneath the last. */
struct inventory scope_of_path(struct oci_arena *arena, const char *path, bool whole);

/* A new tree, with all that either has. */
struct inventory scope_join(struct oci_arena *arena, struct inventory one, struct inventory other);

/* Sets node->scope, and returns whether the node is in the scope. Its parent must have been entered. */
bool scope_enter(const struct inventory *scope, struct node *node);
