#include "overlay/receipts.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#define RECEIPT_VERSION 1
#define MAX_FILE ((size_t)1 << 30)

/* A directory's receipt says only who made it. What it holds has receipts of its own. */
static const char *text_of(struct oci_arena *arena, const struct receipt *receipt)
{
	const struct node *now = receipt->node->now;
	struct node_facts facts = now ? now->facts : (struct node_facts){ 0 };

	if (receipt->node->path_length > PATH_MAX)
		return NULL;
	if (node_is_directory(now))
		facts = (struct node_facts){ .inode = facts.inode, .size = facts.mode };
	return mem_format(arena, "%d %s %" PRIx64 "-%" PRIx64 "-%" PRId64 ".%" PRIu32 " %s", RECEIPT_VERSION,
	                  receipt->cause, facts.inode, facts.size, facts.ctime, facts.ctime_ns,
	                  node_path(arena, receipt->node));
}

static int open_file(const struct changeset *changeset, const char *file, struct error *err)
{
	int fd = openat(changeset->fd, file, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd < 0 ? fail_errno(err, "open %s/%s", changeset->path, file) : fd;
}

int receipts_append(const struct changeset *changeset, const char *file, const struct receipts *receipts,
                    struct error *err)
{
	autoclose int fd = open_file(changeset, file, err);

	if (fd < 0)
		return -1;
	FOR_EACH (receipt, *receipts) {
		autoarena struct oci_arena scratch = { 0 };
		const char *text = text_of(&scratch, receipt);

		if (text && fd_write_all(fd, text, strlen(text) + 1) < 0)
			return fail_errno(err, "write %s/%s", changeset->path, file);
	}
	return 0;
}

int receipts_find(const struct changeset *changeset, const char *file, const struct receipts *receipts,
                  bool *found, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings all = { 0 };
	size_t length;
	const char *bytes = file_read(&scratch, changeset->fd, file, MAX_FILE, &length, err);

	if (!bytes)
		return err->errnum == ENOENT ? 0 : -1;
	for (const char *text = bytes; text + strlen(text) < bytes + length; text += strlen(text) + 1)
		LIST_APPEND(&scratch, all, text);
	if (all.len == 0)
		return 0;
	qsort((void *)all.items, all.len, sizeof(char *), text_compare);
	FOR_EACH (receipt, *receipts) {
		const char *text = text_of(&scratch, receipt);

		if (text && bsearch((const void *)&text, (const void *)all.items, all.len, sizeof(char *),
		                    text_compare))
			found[receipt->node->index] = true;
	}
	return 0;
}

int receipts_share(const struct changeset *parent, const struct changeset *fork, struct error *err)
{
	autoclose int fd = open_file(parent, RECEIPTS_FAMILY, err);

	if (fd >= 0 && linkat(parent->fd, RECEIPTS_FAMILY, fork->fd, RECEIPTS_FAMILY, 0) < 0)
		return fail_errno(err, "create %s/%s", fork->path, RECEIPTS_FAMILY);
	return fd < 0 ? -1 : 0;
}
