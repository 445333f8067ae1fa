/* The server's name and the protocols in a TLS ClientHello (RFC 8446, RFC 6066, RFC 7301). Pure. */
#pragma once

#include "policy/hosts.h"

/* With the headers of its records. */
#define TLS_HELLO_MAX_BYTES 32768

enum tls_sni {
	SNI_PARTIAL, /* never said of TLS_HELLO_MAX_BYTES or more */
	SNI_FOUND,
	SNI_ABSENT,
	SNI_ENCRYPTED, /* by ESNI, the forerunner of ECH */
	SNI_INVALID,
};

struct tls_hello {
	char name[HOST_NAME_SIZE]; /* as host_name_copy leaves it */
	bool has_ech;              /* it may hide a second name */
	bool excludes_http1;       /* it has an ALPN list, with neither http/1.1 nor http/1.0 */
	bool offers_http2;
};

/* Reads the first bytes of a connection. hello is valid for SNI_FOUND. */
enum tls_sni tls_sni_parse(const uint8_t *bytes, size_t length, struct tls_hello *hello);
