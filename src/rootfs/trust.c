#include "rootfs/trust.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/request.h"
#include "base/text.h"
#include "rootfs/cover.h"

#define MAX_BUNDLE_BYTES (16 << 20)
#define STAGED_DIR "trust"
#define INERT (MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)

const char *const trust_system_bundles[TRUST_SYSTEM_BUNDLES] = {
	"/etc/ssl/certs/ca-certificates.crt",                /* Debian, Alpine, Arch */
	"/etc/pki/tls/certs/ca-bundle.crt",                  /* Fedora */
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
	"/etc/ssl/ca-bundle.pem",                            /* SUSE */
	"/etc/ssl/cert.pem",                                 /* OpenSSL's default on Alpine and Arch */
	"/etc/pki/tls/cert.pem",                             /* and on Fedora */
};

struct store {
	struct rootfs_plan *plan;
	struct oci_arena *arena;
	int dir_fd; /* in the staging tmpfs; it becomes TRUST_DIR */
	const char *added;
};

/* The offset is shared with the inspector, so read would start at the end. */
static char *read_shared(struct oci_arena *arena, int fd, size_t *length, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0) {
		error_set_errno(err, "examine a file from runa-http");
		return NULL;
	}
	*length = (size_t)status.st_size;

	char *bytes = mem_array(arena, *length + 1, 1);
	if (pread(fd, bytes, *length, 0) == status.st_size)
		return bytes;
	error_set_errno(err, "read a file from runa-http");
	return NULL;
}

/* Drops all but the PEM certificates, in place: a bundle may also hold a private key. */
static char *keep_certificates(char *text)
{
	static const char *const marks[][2] = {
		{ "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----" },
		{ "-----BEGIN TRUSTED CERTIFICATE-----", "-----END TRUSTED CERTIFICATE-----" },
	};
	const char *end_mark = NULL;
	char *out = text;

	for (const char *line = text, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		next += *next == '\n';
		FOR_EACH_ROW (pair, marks)
			if (*line == '-' && text_after(line, (*pair)[0]))
				end_mark = (*pair)[1];
		if (!end_mark)
			continue;
		if (text_after(line, end_mark))
			end_mark = NULL;
		out = (char *)memmove(out, line, (size_t)(next - line)) + (next - line);
	}
	*out = '\0';
	return text;
}

/*
 * Opens a bundle, following symlinks, and returns its certificates: none unless everyone may read it, since
 * runa has more privilege than the workload. NULL on failure.
 */
static const char *open_bundle(const struct store *store, const char *path, struct target *file,
                               struct error *err)
{
	char *text = NULL;

	if (target_open(store->plan, path, 0, file, err) == 0) {
		if (!S_ISREG(file->spot.mode) || !(file->spot.mode & S_IROTH))
			return "";
		text = inroot_read_opened(store->arena, store->plan->root_fd, path, file->fd,
		                          MAX_BUNDLE_BYTES, err);
	}
	if (!text)
		return cover_is_unfit(err->errnum) ? "" : NULL;
	return keep_certificates(text);
}

