/*
 * The report on one command, as docs/sandbox.md describes it: how it ended, what it used and what was denied.
 * Pure.
 */
#pragma once

#include "audit/log_line.h"

#define REPORT_VERSION 1

#define EXIT_TIMED_OUT 124
#define EXIT_SETUP_FAILED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct report_ending {
	const char *reason; /* NULL until the command has been judged */
	int32_t exit_code;
};

struct report {
	uint32_t version;
	struct report_ending ending;
	uint64_t wall_ms;
	struct oci_u64 cpu_ms, peak_memory;
	struct oci_strings waived;
	struct log_lines denials;
	uint64_t truncated_bytes; /* of output, which --truncate-output left out */
	const char *held_id;      /* for runa diff and runa commit, or NULL if no changes are held back */
	const char *error;        /* why runa failed, or NULL */
	struct report_ending *command; /* if it did so after the command had ended: how that ended */

	/* Not in the JSON. */
	const char *changeset; /* where changes are held back, or NULL */
	const char *log_id;    /* for runa audit, or NULL if there is no log */
	bool denied_unseen;    /* a denial came after the command had ended, so its status cannot show it */
};
extern const struct oci_type report_type;
extern const struct oci_type denial_type; /* a struct log_line, as a report has it */

#define REPORT_EMPTY                                                                                         \
	{                                                                                                    \
		.version = REPORT_VERSION                                                                    \
	}

/* Limits come first, since they are the likeliest reason for a failure. */
void report_set_denials(struct oci_arena *arena, const struct tally *tally, struct report *report);

/* For a failure of runa's own, before the command or after it. */
void report_set_failure(struct oci_arena *arena, const struct error *failure, struct report *report);
int report_failure_code(const struct error *failure);
