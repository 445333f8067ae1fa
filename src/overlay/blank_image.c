#include "overlay/blank_image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/evict.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/process.h"
#include "base/program_run.h"
#include "base/text.h"

#define RESERVED_INODES 16
#define CACHE "@images"
#define CACHE_ENTRIES 8
#define MAX_CACHED_BYTES (1 << 20) /* allocated ones, since the state root is usually in memory */

const char *blank_image_formatter(struct error *err)
{
	static const char *const paths[] = { "/usr/sbin/mke2fs", "/sbin/mke2fs", "/usr/bin/mke2fs",
		                             "/usr/local/sbin/mke2fs" };

	FOR_EACH_ROW (path, paths)
		if (access(*path, X_OK) == 0)
			return *path;
	error_set(err, "as root, --disk needs mke2fs; install e2fsprogs");
	return NULL;
}

/*
 * An image that a crash has left unflushed is refused (flush.h), so a journal and copies of the superblock
 * would serve nothing. mke2fs gets the file as its stdin.
 */
static const char *command_for(struct oci_arena *arena, struct image_size size)
{
	return mem_format(arena,
	                  "mke2fs -q -F -t ext4 -b 4096 -I 256 -m 0 -N %" PRIu64
	                  " -O ^resize_inode,^has_journal,sparse_super2 "
	                  "-E nodiscard,lazy_itable_init=1,num_backup_sb=0 /proc/self/fd/0",
	                  size.files + RESERVED_INODES);
}

/* In a memfd, where its four calls of fsync cost nothing. */
static int format(struct oci_arena *arena, const char *command, uint64_t bytes, struct error *err)
{
	const char *path = blank_image_formatter(err), *no_env[] = { NULL };

	if (!path)
		return -1;

	autoclose int fd = memfd_create("image", MFD_CLOEXEC);
	const struct program program = { path, text_split(arena, command, " ").items, no_env,
		                         .input_fd = &fd };
	struct program_result result;

	if (fd < 0 || ftruncate(fd, (off_t)bytes) < 0)
		return fail_errno(err, "create the image for --disk");
	if (program_run(arena, &program, &result, err) < 0) {
		err->kind = ERROR_GENERAL; /* exit status 127 is for the workload's program */
		return -1;
	}
	return result.wait_status
	               ? fail(err, "%s ended with status %d", path, process_exit_code(result.wait_status))
	               : fd_take(&fd);
}

/* The kernel will mount what is in there, so nobody else may have written it. */
static int open_cache(const char *path)
{
	mkdir(path, 0700);
	return file_open_private_directory(path, geteuid());
}

/* O_TMPFILE and fsync, so that an entry gets its name only once it is whole. */
static void store(int cache_fd, const char *name, int blank_fd)
{
	struct stat status;

	if (fstat(blank_fd, &status) < 0 || status.st_blocks * S_BLKSIZE > MAX_CACHED_BYTES)
		return;
	evict_oldest(cache_fd, ".", &(struct eviction){ .max_files = CACHE_ENTRIES - 1 });

	autoclose int fd = openat(cache_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0 || file_copy_sparse(blank_fd, fd, status.st_size) < 0 || fsync(fd) < 0 ||
	    linkat(fd, "", cache_fd, name, AT_EMPTY_PATH) < 0)
		log_debug("blank image not cached: %s", strerror(errno));
}

int blank_image_open(const char *state_root, struct image_size size, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *command = command_for(&scratch, size);
	/* With the command in the name, no runa takes an entry that another version made differently. */
	const char *name = mem_format(&scratch, "%" PRIu64 "-%016" PRIx64, size.bytes,
	                              hash_bytes(command, strlen(command)));
	autoclose int cache_fd = open_cache(path_from(&scratch, state_root, CACHE));
	int fd = cache_fd < 0 ? -1 : openat(cache_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	fd = format(&scratch, command, size.bytes, err);
	if (fd >= 0 && cache_fd >= 0)
		store(cache_fd, name, fd);
	return fd;
}
