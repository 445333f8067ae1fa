#include "git/ignore.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/text.h"
#include "git/index.h"
#include "git/run.h"

#define MAX_ANSWER ((size_t)256 << 20)

/* What check-ignore --verbose says of each path. */
enum {
	FIELD_SOURCE,
	FIELD_LINE,
	FIELD_PATTERN,
	FIELD_PATH,
	FIELD_COUNT
};

/* git takes each for a pathspec, where a colon at the start has a meaning. */
static int write_paths(const struct oci_strings *paths, struct error *err)
{
	autoclose int fd = memfd_create("paths", MFD_CLOEXEC);
	bool failed = fd < 0;

	FOR_EACH (path, *paths)
		failed = failed || fd_write_all(fd, "./", 2) < 0 ||
		         fd_write_all(fd, *path, strlen(*path) + 1) < 0;
	return failed || lseek(fd, 0, SEEK_SET) < 0 ? fail_errno(err, "list paths for git") : fd_take(&fd);
}

/* With the index, git would search all of it for each path, and give up at one in a submodule. */
bool *git_ignore_match(struct oci_arena *arena, const char *directory, const char *worktree,
                       const struct oci_strings *paths, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int fd = write_paths(paths, err);
	const struct git_call call = {
		directory,
		"check-ignore --no-index --stdin -z --verbose --non-matching",
		.variable = mem_format(&scratch, "GIT_WORK_TREE=%s", worktree),
		.input_fd = &fd,
		.max_output = MAX_ANSWER,
		.callers_config = true,
	};
	struct program_result result;
	int status = fd < 0 ? -1 : git_run(&scratch, &call, &result, err);

	if (status < 0)
		return NULL;

	struct oci_strings fields = text_split_at_nuls(&scratch, result.output, result.length);
	if (status > 1 || result.truncated || fields.len != FIELD_COUNT * paths->len) {
		error_set(err, "git check-ignore failed, or its answer is too long");
		return NULL;
	}

	bool *matches = mem_array(arena, paths->len, sizeof(bool));
	for (size_t i = 0; i < paths->len; i++) {
		const char *pattern = fields.items[FIELD_COUNT * i + FIELD_PATTERN];

		matches[i] = *pattern && *pattern != '!';
	}
	return matches;
}

int git_tracked_paths(struct oci_arena *arena, const char *directory, int index_fd, struct oci_strings *paths,
                      struct error *err)
{
	struct git_entries entries = git_index_entries(arena, directory, index_fd);

	if (!entries.bytes)
		return fail(err, "git cannot list the index");

	struct oci_strings records = text_split_at_nuls(arena, entries.bytes, entries.length);
	FOR_EACH (record, records) {
		const char *tab = strchr(*record, '\t');

		if (tab)
			LIST_APPEND(arena, *paths, tab + 1);
	}
	return 0;
}
