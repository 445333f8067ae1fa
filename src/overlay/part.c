#include "overlay/part.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "overlay/commit.h"
#include "overlay/inherited.h"
#include "overlay/rebase.h"
#include "overlay/revision.h"
#include "overlay/split.h"

/* In the part. */
#define REST "rest" /* the revision */
#define SELECTION "selection"

#define MAX_SELECTION ((size_t)64 << 20)

struct division {
	struct flat_changes flat;
	struct inventory chosen, rest;
};

static void division_close(struct division *division)
{
	flat_close(&division->flat);
}

#define autodivision __attribute__((cleanup(division_close)))

/* Once all that a fork has removed from a directory is applied, the rest need not keep the directory. */
static void release_directories(const struct inventory *tree, const bool *chosen)
{
	FOR_EACH (node, *tree)
		(*node)->stays &= !chosen[(*node)->index];
}

static int divide(const struct changeset *changeset, int upper_fd, const struct selection *selection,
                  struct division *division, struct error *err)
{
	const struct inventory *tree = &division->flat.tree;

	if (flat_read(changeset, upper_fd, &division->flat, err) < 0 ||
	    selection_check(selection, tree, err) < 0)
		return -1;

	const bool *chosen = selection_mark(changeset->arena, selection, tree, err);
	if (!chosen)
		return -1;
	if (selection->excludes.len == 0)
		release_directories(tree, chosen);
	division->rest = split_rest(changeset->arena, tree, chosen);
	return split_chosen(changeset->arena, tree, chosen, &division->chosen, err);
}

int part_check(const struct changeset *changeset, int upper_fd, const struct selection *selection,
               struct error *err)
{
	autodivision struct division division = { .flat = FLAT_CLOSED };

	return divide(changeset, upper_fd, selection, &division, err);
}

static int add_divided(const struct changeset *changeset, const struct selection *selection,
                       struct layer_source source, const struct changeset *part, const struct changeset *rest,
                       struct error *err)
{
	autodivision struct division division = { .flat = FLAT_CLOSED };

	if (divide(changeset, source.upper_fd, selection, &division, err) < 0 ||
	    revision_add_baseline(part, changeset,
	                          &(struct baseline){ division.flat.baseline, division.flat.start }, err) < 0)
		return -1;
	source.host_fd = division.flat.workspace_fd;
	source.tree = division.chosen;
	if (revision_add_layer(part, CHANGESET_LAYER, &source, err) < 0)
		return -1;
	source.tree = division.rest;
	if (revision_add_layer(rest, CHANGESET_LAYER, &source, err) < 0)
		return -1;
	/* --force replaces the part's baseline, but the rest has to keep its conflicts. */
	if (changeset_link_baseline(part, rest, err) < 0)
		return -1;
	return revision_add_inherited(rest, changeset, &division.flat, selection, source, err);
}

/* Nothing has to be spelt out, so a renamed directory is still applied as one rename. */
static int add_whole(const struct changeset *changeset, struct layer_source source,
                     const struct changeset *part, const struct changeset *rest, struct error *err)
{
	if (inventory_scan(changeset->arena, source.upper_fd, source.marks, &source.tree, err) < 0 ||
	    baseline_cover(changeset, &source.tree, err) < 0 ||
	    revision_add_layer(part, CHANGESET_LAYER, &source, err) < 0)
		return -1;

	struct node_facts top = source.tree.items[0]->facts;
	source.tree = inventory_empty(changeset->arena);
	source.tree.items[0]->facts = top;
	if (revision_add_layer(rest, CHANGESET_LAYER, &source, err) < 0 ||
	    changeset_link_baseline(changeset, part, err) < 0)
		return -1;
	return changeset_link_baseline(changeset, rest, err);
}

/* It is only ever compared. */
static const char *text_of(struct oci_arena *arena, const struct selection *selection)
{
	return mem_format(arena, "%zu\n%s\n%s", selection->paths.len,
	                  text_join(arena, &selection->paths, "//"),
	                  text_join(arena, &selection->excludes, "\n"));
}

bool part_is_of(const struct changeset *part, const struct selection *selection)
{
	struct error ignored;

	return text_equal(file_read(part->arena, part->fd, SELECTION, MAX_SELECTION, NULL, &ignored),
	                  text_of(part->arena, selection));
}

static int build(const struct changeset *changeset, int upper_fd, const struct selection *selection,
                 struct error *err)
{
	autochangeset struct changeset scratch = CHANGESET_CLOSED, part = CHANGESET_CLOSED,
				       rest = CHANGESET_CLOSED;
	bool whole = selection_is_all(selection) && !has_entry(changeset->fd, CHANGESET_INHERITED);
	const char *text = text_of(changeset->arena, selection);
	struct changeset_record record = *changeset->record;
	struct layer_source source;

	if (layer_source_of(changeset_marks(&record), upper_fd, &source, err) < 0 ||
	    revision_begin(changeset, &scratch, err) < 0 ||
	    changeset_nest(&scratch, basename(changeset->path), true, &part, err) < 0 ||
	    changeset_nest(&part, REST, true, &rest, err) < 0)
		return -1;
	record.stage = NULL;
	part.record = &record;
	if ((whole ? add_whole(changeset, source, &part, &rest, err)
	           : add_divided(changeset, selection, source, &part, &rest, err)) < 0 ||
	    changeset_write(&part, SELECTION, text, strlen(text), err) < 0 || changeset_save(&part, err) < 0)
		return -1;
	if (syncfs(scratch.fd) < 0 ||
	    renameat(changeset->fd, REVISION_SCRATCH, changeset->fd, CHANGESET_PART) < 0 ||
	    fsync(changeset->fd) < 0)
		return fail_errno(err, "write %s", changeset->path);
	return 0;
}

