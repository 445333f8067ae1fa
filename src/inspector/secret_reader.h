/*
 * A secret's file may be replaced at any time, as the kubelet does by turning a symlink, and only the caller
 * may be able to open it. The inspector parses hostile bytes and has neither the caller's uid nor any path.
 * So a small helper (runa-secrets) opens the profile's files for it, by their position, and reads none of
 * them.
 */
#pragma once

#include <sys/types.h>

#include "policy/secrets.h"

/* Returns its pid. It ends when *channel is closed. */
pid_t secret_reader_start(const struct secrets *secrets, int *channel, struct error *err);

/* The file as it is now, open for reading. After a timeout the channel is closed, and later calls fail. */
int secret_reader_open(int *channel, uint32_t position, struct error *err);
