#include "audit/report.h"

#include "base/list.h"

static const struct oci_field denial_fields[] = {
	OCI_FIELD(struct log_line, layer, "layer", OCI_STRING),
	OCI_FIELD(struct log_line, what, "what", OCI_STRING),
	OCI_FIELD(struct log_line, count, "count", OCI_U64),
	OCI_FIELD(struct log_line, hint, "hint", OCI_STRING),
};
const struct oci_type denial_type = OCI_TYPE(struct log_line, denial_fields);

static const struct oci_field ending_fields[] = {
	OCI_FIELD(struct report_ending, reason, "reason", OCI_STRING),
	OCI_FIELD(struct report_ending, exit_code, "exitCode", OCI_I32),
};
static const struct oci_type ending_type = OCI_TYPE(struct report_ending, ending_fields);

#define FIELD(...) OCI_FIELD(struct report, __VA_ARGS__)
static const struct oci_field report_fields[] = {
	FIELD(version, "version", OCI_U32),
	FIELD(ending.reason, "reason", OCI_STRING, .flags = OCI_ALWAYS_WRITTEN),
	FIELD(ending.exit_code, "exitCode", OCI_I32),
	FIELD(wall_ms, "wallMs", OCI_U64),
	FIELD(cpu_ms, "cpuMs", OCI_OPT_U64, .flags = OCI_ALWAYS_WRITTEN),
	FIELD(peak_memory, "peakMemoryBytes", OCI_OPT_U64, .flags = OCI_ALWAYS_WRITTEN),
	FIELD(waived, "waived", OCI_STRINGS, .flags = OCI_ALWAYS_WRITTEN),
	FIELD(denials, "denials", OCI_OBJECTS, .type = &denial_type, .flags = OCI_ALWAYS_WRITTEN),
	FIELD(truncated_bytes, "truncatedBytes", OCI_U64, .flags = OCI_OMIT_ZERO),
	FIELD(held_id, "heldBack", OCI_STRING),
	FIELD(error, "error", OCI_STRING),
	FIELD(command, "command", OCI_OBJECT, .type = &ending_type),
};
const struct oci_type report_type = OCI_TYPE(struct report, report_fields);

static bool is_limit(uint32_t layer)
{
	return layer == LAYER_MEMORY || layer == LAYER_PIDS || layer == LAYER_DISK || layer == LAYER_TIMEOUT;
}

void report_set_denials(struct oci_arena *arena, const struct tally *tally, struct report *report)
{
	for (int limits = 1; limits >= 0; limits--)
		FOR_EACH (row, tally->rows)
			if (is_limit(row->layer) == limits)
				LIST_APPEND(arena, report->denials, log_line_from_event(arena, row));
}

int report_failure_code(const struct error *failure)
{
	if (failure->kind == ERROR_PROGRAM_MISSING)
		return EXIT_NOT_FOUND;
	return failure->kind == ERROR_PROGRAM_DENIED ? EXIT_CANNOT_EXECUTE : EXIT_SETUP_FAILED;
}

void report_set_failure(struct oci_arena *arena, const struct error *failure, struct report *report)
{
	if (report->ending.reason)
		*(report->command = MEM_NEW(arena, struct report_ending)) = report->ending;
	report->error = mem_strdup(arena, failure->message);
	report->ending = (struct report_ending){ "setup-failed", report_failure_code(failure) };
}
