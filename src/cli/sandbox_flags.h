/* The flags that describe a sandbox, which the verbs sandbox and mcp share. */
#pragma once

#include "api/sandbox.h"
#include "cli/verb.h"

/* The verb's own struct starts with this one. */
struct sandbox_flags {
	struct sandbox_request request;
	struct oci_strings option_paths;
};

extern const struct option sandbox_flags[39];

/* For the members of struct verb. */
int sandbox_flags_read_files(const struct invocation *call, const struct option_parser *parser,
                             struct error *err);
int sandbox_failure_status(const void *flags, const struct error *err);

/* With the caller's stdio and environment. */
struct sandbox_request sandbox_flags_request(const struct invocation *call);
