#include "mcp/file_task.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "mcp/command_result.h"

#define TIMEOUT_MS 60000
#define MAX_ERRORS 8192

/* It is not cleaned, since ".." after a symlink is the kernel's to resolve. */
const char *file_task_path(struct call *call, struct error *err)
{
	const char *path = call->arguments.path, *directory = call_sandbox(call)->shell.directory;

	if (!*path || strlen(path) >= PATH_MAX) {
		error_set(err, "path must have from 1 to %d bytes", PATH_MAX - 1);
		return NULL;
	}
	if (*path == '/' || text_after(path, "~/"))
		return path;
	return mem_format(&call->arena, "%s/%s", *directory ? directory : ".", path);
}

static void on_output(void *context, int stream, const char *data, size_t length)
{
	struct file_task *file = context;

	if (stream == STDOUT_FILENO)
		buffer_append(&file->content, data, length);
	else if (file->errors.length < MAX_ERRORS)
		buffer_append(&file->errors, data, length);
}

static const char *explain(const struct file_task *file, const struct report *report)
{
	struct oci_arena *arena = &file->call->arena;
	const char *errors = buffer_text(&file->errors);

	if (file->call->tenant->settings->redact)
		errors = output_redact(arena, errors);
	if (report->error)
		return report->error;
	if (text_equal(report->ending.reason, "output-limit"))
		return mem_format(arena,
		                  "the file is larger than %d MiB; use shell, as with head, sed or grep",
		                  MAX_FILE_MIB);
	if (!text_equal(report->ending.reason, "exited"))
		return mem_format(arena,
		                  "it was ended before it had finished (%s); look at the file with shell",
		                  report->ending.reason);
	if (report->ending.exit_code == 0)
		return NULL;
	return text_with_denials(arena, *errors ? mem_strdup(arena, errors) : "it failed; try it with shell",
	                         &file->denials);
}

/* on_end may free the call, and this file with it, or start the task again. */
static void on_end(void *context, struct report *report, const struct error *problem)
{
	struct file_task *file = context;
	struct call *call = file->call;

	if (report) {
		report = document_copy(&call->arena, &report_type, report);
		file->denials = command_denials(&call->arena, report, call->tenant->settings->redact);
	}

	const char *failure = report ? explain(file, report) : problem->message;
	__attribute__((cleanup(buffer_free))) struct buffer content = file->content;

	buffer_free(&file->errors);
	file->content = (struct buffer){ 0 };
	file->on_end(file, &content, failure);
}

static int start(struct file_task *file, enum work_verb verb, const char *data, size_t length,
                 struct error *err)
{
	autoclose int input = file_in_memory("content", data, length, err);

	if (input < 0)
		return -1;
	lseek(input, 0, SEEK_SET);
	file->task = (struct task){ on_output, on_end, .context = file };
	return call_start_task(file->call, &file->task,
	                       (struct task_request){ verb, NULL, TIMEOUT_MS, { file->path }, &input }, err);
}

int file_task_read(struct file_task *file, enum work_verb verb, struct error *err)
{
	return start(file, verb, "", 0, err);
}

int file_task_write(struct file_task *file, enum work_verb verb, const char *data, size_t length,
                    struct error *err)
{
	if (length > MAX_FILE)
		return fail(err, "the file would be larger than %d MiB; use shell", MAX_FILE_MIB);
	return start(file, verb, data, length, err);
}
