#include "attach/cow_part.h"

#include "attach/cow_filter.h"
#include "base/fd.h"
#include "base/log.h"
#include "overlay/layer.h"
#include "overlay/revision.h"
#include "overlay/snapshots.h"

/* With --disk alone, delete would go on to apply what was not chosen. */
static int hold_rest(const struct changeset *changeset, const struct changeset *part, struct error *err)
{
	if (!changeset->record->apply_at_exit || !part_is_partial(part))
		return 0;
	log_warning(
		"from now on the changes are held back as by --cow: commit applies them, and delete discards them");
	return changeset_hold(changeset, err);
}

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
	if (!stays)
		return part_note_applied(changeset, &part, err);
	return hold_rest(changeset, &part, err) < 0 ? -1 : part_conclude(changeset, &part, err);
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
	    (request->stays && snapshots_spell_out(changeset, err) < 0))
		return -1;
	return part_create(changeset, upper_fd, &request->selection, err);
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
