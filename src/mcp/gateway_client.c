#include "mcp/gateway_client.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "attach/inspector_program.h"
#include "base/channel.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/request.h"
#include "gateway/host_port.h"
#include "gateway/settings.h"
#include "helper/launcher.h"
#include "inspector/protocol.h"
#include "mcp/gateway_files.h"
#include "policy/addresses.h"
#include "proxy/tcp.h"

static int check_flags(const struct gateway_options *options, struct error *err)
{
	if (!options->token_file)
		return fail(
			err,
			"--listen needs tokens; add --token-file FILE, with a line TENANT:TOKEN for each tenant");
	if (!options->tls_cert != !options->tls_key)
		return fail(err, "TLS needs a certificate and its key; add %s FILE",
		            options->tls_cert ? "--tls-key" : "--tls-cert");
	return 0;
}

/* SO_REUSEADDR lets a restart bind beside the connections in TIME_WAIT. [::] takes IPv4 too, on every host.
 */
static int open_listener(struct host_port *place, struct error *err)
{
	const int family = tcp_family(&place->address);
	union tcp_endpoint local = tcp_endpoint(family, &place->address, place->port);
	socklen_t size = sizeof(local);
	autoclose int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || tcp_set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) < 0 ||
	    (family == AF_INET6 && tcp_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false) < 0) ||
	    bind(fd, &local.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &local.any, &size) < 0)
		return fail_errno(err, "open port %u on %s", place->port, place->host);
	place->port = ntohs(family == AF_INET ? local.ipv4.sin_port : local.ipv6.sin6_port);
	return fd_take(&fd);
}

static const char *url_of(struct oci_arena *arena, const struct host_port *place, bool has_tls)
{
	const bool is_ipv6 = tcp_family(&place->address) == AF_INET6;
	char address[INET6_ADDRSTRLEN];

	return mem_format(arena, "%s://%s%s%s:%u/mcp", has_tls ? "https" : "http", is_ipv6 ? "[" : "",
	                  address_text(&place->address, address), is_ipv6 ? "]" : "", place->port);
}

/* helper_spawn, but it keeps the socket of the reply. */
static pid_t spawn(const struct helper *helper, int *reply_fd, struct error *err)
{
	autoclose int fd = -1;
	pid_t pid = helper_spawn_async(helper, &fd, err);

	if (pid < 0 || reply_await(fd, helper->title, err) < 0) {
		process_end_child(&pid);
		return -1;
	}
	*reply_fd = fd_take(&fd);
	return pid;
}

static pid_t execute(const struct gateway_settings *settings, int *reply_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *program = inspector_program_find(&scratch, err);
	const char *text = document_text(&scratch, &gateway_settings_type, settings, NULL);
	autoclose int settings_fd = program ? file_in_memory("settings", text, strlen(text), err) : -1;

	if (settings_fd < 0)
		return fail_context(err, "--listen");

	const int files[] = { settings_fd, settings->listener_fd, settings->tokens_fd,
		              settings->certificate_fd, settings->key_fd };
	struct OCI_LIST(int) fds = { 0 };
	FOR_EACH_ROW (fd, files)
		LIST_APPEND(&scratch, fds, *fd);
	FOR_EACH (channel, settings->channels)
		LIST_APPEND(&scratch, fds, (int)*channel);

	const char *const argv[] = { program, GATEWAY_VERB, mem_format(&scratch, "%d", settings_fd), NULL };
	const struct helper helper = {
		INSPECTOR_PROGRAM, INSPECTOR_PROGRAM, { .fds = { fds.items, fds.len } }, .argv = argv
	};
	return spawn(&helper, reply_fd, err);
}

/* Makes a channel for each tenant, and leaves the gateway's ends to it alone. */
static int launch(struct oci_arena *arena, struct gateway_settings *settings, struct gateway *gateway,
                  struct error *err)
{
	struct oci_u32s *theirs = &settings->channels;
	int far_end;

	gateway->channels = mem_array(arena, gateway->tenants.len, sizeof(*gateway->channels));
	while (theirs->len < gateway->tenants.len &&
	       channel_pair(&gateway->channels[theirs->len], &far_end, err) == 0)
		LIST_APPEND(arena, *theirs, (uint32_t)far_end);
	gateway->pid = theirs->len == gateway->tenants.len ? execute(settings, &gateway->reply_fd, err) : -1;
	for (size_t i = 0; i < theirs->len; i++) {
		fd_close(&(int){ (int)theirs->items[i] });
		if (gateway->pid < 0)
			fd_close(&gateway->channels[i]);
	}
	return gateway->pid < 0 ? -1 : 0;
}

int gateway_start(const struct runtime *runtime, const struct gateway_options *options,
                  const struct sandbox_options *sandbox, struct gateway *gateway, struct error *err)
{
	__attribute__((cleanup(gateway_files_close))) struct gateway_files files = GATEWAY_FILES_NONE;
	const bool has_tls = options->tls_cert;
	struct host_port place;

	*gateway = (struct gateway){ .reply_fd = -1 };
	if (check_flags(options, err) < 0)
		return -1;
	if (host_port_parse_listen(runtime->arena, options->listen, has_tls, &place, err) < 0)
		return fail_context(err, "--listen");

	const struct gateway_paths paths = { options->token_file, options->tls_cert, options->tls_key };
	if (gateway_files_open(runtime, &paths, sandbox, &files, err) < 0)
		return -1;

	autoclose int listener = open_listener(&place, err);
	if (listener < 0)
		return fail_context(err, "--listen");

	struct gateway_settings settings = {
		GATEWAY_SETTINGS_VERSION,     runtime_is_host_root(runtime),          .listener_fd = listener,
		.tokens_fd = files.tokens_fd, .certificate_fd = files.certificate_fd, .key_fd = files.key_fd,
	};
	gateway->tenants = files.tenants;
	gateway->url = url_of(runtime->arena, &place, has_tls);
	return launch(runtime->arena, &settings, gateway, err);
}

int gateway_fail_ended(struct gateway *gateway, int wait_status, struct error *err)
{
	autoclose int reply_fd = fd_take(&gateway->reply_fd);
	struct error cause;
	const bool has_cause = fd_wait(reply_fd, POLLIN, 0) > 0 &&
	                       reply_receive(reply_fd, INSPECTOR_PROGRAM, NULL, &cause) < 0 &&
	                       cause.kind != ERROR_PEER_GONE;

	gateway->pid = 0;
	return fail(err, "the gateway, " INSPECTOR_PROGRAM ", has ended with status %d%s%s",
	            process_exit_code(wait_status), has_cause ? ": " : "", has_cause ? cause.message : "");
}
