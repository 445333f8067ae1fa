/* What runa tells the gateway when it starts it: a JSON document in a memfd, whose number is the argument. */
#pragma once

#include "ocispec/schema.h"

/* The two programs are installed together, so a difference is refused and never bridged. */
#define GATEWAY_SETTINGS_VERSION 1

#define GATEWAY_VERB "gateway"

struct gateway_settings {
	uint32_t version;
	bool leave_root;

	/* Inherited descriptors. */
	int32_t listener_fd;
	int32_t tokens_fd;              /* a copy of the token file */
	int32_t certificate_fd, key_fd; /* both -1 without TLS */
	struct oci_u32s channels;       /* in the order of the token file's tenants; see protocol.h */
};

extern const struct oci_type gateway_settings_type;
