
#include "api/lifecycle.h"
#include "cli/verb.h"

struct delete_flags {
	bool force;
};

static const struct option delete_flags[] = {
	OPTION(struct delete_flags, force, "force", 'f', OPTION_SWITCH, NULL,
	       "also if it is running, damaged or unknown"),
};

static int delete_container(const struct invocation *call, struct error *err)
{
	return api_delete(call->runtime, call->operands.items[0],
	                  ((const struct delete_flags *)call->flags)->force, err);
}

const struct verb verb_delete = {
	"delete",
	"ID",
	"remove a container or a sandbox, and discard its --cow changes",
	1,
	1,
	.flags_size = sizeof(struct delete_flags),
	.groups = { OPTION_GROUP(delete_flags, 0) },
	.run = delete_container,
};
