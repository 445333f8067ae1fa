#include "policy/profile.h"

#include "base/document.h"
#include "base/list.h"
#include "base/text.h"
#include "policy/suggest.h"
#include "policy/writable.h"

#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

static const char *const names[CONTROL_COUNT] = {
	[CONTROL_NETWORK] = "network",
	[CONTROL_NAMESPACES] = "namespaces",
	[CONTROL_USER] = "user",
	[CONTROL_CAPABILITIES] = "capabilities",
	[CONTROL_NO_NEW_PRIVILEGES] = "no-new-privileges",
	[CONTROL_READONLY] = "readonly",
	[CONTROL_MOUNTS] = "mounts",
	[CONTROL_DEVICES] = "devices",
	[CONTROL_SECCOMP] = "seccomp",
	[CONTROL_LANDLOCK] = "landlock",
	[CONTROL_LIMITS] = "limits",
};

static const struct named_value limit_waivers[] = {
	{ "limits.cpu", WAIVED_CPU_LIMIT },
	{ "limits.memory", WAIVED_MEMORY_LIMIT },
	{ "limits.pids", WAIVED_PIDS_LIMIT },
};

static const struct oci_field limits_fields[] = {
	OCI_FIELD(struct profile_limits, memory, "memory", OCI_U64),
	OCI_FIELD(struct profile_limits, swap, "swap", OCI_U64),
	OCI_FIELD(struct profile_limits, pids, "pids", OCI_U64),
	OCI_FIELD(struct profile_limits, millicpus, "millicpus", OCI_U64),
	OCI_FIELD(struct profile_limits, ceiling, "ceiling", OCI_BOOL),
};
static const struct oci_type limits_type = OCI_TYPE(struct profile_limits, limits_fields);

static const struct oci_field seccomp_fields[] = {
	OCI_FIELD(struct profile_seccomp, kill, "kill", OCI_BOOL),
	OCI_FIELD(struct profile_seccomp, deny_setid_modes, "denySetidModes", OCI_BOOL),
	OCI_FIELD(struct profile_seccomp, allow, "allow", OCI_STRINGS),
	OCI_FIELD(struct profile_seccomp, deny, "deny", OCI_STRINGS),
	OCI_FIELD(struct profile_seccomp, debug, "debug", OCI_BOOL, .flags = OCI_OMIT_ZERO),
};
static const struct oci_type seccomp_type = OCI_TYPE(struct profile_seccomp, seccomp_fields);

static const struct oci_field profile_fields[] = {
	OCI_FIELD(struct profile, name, "name", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct profile, controls, "controls", OCI_U32, .flags = OCI_REQUIRED),
	OCI_FIELD(struct profile, waived, "waived", OCI_U32),
	OCI_FIELD(struct profile, loopback, "loopback", OCI_BOOL),
	OCI_FIELD(struct profile, isolate_exec, "isolateExec", OCI_BOOL),
	OCI_FIELD(struct profile, uid, "uid", OCI_U32),
	OCI_FIELD(struct profile, gid, "gid", OCI_U32),
	OCI_FIELD(struct profile, capabilities, "capabilities", OCI_STRINGS),
	OCI_FIELD(struct profile, scratch_size, "scratchSize", OCI_U64),
	OCI_FIELD(struct profile, scratch_exec, "scratchExec", OCI_BOOL),
	OCI_FIELD(struct profile, tmp_noexec, "tmpNoexec", OCI_BOOL),
	OCI_FIELD(struct profile, devices, "devices", OCI_STRINGS),
	OCI_FIELD(struct profile, host_devices, "hostDevices", OCI_OBJECTS, .type = &host_device_type),
	OCI_FIELD(struct profile, seccomp, "seccomp", OCI_STRUCT, .type = &seccomp_type),
	OCI_FIELD(struct profile, landlock_required, "landlockRequired", OCI_BOOL),
	OCI_FIELD(struct profile, limits, "limits", OCI_STRUCT, .type = &limits_type),
	OCI_FIELD(struct profile, timeout_ms, "timeoutMs", OCI_U64),
	OCI_FIELD(struct profile, audit, "audit", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct profile, allow_hosts, "allowHosts", OCI_STRINGS),
	OCI_FIELD(struct profile, allow_addresses, "allowAddresses", OCI_STRINGS),
	OCI_FIELD(struct profile, shares, "shares", OCI_STRUCT, .type = &shares_type),
	OCI_FIELD(struct profile, allow_ports, "allowPorts", OCI_STRINGS),
	OCI_FIELD(struct profile, writable_paths, "writablePaths", OCI_STRINGS),
	OCI_FIELD(struct profile, writable_size, "writableSize", OCI_U64, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct profile, deny_hosts, "denyHosts", OCI_STRINGS),
	OCI_FIELD(struct profile, allow_urls, "allowUrls", OCI_STRINGS),
	OCI_FIELD(struct profile, secrets, "secrets", OCI_OBJECTS, .type = &secret_type),
	OCI_FIELD(struct profile, upstream_proxy, "upstreamProxy", OCI_STRING),
	OCI_FIELD(struct profile, upstream_ca, "upstreamCa", OCI_STRING),
	OCI_FIELD(struct profile, allow_ech, "allowEch", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct profile, host_ports, "hostPorts", OCI_STRINGS),
};
const struct oci_type profile_type = OCI_TYPE(struct profile, profile_fields);

