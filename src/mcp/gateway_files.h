/* Opens and checks the token file and the files for TLS. The caller gets descriptors, and reads none of them.
 */
#pragma once

#include "sandbox/sandbox.h"

struct gateway_paths {
	const char *tokens;
	const char *certificate, *key; /* or both NULL */
};

struct gateway_files {
	int tokens_fd, certificate_fd, key_fd; /* as in gateway/settings.h */
	struct oci_strings tenants;
};

#define GATEWAY_FILES_NONE                                                                                   \
	{                                                                                                    \
		.tokens_fd = -1, .certificate_fd = -1, .key_fd = -1                                          \
	}

/* Fails if another user, or a sandbox with these options, could read the tokens or the key. Close in any
 * case. */
int gateway_files_open(const struct runtime *runtime, const struct gateway_paths *paths,
                       const struct sandbox_options *sandbox, struct gateway_files *files, struct error *err);
void gateway_files_close(struct gateway_files *files);
