/* The partial order of profiles, which decides what a rule or an annotation may choose. */
#include "policy/profile.h"

#include "base/list.h"
#include "policy/addresses.h"
#include "policy/egress.h"
#include "policy/ports.h"
#include "policy/writable.h"

static bool is_subset(const struct oci_strings *part, const struct oci_strings *whole)
{
	FOR_EACH (item, *part)
		if (!oci_strings_contain(whole, *item))
			return false;
	return true;
}

/* Zero is no limit. */
static bool exceeds(uint64_t limit, uint64_t base)
{
	return base && (!limit || limit > base);
}

static bool has_larger_share(const struct profile *a, const struct profile *b, enum share share)
{
	return exceeds(a->shares.of[share].value, b->shares.of[share].value);
}

const char *profile_looser_cell(const struct profile *profile, const struct profile *base)
{
	const struct profile *a = profile, *b = base;
	const uint32_t scratch = CONTROL_BIT(CONTROL_READONLY) | CONTROL_BIT(CONTROL_USER);
	const char *egress_key = egress_looser_key(a, b);
	const struct {
		const char *key;
		uint32_t controls; /* the cell binds if base has any of them */
		bool looser;
	} cells[] = {
		{ "network.loopback", CONTROL_BIT(CONTROL_NETWORK), a->loopback && !b->loopback },
		{ "network.isolateExec", CONTROL_BIT(CONTROL_NETWORK), !a->isolate_exec && b->isolate_exec },
		{ egress_key, CONTROL_BIT(CONTROL_NETWORK), egress_key },
		{ "allowAddresses", CONTROL_BIT(CONTROL_NETWORK),
		  addresses_first_beyond(&a->allow_addresses, &b->allow_addresses) },
		{ "allowPorts", CONTROL_BIT(CONTROL_NETWORK),
		  ports_first_beyond(&a->allow_ports, &b->allow_ports) },
		/* Another id owns other files, so no id is tighter than another. */
		{ "user.uid", CONTROL_BIT(CONTROL_USER), a->uid != b->uid },
		{ "user.gid", CONTROL_BIT(CONTROL_USER), a->gid != b->gid },
		{ "capabilities.keep", CONTROL_BIT(CONTROL_CAPABILITIES),
		  !is_subset(&a->capabilities, &b->capabilities) },
		{ "scratch.size", scratch, a->scratch_size > b->scratch_size },
		{ "scratch.exec", scratch, a->scratch_exec && !b->scratch_exec },
		{ "readonly.tmpNoexec", CONTROL_BIT(CONTROL_READONLY), !a->tmp_noexec && b->tmp_noexec },
		{ "writable.paths", CONTROL_BIT(CONTROL_READONLY),
		  writable_first_beyond(&a->writable_paths, &b->writable_paths) },
		{ "writable.size", CONTROL_BIT(CONTROL_READONLY),
		  a->writable_paths.len && a->writable_size > b->writable_size },
		{ "devices.allow", CONTROL_BIT(CONTROL_DEVICES),
		  devices_first_beyond(&a->devices, &b->devices) },
		{ "seccomp.kill", CONTROL_BIT(CONTROL_SECCOMP), !a->seccomp.kill && b->seccomp.kill },
		{ "seccomp.denySetidModes", CONTROL_BIT(CONTROL_SECCOMP),
		  !a->seccomp.deny_setid_modes && b->seccomp.deny_setid_modes },
		{ "seccomp.allow", CONTROL_BIT(CONTROL_SECCOMP),
		  !is_subset(&a->seccomp.allow, &b->seccomp.allow) },
		{ "seccomp.deny", CONTROL_BIT(CONTROL_SECCOMP),
		  !is_subset(&b->seccomp.deny, &a->seccomp.deny) },
		{ "landlock.required", CONTROL_BIT(CONTROL_LANDLOCK),
		  !a->landlock_required && b->landlock_required },
		{ "limits.memory", CONTROL_BIT(CONTROL_LIMITS), exceeds(a->limits.memory, b->limits.memory) },
		{ "limits.swap", CONTROL_BIT(CONTROL_LIMITS), a->limits.swap > b->limits.swap },
		{ "limits.pids", CONTROL_BIT(CONTROL_LIMITS), exceeds(a->limits.pids, b->limits.pids) },
		{ "limits.cpus", CONTROL_BIT(CONTROL_LIMITS),
		  exceeds(a->limits.millicpus, b->limits.millicpus) },
		{ "limits.ceiling", CONTROL_BIT(CONTROL_LIMITS), !a->limits.ceiling && b->limits.ceiling },
		{ "shares.inotifyInstances", CONTROL_BIT(CONTROL_NAMESPACES),
		  has_larger_share(a, b, SHARE_INOTIFY_INSTANCES) },
		{ "shares.inotifyWatches", CONTROL_BIT(CONTROL_NAMESPACES),
		  has_larger_share(a, b, SHARE_INOTIFY_WATCHES) },
		{ "shares.pendingSignals", CONTROL_BIT(CONTROL_NAMESPACES),
		  has_larger_share(a, b, SHARE_PENDING_SIGNALS) },
		{ "shares.messageQueueBytes", CONTROL_BIT(CONTROL_NAMESPACES),
		  has_larger_share(a, b, SHARE_MESSAGE_QUEUE_BYTES) },
		{ "shares.ptys", CONTROL_BIT(CONTROL_NAMESPACES), has_larger_share(a, b, SHARE_PTYS) },
	};

	for (enum control control = 0; control < CONTROL_COUNT; control++)
		if (profile_has(base, control) && !profile_has(profile, control))
			return control_name(control);
	FOR_EACH_ROW (cell, cells)
		if (cell->looser && (base->controls & cell->controls))
			return cell->key;
	if (base->audit && !profile->audit)
		return "audit";
	return exceeds(profile->timeout_ms, base->timeout_ms) ? "timeout" : NULL;
}
