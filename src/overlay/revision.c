#include "overlay/revision.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/text.h"
#include "overlay/holder_client.h"
#include "overlay/index_copies.h"
#include "overlay/inherited.h"
#include "overlay/layer.h"
#include "overlay/rebase.h"
#include "overlay/split.h"

#define PUBLISHED "revision"
#define REPLACED "replaced" /* in a revision: takes the entries that it replaces */

bool revision_is_incomplete(int changeset_fd)
{
	return has_entry(changeset_fd, PUBLISHED);
}

bool revision_is_unmounted(int changeset_fd)
{
	return revision_is_incomplete(changeset_fd) || has_entry(changeset_fd, CHANGESET_REVISED);
}

int revision_begin(const struct changeset *changeset, struct changeset *scratch, struct error *err)
{
	if (inventory_remove(changeset->fd, REVISION_SCRATCH, err) < 0)
		return fail_context(err, "%s", changeset->path);
	return changeset_nest(changeset, REVISION_SCRATCH, true, scratch, err);
}

void revision_clear(const struct changeset *changeset)
{
	struct error problem;

	if (inventory_remove(changeset->fd, REVISION_SCRATCH, &problem) < 0)
		log_debug("%s", problem.message);
}

/* A renamed directory takes no room in a layer, but its copy does. An image leaves about 90% for files. */
static int check_copies(const struct changeset *revision, const struct inventory *tree, struct error *err)
{
	uint64_t cap = revision->record->cap;
	bool has_copies = false;

	FOR_EACH (node, *tree) {
		if (flat_is_private(*node))
			return fail(
				err,
				"%.200s is private to another user, in a directory that the sandbox has renamed; only a "
				"commit of everything can move it, so do that or undo the rename",
				text_printable(revision->arena, node_path(revision->arena, (*node)->origin)));
		has_copies |= (*node)->from_host;
	}
	if (!cap || !has_copies || (layer_size(tree) <= cap - cap / 8 && tree->len <= layer_file_cap(cap)))
		return 0;
	return fail(err,
	            "a copy of a renamed directory would take the changes past the %s of --disk; commit "
	            "everything, or undo the rename",
	            quantity_format_bytes(revision->arena, cap));
}

int revision_add_layer(const struct changeset *revision, const char *name, const struct layer_source *source,
                       struct error *err)
{
	if (check_copies(revision, &source->tree, err) < 0)
		return -1;

	autoclose int layer_fd = make_directory(revision->fd, name, err);
	if (layer_fd < 0 || layer_copy(source, layer_fd, err) < 0)
		return fail_context(err, "write %s", revision->path);
	return 0;
}

int revision_add_baseline(const struct changeset *revision, const struct changeset *from,
                          const struct baseline *baseline, struct error *err)
{
	autoclose int workspace_fd = changeset_open_workspace(from, err);

	if (workspace_fd < 0 || baseline_save(revision, baseline, err) < 0)
		return -1;
	index_copies_link(from->fd, revision->fd);
	index_copies_save(revision->fd, workspace_fd, &baseline->tree, true);
	return 0;
}

int revision_add_inherited(const struct changeset *revision, const struct changeset *from,
                           const struct flat_changes *flat, const struct selection *applied,
                           struct layer_source source, struct error *err)
{
	autoinherited struct inherited inherited = INHERITED_NONE;

	if (inherited_open(from, &inherited, err) < 0)
		return -1;
	if (inherited.upper_fd < 0)
		return 0;

	bool *dropped = applied ? selection_mark(flat->arena, applied, &inherited.tree, err)
	                        : mem_array(flat->arena, inherited.tree.len, sizeof(bool));
	if (!dropped)
		return -1;
	source.upper_fd = inherited.upper_fd;
	source.tree =
		inherited_rest(flat->arena, &inherited, flat->tree.items[0]->origin, &source.tree, dropped);
	return revision_add_layer(revision, CHANGESET_INHERITED, &source, err);
}

int revision_add_rebased(const struct changeset *revision, const struct changeset *from,
                         struct flat_changes *flat, const bool *ours, struct layer_source *source,
                         struct error *err)
{
	struct oci_arena *arena = flat->arena;
	bool *dropped = mem_array(arena, flat->tree.len, sizeof(bool));
	bool *landed = mem_array(arena, flat->tree.len, sizeof(bool));

