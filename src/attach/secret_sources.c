#include "attach/secret_sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/mountinfo.h"
#include "base/path.h"
#include "base/text.h"
#include "config/mount_options.h"

/* A path from its filesystem's root, which is the same through every mount of that. */
struct place {
	const char *device, *path;
};

/* Its device is NULL if it is missing, or on a mount from outside a chroot. real has no symlink. */
static struct place place_of(struct oci_arena *arena, const struct mount_table *mounts, const char *real)
{
	struct statx status;

	if (statx(AT_FDCWD, real, 0, STATX_MNT_ID, &status) == 0)
		FOR_EACH (mount, *mounts)
			if (mount->id == status.stx_mnt_id && path_within(real, mount->point))
				return (struct place){
					mount->device,
					path_clean(arena, path_from(arena, mount->root,
					                            path_beneath(real, mount->point)))
				};
	return (struct place){ NULL, real };
}

static bool is_within(struct place inner, struct place outer)
{
	return text_equal(inner.device, outer.device) && path_within(inner.path, outer.path);
}

/* A bind also shows the mounts beneath its source. */
static bool shows(struct oci_arena *arena, const struct mount_table *mounts, const char *source,
                  struct place place)
{
	const char *real = file_list_links(arena, source, NULL);

	if (!real)
		return false;
	FOR_EACH (mount, *mounts)
		if (path_within(mount->point, real) &&
		    is_within(place, (struct place){ mount->device, mount->root }))
			return true;
	return is_within(place, place_of(arena, mounts, real));
}

/* The one of the sources that shows path, or a symlink on the way to it; or NULL. */
static const char *find_holder(struct oci_arena *arena, const struct mount_table *mounts, const char *path,
                               const struct oci_strings *sources)
{
	struct oci_strings steps = { 0 };
	const char *real = file_list_links(arena, path, &steps);
	struct stat status;

	/* A symlink is judged by its directory, since stat would follow it. */
	FOR_EACH (link, steps)
		*link = path_parent(arena, *link);
	if (real)
		LIST_APPEND(arena, steps, real);
	FOR_EACH (step, steps) {
		const struct place place = place_of(arena, mounts, *step);

		FOR_EACH (source, *sources)
			if (stat(*source, &status) == 0 &&
			    (file_lies_in(*step, &status) || shows(arena, mounts, *source, place)))
				return *source;
	}
	return NULL;
}

static int check_file(struct oci_arena *arena, const struct mount_table *mounts, const char *path,
                      const struct oci_strings *shared, struct error *err)
{
	const char *holder = find_holder(arena, mounts, path, shared);
	struct stat status;

	if (holder)
		return fail_as(err, ERROR_REFUSED,
		               "the container could read %s, since it gets %s; move the file out of there",
		               path, holder);
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1)
		return fail_as(
			err, ERROR_REFUSED,
			"%s has a second name, by which the container might get it; remove that hard link",
			path);
	return 0;
}

int secret_sources_check(const struct container *container, struct error *err)
{
	const struct profile *profile = container->record->profile;
	/* An annotation that declines a secret must not buy a look at its file. */
	const struct secrets lists[] = { profile->secrets, profile->granted_secrets };
	autoarena struct oci_arena scratch = { 0 };
	struct mount_table mounts;
	struct secrets in_files = { 0 };

	FOR_EACH_ROW (list, lists)
		FOR_EACH (secret, *list)
			if (secret->file)
				LIST_APPEND(&scratch, in_files, *secret);
	if (!in_files.len && !profile->upstream_ca)
		return 0;
	if (mountinfo_read(&scratch, &mounts, err) < 0)
		return -1;

	struct oci_strings shared = mount_sources(&scratch, container->config, false);
	FOR_EACH (secret, in_files)
		if (check_file(&scratch, &mounts, secret->file, &shared, err) < 0)
			return fail_context(err, "secret %s", secret->name);

	struct oci_strings writable = mount_sources(&scratch, container->config, true);
	const char *holder =
		profile->upstream_ca ? find_holder(&scratch, &mounts, profile->upstream_ca, &writable) : NULL;
	if (holder)
		return fail_as(
			err, ERROR_REFUSED,
			"the container could replace the upstream CA %s, since it can write %s; move the file out of there",
			profile->upstream_ca, holder);
	return 0;
}

int secret_sources_check_file(const struct oci_config *config, const char *path, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const struct oci_strings shared = mount_sources(&scratch, config, false);
	struct mount_table mounts;

	if (mountinfo_read(&scratch, &mounts, err) < 0)
		return -1;
	return check_file(&scratch, &mounts, path, &shared, err);
}

static int write_value(int fd, const char *value, struct error *err)
{
	return fd_write_all(fd, value, strlen(value) + 1) < 0 ? fail_errno(err, "pass on a secret") : 0;
}

void secret_sources_hide_login(char *const *argv, const char *login)
{
	for (; *argv; argv++) {
		char *scheme_end = strstr(*argv, "://");

		if (scheme_end && text_after(scheme_end + strlen("://"), login))
			memset(scheme_end + strlen("://"), '*', strlen(login));
	}
}

int secret_sources_take(const struct runtime *runtime, const struct profile *profile, struct error *err)
{
	const char *login = profile->upstream_login ? profile->upstream_login : "";
	autoclose int fd = file_in_memory("values", login, strlen(login) + 1, err);

	if (fd < 0)
		return -1;
	secret_sources_hide_login(runtime->argv, login);
	FOR_EACH (secret, profile->secrets) {
		char *value = getenv(secret->name);

		if (!value && !secret->file)
			return fail(err,
			            "secret %s: runa has no variable of that name; export it, or name a file",
			            secret_label(secret->name));
		if (write_value(fd, secret->file ? "" : value, err) < 0)
			return -1;
		if (value) {
			size_t length = strlen(value);

			unsetenv(secret->name);
			explicit_bzero(value, length);
		}
	}
	return fd_take(&fd);
}
