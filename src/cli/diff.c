#include "api/diff.h"
#include "base/document.h"
#include "base/list.h"
#include "base/text.h"
#include "cli/change_lines.h"
#include "cli/table.h"
#include "cli/verb.h"

struct diff_flags {
	const char *format;
};

static const struct option diff_flags[] = {
	OPTION(struct diff_flags, format, "format", 'f', OPTION_TEXT, "table|json",
	       "for people, or for programs"),
};

static void print_json(const struct differences *changes)
{
	printf("{\"version\":%d,\"changes\":[", DIFF_VERSION);
	FOR_EACH (item, *changes) {
		autoarena struct oci_arena scratch = { 0 };
		struct change_info info = api_describe_change(&scratch, item);

		printf("%s%s", item == changes->items ? "" : ",",
		       document_text(&scratch, &change_info_type, &info, NULL));
	}
	puts("]}");
}

static int list_held(const struct runtime *runtime, bool as_json, struct error *err)
{
	struct oci_json json = { .arena = runtime->arena };
	struct oci_strings ids;

	if (api_list_held(runtime, &ids, err) < 0)
		return -1;
	if (!as_json) {
		FOR_EACH (id, ids)
			puts(text_printable(runtime->arena, *id));
		return 0;
	}
	oci_json_open_array(&json, NULL);
	FOR_EACH (id, ids)
		oci_json_string(&json, NULL, *id);
	json_print_array(&json);
	return 0;
}

static int diff(const struct invocation *call, struct error *err)
{
	bool as_json = text_equal(((const struct diff_flags *)call->flags)->format, "json");
	struct change_list changes;

	if (call->operands.len == 0)
		return list_held(call->runtime, as_json, err);
	if (api_diff(call->runtime, call->operands.items[0], &changes, err) < 0)
		return -1;
	if (as_json)
		print_json(&changes.items);
	else
		change_lines_print(stdout, &changes.items, sizeof("changed") - 1);
	return changes.incomplete ? fail(err, "%s; commit would apply them too", changes.incomplete) : 0;
}

const struct verb verb_diff = {
	"diff",
	"[ID]",
	"list a sandbox's held-back changes, or the sandboxes that have some",
	0,
	1,
	.flags_size = sizeof(struct diff_flags),
	.groups = { OPTION_GROUP(diff_flags, 0) },
	.run = diff,
};
