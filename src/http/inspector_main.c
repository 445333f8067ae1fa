#include "http/inspector_main.h"

#include <errno.h>
#include <unistd.h>

#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "helper/budget.h"
#include "helper/launcher.h"
#include "http/roots.h"
#include "http/server.h"
#include "http/tunnel.h"

#define MAX_VALUES_BYTES (16 << 20)

/*
 * No socket, connect or clone. libcurl takes the roots only by a path, which is that of a memfd under /proc;
 * Landlock leaves no other to open.
 */
static const struct helper_rule calls[] = {
	{ .names =
	          "read write writev lseek fstat newfstatat statx fcntl dup2 dup3 recvfrom sendto recvmsg sendmsg "
	          "shutdown getsockname getpeername getsockopt setsockopt epoll_ctl epoll_wait epoll_pwait "
	          "epoll_create1 getpid gettimeofday time getrusage rt_sigaction mprotect" },
	{ "openat", { ARGUMENT_IS, 2, O_RDONLY } },
};

/*
 * libcurl 7.88 calls connect although it has been told that the socket is connected. The real call, like a
 * send with MSG_FASTOPEN, could lead a socket of the proxy's to any address.
 */
static const struct helper_failure failures[] = {
	{ { .names = "connect" }, EINPROGRESS },
	{ { "sendto", { ARGUMENT_HAS_ANY_BIT, 3, MSG_FASTOPEN } }, EPERM },
	{ { "sendmsg", { ARGUMENT_HAS_ANY_BIT, 2, MSG_FASTOPEN } }, EPERM },
};

static const struct inspector_settings *read_settings(struct oci_arena *arena, int fd, struct error *err)
{
	lseek(fd, 0, SEEK_SET);

	const struct inspector_settings *settings = document_read_fd(arena, &inspector_settings_type, fd,
	                                                             "its settings", OCI_REFUSE_UNKNOWN, err);
	if (settings && settings->version == INSPECTOR_SETTINGS_VERSION &&
	    settings->placeholders.len == settings->profile->secrets.len)
		return settings;
	error_set(err, "it is of another release than runa; install the two together");
	return NULL;
}

static int read_values(struct inspector *inspector, const struct inspector_settings *settings,
                       struct error *err)
{
	size_t length;

	lseek(settings->values_fd, 0, SEEK_SET);

	const char *bytes = file_read_fd(inspector->arena, settings->values_fd, "the secrets",
	                                 MAX_VALUES_BYTES, &length, err);
	if (!bytes)
		return -1;

	struct oci_strings values = text_split_at_nuls(inspector->arena, bytes, length);
	if (values.len != 1 + settings->profile->secrets.len)
		return fail(err, "runa has not passed every secret");
	inspector->proxy_login = values.items[0];
	return vault_open(inspector->arena, settings, values.items + 1, &inspector->vault, err);
}

/* Returns the descriptor of the roots. */
static int make_trust(struct inspector *inspector, struct error *err)
{
	const struct host_rules *names = &inspector->egress.inspected;
	const char *own_ca = names->len ? authority_create(&inspector->authority, names, err) : "";
	int roots_fd = own_ca ? roots_publish(inspector->settings, own_ca, err) : -1;

	inspector->roots_path = mem_format(inspector->arena, "/proc/self/fd/%d", roots_fd);
	return roots_fd;
}

static int confine(const struct inspector_settings *settings, int roots_fd, struct error *err)
{
	const int fds[] = { settings->proxy_fd, settings->events_fd, settings->reader_fd, roots_fd };
	const struct helper_rights rights = { { fds, ARRAY_LEN(fds) },
		                              settings->leave_root,
		                              .calls = { calls, ARRAY_LEN(calls) },
		                              .failures = { failures, ARRAY_LEN(failures) } };

	return helper_confine(INSPECTOR_PROGRAM, &rights, err);
}

static int on_proxy(struct loop_watch *watch, struct error *err)
{
	struct inspector *inspector = watch->context;
	struct inspector_message message = { 0 };
	struct payload payload = { &message, sizeof(message), -1 };

	(void)err;
	inspector_flush(inspector);
	if (watch->revents == POLLOUT)
		return 0;

	uint32_t type = request_receive(watch->fd, &payload);
	message.name[sizeof(message.name) - 1] = message.failure[sizeof(message.failure) - 1] = '\0';
	if (type == REQUEST_INSPECT)
		server_add_client(inspector, &message, payload.fd);
	else if (type == REQUEST_DIALED)
		server_take_socket(inspector, &message, payload.fd);
	else if (type == REQUEST_TUNNEL)
		tunnel_open(inspector, &message, payload.fd);
	else
		return 1; /* the proxy has ended */
	return 0;
}

static int set_up(struct inspector *inspector, int settings_fd, struct pacer *pacer, struct error *err)
{
	const struct inspector_settings *settings = inspector->settings =
		read_settings(inspector->arena, settings_fd, err);

	if (!settings || egress_parse(inspector->arena, settings->profile, &inspector->egress, err) < 0 ||
	    !(pacer->budget = budget_map(settings->budget_fd, err)) ||
	    read_values(inspector, settings, err) < 0)
		return -1;
	inspector->hints = (struct hint_context){ settings->profile, settings->sandbox, .protects = false };
	inspector->proxy =
		(struct loop_watch){ settings->proxy_fd, POLLIN, .handle = on_proxy, .context = inspector };
	loop_add(&inspector->loop, &inspector->proxy);

	int roots_fd = make_trust(inspector, err);
	if (roots_fd < 0 || confine(settings, roots_fd, err) < 0 ||
	    upstream_start(&inspector->upstream, &inspector->loop, err) < 0)
		return -1;
	return server_start(inspector, err);
}

static int serve(struct inspector *inspector, struct pacer *pacer, struct error *err)
{
	int result = 0;

	while (result == 0) {
		int pause_ms = pacer_pause_ms(pacer);

		if (pause_ms)
			fd_wait(inspector->proxy.fd, POLLRDHUP, pause_ms);
		server_advance(inspector);
		result = loop_turn(&inspector->loop, err);
	}
	server_log_unanswered(inspector);
	return result;
}

static struct oci_arena own_arena;
static struct inspector own_inspector = { .arena = &own_arena, .authority.arena = &own_arena };
static struct pacer own_pacer;

int inspector_set_up(int settings_fd, struct error *err)
{
	return set_up(&own_inspector, settings_fd, &own_pacer, err);
}

int inspector_serve(struct error *err)
{
	return serve(&own_inspector, &own_pacer, err);
}
