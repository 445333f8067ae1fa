/* GnuTLS's byte strings, as texts in an arena. Where only memory can run out, these exit as base/mem.h does.
 */
#pragma once

#include <gnutls/x509.h>
#include <string.h>

#include "base/mem.h"

static inline gnutls_datum_t datum_of(const char *text)
{
	return (gnutls_datum_t){ (unsigned char *)text, (unsigned)strlen(text) };
}

const char *datum_certificate_text(struct oci_arena *arena, gnutls_x509_crt_t certificate) NEVER_NULL;
const char *datum_to_base64(struct oci_arena *arena, const char *text) NEVER_NULL;

/* NULL if it is not base64, or stands for bytes with a NUL among them. */
const char *datum_from_base64(struct oci_arena *arena, const char *text);
