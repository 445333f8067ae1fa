#include "container/pod.h"

#include <errno.h>

#include "base/list.h"
#include "base/text.h"
#include "config/sysctl.h"
#include "config/validate.h"
#include "container/container.h"
#include "ns/pod_sysctls.h"
#include "policy/egress.h"
#include "policy/pod.h"

static bool is_network_of(const struct container *container, const char *path)
{
	return container->pidfd >= 0 &&
	       text_equal(path,
	                  mem_format(container->runtime->arena, "/proc/%d/ns/net", container->record->pid));
}

const char *pod_network(const struct runtime *runtime, const char *path)
{
	struct oci_strings ids = { 0 };
	struct error ignored;

	if (!text_after(path, "/proc/") || state_dir_list(runtime->arena, runtime->root, &ids, &ignored) < 0)
		return path;
	FOR_EACH (id, ids) {
		autocontainer struct container other = CONTAINER_CLOSED;

		if (container_open(runtime, *id, STATE_UNLOCKED, &other, &ignored) == 0 &&
		    is_network_of(&other, path) && other.record->requested_network)
			return other.record->requested_network;
	}
	return path;
}

/*
 * The annotation only says where to look: that container counts if it has the network which the member asks
 * for. CRI-O usually runs no pause container, and sets the sysctls in the namespace itself.
 */
static int find_sysctls(const struct runtime *runtime, const struct container_spec *spec,
                        const struct oci_namespace *network, struct oci_pairs *sysctls, struct error *err)
{
	autocontainer struct container pause = CONTAINER_CLOSED;
	const char *id = pod_pause_id(spec->config);
	bool gets_own = profile_enforces(spec->profile, CONTROL_NETWORK);

	if (!id || config_validate_id(id, err) < 0)
		return 0;
	if (container_open(runtime, id, STATE_UNLOCKED, &pause, err) == 0) {
		const char *requested = pause.record->requested_network;

		/* A pause container that joined the pod's namespace has set them there. */
		if (is_network_of(&pause, network->path) || text_equal(network->path, requested)) {
			if (gets_own || requested)
				*sysctls = pause.record->extras->network_sysctls;
			return 0;
		}
	} else if (err->kind != ERROR_NOT_FOUND) {
		return fail_context(err, "the pod's pause container");
	}
	if (!gets_own || ns_leads_to_host(network) ||
	    pod_sysctls_read(runtime->arena, network->path, spec->config->linux_->uid_mappings.len > 0,
	                     sysctls, err) == 0)
		return 0;
	return err->errnum == ENOENT ? 0 : -1;
}

int pod_inherit_sysctls(const struct runtime *runtime, struct container_spec *spec, struct changes *changes,
                        struct error *err)
{
	const struct oci_namespace *network = oci_config_namespace(spec->config, "network");
	struct oci_pairs *own = &spec->config->linux_->sysctl, inherited = { 0 };
	struct oci_arena *arena = runtime->arena;

	if (!spec->profile->controls || !network || text_empty(network->path) ||
	    pod_claims_pause(spec->config))
		return 0;
	if (find_sysctls(runtime, spec, network, &inherited, err) < 0) {
		LIST_APPEND(arena, *changes,
		            { CONTROL_NETWORK, true, "linux.sysctl", mem_strdup(arena, err->message) });
		return -1;
	}
	FOR_EACH (sysctl, inherited) {
		if (sysctls_have(own, sysctl_path(arena, sysctl->key)))
			continue;
		LIST_APPEND(arena, *own, *sysctl);
		LIST_APPEND(
			arena, *changes,
			{ CONTROL_NETWORK, false, "linux.sysctl",
		          mem_format(arena, "%s=%s is added, from the pod", sysctl->key, sysctl->value) });
	}
	return 0;
}

void pod_spare_pause(struct oci_arena *arena, struct container_spec *spec)
{
	const struct oci_process *process = spec->config->process;
	struct profile *profile = spec->profile;

	/* A startContainer hook is a program of the image. */
	if (!pod_claims_pause(spec->config) || spec->config->hooks->start_container.len ||
	    !(profile->timeout_ms || profile->audit || profile_has_hosts(profile)))
		return;
	profile->timeout_ms = 0;
	profile->audit = false;
	profile_drop_egress(profile);
	spec->extras.pause = true;
	LIST_APPEND(
		arena, spec->changes,
		{ CONTROL_NAMESPACES, false, "process.args",
	          "are not run: runa idles as the pod's pause container, with no timeout, audit or allowed hosts" });
	if (!text_empty(process->apparmor_profile) || !text_empty(process->selinux_label))
		LIST_APPEND(
			arena, spec->changes,
			{ CONTROL_NAMESPACES, false, "process",
		          "its AppArmor profile or SELinux label would come with execve, so the pause container keeps runa's" });
}