struct profile *profile_copy(struct oci_arena *arena, const struct profile *profile)
{
	struct profile *copy = document_copy(arena, &profile_type, profile);

	if (profile->upstream_login)
		copy->upstream_login = mem_strdup(arena, profile->upstream_login);
	return copy;
}

static struct oci_strings words(struct oci_arena *arena, const char *text)
{
	return text_split(arena, text, " ");
}

static void make_agent(struct oci_arena *arena, struct profile *profile)
{
	profile->controls = ALL_CONTROLS;
	profile->loopback = true;
	profile->uid = profile->gid = 1001;
	profile->scratch_size = 256 * MIB;
	profile->writable_size = GIB;
	profile->devices = words(arena, "null zero full random urandom tty pty");
	profile->limits = (struct profile_limits){ .memory = 4 * GIB, .pids = 512, .millicpus = 4000 };
	FOR_EACH_ROW (percent, profile->shares.of)
		*percent = (struct oci_u64){ true, SHARE_DEFAULT_PERCENT };
}

static void make_strict(struct oci_arena *arena, struct profile *profile)
{
	make_agent(arena, profile);
	profile->loopback = false;
	profile->isolate_exec = true;
	profile->scratch_size = 32 * MIB;
	profile->tmp_noexec = true;
	profile->devices = words(arena, "null zero urandom");
	profile->seccomp.kill = true;
	profile->landlock_required = true;
	profile->limits.pids = 100;
	profile->limits.ceiling = true;
}

static void make_service(struct oci_arena *arena, struct profile *profile)
{
	make_agent(arena, profile);
	profile->scratch_exec = true;
	profile->allow_ports = words(arena, "1-65535");
	profile->writable_paths = words(arena, WRITABLE_HOME " " WRITABLE_WORKDIR " /run /var");
}

static void make_sidecar(struct oci_arena *arena, struct profile *profile)
{
	make_agent(arena, profile);
	profile->controls &=
		~(CONTROL_BIT(CONTROL_NETWORK) | CONTROL_BIT(CONTROL_USER) | CONTROL_BIT(CONTROL_LANDLOCK));
	profile->capabilities =
		words(arena, "CAP_SYS_ADMIN CAP_SYS_PTRACE CAP_SYS_CHROOT CAP_CHOWN CAP_SETUID CAP_SETGID");
	profile->seccomp.allow = words(arena, "setns unshare chroot");
}

/* Its cells are idle, until a policy extends it and turns a control on. */
static void make_none(struct oci_arena *arena, struct profile *profile)
{
	make_agent(arena, profile);
	profile->controls = 0;
}

static const struct {
	const char *name;
	void (*make)(struct oci_arena *arena, struct profile *profile);
	bool yields;
} builtins[] = {
	{ "agent", make_agent, .yields = false },    { "strict", make_strict, .yields = false },
	{ "service", make_service, .yields = true }, { "sidecar", make_sidecar, .yields = false },
	{ "none", make_none, .yields = false },
};

struct profile *profile_builtin(struct oci_arena *arena, const char *name)
{
	FOR_EACH_ROW (builtin, builtins) {
		if (!text_equal(builtin->name, name))
			continue;
		struct profile *profile = MEM_NEW(arena, struct profile);
		profile->name = builtin->name;
		builtin->make(arena, profile);
		return profile;
	}
	return NULL;
}

struct oci_strings profile_builtin_names(struct oci_arena *arena)
{
	struct oci_strings list = { 0 };

	FOR_EACH_ROW (builtin, builtins)
		LIST_APPEND(arena, list, builtin->name);
	return list;
}

