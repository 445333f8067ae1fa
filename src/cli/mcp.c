#include "mcp/mcp.h"

#include "cli/sandbox_flags.h"

struct mcp_flags {
	struct sandbox_flags sandbox;
	struct mcp_options options;
};

#define FLAG(member, ...) OPTION(struct mcp_flags, options.member, __VA_ARGS__)
#define LIMIT(member, ...) OPTION(struct mcp_flags, sandbox.request.options.limits.member, __VA_ARGS__)

static const struct option mcp_flags[] = {
	FLAG(allowed_commands, "allow-command", 0, OPTION_TEXTS, "NAME",
	     "let the shell tool run only such commands; a guardrail"),
	FLAG(redact, "redact", 0, OPTION_SWITCH, NULL,
	     "replace what looks like a secret in results; a guardrail"),
	FLAG(gateway.listen, "listen", 0, OPTION_TEXT, "ADDR:PORT",
	     "serve many tenants over HTTP, at /mcp, and not one client on stdio"),
	FLAG(gateway.token_file, "token-file", 0, OPTION_TEXT, "FILE",
	     "with --listen: a line TENANT:TOKEN for each tenant"),
	FLAG(gateway.tls_cert, "tls-cert", 0, OPTION_TEXT, "FILE",
	     "with --listen: the certificate chain, as PEM"),
	FLAG(gateway.tls_key, "tls-key", 0, OPTION_TEXT, "FILE", "with --listen: its key"),
	FLAG(max_sandboxes, "max-sandboxes", 0, OPTION_AMOUNT, "N",
	     "with --listen: how many each tenant may have (default 16)"),
	LIMIT(timeout_ms, "timeout", 0, OPTION_DURATION, "TIME",
	      "stop a sandbox this long after its start; each call has its own timeout"),
	LIMIT(max_output, "max-output", 0, OPTION_BYTES, "SIZE",
	      "end a command that writes more than this (default 1G)"),
	LIMIT(truncate_output, "truncate-output", 0, OPTION_BYTES, "SIZE",
	      "how much of stdout and of stderr a result has (default 64K)"),
};

static int mcp(const struct invocation *call, struct error *err)
{
	const struct mcp_flags *flags = call->flags;

	return mcp_serve(call->runtime, &flags->options, sandbox_flags_request(call), err);
}

const struct verb verb_mcp = {
	"mcp",
	"",
	"give an agent a sandbox's shell and files, by the Model Context Protocol",
	0,
	0,
	.flags_size = sizeof(struct mcp_flags),
	.groups = { OPTION_GROUP(mcp_flags, 0), OPTION_GROUP(sandbox_flags, 0) },
	.takes_profile = true,
	.read_option_files = sandbox_flags_read_files,
	.run = mcp,
	.failure_status = sandbox_failure_status,
};
