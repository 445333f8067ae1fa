#include "mcp/mcp.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/log.h"
#include "base/request.h"
#include "mcp/owner.h"
#include "mcp/tool_server.h"
#include "mcp/worker.h"
#include "mcp/workers.h"

struct tenant_link {
	struct server *server;
	const char *name; /* NULL on stdio */
	struct loop_watch channel;
	int posts_fd;
	pid_t pid; /* of its tool server, or 0 */
};

struct server {
	struct server_settings settings;
	struct workers workers;
	struct loop loop;
	struct loop_watch signals;
	struct OCI_LIST(struct tenant_link) tenants;
	struct gateway gateway;
};

/* A tool server that sends garbage loses its channel, exits, and is replaced. */
static int on_request(struct loop_watch *watch, struct error *err)
{
	struct tenant_link *tenant = watch->context;
	struct work work = { 0 };
	struct payload payload = { &work, sizeof(work), -1 };
	uint32_t type = request_receive(watch->fd, &payload);
	autoclose int socket_fd = payload.fd;

	if (type != REQUEST_WORK || socket_fd < 0)
		fd_close(&watch->fd);
	else if (workers_start(&tenant->server->workers, tenant->name, work, socket_fd, err) < 0)
		worker_refuse(socket_fd, err);
	return 0;
}

static int start_tool_server(struct tenant_link *tenant, struct tool_server_args args, struct error *err)
{
	autoclose int theirs = -1;

	fd_close(&tenant->channel.fd);
	tenant->channel.pending = false; /* the old channel's POLLHUP may be due in this turn */
	if (channel_pair(&tenant->channel.fd, &theirs, err) < 0)
		return -1;
	args.settings = &tenant->server->settings;
	args.leave_root = runtime_is_host_root(tenant->server->workers.runtime);
	args.runa_fd = theirs;
	args.posts_fd = tenant->posts_fd;

	pid_t pid = tool_server_start(&args, err);
	tenant->pid = pid < 0 ? 0 : pid;
	return pid < 0 ? -1 : 0;
}

static int start_for_posts(struct tenant_link *tenant, struct error *err)
{
	return start_tool_server(tenant,
	                         (struct tool_server_args){ .in_fd = -1, .out_fd = -1, .owner_fd = -1 }, err);
}

/* One tenant's crash costs it its sandboxes, and no other tenant anything. */
static int on_tool_server_exit(struct tenant_link *tenant, int wait_status, struct error *err)
{
	struct gateway *gateway = &tenant->server->gateway;

	tenant->pid = 0;
	if (!tenant->name)
		return wait_status == 0 ? 1
		                        : fail(err, "the tool server has failed, with status %d",
		                               process_exit_code(wait_status));
	if (fd_wait(tenant->posts_fd, 0, 0) > 0) /* POLLHUP: the gateway is exiting, and its status is set */
		return gateway_fail_ended(gateway, process_end_child(&gateway->pid), err);
	log_notice(
		"the tool server of tenant %s has failed, with status %d; its sandboxes end, and it starts again",
		tenant->name, process_exit_code(wait_status));
	return start_for_posts(tenant, err);
}

static int note_exit(struct server *server, pid_t pid, int wait_status, struct error *err)
{
	if (pid == server->gateway.pid)
		return gateway_fail_ended(&server->gateway, wait_status, err);
	FOR_EACH (tenant, server->tenants)
		if (tenant->pid == pid)
			return on_tool_server_exit(tenant, wait_status, err);
	workers_note_exit(&server->workers, pid, wait_status);
	return 0;
}

static int on_signal(struct loop_watch *watch, struct error *err)
{
	struct signalfd_siginfo info;
	int result = 0, wait_status;

	if (read(watch->fd, &info, sizeof(info)) != sizeof(info))
		return fail_errno(err, "read a signal");
	if (info.ssi_signo != SIGCHLD)
		return 1;
	for (pid_t pid; result == 0 && (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;)
		result = note_exit(watch->context, pid, wait_status, err);
	return result;
}

/* Workers inherit the mask, and so a signal to all of runa's processes leaves the owners to clean up. */
static int watch_signals(struct server *server, struct error *err)
{
	static const int numbers[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP };
	struct sigaction action;
	sigset_t set;

	sigemptyset(&set);
	/* A blocked signal is queued even if it is ignored, as nohup has it. */
	FOR_EACH_ROW (number, numbers)
		if (sigaction(*number, NULL, &action) < 0 || action.sa_handler != SIG_IGN)
			sigaddset(&set, *number);
	if (sigprocmask(SIG_BLOCK, &set, NULL) < 0 ||
	    (server->signals.fd = signalfd(-1, &set, SFD_CLOEXEC)) < 0)
		return fail_errno(err, "watch signals");
	loop_add(&server->loop, &server->signals);
	return 0;
}

/* So that no other process can write into the protocol, or keep the client from seeing its end. */
static int take_stdio(int *in_fd, int *out_fd, struct error *err)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || (*in_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) < 0 ||
	    (*out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(null, STDOUT_FILENO) < 0)
		return fail_errno(err, "take stdin and stdout");
	return 0;
}

