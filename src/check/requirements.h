/*
 * What a host must offer, for runa check. Each requirement is tried with the real system calls, and never
 * inferred from a version. If none is missing, a container is started, to find what the list does not
 * foresee.
 */
#pragma once

#include "container/runtime.h"

enum finding_status {
	FINDING_OK,
	FINDING_MISSING,
	FINDING_UNNEEDED, /* the profile does without it */
	FINDING_WARNING,  /* it is missing, and a container starts without it, or it may yet come */
};

/* As bits, since a requirement can be of both. */
enum check_use {
	USE_ENGINE = 1,
	USE_SANDBOX = 2,
};

struct finding {
	const char *requirement;
	enum finding_status status;
	const char *detail; /* what was seen; if it is missing, also the cure */
};
struct findings OCI_LIST(struct finding);

struct findings requirements_check(const struct runtime *runtime, struct profile *profile,
                                   enum check_use use);

/* Whether the caller can make a sandbox's namespaces and mount in them. The error names the cause. */
int requirements_try_namespaces(struct error *err);
