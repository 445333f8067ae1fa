#include "mcp/call.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/quantity.h"

#define PROGRESS_INTERVAL_MS 1000

static int on_progress(struct loop_watch *watch, struct error *err)
{
	struct call *call = watch->context;
	autoarena struct oci_arena scratch = { 0 };
	struct oci_json json = { .arena = &scratch };

	(void)err;
	if (!call->to.peer)
		return 0;
	oci_json_open_object(&json, NULL);
	oci_json_string(&json, "jsonrpc", "2.0");
	oci_json_string(&json, "method", "notifications/progress");
	oci_json_open_object(&json, "params");
	oci_json_raw(&json, "progressToken", call->progress_token);
	oci_json_u64(&json, "progress", ++call->seconds);
	oci_json_string(
		&json, "message",
		mem_format(&scratch, "running for %s",
	                   quantity_format_milliseconds(&scratch, call->seconds * PROGRESS_INTERVAL_MS)));
	oci_json_close_object(&json);
	oci_json_close_object(&json);
	peer_send(call->to.peer, mem_checked(oci_json_finish(&json)));
	watch->deadline_ms = clock_now_ms() + PROGRESS_INTERVAL_MS;
	return 0;
}

struct call *call_begin(struct tenant *tenant, const struct recipient *to, const char *progress_token)
{
	struct call *call = mem_allocate(sizeof(*call));

	*call = (struct call){ tenant->calls, tenant, .to = *to,
		               .progress = { -1, .handle = on_progress, .context = call } };
	call->to.id = mem_strdup(&call->arena, to->id);
	call->session = mem_strdup(&call->arena, to->peer->headers.session);
	if (progress_token) {
		call->progress_token = mem_strdup(&call->arena, progress_token);
		call->progress.deadline_ms = clock_now_ms() + PROGRESS_INTERVAL_MS;
		loop_add(&tenant->loop, &call->progress);
	}
	tenant->calls = call;
	peer_answer(to->peer, &(struct post_answer){ HTTP_OK, .streams = true });
	return call;
}

size_t call_count(const struct tenant *tenant)
{
	size_t count = 0;

	for (const struct call *call = tenant->calls; call; call = call->next)
		count++;
	return count;
}

int call_choose_sandbox(struct call *call, struct error *err)
{
	struct tenant *tenant = call->tenant;
	struct tenant_sandbox *sandbox =
		tenant->settings->listens ? tenant_find(tenant, call->arguments.sandbox) : tenant->sandboxes;

	if (!sandbox || sandbox->phase == SANDBOX_ENDING)
		return fail(
			err,
			"there is no such sandbox, or it has ended after being idle; call sandbox_create");
	if (sandbox->phase != SANDBOX_READY)
		return fail(err, "the sandbox is being reset; call again once reset has returned");
	call->sandbox = mem_strdup(&call->arena, sandbox->id);
	tenant_sandbox_use(sandbox, true);
	return 0;
}

struct tenant_sandbox *call_sandbox(const struct call *call)
{
	return tenant_find(call->tenant, call->sandbox);
}

int call_start_task(struct call *call, struct task *task, struct task_request request, struct error *err)
{
	request.sandbox = call->sandbox;
	return task_start(task, &call->tenant->loop, call->tenant->runa_fd, &request, err);
}

int call_read_seconds(const struct call *call, const char *name, unsigned most, uint64_t *milliseconds,
                      struct error *err)
{
	const char *text = call->arguments.seconds;
	char *end;

	if (!text)
		return 0;

	double seconds = strtod(text, &end);
	if (end == text || *end || !(seconds >= 0 && seconds <= most))
		return fail(err, "%s must be a number of seconds, up to %u", name, most);
	*milliseconds = (uint64_t)(seconds * 1000);
	return 0;
}

void call_cancel(struct call *call)
{
	if (call->cancelled)
		return;
	if (call->to.peer)
		peer_end_exchange(call->to.peer);
	call->to.peer = NULL;
	call->cancelled = true;
	if (call->on_cancel)
		call->on_cancel(call->context);
}

static void begin_content(struct oci_json *json, const struct call *call, const char *type)
{
	response_begin(json, &call->to);
	oci_json_open_array(json, "content");
	oci_json_open_object(json, NULL);
	oci_json_string(json, "type", type);
}

/* result is NULL for a failure. */
static void finish(struct oci_json *json, struct call *call, const struct result *result)
{
	struct tenant_sandbox *sandbox = call_sandbox(call);
	struct call **link = &call->tenant->calls;

	oci_json_close_object(json);
	oci_json_close_array(json);
	if (result) {
		oci_json_key(json, "structuredContent");
		oci_write(json, &result_type, result);
	}
	oci_json_bool(json, "isError", !result);
	response_send(json, &call->to);

	if (sandbox)
		tenant_sandbox_use(sandbox, false);
	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
	loop_remove(&call->tenant->loop, &call->progress);
	oci_arena_free(&call->arena);
	free(call);
}

void call_succeed(struct call *call, const char *text, const struct result *result)
{
	struct oci_json json = { .arena = &call->arena };

	begin_content(&json, call, "text");
	oci_json_string(&json, "text", text);
	finish(&json, call, result);
}

void call_show_image(struct call *call, const char *mime_type, const char *base64)
{
	struct oci_json json = { .arena = &call->arena };

	begin_content(&json, call, "image");
	oci_json_string(&json, "mimeType", mime_type);
	oci_json_string(&json, "data", base64);
	finish(&json, call, &(struct result){ 0 });
}

void call_fail(struct call *call, const char *text)
{
	call_succeed(call, text, NULL);
}
