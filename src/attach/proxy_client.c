#include "attach/proxy_client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attach/attach.h"
#include "attach/supervisor_client.h"
#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "config/validate.h"
#include "container/pod.h"
#include "container/sync.h"
#include "helper/launcher.h"
#include "policy/pod.h"
#include "proxy/control.h"
#include "proxy/proxy.h"

#define PROXY_SOCKET "relay.sock"
#define NO_MORE_SOCKETS (-1) /* in place of a socket's number */

/* runa update can give it hosts that its profile did not have. */
static bool is_detached_sandbox(const struct record *record)
{
	return record->sandbox && !record->foreground;
}

/*
 * A detached sandbox may get its first host from update. That would be too late for the trust store, and for
 * an upstream proxy's password, which is never saved.
 */
bool proxy_needs_inspector(const struct record *record)
{
	return profile_needs_inspector(record->profile) &&
	       (profile_has_hosts(record->profile) || is_detached_sandbox(record));
}

bool proxy_is_needed(const struct record *record)
{
	const struct profile *profile = record->profile;

	return profile_has_hosts(profile) || profile->host_ports.len || record->extras->ports.len ||
	       proxy_needs_inspector(record);
}

/* Under hostNetwork containerd names the namespace of the pause container, which runa has made an empty one.
 */
static bool pod_lacks_network(const struct runtime *runtime, const struct container_spec *spec)
{
	autocontainer struct container pause = CONTAINER_CLOSED;
	const char *id = pod_pause_id(spec->config);
	struct error ignored;

	return id && config_validate_id(id, &ignored) == 0 &&
	       container_open(runtime, id, STATE_UNLOCKED, &pause, &ignored) == 0 &&
	       profile_enforces(pause.record->profile, CONTROL_NETWORK) &&
	       text_empty(pause.record->requested_network);
}

int proxy_check_network(const struct runtime *runtime, const struct container_spec *spec, struct error *err)
{
	struct port_forwards ports;

	if (!spec->extras.ports.len || text_empty(spec->requested_network))
		return 0;

	const struct oci_namespace requested = { "network", pod_network(runtime, spec->requested_network) };
	if (!ns_leads_to_host(&requested) && !pod_lacks_network(runtime, spec))
		return 0;
	if (port_forwards_parse(runtime->arena, &spec->extras.ports, &ports, err) < 0)
		return -1;
	return fail(err, PORT_ON_HOST_NETWORK, ports.items[0].outer);
}

static int plan(struct container *container, struct error *err)
{
	return proxy_check_network(container->runtime, container->starting.spec, err);
}

/* A socket stays in the network namespace that it was made in, so the proxy can serve these from outside. */
static int offer_sockets(const struct container *container, int channel, struct error *err)
{
	const struct profile *profile = container->record->profile;
	__attribute__((cleanup(sockets_close))) struct proxy_sockets sockets = { 0 };
	autoarena struct oci_arena scratch = { 0 };
	struct egress egress;

	if (!proxy_is_needed(container->record))
		return 0;
	sockets_tune_loopback();
	if (container->record->extras->ports.len && sockets_open_for_ports(&sockets, err) < 0)
		return fail_context(err, "inbound ports");
	if (egress_parse(&scratch, profile, &egress, err) < 0 ||
	    sockets_open_for_hosts(&egress, &sockets, err) < 0)
		return fail_context(err, "allowed hosts");
	for (size_t i = 0; i < sockets.len; i++)
		if (sockets.items[i] >= 0 &&
		    sync_send(channel, (struct sync_message){ SYNC_PROXY_SOCKET, (int)i, sockets.items[i] },
		              err) < 0)
			return -1;
	return sync_send(channel, (struct sync_message){ SYNC_PROXY_SOCKET, NO_MORE_SOCKETS, -1 }, err);
}

/* The host's file that the bundle shows at path, or NULL. */
static const char *bound_file(const struct container *container, const char *path)
{
	struct oci_arena *arena = container->runtime->arena;
	const char *source = NULL;

	FOR_EACH (mount, container->config->mounts)
		if (text_equal(path_clean(arena, mount->destination), path))
			source = mount->source;
	return source && source[0] == '/' ? source : NULL;
}

static int open_requested_network(const struct container *container, int *fd, struct error *err)
{
	const char *path = container->record->requested_network;

	if (text_empty(path))
		return 0;
	*fd = ns_open(AT_FDCWD, pod_network(container->runtime, path), CLONE_NEWNET, err);
	return *fd < 0 ? fail_context(err, "linux.namespaces") : 0;
}

static int launch_proxy(struct container *container, struct proxy_args *args, struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	const struct profile *profile = container->record->profile;
	struct named_process *proxy = MEM_NEW(arena, struct named_process);

	if (egress_parse(arena, profile, &args->egress, err) < 0 ||
	    port_forwards_parse(arena, &container->record->extras->ports, &args->ports, err) < 0)
		return -1;
	pid_t pid = proxy_start(args, err);
	if (pid < 0 || process_name(pid, proxy, err) < 0)
		return -1;
	container->record->proxy = proxy;
	return 0;
}

