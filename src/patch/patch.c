#include "patch/patch.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "patch/summary.h"

#define MAX_FILE ((size_t)PATCH_MAX_FILE_MIB << 20)
#define NEW_DIRECTORY_MODE 0755

/* What is known of a node of the flat tree. */
struct marks {
	bool wanted;          /* it is a change that is shown, or leads to one */
	bool refused;         /* git apply refuses its name, or one above it */
	bool symlink_refused; /* and would if a symlink were here */
	bool blocked;         /* the patch leaves something that is no directory here, or above */
	bool cleared;         /* once the patch is applied, the host's file or directory is gone */
};

struct builder {
	struct flat_changes *flat;
	const bool *shown;
	struct patch *patch;
	struct git_comparison *comparison;
	struct marks *marks;
	bool *hidden; /* by index in flat->now */
	size_t total;
	unsigned max_file_mib, max_total_mib;
};

static bool has_content(const struct node *node)
{
	return node && (S_ISREG(node->facts.mode) || S_ISLNK(node->facts.mode));
}

/* Returns 0, since the patch goes on. */
static int leave_out(const struct builder *builder, const struct node *node, const char *what)
{
	LIST_APPEND(builder->flat->arena, builder->patch->left_out, { what, node, NULL });
	return 0;
}

static int miss(const struct builder *builder, const struct node *node, const char *why)
{
	builder->patch->missing++;
	return leave_out(builder, node, why);
}

/* Fails with ESTALE if a file of another kind has taken the node's place. */
static int read_blob(struct oci_arena *arena, int fd, const struct node *node, struct git_blob *blob,
                     struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat");
	errno = ESTALE;
	if ((status.st_mode ^ node->facts.mode) & S_IFMT)
		return fail_errno(err, "read");
	if (S_ISREG(status.st_mode)) {
		blob->bytes = file_read_fd(arena, fd, "it", MAX_FILE, &blob->length, err);
		return blob->bytes ? 0 : -1;
	}

	char *target = mem_array(arena, PATH_MAX, 1);
	ssize_t length = readlinkat(fd, "", target, PATH_MAX);
	if (length < 0)
		return fail_errno(err, "read the link");
	*blob = (struct git_blob){ target, (size_t)length };
	return 0;
}

static int read_sides(const struct builder *builder, struct oci_arena *arena, const struct node *old,
                      const struct node *new, struct git_blob blobs[2], struct error *err)
{
	autoclose int old_fd = old ? flat_open_host(builder->flat, old, err) : -1;

	if (old && (old_fd < 0 || read_blob(arena, old_fd, old, &blobs[0], err) < 0))
		return -1;

	autoclose int new_fd = new ? flat_open_held(builder->flat, new, err) : -1;
	return new && (new_fd < 0 || read_blob(arena, new_fd, new, &blobs[1], err) < 0) ? -1 : 0;
}

static int note_unread(const struct builder *builder, const struct node *node, const struct error *why)
{
	if (why->errnum == ENOENT || why->errnum == ENOTDIR || why->errnum == ELOOP || why->errnum == ESTALE)
		return leave_out(builder, node, "it was moved or removed while the patch was made");
	return miss(builder, node, mem_strdup(builder->flat->arena, why->message));
}

