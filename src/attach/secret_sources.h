/* Keeps the files and variables that secrets come from out of the container's reach. */
#pragma once

#include "container/container.h"

/* Fails if the container could read a secret's file, or change the way to it or to the upstream CA's. */
int secret_sources_check(const struct container *container, struct error *err);

/* The same for any one file, whose path is absolute, and a container with this config. */
int secret_sources_check_file(const struct oci_config *config, const char *path, struct error *err);

/*
 * Returns a memfd as values_fd of struct inspector_settings. It then overwrites the values in this process's
 * environment and arguments, which /proc shows, and which every helper and the container's init inherit.
 */
int secret_sources_take(const struct runtime *runtime, const struct profile *profile, struct error *err);

/* Overwrites it in each URL of the command line, which ps shows. */
void secret_sources_hide_login(char *const *argv, const char *login);
