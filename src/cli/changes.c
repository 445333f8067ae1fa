/* commit. */
#include "api/sandbox.h"
#include "cli/change_lines.h"
#include "cli/verb.h"

struct changes_flags {
	bool force;
};

static const struct option commit_flags[] = {
	OPTION(struct changes_flags, force, "force", 'f', OPTION_SWITCH, NULL,
	       "overwrite what the host has changed meanwhile"),
};

static int commit(const struct invocation *call, struct error *err)
{
	bool force = ((const struct changes_flags *)call->flags)->force;
	struct change_list conflicts;
	int result = api_commit(call->runtime, call->operands.items[0], force, &conflicts, err);

	change_lines_print(stderr, &conflicts.items, sizeof("replaced on the host") - 1);
	return result;
}

const struct verb verb_commit = {
	"commit",
	"ID",
	"apply a sandbox's held-back changes, and remove it",
	1,
	1,
	.flags_size = sizeof(struct changes_flags),
	.groups = { OPTION_GROUP(commit_flags, 0) },
	.run = commit,
};