static bool are_equal(struct git_blob a, struct git_blob b)
{
	return a.bytes && b.bytes && a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

/* Either side may be NULL, and then its blob is not used. */
static int append(struct builder *builder, const struct node *old, const struct node *new,
                  const struct git_blob blobs[2], struct error *err)
{
	struct oci_arena *arena = builder->flat->arena;
	struct patch_file *file = MEM_NEW(arena, struct patch_file);
	struct git_blob before = old ? blobs[0] : (struct git_blob){ 0 };
	struct git_blob after = new ? blobs[1] : (struct git_blob){ 0 };

	*file = (struct patch_file){ node_path(arena, new ? new : old),
		                     .old = { old ? patch_mode(old->facts.mode) : 0, before.length },
		                     .new = { new ? patch_mode(new->facts.mode) : 0, after.length } };
	LIST_APPEND(arena, builder->patch->files, file); /* NOLINT(bugprone-sizeof-expression) */
	return are_equal(before, after)
	               ? 0
	               : git_comparison_add(builder->comparison, before, after, &file->delta, err);
}

static int append_change(struct builder *builder, const struct node *old, const struct node *new,
                         const struct git_blob blobs[2], struct error *err)
{
	bool both = old && new;

	/* git has no other words for a file that becomes a symlink. */
	if (both && (old->facts.mode ^ new->facts.mode) & S_IFMT) {
		if (append(builder, old, NULL, blobs, err) < 0)
			return -1;
		old = NULL;
	} else if (both && are_equal(blobs[0], blobs[1]) &&
	           patch_mode(old->facts.mode) == patch_mode(new->facts.mode)) {
		return 0;
	}
	if (append(builder, old, new, blobs, err) < 0)
		return -1;
	return git_comparison_is_full(builder->comparison) ? git_comparison_run(builder->comparison, err) : 0;
}

static bool is_hidden(const struct builder *builder, const struct node *node)
{
	return (node->now && builder->hidden[node->now->index]) ||
	       (node->from_host && builder->hidden[node->origin->index]);
}

/* Says that the host's file, old, becomes the sandbox's, new. One of them may be NULL. */
static int add_change(struct builder *builder, const struct node *node, const struct node *old,
                      const struct node *new, struct error *err)
{
	struct oci_arena *arena = builder->flat->arena;
	autoarena struct oci_arena scratch = { 0 };
	uint64_t old_size = old ? old->facts.size : 0, new_size = new ? new->facts.size : 0;
	struct git_blob blobs[2] = { 0 };
	struct error why = { 0 };

	if (old && new &&flat_host_has(builder->flat, node))
		return 0;
	if (is_hidden(builder, node))
		return leave_out(builder, node, "it is hidden");
	if (builder->marks[node->index].symlink_refused &&
	    ((old && S_ISLNK(old->facts.mode)) || (new &&S_ISLNK(new->facts.mode))))
		return leave_out(builder, node, "git apply refuses a symlink of this name");
	if (MAX(old_size, new_size) > (uint64_t)builder->max_file_mib << 20)
		return miss(builder, node,
		            mem_format(arena, "it is larger than %u MiB", builder->max_file_mib));
	if (builder->total + old_size + new_size > (uint64_t)builder->max_total_mib << 20)
		return miss(
			builder, node,
			mem_format(arena, "with it the files pass %u MiB%s", builder->max_total_mib,
		                   builder->max_total_mib < PATCH_MAX_TOTAL_MIB ? "" : "; name fewer paths"));
	if (read_sides(builder, &scratch, old, new, blobs, &why) < 0)
		return note_unread(builder, node, &why);
	builder->total += blobs[0].length + blobs[1].length + node->path_length;

	/* A large file is compared alone. It may be too much for git, and then only it is missing. */
	bool alone = blobs[0].length + blobs[1].length >= GIT_COMPARISON_BYTES;
	size_t count = builder->patch->files.len;
	if (alone ? git_comparison_run(builder->comparison, err) < 0
	          : append_change(builder, old, new, blobs, err) < 0)
		return -1;
	if (alone && append_change(builder, old, new, blobs, &why) < 0) {
		git_comparison_close(builder->comparison);
		builder->patch->files.len = count;
		return miss(builder, node, mem_strdup(arena, why.message));
	}
	builder->marks[node->index].cleared = !new;
	if (new && !patch_says_mode(old ? old->facts.mode : 0, new->facts.mode))
		leave_out(builder, node, mem_format(arena, "its mode, %04o", new->facts.mode &APPLIED_MODE));
	return 0;
}

/* Removes the host's file, if it has one here that is no directory. */
static int remove_file(struct builder *builder, const struct node *node, struct error *err)
{
	if (!node->now || node_is_directory(node->now))
		return 0;
	if (has_content(node->now))
		return add_change(builder, node, node->now, NULL, err);
	return leave_out(builder, node, "the removal of a FIFO, a socket or a device");
}

/* Whether the patch removes all that the host has in a directory. git apply then removes that too. */
static bool is_emptied(const struct builder *builder, const struct node *node)
{
	size_t cleared = 0;

	FOR_EACH (child, node->children)
		cleared += builder->marks[child->index].cleared && child->now && node_is_whiteout(child);
	return cleared == node->now->children.len &&
	       !(node->now->facts.flags & (NODE_MOUNT | NODE_UNREADABLE));
}

static bool ends_up_empty(const struct node *node)
{
	size_t removed = 0;

	FOR_EACH (child, node->children) {
		if (!node_is_whiteout(child))
			return false;
		removed += child->now != NULL;
	}
	return !node_is_directory(node->now) || (removed && removed == node->now->children.len);
}

static void note_directory(const struct builder *builder, const struct node *node)
{
	mode_t mode = node->facts.mode & APPLIED_MODE;
	mode_t applied =
		node_is_directory(node->now) ? node->now->facts.mode & APPLIED_MODE : NEW_DIRECTORY_MODE;

	if (node->parent && ends_up_empty(node))
		leave_out(builder, node, "an empty directory");
	if (flat_is_change(node) && mode != applied)
		leave_out(builder, node, mem_format(builder->flat->arena, "its mode, %04o", mode));
}

/* Before what the node holds. A directory needs the file that was in its place to go first. */
static int enter(struct builder *builder, const struct node *node, struct error *err)
{
	struct marks *marks = &builder->marks[node->index];

	if (!marks->wanted || !node->parent)
		return 0;

	const struct marks *above = &builder->marks[node->parent->index];
	marks->refused = above->refused || patch_refuses_name(node->name, false);
	marks->symlink_refused = above->symlink_refused || patch_refuses_name(node->name, true);
	marks->blocked = above->blocked;
	if (marks->refused) {
		if (builder->shown[node->index] &&
		    (summary_steers_git(node) || !(above->refused && builder->shown[node->parent->index])))
			leave_out(builder, node, "git apply refuses a path with .git in it");
		return 0;
	}
	if (node->path_length >= PATH_MAX || flat_is_private(node)) {
		marks->wanted = false;
		return miss(builder, node,
		            flat_is_private(node)
		                    ? "it is private to another user, and moves with its directory"
		                    : "the path is too long for git apply");
	}
	if (flat_host_changed(node) && (flat_is_change(node) || !node_is_directory(node->now)))
		LIST_APPEND(builder->flat->arena, builder->patch->host_changed, { "changed", node, NULL });
	if (!node_is_directory(node))
		return 0;
	if (remove_file(builder, node, err) < 0)
		return -1;
	marks->blocked |= node->now && !node_is_directory(node->now) && !marks->cleared;
	return 0;
}

/* After what the node holds. A file needs the directory that was in its place to be emptied first. */
static int leave(struct builder *builder, const struct node *node, struct error *err)
{
	struct marks *marks = &builder->marks[node->index];
	const struct node *now = node->now;

	if (!marks->wanted || marks->refused || !builder->shown[node->index])
		return 0;
	if (node_is_directory(node)) {
		note_directory(builder, node);
		return 0;
	}

	bool emptied = node_is_directory(now) && is_emptied(builder, node);
	if (has_content(node)) {
		if (marks->blocked || (now && !has_content(now) && !emptied))
			return leave_out(builder, node, "git apply could not remove what is in its way");
		return add_change(builder, node, has_content(now) ? now : NULL, node, err);
	}
	if (!node_is_whiteout(node)) {
		if (flat_host_has(builder->flat, node))
			return 0;
		leave_out(builder, node, "a FIFO");
		return has_content(now) ? remove_file(builder, node, err) : 0;
	}
	if (node_is_directory(now) && now->children.len == 0)
		return leave_out(builder, node, "the removal of an empty directory");
	marks->cleared = emptied;
	return remove_file(builder, node, err);
}

static int walk(struct builder *builder, struct error *err)
{
	const struct node *node = builder->flat->tree.items[0];

	for (;; node++) {
		for (;; node = node->children.items) {
			if (enter(builder, node, err) < 0)
				return -1;
			if (node->children.len == 0 || !builder->marks[node->index].wanted)
				break;
		}
		for (;; node = node->parent) {
			if (leave(builder, node, err) < 0)
				return -1;
			if (!node->parent)
				return 0;
			if (node + 1 < node->parent->children.items + node->parent->children.len)
				break;
		}
	}
}

/* An idmapped sandbox stands for the workspace's owner. Groups are not known here, and so do not count. */
static bool is_private(const struct node *node, const struct node *workspace)
{
	mode_t needed = node_is_directory(node) ? S_IROTH | S_IXOTH : S_IROTH;

	return node->facts.uid != workspace->facts.uid && (node->facts.mode & needed) != needed;
}

static bool *mark_hidden(const struct flat_changes *flat, const struct patch_request *request)
{
	bool *hidden = mem_array(flat->arena, flat->now.len, sizeof(bool));

	FOR_EACH (path, request->hidden) {
		const struct node *node = inventory_find(&flat->now, *path);

		if (node)
			hidden[node->index] = true;
	}
	for (size_t i = 1; i < flat->now.len; i++)
		hidden[i] |= hidden[flat->now.items[i]->parent->index] ||
		             (request->hide_private && is_private(flat->now.items[i], flat->now.items[0]));
	return hidden;
}

int patch_make(struct flat_changes *flat, const struct patch_request *request, struct patch *patch,
               struct error *err)
{
	autocomparison struct git_comparison comparison = { flat->arena, request->counts_only, .fd = -1 };
	struct builder builder = { flat,
		                   request->shown,
		                   patch,
		                   &comparison,
		                   .marks = mem_array(flat->arena, flat->tree.len, sizeof(struct marks)),
		                   .hidden = mark_hidden(flat, request),
		                   .max_file_mib = request->max_file_mib,
		                   .max_total_mib = request->max_total_mib };

	*patch = (struct patch){ 0 };
	for (size_t i = flat->tree.len; i-- > 0;) {
		const struct node *node = flat->tree.items[i];

		builder.marks[i].wanted |= request->shown[i] && flat_is_change(node);
		if (node->parent)
			builder.marks[node->parent->index].wanted |= builder.marks[i].wanted;
	}
	return walk(&builder, err) < 0 ? -1 : git_comparison_run(&comparison, err);
}
