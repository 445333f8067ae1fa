#include "api/changes.h"
#include "cli/change_lines.h"
#include "cli/verb.h"

static const struct option commit_flags[] = {
	OPTION(struct commit_request, force, "force", 'f', OPTION_SWITCH, NULL,
	       "overwrite what the host has changed meanwhile"),
	OPTION(struct commit_request, selection.excludes, "exclude", 0, OPTION_TEXTS, "GLOB",
	       "keep holding these paths back"),
	OPTION(struct commit_request, keep, "keep", 0, OPTION_SWITCH, NULL,
	       "end a running sandbox's commands, apply, and let it go on"),
};

static int commit(const struct invocation *call, struct error *err)
{
	struct commit_request *request = call->flags;
	struct change_list conflicts;

	request->id = call->operands.items[0];
	request->selection.paths = (struct oci_strings){ call->operands.items + 1, call->operands.len - 1 };

	int result = api_commit(call->runtime, request, &conflicts, err);
	change_lines_print(stderr, &conflicts.items, sizeof("replaced on the host") - 1);
	return result;
}

const struct verb verb_commit = {
	"commit",
	"ID [PATH...]",
	"apply a --cow sandbox's changes and remove it, or apply some of them",
	1,
	ANY_NUMBER,
	.flags_size = sizeof(struct commit_request),
	.groups = { OPTION_GROUP(commit_flags, 0) },
	.run = commit,
};
