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

static int mount_image(int image_fd, const char *options, int *device_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *path = NULL;

	*device_fd = lock_image(image_fd, err) < 0 ? -1 : open_loop(&scratch, image_fd, &path, err);
	if (*device_fd < 0)
		return -1;
	struct filesystem ext4 = { "ext4", path, text_split(&scratch, options, ","),
		                   .attrs = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };
	return filesystem_create(&ext4, err);
}

/*
 * The loop device turns each barrier into an fsync of the image. Only the flush at the sandbox's end has to
 * last, and that makes its own.
 */
int image_create(int dir_fd, const char *name, int blank_fd, int *device_fd, struct error *err)
{
	autoclose int fd = openat(dir_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat blank;

	if (fd < 0 || fstat(blank_fd, &blank) < 0 || file_copy_sparse(blank_fd, fd, blank.st_size) < 0)
		return fail_errno(err, "create the image for --disk");
	return mount_image(fd, "noinit_itable,nobarrier", device_fd, err);
}

static int open_image(int dir_fd, const char *name, struct error *err)
{
	int fd = openat(dir_fd, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "open the image") : fd;
}

/* With barriers, since an earlier runa's image may have a journal. */
int image_mount(int dir_fd, const char *name, int *device_fd, struct error *err)
{
	autoclose int fd = open_image(dir_fd, name, err);

	return fd < 0 ? -1 : mount_image(fd, "noinit_itable", device_fd, err);
}

int image_await_release(int dir_fd, const char *name, struct error *err)
{
	autoclose int fd = open_image(dir_fd, name, err);

	return fd < 0 ? -1 : lock_image(fd, err);
}
