/* What runa tells runa-http when it starts it: a JSON document in a memfd, whose number is the argument. */
#pragma once

#include "policy/profile.h"

/* The two programs are installed together, so a difference is refused and never bridged. */
#define INSPECTOR_SETTINGS_VERSION 1

#define INSPECTOR_VERB "inspect"

struct inspector_settings {
	uint32_t version;
	struct profile *profile;
	bool sandbox, leave_root;
	struct oci_strings placeholders; /* one for each of the profile's secrets */

	/* Inherited descriptors. */
	int32_t proxy_fd, events_fd;         /* see protocol.h */
	int32_t reader_fd;                   /* see secret_reader.h; -1 if no secret has a file */
	int32_t budget_fd;                   /* for budget_map */
	int32_t added_fd, roots_fd, java_fd; /* to fill: see rootfs/trust.h */

	/*
	 * Strings that each end with a NUL: the upstream proxy's login, and then each secret's variable. They
	 * are kept out of the document, of which copies would stay in the heap that the container's init
	 * inherits.
	 */
	int32_t values_fd;
};

extern const struct oci_type inspector_settings_type;
