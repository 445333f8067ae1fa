/* The annotations by which a container picks from the hosts, secrets and URL rules of its profile. Pure. */
#pragma once

#include "policy/profile.h"

#define HOSTS_ANNOTATION "io.runa.allow-hosts"
#define SECRETS_ANNOTATION "io.runa.secrets"
#define URLS_ANNOTATION "io.runa.allow-urls"

/* No host ends up less restricted than it was. An error names the annotation. */
int select_egress(struct oci_arena *arena, const struct oci_pairs *annotations, struct profile *profile,
                  struct error *err);
