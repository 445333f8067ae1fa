#include "overlay/snapshots.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"
#include "overlay/receipts.h"
#include "overlay/revision.h"
#include "overlay/split.h"

#define PREFIX "snapshot-"
#define RECORD "snapshot.json"
#define MAX_NAME 64

#define FIELD(...) OCI_FIELD(struct snapshot, __VA_ARGS__, .flags = OCI_REQUIRED)

static const struct oci_field snapshot_fields[] = {
	FIELD(version, "version", OCI_U32),    FIELD(name, "name", OCI_STRING),
	FIELD(created, "created", OCI_STRING), FIELD(bytes, "bytes", OCI_U64),
	FIELD(number, "number", OCI_U64),
};
static const struct oci_type snapshot_type = OCI_TYPE(struct snapshot, snapshot_fields);

static const char *directory_of(const struct changeset *changeset, const char *name)
{
	return mem_format(changeset->arena, PREFIX "%s", name);
}

static int check_name(struct oci_arena *arena, const char *name, struct error *err)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.";

	if (*name && *name != '-' && !name[strspn(name, allowed)] && strlen(name) <= MAX_NAME)
		return 0;
	return fail(
		err,
		"\"%.100s\" is no name for a snapshot; use up to %d letters, digits and _+-., with no - first",
		text_printable(arena, name), MAX_NAME);
}

int snapshot_check_exists(const struct changeset *changeset, const char *name, struct error *err)
{
	const char *id = basename(changeset->path);

	if (check_name(changeset->arena, name, err) < 0)
		return -1;
	if (!has_entry(changeset->fd, directory_of(changeset, name)))
		return fail(err, "%s has no snapshot %s; see runa snapshot --list %s", id, name, id);
	return 0;
}

static const struct snapshot *read_record(const struct changeset *changeset, const char *name,
                                          struct error *err)
{
	const char *path = mem_format(changeset->arena, "%s/" RECORD, directory_of(changeset, name));
	const struct snapshot *snapshot =
		document_read(changeset->arena, &snapshot_type, changeset->fd, path, 0, err);

	if (!snapshot)
		error_append(err, "runa snapshot --delete removes that snapshot");
	if (!snapshot || snapshot->version == SNAPSHOT_VERSION)
		return snapshot;
	error_set(err, "snapshot %s has format %u, and this runa reads %d; use the runa that made it", name,
	          snapshot->version, SNAPSHOT_VERSION);
	return NULL;
}

static int write_record(const struct changeset *directory, const struct snapshot *snapshot, struct error *err)
{
	const char *text = document_text(directory->arena, &snapshot_type, snapshot, NULL);

	return changeset_write(directory, RECORD, text, strlen(text), err);
}

static int compare_numbers(const void *a, const void *b)
{
	uint64_t first = ((const struct snapshot *)a)->number, second = ((const struct snapshot *)b)->number;

	return (first > second) - (first < second);
}

int snapshots_list(const struct changeset *changeset, struct snapshots *list, struct error *err)
{
	autoclosedir DIR *dir = dir_open(changeset->fd, ".");
	const struct dirent *entry;

	*list = (struct snapshots){ 0 };
	while (dir && (entry = dir_next(dir))) {
		const char *name = text_after(entry->d_name, PREFIX);
		const struct snapshot *snapshot = name ? read_record(changeset, name, err) : NULL;

		if (name && !snapshot)
			return -1;
		if (snapshot)
			LIST_APPEND(changeset->arena, *list, *snapshot);
	}
	if (errno)
		return fail_errno(err, "list %s", changeset->path);
	if (list->len)
		qsort(list->items, list->len, sizeof(*list->items), compare_numbers);
	return 0;
}

static int fail_for_room(const struct changeset *changeset, struct error *err)
{
	return fail_cure(err, "remove one with runa snapshot --delete %s NAME", basename(changeset->path));
}

