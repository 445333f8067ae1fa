#include "policy/policy_profile.h"

#include <inttypes.h>
#include <string.h>
#include <sys/capability.h>

#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"
#include "policy/egress.h"
#include "policy/ports.h"
#include "policy/suggest.h"
#include "policy/syscalls.h"
#include "policy/upstream.h"
#include "policy/writable.h"

#define KEY(member, name, ...) OCI_FIELD(struct profile_section, member, name, __VA_ARGS__)
#define QUANTITY(member, name) KEY(member, name, OCI_STRING, .flags = OCI_NUMBER_AS_TEXT)
#define ENFORCE KEY(enforce, "enforce", OCI_OPT_BOOL)
#define SECTION(name, ...)                                                                                   \
	static const struct oci_field name##_fields[] = { __VA_ARGS__ };                                     \
	static const struct oci_type name##_type = OCI_TYPE(struct profile_section, name##_fields)

SECTION(plain, ENFORCE);
SECTION(network, ENFORCE, KEY(loopback, "loopback", OCI_OPT_BOOL),
        KEY(isolate_exec, "isolateExec", OCI_OPT_BOOL));
SECTION(user, ENFORCE, KEY(uid, "uid", OCI_OPT_U32), KEY(gid, "gid", OCI_OPT_U32));
SECTION(capabilities, ENFORCE, KEY(keep, "keep", OCI_STRINGS));
SECTION(readonly, ENFORCE, KEY(tmp_noexec, "tmpNoexec", OCI_OPT_BOOL));
SECTION(devices, ENFORCE, KEY(allow, "allow", OCI_STRINGS));
SECTION(seccomp, ENFORCE, KEY(kill, "kill", OCI_OPT_BOOL),
        KEY(deny_setid_modes, "denySetidModes", OCI_OPT_BOOL), KEY(allow, "allow", OCI_STRINGS),
        KEY(deny, "deny", OCI_STRINGS));
SECTION(landlock, ENFORCE, KEY(required, "required", OCI_OPT_BOOL));
SECTION(limits, ENFORCE, QUANTITY(memory, "memory"), QUANTITY(swap, "swap"), QUANTITY(pids, "pids"),
        QUANTITY(cpus, "cpus"), KEY(ceiling, "ceiling", OCI_OPT_BOOL));
SECTION(scratch, QUANTITY(size, "size"), KEY(exec, "exec", OCI_OPT_BOOL));
SECTION(writable, KEY(paths, "paths", OCI_STRINGS), QUANTITY(size, "size"));

