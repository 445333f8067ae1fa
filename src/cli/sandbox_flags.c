#include "cli/sandbox_flags.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"

#define FLAG(member, ...) OPTION(struct sandbox_flags, request.options.member, __VA_ARGS__)

const struct option sandbox_flags[] = {
	FLAG(workspace, "workspace", 0, OPTION_TEXT, "DIR",
	     "mount this, writable, at /workspace (default: an empty tmpfs)"),
	FLAG(project, "project", 0, OPTION_TEXT, "DIR",
	     "a workspace at its host path, with git's hooks protected and .env hidden"),
	FLAG(protect, "protect", 0, OPTION_TEXTS, "GLOB",
	     "keep these paths of the workspace from being changed"),
	FLAG(hide, "hide", 0, OPTION_TEXTS, "GLOB", "protect these, and keep their content from being read"),
	FLAG(unprotect, "unprotect", 0, OPTION_TEXTS, "GLOB", "neither protect nor hide these"),
	FLAG(tools, "with", 0, OPTION_TEXTS, "TOOL[,...]",
	     "share your own python, node, rust, go or java, read-only"),
	FLAG(uploads, "uploads", 0, OPTION_TEXT, "DIR",
	     "mount this, read-only, at /workspace/uploads (default: the workspace's own)"),
	FLAG(cow, "cow", 0, OPTION_SWITCH, NULL,
	     "copy-on-write: hold changes to the workspace back, for runa diff and commit"),
	FLAG(disk, "disk", 0, OPTION_BYTES, "SIZE",
	     "limit what it can add to the workspace, in bytes and files"),
	FLAG(from, "from", 0, OPTION_TEXT, "ID[:NAME]",
	     "start with a copy of that sandbox's held-back changes, or of its snapshot"),
	FLAG(readonly, "ro", 0, OPTION_TEXTS, "SRC[:DST]", "share a file or a directory, read-only"),
	FLAG(writable, "rw", 0, OPTION_TEXTS, "SRC[:DST]", "share one that the command may write"),
	FLAG(devices, "device", 0, OPTION_TEXTS, "PATH", "share a device node, in /dev"),
	FLAG(rootfs, "rootfs", 0, OPTION_TEXT, "DIR", "use this tree, read-only, and not the host's /usr"),
	FLAG(tmp_exec, "tmp-exec", 0, OPTION_SWITCH, NULL, "let programs in /tmp and the home run"),
	FLAG(tmp_size, "tmp-size", 0, OPTION_BYTES, "SIZE", "the size of /tmp, and of each other tmpfs"),
	FLAG(home, "home", 0, OPTION_TEXT, "DIR", "use this directory as the home, so that caches last"),
	FLAG(cwd, "cwd", 0, OPTION_TEXT, "DIR", "start the command in this directory"),
	FLAG(allow_debug, "allow-debug", 0, OPTION_SWITCH, NULL,
	     "let its processes trace each other, as debuggers do"),
	FLAG(env, "env", 'e', OPTION_TEXTS, "NAME[=VALUE]", "set an environment variable, or copy your own"),
	FLAG(env_files, "env-file", 0, OPTION_TEXTS, "FILE", "set the variables of this file"),
	FLAG(name, "name", 0, OPTION_TEXT, "ID", "the sandbox's id"),
	FLAG(idle_timeout_ms, "idle-timeout", 0, OPTION_DURATION, "TIME",
	     "end a detached sandbox that has had no exec for this long"),
	FLAG(memory, "memory", 0, OPTION_BYTES, "SIZE", "limit memory, as in 512M or 1.5G"),
	FLAG(pids, "pids", 0, OPTION_AMOUNT, "N", "limit processes and threads"),
	FLAG(millicpus, "cpus", 0, OPTION_CPUS, "N", "limit CPU time, as in 2 or 0.5"),
	FLAG(max_file_size, "max-file-size", 0, OPTION_BYTES, "SIZE",
	     "limit the size of each file that it writes"),
	FLAG(allow_hosts, "allow-host", 0, OPTION_TEXTS, "HOST[:PORT]",
	     "let it reach this host, *.DOMAIN, or * for any public one (default port: 443)"),
	FLAG(deny_hosts, "deny-host", 0, OPTION_TEXTS, "HOST[:PORT]",
	     "keep it from this host, whatever allows it (default: every port)"),
	FLAG(allow_urls, "allow-url", 0, OPTION_TEXTS, "'METHOD URL'",
	     "let it send this host only such requests, as in 'GET https://HOST/PATH/*'"),
	FLAG(secrets, "secret", 0, OPTION_TEXTS, "name=NAME,host=HOST[,file=PATH]",
	     "let it use your $NAME, or the file, at this host without seeing the value"),
	FLAG(allow_addresses, "allow-address", 0, OPTION_TEXTS, "CIDR",
	     "let an allowed host have a loopback or private address in this range"),
	FLAG(allow_ech, "allow-ech", 0, OPTION_SWITCH, NULL,
	     "pass a TLS hello with ECH, as Chromium sends, if its outer name is allowed"),
	FLAG(upstream_proxy, "upstream-proxy", 0, OPTION_TEXT, "URL",
	     "reach allowed hosts through this proxy, http://[USER:PASSWORD@]HOST[:PORT]"),
	FLAG(upstream_ca, "upstream-ca", 0, OPTION_TEXT, "FILE", "also trust the CAs of this PEM file"),
	FLAG(host_ports, "host-port", 0, OPTION_TEXTS, "PORT", "forward its localhost:PORT to the host's"),
	FLAG(publish, "publish", 'p', OPTION_TEXTS, "[ADDR:]HOSTPORT:PORT",
	     "forward a TCP port of the host to this one inside (default address: 127.0.0.1)"),
	FLAG(audit, "audit", 0, OPTION_SWITCH, NULL,
	     "also log connections, writes to read-only paths and programs"),
	OPTION(struct sandbox_flags, option_paths, "options", 0, OPTION_TEXTS, "FILE",
	       "take further options from this file, one a line"),
};

