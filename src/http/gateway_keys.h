/* The gateway's tokens, and its certificate with the key. */
#pragma once

#include <gnutls/x509.h>
#include <sys/types.h>

#include "base/mem.h"
#include "gateway/settings.h"

#define TOKEN_DIGEST_BYTES 32

struct token_digest {
	unsigned char bytes[TOKEN_DIGEST_BYTES];
	size_t tenant;
};

struct gateway_keys {
	struct OCI_LIST(struct token_digest) digests;

	/* These are NULL without TLS. */
	const char *chain_pem, *key_pem;
	gnutls_x509_crt_t certificate;
};

int gateway_keys_read(struct oci_arena *arena, const struct gateway_settings *settings,
                      struct gateway_keys *keys, struct error *err);

/* The position of the token's tenant, or -1. The time that it takes depends on no stored token. */
ssize_t gateway_keys_find_tenant(const struct gateway_keys *keys, const char *token);