static int set_up_proxy(struct container *container, int pidfd, struct error *err)
{
	struct attach_state *state = container->attached;
	const struct record *record = container->record;
	autoclose int netns_fd = -1, control_fd = -1, hosts_fd = -1, denials_fd = -1;

	if (open_requested_network(container, &netns_fd, err) < 0 ||
	    (control_fd = channel_listen(container->dir_fd, PROXY_SOCKET, SOCK_SEQPACKET, err)) < 0 ||
	    (hosts_fd = channel_listen(container->dir_fd, PROXY_CONTROL_SOCKET, SOCK_SEQPACKET, err)) < 0 ||
	    (denials_fd = supervisor_client_open_channel(container, err)) < 0)
		return -1;

	struct proxy_args args = {
		.awaits_hosts = is_detached_sandbox(record),
		.sockets = &state->proxy_sockets,
		.upstream = { .netns_fd = netns_fd, .pid = record->pid },
		.budget = monitor_budget(&state->monitor, err),
		.pidfd = pidfd,
		.control_fd = control_fd,
		.hosts_fd = hosts_fd,
		.denials_fd = denials_fd,
		.inspector_fd = state->inspector,
		.inspector_events_fd = state->inspector_events,
		.hints = state->sink.hints,
		.leave_root = runtime_is_host_root(container->runtime),
	};
	if (profile_has_hosts(record->profile)) {
		args.upstream.resolv_conf = bound_file(container, "/etc/resolv.conf");
		args.upstream.hosts = bound_file(container, "/etc/hosts");
	}

	int result = args.budget ? launch_proxy(container, &args, err) : -1;

	sockets_close(&state->proxy_sockets);
	return result;
}

static int connect_to_proxy(const struct container *container, struct error *err)
{
	int connection = channel_connect(container->dir_fd, PROXY_SOCKET, SOCK_SEQPACKET, err);

	return connection < 0 ? fail_context(err, PROXY_NAME) : connection;
}

static int reach_proxy(const struct container *container, struct error *err)
{
	autoclose int connection = connect_to_proxy(container, err);

	return connection < 0 || proxy_await_ready(connection, err) < 0 ? -1 : fd_take(&connection);
}

/*
 * A foreground sandbox has no engine's network and no supervisor to wait for, so its proxy can get ready
 * while the first process makes its mounts. Ports and an inspector come only with ATTACH_CREATE.
 */
static int start_early(struct container *container, struct error *err)
{
	const struct record *record = container->record;

	if (!record->foreground || record->extras->ports.len || proxy_needs_inspector(record))
		return 0;
	if (set_up_proxy(container, container->starting.pidfd, err) < 0)
		return -1;
	container->attached->proxy = connect_to_proxy(container, err);
	return container->attached->proxy < 0 ? -1 : 0;
}

static int take_socket(struct container *container, struct sync_message *message, struct error *err)
{
	if (message->type != SYNC_PROXY_SOCKET)
		return 0;

	struct proxy_sockets *sockets = &attach_state(container)->proxy_sockets;
	autoclose int fd = fd_take(&message->fd);
	if (message->value == NO_MORE_SOCKETS)
		return start_early(container, err) < 0 ? -1 : 1;
	if (fd < 0 || (size_t)message->value >= ARRAY_LEN(sockets->items))
		return fail(err, "the container's process sent no socket for the relay, or too many");
	sockets_put(sockets, (size_t)message->value, fd_take(&fd));
	return 1;
}

static int create(struct container *container, struct error *err)
{
	if (!proxy_is_needed(container->record) || container->record->proxy)
		return 0;
	return set_up_proxy(container, container->starting.pidfd, err);
}

/* The first connection makes the proxy enter its upstream network and give up its privileges. */
static int start(struct container *container, struct error *err)
{
	if (!container->record->proxy)
		return 0;
	if (attach_state(container)->proxy >= 0) /* start_early has connected */
		return proxy_await_ready(container->attached->proxy, err);

	autoclose int connection = reach_proxy(container, err);
	if (connection < 0)
		return -1;
	if (container->record->foreground)
		container->attached->proxy = fd_take(&connection);
	return 0;
}

int proxy_client_start_late(struct container *container, int pidfd, struct error *err)
{
	/* An earlier attempt may have left them. */
	unlinkat(container->dir_fd, PROXY_SOCKET, 0);
	unlinkat(container->dir_fd, PROXY_CONTROL_SOCKET, 0);
	if (set_up_proxy(container, pidfd, err) < 0)
		return -1;

	autoclose int connection = reach_proxy(container, err);
	if (connection < 0)
		container->record->proxy = NULL;
	return connection < 0 ? -1 : 0;
}

/* While the connection is open, the proxy keeps a tally for this call. */
static int exec(struct container *container, struct error *err)
{
	struct attach_state *state = container->attached;
	struct audit_event event;

	/* Before start, a connection would make the proxy choose its network too early. */
	if (!container->starting.reports || !container->record->proxy || container->status == STATUS_CREATED)
		return 0;
	state->proxy = reach_proxy(container, err);
	if (state->proxy >= 0)
		return 0;
	if (err->errnum != ECONNREFUSED)
		return -1;
	EVENT_DENY(&event, &state->sink.hints, DENIED_PROXY_GONE, "the relay has ended");
	audit_emit(&state->sink, &event);
	return 0;
}

static int stop(struct container *container, struct error *err)
{
	return container->record->proxy ? helper_await_exit(container->record->proxy, err) : 0;
}

static void close_sockets(struct container *container)
{
	sockets_close(&container->attached->proxy_sockets);
	fd_close(&container->attached->proxy);
}

const struct attachment proxy_attachment = {
	.at = { [ATTACH_PLAN] = plan,
	        [ATTACH_CREATE] = create,
	        [ATTACH_START] = start,
	        [ATTACH_EXEC] = exec,
	        [ATTACH_STOP] = stop },
	.in_first_process = offer_sockets,
	.take_message = take_socket,
	.close = close_sockets,
};

void proxy_client_collect(struct container *container)
{
	struct attach_state *state = container->attached;
	struct tally discarded = { .arena = container->runtime->arena };

	/*
	 * A foreground sandbox has had each denial through its monitor, and only waits here for the last
	 * ones.
	 */
	if (state->proxy >= 0)
		proxy_collect(state->proxy, container->record->foreground ? &discarded : &state->sink.tally);
	fd_close(&state->proxy);
}
