/*
 * The tools write_file and edit_file. Clients send several edits of one file at once, and each reads before
 * it writes. So the changes to a sandbox take turns, in the order in which they came.
 */
#include <string.h>

#include "base/text.h"
#include "mcp/command_result.h"
#include "mcp/file_task.h"
#include "mcp/redactor.h"

struct file_change {
	struct file_task file; /* first, for its on_end */
	struct file_change *next;
};

static struct file_change *first_change(const struct tenant *tenant, const char *sandbox)
{
	struct file_change *change = tenant->file_changes;

	while (change && !text_equal(change->file.call->sandbox, sandbox))
		change = change->next;
	return change;
}

static void remove_change(struct file_change *change)
{
	struct file_change **link = &change->file.call->tenant->file_changes;

	while (*link != change)
		link = &(*link)->next;
	*link = change->next;
}

static int begin(struct file_task *file, struct error *err);

/* Ends the call of the change whose turn it was, and begins the next. */
static void finish(struct file_task *file, const char *failure, const char *text)
{
	struct call *call = file->call;
	struct error problem;

	remove_change((struct file_change *)file);
	for (struct file_change *next;
	     (next = first_change(call->tenant, call->sandbox)) && begin(&next->file, &problem) < 0;) {
		remove_change(next);
		call_fail(next->file.call, problem.message);
	}
	if (failure)
		call_fail(call, failure);
	else
		call_succeed(call, text_with_denials(&call->arena, text, &file->denials),
		             &(struct result){ .denials = file->denials });
}

static void on_written(struct file_task *file, const struct buffer *content, const char *failure)
{
	struct call *call = file->call;

	(void)content;
	finish(file, failure,
	       mem_format(&call->arena, "%s %s", call->arguments.old ? "edited" : "wrote",
	                  call->arguments.path));
}

static int explain_no_match(const struct call *call, const struct buffer *content, struct error *err)
{
	const char *old = call->arguments.old;

	if (strchr(old, '\n') && !strchr(old, '\r') &&
	    memmem(buffer_text(content), content->length, "\r\n", 2))
		return fail(
			err,
			"old is not in the file, whose lines end in \\r\\n; write them so in old and new");
	if (call->tenant->settings->redact && strstr(old, REDACTED))
		return fail(
			err,
			"old is not in the file, which has a secret where you see [redacted]; leave that part out");
	return fail(err,
	            "old is not in the file; call read_file, and copy the text exactly, with its spaces");
}

static int write_edited(struct file_task *file, const struct buffer *content, struct error *err)
{
	const struct arguments *arguments = &file->call->arguments;
	const char *start = buffer_text(content), *end = start + content->length;
	size_t length = strlen(arguments->old);
	const char *match = memmem(start, content->length, arguments->old, length);
	__attribute__((cleanup(buffer_free))) struct buffer edited = { 0 };

	if (!match)
		return explain_no_match(file->call, content, err);
	if (memmem(match + 1, (size_t)(end - match - 1), arguments->old, length))
		return fail(
			err,
			"old is in the file more than once; add the lines around it, so that it matches once");
	buffer_append(&edited, start, (size_t)(match - start));
	buffer_append(&edited, arguments->new, strlen(arguments->new));
	buffer_append(&edited, match + length, (size_t)(end - match) - length);
	file->on_end = on_written;
	return file_task_write(file, WORK_WRITE_EDITED, buffer_text(&edited), edited.length, err);
}

static void on_read(struct file_task *file, const struct buffer *content, const char *failure)
{
	struct error problem;

	if (failure || file->call->cancelled)
		finish(file, failure, "");
	else if (write_edited(file, content, &problem) < 0)
		finish(file, problem.message, NULL);
}

/* A write that has begun is not cancelled, since that could leave half a file. */
static int begin(struct file_task *file, struct error *err)
{
	const struct arguments *arguments = &file->call->arguments;

	if (file->call->cancelled)
		return fail(err, "it was cancelled");
	file->on_end = arguments->old ? on_read : on_written;
	return arguments->old ? file_task_read(file, WORK_READ_TO_EDIT, err)
	                      : file_task_write(file, WORK_WRITE, arguments->content,
	                                        strlen(arguments->content), err);
}

static int start(struct call *call, struct error *err)
{
	struct file_change *change = MEM_NEW(&call->arena, struct file_change);
	struct file_change **end = &call->tenant->file_changes;

	if (text_equal(call->arguments.old, ""))
		return fail(err, "old is empty; to make or replace a whole file, call write_file");
	if (call->tenant->settings->redact &&
	    strstr(call->arguments.old ? call->arguments.new : call->arguments.content, REDACTED))
		return fail(
			err,
			"you see " REDACTED
			" in place of a secret, which this would destroy; use edit_file on the text around it");
	change->file = (struct file_task){ call, .path = file_task_path(call, err) };
	if (!change->file.path ||
	    (!first_change(call->tenant, call->sandbox) && begin(&change->file, err) < 0))
		return -1;
	while (*end)
		end = &(*end)->next;
	*end = change;
	return 0;
}

const struct tool tool_write_file = {
	"write_file",
	"Write a file",
	"Create or replace a text file in the sandbox, with any missing directories. To change a part of a file, use edit_file.",
	TOOL_IDEMPOTENT,
	{ PATH_ARGUMENT, ARGUMENT(content, "content", OCI_STRING, OCI_REQUIRED, "The whole content") },
	"denials",
	start,
};

const struct tool tool_edit_file = {
	"edit_file",
	"Edit a file",
	"Replace one piece of text in a file in the sandbox.",
	0,
	{
		PATH_ARGUMENT,
		ARGUMENT(old, "old", OCI_STRING, OCI_REQUIRED,
	                 "The exact text to replace. It must match once."),
		ARGUMENT(new, "new", OCI_STRING, OCI_REQUIRED, "The text to put in its place"),
	},
	"denials",
	start,
};
