/*
 * Small numbers, each held by at most one container of a state root. A slot is the empty file @ids/N, and a
 * container holds it through a hard link in its own directory. So removing the state frees the slot, even
 * after a runa was killed, and no lock is needed.
 */
#pragma once

#include "base/error.h"

/* Takes the lowest free slot below count for the container whose directory is dir_fd, and returns it. */
int slot_claim(const char *root, int dir_fd, int count, struct error *err);
