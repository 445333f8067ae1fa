#include "mcp/options.h"

#include "api/owned_sandbox.h"
#include "mcp/allowed_commands.h"

#define USUAL_MAX_SANDBOXES 16
#define MOST_SANDBOXES 1000
#define USUAL_IDLE_MS (UINT64_C(30) * 60 * 1000)
#define USUAL_KEPT_OUTPUT ((uint64_t)64 << 10)
#define MOST_KEPT_OUTPUT ((uint64_t)1 << 20)

/* runa copies a command's output outside the sandbox's cgroup, so one that never stops has to end. */
#define USUAL_MAX_OUTPUT ((uint64_t)1 << 30)

static const char *shared_by_tenants(const struct sandbox_options *sandbox)
{
	if (sandbox->writable.len)
		return "--rw; share it with --ro";
	if (sandbox->home)
		return "--home; drop it, and each sandbox has its own";
	if (sandbox->publish.len)
		return "the port of --publish; drop it";
	if ((sandbox->workspace || sandbox->project) && !sandbox->cow)
		return "the workspace; add --cow, and each sandbox has its own layer over it";
	return NULL;
}

static int check_listening(const struct mcp_options *options, const struct sandbox_options *sandbox,
                           struct error *err)
{
	const struct gateway_options *gateway = &options->gateway;
	const char *shared = shared_by_tenants(sandbox);

	if (!gateway->listen &&
	    (gateway->token_file || gateway->tls_cert || gateway->tls_key || options->max_sandboxes))
		return fail(
			err,
			"--token-file, --tls-cert, --tls-key and --max-sandboxes are for a service; add --listen ADDR:PORT");
	if (!gateway->listen)
		return 0;
	if (shared)
		return fail(err, "with --listen, all tenants could write to %s", shared);
	if (sandbox->name)
		return fail(err, "with --listen, each sandbox gets an id of its own; drop --name");
	return options->max_sandboxes <= MOST_SANDBOXES
	               ? 0
	               : fail(err, "--max-sandboxes is out of range; give up to %d", MOST_SANDBOXES);
}

int mcp_settle_options(const struct runtime *runtime, const struct mcp_options *options,
                       struct sandbox_options *sandbox, struct server_settings *settings, struct error *err)
{
	struct command_limits *limits = &sandbox->limits;
	bool listens = options->gateway.listen;

	if (limits->truncate_output > MOST_KEPT_OUTPUT)
		return fail(err, "--truncate-output is out of range for a model; give up to 1M");
	if (allowed_commands_check_names(&options->allowed_commands, err) < 0 ||
	    api_prepare_owned(runtime, sandbox, err) < 0 || check_listening(options, sandbox, err) < 0)
		return -1;
	*settings = (struct server_settings){
		listens,
		sandbox->cow,
		sandbox_has_bash(sandbox),
		options->redact,
		options->allowed_commands,
		!listens                 ? 1
		: options->max_sandboxes ? (uint32_t)options->max_sandboxes
					 : USUAL_MAX_SANDBOXES,
		.kept_output = limits->truncate_output ? limits->truncate_output : USUAL_KEPT_OUTPUT,
		.max_output = limits->max_output ? limits->max_output : USUAL_MAX_OUTPUT,
	};
	/* A service forgets an idle sandbox. On stdio the supervisor stops it, and reset brings it back. */
	if (listens) {
		settings->idle_timeout_ms =
			sandbox->idle_timeout_ms ? sandbox->idle_timeout_ms : USUAL_IDLE_MS;
		sandbox->idle_timeout_ms = 0;
	}
	limits->truncate_output = limits->max_output = 0;
	sandbox->audit = true;
	return 0;
}
