/* A copy is a commit onto an empty baseline, to which the whiteouts and marks are then added. */
#include "overlay/layer_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/text.h"
#include "overlay/apply.h"
#include "overlay/tree_walker.h"

#define STAGE "stage"
#define WHITEOUT "whiteout"

/* Whiteouts are hard links to one inode, as overlayfs makes them, or the copy could pass a cap on files. */
static int make_whiteout(int stage_fd, int dir_fd, const char *name)
{
	if (linkat(stage_fd, WHITEOUT, dir_fd, name, 0) == 0)
		return 0;
	if (errno != ENOENT && (errno != EMLINK || unlinkat(stage_fd, WHITEOUT, 0) < 0))
		return -1;
	return mknodat(stage_fd, WHITEOUT, S_IFCHR, 0) < 0 ? -1 : linkat(stage_fd, WHITEOUT, dir_fd, name, 0);
}

static int set_mark(int fd, const char *marks, const char *name, const char *value)
{
	autoarena struct oci_arena scratch = { 0 };

	return fsetxattr(fd, mem_format(&scratch, "%s%s", marks, name), value, strlen(value), 0);
}

static int copy_mark(const struct apply *apply, const char *marks, const struct node *node, int fd)
{
	if (S_ISSOCK(node->facts.mode))
		return mknodat(fd, node->name, S_IFSOCK, 0);
	if (node->action == ACTION_ERASES)
		return make_whiteout(apply->stage_fd, fd, node->name);
	if (node->redirect && set_mark(fd, marks, "redirect", node->redirect) < 0)
		return -1;
	return node->facts.flags & NODE_OPAQUE ? set_mark(fd, marks, "opaque", "y") : 0;
}

static int copy_marks(const struct apply *apply, const char *marks, struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(apply->plan->arena, apply->target_fd);

	FOR_EACH (item, apply->plan->upper) {
		const struct node *node = *item;
		bool erases = node->action == ACTION_ERASES;

		if (!erases && !node->redirect && !(node->facts.flags & NODE_OPAQUE))
			continue;

		int fd = walker_go(&walker, erases ? node->parent : node, err);
		if (fd < 0)
			return -1;
		if (copy_mark(apply, marks, node, fd) < 0)
			return node_fail(node, "note the removal of", err);
	}
	if (unlinkat(apply->stage_fd, WHITEOUT, 0) < 0 && errno != ENOENT)
		return fail_errno(err, "clear the stage");
	return 0;
}

/* Without marks, only plain files are made. */
static int copy_tree(const struct inventory *tree, const char *marks, struct apply apply, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct changes_plan plan = { &scratch, *tree, .baseline = inventory_empty(&scratch) };

	apply.plan = &plan;
	if (changes_decide(&plan, err) < 0)
		return -1;
	tree->items[0]->twin = tree->items[0]->covered = NULL; /* the root is as new as the rest */
	if (apply_stage(&apply, err) < 0 || apply_place(&apply, err) < 0 ||
	    (marks && copy_marks(&apply, marks, err) < 0))
		return -1;
	return apply_finish(&apply, err);
}

static int copy_into(const struct layer_source *source, bool may_clone, int layer_fd, struct error *err)
{
	autoclose int stage_fd = make_directory(layer_fd, STAGE, err);
	autoclose int target_fd = stage_fd < 0 ? -1 : make_directory(layer_fd, "upper", err);
	const struct apply apply = { NULL,
		                     source->upper_fd,
		                     stage_fd,
		                     target_fd,
		                     text_equal(source->marks, MARKS_TRUSTED) ? source->uid : (uid_t)-1,
		                     source->gid,
		                     source->host_fd,
		                     .further_mode = S_ISUID | S_ISGID,
		                     .may_clone = may_clone };

	if (target_fd < 0 || copy_tree(&source->tree, source->marks, apply, err) < 0)
		return -1;
	return unlinkat(layer_fd, STAGE, AT_REMOVEDIR) < 0 ? fail_errno(err, "remove the stage") : 0;
}

int layer_source_of(const char *marks, int upper_fd, struct layer_source *source, struct error *err)
{
	struct stat status;

	if (fstat(upper_fd, &status) < 0)
		return fail_errno(err, "examine the upper layer");
	*source = (struct layer_source){ .marks = marks, upper_fd, -1, status.st_uid, status.st_gid };
	return 0;
}

int layer_source_for(const char *marks, int upper_fd, const struct oci_mount *mount,
                     struct layer_source *source, struct error *err)
{
	if (layer_source_of(marks, upper_fd, source, err) < 0)
		return -1;
	if (mount && mount->uid_mappings.len) {
		source->uid = mount->uid_mappings.items[0].host_id;
		source->gid = mount->gid_mappings.items[0].host_id;
	}
	return 0;
}

int layer_copy(const struct layer_source *source, int layer_fd, struct error *err)
{
	return copy_into(source, true, layer_fd, err);
}

static int copy_whole(const char *marks, int upper_fd, bool may_clone, int layer_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct layer_source source;

	if (layer_source_of(marks, upper_fd, &source, err) < 0 ||
	    inventory_scan(&scratch, upper_fd, marks, &source.tree, err) < 0)
		return -1;
	return copy_into(&source, may_clone, layer_fd, err);
}

int layer_copy_whole(const char *marks, int upper_fd, int layer_fd, struct error *err)
{
	return copy_whole(marks, upper_fd, true, layer_fd, err);
}

int layer_copy_in_holder(int upper_fd, int layer_fd, struct error *err)
{
	return copy_whole(MARKS_USER, upper_fd, false, layer_fd, err);
}

static void keep_only(struct oci_arena *arena, const struct inventory *tree, const struct oci_strings *paths)
{
	bool *chosen = mem_array(arena, tree->len, sizeof(bool));

	FOR_EACH (node, *tree)
		(*node)->omission = OMIT_UNCHANGED;
	FOR_EACH (path, *paths) {
		struct node *node = inventory_find(tree, *path);

		if (node)
			chosen[node->index] = true;
		for (; node; node = node->parent)
			node->omission = OMIT_NOTHING;
	}
	FOR_EACH (item, *tree) {
		struct node *node = *item;

		if (node->parent && chosen[node->parent->index]) {
			chosen[node->index] = true;
			node->omission = OMIT_NOTHING;
		}
	}
}

int layer_copy_paths(int upper_fd, const struct oci_strings *paths, int stage_fd, int target_fd,
                     struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const struct apply apply = { NULL, upper_fd, stage_fd, target_fd, (uid_t)-1, .gid = (gid_t)-1 };
	struct inventory tree;

	if (inventory_scan(&scratch, upper_fd, MARKS_USER, &tree, err) < 0)
		return -1;
	if (paths)
		keep_only(&scratch, &tree, paths);
	return copy_tree(&tree, paths ? NULL : MARKS_USER, apply, err);
}

uint64_t layer_size(const struct inventory *tree)
{
	uint64_t total = 0;

	FOR_EACH (item, *tree) {
		const struct node_facts *facts = &(*item)->facts;

		total += facts->blocks * S_BLKSIZE /
		         (node_is_directory(*item) || !facts->links ? 1 : facts->links);
	}
	return total;
}
