#include "http/gateway_peers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "gateway/protocol.h"

#define MAX_STRANGERS 512
#define ADDRESS_SHARE 64 /* an address with this many strangers loses one first */
#define MIN_STRANGERS ((size_t)2 * ADDRESS_SHARE)
#define MAX_TENANT_PEERS ((size_t)2 * MAX_POSTS)

/* A peer has its socket and the library's copy. A tenant has a channel, and a socket for each POST. */
#define PEER_DESCRIPTORS 2
#define TENANT_DESCRIPTORS (MAX_TENANT_PEERS * PEER_DESCRIPTORS + 1 + MAX_POSTS)
#define SPARE_DESCRIPTORS 64 /* the gateway's own, and those of peers that were cut in this turn */

#define STRANGER_TIMEOUT_MS 10000
#define CLIENT_TIMEOUT_MS 60000
#define LINGER_MS 5000

#define DISCARDED_BYTES (1 << 16)

struct crowd {
	size_t count;
	struct peer *oldest; /* of those that may be cut, or NULL */
};

int peers_share_descriptors(struct gateway_server *server, size_t limit, struct error *err)
{
	const size_t reserved = SPARE_DESCRIPTORS + server->tenants.len * TENANT_DESCRIPTORS;
	const size_t needed = reserved + MIN_STRANGERS * PEER_DESCRIPTORS;

	if (limit < needed)
		return fail(
			err,
			"the hard limit on open files is %zu, and the tenants of the token file need %zu; raise it with ulimit -Hn or LimitNOFILE=",
			limit, needed);
	server->max_strangers = MIN(MAX_STRANGERS, (limit - reserved) / PEER_DESCRIPTORS);
	return 0;
}

/* tenant is NULL for strangers, and address for any. */
static struct crowd find_crowd(const struct gateway_server *server, const struct tenant *tenant,
                               const struct in6_addr *address)
{
	struct crowd crowd = { 0 };

	for (struct peer *peer = server->peers; peer; peer = peer->next) {
		if (peer->is_cut || peer->tenant != tenant ||
		    (address && !IN6_ARE_ADDR_EQUAL(address, &peer->address)))
			continue;
		crowd.count++;
		if (!peer->is_busy)
			crowd.oldest = peer;
	}
	return crowd;
}

void peers_cut_oldest_stranger(struct gateway_server *server)
{
	struct peer *oldest = find_crowd(server, NULL, NULL).oldest;

	if (oldest)
		peer_cut(oldest);
}

static void make_room(struct gateway_server *server, const struct in6_addr *address)
{
	const struct crowd all = find_crowd(server, NULL, NULL);

	if (find_crowd(server, NULL, address).count >= ADDRESS_SHARE)
		server->crowded_address = *address;
	if (all.count < server->max_strangers)
		return;

	const struct crowd crowded = find_crowd(server, NULL, &server->crowded_address);
	peer_cut(crowded.count >= ADDRESS_SHARE ? crowded.oldest : all.oldest);
}

struct peer *peer_add(struct gateway_server *server, int fd, const struct in6_addr *address,
                      int (*on_end)(struct loop_watch *watch, struct error *err))
{
	struct peer *peer = mem_allocate(sizeof(*peer));

	make_room(server, address);
	*peer = (struct peer){ server, *address, .next = server->peers };
	peer->watch =
		(struct loop_watch){ fd, 0, clock_now_ms() + STRANGER_TIMEOUT_MS, on_end, .context = peer };
	loop_add(&server->loop, &peer->watch);
	return server->peers = peer;
}

void peer_remove(struct peer *peer)
{
	struct peer **link = &peer->server->peers;

	while (*link != peer)
		link = &(*link)->next;
	*link = peer->next;
	loop_remove(&peer->server->loop, &peer->watch);
	close(peer->watch.fd);
	free(peer);
}

void peer_join_tenant(struct peer *peer, struct tenant *tenant)
{
	if (peer->tenant == tenant)
		return;

	const struct crowd crowd = find_crowd(peer->server, tenant, NULL);
	if (crowd.count >= MAX_TENANT_PEERS && crowd.oldest)
		peer_cut(crowd.oldest);
	peer->tenant = tenant;
}

void peer_await_client(struct peer *peer)
{
	if (peer->tenant)
		peer->watch.deadline_ms = clock_now_ms() + CLIENT_TIMEOUT_MS;
}

/* The watch then gets POLLHUP, and its handler does the rest. */
void peer_cut(struct peer *peer)
{
	shutdown(peer->watch.fd, SHUT_RDWR);
	peer->is_cut = true;
}

static int on_lingering(struct loop_watch *watch, struct error *err)
{
	static char discarded[DISCARDED_BYTES];
	struct peer *peer = watch->context;
	const bool has_time = !peer->is_cut && clock_ms_until(watch->deadline_ms) > 0;
	const ssize_t got = has_time ? recv(watch->fd, discarded, sizeof(discarded), 0) : 0;

	(void)err;
	if (got == 0 || (got < 0 && errno != EAGAIN))
		peer_remove(peer);
	return 0;
}

/*
 * Closing a socket with unread bytes sends a RST, which can destroy a refusal before the client has read it.
 * So the rest of the request is discarded first, for a while.
 */
void peer_linger(struct peer *peer)
{
	if (peer->is_cut || shutdown(peer->watch.fd, SHUT_WR) < 0) {
		peer_remove(peer);
		return;
	}
	peer->connection = NULL;
	peer->tenant = NULL;
	peer->watch.events = POLLIN;
	peer->watch.deadline_ms = clock_now_ms() + LINGER_MS;
	peer->watch.handle = on_lingering;
}
