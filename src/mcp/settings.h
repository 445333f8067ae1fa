/* What the flags of runa mcp come to for a tool server and its workers, and the limits that no flag changes.
 */
#pragma once

#include "ocispec/types.h"

#define MAX_CALLS 32 /* of a tenant, at a time */
#define MAX_JOBS 16  /* in a sandbox */
#define MAX_HELD 64  /* a tenant's sandboxes that have ended, and whose changes still wait */

#define MAX_FILE_MIB 8
#define MAX_FILE ((size_t)MAX_FILE_MIB << 20)

/* execve takes no argument or variable above 128 KiB. */
#define MAX_SCRIPT_KIB 120
#define MAX_SCRIPT ((size_t)MAX_SCRIPT_KIB << 10)

struct server_settings {
	bool listens; /* tools name their sandbox */
	bool cow, bash, redact;
	struct oci_strings allowed_commands; /* empty for any */
	uint32_t max_sandboxes;
	uint64_t idle_timeout_ms; /* 0 for none */
	uint64_t kept_output;     /* of each stream, in one result */
	uint64_t max_output;      /* at which a command is ended */
};
