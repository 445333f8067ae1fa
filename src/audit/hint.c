#include "audit/hint.h"

#include <inttypes.h>
#include <string.h>

#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"
#include "policy/root_calls.h"
#include "policy/syscalls.h"
#include "policy/writable.h"

#define AT_MEMORY_LIMIT "a process was killed at the memory limit: use less memory, or "
#define AT_PIDS_LIMIT "a process or thread was refused at the limit: run fewer at once, or "
#define AT_BUFFER_LIMIT "the memory limit allows three for every 2 MiB: use fewer, or "
#define AT_INBOUND_LIMIT "the memory limit allows six for every MiB: use fewer, or "
#define OUT_OF_TIME "the command ran out of time: do less in one command, or "
#define LAYERS_FULL "the writable layers are full: write less, mount a volume there, or raise "
#define SETID_REFUSED "set-uid and set-gid modes are refused: leave those bits out, or "

/* %0 stands for the denial's text, %1 and %2 for the words after it, and %p for the profile's name. */
static const struct cause {
	enum layer layer;
	const char *hint;
	const char *for_engine;    /* in its place, unless it is a sandbox; or NULL */
	const char *under_ceiling; /* in place of both, if the profile's limits are ceilings; or NULL */
} causes[] = {
	[DENIED_CALL] = { LAYER_SECCOMP,
	                  .hint = "profile %p refuses %1: do without it, or add %0 to the policy's seccomp.allow" },
	[DENIED_DEBUGGING] = { LAYER_SECCOMP,
	                       .hint = "profile %p refuses %1: for a debugger or a sanitizer, start the sandbox with "
	                               "--allow-debug; or add %0 to the policy's seccomp.allow" },
	[DENIED_CALL_BY_NAME] = { LAYER_SECCOMP,
	                          .hint = "profile %p refuses this call: do without it, or take %0 off seccomp.deny" },
	[DENIED_SETID_MODE] = { LAYER_SECCOMP, SETID_REFUSED "pass --waive seccomp",
	                        .for_engine = SETID_REFUSED "unset the policy's seccomp.denySetidModes" },
	[DENIED_OTHER_ABI] = { LAYER_SECCOMP,
	                       .hint = "only 64-bit native calls pass: use a native build, or pass --waive seccomp" },
	[DENIED_NEEDS_ROOT] = { LAYER_USER,
	                        .hint = "this needs root's capabilities, which profile %p never gives: start as the user "
	                                "that it changes to (USER, --user or runAsUser), or bypass the entry point" },
	[DENIED_UNNAMED_CALL] = { LAYER_SECCOMP,
	                          .hint = "profile %p refuses it: to see which, set the annotation io.runa.audit to true" },
	[DENIED_READ_ONLY] = { LAYER_FILESYSTEM,
	                       "the path is read-only: work on a copy in /workspace or /tmp, or share it with --rw",
	                       .for_engine =
	                               "the path is read-only: work in /tmp or a volume, add its directory to the policy's "
	                               "writable.paths, or use profile service for the home and the working directory" },
	[DENIED_READ_ONLY_OR_PROTECTED] = { LAYER_FILESYSTEM,
	                                    .hint = "the path is read-only: if it is in the workspace, pass --unprotect; otherwise work in /tmp, or share it with --rw" },
	[DENIED_NOEXEC] = { LAYER_FILESYSTEM,
	                    "programs cannot run from here: put it in /workspace, or pass --tmp-exec",
	                    .for_engine =
	                            "programs cannot run from here: put it in a volume, set the policy's scratch.exec, or use profile service" },
	[DENIED_NOEXEC_LIBRARY] = { LAYER_FILESYSTEM,
	                            "libraries cannot be loaded from here: put it in /workspace, or pass --tmp-exec",
	                            .for_engine =
	                                    "libraries cannot be loaded from here: put it in a volume, set the policy's scratch.exec, or use profile service" },
	[DENIED_MOVED_AWAY] = { LAYER_FILESYSTEM,
	                        .hint = "the path is protected, and was moved away: do without it, or pass --unprotect; it is in %1" },
	[DENIED_LEFT_OUT] = { LAYER_FILESYSTEM,
	                      .hint = "the path is protected, and commit will leave it out: do without it, or pass --unprotect" },
	[DENIED_NETWORK] = { LAYER_NETWORK,
	                     "the sandbox has no network: do without it, or name the host with --allow-host",
	                     .for_engine =
	                             "the container has no network: do without it, or name the host in the policy's allowHosts" },
	[DENIED_LOOPBACK] = { LAYER_NETWORK,
	                      .hint = "loopback is down: use a Unix socket, or set the policy's network.loopback" },

	[DENIED_NAME] = { LAYER_NETWORK, .hint = "this is not a host name, and cannot be allowed" },
	[DENIED_HOST] = { LAYER_NETWORK, "this %1 is not allowed: pass --allow-host %0",
	                  .for_engine = "this %1 is not allowed: add %0 to the profile's allowHosts" },
	[DENIED_SNI] = { LAYER_NETWORK,
	                 .hint = "port 443 carries only TLS that names the host which was looked up" },
	[DENIED_BY_RULE] = { LAYER_NETWORK,
	                     "--deny-host or the profile's denyHosts names it, which outranks whatever allows it: do without it",
	                     .for_engine =
	                             "runa update or the profile's denyHosts has denied it, which outranks whatever allows it: do without it" },
	[DENIED_NOT_TLS] = { LAYER_NETWORK,
	                     .hint = "this host is inspected, and so is reachable only over TLS that names it: use https" },
	[DENIED_ECH] = { LAYER_NETWORK,
	                 "it could hide another name: turn off Encrypted Client Hello in the client, or pass --allow-ech",
	                 .for_engine =
	                         "it could hide another name: turn off Encrypted Client Hello in the client, or set the profile's allowEch" },
	[DENIED_ESNI] = { LAYER_NETWORK, .hint = "it could hide another name: turn off ESNI in the client" },
	[DENIED_UNCHECKED] = { LAYER_NETWORK,
	                       "under * the upstream proxy gets only addresses that runa has checked: pass --allow-host %1",
	                       .for_engine =
	                               "under * the upstream proxy gets only addresses that runa has checked: add %1 to the profile's allowHosts" },
	[DENIED_ADDRESS] = { LAYER_NETWORK, "the name leads to %1: pass --allow-address %2",
	                     .for_engine = "the name leads to %1: add %2 to the profile's allowAddresses" },
	[DENIED_ADDRESS_FINAL] = { LAYER_NETWORK, .hint = "the name leads to %1: that can never be allowed" },
	[DENIED_PROXY_LIMIT] = { LAYER_NETWORK, .hint = "the relay's limit is fixed: use fewer" },
	[DENIED_PROXY_BUFFERS] = { LAYER_NETWORK, AT_BUFFER_LIMIT "pass a higher --memory",
	                           .for_engine = AT_BUFFER_LIMIT "raise that limit" },
	[DENIED_UNREACHABLE] = { LAYER_NETWORK,
	                         .hint = "it is allowed, but the relay could not connect: %1" },
	[DENIED_PROXY_GONE] = { LAYER_NETWORK,
	                        .hint = "no allowed host or inbound port works until the container is started anew" },
	[DENIED_INSPECTOR_GONE] = { LAYER_NETWORK,
	                            .hint = "no inspected host or upstream proxy works until the container is started anew" },
	[DENIED_PORT_BUFFERS] = { LAYER_NETWORK, AT_INBOUND_LIMIT "pass a higher --memory",
	                          .for_engine = AT_INBOUND_LIMIT "raise that limit" },
	[DENIED_PORT_LOOPBACK] = { LAYER_NETWORK,
	                           .hint = "clients from outside cannot reach it: have the server listen on 0.0.0.0 or ::" },

	[DENIED_PORT_TAKEN] = { LAYER_NETWORK, .hint = "the relay listens on port %1 for %2" },

	[DENIED_URL] = { LAYER_NETWORK, "no URL rule allows this request: pass --allow-url %1",
	                 .for_engine = "no URL rule allows this request: add %1 to the profile's allowUrls" },
	[DENIED_AMBIGUOUS] = { LAYER_NETWORK,
	                       .hint = "runa and the server could read such a request differently: send a well-formed one" },
	[DENIED_OTHER_HOST] = { LAYER_NETWORK,
	                        .hint = "the Host header must name the host and port that the connection was made to" },
	[DENIED_PROTOCOL] = { LAYER_NETWORK,
	                      .hint = "an inspected host carries only HTTP/1 requests and their responses: use those, or reach it by a name that has no secret and no URL rule" },
	[DENIED_CERTIFICATE] = { LAYER_NETWORK,
	                         "nothing was sent; if its CA is your own, pass --upstream-ca FILE: %1",
	                         .for_engine =
	                                 "nothing was sent; if its CA is your own, set the profile's upstreamCa: %1" },
	[DENIED_CA_UNTRUSTED] = { LAYER_NETWORK,
	                          .hint = "TLS to an inspected host ends at runa: have the client trust the file that SSL_CERT_FILE names" },
	[DENIED_EXCHANGE] = { LAYER_NETWORK, .hint = "nothing was refused: %1" },
	[DENIED_SECRET_VALUE] = { LAYER_NETWORK, .hint = "the request was not sent: %1" },

	[DENIED_CONTAINER_TIME] = { LAYER_TIMEOUT,
	                            "the sandbox ran out of time: raise its --timeout, or the policy's timeout",
	                            .for_engine =
	                                    "the container ran out of time: raise the policy's timeout, or io.runa.timeout" },
	[DENIED_IDLE_TIME] = { LAYER_TIMEOUT,
	                       .hint = "the sandbox had no exec for this long: start it with a longer --idle-timeout" },
	[DENIED_CONTAINER_MEMORY] = { LAYER_MEMORY,
	                              "use less memory, or start the sandbox with a higher --memory",
	                              .for_engine =
	                                      "use less memory, or raise the container's limit or the policy's limits.memory" },
	[DENIED_CONTAINER_PIDS] = { LAYER_PIDS,
	                            "run fewer at once, or start the sandbox with a higher --pids",
	                            .for_engine =
	                                    "run fewer at once, or raise the container's limit or the policy's limits.pids" },

	[DENIED_COMMAND_TIME] = { LAYER_TIMEOUT, .hint = OUT_OF_TIME "pass a longer --timeout" },
	[DENIED_PROFILE_TIME] = { LAYER_TIMEOUT, .hint = OUT_OF_TIME "raise the timeout of profile %p" },
	[DENIED_LEFT_RUNNING] = { LAYER_TIMEOUT,
	                          .hint = "under --timeout, what a command leaves running ends with it: start it with exec --detach" },
	[DENIED_COMMAND_MEMORY] = { LAYER_MEMORY, AT_MEMORY_LIMIT "start the sandbox with a higher --memory",
	                            AT_MEMORY_LIMIT "raise the container's memory limit",
	                            AT_MEMORY_LIMIT "raise it, up to limits.memory of profile %p" },
	[DENIED_COMMAND_PIDS] = { LAYER_PIDS, AT_PIDS_LIMIT "start the sandbox with a higher --pids",
	                          AT_PIDS_LIMIT "raise the container's pids limit",
	                          AT_PIDS_LIMIT "raise it, up to limits.pids of profile %p" },
	[DENIED_DISK_BYTES] = { LAYER_DISK,
	                        .hint = "the workspace ran out of space: write less, or start the sandbox with a higher --disk" },
	[DENIED_DISK_FILES] = { LAYER_DISK,
	                        .hint = "the workspace ran out of files: make fewer, or start the sandbox with a higher --disk" },
	[DENIED_SCRATCH_FULL] = { LAYER_DISK,
	                          .hint = "%1 is full: write less there, or start the sandbox with a higher --tmp-size" },
	[DENIED_LAYERS_FULL] = { LAYER_DISK, .hint = LAYERS_FULL "writable.size of profile %p" },
	[DENIED_LAYERS_FULL_AT_MEMORY] = { LAYER_DISK,
	                                   .hint = LAYERS_FULL
	                                   "the memory limit, of which they get half, up to writable.size" },
};

