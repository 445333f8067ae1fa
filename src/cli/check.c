#include "api/host.h"
#include "base/list.h"
#include "base/text.h"
#include "cli/table.h"
#include "cli/verb.h"

struct check_flags {
	const char *format, *use;
};

static const struct option check_flags[] = {
	OPTION(struct check_flags, use, "for", 0, OPTION_TEXT, "sandbox|engine",
	       "the use to check; an engine needs less"),
	OPTION(struct check_flags, format, "format", 'f', OPTION_TEXT, "table|json",
	       "how to print the findings"),
};

static void print_table(struct oci_arena *arena, const struct check_result *result)
{
	struct table table = { arena, 3, { 0 } };

	TABLE_ADD(&table, "REQUIREMENT", "STATUS", "DETAIL");
	FOR_EACH (requirement, result->requirements)
		TABLE_ADD(&table, requirement->name, requirement->status, requirement->detail);
	table_print(&table);
}

static int check(const struct invocation *call, struct error *err)
{
	const struct check_flags *flags = call->flags;
	struct check_result result;

	if (api_check(call->runtime, text_equal(flags->use, "engine"), &result, err) < 0)
		return -1;
	if (text_equal(flags->format, "json"))
		json_print(&check_result_type, &result, "  ");
	else
		print_table(call->runtime->arena, &result);
	return !result.ok;
}

const struct verb verb_check = {
	"check",
	"",
	"test whether this host can run sandboxes, and say what is missing",
	.flags_size = sizeof(struct check_flags),
	.groups = { OPTION_GROUP(check_flags, 0) },
	.takes_profile = true,
	.run = check,
};
