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

/*
 * Reads name=NAME,host=HOST[,host=...][,file=PATH], and leaves the path as it is. Here and below, an error
 * quotes nothing that could be a value which was typed in the wrong place.
 */
int secret_parse_flag(struct oci_arena *arena, const char *text, struct secret *secret, struct error *err);

/* Checks the secrets, and gives the hosts of them all. */
int secrets_parse(struct oci_arena *arena, const struct secrets *secrets, struct host_rules *hosts,
                  struct error *err);

int secret_hosts(struct oci_arena *arena, const struct secret *secret, struct host_rules *hosts,
                 struct error *err);

const struct secret *secrets_find(const struct secrets *secrets, const char *name);

/* For an error: the name, or "the secret" if it looks more like a token, as after name=$TOKEN. */
const char *secret_label(const char *name);