#define CONTROL_KEY(control, name, section)                                                                  \
	[control] = OCI_FIELD(struct profile_entry, controls[control], name, OCI_OBJECT,                     \
	                      .type = &section##_type)

static const struct oci_field entry_fields[] = {
	CONTROL_KEY(CONTROL_NETWORK, "network", network),
	CONTROL_KEY(CONTROL_NAMESPACES, "namespaces", plain),
	CONTROL_KEY(CONTROL_USER, "user", user),
	CONTROL_KEY(CONTROL_CAPABILITIES, "capabilities", capabilities),
	CONTROL_KEY(CONTROL_NO_NEW_PRIVILEGES, "no-new-privileges", plain),
	CONTROL_KEY(CONTROL_READONLY, "readonly", readonly),
	CONTROL_KEY(CONTROL_MOUNTS, "mounts", plain),
	CONTROL_KEY(CONTROL_DEVICES, "devices", devices),
	CONTROL_KEY(CONTROL_SECCOMP, "seccomp", seccomp),
	CONTROL_KEY(CONTROL_LANDLOCK, "landlock", landlock),
	CONTROL_KEY(CONTROL_LIMITS, "limits", limits),
	[CONTROL_COUNT] =
		OCI_FIELD(struct profile_entry, scratch, "scratch", OCI_OBJECT, .type = &scratch_type),
	OCI_FIELD(struct profile_entry, shares, "shares", OCI_OBJECT, .type = &shares_type),
	OCI_FIELD(struct profile_entry, extends, "extends", OCI_STRING),
	OCI_FIELD(struct profile_entry, timeout, "timeout", OCI_STRING, .flags = OCI_NUMBER_AS_TEXT),
	OCI_FIELD(struct profile_entry, audit, "audit", OCI_OPT_BOOL),
	OCI_FIELD(struct profile_entry, allow_hosts, "allowHosts", OCI_STRINGS),
	OCI_FIELD(struct profile_entry, allow_addresses, "allowAddresses", OCI_STRINGS),
	OCI_FIELD(struct profile_entry, deny_hosts, "denyHosts", OCI_STRINGS),
	OCI_FIELD(struct profile_entry, allow_urls, "allowUrls", OCI_STRINGS),
	OCI_FIELD(struct profile_entry, secrets, "secrets", OCI_OBJECTS, .type = &secret_type),
	OCI_FIELD(struct profile_entry, upstream_proxy, "upstreamProxy", OCI_STRING),
	OCI_FIELD(struct profile_entry, upstream_ca, "upstreamCa", OCI_STRING),
	OCI_FIELD(struct profile_entry, allow_ech, "allowEch", OCI_OPT_BOOL),
	OCI_FIELD(struct profile_entry, allow_ports, "allowPorts", OCI_STRINGS),
	OCI_FIELD(struct profile_entry, writable, "writable", OCI_OBJECT, .type = &writable_type),
};
const struct oci_type profile_entry_type = OCI_TYPE(struct profile_entry, entry_fields);

/* Far beyond any machine, and low enough that sums and products of limits cannot overflow. */
#define MAX_BYTES ((uint64_t)1 << 60)
#define MAX_PIDS 4194304
#define MAX_MILLICPUS 100000000
#define MAX_TIMEOUT_MS ((uint64_t)1 << 40)

static int parse_count(const char *text, uint64_t *count, struct error *err)
{
	return text_to_u64(text, count) ? 0 : fail(err, "\"%s\" is not a whole number, such as 512", text);
}

static const struct quantity {
	int (*parse)(const char *text, uint64_t *value, struct error *err);
	uint64_t least, most;
	const char *range;
	bool may_be_unlimited;
} memory_quantity = { quantity_bytes, 1 << 20, MAX_BYTES, "1Mi or more", true },
  swap_quantity = { quantity_bytes, 0, MAX_BYTES, "0 or more", false },
  scratch_quantity = { quantity_bytes, 4096, MAX_BYTES, "4Ki or more", false },
  writable_quantity = { quantity_bytes, WRITABLE_MIN_SIZE, MAX_BYTES, "1Mi or more", false },
  pids_quantity = { parse_count, 1, MAX_PIDS, "1 to 4194304", true },
  cpus_quantity = { quantity_millicpus, 10, MAX_MILLICPUS, "0.01 to 100000", true },
  timeout_quantity = { quantity_milliseconds, 1, MAX_TIMEOUT_MS, "1ms or more", true };

static int set_quantity(const char *key, const char *text, const struct quantity *quantity, uint64_t *cell,
                        struct error *err)
{
	if (!text)
		return 0;
	if (quantity->may_be_unlimited && text_equal(text, "unlimited")) {
		*cell = 0;
		return 0;
	}
	if (quantity->parse(text, cell, err) < 0)
		return fail_context(err, "%s", key);
	if (*cell < quantity->least || *cell > quantity->most)
		return fail(err, "%s: %s is out of range; give %s%s", key, text, quantity->range,
		            quantity->may_be_unlimited ? ", or \"unlimited\"" : "");
	return 0;
}

static void set_flag(struct oci_bool flag, bool *cell)
{
	if (flag.set)
		*cell = flag.value;
}

static int set_id(const char *key, struct oci_u32 id, uint32_t *cell, struct error *err)
{
	if (!id.set)
		return 0;
	if (id.value == 0 || id.value == UINT32_MAX)
		return fail(err, "%s: must be an unprivileged id; to keep root, set user.enforce to false",
		            key);
	*cell = id.value;
	return 0;
}

static int set_capabilities(const struct oci_strings *keep, struct profile *profile, struct error *err)
{
	FOR_EACH (name, *keep) {
		cap_value_t number;
		/* libcap also takes numbers and lower case, which no bundle's names would equal. */
		if (!text_after(*name, "CAP_") || (*name)[strspn(*name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] ||
		    cap_from_name(*name, &number) < 0)
			return fail(err, "capabilities.keep: \"%s\" is not a capability, such as CAP_CHOWN",
			            *name);
	}
	if (keep->items)
		profile->capabilities = *keep;
	return 0;
}

static int set_devices(struct oci_arena *arena, const struct oci_strings *allow, struct profile *profile,
                       struct error *err)
{
	const struct oci_strings *known = &profile_builtin(arena, "agent")->devices;

	if (allow->items && devices_set(arena, allow, known, &profile->devices, err) < 0)
		return fail_context(err, "devices.allow");
	return 0;
}

/* Adds calls to one list and takes them off the other, so that a profile overrides the one it extends. */
static int move_calls(struct oci_arena *arena, const char *key, const struct oci_strings *calls,
                      struct oci_strings *to, struct oci_strings *from, struct error *err)
{
	struct oci_strings left = { 0 };

	FOR_EACH (call, *calls) {
		if (!syscall_known(*call))
			return fail(err, "%s: unknown system call \"%s\"", key, *call);
		if (!oci_strings_contain(to, *call))
			LIST_APPEND(arena, *to, *call);
	}
	FOR_EACH (call, *from)
		if (!oci_strings_contain(calls, *call))
			LIST_APPEND(arena, left, *call);
	*from = left;
	return 0;
}

static int set_seccomp(struct oci_arena *arena, const struct profile_section *keys,
                       struct profile_seccomp *seccomp, struct error *err)
{
	set_flag(keys->kill, &seccomp->kill);
	set_flag(keys->deny_setid_modes, &seccomp->deny_setid_modes);
	if (move_calls(arena, "seccomp.allow", &keys->allow, &seccomp->allow, &seccomp->deny, err) < 0)
		return -1;
	FOR_EACH (call, keys->deny)
		if (oci_strings_contain(&keys->allow, *call))
			return fail(err, "seccomp.deny: \"%s\" is in seccomp.allow too; remove one", *call);
	return move_calls(arena, "seccomp.deny", &keys->deny, &seccomp->deny, &seccomp->allow, err);
}

static int set_limits(const struct profile_section *keys, struct profile_limits *limits, struct error *err)
{
	set_flag(keys->ceiling, &limits->ceiling);
	if (set_quantity("limits.memory", keys->memory, &memory_quantity, &limits->memory, err) < 0 ||
	    set_quantity("limits.swap", keys->swap, &swap_quantity, &limits->swap, err) < 0 ||
	    set_quantity("limits.pids", keys->pids, &pids_quantity, &limits->pids, err) < 0)
		return -1;
	return set_quantity("limits.cpus", keys->cpus, &cpus_quantity, &limits->millicpus, err);
}

static int set_shares(const struct shares *keys, struct profile *profile, struct error *err)
{
	for (enum share share = 0; keys && share < SHARE_COUNT; share++) {
		struct oci_u64 percent = keys->of[share];

		if (!percent.set)
			continue;
		if (!profile_has(profile, CONTROL_NAMESPACES))
			return fail(
				err,
				"shares: its keys have no effect while the namespaces control is off; set namespaces.enforce to true");
		if (percent.value < 1 || percent.value > SHARE_WHOLE_PERCENT)
			return fail(err,
			            "shares.%s: %" PRIu64
			            " is out of range; give a percentage of the host's limit, from 1 to 100",
			            share_key(share), percent.value);
		profile->shares.of[share] = percent;
	}
	return 0;
}

static const struct profile_section *keys_of(const struct profile_section *section)
{
	static const struct profile_section absent;

	return section ? section : &absent;
}

static int set_control(enum control control, const struct profile_section *keys, struct profile *profile,
                       struct error *err)
{
	const struct profile_section bare = { .enforce = keys->enforce };
	const char *name = control_name(control);

	if (keys->enforce.set && keys->enforce.value)
		profile->controls |= CONTROL_BIT(control);
	else if (keys->enforce.set)
		profile->controls &= ~CONTROL_BIT(control);
	if (!profile_has(profile, control) && !oci_equal(entry_fields[control].type, keys, &bare))
		return fail(err,
		            "%s: its keys have no effect while the control is off; set %s.enforce to true",
		            name, name);
	return 0;
}

static int set_controls(const struct profile_entry *entry, struct profile *profile, struct error *err)
{
	for (enum control control = 0; control < CONTROL_COUNT; control++)
		if (set_control(control, keys_of(entry->controls[control]), profile, err) < 0)
			return -1;
	if (profile_has(profile, CONTROL_LANDLOCK) && !profile_has(profile, CONTROL_READONLY))
		return fail(
			err,
			"readonly: Landlock would still forbid writes to the root; set landlock.enforce to false too");
	return 0;
}

static void set_flags(const struct profile_entry *entry, struct profile *profile)
{
	set_flag(keys_of(entry->controls[CONTROL_NETWORK])->loopback, &profile->loopback);
	set_flag(keys_of(entry->controls[CONTROL_NETWORK])->isolate_exec, &profile->isolate_exec);
	set_flag(keys_of(entry->controls[CONTROL_READONLY])->tmp_noexec, &profile->tmp_noexec);
	set_flag(keys_of(entry->controls[CONTROL_LANDLOCK])->required, &profile->landlock_required);
	set_flag(keys_of(entry->scratch)->exec, &profile->scratch_exec);
	set_flag(entry->audit, &profile->audit);
	set_flag(entry->allow_ech, &profile->allow_ech);
}

/* An empty text takes away what was inherited, as an empty list does. */
static int set_upstream(struct oci_arena *arena, const struct profile_entry *entry, struct profile *profile,
                        struct error *err)
{
	if (entry->upstream_proxy && profile_set_upstream(arena, profile, entry->upstream_proxy, err) < 0)
		return fail_context(err, "upstreamProxy");
	if (!text_empty(entry->upstream_ca) && *entry->upstream_ca != '/')
		return fail(err, "upstreamCa: must be the absolute path of a PEM file");
	if (entry->upstream_ca)
		profile->upstream_ca = *entry->upstream_ca ? entry->upstream_ca : NULL;
	return 0;
}

static int set_egress(struct oci_arena *arena, const struct profile_entry *entry, struct profile *profile,
                      struct error *err)
{
	struct egress egress;

	if (entry->allow_hosts.items)
		profile->allow_hosts = entry->allow_hosts;
	if (entry->allow_addresses.items)
		profile->allow_addresses = entry->allow_addresses;
	if (entry->deny_hosts.items)
		profile->deny_hosts = entry->deny_hosts;
	if (entry->allow_urls.items)
		profile->allow_urls = entry->allow_urls;
	if (entry->secrets.items)
		profile->secrets = entry->secrets;
	if (set_upstream(arena, entry, profile, err) < 0 || egress_parse(arena, profile, &egress, err) < 0)
		return -1;
	return profile_check_hosts(profile, err) < 0 ? fail_context(err, "%s", profile_proxied_key(profile))
	                                             : 0;
}

static int set_ports(struct oci_arena *arena, const struct oci_strings *allow, struct profile *profile,
                     struct error *err)
{
	struct port_ranges ranges;

	if (port_ranges_parse(arena, allow, &ranges, err) < 0)
		return fail_context(err, "allowPorts");
	if (allow->len && !profile_has(profile, CONTROL_NETWORK))
		return fail(
			err,
			"allowPorts: every port is open while the network control is off; set network.enforce to true");
	if (allow->items)
		profile->allow_ports = *allow;
	if (profile->allow_ports.len && profile_has(profile, CONTROL_NETWORK) && !profile->loopback)
		return fail(
			err,
			"allowPorts: connections arrive on lo, which is down; set network.loopback to true, or allowPorts to []");
	return 0;
}

static int set_writable(struct oci_arena *arena, const struct profile_section *keys, struct profile *profile,
                        struct error *err)
{
	if ((keys->paths.len || keys->size) && !profile_has(profile, CONTROL_READONLY))
		return fail(
			err,
			"writable: its keys have no effect while the readonly control is off; set readonly.enforce to true");
	if (keys->paths.items && writable_paths_parse(arena, &keys->paths, &profile->writable_paths, err) < 0)
		return fail_context(err, "writable.paths");
	return set_quantity("writable.size", keys->size, &writable_quantity, &profile->writable_size, err);
}

int profile_entry_apply(struct oci_arena *arena, const struct profile_entry *entry, struct profile *profile,
                        struct error *err)
{
	struct profile_section *const *controls = entry->controls;

	profile->name = entry->name;
	set_flags(entry, profile);
	if (set_controls(entry, profile, err) < 0 ||
	    set_id("user.uid", keys_of(controls[CONTROL_USER])->uid, &profile->uid, err) < 0 ||
	    set_id("user.gid", keys_of(controls[CONTROL_USER])->gid, &profile->gid, err) < 0 ||
	    set_capabilities(&keys_of(controls[CONTROL_CAPABILITIES])->keep, profile, err) < 0 ||
	    set_devices(arena, &keys_of(controls[CONTROL_DEVICES])->allow, profile, err) < 0 ||
	    set_seccomp(arena, keys_of(controls[CONTROL_SECCOMP]), &profile->seccomp, err) < 0 ||
	    set_limits(keys_of(controls[CONTROL_LIMITS]), &profile->limits, err) < 0 ||
	    set_shares(entry->shares, profile, err) < 0 || set_egress(arena, entry, profile, err) < 0 ||
	    set_ports(arena, &entry->allow_ports, profile, err) < 0 ||
	    set_writable(arena, keys_of(entry->writable), profile, err) < 0 ||
	    set_quantity("scratch.size", keys_of(entry->scratch)->size, &scratch_quantity,
	                 &profile->scratch_size, err) < 0)
		return -1;
	return set_quantity("timeout", entry->timeout, &timeout_quantity, &profile->timeout_ms, err);
}
