#include "http/datum.h"

static const char *take_text(struct oci_arena *arena, gnutls_datum_t *datum)
{
	const char *text = mem_strndup(arena, mem_checked(datum->data), datum->size);

	gnutls_free(datum->data);
	return text;
}

const char *datum_certificate_text(struct oci_arena *arena, gnutls_x509_crt_t certificate)
{
	gnutls_datum_t pem = { 0 };

	gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &pem);
	return take_text(arena, &pem);
}

const char *datum_to_base64(struct oci_arena *arena, const char *text)
{
	gnutls_datum_t plain = datum_of(text), encoded = { 0 };

	gnutls_base64_encode2(&plain, &encoded);
	return take_text(arena, &encoded);
}

const char *datum_from_base64(struct oci_arena *arena, const char *text)
{
	gnutls_datum_t encoded = datum_of(text), plain = { 0 };

	if (gnutls_base64_decode2(&encoded, &plain) < 0 || !plain.data)
		return NULL;

	const char *decoded = take_text(arena, &plain);
	return strlen(decoded) == plain.size ? decoded : NULL;
}
