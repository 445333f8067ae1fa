#include "verify/verify.h"

#include "base/list.h"
#include "base/text.h"

const char *verify_status_name(enum verify_status result)
{
	static const char *const names[] = { "ok", "drift", "waived", "off", "pending", "unknown" };

	return names[result];
}

const char *verifier_name_task(const struct verifier *v, const struct task *task)
{
	const char *process = mem_format(v->arena, "process %u (%s)", task->pid, task->name);

	return task->tid == task->pid ? process : mem_format(v->arena, "thread %u of %s", task->tid, process);
}

static const char *list_or(const struct verifier *v, const struct oci_strings *words, const char *none)
{
	return words->len ? text_join(v->arena, words, " ") : none;
}

static void verify_proxy(struct verifier *v)
{
	const char *ports = list_or(v, &v->profile->host_ports, NULL);

	if (v->seen->proxy_is_gone)
		DRIFT(v,
		      "the relay has ended, so its hosts and ports are closed until the container is started anew");
	if (!ports)
		return;
	v->verification.demanded = mem_format(v->arena, "%s; host ports %s", v->verification.demanded, ports);
	v->verification.found =
		mem_format(v->arena, "%s; the host's loopback is open on %s", v->verification.found, ports);
}

static void verify_inspector(struct verifier *v)
{
	if (!v->container->record->inspector)
		return;
	if (v->seen->inspector_is_gone)
		DRIFT(v,
		      "runa-http has ended, so its hosts cannot be reached until the container is started anew");
	else if (v->seen->secret_reader_is_gone)
		DRIFT(v,
		      "the reader of the secrets' files has ended, so those cannot be used until the container is started anew");
	v->verification.demanded = mem_format(v->arena, "%s; runa-http", v->verification.demanded);
	v->verification.found = mem_format(v->arena, "%s; runa-http runs", v->verification.found);
}

static void verify_network(struct verifier *v)
{
	bool up = false;

	FOR_EACH (network, v->seen->networks) {
		const char *who = verifier_name_task(v, network->task);

		up |= network->loopback_up;
		if (network->task->namespaces[SEEN_NETWORK] == v->seen->own_namespaces[SEEN_NETWORK])
			DRIFT(v, "%s is in the host's network namespace", who);
		else if (network->others.len)
			DRIFT(v, "%s has the link %s", who, text_join(v->arena, &network->others, ", "));
		else if (network->loopback_up && !v->profile->loopback)
			DRIFT(v, "lo has been raised for %s", who);
	}
	v->verification.demanded = v->profile->loopback ? "only lo" : "only lo, down";
	v->verification.found = up ? "only lo, up" : "only lo, down";
	verify_proxy(v);
	verify_ports(v);
	verify_inspector(v);
}

/* Where the filter lets a process change its namespaces, it may have any but the host's. */
static bool may_change_namespaces(const struct profile *profile)
{
	return !profile_enforces(profile, CONTROL_SECCOMP) ||
	       oci_strings_contain(&profile->seccomp.allow, "setns") ||
	       oci_strings_contain(&profile->seccomp.allow, "unshare");
}

static void judge_namespaces(struct verifier *v, const struct task *task, const struct task *first)
{
	struct oci_strings hosts = { 0 };

	for (enum seen_namespace kind = 0; kind < SEEN_NAMESPACES; kind++)
		if (task->namespaces[kind] == v->seen->own_namespaces[kind] &&
		    (kind != SEEN_NETWORK || profile_forbids_host_network(v->profile)))
			LIST_APPEND(v->arena, hosts, seen_namespace_name(kind));
	if (hosts.len)
		DRIFT(v, "%s has the host's %s", verifier_name_task(v, task),
		      text_join(v->arena, &hosts, ", "));
	else if (task->namespaces[SEEN_MOUNT] != first->namespaces[SEEN_MOUNT] &&
	         !may_change_namespaces(v->profile))
		DRIFT(v, "%s has another mount namespace", verifier_name_task(v, task));
}

static void verify_namespaces(struct verifier *v)
{
	const struct task *first = NULL;
	size_t hidden = 0;

	FOR_EACH (task, v->seen->tasks) {
		if (!task->namespaces[SEEN_MOUNT]) {
			hidden++;
			continue;
		}
		first = first ? first : task;
		judge_namespaces(v, task, first);
	}
	v->verification.demanded = "none of the host's";
	v->verification.found = hidden ? mem_format(v->arena, "only root may see those of %zu of %zu threads",
	                                            hidden, v->seen->tasks.len)
	                               : "none of the host's";
	if (!first)
		v->verification.result = VERIFY_UNKNOWN;
	verify_shares(v);
}

static bool has_host_root(const struct oci_u32s *ids, const struct oci_id_mappings *map)
{
	FOR_EACH (id, *ids) {
		if (!map->len && *id == 0)
			return true;
		FOR_EACH (range, *map)
			if (range->host_id == 0 && range->container_id == *id)
				return true;
	}
	return false;
}