static int take_line(const struct option_parser *parser, const struct option_line *line, struct error *err)
{
	if (text_equal(line->name, "options"))
		return fail(err, "one option file cannot name another; repeat --options on the command line");
	if (text_equal(line->name, "help") || text_equal(line->name, "h"))
		return fail(err, "--help is for the command line; remove it");
	return options_take_line(parser, line, err);
}

static int take_option_file(const struct option_parser *parser, const struct option_file *file,
                            struct error *err)
{
	struct option_lines lines;

	if (option_lines_parse(parser->arena, file->path, file->text, file->length, getenv("HOME"), &lines,
	                       err) < 0)
		return -1;
	FOR_EACH (line, lines)
		if (take_line(parser, line, err) < 0)
			return fail_context(err, "%s:%u", file->path, line->number);
	return 0;
}

int sandbox_flags_read_files(const struct invocation *call, const struct option_parser *parser,
                             struct error *err)
{
	struct sandbox_flags *flags = call->flags;
	const struct sandbox_flags typed = *flags;

	if (typed.option_paths.len == 0)
		return 0;
	memset(flags, 0, call->flags_size);
	FOR_EACH (path, typed.option_paths) {
		const struct option_file *file = api_add_option_file(
			call->runtime, *path, &typed.request.options, &flags->request, err);

		if (!file || take_option_file(parser, file, err) < 0)
			return -1;
	}
	return 1;
}

struct sandbox_request sandbox_flags_request(const struct invocation *call)
{
	struct sandbox_request request = ((const struct sandbox_flags *)call->flags)->request;

	request.options.stdio = call->stdio;
	request.options.term = getenv("TERM");
	for (char **entry = environ; *entry; entry++)
		LIST_APPEND(call->runtime->arena, request.options.callers_env, *entry);
	return request;
}

int sandbox_failure_status(const void *flags, const struct error *err)
{
	(void)flags;
	return report_failure_code(err);
}
