#include "policy/tighten.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/list.h"
#include "config/sysctl.h"
#include "config/validate.h"
#include "policy/pod.h"
#include "policy/tighten_parts.h"

static const struct oci_field profile_extras_fields[] = {
	OCI_FIELD(struct profile_extras, writable, "writable", OCI_STRINGS),
	OCI_FIELD(struct profile_extras, devices, "devices", OCI_STRINGS),
	OCI_FIELD(struct profile_extras, ports, "ports", OCI_STRINGS),
	OCI_FIELD(struct profile_extras, home, "home", OCI_STRING),
	OCI_FIELD(struct profile_extras, layers, "layers", OCI_STRUCT, .type = &writable_layers_type),
	OCI_FIELD(struct profile_extras, shares, "shares", OCI_STRUCT, .type = &shares_type),
	OCI_FIELD(struct profile_extras, pause, "pause", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct profile_extras, network_sysctls, "networkSysctls", OCI_PAIRS),
	OCI_FIELD(struct profile_extras, fixed_denials, "fixedDenials", OCI_STRINGS),
	OCI_FIELD(struct profile_extras, watches_binds, "watchesBinds", OCI_BOOL, .flags = OCI_OMIT_ZERO),
};
const struct oci_type profile_extras_type = OCI_TYPE(struct profile_extras, profile_extras_fields);

/* Short enough that a refusal fits in a struct error, with its field and its waiver. */
#define MAX_CHANGE_TEXT 768

void change_note(struct tightening *t, enum control control, const char *field, const char *format, ...)
{
	char what[MAX_CHANGE_TEXT];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	LIST_APPEND(t->arena, t->changes, { control, false, field, mem_strdup(t->arena, what) });
}

void change_refuse(struct tightening *t, enum control control, const char *field, const char *format, ...)
{
	char why[MAX_CHANGE_TEXT];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	const char *what = mem_format(t->arena, "%s, or use --waive %s", why, control_name(control));
	LIST_APPEND(t->arena, t->changes, { control, true, field, what });
}

static int fail_on_refusal(const struct tightening *t, size_t first, struct error *err)
{
	for (size_t i = first; i < t->changes.len; i++) {
		const struct change *change = &t->changes.items[i];
		if (change->refused)
			return fail_as(err, ERROR_REFUSED, "profile %s refuses %s: %s", t->profile->name,
			               change->field, change->what);
	}
	return 0;
}

static bool needs_account(const struct tightening *t, const struct oci_process *process)
{
	return profile_enforces(t->profile, CONTROL_USER) && process->user->uid.value == t->profile->uid;
}

/* A root that a user namespace makes harmless stays, but its /root is as read-only as the rest. */
static void rehouse_kept_root(struct tightening *t, const struct oci_config *config,
                              struct oci_process *process)
{
	if (profile_enforces(t->profile, CONTROL_USER) && profile_has(t->profile, CONTROL_READONLY) &&
	    process->user->uid.value == 0 && !tighten_is_mounted(t, config, "/root"))
		tighten_home_variable(t, process, TIGHTEN_TMP, true);
}

/* The home that the bundle asked for, if it can be written and the process has the bundle's user. */
static const char *kept_home(const struct tightening *t, const struct oci_config *config,
                             const struct oci_process *process)
{
	return t->layers && process->user->uid.value == config->process->user->uid.value ? t->layers->home
	                                                                                 : NULL;
}

/* Returns the home of the profile's user, if the process runs as that user. */
static const char *tighten_first_process(struct tightening *t, struct oci_config *config)
{
	bool was_root = tighten_user(t, config, config->process->user);

	if (t->profile->controls && config_keeps_groups(config))
		change_note(t, CONTROL_USER, "annotations",
		            KEEP_GROUPS_ANNOTATION " is not honoured, so the caller's groups are dropped");
	tighten_privileges(t, config->process);

	const char *home = kept_home(t, config, config->process);
	if (!home)
		rehouse_kept_root(t, config, config->process);
	if (!needs_account(t, config->process))
		return NULL;
	if (!home)
		home = tighten_add_home(t, config);
	tighten_home_variable(t, config->process, home, was_root);
	return home;
}

int tighten_config(struct tightening *t, struct oci_config *config, struct profile_extras *extras,
                   struct error *err)
{
	size_t first = t->changes.len;
	struct oci_pairs asked = sysctls_of_network(t->arena, &config->linux_->sysctl);
	struct oci_strings ports = tighten_ports(t, config);

	if (!config->linux_->resources)
		config->linux_->resources = MEM_NEW(t->arena, struct oci_resources);

	/* What names a mount by its index in the request comes before what adds or drops one. */
	tighten_namespaces(t, config);
	*extras = (struct profile_extras){ .devices = tighten_devices(t, config),
		                           .ports = ports,
		                           .fixed_denials = extras->fixed_denials };
	if (pod_claims_pause(config))
		extras->network_sysctls = asked;
	tighten_mounts(t, config);
	tighten_root(t, config);
	if (config->process)
		extras->home = tighten_first_process(t, config);
	tighten_device_rules(t, "linux.resources.", config->linux_->resources);
	tighten_limits(t, "linux.resources.", NULL, config->linux_->resources);
	extras->layers = tighten_layers(t, config);
	extras->writable = tighten_writable_paths(t, config);
	return fail_on_refusal(t, first, err);
}

int tighten_process(struct tightening *t, const struct oci_config *config, struct oci_process *process,
                    struct error *err)
{
	size_t first = t->changes.len;
	bool was_root = tighten_user(t, config, process->user);

	tighten_privileges(t, process);

	const char *home = kept_home(t, config, process);
	if (!home)
		rehouse_kept_root(t, config, process);
	if (!home && needs_account(t, process))
		home = tighten_is_mounted(t, config, ACCOUNT_HOME) ? ACCOUNT_HOME : TIGHTEN_TMP;
	if (home)
		tighten_home_variable(t, process, home, was_root);
	return fail_on_refusal(t, first, err);
}

int tighten_update(struct tightening *t, const struct oci_resources *current, struct oci_resources *update,
                   struct error *err)
{
	static const struct oci_resources nothing;
	size_t first = t->changes.len;

	if (update->devices.len)
		tighten_device_rules(t, "", update);
	tighten_limits(t, "", current ? current : &nothing, update);
	return fail_on_refusal(t, first, err);
}
