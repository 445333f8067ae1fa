/* A secret as a profile holds it: its name, where it may go, and where its value comes from. Pure. */
#pragma once

#include "ocispec/schema.h"
#include "policy/hosts.h"

#define SECRETS_MAX 32

struct secret {
	const char *name;         /* of the variable that holds its placeholder */
	struct oci_strings hosts; /* as host_rules_parse takes them, but never "*" */
	const char *file;         /* absolute; NULL if the value is runa's own variable of that name */
};
struct secrets OCI_LIST(struct secret);

extern const struct oci_type secret_type;
