#include "attach/inspector_client.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "attach/attach.h"
#include "attach/inspector_program.h"
#include "attach/proxy_client.h"
#include "attach/secret_sources.h"
#include "base/channel.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/request.h"
#include "helper/launcher.h"
#include "inspector/protocol.h"
#include "inspector/secret_reader.h"
#include "inspector/settings.h"
#include "policy/egress.h"

static int make_placeholders(struct container *container, struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	struct record *record = container->record;
	unsigned long long random[2];

	while (record->placeholders.len < record->profile->secrets.len) {
		if (getrandom(random, sizeof(random), 0) != sizeof(random))
			return fail_errno(err, "draw a placeholder");
		LIST_APPEND(arena, record->placeholders,
		            mem_format(arena, "runa-secret-%016llx%016llx", random[0], random[1]));
	}
	return 0;
}

/* Of two entries with one name, the last counts. */
static void add_placeholders(const struct container *container)
{
	struct oci_arena *arena = container->runtime->arena;
	const struct record *record = container->record;

	for (size_t i = 0; i < record->placeholders.len && i < record->profile->secrets.len; i++)
		LIST_APPEND(arena, container->starting.process->env,
		            mem_format(arena, "%s=%s", record->profile->secrets.items[i].name,
		                       record->placeholders.items[i]));
}

static int open_files(struct attach_state *state, struct error *err)
{
	int *const files[] = { &state->trust.added_fd, &state->trust.roots_fd, &state->trust.java_fd };

	FOR_EACH_ROW (fd, files)
		if ((**fd = file_in_memory("trust", "", 0, err)) < 0)
			return -1;
	return (state->budget_fd = budget_open(err)) < 0 ? -1 : 0;
}

static int note_helper(struct container *container, pid_t pid, struct named_process **slot, struct error *err)
{
	struct named_process *named = MEM_NEW(container->runtime->arena, struct named_process);

	if (pid < 0 || process_name(pid, named, err) < 0)
		return -1;
	*slot = named;
	return 0;
}

static int start_reader(struct container *container, int *channel, struct error *err)
{
	const struct secrets *secrets = &container->record->profile->secrets;

	FOR_EACH (secret, *secrets)
		if (secret->file)
			return note_helper(container, secret_reader_start(secrets, channel, err),
			                   &container->record->secret_reader, err);
	return 0;
}

static int execute(struct container *container, const char *program,
                   const struct inspector_settings *settings, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *text = document_text(&scratch, &inspector_settings_type, settings, NULL);
	autoclose int settings_fd = file_in_memory("settings", text, strlen(text), err);

	if (settings_fd < 0)
		return -1;

	const int fds[] = { settings_fd,         settings->proxy_fd,  settings->events_fd,
		            settings->reader_fd, settings->budget_fd, settings->added_fd,
		            settings->roots_fd,  settings->java_fd,   settings->values_fd };
	const char *const argv[] = { program, INSPECTOR_VERB, mem_format(&scratch, "%d", settings_fd), NULL };
	const struct helper helper = {
		INSPECTOR_PROGRAM, INSPECTOR_PROGRAM, { .fds = { fds, ARRAY_LEN(fds) } }, .argv = argv
	};
	return note_helper(container, helper_spawn_async(&helper, &container->attached->trust.ready_fd, err),
	                   &container->record->inspector, err);
}

static int launch(struct container *container, const char *program, struct error *err)
{
	struct attach_state *state = attach_state(container);
	const struct record *record = container->record;
	autoclose int values_fd = secret_sources_take(container->runtime, record->profile, err);
	autoclose int proxy_fd = -1, events_fd = -1, reader_fd = -1;

	if (values_fd < 0 || open_files(state, err) < 0 ||
	    channel_pair(&state->inspector, &proxy_fd, err) < 0 ||
	    channel_pair(&state->inspector_events, &events_fd, err) < 0 ||
	    start_reader(container, &reader_fd, err) < 0)
		return -1;

	const struct inspector_settings settings = {
		INSPECTOR_SETTINGS_VERSION,
		record->profile,
		record->sandbox,
		runtime_is_host_root(container->runtime),
		record->placeholders,
		.proxy_fd = proxy_fd,
		.events_fd = events_fd,
		.reader_fd = reader_fd,
		.budget_fd = state->budget_fd,
		.added_fd = state->trust.added_fd,
		.roots_fd = state->trust.roots_fd,
		.java_fd = state->trust.java_fd,
		.values_fd = values_fd,
	};
	return execute(container, program, &settings, err);
}

static int plan(struct container *container, struct error *err)
{
	return secret_sources_check(container, err) < 0 ? -1 : make_placeholders(container, err);
}

static int prepare(struct container *container, struct error *err)
{
	const struct profile *profile = container->record->profile;

	if (!proxy_needs_inspector(container->record))
		return 0;

	const char *program = inspector_program_find(container->runtime->arena, err);
	if (!program || launch(container, program, err) < 0)
		return -1;
	if (!profile_adds_trust(profile))
		return 0;
	container->starting.trust = &container->attached->trust;
	if (container->starting.process) {
		add_placeholders(container);
		trust_set_variables(container->runtime->arena, &container->starting.process->env);
	}
	return 0;
}

/* An engine's exec brings an environment of its own. */
static int exec(struct container *container, struct error *err)
{
	(void)err;
	if (!container->record->inspector || !profile_adds_trust(container->record->profile))
		return 0;
	add_placeholders(container);
	trust_set_exec_variables(container->runtime->arena, &container->starting.process->env,
	                         &container->config->process->env);
	return 0;
}

/* The first process has awaited it if it needed the trust files. */
static int create(struct container *container, struct error *err)
{
	struct attach_state *state = container->attached;

	if (!container->record->inspector)
		return 0;
	if (!container->starting.trust && reply_await(state->trust.ready_fd, INSPECTOR_PROGRAM, err) < 0)
		return -1;
	state->monitor.args.budget = budget_map(state->budget_fd, err);
	return state->monitor.args.budget
	               ? budget_follow(state->monitor.args.budget, container->record->cgroup, err)
	               : -1;
}

static void close_descriptors(struct container *container)
{
	struct attach_state *state = container->attached;
	int *const fds[] = { &state->inspector,      &state->inspector_events, &state->budget_fd,
		             &state->trust.ready_fd, &state->trust.added_fd,   &state->trust.roots_fd,
		             &state->trust.java_fd };

	FOR_EACH_ROW (fd, fds)
		fd_close(*fd);
}

/* From here on only the proxy holds the inspector's socket, so the two end together. */
static int let_go(struct container *container, struct error *err)
{
	(void)err;
	if (container->attached)
		close_descriptors(container);
	return 0;
}

static int await_exit(struct container *container, struct error *err)
{
	const struct record *record = container->record;

	let_go(container, err);
	if (record && record->inspector && helper_await_exit(record->inspector, err) < 0)
		return -1;
	return record && record->secret_reader ? helper_await_exit(record->secret_reader, err) : 0;
}

const struct attachment inspector_attachment = {
	.at = { [ATTACH_PLAN] = plan,
	        [ATTACH_PREPARE] = prepare,
	        [ATTACH_CREATE] = create,
	        [ATTACH_START] = let_go,
	        [ATTACH_EXEC] = exec,
	        [ATTACH_RELEASE] = await_exit },
	.close = close_descriptors,
};
