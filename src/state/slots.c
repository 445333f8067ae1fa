#include "state/slots.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

#define SLOT_LINK "slot"

/*
 * 1 if the slot is now ours, 0 if it is another's, or -1 and errno. A holder keeps its link, so whoever
 * counts two links after making its own is alone. Two callers that count three both move on.
 */
static int try_slot(int slots_fd, const char *name, int dir_fd)
{
	struct stat status;

	if (fstatat(slots_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if (status.st_nlink > 1)
			return 0;
	} else if (errno != ENOENT || (mknodat(slots_fd, name, S_IFREG | 0600, 0) < 0 && errno != EEXIST)) {
		return -1;
	}
	if (linkat(slots_fd, name, dir_fd, SLOT_LINK, 0) < 0 ||
	    fstatat(dir_fd, SLOT_LINK, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return status.st_nlink == 2 ? 1 : unlinkat(dir_fd, SLOT_LINK, 0);
}

int slot_claim(const char *root, int dir_fd, int count, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *path = mem_format(&scratch, "%s/@ids", root);
	autoclose int slots_fd = file_make_dirs(path, 0700, err);

	if (slots_fd < 0)
		return -1;
	for (int slot = 0; slot < count; slot++) {
		int taken = try_slot(slots_fd, mem_format(&scratch, "%d", slot), dir_fd);

		if (taken < 0)
			return fail_errno(err, "make a hard link to %s/%d", path, slot);
		if (taken)
			return slot;
	}
	return fail(err, "all %d are in use; delete a sandbox that runa list shows", count);
}
