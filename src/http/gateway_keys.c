#include "http/gateway_keys.h"

#include <gnutls/crypto.h>
#include <unistd.h>

#include "base/file.h"
#include "base/list.h"
#include "gateway/tokens.h"
#include "http/datum.h"

#define PEM_MAX_BYTES (1 << 20)

/* Digests are all of one length, so comparing them does not tell that of a token. */
static bool digest(const char *token, struct token_digest *result)
{
	return gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), result->bytes) == 0;
}

static int read_tokens(struct oci_arena *arena, const struct gateway_settings *settings,
                       struct gateway_keys *keys, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct token_file file;
	size_t length;

	lseek(settings->tokens_fd, 0, SEEK_SET);

	const char *text =
		file_read_fd(&scratch, settings->tokens_fd, "the tokens", TOKEN_FILE_MAX_BYTES, &length, err);
	if (!text || token_file_parse(&scratch, text, length, &file, err) < 0)
		return -1;
	if (file.tenants.len != settings->channels.len)
		return fail(err, "runa has not passed a channel for each tenant");
	FOR_EACH (token, file.tokens) {
		struct token_digest entry = { .tenant = token->tenant };

		if (!digest(token->text, &entry))
			return fail(err, "GnuTLS has no SHA-256");
		LIST_APPEND(arena, keys->digests, entry);
	}
	return 0;
}

/* libmicrohttpd does the same, but would not say why it fails. */
static int check_pair(const struct gateway_keys *keys, struct error *err)
{
	const gnutls_datum_t chain = datum_of(keys->chain_pem), key = datum_of(keys->key_pem);
	gnutls_certificate_credentials_t credentials = NULL;

	gnutls_certificate_allocate_credentials(&credentials);

	int code = gnutls_certificate_set_x509_key_mem(mem_checked(credentials), &chain, &key,
	                                               GNUTLS_X509_FMT_PEM);
	gnutls_certificate_free_credentials(credentials);
	if (code == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
		return fail(
			err,
			"--tls-key is not the key of the first certificate in --tls-cert; name a pair, and put the server's certificate first");
	if (code < 0)
		return fail(err,
		            "--tls-key cannot be used (%s); give a private key in PEM, with no passphrase",
		            gnutls_strerror(code));
	return 0;
}

static int read_certificate(struct oci_arena *arena, const struct gateway_settings *settings,
                            struct gateway_keys *keys, struct error *err)
{
	if (!(keys->chain_pem = file_read_fd(arena, settings->certificate_fd, "--tls-cert", PEM_MAX_BYTES,
	                                     NULL, err)) ||
	    !(keys->key_pem = file_read_fd(arena, settings->key_fd, "--tls-key", PEM_MAX_BYTES, NULL, err)))
		return -1;

	const gnutls_datum_t chain = datum_of(keys->chain_pem);
	if (gnutls_x509_crt_init(&keys->certificate) < 0 ||
	    gnutls_x509_crt_import(keys->certificate, &chain, GNUTLS_X509_FMT_PEM) < 0)
		return fail(err,
		            "--tls-cert has no certificate; give the server's, and then its chain, in PEM");
	return check_pair(keys, err);
}

int gateway_keys_read(struct oci_arena *arena, const struct gateway_settings *settings,
                      struct gateway_keys *keys, struct error *err)
{
	if (read_tokens(arena, settings, keys, err) < 0)
		return -1;
	return settings->certificate_fd < 0 ? 0 : read_certificate(arena, settings, keys, err);
}

/* No two tokens are equal, so at most one adds to the sum. */
ssize_t gateway_keys_find_tenant(const struct gateway_keys *keys, const char *token)
{
	struct token_digest given;
	size_t found = 0;

	if (!digest(token, &given))
		return -1;
	FOR_EACH (known, keys->digests)
		found += (known->tenant + 1) *
		         (gnutls_memcmp(known->bytes, given.bytes, sizeof(given.bytes)) == 0);
	return (ssize_t)found - 1;
}
