#include "api/diff.h"

#include "attach/cow.h"
#include "attach/cow_filter.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "ns/idmap.h"
#include "overlay/layer.h"
#include "patch/listing.h"

/* A patch is made outside the sandbox's cgroup, and under its lock, for which the next command waits. */
#define WORKLOAD_MAX_FILE_MIB 1
#define WORKLOAD_MAX_TOTAL_MIB 8

int api_list_held(const struct runtime *runtime, struct oci_strings *ids, struct error *err)
{
	return cow_list(runtime, ids, err);
}

/* An open changeset, and what of it is asked for. */
struct review {
	const struct changeset *changeset;
	int upper_fd;
	struct selection selection;
	struct summary_rules *rules; /* NULL if nothing is summed up */
};

static int make_list(const struct review *review, struct diff *diff, struct error *err)
{
	autoflat struct flat_changes flat = FLAT_CLOSED;
	const struct flat_changes *fork = NULL;
	struct changes_plan plan;
	struct error why;

	if (has_entry(review->changeset->fd, CHANGESET_INHERITED)) {
		if (flat_read(review->changeset, review->upper_fd, &flat, &why) == 0)
			fork = &flat;
		else
			log_warning("the removal of an inherited file may not be listed: %s", why.message);
	}
	if (baseline_plan(review->changeset, review->upper_fd, &plan, err) < 0 ||
	    listing_make(&plan, fork, &review->selection, review->rules, &diff->changes.items, &diff->summary,
	                 err) < 0)
		return -1;
	change_list_drop_long_paths(plan.arena, &diff->changes);
	return 0;
}

static int find_hidden(const struct changeset *changeset, struct oci_strings *paths, struct error *err)
{
	const struct changeset_record *record = changeset->record;
	struct survey host;

	if (!record->protection)
		return 0;
	if (survey_take(changeset->arena, record->protection, &host, err) < 0)
		return -1;
	FOR_EACH (found, host.scan.paths)
		if (found->level >= LEVEL_HIDDEN_UNLESS_INDEXED &&
		    path_within(found->path, record->workspace))
			LIST_APPEND(changeset->arena, *paths, path_beneath(found->path, record->workspace));
	return 0;
}

static bool is_related(const char *path, const char *other)
{
	return text_equal(path, ".") || path_within(path, other) || path_within(other, path);
}

/* The flat tree has no protected path, but one can be named. */
static int choose_protected(const struct review *review, const struct flat_changes *flat,
                            struct oci_strings *chosen, struct error *err)
{
	const struct oci_strings *all = &review->changeset->left_out.protected;
	struct selection others = { 0 };

	FOR_EACH (path, *all) {
		bool named = review->selection.paths.len == 0;

		FOR_EACH (given, review->selection.paths)
			named |= is_related(*given, *path);
		if (named)
			LIST_APPEND(flat->arena, *chosen, *path);
	}
	FOR_EACH (given, review->selection.paths) {
		bool matches = text_equal(*given, ".");

		FOR_EACH (path, *all)
			matches |= is_related(*given, *path);
		if (!matches)
			LIST_APPEND(flat->arena, others.paths, *given);
	}
	return selection_check(&others, &flat->tree, err);
}

/* Takes out of shown what is summed up. */
static void sum_up(const struct review *review, const struct flat_changes *flat, bool *shown,
                   struct summary *summary)
{
	bool *changes = mem_array(flat->arena, flat->tree.len, sizeof(bool));

	for (size_t i = 0; i < flat->tree.len; i++)
		changes[i] = shown[i] && flat_is_change(flat->tree.items[i]);

	const enum summary_group *groups =
		summary_classify(review->rules, &review->selection,
	                         &(struct summary_tree){ &flat->tree, &flat->now, changes });
	for (size_t i = 0; i < flat->tree.len; i++) {
		const struct node *node = flat->tree.items[i];

		shown[i] &= !groups[i];
		if (groups[i] && changes[i])
			summary_count(flat->arena, summary, groups, node,
			              node_is_whiteout(node) ? "deleted"
			              : node->covered        ? "changed"
			                                     : "added");
	}
}

static int make_patch(const struct review *review, const struct diff_request *asked, struct diff *diff,
                      struct error *err)
{
	autoflat struct flat_changes flat = FLAT_CLOSED;
	struct patch_request request = {
		.hide_private = asked->for_workload && review->changeset->record->privileged,
		.counts_only = asked->form == DIFF_STAT,
		.max_file_mib = asked->for_workload ? WORKLOAD_MAX_FILE_MIB : PATCH_MAX_FILE_MIB,
		.max_total_mib = asked->for_workload ? WORKLOAD_MAX_TOTAL_MIB : PATCH_MAX_TOTAL_MIB,
	};

	if (flat_read(review->changeset, review->upper_fd, &flat, err) < 0 ||
	    choose_protected(review, &flat, &diff->protected, err) < 0 ||
	    find_hidden(review->changeset, &request.hidden, err) < 0)
		return -1;

	bool *shown = selection_mark(flat.arena, &review->selection, &flat.tree, err);
	if (!shown)
		return -1;
	selection_add_parents(&flat.tree, shown);
	if (review->rules)
		sum_up(review, &flat, shown, &diff->summary);
	request.shown = shown;
	return patch_make(&flat, &request, &diff->patch, err);
}

int api_diff(const struct runtime *runtime, const struct diff_request *request, struct diff *diff,
             struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;
	autochangeset struct changeset changeset = CHANGESET_CLOSED;
	struct summary_rules rules;
	struct cow_filter filter;

	*diff = (struct diff){ 0 };
	if (cow_open(runtime, request->id, &container, &changeset, err) < 0)
		return -1;

	const struct changeset_record *record = changeset.record;
	if (!record)
		return 0;
	changeset.reviewing = true;

	autoclose int upper_fd =
		idmap_gain_own_files(err) < 0 ? -1 : layer_open_upper(&changeset, false, err);
	struct review review = { &changeset, upper_fd, .selection.paths = request->paths };
	if (upper_fd < 0 ||
	    selection_resolve(runtime->arena, record->workspace, &review.selection, err) < 0 ||
	    cow_filter_open(&changeset, upper_fd, &filter, err) < 0)
		return -1;
	if (!request->all && record->protection && record->protection->project) {
		rules = summary_rules_read(runtime->arena, record->workspace, upper_fd);
		review.rules = &rules;
	}
	if (request->form != DIFF_LIST)
		return make_patch(&review, request, diff, err);
	if (make_list(&review, diff, err) < 0)
		return -1;
	if (request->skip_refreshed)
		cow_filter_drop_refreshed(&filter, &diff->changes.items);
	return 0;
}