/* The calls that are refused only with some arguments. */
static const struct named_reason {
	const char *name, *refused;
} partly_refused[] = {
	{ "clone", "a new namespace" },        { "ioctl", "typing into a terminal" },
	{ "socket", "this kind of socket" },   { "socketpair", "this kind of socket" },
	{ "personality", "this personality" },
};

static const char *const with_modes[] = { "chmod", "fchmod", "fchmodat", "fchmodat2", "creat",
	                                  "open",  "openat", "mknod",    "mknodat" };

static const char *choose_hint(const struct cause *cause, const struct hint_context *context)
{
	if (cause->under_ceiling && context->profile->limits.ceiling)
		return cause->under_ceiling;
	return cause->for_engine && !context->sandbox ? cause->for_engine : cause->hint;
}

/* Only the table's text is searched for %, so the workload's words stay text. */
void event_deny(struct audit_event *event, const struct hint_context *context, enum denial_cause cause,
                const char *const words[3])
{
	autoarena struct oci_arena scratch = { 0 };
	enum denial_cause row =
		cause == DENIED_READ_ONLY && context->protects ? DENIED_READ_ONLY_OR_PROTECTED : cause;
	const char *rest = choose_hint(&causes[row], context), *hint = "";

	for (const char *mark; (mark = strchr(rest, '%')); rest = mark + 2)
		hint = mem_format(&scratch, "%s%.*s%s", hint, (int)(mark - rest), rest,
		                  mark[1] == 'p' ? context->profile->name : words[mark[1] - '0']);
	event_make(event, causes[cause].layer, words[0], mem_format(&scratch, "%s%s", hint, rest));
}

