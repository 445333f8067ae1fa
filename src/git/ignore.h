/* Which paths a repository's ignore rules match, and which it tracks. git answers both. */
#pragma once

#include <stdbool.h>

#include "base/mem.h"
#include "ocispec/types.h"

/*
 * By index, whether the rules that are in the worktree, the git directory and the caller's config match each
 * path, tracked or not; or NULL. A path is relative, need not exist, and ends with a slash if it is a
 * directory. None may lead through a symlink of the worktree.
 */
bool *git_ignore_match(struct oci_arena *arena, const char *directory, const char *worktree,
                       const struct oci_strings *paths, struct error *err);

/* Appends the paths of an index file, with those of submodules. */
int git_tracked_paths(struct oci_arena *arena, const char *directory, int index_fd, struct oci_strings *paths,
                      struct error *err);