int part_create(const struct changeset *changeset, int upper_fd, const struct selection *selection,
                struct error *err)
{
	if (commit_clear_stage(changeset, err) == 0 && build(changeset, upper_fd, selection, err) == 0)
		return 0;
	revision_clear(changeset);
	return -1;
}

int part_open(const struct changeset *changeset, struct changeset *part, struct error *err)
{
	const char *path = mem_format(changeset->arena, "%s/" CHANGESET_PART "/%s", changeset->path,
	                              basename(changeset->path));

	if (!has_entry(changeset->fd, CHANGESET_PART))
		return 0;
	if (changeset_open(changeset->arena, path, part, err) < 0)
		return -1;
	return part->record ? 1 : fail(err, "%s has no record", path);
}

const struct changeset_record *part_find_interrupted(const struct changeset *changeset)
{
	autochangeset struct changeset part = CHANGESET_CLOSED;
	struct error ignored;

	if (!changeset->record || changeset->record->phase != PHASE_STAGE)
		return changeset->record;
	return part_open(changeset, &part, &ignored) > 0 && part.record->phase != PHASE_STAGE ? part.record
	                                                                                      : NULL;
}

int part_discard(const struct changeset *changeset, struct error *err)
{
	autochangeset struct changeset part = CHANGESET_CLOSED;
	int found = part_open(changeset, &part, err);

	if (found <= 0 || part.record->phase != PHASE_STAGE)
		return found < 0 ? -1 : 0;
	if (commit_clear_stage(&part, err) < 0 || inventory_remove(changeset->fd, REVISION_SCRATCH, err) < 0)
		return -1;
	if (renameat(changeset->fd, CHANGESET_PART, changeset->fd, REVISION_SCRATCH) < 0)
		return fail_errno(err, "remove %s", part.path);
	revision_clear(changeset);
	return 0;
}

static int scan_layer(const struct changeset *holder, struct inventory *tree, struct error *err)
{
	autoclose int fd = open_directory(holder->fd, CHANGESET_LAYER "/upper", err);

	return fd < 0 ? -1 : inventory_scan(holder->arena, fd, changeset_marks(holder->record), tree, err);
}

static int open_applied(const struct changeset *part, struct error *err)
{
	return open_directory(part->fd, CHANGESET_LAYER "/upper", err);
}

/* A commit gives a file the size and mtime that it has in the layer. Anything else is the host's doing since.
 */
static bool is_as_applied(const struct node *node)
{
	const struct node_facts *held = &node->facts, *now = node->now ? &node->now->facts : NULL;

	if (node_is_whiteout(node) || !now)
		return node_is_whiteout(node) && !now;
	if (node_modes_differ(node, node->now))
		return false;
	if (node_is_directory(node))
		return !node_is_directory(node->covered);
	return held->size == now->size && held->mtime == now->mtime && held->mtime_ns == now->mtime_ns;
}

static int note_for_family(const struct changeset *changeset, const struct inventory *applied,
                           struct error *err)
{
	autoinherited struct inherited inherited = INHERITED_NONE;
	struct receipts receipts = { 0 };

	if (inherited_open(changeset, &inherited, err) < 0)
		return -1;
	inventory_locate(&inherited.tree, applied);
	FOR_EACH (item, inherited.tree) {
		struct node *change = *item;

		if (node_is_directory(change) || !change->now || !is_as_applied(change->now))
			continue;
		change->now = change->now->now;
		LIST_APPEND(changeset->arena, receipts, inherited_receipt(changeset->arena, change));
	}
	return receipts.len ? receipts_append(changeset, RECEIPTS_FAMILY, &receipts, err) : 0;
}

int part_note_applied(const struct changeset *changeset, const struct changeset *part, struct error *err)
{
	autoflat struct flat_changes applied = FLAT_CLOSED;
	autoclose int upper_fd = open_applied(part, err);

	if (upper_fd < 0 || flat_read(part, upper_fd, &applied, err) < 0)
		return -1;
	return note_for_family(changeset, &applied.tree, err);
}

int part_conclude(const struct changeset *changeset, const struct changeset *part, struct error *err)
{
	autochangeset struct changeset rest = CHANGESET_CLOSED;
	struct oci_arena *arena = changeset->arena;
	autoflat struct flat_changes applied = FLAT_CLOSED;
	autoclose int upper_fd = open_applied(part, err);
	struct inventory held;
	struct baseline baseline;
	struct receipts receipts = { 0 };

	if (upper_fd < 0 || changeset_nest(part, REST, false, &rest, err) < 0 ||
	    scan_layer(&rest, &held, err) < 0 || baseline_load(arena, &rest, &held, &baseline, err) < 0 ||
	    flat_read_to_rebase(part, upper_fd, &held, &applied, err) < 0)
		return -1;

	bool *landed = mem_array(arena, applied.tree.len, sizeof(bool));
	FOR_EACH (node, applied.tree)
		if ((landed[(*node)->index] = is_as_applied(*node)))
			LIST_APPEND(arena, receipts, { RECEIPT_OF_OWN, *node });

	struct inventory advanced =
		baseline_advance(arena, &baseline.tree, &applied.now, &applied.tree, landed);
	baseline =
		(struct baseline){ baseline_refresh(arena, &advanced, &applied.now, &held), applied.start };
	if (receipts_append(changeset, RECEIPTS_OWN, &receipts, err) < 0 ||
	    note_for_family(changeset, &applied.tree, err) < 0 ||
	    revision_add_baseline(&rest, &rest, &baseline, err) < 0)
		return -1;
	return revision_publish(changeset, &rest, err);
}