int snapshot_plan(const struct changeset *changeset, const char *name, struct snapshot *snapshot,
                  uint64_t *room, struct error *err)
{
	struct snapshots list;

	if ((name && check_name(changeset->arena, name, err) < 0) ||
	    snapshots_list(changeset, &list, err) < 0)
		return -1;
	if (name && has_entry(changeset->fd, directory_of(changeset, name)))
		return fail(err, "there is a snapshot %s already; choose another name, or delete that one",
		            name);
	if (list.len >= MAX_SNAPSHOTS) {
		error_set(err, "a sandbox can have %d snapshots", MAX_SNAPSHOTS);
		return fail_for_room(changeset, err);
	}
	*room = changeset->record->cap ? changeset->record->cap : UINT64_MAX;
	FOR_EACH (other, list)
		*room -= other->bytes < *room ? other->bytes : *room;
	*snapshot = (struct snapshot){ SNAPSHOT_VERSION, name, clock_timestamp(changeset->arena),
		                       .number = list.len ? list.items[list.len - 1].number + 1 : 1 };
	for (uint64_t n = snapshot->number;
	     !snapshot->name || has_entry(changeset->fd, directory_of(changeset, snapshot->name)); n++)
		snapshot->name = mem_format(changeset->arena, "s%" PRIu64, n);
	return 0;
}

int snapshot_copy(const struct changeset *changeset, int upper_fd, uint64_t room, struct snapshot *snapshot,
                  struct error *err)
{
	autochangeset struct changeset scratch = CHANGESET_CLOSED;
	struct layer_source source;

	if (layer_source_of(changeset_marks(changeset->record), upper_fd, &source, err) < 0 ||
	    inventory_scan(changeset->arena, upper_fd, source.marks, &source.tree, err) < 0)
		return -1;
	snapshot->bytes = layer_size(&source.tree);
	if (snapshot->bytes > room) {
		error_set(err, "together, the snapshots would take more than the %s of --disk",
		          quantity_format_bytes(changeset->arena, changeset->record->cap));
		return fail_for_room(changeset, err);
	}
	if (baseline_cover(changeset, &source.tree, err) < 0 ||
	    revision_begin(changeset, &scratch, err) < 0 ||
	    changeset_link_baseline(changeset, &scratch, err) < 0)
		return -1;
	return revision_add_layer(&scratch, CHANGESET_LAYER, &source, err);
}

int snapshot_publish(const struct changeset *changeset, const struct snapshot *snapshot, struct error *err)
{
	autochangeset struct changeset scratch = CHANGESET_CLOSED;

	if (changeset_nest(changeset, REVISION_SCRATCH, false, &scratch, err) < 0 ||
	    write_record(&scratch, snapshot, err) < 0)
		return -1;
	if (syncfs(scratch.fd) < 0 ||
	    renameat(changeset->fd, REVISION_SCRATCH, changeset->fd,
	             directory_of(changeset, snapshot->name)) < 0 ||
	    fsync(changeset->fd) < 0)
		return fail_errno(err, "write %s", changeset->path);
	return 0;
}

int snapshot_open(const struct changeset *changeset, const char *name, struct changeset *snapshot,
                  struct error *err)
{
	if (snapshot_check_exists(changeset, name, err) < 0 || !read_record(changeset, name, err) ||
	    changeset_nest(changeset, directory_of(changeset, name), false, snapshot, err) < 0)
		return -1;
	return open_directory(snapshot->fd, CHANGESET_LAYER "/upper", err);
}

int snapshot_delete(const struct changeset *changeset, const char *name, struct error *err)
{
	if (snapshot_check_exists(changeset, name, err) < 0 ||
	    inventory_remove(changeset->fd, REVISION_SCRATCH, err) < 0)
		return -1;
	if (renameat(changeset->fd, directory_of(changeset, name), changeset->fd, REVISION_SCRATCH) < 0 ||
	    fsync(changeset->fd) < 0)
		return fail_errno(err, "remove the snapshot %s", name);
	return inventory_remove(changeset->fd, REVISION_SCRATCH, err);
}

/* After a commit, the workspace has to be listed again. What that commit left there is no conflict. */
static int add_rebased(const struct changeset *changeset, const struct changeset *snapshot,
                       struct layer_source *source, const struct changeset *revision, struct error *err)
{
	autoflat struct flat_changes flat = FLAT_CLOSED;
	struct receipts receipts = { 0 };