static int write_file(const struct store *store, const char *name, const char *bytes, size_t length,
                      struct error *err)
{
	autoclose int fd = openat(store->dir_fd, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

	return fd < 0 || fd_write_all(fd, bytes, length) < 0 ? fail_errno(err, "write %s", name) : 0;
}

static int write_bundle(const struct store *store, const char *name, const char *roots, struct error *err)
{
	size_t length = strlen(roots);

	if (write_file(store, name, roots, length, err) < 0 ||
	    (length && roots[length - 1] != '\n' && write_file(store, name, "\n", 1, err) < 0))
		return -1;
	return write_file(store, name, store->added, strlen(store->added), err);
}

/*
 * A copy, and not a cover: such a file may be in the workspace, where git would see it changed. One that is
 * only written later cannot be copied, and to go on would drop its roots.
 */
static int copy_own_bundles(const struct store *store, struct error *err)
{
	const struct oci_process *process = store->plan->request.config->process;
	struct own_bundles bundles = { 0 };

	if (process)
		bundles = trust_own_bundles(store->arena, &process->env);
	FOR_EACH (bundle, bundles) {
		autotarget struct target file = NO_TARGET;
		const char *path =
			path_clean(store->arena, path_from(store->arena, process->cwd, bundle->path));
		const char *roots = open_bundle(store, path, &file, err);

		if (roots && !*roots)
			return fail(
				err,
				"%s names %s, which in the container is not a PEM file that everyone may read; "
				"put one there, or make the variable empty",
				bundle->variable, path);
		if (!roots || write_bundle(store, bundle->copy, roots, err) < 0)
			return fail_context(err, "%s", bundle->variable);
	}
	return 0;
}

/* Whether the path leads to a file that is covered already, as most of the symlinks do. */
static bool is_covered(const struct store *store, const char *path)
{
	struct error ignored;
	autoclose int fd = inroot_open(store->plan->root_fd, path, O_PATH, &ignored);
	struct stat file, staging;

	return fd >= 0 && fstat(fd, &file) == 0 && fstat(store->dir_fd, &staging) == 0 &&
	       file.st_dev == staging.st_dev;
}

/* For programs that read no variable. 1 if it is covered now, with a copy of this name; 0 if not. */
static int cover_bundle(const struct store *store, const char *path, const char *name, struct error *err)
{
	autotarget struct target file = NO_TARGET;
	const char *roots = is_covered(store, path) ? "" : open_bundle(store, path, &file, err);

	if (text_empty(roots))
		return roots ? 0 : -1;
	if (write_bundle(store, name, roots, err) < 0)
		return -1;
	return tree_bind(store->dir_fd, name, INERT, file.fd, err) < 0 ? -1 : 1;
}

/* The copy of the first one is also TRUST_BUNDLE. If there is none, the host's roots take its place. */
static int cover_system_bundles(const struct store *store, struct error *err)
{
	int count = 0;
	size_t length;

	FOR_EACH_ROW (path, trust_system_bundles) {
		const char *name = count ? mem_format(store->arena, "ca-bundle-%d.crt", count) : TRUST_BUNDLE;
		int covered = cover_bundle(store, *path, name, err);

		if (covered < 0)
			return fail_context(err, "%s", *path);
		count += covered;
	}
	if (count)
		return 0;

	const char *roots = read_shared(store->arena, store->plan->request.trust->roots_fd, &length, err);
	return roots ? write_bundle(store, TRUST_BUNDLE, roots, err) : -1;
}

static int fill(struct store *store, struct error *err)
{
	const struct trust_files *files = store->plan->request.trust;
	const char *java;
	size_t length;

	store->added = read_shared(store->arena, files->added_fd, &length, err);
	if (!store->added || write_file(store, TRUST_ADDED, store->added, length, err) < 0)
		return -1;
	java = read_shared(store->arena, files->java_fd, &length, err);
	if (!java || write_file(store, TRUST_JAVA, java, length, err) < 0)
		return -1;
	return copy_own_bundles(store, err) < 0 ? -1 : cover_system_bundles(store, err);
}

static int make_directory(int parent_fd, const char *name, struct error *err)
{
	if (mkdirat(parent_fd, name, 0755) < 0)
		return fail_errno(err, "create " TRUST_DIR);

	int fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? fail_errno(err, "open " TRUST_DIR) : fd;
}

static int attach_directory(const struct rootfs_plan *plan, struct error *err)
{
	if (plan->dev_is_bound)
		return fail(err, "they go in " TRUST_DIR ", but the bundle binds /dev; mount a tmpfs there");

	autoclose int point = make_directory(plan->zone_fds[ZONE_DEV], basename(TRUST_DIR), err);
	autoclose int staged = point < 0 ? -1 : make_directory(plan->staging_fd, STAGED_DIR, err);

	return staged < 0 || tree_bind(staged, "", INERT, point, err) < 0 ? -1 : fd_take(&staged);
}

int trust_provide(struct rootfs_plan *plan, struct error *err)
{
	if (!plan->request.trust)
		return 0;

	autoarena struct oci_arena scratch = { 0 };
	autoclose int dir_fd = attach_directory(plan, err);
	struct store store = { .plan = plan, .arena = &scratch, .dir_fd = dir_fd };

	if (dir_fd >= 0 && reply_await(plan->request.trust->ready_fd, "runa-http", err) < 0)
		return -1;
	return dir_fd < 0 || fill(&store, err) < 0 ? fail_context(err, "add trusted certificates") : 0;
}
