/* The lines of an audit log, as docs/audit.md describes them. A later runa may add keys and types. Pure. */
#pragma once

#include "audit/event.h"
#include "ocispec/schema.h"
#include "policy/pod.h"
#include "policy/profile.h"

#define LOG_VERSION 1

struct logged_change {
	const char *control, *field, *what;
};
struct logged_changes OCI_LIST(struct logged_change);

struct logged_mount {
	const char *destination;
	const char *source; /* of a sandbox's bind, or NULL */
	bool noexec;
};

/* What a suggestion starts from, since the container and its policy may be gone by then. */
struct logged_settings {
	struct profile *profile;
	bool sandbox;
	bool readonly_root;                          /* the bundle asked for that */
	struct OCI_LIST(struct logged_mount) mounts; /* as the bundle asked for them */
};

/* The keys of every type of line in one struct. */
struct log_line {
	const char *type, *time;

	/* "container", the first line */
	uint32_t version;
	const char *id, *profile, *chosen_by;
	struct oci_strings waived;
	uint64_t timeout_ms;
	struct oci_bool audit;
	struct logged_changes changes;
	uint64_t changes_cut;
	struct pod_name *pod;
	struct logged_settings *settings;

	/* "denial", "program" and "request"; "cut" has only the count */
	const char *layer, *what, *hint;
	uint64_t count;
	uint32_t group;
	bool killed;

	/* "request" */
	const char *method, *host, *path;
	uint32_t status;

	/* "end" */
	const char *reason;
};
struct log_lines OCI_LIST(struct log_line);

extern const struct oci_type log_line_type;

struct log_line log_line_from_event(struct oci_arena *arena, const struct audit_event *event);

/* False for a line of another type. */
bool log_line_to_event(const struct log_line *line, struct audit_event *event);

/* With its newline. */
const char *log_line_text(struct oci_arena *arena, const struct log_line *line);
