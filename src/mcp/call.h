/*
 * One tools/call, from its request to its result. A call that is cancelled stays until its tool ends it, and
 * only its result is dropped.
 */
#pragma once

#include "mcp/response.h"
#include "mcp/tenant.h"
#include "mcp/tool.h"

struct call {
	struct call *next;
	struct tenant *tenant;
	struct oci_arena arena;
	struct recipient to;
	const char *session; /* with the id, what a cancellation names */

	struct arguments arguments;
	const char *sandbox; /* the id, once it is counted there; or NULL */

	const char *progress_token; /* JSON, or NULL */
	struct loop_watch progress;
	uint64_t seconds;

	bool cancelled;
	void (*on_cancel)(void *context); /* may be NULL; it may end the call */
	void *context;
};

struct call *call_begin(struct tenant *tenant, const struct recipient *to, const char *progress_token);

size_t call_count(const struct tenant *tenant);

/* Finds the sandbox that it names, or on stdio the only one. */
int call_choose_sandbox(struct call *call, struct error *err);

/* NULL if that has ended since. */
struct tenant_sandbox *call_sandbox(const struct call *call);

/* As task_start, in the call's sandbox. */
int call_start_task(struct call *call, struct task *task, struct task_request request, struct error *err);

/* For timeout and wait. *milliseconds stays if the argument is absent. */
int call_read_seconds(const struct call *call, const char *name, unsigned most, uint64_t *milliseconds,
                      struct error *err);

void call_cancel(struct call *call);

/* Each of these ends the call, and frees it. The text is for clients that show a model nothing else. */
void call_succeed(struct call *call, const char *text, const struct result *result);
void call_show_image(struct call *call, const char *mime_type, const char *base64);
void call_fail(struct call *call, const char *text);
