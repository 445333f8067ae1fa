#include "overlay/image.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/fsmount.h"
#include "base/kernel.h"
#include "base/text.h"

#define MAX_LOOP_ATTEMPTS 64
#define RELEASE_TIMEOUT_MS 30000
#define FIRST_RETRY_US 100
#define LONGEST_RETRY_US 5000

/*
 * The loop device keeps the image open, and so keeps its flock. LO_FLAGS_AUTOCLEAR frees it a moment after
 * the last unmount, with no event, so this retries.
 */
static int lock_image(int fd, struct error *err)
{
	uint64_t deadline = clock_now_ms() + RELEASE_TIMEOUT_MS;

	for (unsigned pause = FIRST_RETRY_US; flock(fd, LOCK_EX | LOCK_NB) < 0; pause += pause / 4) {
		if (errno != EWOULDBLOCK)
			return fail_errno(err, "lock the image");
		if (clock_now_ms() > deadline)
			return fail(err, "the image is still mounted; try again once the sandbox has ended");
		pause = MIN(pause, LONGEST_RETRY_US);
		usleep(pause);
	}
	return 0;
}

static int open_loop(struct oci_arena *arena, int image_fd, const char **path, struct error *err)
{
	struct loop_config config = { .fd = (uint32_t)image_fd, .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	autoclose int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);

	for (int attempt = 0, number; control >= 0 && attempt < MAX_LOOP_ATTEMPTS; attempt++) {
		if ((number = ioctl(control, LOOP_CTL_GET_FREE)) < 0)
			break;
		*path = mem_format(arena, "/dev/loop%d", number);

		autoclose int device = open(*path, O_RDWR | O_CLOEXEC);
		if (device >= 0 && ioctl(device, LOOP_CONFIGURE, &config) == 0)
			return fd_take(&device);
		if (errno != EBUSY && errno != ENXIO) /* another has taken it, or is leaving it */
			break;
	}
	error_set_errno(err, "get a loop device");
	return fail_cure(err, "as root, --disk needs the module loop, and the host's /dev");
}

static int mount_device(struct oci_arena *arena, const char *path, const char *options, struct error *err)
{
	struct filesystem ext4 = { "ext4", path, text_split(arena, options, ","),
		                   .attrs = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

	return filesystem_create(&ext4, err);
}

/*
 * LOOP_CONFIGURE calls fsync on the image, so that is filled afterwards, through the device. sync_file_range
 * takes the blocks only as far as the image's page cache, and reports a store that is full.
 */
static int fill_device(int device_fd, int blank_fd, off_t size, struct error *err)
{
	if (file_copy_data(blank_fd, device_fd, size) == 0 &&
	    sync_file_range(device_fd, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT) == 0)
		return 0;
	error_set_errno(err, "write the image for --disk");
	return fail_cure(err, "see whether the store (RUNA_STORE) is full");
}

/*
 * The loop device turns each barrier into an fsync of the image. Only the flush at the sandbox's end has to
 * last, and that makes its own. With no journal to abort, errors=remount-ro is what lets flush_so_far see a
 * failed write of metadata.
 */
int image_create(int dir_fd, const char *name, int blank_fd, int *device_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int fd = openat(dir_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const char *path = NULL;
	struct stat blank;

	if (fd < 0 || fstat(blank_fd, &blank) < 0 || ftruncate(fd, blank.st_size) < 0)
		return fail_errno(err, "create the image for --disk");
	if (lock_image(fd, err) < 0 || (*device_fd = open_loop(&scratch, fd, &path, err)) < 0 ||
	    fill_device(*device_fd, blank_fd, blank.st_size, err) < 0)
		return -1;
	return mount_device(&scratch, path,
	                    "noinit_itable,no_prefetch_block_bitmaps,nobarrier,errors=remount-ro", err);
}

static int open_image(int dir_fd, const char *name, struct error *err)
{
	int fd = openat(dir_fd, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "open the image") : fd;
}

/* With barriers, since an earlier runa's image may have a journal. */
int image_mount(int dir_fd, const char *name, int *device_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int fd = open_image(dir_fd, name, err);
	const char *path = NULL;

	if (fd < 0 || lock_image(fd, err) < 0 || (*device_fd = open_loop(&scratch, fd, &path, err)) < 0)
		return -1;
	return mount_device(&scratch, path, "noinit_itable,no_prefetch_block_bitmaps", err);
}

int image_await_release(int dir_fd, const char *name, struct error *err)
{
	autoclose int fd = open_image(dir_fd, name, err);

	return fd < 0 ? -1 : lock_image(fd, err);
}
