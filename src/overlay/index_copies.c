#include "overlay/index_copies.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "overlay/tree_walker.h"

/* Of all the copies together. */
#define MAX_BYTES ((uint64_t)256 << 20)
#define MAX_COPIES 256
#define PREFIX "index-"
#define ASIDE_PREFIX "listed-"

bool index_copies_applies(const struct node *node)
{
	if (!S_ISREG(node->facts.mode) || !text_equal(node->name, "index") ||
	    !node_child(node->parent, "HEAD"))
		return false;
	while (node && !text_equal(node->name, ".git"))
		node = node->parent;
	return node != NULL;
}

static const char *copy_name(struct oci_arena *arena, const char *path)
{
	return mem_format(arena, PREFIX "%016" PRIx64, hash_bytes(path, strlen(path)));
}

static const char *aside_name(struct oci_arena *arena, const struct node_facts *facts)
{
	return mem_format(arena, ASIDE_PREFIX "%" PRIx64 "-%" PRId64 ".%" PRIu32, facts->inode, facts->ctime,
	                  facts->ctime_ns);
}

/* Returns -1 unless the workspace's file is still as the node says. */
static int open_current(int workspace_fd, const struct node *node)
{
	autoarena struct oci_arena scratch = { 0 };
	struct error ignored;
	struct stat status;
	autoclose int fd = inroot_open_literal(workspace_fd, node_path(&scratch, node),
	                                       O_RDONLY | O_NONBLOCK | O_NOCTTY, &ignored);
	bool is_current = fd >= 0 && !(node->facts.flags & NODE_LATE) && fstat(fd, &status) == 0 &&
	                  status.st_ino == node->facts.inode && status.st_ctim.tv_sec == node->facts.ctime &&
	                  status.st_ctim.tv_nsec == node->facts.ctime_ns;

	return is_current ? fd_take(&fd) : -1;
}

/* The copy gets its name last, since the caller may be killed, and a snapshot may have a link to the old one.
 */
static void copy(int from, const struct node *node, int changeset_fd, const char *unfinished,
                 const char *name)
{
	autoclose int to =
		openat(changeset_fd, unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (to < 0 || file_copy_fd(from, to, node->facts.size) < 0 ||
	    renameat(changeset_fd, unfinished, changeset_fd, name) < 0)
		unlinkat(changeset_fd, unfinished, 0);
}

static bool admit(const struct node *node, struct index_copies_taken *taken)
{
	if (!index_copies_applies(node) || node->facts.size > MAX_BYTES - taken->bytes ||
	    taken->count >= MAX_COPIES)
		return false;
	taken->bytes += node->facts.size;
	taken->count++;
	return true;
}

static void save(int changeset_fd, int workspace_fd, const struct node *node, bool keep_earlier)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *name = copy_name(&scratch, node_path(&scratch, node));
	autoclose int from = open_current(workspace_fd, node);

	if (from >= 0 || !keep_earlier)
		unlinkat(changeset_fd, name, 0);
	if (from >= 0)
		copy(from, node, changeset_fd, "next-index", name);
}

void index_copies_save(int changeset_fd, int workspace_fd, const struct inventory *baseline,
                       bool keep_earlier)
{
	struct index_copies_taken taken = { 0 };

	FOR_EACH (node, *baseline)
		if (admit(*node, &taken))
			save(changeset_fd, workspace_fd, *node, keep_earlier);
}

void index_copies_set_aside(int changeset_fd, int workspace_fd, const struct node *node,
                            struct index_copies_taken *taken)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int from = admit(node, taken) ? open_current(workspace_fd, node) : -1;

	if (from >= 0)
		copy(from, node, changeset_fd, ASIDE_PREFIX "next", aside_name(&scratch, &node->facts));
}

void index_copies_clear_aside(int changeset_fd)
{
	autoclosedir DIR *dir = dir_open(changeset_fd, ".");
	const struct dirent *entry;

	while (dir && (entry = dir_next(dir)))
		if (text_after(entry->d_name, ASIDE_PREFIX))
			unlinkat(changeset_fd, entry->d_name, 0);
}

static void fill(int changeset_fd, int workspace_fd, const struct node *node)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *name = copy_name(&scratch, node_path(&scratch, node));

	if (node->origin) /* a copy under its name is of an earlier baseline */
		unlinkat(changeset_fd, name, 0);
	if (!(node->facts.flags & NODE_LATE) && !has_entry(changeset_fd, name) &&
	    linkat(changeset_fd, aside_name(&scratch, &node->facts), changeset_fd, name, 0) < 0)
		save(changeset_fd, workspace_fd, node, true);
}

void index_copies_fill(int changeset_fd, int workspace_fd, const struct inventory *baseline)
{
	struct index_copies_taken taken = { 0 };

	FOR_EACH (node, *baseline)
		if (((*node)->scope || (*node)->origin) && admit(*node, &taken))
			fill(changeset_fd, workspace_fd, *node);
}

void index_copies_link(int from_fd, int to_fd)
{
	autoclosedir DIR *dir = dir_open(from_fd, ".");
	const struct dirent *entry;

	while (dir && (entry = dir_next(dir)))
		if (text_after(entry->d_name, PREFIX) &&
		    linkat(from_fd, entry->d_name, to_fd, entry->d_name, 0) < 0 && errno != EEXIST)
			log_debug("a copy of a git index is left out: %s", strerror(errno));
}

int index_copies_open(int changeset_fd, const char *path)
{
	autoarena struct oci_arena scratch = { 0 };

	return openat(changeset_fd, copy_name(&scratch, path), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}
