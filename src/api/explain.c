/* The verb explain. */
#include "api/bundle.h"
#include "attach/proxy_client.h"
#include "base/list.h"
#include "base/text.h"
#include "container/spec.h"

static const struct oci_field change_fields[] = {
	OCI_FIELD(struct explained_change, control, "control", OCI_STRING),
	OCI_FIELD(struct explained_change, field, "field", OCI_STRING),
	OCI_FIELD(struct explained_change, what, "what", OCI_STRING),
	OCI_FIELD(struct explained_change, refused, "refused", OCI_BOOL),
};
static const struct oci_type change_type = OCI_TYPE(struct explained_change, change_fields);

static const struct oci_field explain_result_fields[] = {
	OCI_FIELD(struct explain_result, profile, "profile", OCI_STRING),
	OCI_FIELD(struct explain_result, chosen_by, "reason", OCI_STRING),
	OCI_FIELD(struct explain_result, waived, "waived", OCI_STRINGS, .flags = OCI_ALWAYS_WRITTEN),
	OCI_FIELD(struct explain_result, timeout_ms, "timeoutMs", OCI_U64, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct explain_result, audit, "audit", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct explain_result, shares, "shares", OCI_STRUCT, .type = &shares_type),
	OCI_FIELD(struct explain_result, allow_hosts, "allowHosts", OCI_STRINGS),
	OCI_FIELD(struct explain_result, secrets, "secrets", OCI_OBJECTS, .type = &secret_type),
	OCI_FIELD(struct explain_result, allow_urls, "allowUrls", OCI_STRINGS),
	OCI_FIELD(struct explain_result, deny_hosts, "denyHosts", OCI_STRINGS),
	OCI_FIELD(struct explain_result, upstream_proxy, "upstreamProxy", OCI_STRING),
	OCI_FIELD(struct explain_result, upstream_ca, "upstreamCa", OCI_STRING),
	OCI_FIELD(struct explain_result, allow_ech, "allowEch", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	OCI_FIELD(struct explain_result, refused, "refused", OCI_BOOL),
	OCI_FIELD(struct explain_result, changes, "changes", OCI_OBJECTS, .type = &change_type,
	          .flags = OCI_ALWAYS_WRITTEN),
};
const struct oci_type explain_result_type = OCI_TYPE(struct explain_result, explain_result_fields);

struct explanation {
	const struct runtime *runtime;
	struct oci_arena *arena;
	struct container_spec spec;
	const char *refusal; /* what create would fail with, or NULL */
};

static void add_change(struct explanation *e, enum control control, const char *field, const char *what)
{
	LIST_APPEND(e->arena, e->spec.changes, { control, false, field, what });
}

static void add_refusal(struct explanation *e, enum control control, const char *field,
                        const struct error *why)
{
	const char *message = mem_strdup(e->arena, why->message);

	LIST_APPEND(e->arena, e->spec.changes, { control, true, field, message });
	if (!e->refusal)
		e->refusal = message;
}

static void judge_namespaces(struct explanation *e)
{
	struct ns_set set = NS_SET_EMPTY;
	struct error why = { 0 };

	if (spec_open_namespaces(&e->spec, &set, &why) < 0)
		add_refusal(e, CONTROL_NAMESPACES, "linux.namespaces", &why);
	ns_set_close(&set);
	if (proxy_check_network(e->runtime, &e->spec, &why) < 0)
		add_refusal(e, CONTROL_NETWORK, "annotations", &why);
}

/* Tightening reorders the mounts but shares their strings, so the pointer identifies the requested one. */
static const char *requested_field(const struct explanation *e, const struct oci_mount *mount)
{
	const struct oci_mounts *requested = &e->spec.requested_mounts;

	for (size_t i = 0; i < requested->len; i++)
		if (requested->items[i].destination == mount->destination)
			return mem_format(e->arena, "mounts[%zu]", i);
	return "mounts";
}

static void judge_sources(struct explanation *e)
{
	const struct oci_config *config = e->spec.config;
	const struct rootfs_request request = {
		.config = config,
		.requested_mounts = &e->spec.requested_mounts,
		.profile = e->spec.profile,
		.extras = &e->spec.extras,
		.state_root = e->runtime->root,
		.cgroup_unified = true, /* no source of a bind depends on it */
		.in_user_namespace = e->runtime->host.uid_map.len || config->linux_->uid_mappings.len,
	};
	struct error why = { 0 };
	struct rootfs_plan *plan = rootfs_plan(e->arena, &request, &why);

	if (!plan) {
		add_refusal(e, CONTROL_MOUNTS, "mounts", &why);
		return;
	}
	if (rootfs_judge_root(plan, &why) < 0)
		add_refusal(e, CONTROL_MOUNTS, "root.path", &why);
	for (size_t i = 0; i < config->mounts.len; i++)
		if (rootfs_judge_source(plan, i, &why) < 0)
			add_refusal(e, CONTROL_MOUNTS, requested_field(e, &config->mounts.items[i]), &why);
}

/* Seccomp and Landlock change nothing in the config, so tightening has not listed them. */
static void describe_filters(struct explanation *e)
{
	const struct profile *profile = e->spec.profile;
	const char *warning;
	struct error why;

	if (profile_enforces(profile, CONTROL_SECCOMP))
		add_change(e, CONTROL_SECCOMP, "linux.seccomp",
		           profile->seccomp.kill ? "a call off the profile's list kills the process"
		                                 : "a call off the profile's list returns EPERM");
	if (spec_decide_landlock(profile, false, &warning, &why) < 0)
		add_refusal(e, CONTROL_LANDLOCK, "mounts", &why);
	else if (warning)
		add_change(e, CONTROL_LANDLOCK, "mounts", warning);
	else if (profile_enforces(profile, CONTROL_LANDLOCK))
		add_change(e, CONTROL_LANDLOCK, "mounts",
		           mem_format(e->arena, "writes are allowed only beneath %s",
		                      text_join(e->arena, &e->spec.extras.writable, " ")));
}

static void examine(struct explanation *e)
{
	struct error why = { 0 };

	if (spec_tighten(e->runtime, &e->spec, &why) < 0)
		e->refusal = mem_strdup(e->arena, why.message);
	judge_namespaces(e);
	judge_sources(e);
	describe_filters(e);
}

static void describe_egress(const struct profile *profile, struct explain_result *result)
{
	result->allow_hosts = profile->allow_hosts;
	result->secrets = profile->secrets;
	result->allow_urls = profile->allow_urls;
	result->deny_hosts = profile->deny_hosts;
	result->upstream_proxy = profile->upstream_proxy;
	result->upstream_ca = profile->upstream_ca;
	result->allow_ech = profile->allow_ech;
}

int api_explain(const struct runtime *runtime, const char *bundle, struct explain_result *result,
                struct error *err)
{
	struct explanation e = { .runtime = runtime, .arena = runtime->arena };

	if (spec_load(runtime, bundle, &e.spec, err) < 0)
		return -1;
	examine(&e);

	const struct profile *profile = e.spec.profile;
	*result = (struct explain_result){
		profile->name,        e.spec.chosen_by,     control_names(e.arena, profile->waived),
		profile->timeout_ms,  profile->audit,       e.spec.extras.shares,
		.refused = e.refusal, .refusal = e.refusal, .config = e.refusal ? NULL : e.spec.config,
	};
	describe_egress(profile, result);
	for (int refused = 0; refused <= 1; refused++)
		for (enum control control = 0; control < CONTROL_COUNT; control++)
			FOR_EACH (change, e.spec.changes)
				if (change->control == control && change->refused == refused)
					LIST_APPEND(e.arena, result->changes,
					            { control_name(control), change->field, change->what,
					              change->refused });
	return 0;
}