	if (flat_read_to_rebase(snapshot, source->upper_fd, NULL, &flat, err) < 0)
		return -1;

	bool *ours = mem_array(changeset->arena, flat.tree.len, sizeof(bool));
	FOR_EACH (node, flat.tree)
		LIST_APPEND(changeset->arena, receipts, { RECEIPT_OF_OWN, *node });
	if (receipts_find(changeset, RECEIPTS_OWN, &receipts, ours, err) < 0)
		return -1;
	if (revision_add_rebased(revision, snapshot, &flat, ours, source, err) < 0)
		return -1;
	return revision_add_inherited(revision, snapshot, &flat, NULL, *source, err);
}

int snapshot_prepare_rollback(const struct changeset *changeset, const char *name,
                              const struct oci_mount *mount, struct error *err)
{
	autochangeset struct changeset snapshot = CHANGESET_CLOSED, revision = CHANGESET_CLOSED;
	autoclose int upper_fd = snapshot_open(changeset, name, &snapshot, err);
	struct layer_source source;

	if (upper_fd < 0 ||
	    layer_source_for(changeset_marks(changeset->record), upper_fd, mount, &source, err) < 0 ||
	    revision_begin(changeset, &revision, err) < 0)
		return -1;
	if (!baseline_is_shared(changeset, &snapshot))
		return add_rebased(changeset, &snapshot, &source, &revision, err);
	if (inventory_scan(changeset->arena, upper_fd, source.marks, &source.tree, err) < 0)
		return -1;
	return revision_add_layer(&revision, CHANGESET_LAYER, &source, err);
}

static bool has_renames(const struct inventory *tree)
{
	FOR_EACH (node, *tree)
		if ((*node)->redirect)
			return true;
	return false;
}

static int spell_out(const struct changeset *changeset, struct snapshot *record, struct error *err)
{
	autochangeset struct changeset snapshot = CHANGESET_CLOSED, scratch = CHANGESET_CLOSED;
	autoclose int upper_fd = snapshot_open(changeset, record->name, &snapshot, err);
	autoflat struct flat_changes flat = FLAT_CLOSED;
	struct layer_source source;

	if (upper_fd < 0 || layer_source_of(MARKS_TRUSTED, upper_fd, &source, err) < 0 ||
	    inventory_scan(snapshot.arena, upper_fd, MARKS_TRUSTED, &source.tree, err) < 0)
		return -1;
	if (!has_renames(&source.tree))
		return 0;
	if (flat_read(&snapshot, upper_fd, &flat, err) < 0 || revision_begin(changeset, &scratch, err) < 0)
		return -1;
	source.tree = split_rest(flat.arena, &flat.tree, mem_array(flat.arena, flat.tree.len, sizeof(bool)));
	source.host_fd = flat.workspace_fd;
	record->bytes = layer_size(&source.tree);
	if (revision_add_layer(&scratch, CHANGESET_LAYER, &source, err) < 0)
		return -1;
	if (syncfs(scratch.fd) < 0 ||
	    renameat2(scratch.fd, CHANGESET_LAYER, snapshot.fd, CHANGESET_LAYER, RENAME_EXCHANGE) < 0)
		return fail_errno(err, "write %s", snapshot.path);
	return write_record(&snapshot, record, err);
}

int snapshots_spell_out(const struct changeset *changeset, struct error *err)
{
	struct snapshots list = { 0 };

	if (changeset->record->privileged && snapshots_list(changeset, &list, err) < 0)
		return -1;
	FOR_EACH (snapshot, list) {
		autoarena struct oci_arena arena = { 0 };
		struct changeset borrowed = *changeset;

		borrowed.arena = &arena;
		if (spell_out(&borrowed, snapshot, err) < 0)
			return fail(
				err,
				"snapshot %s needs its own copy of a renamed directory, and cannot get it; delete the "
				"snapshot first (%s)",
				snapshot->name, mem_strdup(&arena, err->message));
	}
	return 0;
}
