#include "gateway/settings.h"

#define FIELD(...) OCI_FIELD(struct gateway_settings, __VA_ARGS__)
#define DESCRIPTOR(member, name) FIELD(member, name, OCI_I32, .flags = OCI_REQUIRED)

static const struct oci_field fields[] = {
	FIELD(version, "version", OCI_U32, .flags = OCI_REQUIRED),
	FIELD(leave_root, "leaveRoot", OCI_BOOL),
	DESCRIPTOR(listener_fd, "listener"),
	DESCRIPTOR(tokens_fd, "tokens"),
	DESCRIPTOR(certificate_fd, "certificate"),
	DESCRIPTOR(key_fd, "key"),
	FIELD(channels, "channels", OCI_U32S, .flags = OCI_REQUIRED),
};
const struct oci_type gateway_settings_type = OCI_TYPE(struct gateway_settings, fields);
