#include "protect/move.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/layer_copy.h"
#include "overlay/tree_walker.h"

#define LOG_FILE "log-1"
#define MAX_LOG ((size_t)1 << 30)
#define LIST_FLAGS (O_RDONLY | O_DIRECTORY)

struct move {
	struct oci_arena *arena;
	int parent_fd;
	const char *name;    /* the one that it had, and will have in the store */
	const char *neutral; /* the one that it has meanwhile */
};

/* layer_copy_paths copies a directory's content, so the path gets a directory to itself, of the neutral name.
 */
static int copy_and_remove(struct move *move, int to_fd, struct error *err)
{
	const char *wrapper = mem_format(move->arena, "%s.d", move->neutral);
	autoclose int from_fd = make_directory(move->parent_fd, wrapper, err);
	struct error later;

	if (from_fd < 0)
		return -1;
	if (renameat(move->parent_fd, move->neutral, from_fd, move->name) < 0) {
		error_set_errno(err, "rename it");
		unlinkat(move->parent_fd, wrapper, AT_REMOVEDIR);
		return -1;
	}
	move->neutral = wrapper;

	autoclose int stage_fd = make_directory(to_fd, wrapper, err);
	int result = stage_fd < 0 ? -1 : layer_copy_paths(from_fd, NULL, stage_fd, to_fd, err);
	if (inventory_remove(to_fd, wrapper, result < 0 ? &later : err) < 0 || result < 0)
		return -1;
	return syncfs(to_fd) < 0 ? fail_errno(err, "write to the store")
	                         : inventory_remove(move->parent_fd, wrapper, err);
}

/* The store holds what commands have made, so nothing in it is followed either. */
static int open_destination(struct oci_arena *arena, const char *place, const char *relative,
                            struct error *err)
{
	struct oci_strings names = text_split(arena, relative, "/");
	autoclose int fd = file_make_dirs(place, 0700, err);

	for (size_t i = 0; fd >= 0 && i + 1 < names.len; i++) {
		autoclose int above = fd_take(&fd);

		if ((mkdirat(above, names.items[i], 0700) < 0 && errno != EEXIST) ||
		    (fd = open_entry(above, names.items[i], LIST_FLAGS)) < 0)
			return fail_errno(err, "create a directory in %s", place);
	}
	return fd_take(&fd);
}

static int put_in_store(struct move *move, const char *place, const char *relative, struct error *err)
{
	autoclose int to_fd = open_destination(move->arena, place, relative, err);

	if (to_fd < 0)
		return -1;
	/* A process that still runs may have made the path again. */
	if (faccessat(to_fd, move->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		move->name = move->neutral;
	if (renameat(move->parent_fd, move->neutral, to_fd, move->name) == 0)
		return 0;
	return errno == EXDEV ? copy_and_remove(move, to_fd, err) : fail_errno(err, "move it to %s", place);
}

int move_away(const char *path, const char *place, const char *relative, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *shown = text_printable(&scratch, path);
	autoclose int root_fd = open("/", O_PATH | O_CLOEXEC);
	autoclose int parent_fd = inroot_open_literal(root_fd, path_parent(&scratch, path), LIST_FLAGS, err);
	uint64_t random;

	if (parent_fd < 0 && err->errnum == ENOENT)
		return 0;
	if (parent_fd < 0 || getrandom(&random, sizeof(random), 0) != sizeof(random))
		return fail_context(err, "the protected path %.300s has appeared; remove it", shown);

	/* First, since it needs no space and cannot be half done. */
	struct move move = { &scratch, parent_fd, basename(path),
		             mem_format(&scratch, ".runa-moved-%016" PRIx64, random) };
	if (renameat(parent_fd, move.name, parent_fd, move.neutral) < 0)
		return errno == ENOENT
		               ? 0
		               : fail_errno(err, "the protected path %.300s has appeared; remove it", shown);
	if (put_in_store(&move, place, relative, err) == 0)
		return 1;
	error_prefix(err, "the protected path %.300s has appeared, and is now %s beside it", shown,
	             move.neutral);
	return fail_cure(err, "remove that");
}

int move_copy_from_layer(int upper_fd, const struct oci_strings *paths, const char *place, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *stage = mem_format(&scratch, "%s.stage", place);
	autoclose int to_fd = file_make_dirs(place, 0700, err);
	autoclose int stage_fd = to_fd < 0 ? -1 : file_make_dirs(stage, 0700, err);

	if (stage_fd < 0 || layer_copy_paths(upper_fd, paths, stage_fd, to_fd, err) < 0)
		return -1;
	return rmdir(stage) < 0 || syncfs(to_fd) < 0 ? fail_errno(err, "write to %s", place) : 0;
}

const char *move_choose_place(struct oci_arena *arena, const char *store, const char *id, struct error *err)
{
	uint32_t random;

	if (getrandom(&random, sizeof(random), 0) == sizeof(random))
		return mem_format(arena, "%s/%s-%08" PRIx32, store, id, random);
	error_set_errno(err, "make up a name");
	return NULL;
}

static int open_log(const char *store, int flags)
{
	autoarena struct oci_arena scratch = { 0 };

	return open(path_from(&scratch, store, LOG_FILE), flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int move_log_size(const char *store, uint64_t *size, struct error *err)
{
	autoclose int fd = open_log(store, O_RDONLY);
	struct stat status = { 0 };

	if (fd < 0 ? errno != ENOENT : fstat(fd, &status) < 0)
		return fail_errno(err, "examine %s/" LOG_FILE, store);
	*size = (uint64_t)status.st_size;
	return 0;
}

int move_log_add(const char *store, const char *path, struct error *err)
{
	autoclose int fd = open_log(store, O_WRONLY | O_APPEND | O_CREAT);

	return fd < 0 || fd_write_all(fd, path, strlen(path) + 1) < 0
	               ? fail_errno(err, "write %s/" LOG_FILE, store)
	               : 0;
}

int move_log_read(struct oci_arena *arena, const char *store, uint64_t offset, struct oci_strings *paths,
                  struct error *err)
{
	uint64_t size;
	size_t length;

	*paths = (struct oci_strings){ 0 };
	if (move_log_size(store, &size, err) < 0)
		return -1;
	if (size == offset || size == 0)
		return 0;

	/* A smaller log is a new one, after the user has emptied the store. */
	autoclose int fd = open_log(store, O_RDONLY);
	if (fd < 0 || lseek(fd, size < offset ? 0 : (off_t)offset, SEEK_SET) < 0)
		return fail_errno(err, "read %s/" LOG_FILE, store);

	const char *bytes = file_read_fd(arena, fd, LOG_FILE, MAX_LOG, &length, err);
	if (bytes)
		*paths = text_split_at_nuls(arena, bytes, length);
	return bytes ? 0 : -1;
}
