#include "inspector/settings.h"

#define FIELD(...) OCI_FIELD(struct inspector_settings, __VA_ARGS__)
#define DESCRIPTOR(member, name) FIELD(member, name, OCI_I32, .flags = OCI_REQUIRED)

static const struct oci_field fields[] = {
	FIELD(version, "version", OCI_U32, .flags = OCI_REQUIRED),
	FIELD(profile, "profile", OCI_OBJECT, .type = &profile_type, .flags = OCI_REQUIRED),
	FIELD(sandbox, "sandbox", OCI_BOOL),
	FIELD(leave_root, "leaveRoot", OCI_BOOL),
	FIELD(placeholders, "placeholders", OCI_STRINGS),
	DESCRIPTOR(proxy_fd, "proxy"),
	DESCRIPTOR(events_fd, "events"),
	DESCRIPTOR(reader_fd, "reader"),
	DESCRIPTOR(budget_fd, "budget"),
	DESCRIPTOR(added_fd, "added"),
	DESCRIPTOR(roots_fd, "roots"),
	DESCRIPTOR(java_fd, "java"),
	DESCRIPTOR(values_fd, "values"),
};
const struct oci_type inspector_settings_type = OCI_TYPE(struct inspector_settings, fields);
