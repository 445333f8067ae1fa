/* The verb diff. */
#pragma once

#include "api/change_list.h"
#include "patch/patch.h"
#include "patch/summary.h"

/* The ids that have changes held back, sorted. */
int api_list_held(const struct runtime *runtime, struct oci_strings *ids, struct error *err);

#define DIFF_VERSION 1

enum diff_form {
	DIFF_LIST,
	DIFF_PATCH,
	DIFF_STAT, /* a patch without the hunks */
};

struct diff_request {
	const char *id;
	enum diff_form form;
	struct oci_strings paths; /* as in struct selection. One that matches no change is an error. */
	bool all;                 /* nothing is summed up */
	bool for_workload;        /* the patch is small, and has no file that the sandbox could not read */
	bool skip_refreshed;      /* the list has no git index in which only file times have changed */
};

struct diff {
	struct change_list changes;   /* for DIFF_LIST */
	struct patch patch;           /* for the others */
	struct oci_strings protected; /* the paths that the patch lacks since commit leaves them out */
	struct summary summary;       /* of what is neither listed nor in the patch */
};

/* It holds no lock once it has returned, so a slow reader blocks nobody. */
int api_diff(const struct runtime *runtime, const struct diff_request *request, struct diff *diff,
             struct error *err);
