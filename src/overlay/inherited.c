#include "overlay/inherited.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/fd.h"
#include "base/list.h"
#include "overlay/rebase.h"
#include "overlay/scope.h"
#include "overlay/split.h"

/* A snapshot goes by what its sandbox has inherited. */
static const struct changeset *sandbox_of(const struct changeset *changeset)
{
	return changeset->outer ? changeset->outer : changeset;
}

int inherited_open(const struct changeset *changeset, struct inherited *inherited, struct error *err)
{
	inherited->upper_fd =
		open_entry(sandbox_of(changeset)->fd, CHANGESET_INHERITED "/upper", O_RDONLY | O_DIRECTORY);
	if (inherited->upper_fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s/" CHANGESET_INHERITED, changeset->path);
	return inventory_scan(changeset->arena, inherited->upper_fd, changeset_marks(changeset->record),
	                      &inherited->tree, err);
}

void inherited_close(struct inherited *inherited)
{
	fd_close(&inherited->upper_fd);
}

struct inventory inherited_scope(struct oci_arena *arena, const struct inherited *inherited,
                                 const struct inventory *upper)
{
	struct inventory scope = scope_join(arena, inherited->tree, SCOPE_NONE);

	inventory_locate(&scope, upper);
	FOR_EACH (node, scope)
		if (!(*node)->now)
			(*node)->facts.flags |= NODE_OPAQUE;
	return scope;
}

/* A copy of a layer keeps each file's mode, size and mtime. */
struct receipt inherited_receipt(struct oci_arena *arena, const struct node *change)
{
	const struct node_facts *facts = &change->facts;

	return (struct receipt){ mem_format(arena, "%" PRIo32 "-%" PRIx64 "-%" PRId64 ".%" PRIu32,
		                            facts->mode, facts->size, facts->mtime, facts->mtime_ns),
		                 change };
}

static int find_superseded(const struct changeset *changeset, const struct inventory *tree, bool *superseded,
                           struct error *err)
{
	struct receipts receipts = { 0 };

	FOR_EACH (change, *tree)
		if ((*change)->now && !node_is_directory(*change) && !node_is_whiteout(*change))
			LIST_APPEND(changeset->arena, receipts, inherited_receipt(changeset->arena, *change));
	return receipts_find(sandbox_of(changeset), RECEIPTS_FAMILY, &receipts, superseded, err);
}

int inherited_settle(const struct changeset *changeset, const struct inherited *inherited,
                     struct changes_plan *plan, struct tree_walker *upper_walker, const struct inventory *now,
                     struct tree_walker *workspace_walker, struct error *err)
{
	if (inherited->upper_fd < 0)
		return 0;

	autowalker struct tree_walker walker = WALKER_AT(plan->arena, inherited->upper_fd);
	bool *landed = mem_array(plan->arena, inherited->tree.len, sizeof(bool));
	bool *superseded = mem_array(plan->arena, inherited->tree.len, sizeof(bool));

	inventory_locate(&inherited->tree, now);
	if (find_superseded(changeset, &inherited->tree, superseded, err) < 0)
		return -1;
	FOR_EACH (item, inherited->tree) {
		struct node *change = *item;
		struct node *held = change->twin = change->parent
		                                           ? node_child(change->parent->twin, change->name)
		                                           : plan->upper.items[0];
		bool is_whiteout = node_is_whiteout(change);

		if (!held && change->parent && node_is_directory(change->parent->twin))
			change->parent->twin->stays = true;
		if (node_is_directory(change))
			continue;
		landed[change->index] = is_whiteout
		                                ? !change->now
		                                : walker_same(&walker, change, workspace_walker, change->now);
		if (!held || !(landed[change->index] || superseded[change->index]) ||
		    !(is_whiteout ? node_is_whiteout(held)
		                  : walker_same(&walker, change, upper_walker, held)))
			continue;
		if (landed[change->index])
			held->landed = true;
		else
			held->omission = OMIT_UNCHANGED;
	}
	plan->baseline = baseline_advance(plan->arena, &plan->baseline, now, &inherited->tree, landed);
	return 0;
}

struct inventory inherited_rest(struct oci_arena *arena, const struct inherited *inherited,
                                const struct node *old_top, const struct inventory *layer, bool *dropped)
{
	const struct node **old = mem_array(arena, inherited->tree.len, sizeof(void *));

	inventory_locate(&inherited->tree, layer);
	FOR_EACH (item, inherited->tree) {
		const struct node *change = *item;
		size_t i = change->index;

		old[i] = change->parent ? node_child(old[change->parent->index], change->name) : old_top;
		dropped[i] |= old[i] && !change->now;
	}
	return split_rest(arena, &inherited->tree, dropped);
}
