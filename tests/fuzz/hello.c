#include "fuzz.h"

#include "proxy/tls_sni.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tls_hello hello, earlier;
	enum tls_sni whole = tls_sni_parse(data, size, &hello),
		     half = tls_sni_parse(data, size / 2, &earlier);

	/* Later bytes never change a verdict, since the relay acts on the first. */
	require(half == SNI_PARTIAL || half == whole);
	require(half != SNI_FOUND || strcmp(hello.name, earlier.name) == 0);
	require(half != SNI_FOUND ||
	        (hello.has_ech == earlier.has_ech && hello.excludes_http1 == earlier.excludes_http1));
	require(whole != SNI_FOUND || strnlen(hello.name, HOST_NAME_SIZE) < HOST_NAME_SIZE);
	require(whole != SNI_PARTIAL || size < TLS_HELLO_MAX_BYTES);
	return 0;
}
