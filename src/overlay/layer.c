#include "overlay/layer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/fsmount.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/text.h"
#include "overlay/blank_image.h"
#include "overlay/holder_client.h"
#include "overlay/image.h"
#include "overlay/layer_copy.h"
#include "overlay/tree_walker.h"

#define LOWER "lower"
#define CAPPED "capped"

/* The overlay's own directories and whiteout, and the root. */
#define SPARE_INODES 8
#define MAX_FURTHER_INODES 256

static int attach(int tree_fd, const char *name, struct error *err)
{
	if ((mkdir(name, 0700) < 0 && errno != EEXIST) ||
	    move_mount(tree_fd, "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(err, "mount the overlay's %s layer", name);
	return 0;
}

/* options are separated by commas. */
static int make_filesystem(struct oci_arena *arena, const char *type, const char *options, uint64_t attrs,
                           struct error *err)
{
	struct filesystem filesystem = { type, .data = text_split(arena, options, ","),
		                         .attrs = attrs | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

	return filesystem_create(&filesystem, err);
}

/* Mount points in the store would each take a block of its disk, which has to be freed again. */
static int enter_scratch(struct oci_arena *arena, struct error *err)
{
	autoclose int fd = make_filesystem(arena, "tmpfs", "mode=700", 0, err);

	if (fd < 0)
		return -1;
	if (move_mount(fd, "", AT_FDCWD, ".", MOVE_MOUNT_F_EMPTY_PATH) < 0 || fchdir(fd) < 0)
		return fail_errno(err, "make a place for the overlay's layers");
	return 0;
}

/* Directories cost a tmpfs nothing, so a part of the cap is kept for what they will take in the workspace. */
static int make_tmpfs(const struct changeset *changeset, uint64_t files, struct error *err)
{
	uint64_t cap = changeset->record->cap;

	return make_filesystem(changeset->arena, "tmpfs",
	                       mem_format(changeset->arena, "mode=700,size=%" PRIu64 ",nr_inodes=%" PRIu64,
	                                  cap - cap / 16, files + SPARE_INODES),
	                       0, err);
}

static int make_image(const struct changeset *changeset, const char *state_root, uint64_t files,
                      int *device_fd, struct error *err)
{
	autoclose int blank_fd =
		blank_image_open(state_root, (struct image_size){ changeset->record->cap, files }, err);

	return blank_fd < 0 ? -1 : image_create(changeset->fd, CHANGESET_IMAGE, blank_fd, device_fd, err);
}

static int make_layer(const struct changeset *changeset, const char *state_root, uint64_t files,
                      int *device_fd, struct error *err)
{
	const struct changeset_record *record = changeset->record;

	if (!record->cap)
		return has_entry(AT_FDCWD, CHANGESET_LAYER) ? open_directory(AT_FDCWD, CHANGESET_LAYER, err)
		                                            : make_directory(AT_FDCWD, CHANGESET_LAYER, err);

	autoclose int fd = record->privileged ? make_image(changeset, state_root, files, device_fd, err)
	                                      : make_tmpfs(changeset, files, err);
	return fd < 0 || enter_scratch(changeset->arena, err) < 0 || attach(fd, CAPPED, err) < 0
	               ? -1
	               : fd_take(&fd);
}

/*
 * If the store takes no extended attributes, an overlay still mounts, and later fails to replace a directory.
 */
static int check_marks(const struct changeset *changeset, int work_fd, struct error *err)
{
	const struct changeset_record *record = changeset->record;

	if (fsetxattr(work_fd, record->privileged ? MARKS_TRUSTED "opaque" : MARKS_USER "opaque", "y", 1,
	              0) == 0)
		return 0;
	if (record->cap && !record->privileged && errno == ENOTSUP)
		return fail(err, "without root, --disk needs Linux 6.6, whose tmpfs has extended attributes; "
		                 "run as root, or use --cow alone");
	error_set_errno(err, "set an extended attribute in %s", changeset->path);
	return fail_cure(err, "set RUNA_STORE to a directory on ext4, XFS or Btrfs");
}

/*
 * The overlay's root has the upper directory's owner, mode and times, so those are copied from the workspace.
 */
static int make_upper(const struct changeset *changeset, int layer_fd, int lower_fd, struct error *err)
{
	autoclose int upper = make_directory(layer_fd, "upper", err);
	struct stat lower;

	if (upper < 0)
		return -1;
	if (fstat(lower_fd, &lower) < 0 ||
	    (changeset->record->privileged && fchown(upper, lower.st_uid, lower.st_gid) < 0) ||
	    fchmod(upper, lower.st_mode & ALLPERMS) < 0 ||
	    futimens(upper, (struct timespec[]){ lower.st_atim, lower.st_mtim }) < 0)
		return fail_errno(err, "prepare the upper layer");
	return 0;
}

/* The changes that a sandbox starts with are in CHANGESET_LAYER. Without a cap, that is the layer itself. */
static int read_seed(const struct changeset *changeset, struct layer_source *seed, struct error *err)
{
	const char *marks = changeset_marks(changeset->record);

	seed->upper_fd = open_entry(changeset->fd, CHANGESET_LAYER "/upper", O_RDONLY | O_DIRECTORY);
	if (seed->upper_fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open the changes in %s", changeset->path);
	if (!changeset->record->cap)
		return 0;
	return layer_source_of(marks, seed->upper_fd, seed, err) < 0
	               ? -1
	               : inventory_scan(changeset->arena, seed->upper_fd, marks, &seed->tree, err);
}

static void seed_close(struct layer_source *seed)
{
	fd_close(&seed->upper_fd);
}

/* Changes that have used every inode of a layer must fit a new one, where overlayfs needs a few to mount. */
static uint64_t files_for(const struct changeset_record *record, const struct inventory *seed)
{
	bool in_memory = !record->privileged;
	uint64_t usual = layer_file_cap(record->cap), most = usual + usual / 16 + MAX_FURTHER_INODES;
	uint64_t needed = SPARE_INODES;

	FOR_EACH (node, *seed)
		needed += in_memory || !node_is_whiteout(*node); /* a tmpfs counts each link */
	return needed < usual ? usual : needed < most ? needed : most;
}

static int fill_layer(const struct changeset *changeset, const struct layer_source *seed, int layer_fd,
                      int lower_fd, struct error *err)
{
	if (seed->upper_fd < 0 && make_upper(changeset, layer_fd, lower_fd, err) < 0)
		return -1;
	if (seed->tree.len && layer_copy(seed, layer_fd, err) < 0)
		return err->errnum == ENOSPC ? fail_cure(err, "the changes need a larger --disk") : -1;

	autoclose int work =
		inventory_remove(layer_fd, "work", err) < 0 ? -1 : make_directory(layer_fd, "work", err);
	return work < 0 ? -1 : check_marks(changeset, work, err);
}

/*
 * index, metacopy and redirect_dir change what the upper layer means, and their defaults depend on the
 * kernel's build. So all are set.
 */
static int make_overlay(const struct changeset *changeset, int lower_fd, struct error *err)
{
	const struct changeset_record *record = changeset->record;
	const char *layer = record->cap ? CAPPED : CHANGESET_LAYER;
	const char *options = mem_format(
		changeset->arena,
		"source=runa,lowerdir=%s,upperdir=%s/upper,workdir=%s/work,index=off,metacopy=off,%s", LOWER,
		layer, layer, record->privileged ? "redirect_dir=on,xino=auto" : "userxattr");
	struct statvfs lower;

	if (fstatvfs(lower_fd, &lower) < 0)
		return fail_errno(err, "examine %s", record->workspace);

	int fd = make_filesystem(changeset->arena, "overlay", options,
	                         lower.f_flag & ST_NOEXEC ? MOUNT_ATTR_NOEXEC : 0, err);
	if (fd >= 0)
		return fd;
	return fail_cure(err, "that needs overlayfs, %s, and a store (RUNA_STORE) on ext4, XFS or Btrfs",
	                 record->privileged ? "for root Linux 5.19 or later"
	                                    : "a workspace with no mount inside it");
}

int layer_mount(const struct changeset *changeset, const char *state_root, int lower_fd,
                struct layer_mounts *mounts, struct error *err)
{
	__attribute__((cleanup(seed_close))) struct layer_source seed = { .upper_fd = -1 };

	*mounts = (struct layer_mounts){ -1, -1, -1 };
	if (read_seed(changeset, &seed, err) < 0)
		return -1;
	mounts->layer_fd = make_layer(changeset, state_root, files_for(changeset->record, &seed.tree),
	                              &mounts->device_fd, err);
	if (mounts->layer_fd < 0 || fill_layer(changeset, &seed, mounts->layer_fd, lower_fd, err) < 0 ||
	    attach(lower_fd, LOWER, err) < 0)
		return -1;
	mounts->overlay_fd = make_overlay(changeset, lower_fd, err);
	return mounts->overlay_fd < 0 ? -1 : 0;
}

static int lose_tmpfs(struct error *err)
{
	return fail_as(
		err, ERROR_CHANGES_LOST,
		"the changes were in memory, and were lost when their keeper was killed or the machine stopped");
}

/*
 * Sets *fd to the layer, unless that is in an image that nobody has mounted. Returns 1 if a layer holder has
 * it.
 */
static int find_layer(const struct changeset *changeset, bool final, int *fd, struct error *err)
{
	const struct changeset_record *record = changeset->record;

	/* Revised changes (revision.h) are in the store until they have been copied to a new capped layer. */
	if (record->cap && has_entry(changeset->fd, CHANGESET_REVISED) &&
	    has_entry(changeset->fd, CHANGESET_LAYER))
		return (*fd = open_directory(changeset->fd, CHANGESET_LAYER, err)) < 0 ? -1 : 0;
	if (holder_ask(changeset, fd, err) < 0)
		return -1;

	bool has_holder = *fd >= 0;
	if (!has_holder && !changeset_has_image(record) &&
	    (*fd = open_entry(changeset->fd, CHANGESET_LAYER, O_PATH | O_DIRECTORY)) < 0)
		return errno == ENOENT && record->cap
		               ? lose_tmpfs(err)
		               : fail_errno(err, "open %s/%s", changeset->path, CHANGESET_LAYER);
	return flush_check(changeset, has_holder, final, err) < 0 ? -1 : has_holder;
}

int layer_await_flush(const struct changeset *changeset, struct error *err)
{
	autoclose int fd = -1;

	return find_layer(changeset, true, &fd, err);
}

int layer_is_untouched(const struct changeset *changeset, struct error *err)
{
	if (!changeset_has_image(changeset->record))
		return 0;
	if (layer_await_flush(changeset, err) < 0)
		return -1;
	if (!has_entry(changeset->fd, CHANGESET_UNTOUCHED))
		return 0;
	return image_await_release(changeset->fd, CHANGESET_IMAGE, err) < 0 ? -1 : 1;
}

int layer_open_upper(const struct changeset *changeset, bool final, struct error *err)
{
	autoclose int layer = -1, device_fd = -1;

	if (find_layer(changeset, final, &layer, err) < 0 ||
	    (layer < 0 && (layer = image_mount(changeset->fd, CHANGESET_IMAGE, &device_fd, err)) < 0))
		return -1;

	int fd = open_entry(layer, "upper", O_RDONLY | O_DIRECTORY);
	return fd < 0 ? fail_errno(err, "open the changes in %s", changeset->path) : fd;
}

static int copy_layer(int changeset_fd, int layer_fd, struct error *err)
{
	autoclose int copy = make_directory(changeset_fd, CHANGESET_UNFINISHED, err);
	autoclose int upper = copy < 0 ? -1 : open_directory(layer_fd, "upper", err);

	if (upper < 0 || layer_copy_in_holder(upper, copy, err) < 0)
		return -1;
	if (syncfs(copy) < 0 ||
	    renameat(changeset_fd, CHANGESET_UNFINISHED, changeset_fd, CHANGESET_LAYER) < 0 ||
	    fsync(changeset_fd) < 0)
		return fail_errno(err, "save the upper layer");
	return 0;
}

int layer_save(int changeset_fd, int layer_fd, struct error *err)
{
	struct error later;

	if (copy_layer(changeset_fd, layer_fd, err) == 0)
		return 0;
	inventory_remove(changeset_fd, CHANGESET_UNFINISHED, &later);
	return -1;
}
