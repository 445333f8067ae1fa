/*
 * Divides a flat tree (flat.h) into the changes that are chosen and the rest. Each part is a tree for
 * layer_copy, with the directories that lead to its changes. chosen goes by index. Pure.
 */
#pragma once

#include "overlay/inventory.h"

/* Fails if a chosen file replaces a directory of which something is not chosen. */
int split_chosen(struct oci_arena *arena, const struct inventory *tree, const bool *chosen,
                 struct inventory *part, struct error *err);

struct inventory split_rest(struct oci_arena *arena, const struct inventory *tree, const bool *chosen);
