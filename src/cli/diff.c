#include "api/diff.h"
#include "base/document.h"
#include "base/list.h"
#include "base/text.h"
#include "cli/change_lines.h"
#include "cli/patch_print.h"
#include "cli/table.h"
#include "cli/verb.h"

struct diff_flags {
	const char *format;
	bool patch, stat, all;
};

static const struct option diff_flags[] = {
	OPTION(struct diff_flags, format, "format", 'f', OPTION_TEXT, "table|json",
	       "for people, or for programs"),
	OPTION(struct diff_flags, patch, "patch", 'p', OPTION_SWITCH, NULL,
	       "print a patch that git apply takes"),
	OPTION(struct diff_flags, stat, "stat", 0, OPTION_SWITCH, NULL,
	       "count the changed lines of each file"),
	OPTION(struct diff_flags, all, "all", 'a', OPTION_SWITCH, NULL,
	       "also show each file in a project's .git, and those that git ignores"),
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

static const char *name_of(struct oci_arena *arena, const struct node *node)
{
	bool is_directory = node_is_directory(node_is_whiteout(node) ? node->now : node);

	return mem_format(arena, "%s%s", text_printable(arena, node_path(arena, node)),
	                  is_directory ? "/" : "");
}

/* Empty if all are 0. */
static const char *counts_text(struct oci_arena *arena, const struct summary_counts *counts)
{
	struct oci_strings parts = { 0 };

	if (counts->added)
		LIST_APPEND(arena, parts, mem_format(arena, "%zu added", counts->added));
	if (counts->changed)
		LIST_APPEND(arena, parts, mem_format(arena, "%zu changed", counts->changed));
	if (counts->deleted)
		LIST_APPEND(arena, parts, mem_format(arena, "%zu deleted", counts->deleted));
	return text_join(arena, &parts, ", ");
}

static void print_summary(FILE *out, const char *lead, const struct summary *summary)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *git = counts_text(&scratch, &summary->git),
		   *ignored = counts_text(&scratch, &summary->ignored);
	struct oci_strings places = { 0 };

	FOR_EACH (place, summary->places)
		LIST_APPEND(&scratch, places, name_of(&scratch, *place));
	if (*git)
		fprintf(out, "%s.git/: %s (see --all)\n", lead, git);
	if (*ignored)
		fprintf(out, "%signored by git: %s, in %s%s (see --all)\n", lead, ignored,
		        text_join(&scratch, &places, ", "), summary->more_places ? " and more" : "");
}

/* These follow the patch, so that on a terminal they do not scroll away. */
static void print_notes(const char *lead, const struct diff *diff)
{
	FOR_EACH (item, diff->patch.left_out) {
		autoarena struct oci_arena scratch = { 0 };

		fprintf(stderr, "%s%s: %s\n", lead, name_of(&scratch, item->node),
		        text_printable(&scratch, item->what));
	}
	FOR_EACH (path, diff->protected) {
		autoarena struct oci_arena scratch = { 0 };

		fprintf(stderr, "%s%s: it is protected, and commit leaves it out\n", lead,
		        text_printable(&scratch, *path));
	}
	print_summary(stderr, lead, &diff->summary);
	FOR_EACH (item, diff->patch.host_changed) {
		autoarena struct oci_arena scratch = { 0 };

		fprintf(stderr,
		        "runa: warning: the host has changed %s since the sandbox started; this is against the host's version\n",
		        name_of(&scratch, item->node));
	}
}

static int print_patch(const struct diff *diff, bool as_stat, struct error *err)
{
	size_t missing = diff->patch.missing;

	(as_stat ? patch_print_stat : patch_print)(stdout, patch_style_of(stdout), &diff->patch);
	if (fflush(stdout) != 0 || ferror(stdout))
		return fail_errno(err, "write to standard output");
	print_notes(as_stat ? "runa: not counted: " : "runa: not in the patch: ", diff);
	if (missing)
		return fail(err, "%zu %s over a limit or could not be read; commit would apply %s too",
		            missing, missing == 1 ? "path is" : "paths are", missing == 1 ? "it" : "them");
	return 0;
}

static int diff(const struct invocation *call, struct error *err)
{
	const struct diff_flags *flags = call->flags;
	bool as_json = text_equal(flags->format, "json");
	struct diff result;

	if (flags->patch + flags->stat + as_json > 1)
		return fail(err, "give only one of --patch, --stat and --format json");
	if (call->operands.len == 0 && (flags->patch || flags->stat))
		return fail(err,
		            "--patch and --stat need an id; runa diff lists the sandboxes that hold changes");
	if (call->operands.len == 0)
		return list_held(call->runtime, as_json, err);

	const struct diff_request request = {
		call->operands.items[0],
		flags->patch  ? DIFF_PATCH
		: flags->stat ? DIFF_STAT
			      : DIFF_LIST,
		{ call->operands.items + 1, call->operands.len - 1 },
		.all = flags->all || as_json,
	};
	if (api_diff(call->runtime, &request, &result, err) < 0)
		return -1;
	if (request.form != DIFF_LIST)
		return print_patch(&result, flags->stat, err);
	if (as_json)
		print_json(&result.changes.items);
	else
		change_lines_print(stdout, &result.changes.items, sizeof("changed") - 1);
	print_summary(stdout, "summary  ", &result.summary);
	return result.changes.incomplete
	               ? fail(err, "%s; commit would apply them too", result.changes.incomplete)
	               : 0;
}

const struct verb verb_diff = {
	"diff",
	"[ID [PATH...]]",
	"show a --cow sandbox's changes, or list the sandboxes that have some",
	0,
	ANY_NUMBER,
	.flags_size = sizeof(struct diff_flags),
	.groups = { OPTION_GROUP(diff_flags, 0) },
	.run = diff,
};
