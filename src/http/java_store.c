#include "http/java_store.h"

#include <gnutls/crypto.h>
#include <stdint.h>

#include "http/datum.h"

#define MAGIC 0xfeedfeed
#define VERSION 2
#define TRUSTED_CERTIFICATE 2
#define SHA1_BYTES 20
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"

/* The digest at the end also covers the password, "changeit" in UTF-16, and these fixed words. */
static const char digest_prefix[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";

static char *put_number(char *at, uint64_t number, int bytes)
{
	while (bytes--)
		*at++ = (char)(number >> 8 * bytes);
	return at;
}

static char *put_vector(char *at, const void *data, size_t length, int length_bytes)
{
	return mempcpy(put_number(at, length, length_bytes), data, length);
}

static char *put_certificate(char *at, const char *alias, const gnutls_datum_t *der)
{
	at = put_number(at, TRUSTED_CERTIFICATE, 4);
	at = put_vector(at, alias, strlen(alias), 2);
	at = put_number(at, 0, 8); /* when it was added */
	at = put_vector(at, "X.509", strlen("X.509"), 2);
	return put_vector(at, der->data, der->size, 4);
}

/* An entry is shorter than its PEM, whose two marker lines alone outweigh the entry's fields. */
const void *java_store_make(struct oci_arena *arena, const char *pem, size_t *length)
{
	const char *pem_end = strchr(pem, '\0');
	char *digested =
		mem_array(arena, sizeof(digest_prefix) + 3 * sizeof(uint32_t) + strlen(pem) + SHA1_BYTES, 1);
	char *store = mempcpy(digested, digest_prefix, sizeof(digest_prefix) - 1);
	char *count_at = put_number(put_number(store, MAGIC, 4), VERSION, 4), *at = count_at + 4;
	unsigned count = 0;

	for (const char *block = strstr(pem, PEM_BEGIN), *next; block; block = next) {
		next = strstr(block + 1, PEM_BEGIN);

		gnutls_datum_t text = { (unsigned char *)block, (unsigned)((next ? next : pem_end) - block) },
			       der;
		if (gnutls_pem_base64_decode2("CERTIFICATE", &text, &der) < 0)
			continue; /* as in the PEM bundle, it then vouches for nothing */
		at = put_certificate(at, mem_format(arena, "%u", count++), &der);
		gnutls_free(der.data);
	}
	put_number(count_at, count, 4);
	gnutls_hash_fast(GNUTLS_DIG_SHA1, digested, (size_t)(at - digested), at);
	*length = (size_t)(at - store) + SHA1_BYTES;
	return store;
}
