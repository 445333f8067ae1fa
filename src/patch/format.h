/* git's patch format: what stands before a file's hunks, and which names git apply takes. Pure. */
#pragma once

#include <sys/stat.h>

#include "git/compare.h"

struct patch_side {
	mode_t mode; /* by patch_mode, or 0 if this side has no file */
	size_t size;
};

struct patch_file {
	const char *path;
	struct patch_side old, new;
	struct git_delta delta; /* zero if only the mode changes */
};

/* git knows three: a file, an executable file and a symlink. */
mode_t patch_mode(mode_t mode);

/* Whether applying a patch sets the permissions as a commit would. old is 0 for a new file. */
bool patch_says_mode(mode_t old, mode_t new);

/* The lines before delta.body. They are printable ASCII, but for a tab after a name with a space. */
const char *patch_header(struct oci_arena *arena, const struct patch_file *file);

/* Whether git apply refuses a whole patch for a path with this component. */
bool patch_refuses_name(const char *name, bool leads_to_symlink);
