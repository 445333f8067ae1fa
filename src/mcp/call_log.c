#include "mcp/call_log.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"

/* journald splits a line at 48 KiB, and JSON can take six bytes for one. */
#define PART_BYTES 4096
#define MAX_CONTINUATION 3 /* the bytes that follow the first of a UTF-8 character */

struct line {
	uint32_t version;
	const char *time;
	struct logged_call call;
	bool continues;
};

#define FIELD(...) OCI_FIELD(struct line, __VA_ARGS__)
static const struct oci_field line_fields[] = {
	FIELD(version, "version", OCI_U32),
	FIELD(time, "time", OCI_STRING),
	FIELD(call.tenant, "tenant", OCI_STRING),
	FIELD(call.sandbox, "sandbox", OCI_STRING),
	FIELD(call.tool, "tool", OCI_STRING),
	FIELD(call.what, "what", OCI_STRING),
	FIELD(continues, "continues", OCI_BOOL, .flags = OCI_OMIT_ZERO),
};
static const struct oci_type line_type = OCI_TYPE(struct line, line_fields);

static int write_lines(struct line line, struct error *err)
{
	const char *rest = line.call.what;

	do {
		autoarena struct oci_arena scratch = { 0 };
		size_t length = rest ? strnlen(rest, PART_BYTES) : 0;

		for (int i = 0; rest && i < MAX_CONTINUATION && (rest[length] & 0xc0) == 0x80; i++)
			length--;
		line.call.what = rest ? mem_strndup(&scratch, rest, length) : NULL;
		rest = rest && rest[length] ? rest + length : NULL;
		line.continues = rest;

		const char *text =
			mem_format(&scratch, "%s\n", document_text(&scratch, &line_type, &line, NULL));
		if (fd_write_all(STDERR_FILENO, text, strlen(text)) < 0)
			return fail_errno(err, "write the call log");
	} while (rest);
	return 0;
}

int call_log_add(struct oci_arena *arena, int lock_fd, const struct logged_call *call, struct error *err)
{
	if (lockf(lock_fd, F_LOCK, 0) < 0)
		return fail_errno(err, "lock the call log");

	int result =
		write_lines((struct line){ CALL_LOG_VERSION, clock_timestamp(arena), .call = *call }, err);
	return lockf(lock_fd, F_ULOCK, 0) < 0 ? fail_errno(err, "unlock the call log") : result;
}
