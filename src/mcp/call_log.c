#include "mcp/call_log.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"

struct line {
	uint32_t version;
	const char *time;
	struct logged_call call;
};

#define FIELD(...) OCI_FIELD(struct line, __VA_ARGS__)
static const struct oci_field line_fields[] = {
	FIELD(version, "version", OCI_U32),       FIELD(time, "time", OCI_STRING),
	FIELD(call.tenant, "tenant", OCI_STRING), FIELD(call.sandbox, "sandbox", OCI_STRING),
	FIELD(call.tool, "tool", OCI_STRING),     FIELD(call.what, "what", OCI_STRING),
};
static const struct oci_type line_type = OCI_TYPE(struct line, line_fields);

int call_log_add(struct oci_arena *arena, int lock_fd, const struct logged_call *call, struct error *err)
{
	const struct line line = { CALL_LOG_VERSION, clock_timestamp(arena), *call };
	const char *text = mem_format(arena, "%s\n", document_text(arena, &line_type, &line, NULL));

	if (lockf(lock_fd, F_LOCK, 0) < 0)
		return fail_errno(err, "lock the call log");

	int result = fd_write_all(STDERR_FILENO, text, strlen(text)) < 0
	                     ? fail_errno(err, "write the call log")
	                     : 0;
	return lockf(lock_fd, F_ULOCK, 0) < 0 ? fail_errno(err, "unlock the call log") : result;
}
