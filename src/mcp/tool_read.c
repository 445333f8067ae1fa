/* The tool read_file. */
#include <inttypes.h>
#include <string.h>

#include "mcp/command_result.h"
#include "mcp/file_task.h"
#include "mcp/file_view.h"

#define USUAL_LINES 2000
#define MAX_TEXT_KIB 256

/* As base64 it is then 5 MiB, the most that some models take. */
#define MAX_IMAGE_KIB 3840

static const char *describe_rest(struct oci_arena *arena, const struct file_lines *lines)
{
	uint64_t last = lines->first + lines->count - 1;

	if (lines->total == 0)
		return "[the file is empty]";
	if (lines->count == 0)
		return mem_format(arena, "[the file has only %" PRIu64 " lines]", lines->total);
	if (lines->cut)
		return mem_format(
			arena, "[line %" PRIu64 " of %" PRIu64 " is cut at %d KiB; use shell for the rest]",
			last, lines->total, MAX_TEXT_KIB);
	if (last == lines->total)
		return "";
	return mem_format(arena,
	                  "[lines %" PRIu64 " to %" PRIu64 " of %" PRIu64 "; go on with offset %" PRIu64 "]",
	                  lines->first, last, lines->total, last + 1);
}

/* The whole file is redacted, since a private key may begin before the first line that is asked for. */
static void show_text(struct call *call, const char *text, const struct log_lines *denials)
{
	const struct arguments *arguments = &call->arguments;
	struct oci_arena *arena = &call->arena;
	struct file_lines lines = file_view_lines(
		arena, call->tenant->settings->redact ? output_redact(arena, text) : text,
		arguments->offset ? arguments->offset : 1, arguments->limit ? arguments->limit : USUAL_LINES,
		(size_t)MAX_TEXT_KIB << 10);
	const struct result result = {
		.content = lines.text,
		.denials = denials->len ? *denials : (struct log_lines){ 0 },
		.total_lines = { true, lines.total },
		.truncated = { true, lines.cut || (lines.count && lines.first + lines.count <= lines.total) },
	};

	call_succeed(call,
	             text_with_denials(arena, text_with_line(arena, lines.text, describe_rest(arena, &lines)),
	                               denials),
	             &result);
}

static void on_end(struct file_task *file, const struct buffer *content, const char *failure)
{
	struct call *call = file->call;
	const char *data = buffer_text(content), *image = file_view_image_type(data, content->length);

	if (failure)
		call_fail(call, failure);
	else if (image && content->length > (size_t)MAX_IMAGE_KIB << 10)
		call_fail(call, mem_format(&call->arena,
		                           "the image is larger than %d KiB; scale it down with shell",
		                           MAX_IMAGE_KIB));
	else if (image)
		call_show_image(call, image, file_view_base64(&call->arena, data, content->length));
	else if (strlen(data) < content->length)
		call_fail(
			call,
			"the file is binary, and no PNG, JPEG, GIF or WebP image; use shell, as with od or file");
	else
		show_text(call, data, &file->denials);
}

static void on_cancel(void *context)
{
	task_stop(context);
}

static int start(struct call *call, struct error *err)
{
	struct file_task *file = MEM_NEW(&call->arena, struct file_task);

	*file = (struct file_task){ call, on_end, .path = file_task_path(call, err) };
	call->on_cancel = on_cancel;
	call->context = &file->task;
	return file->path ? file_task_read(file, WORK_READ, err) : -1;
}

const struct tool tool_read_file = {
	"read_file",
	"Read a file",
	"Read a text file of up to 8 MiB in the sandbox, or see a PNG, JPEG, GIF or WebP image.",
	TOOL_READS_ONLY,
	{
		PATH_ARGUMENT,
		ARGUMENT(offset, "offset", OCI_U64, 0, "The first line to show, counted from 1"),
		ARGUMENT(limit, "limit", OCI_U64, OCI_POSITIVE, "How many lines. Default 2000."),
	},
	"content totalLines truncated denials",
	start,
};
