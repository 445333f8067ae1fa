#include "attach/cow_part.h"

#include "attach/cow_filter.h"
#include "base/fd.h"
#include "overlay/layer.h"
#include "overlay/revision.h"

static int apply(const struct changeset *changeset, bool force, bool stays, struct differences *conflicts,
                 struct error *err)
{
	autochangeset struct changeset part = CHANGESET_CLOSED;
	struct cow_filter filter;

	if (part_open(changeset, &part, err) <= 0)
		return -1;

	autoclose int upper_fd = open_directory(part.fd, CHANGESET_LAYER "/upper", err);
	if (upper_fd < 0 || cow_filter_open(&part, upper_fd, &filter, err) < 0 ||
	    cow_filter_commit(&filter, force, conflicts, err) < 0)
		return -1;
	return stays ? part_conclude(changeset, &part, err) : part_note_applied(changeset, &part, err);
}

/* 1 if there is an interrupted part that was made for this very selection. */
static int is_repeated(const struct changeset *changeset, const struct selection *selection,
                       struct error *err)
{
	autochangeset struct changeset part = CHANGESET_CLOSED;
	int found = part_open(changeset, &part, err);

	return found > 0 ? part_is_of(&part, selection) : found;
}

static int create(const struct changeset *changeset, const struct part_request *request, struct error *err)
{
	autoclose int upper_fd = layer_open_upper(changeset, !request->running, err);

	if (upper_fd < 0 || flush_so_far(changeset, upper_fd, err) < 0 ||
	    part_create(changeset, upper_fd, &request->selection, err) < 0)
		return -1;
	/* With --disk alone, delete would otherwise apply what was not chosen. */
	return selection_is_all(&request->selection) ? 0 : changeset_hold(changeset, err);
}

static int commit(const struct changeset *changeset, const struct part_request *request,
                  struct differences *conflicts, struct error *err)
{
	int repeated =
		part_discard(changeset, err) < 0 ? -1 : is_repeated(changeset, &request->selection, err);

	if (repeated < 0)
		return -1;
	if (!repeated && has_entry(changeset->fd, CHANGESET_PART) &&
	    apply(changeset, request->force, true, conflicts, err) < 0)
		return -1;
	if (!repeated && create(changeset, request, err) < 0)
		return -1;
	return apply(changeset, request->force, request->stays, conflicts, err);
}

int cow_part_commit(struct changeset *changeset, const struct part_request *request,
                    struct differences *conflicts, struct error *err)
{
	int result = commit(changeset, request, conflicts, err);
	struct error later;

	if (result < 0)
		part_discard(changeset, &later);
	revision_clear(changeset);
	return result;
}
