#include "overlay/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/text.h"
#include "overlay/scope.h"
#include "overlay/tree_walker.h"

#define MAX_SHOWN_PATH 120

/* Opening and reading a directory takes about as long as this many calls of statx. */
#define DIRECTORY_COST 8

struct scan {
	struct oci_arena *arena;
	struct tree_walker *walker;
	size_t most_names;             /* a directory with more stays NODE_UNLISTED */
	const char *opaque, *redirect; /* the names of the marks, or NULL */
	bool upper;
};

/* In a file, each of these is followed by the name. */
struct saved_node {
	struct node_facts facts;
	uint32_t children, name_length;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

struct node *node_child(const struct node *directory, const char *name)
{
	struct node key = { .name = name };

	if (!directory || directory->children.len == 0)
		return NULL;
	return bsearch(&key, directory->children.items, directory->children.len, sizeof(key), compare_names);
}

struct node *inventory_find(const struct inventory *inventory, const char *path)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings names = text_split(&scratch, path, "/");
	struct node *node = inventory->items[0];

	FOR_EACH (name, names)
		node = node_child(node, *name);
	return node;
}

char *node_path(struct oci_arena *arena, const struct node *node)
{
	size_t length = 0;

	if (!node->parent)
		return mem_strdup(arena, ".");
	for (const struct node *part = node; part->parent; part = part->parent)
		length += strlen(part->name) + 1;

	char *path = mem_array(arena, length, 1), *end = path + length - 1;
	for (; node->parent; node = node->parent) {
		end -= strlen(node->name);
		memcpy(end, node->name, strlen(node->name));
		if (end > path)
			*--end = '/';
	}
	return path;
}

int node_fail(const struct node *node, const char *action, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	int cause = errno;
	const char *path = node_path(&scratch, node);

	if (strlen(path) > MAX_SHOWN_PATH)
		path = mem_format(&scratch, "...%s", path + strlen(path) - MAX_SHOWN_PATH);
	path = text_printable(&scratch, path);
	errno = cause;
	return fail_errno(err, "%s %s", action, path);
}

/* Adds a node whose children are known, and returns the one that comes next. */
static struct node *append_node(struct oci_arena *arena, struct inventory *inventory, struct node *node)
{
	node->index = inventory->len;
	if (node->parent)
		node->path_length = node->parent->path_length + (node->depth > 1) + strlen(node->name);
	LIST_APPEND(arena, *inventory, node); /* NOLINT(bugprone-sizeof-expression) */
	FOR_EACH (child, node->children) {
		child->parent = node;
		child->depth = node->depth + 1;
	}
	if (node->children.len)
		return node->children.items;
	for (; node->parent; node = node->parent)
		if (node + 1 < node->parent->children.items + node->parent->children.len)
			return node + 1;
	return NULL;
}

struct node *inventory_grow(struct oci_arena *arena, struct inventory *inventory, struct node *node)
{
	if (node->children.len)
		qsort(node->children.items, node->children.len, sizeof(struct node), compare_names);
	return append_node(arena, inventory, node);
}

struct node *node_new(struct oci_arena *arena, struct node node)
{
	return memcpy(MEM_NEW(arena, struct node), &node, sizeof(node));
}

static struct node *new_root(struct oci_arena *arena)
{
	return node_new(arena, (struct node){ ".", .facts.mode = S_IFDIR });
}

void inventory_locate(const struct inventory *inventory, const struct inventory *now)
{
	FOR_EACH (item, *inventory)
		(*item)->now =
			(*item)->parent ? node_child((*item)->parent->now, (*item)->name) : now->items[0];
}

bool node_facts_agree(const struct node_facts *then, const struct node_facts *now, bool with_ctime)
{
	return !(then->flags & NODE_LATE) && then->inode == now->inode && then->mode == now->mode &&
	       then->size == now->size && then->mtime == now->mtime && then->mtime_ns == now->mtime_ns &&
	       (!with_ctime || (then->ctime == now->ctime && then->ctime_ns == now->ctime_ns));
}

struct inventory inventory_empty(struct oci_arena *arena)
{
	struct inventory inventory = { 0 };

	append_node(arena, &inventory, new_root(arena));
	return inventory;
}

