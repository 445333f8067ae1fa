/*
 * Trusted certificates in Java's JKS format. Java reads no PEM, and takes a certificate of a PKCS #12 file
 * for trusted only if it has an attribute of Oracle's, which GnuTLS cannot write.
 */
#pragma once

#include "base/mem.h"

/* With every certificate of the text, and Java's customary password, which a reader need not give. */
const void *java_store_make(struct oci_arena *arena, const char *pem, size_t *length) NEVER_NULL;
