/* snapshot and rollback. */
#include "api/changes.h"
#include "base/document.h"
#include "base/list.h"
#include "base/text.h"
#include "cli/verb.h"

struct snapshot_flags {
	bool list, remove;
	const char *format;
};

static const struct option snapshot_flags[] = {
	OPTION(struct snapshot_flags, list, "list", 'l', OPTION_SWITCH, NULL,
	       "list the sandbox's snapshots, oldest first"),
	OPTION(struct snapshot_flags, format, "format", 'f', OPTION_TEXT, "table|json",
	       "with --list: for people, or for programs"),
	OPTION(struct snapshot_flags, remove, "delete", 0, OPTION_SWITCH, NULL, "remove the snapshot NAME"),
};

static int list(const struct invocation *call, bool as_json, struct error *err)
{
	struct snapshot_list found;

	if (api_list_snapshots(call->runtime, call->operands.items[0], &found, err) < 0)
		return -1;
	if (as_json)
		puts(document_text(call->runtime->arena, &snapshot_list_type, &found, NULL));
	else
		FOR_EACH (item, found.snapshots)
			puts(text_printable(call->runtime->arena, item->name));
	return 0;
}

static int snapshot(const struct invocation *call, struct error *err)
{
	const struct snapshot_flags *flags = call->flags;
	const char *id = call->operands.items[0],
		   *name = call->operands.len > 1 ? call->operands.items[1] : NULL;
	struct snapshot taken;

	if (flags->list && (name || flags->remove))
		return fail(err, "--list takes only an id; drop the rest");
	if (flags->format && !flags->list)
		return fail(err, "--format is for --list; drop it");
	if (flags->remove && !name)
		return fail(err, "--delete needs the snapshot's name; see runa snapshot --list");
	if (flags->list)
		return list(call, text_equal(flags->format, "json"), err);
	if (flags->remove)
		return api_delete_snapshot(call->runtime, id, name, err);
	if (api_snapshot(call->runtime, id, name, &taken, err) < 0)
		return -1;
	puts(taken.name);
	return 0;
}

static int rollback(const struct invocation *call, struct error *err)
{
	return api_rollback(call->runtime, call->operands.items[0], call->operands.items[1], err);
}

const struct verb verb_snapshot = {
	"snapshot",
	"ID [NAME]",
	"save a --cow sandbox's changes as they are, and print the snapshot's name",
	1,
	2,
	.flags_size = sizeof(struct snapshot_flags),
	.groups = { OPTION_GROUP(snapshot_flags, 0) },
	.run = snapshot,
};

const struct verb verb_rollback = {
	"rollback", "ID NAME", "end a sandbox's commands, and return its files to a snapshot",
	2,          2,         .run = rollback,
};
