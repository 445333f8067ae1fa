#include "http/gateway_main.h"

#include <errno.h>
#include <unistd.h>

#include "base/document.h"
#include "base/list.h"
#include "helper/launcher.h"
#include "http/gateway_peers.h"
#include "http/gateway_server.h"
#include "inspector/protocol.h"

/* No open, socket, connect or clone. A pair of datagram sockets could send to any such socket of the host's.
 */
static const struct helper_rule calls[] = {
	{ .names =
	          "accept4 recvfrom sendto sendmsg shutdown getsockopt setsockopt fcntl dup2 dup3 epoll_create1 "
	          "epoll_ctl epoll_wait epoll_pwait getpid gettimeofday time mprotect" },
	{ "socketpair", { ARGUMENT_IS, 1, POST_SOCKET_TYPE } },
};

/* A send with MSG_FASTOPEN could lead a socket that has been reset to any address. */
static const struct helper_failure failures[] = {
	{ { "sendto", { ARGUMENT_HAS_ANY_BIT, 3, MSG_FASTOPEN } }, EPERM },
	{ { "sendmsg", { ARGUMENT_HAS_ANY_BIT, 2, MSG_FASTOPEN } }, EPERM },
};

static struct oci_arena arena;
static struct gateway_server server;

static const struct gateway_settings *read_settings(int fd, struct error *err)
{
	lseek(fd, 0, SEEK_SET);

	const struct gateway_settings *settings =
		document_read_fd(&arena, &gateway_settings_type, fd, "its settings", OCI_REFUSE_UNKNOWN, err);
	if (settings && settings->version == GATEWAY_SETTINGS_VERSION)
		return settings;
	error_set(err, "it is of another release than runa; install the two together");
	return NULL;
}

static int confine(const struct gateway_settings *settings, struct error *err)
{
	struct OCI_LIST(int) fds = { 0 };

	LIST_APPEND(&arena, fds, settings->listener_fd);
	FOR_EACH (tenant, server.tenants)
		LIST_APPEND(&arena, fds, tenant->channel);

	const struct helper_rights rights = { { fds.items, fds.len },
		                              settings->leave_root,
		                              .calls = { calls, ARRAY_LEN(calls) },
		                              .failures = { failures, ARRAY_LEN(failures) } };
	return helper_confine(INSPECTOR_PROGRAM, &rights, err);
}

int gateway_set_up(int settings_fd, struct error *err)
{
	const struct gateway_settings *settings = read_settings(settings_fd, err);

	if (!settings || gateway_keys_read(&arena, settings, &server.keys, err) < 0)
		return -1;
	FOR_EACH (channel, settings->channels)
		LIST_APPEND(&arena, server.tenants, { .channel = (int)*channel });
	if (peers_share_descriptors(&server, (size_t)getdtablesize(), err) < 0 || confine(settings, err) < 0)
		return -1;
	return gateway_server_start(&server, settings->listener_fd, err);
}

/* Nothing is read from a channel: with no events, poll reports only that it has been closed. */
int gateway_serve(struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < server.tenants.len && result >= 0; i++) {
		struct loop_watch channel = { .fd = server.tenants.items[i].channel };

		loop_add(&server.loop, &channel);
		result = loop_run(&server.loop, err);
		loop_remove(&server.loop, &channel);
	}
	return result;
}
