/* A policy file after policy_parse, for use inside src/policy. */
#pragma once

#include "policy/select.h"

struct rule_match {
	const char *root, *namespace_name, *container, *image;
	struct oci_strings args;
};

struct rule {
	const char *profile;
	struct rule_match match;
};
struct rules OCI_LIST(struct rule);

struct profiles OCI_LIST(struct profile);

struct policy {
	const char *default_profile; /* or NULL */
	struct profiles profiles;
	struct rules rules;
};

/* The keys of the file, which contrib/policy.schema.json repeats. */
extern const struct oci_type policy_document_type;

#define DEFAULT_PROFILE "agent"

/*
 * A copy of a built-in profile or of one of the policy's, which may be NULL. The error for an unknown name
 * suggests nothing looser than usual, which is the policy's default if it is NULL.
 */
struct profile *policy_find_profile(struct oci_arena *arena, const struct policy *policy, const char *name,
                                    const struct profile *usual, struct error *err);
