/*
 * The container's own CA. Its key is only ever in this process's memory, and its certificate limits it to the
 * inspected names.
 */
#pragma once

#include <gnutls/abstract.h>

#include "policy/hosts.h"

struct authority {
	struct oci_arena *arena;
	gnutls_x509_crt_t certificate;
	gnutls_privkey_t key, server_key; /* the second is that of every server's certificate */
	struct server_certificate *issued;
};

/* Returns its certificate as PEM, or NULL. */
const char *authority_create(struct authority *authority, const struct host_rules *names, struct error *err);

/* The certificate for a name, which is made at the first call; or NULL. */
gnutls_pcert_st *authority_certify(struct authority *authority, const char *name);