bool profile_builtin_yields(const char *name)
{
	FOR_EACH_ROW (builtin, builtins)
		if (text_equal(builtin->name, name))
			return builtin->yields;
	return false;
}

struct proxied_setting {
	bool is_set;
	const char *key, *subject;
};

static struct proxied_setting first_proxied(const struct profile *profile)
{
	const struct proxied_setting settings[] = {
		{ profile->allow_hosts.len, "allowHosts", "an allowed host" },
		{ profile->secrets.len, "secrets", "a secret" },
		{ profile->allow_urls.len, "allowUrls", "a URL rule" },
		{ profile->host_ports.len, "hostPorts", "a port of the host" },
		{ profile->deny_hosts.len, "denyHosts", "denying a host" },
		{ profile->upstream_proxy, "upstreamProxy", "an upstream proxy" },
		{ profile->upstream_ca, "upstreamCa", "an upstream CA" },
		{ profile->allow_ech, "allowEch", "allowing ECH" },
	};

	FOR_EACH_ROW (setting, settings)
		if (setting->is_set)
			return *setting;
	return (struct proxied_setting){ 0 };
}

const char *profile_proxied_key(const struct profile *profile)
{
	return first_proxied(profile).key;
}

int profile_check_hosts(const struct profile *profile, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *setting = profile->allow_hosts.len
	                              ? mem_format(&scratch, "allowing %s", profile->allow_hosts.items[0])
	                              : first_proxied(profile).subject;
	const char *cure = profile->allow_hosts.len ? "allow no host" : "do without it";

	if (setting && !profile_enforces(profile, CONTROL_NETWORK))
		return fail(
			err,
			"%s %s while the network control of profile %s is off or waived; keep the control, or %s",
			setting, profile->allow_hosts.len ? "would restrict nothing" : "cannot work",
			profile->name, cure);
	if (setting && (!profile->loopback || profile->isolate_exec))
		return fail(err,
		            "%s needs one loopback for the whole container, which profile %s denies; use "
		            "a profile like agent, or %s",
		            setting, profile->name, cure);
	return 0;
}

void profile_waive(struct profile *profile, uint32_t waived)
{
	profile->waived = waived;
	if (waived & WAIVED_CPU_LIMIT)
		profile->limits.millicpus = 0;
	if (waived & WAIVED_MEMORY_LIMIT)
		profile->limits.memory = 0;
	if (waived & WAIVED_PIDS_LIMIT)
		profile->limits.pids = 0;
}

const char *profile_waiver_for(const struct profile *profile, const struct error *err)
{
	if (err->kind == ERROR_NO_CPU_CONTROLLER && profile->limits.millicpus)
		return "limits.cpu";
	return err->kind == ERROR_NO_MEMORY_CONTROLLER && profile->limits.memory ? "limits.memory" : "limits";
}

const char *control_name(enum control control)
{
	return names[control];
}

struct oci_strings control_names(struct oci_arena *arena, uint32_t controls)
{
	struct oci_strings list = { .items = mem_array(arena, CONTROL_COUNT + ARRAY_LEN(limit_waivers) + 1,
		                                       sizeof(*list.items)) };

	for (enum control control = 0; control < CONTROL_COUNT; control++)
		if (controls & CONTROL_BIT(control))
			list.items[list.len++] = names[control];
	FOR_EACH_ROW (waiver, limit_waivers)
		if (controls & waiver->value)
			list.items[list.len++] = waiver->name;
	return list;
}

/* 0 for an unknown name. */
static uint32_t waiver_bit(const char *name)
{
	const struct named_value *limit = NAMED_VALUE_FIND(limit_waivers, name);

	for (enum control control = 0; control < CONTROL_COUNT; control++)
		if (text_equal(names[control], name))
			return CONTROL_BIT(control);
	return limit ? (uint32_t)limit->value : 0;
}

int controls_parse(const char *list, uint32_t *controls, struct error *err)
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings given = text_split(&arena, list, ",");
	struct oci_strings known = control_names(&arena, ALL_WAIVERS);
	uint32_t found = 0;

	if (!given.len)
		return fail(err, "no control is named; give a list such as limits,seccomp");
	FOR_EACH (name, given) {
		if (!waiver_bit(*name))
			return fail(err, "unknown control \"%s\"; %s", *name,
			            suggest_word(&arena, *name, &known));
		found |= waiver_bit(*name);
	}
	*controls |= found;
	return 0;
}
