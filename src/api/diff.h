/* The verb diff. */
#pragma once

#include "api/change_list.h"

/* The ids that have changes held back, sorted. */
int api_list_held(const struct runtime *runtime, struct oci_strings *ids, struct error *err);

#define DIFF_VERSION 1

/* It holds no lock once it has returned, so a slow reader of the list blocks nobody. */
int api_diff(const struct runtime *runtime, const char *id, struct change_list *changes, struct error *err);
