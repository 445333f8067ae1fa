#include "mcp/command_result.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"

/* A model's context is dear, and the first denials are the likeliest causes. */
#define MAX_DENIAL_LINES 12

static const char *hint_for(const struct log_line *denial, const struct report *report)
{
	if (layer_named(denial->layer) != LAYER_TIMEOUT)
		return denial->hint;
	return text_equal(report->ending.reason, "timeout")
	               ? "the command ran out of time: pass a longer timeout, or background: true"
	               : "what a command leaves running ends with it: start a server with background: true, and no &";
}

struct log_lines command_denials(struct oci_arena *arena, const struct report *report, bool redact)
{
	struct log_lines denials = { MEM_NEW(arena, struct log_line), 0 };

	FOR_EACH (denial, report->denials)
		LIST_APPEND(arena, denials,
		            { .layer = denial->layer,
		              .what = redact ? output_redact(arena, denial->what) : denial->what,
		              .hint = hint_for(denial, report),
		              .count = denial->count });
	return denials;
}

struct result command_result_make(struct oci_arena *arena, struct output output[2],
                                  const struct report *report, bool redact)
{
	struct result result = { .truncated.set = true };

	result.out = output_take(arena, &output[0], !report, &result.truncated.value);
	result.errors = output_take(arena, &output[1], !report, &result.truncated.value);
	if (!report)
		return result;
	result.reason = report->ending.reason;
	result.exit_code = (struct oci_i32){ true, report->ending.exit_code };
	result.denials = command_denials(arena, report, redact);
	if (report->error)
		result.errors =
			text_with_line(arena, result.errors, mem_format(arena, "runa: %s", report->error));
	return result;
}

const char *text_with_line(struct oci_arena *arena, const char *text, const char *line)
{
	bool mid_line = *text && text[strlen(text) - 1] != '\n';

	return *line ? mem_format(arena, "%s%s%s", text, mid_line ? "\n" : "", line) : text;
}

const char *text_with_denials(struct oci_arena *arena, const char *text, const struct log_lines *denials)
{
	struct oci_strings lines = { 0 };

	FOR_EACH (denial, *denials)
		if (lines.len < MAX_DENIAL_LINES)
			LIST_APPEND(arena, lines,
			            mem_format(arena, "[denied, %s: %s] %s", denial->layer, denial->what,
			                       denial->hint));
	if (lines.len < denials->len)
		LIST_APPEND(arena, lines,
		            mem_format(arena, "[and %zu more denials]", denials->len - lines.len));
	return text_with_line(arena, text, text_join(arena, &lines, "\n"));
}

static const char *ending_line(struct oci_arena *arena, const struct result *result)
{
	if (!result->reason)
		return "[still running]";
	if (text_equal(result->reason, "exited"))
		return mem_format(arena, "[exit code %d]", result->exit_code.value);
	return mem_format(arena, "[exit code %d: %s]", result->exit_code.value, result->reason);
}

const char *command_result_text(struct oci_arena *arena, const struct result *result)
{
	const char *text = result->out;

	if (*result->errors)
		text = text_with_line(arena, text, mem_format(arena, "[stderr]\n%s", result->errors));
	if (result->truncated.value)
		text = text_with_line(
			arena, text,
			"[the middle was left out: redirect to a file, and search or page that]");
	return text_with_denials(arena, text_with_line(arena, text, ending_line(arena, result)),
	                         &result->denials);
}