/* The loop runs meanwhile, since only it closes this process's end of the socket if the owner dies. */
static int await_owner(struct server *server, int owner_fd, struct error *err)
{
	int ready = loop_await(&server->loop, owner_fd, 0, err);

	return ready > 0 ? 0 : ready < 0 ? -1 : fail(err, "a signal came before the sandbox had started");
}

/* Before any client is served, so that a bad flag stops the server with its cause. Returns the owner's
 * socket. */
static int start_first_sandbox(struct server *server, struct owner_reply *reply, struct error *err)
{
	autoclose int ours = -1, theirs = -1;

	if (channel_pair(&ours, &theirs, err) < 0 ||
	    workers_start(&server->workers, NULL, (struct work){ .verb = WORK_SANDBOX }, theirs, err) < 0)
		return -1;
	fd_close(&theirs);
	if (await_owner(server, ours, err) < 0 ||
	    reply_receive(ours, "the sandbox's owner", &(struct payload){ reply, sizeof(*reply), -1 }, err) <
	            0)
		return -1;
	return fd_take(&ours);
}

static int try_sandbox(struct server *server, struct error *err)
{
	struct owner_reply reply;
	autoclose int owner_fd = start_first_sandbox(server, &reply, err);

	if (owner_fd < 0)
		return -1;
	shutdown(owner_fd, SHUT_WR);
	return await_owner(server, owner_fd, err) < 0
	               ? -1
	               : reply_receive(owner_fd, "the sandbox's owner", NULL, err);
}

static void add_tenants(struct server *server, const struct oci_strings *names, const int *posts_fds)
{
	server->tenants.items =
		mem_array(server->workers.runtime->arena, names->len, sizeof(struct tenant_link));
	server->tenants.len = names->len;
	for (size_t i = 0; i < names->len; i++) {
		struct tenant_link *tenant = &server->tenants.items[i];

		*tenant = (struct tenant_link){ server,
			                        names->items[i],
			                        { -1, POLLIN, .handle = on_request, .context = tenant },
			                        .posts_fd = posts_fds[i] };
		loop_add(&server->loop, &tenant->channel);
	}
}

static int start_on_stdio(struct server *server, struct error *err)
{
	autoclose int in_fd = -1, out_fd = -1;
	struct owner_reply first;
	autoclose int owner_fd =
		take_stdio(&in_fd, &out_fd, err) < 0 ? -1 : start_first_sandbox(server, &first, err);

	if (owner_fd < 0)
		return -1;
	/* Now too, since a client may take stderr along when it goes. */
	if (server->settings.cow)
		owner_tell_held(first.sandbox);
	add_tenants(server, &(struct oci_strings){ (const char *[]){ NULL }, 1 }, (int[]){ -1 });
	return start_tool_server(
		server->tenants.items,
		(struct tool_server_args){
			.in_fd = in_fd, .out_fd = out_fd, .owner_fd = owner_fd, .sandbox = first.sandbox },
		err);
}

static int start_listening(struct server *server, const struct gateway_options *options, struct error *err)
{
	struct gateway gateway;

	if (gateway_start(server->workers.runtime, options, &server->workers.request->options, &gateway,
	                  err) < 0)
		return -1;
	server->gateway = gateway;
	add_tenants(server, &gateway.tenants, gateway.channels);

	if (try_sandbox(server, err) < 0)
		return -1;
	FOR_EACH (tenant, server->tenants)
		if (start_for_posts(tenant, err) < 0)
			return -1;
	log_notice("listening on %s", gateway.url);
	return 0;
}

/* With the tool servers gone, each worker finds its socket closed, and ends its command or its sandbox. */
static void stop(struct server *server)
{
	int wait_status;

	process_end_child(&server->gateway.pid);
	FOR_EACH (tenant, server->tenants) {
		process_end_child(&tenant->pid);
		fd_close(&tenant->channel.fd);
		fd_close(&tenant->posts_fd);
	}
	for (pid_t pid; server->workers.running && (pid = waitpid(-1, &wait_status, 0)) > 0;)
		workers_note_exit(&server->workers, pid, wait_status);
	fd_close(&server->signals.fd);
	workers_close(&server->workers);
}

/* Each sandbox and each call takes descriptors, here and in a tool server. */
static int serve(struct server *server, const struct mcp_options *options, struct error *err)
{
	if ((server->workers.log_lock_fd = file_in_memory("log's lock", "", 0, err)) < 0 ||
	    fd_raise_limit(&server->workers.caller_files, err) < 0 || watch_signals(server, err) < 0 ||
	    (server->settings.listens ? start_listening(server, &options->gateway, err)
	                              : start_on_stdio(server, err)) < 0)
		return -1;
	log_finish();
	return loop_run(&server->loop, err);
}

int mcp_serve(const struct runtime *runtime, const struct mcp_options *options,
              struct sandbox_request request, struct error *err)
{
	struct server server = {
		.workers = { runtime, &server.settings, &request, .log_lock_fd = -1 },
		.signals = { -1, POLLIN, .handle = on_signal, .context = &server },
	};

	if (mcp_settle_options(runtime, options, &request.options, &server.settings, err) < 0)
		return -1;

	int result = serve(&server, options, err);
	stop(&server);
	if (result >= 0 && server.workers.failed)
		return fail(err, "a sandbox has not ended as it should; see above");
	return result < 0 ? -1 : 0;
}