static void verify_user(struct verifier *v)
{
	const struct host_facts *host = &v->container->runtime->host;
	struct oci_strings uids = { 0 };

	FOR_EACH (task, v->seen->tasks) {
		if (has_host_root(&task->uids, &host->uid_map))
			DRIFT(v, "%s is the host's root", verifier_name_task(v, task));
		else if (has_host_root(&task->gids, &host->gid_map))
			DRIFT(v, "%s has the host's group 0", verifier_name_task(v, task));
		FOR_EACH (uid, task->uids) {
			const char *text = mem_format(v->arena, "%u", *uid);

			if (!oci_strings_contain(&uids, text))
				LIST_APPEND(v->arena, uids, text);
		}
	}
	v->verification.demanded = "not the host's root";
	v->verification.found = mem_format(v->arena, "uid %s", list_or(v, &uids, "unknown"));
}

static const char *describe_excess(const struct verifier *v, uint64_t set)
{
	struct oci_strings names = caps_names(v->arena, set), excess = { 0 };

	FOR_EACH (name, names)
		if (!oci_strings_contain(&v->profile->capabilities, *name))
			LIST_APPEND(v->arena, excess, *name);
	return excess.len > 2 ? mem_format(v->arena, "%s and %zu more", excess.items[0], excess.len - 1)
	                      : list_or(v, &excess, NULL);
}

static void verify_capabilities(struct verifier *v)
{
	uint64_t all = 0;

	FOR_EACH (task, v->seen->tasks) {
		const struct caps *caps = &task->caps;
		uint64_t held =
			task->waiting ? 0
				      : caps->permitted | caps->effective | caps->inheritable | caps->ambient;
		const char *excess = describe_excess(v, held), *bounding = describe_excess(v, caps->bounding);

		all |= held | caps->bounding;
		if (excess)
			DRIFT(v, "%s has %s", verifier_name_task(v, task), excess);
		else if (bounding)
			DRIFT(v, "%s has %s in its bounding set", verifier_name_task(v, task), bounding);
	}

	struct oci_strings names = caps_names(v->arena, all);
	size_t most = v->profile->capabilities.len;
	v->verification.demanded = most ? mem_format(v->arena, "only the profile's %zu", most) : "none";
	v->verification.found = list_or(v, &names, "none");
}

static void verify_no_new_privileges(struct verifier *v)
{
	FOR_EACH (task, v->seen->tasks)
		if (!task->waiting && !task->no_new_privs)
			DRIFT(v, "%s can gain privileges", verifier_name_task(v, task));
	v->verification.demanded = v->verification.found = "set";
}

static void verify_seccomp(struct verifier *v)
{
	FOR_EACH (task, v->seen->tasks)
		if (!task->waiting && !task->filtered)
			DRIFT(v, "%s has no filter", verifier_name_task(v, task));
	v->verification.demanded = "a filter";
	v->verification.found = "a filter; its rules are not read";
}

static void verify_landlock(struct verifier *v)
{
	v->verification.demanded = v->profile->landlock_required ? "required" : "if the kernel has it";
	v->verification.found = v->container->record->landlock
	                                ? "applied by runa; the kernel does not show it"
	                                : "not applied: the kernel lacked it at create";
	v->verification.result = VERIFY_UNKNOWN;
}

static const struct {
	void (*judge)(struct verifier *v);
	bool at_start; /* a created container does not have it yet */
} verifiers[CONTROL_COUNT] = {
	[CONTROL_NETWORK] = { verify_network, true },
	[CONTROL_NAMESPACES] = { verify_namespaces, false },
	[CONTROL_USER] = { verify_user, false },
	[CONTROL_CAPABILITIES] = { verify_capabilities, true },
	[CONTROL_NO_NEW_PRIVILEGES] = { verify_no_new_privileges, true },
	[CONTROL_READONLY] = { verify_readonly, false },
	[CONTROL_MOUNTS] = { verify_mounts, false },
	[CONTROL_DEVICES] = { verify_devices, false },
	[CONTROL_SECCOMP] = { verify_seccomp, true },
	[CONTROL_LANDLOCK] = { verify_landlock, true },
	[CONTROL_LIMITS] = { verify_limits, false },
};

struct verification verify_control(const struct container *container, const struct inspection *seen,
                                   enum control control)
{
	const struct profile *profile = container->record->profile;
	struct verifier v = { container->runtime->arena, container, profile, container->config,
		              .seen = seen };

	if (!profile_enforces(profile, control))
		return (struct verification){ .result = profile_has(profile, control) ? VERIFY_WAIVED
			                                                              : VERIFY_OFF };
	verifiers[control].judge(&v);
	if (v.verification.drifts.len) {
		v.verification.result = VERIFY_DRIFT;
		v.verification.found = v.verification.drifts.items[0];
	} else if (verifiers[control].at_start && seen->tasks.items[0].waiting) {
		v.verification.result = VERIFY_PENDING;
		v.verification.found = "applied at start";
	}
	return v.verification;
}
