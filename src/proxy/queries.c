/* The container's resolver. It answers from the rules alone, so no query ever leaves. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "proxy/byte_reader.h"
#include "proxy/state.h"

#define LENGTH_BYTES 2
#define QUERIES_PER_CONNECTION_TURN 64

/* Programs make reverse lookups in passing, and no flag would allow one, so those are not reported. Nor does
 * "*" cover them. */
static bool is_reverse(const char *name)
{
	const char *last = strrchr(name, '.');

	return last && strcmp(last, ".arpa") == 0;
}

/* Returns the reply's length, or 0 for none. */
static size_t answer(struct proxy *proxy, const uint8_t *message, size_t length, uint8_t reply[DNS_MAX_REPLY])
{
	struct dns_query query;

	if (!dns_parse(message, length, &query))
		return 0;
	if (query.fault)
		return dns_reply(&query, query.fault, 0, reply);

	enum egress_verdict verdict = egress_judge(&proxy->egress, query.name, 0);
	if (!egress_passes(verdict) || (verdict == EGRESS_PUBLIC && is_reverse(query.name))) {
		if (*query.name && !is_reverse(query.name))
			deny_host(&proxy->denials, verdict, query.name, 0);
		return dns_reply(&query, DNS_NO_SUCH_NAME, 0, reply);
	}

	uint32_t address = names_address(&proxy->names, query.name);
	if (!address)
		deny_excess(&proxy->denials, "too many different names");
	return dns_reply(&query, address ? DNS_NO_ERROR : DNS_SERVER_FAILURE, address, reply);
}

void queries_serve_datagram(struct proxy *proxy)
{
	int fd = proxy->sockets.items[SOCKET_QUERIES];
	uint8_t message[DNS_MAX_QUERY], reply[DNS_MAX_REPLY];
	struct sockaddr_in client;
	socklen_t size = sizeof(client);
	ssize_t received = recvfrom(fd, message, sizeof(message), 0, (struct sockaddr *)&client, &size);
	size_t length = received > 0 ? answer(proxy, message, (size_t)received, reply) : 0;

	if (length)
		sendto(fd, reply, length, 0, (struct sockaddr *)&client, size);
}

/* 1 if a query was answered, 0 if none has arrived whole, -1 if none will. */
static int serve_one(struct proxy *proxy, int fd)
{
	uint8_t bytes[LENGTH_BYTES + DNS_MAX_QUERY], reply[LENGTH_BYTES + DNS_MAX_REPLY];
	ssize_t received = recv(fd, bytes, sizeof(bytes), MSG_PEEK);

	if (received <= 0)
		return received < 0 && errno == EAGAIN ? 0 : -1;

	struct byte_reader stream = { bytes, (size_t)received, false },
			   message = bytes_vector(&stream, LENGTH_BYTES);
	if (stream.overrun)
		return received == sizeof(bytes) ? -1 : 0;

	size_t length = answer(proxy, message.at, message.left, reply + LENGTH_BYTES);
	reply[0] = (uint8_t)(length >> 8);
	reply[1] = (uint8_t)length;
	if (!length || recv(fd, bytes, LENGTH_BYTES + message.left, 0) < 0)
		return -1;
	return send(fd, reply, LENGTH_BYTES + length, MSG_NOSIGNAL) == (ssize_t)(LENGTH_BYTES + length) ? 1
	                                                                                                : -1;
}

bool queries_serve_stream(struct proxy *proxy, int fd)
{
	int result = 1;

	for (int count = 0; result > 0 && count < QUERIES_PER_CONNECTION_TURN; count++)
		result = serve_one(proxy, fd);
	return result == 0;
}