void event_deny_layers(struct audit_event *event, const struct hint_context *context, uint64_t cap,
                       bool files)
{
	autoarena struct oci_arena scratch = { 0 };

	EVENT_DENY(event, context,
	           cap < context->profile->writable_size ? DENIED_LAYERS_FULL_AT_MEMORY : DENIED_LAYERS_FULL,
	           files ? mem_format(&scratch, "%" PRIu64 " files", writable_file_cap(cap))
	                 : quantity_format_bytes(&scratch, cap));
}

bool hint_offers_debugging(const struct hint_context *context, const char *name)
{
	const struct profile *profile = context->profile;

	return context->sandbox && !profile->seccomp.debug && !profile_refuses_debugging(profile) &&
	       syscall_is_for_debugging(name) && !oci_strings_contain(&profile->seccomp.deny, name);
}

void event_deny_call(struct audit_event *event, const struct hint_context *context, const char *name)
{
	enum denial_cause cause = DENIED_CALL;
	const char *refused = "this call";

	FOR_EACH_ROW (call, partly_refused)
		if (text_equal(call->name, name))
			refused = call->refused;
	FOR_EACH_ROW (call, with_modes)
		if (text_equal(*call, name))
			cause = DENIED_SETID_MODE;
	if (hint_offers_debugging(context, name))
		cause = DENIED_DEBUGGING;
	if (root_call_find(name))
		cause = DENIED_NEEDS_ROOT;
	if (oci_strings_contain(&context->profile->seccomp.deny, name))
		cause = DENIED_CALL_BY_NAME;
	EVENT_DENY(event, context, cause, name, refused);
}
