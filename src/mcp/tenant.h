/*
 * What one tool server knows: its tenant's sandboxes, with their shells' state and their jobs. Handles are
 * looked up only here, so another tenant's is as unknown as one that was made up.
 */
#pragma once

#include "mcp/job.h"
#include "mcp/shell_state.h"

struct tenant {
	const struct server_settings *settings;
	struct loop loop;
	int runa_fd; /* for REQUEST_WORK */
	struct tenant_sandbox *sandboxes;
	struct call *calls;
	struct file_change *file_changes; /* belongs to tool_write.c */
	uint64_t jobs_started;
};

enum sandbox_phase {
	SANDBOX_STARTING,
	SANDBOX_READY,
	SANDBOX_RESETTING,
	SANDBOX_ENDING,
};

/* One of reply and problem is NULL. */
typedef void owner_handler(void *context, const struct owner_reply *reply, const struct error *problem);

struct tenant_sandbox {
	struct tenant_sandbox *next;
	struct tenant *tenant;
	char id[WORK_ID_SIZE];
	enum sandbox_phase phase;
	struct loop_watch owner; /* its deadline is the idle timeout */
	owner_handler *on_reply; /* or NULL */
	void *context;

	uint64_t resets;
	struct oci_arena shell_arena;
	struct shell_state shell;
	struct job *jobs; /* oldest first */
	size_t calls;     /* that are using it, and keep it from being idle */
};

/* Takes the socket of an owner, and its id if it has replied already; or else on_reply gets that reply. */
struct tenant_sandbox *tenant_add(struct tenant *tenant, int owner_fd, const char *id,
                                  owner_handler *on_reply, void *context);

size_t tenant_count(const struct tenant *tenant);

/* In any phase; or NULL. */
struct tenant_sandbox *tenant_find(const struct tenant *tenant, const char *id);

/* A call begins or ends. */
void tenant_sandbox_use(struct tenant_sandbox *sandbox, bool begins);

void tenant_sandbox_set_shell(struct tenant_sandbox *sandbox, struct shell_state state);

/* Both take a sandbox that is ready, and end its jobs unless a reset is refused. on_reply may be NULL. */
int tenant_sandbox_reset(struct tenant_sandbox *sandbox, owner_handler *on_reply, void *context,
                         struct error *err);
void tenant_sandbox_end(struct tenant_sandbox *sandbox, owner_handler *on_reply, void *context);
