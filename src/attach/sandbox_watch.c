#include "attach/sandbox_watch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "policy/egress.h"
#include "policy/tighten.h"

#define SNMP_LIMIT 4096

/* NOLINTNEXTLINE(bugprone-suspicious-missing-comma) */
static const char *const scratch_paths[] = { TIGHTEN_TMP, ACCOUNT_HOME, "/dev/shm", "/run", "/workspace" };

/* Unless a share has taken its place. */
static bool is_scratch(const struct oci_config *config, const char *path)
{
	FOR_EACH (mount, config->mounts)
		if (text_equal(mount->destination, path))
			return text_equal(mount->type, "tmpfs");
	return false;
}

static void watch_scratch(struct sandbox_watch *watch, int process_fd)
{
	struct container *container = watch->container;
	autoclose int root_fd = openat(process_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct error problem;

	FOR_EACH_ROW (path, scratch_paths) {
		if (root_fd < 0 || !is_scratch(container->config, *path))
			continue;

		int fd = inroot_open_literal(root_fd, *path, O_PATH | O_DIRECTORY, &problem);
		if (fd < 0)
			log_debug("a full %s will not be reported: %s", *path, problem.message);
		else
			LIST_APPEND(container->runtime->arena, watch->scratch, { *path, { .fd = fd } });
	}
	FOR_EACH (scratch, watch->scratch)
		shortage_sampler_start(&scratch->sampler, &container->loop);
}

/* The second "Udp:" line of /proc/net/snmp has the values, of which NoPorts is the second. */
static uint64_t count_unanswered(int snmp_fd)
{
	autoarena struct oci_arena scratch = { 0 };
	char text[SNMP_LIMIT] = "";
	const char *names = pread(snmp_fd, text, sizeof(text) - 1, 0) > 0 ? strstr(text, "\nUdp: ") : NULL;
	const char *values = names ? strstr(names + 1, "\nUdp: ") : NULL;
	struct oci_strings words = text_split(&scratch, values ? values : "", " \n");
	uint64_t count;

	return words.len > 2 && text_to_u64(words.items[2], &count) ? count : 0;
}

/*
 * With no resolv.conf, resolvers ask 127.0.0.1:53, where nothing listens. With an allowed host the proxy
 * reports each name, and the audit sees the call itself.
 */
static void watch_lookups(struct sandbox_watch *watch, int process_fd)
{
	const struct profile *profile = watch->container->record->profile;

	if (!profile_enforces(profile, CONTROL_NETWORK) || !profile->loopback || profile->isolate_exec ||
	    profile_has_hosts(profile) || profile->audit)
		return;
	watch->snmp_fd = openat(process_fd, "net/snmp", O_RDONLY | O_CLOEXEC);
	if (watch->snmp_fd >= 0 && !watch->container->starting.spec) /* a new namespace has counted nothing */
		watch->unanswered = count_unanswered(watch->snmp_fd);
}

/* Before the command starts, since a sandbox's init then becomes non-dumpable. */
void sandbox_watch_begin(struct container *container, struct sandbox_watch *watch)
{
	if (!container->record->sandbox)
		return;

	autoclose int process_fd =
		open(mem_format(container->runtime->arena, "/proc/%d", container->record->pid),
	             O_PATH | O_DIRECTORY | O_CLOEXEC);
	*watch = (struct sandbox_watch){ container, .snmp_fd = -1 };
	watch_scratch(watch, process_fd);
	watch_lookups(watch, process_fd);
}

/* What an earlier command filled is put down to this one only if it failed. */
static void conclude_scratch(struct scratch_watch *scratch, bool failed, struct audit_sink *sink)
{
	autoarena struct oci_arena arena = { 0 };
	struct shortage_sampler *sampler = &scratch->sampler;
	struct audit_event event;
	struct statvfs usage;

	shortage_sample(sampler);
	if (!(sampler->count.bytes || (sampler->state.bytes && failed)) || fstatvfs(sampler->fd, &usage) < 0)
		return;
	EVENT_DENY(&event, &sink->hints, DENIED_SCRATCH_FULL,
	           mem_format(&arena, "%s in %s",
	                      quantity_format_bytes(&arena, usage.f_blocks * usage.f_frsize), scratch->path),
	           scratch->path);
	event.count = sampler->count.bytes ? sampler->count.bytes : 1;
	audit_emit(sink, &event);
}

void sandbox_watch_conclude(struct sandbox_watch *watch, bool failed, struct audit_sink *sink)
{
	struct audit_event event;

	if (!watch->container)
		return;
	FOR_EACH (scratch, watch->scratch)
		conclude_scratch(scratch, failed, sink);

	uint64_t unanswered = watch->snmp_fd < 0 ? 0 : count_unanswered(watch->snmp_fd);
	if (unanswered <= watch->unanswered)
		return;
	EVENT_DENY(&event, &sink->hints, DENIED_NETWORK, UNANSWERED_LOOKUP);
	event.count = unanswered - watch->unanswered;
	audit_emit(sink, &event);
}

void sandbox_watch_close(struct sandbox_watch *watch)
{
	if (!watch->container)
		return;
	FOR_EACH (scratch, watch->scratch) {
		loop_remove(&watch->container->loop, &scratch->sampler.timer);
		fd_close(&scratch->sampler.fd);
	}
	fd_close(&watch->snmp_fd);
}
