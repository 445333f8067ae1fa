#include "attach/secret_sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "config/mount_options.h"

/* The one of the host's directories or files that holds path, or a symlink on the way to it; or NULL. */
static const char *find_holder(struct oci_arena *arena, const char *path, const struct oci_strings *sources)
{
	struct oci_strings steps = { 0 };
	const char *real = file_list_links(arena, path, &steps);
	struct stat status;

	/* A symlink is judged by its directory, since stat would follow it. */
	FOR_EACH (link, steps)
		*link = mem_strndup(arena, *link, (size_t)(strrchr(*link, '/') - *link));
	if (real)
		LIST_APPEND(arena, steps, real);
	FOR_EACH (source, *sources)
		FOR_EACH (step, steps)
			if (stat(*source, &status) == 0 && file_lies_in(*step, &status))
				return *source;
	return NULL;
}

int secret_sources_check(const struct container *container, struct error *err)
{
	const struct profile *profile = container->record->profile;
	autoarena struct oci_arena scratch = { 0 };
	const char *holder;

	if (!profile->secrets.len && !profile->upstream_ca)
		return 0;

	struct oci_strings shared = mount_sources(&scratch, container->config, false);
	FOR_EACH (secret, profile->secrets)
		if (secret->file && (holder = find_holder(&scratch, secret->file, &shared)))
			return fail_as(
				err, ERROR_REFUSED,
				"secret %s: the container could read %s, since it gets %s; move the file out of there",
				secret->name, secret->file, holder);

	struct oci_strings writable = mount_sources(&scratch, container->config, true);
	if (profile->upstream_ca && (holder = find_holder(&scratch, profile->upstream_ca, &writable)))
		return fail_as(
			err, ERROR_REFUSED,
			"the container could replace the upstream CA %s, since it can write %s; move the file out of there",
			profile->upstream_ca, holder);
	return 0;
}

static int write_value(int fd, const char *value, struct error *err)
{
	return fd_write_all(fd, value, strlen(value) + 1) < 0 ? fail_errno(err, "pass on a secret") : 0;
}

static void hide_login(char *const *argv, const char *login)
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
	hide_login(runtime->argv, login);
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
