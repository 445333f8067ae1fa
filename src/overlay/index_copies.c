#include "overlay/index_copies.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"

/* Of all the copies together. */
#define MAX_BYTES ((uint64_t)256 << 20)
#define MAX_COPIES 256
#define PREFIX "index-"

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

static void save(int changeset_fd, int workspace_fd, const struct node *node, bool keep_earlier)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *path = node_path(&scratch, node), *name = copy_name(&scratch, path);
	struct error ignored;
	struct stat status;
	autoclose int from =
		inroot_open_literal(workspace_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, &ignored);
	bool is_current = from >= 0 && fstat(from, &status) == 0 && status.st_ino == node->facts.inode &&
	                  status.st_ctim.tv_sec == node->facts.ctime &&
	                  status.st_ctim.tv_nsec == node->facts.ctime_ns;

	if (is_current || !keep_earlier)
		unlinkat(changeset_fd, name,
		         0); /* never written in place: a snapshot may have a link to it */
	if (!is_current)
		return;

	autoclose int to = openat(changeset_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (to < 0 || file_copy_fd(from, to, node->facts.size) < 0)
		unlinkat(changeset_fd, name, 0);
}

void index_copies_save(int changeset_fd, int workspace_fd, const struct inventory *baseline,
                       bool keep_earlier)
{
	uint64_t room = MAX_BYTES;
	size_t count = 0;

	FOR_EACH (node, *baseline) {
		if (!index_copies_applies(*node) || (*node)->facts.size > room || count++ >= MAX_COPIES)
			continue;
		room -= (*node)->facts.size;
		save(changeset_fd, workspace_fd, *node, keep_earlier);
	}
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
