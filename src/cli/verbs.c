#include "cli/verb.h"

/* In the order of --help. */
/* clang-format off */
const struct verb *const verbs[] = {
	&verb_sandbox,
	&verb_mcp,
	&verb_diff,
	&verb_commit,
	&verb_snapshot,
	&verb_rollback,
	&verb_create,
	&verb_start,
	&verb_run,
	&verb_exec,
	&verb_state,
	&verb_list,
	&verb_kill,
	&verb_delete,
	&verb_explain,
	&verb_verify,
	&verb_audit,
	&verb_metrics,
	&verb_ps,
	&verb_pause,
	&verb_resume,
	&verb_update,
	&verb_events,
	&verb_check,
	&verb_spec,
	&verb_features,
	&verb_checkpoint,
	&verb_restore,
	NULL,
};
/* clang-format on */
