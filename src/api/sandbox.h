/* The verb sandbox. */
#pragma once

#include "api/api.h"
#include "api/option_file.h"
#include "sandbox/sandbox.h"

struct sandbox_request {
	struct sandbox_options options;
	struct option_files option_files; /* those that some of the options came from */

	/*
	 * Called before the report is written, so that the report is last on a stream that both use. May be
	 * NULL.
	 */
	void (*on_end)(const struct report *report, void *context);
	void *context;
};

/*
 * Reads a file of --options, for the caller to add its options to the request's. typed has those that will go
 * on top of all files. api_sandbox judges the file once more, by the options that are then in force.
 */
const struct option_file *api_add_option_file(const struct runtime *runtime, const char *path,
                                              const struct sandbox_options *typed,
                                              struct sandbox_request *request, struct error *err);

/* The report is filled in after a failure too. */
int api_sandbox(const struct runtime *runtime, const struct sandbox_request *request, struct report *report,
                struct error *err);
