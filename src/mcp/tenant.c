#include "mcp/tenant.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/request.h"
#include "base/text.h"

/* Only a call counts as use. Otherwise a server that an agent has forgotten would keep its sandbox. */
static void restart_idle_clock(struct tenant_sandbox *sandbox)
{
	const struct server_settings *settings = sandbox->tenant->settings;
	bool is_idle = sandbox->phase == SANDBOX_READY && sandbox->calls == 0;

	sandbox->owner.deadline_ms =
		is_idle && settings->idle_timeout_ms ? clock_now_ms() + settings->idle_timeout_ms : 0;
}

static void enter_phase(struct tenant_sandbox *sandbox, enum sandbox_phase phase, owner_handler *on_reply,
                        void *context)
{
	sandbox->phase = phase;
	sandbox->on_reply = on_reply;
	sandbox->context = context;
	restart_idle_clock(sandbox);
}

static void end_jobs(struct tenant_sandbox *sandbox)
{
	for (struct job *job; (job = sandbox->jobs);) {
		sandbox->jobs = job->next;
		job_free(job);
	}
}

static void forget(struct tenant_sandbox *sandbox)
{
	struct tenant_sandbox **link = &sandbox->tenant->sandboxes;

	while (*link != sandbox)
		link = &(*link)->next;
	*link = sandbox->next;
	end_jobs(sandbox);
	loop_remove(&sandbox->tenant->loop, &sandbox->owner);
	fd_close(&sandbox->owner.fd);
	oci_arena_free(&sandbox->shell_arena);
	free(sandbox);
}

/* After a reset that failed, the owner waits for another. */
static int on_owner(struct loop_watch *watch, struct error *err)
{
	struct tenant_sandbox *sandbox = watch->context;
	owner_handler *on_reply = sandbox->on_reply;
	void *context = sandbox->context;
	struct owner_reply reply = { 0 };

	if (!watch->revents) {
		tenant_sandbox_end(sandbox, NULL, NULL);
		return 0;
	}

	bool failed = reply_receive(watch->fd, "the sandbox's owner",
	                            &(struct payload){ &reply, sizeof(reply), -1 }, err) < 0;
	bool stays = sandbox->phase == SANDBOX_RESETTING ? !failed || err->kind != ERROR_PEER_GONE
	                                                 : sandbox->phase == SANDBOX_STARTING && !failed;
	if (!failed)
		snprintf(sandbox->id, sizeof(sandbox->id), "%s", reply.sandbox);
	if (!failed && sandbox->phase == SANDBOX_RESETTING) {
		sandbox->resets++;
		tenant_sandbox_set_shell(sandbox, (struct shell_state){ "", "" });
		end_jobs(sandbox);
	}
	if (stays)
		enter_phase(sandbox, SANDBOX_READY, NULL, NULL);
	else
		forget(sandbox);
	if (on_reply)
		on_reply(context, failed ? NULL : &reply, failed ? err : NULL);
	return 0;
}

struct tenant_sandbox *tenant_add(struct tenant *tenant, int owner_fd, const char *id,
                                  owner_handler *on_reply, void *context)
{
	struct tenant_sandbox *sandbox = mem_allocate(sizeof(*sandbox));

	*sandbox = (struct tenant_sandbox){
		tenant->sandboxes,
		tenant,
		.owner = { owner_fd, POLLIN, .handle = on_owner, .context = sandbox },
		.shell = { "", "" },
	};
	snprintf(sandbox->id, sizeof(sandbox->id), "%s", id ? id : "");
	tenant->sandboxes = sandbox;
	loop_add(&tenant->loop, &sandbox->owner);
	enter_phase(sandbox, id ? SANDBOX_READY : SANDBOX_STARTING, on_reply, context);
	return sandbox;
}

size_t tenant_count(const struct tenant *tenant)
{
	size_t count = 0;

	for (const struct tenant_sandbox *sandbox = tenant->sandboxes; sandbox; sandbox = sandbox->next)
		count++;
	return count;
}

struct tenant_sandbox *tenant_find(const struct tenant *tenant, const char *id)
{
	struct tenant_sandbox *sandbox = text_empty(id) ? NULL : tenant->sandboxes;

	while (sandbox && !text_equal(sandbox->id, id))
		sandbox = sandbox->next;
	return sandbox;
}

void tenant_sandbox_use(struct tenant_sandbox *sandbox, bool begins)
{
	sandbox->calls = begins ? sandbox->calls + 1 : sandbox->calls - 1;
	restart_idle_clock(sandbox);
}

void tenant_sandbox_set_shell(struct tenant_sandbox *sandbox, struct shell_state state)
{
	struct oci_arena arena = { 0 };

	sandbox->shell = (struct shell_state){ mem_strdup(&arena, state.directory),
		                               mem_strdup(&arena, state.exports) };
	oci_arena_free(&sandbox->shell_arena);
	sandbox->shell_arena = arena;
}

int tenant_sandbox_reset(struct tenant_sandbox *sandbox, owner_handler *on_reply, void *context,
                         struct error *err)
{
	if (request_send(sandbox->owner.fd, REQUEST_RESET, NULL) < 0)
		return fail_errno(err, "reach the sandbox's owner");
	enter_phase(sandbox, SANDBOX_RESETTING, on_reply, context);
	return 0;
}

void tenant_sandbox_end(struct tenant_sandbox *sandbox, owner_handler *on_reply, void *context)
{
	shutdown(sandbox->owner.fd, SHUT_WR);
	enter_phase(sandbox, SANDBOX_ENDING, on_reply, context);
	end_jobs(sandbox);
}