	for (size_t i = 1; i < flat->tree.len; i++) {
		dropped[i] = flat_host_has(flat, flat->tree.items[i]);
		landed[i] = dropped[i] || (ours && ours[i]);
	}
	source->tree = split_rest(arena, &flat->tree, dropped);
	source->host_fd = flat->workspace_fd;

	struct inventory advanced = baseline_advance(arena, &flat->baseline, &flat->now, &flat->tree, landed);
	struct baseline baseline = { baseline_refresh(arena, &advanced, &flat->now, &source->tree),
		                     flat->start };
	return revision_add_baseline(revision, from, &baseline, err) < 0
	               ? -1
	               : revision_add_layer(revision, CHANGESET_LAYER, source, err);
}

int revision_forget_mount(const struct changeset *changeset, struct error *err)
{
	static const char *const names[] = { CHANGESET_SOCKET, CHANGESET_IMAGE, CHANGESET_UNFLUSHED,
		                             CHANGESET_UNTOUCHED, CHANGESET_DAMAGED };

	if (!holder_end(changeset))
		return fail(err, "the keeper of %s has not exited after SIGKILL; try again once it has",
		            changeset->path);
	FOR_EACH_ROW (name, names)
		if (unlinkat(changeset->fd, *name, 0) < 0 && errno != ENOENT)
			return fail_errno(err, "remove %s/%s", changeset->path, *name);
	return 0;
}

static int move_away(const struct changeset *changeset, const char *name, int replaced_fd, struct error *err)
{
	if (renameat(changeset->fd, name, replaced_fd, name) < 0 && errno != ENOENT)
		return fail_errno(err, "move %s/%s away", changeset->path, name);
	return 0;
}

/* Each step can be done again. A part (part.h) has served once the rest is published. */
static int move_into_place(const struct changeset *changeset, int revision_fd, struct error *err)
{
	autoclose int replaced_fd = open_directory(revision_fd, REPLACED, err);
	autoclosedir DIR *dir = dir_open(revision_fd, ".");
	const struct dirent *entry;

	if (replaced_fd < 0 || move_away(changeset, CHANGESET_PART, replaced_fd, err) < 0 ||
	    move_away(changeset, CHANGESET_UNFINISHED, replaced_fd, err) < 0)
		return -1;
	while (dir && (entry = dir_next(dir))) {
		if (text_equal(entry->d_name, REPLACED))
			continue;
		if (move_away(changeset, entry->d_name, replaced_fd, err) < 0)
			return -1;
		if (renameat(revision_fd, entry->d_name, changeset->fd, entry->d_name) < 0)
			break;
	}
	return errno ? fail_errno(err, "move the new changes into %s", changeset->path) : 0;
}

static int complete(const struct changeset *changeset, struct error *err)
{
	autoclose int revision_fd = open_directory(changeset->fd, PUBLISHED, err);

	if (revision_fd < 0 || changeset_mark(changeset, CHANGESET_REVISED, err) < 0 ||
	    revision_forget_mount(changeset, err) < 0 || move_into_place(changeset, revision_fd, err) < 0)
		return -1;
	if (fsync(changeset->fd) < 0 ||
	    renameat(changeset->fd, PUBLISHED, changeset->fd, REVISION_SCRATCH) < 0 ||
	    fsync(changeset->fd) < 0)
		return fail_errno(err, "write %s", changeset->path);
	return 0;
}

int revision_publish(const struct changeset *changeset, const struct changeset *revision, struct error *err)
{
	if ((mkdirat(revision->fd, REPLACED, 0700) < 0 && errno != EEXIST) || syncfs(revision->fd) < 0 ||
	    renameat(changeset->fd, path_beneath(revision->path, changeset->path), changeset->fd, PUBLISHED) <
	            0 ||
	    fsync(changeset->fd) < 0)
		return fail_errno(err, "write %s", revision->path);
	return complete(changeset, err);
}

int revision_open_changeset(struct oci_arena *arena, const char *path, struct changeset *changeset,
                            struct error *err)
{
	if (changeset_open(arena, path, changeset, err) < 0)
		return -1;
	return changeset->record && revision_is_incomplete(changeset->fd) ? complete(changeset, err) : 0;
}

int revision_note_mounted(const struct changeset *changeset, struct error *err)
{
	if (unlinkat(changeset->fd, CHANGESET_REVISED, 0) < 0 || fsync(changeset->fd) < 0)
		return fail_errno(err, "write %s", changeset->path);
	return 0;
}
