/*
 * A verb is a row: its name, its flags, and a function that calls src/api and prints the result. verbs.c
 * lists them.
 */
#pragma once

#include "api/api.h"
#include "cli/options.h"

#define ANY_NUMBER SIZE_MAX

struct invocation {
	const struct runtime *runtime;
	void *flags; /* the command's own struct, zeroed and then filled in */
	struct oci_strings operands;
	const int *stdio; /* 0, 1 and 2 */
	size_t flags_size;
};

struct verb {
	const char *name, *operands, *summary;
	size_t min_operands, max_operands;
	size_t flags_size;
	struct option_group groups[MAX_OPTION_GROUPS];
	bool stop_at_operand;
	bool raw_operands;  /* any word is taken, and only --help is looked for */
	bool takes_profile; /* --profile, --policy and --waive may follow its name */

	/*
	 * May be NULL. If the flags name option files, it puts the options of those in their place and
	 * returns
	 * 1. The command line is then parsed again, on top of them.
	 */
	int (*read_option_files)(const struct invocation *call, const struct option_parser *parser,
	                         struct error *err);

	/* Returns the exit status, or -1 with an error. */
	int (*run)(const struct invocation *call, struct error *err);
	/* The exit status for an error, if that is not 1. flags may be only partly filled in. */
	int (*failure_status)(const void *flags, const struct error *err);
};

/* Ends with NULL. */
extern const struct verb *const verbs[];

extern const struct verb verb_audit;
extern const struct verb verb_check;
extern const struct verb verb_checkpoint;
extern const struct verb verb_commit;
extern const struct verb verb_create;
extern const struct verb verb_delete;
extern const struct verb verb_diff;
extern const struct verb verb_events;
extern const struct verb verb_exec;
extern const struct verb verb_explain;
extern const struct verb verb_features;
extern const struct verb verb_kill;
extern const struct verb verb_list;
extern const struct verb verb_mcp;
extern const struct verb verb_metrics;
extern const struct verb verb_pause;
extern const struct verb verb_ps;
extern const struct verb verb_restore;
extern const struct verb verb_resume;
extern const struct verb verb_rollback;
extern const struct verb verb_run;
extern const struct verb verb_sandbox;
extern const struct verb verb_snapshot;
extern const struct verb verb_spec;
extern const struct verb verb_start;
extern const struct verb verb_state;
extern const struct verb verb_update;
extern const struct verb verb_verify;
