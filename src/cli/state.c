/* state, and list, which is the state of all. */
#include <stdio.h>

#include "api/state.h"
#include "base/list.h"
#include "base/text.h"
#include "cli/table.h"
#include "cli/verb.h"

struct list_flags {
	const char *format;
	bool quiet;
};

static const struct option list_flags[] = {
	OPTION(struct list_flags, format, "format", 'f', OPTION_TEXT, "table|json", "the format of the list"),
	OPTION(struct list_flags, quiet, "quiet", 'q', OPTION_SWITCH, NULL, "print only ids"),
};

static int state(const struct invocation *call, struct error *err)
{
	struct container_info info;

	if (api_state(call->runtime, call->operands.items[0], &info, err) < 0)
		return -1;
	json_print(&container_info_type, &info, "  ");
	return 0;
}

static void print_table(struct oci_arena *arena, const struct container_infos *all)
{
	struct table table = { .arena = arena, .columns = 6 };

	TABLE_ADD(&table, "ID", "PID", "STATUS", "BUNDLE", "CREATED", "OWNER");
	FOR_EACH (info, *all)
		TABLE_ADD(&table, info->id, mem_format(arena, "%d", info->pid), info->status, info->bundle,
		          info->created, info->owner);
	table_print(&table);
}

static void print_json(struct oci_arena *arena, const struct container_infos *all)
{
	struct oci_json json = { .arena = arena };

	if (all->len == 0) {
		puts("null"); /* as runc */
		return;
	}
	oci_json_open_array(&json, NULL);
	FOR_EACH (info, *all)
		oci_write(&json, &container_info_type, info);
	json_print_array(&json);
}

static int list(const struct invocation *call, struct error *err)
{
	const struct list_flags *flags = call->flags;
	struct container_infos all;

	if (api_list(call->runtime, &all, err) < 0)
		return -1;
	if (!flags->quiet) {
		(text_equal(flags->format, "json") ? print_json : print_table)(call->runtime->arena, &all);
		return 0;
	}
	FOR_EACH (info, all)
		puts(info->id);
	return 0;
}

const struct verb verb_state = {
	"state", "ID", "print the state of a container as JSON", 1, 1, .run = state
};

const struct verb verb_list = {
	"list",
	"",
	"list the containers and sandboxes under --root",
	0,
	0,
	.flags_size = sizeof(struct list_flags),
	.groups = { OPTION_GROUP(list_flags, 0) },
	.run = list,
};
