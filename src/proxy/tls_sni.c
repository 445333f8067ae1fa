#include "proxy/tls_sni.h"

#include <string.h>

#include "proxy/byte_reader.h"

#define RECORD_HANDSHAKE 22
#define VERSION_MAJOR 3
#define MAX_RECORD 16384
#define CLIENT_HELLO 1
#define VERSION_AND_RANDOM 34
#define NAME_TYPE_HOST 0

#define EXTENSION_SERVER_NAME 0
#define EXTENSION_PROTOCOLS 16
#define EXTENSION_ENCRYPTED_HELLO 0xfe0d
#define EXTENSION_ENCRYPTED_NAME 0xffce /* its forerunner */

/* Exactly one name: of two, a server might read the one that was not checked. */
static bool read_name(struct byte_reader extension, char name[HOST_NAME_SIZE])
{
	struct byte_reader list = bytes_vector(&extension, 2);
	uint32_t type = bytes_number(&list, 1);
	struct byte_reader host = bytes_vector(&list, 2);

	if (extension.left || list.left || type != NAME_TYPE_HOST || !host.left ||
	    host.left >= HOST_NAME_SIZE)
		return false;
	host_name_copy(name, host.at, host.left);
	name[host.left - (host.at[host.left - 1] == '.')] = '\0';
	return true;
}

static bool is_protocol(struct byte_reader protocol, const char *name)
{
	return protocol.left == strlen(name) && memcmp(protocol.at, name, protocol.left) == 0;
}

/* This only chooses a denial, so a malformed list is left for the server to refuse. */
static void read_protocols(struct byte_reader extension, struct tls_hello *hello)
{
	struct byte_reader list = bytes_vector(&extension, 2);

	hello->excludes_http1 = true;
	while (list.left) {
		struct byte_reader protocol = bytes_vector(&list, 1);

		if (is_protocol(protocol, "http/1.1") || is_protocol(protocol, "http/1.0"))
			hello->excludes_http1 = false;
		hello->offers_http2 |= is_protocol(protocol, "h2");
	}
}

static enum tls_sni read_extensions(struct byte_reader extensions, struct tls_hello *hello)
{
	bool named = false;

	*hello = (struct tls_hello){ 0 };
	while (extensions.left) {
		uint32_t type = bytes_number(&extensions, 2);
		struct byte_reader extension = bytes_vector(&extensions, 2);

		if (type == EXTENSION_ENCRYPTED_NAME)
			return SNI_ENCRYPTED;
		hello->has_ech |= type == EXTENSION_ENCRYPTED_HELLO;
		if (type == EXTENSION_PROTOCOLS)
			read_protocols(extension, hello);
		if (type != EXTENSION_SERVER_NAME)
			continue;
		if (named || !read_name(extension, hello->name))
			return SNI_INVALID;
		named = true;
	}
	if (extensions.overrun)
		return SNI_INVALID;
	return named ? SNI_FOUND : SNI_ABSENT;
}

static enum tls_sni read_body(struct byte_reader body, struct tls_hello *hello)
{
	bytes_take(&body, VERSION_AND_RANDOM);
	bytes_vector(&body, 1); /* session id */
	bytes_vector(&body, 2); /* cipher suites */
	bytes_vector(&body, 1); /* compression methods */
	if (!body.left && !body.overrun)
		return SNI_ABSENT;

	struct byte_reader extensions = bytes_vector(&body, 2);
	return body.left ? SNI_INVALID : read_extensions(extensions, hello);
}

/* What the records have carried so far. Nothing may follow the hello in its last record. */
static enum tls_sni read_message(struct byte_reader message, struct tls_hello *hello)
{
	if (bytes_number(&message, 1) != CLIENT_HELLO)
		return SNI_INVALID;

	struct byte_reader body = bytes_vector(&message, 3);
	if (message.overrun)
		return SNI_PARTIAL;
	return message.left ? SNI_INVALID : read_body(body, hello);
}

enum tls_sni tls_sni_parse(const uint8_t *bytes, size_t length, struct tls_hello *hello)
{
	struct byte_reader stream = { bytes, length < TLS_HELLO_MAX_BYTES ? length : TLS_HELLO_MAX_BYTES,
		                      false };
	enum tls_sni result = SNI_PARTIAL;
	uint8_t message[TLS_HELLO_MAX_BYTES];
	size_t used = 0;

	while (result == SNI_PARTIAL && stream.left) {
		if (bytes_number(&stream, 1) != RECORD_HANDSHAKE)
			return SNI_INVALID;

		uint32_t major = bytes_number(&stream, 2) >> 8;
		struct byte_reader record = bytes_vector(&stream, 2);
		if (stream.overrun)
			break;
		if (major != VERSION_MAJOR || !record.left || record.left > MAX_RECORD)
			return SNI_INVALID;
		memcpy(message + used, record.at, record.left);
		used += record.left;
		result = read_message((struct byte_reader){ message, used, false }, hello);
	}
	return result == SNI_PARTIAL && length >= TLS_HELLO_MAX_BYTES ? SNI_INVALID : result;
}
