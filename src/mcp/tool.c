#include "mcp/tool.h"

#include "audit/report.h"

#define FIELD(...) OCI_FIELD(struct result, __VA_ARGS__)
static const struct oci_field result_fields[] = {
	FIELD(out, "stdout", OCI_STRING),
	FIELD(errors, "stderr", OCI_STRING),
	FIELD(exit_code, "exitCode", OCI_OPT_I32),
	FIELD(reason, "reason", OCI_STRING),
	FIELD(content, "content", OCI_STRING),
	FIELD(total_lines, "totalLines", OCI_OPT_U64),
	FIELD(patch, "patch", OCI_STRING),
	FIELD(notes, "notes", OCI_STRING),
	FIELD(truncated, "truncated", OCI_OPT_BOOL),
	FIELD(denials, "denials", OCI_OBJECTS, .type = &denial_type),
	FIELD(job, "job", OCI_STRING),
	FIELD(running, "running", OCI_OPT_BOOL),
	FIELD(name, "name", OCI_STRING),
	FIELD(sandbox, "sandbox", OCI_STRING),
	FIELD(held_id, "heldBack", OCI_STRING),
};
const struct oci_type result_type = OCI_TYPE(struct result, result_fields);
