#include "attach/inspector_program.h"

#include <unistd.h>

#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "creds/self_exe.h"
#include "inspector/protocol.h"

/*
 * Whoever can change runa's own directory can replace runa. But the one above may be /tmp, where anyone can
 * make a libexec. Group write access, as from umask 002, is tolerated.
 */
static int check_writers(struct oci_arena *arena, const char *program, const char *base, uid_t runas_owner,
                         struct error *err)
{
	struct stat status;

	for (const char *path = program; !text_equal(path, base); path = path_parent(arena, path)) {
		if (lstat(path, &status) < 0)
			return fail_errno(err, "examine %s", path);
		if ((status.st_uid != 0 && status.st_uid != geteuid() && status.st_uid != runas_owner) ||
		    (!S_ISLNK(status.st_mode) && (status.st_mode & S_IWOTH)))
			return fail(
				err,
				"another user can change %s, and so choose what runa executes; give it runa's owner, and "
				"run chmod o-w on it",
				path);
	}
	return 0;
}

const char *inspector_program_find(struct oci_arena *arena, struct error *err)
{
	const char *runa = self_exe_path(arena, err);
	struct stat own = { 0 }, found;

	if (!runa)
		return NULL;
	stat(runa, &own); /* which an upgrade may have removed */

	const char *directory = path_parent(arena, runa);
	const struct {
		const char *base, *rest;
	} places[] = { { directory, INSPECTOR_PROGRAM },
		       { path_parent(arena, directory), "libexec/runa/" INSPECTOR_PROGRAM } };
	FOR_EACH_ROW (place, places) {
		const char *path = path_clean(arena, path_from(arena, place->base, place->rest));

		/* Beside runa, the name may also be a link to runa that selects a profile named http. */
		if (stat(path, &found) == 0 && (found.st_dev != own.st_dev || found.st_ino != own.st_ino))
			return check_writers(arena, path, place->base, own.st_uid, err) < 0 ? NULL : path;
	}
	error_set(
		err,
		"secrets, URL rules, an upstream proxy or CA and mcp --listen need the program " INSPECTOR_PROGRAM
		", which is neither in %s nor in ../libexec/runa from there; install it with runa",
		directory);
	return NULL;
}
