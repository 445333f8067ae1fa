/*
 * Whole files. A path is relative to dir_fd, which may be AT_FDCWD, and is trusted: see inroot.h otherwise.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/mem.h"
#include "ocispec/types.h"

/* The content with a NUL after it, or NULL. More than limit bytes is an error. length may be NULL. */
char *file_read_fd(struct oci_arena *arena, int fd, const char *name, size_t limit, size_t *length,
                   struct error *err);
char *file_read(struct oci_arena *arena, int dir_fd, const char *path, size_t limit, size_t *length,
                struct error *err);

/* A memfd with this content, and its offset at the end. */
int file_in_memory(const char *name, const void *data, size_t length, struct error *err);

/* Both skip holes, and return -1 and errno on failure. The second also sets the size, so it needs a regular
 * file. */
int file_copy_data(int from, int to, off_t size);
int file_copy_sparse(int from, int to, off_t size);

/* Writes a setting to an existing kernel file in one call. */
int file_set(int dir_fd, const char *path, const char *value, struct error *err);

/* Replaces a file in one step: a reader sees the old content or the new. */
int file_replace(int dir_fd, const char *path, const void *data, size_t length, mode_t mode,
                 struct error *err);

/* mkdir -p, returning the directory opened for reading. */
int file_make_dirs(const char *path, mode_t mode, struct error *err);

/*
 * Whether real, which has no symlink and need not exist, is or lies in the directory. It goes by inode and
 * not by name, since a bind mount gives a directory a second path.
 */
bool file_lies_in(const char *real, const struct stat *directory);

/* Whether path is, or lies in, one of the directories, with the symlinks of both resolved. */
bool file_is_within_any(const char *path, const struct oci_strings *directories);

typedef bool file_link_test(void *context, const char *directory);

/*
 * The path without symlinks to which rest leads from real, a directory whose path has none. It need not
 * exist. may_follow is asked about the directory of each symlink. If it says no, or the links form a loop,
 * the result is NULL and *refused is that symlink.
 */
const char *file_follow_links(struct oci_arena *arena, const char *real, const char *rest,
                              file_link_test *may_follow, void *context, const char **refused);

/* The same, and appends each symlink that it follows to followed, unless that is NULL. */
const char *file_trace_links(struct oci_arena *arena, const char *real, const char *rest,
                             file_link_test *may_follow, void *context, const char **refused,
                             struct oci_strings *followed);

/* The same for an absolute path, following any symlink. */
const char *file_list_links(struct oci_arena *arena, const char *path, struct oci_strings *followed);

/* Copies a whole file of at most limit bytes. Returns -1 and errno. */
int file_copy_fd(int from, int to, size_t limit);

/* Whether owner owns the file, and neither S_IWGRP nor S_IWOTH is set, unless it is in tolerated. */
bool file_only_owner_writes(const struct stat *status, uid_t owner, mode_t tolerated);

/* Opens a directory that is no symlink and that only owner can write, as a cache must be. Returns -1
 * otherwise. */
int file_open_private_directory(const char *path, uid_t owner);