static int examine(const struct scan *scan, int dir_fd, const char *name, struct node_facts *facts)
{
	struct statx s;

	if (statx(dir_fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH, STATX_BASIC_STATS,
	          &s) < 0)
		return -1;
	*facts = (struct node_facts){
		.inode = s.stx_ino,
		.size = s.stx_size,
		.blocks = s.stx_blocks,
		.mtime = s.stx_mtime.tv_sec,
		.mtime_ns = s.stx_mtime.tv_nsec,
		.ctime = s.stx_ctime.tv_sec,
		.ctime_ns = s.stx_ctime.tv_nsec,
		.mode = s.stx_mode,
		.links = s.stx_nlink,
		.uid = s.stx_uid,
	};
	if (*name && s.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		facts->flags |= NODE_MOUNT;
	else if (S_ISDIR(s.stx_mode))
		facts->flags |= NODE_UNLISTED;
	if (scan->upper && S_ISCHR(s.stx_mode) && s.stx_rdev_major == 0 && s.stx_rdev_minor == 0)
		facts->flags |= NODE_WHITEOUT;
	return 0;
}

static int read_marks(const struct scan *scan, int fd, struct node *node)
{
	char value[PATH_MAX];
	ssize_t length = fgetxattr(fd, scan->opaque, value, sizeof(value));

	if (length == 1 && value[0] == 'y')
		node->facts.flags |= NODE_OPAQUE;
	if ((length >= 0 || errno == ENODATA) && scan->redirect) {
		length = fgetxattr(fd, scan->redirect, value, sizeof(value));
		if (length > 0)
			node->redirect = mem_strndup(scan->arena, value, (size_t)length);
	}
	return length < 0 && errno != ENODATA ? -1 : 0;
}

static int read_children(const struct scan *scan, DIR *dir, struct node *node)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings names = { 0 };
	const struct dirent *entry;

	while ((entry = dir_next(dir))) {
		if (names.len == scan->most_names)
			return 0;
		LIST_APPEND(&scratch, names, mem_strdup(scan->arena, entry->d_name));
	}
	if (errno)
		return -1;
	node->facts.flags &= ~(uint32_t)NODE_UNLISTED;
	node->children.items = mem_array(scan->arena, names.len, sizeof(struct node));
	FOR_EACH (name, names) {
		struct node *child = &node->children.items[node->children.len];

		child->name = *name;
		if (examine(scan, dirfd(dir), *name, &child->facts) == 0)
			node->children.len++;
		else if (errno != ENOENT)
			return -1;
	}
	qsort(node->children.items, node->children.len, sizeof(struct node), compare_names);
	return 0;
}

/* A directory's ctime vouches for its names only if it is read after them, and from the same inode. */
static int examine_again(const struct scan *scan, int fd, struct node *node)
{
	struct node_facts after;

	if (examine(scan, fd, "", &after) < 0)
		return -1;
	if (after.inode != node->facts.inode)
		node->facts.flags |= NODE_FOREIGN;
	node->facts.ctime = after.ctime;
	node->facts.ctime_ns = after.ctime_ns;
	return 0;
}

static int read_directory(const struct scan *scan, struct node *node, struct error *err)
{
	int parent_fd = walker_go(scan->walker, node->parent ? node->parent : node, err);

	if (parent_fd < 0)
		return -1;

	autoclosedir DIR *dir = dir_open(parent_fd, node->name);
	if (dir && read_children(scan, dir, node) == 0 &&
	    (scan->upper ? read_marks : examine_again)(scan, dirfd(dir), node) == 0)
		return 0;
	if (scan->upper || !node->parent || (errno != EACCES && errno != ENOENT))
		return node_fail(node, "list", err);
	node->children.len = 0;
	node->facts.flags = NODE_UNREADABLE;
	return 0;
}

int inventory_list(struct oci_arena *arena, struct tree_walker *walker, struct node *node, struct error *err)
{
	return read_directory(&(struct scan){ arena, walker, .most_names = SIZE_MAX }, node, err);
}

struct node *inventory_root(struct oci_arena *arena, int root_fd, struct error *err)
{
	struct node *root = new_root(arena);

	if (examine(&(struct scan){ .upper = false }, root_fd, "", &root->facts) == 0)
		return root;
	node_fail(root, "examine", err);
	return NULL;
}

static int read_scope(const struct scan *scan, struct node *node, const struct inventory *scope,
                      struct inventory *inventory, struct error *err)
{
	*inventory = (struct inventory){ 0 };
	for (; node; node = append_node(scan->arena, inventory, node))
		if (scope_enter(scope, node) && node_is_unlisted(node) && read_directory(scan, node, err) < 0)
			return -1;
	return 0;
}

int inventory_scan(struct oci_arena *arena, int root_fd, const char *marks, struct inventory *inventory,
                   struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(arena, root_fd);
	struct scan scan = { arena, &walker, SIZE_MAX, .upper = marks != NULL };
	struct node *root = inventory_root(arena, root_fd, err);
	struct inventory all = scope_of_all(arena);

	if (marks)
		scan.opaque = mem_format(arena, "%sopaque", marks);
	/*
	 * With the userxattr option, where a user could forge a redirect, overlayfs neither makes nor follows
	 * one.
	 */
	if (text_equal(marks, MARKS_TRUSTED))
		scan.redirect = MARKS_TRUSTED "redirect";
	return root ? read_scope(&scan, root, &all, inventory, err) : -1;
}

