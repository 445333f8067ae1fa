#include "container/record.h"

#define FIELD(...) OCI_FIELD(struct record, __VA_ARGS__)

/* The keys are stored, so "demands", "stash" and "relay" differ from their members' names. */
static const struct oci_field record_fields[] = {
	FIELD(version, "version", OCI_U32, .flags = OCI_REQUIRED),
	FIELD(id, "id", OCI_STRING, .flags = OCI_REQUIRED),
	FIELD(bundle, "bundle", OCI_STRING, .flags = OCI_REQUIRED),
	FIELD(rootfs, "rootfs", OCI_STRING, .flags = OCI_REQUIRED),
	FIELD(created, "created", OCI_STRING, .flags = OCI_REQUIRED),
	FIELD(annotations, "annotations", OCI_PAIRS),
	FIELD(profile, "profile", OCI_OBJECT, .type = &profile_type, .flags = OCI_REQUIRED),
	FIELD(extras, "demands", OCI_OBJECT, .type = &profile_extras_type, .flags = OCI_REQUIRED),
	FIELD(landlock, "landlock", OCI_BOOL, .flags = OCI_REQUIRED),
	FIELD(requested_network, "requestedNetwork", OCI_STRING),
	FIELD(new_keyring, "newKeyring", OCI_BOOL),
	FIELD(sd_notify, "notify", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	FIELD(cgroup, "cgroup", OCI_OBJECT, .type = &cgroup_type, .flags = OCI_REQUIRED),
	FIELD(sandbox, "sandbox", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	FIELD(foreground, "foreground", OCI_BOOL, .flags = OCI_OMIT_ZERO),
	FIELD(owner, "owner", OCI_I32, .flags = OCI_OMIT_ZERO),
	FIELD(uploads_hold, "uploadsHold", OCI_STRING),
	FIELD(changeset, "stash", OCI_STRING),
	FIELD(disk_cap, "diskCap", OCI_U64, .flags = OCI_OMIT_ZERO),
	FIELD(idle_timeout_ms, "idleTimeoutMs", OCI_U64, .flags = OCI_OMIT_ZERO),
	FIELD(protection, "protection", OCI_OBJECT, .type = &protection_type),
	FIELD(pid, "pid", OCI_I32),
	FIELD(start_time, "startTime", OCI_U64),
	FIELD(supervisors, "supervisors", OCI_OBJECTS, .type = &named_process_type),
	FIELD(proxy, "relay", OCI_OBJECT, .type = &named_process_type),
	FIELD(inspector, "inspector", OCI_OBJECT, .type = &named_process_type),
	FIELD(secret_reader, "secretReader", OCI_OBJECT, .type = &named_process_type),
	FIELD(placeholders, "placeholders", OCI_STRINGS),
	FIELD(ready, "ready", OCI_BOOL),
};

const struct oci_type record_type = OCI_TYPE(struct record, record_fields);

int record_check_path(const char *path, struct error *err)
{
	if (path && !oci_is_utf8(path))
		return fail(err, "the path %s is not valid UTF-8; rename it, or use a bind mount of it",
		            path);
	return 0;
}
