#include "git/compare.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/fsmount.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/text.h"
#include "git/run.h"

#define FULL_PAIRS 2048
#define MAX_HEADERS 1024 /* what git says of one pair beside its content */

#define NAME_FORMAT "%06zu" /* git goes by the order of the names */
#define TOP "/proc/self/fd/0"
#define DIFF                                                                                                 \
	"-c core.attributesFile=/dev/null diff --no-index --no-ext-diff --no-textconv --no-renames --no-color"
#define GIT_DIFFERS 1

/* fsopen needs a mount namespace that belongs to the caller's user namespace. */
static int make_tmpfs(void *context, struct error *err)
{
	int *fd = context;

	*fd = filesystem_create(&(struct filesystem){ "tmpfs", .attrs = MOUNT_ATTR_NOEXEC }, err);
	if (*fd < 0)
		return -1;
	return mkdirat(*fd, "a", 0700) < 0 || mkdirat(*fd, "b", 0700) < 0 ? fail_errno(err, "mkdir") : 0;
}

static int open_tmpfs(struct git_comparison *comparison, struct error *err)
{
	const struct helper_job job = {
		"the process that makes a tmpfs", make_tmpfs,    &comparison->fd,
		.fds = &comparison->fd,           .fd_count = 1, .clone_flags = CLONE_NEWNS,
	};

	return helper_call(&job, err) < 0 ? fail_context(err, "make room to compare files") : 0;
}

static int put(struct git_comparison *comparison, char side, struct git_blob blob, struct error *err)
{
	char name[32];

	if (!blob.bytes)
		return 0;
	snprintf(name, sizeof(name), "%c/" NAME_FORMAT, side, comparison->pending.len);

	autoclose int fd = openat(comparison->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fd_write_all(fd, blob.bytes, blob.length) < 0)
		return fail_errno(err, "copy a file for git to compare");
	comparison->bytes += blob.length;
	return 0;
}

int git_comparison_add(struct git_comparison *comparison, struct git_blob old, struct git_blob new,
                       struct git_delta *delta, struct error *err)
{
	if ((comparison->fd < 0 && open_tmpfs(comparison, err) < 0) || put(comparison, 'a', old, err) < 0 ||
	    put(comparison, 'b', new, err) < 0)
		return -1;
	LIST_APPEND(comparison->arena, comparison->pending, delta); /* NOLINT(bugprone-sizeof-expression) */
	return 0;
}

bool git_comparison_is_full(const struct git_comparison *comparison)
{
	return comparison->bytes >= GIT_COMPARISON_BYTES || comparison->pending.len >= FULL_PAIRS;
}

void git_comparison_close(struct git_comparison *comparison)
{
	fd_close(&comparison->fd);
	comparison->bytes = comparison->pending.len = 0;
}

struct reader {
	const char *line, *end; /* there is a NUL at the end */
};

static void next_line(struct reader *reader)
{
	const char *newline = memchr(reader->line, '\n', (size_t)(reader->end - reader->line));

	reader->line = newline ? newline + 1 : reader->end;
}

/* No other line starts like this: one of a hunk has a sign or a space first, and base85 has no spaces. */
static bool is_in_section(const struct reader *reader)
{
	return reader->line < reader->end && !text_after(reader->line, "diff --git ");
}

static bool skip_title(struct reader *reader, size_t number)
{
	const char *start = reader->line;
	char ending[32];
	size_t length = (size_t)snprintf(ending, sizeof(ending), "/" NAME_FORMAT "\n", number);

	next_line(reader);
	return (size_t)(reader->line - start) > length && memcmp(reader->line - length, ending, length) == 0;
}

static bool read_section(const struct git_comparison *comparison, struct reader *reader,
                         struct git_delta *delta)
{
	*delta = (struct git_delta){ 0 };
	for (; is_in_section(reader) && !text_after(reader->line, "@@ "); next_line(reader)) {
		const char *ids = text_after(reader->line, "index ");

		if (ids)
			delta->ids = mem_strndup(comparison->arena, ids, strcspn(ids, " \n"));
		delta->binary = text_after(reader->line, "GIT binary patch\n") ||
		                text_after(reader->line, "Binary files ");
		if (delta->binary)
			break;
	}

	const char *body = reader->line;
	for (; is_in_section(reader); next_line(reader)) {
		delta->added += !delta->binary && *reader->line == '+';
		delta->removed += !delta->binary && *reader->line == '-';
	}
	if (!comparison->counts_only) {
		delta->length = (size_t)(reader->line - body);
		delta->body = memcpy(mem_array(comparison->arena, delta->length + 1, 1), body, delta->length);
	}
	return delta->ids != NULL;
}

int git_comparison_parse(const struct git_comparison *comparison, const char *output, size_t length,
                         struct error *err)
{
	struct reader reader = { output, output + length };

	for (size_t i = 0; i < comparison->pending.len; i++)
		if (!skip_title(&reader, i) ||
		    !read_section(comparison, &reader, comparison->pending.items[i]))
			return fail(err, "git has left a file out");
	return reader.line == reader.end ? 0 : fail(err, "git has compared more than it was given");
}

int git_comparison_run(struct git_comparison *comparison, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings readable = { 0 };
	struct program_result result;

	if (comparison->pending.len == 0)
		return 0;
	LIST_APPEND(&scratch, readable, TOP);

	/* A line of one byte takes two in a hunk. Twice that leaves room for the lines that start with @@. */
	const struct git_call call = {
		.arguments = comparison->counts_only ? DIFF " " TOP "/a" : DIFF " --binary " TOP "/a",
		.operand = TOP "/b",
		.variable = "GIT_ATTR_NOSYSTEM=1",
		.input_fd = &comparison->fd,
		.max_output = 4 * comparison->bytes + MAX_HEADERS * comparison->pending.len,
		.only_reads = &readable,
	};
	int status = git_run(&scratch, &call, &result, err);
	if (status < 0)
		return fail_context(err, "compare files");
	if (status != GIT_DIFFERS || result.truncated)
		return fail(err, "git diff ended with status %d%s", status,
		            result.truncated ? ", and its answer was cut short"
		                             : ", as it does when memory runs out");
	if (git_comparison_parse(comparison, result.output, result.length, err) < 0)
		return -1;
	git_comparison_close(comparison);
	return 0;
}