/* Breadth first, up to the first directory that does not fit. */
static int read_top(struct scan scan, struct node *root, size_t budget, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct inventory queue = { 0 };

	LIST_APPEND(&scratch, queue, root); /* NOLINT(bugprone-sizeof-expression) */
	for (size_t i = 0; i < queue.len && budget >= DIRECTORY_COST; i++) {
		struct node *node = queue.items[i];

		scan.most_names = budget - DIRECTORY_COST;
		if (read_directory(&scan, node, err) < 0)
			return -1;
		if (node_is_unlisted(node))
			break;
		budget = scan.most_names - node->children.len;
		FOR_EACH (child, node->children) {
			child->parent = node;
			child->depth = node->depth + 1;
			if (node_is_unlisted(child))
				LIST_APPEND(&scratch, queue, child); /* NOLINT(bugprone-sizeof-expression) */
		}
	}
	return 0;
}

int inventory_scan_part(struct oci_arena *arena, int root_fd, const struct inventory *scope, size_t budget,
                        struct inventory *inventory, struct error *err)
{
	autowalker struct tree_walker walker = WALKER_AT(arena, root_fd);
	const struct scan scan = { arena, &walker, .most_names = SIZE_MAX };
	struct node *root = inventory_root(arena, root_fd, err);

	if (!root || read_top(scan, root, budget, err) < 0)
		return -1;
	return read_scope(&scan, root, scope, inventory, err);
}

int inventory_put(struct oci_arena *arena, struct inventory *inventory, struct node *parent, int dir_fd,
                  const char *name, struct error *err)
{
	struct node fresh = { .name = name }, *old = node_child(parent, name), *node = inventory->items[0];

	if (examine(&(struct scan){ .upper = false }, dir_fd, name, &fresh.facts) < 0)
		return fail_errno(err, "examine %s", name);
	if (old)
		*old = fresh;
	else
		LIST_APPEND(arena, parent->children, fresh);
	qsort(parent->children.items, parent->children.len, sizeof(struct node), compare_names);
	*inventory = (struct inventory){ 0 };
	while (node)
		node = append_node(arena, inventory, node);
	return 0;
}

char *inventory_encode(struct oci_arena *arena, const struct inventory *inventory, size_t *length)
{
	*length = 0;
	FOR_EACH (node, *inventory)
		*length += sizeof(struct saved_node) + strlen((*node)->name);

	char *bytes = mem_array(arena, *length, 1), *end = bytes;
	FOR_EACH (node, *inventory) {
		struct saved_node saved = { (*node)->facts, (uint32_t)(*node)->children.len,
			                    (uint32_t)strlen((*node)->name) };

		end = mempcpy(mempcpy(end, &saved, sizeof(saved)), (*node)->name, saved.name_length);
	}
	return bytes;
}

bool node_name_is_valid(const char *name)
{
	return *name && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..");
}

int inventory_decode(struct oci_arena *arena, const char *bytes, size_t length, struct inventory *inventory,
                     struct error *err)
{
	size_t room = length / sizeof(struct saved_node);
	struct node *node = new_root(arena);
	struct saved_node saved;

	*inventory = (struct inventory){ 0 };
	for (; node && length >= sizeof(saved); node = append_node(arena, inventory, node)) {
		memcpy(&saved, bytes, sizeof(saved));
		if (saved.name_length > length - sizeof(saved) || saved.children > room)
			break;
		node->name = mem_strndup(arena, bytes + sizeof(saved), saved.name_length);
		if (node->parent ? !node_name_is_valid(node->name) : !S_ISDIR(saved.facts.mode))
			break;
		node->facts = saved.facts;
		node->children.len = saved.children;
		node->children.items = mem_array(arena, saved.children, sizeof(struct node));
		room -= saved.children;
		bytes += sizeof(saved) + saved.name_length;
		length -= sizeof(saved) + saved.name_length;
	}
	return node || length ? fail(err, "the list of files is damaged") : 0;
}

static int remove_contents(int root_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autowalker struct tree_walker walker = WALKER_AT(&scratch, root_fd);
	struct inventory inventory;

	if (inventory_scan(&scratch, root_fd, NULL, &inventory, err) < 0)
		return -1;
	for (size_t i = inventory.len - 1; i > 0; i--) {
		const struct node *node = inventory.items[i];
		int dir_fd = walker_go(&walker, node->parent, err);

		if (dir_fd < 0)
			return -1;
		if (unlinkat(dir_fd, node->name, node_is_directory(node) ? AT_REMOVEDIR : 0) < 0 &&
		    errno != ENOENT)
			return node_fail(node, "remove", err);
	}
	return 0;
}

int inventory_remove(int parent_fd, const char *name, struct error *err)
{
	autoclose int fd = open_entry(parent_fd, name, O_RDONLY | O_DIRECTORY);

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", name);
	if (remove_contents(fd, err) < 0)
		return fail_context(err, "empty %s", name);
	return unlinkat(parent_fd, name, AT_REMOVEDIR) < 0 ? fail_errno(err, "remove %s", name) : 0;
}
